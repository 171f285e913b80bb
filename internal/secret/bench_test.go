package secret_test

import (
	"strconv"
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

// A plan pays for the first once for each credential, and for the second when it plans again.
func BenchmarkDigest(b *testing.B) {
	for name, step := range map[string]int{"new": 1, "repeated": 0} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i += step {
				secret.Digest(strconv.Itoa(i), "hunter2")
			}
		})
	}
}
