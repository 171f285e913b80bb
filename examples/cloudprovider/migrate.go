package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/cli"
)

func addMigrate(app *cli.App) {
	var (
		from    source
		options cloudprovider.MigrationOptions
		step    int
	)
	cmd := app.Command("migrate", "List the steps that take RKE2 or K3s off the in-tree cloud provider and to a later version", func(ctx context.Context) error {
		options.Allow = app.Allow
		migration, err := plan(ctx, &from, options, cloudprovider.PlanMigration, cloudprovider.PlanConfigMigration)
		if err != nil {
			return err
		}
		if step < 0 || step > len(migration.Steps) {
			return fmt.Errorf("--step %d: the plan has %d steps", step, len(migration.Steps))
		}
		return app.Print(route{migration, step})
	})
	cmd.Example = `  cloudprovider migrate --upgrade-to 1.31
  cloudprovider migrate --upgrade-to 1.27 --config /etc/rancher/rke2 --version v1.23.17+rke2r1 --step 2`
	from.add(app, cmd, "")
	addValueFlags(cmd, &options.Values)
	cmd.Flags().StringVar(&options.UpgradeTo, "upgrade-to", "", "the Kubernetes version to end on, which may be the present one")
	cmd.Flags().StringVar((*string)(&options.Cloud), "cloud", "", cloudUsage+" (default: detected from the input)")
	cmd.Flags().BoolVar(&options.Finish, "finish", false, "move to the external provider and CSI even if the target version still has the in-tree ones")
	cmd.Flags().BoolVar(&options.LeaderMigration, "leader-migration", false, "use leader migration, so that load balancers are managed throughout (needs several servers)")
	cmd.Flags().IntVar(&step, "step", 0, "print the changes and manifests of this step only")
	_ = cmd.MarkFlagRequired("upgrade-to") // fails only for an unknown flag
}

type route struct {
	cloudprovider.MigrationPlan
	only int
}

func (r route) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n", r.Plan)
	number := 0
	for _, hop := range r.Hops {
		for _, stage := range hop.Stages {
			number++
			detail := section("Changes", cloudprovider.Diff(stage.Changes)) + installText(stage.Install)
			if detail != "" && (r.only == 0 || r.only == number) {
				fmt.Fprintf(&out, "#### Step %d: %s %s\n%s", number, stage.Action, stage.Object, detail)
			}
		}
	}
	return out.String()
}
