package migrator_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// kubelets starts the pods that the scheduler has placed. Those of the app "broken"
// never get Ready, and on the Node "new" none does until it is mended.
type kubelets struct {
	*world
	mu     sync.Mutex
	mended bool
	// fewest is the lowest number of Ready pods that each app had since it was complete.
	fewest map[string]int
}

var replicas = map[string]int{"web": 4, "dns": 2, "db": 2, "broken": 2}

func (k *kubelets) sync(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	client := k.admin.CoreV1().Pods("default")
	pods, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	ready := map[string]int{}
	for _, pod := range pods.Items {
		app := pod.Labels["app"]
		if readiness.Ready(&pod) {
			ready[app]++
			continue
		}
		condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
		if app == "broken" || pod.Spec.NodeName == "new" && !k.mended {
			condition.Status, condition.Reason = corev1.ConditionFalse, "NoRouteToDatabase"
		}
		if pod.Spec.NodeName != "" && (pod.Status.Phase != corev1.PodRunning || condition.Reason == "") {
			pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{condition}
			_, _ = client.UpdateStatus(ctx, &pod, metav1.UpdateOptions{}) // or the next pass does
		}
	}
	for app, count := range replicas {
		if fewest, complete := k.fewest[app]; complete {
			k.fewest[app] = min(fewest, ready[app])
		} else if ready[app] == count {
			k.fewest[app] = count
		}
	}
}

func (k *kubelets) lowest(ctx context.Context) string {
	k.sync(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	return fmt.Sprint(k.fewest)
}

func (w *world) deploy(t *testing.T, app string, count int) {
	labels := map[string]string{"app": app}
	meta, selector := metav1.ObjectMeta{Name: app}, &metav1.LabelSelector{MatchLabels: labels}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: sample.Pod("", "", "10m").Spec}
	template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor)},
	}
	var err error
	if app == "db" {
		_, err = w.admin.AppsV1().StatefulSets("default").Create(t.Context(), &appsv1.StatefulSet{
			ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(count)), Selector: selector, Template: template},
		}, metav1.CreateOptions{})
	} else {
		_, err = w.admin.AppsV1().Deployments("default").Create(t.Context(), &appsv1.Deployment{
			ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: new(int32(count)), Selector: selector, Template: template},
		}, metav1.CreateOptions{})
	}
	testkit.NoError(t, err)
}

// moveRealWorkloads runs last on its server, since its controllers stay.
func moveRealWorkloads(t *testing.T, server *kubetest.Server) {
	server.RunScheduler(t)
	server.RunControllers(t, "deployment", "replicaset", "statefulset")
	k := &kubelets{world: liveWorld(t, server, 0, 0), fewest: map[string]int{}}
	testkit.NoError(t, k.admin.PolicyV1().PodDisruptionBudgets("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	open := func(name string, open bool) {
		k.editNode(t, name, func(n *corev1.Node) {
			if n.Spec.Unschedulable, n.Spec.Taints = !open, nil; open {
				n.Labels[corev1.LabelHostname] = name
			}
		})
	}
	open("new", false)
	open("old-0", true)
	open("old-1", true)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			k.sync(t.Context())
		}
	})
	for app, count := range replicas {
		k.deploy(t, app, count)
	}
	on := func(node string) int {
		pods, err := k.admin.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
		testkit.NoError(t, err)
		return len(pods.Items)
	}
	kubetest.Eventually(t, func() error {
		if got := k.lowest(t.Context()); got != "map[db:2 dns:2 web:4]" || on("old-0") != 5 || on("old-1") != 5 {
			return fmt.Errorf("the workloads have not started: %s", got)
		}
		return nil
	})
	open("new", true)

	// Each run is ended once it has heard from all three successors. The second resumes the first.
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		err := k.migrate(ctx, k.admin, capiimport.MigrationOptions{}, func(e daytwo.Event) {
			if strings.Count(e.Message, "NoRouteToDatabase") == 3 {
				cancel()
			}
		})
		cancel()
		waited := testkit.ErrorAs[*daytwo.WaitError](t, err).Error()
		testkit.Contains(t, waited, "Deployment web has 3 of the 4", "Deployment/default/dns", "StatefulSet/default/db", "on new is not Ready (NoRouteToDatabase)")
		testkit.Lacks(t, waited, "broken")
		testkit.Equal(t, []int{on("old-1"), len(k.machines)}, []int{5, 2})
	}

	k.mu.Lock()
	k.mended = true
	k.mu.Unlock()
	testkit.NoError(t, k.patiently(t, once(daytwo.Started, capiimport.ActionRemove, func() {
		pods, err := k.admin.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, len(slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return !readiness.Ready(&p) })), 8)
	})))
	testkit.Equal(t, k.state(t), migrated)
	testkit.Equal(t, k.lowest(t.Context()), "map[db:1 dns:1 web:3]")
}

