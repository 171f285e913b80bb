package guard

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

type summary = initnodetest.Summary

// rig is a guard on an in-process client.
type rig struct {
	*testing.T
	store    client.WithWatch
	guard    *Reconciler
	events   *events.FakeRecorder
	registry *prometheus.Registry
}

func newRig(t *testing.T, r Reconciler) *rig {
	rig := &rig{T: t, store: initnodetest.Fake()}
	rig.restart(r)
	return rig
}

// restart replaces the guard with one that remembers nothing.
func (r *rig) restart(config Reconciler) {
	r.events, r.registry = events.NewFakeRecorder(1000), prometheus.NewRegistry()
	config.Client, config.Recorder, config.Metrics = r.store, r.events, r.registry
	r.guard = &config
}

func (r *rig) add(name string) *initnodetest.Rancher {
	cluster := initnodetest.Mixed("ns", name)
	cluster.Labels = map[string]string{OptInLabel: "true"}
	return initnodetest.Create(r, r.store, cluster)
}

func (r *rig) try(cluster *initnodetest.Rancher) (time.Duration, error) {
	result, err := r.guard.Reconcile(r.Context(), reconcile.Request{NamespacedName: cluster.Key()})
	return result.RequeueAfter, err
}

func (r *rig) once(cluster *initnodetest.Rancher) time.Duration {
	r.Helper()
	again, err := r.try(cluster)
	testkit.NoError(r, err)
	return again
}

// settle lets Rancher and the guard take turns.
func (r *rig) settle(cluster *initnodetest.Rancher) summary {
	r.Helper()
	for range 6 {
		cluster.Settle(r)
		r.once(cluster)
	}
	return cluster.Settle(r)
}

func (r *rig) patch(cluster *initnodetest.Rancher, metadataJSON string) {
	object := metadata(rke.Cluster.WithVersion("v1"))
	object.Namespace, object.Name = cluster.Namespace, cluster.Name
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":`+metadataJSON+`}`))
	testkit.NoError(r, r.store.Patch(r.Context(), object, patch))
}

// reasons returns those of the Events since the last call.
func (r *rig) reasons() string {
	var all []string
	for len(r.events.Events) > 0 {
		all = append(all, strings.Fields(<-r.events.Events)[1])
	}
	return strings.Join(all, " ")
}

// gauges returns lines like "findings c DeadInitNode ns blocker 1".
func gauges(t *testing.T, registry *prometheus.Registry) (lines []string) {
	families, err := registry.Gather()
	testkit.NoError(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			words := []string{strings.TrimPrefix(family.GetName(), "daytwo_initnode_")}
			for _, label := range metric.GetLabel() {
				words = append(words, label.GetValue())
			}
			if metric.Gauge != nil {
				lines = append(lines, fmt.Sprint(strings.Join(words, " "), " ", metric.Gauge.GetValue()))
			}
		}
	}
	return lines
}

const all = "a b p q r w"

func TestItOnlyReportsUnlessToldToAct(t *testing.T) {
	r := newRig(t, Reconciler{})
	c := r.add("c")
	testkit.Equal(t, r.settle(c), summary{Machines: all, Marked: "a"})
	testkit.Equal(t, r.reasons(), "MoveDue UnmanagedInitNode") // once, in six looks

	c.Kill(t, "a")
	r.once(c)
	testkit.Equal(t, r.reasons(), "DeadInitNode")
	testkit.Equal(t, gauges(t, r.registry), []string{
		"findings c DeadInitNode ns blocker 1", "findings c UnmanagedInitNode ns warning 1", "in_place c ns 0", "moving c ns 0",
	})

	r.patch(c, `{"labels":null}`)
	testkit.Equal(t, r.once(c), 0)
	testkit.Equal(t, gauges(t, r.registry), nil)
}

func TestItMovesWithoutWaitingAndThenCoolsDown(t *testing.T) {
	r := newRig(t, Reconciler{Act: true})
	c := r.add("c")
	testkit.Equal(t, r.once(c), 10*time.Second)
	testkit.Equal(t, c.Summary(t).Pin, initnodetest.ID("c-p"))
	testkit.Equal(t, r.settle(c), summary{Machines: all, Marked: "p"})
	testkit.Equal(t, gauges(t, r.registry), []string{"in_place c ns 1", "moving c ns 0"})

	toB := initnode.Preference{Kind: "CustomMachine"}
	r.restart(Reconciler{Act: true, Prefer: toB})
	testkit.Equal(t, r.once(c).Round(time.Hour), time.Hour)
	testkit.Equal(t, r.settle(c).Marked, "p")
	testkit.Equal(t, r.reasons(), "MoveDeferred")

	r.restart(Reconciler{Act: true, Prefer: toB, Cooldown: time.Nanosecond})
	testkit.Equal(t, r.settle(c), summary{Machines: all, Marked: "a"})
}

func TestItCapsTheMovesUnderWay(t *testing.T) {
	r := newRig(t, Reconciler{Act: true, MaxMoves: 2})
	c, d, e := r.add("c"), r.add("d"), r.add("e")
	r.once(c)
	r.once(d)
	testkit.Equal(t, r.settle(e), summary{Machines: all, Marked: "a"})
	r.settle(c)
	testkit.Equal(t, r.settle(e), summary{Machines: all, Marked: "p"})
}

