package inspector

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/live"
)

// Inspector reads a running cluster.
type Inspector struct {
	// Client needs the right to list Nodes. PersistentVolumes, their claims,
	// StorageClasses, CSINodes, DaemonSets and Deployments are read if allowed. So are, unless
	// the cluster is RKE2 or K3s, the control plane's Pods and kubeadm's ConfigMaps in kube-system.
	// A manager's client will do: its cache is passed by, so no informer is started.
	Client client.Reader
}

// Observe reads a snapshot, which holds no secret. A kind that the client may not list is
// left unknown, with the refusal in Unread. Any other failure is an error.
func (i Inspector) Observe(ctx context.Context) (cloudprovider.Snapshot, error) {
	c, err := live.Reader("Inspector", i.Client)
	if err != nil {
		return cloudprovider.Snapshot{}, err
	}
	s := cloudprovider.Snapshot{Unread: map[string]string{}}
	if err := lister(&corev1.NodeList{}, &s.Nodes, source.TrimNode)(ctx, c); err != nil {
		return cloudprovider.Snapshot{}, fmt.Errorf("listing Node objects: %w", err)
	}
	if len(s.Nodes) == 0 {
		return cloudprovider.Snapshot{}, input.Errorf("the cluster has no Node")
	}
	if at := slices.IndexFunc(s.Nodes, func(n corev1.Node) bool { return n.Status.NodeInfo.KubeletVersion == "" }); at >= 0 {
		return cloudprovider.Snapshot{}, input.Errorf("the Node %s has no status.nodeInfo.kubeletVersion", s.Nodes[at].Name)
	}
	optional := map[string]read{
		"PersistentVolume":      lister(&corev1.PersistentVolumeList{}, &s.Volumes, source.TrimVolume),
		"PersistentVolumeClaim": lister(&corev1.PersistentVolumeClaimList{}, &s.Claims, source.TrimClaim),
		"StorageClass":          lister(&storagev1.StorageClassList{}, &s.StorageClasses, source.TrimClass),
		"CSINode":               lister(&storagev1.CSINodeList{}, &s.CSINodes, source.TrimCSINode),
		"DaemonSet":             lister(&appsv1.DaemonSetList{}, &s.DaemonSets, source.TrimDaemonSet),
		"Deployment":            lister(&appsv1.DeploymentList{}, &s.Deployments, source.TrimDeployment),
	}
	if names := source.ConfigMapNames(s.Nodes); len(names) > 0 {
		optional["Pod"], optional["ConfigMap"] = staticPods(&s.Pods), configMaps(names, &s.ConfigMaps)
	}
	for _, kind := range slices.Sorted(maps.Keys(optional)) {
		if err := optional[kind](ctx, c); err != nil {
			err = fmt.Errorf("listing %s objects: %w", kind, err)
			if !apierrors.IsForbidden(err) {
				return cloudprovider.Snapshot{}, err
			}
			s.Unread[kind] = err.Error()
		}
	}
	return s, nil
}

// read fills in one kind of a snapshot, or leaves it unknown.
type read func(context.Context, client.Reader) error

// lister trims each page as it arrives, so a large cluster is never whole in memory.
func lister[T any](empty client.ObjectList, into *[]T, trim func(T) T, filter ...client.ListOption) read {
	return func(ctx context.Context, c client.Reader) error {
		items := []T{}
		err := live.Each(ctx, c, empty, func(item runtime.Object) error {
			items = append(items, trim(*any(item).(*T)))
			return nil
		}, filter...)
		if err == nil {
			*into = items
		}
		return err
	}
}
