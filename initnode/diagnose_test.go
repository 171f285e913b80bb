package initnode_test

import (
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

func diagnose(s initnode.Snapshot, o initnode.DiagnoseOptions) (daytwo.Plan, error) {
	diagnosis, err := initnode.Diagnose(s, o)
	return diagnosis.Plan, err
}

func TestDiagnoseTellsFaultsApart(t *testing.T) {
	run(t, diagnose, map[string]scenario[initnode.DiagnoseOptions]{
		"healthy, on a pool":     {edit: func(c *cluster) { c.lead("p") }, says: "No findings"},
		"on a custom machine":    {says: "warning  UnmanagedInitNode"},
		"with no pool to go to":  {machines: "a:ecw", says: "info     UnmanagedInitNode"},
		"dead behind its probes": {edit: func(c *cluster) { c.kill("a") }, blockers: "DeadInitNode", says: "look healthy"},
		"another server dead":    {edit: func(c *cluster) { c.kill("q") }, blockers: "DeadServer"},
		"pinned but unlabelled": {
			edit: func(c *cluster) { c.pin("p") }, blockers: "PinMatchesNone", says: "adds the label: initnode move --cluster ns/c --to p",
		},
		"a mistyped pin": {edit: func(c *cluster) { c.pin("typo") }, blockers: "PinMatchesNone", says: "no machine has that ID"},
		"two secrets with the pinned ID": {
			edit: func(c *cluster) { c.pin("a"); c.m("p").Secret.MachineID = "id-a" }, blockers: "PinAmbiguous", says: "a, p",
		},
		"pinned and deleting": {
			edit:     func(c *cluster) { c.pin("a"); c.m("a").Deleting = true },
			blockers: "PinnedMachineDeleting", says: "joined to it: b, p, q, r, w.",
		},
		"deleting with no join URL": {
			edit: func(c *cluster) { c.m("q").Deleting, c.m("q").Secret.JoinURL = true, "" }, says: "wrongly counts a as joined",
		},
		"a pinned worker":   {edit: func(c *cluster) { c.pin("w") }, blockers: "PinnedMachineUnfit"},
		"a pin left behind": {edit: func(c *cluster) { c.pin("a") }, says: "PinLeftBehind"},
		"a pin on its way":  {edit: func(c *cluster) { c.Pin = "id-b" }, says: "PinNotCopied"},
		"a move under way":  {edit: func(c *cluster) { c.start("p") }, says: "A move of the init node to p has not finished"},
		"a stray mark under a pin": {
			edit: func(c *cluster) { c.pin("a"); c.m("b").Secret.Marked = true }, blockers: "StrayMark", says: "Machine/ns/b",
		},
		"two marks and no pin": {edit: func(c *cluster) { c.m("b").Secret.Marked = true }, says: "elect again"},
		"a server on the old URL": {
			edit: func(c *cluster) { c.lead("p"); c.m("q").Secret.JoinedTo = "url-a" }, says: "must still restart: q.",
		},
		"no worker and no mark": {
			machines: "a:ec b:ec", edit: func(c *cluster) { c.m("a").Secret.Marked = false },
			blockers: "RoleMissing", says: "the worker role",
		},
		"no eligible machine": {
			machines: "a:ecw", edit: func(c *cluster) { c.m("a").InfrastructureReady = false }, blockers: "NoTarget",
		},
		"all etcd machines new": {
			machines: "a:ec w:w", edit: func(c *cluster) { c.m("a").Secret.State = initnode.PlanNone }, blockers: "EtcdReplaced",
		},
		"no control plane": {edit: func(c *cluster) { c.ControlPlane.Found = false }, blockers: "ObjectMissing"},
		"paused":           {edit: func(c *cluster) { c.Paused = true }, says: "warning  Paused"},
	})
}

func TestDiagnoseAdvisesUnpinningByHandOnlyWhereThatIsSafe(t *testing.T) {
	for _, test := range []struct {
		edit func(*cluster)
		safe bool
	}{
		{func(c *cluster) { c.pin("a") }, true},
		{func(c *cluster) { c.pin("a"); c.m("b").Secret.Marked = true }, false},
		{func(c *cluster) { c.pin("b"); c.m("a").Secret.Marked = false }, false},
	} {
		c := build(mixed)
		test.edit(c)
		plan, err := diagnose(c.Snapshot, initnode.DiagnoseOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, strings.Contains(plan.String(), "remove it yourself"), test.safe)
	}
}

func TestPredict(t *testing.T) {
	for name, test := range map[string]struct {
		edit   func(*cluster)
		delete []string
		want   string
		marked []string
	}{
		"a lone mark stays":         {func(c *cluster) { c.lead("q") }, nil, "q", []string{"q"}},
		"even if it is dead":        {func(c *cluster) { c.kill("a") }, nil, "a", []string{"a"}},
		"the first name succeeds":   {func(c *cluster) { c.kill("b") }, []string{"a"}, "b", []string{"b"}},
		"a failed Machine does not": {func(c *cluster) { c.m("b").Failed = true }, []string{"a"}, "p", []string{"p"}},
		"a join URL comes first":    {func(c *cluster) { c.m("a").Secret.JoinURL = "" }, nil, "b", []string{"b"}},
		"two marks start over":      {func(c *cluster) { c.lead("q"); c.m("r").Secret.Marked = true }, nil, "a", []string{"a"}},
		"a deleting pin stays":      {func(c *cluster) { c.pin("a") }, []string{"a"}, "a", []string{"a"}},
		"a broken pin stalls":       {func(c *cluster) { c.pin("p") }, nil, "", []string{"a"}},
		"a pause stalls":            {func(c *cluster) { c.pin("b"); c.Paused = true }, nil, "", []string{"a"}},
		"no worker, no election":    {func(*cluster) {}, []string{"a", "w"}, "", []string{"a"}},
		"a pin keeps stray marks": {
			func(c *cluster) { c.pin("a"); c.m("b").Secret.Marked = true }, nil, "a", []string{"a", "b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := build(mixed)
			test.edit(c)
			got, err := initnode.Predict(c.Snapshot, initnode.PredictOptions{Delete: test.delete})
			testkit.NoError(t, err)
			testkit.Equal(t, got.InitNode, test.want)
			testkit.Equal(t, got.Marked, test.marked)
		})
	}
}
