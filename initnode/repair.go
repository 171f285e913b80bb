package initnode

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// deadAfter is how long a Node must be down before it is taken for lost.
const deadAfter = 10 * time.Minute

// RepairOptions says how far a repair may go.
type RepairOptions struct {
	// Prefer ranks the successors, if the init node has to move.
	Prefer Preference `json:"prefer,omitzero"`
	// KeepMachines leaves dead servers alone, and mends only pins and marks.
	KeepMachines bool `json:"keepMachines,omitempty"`
	// Now tells how long a Node has been down. The default is the snapshot's ReadAt.
	// Without either, none has been for long.
	Now time.Time `json:"now,omitzero"`
	// RancherVersion and Owner are as in [MoveOptions].
	RancherVersion string             `json:"rancherVersion,omitempty"`
	Owner          string             `json:"owner,omitempty"`
	Allow          []daytwo.Allowance `json:"allow,omitempty"`
}

// RepairPlan leaves a cluster with one live init node, no pin and no dead server.
type RepairPlan struct {
	daytwo.Plan
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID is the provisioning Cluster's. A dump may lack it.
	UID string `json:"uid,omitempty"`
	// From is the Machine that is marked now, and To the init node afterwards.
	From  string `json:"from"`
	To    string `json:"to"`
	ToUID string `json:"toUID,omitempty"`
	// Delete names the dead servers.
	Delete []string `json:"delete"`
	// Release names the deleting servers that only the lack of a join URL holds.
	Release []string `json:"release"`
	// Operations holds what the steps were derived from.
	Operations []Operation `json:"operations,omitempty"`
	// Pending says what a wait would be waiting for now.
	Pending []string      `json:"pending,omitempty"`
	Options RepairOptions `json:"options"`
}

// PlanRepair plans to mend what [Diagnose] finds, and moves the init node only if
// it must. It pins the successor before it deletes a dead init node, so that the
// servers restart once. Each deletion is the risk [CodeDeletesMachines].
func PlanRepair(s Snapshot, o RepairOptions) (RepairPlan, error) {
	s, rancher, err := prepare(s, o.RancherVersion)
	if err != nil {
		return RepairPlan{}, err
	}
	preferred, err := o.Prefer.matcher(s)
	if err != nil {
		return RepairPlan{}, err
	}
	s.Time = cmp.Or(s.Time, o.Now, s.ReadAt)
	doomed := s.where(func(m Machine) bool { return m.activeServer() && m.dead() && !o.KeepMachines })
	stuck := s.where(func(m Machine) bool { return s.releasable(m) && !o.KeepMachines })
	after := s.deleting(doomed...)
	willStick := after.where(func(m Machine) bool { return contains(doomed, m) && after.releasable(m) })
	current, _ := s.initNode()
	target, found := after.repairTarget(preferred)
	plan := RepairPlan{
		Namespace: s.Namespace, Name: s.Name, UID: s.UID, From: current.Name, To: target.Name, ToUID: target.UID,
		Delete: names(doomed), Release: names(slices.Concat(stuck, willStick)), Options: o,
	}
	findings := slices.Concat(s.gaps(), s.faults(), s.removalFindings(slices.Concat(doomed, stuck)...),
		s.recentlyDown(doomed))
	if !found && s.faults() == nil {
		findings = append(findings, s.noTarget(func(Machine) bool { return true }))
	}
	if !found || s.faults() != nil {
		findings = slices.Concat(findings, s.pinFaults(s.Pin), s.deadServers(daytwo.Blocker), s.halts(daytwo.Blocker))
		plan.Plan = s.refused(rancher, findings, o.Allow)
		return plan, nil
	}

	h := newHandover(s, rancher, target, doomed...)
	plan.Operations = append(s.releases(stuck), h.operations()...)
	if len(willStick) > 0 {
		last := slices.Index(plan.Operations, s.deletion(doomed[len(doomed)-1]))
		plan.Operations = slices.Insert(plan.Operations, last+1, s.releases(willStick)...)
	}
	departures := h.departures()
	findings = slices.Concat(findings, h.findings(), mended(slices.Concat(s.pinFaults(s.Pin), s.strayMarks(s.Pin))))
	// A repair that can only wait must not wait for what will not come.
	standstills := s.standstills()
	if len(h.opening())+len(plan.Release) > 0 || len(h.pending)+len(departures) == 0 {
		standstills = advisory(standstills)
	}
	findings = slices.Concat(findings, behind(standstills, s.heldDeletions()), s.slowDeletions())
	if len(stuck) > 0 {
		findings = append(findings, s.unreadPause()...) // a pause would have kept the release out of the plan
	}
	if len(doomed) > 0 {
		findings = append(findings, mended(s.deadServers(daytwo.Warning))...)
	}
	if len(departures)+len(plan.Release) > 0 {
		plan.Operations = append(plan.Operations, s.onCluster(ActionWait, "until the deleted servers are gone"))
	}
	plan.Plan = s.planned(rancher, h.restarts, findings, plan.Operations, o.Allow)
	plan.Pending = append(h.awaited(), departures...)
	return plan, nil
}

// repairTarget chooses the init node that takes the least change.
func (s Snapshot) repairTarget(preferred func(Machine) bool) (Machine, bool) {
	if m, ok := s.recordedTarget(); ok {
		return m, true
	}
	// Of several marked machines, the one that joins nobody is the init node in fact.
	leading := s.where(func(m Machine) bool { return m.marked() && m.Secret.JoinedTo == "" })
	for _, m := range slices.Concat(s.matching(s.Pin), leading, s.where(Machine.marked), s.ranked(preferred)) {
		if s.canTakeOver(m) {
			return m, true
		}
	}
	return Machine{}, false
}

func (s Snapshot) recentlyDown(doomed []Machine) []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range doomed {
		if m.Node.State == NodeDown && (m.Node.Since.IsZero() || s.Time.Sub(m.Node.Since) < deadAfter) {
			found = append(found, finding.Risk(CodeRecentlyDown, s.machineObject(m),
				fmt.Sprintf("The plan deletes this Machine, but its Node may have been down for less than %.0f minutes. It may only be restarting.", deadAfter.Minutes()),
				"Wait, and plan again. If you know that its instance is gone, "+accepting(CodeRecentlyDown, s.machineObject(m))))
		}
	}
	return found
}
