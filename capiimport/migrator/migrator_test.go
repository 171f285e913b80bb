package migrator_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/testkit"
)

// world is a cluster and a cloud with one pool, "blue". The cloud notes any
// machine that it terminates with a pod still on it.
type world struct {
	admin     kubernetes.Interface
	machines  []string // Node names
	frozen    bool
	undrained []string
	// uid and most are the pool's identity and maximum size, if the cloud shows them.
	uid, most string
	// write runs each of the cloud's writes, and may break it.
	write func(do func()) error
}

func newWorld(t testkit.T, admin kubernetes.Interface, podsByNode ...int) *world {
	w := &world{admin: admin, write: func(do func()) error { do(); return nil }}
	w.addNode(t, sample.Node("new"))
	for i, pods := range podsByNode {
		w.launch(t, fmt.Sprint("old-", i), pods)
	}
	return w
}

func (w *world) addNode(t testkit.T, node corev1.Node) {
	ctx, taints := context.Background(), node.Spec.Taints
	if _, live := w.admin.(*kubernetes.Clientset); live {
		node.ResourceVersion = ""
	}
	created, err := w.admin.CoreV1().Nodes().Create(ctx, &node, metav1.CreateOptions{})
	testkit.NoError(t, err)
	created.Spec.Taints = taints // without the server's not-ready
	_, err = w.admin.CoreV1().Nodes().Update(ctx, created, metav1.UpdateOptions{})
	testkit.NoError(t, err)
}

func (w *world) addPod(t testkit.T, pod corev1.Pod) {
	pods := w.admin.CoreV1().Pods(pod.Namespace)
	created, err := pods.Create(context.Background(), &pod, metav1.CreateOptions{})
	testkit.NoError(t, err)
	created.Status.Phase, created.Status.Conditions = pod.Status.Phase, pod.Status.Conditions
	_, err = pods.UpdateStatus(context.Background(), created, metav1.UpdateOptions{})
	testkit.NoError(t, err)
}

func (w *world) launch(t testkit.T, name string, pods int) {
	node := sample.Node(name)
	node.Spec.Taints = []corev1.Taint{{Key: "theirs", Effect: corev1.TaintEffectPreferNoSchedule}}
	node.Spec.Unschedulable = name == "old-1"
	w.addNode(t, node)
	for i := range pods {
		w.addPod(t, sample.Pod(fmt.Sprint(name, "-", i), name, "100m"))
	}
	w.machines = append(w.machines, name)
}

func (w *world) Observe(context.Context, ...string) ([]capiimport.Pool, error) {
	pool := sample.Pool("blue", w.machines...)
	if pool.UID = w.uid; w.most != "" && !w.frozen {
		pool.Changes = []capiimport.PoolChange{{Action: capiimport.ActionFreeze, Setting: "maximum size", From: w.most, To: "its size"}}
	}
	if w.frozen {
		pool.Freeze, pool.Restore = nil, []daytwo.Step{{Description: "lift the cap"}}
	}
	if len(w.machines) == 0 {
		pool.Remove = nil
	}
	return []capiimport.Pool{pool}, nil
}

func (w *world) Freeze(context.Context, string) error  { return w.write(func() { w.frozen = true }) }
func (w *world) Restore(context.Context, string) error { return w.write(func() { w.frozen = false }) }

func (w *world) Remove(ctx context.Context, _ string, drained []string) error {
	pods, err := w.admin.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	for _, id := range drained {
		name := strings.TrimPrefix(id, "test:///")
		if err == nil {
			err = w.write(func() {
				if slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return p.Spec.NodeName == name }) {
					w.undrained = append(w.undrained, name)
				}
				w.machines = slices.DeleteFunc(w.machines, func(machine string) bool { return machine == name })
			})
		}
	}
	return err
}

