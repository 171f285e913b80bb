package initnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// MoveOptions says where to move the init node.
type MoveOptions struct {
	// To selects the target. If the init node matches already, it stays.
	To Preference `json:"to,omitzero"`
	// RancherVersion, such as "v2.12.3", decides whether restarts drain. If it is
	// empty and cannot be inferred, the plan assumes that they do.
	RancherVersion string `json:"rancherVersion,omitempty"`
	// Owner is recorded beside the pin, so that a controller can tell its own.
	Owner string             `json:"owner,omitempty"`
	Allow []daytwo.Allowance `json:"allow,omitempty"`
}

// MovePlan moves the init node of one cluster. It is empty once the move is
// complete and the cluster is unpinned.
type MovePlan struct {
	daytwo.Plan
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID is the provisioning Cluster's. A dump may lack it.
	UID string `json:"uid,omitempty"`
	// From is the Machine that is marked now, and To the target.
	From  string `json:"from"`
	To    string `json:"to"`
	ToUID string `json:"toUID,omitempty"`
	// Operations holds what the steps were derived from.
	Operations []Operation `json:"operations,omitempty"`
	// Pending says what a wait would be waiting for now.
	Pending []string    `json:"pending,omitempty"`
	Options MoveOptions `json:"options"`
}

// PlanMove plans to make a preferred machine the init node: label its plan
// secret, pin it, wait until every server has restarted, and unpin. A move that
// was cut off goes on with its recorded target.
func PlanMove(s Snapshot, o MoveOptions) (MovePlan, error) {
	s, rancher, err := prepare(s, o.RancherVersion)
	if err != nil {
		return MovePlan{}, err
	}
	preferred, err := o.To.matcher(s)
	if err != nil {
		return MovePlan{}, err
	}
	current, _ := s.initNode()
	plan := MovePlan{Namespace: s.Namespace, Name: s.Name, UID: s.UID, From: current.Name, Options: o}
	findings := slices.Concat(s.gaps(), s.faults())
	target, refusal := s.moveTarget(o.To, preferred)
	plan.To, plan.ToUID = target.Name, target.UID
	if refusal != nil || s.faults() != nil {
		findings = slices.Concat(findings, refusal, advisory(s.pinFaults(s.Pin)), s.deadServers(daytwo.Blocker),
			s.halts(daytwo.Blocker))
		plan.Plan = s.refused(rancher, findings, o.Allow)
		return plan, nil
	}
	h := newHandover(s, rancher, target)
	plan.Operations = h.operations()
	findings = slices.Concat(findings, h.findings(), mended(s.pinFaults(s.Pin)))
	explained := s.Pin != "" || len(s.halts(daytwo.Blocker))+len(s.deadServers(daytwo.Blocker))+len(s.troubledServers()) > 0
	if h.pins && !explained && s.ControlPlane.notReady() != "" {
		findings = append(findings, finding.Risk(CodeNotReady, s.object(),
			"A rollout may stall, because "+s.ControlPlane.notReady()+".", s.patience("Rancher", s.ControlPlane.remedy())))
	}
	pooled := s.any(func(m Machine) bool { return m.managed() && m.Secret.Etcd })
	if len(plan.Operations) == 0 && o.To == (Preference{}) && !target.managed() && pooled {
		// A custom machine was chosen only because no pool machine is fit, so the job is not done.
		plan.To, plan.ToUID, findings = "", "", append(findings, s.noTarget(Machine.managed))
	} else if len(plan.Operations) == 0 {
		findings = append(findings, info(CodeAlreadyInPlace, s.machineObject(target),
			"The init node is on this "+target.Kind+" already, so there is nothing to move."))
	}
	plan.Plan, plan.Pending = s.planned(rancher, h.restarts, findings, plan.Operations, o.Allow), h.awaited()
	return plan, nil
}

// moveTarget chooses the target, or says why there is none.
func (s Snapshot) moveTarget(p Preference, preferred func(Machine) bool) (Machine, []daytwo.Finding) {
	// A recorded target may look dead while it restarts, so health is not asked.
	if m, ok := s.recordedTarget(); ok && (preferred(m) || p == Preference{}) {
		return m, nil
	}
	// Whoever is pinned or marked already comes before an equal.
	pinned := s.where(func(m Machine) bool { return s.Pin != "" && m.pinValue() == s.Pin })
	for _, m := range slices.Concat(pinned, s.where(Machine.marked), s.ranked(preferred)) {
		if preferred(m) && s.canTakeOver(m) {
			return m, nil
		}
	}
	if p.Machine == "" {
		return Machine{}, one(s.noTarget(preferred))
	}
	m, _ := s.named(p.Machine) // the matcher has found it
	if preferred(m) && m.marked() && s.holdsPin(m) {
		return m, nil // pinned by hand, and perhaps only restarting; it blocks as a dead init node
	}
	return m, one(finding.Blocker(CodeTargetUnfit, s.machineObject(m),
		"This Machine cannot be the init node: "+cmp.Or(s.unfit(m), "it is not of the kind, pool or labels asked for")+".",
		"Choose a healthy etcd machine from the successors that this lists: "+s.command("status")))
}

// recordedTarget returns the target of an unfinished move, if it can go on.
func (s Snapshot) recordedTarget() (Machine, bool) {
	return s.first(func(m Machine) bool {
		return m.Name == s.Move.Target && (s.Pin == "" && s.unfit(m) == "" || s.pinIsOurs() && s.holdsPin(m))
	})
}

// holdsPin reports whether the pin selects the machine, and may.
func (s Snapshot) holdsPin(m Machine) bool {
	matches := s.matching(s.Pin)
	return len(matches) == 1 && matches[0].Name == m.Name && m.cannotLead() == ""
}

// canTakeOver is more lenient with the init node, which needs no pin to stay.
func (s Snapshot) canTakeOver(m Machine) bool {
	return s.unfit(m) == "" || s.staysUnpinned(m) && !m.dead()
}

// staysUnpinned reports whether the machine is the only marked one and no pin is
// about to change that.
func (s Snapshot) staysUnpinned(m Machine) bool {
	return m.marked() && m.cannotLead() == "" && len(s.where(Machine.marked)) == 1 && len(s.matching(s.Pin)) != 1
}

func (s Snapshot) noTarget(preferred func(Machine) bool) daytwo.Finding {
	var reasons []string
	for _, m := range s.ranked(preferred) {
		reasons = append(reasons, fmt.Sprintf("%s (%s): %s", m.Name, strings.TrimSuffix(m.Kind+", "+m.Pool, ", "),
			cmp.Or(s.unfit(m), "could be, but was not asked for")))
	}
	return finding.Blocker(CodeNoTarget, s.object(),
		strings.Join(append([]string{"None of the etcd machines that were asked for can be the init node."}, reasons...), "\n"),
		"Add or mend an etcd machine, or choose another with --to, --to-kind, --to-pool or --to-selector.")
}
