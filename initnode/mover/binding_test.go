package mover_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

type rancher = *initnodetest.Rancher

// recorded lists the mover's writes from now on.
func recorded(m *mover.Mover) func() []string {
	recorder := &faults.Recorder{}
	m.Client = initnodetest.Bridged(m.Client.(client.WithWatch), recorder.Wrap)
	return recorder.Writes
}

// reviewed is a plan that has been through JSON, and the ways to carry it out.
type reviewed struct {
	daytwo.Plan
	apply   func(context.Context, mover.Mover) error
	advance func(context.Context, mover.Mover) ([]string, error)
}

var risks = append([]daytwo.Allowance{{Code: initnode.CodeForeignPin}, {Code: initnode.CodeQuorumLoss}}, deletion...)

func review(t testkit.T, m mover.Mover, r rancher, command string) reviewed {
	t.Helper()
	switch s := observe(t, m, r); command {
	case "move":
		plan := testkit.ViaJSON(t, planMove(t, m, r, initnode.MoveOptions{Allow: risks}))
		return reviewed{
			plan.Plan, func(ctx context.Context, m mover.Mover) error { return m.Apply(ctx, plan) },
			func(ctx context.Context, m mover.Mover) ([]string, error) { return m.Advance(ctx, plan) },
		}
	case "repair":
		plan, err := initnode.PlanRepair(s, initnode.RepairOptions{Allow: risks})
		testkit.NoError(t, err)
		plan = testkit.ViaJSON(t, plan)
		return reviewed{
			plan.Plan, func(ctx context.Context, m mover.Mover) error { return m.ApplyRepair(ctx, plan) },
			func(ctx context.Context, m mover.Mover) ([]string, error) { return m.AdvanceRepair(ctx, plan) },
		}
	default:
		plan, err := initnode.PlanRetire(s, initnode.RetireOptions{Allow: risks})
		testkit.NoError(t, err)
		plan = testkit.ViaJSON(t, plan)
		return reviewed{Plan: plan.Plan, apply: func(ctx context.Context, m mover.Mover) error { return m.ApplyRetire(ctx, plan) }}
	}
}

// leadWith makes a machine the settled init node by hand, with no pin left.
func leadWith(t testkit.T, r rancher, name string) {
	r.LabelSecret(t, name, "machine-id", initnodetest.ID(r.Name+"-"+name))
	r.Pin(t, name)
	r.Settle(t)
	r.Pin(t, "")
	r.Settle(t)
}

func TestAChangedPlanWritesNothing(t *testing.T) {
	nothing := func(rancher) {}
	pin := func(name string) func(rancher) { return func(r rancher) { r.Pin(t, name) } }
	kill := func(name string) func(rancher) { return func(r rancher) { r.Kill(t, name) } }
	lead := func(name string) func(rancher) { return func(r rancher) { leadWith(t, r, name) } }
	recreate := func(name string) func(rancher) { return func(r rancher) { r.Recreate(t, name) } }
	for name, test := range map[string]struct {
		command       string
		before, after func(rancher)
		says          string
	}{
		"a namesake cluster":           {"move", nothing, recreate(""), "Cluster/ns/c was deleted and created again"},
		"a namesake target":            {"move", nothing, recreate("p"), "Machine/ns/c-p was deleted and created again"},
		"a namesake that restarts":     {"move", nothing, recreate("b"), "Machine/ns/c-b was deleted and created again"},
		"a namesake that is in place":  {"move", nothing, func(r rancher) { leadWith(t, r, "p"); r.Recreate(t, "") }, "created again"},
		"another init node":            {"move", nothing, lead("b"), "was c-a, and is now c-b"},
		"a pin that was not there":     {"move", nothing, pin("a"), "it would now be " + initnodetest.ID("c-a")},
		"another pin than the one":     {"move", pin("typo"), pin("other"), "the plan showed " + initnodetest.ID("c-typo")},
		"a plan that had nothing":      {"move", lead("p"), lead("b"), "was not in the plan"},
		"another broken pin":           {"repair", pin("typo"), pin("other"), initnodetest.ID("c-other")},
		"a harmless step":              {"repair", kill("b"), pin("typo"), "unpin Cluster/ns/c"},
		"a namesake of a dead server":  {"repair", kill("b"), recreate("b"), "Machine/ns/c-b was deleted and created again"},
		"a dead server that came back": {"repair", kill("b"), func(r rancher) { r.Revive(t, "b") }, "delete Machine/ns/c-b is not done"},
		"a namesake of an old server":  {"retire", lead("p"), recreate("b"), "Machine/ns/c-b was deleted and created again"},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := fake(t, initnodetest.Mixed("ns", "c"))
			test.before(r)
			r.Settle(t)
			plan := review(t, m, r, test.command)
			testkit.NoError(t, plan.Err())
			test.after(r)
			r.Settle(t)
			writes := recorded(&m)
			testkit.Contains(t, testkit.ErrorAs[*daytwo.PlanChangedError](t, plan.apply(t.Context(), m)).Error(), test.says)
			if plan.advance != nil {
				_, err := plan.advance(t.Context(), m)
				testkit.ErrorIs(t, testkit.ErrorAs[*daytwo.ApplyError](t, err), daytwo.ErrPlanChanged, test.says)
			}
			testkit.Equal(t, writes(), nil)
		})
	}
}

