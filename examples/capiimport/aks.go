package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/capiimport/azurecloud"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
)

type aksCommand struct {
	*aksSource
	name, write, stage string
	predict, replace   []string
}

func addAKS(app *cli.App) {
	c := &aksCommand{}
	cmd := app.Command("aks", "Check an AKS cluster, tag it, and write its Cluster API manifests, or predict what yours would change", c.run)
	cmd.Example = `  capiimport aks -f cluster.json --write cluster.yaml
  capiimport aks -f cluster.json --predict cluster.yaml
  capiimport aks --id "$ID" --api legacy --apply
  capiimport aks --id "$ID" --replace-pool work --write pools.yaml`
	c.aksSource = newAKSSource(app, cmd, addCommonFlags(cmd))
	c.importFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.name, "name", "", "name or ID of the cluster, if the files hold several")
	cli.OutputFlag(cmd, &c.write, "write", "save the manifests in this `FILE`")
	flags.StringVar(&c.stage, "stage", "", "with --write, which manifests to save: observe (only reads Azure) or manage (default: the first that the API has)")
	flags.StringArrayVar(&c.predict, "predict", nil, "say what CAPZ would change in Azure with the manifests in `FILE` (repeatable)")
	flags.StringArrayVar(&c.replace, "replace-pool", nil, "write the manifests of a new pool with an old one's settings: `OLD[=NEW[:VM_SIZE]]` (repeatable)")
	flags.BoolVar(&c.options.OptionalTags, "optional-tags", false, "also set the tags that guides ask for but CAPZ does not")
	app.FileFlag(cmd, "JSON of the cluster, and optionally its pools, network and groups, from ARM or az")
	app.ApplyFlags(cmd)
	for _, pair := range [][]string{
		{"id", "filename"}, {"id", "name"}, {"predict", "write"}, {"predict", "apply", "replace-pool"},
		{"predict", "stage", "replace-pool"}, {"predict", "leave-pool"}, {"predict", "replace-pool", "save-plan"},
	} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	for _, unused := range []string{"kubeconfig", "context"} { // all that is needed comes from ARM
		_ = flags.MarkHidden(unused)
	}
}

func (c *aksCommand) run(ctx context.Context) (err error) {
	if c.common.workload.Given() {
		return errors.New("aks reads no Kubernetes cluster, so it takes no --kubeconfig or --context")
	}
	var cloud azurecloud.Cloud
	var snapshot capz.Snapshot
	if len(c.app.Paths) > 0 {
		snapshot, err = c.decode()
	} else {
		cloud, snapshot, err = c.observe(ctx)
	}
	switch {
	case err != nil:
		return err
	case len(c.predict) > 0:
		return c.judge(snapshot)
	case len(c.replace) > 0:
		return c.replacePools(snapshot)
	}
	plan, err := capz.PlanImport(snapshot, c.importOptions())
	if err != nil {
		return err
	}
	manifests, err := plan.StageManifests(c.stage)
	if err != nil {
		return fmt.Errorf("--stage: %w", err)
	}
	if err := save(c.app, c.write, manifests); err != nil {
		return err
	}
	if !c.chosen() {
		return cli.Finish(c.app, plan, nil)
	}
	return cli.Finish(c.app, plan, func(approved capz.ImportPlan) error {
		approved.Options.Allow = plan.Options.Allow
		if err := cmp.Or(apply.Same("the cluster", strings.ToLower(approved.ID), strings.ToLower(plan.ID)),
			apply.Same("the options", approved.Options, plan.Options)); err != nil {
			return err
		}
		return cloud.Apply(ctx, approved)
	})
}

func (c *aksCommand) decode() (capz.Snapshot, error) {
	files, err := c.app.Files()
	if err != nil {
		return capz.Snapshot{}, err
	}
	all, err := capz.DecodeSnapshots(files...)
	if err != nil {
		return capz.Snapshot{}, err
	}
	var ids []string
	chosen := slices.DeleteFunc(all, func(s capz.Snapshot) bool {
		ids = append(ids, s.Cluster.ID)
		return c.name != "" && !strings.EqualFold(c.name, s.Cluster.Name()) && !strings.EqualFold(c.name, s.Cluster.ID)
	})
	if len(chosen) != 1 {
		return capz.Snapshot{}, fmt.Errorf("%d clusters in %s match; choose one with --name:\n%s",
			len(chosen), strings.Join(c.app.Paths, ", "), strings.Join(ids, "\n"))
	}
	return chosen[0], nil
}

func (c *aksCommand) judge(snapshot capz.Snapshot) error {
	manifests, err := cli.ReadFiles(c.predict)
	if err != nil {
		return err
	}
	prediction, err := capz.Predict(snapshot, manifests, capz.PredictOptions{Allow: c.app.Allow})
	if err != nil {
		return err
	}
	return c.app.Print(prediction)
}

func (c *aksCommand) replacePools(snapshot capz.Snapshot) error {
	plan, err := capz.PlanPools(snapshot, capz.PoolsOptions{Replace: replacements(c.replace), Import: c.importOptions(), Allow: c.app.Allow})
	if err != nil {
		return err
	}
	if err := save(c.app, c.write, plan.Manifests); err != nil {
		return err
	}
	return c.app.Print(plan)
}
