// Package record defines the annotations and the ConfigMap from which a run resumes.
package record

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/internal/codec"
)

// The annotations' keys.
const (
	AdoptionKey  = "daytwo.io/adoption"
	MigrationKey = "daytwo.io/migration"
	EnforcedKey  = "daytwo.io/enforced"
	PausedKey    = "cluster.x-k8s.io/paused"
)

// Adoption is kept on the Cluster.
type Adoption struct {
	// ID is the cloud's name for the cluster.
	ID string `json:"id"`
	// Unpaused is set by the write that unpauses the Cluster.
	Unpaused bool `json:"unpaused,omitempty"`
	// Verified counts the stages that are finished.
	Verified int `json:"verified,omitempty"`
	// Baseline holds the cloud's settings from before the first stage, until the
	// last one is verified.
	Baseline map[string]string `json:"baseline,omitempty"`
}

// Migration is kept on each old Node.
type Migration struct {
	Pool string `json:"pool"`
	// Cordoned says that the Node was cordoned before the migration began.
	Cordoned bool `json:"cordoned,omitempty"`
	// Excluded says that the migration set the label that keeps the Node out of load balancers.
	Excluded bool `json:"excluded,omitempty"`
	// Label is the value that this label had before, if any.
	Label string `json:"label,omitempty"`
}

// Excludes reports whether every release of the service controller keeps a Node with these
// labels out of load balancers. Older ones go by the key alone; newer ones heed a false value.
func Excludes(labels map[string]string) bool {
	value, labelled := labels[corev1.LabelNodeExcludeBalancers]
	excluded, err := strconv.ParseBool(value)
	return labelled && (excluded || err != nil)
}

// Enforced is kept on both parts of a deletion guard that has been seen in force.
const Enforced = `{"version":1}`

// Read decodes an annotation. It returns nil if there is none.
func Read[R Adoption | Migration](annotations map[string]string, key string) (*R, error) {
	text, ok := annotations[key]
	if !ok {
		return nil, nil
	}
	record, err := codec.Decode[R](text)
	if err != nil {
		return nil, fmt.Errorf("the annotation %s %w", key, err)
	}
	return &record, nil
}

// Hold returns the annotations that stop the controller of an object from
// touching the cloud, even when the object is deleted.
func Hold(apiVersion string) map[string]string {
	if strings.Contains(apiVersion, ".azure.com/") {
		return map[string]string{"serviceoperator.azure.com/reconcile-policy": "skip"}
	}
	// clusterctl move sets the second one too. Without it CAPZ's webhook refuses
	// to let go of the last System pool.
	return map[string]string{PausedKey: "true", "clusterctl.cluster.x-k8s.io/delete-for-move": ""}
}

// Held reports whether an object has the annotations of [Hold].
func Held(apiVersion string, annotations map[string]string) bool {
	for key, want := range Hold(apiVersion) {
		if got, ok := annotations[key]; !ok || got != want {
			return false
		}
	}
	return true
}
