package initnode_test

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

type moves = map[string]scenario[initnode.MoveOptions]

func planMove(s initnode.Snapshot, o initnode.MoveOptions) (daytwo.Plan, error) {
	plan, err := initnode.PlanMove(s, o)
	return plan.Plan, err
}

func to(machine string) initnode.MoveOptions {
	return initnode.MoveOptions{To: initnode.Preference{Machine: machine}}
}

func on(rancherVersion string) initnode.MoveOptions {
	return initnode.MoveOptions{RancherVersion: rancherVersion}
}

const (
	restartsForP = "restart p, restart a, restart b, restart q, restart r, "
	moveToP      = "label p, pin, " + restartsForP + "wait, unpin, unlabel p"
	drainsToP    = "label p, pin, drain p, drain a, drain b, drain q, drain r, wait, unpin, unlabel p"
)

func TestMoveChoosesItsTarget(t *testing.T) {
	prefer := func(p initnode.Preference) initnode.MoveOptions { return initnode.MoveOptions{To: p} }
	run(t, planMove, moves{
		"a pool machine by default": {steps: moveToP},
		"by kind, in any case":      {options: prefer(initnode.Preference{Kind: "amazonEC2machine"}), steps: moveToP},
		"by pool":                   {options: prefer(initnode.Preference{Pool: "pool-q"}), steps: "-", says: "pin the init node to q"},
		"by labels":                 {options: prefer(initnode.Preference{Selector: "zone=r"}), steps: "-", says: "pin the init node to r"},
		"by its Node's name":        {options: to("node-q"), steps: "-", says: "pin the init node to q"},
		"a custom machine needs no label": {
			options: to("b"), steps: "pin, restart b, restart a, restart p, restart q, restart r, wait, unpin",
		},
		"a preferred init node stays":        {edit: func(c *cluster) { c.lead("r") }, says: "AlreadyInPlace"},
		"without pools, the init node stays": {machines: "b:ecw a:ecw c:ecw", says: "AlreadyInPlace"},
		"the only pool machine is unfit": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.m("p").Secret.JoinURL = "" },
			blockers: "NoTarget", says: "it has no join URL",
		},
		"the only pool machine is being deleted": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.m("p").Deleting = true }, blockers: "NoTarget", says: "being deleted",
		},
		"a pool of workers is no target": {machines: "a:ecw b:ecw p:w", says: "AlreadyInPlace"},
		"no machine of the kind":         {options: prefer(initnode.Preference{Kind: "Other"}), blockers: "NoTarget"},
		"not a worker":                   {options: to("w"), blockers: "TargetUnfit", says: "lacks the etcd role"},
		"not a deleting machine": {
			edit: func(c *cluster) { c.m("p").Deleting = true }, options: to("p"), blockers: "TargetUnfit", says: "being deleted",
		},
		"not one without a join URL": {
			edit: func(c *cluster) { c.m("p").Secret.JoinURL = "" }, options: to("p"), blockers: "TargetUnfit",
		},
		"not one whose join URL has no host": {
			edit: func(c *cluster) { c.m("p").Secret.JoinURL = "https://:9345" }, options: to("p"), blockers: "TargetUnfit",
		},
		"not one whose ID another secret has": {
			edit: func(c *cluster) { c.m("w").Secret.MachineID = "id-p" }, options: to("p"), blockers: "TargetUnfit",
		},
		"not one without an ID": {edit: func(c *cluster) { c.m("p").ID = "" }, options: to("p"), blockers: "TargetUnfit"},
	})
}

