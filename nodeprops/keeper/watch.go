package keeper

import (
	"context"
	"errors"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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

func (k *keeper) watchOwnCluster(mgr ctrl.Manager) error {
	// A cache of our own, since others in the manager may need whole Nodes.
	nodes, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: trimNodes,
	})
	if err != nil {
		return err
	}
	live, err := liveClient(mgr)
	if err != nil {
		return err
	}
	if err := k.watchClusterAPI(mgr, live, always(ownCluster)); err != nil {
		return err
	}
	reader := nodeClient{Client: live, nodes: nodes, mapper: k.management.mapper}
	k.connect = func(context.Context, ctrl.Request) (client.Client, client.Object, error) { return reader, nil, nil }
	return errors.Join(mgr.Add(nodes), k.controller.Watch(source.Kind[client.Object](nodes, &corev1.Node{},
		handler.EnqueueRequestsFromMapFunc(always(ownCluster)), nodeChanged())))
}

func (k *keeper) watchWorkloads(mgr ctrl.Manager, clusters clustercache.ClusterCache) error {
	live, err := liveClient(mgr)
	if err != nil {
		return err
	}
	if err := k.watchClusterAPI(mgr, live, clusterOf); err != nil {
		return err
	}
	clusterKind, err := k.management.mapper.RESTMapping(schema.GroupKind{Group: clusterv1.GroupVersion.Group, Kind: "Cluster"})
	if err != nil {
		return errors.New("the manager's cluster does not serve Cluster API")
	}
	k.connect = func(ctx context.Context, request ctrl.Request) (client.Client, client.Object, error) {
		cluster, key := &unstructured.Unstructured{}, request.NamespacedName
		cluster.SetGroupVersionKind(clusterKind.GroupVersionKind)
		if err := mgr.GetCache().Get(ctx, key, cluster); apierrors.IsNotFound(err) || cluster.GetDeletionTimestamp() != nil {
			return nil, nil, errClusterGone
		} else if err != nil {
			return nil, nil, err
		}
		// The cache knows a watch by its name, and adds it once for each connection.
		watchErr := clusters.Watch(ctx, key, clustercache.NewWatcher(clustercache.WatcherOptions{
			Name: name, Watcher: k.controller, Kind: &corev1.Node{},
			EventHandler: handler.EnqueueRequestsFromMapFunc(always(request)),
			Predicates:   []predicate.Predicate{nodeChanged()},
		}))
		cached, cachedErr := clusters.GetReader(ctx, key)
		workload, liveErr := clusters.GetUncachedClient(ctx, key)
		nodes := nodeClient{Client: workload, nodes: cached, mapper: k.management.mapper}
		return nodes, cluster, errors.Join(watchErr, cachedErr, liveErr)
	}
	return k.controller.Watch(clusters.GetClusterSource(name, clusterOf))
}

// watchClusterAPI watches those of Cluster API's kinds that are served now.
func (k *keeper) watchClusterAPI(mgr ctrl.Manager, live client.Client, toRequest handler.MapFunc) error {
	var served []*meta.RESTMapping
	var versions []schema.GroupVersion
	for _, kind := range []schema.GroupKind{
		{Group: clusterv1.GroupVersion.Group, Kind: "Machine"}, {Group: clusterv1.GroupVersion.Group, Kind: "Cluster"},
		{Group: "bootstrap.cluster.x-k8s.io", Kind: "KubeadmConfig"},
	} {
		if mapping, err := mgr.GetRESTMapper().RESTMapping(kind); err == nil {
			served, versions = append(served, mapping), append(versions, mapping.GroupVersionKind.GroupVersion())
		} else if !meta.IsNoMatchError(err) {
			return err
		}
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	k.management = managementClient{Client: live, cache: mgr.GetCache(), mapper: mapper}
	for _, mapping := range served {
		mapper.Add(mapping.GroupVersionKind, mapping.Scope)
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(mapping.GroupVersionKind)
		err := k.controller.Watch(source.Kind[client.Object](mgr.GetCache(), object,
			handler.EnqueueRequestsFromMapFunc(toRequest), clusterAPIChanged()))
		if err != nil {
			return err
		}
	}
	return nil
}
