package rancherapi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi"
)

const orderLabel = "daytwo.io/rollout-order"

// upgrading returns n healthy clusters, c0 and so on, and a declaration that upgrades them all.
func upgrading(t testkit.T, n int) (s rancherapi.Snapshot, d rancherapi.Declaration) {
	s, one := live(t, ""), declare(t, "")
	s.Clusters, s.MachineConfigs, s.Machines = nil, nil, nil
	for i := range n {
		c := *one.Clusters[0].DeepCopy()
		c.Name, c.Labels = fmt.Sprint("c", i), map[string]string{"managed-by": "git"}
		for j, config := range one.MachineConfigs {
			config.Name += "-" + c.Name
			c.Pools()[j].MachineConfigRef = config.Ref()
			s.MachineConfigs, d.MachineConfigs = append(s.MachineConfigs, config), append(d.MachineConfigs, *config.DeepCopy())
		}
		d.Clusters = append(d.Clusters, *c.DeepCopy())
		d.Clusters[i].Spec.KubernetesVersion = "v1.31.1+rke2r1"
		c.Status = rancherapi.ClusterStatus{Ready: true, Conditions: rancherapi.Conditions{{Type: "Updated", Status: "True"}, {Type: "Ready", Status: "True"}}}
		s.Clusters = append(s.Clusters, c)
	}
	return s, d
}

func wavesOf(p rancherapi.ApplyPlan) string {
	var waves []string
	for _, wave := range p.Waves {
		waves = append(waves, strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(wave.Clusters)), " "), "fleet-default/", ""))
	}
	return strings.Join(waves, " | ")
}

func TestWaves(t *testing.T) {
	type world struct {
		s rancherapi.Snapshot
		d rancherapi.Declaration
		o *rancherapi.ApplyOptions
	}
	sick := func(w world) { w.s.Clusters[0].Status.Conditions[0].Status = "Unknown" }
	for name, c := range map[string]struct {
		edit  func(world)
		waves string
		code  daytwo.Code
	}{
		"by name":     {func(world) {}, "c0 | c1 c2 | c3", ""},
		"by default":  {func(w world) { w.o.Concurrency = 0 }, "c0 | c1 | c2 | c3", ""},
		"all at once": {func(w world) { *w.o = rancherapi.ApplyOptions{AllAtOnce: true} }, "", ""},
		"by label": {func(w world) {
			w.d.Clusters[3].Labels[orderLabel], w.d.Clusters[0].Labels[orderLabel], w.d.Clusters[1].Labels[orderLabel] = "9", "100", "100"
		}, "c3 | c2 | c0 c1", ""},
		"a bad label":      {func(w world) { w.d.Clusters[0].Labels[orderLabel] = "first" }, "c0 | c1 c2 | c3", rancherapi.CodeInvalidValue},
		"never ready":      {func(w world) { w.s.Clusters[0].Status.Ready = false }, "c1 | c2 c3", ""},
		"unhealthy before": {sick, "c0 | c1 c2 | c3", rancherapi.CodeUnhealthy},
		"an excused canary proves nothing": {func(w world) {
			sick(w)
			w.o.Allow = []daytwo.Allowance{{Code: rancherapi.CodeUnhealthy}}
		}, "c0 | c1 | c2 c3", rancherapi.CodeUnhealthy},
		"nor does a paused one": {func(w world) { w.d.Clusters[0].Pools()[1].Paused = true }, "c0 | c1 | c2 c3", ""},
		"resuming a pool queues": {func(w world) {
			w.s.Clusters[0].Pools()[1].Paused, w.s.Clusters[0].Spec.KubernetesVersion = true, "v1.31.1+rke2r1"
		}, "c0 | c1 c2 | c3", rancherapi.CodePaused},
		"manifests queue, and labels do not": {func(w world) {
			for i := range w.d.Clusters {
				w.d.Clusters[i].Spec.KubernetesVersion, w.d.Clusters[i].Labels["team"] = w.s.Clusters[i].Spec.KubernetesVersion, "web"
			}
			w.d.Clusters[1].Spec.RKEConfig.ChartValues = rancherapi.Values{"rke2-canal": map[string]any{"mtu": "1400"}}
			w.d.Clusters[3].Spec.RKEConfig.AdditionalManifest = "kind: Namespace"
		}, "c1 | c3", ""},
		"a shared config": {func(w world) {
			w.s.Clusters[2].Pools()[1].MachineConfigRef.Name, w.d.Clusters[2].Pools()[1].MachineConfigRef.Name = "workers-c0", "workers-c0"
			w.d.MachineConfigs[1].Fields["rootSize"] = "99"
		}, "c1 | c0 c2 | c3", rancherapi.CodeSharedChange},
	} {
		t.Run(name, func(t *testing.T) {
			s, d := upgrading(t, 4)
			o := rancherapi.ApplyOptions{Concurrency: 2}
			c.edit(world{s, d, &o})
			p, err := rancherapi.PlanApply(s, d, o)
			testkit.NoError(t, err)
			testkit.Equal(t, wavesOf(p), c.waves)
			testkit.Equal(t, p.Has(c.code), c.code != "")
			testkit.Equal(t, p.Has(rancherapi.CodeUnhealthy), c.code == rancherapi.CodeUnhealthy)
		})
	}
}

