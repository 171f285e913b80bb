package capiimport

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/internal/finding"
)

// These rules follow Kubernetes' pkg/controller/job: syncJob, isPodFailed and matchPodFailurePolicy.

// jobDemand is how many pods a Job should have running, or nil if it will start no more.
// One that has failed keeps its demand, since the move may be the cause.
func jobDemand(job *batchv1.Job) (pods *int, failure string) {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete, c.Type == batchv1.JobSuccessCriteriaMet:
			return nil, ""
		case c.Type == batchv1.JobFailed, c.Type == batchv1.JobFailureTarget:
			failure = "the Job has failed: " + c.Reason
		}
	}
	demand := int(ptr.Deref(job.Spec.Parallelism, 1))
	switch {
	case ptr.Deref(job.Spec.Suspend, false), job.DeletionTimestamp != nil, job.Spec.Completions == nil && job.Status.Succeeded > 0:
		return nil, ""
	case job.Spec.Completions != nil && failure == "": // a failed index is not tried again
		demand = min(demand, int(*job.Spec.Completions-job.Status.Succeeded)-countIndexes(ptr.Deref(job.Status.FailedIndexes, "")))
	case job.Spec.Completions != nil:
		demand = min(demand, int(*job.Spec.Completions-job.Status.Succeeded))
	}
	return &demand, failure
}

// countIndexes counts a list such as "1,3-5".
func countIndexes(list string) (count int) {
	for interval := range strings.SplitSeq(list, ",") {
		var first, last int
		if n, _ := fmt.Sscanf(interval, "%d-%d", &first, &last); n > 0 {
			count += max(last-first, 0) + 1
		}
	}
	return count
}

// checkJobs reports the Jobs that evictions would fail, since an evicted pod counts as failed.
func (v *survey) checkJobs() (findings []daytwo.Finding) {
	if why := v.Unread[listJobs]; why != "" {
		const check = "that evictions do not fail a Job"
		if slices.ContainsFunc(slices.Concat(v.evicted, v.stranded), func(pod *corev1.Pod) bool { return readiness.Kind(pod) == "Job" }) {
			return []daytwo.Finding{v.unread(check, listJobs)}
		}
		v.coverage.Skip(check, why)
		return nil
	}
	ending := map[string][]*corev1.Pod{}
	for _, pod := range slices.Concat(v.evicted, v.stranded) {
		if readiness.Kind(pod) == "Job" {
			ending[workload(pod)] = append(ending[workload(pod)], pod)
		}
	}
	for i := range v.Jobs {
		job := &v.Jobs[i]
		name := daytwo.ObjectName("Job", job.Namespace, job.Name)
		// A process that does not handle SIGTERM ends with the first code, and one that ignores it with the second.
		if cause := cmp.Or(jobFailure(job, ending[name], 143), jobFailure(job, ending[name], 137)); cause != "" {
			findings = append(findings, finding.Risk(CodeJobWouldFail, name, "Job "+job.Name+" would fail with its work unfinished. "+cause,
				"Wait until it has finished: "+kubectl("wait", name, "--for=condition=Complete", "--timeout=24h")+"\nOr accept that, and run the Job again afterwards."))
		}
	}
	return findings
}

// jobFailure says why the Job fails if the pods are evicted and end with that code.
func jobFailure(job *batchv1.Job, ending []*corev1.Pod, exitCode int32) string {
	if len(ending) == 0 {
		return ""
	}
	rules := ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules
	if i := slices.IndexFunc(rules, func(rule batchv1.PodFailurePolicyRule) bool { return matchesEviction(rule, ending[0], exitCode) }); i >= 0 {
		switch action := rules[i].Action; action {
		case batchv1.PodFailurePolicyActionIgnore:
			return ""
		case batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailIndex:
			return fmt.Sprintf("An evicted pod that exits with %d first matches the rule %s at index %d of its podFailurePolicy.", exitCode, action, i)
		default:
		}
	}
	const exceeds = "Each evicted pod counts as failed, which would exceed its %s of %d."
	if limit := job.Spec.BackoffLimitPerIndex; limit != nil && slices.ContainsFunc(ending, func(pod *corev1.Pod) bool {
		failed, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation]) // none, if it is absent
		return failed >= int(*limit)
	}) {
		return fmt.Sprintf(exceeds, "backoffLimitPerIndex", *limit)
	}
	failed := int(job.Status.Failed) + len(ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{}).Failed)
	if limit := ptr.Deref(job.Spec.BackoffLimit, 6); failed+len(ending) > int(limit) {
		return fmt.Sprintf(exceeds, "backoffLimit", limit)
	}
	return ""
}

func matchesEviction(rule batchv1.PodFailurePolicyRule, pod *corev1.Pod, exitCode int32) bool {
	if on := rule.OnExitCodes; on != nil {
		running := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return ptr.Deref(on.ContainerName, c.Name) == c.Name })
		return running && slices.Contains(on.Values, exitCode) == (on.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
	}
	return slices.ContainsFunc(rule.OnPodConditions, func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return c.Type == corev1.DisruptionTarget && cmp.Or(c.Status, corev1.ConditionTrue) == corev1.ConditionTrue
	})
}
