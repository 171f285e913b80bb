// Package adopter adopts a cluster into a Cluster API management cluster, and
// releases it again.
package adopter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/live"
)

// Adopter reads and writes a management cluster.
type Adopter struct {
	// Client is the management cluster's. A manager's client will do: its cache is passed by.
	Client client.Client
	// Predict looks at the cloud before and after each stage of an adoption. A
	// release does not need it.
	Predict capiimport.Predictor
	// PollInterval is 5 seconds by default.
	PollInterval time.Duration
	Progress     daytwo.Progress
}

var (
	clusterKind = schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"}
	crdKind     = schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
)

// Observe reads a namespace's objects of Cluster API, of its providers and of
// Azure Service Operator. It finds their kinds from the CRDs, because an object
// that a release overlooked would take its cloud resource with it.
func (a Adopter) Observe(ctx context.Context, namespace string) (capiimport.ManagementSnapshot, error) {
	s := capiimport.ManagementSnapshot{Namespace: namespace}
	crds, err := a.listMetadata(ctx, crdKind)
	if err != nil {
		return s, err
	}
	for _, crd := range crds {
		if crd.Name == "clusters."+clusterKind.Group {
			s.UID = crd.UID
		}
		if strings.HasSuffix(crd.Name, ".cluster.x-k8s.io") || strings.HasSuffix(crd.Name, ".azure.com") {
			if err := a.observeKind(ctx, &s, schema.ParseGroupResource(crd.Name)); err != nil {
				return s, fmt.Errorf("list %s: %w", crd.Name, err)
			}
		}
	}
	switch s.Guards, err = a.observeGuards(ctx); {
	case meta.IsNoMatchError(err):
		s.Guards, s.NoGuards = map[string]bool{}, "the management cluster has no ValidatingAdmissionPolicies"
	case apierrors.IsForbidden(err):
		s.NoGuards = err.Error()
	default:
		return s, err
	}
	return s, nil
}

func (a Adopter) observeKind(ctx context.Context, s *capiimport.ManagementSnapshot, resource schema.GroupResource) error {
	kind, err := a.Client.RESTMapper().KindFor(resource.WithVersion(""))
	if err != nil {
		return err
	}
	versions, err := a.Client.RESTMapper().RESTMappings(kind.GroupKind())
	if err != nil || versions[0].Scope.Name() != meta.RESTScopeNameNamespace {
		return err
	}
	for _, version := range versions {
		s.Kinds = append(s.Kinds, metav1.TypeMeta{APIVersion: version.GroupVersionKind.GroupVersion().String(), Kind: kind.Kind})
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err = a.Client.List(ctx, list, client.InNamespace(s.Namespace))
	for _, item := range list.Items {
		s.Objects = append(s.Objects, summarise(item))
	}
	return err
}

func (a Adopter) listMetadata(ctx context.Context, kind schema.GroupVersionKind) ([]metav1.PartialObjectMetadata, error) {
	c, err := live.Client("Adopter", a.Client)
	if err != nil {
		return nil, err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, list); err != nil {
		return nil, fmt.Errorf("list %s: %w", kind.Kind, err)
	}
	return list.Items, nil
}

func (a Adopter) interval() time.Duration { return cmp.Or(a.PollInterval, 5*time.Second) }

func (a Adopter) waiter() apply.Waiter {
	return apply.Waiter{Interval: a.interval(), Progress: a.Progress}
}

func (a Adopter) get(ctx context.Context, apiVersion, kind, namespace, name string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind))
	return object, a.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
}

// reread reads the object that id names. If id has a UID, a namesake will not do.
func (a Adopter) reread(ctx context.Context, id *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object, err := a.get(ctx, id.GetAPIVersion(), id.GetKind(), id.GetNamespace(), id.GetName())
	if err == nil && id.GetUID() != "" && id.GetUID() != object.GetUID() {
		err = apply.Changed("%s was deleted and created again: its UID was %s, and is %s", nameOf(id), id.GetUID(), object.GetUID())
	}
	return object, err
}

// edit reads an object, changes it, and patches it under its resourceVersion.
func (a Adopter) edit(ctx context.Context, id *unstructured.Unstructured, change func(*unstructured.Unstructured) error,
	options ...client.PatchOption,
) (*unstructured.Unstructured, error) {
	var limit apply.Limit
	for {
		object, err := a.reread(ctx, id)
		if err != nil {
			return nil, err
		}
		patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if err := change(object); err != nil {
			return nil, err
		}
		if err := a.Client.Patch(ctx, object, patch, options...); !apierrors.IsConflict(err) {
			return object, err
		}
		if err := limit.Conflict(daytwo.Step{Action: "patch", Object: nameOf(id)}, ""); err != nil {
			return nil, err
		}
	}
}

func annotate(object *unstructured.Unstructured, annotations map[string]string) {
	all := map[string]string{}
	maps.Copy(all, object.GetAnnotations())
	maps.Copy(all, annotations)
	object.SetAnnotations(all)
}
