package rancherapi

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// WaitsFor lists what a cluster lacks before it matches its spec, with the doomed Machines gone.
// Just after a write its conditions still show the old True, so an empty list is certain only if
// the snapshot has its control plane and its Machines.
func (s Snapshot) WaitsFor(c Cluster, doomed ...string) (pending []string) {
	if c.Status.ObservedGeneration < c.Generation {
		return []string{"Rancher to notice the change"}
	}
	// Rancher 2.6.3 has no Updated.
	required := []string{cmp.Or(c.Status.Conditions.Get("Updated").Type, c.Status.Conditions.Get("Provisioned").Type, "Updated"), "Ready"}
	if c.Spec.RKEConfig == nil {
		required = required[1:]
	}
	if c.Status.Conditions.Get("RKECluster").Status == "False" {
		required = []string{"RKECluster"} // it holds errors such as a missing machine config
	}
	for _, name := range required {
		if condition := c.Status.Conditions.Get(name); condition.Status != "True" {
			return []string{cmp.Or(strings.TrimPrefix(condition.Message, "waiting for "), "the condition "+name)}
		}
	}
	if plane := s.controlPlane(c); plane.Applied != nil && (plane.Ready.Status != "True" || !reflect.DeepEqual(nodeView(*plane.Applied), nodeView(c.Spec))) {
		pending = append(pending, cmp.Or(plane.Ready.Message, "the new spec to reach every node"))
	}
	if s.Machines != nil {
		pending = append(pending, pendingMachines(c, s.machinesOf(c), doomed)...)
	}
	return pending
}

func pendingMachines(c Cluster, machines []Machine, doomed []string) (pending []string) {
	byPool := map[string][]Machine{}
	for _, m := range machines {
		byPool[rke.Pool(m.Labels)] = append(byPool[rke.Pool(m.Labels)], m)
	}
	all := byPool[""]
	for _, pool := range c.Pools() {
		pooled := byPool[pool.Name]
		all = append(all, pooled...)
		delete(byPool, pool.Name)
		running, machineSets := 0, sets.New[string]()
		for _, m := range pooled {
			machineSets.Insert(m.Labels[rke.MachineSetLabel])
			if m.Status.Phase == "Running" && m.DeletionTimestamp == nil && !slices.Contains(doomed, m.Namespace+"/"+m.Name) {
				running++
			}
		}
		sized := running == pool.Size() || pool.AutoscalingMinSize != nil && running >= int(*pool.AutoscalingMinSize)
		if !pool.Paused && (!sized || len(pooled) != running || len(machineSets) > 1) {
			pending = append(pending, fmt.Sprintf("pool %s to have a size of %d (%d exist, %d are running and current)",
				pool.Name, pool.Size(), len(pooled), running))
		}
	}
	// Rancher's planner passes over deleting workers, so only their Machines show that a removed pool is still there.
	for _, name := range slices.Sorted(maps.Keys(byPool)) {
		if labels := byPool[name][0].Labels; labels[rke.PoolLabel] != "" && labels[rke.MachineSetLabel] != "" {
			pending = append(pending, fmt.Sprintf("the Machines of the removed pool %s to go (%d left)", name, len(byPool[name])))
		}
	}
	// A kubelet does not always report the build that it came with.
	want, _, _ := strings.Cut(c.Spec.KubernetesVersion, "+")
	behind := slices.DeleteFunc(all, func(m Machine) bool {
		has, _, _ := strings.Cut(m.Status.NodeInfo.KubeletVersion, "+")
		return has == "" || strings.HasPrefix(want+"-", has+"-")
	})
	if len(behind) > 0 {
		pending = append(pending, fmt.Sprintf("%d of %d nodes to run %s", len(behind), len(machines), want))
	}
	return pending
}

// nodeView returns the part of a spec that Rancher copies to the control plane.
func nodeView(spec ClusterSpec) tree.Map {
	config := *cmp.Or(spec.RKEConfig, &RKEConfig{})
	config.MachinePools, config.MachinePoolDefaults, config.InfrastructureRef = nil, PoolDefaults{}, nil
	view := tree.From(ClusterSpec{KubernetesVersion: spec.KubernetesVersion, RKEConfig: &config,
		AgentEnvVars: spec.AgentEnvVars, LocalClusterAuthEndpoint: spec.LocalClusterAuthEndpoint})
	// Rancher's planner writes this into the spec that it then records as applied.
	for _, values := range tree.Get[tree.Map](view, "rkeConfig", "chartValues") {
		delete(tree.Get[tree.Map](values, "global", "cattle"), "clusterId")
	}
	dropBlanks(view)
	return view
}

// dropBlanks removes nulls, which the copy loses, and what is empty without them.
func dropBlanks(node any) {
	for _, item := range tree.Get[[]any](node) {
		dropBlanks(item)
	}
	maps.DeleteFunc(tree.Get[tree.Map](node), func(_ string, child any) bool {
		dropBlanks(child)
		m, isMap := child.(tree.Map)
		return child == nil || isMap && len(m) == 0
	})
}
