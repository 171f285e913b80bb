package rancherapi

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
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
	UID types.UID `json:"uid,omitempty"`
	// Machines is how many the pools ask for, and the custom nodes, if that is known.
	// A cluster that has grown since is not deleted.
	Machines *int          `json:"machines,omitempty"`
	Options  DeleteOptions `json:"options"`
}

// PlanDelete plans to delete a cluster, with its machines and machine configs.
// Credentials stay. The plan for a cluster that is gone is empty. An empty
// namespace is [DefaultNamespace], here and wherever a cluster is named.
func PlanDelete(s Snapshot, cluster types.NamespacedName, o DeleteOptions) (DeletePlan, error) {
	if cluster.Name == "" || s.Clusters == nil {
		return DeletePlan{}, input.Errorf("deleting needs the name of a cluster, and a snapshot with clusters")
	}
	c, exists := s.cluster(cluster)
	plan := DeletePlan{Namespace: c.Key().Namespace, Name: c.Name, UID: c.UID, Options: o}
	var found report
	found.cover(checkedLive, exists || !s.Restricted, s.Unread.Clusters, "this user does not see the cluster")
	if exists {
		found.cover(checkedMachines, s.Machines != nil, s.whyNoMachines(), supplyMachines)
	}
	if exists && s.Machines != nil {
		plan.Machines = new(s.size(c))
	}
	step := daytwo.Step{Action: ActionDelete, Object: c.object(), Disruption: daytwo.Irreversible, Description: deletedWith}
	switch machines := s.machineCount(c); {
	case !exists && !s.Restricted:
		plan.Plan = found.coverage.Plan(nil, nil, nil)
		return plan, nil
	case !exists:
		found.warn(CodeInputUnknown, c.object(), "This user does not see the cluster, which does not prove that it is gone.",
			"Add --apply to find out. That deletes nothing.")
		step.Description, step.Disruption = "only confirm that it is gone", daytwo.NoDisruption
	case c.Name == "local":
		found.block(CodeInvalidName, c.object(), "Rancher itself runs in this cluster, so daytwo never deletes it.", "Check the name in --cluster.")
	case c.DeletionTimestamp != nil:
		step.Description, step.Disruption = alreadyDeleting, daytwo.NoDisruption
	case machines > 0:
		found.risk(CodeDeletesMachines, c.object(), "The cluster would be deleted for good, with its "+count(machines, "machine")+".",
			keepData)
	case s.Unread.Machines != "":
		found.risk(CodeDeletesMachines, c.object(), "The cluster may have nodes, which would be deleted with it. Its Machines could not be read: "+s.Unread.Machines+".",
			"Try again, or look at its machines in Rancher's UI.")
	case s.mayHaveMachines(c):
		found.risk(CodeDeletesMachines, c.object(), "The cluster may have nodes, which would be deleted with it.", keepData)
	}
	plan.Plan = found.conclude([]daytwo.Step{step}, o.Allow)
	return plan, nil
}

const (
	deletedWith     = "with its machines and machine configs; credentials stay"
	keepData        = "Back up what you need from the cluster first."
	alreadyDeleting = "already under way; wait until it is gone"
)

// size counts the custom nodes and what the pools ask for.
func (s Snapshot) size(c Cluster) int {
	n := len(s.machines(c, ""))
	for _, pool := range c.Pools() {
		n += pool.Size()
	}
	return n
}
