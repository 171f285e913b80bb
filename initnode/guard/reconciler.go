package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/live"
	"github.com/daytwo/daytwo/internal/secret"
)

// OptInLabel puts a provisioning Cluster under the guard when it is "true".
const OptInLabel = "daytwo.io/init-node-guard"

const (
	// name is the owner that is recorded beside the guard's pins, whatever its controller is called.
	name = "daytwo-initnode-guard"
	// resync catches changes to plan secrets, which are not watched.
	resync = 10 * time.Minute
)

// Reconciler configures the guard. The zero value only reports.
type Reconciler struct {
	// Act lets the guard move init nodes to preferred machines, and clear pins that
	// are its own or that stall the cluster. It leaves a cluster with any other pin
	// alone.
	Act bool
	// Prefer says where init nodes belong. Its Machine must be empty.
	Prefer initnode.Preference
	// Cooldown is the least time between the starts of two moves in one cluster. The
	// default is an hour.
	Cooldown time.Duration
	// MaxMoves caps the moves under way, whoever started them. The default is 1.
	MaxMoves int
	// Selector replaces [OptInLabel] as the choice of provisioning Clusters.
	Selector labels.Selector
	// Namespace confines the guard to one. Confine the manager's cache to it too.
	Namespace string
	// RancherVersion and Allow are as in [initnode.MoveOptions].
	RancherVersion string
	Allow          []daytwo.Allowance
	// PollInterval is how often it looks at a move that is under way or held back.
	// The default is 10 seconds.
	PollInterval time.Duration
	// Metrics is controller-runtime's registry if nil.
	Metrics prometheus.Registerer

	// Name is the controller's. The default differs by Namespace and Selector. Two guards
	// that act must not select the same cluster.
	Name string
	// ControllerOptions are the controller's, but for the Reconciler.
	ControllerOptions controller.Options
	// ReadyCheck makes the manager's /readyz fail until the guard's caches have synced.
	ReadyCheck bool

	// Client and Recorder serve [Reconciler.Reconcile] alone, which needs the first.
	// A manager's client will do: its cache is passed by.
	Client   client.Client
	Recorder events.EventRecorder

	running atomic.Value // a *guard
}

// SetupWithManager adds the guard to a manager. It fails if the server does not
// have Rancher's and Cluster API's kinds.
func (r Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := r.validate(); err != nil {
		return err
	} else if mgr == nil {
		return input.Errorf("the manager is nil")
	}
	// A cached client would hold every secret in memory, and could act on old state.
	direct, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	machine, err := rke.Served(mgr.GetRESTMapper(), rke.Machine)
	if err != nil {
		return err
	}
	reporter, err := newReporter(mgr.GetEventRecorder(name), r.Metrics)
	if err != nil {
		return err
	}
	toCluster := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
		key := client.ObjectKey{Namespace: o.GetNamespace(), Name: cmp.Or(o.GetLabels()[rke.ClusterNameLabel], o.GetName())}
		return []reconcile.Request{{NamespacedName: key}}
	})
	options := r.ControllerOptions
	options.Reconciler = nil
	cluster, controlPlane := rke.Cluster.WithVersion("v1"), rke.ControlPlane.WithVersion("v1")
	err = ctrl.NewControllerManagedBy(mgr).Named(r.controllerName()).WithOptions(options).
		For(metadata(cluster)).Watches(metadata(controlPlane), toCluster).Watches(metadata(machine), toCluster).
		Complete(newGuard(r, mgr.GetCache(), direct, reporter))
	if err != nil || !r.ReadyCheck {
		return err
	}
	// The name is part of a URL's path, and a selector can hold slashes.
	return mgr.AddReadyzCheck(strings.ReplaceAll(r.controllerName(), "/", "-"), synced(mgr.GetCache(), cluster, controlPlane, machine))
}

// synced asks for each kind, since a cache that has no informer yet counts as synced.
func synced(informers cache.Informers, kinds ...schema.GroupVersionKind) healthz.Checker {
	return func(probe *http.Request) (failed error) {
		for _, kind := range kinds {
			if informer, err := informers.GetInformer(probe.Context(), metadata(kind), cache.BlockUntilSynced(false)); err != nil || !informer.HasSynced() {
				failed = errors.Join(failed, err, fmt.Errorf("the cache of %s has not synced", kind.GroupKind()))
			}
		}
		return failed
	}
}

// controllerName lets one manager run a guard for each set of clusters.
func (r Reconciler) controllerName() string {
	usual := name
	if r.Namespace != "" {
		usual += "-in-" + r.Namespace
	}
	if r.Selector != nil && !r.Selector.Empty() {
		usual += "-of-" + r.Selector.String()
	}
	return cmp.Or(r.Name, usual)
}

