package patcher

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/nodeprops"
)

// mergePatch is a JSON merge patch with a resourceVersion. Without that lock it
// would replace the whole list of taints unseen, and server-side apply would erase
// other writers' taints and bring a deleted Node back. It is written out because
// diffing two encoded objects costs more than planning them does.
type mergePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Taints *[]corev1.Taint `json:"taints"`
	} `json:"spec,omitzero"`
	Data map[string]*string `json:"data,omitempty"`
}

const fieldOwner = client.FieldOwner("daytwo-nodeprops")

// send locks the patch to the object's version. The reply is decoded into the object.
func (m mergePatch) send(ctx context.Context, c client.Writer, object client.Object) error {
	if m.Metadata.ResourceVersion = object.GetResourceVersion(); m.Metadata.ResourceVersion == "" {
		return errors.New("it was read without its resourceVersion, so a write could overwrite newer changes")
	}
	data, _ := json.Marshal(m) // plain fields cannot fail
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, data), fieldOwner)
}

// changed returns the entries that differ, with nil for those that go.
func changed(was, now map[string]string) map[string]*string {
	entries := map[string]*string{}
	for name := range was {
		if _, kept := now[name]; !kept {
			entries[name] = nil
		}
	}
	for name, value := range now {
		if old, had := was[name]; !had || old != value {
			entries[name] = new(value)
		}
	}
	return entries
}

// patchNode reports whether the reply, which is the Node as stored, is as planned.
// Admission can make it otherwise.
func (p Patcher) patchNode(ctx context.Context, observed *corev1.Node, planned *nodeprops.NodePlan) (bool, error) {
	var patch mergePatch
	patch.Metadata.Labels = changed(observed.Labels, planned.Labels)
	patch.Metadata.Annotations = changed(observed.Annotations, planned.Annotations)
	if !slices.Equal(observed.Spec.Taints, planned.Taints) {
		patch.Spec.Taints = &planned.Taints
	}
	stored := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: observed.Name, ResourceVersion: observed.ResourceVersion}}
	if err := patch.send(ctx, p.Client, stored); err != nil {
		return false, err
	}
	sameTaint := func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
	return maps.Equal(stored.Labels, planned.Labels) && maps.Equal(stored.Annotations, planned.Annotations) &&
		slices.EqualFunc(stored.Spec.Taints, planned.Taints, sameTaint), nil
}

// annotateMachine and storeRecords report whether the reply has what was written.
func (p Patcher) annotateMachine(ctx context.Context, observed *nodeprops.Machine, name, value string) (bool, error) {
	mapping, err := p.management().RESTMapper().RESTMapping(machineKind)
	if err != nil {
		return false, err
	}
	machine := &unstructured.Unstructured{}
	machine.SetGroupVersionKind(mapping.GroupVersionKind)
	machine.SetNamespace(observed.Namespace)
	machine.SetName(observed.Name)
	machine.SetResourceVersion(observed.ResourceVersion)
	var patch mergePatch
	patch.Metadata.Annotations = map[string]*string{name: &value}
	err = patch.send(ctx, p.management(), machine)
	return holds(machine.GetAnnotations(), patch.Metadata.Annotations), err
}

func (p Patcher) storeRecords(ctx context.Context, observed *corev1.ConfigMap, data map[string]*string) (bool, error) {
	records := &corev1.ConfigMap{}
	records.Namespace, records.Name, records.ResourceVersion = observed.Namespace, observed.Name, observed.ResourceVersion
	if observed.ResourceVersion == "" {
		records.Data = map[string]string{}
		for name, value := range data {
			records.Data[name] = *value // a ConfigMap that does not exist has none to drop
		}
		return false, p.Client.Create(ctx, records, fieldOwner) // the reply is decoded over what was sent
	}
	err := mergePatch{Data: data}.send(ctx, p.Client, records)
	return holds(records.Data, data), err
}

func holds(all map[string]string, part map[string]*string) bool {
	for name, value := range part {
		if stored, ok := all[name]; ok != (value != nil) || ok && stored != *value {
			return false
		}
	}
	return true
}
