// Package rke holds the names by which Rancher ties machines to clusters and pools.
package rke

import (
	"cmp"
	"strings"
)

// The labels of a Machine.
const (
	ClusterLabel    = "cluster.x-k8s.io/cluster-name"
	MachineSetLabel = "cluster.x-k8s.io/set-name"
	PoolLabel       = "rke.cattle.io/rke-machine-pool-name"
	deploymentLabel = "cluster.x-k8s.io/deployment-name"
)

// Pool returns the pool of a Machine with these labels, or "" for a custom node. It
// goes by the MachineDeployment where it must: Rancher 2.6.3 has no pool label.
func Pool(labels map[string]string) string {
	return cmp.Or(labels[PoolLabel], strings.TrimPrefix(labels[deploymentLabel], labels[ClusterLabel]+"-"))
}

// Distribution returns "k3s" or "rke2", by the rule that Rancher uses.
func Distribution(kubernetesVersion string) string {
	if strings.Contains(kubernetesVersion, "k3s") {
		return "k3s"
	}
	return "rke2"
}
