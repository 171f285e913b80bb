package mover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
)

// UseSaved readies a plan that was saved and reviewed, for a run that has just made a fresh one.
// It returns [daytwo.ErrPlanChanged] if the two differ in their clusters, options or target, or
// if the fresh one deletes more. Only the allowances may differ, and the saved plan takes on
// those of the fresh one. Apply the saved plan afterwards: that compares it with the cluster.
func UseSaved[P initnode.MovePlan | initnode.RepairPlan | initnode.RetirePlan | initnode.FleetPlan](saved *P, fresh P) error {
	if saved == nil {
		return input.Errorf("the saved plan is nil")
	}
	switch saved := any(saved).(type) {
	case *initnode.MovePlan:
		return sameMove(saved, any(fresh).(initnode.MovePlan))
	case *initnode.RepairPlan:
		return sameRepair(saved, any(fresh).(initnode.RepairPlan))
	case *initnode.RetirePlan:
		return sameRetirement(saved, any(fresh).(initnode.RetirePlan))
	default:
		return sameFleet(saved.(*initnode.FleetPlan), any(fresh).(initnode.FleetPlan))
	}
}

// accept puts this run's allowances in place of a saved plan's. They say which risks are
// taken, not what is done. The mover plans again before each write and judges the risks
// that are left then, so those of the review no longer block.
func accept(plan *daytwo.Plan, saved *[]daytwo.Allowance, allow []daytwo.Allowance) {
	*saved, plan.Findings = allow, slices.DeleteFunc(plan.Findings, func(f daytwo.Finding) bool { return f.Risk })
}

func sameMove(saved *initnode.MovePlan, fresh initnode.MovePlan) error {
	accept(&saved.Plan, &saved.Options.Allow, fresh.Options.Allow)
	return cmp.Or(
		apply.Same("the cluster", saved.Namespace+"/"+saved.Name, fresh.Namespace+"/"+fresh.Name),
		apply.Same("the options", saved.Options, fresh.Options),
		apply.Same("the target", saved.To, fresh.To))
}

func sameRepair(saved *initnode.RepairPlan, fresh initnode.RepairPlan) error {
	accept(&saved.Plan, &saved.Options.Allow, fresh.Options.Allow)
	saved.Options.Now = fresh.Options.Now
	return cmp.Or(
		apply.Same("the cluster", saved.Namespace+"/"+saved.Name, fresh.Namespace+"/"+fresh.Name),
		apply.Same("the options", saved.Options, fresh.Options),
		apply.Same("the init node", saved.To, fresh.To),
		among(slices.Concat(fresh.Delete, fresh.Release), slices.Concat(saved.Delete, saved.Release), "deleting %s was not in the plan"))
}

func sameRetirement(saved *initnode.RetirePlan, fresh initnode.RetirePlan) error {
	accept(&saved.Plan, &saved.Options.Allow, fresh.Options.Allow)
	for _, o := range []*initnode.RetireOptions{&saved.Options, &fresh.Options} {
		o.Machines = slices.Sorted(slices.Values(o.Machines))
	}
	return cmp.Or(
		apply.Same("the cluster", saved.Namespace+"/"+saved.Name, fresh.Namespace+"/"+fresh.Name),
		apply.Same("the options", saved.Options, fresh.Options),
		among(fresh.Machines, saved.Machines, "deleting %s was not in the plan"))
}

func sameFleet(saved *initnode.FleetPlan, fresh initnode.FleetPlan) error {
	chosen := slices.Concat(fresh.Moves, fresh.Skipped, fresh.InPlace)
	err := errors.Join(
		among(clusterNames(fresh.Moves), clusterNames(saved.Moves), "moving %s was not in the plan"),
		among(clusterNames(saved.Moves), clusterNames(chosen), "the plan moves %s, which is not among the clusters that are chosen now"))
	for i, was := range saved.Moves {
		for _, is := range chosen {
			if is.Namespace == was.Namespace && is.Name == was.Name {
				if is.Err() != nil {
					is.To = was.To // it is skipped, and holds no other up
				}
				err = cmp.Or(err, sameMove(&saved.Moves[i], is))
			}
		}
	}
	return err
}

func clusterNames(plans []initnode.MovePlan) []string {
	names := make([]string, len(plans))
	for i, plan := range plans {
		names[i] = plan.Namespace + "/" + plan.Name
	}
	return names
}

// among words a difference for each name that is not one of all.
func among(names, all []string, format string) error {
	var differences []string
	for _, name := range names {
		if !slices.Contains(all, name) {
			differences = append(differences, fmt.Sprintf(format, name))
		}
	}
	return apply.Differences(differences)
}