func TestOneNodeGoesFirstAndTheRestTogether(t *testing.T) {
	w := newWorld(t, inProcess(), 0, 0, 0)
	for _, node := range w.machines {
		pod := sample.Pod(node, node, "1")
		pod.OwnerReferences[0].Name = node
		w.addPod(t, pod)
	}
	var left []int
	testkit.NoError(t, w.patiently(t, func(e daytwo.Event) {
		if e.Phase == daytwo.Done && e.Action == capiimport.ActionDrain {
			pods, err := w.admin.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
			testkit.NoError(t, err)
			left = append(left, len(pods.Items))
		}
	}))
	testkit.Equal(t, left, []int{2, 0})
}

func TestNoPoolIsRemovedWhileASuccessorIsMissingUnlessThatIsAccepted(t *testing.T) {
	c := inProcess()
	w := newWorld(t, c, 1)
	testkit.NoError(t, c.Tracker().Add(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := w.migrate(ctx, c, capiimport.MigrationOptions{}, once(daytwo.Waiting, capiimport.ActionWait, cancel))
	testkit.ErrorIs(t, err, context.Canceled, "has not created it yet", "--allow WorkloadNotReady=ReplicaSet/default/web")
	testkit.Equal(t, w.machines, []string{"old-0"})

	allow := []daytwo.Allowance{{Code: capiimport.CodeWorkloadNotReady, Object: "ReplicaSet/default/web"}}
	testkit.NoError(t, w.migrate(t.Context(), c, capiimport.MigrationOptions{Allow: allow}, nil))
	testkit.Equal(t, w.state(t), migrated)
}

// awaited migrates until the run waits for a workload, and returns its error.
func (w *world) awaited(t *testing.T, o capiimport.MigrationOptions, report daytwo.Progress) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := once(daytwo.Waiting, capiimport.ActionWait, cancel)
	return w.migrate(ctx, w.admin, o, func(e daytwo.Event) { report(e); stop(e) })
}

func TestAWorkloadIsStillAwaitedWhenItsDrainedNodeHasGone(t *testing.T) {
	for _, podsByNode := range [][]int{{1, 0}, {1}} {
		c := inProcess()
		w := newWorld(t, c, podsByNode...)
		testkit.NoError(t, c.Tracker().Add(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}))
		scaleDown := once(daytwo.Done, capiimport.ActionDrain, func() {
			w.machines = w.machines[1:]
			testkit.NoError(t, c.CoreV1().Nodes().Delete(t.Context(), "old-0", metav1.DeleteOptions{}))
		})
		for range 2 { // the second run has never seen the Node
			testkit.ErrorIs(t, w.awaited(t, capiimport.MigrationOptions{}, scaleDown), context.Canceled, "0 of the 1 Ready pods")
			testkit.Equal(t, len(w.machines), len(podsByNode)-1)
		}
		w.addPod(t, sample.Pod("successor", "new", "1"))
		testkit.NoError(t, w.patiently(t, nil))
		testkit.Equal(t, w.state(t), migrated)
	}
}

func TestAPodThatEndedWithItsMachineIsAwaited(t *testing.T) {
	c, pod := inProcess(), sample.Pod("stays", "old-0", "1")
	w := newWorld(t, c, 0)
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	w.addPod(t, pod)
	testkit.NoError(t, c.Tracker().Add(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}))
	accepted := capiimport.MigrationOptions{Allow: []daytwo.Allowance{{Code: capiimport.CodeToleratesDrain}}}
	testkit.ErrorIs(t, w.awaited(t, accepted, func(daytwo.Event) {}), context.Canceled, "0 of the 1 Ready pods")
	testkit.Equal(t, len(w.machines), 0)

	w.addPod(t, sample.Pod("successor", "new", "1"))
	testkit.NoError(t, w.migrate(t.Context(), c, accepted, nil))
	testkit.Lacks(t, w.state(t), "record")
}

