package apply

import (
	"context"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

var errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "nodes"}, "c", errors.New("no role"))

func cordon(node string) daytwo.Step { return daytwo.Step{Action: "cordon", Object: "Node/" + node} }

func TestALedgerBecomesTheErrorOfAFailedRun(t *testing.T) {
	var phases []daytwo.Phase
	a, b, c, d, e := cordon("a"), cordon("b"), cordon("c"), cordon("d"), cordon("e")
	ledger := NewLedger(Service{}, func(e daytwo.Event) { phases = append(phases, e.Phase) }, []daytwo.Step{a, b, c, d, e})
	ledger.Remaining([]daytwo.Step{b, c, d, e})
	testkit.NoError(t, ledger.Do(b, func() error { return nil }))
	ledger.Record(c, errForbidden)
	cause := ledger.Do(d, func() error { return context.Canceled })
	ledger.Record(d, errForbidden) // the first try may still have landed
	testkit.Equal(t, phases, []daytwo.Phase{daytwo.Started, daytwo.Done, daytwo.Started, daytwo.Failed})
	testkit.Equal(t, ledger.Begun("cordon"), []string{"Node/a", "Node/b", "Node/d"})

	testkit.NoError(t, ledger.Close(nil, Aftermath{}))
	err := ledger.Close(cause, Aftermath{LeftBehind: []string{"Node/a is cordoned"}, Resume: "run it again", Undo: "abort it"})
	testkit.ErrorIs(t, err, context.Canceled)
	testkit.Equal(t, err.Error(), `cordon Node/d: context canceled
done:
  cordon Node/a
  cordon Node/b
in doubt:
  cordon Node/d
left to do:
  cordon Node/c
  cordon Node/e
left behind:
  Node/a is cordoned
to resume: run it again
to undo: abort it`)
}

func TestALimitEndsOnlyARunThatStandsStill(t *testing.T) {
	var limit Limit
	for _, state := range []string{"3 pods", "3 pods", "2 pods", "1 pod", "1 pod", "1 pod"} {
		testkit.NoError(t, limit.Write(cordon("a"), state))
	}
	testkit.Contains(t, limit.Write(cordon("a"), "1 pod").Error(), "cordon Node/a", "1 pod", "something else manages it")

	for range mostConflicts - 1 {
		testkit.NoError(t, errors.Join(limit.Write(cordon("b"), ""), limit.Conflict(cordon("b"), "")))
	}
	testkit.Contains(t, limit.Conflict(cordon("b"), "").Error(), "another writer")
}
