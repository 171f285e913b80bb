package keeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

// NewClusterCache adds to a manager a ClusterCache that holds only what the
// keeper needs of each Node. It takes Cluster API v1.11 or later. A manager that
// already has a ClusterCache should give the keeper that one.
func NewClusterCache(ctx context.Context, mgr ctrl.Manager) (clustercache.ClusterCache, error) {
	if err := clusterv1.AddToScheme(mgr.GetScheme()); err != nil {
		return nil, err
	}
	return clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient: mgr.GetAPIReader(), // so that no Secret is cached
		Cache:        clustercache.CacheOptions{DefaultTransform: trimNodes},
		Client:       clustercache.ClientOptions{UserAgent: name, QPS: 200, Burst: 400},
	}, controller.Options{MaxConcurrentReconciles: 8})
}

func trimNodes(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		return new(kube.TrimNode(node)), nil
	}
	return object, nil
}

// nodeChanged drops heartbeats, and all else that planning does not read.
func nodeChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, now := kube.TrimNode(e.ObjectOld.(*corev1.Node)), kube.TrimNode(e.ObjectNew.(*corev1.Node))
		was.ResourceVersion = now.ResourceVersion
		return !reflect.DeepEqual(was, now)
	}}
}

// clusterAPIChanged drops changes of status, but for a Machine's nodeRef.
func clusterAPIChanged() predicate.Predicate {
	nodeName := func(object client.Object) string {
		found, _, _ := unstructured.NestedString(object.(*unstructured.Unstructured).Object, "status", "nodeRef", "name")
		return found
	}
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, now := e.ObjectOld, e.ObjectNew
		return was.GetGeneration() != now.GetGeneration() || nodeName(was) != nodeName(now) ||
			!maps.Equal(was.GetLabels(), now.GetLabels()) || !maps.Equal(was.GetAnnotations(), now.GetAnnotations())
	}}
}

var ownCluster = ctrl.Request{NamespacedName: client.ObjectKey{Name: "own"}}

func always(request ctrl.Request) handler.MapFunc {
	return func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{request} }
}

// clusterOf maps a Cluster, Machine or KubeadmConfig to its Cluster.
func clusterOf(_ context.Context, object client.Object) []ctrl.Request {
	key := client.ObjectKeyFromObject(object)
	if fields, ok := object.(*unstructured.Unstructured); ok && fields.GetKind() != "Cluster" {
		if key.Name = object.GetLabels()[clusterv1.ClusterNameLabel]; key.Name == "" {
			return nil
		}
	}
	return []ctrl.Request{{NamespacedName: key}}
}

// watcher feeds a keeper's two controllers.
type watcher struct {
	keeper          *keeper
	mgr             ctrl.Manager
	name            string
	passes, repairs controller.Controller
	live            client.Client // which starts no informer on what it reads
	nodes           cache.Cache   // of the manager's own cluster

	mu     sync.Mutex
	served []*meta.RESTMapping // of Cluster API's kinds
	looked time.Time
}

func (w *watcher) start() (err error) {
	mgr, k := w.mgr, w.keeper
	w.live, err = client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err == nil {
		err = w.watchClusterAPI()
	}
	if err == nil && k.ClusterCache == nil {
		err = w.watchOwnNodes()
	} else if err == nil {
		err = w.watchClusters()
	}
	if err == nil && k.RulesChanged != nil {
		err = w.passes.Watch(source.Func(w.watchRules))
	}
	if err == nil && k.ReadyCheck {
		err = mgr.AddReadyzCheck(w.name, w.synced)
	}
	return err
}

func (w *watcher) watchOwnNodes() (err error) {
	// A cache of our own, since others in the manager may need whole Nodes.
	w.nodes, err = cache.New(w.mgr.GetConfig(), cache.Options{
		HTTPClient: w.mgr.GetHTTPClient(), Scheme: w.mgr.GetScheme(), Mapper: w.mgr.GetRESTMapper(), DefaultTransform: trimNodes,
	})
	if err != nil {
		return err
	}
	return errors.Join(w.mgr.Add(w.nodes),
		w.passes.Watch(source.Kind[client.Object](w.nodes, &corev1.Node{}, handler.EnqueueRequestsFromMapFunc(always(ownCluster)), nodeChanged())),
		w.repairs.Watch(source.Kind[client.Object](w.nodes, &corev1.Node{}, w.registrations(ownCluster))))
}

func (w *watcher) watchClusters() error {
	if _, err := w.management().RESTMapper().RESTMapping(clusterKind); err != nil {
		return errors.New("the manager's cluster does not serve Cluster API")
	}
	return w.passes.Watch(w.keeper.ClusterCache.GetClusterSource(w.name, clusterOf))
}

