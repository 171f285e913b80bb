package initnode

import (
	"fmt"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/finding"
)

// The findings that more than one planner reports.

func info(code daytwo.Code, object, message string) daytwo.Finding {
	return finding.New(daytwo.Info, code, object, message, "")
}

func one(f daytwo.Finding) []daytwo.Finding { return []daytwo.Finding{f} }

// gaps reports the inputs that are missing from the snapshot.
func (s Snapshot) gaps() []daytwo.Finding {
	var found []daytwo.Finding
	for _, annotation := range s.UnreadableRecords {
		found = append(found, finding.Blocker(CodeUnreadableRecord, s.object(),
			"The annotation "+annotation+" records an init node move in a format that this version of daytwo does not know. "+
				"Nothing is changed while it is there.",
			"Finish the move with the version that started it.\nIf no move is running, remove the annotation."))
	}
	if s.PauseUnknown && s.PauseError == "" {
		found = append(found, finding.Warning(CodeInputUnknown, s.object(),
			"The input has no Cluster of cluster.x-k8s.io, so it is not known whether the cluster is paused.",
			"On Rancher's management cluster, save all that is needed with: "+saveCommand))
	}
	if s.any(func(m Machine) bool { return m.server() && m.Secret.MetadataOnly }) {
		found = append(found, info(CodeInferred, s.object(),
			"Only the labels and annotations of the plan secrets were read, and the servers' health was inferred from those. "+
				"A probe that passed once and fails now does not show there."))
	}
	for _, name := range s.Orphans {
		found = append(found, finding.Warning(CodeObjectMissing, daytwo.ObjectName("Secret", s.Namespace, name),
			"The Machine of this plan secret was not found, so that machine is left out of every check, including the count of etcd members.",
			"Unless the Machine has just been deleted, save the cluster again with: "+saveCommand))
	}
	for _, m := range s.Machines {
		if m.lacksSecret() {
			found = append(found, finding.Blocker(CodeObjectMissing, s.machineObject(m),
				"The plan secret "+m.Secret.Name+" was not found, so this Machine's roles are unknown, and so is whether it is the init node.",
				"If this is a saved file, save it again with: "+saveCommand+"\nOtherwise wait for Rancher to create the Secret again."))
		}
	}
	return found
}

// unreadPause is the risk of a rollout in a live cluster that may be paused. A dump
// only has a gap, since the apply reads the cluster again.
func (s Snapshot) unreadPause() []daytwo.Finding {
	if s.PauseError == "" {
		return nil
	}
	return one(finding.Risk(CodeInputUnknown, s.object(),
		"The Cluster of cluster.x-k8s.io could not be read, so it is not known whether the cluster is paused, which would stall every rollout: "+s.PauseError,
		"Grant get and list on clusters.cluster.x-k8s.io.\nIf the object is missing, wait for Rancher to create it."))
}

// faults reports what stops Rancher's planner before it holds an election.
func (s Snapshot) faults() []daytwo.Finding {
	hasRun := s.any(func(m Machine) bool { return m.Secret.JoinURL != "" || m.Secret.JoinedTo != "" })
	switch missing := s.missingRoles(); {
	case s.Deleting:
		return one(finding.Blocker(CodeDeleting, s.object(), "The cluster is being deleted, so Rancher no longer elects an init node.", "Let the deletion finish."))
	case !s.ControlPlane.Found:
		return one(finding.Blocker(CodeObjectMissing, s.object(), "The cluster's RKEControlPlane was not found, so what Rancher is doing is unknown.",
			"If this is a saved file, save it again with: "+saveCommand+"\nOtherwise wait for Rancher to create it."))
	case len(missing) > 0:
		return one(finding.Blocker(CodeRoleMissing, s.object(),
			"No machine has the "+strings.Join(missing, " or ")+" role, so Rancher elects no init node and configures no machine.",
			"Register a machine with each missing role. Moving the init node does not help."))
	case hasRun && !s.any(func(m Machine) bool { return m.Secret.Etcd && m.Secret.State != PlanNone }):
		return one(finding.Blocker(CodeEtcdReplaced, s.object(),
			"Every etcd machine is new, so the cluster's data is on none of them.",
			"Remove the label "+rke.PinLabel+" from the Cluster if it has one, then restore an etcd snapshot in Rancher."))
	default:
		return nil
	}
}

