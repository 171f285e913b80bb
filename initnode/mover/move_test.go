package mover_test

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

var toEC2 = initnode.MoveOptions{To: initnode.Preference{Kind: "Amazonec2Machine"}}

// paced returns a mover under which Rancher takes a step before each look.
func paced(c client.WithWatch, ranchers ...*initnodetest.Rancher) mover.Mover {
	return mover.Mover{Client: initnodetest.Paced(c, ranchers...), PollInterval: time.Microsecond}
}

// fake returns a cluster on an in-process client.
func fake(t testkit.T, cluster initnodetest.Cluster) (*initnodetest.Rancher, mover.Mover) {
	c := initnodetest.Fake()
	r := initnodetest.Create(t, c, cluster)
	return r, paced(c, r)
}

func observe(t testkit.T, m mover.Mover, r *initnodetest.Rancher) initnode.Snapshot {
	t.Helper()
	s, err := m.Observe(context.Background(), r.Key())
	testkit.NoError(t, err)
	return s
}

func planMove(t testkit.T, m mover.Mover, r *initnodetest.Rancher, o initnode.MoveOptions) initnode.MovePlan {
	t.Helper()
	plan, err := initnode.PlanMove(observe(t, m, r), o)
	testkit.NoError(t, err)
	return plan
}

func move(ctx context.Context, m mover.Mover, r *initnodetest.Rancher, o initnode.MoveOptions) error {
	s, err := m.Observe(ctx, r.Key())
	if err != nil {
		return err
	}
	plan, err := initnode.PlanMove(s, o)
	if err != nil {
		return err
	}
	return m.Apply(ctx, plan)
}

func restarted(plan daytwo.Plan) []string {
	var names []string
	for _, step := range plan.Steps {
		if step.Action == initnode.ActionRestart {
			names = append(names, step.Object[strings.LastIndex(step.Object, "/")+1:])
		}
	}
	return names
}

// once runs do at the first event whose line holds the text.
func once(text string, do func()) daytwo.Progress {
	done := false
	return func(e daytwo.Event) {
		if !done && strings.Contains(e.String(), text) {
			done = true
			do()
		}
	}
}

// checkMove moves to an EC2 machine and holds Rancher's restarts against the plan.
func checkMove(t *testing.T, m mover.Mover, r *initnodetest.Rancher) {
	t.Helper()
	var log strings.Builder
	m.Progress = func(e daytwo.Event) { log.WriteString(e.String() + "\n") }
	plan := planMove(t, m, r, toEC2)
	testkit.NoError(t, m.Apply(t.Context(), plan))

	got := r.Summary(t)
	testkit.Equal(t, got, initnodetest.Summary{Machines: got.Machines, Marked: strings.TrimPrefix(plan.To, r.Name+"-")})
	testkit.Equal(t, r.Settle(t), got)
	testkit.Equal(t, r.Restarts(), restarted(plan.Plan))
	testkit.Equal(t, r.LostQuorum(), false)
	testkit.Equal(t, planMove(t, m, r, toEC2).Steps, []daytwo.Step{})
	for _, name := range r.Restarts() {
		want := name + ": it"
		if name == r.Name+"-w" { // a worker may finish while we unpin
			want = "still to restart: " + name
		}
		testkit.Contains(t, log.String(), want)
	}
	testkit.Lacks(t, log.String(), initnodetest.Canary)
}

func TestMove(t *testing.T) {
	drained, k3s, split := initnodetest.Mixed("ns", "c"), initnodetest.Small("ns", "c"), initnodetest.Mixed("ns", "c")
	drained.Drain, k3s.K3s = true, true
	split.Machines[0].Roles, split.Machines[1].Roles, split.Machines[4].Roles = "e", "c", "e"
	for name, cluster := range map[string]initnodetest.Cluster{"drained": drained, "k3s": k3s, "split roles": split} {
		t.Run(name, func(t *testing.T) {
			r, m := fake(t, cluster)
			checkMove(t, m, r)
		})
	}
}

func TestBlockedPlanMakesNoRequest(t *testing.T) {
	r, m := fake(t, initnodetest.Small("ns", "c"))
	r.Pause(t, true)
	testkit.ErrorIs(t, mover.Mover{}.Apply(t.Context(), planMove(t, m, r, toEC2)), daytwo.ErrBlocked)
}

func TestApplyStopsIfTheClusterChangedSincePlanning(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*initnodetest.Rancher)
		want   error
	}{
		"a server died":   {func(r *initnodetest.Rancher) { r.Kill(t, "b") }, daytwo.ErrBlocked},
		"the target left": {func(r *initnodetest.Rancher) { r.Delete(t, "p") }, daytwo.ErrPlanChanged},
		"a server joined": {func(r *initnodetest.Rancher) {
			r.Join(t, initnodetest.Machine{Name: "z", Roles: "ec"})
		}, daytwo.ErrPlanChanged},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := fake(t, initnodetest.Mixed("ns", "c"))
			plan := planMove(t, m, r, toEC2)
			test.change(r)
			before := r.Settle(t)
			testkit.ErrorIs(t, m.Apply(t.Context(), plan), test.want)
			testkit.Equal(t, r.Settle(t), before)
		})
	}
}

