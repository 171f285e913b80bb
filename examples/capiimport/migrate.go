package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
)

func addMigrate(app *cli.App) {
	var (
		sources []source
		common  commonFlags
		pools   []string
		options capiimport.MigrationOptions
	)
	migrate := migrator.Migrator{Progress: cli.Progress}
	cmd := app.Command("migrate", "Move the pods of old pools to new nodes, and remove the pools", func(ctx context.Context) error {
		cloud, err := chosenSource(sources)
		if err != nil {
			return err
		}
		config, err := common.workload.Config()
		if err != nil {
			return err
		}
		if migrate.Client, err = kubernetes.NewForConfig(config); err != nil {
			return err
		}
		if migrate.Pools, err = cloud.pools(ctx); err != nil {
			return err
		}
		snapshot, err := migrate.Observe(ctx, pools...)
		if err != nil {
			return err
		}
		options.Allow = app.Allow
		plan, err := capiimport.PlanMigration(snapshot, options)
		if err != nil {
			return err
		}
		return cli.Finish(app, plan, func(approved capiimport.MigrationPlan) error {
			if err := errors.Join(
				apply.Same("--pool", sortedTexts(approved.Pools), sortedTexts(pools)),
				apply.Same("--to", approved.Options.To, options.To),
				apply.Same("--until", approved.Options.Until, options.Until),
				apply.Same("--abort", approved.Options.Abort, options.Abort),
				apply.Same("--allow", sortedTexts(approved.Options.Allow), sortedTexts(options.Allow)),
			); err != nil {
				return err
			}
			return migrate.Apply(ctx, approved)
		})
	})
	cmd.Example = "  capiimport migrate --name prod --pool old-a --pool old-b --apply"
	common.workload = kubeflags.Add(cmd)
	sources = addSources(app, cmd, &common)
	flags := cmd.Flags()
	flags.StringSliceVar(&pools, "pool", nil, "`NAME` of an Auto Scaling group, node group or agent pool to empty and remove (repeatable)")
	flags.StringVar(&options.To, "to", "", "label `SELECTOR` of the Nodes on which the pods must fit (default: all outside the old pools)")
	flags.StringVar((*string)(&options.Until), "until", "", "stop after the step `drain`, with the old machines still there")
	flags.BoolVar(&options.Abort, "abort", false, "undo a migration: put back the sizes, tags, labels, taints and cordons; evicted pods stay where they are")
	flags.IntVar(&migrate.Concurrency, "concurrency", 1, "Nodes to drain at once, after the first of each pool")
	flags.DurationVar(&migrate.ScanWait, "scan-wait", 20*time.Second, "time for the cluster autoscaler to see the taint before the cordon")
	flags.DurationVar(&migrate.DeregisterWait, "deregister-wait", 0,
		"time for load balancers to drop the old Nodes before a machine is removed (default 6m), and to find moved pods under externalTrafficPolicy Local (default 1m)")
	_ = cmd.MarkFlagRequired("pool") // fails only for an unknown flag
	pollFlag(cmd, &migrate.PollInterval)
	app.ApplyFlags(cmd)
}

// sortedTexts lets the values of a repeatable flag come in any order.
func sortedTexts[V any](values []V) []string {
	texts := []string{}
	for _, value := range values {
		texts = append(texts, fmt.Sprint(value))
	}
	slices.Sort(texts)
	return texts
}
