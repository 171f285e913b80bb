package capiimport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// tally is a workload as it is now.
type tally struct {
	ready, pods int
	// unreadyOnOld counts the pods that are not Ready, and have not moved.
	unreadyOnOld int
	// available is what its controllers count as such, and minReadySeconds how long a pod is Ready before that.
	available, minReadySeconds int32
	// leaving says that one of its Ready pods is on an old Node.
	leaving bool
	// unready is a pod that is not Ready, outside the old Nodes if there is one.
	unready *corev1.Pod
	// stuck is a pod on a Node that is not Ready, where no kubelet will confirm its end.
	stuck *corev1.Pod
	// replicas is what its controllers ask for, if they were read.
	replicas *int
	// refusal is why its controller cannot create pods.
	refusal string
}

type tallies map[string]*tally

func (t tallies) of(workload string) *tally {
	if t[workload] == nil {
		t[workload] = &tally{}
	}
	return t[workload]
}

func (v *survey) tallyWorkloads() tallies {
	all, down := tallies{}, map[string]bool{}
	for i := range v.Nodes {
		down[v.Nodes[i].Name] = !readiness.NodeReady(&v.Nodes[i])
	}
	for _, pod := range v.pods {
		name := readiness.Workload(pod)
		isDown, exists := down[pod.Spec.NodeName]
		if name == "" || !exists && pod.Spec.NodeName != "" { // a pod outlives its deleted Node for a minute, and still says Ready
			continue
		}
		t := all.of(name)
		if isDown && t.stuck == nil && holdsSuccessor(pod) {
			t.stuck = pod
		}
		if pod.DeletionTimestamp != nil {
			continue
		}
		if t.pods++; readiness.Ready(pod) {
			t.ready, t.leaving = t.ready+1, t.leaving || v.isOld[pod.Spec.NodeName]
			continue
		}
		if v.isOld[pod.Spec.NodeName] {
			t.unreadyOnOld++
		}
		if t.unready == nil || v.isOld[t.unready.Spec.NodeName] {
			t.unready = pod
		}
	}
	ask := func(workload string, replicas *int32, available, minReadySeconds int32) *tally {
		t := all.of(workload)
		t.available, t.minReadySeconds = t.available+available, max(t.minReadySeconds, minReadySeconds)
		t.replicas = new(ptr.Deref(t.replicas, 0) + int(ptr.Deref(replicas, 1)))
		return t
	}
	for i := range v.ReplicaSets {
		set := &v.ReplicaSets[i]
		t := ask(readiness.Name("ReplicaSet", set.Namespace, set.Name, set.Labels), set.Spec.Replicas, set.Status.AvailableReplicas, set.Spec.MinReadySeconds)
		for _, c := range set.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
				t.refusal = max(t.refusal, c.Message)
			}
		}
	}
	for i := range v.StatefulSets {
		set := &v.StatefulSets[i]
		ask(daytwo.ObjectName("StatefulSet", set.Namespace, set.Name), set.Spec.Replicas, set.Status.AvailableReplicas, set.Spec.MinReadySeconds)
	}
	for i := range v.Jobs {
		job := &v.Jobs[i]
		t := all.of(daytwo.ObjectName("Job", job.Namespace, job.Name))
		t.replicas, t.refusal = jobDemand(job)
	}
	return all
}

// holdsSuccessor reports whether the pod may have to be gone before another can work in its place.
// A ReplicaSet does not wait for that, but a volume stays attached until then.
func holdsSuccessor(pod *corev1.Pod) bool {
	return readiness.Kind(pod) != "ReplicaSet" ||
		slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil })
}

// scaleList names the list that shows whether the workload was scaled down, if there is one.
func scaleList(workload string) string {
	kind, _, _ := strings.Cut(workload, "/")
	return map[string]string{"Deployment": listReplicaSets, "Rollout": listReplicaSets, "ReplicaSet": listReplicaSets, "StatefulSet": listStatefulSets}[kind]
}

// wanted is how many Ready pods a workload has to get back to: as many as before, unless
// it has since been scaled down, deleted or completed.
func (v *survey) wanted(workload string, t *tally) int {
	if list := scaleList(workload); strings.HasPrefix(workload, "Job/") || list != "" && v.Unread[list] == "" {
		return min(v.readyBefore[workload], ptr.Deref(t.replicas, t.pods))
	}
	return v.readyBefore[workload]
}

// shortfall says what a workload lacks, if anything.
func (v *survey) shortfall(workload string, t *tally) string {
	wanted, asked := v.wanted(workload, t), ptr.Deref(t.replicas, t.pods)
	switch {
	case t.ready < wanted:
		state := fmt.Sprintf("%s has %d of the %d Ready pods that it had before the migration. %s", called(workload), t.ready, wanted, t.why())
		if list := scaleList(workload); t.pods < wanted && v.Unread[list] != "" {
			state += fmt.Sprintf(" Or it was scaled down, which cannot be seen, since %s could not be listed (%s).", list, v.Unread[list])
		}
		return state
	case t.minReadySeconds > 0 && int(t.available) < wanted:
		return fmt.Sprintf("Only %d of the %d pods of %s have been Ready for its minReadySeconds of %d.", t.available, wanted, called(workload), t.minReadySeconds)
	case strings.HasPrefix(workload, "Job/") && t.refusal != "": // it may have failed long ago
	case v.unwatched && t.ready+t.unreadyOnOld < asked:
		return fmt.Sprintf("%s has %d of %d pods Ready, and there is no record of how many it had when this migration began. %s",
			called(workload), t.ready, asked, t.why())
	}
	return ""
}

