package guard

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// TestLive runs the guard in a manager that has only the documented rights, with the real
// CRDs if they are at hand.
func TestLive(t *testing.T) {
	t.Parallel()
	options, version := kubetest.Options{CRDs: initnodetest.CRDs()}, "v1beta1"
	if os.Getenv("DAYTWO_TESTDATA") != "" {
		options, version = kubetest.Options{CRDPaths: []string{testkit.Data(t, "initnode/crds/v1beta2")}}, "v1beta2"
	}
	api := kubetest.Start(t, options)
	guarded, other := initnodetest.Small("ns", "guarded"), initnodetest.Small("ns", "other")
	guarded.ClusterAPI, other.ClusterAPI, guarded.Labels = version, version, map[string]string{OptInLabel: "true"}
	c, untouched := initnodetest.Create(t, api.Client, guarded), initnodetest.Create(t, api.Client, other)
	c.Run(t)

	mgr, err := ctrl.NewManager(initnodetest.User(t, api, "ns", "read", "guard", "move").Config, ctrl.Options{
		Metrics: server.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{"ns": {}}},
	})
	testkit.NoError(t, err)
	registry := prometheus.NewRegistry()
	guard := Reconciler{Act: true, Namespace: "ns", Metrics: registry, PollInterval: 100 * time.Millisecond}
	var named atomic.Value
	guard.Name, guard.ControllerOptions.NewQueue = "mine", func(name string, limiter workqueue.TypedRateLimiter[ctrl.Request],
	) workqueue.TypedRateLimitingInterface[ctrl.Request] {
		named.Store(name)
		return workqueue.NewTypedRateLimitingQueue(limiter)
	}
	testkit.NoError(t, guard.SetupWithManager(mgr))
	// Guards of other clusters share the manager and the registry. Names are remembered for the whole process.
	for range 2 {
		team := Reconciler{Namespace: "ns", Metrics: registry, Selector: labels.Set{"team": rand.String(8)}.AsSelector()}
		team.ControllerOptions.SkipNameValidation = new(false)
		testkit.NoError(t, team.SetupWithManager(mgr))
	}
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { testkit.NoError(t, <-stopped) })

	wantEvent := func(reason string) {
		kubetest.Eventually(t, func() error {
			var all eventsv1.EventList
			err := api.Client.List(t.Context(), &all, client.InNamespace("ns"))
			if err == nil && !slices.ContainsFunc(all.Items, func(e eventsv1.Event) bool {
				return e.Reason == reason && e.Regarding.Name == "guarded" && e.Regarding.APIVersion == "provisioning.cattle.io/v1"
			}) {
				err = fmt.Errorf("no %s among %d Events", reason, len(all.Items))
			}
			return err
		})
	}
	wantEvent("Unlabel")
	testkit.Equal(t, named.Load(), "mine")
	kubetest.Eventually(t, func() error {
		if got := gauges(t, registry); !slices.Equal(got, []string{"in_place guarded ns 1", "moving guarded ns 0"}) {
			return fmt.Errorf("the metrics are %q", got)
		}
		return nil
	})
	testkit.Equal(t, c.Restarts(), []string{"guarded-p", "guarded-a", "guarded-b"})
	testkit.Equal(t, untouched.Settle(t), summary{Machines: "a b p", Marked: "a"})

	c.Kill(t, "p") // only the watch on Machines can tell the guard
	wantEvent("DeadInitNode")

	for role, ready := range map[string]bool{"guard": true, "move": false} { // the second may not list or watch
		mgr, err := ctrl.NewManager(initnodetest.User(t, api, "ns", "read", role).Config, ctrl.Options{
			Metrics: server.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
			Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{"ns": {}}},
		})
		testkit.NoError(t, err)
		probed := &probedManager{Manager: mgr}
		testkit.NoError(t, Reconciler{ReadyCheck: true, Namespace: "ns", Metrics: registry}.SetupWithManager(probed))
		probe := func() error { return probed.ready(httptest.NewRequestWithContext(t.Context(), "", "/readyz", nil)) }
		testkit.Contains(t, fmt.Sprint(probe()), "has not synced")
		go func() { _ = mgr.GetCache().Start(t.Context()) }()
		kubetest.Eventually(t, func() error {
			if err := probe(); (err == nil) != ready || !ready && !strings.Contains(err.Error(), "RKEControlPlane") {
				return fmt.Errorf("with the role %s, the check returns: %w", role, err)
			}
			return nil
		})
	}
}

type probedManager struct {
	ctrl.Manager
	ready healthz.Checker
}

func (m *probedManager) AddReadyzCheck(_ string, check healthz.Checker) error {
	m.ready = check
	return nil
}
