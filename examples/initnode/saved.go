package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/apply"
)

// The mover holds a plan against the cluster that the plan names. These hold a saved
// plan against the one that this run's arguments ask for, and that it has printed.

// accept puts this run's --allow in place of a saved plan's. It says which risks are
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
