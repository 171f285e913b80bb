package initnode

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// RetireOptions says which servers to remove.
type RetireOptions struct {
	// Machines names them, or their Nodes. None means every custom server.
	Machines []string `json:"machines,omitempty"`
	// RancherVersion is as in [MoveOptions].
	RancherVersion string             `json:"rancherVersion,omitempty"`
	Allow          []daytwo.Allowance `json:"allow,omitempty"`
}

// RetirePlan removes old servers from one cluster.
type RetirePlan struct {
	daytwo.Plan
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID is the provisioning Cluster's. A dump may lack it.
	UID string `json:"uid,omitempty"`
	// Machines names the servers that are still to be deleted, in order.
	Machines []string `json:"machines"`
	// Operations holds what the steps were derived from.
	Operations []Operation `json:"operations,omitempty"`
	// Pending says what a wait would be waiting for now.
	Pending []string      `json:"pending,omitempty"`
	Options RetireOptions `json:"options"`
}

// PlanRetire plans to delete custom servers one at a time, dead ones first. As
// long as they remain, their names put them first in Rancher's next election.
// Each deletion is the risk [CodeDeletesMachines].
func PlanRetire(s Snapshot, o RetireOptions) (RetirePlan, error) {
	s, rancher, err := prepare(s, o.RancherVersion)
	if err != nil {
		return RetirePlan{}, err
	}
	old, findings := s.retirees(o.Machines)
	plan := RetirePlan{Namespace: s.Namespace, Name: s.Name, UID: s.UID, Machines: names(old), Options: o}
	findings = slices.Concat(findings, s.gaps(), s.faults())
	result := s.elect(s.Pin)
	if len(old) > 0 || !result.decided && len(s.departures()) > 0 { // a stall now keeps the last one from going
		findings = append(findings, s.retireBlockers(old, result)...)
	}
	if !result.decided || contains(old, result.winner) || s.faults() != nil {
		plan.Plan = s.refused(rancher, findings, o.Allow)
		return plan, nil
	}

	var rejoining []Machine
	// settle adds the workers that must leave a deleting server, and a wait.
	settle := func(now Snapshot, description string) {
		workers := slices.DeleteFunc(now.restarts(result.winner, result.marked), func(m Machine) bool {
			return m.server() || contains(rejoining, m)
		})
		rejoining = append(rejoining, workers...)
		plan.Operations = append(append(plan.Operations, s.restartOperations(workers, result.winner, rancher)...),
			s.onCluster(ActionWait, description))
	}
	if plan.Pending = s.beforeRemoval(result); len(plan.Pending) > 0 {
		settle(s, "until every machine has applied its plan")
	}
	left := s
	for _, m := range old {
		findings, plan.Operations = append(findings, left.removalFindings(m)...), append(plan.Operations, s.deletion(m))
		settle(left.deleting(m), "until "+m.Name+" is gone and the other machines are healthy")
		left.Machines = left.where(func(other Machine) bool { return other.Name != m.Name && !other.Deleting })
	}
	findings = slices.Concat(findings, rancher.findings(s, rejoining), s.deadWorkers(rejoining), s.fewMembers(left),
		s.repeatedRestarts(rejoining, old), s.slowDeletions())
	plan.Plan = s.planned(rancher, rejoining, findings, plan.Operations, o.Allow)
	return plan, nil
}

// retirees returns the servers to delete, in order.
func (s Snapshot) retirees(wanted []string) ([]Machine, []daytwo.Finding) {
	var named []Machine
	var found []daytwo.Finding
	for _, name := range wanted {
		switch m, err := s.named(name); {
		case err != nil: // not an error, or a run that was cut off could not be repeated
			found = append(found, finding.Warning(CodeNotFound, daytwo.ObjectName("Machine", s.Namespace, name),
				"The cluster has no Machine or Node of this name, so nothing is deleted for it.", "If it was not retired already, check the name."))
		case !m.server():
			found = append(found, finding.Blocker(CodeNotRetirable, s.machineObject(m),
				"This Machine has neither the etcd nor the control plane role, and only servers are retired.",
				"Scale its pool down, or delete it yourself: "+s.kubectlMachine("delete", m)))
		case m.managed():
			found = append(found, finding.Blocker(CodeNotRetirable, s.machineObject(m),
				"This Machine belongs to the pool "+m.Pool+", which would create another in its place.", "Scale the pool down in Rancher instead."))
		default:
			named = append(named, m)
		}
	}
	old := s.where(func(m Machine) bool {
		return m.activeServer() && !m.managed() && (len(wanted) == 0 || contains(named, m))
	})
	slices.SortStableFunc(old, func(a, b Machine) int { return choose(a.dead(), 0, 1) - choose(b.dead(), 0, 1) })
	return old, found
}

