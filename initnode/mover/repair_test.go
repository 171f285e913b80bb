package mover_test

import (
	"context"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

var deletion = []daytwo.Allowance{{Code: initnode.CodeDeletesMachines}}

func repair(ctx context.Context, m mover.Mover, r *initnodetest.Rancher, allow []daytwo.Allowance) error {
	s, err := m.Observe(ctx, r.Key())
	if err != nil {
		return err
	}
	plan, err := initnode.PlanRepair(s, initnode.RepairOptions{Allow: allow})
	if err != nil {
		return err
	}
	return m.ApplyRepair(ctx, plan)
}

func retire(ctx context.Context, m mover.Mover, r *initnodetest.Rancher, allow []daytwo.Allowance) error {
	s, err := m.Observe(ctx, r.Key())
	if err != nil {
		return err
	}
	plan, err := initnode.PlanRetire(s, initnode.RetireOptions{Allow: allow})
	if err != nil {
		return err
	}
	return m.ApplyRetire(ctx, plan)
}

// breakage is a way to break a mixed cluster, and the cluster after its repair.
type breakage struct {
	do               func(testkit.T, *initnodetest.Rancher)
	code             daytwo.Code
	machines, marked string
}

func breakages() map[string]breakage {
	const all, withoutA = "a b p q r w", "b p q r w"
	return map[string]breakage{
		"dead init node":  {func(t testkit.T, r rancher) { r.Kill(t, "a") }, initnode.CodeDeadInitNode, withoutA, "p"},
		"dead server":     {func(t testkit.T, r rancher) { r.Kill(t, "b") }, initnode.CodeDeadServer, "a p q r w", "a"},
		"mistyped pin":    {func(t testkit.T, r rancher) { r.Pin(t, "typo") }, initnode.CodePinMatchesNone, all, "a"},
		"unlabelled pin":  {func(t testkit.T, r rancher) { r.Pin(t, "p") }, initnode.CodePinMatchesNone, all, "a"},
		"pin left behind": {func(t testkit.T, r rancher) { r.Pin(t, "b") }, initnode.CodePinLeftBehind, all, "b"},
		"pinned worker":   {func(t testkit.T, r rancher) { r.Pin(t, "w") }, initnode.CodePinnedMachineUnfit, all, "p"},
		"ambiguous pin": {func(t testkit.T, r rancher) {
			r.LabelSecret(t, "w", "machine-id", initnodetest.ID(r.Name+"-a"))
			r.Pin(t, "a")
		}, initnode.CodePinAmbiguous, all, "a"},
		"pinned and deleting": {func(t testkit.T, r rancher) {
			r.Pin(t, "a")
			r.Delete(t, "a")
		}, initnode.CodeDeletionHeld, withoutA, "p"},
		"deleting with no join URL": {func(t testkit.T, r rancher) {
			r.AnnotateSecret(t, "q", "join-url", "")
			r.Delete(t, "q")
		}, initnode.CodeDeletionHeld, "a b p r w", "a"},
		"dead with no join URL": {func(t testkit.T, r rancher) {
			r.AnnotateSecret(t, "q", "join-url", "")
			r.Kill(t, "q")
		}, initnode.CodeDeadServer, "a b p r w", "a"},
		"stray mark": {func(t testkit.T, r rancher) {
			r.Pin(t, "b")
			r.Settle(t)
			r.LabelSecret(t, "a", "init-node", "true")
		}, initnode.CodeStrayMark, all, "b"},
	}
}

func checkRepair(t *testing.T, m mover.Mover, r *initnodetest.Rancher, b breakage) {
	t.Helper()
	b.do(t, r)
	r.Settle(t)
	before := len(r.Restarts())
	diagnosis, err := initnode.Diagnose(observe(t, m, r), initnode.DiagnoseOptions{})
	testkit.NoError(t, err)
	testkit.Contains(t, diagnosis.String(), string(b.code))

	plan, err := initnode.PlanRepair(observe(t, m, r), initnode.RepairOptions{Allow: deletion})
	testkit.NoError(t, err)
	testkit.NoError(t, m.ApplyRepair(t.Context(), plan))
	testkit.Equal(t, r.Summary(t).Machines, b.machines)
	testkit.Equal(t, r.Settle(t), initnodetest.Summary{Machines: b.machines, Marked: b.marked})
	testkit.Equal(t, append([]string(nil), r.Restarts()[before:]...), restarted(plan.Plan))
	testkit.Equal(t, r.LostQuorum(), false)
	plan, err = initnode.PlanRepair(observe(t, m, r), initnode.RepairOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Findings, []daytwo.Finding{})
	testkit.Equal(t, plan.Steps, []daytwo.Step{})
}

func TestRepair(t *testing.T) {
	for name, b := range breakages() {
		t.Run(name, func(t *testing.T) {
			r, m := fake(t, initnodetest.Mixed("ns", "c"))
			checkRepair(t, m, r, b)
		})
	}
}

func TestRepairDeletesOnlyWhatWasInThePlan(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	r.Kill(t, "b")
	plan, err := initnode.PlanRepair(observe(t, m, r), initnode.RepairOptions{Allow: deletion})
	testkit.NoError(t, err)
	r.Kill(t, "q")
	testkit.ErrorIs(t, m.ApplyRepair(t.Context(), plan), daytwo.ErrPlanChanged)
	testkit.Equal(t, r.Settle(t).Machines, "a b p q r w")
}

// checkRetire expects the init node on a pool machine.
func checkRetire(t *testing.T, m mover.Mover, r *initnodetest.Rancher, want string) {
	t.Helper()
	m.Progress = func(e daytwo.Event) {
		deleting := 0
		for _, machine := range observe(t, mover.Mover{Client: r.Client}, r).Machines {
			if machine.Deleting {
				deleting++
			}
		}
		if deleting > 1 {
			t.Errorf("%d servers are leaving at once: %s", deleting, e)
		}
	}
	testkit.NoError(t, retire(t.Context(), m, r, deletion))
	testkit.Equal(t, r.Summary(t).Machines, want)
	testkit.Equal(t, r.LostQuorum(), false)
}

func TestRetire(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	testkit.ErrorIs(t, retire(t.Context(), m, r, deletion), daytwo.ErrBlocked)
	testkit.NoError(t, move(t.Context(), m, r, toEC2))
	checkRetire(t, m, r, "p q r w")
}

func TestRetireStopsWhenAServerDiesMeanwhile(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	testkit.NoError(t, move(t.Context(), m, r, toEC2))
	m.Progress = once("delete Machine/ns/c-a", func() { r.Kill(t, "q") })
	testkit.ErrorIs(t, retire(t.Context(), m, r, deletion), daytwo.ErrBlocked)
	testkit.Equal(t, r.Settle(t).Machines, "b p q r w")
}

func TestRetireOfOneServerResumesWithoutTakingTheOthers(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	testkit.NoError(t, move(t.Context(), m, r, toEC2))
	r.Delete(t, "a") // as by a run that was then cut off
	plan, err := initnode.PlanRetire(observe(t, m, r), initnode.RetireOptions{Machines: []string{"c-a"}, Allow: deletion})
	testkit.NoError(t, err)
	testkit.NoError(t, m.ApplyRetire(t.Context(), plan))
	testkit.Equal(t, r.Summary(t).Machines, "b p q r w")
}