func TestOnePlanServesEveryAdvanceAndThenWritesNoMore(t *testing.T) {
	for command, want := range map[string]string{"move": "a b p q r w", "repair": "b p q r w"} {
		r, m := fake(t, initnodetest.Mixed("ns", "c"))
		if command == "repair" {
			r.Kill(t, "a")
		}
		plan := review(t, m, r, command)
		for pending := []string{"the start"}; len(pending) > 0; {
			var err error
			pending, err = plan.advance(t.Context(), m)
			testkit.NoError(t, err)
		}
		testkit.Equal(t, r.Summary(t), initnodetest.Summary{Machines: want, Marked: "p", Waiting: r.Summary(t).Waiting})
		writes := recorded(&m)
		testkit.NoError(t, plan.apply(t.Context(), m))
		testkit.Equal(t, writes(), nil)
	}
}

func TestWhateverChangesOnlyApprovedWritesAreMade(t *testing.T) {
	t.Parallel()
	count := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		r, m := fake(t, initnodetest.Mixed("ns", "c"))
		command := rapid.SampledFrom([]string{"move", "repair", "retire"}).Draw(t, "command")
		machines := rapid.SampledFrom([]string{"a", "b", "p", "q", "w"})
		switch command {
		case "repair":
			rapid.SampledFrom([]func(testkit.T, string){r.Kill, r.Pin}).Draw(t, "fault")(t, machines.Draw(t, "of"))
		case "retire":
			leadWith(t, r, "p")
		}
		r.Settle(t)
		plan := review(t, m, r, command)
		testkit.NoError(t, plan.Err())

		name := machines.Draw(t, "machine")
		changes := map[string]func(){
			"die": func() { r.Kill(t, name) }, "revive": func() { r.Revive(t, name) }, "pin": func() { r.Pin(t, name) },
			"recreate": func() { r.Recreate(t, name) }, "mark": func() { r.LabelSecret(t, name, "init-node", "true") },
			"join":     func() { r.Join(t, initnodetest.Machine{Name: "n", Roles: "ec"}) },
			"annotate": func() { r.AnnotateSecret(t, name, "unrelated", "x") },
		}
		change := rapid.SampledFrom([]string{"annotate", "die", "revive", "pin", "recreate", "mark", "join"}).Draw(t, "change")
		changes[change]()
		r.Settle(t)
		restarts := len(r.Restarts())

		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute) // ends a hung run
		defer cancel()
		m.Client, m.Progress = r.Client, func(e daytwo.Event) {
			shown := slices.ContainsFunc(plan.Steps, func(s daytwo.Step) bool { return s.Action == e.Action && s.Object == e.Object })
			if e.Phase == daytwo.Done && (!shown || change == "recreate" && e.Object == "Machine/ns/c-"+name) {
				t.Fatalf("%s was not approved:\n%s", e, plan)
			}
			r.Settle(t)
		}
		writes := recorded(&m)
		switch err := plan.apply(ctx, m); {
		case err == nil:
			count["applied"]++
			for _, machine := range r.Restarts()[restarts:] {
				testkit.Contains(t, plan.String(), "Machine/ns/"+machine+": ")
			}
			for _, step := range plan.Steps {
				if step.Action == initnode.ActionDelete {
					testkit.Lacks(t, r.Summary(t).Machines, strings.TrimPrefix(path.Base(step.Object), "c-"))
				}
			}
			if command != "retire" {
				testkit.Equal(t, r.Summary(t).Pin, "")
			}
		case change != "annotate" && (errors.Is(err, daytwo.ErrPlanChanged) || errors.Is(err, daytwo.ErrBlocked)):
			count["refused"]++
			testkit.Equal(t, writes(), nil)
		default:
			t.Fatalf("%v", err)
		}
	})
	t.Log(count)
	if count["applied"] == 0 || count["refused"] == 0 {
		t.Errorf("too few plans were judged: %v", count)
	}
}

