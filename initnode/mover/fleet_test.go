package mover_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

// fakeFleet returns the clusters c0, c1 and so on. Pinning those in refused fails.
func fakeFleet(t *testing.T, size int, refused map[string]bool) ([]*initnodetest.Rancher, mover.Mover) {
	c := initnodetest.Fake()
	var ranchers []*initnodetest.Rancher
	for i := range size {
		ranchers = append(ranchers, initnodetest.Create(t, c, initnodetest.Small("ns", fmt.Sprint("c", i))))
	}
	return ranchers, paced(interceptor.NewClient(c, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			if refused[o.GetName()] {
				return errors.New("the webhook said no")
			}
			return c.Patch(ctx, o, p, opts...)
		},
	}), ranchers...)
}

func planFleet(ctx context.Context, m mover.Mover, namespace string) (initnode.FleetPlan, error) {
	fleet, err := m.ObserveAll(ctx, namespace, nil)
	if err != nil {
		return initnode.FleetPlan{}, err
	}
	return initnode.PlanFleet(fleet, toEC2)
}

func moveFleet(ctx context.Context, m mover.Mover, namespace string) (string, error) {
	plan, err := planFleet(ctx, m, namespace)
	if err != nil {
		return "", err
	}
	outcomes, err := m.ApplyFleet(ctx, plan)
	var words []string
	for _, o := range outcomes {
		words = append(words, o.Name+":"+string(o.Result))
	}
	return strings.Join(words, " "), err
}

func TestObservingMoreClustersMakesNoMoreRequests(t *testing.T) {
	c := initnodetest.Fake()
	var requests atomic.Int32
	m := mover.Mover{Client: interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
			requests.Add(1)
			return c.Get(ctx, key, o, opts...)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			requests.Add(1)
			return c.List(ctx, list, opts...)
		},
	})}
	const kinds = 5
	for i := range 3 {
		initnodetest.Create(t, c, initnodetest.Small("ns", fmt.Sprint("c", i)))
		fleet, err := m.ObserveAll(t.Context(), "ns", nil)
		testkit.NoError(t, err)
		testkit.Equal(t, []int{len(fleet), int(requests.Swap(0))}, []int{i + 1, kinds})
	}
}

func TestFleetMovesACanaryAloneAndThenAFewAtATime(t *testing.T) {
	ranchers, m := fakeFleet(t, 6, nil)
	ranchers[1].Pause(t, true)
	var running, most, finished int
	m.Concurrency, m.Progress = 2, func(e daytwo.Event) {
		switch {
		case e.Action != initnode.ActionMove:
		case e.Phase == daytwo.Started:
			if running++; running > 1 && finished == 0 {
				t.Errorf("%s started beside the canary", e.Object)
			}
			most = max(most, running)
		default:
			running, finished = running-1, finished+1
		}
	}
	got, err := moveFleet(t.Context(), m, "ns")
	testkit.NoError(t, err)
	testkit.Equal(t, got, "c0:moved c2:moved c3:moved c4:moved c5:moved c1:skipped")
	testkit.Equal(t, most, 2)
	testkit.Equal(t, ranchers[5].Summary(t), initnodetest.Summary{Machines: "a b p", Marked: "p"})
}

func TestFleetStopsAfterFailuresAndResumes(t *testing.T) {
	refused := map[string]bool{"c0": true}
	_, m := fakeFleet(t, 5, refused)
	m.MaxFailures = 2
	run := func(want, wantErr string) {
		t.Helper()
		got, err := moveFleet(t.Context(), m, "ns")
		testkit.Equal(t, got, want)
		testkit.Contains(t, fmt.Sprint(err), wantErr)
	}
	run("c0:failed c1:not-started c2:not-started c3:not-started c4:not-started", "the canary failed")
	refused["c0"], refused["c1"], refused["c3"] = false, true, true
	run("c0:moved c1:failed c2:moved c3:failed c4:not-started", "ns/c3: pin Cluster/ns/c3: the webhook said no")
	clear(refused)
	run("c1:moved c3:moved c4:moved c0:in-place c2:in-place", "<nil>")
}

func TestFleetSkipsAClusterThatBrokeSincePlanning(t *testing.T) {
	ranchers, m := fakeFleet(t, 2, nil)
	plan, err := planFleet(t.Context(), m, "")
	testkit.NoError(t, err)
	ranchers[0].Kill(t, "b")
	outcomes, err := m.ApplyFleet(t.Context(), plan)
	testkit.ErrorIs(t, err, daytwo.ErrBlocked, "ns/c0", "left to do:\n  label Secret/ns/c0-p-machine-plan")
	testkit.Equal(t, []mover.Result{outcomes[0].Result, outcomes[1].Result}, []mover.Result{mover.Skipped, mover.Moved})
	testkit.Contains(t, outcomes[0].Reason, "DeadServer")
}

func TestFleetResumesPastAMoveThatIsStalled(t *testing.T) {
	ranchers, m := fakeFleet(t, 2, nil)
	_, err := m.Advance(t.Context(), planMove(t, m, ranchers[0], toEC2))
	testkit.NoError(t, err)
	ranchers[0].Kill(t, "b")
	plan, err := planFleet(t.Context(), m, "ns")
	testkit.NoError(t, err)
	testkit.Equal(t, len(plan.Skipped), 1)
	testkit.Contains(t, plan.String(), "stays pinned")
	got, err := moveFleet(t.Context(), m, "ns")
	testkit.NoError(t, err)
	testkit.Equal(t, got, "c1:moved c0:skipped")
}

func TestFleetFailsAClusterThatTakesTooLong(t *testing.T) {
	ranchers, m := fakeFleet(t, 2, nil)
	m.Client, m.ClusterTimeout, m.PollInterval = ranchers[0].Client, time.Minute, 0 // Rancher stands still
	synctest.Test(t, func(t *testing.T) {
		got, err := moveFleet(t.Context(), m, "ns")
		testkit.Equal(t, got, "c0:failed c1:not-started")
		testkit.ErrorIs(t, err, context.DeadlineExceeded, "left behind:\n  Cluster/ns/c0: the label", "--cluster ns/c0 --to c0-a")
	})
}

func TestFleetWritesNothingIfAnyClusterHasChanged(t *testing.T) {
	ranchers, m := fakeFleet(t, 2, nil)
	plan, err := planFleet(t.Context(), m, "ns")
	testkit.NoError(t, err)
	ranchers[1].Recreate(t, "p")
	writes := recorded(&m)
	outcomes, err := m.ApplyFleet(t.Context(), plan)
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "Machine/ns/c1-p was deleted and created again")
	testkit.Equal(t, []mover.Result{outcomes[0].Result, outcomes[1].Result}, []mover.Result{mover.NotStarted, mover.Skipped})
	testkit.Equal(t, writes(), nil)
}

func TestFleetChecksEachClusterAgainAtItsTurn(t *testing.T) {
	ranchers, m := fakeFleet(t, 3, nil)
	m.Progress = once("pin Cluster/ns/c0", func() { ranchers[1].Recreate(t, "") })
	got, err := moveFleet(t.Context(), m, "ns")
	testkit.Equal(t, got, "c0:moved c1:skipped c2:moved")
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "Cluster/ns/c1 was deleted and created again")
}