func TestItClearsOnlyItsOwnPinsAndBrokenOnes(t *testing.T) {
	for name, test := range map[string]struct {
		do   func(*rig, *initnodetest.Rancher)
		want summary
	}{
		"a working pin stays": {
			func(_ *rig, c *initnodetest.Rancher) { c.Pin(t, "a") },
			summary{Machines: all, Marked: "a", Pin: initnodetest.ID("c-a")},
		},
		"so does another run's": {
			func(r *rig, c *initnodetest.Rancher) {
				m := mover.Mover{Client: r.store}
				s, err := m.Observe(t.Context(), c.Key())
				testkit.NoError(t, err)
				plan, err := initnode.PlanMove(s, initnode.MoveOptions{To: initnode.Preference{Machine: "c-b"}})
				testkit.NoError(t, err)
				_, err = m.Advance(t.Context(), plan)
				testkit.NoError(t, err)
			},
			summary{Machines: all, Marked: "b", Pin: initnodetest.ID("c-b"), Leftovers: []string{"move record"}},
		},
		"a mistyped one goes":     {func(_ *rig, c *initnodetest.Rancher) { c.Pin(t, "typo") }, summary{Machines: all, Marked: "p"}},
		"so does one on a worker": {func(_ *rig, c *initnodetest.Rancher) { c.Pin(t, "w") }, summary{Machines: all, Marked: "p"}},
		"so does one on a deleting machine": {
			func(_ *rig, c *initnodetest.Rancher) { c.Pin(t, "a"); c.Delete(t, "a") }, summary{Machines: "b p q r w", Marked: "p"},
		},
		"its own goes although the cluster opted out": {
			func(r *rig, c *initnodetest.Rancher) { r.once(c); r.patch(c, `{"labels":{"`+OptInLabel+`":null}}`) },
			summary{Machines: all, Marked: "p"},
		},
		"its own moves on if the target is deleted": {
			func(r *rig, c *initnodetest.Rancher) { r.once(c); c.Settle(t); c.Delete(t, "p") },
			summary{Machines: "a b q r w", Marked: "q"},
		},
		"a dead init node is not deleted": {
			func(_ *rig, c *initnodetest.Rancher) { c.Kill(t, "a") },
			summary{Machines: all, Marked: "a", Waiting: "non-ready bootstrap machine(s) c-a"},
		},
		"a newer cooldown record stops it": {
			func(r *rig, c *initnodetest.Rancher) {
				r.patch(c, `{"annotations":{"`+rke.CooldownAnnotation+`":"{\"version\":2}"}}`)
			},
			summary{Machines: all, Marked: "a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Reconciler{Act: true})
			c := r.add("c")
			test.do(r, c)
			testkit.Equal(t, r.settle(c), test.want)
		})
	}
}

func TestFaultsAtEachRequestOfTheGuard(t *testing.T) {
	t.Parallel()
	faults.Sweep(t, func(t *testing.T) faults.World[summary] {
		r, cluster := newRig(t, Reconciler{}), initnodetest.Small("ns", "c")
		cluster.Labels = map[string]string{OptInLabel: "true"}
		c := initnodetest.Create(t, r.store, cluster)
		return faults.World[summary]{
			Run: func(ctx context.Context, wrap faults.Wrap) error {
				r.restart(Reconciler{Act: true})
				r.guard.Client = initnodetest.Bridged(r.store, wrap)
				for {
					c.Settle(t)
					result, err := r.guard.Reconcile(ctx, reconcile.Request{NamespacedName: c.Key()})
					if err != nil || result.RequeueAfter == resync {
						return err
					}
				}
			},
			Meddle: c.Meddle(t),
			State: func() summary {
				testkit.Equal(t, c.Settle(t), summary{Machines: "a b p", Marked: "p"})
				testkit.Equal(t, len(c.Restarts()), 3)
				r.restart(Reconciler{Act: true, Prefer: initnode.Preference{Kind: "CustomMachine"}})
				testkit.Equal(t, r.once(c).Round(time.Hour), time.Hour) // the cooldown was not lost
				return c.Settle(t)
			},
		}
	})
}

// The fixture is a cluster that the first release's guard had just pinned.
func TestItFinishesAMoveThatTheFirstReleaseBegan(t *testing.T) {
	r := newRig(t, Reconciler{Act: true, Cooldown: 200 * 365 * 24 * time.Hour})
	kubetest.Create(t, r.store, kubetest.Objects(t, testkit.File(t, "testdata/v1/moving.json"))...)
	c := &initnodetest.Rancher{Client: r.store, Cluster: initnodetest.Small("ns", "c")}
	testkit.Equal(t, c.Summary(t).Leftovers, []string{"move record", "machine ID of p"})
	testkit.Equal(t, r.settle(c), summary{Machines: "a b p", Marked: "p"})
	testkit.Lacks(t, r.reasons(), "UnreadableRecord")

	r.restart(Reconciler{Act: true, Cooldown: r.guard.Cooldown, Prefer: initnode.Preference{Kind: "CustomMachine"}})
	r.once(c)
	testkit.Equal(t, r.reasons(), "MoveDeferred")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, r := range []Reconciler{
		{Prefer: initnode.Preference{Machine: "m"}}, {Prefer: initnode.Preference{Selector: "a in"}},
		{RancherVersion: "latest"}, {Cooldown: -1},
	} {
		testkit.ErrorIs(t, r.SetupWithManager(nil), daytwo.ErrInvalidInput)
	}
}
