package nodeprops_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

// Few keys and values, so that sources collide. Rules may name the foreign
// keys, and never name "hand".
var (
	foreignKeys = list("topology.kubernetes.io/zone", "node.cluster.x-k8s.io/tier", "node.kubernetes.io/not-ready", "hand")
	labelKeys   = list("a", "b", exclude, controlPlane, foreignKeys[0], foreignKeys[1])
	taintKeys   = list("a", controlPlane, foreignKeys[2])
	nodeNames   = list("n0", "n1", "n2")
)

// values makes a new generator, since parallel tests cannot share one.
func values() *rapid.Generator[string] { return rapid.SampledFrom(list("", "1", "2")) }

func someOf(keys ...string) *rapid.Generator[map[string]string] {
	return rapid.MapOfN(rapid.SampledFrom(keys), values(), 0, 3)
}

func someTaints(keys ...string) *rapid.Generator[[]corev1.Taint] {
	return rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) corev1.Taint {
		return corev1.Taint{
			Key: rapid.SampledFrom(keys).Draw(t, "key"), Value: values().Draw(t, "value"),
			Effect: rapid.SampledFrom([]corev1.TaintEffect{"NoSchedule", "NoExecute"}).Draw(t, "effect"),
		}
	}), 0, 3, func(t corev1.Taint) string { return t.Key + string(t.Effect) })
}

func drawNode(t *rapid.T, name string) corev1.Node {
	node := nodetest.Bare(name)
	node.UID, node.CreationTimestamp = types.UID(name+values().Draw(t, "uid")), metav1.NewTime(born)
	node.Status.NodeInfo.KubeletVersion = rapid.SampledFrom(list("v1.23.6", "v1.24.3", "v1.34.3", "v1.30.5+rke2r1")).Draw(t, "version")
	node.Labels = someOf(append(labelKeys, "hand")...).Draw(t, "labels")
	node.Annotations = someOf("a", "hand", criSocket).Draw(t, "annotations")
	node.Spec.Taints = someTaints(append(taintKeys, "hand")...).Draw(t, "taints")
	return *node
}

func drawCluster(t *rapid.T) nodeprops.Snapshot {
	s := nodeprops.Snapshot{Records: &corev1.ConfigMap{}}
	withMachines := rapid.Bool().Draw(t, "machines")
	for _, name := range nodeNames {
		s.Nodes = append(s.Nodes, drawNode(t, name))
		if !withMachines {
			s.Nodes[len(s.Nodes)-1].Annotations["cluster.x-k8s.io/labels-from-machine"] = foreignKeys[1]
			continue
		}
		s.Machines = append(s.Machines, nodeprops.Machine{
			Namespace: "ns", Name: name, ClusterName: "c", ProviderID: "test://" + name, Created: born, Controlled: true,
			Labels: with(someOf("a", "cluster.x-k8s.io/control-plane", controlPlane).Draw(t, "labels"), map[string]string{foreignKeys[1]: "1"}),
			Registration: rapid.SampledFrom([]*nodeprops.Registration{
				nil, {}, {Taints: someTaints(taintKeys...).Draw(t, "registered")},
			}).Draw(t, "registration"),
		})
	}
	return s
}

func drawOptions(t *rapid.T) nodeprops.SyncOptions {
	o := nodeprops.SyncOptions{
		Rules: &nodeprops.Rules{}, SkipBlocked: true, Remediate: true,
		Confirm: rapid.SliceOfN(rapid.SampledFrom(nodeNames), 0, 1).Draw(t, "confirm"),
		Now:     born.Add(rapid.SampledFrom([]time.Duration{time.Minute, time.Hour}).Draw(t, "age")),
	}
	if rapid.Bool().Draw(t, "evict") {
		o.Allow = []daytwo.Allowance{{Code: nodeprops.CodeEvictingTaint}}
	}
	for i := range rapid.IntRange(0, 3).Draw(t, "rules") {
		rule := nodeprops.Rule{
			Name: fmt.Sprint("r", i), Labels: someOf(labelKeys...).Draw(t, "labels"), Annotations: someOf("a").Draw(t, "annotations"),
			OmitDefaults: rapid.SliceOfN(rapid.SampledFrom(list(exclude, controlPlane)), 0, 1).Draw(t, "omit"),
		}
		selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key:      rapid.SampledFrom(labelKeys).Draw(t, "on"),
			Operator: rapid.SampledFrom([]metav1.LabelSelectorOperator{"Exists", "DoesNotExist"}).Draw(t, "operator"),
		}}}
		rule.Selector = rapid.SampledFrom([]*metav1.LabelSelector{nil, selector}).Draw(t, "selector")
		rule.MachineSelector = rapid.SampledFrom([]*metav1.LabelSelector{nil, nil, selector}).Draw(t, "machineSelector")
		for _, taint := range someTaints(taintKeys...).Draw(t, "taints") {
			rule.Taints = append(rule.Taints,
				nodeprops.RuleTaint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect, Once: rapid.Bool().Draw(t, "once")})
		}
		o.Rules.Rules = append(o.Rules.Rules, rule)
	}
	return o
}

// histories runs check on each sync of a cluster whose rules change and whose
// Nodes are replaced in between.
func histories(t *testing.T, check func(t *rapid.T, w *world, plan nodeprops.SyncPlan)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t, Snapshot: drawCluster(t)}
		for range 3 {
			w.options = drawOptions(t)
			plan := w.plan()
			check(t, w, plan)
			w.Snapshot = applied(w.Snapshot, plan)
			if i := rapid.IntRange(-1, 2).Draw(t, "replace"); i >= 0 {
				synced := w.Nodes[i].Annotations["cluster.x-k8s.io/labels-from-machine"]
				w.Nodes[i] = drawNode(t, nodeNames[i])
				w.Nodes[i].Annotations["cluster.x-k8s.io/labels-from-machine"] = synced
			}
		}
	})
}

