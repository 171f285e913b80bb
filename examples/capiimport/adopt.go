package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
)

func addAdopt(app *cli.App) {
	var (
		sources    []source
		common     *commonFlags
		management *kubeflags.Cluster
		options    capiimport.AdoptionOptions
		cmd        *cobra.Command
	)
	adopt := adopter.Adopter{Progress: cli.Progress}
	cmd = app.Command("adopt", "Put a running cluster, or its remaining pools, under Cluster API, and check that nothing in the cloud changed", func(ctx context.Context) error {
		cloud, err := chosenSource(sources)
		if err != nil {
			return err
		}
		if adopt.Client, err = management.Client(); err != nil {
			return err
		}
		snapshot, err := adopt.Observe(ctx, common.namespace)
		if err != nil {
			return err
		}
		imported, predict, err := cloud.planImport(ctx)
		if err != nil {
			return err
		}
		adopt.Predict, options.Allow = predict, app.Allow
		if !options.Guard {
			options.Allow = append(options.Allow, daytwo.Allowance{Code: capiimport.CodeUnguarded})
		}
		options.Guard = options.Guard && cmd.Flags().Changed("guard")
		plan, err := capiimport.PlanAdoption(snapshot, imported, options)
		if err != nil {
			return err
		}
		return cli.Finish(app, plan, func(approved capiimport.AdoptionPlan) error {
			if approved, err = adopter.Renew(approved, plan); err != nil {
				return err
			}
			return adopt.Apply(ctx, approved)
		})
	})
	cmd.Example = "  capiimport adopt --name prod --context prod --management-context hub --apply"
	common, management = addCommonFlags(cmd), kubeflags.AddManagement(cmd)
	sources = addSources(app, cmd, common)
	for _, s := range sources {
		s.importFlags(cmd)
	}
	cmd.Flags().BoolVar(&options.Guard, "guard", true,
		"install an admission policy that refuses the deletion of the Cluster; --guard=false goes without it")
	cmd.Flags().StringVar(&options.Until, "until", "", "stop after this `STAGE`: on AKS, observe stops before anything may be written to Azure")
	pollFlag(cmd, &adopt.PollInterval)
	app.ApplyFlags(cmd)
}
