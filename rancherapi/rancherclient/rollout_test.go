package rancherclient_test

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const oldVersion, newVersion, stuckAt = "v1.30.5+rke2r1", "v1.31.1+rke2r1", "probes: kubelet"

func (r *rig) withSites(n int) *rig {
	r.write(sites(n, oldVersion))
	for i := range n {
		testkit.NoError(r.t, r.fake.RegisterNode(site(i), allRoles))
	}
	r.fake.Settle()
	return r.as(r.token)
}

func planWith(ctx context.Context, client *rancherclient.Client, d rancherapi.Declaration, o rancherapi.ApplyOptions) (rancherapi.ApplyPlan, error) {
	s, err := client.Observe(ctx, d)
	if err != nil {
		return rancherapi.ApplyPlan{}, err
	}
	return rancherapi.PlanApply(s, d, o)
}

func (r *rig) planWith(d rancherapi.Declaration, o rancherapi.ApplyOptions) rancherapi.ApplyPlan {
	r.t.Helper()
	plan, err := planWith(r.ctx, r.Client, d, o)
	testkit.NoError(r.t, err)
	return plan
}

// having names the objects of a kind that have the value at the path.
func (r *rig) having(kind string, value string, path ...string) (names []string) {
	for _, object := range r.fake.Objects(kind) {
		if tree.Get[string](object, path...) == value {
			names = append(names, tree.Get[string](object, "metadata", "name"))
		}
	}
	return names
}

func (r *rig) upgraded() []string {
	return r.having("Cluster", newVersion, "spec", "kubernetesVersion")
}

// stalls applies a plan until it has polled a cluster far more often than a healthy one takes.
func (r *rig) stalls(plan rancherapi.ApplyPlan, at types.NamespacedName, says ...string) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	looks := 0
	client := connect(r.t, http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		if strings.HasSuffix(q.URL.Path, "/clusters/"+at.Name) {
			if looks++; looks > 40 {
				cancel()
			}
		}
		r.fake.ServeHTTP(w, q)
	}), r.token, r.recorder.Wrap)
	err := client.Apply(ctx, plan)
	testkit.ErrorIs(r.t, err, context.Canceled)
	testkit.Contains(r.t, testkit.ErrorAs[*daytwo.ApplyError](r.t, err).Error(), append(says, at.Name)...)
}

func TestThirtyClustersRollOutInWaves(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded).withSites(30)
	r.fake.SetLag(6)
	plan := r.planWith(sites(30, newVersion), rancherapi.ApplyOptions{Concurrency: 8})
	var sizes []int
	before := map[string]int{} // how many clusters must have arrived when one is written
	for _, wave := range plan.Waves {
		arrived := len(before)
		for _, cluster := range wave.Clusters {
			before[path.Base(cluster)] = arrived
		}
		sizes = append(sizes, len(wave.Clusters))
	}
	testkit.Equal(t, sizes, []int{1, 8, 8, 8, 5})
	most := 0
	client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		if q.Method == http.MethodPut {
			arrived := len(r.having("RKEControlPlane", newVersion, "status", "appliedSpec", "kubernetesVersion"))
			testkit.Between(t, arrived, before[path.Base(q.URL.Path)], 30)
			most = max(most, len(r.upgraded())+1-arrived)
		}
		r.fake.ServeHTTP(w, q)
	}), r.token, r.recorder.Wrap)
	testkit.NoError(t, client.Apply(r.ctx, plan))
	testkit.Between(t, most, 2, 8)
	testkit.Equal(t, len(r.having("RKEControlPlane", newVersion, "status", "appliedSpec", "kubernetesVersion")), 30)
}

