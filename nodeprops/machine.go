package nodeprops

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
)

// Machine is a Cluster API Machine, of version v1beta1 or v1beta2.
type Machine struct {
	Namespace       string            `json:"namespace"`
	Name            string            `json:"name"`
	UID             types.UID         `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	ClusterName     string            `json:"clusterName"`
	Created         time.Time         `json:"created,omitzero"`
	Deleting        bool              `json:"deleting,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	// Controlled says that a MachineSet or control plane would replace it.
	Controlled bool           `json:"controlled,omitempty"`
	ProviderID string         `json:"providerID,omitempty"`
	Version    string         `json:"version,omitempty"`
	Taints     []corev1.Taint `json:"taints,omitempty"`
	// NodeName and NodeUID are status.nodeRef, which has no UID from v1.11 on.
	NodeName string    `json:"nodeName,omitempty"`
	NodeUID  types.UID `json:"nodeUID,omitempty"`
	// EtcdHealthy is the condition EtcdMemberHealthy.
	EtcdHealthy   bool   `json:"etcdHealthy,omitempty"`
	BootstrapKind string `json:"bootstrapKind,omitempty"`
	// Registration is nil if the Machine's KubeadmConfig is unknown.
	Registration *Registration `json:"registration,omitempty"`
}

// Registration is the nodeRegistration that kubeadm used on a Machine.
type Registration struct {
	// Taints replace kubeadm's default unless they are nil. Empty means none.
	Taints    []corev1.Taint `json:"taints"`
	CRISocket string         `json:"criSocket,omitempty"`
	// KubeletArgs holds the values of node-labels and register-with-taints.
	KubeletArgs map[string][]string `json:"kubeletArgs,omitempty"`
}

const (
	capiPrefix            = "cluster.x-k8s.io/"
	capiControlPlaneLabel = capiPrefix + "control-plane"
	capiPaused            = capiPrefix + "paused"
)

func (m *Machine) id() string      { return m.Namespace + "/" + m.Name }
func (m *Machine) cluster() string { return m.Namespace + "/" + m.ClusterName }
func (m *Machine) object() string  { return daytwo.ObjectName("Machine", m.Namespace, m.Name) }

func (m *Machine) unannotate(annotation string) string {
	return "kubectl -n " + m.Namespace + " annotate machines.cluster.x-k8s.io " + m.Name + " " + annotation + "-"
}

func (m *Machine) controlPlane() bool { return hasKey(m.Labels, capiControlPlaneLabel) }

func hasKey[K comparable, V any](m map[K]V, k K) bool {
	_, ok := m[k]
	return ok
}

