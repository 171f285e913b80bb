package capiimport_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
)

type cluster = capiimport.MigrationSnapshot

// smallCluster has one pod on the Node "old", and room for it on "new".
func smallCluster() cluster {
	return cluster{
		Pools: []capiimport.Pool{sample.Pool("blue", "old")},
		Nodes: []corev1.Node{sample.Node("old"), sample.Node("new")},
		Pods:  []corev1.Pod{sample.Pod("web-1", "old", "3")},
	}
}

// planMigration takes every list for read, so that a test names only what there is.
func planMigration(c cluster, o capiimport.MigrationOptions) (capiimport.MigrationPlan, error) {
	for _, list := range reflect.ValueOf(&c).Elem().Fields() {
		if list.Kind() == reflect.Slice && list.IsNil() {
			list.Set(reflect.MakeSlice(list.Type(), 0, 0))
		}
	}
	return capiimport.PlanMigration(c, o)
}

func TestANilListIsUnknown(t *testing.T) {
	snapshot := smallCluster()
	_, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "Budgets")

	snapshot.Volumes, snapshot.Budgets = []corev1.PersistentVolume{}, []policyv1.PodDisruptionBudget{}
	plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, codes(plan.Plan), "[InputUnknown] []")
	testkit.Equal(t, snapshot.Unread, nil)

	snapshot.Services = []corev1.Service{}
	var stored cluster
	testkit.NoError(t, json.Unmarshal([]byte(testkit.JSON(t, snapshot)), &stored))
	plan, err = capiimport.PlanMigration(stored, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, codes(plan.Plan), "[] []")
}

func budget(name string, wanted, allowed int32) policyv1.PodDisruptionBudget {
	return policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DesiredHealthy: wanted, ExpectedPods: 2, DisruptionsAllowed: allowed},
	}
}

func withVolumeIn(zone string) func(*cluster) {
	return func(c *cluster) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		c.Pods[0].Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
		c.Volumes = []corev1.PersistentVolume{{Spec: corev1.PersistentVolumeSpec{
			ClaimRef: &corev1.ObjectReference{Namespace: "default", Name: "data"},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
			}}}},
		}}}
	}
}

// withInTreeVolume gives the volume a zone label instead of an affinity.
func withInTreeVolume(key, zones string) func(*cluster) {
	return func(c *cluster) {
		withVolumeIn("")(c)
		c.Volumes[0].Spec.NodeAffinity, c.Volumes[0].Labels = nil, map[string]string{key: zones}
		c.Nodes[1].Labels[corev1.LabelTopologyZone] = "a"
	}
}

func withUnplacedPodOf(owner, cpu string) func(*cluster) {
	return func(c *cluster) {
		pod := sample.Pod("unplaced", "", cpu)
		pod.OwnerReferences[0].Name, pod.Status = owner, corev1.PodStatus{Phase: corev1.PodPending}
		c.Pods = append(c.Pods, pod)
	}
}

func codes(plan daytwo.Plan) string {
	return fmt.Sprint(testkit.Codes(plan, daytwo.Blocker), testkit.Codes(plan, daytwo.Warning))
}

func actions(plan daytwo.Plan) string {
	var all []daytwo.Action
	for _, step := range plan.Steps {
		all = append(all, step.Action)
	}
	return fmt.Sprint(all)
}