func TestAClusterThatNeverGetsHealthyStopsEveryRun(t *testing.T) {
	t.Parallel()
	r, d, o := newRig(t, ranchertest.Recorded).withSites(30), sites(30, newVersion), rancherapi.ApplyOptions{Concurrency: 3}
	r.fake.SetStuck(site(2), stuckAt)
	first := r.planWith(d, o)
	for _, plan := range []func() rancherapi.ApplyPlan{
		func() rancherapi.ApplyPlan { return first }, func() rancherapi.ApplyPlan { return first },
		func() rancherapi.ApplyPlan { return r.planWith(d, o) },
	} {
		r.stalls(plan(), site(2), stuckAt, "--allow Unhealthy=")
		testkit.Equal(t, r.upgraded(), []string{"site-00", "site-01", "site-02", "site-03"})
		testkit.Equal(t, len(r.recorder.Writes()), 4)
	}
	testkit.Contains(t, r.planWith(d, o).String(), "Unhealthy  Cluster/fleet-default/site-02")
	o.Concurrency, o.Allow = 30, []daytwo.Allowance{{Code: rancherapi.CodeUnhealthy, Object: "fleet-default/site-02"}}
	testkit.NoError(t, r.Apply(r.ctx, r.planWith(d, o)))
	testkit.Equal(t, len(r.upgraded()), 30)
	// The first plan has nothing left to write, and has not succeeded.
	r.stalls(first, site(2))
	r.fake.SetStuck(site(2), "")
	testkit.NoError(t, r.Apply(r.ctx, first))
}

func TestARolloutThatIsStuckAtItsLastClusterFailsEveryRerun(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded).withSites(2), sites(2, newVersion)
	r.write(sites(1, newVersion))
	r.fake.SetStuck(site(1), stuckAt)
	r.stalls(r.plan(d), site(1), stuckAt)
	again := r.plan(d)
	testkit.Equal(t, []bool{again.Empty(), again.Has(rancherapi.CodeUnhealthy)}, []bool{true, true})
	r.stalls(again, site(1), stuckAt)
	testkit.NoError(t, r.Apply(r.ctx, r.plan(d, rancherapi.CodeUnhealthy)))
	r.fake.SetStuck(site(1), "")
	r.apply(d)
}

func TestAnAllowanceWithoutANameDoesNotExcuseWhatTheRolloutBreaks(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded).withSites(2)
	plan := r.plan(sites(2, newVersion), rancherapi.CodeUnhealthy)
	r.fake.SetStuck(site(0), stuckAt)
	for range 2 {
		r.stalls(plan, site(0))
		testkit.Equal(t, r.upgraded(), []string{"site-00"})
	}
}

func TestNewChartValuesMustStayHealthyForAWhile(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded).withSites(2), sites(2, oldVersion)
	for _, c := range d.Clusters {
		c.Spec.RKEConfig.ChartValues = rancherapi.Values{"rke2-canal": map[string]any{"flannel": map[string]any{"iface": "eth1"}}}
	}
	plan := r.plan(d)
	for range 2 { // stalls gives up before that while is over
		r.stalls(plan, site(0), "to stay ready")
		testkit.Equal(t, len(r.recorder.Writes()), 1)
	}
	testkit.NoError(t, r.Apply(r.ctx, plan))
	testkit.Equal(t, len(r.recorder.Writes()), 2)
}

func TestARerunDoesNotTrustTheConditionsOfAClusterThatWasJustChanged(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(rancherapi.Declaration, int){
		"config": func(d rancherapi.Declaration, i int) {
			d.Clusters[i].Spec.RKEConfig.MachineGlobalConfig["tls-san"] = []string{"api.example.com"}
		},
		"machine config": func(d rancherapi.Declaration, i int) { d.MachineConfigs[2*i+1].Fields["rootSize"] = "99" },
		"pool labels":    func(d rancherapi.Declaration, i int) { d.Clusters[i].Pools()[1].Labels["a"] = "b" },
	} {
		t.Run(name, func(t *testing.T) {
			r, d := newRig(t, ranchertest.Recorded), fleet(t, 2)
			r.write(d)
			r.fake.SetLag(1_000_000)
			edit(d, 0)
			testkit.NoError(t, r.Apply(r.ctx, r.planWith(d, rancherapi.ApplyOptions{AllAtOnce: true, Allow: allow(rancherapi.CodeReplacesMachines)})))
			r.edit("Cluster", func(c tree.Map) {
				c["status"].(tree.Map)["observedGeneration"] = tree.Get[int64](c, "metadata", "generation")
			})
			edit(d, 1)
			r = r.as(r.token)
			plan := r.plan(d, rancherapi.CodeReplacesMachines)
			testkit.Equal(t, plan.Has(rancherapi.CodeUnhealthy), false)
			r.stalls(plan, types.NamespacedName{Name: "shop-0"})
			testkit.Equal(t, len(r.recorder.Writes()), 0)
		})
	}
}

