package capiimport

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// checkBudgets reports the PodDisruptionBudgets that would stop or delay a drain.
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
				fmt.Sprintf("%s requires %d of its %d pods to be healthy, so it never allows an eviction and the drain cannot finish.",
					called(object), status.DesiredHealthy, status.ExpectedPods),
				"Add replicas, or change its minAvailable or maxUnavailable: "+kubectl("edit", object)+"\nOr accept that the drain waits until you do."))
		} else if status.DisruptionsAllowed == 0 {
			findings = append(findings, finding.Warning(CodeBudgetExhausted, object,
				called(object)+" allows no eviction just now. The drain will wait until enough of its pods are Ready.",
				"Repair the pods that it selects: "+kubectl("describe", object)))
		}
	}
	for pod, names := range names {
		if slices.Sort(names); len(names) > 1 {
			findings = append(findings, finding.Blocker(CodeBudgetsOverlap, workload(pod),
				aPodOf(pod)+" is selected by the PodDisruptionBudgets "+strings.Join(names, " and ")+". Kubernetes refuses to evict a pod that has more than one.",
				"Delete or narrow all but one of them: "+kubectl("edit", daytwo.ObjectName("PodDisruptionBudget", pod.Namespace, names[0]))))
		}
	}
	return findings
}
