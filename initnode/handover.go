package initnode

import (
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// handover is the way from a cluster as it is to one in which the target is the
// settled init node, with no pin. It is worked out from what is observed alone,
// so that it shrinks as it is carried out and a later run can finish it.
type handover struct {
	Snapshot
	rancher rancher
	target  Machine
	// doomed are the Machines to delete on the way. Snapshot shows them deleting.
	doomed []Machine
	// halted is what stops the planner before the handover begins.
	halted []daytwo.Finding

	// holds means that the pin is the target's, pins that it must be made so, and
	// labels that the target's secret needs the ID for either to work.
	holds, pins, labels bool
	// ours means that we pinned the target, and so are past the preflight.
	ours bool
	// strays are marks that Rancher will not clear under the pin.
	strays   []Machine
	restarts []Machine
	// moving means that there is a rollout to see through.
	moving  bool
	pending []string
}

func newHandover(s Snapshot, r rancher, target Machine, doomed ...Machine) handover {
	halted := s.halts(daytwo.Blocker)
	for i, f := range halted {
		if f.Code == CodeElectionBlocked { // a handover leaves the lookup one init node to find
			mended(halted[i : i+1])
		}
	}
	s = s.deleting(doomed...)
	h := handover{Snapshot: s, rancher: r, target: target, doomed: doomed, halted: halted}
	stays := s.staysUnpinned(target)
	h.holds = !stays && s.Pin == target.pinValue()
	h.pins = !stays && !h.holds
	h.labels = !stays && target.Secret.MachineID == ""
	h.ours = h.holds && !h.labels && s.pinIsOurs()
	h.strays = s.where(func(m Machine) bool {
		return m.marked() && m.Name != target.Name && (target.marked() || !m.Secret.Etcd || m.ID == target.pinValue())
	})
	h.restarts = s.restarts(target, []Machine{target})
	h.moving = !stays || len(doomed) > 0 || slices.ContainsFunc(h.restarts, Machine.server)
	if h.moving {
		h.pending = s.incomplete(target, h.restarts)
	} else {
		h.pending = s.unsettled(Machine.server)
	}
	if !h.moving || len(h.pending) == 0 && len(doomed) == 0 {
		h.restarts = nil // workers that are none of our doing, or dead ones that will never restart
	}
	if s.Pin != s.ControlPlane.Pin {
		h.pending = append([]string{"Rancher has not yet copied " + thePin + " to the RKEControlPlane"}, h.pending...)
	}
	return h
}

// opening returns our writes that come before the rollout.
func (h handover) opening() []Operation {
	var all []Operation
	if h.labels {
		all = append(all, h.onSecret(ActionLabel, h.target, "add the machine ID, so that a pin can select it").changing("", h.target.ID))
	}
	if h.pins {
		all = append(all, h.onCluster(ActionPin, "pin the init node to "+h.target.Name).changing(h.Pin, h.target.pinValue()))
	} else if !h.holds && h.Pin != "" {
		all = append(all, h.onCluster(ActionUnpin, "remove the broken pin; "+h.target.Name+" stays the init node").changing(h.Pin, ""))
	}
	for _, m := range h.strays {
		all = append(all, h.onSecret(ActionUnmark, m, "remove "+initNodeMark+", as this is not the init node"))
	}
	for _, m := range h.doomed {
		all = append(all, h.deletion(m))
	}
	return all
}

func (h handover) operations() []Operation {
	all, restarts := h.opening(), h.restartOperations(h.restarts, h.target, h.rancher)
	// A write that sets the rollout off disturbs as much as the rollout does.
	for i, opening := range all {
		for _, restart := range restarts {
			setsOff := opening.Action != ActionLabel || h.holds
			if setsOff && finding.Exceeds(restart.Disruption, all[i].Disruption) {
				all[i].Disruption = restart.Disruption
			}
		}
	}
	// Until the pin has reached Rancher's planner, it would answer other writes
	// with an election of its own.
	if len(all) > 0 && h.holds && !h.labels && h.Pin != h.ControlPlane.Pin {
		all = slices.Insert(all, 0, h.onCluster(ActionWait, "until Rancher has copied the pin to the RKEControlPlane"))
	}
	all = append(all, restarts...)
	if len(all)+len(h.pending) > 0 {
		all = append(all, h.onCluster(ActionWait, "until every server has restarted and is healthy"))
	}
	if h.pins || h.holds || h.Pin == "" && h.Move != (MoveRecord{}) {
		pin := choose(h.pins || h.holds, h.target.pinValue(), h.Move.Pin)
		all = append(all, h.onCluster(ActionUnpin, "remove the pin; nothing restarts").changing(pin, ""))
	}
	for _, m := range h.Machines {
		if m.Secret.Labelled || h.labels && m.Name == h.target.Name {
			all = append(all, h.onSecret(ActionUnlabel, m, "remove the machine ID that was added").changing(m.pinValue(), ""))
		}
	}
	// This comes last, so that a worker that is stuck cannot keep the pin in place.
	if len(h.busyWorkers()) > 0 {
		all = append(all, h.onCluster(ActionWait, "until the workers have applied their plans"))
	}
	return all
}

// awaited says what the waits among the steps are for.
func (h handover) awaited() []string {
	return slices.Concat(h.pending, h.busyWorkers())
}

func (h handover) findings() []daytwo.Finding {
	found := slices.Concat(h.rancher.findings(h.Snapshot, h.restarts), h.pinOwner(), h.deferredOperations())
	stalls := slices.Concat(h.halted, h.unreadPause(), h.deadServers(daytwo.Blocker))
	risks := slices.Concat(h.troubledServers(), h.deadWorkers(h.restarts), h.quorumLoss(h.target, h.restarts))
	switch {
	case h.ours && len(h.doomed) > 0:
		// Servers are busy because of the pin, but the deletion frees the rest of the rollout.
		return slices.Concat(found, stalls, h.quorumLoss(h.target, h.restarts))
	case h.ours:
		resumed := info(CodeMoveUnderWay, h.object(), "This plan continues an unfinished move to "+h.target.Name+".")
		return slices.Concat(found, advisory(stalls), one(resumed))
	case !h.moving:
		return slices.Concat(found, advisory(stalls), advisory(risks))
	case len(h.opening()) == 0 || len(h.restarts) == 0:
		// We set no restart off, so there is no risk to accept.
		return slices.Concat(found, stalls, advisory(risks))
	default:
		return slices.Concat(found, stalls, risks)
	}
}

// pinOwner speaks for whoever set the pin that the handover takes away.
func (h handover) pinOwner() []daytwo.Finding {
	overrules := h.pins && h.pinFaults(h.Pin) == nil
	switch {
	case h.Pin == "" || h.pinIsOurs() && !overrules:
		return nil
	case h.pinIsOurs():
		return one(finding.Risk(CodeMoveUnderWay, h.object(),
			"A move of the init node to "+h.Move.Target+" has not finished. Choosing another machine now restarts the servers again.",
			"Finish that move first: "+h.moveTo(h.Move.Target)+"\nTo change the target anyway, "+accepting(CodeMoveUnderWay, h.object())))
	case overrules:
		return one(finding.Risk(CodeForeignPin, h.object(),
			"Someone else pinned the init node to "+list(h.matching(h.Pin))+", with "+thePin+". This plan replaces that pin, and removes it at the end.",
			"Find out why it was set, and if it is in Git or Terraform, remove it there. Then "+accepting(CodeForeignPin, h.object())))
	default:
		return one(finding.Warning(CodeForeignPin, h.object(), "The plan removes "+thePin+", which someone else set.",
			"If the label is in Git or Terraform, remove it there too, or it may come back."))
	}
}
