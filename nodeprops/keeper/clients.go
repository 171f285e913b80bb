package keeper

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/nodeprops/patcher"
)

var (
	machineKind = schema.GroupKind{Group: clusterv1.GroupVersion.Group, Kind: "Machine"}
	clusterKind = schema.GroupKind{Group: clusterv1.GroupVersion.Group, Kind: "Cluster"}
	configKind  = schema.GroupKind{Group: "bootstrap.cluster.x-k8s.io", Kind: "KubeadmConfig"}

	errClusterGone = errors.New("the Cluster is gone")
)

// connect returns the way to a cluster's Nodes, and the Cluster if there is one.
func (k *keeper) connect(ctx context.Context, request ctrl.Request) (p patcher.Patcher, _ client.Object, _ error) {
	management, w := k.Client, k.watcher
	if w != nil {
		management = w.management()
	}
	if k.ClusterCache == nil && w == nil {
		return patcher.Patcher{Client: management}, nil, nil
	}
	served, err := management.RESTMapper().RESTMapping(clusterKind)
	if k.ClusterCache == nil {
		p.Client = nodeClient{Client: w.live, nodes: w.nodes, mapper: management.RESTMapper()}
		if _, err := management.RESTMapper().RESTMapping(machineKind); err == nil {
			p.Management = management
		}
		return p, nil, nil
	} else if err != nil {
		return p, nil, err
	}
	cluster, key := &unstructured.Unstructured{}, request.NamespacedName
	cluster.SetGroupVersionKind(served.GroupVersionKind)
	if err := management.Get(ctx, key, cluster); apierrors.IsNotFound(err) || cluster.GetDeletionTimestamp() != nil {
		return p, nil, errClusterGone
	} else if err != nil {
		return p, nil, err
	}
	var watchErr error
	if w != nil {
		watchErr = w.watchWorkload(ctx, request)
	}
	cached, cachedErr := k.ClusterCache.GetReader(ctx, key)
	workload, liveErr := k.ClusterCache.GetUncachedClient(ctx, key)
	p.Client, p.Management = nodeClient{Client: workload, nodes: cached, mapper: management.RESTMapper()}, management
	return p, cluster, errors.Join(watchErr, cachedErr, liveErr)
}

// nodeClient lists Nodes from a cache. Pods and records are too seldom needed,
// or too few, to be worth one.
type nodeClient struct {
	client.Client
	nodes client.Reader
	// only, unless nil, names the Nodes to list.
	only sets.Set[string]
	// mapper knows the kinds that were served when last asked. The client's own
	// would ask the server about the others on every pass.
	mapper meta.RESTMapper
}

func (c nodeClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	nodes, ok := list.(*corev1.NodeList)
	if !ok {
		return c.Client.List(ctx, list, options...)
	} else if c.only == nil {
		return c.nodes.List(ctx, list, options...)
	}
	for name := range c.only {
		var node corev1.Node
		if err := c.nodes.Get(ctx, client.ObjectKey{Name: name}, &node); err == nil {
			nodes.Items = append(nodes.Items, node)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (c nodeClient) RESTMapper() meta.RESTMapper { return c.mapper }

// eachNode visits the metadata of every Node. A caller's client is read past its cache, where
// a typed list could start an informer, or find Nodes filtered out or without their annotations.
func eachNode(ctx context.Context, c client.Reader, visit func(client.Object)) error {
	var nodes client.ObjectList = &corev1.NodeList{}
	if _, ours := c.(nodeClient); !ours {
		nodes = &unstructured.UnstructuredList{}
		nodes.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	}
	if err := c.List(ctx, nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	return meta.EachListItem(nodes, func(node runtime.Object) error {
		visit(node.(client.Object))
		return nil
	})
}

// managementClient reads Cluster API's objects from the manager's cache.
type managementClient struct {
	client.Client
	cache  client.Reader
	mapper meta.RESTMapper
}

func (c managementClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return c.cache.Get(ctx, key, object, options...)
}

func (c managementClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.cache.List(ctx, list, options...)
}

func (c managementClient) RESTMapper() meta.RESTMapper { return c.mapper }
