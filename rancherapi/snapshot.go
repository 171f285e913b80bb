package rancherapi

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
	"github.com/daytwo/daytwo/rancherapi/internal/tree"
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
	// ControlPlanes and EtcdSnapshots matter only to operations.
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
	var found []Machine
	for _, m := range s.Machines {
		if m.Labels[clusterLabel] == c.Name && m.Namespace == c.Key().Namespace && rke.Pool(m.Labels) == pool {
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

const dumpCommand = "kubectl get clusters.provisioning.cattle.io,machines.cluster.x-k8s.io -n fleet-default -o yaml " +
	"(add the kind of your machine configs, such as amazonec2configs)"

// DecodeSnapshot reads Clusters and, optionally, their machine configs and
// Machines, from kubectl or saved from Rancher's /v1. A file may also hold
// release metadata, saved from /v1-rke2-release/releases. With nothing
// but that, a plan validates the declaration and takes all of it to be new.
func DecodeSnapshot(files ...daytwo.File) (Snapshot, error) {
	s := Snapshot{FromFiles: true}
	var dumps []daytwo.File
	for _, file := range files {
		if dump, releases, err := unwrap(file); err != nil {
			return Snapshot{}, err
		} else if releases != nil {
			s.Releases = append(s.Releases, releases...)
		} else {
			dumps = append(dumps, dump)
		}
	}
	if len(dumps) == 0 && s.Releases != nil {
		return Snapshot{Releases: s.Releases}, nil
	}
	objects, err := input.Dump(dumps, dumpCommand, clusterKind)
	if err != nil {
		return Snapshot{}, err
	}
	if s.Clusters, err = input.DecodeAll[Cluster](objects, clusterKind); err != nil {
		return Snapshot{}, err
	}
	if s.Machines, err = input.DecodeAll[Machine](objects,
		schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Machine"}); err != nil {
		return Snapshot{}, err
	}
	for _, object := range slices.DeleteFunc(objects, func(o input.Object) bool { return !isMachineConfig(o) }) {
		var config MachineConfig
		if err := object.Decode(&config); err != nil {
			return Snapshot{}, err
		}
		config.Kind = spellKind(object.Kind)
		s.MachineConfigs = append(s.MachineConfigs, config)
	}
	return s, nil
}

// unwrap opens the JSON collections of Rancher's own APIs, and passes any other
// file through.
func unwrap(file daytwo.File) (daytwo.File, []Release, error) {
	var reply struct {
		Release
		Type, Continue string
		Pagination     struct{ Next string }
		Data           json.RawMessage
	}
	text, err := input.Text(file, daytwo.MaxFileSize)
	if err != nil || json.Unmarshal(text, &reply) != nil {
		return file, nil, nil
	} else if reply.Continue+reply.Pagination.Next != "" {
		return file, nil, input.OnePage(file.Name)
	}
	releases := []Release{reply.Release}
	if reply.Type == "collection" {
		file.Data = reply.Data
		_ = json.Unmarshal(reply.Data, &releases) // what is no release is judged as a dump
	}
	if slices.ContainsFunc(releases, func(r Release) bool { return r.ServerArgs != nil }) {
		return file, releases, nil
	}
	return file, nil, nil
}
