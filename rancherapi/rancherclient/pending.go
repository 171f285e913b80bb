package rancherclient

import "github.com/daytwo/daytwo/rancherapi"

// standing is one look at a cluster. What the user may not read is zero.
type standing struct {
	cluster  rancherapi.Cluster
	plane    rancherapi.ControlPlane
	machines []rancherapi.Machine
	// noPlane is why the control plane was not read.
	noPlane string
}

func (s standing) snapshot() rancherapi.Snapshot {
	s.plane.Namespace, s.plane.Name = s.cluster.Key().Namespace, s.cluster.Name
	return rancherapi.Snapshot{Clusters: []rancherapi.Cluster{s.cluster}, ControlPlanes: []rancherapi.ControlPlane{s.plane}, Machines: s.machines}
}

// pending lists what the cluster still lacks before it matches its spec, with the doomed
// Machines gone. An empty list is certain only with the control plane and the machines.
func (s standing) pending(doomed []string) (pending []string, certain bool) {
	if pending := s.snapshot().WaitsFor(s.cluster, doomed...); len(pending) > 0 {
		return pending, true
	}
	pending, certain = s.pendingRestarts()
	return pending, certain && s.plane.Applied != nil && s.machines != nil
}
