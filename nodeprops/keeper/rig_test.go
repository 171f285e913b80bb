package keeper_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

// startServer starts a server that treats kubelets as a kubeadm cluster does.
func startServer(t testing.TB, crds ...string) *kubetest.Server {
	return kubetest.Start(t, kubetest.Options{
		CRDPaths: crds, Flags: map[string]string{"authorization-mode": "Node,RBAC", "enable-admission-plugins": "NodeRestriction"},
	})
}

// namesTaken says that a test has used up the names of its controllers, which a process does once.
var namesTaken atomic.Bool

// running is a keeper at work.
type running struct {
	requests *faults.Recorder
	metrics  *prometheus.Registry
}

// startKeeper runs a keeper with only the rights that the example gives its mode.
func startKeeper(t testing.TB, server *kubetest.Server, r keeper.Reconciler, workloads bool, more ...keeper.Reconciler) running {
	mode := map[bool]string{false: "own-nodes", true: "workload-nodes"}[workloads]
	for _, object := range kubetest.Objects(t, testkit.File(t, "../../examples/controller/deploy/"+mode+"/rbac.yaml")) {
		testkit.NoError(t, client.IgnoreAlreadyExists(server.Client.Create(t.Context(), object)))
	}
	run := running{&faults.Recorder{}, prometheus.NewRegistry()}
	user := server.AddUser(t, "system:serviceaccount:daytwo-system:daytwo-controller")
	// Roles take a moment to count, and a keeper that is refused the records goes on without them.
	kubetest.Eventually(t, func() error {
		if workloads {
			return client.IgnoreNotFound(user.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "any"}, &corev1.Secret{}))
		}
		return errors.Join(user.Client.List(t.Context(), &corev1.NodeList{}),
			client.IgnoreNotFound(user.Client.Get(t.Context(), recordsKey, &corev1.ConfigMap{})))
	})
	restConfig := rest.CopyConfig(user.Config)
	restConfig.Wrap(run.requests.Wrap)
	kinds := runtime.NewScheme()
	testkit.NoError(t, scheme.AddToScheme(kinds))
	mgr, err := ctrl.NewManager(restConfig, ctrl.Options{
		Scheme: kinds, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(len(more) == 0 || namesTaken.Swap(true))},
	})
	testkit.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	if r.Metrics = run.metrics; workloads {
		r.ClusterCache, err = keeper.NewClusterCache(ctx, mgr)
		testkit.NoError(t, err)
		t.Cleanup(r.ClusterCache.(interface{ Shutdown() }).Shutdown) // its watches would keep a server from stopping
	}
	testkit.NoError(t, r.SetupWithManager(mgr))
	for _, another := range more {
		another.Metrics = run.metrics
		testkit.NoError(t, another.SetupWithManager(mgr))
	}
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	t.Cleanup(func() { stop(); testkit.NoError(t, <-done) })
	return run
}

// metric returns the value of the series with these label values, in the order of their names.
func (r running) metric(t testing.TB, name string, values ...string) float64 {
	families, err := r.metrics.Gather()
	testkit.NoError(t, err)
	for _, family := range families {
		for _, series := range family.Metric {
			var labels []string
			for _, label := range series.Label {
				labels = append(labels, label.GetValue())
			}
			if family.GetName() == name && slices.Equal(labels, values) {
				return series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return 0
}

func await(t testing.TB, want string, get func() string) {
	t.Helper()
	kubetest.Eventually(t, func() error {
		if got := get(); !strings.Contains(got, want) {
			return fmt.Errorf("got %s, want %s", got, want)
		}
		return nil
	})
}

func getNode(t testing.TB, c client.Client, name string) *corev1.Node {
	node := &corev1.Node{}
	testkit.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: name}, node))
	return node
}

func awaitTaints(t testing.TB, c client.Client, name string, want ...string) {
	t.Helper()
	await(t, fmt.Sprint(want), func() string { return fmt.Sprint(nodetest.Taints(getNode(t, c, name))) })
}

// awaitEvent waits for part of "Kind/name Reason Note".
func awaitEvent(t testing.TB, c client.Client, want string) {
	t.Helper()
	await(t, want, func() (all string) {
		var events eventsv1.EventList
		testkit.NoError(t, c.List(t.Context(), &events))
		for _, e := range events.Items {
			all += fmt.Sprintf("%s/%s %s %s\n", e.Regarding.Kind, e.Regarding.Name, e.Reason, e.Note)
		}
		return all
	})
}

func register(t testing.TB, server *kubetest.Server, node *corev1.Node) {
	t.Helper()
	testkit.NoError(t, client.IgnoreNotFound(server.Client.Delete(t.Context(), nodetest.Bare(node.Name))))
	testkit.NoError(t, server.AddUser(t, "system:node:"+node.Name, "system:nodes").Client.Create(t.Context(), node))
}

func patch(t testing.TB, c client.Client, object client.Object, json string) {
	t.Helper()
	testkit.NoError(t, c.Patch(t.Context(), object, client.RawPatch("application/merge-patch+json", []byte(json))))
}
