package rancherclient

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

func (c *Client) controlPlane(ctx context.Context, key types.NamespacedName) ([]rancherapi.ControlPlane, error) {
	var object tree.Map
	if err := c.get(ctx, controlPlanes.path(key), &object); err != nil {
		return nil, err
	}
	plane, err := controlPlaneOf(key, object)
	return []rancherapi.ControlPlane{plane}, err
}

// controlPlanes lists those in the namespaces of the clusters.
func (c *Client) controlPlanes(ctx context.Context, of []rancherapi.Cluster) ([]rancherapi.ControlPlane, error) {
	keys, namespaces, found := keysOf(of), sets.New[string](), []rancherapi.ControlPlane{}
	for key := range keys {
		namespaces.Insert(key.Namespace)
	}
	for _, namespace := range sets.List(namespaces) {
		all, refusal, err := listAll[tree.Map](ctx, c, controlPlanes, namespace)
		if err != nil || all == nil {
			return nil, cmp.Or(err, errors.New(refusal))
		}
		for _, object := range all {
			if key := (types.NamespacedName{Namespace: namespace, Name: tree.Get[string](object, "metadata", "name")}); keys.Has(key) {
				plane, err := controlPlaneOf(key, object)
				if err != nil {
					return nil, err
				}
				found = append(found, plane)
			}
		}
	}
	return found, nil
}

func controlPlaneOf(key types.NamespacedName, object tree.Map) (rancherapi.ControlPlane, error) {
	status := tree.Get[tree.Map](object, "status")
	operation := func(field string) rancherapi.OperationStatus {
		generation, phase := tree.Get[int64](status, field, "generation"), tree.Get[string](status, field+"Phase")
		if slices.Contains([]string{"Finished", "Done", "Failed"}, phase) {
			return rancherapi.OperationStatus{Generation: generation, Finished: generation, Failed: phase == "Failed"}
		}
		return rancherapi.OperationStatus{Generation: generation, Finished: max(generation-1, 0)}
	}
	rotated := tree.Get[int64](status, "certificateRotationGeneration")
	plane := rancherapi.ControlPlane{Namespace: key.Namespace, Name: key.Name,
		Operations: map[daytwo.Action]rancherapi.OperationStatus{
			rancherapi.ActionSnapshot:             operation("etcdSnapshotCreate"),
			rancherapi.ActionRestore:              operation("etcdSnapshotRestore"),
			rancherapi.ActionRotateEncryptionKeys: operation("rotateEncryptionKeys"),
			rancherapi.ActionRotateCertificates:   {Generation: rotated, Finished: rotated},
		}}
	var conditions rancherapi.Conditions
	err := tree.Into(status["conditions"], &conditions)
	plane.Ready = conditions.Get("Ready")
	// A control plane has the fields of rkeConfig beside the cluster's own.
	if applied := tree.Get[tree.Map](status, "appliedSpec"); applied != nil && err == nil {
		err = tree.Into(with(applied, tree.Map{"rkeConfig": applied}), &plane.Applied)
	}
	return plane, err
}

func (c *Client) etcdSnapshots(ctx context.Context, namespace string) ([]rancherapi.EtcdSnapshot, error) {
	all, err := visible[tree.Map](ctx, c, etcdSnapshots, namespace, nil)
	if err != nil {
		return nil, err
	}
	found := make([]rancherapi.EtcdSnapshot, len(all))
	for i, e := range all {
		found[i] = rancherapi.EtcdSnapshot{Namespace: namespace, Name: tree.Get[string](e, "metadata", "name"),
			UID: types.UID(tree.Get[string](e, "metadata", "uid")), Cluster: tree.Get[string](e, "spec", "clusterName"),
			Usable: !tree.Get[bool](e, "status", "missing") && tree.Get[string](e, "snapshotFile", "status") != "failed"}
	}
	return found, nil
}
