// Package readiness sorts pods into the workloads that a migration watches, and says
// how many of them may be evicted at once.
package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
)

// Workload names what has to replace the pod if it is evicted. It is empty if nothing
// will: the pod has no controller, stays with its Node, or is a task that runs once.
func Workload(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == "Node" || owner.Kind == "DaemonSet" || RunsOnce(pod) {
		return ""
	}
	return Name(Kind(pod), pod.Namespace, owner.Name, pod.Labels)
}

// Kind is that of the pod's controller, if any. An operator's namesake of a kind whose
// rules we know, such as OpenKruise's StatefulSet or Volcano's Job, gets its group added.
func Kind(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return ""
	}
	if group, _, _ := strings.Cut(owner.APIVersion, "/"); strings.Contains(group, ".") &&
		slices.Contains([]string{"Deployment", "ReplicaSet", "StatefulSet", "Job"}, owner.Kind) {
		return owner.Kind + "." + group
	}
	return owner.Kind
}

// RunsOnce reports whether the pod is a task that nothing is known to start again.
func RunsOnce(pod *corev1.Pod) bool {
	policy := pod.Spec.RestartPolicy
	return (policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure) && Kind(pod) != "Job"
}

// Name names a controller. A ReplicaSet goes by what rolls it out, so that a release
// in mid-migration is still the same workload.
func Name(kind, namespace, name string, labels map[string]string) string {
	for _, parent := range [][2]string{{"Deployment", "pod-template-hash"}, {"Rollout", "rollouts-pod-template-hash"}} {
		if stem, cut := strings.CutSuffix(name, "-"+labels[parent[1]]); cut && kind == "ReplicaSet" {
			return daytwo.ObjectName(parent[0], namespace, stem)
		}
	}
	return daytwo.ObjectName(kind, namespace, name)
}

// Ready reports whether the pod serves, and is not on its way out.
func Ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
}

// NodeReady reports whether the Node's condition Ready is True.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Reason gives the pod's own account of why it is not Ready.
func Reason(pod *corev1.Pod) string {
	words := func(reason, message string) string { return strings.Trim(reason+": "+message, ": ") }
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			return words(waiting.Reason, waiting.Message)
		}
		if ended := c.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("%s: its container %s exited with %d", ended.Reason, c.Name, ended.ExitCode)
		}
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.PodReady} {
		for _, c := range pod.Status.Conditions {
			if c.Type == kind && c.Status != corev1.ConditionTrue && c.Reason+c.Message != "" {
				return words(c.Reason, c.Message)
			}
		}
	}
	return "it is " + string(cmp.Or(pod.Status.Phase, corev1.PodPending))
}

// ByNode returns, for each Node, how many Ready pods in the whole cluster each workload
// has that has one there.
func ByNode(pods []corev1.Pod) map[string]map[string]int {
	total, byNode := map[string]int{}, map[string]map[string]int{}
	for i := range pods {
		if name, node := Workload(&pods[i]), pods[i].Spec.NodeName; name != "" && Ready(&pods[i]) {
			if total[name]++; byNode[node] == nil {
				byNode[node] = map[string]int{}
			}
			byNode[node][name] = 0
		}
	}
	for _, workloads := range byNode {
		for name := range workloads {
			workloads[name] = total[name]
		}
	}
	return byNode
}

// Round returns those of the leaving pods that may go together. That is one Ready pod of
// a workload, which may need a quorum. Of interchangeable pods it is a quarter, which is
// what a Deployment's own rollout takes by default.
func Round(pods []corev1.Pod, leaving []types.UID) map[types.UID]bool {
	ready, byUID := map[string]int{}, map[types.UID]*corev1.Pod{}
	for i := range pods {
		if pod := &pods[i]; Ready(pod) && Workload(pod) != "" {
			ready[Workload(pod)]++
			byUID[pod.UID] = pod
		}
	}
	taken, round := map[string]int{}, map[types.UID]bool{}
	for _, uid := range leaving {
		pod := byUID[uid]
		if pod == nil { // no workload loses a Ready pod by it
			round[uid] = true
			continue
		}
		name, share := Workload(pod), 1
		if kind := Kind(pod); kind == "ReplicaSet" || kind == "Job" {
			share = max(1, ready[name]/4)
		}
		taken[name]++
		round[uid] = taken[name] <= share
	}
	return round
}
