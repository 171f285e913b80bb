package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
)

func addApply(app *cli.App) {
	var (
		server         *server
		live           []string
		rancherVersion string
		wait, prune    bool
		selector       string
		options        rancherapi.ApplyOptions
	)
	cmd := command(app, "apply", "Show what your cluster files would change in Rancher, and with --apply change it", func(ctx context.Context) error {
		if len(app.Paths) == 0 {
			return errors.New("give the YAML file or folder of your clusters with -f")
		} else if wait && !app.Apply {
			return errors.New("--wait goes with --apply")
		} else if prune != (selector != "") {
			return errors.New("--prune and -l SELECTOR go together: clusters that match the selector and are not in your files are deleted")
		} else if options.Concurrency < 1 {
			return errors.New("--concurrency is 1 or more; --all-at-once turns the rollout off")
		}
		files, err := app.Files()
		if err != nil {
			return err
		}
		declared, err := rancherapi.DecodeDeclaration(files...)
		if err != nil {
			return err
		}
		declared.Prune, options.Allow = selector, app.Allow
		var snapshot rancherapi.Snapshot
		var client *rancherclient.Client
		if len(live) > 0 || os.Getenv("RANCHER_URL") == "" && !app.Apply {
			snapshot, err = offlineSnapshot(live, rancherVersion)
		} else if rancherVersion != "" {
			err = errors.New("--rancher-version is for offline plans; a server tells its own")
		} else if client, err = server.client(); err == nil {
			snapshot, err = client.Observe(ctx, declared)
		}
		if err != nil {
			return err
		}
		plan, err := rancherapi.PlanApply(snapshot, declared.WithEnv(os.Getenv), options)
		if err != nil {
			return err
		} else if client == nil {
			return cli.Finish(app, shownPlan{plan}, nil)
		}
		return cli.Finish(app, shownPlan{plan}, func(saved shownPlan) error {
			approved := saved.ApplyPlan
			approved.Declaration = plan.Declaration // a saved plan holds none
			if err := apply.Same("the rollout", pace(approved.Options), pace(options)); err != nil {
				return err
			}
			if err := client.Apply(ctx, approved); err != nil {
				return err
			}
			for _, c := range plan.Desired.Clusters {
				if c.Spec.RKEConfig != nil && len(c.Pools()) == 0 && !c.Status.Ready {
					cli.Notef("%s needs nodes: rancherapi node-command --cluster %[1]s --etcd --controlplane --worker", c.Key())
				}
			}
			if !wait {
				return nil
			}
			return client.Wait(ctx, approved)
		})
	})
	cmd.Example = `  rancherapi apply -f cluster.yaml                    # plan; without RANCHER_URL, only validate
  rancherapi apply -f cluster.yaml --live dump.yaml   # plan offline
  rancherapi apply -f cluster.yaml --apply --wait
  rancherapi apply -f cluster.yaml --save-plan plan.json
  rancherapi apply -f cluster.yaml --plan plan.json --apply
  rancherapi apply -f clusters --concurrency 5 --snapshot-first --prune -l managed-by=git`
	app.FileFlag(cmd, "clusters, machine configs and credentials in Rancher's YAML")
	app.ApplyFlags(cmd)
	server = serverFlags(cmd)
	cmd.Flags().StringArrayVar(&live, "live", nil, "plan without Rancher, against a `file` saved from kubectl get -o yaml (repeatable)")
	cmd.Flags().StringVar(&rancherVersion, "rancher-version", "", "Rancher's version, such as v2.12.3, for a plan with --live")
	cmd.Flags().BoolVar(&wait, "wait", false, "also wait until the change has reached every node")
	cmd.Flags().IntVar(&options.Concurrency, "concurrency", 1, "how many running clusters to change at a time, once the first is healthy")
	cmd.Flags().BoolVar(&options.AllAtOnce, "all-at-once", false, "change all clusters at once, without waiting for each to be healthy")
	cmd.Flags().BoolVar(&options.SnapshotFirst, "snapshot-first", false, "take an etcd snapshot before each version change, and wait for it")
	cmd.Flags().BoolVar(&prune, "prune", false, "delete the clusters that match -l and are not declared")
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "with --prune, the label `SELECTOR` that all the clusters in your files match")
	cmd.MarkFlagsMutuallyExclusive("concurrency", "all-at-once")
}

// pace is the part of the options that must be given again with a saved plan.
func pace(o rancherapi.ApplyOptions) rancherapi.ApplyOptions {
	o.Allow, o.Concurrency = nil, max(o.Concurrency, 1)
	return o
}

type shownPlan struct{ rancherapi.ApplyPlan }

// Markdown puts all but the summary in a code block, where users' text stays text.
func (p shownPlan) Markdown() string {
	summary := p.Summary
	if p.Summary = nil; len(summary) == 0 {
		return cli.Fenced(p.String())
	}
	return summary.Totals() + "\n\n" + cli.MarkdownTable(summary.Rows()) + "\n" + cli.Fenced(p.String())
}

// offlineSnapshot can do without a dump: the plan then validates, and takes all to be new.
func offlineSnapshot(dumps []string, rancherVersion string) (snapshot rancherapi.Snapshot, err error) {
	if _, err := version.ParseGeneric(rancherVersion); err != nil && rancherVersion != "" {
		return snapshot, fmt.Errorf("--rancher-version %q: write it like v2.12.3", rancherVersion)
	}
	if len(dumps) > 0 {
		snapshot, err = readSnapshot(dumps)
	}
	snapshot.RancherVersion = rancherVersion
	return snapshot, err
}
