package patcher_test

import (
	"encoding/json"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

func TestASecretAnnotationBindsWithoutBeingSaved(t *testing.T) {
	store := newFake(t)
	reset(t, store, nodetest.Bare("n"))
	set := func(value string) {
		merge(t, store, nodetest.Bare("n"), `{"metadata":{"annotations":{"a.io/token":"`+value+`"}}}`)
	}
	options := func(value string) nodeprops.SyncOptions {
		return nodeprops.SyncOptions{Rules: decodeRules(t, `[{name: all, annotations: {a.io/token: `+value+`}}]`)}
	}
	set("hunter1")
	var saved nodeprops.SyncPlan
	snapshot, err := patcher.Patcher{Client: store}.Observe(t.Context(), options("hunter2"))
	testkit.NoError(t, err)
	plan, err := nodeprops.PlanSync(snapshot, options("hunter2"))
	testkit.NoError(t, err)
	text := testkit.JSON(t, plan)
	testkit.Lacks(t, text, "hunter", plan.Nodes[0].Labels[nodeprops.ProofLabel])
	testkit.NoError(t, json.Unmarshal([]byte(text), &saved))
	testkit.NoError(t, saved.MadeWith(options("hunter2")))
	testkit.ErrorIs(t, saved.MadeWith(options("hunter3")), daytwo.ErrPlanChanged)
	snapshot.Nodes[0].UID = "of-another-cluster"
	elsewhere, err := nodeprops.PlanSync(snapshot, options("hunter2"))
	testkit.NoError(t, err)
	elsewhere.Options.Contested = plan.Nodes[0].Changes
	testkit.Lacks(t, testkit.JSON(t, elsewhere), "hunter", saved.Nodes[0].Changes[0].Value, *saved.Nodes[0].Changes[0].Was)

	refused := func(target error) {
		t.Helper()
		writes, err := counted(t, store, saved)
		testkit.ErrorIs(t, err, target)
		testkit.Lacks(t, err.Error(), "hunter")
		testkit.Equal(t, writes, nil)
	}
	refused(daytwo.ErrInvalidInput) // it would write the digest
	saved.Options = options("hunter3")
	refused(daytwo.ErrPlanChanged)
	saved.Options = options("hunter2")
	set("hunter4")
	refused(daytwo.ErrPlanChanged)

	set("hunter1")
	for _, want := range []int{1, 0} {
		writes, err := counted(t, store, saved)
		testkit.NoError(t, err)
		testkit.Equal(t, len(writes), want)
	}
	testkit.Equal(t, getNode(t, store, "n").Annotations["a.io/token"], "hunter2")
}
