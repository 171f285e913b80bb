package capa

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"
)

type object[Spec any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
	Status   unread            `json:"status,omitempty"`
}

// reference has an apiVersion in Cluster API's v1beta1, and an apiGroup in v1beta2.
type reference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	APIGroup   string `json:"apiGroup,omitempty"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

type clusterSpec struct {
	Paused         bool `json:"paused"`
	ClusterNetwork struct {
		Services struct {
			CIDRBlocks []string `json:"cidrBlocks"`
		} `json:"services"`
	} `json:"clusterNetwork,omitzero"`
	ControlPlaneRef   reference `json:"controlPlaneRef"`
	InfrastructureRef reference `json:"infrastructureRef"`
}

// workersSpec is that of a MachinePool or a MachineDeployment.
type workersSpec struct {
	ClusterName string                `json:"clusterName"`
	Replicas    *int32                `json:"replicas,omitempty"`
	Selector    *metav1.LabelSelector `json:"selector,omitempty"`
	Template    struct {
		Metadata struct {
			Labels map[string]string `json:"labels"`
		} `json:"metadata,omitzero"`
		Spec struct {
			ClusterName string `json:"clusterName"`
			Version     string `json:"version,omitempty"`
			Bootstrap   struct {
				ConfigRef      reference `json:"configRef,omitzero"`
				DataSecretName *string   `json:"dataSecretName,omitempty"`
			} `json:"bootstrap"`
			InfrastructureRef reference `json:"infrastructureRef"`
		} `json:"spec"`
	} `json:"template"`
}

type templateSpec[Spec any] struct {
	Template struct {
		Spec Spec `json:"spec"`
	} `json:"template"`
}

func template[Spec any](spec Spec) (t templateSpec[Spec]) {
	t.Template.Spec = spec
	return t
}

// writer gathers YAML documents, and remembers its first error.
type writer struct {
	options   ImportOptions
	documents []string
	err       error
}

func (w *writer) String() string { return strings.Join(w.documents, "---\n") }

// write adds an object, and returns a reference to it.
func write[Spec any](w *writer, kind schema.GroupKind, name string, annotations map[string]string, spec Spec) reference {
	version := capaVersion
	if kind.Group == coreGroup {
		version = w.options.CAPIVersion
	}
	o := object[Spec]{
		TypeMeta: metav1.TypeMeta{APIVersion: kind.Group + "/" + version, Kind: kind.Kind},
		Metadata: metav1.ObjectMeta{
			Name: name, Namespace: w.options.Namespace, Annotations: annotations,
			Labels: map[string]string{clusterv1.ClusterNameLabel: w.options.Name},
		},
		Spec: spec,
	}
	text, err := yaml.Marshal(o)
	if w.documents = append(w.documents, string(text)); w.err == nil {
		w.err = err
	}
	if w.options.CAPIVersion == "v1beta1" {
		return reference{APIVersion: o.APIVersion, Kind: kind.Kind, Name: name}
	}
	return reference{APIGroup: kind.Group, Kind: kind.Kind, Name: name}
}

func (w *writer) workers(replicas *int32, version string, infrastructure reference) (spec workersSpec) {
	machine := &spec.Template.Spec
	spec.ClusterName, spec.Replicas = w.options.Name, replicas
	machine.ClusterName, machine.Version, machine.InfrastructureRef = w.options.Name, "v"+version+".0", infrastructure
	return spec
}

// pool writes an AWSManagedMachinePool and its MachinePool.
func (w *writer) pool(p pool) reference {
	name := childName(w.options.Name, p.spec.EKSNodegroupName)
	ref := write(w, managedPoolKind, name, nil, p.spec)
	spec := w.workers(p.replicas, p.version, ref)
	if spec.Template.Spec.Bootstrap.ConfigRef = p.bootstrap; p.bootstrap.Name == "" {
		spec.Template.Spec.Bootstrap.DataSecretName = new("") // EKS bootstraps the nodes
	}
	var annotations map[string]string
	if p.autoscaled {
		annotations = map[string]string{clusterv1.ReplicasManagedByAnnotation: "external-autoscaler"}
	}
	write(w, machinePoolKind, name, annotations, spec)
	return ref
}

// childName keeps "a_b" and "a-b" apart, which objectName alone would not.
func childName(cluster, name string) string {
	if objectName(name) != name {
		name += "-" + digest([]byte(name))[:6]
	}
	return objectName(cluster + "-" + name)
}