func TestMigrationChecksBeforeItEvicts(t *testing.T) {
	emptyDir := []corev1.Volume{{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	taint := func(effect corev1.TaintEffect) func(*cluster) {
		return func(c *cluster) { c.Nodes[1].Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: effect}} }
	}
	annotated := func(key, value string) func(*cluster) {
		return func(c *cluster) { c.Pods[0].Annotations = map[string]string{key: value} }
	}
	budgets := func(all ...policyv1.PodDisruptionBudget) func(*cluster) { return func(c *cluster) { c.Budgets = all } }
	twoAsk := func(name corev1.ResourceName, allocatable string) func(*cluster) {
		return func(c *cluster) {
			c.Nodes[1].Status.Allocatable[name], c.Pods = resource.MustParse(allocatable), append(c.Pods, sample.Pod("web-2", "old", "1m"))
			for _, pod := range c.Pods {
				pod.Spec.Containers[0].Resources.Requests[name] = resource.MustParse("1")
			}
		}
	}
	runOnceBy := func(apiVersion, kind string) func(*cluster) {
		return func(c *cluster) {
			owner := &c.Pods[0].OwnerReferences[0]
			c.Pods[0].Spec.RestartPolicy, owner.APIVersion, owner.Kind = corev1.RestartPolicyNever, apiVersion, kind
		}
	}
	add := func(pod corev1.Pod) func(*cluster) { return func(c *cluster) { c.Pods = append(c.Pods, pod) } }
	for name, test := range map[string]struct {
		change func(*cluster)
		want   string // blockers, warnings
	}{
		"all is well":       {func(*cluster) {}, "[] []"},
		"too much to move":  {add(sample.Pod("web-2", "old", "2")), "[NoCapacity] []"},
		"an exact fit":      {add(sample.Pod("web-2", "old", "1")), "[] []"},
		"the room is taken": {add(sample.Pod("other", "new", "2")), "[NoCapacity] []"},
		"too little memory": {twoAsk(corev1.ResourceMemory, "1"), "[NoCapacity] []"},
		"too few devices":   {twoAsk("nvidia.com/gpu", "1"), "[NoCapacity] []"},
		"enough devices":    {twoAsk("nvidia.com/gpu", "2"), "[] []"},
		"a budget by expression": {func(c *cluster) {
			c.Budgets = []policyv1.PodDisruptionBudget{budget("web", 2, 0)}
			c.Budgets[0].Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "app", Operator: "In", Values: []string{"db", "web"}}, {Key: "tier", Operator: "DoesNotExist"},
			}}
		}, "[BudgetForbids] []"},
		"no pod slots":           {func(c *cluster) { delete(c.Nodes[1].Status.Allocatable, corev1.ResourcePods) }, "[NoCapacity] []"},
		"a selector":             {func(c *cluster) { c.Pods[0].Spec.NodeSelector = map[string]string{"pool": "blue"} }, "[SelectorUnmatched] []"},
		"a taint":                {taint(corev1.TaintEffectNoSchedule), "[TaintNotTolerated] []"},
		"a soft taint":           {taint(corev1.TaintEffectPreferNoSchedule), "[] []"},
		"a volume in the zone":   {withVolumeIn("a"), "[] []"},
		"a volume elsewhere":     {withVolumeIn("b"), "[VolumeUnreachable] []"},
		"labelled elsewhere":     {withInTreeVolume(corev1.LabelTopologyZone, "b"), "[VolumeUnreachable] []"},
		"an old label elsewhere": {withInTreeVolume(corev1.LabelFailureDomainBetaZone, "b"), "[VolumeUnreachable] []"},
		"labelled for two zones": {withInTreeVolume(corev1.LabelFailureDomainBetaZone, "b__a"), "[] []"},
		"the room is promised":   {withUnplacedPodOf("api", "2"), "[NoCapacity] []"},
		"a pod that never fits":  {withUnplacedPodOf("api", "9"), "[] []"},
		"a replica has no Node":  {withUnplacedPodOf("web", "1"), "[PodUnplaced] []"},
		"new Node not Ready":     {func(c *cluster) { c.Nodes[1].Status.Conditions = nil }, "[NoNewNodes] [NewNodeNotReady]"},
		"only Fargate":           {func(c *cluster) { c.Nodes[1].Labels["eks.amazonaws.com/compute-type"] = "fargate" }, "[NoNewNodes] []"},
		"a host port":            {func(c *cluster) { c.Pods[0].Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} }, "[] [PlacementUnchecked]"},
		"a budget with room":     {budgets(budget("a", 1, 1)), "[] []"},
		"a spent budget":         {budgets(budget("a", 1, 0)), "[] [BudgetExhausted]"},
		"a budget of nothing":    {budgets(budget("a", 2, 0)), "[BudgetForbids] []"},
		"two budgets":            {budgets(budget("a", 1, 1), budget("b", 1, 1)), "[BudgetsOverlap] []"},
		"pending under a budget": {func(c *cluster) { budgets(budget("a", 2, 0))(c); c.Pods[0].Status.Phase = corev1.PodPending }, "[] []"},
		"no controller":          {func(c *cluster) { c.Pods[0].OwnerReferences = nil }, "[UnmanagedPod] []"},
		"a workflow's task":      {runOnceBy("argoproj.io/v1alpha1", "Workflow"), "[UnmanagedPod] []"},
		"an operator's Job":      {runOnceBy("batch.volcano.sh/v1alpha1", "Job"), "[UnmanagedPod] []"},
		"Kubernetes' Job":        {runOnceBy("batch/v1", "Job"), "[] []"},
		"an ephemeral volume": {func(c *cluster) {
			c.Pods[0].Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
		}, "[LocalData] []"},
		"finished":               {func(c *cluster) { c.Pods[0].OwnerReferences, c.Pods[0].Status.Phase = nil, corev1.PodSucceeded }, "[] []"},
		"emptyDir":               {func(c *cluster) { c.Pods[0].Spec.Volumes = emptyDir }, "[LocalData] []"},
		"a DaemonSet's emptyDir": {func(c *cluster) { c.Pods[0].Spec.Volumes, c.Pods[0].OwnerReferences[0].Kind = emptyDir, "DaemonSet" }, "[] []"},
		"a mirror pod": {func(c *cluster) {
			c.Pods[0].OwnerReferences, c.Pods[0].Annotations = nil, map[string]string{corev1.MirrorPodAnnotationKey: "x"}
		}, "[] []"},
		"Karpenter must not disrupt": {annotated("karpenter.sh/do-not-disrupt", "true"), "[DoNotDisrupt] []"},
		"nor for four hours":         {annotated("karpenter.sh/do-not-disrupt", "4h"), "[DoNotDisrupt] []"},
		"Karpenter may":              {annotated("karpenter.sh/do-not-disrupt", "false"), "[] []"},
		"not safe to evict":          {annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), "[DoNotDisrupt] []"},
		"safe to evict":              {annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "true"), "[] []"},
		"a drain is to wait":         {func(c *cluster) { c.Pods[0].Labels["cluster.x-k8s.io/drain"] = "wait-completed" }, "[DoNotDisrupt] []"},
		"tolerates everything":       {func(c *cluster) { c.Pods[0].Spec.Tolerations = []corev1.Toleration{{Operator: "Exists"}} }, "[ToleratesDrain] []"},
		"another cluster":            {func(c *cluster) { c.Pools[0] = sample.Pool("blue", "elsewhere") }, "[MachineWithoutNode] []"},
		"a namesake pool of another cluster": {func(c *cluster) {
			c.Pools[0] = capiimport.Pool{Name: "blue", Size: 1, NodeLabels: map[string]string{"zone": "a"}, ProviderIDPrefix: "azure:///rg"}
		}, "[MachineWithoutNode] []"},
		"a pool known by its labels": {func(c *cluster) {
			c.Pools[0] = capiimport.Pool{Name: "blue", Size: 1, NodeLabels: map[string]string{"zone": "a"}, ProviderIDPrefix: "TEST:///o"}
		}, "[] []"},
		"a Node that claims its labels": {func(c *cluster) {
			c.Pools[0] = capiimport.Pool{Name: "blue", Size: 1, NodeLabels: map[string]string{"zone": "a"}, ProviderIDPrefix: "test:///o"}
			c.Nodes = append(c.Nodes, sample.Node("other"))
		}, "[MachineWithoutNode] []"},
		"a stale Node in a machine's place": {func(c *cluster) {
			c.Pools[0] = capiimport.Pool{Name: "blue", Size: 1, NodeLabels: map[string]string{"zone": "a"}, ProviderIDPrefix: "test:///o"}
			c.Nodes[0].Status.Conditions[0].Status = corev1.ConditionUnknown
		}, "[MachineWithoutNode] []"},
		"no such pool":   {func(c *cluster) { c.Pools[0] = capiimport.Pool{Name: "bleu", Gone: true} }, "[] [NotFound]"},
		"a newer record": {func(c *cluster) { c.Nodes[0].Annotations = map[string]string{"daytwo.io/migration": `{"version":2}`} }, "[UnreadableRecord] []"},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := smallCluster()
			test.change(&snapshot)
			plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
			testkit.NoError(t, err)
			testkit.Equal(t, codes(plan.Plan), test.want)
		})
	}
}

