// Package rke names the kinds, labels and annotations that the planners read
// and the mover writes.
package rke

import "k8s.io/apimachinery/pkg/runtime/schema"

// The kinds. Two of them are called Cluster.
var (
	Cluster      = schema.GroupKind{Group: "provisioning.cattle.io", Kind: "Cluster"}
	ControlPlane = schema.GroupKind{Group: "rke.cattle.io", Kind: "RKEControlPlane"}
	CAPICluster  = schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"}
	Machine      = schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Machine"}
	Secret       = schema.GroupKind{Kind: "Secret"}
)

// Rancher's and Cluster API's names (rancher/rancher pkg/capr/common.go).
const (
	PlanSecretType    = "rke.cattle.io/machine-plan"
	MarkLabel         = "rke.cattle.io/init-node"
	PinLabel          = "rke.cattle.io/init-node-machine-id"
	MachineIDLabel    = "rke.cattle.io/machine-id"
	JoinURLAnnotation = "rke.cattle.io/join-url"
	ClusterNameLabel  = "cluster.x-k8s.io/cluster-name"
)

// NoCAPICluster is why a pause is unknown although Cluster API Clusters were read.
const NoCAPICluster = "the management cluster has no Cluster of cluster.x-k8s.io with this name"