// stored loads a plan that the first release wrote, whole.
func stored[P any](t *testing.T, name string) (plan P) {
	decoder := json.NewDecoder(bytes.NewReader(testkit.File(t, "testdata/v1/"+name+".json").Data))
	decoder.DisallowUnknownFields()
	testkit.NoError(t, decoder.Decode(&plan))
	return plan
}

func TestPlansOfTheFirstReleaseBindByWhatTheyHold(t *testing.T) {
	ctx := t.Context()
	moveIt := func(m mover.Mover) error { return m.Apply(ctx, stored[initnode.MovePlan](t, "move")) }
	repairIt := func(name string) func(mover.Mover) error {
		return func(m mover.Mover) error { return m.ApplyRepair(ctx, stored[initnode.RepairPlan](t, name)) }
	}
	for name, test := range map[string]struct {
		before            func(rancher)
		apply             func(mover.Mover) error
		machines, refusal string
	}{
		"move":   {func(rancher) {}, moveIt, "a b p q r w", ""},
		"repair": {func(r rancher) { r.Kill(t, "a") }, repairIt("repair"), "b p q r w", ""},
		"retire": {func(r rancher) { leadWith(t, r, "p") }, func(m mover.Mover) error {
			return m.ApplyRetire(ctx, stored[initnode.RetirePlan](t, "retire"))
		}, "p q r w", ""},
		"fleet": {func(rancher) {}, func(m mover.Mover) error {
			_, err := m.ApplyFleet(ctx, stored[initnode.FleetPlan](t, "fleet"))
			return err
		}, "a b p q r w", ""},
		"another init node":           {func(r rancher) { leadWith(t, r, "b") }, moveIt, "", "was c-a, and is now c-b"},
		"a server that was not shown": {func(r rancher) { r.Join(t, initnodetest.Machine{Name: "z", Roles: "ec"}) }, moveIt, "", "c-z"},
		"a pin that it does not hold": {func(r rancher) { r.Pin(t, "typo") }, repairIt("repair-pin"), "", "make and review a new plan"},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := fake(t, initnodetest.Mixed("ns", "c"))
			test.before(r)
			r.Settle(t)
			if test.refusal == "" {
				testkit.NoError(t, test.apply(m))
				got := r.Settle(t)
				testkit.Equal(t, []string{got.Machines, got.Marked, got.Pin}, []string{test.machines, "p", ""})
			}
			writes := recorded(&m)
			if err := test.apply(m); test.refusal == "" {
				testkit.NoError(t, err)
			} else {
				testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, test.refusal)
			}
			testkit.Equal(t, writes(), nil)
		})
	}
}
