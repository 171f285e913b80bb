package input

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
)

// Given is an object that a Go program has in hand. It is read like an [Object] of a file.
type Given struct {
	Kind    schema.GroupKind
	Version string
	Object  runtime.Object
}

// Is reports whether the object has the group and kind, in any version.
func (g Given) Is(kind schema.GroupKind) bool { return g.Kind == kind }

// Decode fills what into points to, ignoring fields that it lacks. If that is of the
// object's own type, the two share their maps and slices.
func (g Given) Decode(into any) error {
	if reflect.TypeOf(into) == reflect.TypeOf(g.Object) {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(g.Object).Elem())
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(g.Object)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into)
	}
	if err != nil {
		return Errorf("reading a %s: %w", g.Kind, err)
	}
	return nil
}

// Whole is an error for an object of which only the metadata was read.
func (g Given) Whole() error {
	if partial, ok := g.Object.(*metav1.PartialObjectMetadata); ok {
		return Errorf("%s %s is only metadata; read the whole object", g.Kind, partial.Name)
	}
	return nil
}

func (g Given) name() (namespace, name string) {
	if named, ok := g.Object.(metav1.Object); ok {
		return named.GetNamespace(), named.GetName()
	}
	return "", ""
}

// Take decodes the objects of a kind, by namespace and name. It returns nil if the kind is
// unknown, and an empty list if it was read and none was found.
func Take[T any](all []Given, listed map[schema.GroupKind]bool, kind schema.GroupKind) ([]T, error) {
	var found []Given
	for _, given := range all {
		if given.Is(kind) {
			found = append(found, given)
		}
	}
	if found == nil && !listed[kind] {
		return nil, nil
	}
	slices.SortStableFunc(found, func(a, b Given) int {
		aNamespace, aName := a.name()
		bNamespace, bName := b.name()
		return cmp.Or(cmp.Compare(aNamespace, bNamespace), cmp.Compare(aName, bName))
	})
	values := make([]T, len(found))
	for i, given := range found {
		if err := cmp.Or(given.Whole(), given.Decode(&values[i])); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Require is an error if one of the kinds is unknown.
func Require(all []Given, listed map[schema.GroupKind]bool, kinds ...schema.GroupKind) error {
	for _, kind := range kinds {
		if !listed[kind] && !slices.ContainsFunc(all, func(g Given) bool { return g.Is(kind) }) {
			return Errorf("no %s was given; if there is none, give an empty list of it", kind)
		}
	}
	return nil
}

// Unique is an error if an object is there twice, and would be counted so.
func Unique(all []Given) error {
	seen := make(map[[4]string]bool, len(all))
	for _, given := range all {
		namespace, name := given.name()
		key := [4]string{given.Kind.Group, given.Kind.Kind, namespace, name}
		if seen[key] && name != "" {
			return Errorf("%s is there twice", daytwo.ObjectName(given.Kind.Kind, namespace, name))
		}
		seen[key] = true
	}
	return nil
}

// InHand flattens objects that are single or lists, typed or unstructured. Nil is an error,
// and so is a list that was cut into pages, without its last.
//
// Listed holds the kinds that were read, even if none was found: those of the lists, and of
// the nameless objects, which is what a Get leaves on NotFound. Those are not in all.
func InHand(objects ...runtime.Object) (all []Given, listed map[schema.GroupKind]bool, err error) {
	h := hand{all: make([]Given, 0, len(objects)), listed: map[schema.GroupKind]bool{}}
	if err := h.add(objects, schema.GroupVersionKind{}); err != nil {
		return nil, nil, err
	}
	for _, kind := range h.paged {
		if !slices.Contains(h.ended, kind) {
			return nil, nil, Errorf("the list of %s is only one page; give every page, or list without a limit", kind)
		}
	}
	return h.all, h.listed, nil
}

type hand struct {
	all    []Given
	listed map[schema.GroupKind]bool
	// The kinds of the lists that have a next page, and of those that have none.
	paged, ended []schema.GroupKind
}

// CacheContinue is the continue token of every list from a controller-runtime cache.
const CacheContinue = "continue-not-supported"

// add takes the kind that the objects' list implies, since the API omits it from items.
func (h *hand) add(objects []runtime.Object, implied schema.GroupVersionKind) error {
	for i, object := range objects {
		if value := reflect.ValueOf(object); !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
			return Errorf("object %d is nil; to say that a kind was read and none was found, give an empty list of it", i+1)
		}
		kind := object.GetObjectKind().GroupVersionKind()
		if kind.Kind == "" {
			kind = implied
		}
		if kind.Kind == "" {
			kind = kindOfType(object)
		}
		switch named, ok := object.(metav1.Object); {
		case meta.IsListType(object):
			items, err := meta.ExtractList(object)
			if err != nil {
				return Errorf("%w", err)
			}
			if kind.Kind = strings.TrimSuffix(kind.Kind, "List"); kind.Kind != "" {
				h.listed[kind.GroupKind()] = true
			}
			if page, ok := object.(metav1.ListInterface); ok && page.GetContinue() != "" && page.GetContinue() != CacheContinue {
				h.paged = append(h.paged, kind.GroupKind())
			} else {
				h.ended = append(h.ended, kind.GroupKind())
			}
			if err := h.add(items, kind); err != nil {
				return err
			}
		case kind.Kind == "":
			return Errorf("object %d, a %T, has no apiVersion and kind; set them", i+1, object)
		case ok && named.GetName() == "" && named.GetGenerateName() == "":
			h.listed[kind.GroupKind()] = true
		default:
			h.all = append(h.all, Given{kind.GroupKind(), kind.Version, object})
		}
	}
	return nil
}

// groups gives the API group of Go packages, by their path without the version.
var groups = map[string]string{
	"k8s.io/api/core":    "",
	"k8s.io/api/apps":    "apps",
	"k8s.io/api/batch":   "batch",
	"k8s.io/api/policy":  "policy",
	"k8s.io/api/rbac":    "rbac.authorization.k8s.io",
	"k8s.io/api/storage": "storage.k8s.io",

	"sigs.k8s.io/cluster-api/api/core":                 "cluster.x-k8s.io",
	"sigs.k8s.io/cluster-api/api/bootstrap/kubeadm":    "bootstrap.cluster.x-k8s.io",
	"sigs.k8s.io/cluster-api/api/controlplane/kubeadm": "controlplane.cluster.x-k8s.io",
	// Up to Cluster API v1.10.
	"sigs.k8s.io/cluster-api/api":                      "cluster.x-k8s.io",
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/api":    "bootstrap.cluster.x-k8s.io",
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/api": "controlplane.cluster.x-k8s.io",

	"github.com/rancher/rancher/pkg/apis/provisioning.cattle.io": "provisioning.cattle.io",
	"github.com/rancher/rancher/pkg/apis/rke.cattle.io":          "rke.cattle.io",
}

// kindOfType serves typed objects, which a client returns without their kind. A scheme
// would make every user link all those packages.
func kindOfType(object runtime.Object) schema.GroupVersionKind {
	typ := reflect.Indirect(reflect.ValueOf(object)).Type()
	if group, known := groups[path.Dir(typ.PkgPath())]; known {
		return schema.GroupVersionKind{Group: group, Version: path.Base(typ.PkgPath()), Kind: typ.Name()}
	}
	return schema.GroupVersionKind{}
}