func TestWhatTheFirstReleaseDrainedIsStillAwaitedWhenThatNodeHasGone(t *testing.T) {
	c := inProcess()
	w := newWorld(t, c, 0, 0)
	w.frozen = true
	w.editNode(t, "old-1", func(n *corev1.Node) {
		n.Annotations = map[string]string{"daytwo.io/migration": `{"version":1,"pool":"blue"}`}
	})
	testkit.NoError(t, c.Tracker().Add(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}))
	scaleDown := once(daytwo.Done, capiimport.ActionTaint, func() {
		w.machines = w.machines[:1]
		testkit.NoError(t, c.CoreV1().Nodes().Delete(t.Context(), "old-1", metav1.DeleteOptions{}))
	})
	for range 2 {
		testkit.ErrorIs(t, w.awaited(t, capiimport.MigrationOptions{}, scaleDown), context.Canceled, "0 of 1 pods Ready")
	}
}

func TestAnotherPoolsRecordIsKept(t *testing.T) {
	c, other := inProcess(), `{"version":1,"pools":{"green":{"ready":{"Deployment/shop/web":3}}}}`
	w := newWorld(t, c, 1)
	testkit.NoError(t, c.Tracker().Add(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "daytwo-migrations"}, Data: map[string]string{"workloads": other},
	}))
	testkit.NoError(t, w.patiently(t, nil))
	testkit.Equal(t, w.state(t), migrated+"\nrecord map[workloads:"+other+"]")
}

func TestWithoutTheRightToItsRecordARunStopsFirstOrStillWaits(t *testing.T) {
	for _, verb := range []string{"get", "create"} {
		c := inProcess()
		w := newWorld(t, c, 1)
		testkit.NoError(t, c.Tracker().Add(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}))
		c.PrependReactor(verb, "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("no right"))
		})
		testkit.Contains(t, fmt.Sprint(w.patiently(t, nil)), "ConfigMap/kube-system/daytwo-migrations", "no right")
		testkit.Equal(t, w.frozen, false)

		accepted := capiimport.MigrationOptions{Allow: []daytwo.Allowance{{Code: capiimport.CodeInputUnknown}}}
		for _, says := range []string{"0 of the 1 Ready pods", "no record of how many"} {
			testkit.ErrorIs(t, w.awaited(t, accepted, func(daytwo.Event) {}), context.Canceled, says)
		}
		testkit.NoError(t, w.migrate(t.Context(), c, capiimport.MigrationOptions{Abort: true}, nil))
		testkit.Equal(t, w.frozen, false)
	}
}

func TestARunThatLosesTheRightToItsRecordDoesNotReportSuccess(t *testing.T) {
	c, denied := inProcess(), false
	w := newWorld(t, c, 1)
	c.PrependReactor("get", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		return denied, nil, apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("no right"))
	})
	err := w.migrate(t.Context(), c, capiimport.MigrationOptions{}, once(daytwo.Done, capiimport.ActionDeleteNodes, func() { denied = true }))
	testkit.Contains(t, fmt.Sprint(err), "daytwo-migrations can no longer be read", "no right")
	denied = false
	testkit.NoError(t, w.migrate(t.Context(), c, capiimport.MigrationOptions{}, nil))
	testkit.Equal(t, w.state(t), migrated)
}

func TestASnapshotKeepsMinReadySecondsAndNoJobsTemplate(t *testing.T) {
	c, meta := inProcess(), metav1.ObjectMeta{Namespace: "default", Name: "web"}
	testkit.NoError(t, c.Tracker().Add(&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{MinReadySeconds: 7}}))
	testkit.NoError(t, c.Tracker().Add(&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{MinReadySeconds: 8}}))
	testkit.NoError(t, c.Tracker().Add(&batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: sample.Pod("", "", "1").Spec}}}))
	snapshot, err := newWorld(t, c).migrator(c, nil).Observe(t.Context(), "blue")
	testkit.NoError(t, err)
	testkit.Contains(t, testkit.JSON(t, snapshot), `"jobs"`)
	testkit.Lacks(t, testkit.JSON(t, snapshot), "CANARY")
	testkit.Equal(t, []int32{snapshot.ReplicaSets[0].Spec.MinReadySeconds, snapshot.StatefulSets[0].Spec.MinReadySeconds}, []int32{7, 8})
}
