package adopter

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/terminal"
)

// standing is how far an unfinished adoption has taken its Cluster.
type standing string

const (
	maybeCreated  standing = "may have been created, paused"
	stillPaused   standing = "is paused, so the provider leaves the cloud alone"
	maybeUnpaused standing = "may be unpaused, and then deleting it deletes the cluster in the cloud"
	unpaused      standing = "is unpaused and its adoption unfinished; deleting it deletes the cluster in the cloud"
)

// standingOf is empty for a Cluster that is absent, somebody else's or wholly adopted.
func standingOf(s capiimport.ManagementSnapshot, plan capiimport.AdoptionPlan) standing {
	progress := recorded(clusterIn(s, plan.Name), plan)
	switch {
	case progress.ID == "" && !plan.Has(capiimport.CodeAppliedByHand), progress.Verified >= len(plan.Import.Stages):
		return ""
	case clusterIn(s, plan.Name).Paused:
		return stillPaused
	}
	return unpaused
}

func (r *adoption) aftermath() (after apply.Aftermath) {
	cluster := daytwo.ObjectName(clusterKind.Kind, r.plan.Namespace, r.plan.Name)
	if r.standing == "" && slices.Contains(r.ledger.Begun(capiimport.ActionCreate), cluster) && r.plan.UIDs[cluster] == "" {
		r.standing = maybeCreated
	}
	if r.standing != "" {
		after.LeftBehind = append(after.LeftBehind, fmt.Sprintf("%s %s", cluster, r.standing))
	}
	if r.pool.Name != "" {
		after.LeftBehind = append(after.LeftBehind, daytwo.ObjectName("MachinePool", r.plan.Namespace, r.pool.Object)+
			" may exist with its adoption unfinished; unless it is still paused, deleting it deletes the pool in the cloud")
	}
	for _, guard := range r.ledger.Begun(capiimport.ActionGuard) {
		after.LeftBehind = append(after.LeftBehind, guard+" may refuse the deletion of the Cluster and its namespace")
	}
	if len(after.LeftBehind) > 0 {
		after.Undo = "never delete the Cluster. Release it from this management cluster, which leaves the cloud as it is: " +
			terminal.Command("capiimport", "release", "--cluster", r.plan.Namespace+"/"+r.plan.Name, "--apply")
	}
	return after
}

func (r *releasing) aftermath() (after apply.Aftermath) {
	paused := slices.ContainsFunc(r.plan.Objects, func(o capiimport.ManagementObject) bool { return record.Held(o.APIVersion, o.Annotations) })
	cluster := daytwo.ObjectName(clusterKind.Kind, r.plan.Namespace, r.plan.Options.Name)
	if paused || len(r.ledger.Begun(capiimport.ActionPause)) > 0 {
		state := "may be paused, with some of its objects"
		if !slices.ContainsFunc(r.plan.Steps, func(s daytwo.Step) bool { return s.Action == capiimport.ActionPause }) {
			state = "is paused, with the objects that it still has"
		}
		after.LeftBehind = append(after.LeftBehind, fmt.Sprintf("%s %s: the provider no longer manages what is paused, but deleting that by hand may still delete it in the cloud", cluster, state))
		after.Undo = "finish the release, and then adopt the cluster again"
	}
	for _, guard := range r.ledger.Begun(capiimport.ActionUnguard) {
		after.LeftBehind = append(after.LeftBehind, guard+" no longer protects the Cluster, or soon will not")
	}
	return after
}