func TestMoveSaysWhoRestartsAndWhoIsDrained(t *testing.T) {
	drain := func(c *cluster) { c.ControlPlane.ServerDrain.Enabled, c.ControlPlane.WorkerDrain.Enabled = true, true }
	run(t, planMove, moves{
		"2.8 drains servers and leaves workers": {edit: drain, options: on("v2.8.3"), steps: drainsToP},
		"2.12.2 still drains":                   {edit: drain, options: on("2.12.2"), steps: drainsToP},
		"2.12.3 does not":                       {edit: drain, options: on("V2.12.3"), steps: moveToP},
		"an unknown version is taken to drain":  {edit: drain, steps: drainsToP, says: "InputUnknown"},
		"v1beta2 implies one that does not": {
			edit: func(c *cluster) { drain(c); c.CAPIVersion = "v1beta2" }, steps: moveToP, says: "Inferred",
		},
		"a newer version is named": {options: on("v2.16-59bd052e44-head"), steps: moveToP, says: "NewerVersion"},
		"hooks run without a drain": {
			edit: func(c *cluster) { c.ControlPlane.ServerDrain.Hooks = true }, steps: moveToP, says: "drain hooks run",
		},
		"etcd goes before the control plane, and workers leave an etcd-only init node": {
			machines: "c:e a:c d:e p:e w:w", edit: func(c *cluster) { c.ControlPlane.Concurrency = "50%" },
			steps: "label p, pin, restart p, restart c, restart d, restart a, restart w, wait, unpin, unlabel p",
			says:  "50% control-plane-only at a time",
		},
		"servers whose join is unknown": {
			edit: func(c *cluster) { c.m("b").Secret.JoinedTo, c.m("b").Secret.JoinedToUnknown = "", true }, steps: moveToP,
		},
	})
}

func TestMovePreflight(t *testing.T) {
	run(t, planMove, moves{
		"two members": {machines: "a:ecw p:ecw", blockers: "QuorumLoss?", steps: "-", says: "1 of 2 etcd members"},
		"two members, accepted": {
			machines: "a:ecw p:ecw", options: initnode.MoveOptions{Allow: allow(initnode.CodeQuorumLoss)}, steps: "-",
		},
		"three members with one down": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.kill("b") }, blockers: "DeadServer QuorumLoss?", steps: "-",
		},
		"a dead server cannot be accepted": {
			edit: func(c *cluster) { c.kill("b") }, options: initnode.MoveOptions{Allow: allow(initnode.CodeDeadServer)},
			blockers: "DeadServer", steps: "-",
		},
		"a dead init node": {edit: func(c *cluster) { c.kill("a") }, blockers: "DeadInitNode", steps: "-"},
		"a deleting member does not count": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.m("b").Deleting = true }, blockers: "QuorumLoss?", steps: "-",
		},
		"failing probes": {
			edit: func(c *cluster) { c.m("b").Secret.State = initnode.PlanProbing }, blockers: "NotReady?", steps: moveToP,
		},
		"unknown health": {
			edit: func(c *cluster) { c.m("b").Node.State = "" }, blockers: "NotReady?", steps: moveToP, says: "is unknown",
		},
		"a member under pressure still counts for quorum": {
			machines: "a:ecw b:ecw p:ecw", edit: func(c *cluster) { c.m("b").Node.State = initnode.NodeDegraded },
			blockers: "NotReady?", steps: "-",
		},
		"a control plane that waits": {
			edit: func(c *cluster) { c.ControlPlane.Ready = false }, blockers: "NotReady?", steps: moveToP,
		},
		"a dead worker that stays joined": {edit: func(c *cluster) { c.kill("w") }, steps: moveToP},
		"a dead worker that must rejoin": {
			machines: "a:e b:ec p:ec w:w", edit: func(c *cluster) { c.kill("w") }, blockers: "DeadWorker?", steps: "-",
		},
		"a pause": {edit: func(c *cluster) { c.Paused = true }, blockers: "Paused", steps: moveToP},
		"an operation": {
			edit: func(c *cluster) { c.ControlPlane.Operations = []string{"etcd restore"} }, blockers: "OperationRunning", steps: "-",
		},
		"a missing role":     {machines: "a:ec b:ec p:ec", blockers: "RoleMissing"},
		"a deleting cluster": {edit: func(c *cluster) { c.Deleting = true }, blockers: "Deleting"},
		"a missing secret": {
			edit: func(c *cluster) { c.m("b").Secret = initnode.PlanSecret{} }, blockers: "ObjectMissing", steps: "-",
		},
		"a newer record": {
			edit: func(c *cluster) { c.UnreadableRecords = []string{"x"} }, blockers: "UnreadableRecord", steps: "-",
		},
		"someone else's pin": {edit: func(c *cluster) { c.pin("a") }, blockers: "ForeignPin?", steps: moveToP},
	})
}

