package migrator_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
)

func (w *world) editNode(t testkit.T, name string, edit func(*corev1.Node)) {
	node, err := w.admin.CoreV1().Nodes().Get(context.Background(), name, metav1.GetOptions{})
	testkit.NoError(t, err)
	edit(node)
	_, err = w.admin.CoreV1().Nodes().Update(context.Background(), node, metav1.UpdateOptions{})
	testkit.NoError(t, err)
}

func (w *world) mustPlan(t testkit.T) capiimport.MigrationPlan {
	plan, err := w.plan(context.Background(), w.admin, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	return testkit.ViaJSON(t, plan)
}

// afterReview holds what can happen to a world of three Nodes between plan and apply,
// and what the refusal says if it must stop the apply.
var afterReview = map[string]struct {
	happen func(testkit.T, *world)
	says   string
}{
	"a Node joins": {func(t testkit.T, w *world) { w.launch(t, "late", 1) }, ""},
	"a pod starts": {func(t testkit.T, w *world) { w.addPod(t, sample.Pod("more", "old-1", "1m")) }, ""},
	"a label is set": {func(t testkit.T, w *world) {
		w.editNode(t, "old-0", func(n *corev1.Node) { n.Labels["team"] = "web" })
	}, ""},
	"a Node is cordoned": {func(t testkit.T, w *world) {
		w.editNode(t, "old-0", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	}, ""},
	"the maximum is raised":     {func(_ testkit.T, w *world) { w.most = "9" }, "maximum size: the plan showed 4 -> its size"},
	"the pool is created again": {func(_ testkit.T, w *world) { w.uid = "second" }, "Pool/blue was deleted and created again"},
	"a Node is uncordoned": {func(t testkit.T, w *world) {
		w.editNode(t, "old-1", func(n *corev1.Node) { n.Spec.Unschedulable = false })
	}, "cordon Node/old-1 was not in the plan"},
	"a Node is created again": {func(t testkit.T, w *world) {
		w.editNode(t, "old-0", func(n *corev1.Node) { n.UID = "second" })
	}, "Node/old-0 was deleted and created again"},
	"a machine leaves the pool": {func(_ testkit.T, w *world) { w.machines = slices.Delete(w.machines, 2, 3) }, "Node/old-2 is not done"},
}

func TestAnApplyDoesWhatWasReviewedOrNothing(t *testing.T) {
	applied, refused := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, inProcess(), 1, 1, 1)
		w.uid, w.most = "first", "4"
		plan, reasons := w.mustPlan(t), []string{}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(slices.Sorted(maps.Keys(afterReview))), 1, 3, rapid.ID).Draw(t, "events") {
			if afterReview[name].happen(t, w); afterReview[name].says != "" {
				reasons = append(reasons, afterReview[name].says)
			}
		}
		if len(reasons) == 0 {
			applied++
			testkit.NoError(t, w.migrator(w.admin, nil).Apply(t.Context(), plan))
			testkit.Equal(t, w.state(t), migrated)
		}
		// Any write now fails, whether the plan is finished or no longer holds.
		c := w.cutAt(1, false)
		if err := w.migrator(c, nil).Apply(t.Context(), plan); len(reasons) == 0 {
			testkit.NoError(t, err)
		} else if refused++; len(reasons) == 1 {
			testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, reasons...)
		} else {
			testkit.ErrorIs(t, err, daytwo.ErrPlanChanged)
		}
	})
	testkit.Between(t, min(applied, refused), (applied+refused)/20, applied+refused)
}

func TestNoPodIsEvictedUnlessThePlanShowedADrain(t *testing.T) {
	w := newWorld(t, inProcess(), 0)
	plan := w.mustPlan(t)
	w.launch(t, "late", 1)
	testkit.ErrorIs(t, w.migrator(w.cutAt(1, false), nil).Apply(t.Context(), plan), daytwo.ErrPlanChanged, "drain Pool/blue was not in the plan")
}