// retireBlockers requires a settled init node that stays. Other dead servers
// block too, since Rancher would send displaced workers to them.
func (s Snapshot) retireBlockers(old []Machine, result election) []daytwo.Finding {
	found := slices.Concat(s.halts(daytwo.Blocker), s.unreadPause(), s.pinFaults(s.Pin), s.strayMarks(s.Pin),
		s.deleting(old...).deadServers(daytwo.Blocker), one(finding.Warning(CodeAutoscalingGroup, s.object(),
			"Deleting a custom Machine does not terminate its instance. If an autoscaling group replaces that instance, the new one registers as a server.",
			"Suspend the group's launches first. Afterwards scale it to zero, or terminate the instances yourself.")))
	for _, m := range old {
		if s.heldByNoURL(m) {
			found = append(found, finding.Blocker(CodeDeletionHeld, s.machineObject(m),
				"This Machine has no join URL, so Rancher would wrongly count the init node as joined to it, and never let its deletion finish.",
				"Start the deletion yourself: "+s.kubectlMachine("delete", m)+" --wait=false\n"+
					otherwise("After that", s.repair("lets the deletion finish"))))
		}
	}
	switch {
	case !result.decided && s.Pin == "":
		return append(found, s.noTarget(func(Machine) bool { return true }))
	case !result.decided:
		return found
	case contains(old, result.winner):
		return append(found, finding.Blocker(CodeInitNodeRetiring, s.machineObject(result.winner),
			"This Machine is the init node. If it were deleted, Rancher would elect the first etcd machine by name, and every server would restart.",
			"Move the init node first: "+s.command("move")))
	case s.pinIsOurs():
		return append(found, s.unfinishedMove(daytwo.Blocker))
	default:
		return append(found, s.rolloutIncomplete(daytwo.Blocker, result)...)
	}
}

// beforeRemoval lists what must finish before the next server goes.
func (s Snapshot) beforeRemoval(result election) []string {
	pending := slices.Concat(s.departures(), s.unsettled(Machine.server), s.busyWorkers())
	if queued := slices.DeleteFunc(s.restarts(result.winner, result.marked), Machine.dead); len(queued) > 0 {
		pending = append(pending, "still to restart: "+list(queued))
	}
	// Ready never returns while a dead server remains.
	if reason := s.ControlPlane.notReady(); reason != "" && s.deadServers(daytwo.Warning) == nil {
		pending = append(pending, reason)
	}
	return pending
}

func (s Snapshot) fewMembers(left Snapshot) []daytwo.Finding {
	before, _ := s.members()
	after, _ := left.members()
	if len(after) >= 3 || len(after) == len(before) {
		return nil
	}
	return one(finding.Risk(CodeFewMembers, s.object(),
		fmt.Sprintf("etcd would go from %d members to %d, and then stop at the first failure.", len(before), len(after)),
		"Add etcd machines to a pool first. To go ahead with fewer, "+accepting(CodeFewMembers, s.object())))
}

// repeatedRestarts speaks for the restarts that the steps cannot list. Rancher chooses
// a worker's next server among all that are not yet being deleted.
func (s Snapshot) repeatedRestarts(workers, old []Machine) []daytwo.Finding {
	most := PredictTurnover(s, names(old)...).WorkerRestarts
	if most < 2 || len(workers) == 0 {
		return nil
	}
	return one(finding.Warning(CodeRepeatedRestarts, s.object(),
		fmt.Sprintf("Rancher may join a worker to a server that is deleted later. So each of these workers may restart once for "+
			"each server that is deleted, up to %d times, although the steps list it once: %s.", most, list(workers)),
		"Choose a time at which those workers can restart that often."))
}