func (w *world) state(t testkit.T) string {
	nodes, err := w.admin.CoreV1().Nodes().List(context.Background(), metav1.ListOptions{})
	testkit.NoError(t, err)
	lines := []string{fmt.Sprint("machines ", w.machines, " frozen ", w.frozen, " undrained ", w.undrained)}
	for _, node := range nodes.Items {
		lines = append(lines, fmt.Sprint(node.Name, " ", node.Spec.Unschedulable, node.Spec.Taints, node.Annotations))
	}
	if stored, err := w.admin.CoreV1().ConfigMaps("kube-system").Get(context.Background(), "daytwo-migrations", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		testkit.NoError(t, err)
		lines = append(lines, fmt.Sprint("record ", stored.Data))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

const migrated = "machines [] frozen true undrained []\nnew false [] map[]"

func (w *world) migrator(c kubernetes.Interface, report daytwo.Progress) migrator.Migrator {
	return migrator.Migrator{Client: c, Pools: w, Concurrency: 2, DeregisterWait: time.Microsecond, PollInterval: time.Millisecond, ScanWait: time.Microsecond, Progress: report}
}

func (w *world) plan(ctx context.Context, c kubernetes.Interface, o capiimport.MigrationOptions) (capiimport.MigrationPlan, error) {
	snapshot, err := w.migrator(c, nil).Observe(ctx, "blue")
	if err != nil {
		return capiimport.MigrationPlan{}, err
	}
	return capiimport.PlanMigration(snapshot, o)
}

func (w *world) migrate(ctx context.Context, c kubernetes.Interface, o capiimport.MigrationOptions, report daytwo.Progress) error {
	plan, err := w.plan(ctx, c, o)
	if err != nil {
		return err
	}
	return w.migrator(c, report).Apply(ctx, plan)
}

// inProcess returns a client whose evictions always succeed at once.
func inProcess() *fake.Clientset {
	c := fake.NewSimpleClientset()
	c.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		eviction, ok := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction)
		if !ok {
			return false, nil, nil
		}
		return true, nil, c.Tracker().Delete(action.GetResource(), eviction.Namespace, eviction.Name)
	})
	return c
}

// cutAt returns a client of the world in which the nth write, to the cluster or
// to the cloud, fails: after it has landed, or before.
func (w *world) cutAt(n int, landed bool) *fake.Clientset {
	admin, c := w.admin.(*fake.Clientset), fake.NewSimpleClientset()
	w.write = func(do func()) error {
		if n--; n != 0 || landed {
			do()
		}
		if n == 0 {
			return errors.New("cut")
		}
		return nil
	}
	c.PrependReactor("*", "*", func(action clienttesting.Action) (handled bool, object runtime.Object, err error) {
		do := func() { object, err = admin.Invokes(action, nil) }
		if action.GetVerb() == "get" || action.GetVerb() == "list" {
			do()
		} else if cut := w.write(do); cut != nil {
			return true, nil, cut
		}
		return true, object, err
	})
	return c
}

func TestAMigrationCutAtAnyWriteEndsTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, inProcess(), rapid.SliceOfN(rapid.IntRange(1, 3), 1, 4).Draw(t, "pods")...)
		plan, err := w.plan(t.Context(), w.admin, capiimport.MigrationOptions{})
		testkit.NoError(t, err)
		for range rapid.IntRange(1, 3).Draw(t, "cuts") {
			c := w.cutAt(rapid.IntRange(1, 20).Draw(t, "write"), rapid.Bool().Draw(t, "landed"))
			t.Log(w.migrator(c, nil).Apply(t.Context(), plan))
		}
		testkit.NoError(t, w.migrator(w.cutAt(-1, false), nil).Apply(t.Context(), plan))
		testkit.Equal(t, w.state(t), migrated)
	})
}

func TestAbortPutsBackWhatWasThere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, inProcess(), 2, 2, 2)
		before := w.state(t)
		// Two records, one freeze, three taints, two cordons and six evictions precede any removal.
		c := w.cutAt(rapid.IntRange(1, 14).Draw(t, "write"), rapid.Bool().Draw(t, "landed"))
		failure := testkit.ErrorAs[*daytwo.ApplyError](t, w.migrate(t.Context(), c, capiimport.MigrationOptions{}, nil))
		testkit.Equal(t, failure.LeftBehind, w.leftBehind(t))
		testkit.NoError(t, w.migrate(t.Context(), w.admin, capiimport.MigrationOptions{Abort: true}, nil))
		testkit.Equal(t, w.state(t), before)
	})
}