func TestTimeoutSaysWhatItWaitsForAndTheNextRunKeepsTheTarget(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	ctx, cancel := context.WithCancel(t.Context())
	m.Progress = once("c-a: it has not yet applied Rancher's plan", cancel)
	err := move(ctx, m, r, initnode.MoveOptions{To: initnode.Preference{Machine: "c-r"}})
	waited := testkit.ErrorAs[*daytwo.WaitError](t, err)
	testkit.Equal(t, waited.Pending, []string{
		"c-a: it has not yet applied Rancher's plan", "still to restart: c-b, c-p, c-q",
		"the RKEControlPlane is not ready (configuring etcd node(s) c-a)",
	})

	testkit.NoError(t, move(t.Context(), m, r, toEC2)) // c-p would be the first choice
	testkit.Equal(t, r.Summary(t), initnodetest.Summary{Machines: "a b p q r w", Marked: "r"})
}

func TestADeadWorkerDoesNotKeepThePin(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	r.Kill(t, "w")
	testkit.NoError(t, move(t.Context(), m, r, toEC2))
	testkit.Equal(t, r.Summary(t),
		initnodetest.Summary{Machines: "a b p q r w", Marked: "p", Waiting: "non-ready worker machine(s) c-w"})
}

func TestAPinThatKeepsBeingRemovedEndsTheRun(t *testing.T) {
	r, m := fake(t, initnodetest.Small("ns", "c"))
	m.Progress = func(e daytwo.Event) {
		if e.Action == initnode.ActionPin {
			r.Pin(t, "")
		}
	}
	run := testkit.ErrorAs[*daytwo.ApplyError](t, move(t.Context(), m, r, toEC2))
	testkit.Contains(t, run.Error(), "pin Cluster/ns/c was done 3 times, but does not last")
}

func TestALabelThatRancherWritesBackIsRemovedAgain(t *testing.T) {
	r, m := fake(t, initnodetest.Small("ns", "c"))
	m.Progress = once("unlabel", func() { r.LabelSecret(t, "p", "machine-id", initnodetest.ID("c-p")) })
	testkit.NoError(t, move(t.Context(), m, r, toEC2))
	testkit.Equal(t, r.Summary(t).Leftovers, nil)
}

func TestALabelThatWasThereBeforeStays(t *testing.T) {
	r, m := fake(t, initnodetest.Small("ns", "c"))
	r.LabelSecret(t, "p", "machine-id", "chosen-by-hand")
	testkit.NoError(t, move(t.Context(), m, r, toEC2))
	testkit.Equal(t, observe(t, m, r).Machines[2].Secret.MachineID, "chosen-by-hand")
}

// Rancher unmarks one secret and then marks another. Reads on either side of both
// show two marks, which there never were.
func TestAReadThatStraddlesRanchersWritesDoesNotEndTheMove(t *testing.T) {
	r, m := fake(t, initnodetest.Small("ns", "c"))
	plan := planMove(t, m, r, toEC2)
	oldKey, old := client.ObjectKey{Namespace: "ns", Name: "c-a-machine-plan"}, &unstructured.Unstructured{}
	old.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	testkit.NoError(t, r.Client.Get(t.Context(), oldKey, old))
	straddled := false
	m.Client = interceptor.NewClient(m.Client.(client.WithWatch), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			if key != oldKey || straddled || r.Summary(t).Marked != "p" {
				return c.Get(ctx, key, o)
			}
			straddled = true
			old.DeepCopyInto(o.(*unstructured.Unstructured))
			return nil
		},
	})
	testkit.NoError(t, m.Apply(t.Context(), plan))
	testkit.Equal(t, straddled, true)
	testkit.Equal(t, r.Summary(t), initnodetest.Summary{Machines: "a b p", Marked: "p"})
}

func TestAStaleWriteIsPlannedAgain(t *testing.T) {
	r, m := fake(t, initnodetest.Mixed("ns", "c"))
	plan := planMove(t, m, r, toEC2)
	m.Client = interceptor.NewClient(m.Client.(client.WithWatch), interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			if o.GetName() == "c" {
				r.Pin(t, "b") // between our read and our write
			}
			return c.Patch(ctx, o, p, opts...)
		},
	})
	testkit.ErrorIs(t, m.Apply(t.Context(), plan), daytwo.ErrPlanChanged, initnodetest.ID("c-b"))
	testkit.Equal(t, r.Summary(t).Pin, initnodetest.ID("c-b"))
}
