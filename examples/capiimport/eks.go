package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
)

// eksCommand holds the flags of "capiimport eks".
type eksCommand struct {
	*eksSource
	save, write, thumbprint string
	predict, replace        []string
	pools                   capa.PoolsOptions
}

func addEKS(app *cli.App) {
	c := &eksCommand{}
	cmd := app.Command("eks", "Check an EKS cluster, set the tags that CAPA needs, and write its manifests", c.run)
	cmd.Example = `  capiimport eks --name prod --region us-east-2 --write prod.yaml
  capiimport eks --name prod --apply
  capiimport eks --name prod --predict prod.yaml
  capiimport eks --name prod --replace-pool batch --write pools.yaml`
	c.eksSource = newEKSSource(app, cmd, addCommonFlags(cmd))
	c.importFlags(cmd)
	app.FileFlag(cmd, "the DaemonSets and ConfigMaps of kube-system; without --name, also the file from --save")
	app.ApplyFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&c.options.OptionalTags, "optional-tags", false, "also tag the VPC and route tables, which CAPA does not need")
	cli.OutputFlag(cmd, &c.save, "save", "save what was read from AWS in `FILE`, to plan from later with -f")
	cli.OutputFlag(cmd, &c.write, "write", "save the manifests in `FILE`")
	flags.StringArrayVar(&c.predict, "predict", nil, "say what CAPA would change in AWS with the manifests in `FILE` (repeatable)")
	flags.StringVar(&c.thumbprint, "issuer-thumbprint", "", "with --predict: today's thumbprint of the cluster's OIDC issuer")
	flags.StringArrayVar(&c.replace, "replace-pool", nil,
		"write the manifests of a new pool with the settings of a node group or Auto Scaling group: `OLD[=NEW[:INSTANCE_TYPE]]` (repeatable)")
	flags.BoolVar(&c.pools.MachineDeployments, "machine-deployments", false, "with --replace-pool: write MachineDeployments in place of MachinePools")
	cmd.MarkFlagsMutuallyExclusive("predict", "replace-pool", "apply")
	cmd.MarkFlagsMutuallyExclusive("predict", "replace-pool", "save-plan")
	cmd.MarkFlagsMutuallyExclusive("predict", "write")
}

func (c *eksCommand) run(ctx context.Context) error {
	if c.pools.MachineDeployments && c.replace == nil {
		return errors.New("--machine-deployments needs --replace-pool")
	}
	snapshot, cloud, err := c.observe(ctx)
	if err != nil {
		return err
	}
	if c.save != "" {
		data, err := capa.EncodeSnapshot(snapshot)
		if err == nil {
			err = save(c.app, c.save, string(data))
		}
		if err != nil {
			return err
		}
	}
	if c.predict != nil {
		return c.runPredict(snapshot)
	}
	if c.replace != nil {
		return c.runReplace(ctx, snapshot, cloud)
	}
	plan, err := capa.PlanImport(snapshot, c.importOptions())
	if err != nil {
		return err
	}
	if err := save(c.app, c.write, plan.Manifests()); err != nil {
		return err
	}
	if cloud == nil {
		return cli.Finish(c.app, plan, nil)
	}
	return cli.Finish(c.app, plan, func(approved capa.ImportPlan) error {
		approved.Options.Allow = plan.Options.Allow
		if err := cmp.Or(apply.Same("the cluster", approved.ID, plan.ID), apply.Same("the options", approved.Options, plan.Options)); err != nil {
			return err
		}
		return cloud.Apply(ctx, approved)
	})
}

// observe returns no cloud for a snapshot that comes from a file.
func (c *eksCommand) observe(ctx context.Context) (capa.Snapshot, *awscloud.Cloud, error) {
	files, err := c.app.Files()
	switch {
	case err != nil:
		return capa.Snapshot{}, nil, err
	case len(files) > 0 && c.common.workload.Given():
		return capa.Snapshot{}, nil, errors.New("-f and --kubeconfig or --context both supply the cluster's objects; give one")
	case len(files) == 0 && !c.chosen():
		return capa.Snapshot{}, nil, errors.New("give --name, or -f with a snapshot that --save wrote")
	case !c.chosen():
		snapshot, err := capa.DecodeSnapshot(files...)
		return snapshot, nil, err
	}
	cloud, err := c.cloud(ctx)
	if err == nil && len(files) > 0 {
		cloud.Workload = &capa.Workload{}
		*cloud.Workload, err = capa.DecodeWorkload(files...)
	} else if err == nil {
		err = c.connect(ctx, &cloud)
	}
	if err != nil {
		return capa.Snapshot{}, nil, err
	}
	snapshot, err := cloud.Observe(ctx, c.name)
	return snapshot, &cloud, err
}

func (c *eksCommand) runPredict(snapshot capa.Snapshot) error {
	files, err := cli.ReadFiles(c.predict)
	if err != nil {
		return err
	}
	options := capa.PredictOptions{Controller: c.options.Controller, IssuerThumbprint: c.thumbprint, Allow: c.app.Allow}
	prediction, err := capa.Predict(snapshot, files, options)
	if err != nil {
		return err
	}
	return c.app.Print(prediction)
}

func (c *eksCommand) runReplace(ctx context.Context, snapshot capa.Snapshot, cloud *awscloud.Cloud) error {
	if cloud != nil && cloud.Client != nil && snapshot.Workload != nil {
		var nodes corev1.NodeList
		if err := cloud.Client.List(ctx, &nodes); err != nil {
			return fmt.Errorf("listing the Nodes, for their labels and taints: %w", err)
		}
		c.pools.Nodes = nodes.Items
	}
	c.pools.Replace, c.pools.Import, c.pools.Allow = replacements(c.replace), c.importOptions(), c.app.Allow
	plan, err := capa.PlanPools(snapshot, c.pools)
	if err != nil {
		return err
	}
	if err := save(c.app, c.write, plan.Manifests); err != nil {
		return err
	}
	return c.app.Print(plan)
}
