package main

import (
	"context"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
)

func addRelease(app *cli.App) {
	var (
		cluster           string
		plain, management *kubeflags.Cluster
	)
	adopt := adopter.Adopter{Progress: cli.Progress}
	cmd := app.Command("release", "Take a Cluster out of Cluster API and leave the cloud as it is", func(ctx context.Context) error {
		key, err := cli.ClusterName(cluster)
		if err != nil {
			return err
		}
		if !management.Given() {
			management = plain
		}
		if adopt.Client, err = management.Client(); err != nil {
			return err
		}
		snapshot, err := adopt.Observe(ctx, key.Namespace)
		if err != nil {
			return err
		}
		plan, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: key.Name})
		if err != nil {
			return err
		}
		return cli.Finish(app, plan, func(approved capiimport.ReleasePlan) error {
			if err := apply.Same("the Cluster", approved.Namespace+"/"+approved.Options.Name, key.String()); err != nil {
				return err
			}
			return adopt.ApplyRelease(ctx, approved)
		})
	})
	cmd.Example = "  capiimport release --cluster default/prod --management-context hub --apply"
	// Only the management cluster is needed, so the plain flags can name it too.
	plain, management = kubeflags.Add(cmd), kubeflags.AddManagement(cmd)
	cmd.Flags().StringVar(&cluster, "cluster", "", "the Cluster, as `NAMESPACE/NAME`")
	pollFlag(cmd, &adopt.PollInterval)
	app.ApplyFlags(cmd)
}
