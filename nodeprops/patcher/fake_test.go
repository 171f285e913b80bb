package patcher_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

// patching returns a client whose patches of the Node "a" end with err, and change nothing.
func patching(err error, patches *int) client.Client {
	return fake.NewClientBuilder().WithObjects(nodetest.Bare("a"), nodetest.Bare("b")).WithInterceptorFuncs(interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, options ...client.PatchOption) error {
			if o.GetName() != "a" {
				return c.Patch(ctx, o, p, options...)
			}
			*patches++
			touch := client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"metadata":{"labels":{"n":"%d"}}}`, *patches))
			return errors.Join(c.Patch(ctx, o, touch), err)
		},
	}).Build()
}

func TestOneRefusalDoesNotStopOtherNodes(t *testing.T) {
	var patches int
	c := patching(apierrors.NewForbidden(corev1.Resource("nodes"), "a", errors.New("no")), &patches)
	err := run(t.Context(), patcher.Patcher{Client: c}, tainting("NoSchedule", "ours"))
	testkit.Equal(t, apierrors.ReasonForError(err), metav1.StatusReasonForbidden)
	failure := testkit.ErrorAs[*daytwo.ApplyError](t, err)
	testkit.Equal(t, [][]string{objects(failure.Done), objects(failure.InDoubt), objects(failure.Left)}, [][]string{{"Node/b"}, nil, {"Node/a"}})
	testkit.Contains(t, failure.Undo, "earlier rules")
	testkit.Equal(t, patches, 1)
	testkit.Equal(t, nodetest.Taints(getNode(t, c, "b")), []string{"ours:NoSchedule"})
}

func objects(steps []daytwo.Step) (names []string) {
	for _, step := range steps {
		names = append(names, step.Object)
	}
	return names
}

func TestErrorsOutlastTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := interceptor.NewClient(newFake(t, nodetest.Bare("a"), nodetest.Bare("b"), nodetest.Bare("c")), interceptor.Funcs{
		Patch: func(ctx context.Context, _ client.WithWatch, o client.Object, _ client.Patch, _ ...client.PatchOption) error {
			if o.GetName() == "a" {
				return apierrors.NewForbidden(corev1.Resource("nodes"), "a", errors.New("the webhook says no"))
			}
			cancel()
			return ctx.Err()
		},
	})
	err := run(ctx, patcher.Patcher{Client: c, Concurrency: 1}, tainting("NoSchedule", "ours"))
	testkit.ErrorIs(t, err, context.Canceled, "the webhook says no", "to resume")
	failure := testkit.ErrorAs[*daytwo.ApplyError](t, err)
	testkit.Equal(t, [][]string{objects(failure.Done), objects(failure.InDoubt), objects(failure.Left)},
		[][]string{nil, {"Node/b"}, {"Node/a", "Node/c"}})
}

func TestWebhookThatIsDownEndsTheRun(t *testing.T) {
	var patches int
	c := patching(apierrors.NewInternalError(errors.New("failed calling webhook")), &patches)
	testkit.Contains(t, fmt.Sprint(run(t.Context(), patcher.Patcher{Client: c}.Hurried(), tainting("NoSchedule", "ours"))), "failed calling webhook")
	testkit.Equal(t, patches, 4)
	testkit.Equal(t, nodetest.Taints(getNode(t, c, "b")), []string{"ours:NoSchedule"})
}

func TestChangeThatDoesNotLastIsAnError(t *testing.T) {
	var patches int
	err := run(t.Context(), patcher.Patcher{Client: patching(nil, &patches)}, tainting("NoSchedule", "ours"))
	testkit.Contains(t, fmt.Sprint(err), "does not last")
	testkit.Equal(t, patches, 3)
}

func TestRepliesThatAreAsPlannedSaveARead(t *testing.T) {
	var lists int
	c := fake.NewClientBuilder().WithObjects(nodetest.Bare("a"), nodetest.Bare("b")).WithInterceptorFuncs(interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, ok := list.(*corev1.NodeList); ok {
				lists++
			}
			return c.List(ctx, list, options...)
		},
	}).Build()
	p, options := patcher.Patcher{Client: c}, tainting("NoSchedule", "ours")
	testkit.NoError(t, run(t.Context(), p, options))
	testkit.Equal(t, lists, 2) // for the preview, and before writing
	testkit.Equal(t, planFor(t, p, options).Empty(), true)
}

func TestApplyStaysWithinWhatWasApproved(t *testing.T) {
	c := fake.NewClientBuilder().WithObjects(nodetest.Bare("a")).Build()
	p, options := patcher.Patcher{Client: c}, tainting("NoSchedule", "ours")
	plan := planFor(t, p, options)
	testkit.NoError(t, c.Create(t.Context(), nodetest.Bare("late")))
	var last daytwo.Event
	p.Progress = func(e daytwo.Event) { last = e }
	testkit.NoError(t, p.Apply(t.Context(), plan))
	testkit.Equal(t, nodetest.Taints(getNode(t, c, "late")), nil)
	testkit.Contains(t, plan.String(), "Scope: only the objects in the steps")
	testkit.Contains(t, last.String(), "skipped  update Node/late", "left for the next")

	plan = planFor(t, p, nodeprops.SyncOptions{Confirm: []string{"a"}})
	namesake := nodetest.Bare("a")
	namesake.UID = "another"
	testkit.NoError(t, errors.Join(c.Delete(t.Context(), namesake), c.Create(t.Context(), namesake)))
	testkit.ErrorIs(t, p.Apply(t.Context(), plan), daytwo.ErrPlanChanged)
}

func TestBlockedPlanMakesNoRequest(t *testing.T) {
	plan, err := nodeprops.PlanSync(nodeprops.Snapshot{Nodes: []corev1.Node{*nodetest.Bare("a")}}, tainting("NoExecute", "drain"))
	testkit.NoError(t, err)
	testkit.ErrorIs(t, patcher.Patcher{}.Apply(t.Context(), plan), daytwo.ErrBlocked) // it has no client
}

func TestLastTaintAndLabelAreRemoved(t *testing.T) {
	p, options := patcher.Patcher{Client: fake.NewClientBuilder().WithObjects(nodetest.Bare("a")).Build()}, tainting("NoSchedule", "ours")
	options.Rules.Rules[0].Labels = map[string]string{"ours": ""}
	testkit.NoError(t, run(t.Context(), p, options))
	testkit.Equal(t, nodetest.Labels(getNode(t, p.Client, "a")), []string{"ours"})
	testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{Rules: &nodeprops.Rules{}}))
	node := getNode(t, p.Client, "a")
	testkit.Equal(t, len(nodetest.Labels(node))+len(node.Spec.Taints)+len(node.Annotations), 0)
}
