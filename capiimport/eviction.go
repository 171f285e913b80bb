package capiimport

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/internal/finding"
)

// checkEvictions reports what an eviction would lose, or what would stop it.
func (v *survey) checkEvictions() []daytwo.Finding {
	v.coverage.Check("PodDisruptionBudgets", "pods that lose data or do not come back")
	var findings []daytwo.Finding
	for _, pod := range v.stranded {
		findings = append(findings, finding.Risk(CodeToleratesDrain, workload(pod),
			aPodOf(pod)+" tolerates the taints "+MigrationTaint+" and "+corev1.TaintNodeUnschedulable+". It cannot be drained, since it could return to an old Node.",
			"Narrow its tolerations.\nOr accept that it runs until its machine is removed, whatever a PodDisruptionBudget says."))
	}
	for _, pod := range slices.Concat(v.evicted, v.stranded) {
		if metav1.GetControllerOfNoCopy(pod) == nil {
			findings = append(findings, finding.Risk(CodeUnmanagedPod, workload(pod),
				aPodOf(pod)+" has no controller, so nothing will start it again after its eviction.", "Start it on a new Node yourself, or accept its loss."))
		} else if readiness.RunsOnce(pod) {
			findings = append(findings, finding.Risk(CodeUnmanagedPod, workload(pod),
				aPodOf(pod)+" runs once (restartPolicy: "+string(pod.Spec.RestartPolicy)+"). "+
					"Evicting it ends its work, and its controller may not start it again.",
				"Wait until the pod has finished, or accept the loss of its work."))
		}
		if request := disruptionOptOut(pod); request != "" {
			findings = append(findings, finding.Risk(CodeDoNotDisrupt, workload(pod),
				aPodOf(pod)+" asks not to be disrupted ("+request+"), and the migration would evict it.", "Wait until the pod has finished, or accept its interruption."))
		}
		if slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.EmptyDir != nil || volume.Ephemeral != nil }) {
			findings = append(findings, finding.Risk(CodeLocalData, workload(pod),
				aPodOf(pod)+" has an emptyDir or ephemeral volume, whose data is lost when the pod is evicted.", acceptLocalData))
		}
	}
	return slices.Concat(findings, v.checkHostData(), v.checkBudgets())
}

// disruptionOptOut returns the annotation or label with which a pod asks to be left alone.
func disruptionOptOut(pod *corev1.Pod) string {
	for _, ask := range []struct {
		metadata map[string]string
		key, not string
	}{
		{pod.Annotations, "karpenter.sh/do-not-disrupt", "false"}, // "true", or a duration
		{pod.Annotations, "karpenter.sh/do-not-evict", "false"},   // before v0.32
		{pod.Annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict", "true"},
		{pod.Labels, "cluster.x-k8s.io/drain", "drain"}, // "skip" or "wait-completed"
	} {
		if value := ask.metadata[ask.key]; value != "" && !strings.EqualFold(value, ask.not) {
			return ask.key + "=" + value
		}
	}
	return ""
}

// staysWithNode reports whether a drain passes the pod over.
func staysWithNode(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	return mirror || owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == "apps/v1"
}

func toleratesDrain(pod *corev1.Pod) bool {
	return metav1.GetControllerOfNoCopy(pod) != nil && tolerates(pod, []corev1.Taint{
		{Key: MigrationTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
	})
}

func tolerates(pod *corev1.Pod, taints []corev1.Taint) bool {
	binding := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, untolerated := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Spec.Tolerations, binding, true)
	return !untolerated
}

// workload names a pod by its controller, so that replicas share a finding and
// an allowance outlives them.
func workload(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return daytwo.ObjectName(owner.Kind, pod.Namespace, owner.Name)
	}
	return daytwo.ObjectName("Pod", pod.Namespace, pod.Name)
}
