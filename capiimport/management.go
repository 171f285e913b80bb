package capiimport

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

const coreGroup = "cluster.x-k8s.io"

// ManagementSnapshot is one namespace of a Cluster API management cluster.
type ManagementSnapshot struct {
	// UID tells management clusters apart. It is that of the CRD of Clusters.
	UID       types.UID `json:"uid,omitempty"`
	Namespace string    `json:"namespace"`
	// Kinds holds the served versions of the kinds of Cluster API, its providers
	// and Azure Service Operator. Objects holds all their objects.
	Kinds   []metav1.TypeMeta  `json:"kinds"`
	Objects []ManagementObject `json:"objects"`
	// Guards has the name of each [DeletionGuard] of which any part exists. The
	// value says whether it is whole and has been seen in force. It is nil if they
	// could not be listed.
	Guards map[string]bool `json:"guards"`
	// NoGuards says why no guard can be installed, if that is known.
	NoGuards string `json:"noGuards,omitempty"`
}

// ManagementObject is what adoption and release need to know of an object.
type ManagementObject struct {
	metav1.TypeMeta `json:",inline"`
	Name            string    `json:"name"`
	UID             types.UID `json:"uid"`
	// Cluster is the Cluster that the object says it belongs to, if any.
	Cluster string      `json:"cluster,omitempty"`
	Owners  []types.UID `json:"owners,omitempty"`
	// References holds "Kind/name" of the control plane, infrastructure and
	// bootstrap objects that a Cluster API object points to, or of the Azure
	// Service Operator objects that a CAPZ object embeds.
	References []string `json:"references,omitempty"`
	// Pool is the cloud's name for the pool that a provider's pool object manages.
	Pool string `json:"pool,omitempty"`
	// Annotations holds ours, and those that pause the object.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Spec holds a digest of each field of the spec.
	Spec map[string]string `json:"spec,omitempty"`
	// Paused is spec.paused.
	Paused   bool `json:"paused,omitempty"`
	Deleting bool `json:"deleting,omitempty"`
}

// ManagementOperation is a step of an adoption or a release, with what it acts on.
type ManagementOperation struct {
	daytwo.Step
	// Stage is the name of the stage that the step belongs to, if any.
	Stage string `json:"stage,omitempty"`
	// Pool is set if the step adds that pool to a Cluster which is adopted already.
	Pool string `json:"pool,omitempty"`
	// Target has the kind and name of the object to create or release, and the latter's
	// UID. Of a guard it has the name.
	Target ManagementObject `json:"target,omitzero"`
	// Overwrites holds a digest of each stored field that an update replaces and that
	// is not as the stage before has it.
	Overwrites map[string]string `json:"overwrites,omitempty"`
}

func stepsOfOperations(operations []ManagementOperation) (steps []daytwo.Step) {
	for _, operation := range operations {
		steps = append(steps, operation.Step)
	}
	return steps
}

func (o ManagementObject) group() string { return o.GroupVersionKind().Group }

func (o ManagementObject) isCluster() bool { return o.group() == coreGroup && o.Kind == "Cluster" }

func (s ManagementSnapshot) name(o ManagementObject) string {
	return daytwo.ObjectName(o.Kind, s.Namespace, o.Name)
}

func (s ManagementSnapshot) find(group, kind, name string) (ManagementObject, bool) {
	i := slices.IndexFunc(s.Objects, func(o ManagementObject) bool { return o.group() == group && o.Kind == kind && o.Name == name })
	if i < 0 {
		return ManagementObject{}, false
	}
	return s.Objects[i], true
}

func (s ManagementSnapshot) stored(manifest input.Object) (ManagementObject, bool) {
	return s.find(schema.FromAPIVersionAndKind(manifest.APIVersion, manifest.Kind).Group, manifest.Kind, manifest.Name)
}

// manifestSet is the objects of one stage, the Cluster first.
type manifestSet struct {
	objects []input.Object
	// references holds "Kind/name" of the control plane and the infrastructure.
	references []string
	paused     bool
}

func readManifests(file daytwo.File) (manifestSet, error) {
	objects, err := input.Manifests(file)
	if err != nil {
		return manifestSet{}, err
	}
	others := slices.DeleteFunc(slices.Clone(objects), isClusterManifest)
	if len(objects)-len(others) != 1 {
		return manifestSet{}, input.Errorf("%s must hold exactly one Cluster of %s", file.Name, coreGroup)
	}
	cluster := objects[slices.IndexFunc(objects, isClusterManifest)]
	if cluster.Namespace == "" {
		return manifestSet{}, input.Errorf("%s: the Cluster has no namespace", cluster.Place)
	}
	var body struct {
		Spec struct {
			Paused                             bool
			ControlPlaneRef, InfrastructureRef struct{ Kind, Name string }
		}
	}
	err = cluster.Decode(&body)
	controlPlane, infrastructure := body.Spec.ControlPlaneRef, body.Spec.InfrastructureRef
	return manifestSet{
		objects: append([]input.Object{cluster}, others...), paused: body.Spec.Paused,
		references: []string{controlPlane.Kind + "/" + controlPlane.Name, infrastructure.Kind + "/" + infrastructure.Name},
	}, err
}

func (m manifestSet) cluster() input.Object { return m.objects[0] }

func isClusterManifest(o input.Object) bool {
	return o.Kind == "Cluster" && strings.HasPrefix(o.APIVersion, coreGroup+"/")
}
