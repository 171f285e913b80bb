package capiimport

import (
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// jobDemand is how many pods a Job should have running, or nil if it will start no more.
// One that has failed keeps its demand, since the move may be the cause.
func jobDemand(job *batchv1.Job) (pods *int, failure string) {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return nil, ""
		case c.Type == batchv1.JobFailed:
			failure = "the Job has failed: " + c.Reason
		}
	}
	demand := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case ptr.Deref(job.Spec.Suspend, false), job.Spec.Completions == nil && job.Status.Succeeded > 0:
		return nil, ""
	case job.Spec.Completions != nil:
		demand = min(demand, *job.Spec.Completions-job.Status.Succeeded)
	}
	return new(int(demand)), failure
}

// checkJobs reports the Jobs that have too few retries left, since an evicted pod counts as failed.
func (v *survey) checkJobs() (findings []daytwo.Finding) {
	if why := v.Unread[listJobs]; why != "" {
		v.coverage.Skip("that Jobs outlast their evictions", why)
		return nil
	}
	ending := map[string][]*corev1.Pod{}
	for _, pod := range slices.Concat(v.evicted, v.stranded) {
		name := workload(pod)
		ending[name] = append(ending[name], pod)
	}
	for i := range v.Jobs {
		job := &v.Jobs[i]
		name := daytwo.ObjectName("Job", job.Namespace, job.Name)
		if limit := exceededLimit(job, ending[name]); limit != "" {
			findings = append(findings, finding.Risk(CodeJobWouldFail, name,
				"Each evicted pod counts as failed, which would exceed its "+limit+". Its work would not be finished.",
				"Wait until it has finished.\nOr accept that, and run it again afterwards."))
		}
	}
	return findings
}

func exceededLimit(job *batchv1.Job, ending []*corev1.Pod) string {
	if len(ending) == 0 || job.Spec.PodFailurePolicy != nil && slices.ContainsFunc(job.Spec.PodFailurePolicy.Rules, ignoresEvictions) {
		return ""
	}
	if limit := job.Spec.BackoffLimitPerIndex; limit != nil && slices.ContainsFunc(ending, func(pod *corev1.Pod) bool {
		failed, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation]) // none, if it is absent
		return failed >= int(*limit)
	}) {
		return fmt.Sprint("backoffLimitPerIndex of ", *limit)
	}
	if limit := ptr.Deref(job.Spec.BackoffLimit, 6); int(job.Status.Failed)+len(ending) > int(limit) {
		return fmt.Sprint("backoffLimit of ", limit)
	}
	return ""
}

func ignoresEvictions(rule batchv1.PodFailurePolicyRule) bool {
	return rule.Action == batchv1.PodFailurePolicyActionIgnore &&
		slices.ContainsFunc(rule.OnPodConditions, func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return c.Type == corev1.DisruptionTarget && c.Status != corev1.ConditionFalse
		})
}
