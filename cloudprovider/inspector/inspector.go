package inspector

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/input"
)

// pageSize is kubectl's.
const pageSize = 500

// Inspector reads a running cluster.
type Inspector struct {
	// Client needs the right to list Nodes. PersistentVolumes, their claims,
	// StorageClasses, CSINodes, DaemonSets and Deployments are read if allowed.
	Client client.Reader
}

// Observe reads a snapshot, which holds no secret. A kind that the client may not list is
// left unknown, with the refusal in Unread. Any other failure is an error.
func (i Inspector) Observe(ctx context.Context) (cloudprovider.Snapshot, error) {
	pages, err := i.list(ctx, corev1.SchemeGroupVersion.WithKind("Node"), &corev1.NodeList{})
	if err != nil {
		return cloudprovider.Snapshot{}, err
	} else if len(pages) == 0 {
		return cloudprovider.Snapshot{}, input.Errorf("the cluster has no Node")
	}
	var s cloudprovider.Snapshot
	optional := []struct {
		kind   schema.GroupVersionKind
		list   client.ObjectList
		listed func()
	}{
		{corev1.SchemeGroupVersion.WithKind("PersistentVolume"), &corev1.PersistentVolumeList{}, known(&s.Volumes)},
		{corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), &corev1.PersistentVolumeClaimList{}, known(&s.Claims)},
		{storagev1.SchemeGroupVersion.WithKind("StorageClass"), &storagev1.StorageClassList{}, known(&s.StorageClasses)},
		{storagev1.SchemeGroupVersion.WithKind("CSINode"), &storagev1.CSINodeList{}, known(&s.CSINodes)},
		{appsv1.SchemeGroupVersion.WithKind("DaemonSet"), &appsv1.DaemonSetList{}, known(&s.DaemonSets)},
		{appsv1.SchemeGroupVersion.WithKind("Deployment"), &appsv1.DeploymentList{}, known(&s.Deployments)},
	}
	unread := map[string]string{}
	for _, o := range optional {
		more, err := i.list(ctx, o.kind, o.list)
		if apierrors.IsForbidden(err) {
			unread[o.kind.Kind] = err.Error()
		} else if err != nil {
			return cloudprovider.Snapshot{}, err
		}
		pages = append(pages, more...)
	}
	// A cluster loses its secrets in the same place as a dump.
	if s, err = cloudprovider.DecodeSnapshot(pages...); err != nil {
		return cloudprovider.Snapshot{}, err
	}
	s.Unread = unread
	for _, o := range optional {
		if unread[o.kind.Kind] == "" {
			o.listed()
		}
	}
	return s, nil
}

// known returns a function that turns an unknown list into an empty one.
func known[T any](items *[]T) func() {
	return func() {
		if *items == nil {
			*items = []T{}
		}
	}
}

// list returns, as JSON, every page that has items, or none unless all arrive.
func (i Inspector) list(ctx context.Context, kind schema.GroupVersionKind, empty client.ObjectList) (pages []daytwo.File, err error) {
	for token := ""; ; {
		page := empty.DeepCopyObject().(client.ObjectList)
		err := i.Client.List(ctx, page, client.Limit(pageSize), client.Continue(token))
		// A manager's cache cuts a list off at the limit, and cannot go on.
		if err == nil && page.GetContinue() == "continue-not-supported" {
			page = empty.DeepCopyObject().(client.ObjectList)
			err = i.Client.List(ctx, page)
			page.SetContinue("")
		}
		if err != nil {
			return nil, fmt.Errorf("listing %s objects: %w", kind.Kind, err)
		}
		token = page.GetContinue()
		page.SetContinue("")
		page.SetRemainingItemCount(nil)
		page.GetObjectKind().SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if meta.LenList(page) > 0 {
			data, err := json.Marshal(page)
			if err != nil {
				return nil, err
			}
			pages = append(pages, daytwo.File{Name: "the cluster's " + kind.Kind + " list", Data: data})
		}
		if token == "" {
			return pages, nil
		}
	}
}
