// Package rke holds the names by which Rancher ties machines to clusters and pools.
package rke

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The labels of a Machine.
const (
	ClusterLabel    = "cluster.x-k8s.io/cluster-name"
	MachineSetLabel = "cluster.x-k8s.io/set-name"
	PoolLabel       = "rke.cattle.io/rke-machine-pool-name"
	deploymentLabel = "cluster.x-k8s.io/deployment-name"
)

// The annotations in which a Machine carries its pool's labels and taints, as JSON.
const (
	LabelsAnnotation = "rke.cattle.io/labels"
	TaintsAnnotation = "rke.cattle.io/taints"
)

// Taints returns taints as Rancher writes them into a node's config.
func Taints(taints []corev1.Taint) (texts []string) {
	for _, taint := range taints {
		texts = append(texts, taint.ToString())
	}
	slices.Sort(texts)
	return texts
}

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
