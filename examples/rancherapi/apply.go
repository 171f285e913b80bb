package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
)

func addApply(app *cli.App) {
	var (
		server         *server
		live           []string
		rancherVersion string
		wait           bool
	)
	cmd := command(app, "apply", "Plan a declaration, and with --apply carry it out", func(ctx context.Context) error {
		if len(app.Paths) == 0 {
			return errors.New("give the declaration with -f")
		} else if wait && !app.Apply {
			return errors.New("--wait goes with --apply")
		}
		files, err := app.Files()
		if err != nil {
			return err
		}
		declared, err := rancherapi.DecodeDeclaration(files...)
		if err != nil {
			return err
		}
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
		plan, err := rancherapi.PlanApply(snapshot, declared.WithEnv(os.Getenv), rancherapi.ApplyOptions{Allow: app.Allow})
		if err != nil {
			return err
		} else if client == nil {
			return cli.Finish(app, plan, nil)
		}
		return cli.Finish(app, plan, func(approved rancherapi.ApplyPlan) error {
			approved.Declaration = plan.Declaration // a saved plan holds none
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
  rancherapi apply -f cluster.yaml --plan plan.json --apply`
	app.FileFlag(cmd, "clusters, machine configs and credentials in Rancher's YAML")
	app.ApplyFlags(cmd)
	server = serverFlags(cmd)
	cmd.Flags().StringArrayVar(&live, "live", nil, "plan offline, against a `file` of live objects (repeatable)")
	cmd.Flags().StringVar(&rancherVersion, "rancher-version", "", "Rancher's version, for a plan that is made offline")
	cmd.Flags().BoolVar(&wait, "wait", false, "also wait until the change has reached every node")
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