func TestMigrationSaysWhatItDidNotCheck(t *testing.T) {
	snapshot, unread := smallCluster(), daytwo.Unchecked{What: "a check of the cloud's", Why: "denied"}
	snapshot.Pools[0].Unchecked = []daytwo.Unchecked{unread}
	snapshot.Pods[0].Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
	plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.Contains(t, plan.String(), "Not checked: a check of the cloud's: denied", "Not checked: pod affinity, spread rules, host ports")
}

func TestMigrationResumesFromAFormat1Record(t *testing.T) {
	snapshot := smallCluster()
	snapshot.Pools[0], snapshot.Pods = capiimport.Pool{Name: "blue"}, nil // its machine is terminated
	old := &snapshot.Nodes[0]
	old.Annotations = map[string]string{"daytwo.io/migration": `{"version":1,"pool":"blue"}`}
	old.Spec.Unschedulable, old.Spec.Taints = true, []corev1.Taint{{Key: capiimport.MigrationTaint}}
	for abort, want := range map[bool]string{false: "[delete-nodes]", true: "[uncordon]"} {
		plan, err := planMigration(snapshot, capiimport.MigrationOptions{Abort: abort})
		testkit.NoError(t, err)
		testkit.Equal(t, actions(plan.Plan), want)
	}
}

