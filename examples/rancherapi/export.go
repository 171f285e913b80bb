package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/rancherapi"
)

func addExport(app *cli.App) {
	var (
		cmd           *cobra.Command
		target        *target
		options       rancherapi.ExportOptions
		all           bool
		dir, selector string
	)
	observe := func(ctx context.Context, key types.NamespacedName) (rancherapi.Snapshot, error) {
		if len(app.Paths) > 0 {
			return readSnapshot(app.Paths)
		}
		client, err := target.client()
		if err != nil {
			return rancherapi.Snapshot{}, err
		}
		return client.ObserveCluster(ctx, key)
	}
	cmd = command(app, "export", "Print an existing cluster as YAML for apply, or with --all write a file for each", func(ctx context.Context) error {
		if all != (dir != "") || selector != "" && !all {
			return errors.New("--all and --dir DIR go together, and -l goes with them")
		} else if all {
			return exportFleet(ctx, app, target.server, selector, dir, options)
		}
		key, err := target.key()
		if err != nil {
			return err
		}
		snapshot, err := observe(ctx, key)
		if err != nil {
			return err
		}
		exported, err := rancherapi.Export(snapshot, key, options)
		if err != nil {
			return err
		} else if strings.EqualFold(cmd.Flag("output").Value.String(), "json") {
			return app.Print(exported)
		} else if len(exported.Findings) > 0 {
			fmt.Fprintln(os.Stderr, exported.Plan)
		}
		// Text and YAML are both the file that apply reads.
		text, err := exported.Declaration.YAML()
		if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	})
	cmd.Example = "  rancherapi export --cluster shop > shop.yaml\n  rancherapi export --all --dir clusters"
	app.FileFlag(cmd, "objects saved with kubectl get -o yaml, to export instead of Rancher's")
	target = targetFlags(cmd)
	cmd.Flags().BoolVar(&options.WithSecrets, "with-secrets", false, "print secrets in specs, instead of "+rancherapi.Hidden)
	cmd.Flags().BoolVar(&all, "all", false, "export every cluster that Rancher provisions, in every namespace")
	cmd.Flags().StringVar(&dir, "dir", "", "with --all, the `DIR` that gets a file for each cluster")
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "with --all, only the clusters that match this label `SELECTOR`")
	cmd.MarkFlagsMutuallyExclusive("all", "cluster")
}

type writtenFiles struct {
	daytwo.Plan
	Files []string `json:"files"`
}

func (w writtenFiles) String() string {
	return fmt.Sprintf("Files written: %d\n%s\n\n%s", len(w.Files), strings.Join(w.Files, "\n"), w.Plan)
}

func exportFleet(ctx context.Context, app *cli.App, server *server, selector, dir string, options rancherapi.ExportOptions) error {
	snapshot, err := observeFleet(ctx, app, server, selector)
	if err != nil {
		return err
	}
	exported, err := rancherapi.ExportFleet(snapshot, selector, options)
	if err != nil {
		return err
	}
	paths, err := app.WriteFiles(dir, exported.Files)
	if err != nil {
		return err
	}
	return app.Print(writtenFiles{exported.Plan, paths})
}
