package rancherapi

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// DefaultNamespace is the fleet workspace of objects that name none.
const DefaultNamespace = "fleet-default"

// Cluster is a provisioning.cattle.io/v1 Cluster. Its namespace is its fleet
// workspace.
type Cluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              ClusterSpec   `json:"spec"`
	Status            ClusterStatus `json:"status,omitzero"`
}

// ClusterSpec is what a cluster should be.
type ClusterSpec struct {
	// KubernetesVersion is a release such as v1.30.5+rke2r1 or v1.30.5+k3s1.
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// CloudCredentialSecretName is the name of a declared [CloudCredential], the
	// ID of an existing one, or a Secret in the cluster's namespace.
	CloudCredentialSecretName string `json:"cloudCredentialSecretName,omitempty"`
	// RKEConfig is nil for an imported cluster. Without pools it makes a custom one.
	RKEConfig                *RKEConfig   `json:"rkeConfig,omitempty"`
	LocalClusterAuthEndpoint AuthEndpoint `json:"localClusterAuthEndpoint,omitzero"`
	EnableNetworkPolicy      *bool        `json:"enableNetworkPolicy,omitempty"`

	DefaultClusterRoleForProjectMembers string `json:"defaultClusterRoleForProjectMembers,omitempty"`
	PodSecurityAdmissionTemplate        string `json:"defaultPodSecurityAdmissionConfigurationTemplateName,omitempty"`
	// PodSecurityPolicyTemplate exists up to Rancher 2.8.
	PodSecurityPolicyTemplate string `json:"defaultPodSecurityPolicyTemplateName,omitempty"`

	AgentEnvVars []EnvVar          `json:"agentEnvVars,omitempty"`
	ClusterAgent AgentDeployment   `json:"clusterAgentDeploymentCustomization,omitzero"`
	FleetAgent   AgentDeployment   `json:"fleetAgentDeploymentCustomization,omitzero"`
	Webhook      WebhookDeployment `json:"webhookDeploymentCustomization,omitzero"`
	// RedeploySystemAgentGeneration redeploys when raised. It is never lowered.
	RedeploySystemAgentGeneration int64            `json:"redeploySystemAgentGeneration,omitempty"`
	ClusterAPIConfig              ClusterAPIConfig `json:"clusterAPIConfig,omitzero"`
}

// AuthEndpoint is the authorized cluster endpoint, a way in that bypasses Rancher.
type AuthEndpoint struct {
	Enabled bool   `json:"enabled,omitempty"`
	FQDN    string `json:"fqdn,omitempty"`
	CACerts string `json:"caCerts,omitempty"`
}

// ClusterAPIConfig names the Cluster API cluster behind an imported one.
type ClusterAPIConfig struct {
	ClusterName string `json:"clusterName,omitempty"`
}

// EnvVar is a variable for Rancher's agents.
type EnvVar struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
}

// Placement says where an agent's pods run and what they may use.
type Placement struct {
	AppendTolerations            []corev1.Toleration          `json:"appendTolerations,omitempty"`
	OverrideAffinity             *corev1.Affinity             `json:"overrideAffinity,omitempty"`
	OverrideResourceRequirements *corev1.ResourceRequirements `json:"overrideResourceRequirements,omitempty"`
}

// AgentDeployment customises the cluster agent or the fleet agent.
type AgentDeployment struct {
	Placement
	SchedulingCustomization AgentScheduling `json:"schedulingCustomization,omitzero"`
}

// WebhookDeployment customises Rancher's webhook in the cluster.
type WebhookDeployment struct {
	Placement
	ReplicaCount        *int32           `json:"replicaCount,omitempty"`
	PodDisruptionBudget DisruptionBudget `json:"podDisruptionBudget,omitzero"`
}

// AgentScheduling protects an agent from preemption and eviction.
type AgentScheduling struct {
	PriorityClass       PriorityClass    `json:"priorityClass,omitzero"`
	PodDisruptionBudget DisruptionBudget `json:"podDisruptionBudget,omitzero"`
}

// PriorityClass is an agent's priority.
type PriorityClass struct {
	Value            int                     `json:"value,omitempty"`
	PreemptionPolicy corev1.PreemptionPolicy `json:"preemptionPolicy,omitempty"`
}

// DisruptionBudget takes a count or a percentage in one of its fields.
type DisruptionBudget struct {
	MinAvailable   string `json:"minAvailable,omitempty"`
	MaxUnavailable string `json:"maxUnavailable,omitempty"`
}