func TestOnlyDisturbedClustersQueue(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded).withSites(3), sites(4, newVersion)
	d.Clusters[2].Spec.KubernetesVersion, d.Clusters[2].Labels["team"] = oldVersion, "web"
	r.fake.SetStuck(site(0), stuckAt)
	r.stalls(r.plan(d), site(0))
	testkit.Equal(t, r.upgraded(), []string{"site-00", "site-03"})
	testkit.Equal(t, r.having("Cluster", "web", "metadata", "labels", "team"), []string{"site-02"})
	testkit.NoError(t, r.Apply(r.ctx, r.planWith(d, rancherapi.ApplyOptions{AllAtOnce: true})))
	testkit.Equal(t, r.upgraded(), []string{"site-00", "site-01", "site-03"})
}

func TestAMachineConfigWaitsForItsClustersWave(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), fleet(t, 2)
	r.write(d)
	d.MachineConfigs[1].Fields["rootSize"], d.MachineConfigs[3].Fields["rootSize"] = "99", "99"
	canary := types.NamespacedName{Name: "shop-0"}
	r.fake.SetStuck(canary, stuckAt)
	for range 2 {
		r.stalls(r.plan(d, rancherapi.CodeReplacesMachines), canary)
		testkit.Equal(t, r.having("Amazonec2Config", "99", "rootSize"), []string{"shop-workers-0"})
	}
	r.fake.SetStuck(canary, "")
	r.apply(d, rancherapi.CodeReplacesMachines)
}

func TestAStoredPlanKeepsItsOrderAndOneWithoutWavesGetsThem(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*rig, *rancherapi.ApplyPlan){
		"site-00": func(r *rig, _ *rancherapi.ApplyPlan) {
			r.edit("Cluster", func(c tree.Map) { setMeta(c, "labels", "daytwo.io/rollout-order", "99") })
		},
		"site-01": func(r *rig, plan *rancherapi.ApplyPlan) {
			r.edit("Cluster", func(c tree.Map) { setMeta(c, "labels", "daytwo.io/rollout-order", "99") })
			plan.Waves, plan.Summary, plan.Targets = nil, nil, nil
		},
	} {
		r, d := newRig(t, ranchertest.Recorded).withSites(2), sites(2, newVersion)
		plan := stored(t, r.plan(d))
		plan.Declaration = d
		change(r, &plan)
		r.fake.SetStuck(types.NamespacedName{Name: want}, stuckAt)
		r.stalls(plan, types.NamespacedName{Name: want})
		testkit.Equal(t, r.upgraded(), []string{want})
	}
}

func TestTheSnapshotIsDoneBeforeTheVersionChanges(t *testing.T) {
	t.Parallel()
	r, d, o := newRig(t, ranchertest.Recorded).withSites(2), sites(2, newVersion), rancherapi.ApplyOptions{SnapshotFirst: true}
	r.fake.SetStuck(site(0), stuckAt)
	for range 2 {
		r.stalls(r.planWith(d, o), site(0))
		testkit.Equal(t, []int{len(r.recorder.Writes()), len(r.upgraded())}, []int{1, 0})
	}
	r.fake.SetStuck(site(0), "")
	testkit.NoError(t, r.Apply(r.ctx, r.planWith(d, o)))
	testkit.Equal(t, r.names("ETCDSnapshot"), []string{"site-00-on-demand-1", "site-01-on-demand-1"})
	// The same upgrade, after a way back, needs a new one.
	r.write(sites(1, oldVersion), rancherapi.CodeVersionJump)
	testkit.NoError(t, r.Apply(r.ctx, r.planWith(sites(1, newVersion), o)))
	testkit.Equal(t, r.names("ETCDSnapshot"), []string{"site-00-on-demand-1", "site-00-on-demand-2", "site-01-on-demand-1"})
}

