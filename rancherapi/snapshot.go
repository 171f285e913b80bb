package rancherapi

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// Snapshot is what a Rancher holds. A nil list was not read, which is not the
// same as an empty one. The zero value knows nothing, and plans every declared
// object as new.
//
// Specs can hold secrets, so its JSON has [Hidden] in their place.
type Snapshot struct {
	// RancherVersion is free text, such as v2.8.5 or dev.
	RancherVersion string            `json:"rancherVersion,omitempty"`
	Clusters       []Cluster         `json:"clusters"`
	MachineConfigs []MachineConfig   `json:"machineConfigs"`
	Credentials    []CloudCredential `json:"credentials"`
	Machines       []Machine         `json:"machines"`
	Releases       []Release         `json:"releases"`
	// Secrets, ConfigMaps and PodSecurityTemplates hold those of [Declaration.NamedObjects] that exist.
	Secrets              []NamedObject `json:"secrets"`
	ConfigMaps           []NamedObject `json:"configMaps"`
	PodSecurityTemplates []NamedObject `json:"podSecurityTemplates"`
	// ControlPlanes and EtcdSnapshots matter only to operations, and the first to [List].
	ControlPlanes []ControlPlane `json:"controlPlanes"`
	EtcdSnapshots []EtcdSnapshot `json:"etcdSnapshots"`
	// InactiveKinds are kinds of machine config that the server does not serve.
	InactiveKinds []string `json:"inactiveKinds,omitempty"`
	// Restricted means that the lists hold only what the user may see.
	Restricted bool `json:"restricted,omitempty"`
	// FromFiles means that the lists hold only what somebody saved.
	FromFiles bool       `json:"fromFiles,omitempty"`
	Unread    ReadErrors `json:"unread,omitzero"`
}

// MarshalJSON hides secrets.
func (s Snapshot) MarshalJSON() ([]byte, error) {
	type plain Snapshot
	var all tree.Map
	if err := tree.Into(plain(s), &all); err != nil {
		return nil, err
	}
	specs := secret.Tree(tree.Map{"clusters": all["clusters"], "machineConfigs": all["machineConfigs"]})
	all["clusters"], all["machineConfigs"] = specs["clusters"], specs["machineConfigs"]
	return json.Marshal(all)
}

// before reports whether the server is known to be older than a version.
func (s Snapshot) before(limit string) bool {
	server, err := version.ParseGeneric(s.RancherVersion)
	return err == nil && server.LessThan(version.MustParseGeneric(limit))
}

// Release is an entry of Rancher's release metadata. Rancher drops config keys
// that it does not list.
type Release struct {
	Version         string             `json:"version"`
	ServerArgs      map[string]KeyType `json:"serverArgs,omitempty"`
	AgentArgs       map[string]KeyType `json:"agentArgs,omitempty"`
	FeatureVersions map[string]string  `json:"featureVersions,omitempty"`
}

// KeyType describes a config key: array, string, enum, boolean or bool.
type KeyType struct {
	Type string `json:"type"`
}

// Machine is the part of a Cluster API Machine that matters here. Its labels
// give its cluster, pool and roles.
type Machine struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            MachineStatus `json:"status"`
}

// MachineStatus says how far a machine has got.
type MachineStatus struct {
	Phase      string     `json:"phase,omitempty"`
	Conditions Conditions `json:"conditions,omitempty"`
	NodeInfo   NodeInfo   `json:"nodeInfo,omitzero"`
}

// NodeInfo is what a machine's node reports.
type NodeInfo struct {
	KubeletVersion string `json:"kubeletVersion,omitempty"`
}

const (
	clusterLabel      = rke.ClusterLabel
	poolLabel         = rke.PoolLabel
	etcdLabel         = "rke.cattle.io/etcd-role"
	controlPlaneLabel = "rke.cattle.io/control-plane-role"
	workerLabel       = "rke.cattle.io/worker-role"
)

// healthy looks past the phase, which stays Running when the node dies.
func (m Machine) healthy() bool {
	return m.Status.Phase == "Running" && cmp.Or(m.Status.Conditions.Get("NodeHealthy").Status, "True") == "True"
}

// machines returns those of a pool, or with "" the custom ones.
func (s Snapshot) machines(c Cluster, pool string) []Machine {
	return slices.DeleteFunc(s.machinesOf(c), func(m Machine) bool { return rke.Pool(m.Labels) != pool })
}

func (s Snapshot) machinesOf(c Cluster) (found []Machine) {
	for _, m := range s.Machines {
		if m.Labels[clusterLabel] == c.Name && m.Namespace == c.Key().Namespace {
			found = append(found, m)
		}
	}
	return found
}

// ControlPlane is the part of an RKEControlPlane that matters here. Only
// administrators can read one.
type ControlPlane struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Applied is the last spec that reached every node. It is nil before the first.
	Applied *ClusterSpec `json:"-"`
	// Ready is the condition that Rancher copies to the cluster's Updated.
	Ready Condition `json:"ready"`
	// Operations holds the latest of each action that Rancher has taken up.
	Operations map[daytwo.Action]OperationStatus `json:"operations,omitempty"`
}

func (s Snapshot) controlPlane(c Cluster) ControlPlane {
	plane, _ := find(s.ControlPlanes, func(p ControlPlane) bool { return p.Name == c.Name && p.Namespace == c.Key().Namespace })
	return plane
}

// OperationStatus says how far an operation has got.
type OperationStatus struct {
	Generation int64 `json:"generation"`
	// Finished is the latest generation that is over, well or badly.
	Finished int64 `json:"finished"`
	// Failed is about Generation.
	Failed bool `json:"failed,omitempty"`
}

// EtcdSnapshot is a snapshot that Rancher knows.
type EtcdSnapshot struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid,omitempty"`
	Cluster   string    `json:"cluster"`
	// Usable is false if taking it failed or its file is gone.
	Usable bool `json:"usable"`
}