func TestWavesHoldEachDisturbedClusterOnceInOrderAndSurviveAReplan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, d := upgrading(t, rapid.IntRange(2, 5).Draw(t, "clusters"))
		orders := map[string]int{}
		for i, c := range d.Clusters {
			if order := rapid.IntRange(0, 3).Draw(t, "order"); order == 0 {
				d.Clusters[i].Spec = s.Clusters[i].Spec
			} else {
				c.Labels[orderLabel], orders[c.Key().String()] = fmt.Sprint(order), order
			}
		}
		o := rancherapi.ApplyOptions{Concurrency: rapid.IntRange(1, 3).Draw(t, "concurrency"), SnapshotFirst: rapid.Bool().Draw(t, "snapshot")}
		p, err := rancherapi.PlanApply(s, d, o)
		testkit.NoError(t, err)
		last, most, objects := 0, 1, []string{}
		for _, wave := range p.Waves {
			testkit.Between(t, len(wave.Clusters), 1, most)
			order := orders[wave.Clusters[0]]
			testkit.Between(t, order, max(last, 1), 3)
			for _, cluster := range wave.Clusters {
				testkit.Equal(t, orders[cluster], order)
				delete(orders, cluster)
			}
			last, most, objects = order, o.Concurrency, append(objects, wave.Objects...)
		}
		testkit.Equal(t, orders, map[string]int{})
		steps := []string{}
		for _, step := range p.Steps {
			steps = append(steps, step.Object)
		}
		testkit.Equal(t, slices.Compact(steps), objects)
		s.Clusters, p.Declaration.Clusters = rapid.Permutation(s.Clusters).Draw(t, "live"), rapid.Permutation(d.Clusters).Draw(t, "declared")
		again, err := rancherapi.Replan(s, p)
		testkit.NoError(t, err)
		testkit.Equal(t, testkit.JSON(t, again), testkit.JSON(t, p))
	})
}

// spared are the clusters that neither a prune nor an export of all takes.
var spared = map[string]func(*rancherapi.Cluster){
	"Rancher runs in it": func(c *rancherapi.Cluster) { c.Name = "local" },
	"imported or hosted": func(c *rancherapi.Cluster) { c.Spec.RKEConfig = nil },
	"Fleet": func(c *rancherapi.Cluster) {
		c.Annotations = map[string]string{"objectset.rio.cattle.io/id": "default-sites"}
	},
	"Helm":            func(c *rancherapi.Cluster) { c.Annotations = map[string]string{"meta.helm.sh/release-name": "c1"} },
	"Helm owns":       func(c *rancherapi.Cluster) { c.Labels["app.kubernetes.io/managed-by"] = "Helm" },
	"the Site s owns": func(c *rancherapi.Cluster) { c.OwnerReferences = []metav1.OwnerReference{{Kind: "Site", Name: "s"}} },
}

func TestPruningAndExportingTakeTheSameClusters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, d := upgrading(t, 2)
		d.Clusters, d.MachineConfigs, d.Prune = d.Clusters[:1], d.MachineConfigs[:2], "managed-by in (git)"
		why := rapid.SampledFrom([]string{"", "", "Rancher runs in it", "imported or hosted", "Fleet", "Helm", "Helm owns", "the Site s owns"}).Draw(t, "why")
		if why != "" {
			spared[why](&s.Clusters[1])
		}
		matches, beside := rapid.Bool().Draw(t, "matches"), rapid.Bool().Draw(t, "beside")
		if !matches {
			s.Clusters[1].Labels["managed-by"] = "hand"
		}
		if !beside {
			s.Clusters[1].Namespace, s.Clusters[1].Name = "fleet-other", strings.Replace(s.Clusters[1].Name, "c1", "c0", 1)
		}
		p, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{Allow: []daytwo.Allowance{{Code: rancherapi.CodeDeletesMachines}, {Code: "deletescluster"}}})
		testkit.NoError(t, err)
		pruned := matches && beside && why == ""
		testkit.Equal(t, []bool{p.Steps[len(p.Steps)-1].Action == rancherapi.ActionDelete, p.Err() != nil, p.Has(rancherapi.CodeNotPruned)},
			[]bool{pruned, pruned, matches && !pruned})
		exported, err := rancherapi.ExportFleet(s, d.Prune, rancherapi.ExportOptions{})
		testkit.NoError(t, err)
		names, want := []string{}, []string{"c0.yaml"}
		for _, file := range exported.Files {
			names = append(names, file.Name)
		}
		if matches && why == "" {
			want = append(want, map[bool]string{true: "c1.yaml", false: "fleet-other_c0.yaml"}[beside])
		} else if matches {
			testkit.Contains(t, p.String(), why)
			testkit.Contains(t, exported.String(), why)
		}
		testkit.Equal(t, names, want)
	})
}

