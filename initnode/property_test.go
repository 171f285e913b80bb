package initnode_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

// damaged draws a cluster and does a few things to it.
func damaged(t *rapid.T) *cluster {
	names := rapid.SliceOfNDistinct(rapid.SampledFrom(strings.Fields("a b c p q r w")), 1, 7, rapid.ID).Draw(t, "names")
	var words []string
	for _, name := range names {
		words = append(words, name+":"+rapid.SampledFrom([]string{"ecw", "ecw", "ec", "e", "c", "w"}).Draw(t, "roles"))
	}
	c := build(strings.Join(words, " "))
	damages := []func(string){
		c.kill, c.pin, c.start, c.lead,
		func(name string) { c.m(name).Deleting = true },
		func(name string) { c.m(name).Secret.Marked = !c.m(name).Secret.Marked },
		func(name string) { c.m(name).Secret.JoinURL = "" },
		func(name string) { c.m(name).Secret.State = initnode.PlanPending },
		func(name string) { c.m(name).Secret.MachineID = "id-" + names[0] },
		func(name string) { c.m(name).InfrastructureReady = false },
		func(name string) { c.Pin = "id-" + name },
		func(string) { c.Pin = "" },
		func(string) { c.ControlPlane.Operations = []string{"certificate rotation"} },
		func(name string) { c.m(name).Secret.State = initnode.PlanFailed },
	}
	for range rapid.IntRange(0, 4).Draw(t, "damages") {
		damages[rapid.IntRange(0, len(damages)-1).Draw(t, "damage")](rapid.SampledFrom(names).Draw(t, "to"))
	}
	return c
}

// answers holds every planner's result for one cluster.
type answers struct {
	Diagnosis  initnode.Diagnosis
	Prediction initnode.Prediction
	Move       initnode.MovePlan
	Repair     initnode.RepairPlan
	Retire     initnode.RetirePlan
	Fleet      initnode.FleetPlan
}

func ask(t *rapid.T, s initnode.Snapshot) (a answers) {
	var errs [6]error
	a.Diagnosis, errs[0] = initnode.Diagnose(s, initnode.DiagnoseOptions{})
	a.Prediction, errs[1] = initnode.Predict(s, initnode.PredictOptions{})
	a.Move, errs[2] = initnode.PlanMove(s, initnode.MoveOptions{})
	a.Repair, errs[3] = initnode.PlanRepair(s, initnode.RepairOptions{})
	a.Retire, errs[4] = initnode.PlanRetire(s, initnode.RetireOptions{})
	a.Fleet, errs[5] = initnode.PlanFleet([]initnode.Snapshot{s}, initnode.MoveOptions{})
	testkit.Equal(t, errs, [6]error{})
	return a
}

func TestPlannersArePure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := damaged(t).Snapshot
		shuffled, before := testkit.ViaJSON(t, s), testkit.JSON(t, s)
		shuffled.Machines = rapid.Permutation(shuffled.Machines).Draw(t, "order")
		testkit.Equal(t, testkit.JSON(t, testkit.ViaJSON(t, ask(t, s))), testkit.JSON(t, ask(t, shuffled)))
		testkit.Equal(t, testkit.JSON(t, s), before)
	})
}

func TestPlansAreSound(t *testing.T) {
	var plans, judged int
	rapid.Check(t, func(t *rapid.T) {
		for range 20 { // a cluster takes microseconds, and few are interesting
			c := damaged(t)
			a := ask(t, c.Snapshot)
			for _, f := range slices.Concat(a.Diagnosis.Findings, a.Prediction.Findings, a.Move.Findings,
				a.Repair.Findings, a.Retire.Findings, a.Fleet.Findings) {
				if f.Object == "" || f.Message == "" || f.Fix == "" && f.Severity != daytwo.Info {
					t.Fatalf("incomplete finding %+v", f)
				}
			}
			for _, plan := range []daytwo.Plan{a.Move.Plan, a.Repair.Plan} {
				if plans++; plan.Err() == nil {
					judged++
				}
			}
			checkHandover(t, c, a.Move.Plan, a.Move.To, a.Move.Pending)
			checkHandover(t, c, a.Repair.Plan, a.Repair.To, a.Repair.Pending)
			checkSteps(t, a.Retire.Plan, a.Retire.Pending)
		}
	})
	testkit.Between(t, judged, plans/10, plans) // the others were blocked
}

func has(plan daytwo.Plan, action daytwo.Action) bool {
	return slices.ContainsFunc(plan.Steps, func(s daytwo.Step) bool { return s.Action == action })
}

func checkSteps(t *rapid.T, plan daytwo.Plan, pending []string) {
	if has(plan, initnode.ActionDelete) && plan.Err() == nil {
		t.Fatalf("a deletion that nobody accepted:\n%s", plan)
	}
	// The mover takes a wait with nothing pending for the end of the job.
	if !plan.Empty() && len(pending) == 0 &&
		(plan.Steps[0].Action == initnode.ActionWait || plan.Steps[0].Action == initnode.ActionRestart) {
		t.Fatalf("a wait for nothing:\n%s", plan)
	}
}

func checkHandover(t *rapid.T, c *cluster, plan daytwo.Plan, to string, pending []string) {
	checkSteps(t, plan, pending)
	if plan.Err() != nil {
		return
	}
	target := c.m(to)
	if !target.Secret.Etcd || target.Deleting || !target.InfrastructureReady || target.Secret.JoinURL == "" {
		t.Fatalf("the target is unfit: %+v\n%s", target, plan)
	}
	if (c.Pin != "" || has(plan, initnode.ActionPin)) && !has(plan, initnode.ActionUnpin) {
		t.Fatalf("the pin stays:\n%s", plan)
	}
	for _, m := range c.Machines {
		server := (m.Secret.Etcd || m.Secret.ControlPlane) && !m.Deleting && m.Name != to
		if plan.Empty() && (m.Secret.Marked != (m.Name == to) || server && m.Secret.JoinedTo != target.Secret.JoinURL) {
			t.Fatalf("the plan is empty, but %s has not settled on %s", m.Name, to)
		}
	}
}
