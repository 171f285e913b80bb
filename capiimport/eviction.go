package capiimport

import (
	"fmt"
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
	v.coverage.Check("disruption budgets", "pods that lose data or do not come back")
	var findings []daytwo.Finding
	for _, pod := range v.stranded {
		findings = append(findings, finding.Risk(CodeToleratesDrain, workload(pod),
			"It tolerates the taint and the cordon, so an evicted pod could return to an old Node.",
			"Narrow its tolerations.\nOr accept that its pods end with their Node, whatever a disruption budget says."))
	}
	for _, pod := range slices.Concat(v.evicted, v.stranded) {
		if metav1.GetControllerOfNoCopy(pod) == nil {
			findings = append(findings, finding.Risk(CodeUnmanagedPod, workload(pod),
				"It has no controller, so nothing will start it again.", "Move it yourself, or accept its loss."))
		} else if readiness.RunsOnce(pod) {
			findings = append(findings, finding.Risk(CodeUnmanagedPod, workload(pod),
				"A pod of "+called(workload(pod))+" runs once (restartPolicy: "+string(pod.Spec.RestartPolicy)+"). "+
					"Evicting it ends its work, and its controller may not start it again.",
				"Wait until the pod has finished, or accept the loss of its work."))
		}
		if mark := disruptionOptOut(pod); mark != "" {
			findings = append(findings, finding.Risk(CodeDoNotDisrupt, workload(pod),
				"It asks not to be disrupted ("+mark+"), and the migration would end it.", "Wait until it has finished, or accept its interruption."))
		}
		if slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.EmptyDir != nil || volume.Ephemeral != nil }) {
			findings = append(findings, finding.Risk(CodeLocalData, workload(pod),
				"It has an emptyDir volume, whose data is lost.", "Accept this if the data is scratch."))
		}
	}
	return slices.Concat(findings, v.checkHostData(), v.checkBudgets())
}

// disruptionOptOut returns the annotation or label with which a pod asks to be left alone.
func disruptionOptOut(pod *corev1.Pod) string {
	for _, ask := range []struct {
		marks    map[string]string
		key, not string
	}{
		{pod.Annotations, "karpenter.sh/do-not-disrupt", "false"}, // "true", or a duration
		{pod.Annotations, "karpenter.sh/do-not-evict", "false"},   // before v0.32
		{pod.Annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict", "true"},
		{pod.Labels, "cluster.x-k8s.io/drain", "drain"}, // "skip" or "wait-completed"
	} {
		if value := ask.marks[ask.key]; value != "" && !strings.EqualFold(value, ask.not) {
			return ask.key + "=" + value
		}
	}
	return ""
}

func (v *survey) checkBudgets() (findings []daytwo.Finding) {
	evicted, names := podIndex{}, map[*corev1.Pod][]string{}
	for _, pod := range v.evicted {
		if pod.Status.Phase != corev1.PodPending { // those bypass budgets
			evicted.add(pod)
		}
	}
	for _, budget := range v.Budgets {
		pods := evicted.selected(budget.Namespace, budget.Spec.Selector)
		if len(pods) == 0 {
			continue
		}
		for _, pod := range pods {
			names[pod] = append(names[pod], budget.Name)
		}
		object, status := daytwo.ObjectName("PodDisruptionBudget", budget.Namespace, budget.Name), budget.Status
		if status.ExpectedPods > 0 && status.DesiredHealthy >= status.ExpectedPods {
			findings = append(findings, finding.Risk(CodeBudgetForbids, object,
				fmt.Sprintf("It wants %d of %d pods healthy, so it never allows an eviction.", status.DesiredHealthy, status.ExpectedPods),
				"Loosen the budget or add replicas.\nOr accept that the drain waits until you do."))
		} else if status.DisruptionsAllowed == 0 {
			findings = append(findings, finding.Warning(CodeBudgetExhausted, object,
				"It allows no eviction just now.", "Mend its unhealthy pods, or the drain waits for them."))
		}
	}
	for pod, names := range names {
		if slices.Sort(names); len(names) > 1 {
			findings = append(findings, finding.Blocker(CodeBudgetsOverlap, workload(pod),
				"The budgets "+strings.Join(names, " and ")+" all select it, so the API refuses every eviction.", "Leave it one budget."))
		}
	}
	return findings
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

// called names an object in a sentence, as "Deployment web". The finding's object has the namespace.
func called(object string) string {
	kind, _, _ := strings.Cut(object, "/")
	return kind + " " + object[strings.LastIndex(object, "/")+1:]
}
