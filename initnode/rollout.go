package initnode

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/daytwo/daytwo"
)

// This file models fullReconcile in pkg/capr/planner/planner.go.

// restarts returns the machines whose configuration changes once leader is the
// init node, in the order of Rancher's tiers. marked holds the leader and any
// stray marks that stay.
func (s Snapshot) restarts(leader Machine, marked []Machine) []Machine {
	joinable := map[string]bool{leader.Secret.JoinURL: !leader.Deleting}
	for _, m := range s.Machines {
		joinable[m.Secret.JoinURL] = joinable[m.Secret.JoinURL] || m.Secret.ControlPlane && !m.Deleting
	}
	changed := s.where(func(m Machine) bool {
		joinedTo := m.Secret.JoinedTo
		switch {
		case m.Deleting || m.Secret.State == PlanNone:
			return false
		case m.Secret.JoinedToUnknown:
			return m.server() && !leader.marked()
		case contains(marked, m):
			return m.Secret.Etcd && joinedTo != "" // no tier holds a marked machine without etcd
		case m.server():
			return leader.Secret.JoinURL != "" && joinedTo != leader.Secret.JoinURL
		default:
			return joinedTo != "" && !joinable[joinedTo] // a worker stays with any server that is left
		}
	})
	tier := func(m Machine) int {
		return slices.Index([]bool{contains(marked, m), m.Secret.Etcd, m.Secret.ControlPlane, true}, true)
	}
	slices.SortStableFunc(changed, func(a, b Machine) int { return cmp.Compare(tier(a), tier(b)) })
	return changed
}

func (s Snapshot) restartOperations(machines []Machine, leader Machine, r rancher) []Operation {
	var operations []Operation
	for _, m := range machines {
		what := "joins the new init node"
		switch {
		case m.Name == leader.Name:
			what = "becomes the init node"
		case !m.server():
			what = "joins another server"
		case !m.Secret.Etcd:
			concurrency := cmp.Or(s.ControlPlane.Concurrency, "1")
			what += choose(concurrency == "0", ", with all other control-plane-only machines at once", ", "+concurrency+" control-plane-only at a time")
		}
		drain := r.drain(s, m)
		what = choose(drain.Enabled, "is drained and ", "") + what + choose(drain.Hooks, "; drain hooks run", "")
		disruption := choose(drain.Enabled, daytwo.Eviction, daytwo.Restart)
		operations = append(operations, s.onMachine(ActionRestart, m, what).disrupting(disruption))
	}
	return operations
}

// unsettled lists the live machines of a kind that are busy with a plan.
func (s Snapshot) unsettled(kind func(Machine) bool) []string {
	var pending []string
	for _, m := range s.where(kind) {
		if trouble := m.planTrouble(); trouble != "" && !m.Deleting && !m.dead() {
			pending = append(pending, m.Name+": "+trouble)
		}
	}
	return pending
}

// The planner reaches the workers only when it is done with every server. It
// speaks of nodes while it rolls them, and of machines that it only reports.
var workerTier = regexp.MustCompile(`^[a-z-]+ worker (node|machine)\(s\)`)

// busyWorkers lists what is worth waiting for among the workers. With a broken one,
// Rancher may never be ready.
func (s Snapshot) busyWorkers() []string {
	pending := s.unsettled(func(m Machine) bool {
		return !m.server() && m.alive() && m.owesPlan()
	})
	broken := s.any(func(m Machine) bool { return !m.server() && !m.Deleting && !m.dependable() })
	if len(pending) == 0 && !broken && s.ControlPlane.rollsWorkers() {
		return []string{"Rancher is " + s.ControlPlane.Message}
	}
	return pending
}

func (c ControlPlane) rollsWorkers() bool {
	tier := workerTier.FindStringSubmatch(c.Message)
	return !c.Ready && tier != nil && tier[1] == "node"
}

// notReady returns Rancher's reason for not being done with the servers.
func (c ControlPlane) notReady() string {
	if c.Ready || workerTier.MatchString(c.Message) {
		return ""
	}
	return fmt.Sprintf("the RKEControlPlane is not ready (%s)", cmp.Or(c.Message, "it gives no reason"))
}

// incomplete lists what is missing for leader to be the settled init node. The
// Ready condition comes last, as it can be stale.
func (s Snapshot) incomplete(leader Machine, restarts []Machine) []string {
	var pending []string
	if !leader.marked() {
		pending = append(pending, leader.Name+": Rancher has not yet labelled it as the init node")
	}
	for _, m := range s.Machines {
		if m.marked() && m.Name != leader.Name {
			pending = append(pending, m.Name+": it is still labelled as the init node")
		}
		if m.activeServer() && !m.alive() {
			pending = append(pending, m.Name+": "+m.nodeTrouble())
		}
	}
	pending = append(pending, s.unsettled(Machine.server)...)
	if queued := slices.DeleteFunc(slices.Clone(restarts), Machine.deadWorker); len(queued) > 0 {
		pending = append(pending, "still to restart: "+list(queued))
	}
	if reason := s.ControlPlane.notReady(); reason != "" {
		pending = append(pending, reason)
	}
	return pending
}

func (m Machine) deadWorker() bool { return m.dead() && !m.server() }
