package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/finding"
)

func addConfigure(app *cli.App) {
	var (
		files   configFlags
		options cloudprovider.SetupOptions
		write   string
		cmd     *cobra.Command
	)
	cmd = app.Command("configure", "Print the settings and manifests for a cloud, and merge them into a node's files", func(ctx context.Context) error {
		if app.Apply && files.path == "" {
			return errors.New("--apply needs --config, the files to edit")
		}
		directory := inspector.Directory{Path: files.path, Create: true, Progress: cli.Progress}
		config, err := files.read(ctx, directory)
		if err != nil {
			return err
		}
		options.Allow = app.Allow
		plan, err := cloudprovider.PlanSetup(config, options)
		if err != nil {
			return err
		}
		if err := errors.Join(cli.Input(cmd, directory.Paths(config, plan)...), inspector.CheckManifestsFile(write, plan.Install)); err != nil {
			return err
		}
		// Half-edited files can look like a change that nobody planned. Apply judges them as they were before.
		if saved, found, err := cli.Saved[setup](app); err != nil {
			return err
		} else if found && !plan.Empty() {
			plan.Findings = saved.Findings
		}
		saveManifests := func() error {
			if write == "" {
				return nil
			}
			return app.WriteFile(write, []byte(plan.YAML()))
		}
		if !app.Apply && plan.Err() == nil {
			if err := saveManifests(); err != nil {
				return err
			}
		}
		return cli.Finish(app, setup{plan, files.path != ""}, func(approved setup) error {
			if err := sameArguments(approved.SetupPlan, plan); err != nil {
				return err
			}
			if write != "" && approved.YAML() != plan.YAML() {
				return apply.Changed("the manifests for --write are not those that the plan showed")
			}
			if err := directory.Apply(ctx, approved.SetupPlan); err != nil {
				return err
			}
			return saveManifests()
		})
	})
	cmd.Example = `  cloudprovider configure --cloud aws --version v1.31.9+rke2r1 --cluster-name prod
  cloudprovider configure --cloud aws --version v1.24.17+rke2r1 --in-tree --config /etc/rancher/rke2 --apply`
	files.add(cmd)
	app.ApplyFlags(cmd)
	addValueFlags(cmd, &options.Values)
	cmd.Flags().StringVar((*string)(&options.Cloud), "cloud", "", cloudUsage)
	cmd.Flags().BoolVar(&options.InTree, "in-tree", false, "stay with Kubernetes' own provider and volume plugin, where they exist")
	cmd.Flags().StringVar(&options.Values.CloudConfig, "cloud-config", "", "path on the nodes of the in-tree provider's configuration")
	cmd.Flags().StringVar(&options.DropIn, "drop-in", "", "put new settings in this file of config.yaml.d, such as 60-cloud.yaml")
	cli.OutputFlag(cmd, &write, "write", "save the manifests in this `FILE`, which must not be an input or a part of the configuration")
	_ = cmd.MarkFlagRequired("version") // these fail only for an unknown flag
	_ = cmd.MarkFlagRequired("cloud")
}

// sameArguments is needed because Apply goes by the arguments that a plan holds.
func sameArguments(approved, now cloudprovider.SetupPlan) error {
	type arguments struct {
		Version string             `json:"version"`
		Role    cloudprovider.Role `json:"role"`
		cloudprovider.SetupOptions
	}
	of := func(plan cloudprovider.SetupPlan) arguments {
		plan.Options.Allow = nil
		return arguments{plan.Version, cmp.Or(plan.Role, cloudprovider.Server), plan.Options}
	}
	return apply.Same("the arguments", of(approved), of(now))
}

type setup struct {
	cloudprovider.SetupPlan
	merging bool
}

func (s setup) String() string {
	var parts []string
	if s.merging {
		parts = append(parts, section("Changes to the configuration", cloudprovider.Diff(s.Changes)))
	} else {
		parts = append(parts, section("config.yaml on servers", s.ServerConfig), section("config.yaml on agents", s.AgentConfig))
	}
	parts = append(parts, installText(s.Install))
	if len(s.Findings)+len(s.Steps) > 0 {
		parts = append(parts, s.Plan.String()+"\n")
	} else {
		parts = append(parts, finding.Checks(s.Plan)+"\n")
	}
	if s.merging && s.Empty() && s.Err() == nil {
		parts = append(parts, "The configuration needs no change.")
	}
	return strings.Join(parts, "")
}

func section(title, body string) string {
	if body == "" {
		return ""
	}
	return fmt.Sprintf("== %s ==\n%s\n", title, body)
}

func installText(install cloudprovider.Install) string {
	parts := []string{section("Manifests", install.YAML())}
	for _, file := range install.NodeFiles {
		parts = append(parts, section(file.Path+" on every node", file.Content))
	}
	var list strings.Builder
	for _, r := range install.Requirements {
		fmt.Fprintf(&list, "%-8s %s\n", r.Subject, r.Description)
		for _, item := range r.Items {
			fmt.Fprintf(&list, "           %s\n", item)
		}
	}
	return strings.Join(parts, "") + section("Requirements", list.String())
}