func TestMigrationRefusesBadInput(t *testing.T) {
	twice := smallCluster()
	twice.Pools = append(twice.Pools, twice.Pools...)
	for _, test := range []struct {
		snapshot cluster
		to       string
	}{{cluster{}, ""}, {cluster{Pools: smallCluster().Pools}, ""}, {twice, ""}, {smallCluster(), "a b"}} {
		_, err := planMigration(test.snapshot, capiimport.MigrationOptions{To: test.to})
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
	}
}

func TestMigrationPlanProperties(t *testing.T) {
	names := []string{"old-1", "old-2", "new-1", "new-2"}
	rapid.Check(t, func(t *rapid.T) {
		snapshot := cluster{Pools: []capiimport.Pool{sample.Pool("blue", "old-1"), sample.Pool("green", "old-2")}}
		for _, name := range names {
			snapshot.Nodes = append(snapshot.Nodes, sample.Node(name))
		}
		used, moving := map[string]int{}, 0
		for i, node := range rapid.SliceOfN(rapid.SampledFrom(names), 0, 12).Draw(t, "pods") {
			cpu := rapid.IntRange(1, 3).Draw(t, "cpu")
			snapshot.Pods, used[node] = append(snapshot.Pods, sample.Pod(fmt.Sprint("web-", i), node, fmt.Sprint(cpu))), used[node]+cpu
			if slices.Contains(names[:2], node) {
				moving += cpu
			}
		}
		before := testkit.JSON(t, snapshot)
		plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, testkit.JSON(t, snapshot), before)
		if free := max(0, 4-used["new-1"]) + max(0, 4-used["new-2"]); moving > free && plan.Err() == nil {
			t.Fatalf("%d CPUs were said to fit in %d", moving, free)
		}
		order := []daytwo.Action{"freeze", "taint", "cordon", "drain", "remove", "delete-nodes"}
		testkit.Equal(t, plan.Steps, slices.SortedStableFunc(slices.Values(plan.Steps), func(a, b daytwo.Step) int {
			return slices.Index(order, a.Action) - slices.Index(order, b.Action)
		}))
		snapshot.Nodes = rapid.Permutation(snapshot.Nodes).Draw(t, "nodes")
		snapshot.Pods = rapid.Permutation(snapshot.Pods).Draw(t, "order")
		shuffled, err := planMigration(snapshot, capiimport.MigrationOptions{})
		testkit.NoError(t, err)
		testkit.ViaJSON(t, plan)
		testkit.Equal(t, shuffled, plan)
	})
}

func TestAMigrationPlanPrints(t *testing.T) {
	snapshot := smallCluster()
	snapshot.Pods, snapshot.Budgets = append(snapshot.Pods, sample.Pod("web-2", "old", "1")), []policyv1.PodDisruptionBudget{budget("web", 2, 0)}
	plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.Golden(t, "testdata/migration.txt", plan.String()+"\n")
}

func TestAnOwnersNameStaysTextInACommand(t *testing.T) {
	snapshot := smallCluster()
	begin(&snapshot, `"ready":{"Herd/default/a; b":1}`)
	plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.Contains(t, plan.String(), "describe herd 'a; b'", "--allow 'WorkloadNotReady=Herd/default/a; b'")
}
