package rancherapi

import (
	"github.com/daytwo/daytwo"
)

// fleet is a snapshot by cluster, so that work on one does not grow with the number of the others.
type fleet struct {
	all      Snapshot
	clusters map[string]Cluster
	machines map[string][]Machine
	planes   map[string][]ControlPlane
}

func newFleet(s Snapshot) fleet {
	f := fleet{all: s, clusters: index(s.Clusters), machines: map[string][]Machine{}, planes: map[string][]ControlPlane{}}
	for _, m := range s.Machines {
		object := daytwo.ObjectName(clusterKind.Kind, m.Namespace, m.Labels[clusterLabel])
		f.machines[object] = append(f.machines[object], m)
	}
	for _, plane := range s.ControlPlanes {
		f.planes[daytwo.ObjectName(clusterKind.Kind, plane.Namespace, plane.Name)] = []ControlPlane{plane}
	}
	return f
}

// about leaves out the other clusters, with their Machines and control planes. What was not read stays nil.
func (f fleet) about(c Cluster) Snapshot {
	s, object := f.all, c.object()
	s.Clusters, s.Machines, s.ControlPlanes = s.Clusters[:0:0], append(s.Machines[:0:0], f.machines[object]...), f.planes[object]
	if live, exists := f.clusters[object]; exists {
		s.Clusters = []Cluster{live}
	}
	return s
}

// managedElsewhere says why a folder of declarations does not stand for the cluster, if it does not.
//
// Sources: generateProvisioningClusterFromLegacyCluster in Rancher's pkg/controllers/provisioningv2/cluster
// gives imported, hosted and RKE1 clusters no rkeConfig; checkOwnership in Helm's pkg/action/validate.go; and
// GetLabelsAndAnnotations in Fleet's internal/cmd/agent/deployer/desiredset/plan.go.
func (c Cluster) managedElsewhere() string {
	const managedBy = "app.kubernetes.io/managed-by"
	// What helm template prints has that label too, and is ours if we applied it.
	record, _ := declaredKeysOf(c.ObjectMeta)
	switch {
	case c.Name == "local":
		return "Rancher runs in it"
	case c.Spec.RKEConfig == nil:
		return "it is imported or hosted"
	case c.Annotations["objectset.rio.cattle.io/id"]+c.Labels["objectset.rio.cattle.io/hash"] != "":
		return "Fleet or another of Rancher's controllers owns it"
	case c.Annotations["meta.helm.sh/release-name"] != "" || c.Labels[managedBy] == "Helm" && !record.hasLabel(managedBy):
		return "Helm owns it"
	case len(c.OwnerReferences) > 0:
		return "the " + c.OwnerReferences[0].Kind + " " + c.OwnerReferences[0].Name + " owns it"
	}
	return ""
}