func TestApplyThenPlanIsEmpty(t *testing.T) {
	histories(t, func(t *rapid.T, w *world, _ nodeprops.SyncPlan) { (&world{t, w.Snapshot, w.options}).sync() })
}

func TestForeignKeysNeverChange(t *testing.T) {
	foreign := func(node corev1.Node) []string {
		all := append(nodetest.Labels(&node), nodetest.Taints(&node)...)
		all = append(all, "hand"+node.Annotations["hand"])
		return slices.DeleteFunc(all, func(text string) bool {
			return !slices.ContainsFunc(foreignKeys, func(key string) bool { return strings.HasPrefix(text, key) })
		})
	}
	histories(t, func(t *rapid.T, w *world, plan nodeprops.SyncPlan) {
		for i, after := range applied(w.Snapshot, plan).Nodes {
			testkit.Equal(t, foreign(after), foreign(w.Nodes[i]))
		}
	})
}

func TestOrderDoesNotMatterAndInputsAreUntouched(t *testing.T) {
	histories(t, func(t *rapid.T, w *world, plan nodeprops.SyncPlan) {
		shuffled := &world{t, testkit.ViaJSON(t, w.Snapshot), testkit.ViaJSON(t, w.options)}
		shuffled.Nodes = rapid.Permutation(shuffled.Nodes).Draw(t, "nodes")
		slices.Reverse(shuffled.Machines)
		slices.Reverse(shuffled.options.Rules.Rules)
		for _, rule := range shuffled.options.Rules.Rules {
			slices.Reverse(rule.Taints)
		}
		before := testkit.JSON(t, shuffled.Snapshot) + testkit.JSON(t, shuffled.options)
		other := testkit.ViaJSON(t, shuffled.plan())
		testkit.Equal(t, testkit.JSON(t, shuffled.Snapshot)+testkit.JSON(t, shuffled.options), before)
		other.Options = plan.Options
		testkit.Equal(t, testkit.JSON(t, other), testkit.JSON(t, plan))
	})
}

func TestEveryResultIsAValidNode(t *testing.T) {
	histories(t, func(t *rapid.T, _ *world, plan nodeprops.SyncPlan) {
		for _, node := range plan.Nodes {
			wantValid(t, node)
		}
	})
}

func TestRoleLabelNeedsARecordOrAConfirmation(t *testing.T) {
	hasRole := func(n corev1.Node) bool { return sets.KeySet(n.Labels).HasAny(controlPlane, master) }
	histories(t, func(t *rapid.T, w *world, plan nodeprops.SyncPlan) {
		for i, after := range applied(w.Snapshot, plan).Nodes {
			record := w.Records.Data[after.Name]
			if w.Machines != nil {
				record = w.Machines[i].Annotations[nodeprops.RecordAnnotation]
			}
			vouched := strings.Contains(record, `"marked":true`) || slices.Contains(w.options.Confirm, after.Name)
			if hasRole(after) && !hasRole(w.Nodes[i]) && !vouched {
				t.Fatalf("%s was marked without proof", after.Name)
			}
		}
	})
}

func wantValid(t testkit.T, node nodeprops.NodePlan) {
	errs := append(metavalidation.ValidateLabels(node.Labels, nil), apivalidation.ValidateAnnotations(node.Annotations, nil)...)
	seen := map[string]int{}
	for _, taint := range node.Taints {
		errs = append(errs, metavalidation.ValidateLabels(map[string]string{taint.Key: taint.Value}, nil)...)
		seen[taint.Key+":"+string(taint.Effect)]++
		testkit.Equal(t, slices.Contains(list("NoSchedule", "PreferNoSchedule", "NoExecute"), string(taint.Effect)), true)
	}
	testkit.NoError(t, errs.ToAggregate())
	testkit.Equal(t, len(slices.Collect(maps.Keys(seen))), len(node.Taints))
}

// BenchmarkPlanSync reports the time for each Node at 5,000 Nodes over that at
// 500, with 50 rules. Linear growth gives 1.
func BenchmarkPlanSync(b *testing.B) {
	options := nodeprops.SyncOptions{Rules: &nodeprops.Rules{}}
	for i := range 50 {
		options.Rules.Rules = append(options.Rules.Rules, nodeprops.Rule{
			Name: fmt.Sprint(i), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"pool": fmt.Sprint(i % 10)}},
			Labels: map[string]string{fmt.Sprint("l", i): "v"}, Taints: []nodeprops.RuleTaint{{Key: fmt.Sprint("t", i), Effect: "NoSchedule"}},
		})
	}
	planning := func(count int) float64 {
		var s nodeprops.Snapshot
		for i := range count {
			node := nodetest.Bare(fmt.Sprint("n", i))
			node.Labels["pool"] = fmt.Sprint(i % 10)
			s.Nodes = append(s.Nodes, *node)
			s.Machines = append(s.Machines, nodeprops.Machine{Namespace: "ns", Name: node.Name, ClusterName: "c", ProviderID: node.Spec.ProviderID})
		}
		start := time.Now()
		for range 25000 / count {
			_, err := nodeprops.PlanSync(s, options)
			testkit.NoError(b, err)
		}
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		small, large := planning(500), planning(5000)
		b.ReportMetric(large/small, "x-linear")
		b.ReportMetric(large/5*1000, "ms-5000-nodes")
	}
}
