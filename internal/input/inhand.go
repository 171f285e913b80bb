package input

import (
	"path"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Given is an object that a Go program has in hand. It is read like an [Object] of a file.
type Given struct {
	Kind   schema.GroupKind
	Object runtime.Object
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

// InHand flattens objects that are single or lists, typed or unstructured. Nil is an error.
//
// Listed holds the kinds that were read, even if none was found: those of the lists, and of
// the nameless objects, which is what a Get leaves on NotFound. Those are not in all.
func InHand(objects ...runtime.Object) (all []Given, listed map[schema.GroupKind]bool, err error) {
	h := hand{all: make([]Given, 0, len(objects)), listed: map[schema.GroupKind]bool{}}
	if err := h.add(objects, schema.GroupKind{}); err != nil {
		return nil, nil, err
	}
	return h.all, h.listed, nil
}

type hand struct {
	all    []Given
	listed map[schema.GroupKind]bool
}

// add takes the kind that the objects' list implies, since the API omits it from items.
func (h *hand) add(objects []runtime.Object, implied schema.GroupKind) error {
	for i, object := range objects {
		if value := reflect.ValueOf(object); !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
			return Errorf("object %d is nil; to say that a kind was read and none was found, give an empty list of it", i+1)
		}
		kind := object.GetObjectKind().GroupVersionKind().GroupKind()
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
				h.listed[kind] = true
			}
			if err := h.add(items, kind); err != nil {
				return err
			}
		case kind.Kind == "":
			return Errorf("object %d, a %T, has no apiVersion and kind; set them", i+1, object)
		case ok && named.GetName() == "" && named.GetGenerateName() == "":
			h.listed[kind] = true
		default:
			h.all = append(h.all, Given{kind, object})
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
func kindOfType(object runtime.Object) schema.GroupKind {
	typ := reflect.Indirect(reflect.ValueOf(object)).Type()
	if group, known := groups[path.Dir(typ.PkgPath())]; known {
		return schema.GroupKind{Group: group, Kind: typ.Name()}
	}
	return schema.GroupKind{}
}
