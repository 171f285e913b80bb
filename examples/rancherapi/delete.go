package main

import (
	"context"
	"fmt"
	"os"

	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/rancherapi"
)

func addDelete(app *cli.App) {
	var target *target
	cmd := command(app, "delete", "Delete a cluster with its machines, and wait until it is gone", func(ctx context.Context) error {
		client, key, err := target.connect()
		if err != nil {
			return err
		}
		snapshot, err := client.ObserveCluster(ctx, key)
		if err != nil {
			return err
		}
		plan, err := rancherapi.PlanDelete(snapshot, key, rancherapi.DeleteOptions{Allow: app.Allow})
		if err != nil {
			return err
		} else if plan.Empty() {
			fmt.Fprintln(os.Stderr, "There is no cluster", key)
		}
		return cli.Finish(app, plan, func(approved rancherapi.DeletePlan) error {
			if err := apply.Same("the cluster", approved.Namespace+"/"+approved.Name, key.String()); err != nil {
				return err
			}
			return client.ApplyDelete(ctx, approved)
		})
	})
	cmd.Example = "  rancherapi delete --cluster shop --allow DeletesMachines --apply"
	app.ApplyFlags(cmd)
	target = targetFlags(cmd)
}
