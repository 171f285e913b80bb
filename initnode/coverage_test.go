package initnode_test

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAPauseThatCouldNotBeRead(t *testing.T) {
	denied := func(c *cluster) { c.PauseUnknown, c.PauseError = true, "no right" }
	run(t, planMove, moves{
		"blocks a move":   {edit: denied, blockers: "InputUnknown?", steps: moveToP, says: "would stall every rollout: no right"},
		"can be accepted": {edit: denied, options: initnode.MoveOptions{Allow: allow(initnode.CodeInputUnknown)}, steps: moveToP},
		"does not block a plan from a dump": {
			edit: func(c *cluster) { c.PauseUnknown = true }, steps: moveToP, says: "Not checked: pause: the dump has no Cluster of cluster.x-k8s.io",
		},
		"does not keep a pin in place": {
			edit: func(c *cluster) { denied(c); c.start("q"); c.lead("q") }, steps: "unpin, unlabel q", says: "Not checked: pause: no right",
		},
	})
	run(t, planRetire, map[string]scenario[initnode.RetireOptions]{
		"blocks a retirement": {
			edit: func(c *cluster) { denied(c); c.lead("p") }, options: initnode.RetireOptions{Allow: allow(initnode.CodeDeletesMachines)},
			blockers: "InputUnknown?", steps: "-",
		},
	})
}

func TestPlansNameWhatTheyDidNotCheck(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*cluster)
		want []string
	}{
		"nothing":       {func(*cluster) {}, nil},
		"metadata only": {func(c *cluster) { c.m("b").Secret.MetadataOnly = true }, []string{"probes"}},
		"no version":    {func(c *cluster) { c.ControlPlane.ServerDrain.Enabled = true }, []string{"drains"}},
		"a new Rancher": {func(c *cluster) { c.CAPIVersion = "v1beta2" }, []string{"operation.cattle.io resources"}},
		"no secret": {
			func(c *cluster) { c.m("b").Secret = initnode.PlanSecret{} }, []string{"init node and pin", "probes", "server health"},
		},
		"no control plane": {
			func(c *cluster) { c.ControlPlane = initnode.ControlPlane{} },
			[]string{"drains", "etcd quorum", "init node and pin", "pause", "snapshots, restores and rotations"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := build(mixed)
			test.edit(c)
			plan, err := planMove(c.Snapshot, initnode.MoveOptions{})
			testkit.NoError(t, err)
			testkit.Equal(t, unchecked(plan), test.want)
		})
	}
	diagnosis, err := initnode.DiagnoseFleet(fleet(), initnode.DiagnoseOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, unchecked(diagnosis.Plan), []string{"probes"})
}

func unchecked(plan daytwo.Plan) (all []string) {
	for _, u := range plan.Unchecked {
		all = append(all, u.What)
	}
	return all
}
