package initnode_test

import (
	"testing"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
)

func planRepair(s initnode.Snapshot, o initnode.RepairOptions) (daytwo.Plan, error) {
	plan, err := initnode.PlanRepair(s, o)
	return plan.Plan, err
}

func TestRepairMendsPinsAndMarks(t *testing.T) {
	run(t, planRepair, map[string]scenario[initnode.RepairOptions]{
		"nothing is broken":          {says: "nothing to do"},
		"a pin left behind":          {edit: func(c *cluster) { c.pin("a") }, steps: "unpin"},
		"a mistyped pin":             {edit: func(c *cluster) { c.pin("typo") }, steps: "unpin, wait", says: "a stays"},
		"a pin on an unlabelled one": {edit: func(c *cluster) { c.pin("p") }, steps: "unpin, wait"},
		"a pin that matches two": {
			edit: func(c *cluster) { c.pin("a"); c.m("p").Secret.MachineID = "id-a" }, steps: "unpin, wait",
		},
		"a broken pin beside a dead server that is kept": {
			edit: func(c *cluster) { c.pin("typo"); c.kill("b") }, options: initnode.RepairOptions{KeepMachines: true},
			steps: "unpin, wait",
		},
		"a pin whose machine is gone": {
			edit:  func(c *cluster) { c.pin("a"); c.Machines = c.Machines[1:] },
			steps: "label p, pin, restart p, restart b, restart q, restart r, restart w, wait, unpin, unlabel p",
		},
		"a pin on a deleting machine": {
			edit:    func(c *cluster) { c.pin("a"); c.m("a").Deleting = true },
			options: initnode.RepairOptions{Prefer: initnode.Preference{Machine: "b"}},
			steps:   "pin, restart b, restart p, restart q, restart r, restart w, wait, unpin, wait",
		},
		"a pinned worker, which keeps its mark": {
			edit:  func(c *cluster) { c.pin("w"); c.lead("w") },
			steps: "label p, pin, unmark w, " + restartsForP + "wait, unpin, unlabel p",
		},
		"a stray mark goes before the pin": {
			edit: func(c *cluster) { c.pin("a"); c.m("w").Secret.Marked = true }, steps: "unmark w, wait, unpin",
		},
		"of two marks, the one that the servers are joined to stays": {
			edit: func(c *cluster) { c.lead("b"); c.m("a").Secret.Marked = true }, steps: "pin, unmark a, wait, unpin",
		},
		"a missing role cannot be mended": {machines: "a:ec b:ec", blockers: "RoleMissing"},
		"not while paused": {
			edit: func(c *cluster) { c.pin("w"); c.lead("w"); c.Paused = true }, blockers: "Paused", steps: "-",
		},
	})
}

func TestRepairDeletesDeadServers(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	accept := initnode.RepairOptions{Now: now, Allow: allow(initnode.CodeDeletesMachines)}
	everything := initnode.RepairOptions{Allow: allow(initnode.CodeDeletesMachines, initnode.CodeQuorumLoss, initnode.CodeNoQuorum)}
	downFor := func(d time.Duration) func(*cluster) {
		return func(c *cluster) { c.m("b").Node.State, c.m("b").Node.Since = initnode.NodeDown, now.Add(-d) }
	}
	const replaceA = "label p, pin, delete a, restart p, restart b, restart q, restart r, restart w, wait, unpin, unlabel p, wait"
	run(t, planRepair, map[string]scenario[initnode.RepairOptions]{
		"only if that is accepted":       {edit: func(c *cluster) { c.kill("a") }, blockers: "DeletesMachines?", steps: replaceA},
		"after pinning the successor":    {edit: func(c *cluster) { c.kill("a") }, options: accept, steps: replaceA},
		"another server without a move":  {edit: downFor(time.Hour), options: accept, steps: "delete b, wait, wait"},
		"not one that may be restarting": {edit: downFor(time.Minute), options: accept, blockers: "RecentlyDown?", steps: "-"},
		"nor one that has been down for an unknown time": {
			edit: func(c *cluster) { c.m("b").Node.State = initnode.NodeDown }, options: accept, blockers: "RecentlyDown?", steps: "-",
		},
		"beside a member under pressure": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.kill("b"); c.m("p").Node.State = initnode.NodeDegraded },
			options: initnode.RepairOptions{Allow: allow(initnode.CodeDeletesMachines, initnode.CodeNotReady)},
			steps:   "delete b, wait, wait",
		},
		"each by its own name": {
			edit:     func(c *cluster) { c.kill("b"); c.kill("q") },
			options:  initnode.RepairOptions{Allow: []daytwo.Allowance{{Code: initnode.CodeDeletesMachines, Object: "ns/b"}}},
			blockers: "DeletesMachines?", steps: "delete b, delete q, wait, wait",
		},
		"three members restart without quorum": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.kill("a") }, options: accept,
			blockers: "QuorumLoss?", steps: "-",
		},
		"never without a majority": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.kill("a"); c.kill("b") }, options: everything,
			blockers: "NoQuorum", steps: "-",
		},
		"never the last of a role": {
			machines: "a:ec b:ecw p:ec", edit: func(c *cluster) { c.kill("b") }, options: everything,
			blockers: "RoleMissing", steps: "-",
		},
		"a dead target of our own move": {
			edit: func(c *cluster) { c.start("q"); c.lead("q"); c.kill("q") }, options: accept,
			steps: "label p, pin, delete q, restart p, restart a, restart b, restart r, wait, unpin, unlabel p, unlabel q, wait",
		},
		"a kept init node blocks": {
			edit: func(c *cluster) { c.kill("a") }, options: initnode.RepairOptions{KeepMachines: true},
			blockers: "DeadInitNode", steps: "-",
		},
	})
}

func TestRepairFreesADeletionThatAnEmptyJoinURLHolds(t *testing.T) {
	held := func(name string, more func(*cluster)) func(*cluster) {
		return func(c *cluster) { c.m(name).Deleting, c.m(name).Secret.JoinURL = true, ""; more(c) }
	}
	only := func(*cluster) {}
	accept := initnode.RepairOptions{Allow: allow(initnode.CodeDeletesMachines)}
	run(t, planRepair, map[string]scenario[initnode.RepairOptions]{
		"if that is accepted": {edit: held("q", only), blockers: "DeletesMachines?", steps: "release q, wait"},
		"also after its own deletion": {
			edit: func(c *cluster) { c.kill("q"); c.m("q").Secret.JoinURL = "" }, options: accept, steps: "delete q, release q, wait, wait",
		},
		"not when machines are kept": {edit: held("q", only), options: initnode.RepairOptions{KeepMachines: true}, says: "DeletionHeld"},
		"not during a restore": {
			edit: held("q", func(c *cluster) { c.ControlPlane.Operations = []string{"etcd restore"} }), says: "OperationRunning",
		},
		"never without a majority": {
			machines: "a:ecw b:ecw p:ecw", edit: held("p", func(c *cluster) { c.m("b").Node.State = initnode.NodeUnknown }),
			options: accept, blockers: "NoQuorum", steps: "-",
		},
		"not while it is pinned, when servers would be sent to the false URL": {
			edit: held("b", func(c *cluster) { c.pin("b") }), options: accept, steps: "pin, wait, unpin",
		},
	})
}
