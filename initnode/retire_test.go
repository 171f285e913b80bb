package initnode_test

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
)

func planRetire(s initnode.Snapshot, o initnode.RetireOptions) (daytwo.Plan, error) {
	plan, err := initnode.PlanRetire(s, o)
	return plan.Plan, err
}

func TestRetire(t *testing.T) {
	only := func(machines ...string) initnode.RetireOptions {
		return initnode.RetireOptions{Machines: machines, Allow: allow(initnode.CodeDeletesMachines)}
	}
	moved := func(edit func(*cluster)) func(*cluster) { return func(c *cluster) { c.lead("p"); edit(c) } }
	settled := moved(func(*cluster) {})
	const both = "delete a, restart w, wait, delete b, wait"
	run(t, planRetire, map[string]scenario[initnode.RetireOptions]{
		"each deletion is a risk":                         {edit: settled, blockers: "DeletesMachines? DeletesMachines?", steps: both},
		"one at a time, with the workers that are joined": {edit: settled, options: only(), steps: both, says: "autoscaling group"},
		"only those named":                                {edit: settled, options: only("node-b"), steps: "delete b, wait"},
		"a worker may restart for each": {
			machines: "a:ec b:ec c:ec p:ec q:ec r:ec w:w", edit: settled, options: only(), steps: "-",
			says: "once for each server that is deleted, up to 3 times, although the steps list it once: w.",
		},
		"dead ones first": {
			edit: moved(func(c *cluster) { c.kill("b") }), options: only(), steps: "delete b, wait, delete a, restart w, wait",
		},
		"not until the last one is gone": {
			edit: moved(func(c *cluster) { c.m("a").Deleting = true }), options: only(), steps: "restart w, wait, delete b, wait",
		},
		"one that is gone already": {edit: settled, options: only("z"), says: "NotFound"},
		"not the init node":        {options: only(), blockers: "InitNodeRetiring"},
		"not a pool machine":       {edit: settled, options: only("q"), blockers: "NotRetirable"},
		"not a worker":             {edit: settled, options: only("w"), blockers: "NotRetirable"},
		"not while a server is joined to it": {
			edit: moved(func(c *cluster) { c.m("q").Secret.JoinedTo = "url-a" }), options: only(),
			blockers: "RolloutIncomplete", steps: "-",
		},
		"not during a move":      {edit: moved(func(c *cluster) { c.start("p") }), options: only(), blockers: "MoveUnderWay", steps: "-"},
		"not under a broken pin": {edit: moved(func(c *cluster) { c.pin("typo") }), options: only(), blockers: "PinMatchesNone"},
		"not while another server is dead": {
			edit: moved(func(c *cluster) { c.kill("q") }), options: only(), blockers: "DeadServer", steps: "-",
		},
		"not where it costs quorum": {
			edit: moved(func(c *cluster) {
				c.m("q").Node.State, c.m("r").Node.State = initnode.NodeUnknown, initnode.NodeUnknown
			}),
			options: only("a"), blockers: "NoQuorum", steps: "-",
		},
		"not one whose deletion would never end": {
			edit: moved(func(c *cluster) { c.m("b").Secret.JoinURL = "" }), options: only("b"), blockers: "DeletionHeld", steps: "-",
		},
		"not done while a stall holds the last deletion": {
			edit: moved(func(c *cluster) { c.m("a").Deleting = true; c.pin("typo") }), options: only("a"), blockers: "PinMatchesNone",
		},
		"not the last worker": {
			machines: "p:ec q:ec r:ec a:ecw", options: only(), blockers: "RoleMissing", steps: "-",
		},
		"down to one member is a risk": {machines: "p:ecw a:ecw b:ecw", options: only(), blockers: "FewMembers?", steps: "-"},
	})
}
