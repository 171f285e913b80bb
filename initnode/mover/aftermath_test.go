package mover_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

var errDenied = apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "c", errors.New("no right"))

func TestAFailedMoveSaysWhatItLeft(t *testing.T) {
	const pin, label = "Cluster/ns/c", "Secret/ns/c-p-machine-plan"
	const moveBack, unlabel = "--to c-a --allow MoveUnderWay", "kubectl -n ns patch secret c-p-machine-plan"
	lost := errors.New("no reply")
	for name, test := range map[string]struct {
		write      int
		err        error
		left, undo string
	}{
		"the label is refused":    {1, errDenied, "", ""},
		"the label is in doubt":   {1, lost, label + " (in doubt)", unlabel},
		"the pin is refused":      {2, errDenied, label, unlabel},
		"the pin is in doubt":     {2, lost, pin + " (in doubt), " + label, moveBack},
		"the unpin is refused":    {3, errDenied, pin + ", " + label, moveBack},
		"the unpin is in doubt":   {3, lost, pin + " (in doubt), " + label, moveBack},
		"the clean-up is refused": {4, errDenied, label, unlabel},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := fake(t, initnodetest.Small("ns", "c"))
			plan, writes := planMove(t, m, r, toEC2), 0
			m.Client = interceptor.NewClient(m.Client.(client.WithWatch), interceptor.Funcs{
				Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
					if writes++; writes == test.write {
						return test.err
					}
					return c.Patch(ctx, o, p)
				},
			})
			m.Progress = func(daytwo.Event) { r.Settle(t) }
			run := testkit.ErrorAs[*daytwo.ApplyError](t, m.Apply(t.Context(), plan))
			testkit.ErrorIs(t, run, test.err)
			var left []string
			for _, line := range run.LeftBehind {
				object, _, _ := strings.Cut(line, ":")
				left = append(left, object)
			}
			testkit.Equal(t, strings.Join(left, ", "), test.left)
			testkit.Contains(t, run.Undo, test.undo)

			testkit.NoError(t, m.Apply(t.Context(), plan))
			testkit.Equal(t, r.Summary(t), initnodetest.Summary{Machines: "a b p", Marked: "p"})
		})
	}
}

func TestACancelledMoveIsUndoneAsItsErrorSays(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	ctx, cancel := context.WithCancel(t.Context())
	m.Progress = once("c-a: it has not yet applied Rancher's plan", cancel)
	err := move(ctx, m, r, toEC2)
	testkit.ErrorIs(t, err, context.Canceled, "rke.cattle.io/init-node-machine-id pins the init node to c-p", "to resume: apply the same plan again",
		"to undo: do not remove the pin by hand", "again: initnode move --cluster ns/c --to c-a --allow MoveUnderWay")
	r.Settle(t)
	back := initnode.MoveOptions{To: initnode.Preference{Machine: "c-a"}, Allow: []daytwo.Allowance{{Code: initnode.CodeMoveUnderWay}}}
	testkit.NoError(t, move(t.Context(), m, r, back))
	testkit.Equal(t, r.Summary(t), initnodetest.Summary{Machines: "a b p q r w", Marked: "a"})
}

func TestACancelledRepairOffersNoWayBackToADeletedMachine(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	r.Kill(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	m.Progress = once("delete Machine", cancel)
	testkit.ErrorIs(t, repair(ctx, m, r, deletion), context.Canceled, "Machine/ns/c-a: it is being deleted", "no earlier init node")
}

func TestAPauseThatCannotBeReadStopsTheApply(t *testing.T) {
	r, m := fake(t, initnodetest.Small("ns", "c"))
	plan := planMove(t, m, r, toEC2)
	for _, refusal := range []error{errDenied, apierrors.NewNotFound(schema.GroupResource{Resource: "things"}, "c")} {
		m.Client = interceptor.NewClient(r.Client.(client.WithWatch), interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
				if o.GetObjectKind().GroupVersionKind().Group == "cluster.x-k8s.io" {
					return refusal
				}
				return c.Get(ctx, key, o)
			},
		})
		writes := recorded(&m)
		_, err := m.Advance(t.Context(), plan)
		testkit.ErrorIs(t, err, daytwo.ErrBlocked, "InputUnknown", refusal.Error())
		testkit.Equal(t, writes(), nil)
	}
}