// checkWorkloads compares each workload with what the record says it had. That goes on when an
// autoscaler has taken the drained machines, or the run would end well with a workload down.
func (v *survey) checkWorkloads(o MigrationOptions) (findings []daytwo.Finding) {
	removalLeft := v.machinesLeft() || slices.ContainsFunc(v.Pools, func(p Pool) bool { return len(p.Remove) > 0 })
	if !removalLeft && (len(v.old) > 0 || len(v.readyBefore) == 0) {
		return nil // pods that ended with their machine can come back only once its Node is deleted
	}
	if why := v.Unread[record.WorkloadsUnread]; why != "" {
		findings = append(findings, finding.Risk(CodeInputUnknown, record.WorkloadsObject,
			called(record.WorkloadsObject)+" could not be read ("+why+"). A migration keeps each workload's number of Ready pods there, so that it can resume.",
			"Grant get, create, update and delete on that ConfigMap.\nOr accept that a resumed run waits for every workload that lacks a Ready pod."))
	}
	v.coverage.Check("the readiness of the workloads that move")
	for _, list := range []string{listReplicaSets, listStatefulSets} {
		if why := v.Unread[list]; why != "" {
			v.coverage.Skip("whether "+list+" were scaled down, which ends a wait", why)
		}
	}
	for name := range v.readyBefore {
		v.workloads.of(name)
	}
	// A run that stops after the drain then has no step before which it could wait.
	stepsLeft := o.Until == "" || slices.ContainsFunc(v.old, func(n OldNode) bool { return slices.Contains(n.Needs, ActionDrain) })
	for name, t := range v.workloads {
		_, recorded := v.readyBefore[name]
		// An earlier, aborted migration may have left it so.
		if pod := t.unready; !recorded && t.ready == 1 && t.leaving && pod != nil && pod.Spec.NodeName != "" && !v.isOld[pod.Spec.NodeName] {
			findings = append(findings, finding.Risk(CodeWorkloadNotReady, name,
				"The only Ready pod of "+called(name)+" is on an old Node, and evicting it may leave none. "+t.why(), t.fix(name)))
		} else if state := v.shortfall(name, t); state != "" {
			f := finding.Risk(CodeWorkloadNotReady, name, state, t.fix(name))
			if stepsLeft && !slices.ContainsFunc(o.Allow, func(a daytwo.Allowance) bool { return finding.Allows(a, f) }) {
				// It does not block, so that a run that is resumed waits as the first one did.
				f = finding.Warning(f.Code, name, state+" Nothing more is evicted or removed until it recovers.", f.Fix)
			}
			findings = append(findings, f)
		} else if t.ready == 1 && t.leaving && ptr.Deref(t.replicas, t.pods) == 1 && !strings.HasPrefix(name, "Job/") {
			findings = append(findings, finding.Info(CodeSingleReplica, name,
				called(name)+" has one replica, so it is down from its eviction until its new pod is Ready.",
				"To avoid that, scale it to two replicas first, if it can run as two."))
		}
	}
	return findings
}

func (t *tally) fix(workload string) string {
	repair := "Look at the workload: " + kubectl("describe", workload)
	if t.stuck != nil {
		repair = "Repair the Node. Or make sure that its machine is off, and then free the pod: " +
			kubectl("taint", "Node/"+t.stuck.Spec.NodeName, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
	} else if t.unready != nil {
		repair = "Repair the pod: " + kubectl("describe", daytwo.ObjectName("Pod", t.unready.Namespace, t.unready.Name))
	}
	return repair + "\nOr undo the migration with --abort.\nOr go on without waiting for this workload: " + terminal.Command("--allow", string(CodeWorkloadNotReady)+"="+workload)
}

func (t *tally) why() string {
	if t.stuck == nil {
		return t.lack()
	}
	state := "is"
	if t.stuck.DeletionTimestamp != nil {
		state = "is stuck in Terminating"
	}
	cause := fmt.Sprintf("Its pod %s %s on %s, which is not Ready, so no kubelet will end it, and a new pod cannot take over its name or volumes. "+
		"That lasts until the Node is repaired, or is off and has the taint %s.",
		t.stuck.Name, state, t.stuck.Spec.NodeName, corev1.TaintNodeOutOfService)
	if t.refusal == "" && (t.unready == nil || t.unready == t.stuck) {
		return cause
	}
	return t.lack() + " " + cause
}

func (t *tally) lack() string {
	if t.unready == nil || t.refusal != "" {
		return "A pod is missing (" + cmp.Or(t.refusal, "its controller has not created it yet") + ")."
	}
	where := ""
	if node := t.unready.Spec.NodeName; node != "" {
		where = " on " + node
	}
	return fmt.Sprintf("Its pod %s%s is not Ready (%s).", t.unready.Name, where, readiness.Reason(t.unready))
}
