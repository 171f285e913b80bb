package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/cli"
)

func addMove(app *cli.App) {
	var from source
	var options initnode.MoveOptions
	var all bool
	cmd := app.Command("move", "Move the init node to a preferred machine, in one cluster or many",
		func(ctx context.Context) error {
			options.Allow, options.RancherVersion = app.Allow, from.rancherVersion
			switch {
			case from.cluster != "":
				return moveOne(ctx, &from, options)
			case all || from.selector != "":
				return moveFleet(ctx, &from, options)
			default:
				return errors.New("choose clusters with --cluster NAMESPACE/NAME, -l SELECTOR or --all")
			}
		})
	cmd.Example = "  initnode move --cluster fleet-default/prod --to-kind Amazonec2Machine\n" +
		"  initnode move -l env=dev --concurrency 5 --apply"
	from.addFlags(app, cmd)
	from.addFleetFlags(cmd)
	from.addApplyFlags(cmd)
	addPreferenceFlags(cmd, &options.To)
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "move the init node of every cluster")
	flags.IntVar(&from.mover.Concurrency, "concurrency", 1, "move this many clusters at once, after the first has succeeded alone")
	flags.IntVar(&from.mover.MaxFailures, "max-failures", 1, "start no more clusters after this many have failed")
	flags.DurationVar(&from.mover.ClusterTimeout, "cluster-timeout", 45*time.Minute,
		"with -l or --all, count a cluster as failed after this long")
	cmd.MarkFlagsMutuallyExclusive("cluster", "selector", "all")
}

func moveOne(ctx context.Context, from *source, options initnode.MoveOptions) error {
	cluster, err := from.one(ctx)
	if err != nil {
		return err
	}
	plan, err := initnode.PlanMove(cluster, options)
	if err != nil {
		return err
	}
	return finish(from, move{plan},
		func(approved *move) error { return mover.UseSaved(&approved.MovePlan, plan) },
		func(approved move) error { return from.mover.Apply(ctx, approved.MovePlan) })
}

type move struct{ initnode.MovePlan }

func (m move) String() string {
	if m.Empty() || m.From == m.To {
		return m.Plan.String()
	}
	return fmt.Sprintf("Move the init node from %s to %s.\n\n%s", cmp.Or(m.From, "no machine"), m.To, m.Plan)
}
