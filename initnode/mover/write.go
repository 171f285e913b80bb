package mover

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/internal/rke"
)

// edits sets keys, and removes those whose value is nil.
type edits map[string]*string

// metadataPatch is a merge patch that fails if the object has changed.
type metadataPatch struct {
	ResourceVersion string `json:"resourceVersion"`
	Labels          edits  `json:"labels,omitempty"`
	Annotations     edits  `json:"annotations,omitempty"`
}

// write carries out an operation that was planned from the snapshot.
func (j *job) write(ctx context.Context, s initnode.Snapshot, o initnode.Operation) error {
	m, _ := machineNamed(s, o.Machine)
	cluster := func(pin, record *string) error {
		return j.patch(ctx, rke.Cluster, s.Name, metadataPatch{s.ResourceVersion, edits{rke.PinLabel: pin}, edits{rke.MoveAnnotation: record}})
	}
	secret := func(labels, annotations edits) error {
		return j.patch(ctx, rke.Secret, m.Secret.Name, metadataPatch{m.Secret.ResourceVersion, labels, annotations})
	}
	switch o.Action {
	case initnode.ActionPin:
		return cluster(&o.To, new(rke.Record{Target: j.approved.to, Pin: o.To, Owner: j.owner}.String()))
	case initnode.ActionUnpin:
		return cluster(nil, nil)
	case initnode.ActionLabel:
		return secret(edits{rke.MachineIDLabel: &o.To}, edits{rke.LabelledAnnotation: new(rke.Record{}.String())})
	case initnode.ActionUnlabel:
		// Rancher can write a label back from a copy that it read a moment ago. So
		// our annotation goes in a second patch, once the label is seen to be gone.
		if m.Secret.MachineID != "" {
			return secret(edits{rke.MachineIDLabel: nil}, nil)
		}
		return secret(nil, edits{rke.LabelledAnnotation: nil})
	case initnode.ActionUnmark:
		return secret(edits{rke.MarkLabel: nil}, nil)
	case initnode.ActionRelease:
		return secret(nil, edits{rke.JoinURLAnnotation: &o.To})
	case initnode.ActionDelete:
		machine := j.reference(rke.Machine.WithVersion(s.CAPIVersion), m.Name)
		return j.Client.Delete(ctx, machine, client.Preconditions{ResourceVersion: &m.ResourceVersion})
	default:
		return fmt.Errorf("the action %q is no write", o.Action)
	}
}

// patch asks for metadata in reply, so that a secret's data does not come back.
func (j *job) patch(ctx context.Context, kind schema.GroupKind, name string, patch metadataPatch) error {
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return err
	}
	object := j.reference(kind.WithVersion("v1"), name)
	return j.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, body), client.FieldOwner("daytwo"))
}

func (j *job) reference(kind schema.GroupVersionKind, name string) client.Object {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: j.cluster.Namespace, Name: name}}
	object.SetGroupVersionKind(kind)
	return object
}
