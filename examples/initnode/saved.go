package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/apply"
)

// The mover holds a plan against the cluster that the plan names. These hold a saved
// plan against the one that this run's arguments ask for, and that it has printed.

func sameMove(saved, fresh initnode.MovePlan) error {
	saved.Options.Allow, fresh.Options.Allow = sorted(saved.Options.Allow), sorted(fresh.Options.Allow)
	return cmp.Or(
		apply.Same("the cluster", saved.Namespace+"/"+saved.Name, fresh.Namespace+"/"+fresh.Name),
		apply.Same("the options", saved.Options, fresh.Options),
		apply.Same("the target", saved.To, fresh.To))
}

func sameRepair(saved, fresh initnode.RepairPlan) error {
	saved.Options.Allow, fresh.Options.Allow = sorted(saved.Options.Allow), sorted(fresh.Options.Allow)
	saved.Options.Now, fresh.Options.Now = time.Time{}, time.Time{}
	return cmp.Or(
		apply.Same("the cluster", saved.Namespace+"/"+saved.Name, fresh.Namespace+"/"+fresh.Name),
		apply.Same("the options", saved.Options, fresh.Options),
		apply.Same("the init node", saved.To, fresh.To),
		among(slices.Concat(fresh.Delete, fresh.Release), slices.Concat(saved.Delete, saved.Release), "deleting %s was not in the plan"))
}

func sameRetirement(saved, fresh initnode.RetirePlan) error {
	for _, o := range []*initnode.RetireOptions{&saved.Options, &fresh.Options} {
		o.Allow, o.Machines = sorted(o.Allow), slices.Sorted(slices.Values(o.Machines))
	}
	return cmp.Or(
		apply.Same("the cluster", saved.Namespace+"/"+saved.Name, fresh.Namespace+"/"+fresh.Name),
		apply.Same("the options", saved.Options, fresh.Options),
		among(fresh.Machines, saved.Machines, "deleting %s was not in the plan"))
}

func sameFleet(saved, fresh initnode.FleetPlan) error {
	chosen := slices.Concat(fresh.Moves, fresh.Skipped, fresh.InPlace)
	err := errors.Join(
		among(clusterNames(fresh.Moves), clusterNames(saved.Moves), "moving %s was not in the plan"),
		among(clusterNames(saved.Moves), clusterNames(chosen), "the plan moves %s, which is not among the clusters that are chosen now"))
	for _, was := range saved.Moves {
		for _, is := range chosen {
			if is.Namespace == was.Namespace && is.Name == was.Name {
				if is.Err() != nil {
					is.To = was.To // it is skipped, and holds no other up
				}
				err = cmp.Or(err, sameMove(was, is))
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

func sorted(allow []daytwo.Allowance) []daytwo.Allowance {
	return slices.SortedFunc(slices.Values(allow), func(a, b daytwo.Allowance) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Object, b.Object))
	})
}
