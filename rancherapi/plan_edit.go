package rancherapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

// EditPlan judges a write of somebody else's. Its steps are what Rancher would then do.
type EditPlan struct {
	daytwo.Plan
	Changes []Change `json:"changes"`
}

// PlanEdit judges the step from one stored Cluster to the next, as an admission webhook is
// shown them. For a new cluster, before is nil. Deny the request if the plan's Err is not nil.
//
// Unlike [PlanApply], it takes after as it is: nothing is kept from before, and a raised
// trigger is an operation. What was already wrong only warns, and an edit that changes
// nothing for the cluster's machines, such as that of a finalizer, has no finding.
//
// The snapshot may be zero. What it holds beside clusters makes more checks possible; the
// others are listed as unchecked.
func PlanEdit(s Snapshot, before, after *Cluster, o ApplyOptions) (EditPlan, error) {
	if after == nil || after.Name == "" || before != nil && before.Key() != after.Key() {
		return EditPlan{}, input.Errorf("an edit needs the new Cluster, with the name and namespace of the old one")
	}
	// A machine config that the snapshot lacks may well exist.
	s.Clusters, s.FromFiles = []Cluster{}, true
	c, err := canonical(*after)
	if c.Namespace = c.Key().Namespace; before != nil && err == nil {
		var old Cluster
		old, err = canonical(*before)
		old.Namespace = c.Namespace
		s.Clusters = append(s.Clusters, old)
	}
	if err != nil {
		return EditPlan{}, err
	}
	p := emptyPlanner(s)
	if err := p.planEdit(c); err != nil {
		return EditPlan{}, input.Errorf("%s: %w", c.object(), err)
	}
	// A webhook would repeat these at every request. The plan's Unchecked has them.
	found := slices.DeleteFunc(p.findings, func(f daytwo.Finding) bool { return f.Code == CodeInputUnknown && f.Severity != daytwo.Blocker })
	return EditPlan{Plan: p.coverage.Plan(found, p.plan.Steps, o.Allow), Changes: p.plan.Changes}, nil
}

func (p *planner) planEdit(c Cluster) error {
	p.coverServer()
	live, exists := p.clusters[c.object()]
	if c.Spec.RKEConfig == nil && live.Spec.RKEConfig == nil {
		return nil // Rancher makes such objects itself, for the clusters that it does not provision
	}
	p.checkS3(c)
	p.resolveCredentials(&c, live)
	p.checkNamedObjects(live, c)
	p.checkConfigRefs(c)
	if !exists {
		return p.planNewCluster(c)
	}
	if err := p.planClusterUpdate(live, c); err != nil {
		return err
	}
	for _, old := range live.Pools() {
		// Rancher fills it in again from today's driver, whose fields and defaults may differ.
		if now, kept := c.pool(old.Name); kept && old.DynamicSchemaSpec != "" && now.DynamicSchemaSpec != old.DynamicSchemaSpec {
			p.replace(live, old, "its dynamicSchemaSpec is dropped or changed", false)
		}
	}
	p.planMachines(live, c)
	p.planTurnover(live, c)
	p.planTriggers(live, c)
	// Rancher's controllers write metadata all the time, and must be able to finish a deletion.
	if equality.Semantic.DeepEqual(own(live).Spec, own(c).Spec) && !slices.ContainsFunc(p.plan.Steps, func(step daytwo.Step) bool {
		return step.Action != ActionUpdate || step.Disruption != daytwo.NoDisruption
	}) {
		p.findings = nil
	}
	return nil
}

// planTriggers finds the operations that an edit requests. Rancher acts on any difference from the last
// request, also on a lower generation: etcdrestore.go and certificaterotation.go in its pkg/capr/planner.
func (p *planner) planTriggers(live, c Cluster) {
	old, now := live.rke().Triggers, c.rke().Triggers
	for _, action := range slices.Sorted(maps.Keys(operationSteps)) {
		o := OperationOptions{Action: action}
		requested := now.generation(action) != old.generation(action) && now.generation(action) != 0
		if action == ActionRestore {
			restore := now.EtcdSnapshotRestore
			o.Snapshot, o.RestoreConfig = restore.Name, cmp.Or(restore.RestoreRKEConfig, "none")
			requested = restore != old.EtcdSnapshotRestore && restore.Name != ""
		}
		if requested {
			p.checkOperation(p.live, live, o)
			p.step(Target{Action: action, Object: c.object()}, operationSteps[action].Disruption,
				strings.TrimSpace(operationSteps[action].Description+" "+o.Snapshot))
		}
	}
}
