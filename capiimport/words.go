package capiimport

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/internal/terminal"
)

// called names an object in a sentence, as "Deployment web". The finding's object has the namespace.
func called(object string) string {
	kind, _, _ := strings.Cut(object, "/")
	return kind + " " + object[strings.LastIndex(object, "/")+1:]
}

// aPodOf begins a sentence that is the same for all of a workload's pods.
func aPodOf(pod *corev1.Pod) string {
	if metav1.GetControllerOfNoCopy(pod) == nil {
		return called(workload(pod))
	}
	return "A pod of " + called(workload(pod))
}

// kubectl writes a command about an object, with the object's name as its first argument.
func kubectl(verb, object string, more ...string) string {
	parts, words := strings.SplitN(object, "/", 3), []string{"kubectl"}
	if len(parts) == 3 {
		words = append(words, "-n", parts[1])
	}
	return terminal.Command(append(append(words, verb, strings.ToLower(parts[0]), parts[len(parts)-1]), more...)...)
}

func (s ManagementSnapshot) releaseCommand(cluster string) string {
	return terminal.Command("capiimport", "release", "--cluster", s.Namespace+"/"+cluster, "--apply")
}
