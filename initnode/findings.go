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
			"The annotation "+annotation+" is in a format that this version does not know.",
			"Finish the move with the version that started it.\nRemove the annotation."))
	}
	if s.PauseUnknown && s.PauseError == "" {
		found = append(found, finding.Warning(CodeInputUnknown, s.object(),
			"The Cluster API Cluster was not found, so a pause would go unseen.",
			"Save the cluster with: "+saveCommand))
	}
	if s.any(func(m Machine) bool { return m.server() && m.Secret.MetadataOnly }) {
		found = append(found, info(CodeInferred, s.object(),
			"Health is inferred from metadata. A probe that failed after it first passed would go unseen."))
	}
	for _, name := range s.Orphans {
		found = append(found, finding.Warning(CodeObjectMissing, daytwo.ObjectName("Secret", s.Namespace, name),
			"This plan secret's Machine was not found, so it counts for nothing here, not even for quorum.",
			"Unless the Machine has just been deleted, save the cluster again with: "+saveCommand))
	}
	for _, m := range s.Machines {
		if m.lacksSecret() {
			found = append(found, finding.Blocker(CodeObjectMissing, s.machineObject(m),
				"Its plan secret "+m.Secret.Name+" was not found, so its roles and mark are unknown.",
				"Save the cluster again with: "+saveCommand+"\nWait for Rancher to create it again."))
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
		"The Cluster API Cluster could not be read, so a pause, which stalls every rollout, would go unseen: "+s.PauseError,
		"Grant get and list on clusters.cluster.x-k8s.io.\nIf the object is missing, wait for Rancher to create it."))
}

// faults reports what stops Rancher's planner before it holds an election.
func (s Snapshot) faults() []daytwo.Finding {
	hasRun := s.any(func(m Machine) bool { return m.Secret.JoinURL != "" || m.Secret.JoinedTo != "" })
	switch missing := s.missingRoles(); {
	case s.Deleting:
		return one(finding.Blocker(CodeDeleting, s.object(), "The cluster is being deleted.", "Leave it alone."))
	case !s.ControlPlane.Found:
		return one(finding.Blocker(CodeObjectMissing, s.object(), "Its RKEControlPlane was not found.",
			"Save the cluster again with: "+saveCommand+"\nWait for Rancher to create it."))
	case len(missing) > 0:
		return one(finding.Blocker(CodeRoleMissing, s.object(),
			"No machine has the "+strings.Join(missing, " or ")+" role, so Rancher holds no election and sends no plans.",
			"Register a machine with each missing role. Moving the init node does not help."))
	case hasRun && !s.any(func(m Machine) bool { return m.Secret.Etcd && m.Secret.State != PlanNone }):
		return one(finding.Blocker(CodeEtcdReplaced, s.object(),
			"Every etcd machine is new, so the cluster's data is on none of them.",
			"Remove any pin, then restore an etcd snapshot."))
	default:
		return nil
	}
}

const fixByRepair = "Repair the cluster, which moves the init node and removes the pin."

// pinFaults tells apart the ways in which a pin stalls a cluster.
func (s Snapshot) pinFaults(pin string) []daytwo.Finding {
	const stalled = ", so Rancher reconciles no node."
	matches := s.matching(pin)
	meant, unlabelled := s.first(func(m Machine) bool { return m.ID == pin })
	switch {
	case pin == "":
		return nil
	case len(matches) == 0 && unlabelled:
		return one(finding.Blocker(CodePinMatchesNone, s.object(),
			"The pin names "+meant.Name+", whose plan secret lacks that machine ID"+stalled,
			"Move the init node to "+meant.Name+", which labels the secret.\nRepair the cluster, which removes the pin."))
	case len(matches) == 0:
		return one(finding.Blocker(CodePinMatchesNone, s.object(), "No machine has the pinned ID "+pin+stalled,
			"Repair the cluster, which removes the pin."))
	case len(matches) > 1:
		return one(finding.Blocker(CodePinAmbiguous, s.object(),
			"The plan secrets of "+list(matches)+" all carry the pinned ID"+stalled,
			"Repair the cluster, which removes the pin. Then give each secret its own Machine's "+rke.MachineIDLabel+"."))
	case matches[0].Deleting:
		return one(finding.Blocker(CodePinnedMachineDeleting, s.machineObject(matches[0]),
			"It is pinned and being deleted. The servers stay joined to it, and that holds the deletion.", fixByRepair))
	case matches[0].cannotLead() != "":
		return one(finding.Blocker(CodePinnedMachineUnfit, s.machineObject(matches[0]),
			"It is pinned as the init node, but "+matches[0].cannotLead()+".", fixByRepair))
	default:
		return nil
	}
}

// deadServers reports the servers that Rancher goes on believing in.
func (s Snapshot) deadServers(severity daytwo.Severity) []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.activeServer() && m.dead() }) {
		code, effect := CodeDeadServer, "It will apply no plan, so a rollout stalls at it."
		if m.marked() {
			code, effect = CodeDeadInitNode, "Rancher keeps it as the init node, so no new server can join."
		}
		stale := choose(m.Secret.State == PlanHealthy, ", although its last probes look healthy", "")
		found = append(found, finding.New(severity, code, s.machineObject(m),
			fmt.Sprintf("This server is dead: %s%s. %s", m.nodeTrouble(), stale, effect),
			"Bring the node back.\nRepair the cluster, which deletes this Machine."))
	}
	return found
}

// troubledServers reports, as risks, the live servers that are not healthy.
func (s Snapshot) troubledServers() []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.activeServer() && !m.dead() && m.trouble() != "" }) {
		found = append(found, finding.Risk(CodeNotReady, s.machineObject(m),
			"This server is not ready: "+m.trouble()+". A rollout may stall at it.", s.patience("it", m.remedy())))
	}
	return found
}

func (s Snapshot) deadWorkers(restarts []Machine) []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range restarts {
		if m.deadWorker() {
			found = append(found, finding.Risk(CodeDeadWorker, s.machineObject(m),
				"This worker must join another server, but "+m.nodeTrouble()+". Other workers may queue behind it.",
				"Bring it back, or delete its Machine first."))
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
		findings[i].Fix = "Apply this plan."
	}
	return advisory(findings)
}