func TestMoveResumes(t *testing.T) {
	moved := func(c *cluster) { c.start("q"); c.lead("q") }
	run(t, planMove, moves{
		"with the recorded target": {
			edit:  func(c *cluster) { c.start("q") },
			steps: "restart q, restart a, restart b, restart p, restart r, wait, unpin, unlabel q",
		},
		"while the target restarts": {
			edit: func(c *cluster) { moved(c); c.m("q").Node.State = initnode.NodeDown }, steps: "wait, unpin, unlabel q",
		},
		"past a stale Ready": {
			edit: func(c *cluster) { moved(c); c.m("b").Secret.JoinedTo = "url-a" }, steps: "restart b, wait, unpin, unlabel q",
		},
		"until the last plan is applied": {
			edit: func(c *cluster) { moved(c); c.m("r").Secret.State = initnode.PlanPending }, steps: "wait, unpin, unlabel q",
		},
		"until the last uncordon": {
			edit: func(c *cluster) { moved(c); c.m("r").Secret.Draining = true }, steps: "wait, unpin, unlabel q",
		},
		"until Rancher is done with healthy workers": {
			edit: func(c *cluster) {
				moved(c)
				c.ControlPlane.Ready, c.ControlPlane.Message = false, "configuring worker node(s) w"
			},
			steps: "unpin, unlabel q, wait",
		},
		"to unpin, although a worker is stuck": {
			edit:  func(c *cluster) { moved(c); c.m("w").Secret.State = initnode.PlanPending },
			steps: "unpin, unlabel q, wait",
		},
		"waiting for a target that was pinned by hand, while it restarts": {
			edit: func(c *cluster) {
				moved(c)
				c.Move, c.m("q").Node.State = initnode.MoveRecord{}, initnode.NodeDown
			},
			options: to("q"), blockers: "DeadInitNode", steps: "wait, unpin, unlabel q",
		},
		"to unpin": {edit: moved, steps: "unpin, unlabel q"},
		"keeping the label until the unpin has arrived": {
			edit: func(c *cluster) { moved(c); c.Pin, c.Move = "", initnode.MoveRecord{} }, steps: "wait, unlabel q",
		},
		"after the pin was dropped": {
			edit: func(c *cluster) { c.start("q"); c.Pin, c.ControlPlane.Pin = "", "" }, steps: "-", says: "pin the init node to q",
		},
		"towards another target only if that is accepted": {
			edit: func(c *cluster) { c.start("q") }, options: to("p"), blockers: "MoveUnderWay?", steps: "-",
		},
		"a pin by hand whose secret lacks the label": {
			edit:  func(c *cluster) { c.pin("q") },
			steps: "label q, restart q, restart a, restart b, restart p, restart r, wait, unpin, unlabel q",
		},
		"removing a stray mark before the pin": {
			edit:  func(c *cluster) { moved(c); c.m("a").Secret.Marked, c.m("a").Secret.JoinedTo = true, "" },
			steps: "unmark a, restart a, wait, unpin, unlabel q",
		},
		"but not before Rancher has the pin": {
			edit:  func(c *cluster) { moved(c); c.m("w").Secret.Marked, c.ControlPlane.Pin = true, "id-w" },
			steps: "wait, unmark w, wait, unpin, unlabel q",
		},
	})
}

func TestMoveRefusesBadOptions(t *testing.T) {
	for want, options := range map[string]initnode.MoveOptions{
		`no Machine "x"`:        to("x"),
		"write it like v2.12.3": on("newest"),
		"supported is 2.7":      on("v1.30.5+rke2r1"),
		"machine selector":      {To: initnode.Preference{Selector: "a in"}},
	} {
		_, err := initnode.PlanMove(build(mixed).Snapshot, options)
		invalid(t, err, want)
	}
	_, err := initnode.PlanMove(initnode.Snapshot{}, initnode.MoveOptions{})
	invalid(t, err, "names no cluster")
}

func TestRankGivesReasons(t *testing.T) {
	c := build("a:ec b:ec p:ec q:ec r:e s:ec w:w")
	c.kill("p")
	c.m("q").Secret.State, c.m("q").Secret.FailingProbes = initnode.PlanProbing, []string{"etcd"}
	candidates, err := initnode.Rank(c.Snapshot, initnode.Preference{})
	testkit.NoError(t, err)
	var got []string
	for _, candidate := range candidates {
		got = append(got, candidate.Machine+": "+candidate.Reason)
	}
	testkit.Equal(t, got, []string{
		"s: preferred, healthy, managed by Rancher",
		"r: preferred, healthy, managed by Rancher, etcd only",
		"q: preferred, its probes fail (etcd), managed by Rancher",
		"b: not preferred, healthy, not managed by Rancher",
		"p: cannot be the init node: its Node has been deleted",
	})
}
