// Package keeper runs package nodeprops continually, in a controller manager.
package keeper

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/nodeprops"
)

// Reconciler keeps the Nodes of the manager's own cluster or, given a
// ClusterCache, those of all its workload clusters. What would block a plan is
// left out and reported as an Event, and the rest goes ahead.
type Reconciler struct {
	// Options apply to every pass over a cluster. They can neither confirm a Node nor accept
	// [nodeprops.CodeOwnershipUnproven]: that would also cover a later failed join, or forgery.
	Options nodeprops.SyncOptions
	// Rules, in place of Options.Rules, is asked before each pass. The cluster is empty for
	// the manager's own. After an error, nil or invalid rules, the last good ones stay in
	// force; until there are any, only control-plane Nodes are restored.
	Rules func(ctx context.Context, cluster client.ObjectKey) (*nodeprops.Rules, error)
	// RulesChanged starts a pass over every cluster. Without it, Rules is asked once a minute.
	RulesChanged <-chan struct{}
	// ClusterCache reaches workload clusters. See [NewClusterCache].
	ClusterCache clustercache.ClusterCache
	// Concurrency is how many clusters are worked on at once. The default is 8.
	Concurrency int
	// Metrics defaults to controller-runtime's registry.
	Metrics prometheus.Registerer

	// Name is the controller's. The default differs by owner. A second controller, whose
	// name ends in "-repairs", restores Nodes without waiting for a pass to end.
	Name string
	// ControllerOptions are those of both, but for the Reconciler.
	ControllerOptions controller.Options
	// ReadyCheck makes the manager's /readyz fail until the keeper's caches have synced.
	ReadyCheck bool

	// Client and Recorder serve [Reconciler.Reconcile] alone, which needs the first.
	// With a ClusterCache, Client reaches the management cluster.
	Client   client.Client
	Recorder events.EventRecorder

	running atomic.Value // a *keeper
}

const name = "daytwo-nodeprops"

// keeper is a running Reconciler. A request names a Cluster, or ownCluster.
type keeper struct {
	Reconciler
	reporter *reporter
	// watcher is nil in a controller of the caller's own.
	watcher *watcher

	mu       sync.Mutex
	clusters map[ctrl.Request]*clusterState
}

func (r Reconciler) validate() error {
	unproven := func(a daytwo.Allowance) bool {
		return strings.EqualFold(string(a.Code), string(nodeprops.CodeOwnershipUnproven))
	}
	switch {
	case len(r.Options.Confirm) > 0:
		return input.Errorf("the keeper takes no Confirm, which would also cover a later failed join; confirm a Node once, with nodeprops sync --confirm")
	case slices.ContainsFunc(r.Options.Allow, unproven):
		return input.Errorf("the keeper cannot accept %s, which would also cover every annotation that a kubelet writes later; accept it once, with nodeprops sync --allow", nodeprops.CodeOwnershipUnproven)
	case r.ClusterCache != nil && r.Options.Cluster != "":
		return input.Errorf("a ClusterCache serves every Cluster; narrow it with its ClusterFilter")
	case r.Rules != nil && r.Options.Rules != nil:
		return input.Errorf("give the keeper Rules or Options.Rules, not both")
	}
	_, err := nodeprops.PlanSync(nodeprops.Snapshot{}, r.Options)
	return err
}

func newKeeper(r Reconciler) (*keeper, error) {
	r.Options.SkipBlocked = true
	reporter, err := newReporter(r.Recorder, r.Metrics)
	return &keeper{Reconciler: r, reporter: reporter, clusters: map[ctrl.Request]*clusterState{}}, err
}

// SetupWithManager adds the reconciler to a manager.
func (r Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := r.validate(); err != nil {
		return err
	} else if mgr == nil {
		return input.Errorf("the manager is nil")
	}
	r.Recorder = mgr.GetEventRecorder(name)
	k, err := newKeeper(r)
	if err != nil {
		return err
	}
	// The names differ so that one manager can run both kinds, and one keeper for each owner.
	usual := name
	if r.ClusterCache != nil {
		usual += "-workloads"
	}
	if r.Options.Owner != "" {
		usual += "-of-" + r.Options.Owner
	}
	w := &watcher{keeper: k, mgr: mgr, name: cmp.Or(r.Name, usual)}
	options := r.ControllerOptions
	options.MaxConcurrentReconciles = cmp.Or(options.MaxConcurrentReconciles, max(r.Concurrency, 0), 8)
	options.Reconciler, k.watcher = reconcile.Func(k.pass), w
	if w.passes, err = controller.New(w.name, mgr, options); err != nil {
		return err
	}
	options.Reconciler = reconcile.Func(k.repair)
	if w.repairs, err = controller.New(w.name+"-repairs", mgr, options); err != nil {
		return err
	}
	return w.start()
}

// Reconcile makes one pass, for a controller of your own: over the Cluster that the request
// names or, without a ClusterCache, over all of Client's Nodes. So map every Node to the same
// request. The watches are yours to set up, and the fields must not change after the first call.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if r.running.Load() == nil {
		// Field by field, since another worker may be setting running.
		settings := Reconciler{
			Options: r.Options, Rules: r.Rules, ClusterCache: r.ClusterCache, Metrics: r.Metrics, Client: r.Client, Recorder: r.Recorder,
		}
		if r.Client == nil {
			return ctrl.Result{}, reconcile.TerminalError(input.Errorf("the keeper has no Client"))
		} else if err := settings.validate(); err != nil {
			return ctrl.Result{}, reconcile.TerminalError(err)
		}
		k, err := newKeeper(settings)
		if err != nil {
			return ctrl.Result{}, err
		}
		r.running.CompareAndSwap(nil, k)
	}
	if r.ClusterCache == nil {
		request = ownCluster
	}
	return r.running.Load().(*keeper).pass(ctx, request)
}
