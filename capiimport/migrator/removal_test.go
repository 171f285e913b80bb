package migrator_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func (w *world) excluded(t *testing.T) (names []string) {
	nodes, err := w.admin.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: corev1.LabelNodeExcludeBalancers})
	testkit.NoError(t, err)
	for _, node := range nodes.Items {
		names = append(names, node.Name)
	}
	return names
}

func TestNodesLeaveTheLoadBalancersAfterTheDrainAndWellBeforeTheyGo(t *testing.T) {
	c := inProcess()
	w := newWorld(t, c, 1, 1)
	w.editNode(t, "old-1", func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "theirs" })
	before, plan := w.state(t), w.mustPlan(t)
	testkit.NoError(t, c.Tracker().Add(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Type: "LoadBalancer"}}))
	for range 2 { // a resumed run waits too
		ctx, cancel := context.WithCancel(t.Context())
		drained := once(daytwo.Done, capiimport.ActionDrain, func() { testkit.Equal(t, w.excluded(t), []string{"old-1"}) })
		m := w.migrator(c, func(e daytwo.Event) {
			if drained(e); e.Phase == daytwo.Waiting && e.Action == capiimport.ActionRemove {
				cancel()
				testkit.Contains(t, e.Message, "for 6m0s") // longer than AWS's default deregistration delay
			}
		})
		m.DeregisterWait = 0
		testkit.ErrorIs(t, m.Apply(ctx, plan), context.Canceled, "load balancers to drop", "Node/old-0 is out of the load balancers")
		cancel()
		testkit.Equal(t, [][]string{w.excluded(t), w.machines}, [][]string{{"old-0", "old-1"}, {"old-0", "old-1"}})
	}
	testkit.NoError(t, w.migrate(t.Context(), c, capiimport.MigrationOptions{Abort: true}, nil))
	testkit.Equal(t, w.state(t), before)
	testkit.Equal(t, w.excluded(t), []string{"old-1"})

	testkit.NoError(t, w.patiently(t, nil))
	testkit.Equal(t, w.state(t), migrated)
}

func TestANodeWhoseExclusionLabelIsFalseIsExcludedAndGetsItBack(t *testing.T) {
	c := inProcess()
	w := newWorld(t, c, 1)
	w.editNode(t, "old-0", func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "false" })
	testkit.NoError(t, c.Tracker().Add(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Type: "LoadBalancer"}}))
	label := func() string {
		node, err := c.CoreV1().Nodes().Get(t.Context(), "old-0", metav1.GetOptions{})
		testkit.NoError(t, err)
		return node.Labels[corev1.LabelNodeExcludeBalancers]
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	testkit.ErrorIs(t, w.migrate(ctx, c, capiimport.MigrationOptions{}, once(daytwo.Waiting, capiimport.ActionRemove, cancel)), context.Canceled)
	testkit.Equal(t, label(), "true")
	testkit.NoError(t, w.migrate(t.Context(), c, capiimport.MigrationOptions{Abort: true}, nil))
	testkit.Equal(t, label(), "false")
}

func TestLoadBalancersGetTimeToFindAMovedPodOfALocalService(t *testing.T) {
	for policy, want := range map[corev1.ServiceExternalTrafficPolicy]string{"Local": "evict wait evict wait evict", "Cluster": "evict evict evict"} {
		c := inProcess()
		w := newWorld(t, c, 3)
		testkit.NoError(t, c.Tracker().Add(&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
			Spec:       corev1.ServiceSpec{Type: "LoadBalancer", ExternalTrafficPolicy: policy, Selector: map[string]string{"app": "web"}},
		}))
		var seen []string
		testkit.NoError(t, w.patiently(t, func(e daytwo.Event) {
			if strings.Contains(e.Message, "health checks") {
				seen = append(seen, "wait")
			} else if e.Phase == daytwo.Done && e.Action == capiimport.ActionDrain {
				seen = append(seen, "evict")
				w.addPod(t, sample.Pod(fmt.Sprint("successor-", len(seen)), "new", "100m"))
			}
		}))
		testkit.Equal(t, strings.Join(seen, " "), want)
	}
}

func TestAMigrationUntilTheDrainKeepsTheMachinesAndIsUndone(t *testing.T) {
	w := newWorld(t, inProcess(), 2, 2)
	before, options := w.state(t), capiimport.MigrationOptions{Until: capiimport.ActionDrain}
	testkit.NoError(t, w.migrate(t.Context(), w.admin, options, nil))
	snapshot, err := w.migrator(w.admin, nil).Observe(t.Context(), "blue")
	testkit.NoError(t, err)
	testkit.Equal(t, []int{len(snapshot.Pods), len(w.machines)}, []int{0, 2})
	plan, err := capiimport.PlanMigration(snapshot, options)
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Steps, []daytwo.Step{})
	testkit.NoError(t, w.migrate(t.Context(), w.admin, capiimport.MigrationOptions{Abort: true}, nil))
	testkit.Equal(t, w.state(t), before)

	_, err = capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{Until: "drained"})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
}

func TestADeniedListIsNotTakenForAnEmptyOne(t *testing.T) {
	for resource, says := range map[string]string{"services": "InputUnknown", "replicasets": "Not checked: whether ReplicaSets", "statefulsets": "Not checked: whether StatefulSets", "jobs": "Not checked: that evictions do not fail a Job"} {
		c := inProcess()
		w := newWorld(t, c, 1)
		c.PrependReactor("list", resource, func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewForbidden(corev1.Resource(resource), "", errors.New("no right"))
		})
		testkit.Contains(t, w.mustPlan(t).String(), says, "no right")
	}
}

type gatewayPool struct{ *world }

func (g gatewayPool) Observe(ctx context.Context, names ...string) ([]capiimport.Pool, error) {
	pools, err := g.world.Observe(ctx, names...)
	pools[0].Gateway = true
	return pools, err
}

const gatewayVersion = "egressgateway.kubernetes.azure.com/v1alpha1"

func readGateways(t *testing.T, server *kubetest.Server) {
	w := liveWorld(t, server, 0)
	kubetest.Create(t, server.Client, kubetest.Objects(t, daytwo.File{Name: "gateway", Data: fmt.Appendf(nil,
		"{apiVersion: %s, kind: StaticGatewayConfiguration, metadata: {namespace: default, name: out}, spec: {gatewayNodepoolName: blue}}", gatewayVersion)})...)
	snapshot, err := migrator.Migrator{Client: w.admin, Pools: gatewayPool{w}}.Observe(t.Context(), "blue")
	testkit.NoError(t, err)
	testkit.Equal(t, snapshot.StaticGatewayConfigurations, []capiimport.EgressGateway{{Namespace: "default", Name: "out", Pool: "blue"}})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// spareANamesake moves a pod to the new Node, under its name, just before its eviction arrives.
func spareANamesake(t *testing.T, server *kubetest.Server) {
	w := liveWorld(t, server, 1)
	pods := w.admin.CoreV1().Pods("default")
	racing := clientset(t, server, func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/eviction") {
				testkit.NoError(t, pods.Delete(t.Context(), "old-0-0", metav1.DeleteOptions{}))
				w.addPod(t, sample.Pod("old-0-0", "new", "1"))
			}
			return next.RoundTrip(r)
		})
	})
	testkit.NoError(t, w.migrate(t.Context(), racing, capiimport.MigrationOptions{}, nil))
	_, err := pods.Get(t.Context(), "old-0-0", metav1.GetOptions{})
	testkit.NoError(t, err)
}
