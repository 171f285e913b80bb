package secret_test

import (
	"testing"

	"github.com/daytwo/daytwo/internal/secret"
)

// Every step of every plan passes Text, and nearly all hold no secret.
func BenchmarkText(b *testing.B) {
	for name, text := range map[string]string{
		"plain":   "patch\n+ label node-role.kubernetes.io/gpu=true (rule gpu)\n+ taint dedicated=gpu:NoSchedule (rule gpu)",
		"suspect": "patch\n+ label example.com/key_id=assigned (rule gpu)\n+ taint dedicated=gpu:NoSchedule (rule gpu)",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				secret.Text(text)
			}
		})
	}
}
