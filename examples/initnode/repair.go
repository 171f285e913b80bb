package main

import (
	"context"
	"time"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/cli"
)

func addRepair(app *cli.App) {
	var from source
	var options initnode.RepairOptions
	cmd := app.Command("repair", "Free a stalled cluster: replace a dead init node, delete dead servers, and remove wrong init node labels",
		func(ctx context.Context) error {
			cluster, err := from.one(ctx)
			if err != nil {
				return err
			}
			options.Allow, options.RancherVersion, options.Now = app.Allow, from.rancherVersion, time.Now()
			plan, err := initnode.PlanRepair(cluster, options)
			if err != nil {
				return err
			}
			return finish(&from, plan,
				func(approved *initnode.RepairPlan) error { return mover.UseSaved(approved, plan) },
				func(approved initnode.RepairPlan) error { return from.mover.ApplyRepair(ctx, approved) })
		})
	cmd.Example = "  initnode repair --cluster fleet-default/prod\n" +
		"  initnode repair --cluster fleet-default/prod --allow DeletesMachines=fleet-default/custom-1 --apply"
	from.addFlags(app, cmd)
	from.addApplyFlags(cmd)
	addPreferenceFlags(cmd, &options.Prefer)
	cmd.Flags().BoolVar(&options.KeepMachines, "keep-machines", false, "only correct the init node labels, and delete no dead server")
}

func addRetire(app *cli.App) {
	var from source
	var options initnode.RetireOptions
	cmd := app.Command("retire", "Delete the Machines of custom etcd and control plane nodes, one at a time", func(ctx context.Context) error {
		cluster, err := from.one(ctx)
		if err != nil {
			return err
		}
		options.Allow, options.RancherVersion = app.Allow, from.rancherVersion
		plan, err := initnode.PlanRetire(cluster, options)
		if err != nil {
			return err
		}
		return finish(&from, plan,
			func(approved *initnode.RetirePlan) error { return mover.UseSaved(approved, plan) },
			func(approved initnode.RetirePlan) error { return from.mover.ApplyRetire(ctx, approved) })
	})
	cmd.Example = "  initnode retire --cluster fleet-default/prod\n" +
		"  initnode retire --cluster fleet-default/prod --allow DeletesMachines --apply"
	from.addFlags(app, cmd)
	from.addApplyFlags(cmd)
	cmd.Flags().StringArrayVar(&options.Machines, "machine", nil, "retire only this `MACHINE` (repeatable)")
}
