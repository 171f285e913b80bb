package rancherapi

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// DeleteOptions are the options of [PlanDelete].
type DeleteOptions struct {
	Allow []daytwo.Allowance `json:"allow,omitempty"`
}

// DeletePlan says what deleting a cluster takes with it.
type DeletePlan struct {
	daytwo.Plan
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID keeps a namesake that is made later from being deleted.
	UID     types.UID     `json:"uid,omitempty"`
	Options DeleteOptions `json:"options"`
}

// PlanDelete plans to delete a cluster, with its machines and machine configs.
// Credentials stay. The plan for a cluster that is gone is empty. An empty
// namespace is [DefaultNamespace], here and wherever a cluster is named.
func PlanDelete(s Snapshot, cluster types.NamespacedName, o DeleteOptions) (DeletePlan, error) {
	if cluster.Name == "" || s.Clusters == nil {
		return DeletePlan{}, input.Errorf("deleting needs the name of a cluster, and a snapshot with clusters")
	}
	c, exists := s.cluster(cluster)
	plan := DeletePlan{Plan: finding.Plan(nil, nil, nil), Namespace: c.Key().Namespace, Name: c.Name, UID: c.UID, Options: o}
	var found findings
	step := daytwo.Step{Action: ActionDelete, Object: c.object(), Disruption: daytwo.Irreversible,
		Description: "with its machines and machine configs; credentials stay"}
	switch machines := s.machineCount(c); {
	case !exists && !s.Restricted:
		return plan, nil
	case !exists:
		found.warn(CodeInputUnknown, c.object(), "This user does not see the cluster, which does not prove that it is gone.",
			"Apply the plan to find out. It deletes nothing.")
		step.Description, step.Disruption = "only confirm that it is gone", daytwo.NoDisruption
	case c.Name == "local":
		found.block(CodeInvalidName, c.object(), "This is the cluster that Rancher runs in.", "Name another cluster.")
	case c.DeletionTimestamp != nil:
		step.Description, step.Disruption = "already under way; wait until it is gone", daytwo.NoDisruption
	case machines > 0:
		found.risk(CodeDeletesMachines, c.object(), "The cluster would go, with its "+count(machines, "machine")+".",
			"Accept this to go on.")
	case s.mayHaveMachines(c):
		found.risk(CodeDeletesMachines, c.object(), "The cluster may have nodes, which would go with it.", "Accept this to go on.")
	}
	plan.Plan = finding.Plan(found, []daytwo.Step{step}, o.Allow)
	return plan, nil
}
