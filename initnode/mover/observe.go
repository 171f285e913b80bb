package mover

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/live"
)

const parallelGets = 8

// Observe reads one cluster, with its plan secrets in full. It gets those by
// name, so it needs no right to list secrets.
func (m Mover) Observe(ctx context.Context, cluster types.NamespacedName) (initnode.Snapshot, error) {
	r, err := m.reader(cluster.Namespace)
	if err != nil {
		return initnode.Snapshot{}, err
	}
	// The Cluster comes first, so that its resourceVersion guards all the rest.
	if err := r.get(ctx, rke.Cluster, cluster.Name); err != nil {
		return initnode.Snapshot{}, err
	}
	if len(r.Snapshots()) == 0 {
		return initnode.Snapshot{}, input.Errorf("cluster %s has no spec.rkeConfig, so it has no init node", cluster)
	}
	if err := r.optional(r.get(ctx, rke.CAPICluster, cluster.Name)); err != nil {
		return initnode.Snapshot{}, err
	}
	if err := r.get(ctx, rke.ControlPlane, cluster.Name); client.IgnoreNotFound(err) != nil {
		return initnode.Snapshot{}, err
	}
	if err := r.list(ctx, rke.Machine, client.MatchingLabels{rke.ClusterNameLabel: cluster.Name}); err != nil {
		return initnode.Snapshot{}, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelGets)
	for _, machine := range r.Snapshots()[0].Machines {
		group.Go(func() error { return client.IgnoreNotFound(r.get(ctx, rke.Secret, machine.Secret.Name)) })
	}
	if err := group.Wait(); err != nil {
		return initnode.Snapshot{}, err
	}
	return r.snapshots()[0], nil
}

// ObserveAll reads the clusters whose provisioning Cluster matches the selector,
// with five paged lists. An empty namespace means all, and a nil selector all
// clusters. Of the plan secrets it reads only the metadata,
// unless the client has a cache, which only a request for whole objects gets past.
func (m Mover) ObserveAll(ctx context.Context, namespace string, selector labels.Selector) ([]initnode.Snapshot, error) {
	r, err := m.reader(namespace)
	if err != nil {
		return nil, err
	}
	for _, list := range []struct {
		kind   schema.GroupKind
		filter client.ListOption
	}{
		{rke.Cluster, &client.ListOptions{LabelSelector: selector}},
		{rke.CAPICluster, &client.ListOptions{}},
		{rke.ControlPlane, &client.ListOptions{}},
		{rke.Machine, client.HasLabels{rke.ClusterNameLabel}},
		{rke.Secret, client.MatchingFields{"type": rke.PlanSecretType}},
	} {
		err := r.list(ctx, list.kind, list.filter)
		if list.kind == rke.CAPICluster {
			err = r.optional(err)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.snapshots(), nil
}

// reader feeds a collector from one namespace, or from all.
type reader struct {
	initnode.Collector
	client     client.Client
	namespace  string
	mu         sync.Mutex // gets may run side by side
	pauseError string
}

func (m Mover) reader(namespace string) (*reader, error) {
	c, err := live.Client("Mover", m.Client)
	return &reader{client: c, namespace: namespace}, err
}

// optional keeps a refusal to read Cluster API Clusters for the planners to judge.
func (r *reader) optional(err error) error {
	if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return err
	}
	r.pauseError = err.Error()
	return nil
}

func (r *reader) snapshots() []initnode.Snapshot {
	all, now := r.Snapshots(), time.Now().UTC()
	for i, s := range all {
		if all[i].ReadAt = now; s.PauseUnknown {
			all[i].PauseError = cmp.Or(r.pauseError, rke.NoCAPICluster)
		}
	}
	return all
}

func (r *reader) get(ctx context.Context, kind schema.GroupKind, name string) error {
	served, err := rke.Served(r.client.RESTMapper(), kind)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(served)
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: name}, object); err != nil {
		return fmt.Errorf("reading %s: %w", daytwo.ObjectName(kind.Kind, r.namespace, name), err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Add(object)
}

func (r *reader) list(ctx context.Context, kind schema.GroupKind, filter client.ListOption) error {
	served, err := rke.Served(r.client.RESTMapper(), kind)
	if err != nil {
		return err
	}
	var empty client.ObjectList = &unstructured.UnstructuredList{}
	if kind == rke.Secret {
		empty = &metav1.PartialObjectMetadataList{}
	}
	empty.GetObjectKind().SetGroupVersionKind(served.GroupVersion().WithKind(kind.Kind + "List"))
	err = live.Each(ctx, r.client, empty, func(item runtime.Object) error {
		item.GetObjectKind().SetGroupVersionKind(served)
		return r.Add(item)
	}, filter, client.InNamespace(r.namespace))
	if err != nil {
		return fmt.Errorf("listing %s: %w", kind, err)
	}
	return nil
}