// objectMeta is the part of metav1.ObjectMeta that is worth decoding.
type objectMeta struct {
	Namespace         string                  `json:"namespace"`
	Name              string                  `json:"name"`
	UID               types.UID               `json:"uid"`
	ResourceVersion   string                  `json:"resourceVersion"`
	CreationTimestamp metav1.Time             `json:"creationTimestamp"`
	DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
	Labels            map[string]string       `json:"labels"`
	Annotations       map[string]string       `json:"annotations"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
}

type reference struct {
	Kind string    `json:"kind"`
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type machineObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		ClusterName string         `json:"clusterName"`
		ProviderID  string         `json:"providerID"`
		Version     string         `json:"version"`
		Taints      []corev1.Taint `json:"taints"`
		Bootstrap   struct {
			ConfigRef reference `json:"configRef"`
		} `json:"bootstrap"`
	} `json:"spec"`
	Status struct {
		NodeRef    reference   `json:"nodeRef"`
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

type kubeadmConfigObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		Init *kubeadmConfiguration `json:"initConfiguration"`
		Join *kubeadmConfiguration `json:"joinConfiguration"`
	} `json:"spec"`
}

type kubeadmConfiguration struct {
	ControlPlane     *struct{} `json:"controlPlane"`
	NodeRegistration struct {
		Taints      []corev1.Taint `json:"taints"`
		CRISocket   string         `json:"criSocket"`
		KubeletArgs kubeletArgs    `json:"kubeletExtraArgs"`
	} `json:"nodeRegistration"`
}

// kubeletArgs is a map in v1beta1 and a list in v1beta2.
type kubeletArgs map[string][]string

func (a *kubeletArgs) UnmarshalJSON(data []byte) error {
	*a = kubeletArgs{}
	var byName map[string]string
	if json.Unmarshal(data, &byName) == nil {
		for name, value := range byName {
			(*a)[name] = []string{value}
		}
		return nil
	}
	var list []struct{ Name, Value string }
	err := json.Unmarshal(data, &list)
	for _, arg := range list {
		(*a)[arg.Name] = append((*a)[arg.Name], arg.Value)
	}
	return err
}

type clusterObject struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		Paused bool `json:"paused"`
	} `json:"spec"`
}

func (b *builder) addClusterAPI(is func(schema.GroupKind) bool, decode func(any) error) error {
	switch {
	case is(schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Machine"}):
		return decodeInto(decode, func(m *machineObject) { b.machines = append(b.machines, m) })
	case is(schema.GroupKind{Group: "bootstrap.cluster.x-k8s.io", Kind: "KubeadmConfig"}):
		return decodeInto(decode, func(c *kubeadmConfigObject) {
			if b.configs == nil {
				b.configs = map[string]*kubeadmConfigObject{}
			}
			b.configs[c.Metadata.Namespace+"/"+c.Metadata.Name] = c
		})
	case is(schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"}):
		return decodeInto(decode, func(c *clusterObject) {
			id := c.Metadata.Namespace + "/" + c.Metadata.Name
			if b.Clusters = append(b.Clusters, id); c.Spec.Paused || hasKey(c.Metadata.Annotations, capiPaused) {
				b.Paused = append(b.Paused, id)
			}
		})
	}
	return nil
}

func (o *machineObject) convert(configs map[string]*kubeadmConfigObject) Machine {
	meta, config := o.Metadata, o.Spec.Bootstrap.ConfigRef
	m := Machine{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		ClusterName: o.Spec.ClusterName, Created: meta.CreationTimestamp.UTC(), Deleting: meta.DeletionTimestamp != nil,
		Labels: meta.Labels, Annotations: maps.Clone(meta.Annotations),
		Controlled: metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: meta.OwnerReferences}) != nil,
		ProviderID: o.Spec.ProviderID, Version: o.Spec.Version, Taints: o.Spec.Taints,
		NodeName: o.Status.NodeRef.Name, NodeUID: o.Status.NodeRef.UID,
		EtcdHealthy:   slices.Contains(o.Status.Conditions, condition{"EtcdMemberHealthy", "True"}),
		BootstrapKind: config.Kind,
	}
	// These copy whole configurations, whose arguments may hold secrets.
	delete(m.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(m.Annotations, "controlplane.cluster.x-k8s.io/kubeadm-cluster-configuration")
	if found := configs[m.Namespace+"/"+config.Name]; found != nil && config.Kind == "KubeadmConfig" {
		m.Registration = found.registration(m.controlPlane())
	}
	return m
}

// registration picks the half that kubeadm ran with. It knows a join as
// KubeadmControlPlane does (isKubeadmConfigForJoin, Cluster API v1.14.2), or by
// there being no other half.
func (c *kubeadmConfigObject) registration(controlPlane bool) *Registration {
	used := c.Spec.Join
	joined := used != nil && (used.ControlPlane != nil || len(used.NodeRegistration.KubeletArgs) > 0)
	if controlPlane && !joined && c.Spec.Init != nil {
		used = c.Spec.Init
	}
	if used == nil {
		return &Registration{}
	}
	node := used.NodeRegistration
	// Other arguments may hold secrets.
	node.KubeletArgs = maps.Clone(node.KubeletArgs)
	maps.DeleteFunc(node.KubeletArgs, func(name string, _ []string) bool {
		return name != "node-labels" && name != "register-with-taints"
	})
	return &Registration{Taints: node.Taints, CRISocket: node.CRISocket, KubeletArgs: node.KubeletArgs}
}
