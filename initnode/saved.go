package initnode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo/internal/input"
)

var savedKind = schema.GroupVersionKind{Group: "daytwo", Version: "v1", Kind: "InitNodeSnapshot"}

// saved is one cluster in a saved file. It has the form of a Kubernetes object, so that
// such files can be joined and mixed with dumps.
type saved struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Snapshot Snapshot `json:"snapshot"`
}

// EncodeSnapshots returns a file that [DecodeSnapshots] reads. It holds all that the
// planners need, and no secret. A snapshot with no Time gets now.
func EncodeSnapshots(now time.Time, snapshots ...Snapshot) ([]byte, error) {
	list := struct {
		APIVersion string  `json:"apiVersion"`
		Kind       string  `json:"kind"`
		Items      []saved `json:"items"`
	}{APIVersion: "v1", Kind: "List"}
	for _, s := range snapshots {
		s.Time, s.Machines = cmp.Or(s.Time, now).UTC(), append([]Machine{}, s.Machines...)
		item := saved{APIVersion: savedKind.GroupVersion().String(), Kind: savedKind.Kind, Snapshot: s}
		item.Metadata.Namespace, item.Metadata.Name = s.Namespace, s.Name
		list.Items = append(list.Items, item)
	}
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(list)
	return file.Bytes(), err
}

func decodeSaved(objects []input.Object) ([]Snapshot, error) {
	var all []Snapshot
	for _, object := range objects {
		if !object.Is(savedKind.GroupKind()) {
			continue
		}
		if object.APIVersion != savedKind.GroupVersion().String() {
			return nil, input.Errorf("%s has the format %s: read it with the release that wrote it", object.Place, object.APIVersion)
		}
		var item saved
		// A field that is not read could be the one that blocks.
		if err := object.DecodeStrict(&item); err != nil {
			return nil, err
		}
		if s := item.Snapshot; s.Name == "" || s.Name != object.Name || s.Namespace != object.Namespace || s.Machines == nil {
			return nil, input.Errorf("%s is cut short or was edited; save it again with: %s", object.Place, saveCommand)
		}
		all = append(all, item.Snapshot)
	}
	return all, nil
}