func (w *world) leftBehind(t testkit.T) []string {
	lines := []string{}
	if w.frozen {
		lines = append(lines, "Pool/blue is frozen (kept from scaling)")
	}
	nodes, err := w.admin.CoreV1().Nodes().List(context.Background(), metav1.ListOptions{})
	testkit.NoError(t, err)
	for _, node := range nodes.Items {
		if len(node.Spec.Taints) == 2 {
			state := map[bool]string{false: "tainted", true: "cordoned and tainted"}[node.Spec.Unschedulable]
			lines = append(lines, "Node/"+node.Name+" is "+state+" with daytwo.io/migrating")
		}
	}
	return lines
}

// once runs do at the first event of the phase and action.
func once(phase daytwo.Phase, action daytwo.Action, do func()) daytwo.Progress {
	return func(e daytwo.Event) {
		if e.Phase == phase && e.Action == action && do != nil {
			do()
			do = nil
		}
	}
}

func TestAMachineThatAppearsMeanwhileIsAwaitedAndDrained(t *testing.T) {
	w := newWorld(t, inProcess(), 1)
	boot := once(daytwo.Started, capiimport.ActionRemove, func() { w.machines = append(w.machines, "late") })
	register := once(daytwo.Waiting, capiimport.ActionWait, func() { w.machines = nil; w.launch(t, "late", 2) })
	testkit.NoError(t, w.migrate(t.Context(), w.admin, capiimport.MigrationOptions{}, func(e daytwo.Event) { boot(e); register(e) }))
	testkit.Equal(t, w.state(t), migrated)
}

func TestEvictionsStopWhenThePodsNoLongerFit(t *testing.T) {
	w := newWorld(t, inProcess(), 1, 1, 1)
	fill := once(daytwo.Done, capiimport.ActionDrain, func() { w.addPod(t, sample.Pod("big", "new", "4")) })
	blocked := testkit.ErrorAs[*daytwo.BlockedError](t, w.migrate(t.Context(), w.admin, capiimport.MigrationOptions{}, fill))
	testkit.Equal(t, blocked.Findings[0].Code, capiimport.CodeNoCapacity)
	_, err := w.admin.CoreV1().Pods("default").Get(t.Context(), "old-2-0", metav1.GetOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, len(w.machines), 3)
}

// patiently ends a migration that would go on for ever.
func (w *world) patiently(t *testing.T, report daytwo.Progress) error {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return w.migrate(ctx, w.admin, capiimport.MigrationOptions{}, report)
}

func TestADrainRidesOutPassingErrors(t *testing.T) {
	for _, request := range [][2]string{{"list", "pods"}, {"list", "nodes"}, {"create", "pods"}} {
		c, failures := inProcess(), 0
		w := newWorld(t, c, 1)
		c.PrependReactor(request[0], request[1], func(clienttesting.Action) (bool, runtime.Object, error) {
			failures--
			return failures >= 0, nil, apierrors.NewServiceUnavailable("restarting")
		})
		testkit.NoError(t, w.patiently(t, once(daytwo.Started, capiimport.ActionDrain, func() { failures = 2 })))
		testkit.Equal(t, w.state(t), migrated)
	}
}

func TestANodeThatDiesInItsDrainIsNotAwaited(t *testing.T) {
	c := inProcess()
	w := newWorld(t, c, 0)
	pod := sample.Pod("stuck", "old-0", "1")
	pod.DeletionTimestamp = new(metav1.Now())
	w.addPod(t, pod)
	testkit.NoError(t, w.patiently(t, once(daytwo.Waiting, capiimport.ActionDrain, func() {
		node, err := c.CoreV1().Nodes().Get(t.Context(), "old-0", metav1.GetOptions{})
		testkit.NoError(t, err)
		node.Status.Conditions[0].Status = corev1.ConditionUnknown
		_, err = c.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
		testkit.NoError(t, err)
	})))
	testkit.Equal(t, len(w.machines), 0)
}

func TestPodsPinnedByNodeNameEndTheDrain(t *testing.T) {
	w, n := newWorld(t, inProcess(), 1), 0
	err := w.patiently(t, func(e daytwo.Event) {
		if e.Phase == daytwo.Done && e.Action == capiimport.ActionDrain {
			n++
			w.addPod(t, sample.Pod(fmt.Sprint("pinned-", n), "old-0", "1"))
		}
	})
	testkit.Contains(t, fmt.Sprint(err), "keep arriving")
	testkit.Equal(t, w.machines, []string{"old-0"})
}

