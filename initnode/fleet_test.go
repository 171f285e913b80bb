package initnode_test

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

func fleet() []initnode.Snapshot {
	var all []initnode.Snapshot
	for _, member := range []struct {
		name string
		edit func(*cluster)
	}{
		{"fresh", func(*cluster) {}},
		{"dead", func(c *cluster) { c.kill("a") }},
		{"done", func(c *cluster) { c.lead("p") }},
		{"upgrading", func(c *cluster) { c.lead("p"); c.m("q").Secret.State = initnode.PlanPending }},
		{"cut-off", func(c *cluster) { c.start("q") }},
	} {
		c := build(mixed)
		c.Name, c.m("b").Secret.MetadataOnly = member.name, true
		member.edit(c)
		all = append(all, c.Snapshot)
	}
	return all
}

func TestFleetResumesFirstAndSkipsBlockedClusters(t *testing.T) {
	plan, err := initnode.PlanFleet(fleet(), initnode.MoveOptions{})
	testkit.NoError(t, err)
	names := func(plans []initnode.MovePlan) (all []string) {
		for _, p := range plans {
			all = append(all, p.Name)
		}
		return all
	}
	testkit.Equal(t, names(plan.Moves), []string{"cut-off", "fresh"})
	testkit.Equal(t, names(plan.Skipped), []string{"dead"})
	testkit.Equal(t, names(plan.InPlace), []string{"done", "upgrading"})
	testkit.NoError(t, plan.Err())
	contains(t, plan.String(), "DeadInitNode on Machine/ns/a")
	testkit.ViaJSON(t, plan)

	_, err = initnode.PlanFleet(fleet(), to("p"))
	invalid(t, err, "one cluster only")
}

func TestFleetDiagnosisSaysOnceWhatIsInferred(t *testing.T) {
	diagnosis, err := initnode.DiagnoseFleet(fleet(), initnode.DiagnoseOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, testkit.Codes(diagnosis.Plan, daytwo.Info), []daytwo.Code{initnode.CodeInferred})
	contains(t, diagnosis.String(), "The same is true of 5 clusters in all.")
	testkit.Equal(t, diagnosis.Clusters[1].Problems, []daytwo.Code{initnode.CodeDeadInitNode, initnode.CodeUnmanagedInitNode})
	testkit.Equal(t, diagnosis.Clusters[2].Successors, []string{"q", "r", "a", "b"})
}