func TestAPlanMadeHalfWayDoesNotBeginAgainAfterAnAbort(t *testing.T) {
	w := newWorld(t, inProcess(), 1)
	w.frozen = true
	plan := w.mustPlan(t)
	w.frozen = false
	testkit.ErrorIs(t, w.migrator(w.cutAt(1, false), nil).Apply(t.Context(), plan), daytwo.ErrPlanChanged, "freeze Pool/blue was not in the plan")
}

func TestAPlanIsNotDoneInAnotherCluster(t *testing.T) {
	w, other := newWorld(t, inProcess(), 0), inProcess()
	testkit.NoError(t, other.Tracker().Add(new(sample.Node("foreign"))))
	plan := w.mustPlan(t)
	w.machines, w.frozen = nil, true // only its Node is left to delete
	testkit.ErrorIs(t, w.migrator(other, nil).Apply(t.Context(), plan), daytwo.ErrPlanChanged, "check the kubeconfig")
}

func TestAPoolThatComesBackAfterItsRemovalIsLeftAlone(t *testing.T) {
	w := newWorld(t, inProcess(), 1)
	recreate := once(daytwo.Done, capiimport.ActionRemove, func() { w.frozen = false; w.launch(t, "reborn", 1) })
	testkit.ErrorIs(t, w.patiently(t, recreate), daytwo.ErrPlanChanged, "deleted and created again")
	testkit.Equal(t, w.machines, []string{"reborn"})
}

func TestATaintThatIsTakenOffEndsTheRun(t *testing.T) {
	w, taints := newWorld(t, inProcess(), 1), 0
	err := w.patiently(t, func(e daytwo.Event) {
		if e.Phase == daytwo.Done && e.Action == capiimport.ActionTaint {
			taints++
			w.editNode(t, "old-0", func(n *corev1.Node) { n.Spec.Taints = nil })
		}
	})
	testkit.Contains(t, fmt.Sprint(err), "taint Pool/blue was done 3 times, but does not last", "old-0", "something else manages it")
	testkit.Equal(t, taints, 3)
}

func TestADrainEndsOnAnErrorThatCannotPass(t *testing.T) {
	for _, refusal := range []error{
		apierrors.NewForbidden(corev1.Resource("pods/eviction"), "old-0-0", errors.New("no right")), apierrors.NewUnauthorized("expired"),
	} {
		c := inProcess()
		w := newWorld(t, c, 1)
		c.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, refusal })
		err := w.patiently(t, nil)
		testkit.ErrorIs(t, err, refusal, "Pool/blue is frozen", "Node/old-0 is cordoned and tainted", "migrate --pool blue --abort --apply")
		failure := testkit.ErrorAs[*daytwo.ApplyError](t, err)
		testkit.Equal(t, []int{len(failure.Done), len(failure.InDoubt), len(failure.Left)}, []int{3, 0, 3})
	}
}

func TestADrainEndsWhenTwoBudgetsComeToSelectAPod(t *testing.T) {
	c := inProcess()
	w := newWorld(t, c, 1)
	c.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, &apierrors.StatusError{ErrStatus: metav1.Status{Code: 500, Message: "This pod has more than one PodDisruptionBudget"}}
	})
	testkit.ErrorIs(t, w.patiently(t, once(daytwo.Started, capiimport.ActionDrain, func() {
		for _, name := range []string{"a", "b"} {
			testkit.NoError(t, c.Tracker().Add(&policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			}))
		}
	})), daytwo.ErrBlocked, "BudgetsOverlap")
}

func TestARunThatLosesItsClusterSaysWhatMayBeLeft(t *testing.T) {
	c := inProcess()
	w := newWorld(t, c, 1)
	err := w.patiently(t, once(daytwo.Started, capiimport.ActionCordon, func() {
		c.PrependReactor("*", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("lost") })
	}))
	failure := testkit.ErrorAs[*daytwo.ApplyError](t, err)
	testkit.Equal(t, failure.LeftBehind, []string{"Pool/blue is frozen (kept from scaling)", "Node/old-0 is tainted with daytwo.io/migrating", "Node/old-0 may be cordoned"})
	testkit.Equal(t, failure.InDoubt[0].Action, capiimport.ActionCordon)
}
