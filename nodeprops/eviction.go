package nodeprops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
)

// acceptEviction reports a NoExecute taint with the pods that it would evict,
// and returns whether that is accepted.
func (n *nodePlanner) acceptEviction(k key, value string) bool {
	pods, known := n.snapshot.Pods[n.node.Name]
	complete := known && !n.snapshot.SomePods
	n.use(InputPods, complete)
	evicted := evictedBy(corev1.Taint{Key: k.name, Value: value, Effect: k.effect}, pods)
	effect := "evicts these pods, ignoring their disruption budgets: " + strings.Join(evicted, ", ")
	switch {
	case !complete && len(evicted) == 0:
		effect = "evicts every pod that does not tolerate it, ignoring disruption budgets. The Node's pods are unknown, since they were not all read"
	case !complete:
		effect += ". It may evict more, since the input lacks the pods of some namespaces"
	case len(evicted) == 0:
		effect = "evicts none of the pods that are on the Node now, but would evict any that starts meanwhile without a toleration"
	}
	return n.risk(CodeEvictingTaint, n.object, fmt.Sprintf("Setting the %s %s.", k.with(value), effect),
		"Drain the Node or add tolerations first, or use the effect NoSchedule.\n"+n.toAllow(CodeEvictingTaint))
}

// evictedBy decides as the taint eviction controller does: by each pod's first
// toleration that matches.
func evictedBy(taint corev1.Taint, pods []Pod) []string {
	var evicted []string
	for _, pod := range pods {
		name := pod.Namespace + "/" + pod.Name
		i := slices.IndexFunc(pod.Tolerations, func(t corev1.Toleration) bool {
			// Lt and Gt are behind a feature gate, so such pods are named to be safe.
			return t.ToleratesTaint(logr.Discard(), &taint, false)
		})
		if i < 0 {
			evicted = append(evicted, name)
		} else if seconds := pod.Tolerations[i].TolerationSeconds; seconds != nil {
			evicted = append(evicted, fmt.Sprintf("%s (after %d s)", name, *seconds))
		}
	}
	slices.Sort(evicted)
	return evicted
}