func TestAFailedSnapshotStopsTheUpgradeAndIsTakenAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded).withSites(1)
	plan := r.planWith(sites(1, newVersion), rancherapi.ApplyOptions{SnapshotFirst: true})
	failing := connect(t, http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		if plane := r.stored("RKEControlPlane"); tree.Get[string](plane, "status", "etcdSnapshotCreatePhase") == "Finished" {
			plane["status"].(tree.Map)["etcdSnapshotCreatePhase"] = "Failed"
			r.fake.Put(plane)
		}
		r.fake.ServeHTTP(w, q)
	}), r.token, r.recorder.Wrap)
	testkit.Contains(t, testkit.ErrorAs[*daytwo.ApplyError](t, failing.Apply(r.ctx, plan)).Error(), "snapshot of Cluster/fleet-default/site-00 failed")
	testkit.Equal(t, len(r.upgraded()), 0)
	testkit.NoError(t, r.Apply(r.ctx, plan))
	testkit.Equal(t, []int{len(r.names("ETCDSnapshot")), len(r.upgraded())}, []int{2, 1})
}

func TestAStandardUserRollsOutOnEveryProfile(t *testing.T) {
	t.Parallel()
	for _, version := range profiles {
		r := newRig(t, version).standardUser().withSites(2)
		r.fake.SetStuck(site(0), stuckAt)
		r.stalls(r.plan(sites(2, newVersion)), site(0))
		testkit.Equal(t, r.upgraded(), []string{"site-00"})
		r.fake.SetStuck(site(0), "")
		r.apply(sites(2, newVersion))
	}
}

// sweepFleet also requires, in every run, that no cluster is written before the one ahead of it has arrived.
func sweepFleet(t *testing.T, live int, d rancherapi.Declaration, o rancherapi.ApplyOptions) {
	faults.Sweep(t, func(t *testing.T) faults.World[tree.Map] {
		r := newRig(t, ranchertest.Recorded).withSites(live)
		r.fake.SetLag(2)
		guard := http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
			if q.Method != http.MethodGet && !strings.HasSuffix(q.URL.Path, "site-00") &&
				!slices.Contains(r.having("RKEControlPlane", newVersion, "status", "appliedSpec", "kubernetesVersion"), "site-00") {
				t.Errorf("%s %s came before the canary had arrived", q.Method, q.URL.Path)
			}
			r.fake.ServeHTTP(w, q)
		})
		return faults.World[tree.Map]{State: r.state, Meddle: r.meddle, Varies: true, Run: func(ctx context.Context, wrap faults.Wrap) error {
			client, err := rancherclient.New(rancherclient.Options{URL: "http://127.0.0.1", Token: r.token, PollInterval: time.Microsecond,
				WrapTransport: func(http.RoundTripper) http.RoundTripper { return wrap(direct{guard}) }})
			testkit.NoError(t, err)
			plan, err := planWith(ctx, client, d, o)
			if err != nil {
				return err
			}
			return client.Apply(ctx, plan)
		}}
	})
}

func TestFaultsWhileRollingOut(t *testing.T) {
	t.Parallel()
	sweepFleet(t, 2, sites(2, newVersion), rancherapi.ApplyOptions{SnapshotFirst: true})
}

func TestASelectorThatCannotBeParsedIsNotAnEmptyFleet(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	withShop(r)
	if s, err := r.ObserveFleet(r.ctx, "env in prod"); !errors.Is(err, daytwo.ErrInvalidInput) {
		t.Errorf("got %d clusters and the error %v", len(s.Clusters), err)
	}
}