func TestPruningRefusesToTakeEverything(t *testing.T) {
	s, d := upgrading(t, 2)
	for _, d.Prune = range []string{" ", "!keep", "env!=prod", "env notin (prod),!keep", "a=b=c"} {
		_, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "selector")
	}
	d.Clusters, d.Prune = nil, "managed-by=git"
	_, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "has no cluster")
}

func TestAChartThatWeAppliedIsOursToPrune(t *testing.T) {
	s, d := upgrading(t, 2)
	d.Clusters[1].Labels["app.kubernetes.io/managed-by"] = "Helm"
	s.Clusters = plan(t, s, d).Desired.Clusters
	d.Clusters, d.Prune = d.Clusters[:1], "managed-by=git"
	testkit.Contains(t, plan(t, s, d).String(), "DeletesCluster  Cluster/fleet-default/c1", "is still declared", "1 to delete, 1 unchanged")
}

func TestAnUnreadableRecordOfLabelsIsKept(t *testing.T) {
	s, d := upgrading(t, 1)
	s.Clusters[0].Annotations, d.Clusters[0].Labels = map[string]string{"daytwo.io/declared": `{"version":2,"labels":["managed-by"]}`}, nil
	p := plan(t, s, d)
	testkit.Equal(t, p.Has(rancherapi.CodeUnreadableRecord), true)
	testkit.Equal(t, p.Desired.Clusters[0].ObjectMeta, s.Clusters[0].ObjectMeta)
}

func TestListLooksPastTheReadyThatLatches(t *testing.T) {
	s, _ := upgrading(t, 4)
	s.Clusters[1].Status.Conditions[0] = rancherapi.Condition{Type: "Updated", Status: "Unknown", Message: "waiting for probes: etcd"}
	s.Clusters[2].Status.Conditions = append(s.Clusters[2].Status.Conditions, rancherapi.Condition{Type: "Connected", Status: "False"})
	for i, c := range s.Clusters {
		c.Spec.RKEConfig.MachinePools = nil
		m := rancherapi.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "m-" + c.Name,
			Labels: map[string]string{"cluster.x-k8s.io/cluster-name": c.Name}}, Status: rancherapi.MachineStatus{Phase: "Running"}}
		if i == 3 {
			m.Status.Conditions = rancherapi.Conditions{{Type: "NodeHealthy", Status: "False"}}
		}
		s.Machines = append(s.Machines, m)
	}
	listing, err := rancherapi.List(s, "")
	testkit.NoError(t, err)
	testkit.Contains(t, listing.String(), `CLUSTER           VERSION         READY  MACHINES  WAITS FOR
fleet-default/c0  v1.30.5+rke2r1  yes    1/1
fleet-default/c1  v1.30.5+rke2r1  no     1/1       probes: etcd
fleet-default/c2  v1.30.5+rke2r1  no     1/1       its agent to connect to Rancher
fleet-default/c3  v1.30.5+rke2r1  no     0/1       1 of 1 nodes to be healthy, such as that of the Machine m-c3
`)
	testkit.Equal(t, len(listing.Findings), 3)
}

func TestAFolderGivesEveryErrorAtOnce(t *testing.T) {
	const head = "apiVersion: provisioning.cattle.io/v1\nkind: Cluster\n"
	file := func(name, text string) daytwo.File { return daytwo.File{Name: name, Data: []byte(text)} }
	good := file("good.yaml", head+"metadata: {name: good}\nspec: {kubernetesVersion: v1, rkeConfig: {}}")
	_, err := rancherapi.DecodeDeclaration(file("cut.yaml", "a: [b"), file("empty.yaml", ""), good,
		file("typo.yaml", head+"metadata: {name: one}\nspec: {rkeConfg: {}}\n---\n"+head+"metadata: {name: two}"),
		file("twice.yaml", head+"metadata: {name: good, namespace: fleet-default}\nspec: {}"))
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "cut.yaml", "empty.yaml", "typo.yaml:1", "Cluster/one", "Cluster/two",
		"twice.yaml:1: it is declared twice, first at good.yaml:1")
	d, err := rancherapi.DecodeDeclaration(good, text(base))
	testkit.NoError(t, err)
	testkit.Contains(t, plan(t, rancherapi.Snapshot{}, d).String(), "in good.yaml:1")
}