// MachinePool is a set of like machines that Rancher creates. It is known by its
// name, so renaming it deletes them.
type MachinePool struct {
	Name             string                 `json:"name"`
	DisplayName      string                 `json:"displayName,omitempty"`
	MachineConfigRef corev1.ObjectReference `json:"machineConfigRef,omitzero"`
	// Quantity, if nil, keeps the size of an existing pool and is 1 for a new one.
	Quantity         *int32 `json:"quantity,omitempty"`
	EtcdRole         bool   `json:"etcdRole,omitempty"`
	ControlPlaneRole bool   `json:"controlPlaneRole,omitempty"`
	WorkerRole       bool   `json:"workerRole,omitempty"`
	// Labels and Taints are those of the nodes.
	Labels map[string]string `json:"labels,omitempty"`
	Taints []corev1.Taint    `json:"taints,omitempty"`

	CloudCredentialSecretName    string            `json:"cloudCredentialSecretName,omitempty"`
	MachineDeploymentLabels      map[string]string `json:"machineDeploymentLabels,omitempty"`
	MachineDeploymentAnnotations map[string]string `json:"machineDeploymentAnnotations,omitempty"`
	MachineOS                    string            `json:"machineOS,omitempty"`
	HostnameLengthLimit          int               `json:"hostnameLengthLimit,omitempty"`
	Userdata                     Userdata          `json:"userdata,omitzero"`

	Paused                   bool             `json:"paused,omitempty"`
	RollingUpdate            RollingUpdate    `json:"rollingUpdate,omitzero"`
	DrainBeforeDelete        bool             `json:"drainBeforeDelete,omitempty"`
	DrainBeforeDeleteTimeout *metav1.Duration `json:"drainBeforeDeleteTimeout,omitempty"`
	AutoscalingMinSize       *int32           `json:"autoscalingMinSize,omitempty"`
	AutoscalingMaxSize       *int32           `json:"autoscalingMaxSize,omitempty"`
	NodeStartupTimeout       *metav1.Duration `json:"nodeStartupTimeout,omitempty"`
	UnhealthyNodeTimeout     *metav1.Duration `json:"unhealthyNodeTimeout,omitempty"`
	MaxUnhealthy             string           `json:"maxUnhealthy,omitempty"`
	UnhealthyRange           string           `json:"unhealthyRange,omitempty"`
	// DynamicSchemaSpec belongs to Rancher. A declared one is ignored.
	DynamicSchemaSpec string `json:"dynamicSchemaSpec,omitempty"`
}

// RollingUpdate paces the replacement of machines. The defaults are 0 and 1.
type RollingUpdate struct {
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
}

// Userdata is cloud-init data for pools of a Cluster API infrastructure provider.
type Userdata struct {
	InlineUserdata string `json:"inlineUserdata,omitempty"`
}

// Size returns how many machines the pool asks for.
func (p MachinePool) Size() int { return int(*cmp.Or(p.Quantity, new(int32(1)))) }

// ClusterStatus is what Rancher reports.
type ClusterStatus struct {
	// ClusterName is the ID of the management cluster, such as c-m-5jb5wg44.
	ClusterName string `json:"clusterName,omitempty"`
	// Ready only says that the cluster was ready once: it never turns false again.
	Ready              bool       `json:"ready,omitempty"`
	ObservedGeneration int64      `json:"observedGeneration,omitempty"`
	Conditions         Conditions `json:"conditions,omitempty"`
}

// Condition is one of Rancher's conditions. It does not say which generation it
// is about.
type Condition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason,omitempty"`
	Message string                 `json:"message,omitempty"`
	// LastUpdateTime is when any of that last changed, as Rancher writes it.
	LastUpdateTime string `json:"lastUpdateTime,omitempty"`
}

// Conditions is a list of conditions.
type Conditions []Condition

// Get returns the condition of a type. That of a missing one has no status.
func (c Conditions) Get(conditionType string) Condition {
	found, _ := find(c, func(c Condition) bool { return c.Type == conditionType })
	return found
}

// Values is free-form YAML. Lists, booleans, numbers and nulls keep their types.
type Values map[string]any

// UnmarshalJSON keeps whole numbers exact, as int64.
func (v *Values) UnmarshalJSON(data []byte) error {
	return utiljson.Unmarshal(data, (*map[string]any)(v))
}

// Key returns the cluster's name and namespace.
func (c Cluster) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(c.Namespace, DefaultNamespace), Name: c.Name}
}

// Pools returns the machine pools, of which an imported cluster has none.
func (c Cluster) Pools() []MachinePool { return c.rke().MachinePools }

func (c Cluster) rke() RKEConfig { return *cmp.Or(c.Spec.RKEConfig, &RKEConfig{}) }

func (c Cluster) pool(name string) (MachinePool, bool) {
	return find(c.Pools(), func(p MachinePool) bool { return p.Name == name })
}

func (c Cluster) object() string { return daytwo.ObjectName("Cluster", c.Key().Namespace, c.Name) }

func (c Cluster) poolObject(name string) string {
	return daytwo.ObjectName("MachinePool", c.Key().Namespace, c.Name+"/"+name)
}

func (c Cluster) distribution() string { return rke.Distribution(c.Spec.KubernetesVersion) }

func find[T any](items []T, matches func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return found, false
}