// Reconcile looks at the provisioning Cluster that the request names, for a controller of your
// own. It never waits: while Rancher works, it asks to be called again. The watches are yours
// to set up, and the fields must not change after the first call.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if r.running.Load() == nil {
		// Field by field, since another worker may be setting running.
		settings := Reconciler{
			Act: r.Act, Prefer: r.Prefer, Cooldown: r.Cooldown, MaxMoves: r.MaxMoves, Selector: r.Selector, Namespace: r.Namespace,
			RancherVersion: r.RancherVersion, Allow: r.Allow, PollInterval: r.PollInterval,
		}
		direct, err := live.Client("guard", r.Client)
		if err := cmp.Or(err, settings.validate()); err != nil {
			return reconcile.Result{}, reconcile.TerminalError(err)
		}
		reporter, err := newReporter(r.Recorder, r.Metrics)
		if err != nil {
			return reconcile.Result{}, err
		}
		r.running.CompareAndSwap(nil, newGuard(settings, direct, direct, reporter))
	}
	return r.running.Load().(*guard).Reconcile(ctx, request)
}

func (r Reconciler) validate() error {
	if r.Prefer.Machine != "" || r.Cooldown < 0 || r.MaxMoves < 0 || r.PollInterval < 0 {
		return input.Errorf("the guard's Prefer.Machine must be empty, and its Cooldown, MaxMoves and PollInterval must not be negative")
	}
	_, err := initnode.PlanMove(initnode.Snapshot{Namespace: name, Name: name},
		initnode.MoveOptions{To: r.Prefer, RancherVersion: r.RancherVersion})
	return err
}

func metadata(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// guard is a Reconciler at work.
type guard struct {
	Reconciler
	cache    client.Reader
	client   client.Client
	reporter *reporter
	// starting makes counting the moves and adding one a single act.
	starting sync.Mutex
}

func newGuard(r Reconciler, cached client.Reader, direct client.Client, reporter *reporter) *guard {
	r.Cooldown, r.PollInterval = cmp.Or(r.Cooldown, time.Hour), cmp.Or(r.PollInterval, 10*time.Second)
	r.MaxMoves = cmp.Or(r.MaxMoves, 1)
	if r.Selector == nil {
		r.Selector = labels.SelectorFromSet(labels.Set{OptInLabel: "true"})
	}
	return &guard{Reconciler: r, cache: cached, client: direct, reporter: reporter}
}

// Reconcile never waits. While Rancher works, it asks to be called again.
func (g *guard) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	c, err := g.observe(ctx, request.NamespacedName)
	if c == nil {
		if err == nil {
			g.reporter.forget(request.NamespacedName)
		}
		return reconcile.Result{}, err
	}
	diagnosis, err := initnode.Diagnose(c.Snapshot, initnode.DiagnoseOptions{Prefer: g.Prefer, Now: time.Now()})
	if err != nil {
		return reconcile.Result{}, err
	}
	next, err := g.decide(c)
	if err != nil {
		return reconcile.Result{}, err
	}
	result, err := g.act(ctx, c, next)
	if c.optedIn {
		g.reporter.report(c, diagnosis, next, result.note)
	} else {
		g.reporter.forget(request.NamespacedName)
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("guarding %s: %w", request, err)
	}
	return reconcile.Result{RequeueAfter: cmp.Or(result.again, resync)}, nil
}

// cluster is one that the guard has to look at.
type cluster struct {
	initnode.Snapshot
	object *metav1.PartialObjectMetadata
	// optedIn is false for one whose move we only see through.
	optedIn bool
}

// observe returns nil for a cluster that is none of the guard's business.
func (g *guard) observe(ctx context.Context, key client.ObjectKey) (*cluster, error) {
	object := metadata(rke.Cluster.WithVersion("v1"))
	if err := g.cache.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	// A cluster that opts out in the middle of our move must not be left pinned.
	move, _ := rke.ReadRecord(object.Annotations[rke.MoveAnnotation])
	last, _ := rke.ReadRecord(object.Annotations[rke.CooldownAnnotation])
	unfinished := move.Owner == name || time.Since(last.Time) < g.Cooldown
	if g.Namespace != "" && key.Namespace != g.Namespace || !g.Selector.Matches(labels.Set(object.Labels)) && !unfinished {
		return nil, nil
	}
	s, err := mover.Mover{Client: g.client}.Observe(ctx, key)
	if apierrors.IsNotFound(err) || errors.Is(err, daytwo.ErrInvalidInput) {
		ctrl.LoggerFrom(ctx).Info("This Cluster is not guarded", "reason", secret.Text(err.Error())) // it is gone, or has no init node
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The cooldown must not be read from the cache.
	if err := g.client.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	object.SetGroupVersionKind(rke.Cluster.WithVersion("v1"))
	return &cluster{Snapshot: s, object: object, optedIn: g.Selector.Matches(labels.Set(s.Labels))}, nil
}
