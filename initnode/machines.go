package initnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/input"
)

func (m Machine) marked() bool { return m.Secret.Marked }
func (m Machine) server() bool { return m.Secret.Etcd || m.Secret.ControlPlane }

// activeServer is a server that takes part in rollouts.
func (m Machine) activeServer() bool { return m.server() && !m.Deleting }

// managed means that Rancher creates, replaces and watches the instance.
func (m Machine) managed() bool { return m.Kind != "CustomMachine" }

// alive is not the opposite of dead: a Node of unknown health is neither.
func (m Machine) alive() bool { return m.Node.State == NodeHealthy || m.Node.State == NodeDegraded }

func (m Machine) dead() bool { return m.Node.State == NodeDown || m.Node.State == NodeGone }

// lacksSecret reports a running machine whose roles and health are unknown.
func (m Machine) lacksSecret() bool { return !m.Secret.Found && !m.Deleting && m.Node.Name != "" }

// pinValue is the pin that selects the machine, once its secret is labelled.
func (m Machine) pinValue() string { return cmp.Or(m.Secret.MachineID, m.ID) }

// nodeTrouble says what is wrong with the Node, if anything.
func (m Machine) nodeTrouble() string {
	switch {
	case m.Node.State == NodeHealthy:
		return ""
	case m.Node.State == NodeGone:
		return "its Node has been deleted"
	case m.Node.State == NodeDown:
		return "its Node is not ready or has stopped reporting"
	case m.Node.State == NodeDegraded:
		return "its Node is short of memory, disk or PIDs"
	case m.Node.Name == "":
		return "it has no Node yet"
	default:
		return "the health of its Node is unknown"
	}
}

// planTrouble says what keeps Rancher from being done with the machine.
func (m Machine) planTrouble() string {
	switch secret := m.Secret; {
	case secret.State == PlanFailed:
		return "it failed to apply Rancher's plan"
	case secret.State == PlanPending:
		return "it has not yet applied Rancher's plan"
	case secret.State == PlanProbing && len(secret.FailingProbes) > 0:
		return "its probes fail (" + strings.Join(secret.FailingProbes, ", ") + ")"
	case secret.State == PlanProbing:
		return "its probes have not reported"
	case secret.State == PlanNone:
		return "Rancher has not yet sent it a plan"
	case secret.State != PlanHealthy:
		return "it is not known whether it has applied Rancher's plan"
	case secret.Draining:
		return "it is being drained or uncordoned"
	default:
		return ""
	}
}

func (m Machine) trouble() string {
	if m.dead() {
		return m.nodeTrouble() // what it last said of its plan is stale
	}
	return cmp.Or(m.planTrouble(), m.nodeTrouble())
}

func (s Snapshot) where(keep func(Machine) bool) []Machine {
	var kept []Machine
	for _, m := range s.Machines {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

func (s Snapshot) any(match func(Machine) bool) bool { return slices.ContainsFunc(s.Machines, match) }

func (s Snapshot) first(match func(Machine) bool) (Machine, bool) {
	if i := slices.IndexFunc(s.Machines, match); i >= 0 {
		return s.Machines[i], true
	}
	return Machine{}, false
}

// named finds a machine by its own name or by its Node's.
func (s Snapshot) named(name string) (Machine, error) {
	if m, ok := s.first(func(m Machine) bool { return m.Name == name }); ok {
		return m, nil
	}
	// A replaced instance can leave two Machines with one Node name.
	if found := s.where(func(m Machine) bool { return m.Node.Name == name }); len(found) == 1 && name != "" {
		return found[0], nil
	}
	return Machine{}, input.Errorf("%s has no Machine %q; its servers are %s",
		s.object(), name, list(s.where(Machine.server)))
}

// deleting returns a copy in which the machines are being deleted.
func (s Snapshot) deleting(machines ...Machine) Snapshot {
	s.Machines = slices.Clone(s.Machines)
	for i, m := range s.Machines {
		s.Machines[i].Deleting = m.Deleting || contains(machines, m)
	}
	return s
}

func contains(machines []Machine, m Machine) bool {
	return slices.ContainsFunc(machines, func(other Machine) bool { return other.Name == m.Name })
}

func names(machines []Machine) []string {
	all := make([]string, len(machines))
	for i, m := range machines {
		all[i] = m.Name
	}
	return all
}

func list(machines []Machine) string { return listNames(names(machines)) }

func listNames(all []string) string {
	const most = 8
	if len(all) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:most], ", "), len(all)-most)
	}
	return cmp.Or(strings.Join(all, ", "), "none")
}
