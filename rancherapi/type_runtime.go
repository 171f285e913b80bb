package rancherapi

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var clusterVersion = clusterKind.WithVersion("v1")

// AddToScheme registers [Cluster] and [ClusterList], for a client or a webhook of your own.
// Write through such a client with a patch: an update would erase the fields that a newer
// Rancher has and these types lack.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(clusterVersion.GroupVersion(), &Cluster{}, &ClusterList{})
	metav1.AddToGroupVersion(scheme, clusterVersion.GroupVersion())
	return nil
}

// ClusterList is what the Kubernetes API lists.
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Cluster `json:"items"`
}

// GetObjectKind returns the kind, which cannot be changed.
func (*ClusterList) GetObjectKind() schema.ObjectKind {
	return typeMeta(clusterVersion.GroupVersion().WithKind("ClusterList"))
}

// MarshalJSON adds the apiVersion and the kind.
func (c Cluster) MarshalJSON() ([]byte, error) {
	type plain Cluster
	return json.Marshal(struct {
		metav1.TypeMeta
		plain
	}{*typeMeta(clusterVersion), plain(c)})
}

func typeMeta(kind schema.GroupVersionKind) *metav1.TypeMeta {
	return &metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}
}

// GetObjectKind returns the kind, which cannot be changed.
func (*Cluster) GetObjectKind() schema.ObjectKind { return typeMeta(clusterVersion) }

// GetObjectKind returns the kind, which only the field Kind changes.
func (m *MachineConfig) GetObjectKind() schema.ObjectKind {
	return &metav1.TypeMeta{APIVersion: machineConfigAPIVersion, Kind: m.Kind}
}

// DeepCopy returns a copy that shares nothing.
func (c *Cluster) DeepCopy() *Cluster { return clone(c) }

// DeepCopyInto overwrites out with a copy that shares nothing.
func (c *Cluster) DeepCopyInto(out *Cluster) { *out = clone(*c) }

// DeepCopyObject implements [runtime.Object].
func (c *Cluster) DeepCopyObject() runtime.Object { return clone(c) }

// DeepCopy returns a copy that shares nothing.
func (l *ClusterList) DeepCopy() *ClusterList { return clone(l) }

// DeepCopyInto overwrites out with a copy that shares nothing.
func (l *ClusterList) DeepCopyInto(out *ClusterList) { *out = clone(*l) }

// DeepCopyObject implements [runtime.Object].
func (l *ClusterList) DeepCopyObject() runtime.Object { return clone(l) }

// DeepCopy returns a copy that shares nothing.
func (m *MachineConfig) DeepCopy() *MachineConfig { return clone(m) }

// DeepCopyInto overwrites out with a copy that shares nothing.
func (m *MachineConfig) DeepCopyInto(out *MachineConfig) { *out = clone(*m) }

// DeepCopyObject implements [runtime.Object].
func (m *MachineConfig) DeepCopyObject() runtime.Object { return clone(m) }

// DeepCopy returns a copy that shares nothing.
func (m *Machine) DeepCopy() *Machine { return clone(m) }

// DeepCopyInto overwrites out with a copy that shares nothing.
func (m *Machine) DeepCopyInto(out *Machine) { *out = clone(*m) }

// clone returns a copy that shares nothing.
func clone[T any](value T) T {
	detach(reflect.ValueOf(&value).Elem())
	return value
}

// detach replaces whatever a value refers to with a copy.
func detach(v reflect.Value) {
	copied := func(v reflect.Value) reflect.Value {
		fresh := reflect.New(v.Type()).Elem()
		fresh.Set(v)
		detach(fresh)
		return fresh
	}
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case v.Type() == reflect.TypeFor[resource.Quantity](): // the one with a pointer that is not exported
		v.Set(reflect.ValueOf(v.Interface().(resource.Quantity).DeepCopy()))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			detach(field)
		}
	case kind == reflect.Pointer:
		v.Set(copied(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(copied(v.Elem()))
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case kind == reflect.Map:
		fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, item := range v.Seq2() {
			fresh.SetMapIndex(key, copied(item))
		}
		v.Set(fresh)
	}
}
