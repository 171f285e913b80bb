package rancherapi

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/terminal"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

const checkedPrune = "clusters that are no longer declared"

// planPrune deletes the clusters that match the declaration's selector and are not in it.
func (p *planner) planPrune(d Declaration) error {
	selector, err := rke.ParseSelector(d.Prune)
	switch {
	case d.Prune == "" || err != nil:
		return err
	case selector.Matches(labels.Set{}):
		return input.Errorf("the selector %q also matches clusters with no label at all; to prune, name a label that yours have, as in managed-by=git", d.Prune)
	case len(d.Clusters) == 0:
		return input.Errorf("the declaration has no cluster, so pruning would delete all that match %q; delete the last ones by name", d.Prune)
	}
	p.plan.Prune = selector.String()
	if p.all.Clusters == nil {
		p.coverage.Skip(checkedPrune, noLiveObjects)
	} else {
		p.cover(checkedPrune, !p.all.Restricted, "this user sees only some clusters, and only those are pruned")
	}
	namespaces, declared, configs := sets.New[string](), index(d.Clusters), index(d.MachineConfigs)
	for _, c := range d.Clusters {
		namespaces.Insert(c.Namespace)
	}
	for _, object := range slices.Sorted(maps.Keys(p.clusters)) {
		c := p.clusters[object]
		switch why := c.managedElsewhere(); {
		case declared[object].Name != "" || !selector.Matches(labels.Set(c.Labels)):
		case why != "":
			p.inform(CodeNotPruned, object, "The cluster matches the selector and is not declared, but is not deleted, because "+why+".")
		case !namespaces.Has(c.Key().Namespace):
			p.inform(CodeNotPruned, object, "The cluster matches the selector and is not declared, but is not deleted, because no cluster is declared in its namespace. "+
				"To delete it: rancherapi delete --cluster "+terminal.Command(c.Key().String()))
		default:
			p.prune(c, configs)
		}
	}
	return nil
}

func (p *planner) prune(c Cluster, declared map[string]MachineConfig) {
	s, object := p.about(c), c.object()
	p.pruned[object] = true
	target := Target{Action: ActionDelete, Object: object, UID: string(c.UID), Machines: s.size(c)}
	if c.DeletionTimestamp != nil {
		p.step(target, daytwo.NoDisruption, alreadyDeleting)
		return
	}
	p.cover(checkedMachines, s.Machines != nil, s.whyNoMachines(), supplyMachines)
	machines := count(s.machineCount(c), "machine")
	if s.Machines == nil && len(c.Pools()) == 0 {
		machines = "nodes, which were not counted"
	}
	p.risk(CodeDeletesCluster, object, "The cluster matches "+p.plan.Prune+" and is no longer declared. It would be deleted for good, with its "+machines+".",
		"To keep it, put its file back. This risk can only be accepted with the cluster's name.")
	for _, pool := range c.Pools() {
		if config := c.configObject(pool); declared[config].Name != "" {
			p.warn(CodeMachineConfigUnused, config, "This machine config is still declared, but Rancher deletes it with "+object+".",
				"Remove it too. If the cluster is to stay, check whether its file is cut short.")
		}
	}
	p.step(target, daytwo.Irreversible, "no longer declared; "+deletedWith)
}
