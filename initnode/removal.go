package initnode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// What repairing and retiring share: the deletion of servers.

func (s Snapshot) deletion(m Machine) Operation {
	what := "delete it"
	if m.Secret.Etcd {
		what += "; Rancher removes its etcd member"
	}
	return s.onMachine(ActionDelete, m, what).disrupting(daytwo.Replacement)
}

// releasable reports whether Rancher holds a deletion for want of a join URL, and
// a false one can be given. Servers would be sent to that of an init node.
func (s Snapshot) releasable(m Machine) bool {
	leads := m.marked() || contains(slices.Concat(s.matching(s.Pin), s.matching(s.ControlPlane.Pin)), m)
	return m.Deleting && s.heldByNoURL(m) && !leads && s.halts(daytwo.Blocker) == nil
}

func (s Snapshot) heldByNoURL(m Machine) bool { return m.Secret.JoinURL == "" && len(s.holders(m)) > 0 }

func (s Snapshot) releases(stuck []Machine) []Operation {
	var operations []Operation
	for _, m := range stuck {
		release := s.onSecret(ActionRelease, m, "set a join URL that no machine uses, so that the deletion of "+m.Name+" can finish")
		operations = append(operations, release.changing("", "https://"+m.Name+".invalid").disrupting(daytwo.Replacement))
	}
	return operations
}

// removalFindings judges the deletion of servers at one time.
func (s Snapshot) removalFindings(doomed ...Machine) []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range doomed {
		found = append(found, finding.Risk(CodeDeletesMachines, s.machineObject(m),
			"The plan deletes this Machine, which cannot be undone.",
			choose(m.dead(), "Check that its instance will not come back, then ", "Take an etcd snapshot that is kept elsewhere, then ")+
				accepting(CodeDeletesMachines, s.machineObject(m))))
	}
	after := s.deleting(doomed...)
	if missing := after.missingRoles(); len(doomed) > 0 && len(missing) > 0 {
		found = append(found, finding.Blocker(CodeRoleMissing, s.object(),
			"Deleting "+list(doomed)+" would leave no machine with the "+strings.Join(missing, " or ")+" role, and Rancher would stop configuring the cluster.",
			"Register a machine with each such role first."))
	}
	all, _ := after.members()
	voting := slices.DeleteFunc(slices.Clone(all), func(m Machine) bool { return !m.dependable() })
	if slices.ContainsFunc(doomed, func(m Machine) bool { return m.Secret.Etcd }) && len(voting) < majority(len(all)) {
		found = append(found, finding.Blocker(CodeNoQuorum, s.object(),
			fmt.Sprintf("Without %s, %d etcd members are healthy and quorum needs %d. etcd could not remove a member.",
				list(doomed), len(voting), majority(len(all))),
			"Bring the unhealthy etcd members back.\nIf they are lost, restore an etcd snapshot."))
	}
	return found
}

// dependable reports whether a machine can be counted on, if not this second.
func (m Machine) dependable() bool {
	probesFail := m.Secret.State == PlanProbing && len(m.Secret.FailingProbes) > 0
	return !m.Deleting && m.alive() && m.Secret.State != PlanFailed && !probesFail
}

// departures lists the deleting servers whose end is worth waiting for.
func (s Snapshot) departures() []string {
	var pending []string
	for _, m := range s.where(func(m Machine) bool { return m.Deleting && m.server() }) {
		switch holders := s.holders(m); {
		case len(holders) == 0:
			stage := choose(m.Deletion.Stage == "", "", " (stage: "+m.Deletion.Stage+")")
			pending = append(pending, m.Name+": it is still being deleted"+stage)
		case m.Secret.JoinURL != "":
			pending = append(pending, m.Name+": its deletion waits for these to join another server: "+list(holders))
		}
	}
	return pending
}