func TestEvictionsWaitUntilTheEvictedHaveNodes(t *testing.T) {
	w, waited := newWorld(t, inProcess(), 1, 1, 1), false
	pods := w.admin.CoreV1().Pods("default")
	replace := once(daytwo.Done, capiimport.ActionDrain, func() { w.addPod(t, sample.Pod("replacement", "", "1")) })
	place := once(daytwo.Waiting, capiimport.ActionWait, func() {
		_, err := pods.Get(t.Context(), "old-2-0", metav1.GetOptions{})
		waited = err == nil
		testkit.NoError(t, pods.Delete(t.Context(), "replacement", metav1.DeleteOptions{}))
	})
	testkit.NoError(t, w.patiently(t, func(e daytwo.Event) { replace(e); place(e) }))
	testkit.Equal(t, waited, true)
}

func TestABudgetThatHasNotCountedASuccessorYetIsAwaited(t *testing.T) {
	w := newWorld(t, inProcess(), 1, 1, 1)
	budgets := w.admin.PolicyV1().PodDisruptionBudgets("default")
	lag := once(daytwo.Done, capiimport.ActionDrain, func() {
		_, err := budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			Status:     policyv1.PodDisruptionBudgetStatus{DesiredHealthy: 1, ExpectedPods: 1},
		}, metav1.CreateOptions{})
		testkit.NoError(t, err)
	})
	mend := once(daytwo.Waiting, capiimport.ActionWait, func() { testkit.NoError(t, budgets.Delete(t.Context(), "web", metav1.DeleteOptions{})) })
	testkit.NoError(t, w.patiently(t, func(e daytwo.Event) { lag(e); mend(e) }))
	testkit.Equal(t, w.state(t), migrated)
}

// counted is a cloud that knows only how many machines a pool has, and has one
// that never joined.
type counted struct{ *world }

func (c counted) Observe(ctx context.Context, names ...string) ([]capiimport.Pool, error) {
	pools, err := c.world.Observe(ctx, names...)
	pools[0].ProviderIDs, pools[0].NodeLabels, pools[0].ProviderIDPrefix = nil, map[string]string{"zone": "a"}, "test:///old"
	pools[0].Size = len(c.machines)
	return pools, err
}

func (c counted) Remove(_ context.Context, _ string, drained []string) error {
	if len(drained) < len(c.machines) {
		return errors.New("the pool has more machines than were drained")
	}
	c.machines = nil
	return nil
}

func TestACountedPoolGoesWithItsAcceptedMachineWithoutNode(t *testing.T) {
	w := newWorld(t, inProcess(), 1)
	w.machines = append(w.machines, "never-joined")
	m := migrator.Migrator{Client: w.admin, Pools: counted{w}, PollInterval: time.Millisecond, ScanWait: time.Microsecond}
	snapshot, err := m.Observe(t.Context(), "blue")
	testkit.NoError(t, err)
	allow := []daytwo.Allowance{{Code: capiimport.CodeMachineWithoutNode}}
	plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{Allow: allow})
	testkit.NoError(t, err)
	testkit.NoError(t, m.Apply(t.Context(), plan))
	testkit.Equal(t, w.state(t), migrated)
}

func TestAStaleNodeDoesNotStandForAMachineThatComesLate(t *testing.T) {
	w, stale := newWorld(t, inProcess(), 1), sample.Node("old-stale")
	stale.Status.Conditions = nil
	w.addNode(t, stale)
	m := migrator.Migrator{
		Client: w.admin, Pools: counted{w}, PollInterval: time.Millisecond, ScanWait: time.Microsecond,
		Progress: once(daytwo.Started, capiimport.ActionRemove, func() { w.launch(t, "old-late", 1) }),
	}
	snapshot, err := m.Observe(t.Context(), "blue")
	testkit.NoError(t, err)
	plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.Contains(t, fmt.Sprint(m.Apply(t.Context(), plan)), "more machines than were drained")
	testkit.Equal(t, w.machines, []string{"old-0", "old-late"})
}

func TestASnapshotHoldsNoEnvironment(t *testing.T) {
	w := newWorld(t, inProcess(), 1)
	snapshot, err := migrator.Migrator{Client: w.admin, Pools: w}.Observe(t.Context(), "blue")
	testkit.NoError(t, err)
	testkit.Equal(t, len(snapshot.Pods), 1)
	testkit.Lacks(t, testkit.JSON(t, snapshot), "CANARY")
}