// watchWorkload can be called again: the cache knows a watch by its name, and adds it once for each connection.
func (w *watcher) watchWorkload(ctx context.Context, request ctrl.Request) error {
	return errors.Join(w.keeper.ClusterCache.Watch(ctx, request.NamespacedName, clustercache.NewWatcher(clustercache.WatcherOptions{
		Name: w.name, Watcher: w.passes, Kind: &corev1.Node{},
		EventHandler: handler.EnqueueRequestsFromMapFunc(always(request)), Predicates: []predicate.Predicate{nodeChanged()},
	})), w.keeper.ClusterCache.Watch(ctx, request.NamespacedName, clustercache.NewWatcher(clustercache.WatcherOptions{
		Name: w.name + "-repairs", Watcher: w.repairs, Kind: &corev1.Node{}, EventHandler: w.registrations(request),
	})))
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// registrations asks for a repair when a Node is created, or gets its provider ID.
func (w *watcher) registrations(request ctrl.Request) handler.EventHandler {
	add := func(node client.Object, q queue) {
		state := w.keeper.state(request)
		state.locked(func() { state.created.Insert(node.GetName()) })
		q.Add(request)
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
			if !e.IsInInitialList { // the first pass restores before all else
				add(e.Object, q)
			}
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			if was, now := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node); was.UID != now.UID || was.Spec.ProviderID != now.Spec.ProviderID {
				add(now, q)
			}
		},
	}
}

func (w *watcher) watchRules(ctx context.Context, q queue) error {
	k := w.keeper
	go func() {
		for open := true; open; {
			select {
			case <-ctx.Done():
				return
			case _, open = <-k.RulesChanged:
			}
			k.mu.Lock()
			for request := range k.clusters {
				q.Add(request)
			}
			k.mu.Unlock()
		}
	}()
	return nil
}

func objectOf(mapping *meta.RESTMapping) client.Object {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(mapping.GroupVersionKind)
	return object
}

// watchClusterAPI watches those of Cluster API's kinds that are newly served. It looks at most once a minute.
func (w *watcher) watchClusterAPI() error {
	w.mu.Lock()
	served, due := w.served, time.Since(w.looked) >= time.Minute
	if due {
		w.looked = time.Now()
	}
	w.mu.Unlock()
	toRequest := handler.MapFunc(clusterOf)
	if w.keeper.ClusterCache == nil {
		toRequest = always(ownCluster)
	}
	for _, kind := range []schema.GroupKind{configKind, clusterKind, machineKind} {
		if !due || slices.ContainsFunc(served, func(m *meta.RESTMapping) bool { return m.GroupVersionKind.GroupKind() == kind }) {
			continue
		}
		mapping, err := w.mgr.GetRESTMapper().RESTMapping(kind)
		if meta.IsNoMatchError(err) {
			continue
		} else if err == nil {
			err = w.passes.Watch(source.Kind(w.mgr.GetCache(), objectOf(mapping), handler.EnqueueRequestsFromMapFunc(toRequest), clusterAPIChanged()))
		}
		if err != nil {
			return err
		}
		w.mu.Lock()
		w.served = append(w.served, mapping)
		w.mu.Unlock()
	}
	return nil
}

// lookAgain notices a Cluster API that was installed after the start, with its pauses and records.
func (w *watcher) lookAgain(ctx context.Context) {
	if err := w.watchClusterAPI(); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell whether Cluster API has been installed")
	}
}

func (w *watcher) mappings() []*meta.RESTMapping {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.served
}

func (w *watcher) management() client.Client {
	served := w.mappings()
	versions := make([]schema.GroupVersion, len(served))
	for i, mapping := range served {
		versions[i] = mapping.GroupVersionKind.GroupVersion()
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for _, mapping := range served {
		mapper.Add(mapping.GroupVersionKind, mapping.Scope)
	}
	return managementClient{Client: w.live, cache: w.mgr.GetCache(), mapper: mapper}
}

// synced also starts the informers, so that a replica is ready only if it could take over.
func (w *watcher) synced(probe *http.Request) error {
	var errs []error
	check := func(c cache.Cache, object client.Object, kind string) {
		if informer, err := c.GetInformer(probe.Context(), object, cache.BlockUntilSynced(false)); err != nil || !informer.HasSynced() {
			errs = append(errs, err, fmt.Errorf("the cache of %ss has not synced", kind))
		}
	}
	if w.nodes != nil {
		check(w.nodes, &corev1.Node{}, "Node")
	}
	for _, mapping := range w.mappings() {
		check(w.mgr.GetCache(), objectOf(mapping), mapping.GroupVersionKind.Kind)
	}
	return errors.Join(errs...)
}