// The two labels, as a message first names them.
const (
	thePin       = "the Cluster's label " + rke.PinLabel
	initNodeMark = "the label " + rke.MarkLabel
)

// pinFaults tells apart the ways in which a pin stalls a cluster.
func (s Snapshot) pinFaults(pin string) []daytwo.Finding {
	const stalled = " Until that is mended, Rancher configures no machine."
	unpin, moveAndUnpin := s.repair("removes the pin"), s.repair("moves the init node and removes the pin")
	matches := s.matching(pin)
	meant, unlabelled := s.first(func(m Machine) bool { return m.ID == pin })
	switch {
	case pin == "":
		return nil
	case len(matches) == 0 && unlabelled:
		return one(finding.Blocker(CodePinMatchesNone, s.object(),
			"The init node is pinned to "+meant.Name+" by "+thePin+", but that Machine's plan secret lacks the label "+rke.MachineIDLabel+"."+stalled,
			"To have the init node there, plan a move, which adds the label: "+s.moveTo(meant.Name)+"\n"+otherwise("If not", unpin)))
	case len(matches) == 0:
		return one(finding.Blocker(CodePinMatchesNone, s.object(),
			"The init node is pinned to the machine ID "+pin+" by "+thePin+", but no machine has that ID."+stalled, unpin))
	case len(matches) > 1:
		return one(finding.Blocker(CodePinAmbiguous, s.object(),
			"The init node is pinned by "+thePin+" to a machine ID that the plan secrets of "+list(matches)+" all have."+stalled,
			unpin+"\nThen set the label "+rke.MachineIDLabel+" of each plan secret to the value on its own Machine."))
	case matches[0].Deleting:
		return one(finding.Blocker(CodePinnedMachineDeleting, s.machineObject(matches[0]),
			"This Machine is being deleted, but "+thePin+" pins the init node to it. The other servers stay joined to it, "+
				"so Rancher will never let the deletion finish.", moveAndUnpin))
	case matches[0].cannotLead() != "":
		return one(finding.Blocker(CodePinnedMachineUnfit, s.machineObject(matches[0]),
			"The init node is pinned to this Machine by "+thePin+", but "+matches[0].cannotLead()+". Servers cannot join it.", moveAndUnpin))
	default:
		return nil
	}
}

// deadServers reports the servers that Rancher goes on believing in.
func (s Snapshot) deadServers(severity daytwo.Severity) []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.activeServer() && m.dead() }) {
		code, effect := CodeDeadServer, "The next upgrade or change of configuration will wait for it for ever."
		if m.marked() {
			code, effect = CodeDeadInitNode, "Rancher keeps it as the init node, so no new server can join."
		}
		stale := choose(m.Secret.State == PlanHealthy, ", although its last probes look healthy", "")
		found = append(found, finding.New(severity, code, s.machineObject(m),
			fmt.Sprintf("This server is dead: %s%s. %s", m.nodeTrouble(), stale, effect),
			"Bring the node back, if you can.\n"+s.repair("deletes this Machine")))
	}
	return found
}

// troubledServers reports, as risks, the live servers that are not healthy.
func (s Snapshot) troubledServers() []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.activeServer() && !m.dead() && m.trouble() != "" }) {
		found = append(found, finding.Risk(CodeNotReady, s.machineObject(m),
			"This server is not ready: "+m.trouble()+". A rollout may stall at it.", s.patience("it to become ready", s.machineRemedy(m))))
	}
	return found
}

func (s Snapshot) deadWorkers(restarts []Machine) []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range restarts {
		if m.deadWorker() {
			found = append(found, finding.Risk(CodeDeadWorker, s.machineObject(m),
				"This worker must join another server, but "+m.nodeTrouble()+". Rancher may wait for it before it updates the other workers.",
				"Bring the node back, or delete its Machine first: "+s.kubectlMachine("delete", m)))
		}
	}
	return found
}

// advisory turns blockers into warnings, where they stop nothing that we do.
func advisory(findings []daytwo.Finding) []daytwo.Finding {
	for i, f := range findings {
		if f.Severity == daytwo.Blocker {
			findings[i].Severity, findings[i].Risk = daytwo.Warning, false
		}
	}
	return findings
}

// mended reports faults that the plan itself puts right.
func mended(findings []daytwo.Finding) []daytwo.Finding {
	for i := range findings {
		findings[i].Fix = "This plan mends it. To carry the plan out, add --apply."
	}
	return advisory(findings)
}
