package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/diskfile"
	"github.com/daytwo/daytwo/rancherapi"
)

func addMigrateCloud(app *cli.App) {
	var (
		target  *target
		options cloudprovider.MigrationOptions
		inPlace bool
		output  string
	)
	cmd := command(app, "migrate-cloud", "Show the next stage of a move off the in-tree cloud provider, as an edit of the declaration", func(ctx context.Context) error {
		if (inPlace || output != "") && len(app.Paths) == 0 {
			return errors.New("give the declaration to edit with -f; rancherapi export makes one")
		} else if inPlace && slices.Contains(app.Paths, "-") {
			return errors.New("standard input cannot be edited in place; use --write FILE")
		}
		files, err := app.Files()
		var declared rancherapi.Declaration
		if err == nil && len(files) > 0 {
			declared, err = rancherapi.DecodeDeclaration(files...)
		}
		if err != nil {
			return err
		}
		rancher, key, err := target.connect()
		if err != nil {
			return err
		}
		log.SetLogger(logr.Discard()) // left unset, it prints a stack trace
		options.Allow = app.Allow
		snapshot, err := rancher.ObserveCloud(ctx, key, inspect)
		if err != nil {
			return err
		}
		plan, err := rancherapi.PlanCloudMigration(snapshot, declared, key, options)
		if err != nil {
			return err
		}
		printed := app.Print(plan)
		if _, stopped := errors.AsType[*daytwo.BlockedError](printed); stopped || plan.Empty() {
			return printed
		} else if !inPlace && output == "" {
			cli.Notef("\nNothing was written. With -f, --in-place makes this edit in the declaration.")
			return printed
		}
		edited, err := plan.EditFile(files...)
		if err == nil && inPlace {
			output, err = edited.Name, replace(files[slices.IndexFunc(files, func(f daytwo.File) bool { return f.Name == edited.Name })], edited.Data)
		} else if err == nil {
			err = app.WriteFile(output, edited.Data)
		}
		if err != nil {
			return err
		}
		cli.Notef("\n%s has the edit. Review it, apply it with rancherapi apply, and run this again.", output)
		return printed
	})
	cmd.Example = `  rancherapi migrate-cloud --cluster shop --upgrade-to 1.31                           # show the next stage
  rancherapi migrate-cloud --cluster shop --upgrade-to 1.31 -f shop.yaml --in-place   # and edit the file`
	app.FileFlag(cmd, "the declaration that was last applied")
	app.AllowFlag(cmd)
	target = targetFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.UpgradeTo, "upgrade-to", "", "the Kubernetes version to end on, which may be the present one")
	flags.StringVar((*string)(&options.Cloud), "cloud", "", "aws, azure, gce, openstack or vsphere (default: detected from the cluster)")
	flags.BoolVar(&options.Finish, "finish", false, "move to the external provider and CSI even if the target version still has the in-tree ones")
	flags.BoolVar(&options.LeaderMigration, "leader-migration", false, "use leader migration, so that load balancers are managed throughout (needs several servers)")
	flags.StringVar(&options.Values.ClusterName, "cluster-name", "", "the cluster's name in the cloud's tags (azure and openstack need it)")
	flags.StringVar(&options.Values.VCenter, "vcenter", "", "the vCenter's host name (vsphere)")
	flags.StringVar(&options.Values.Datacenter, "datacenter", "", "the nodes' datacenter (vsphere)")
	flags.BoolVar(&inPlace, "in-place", false, "make the edit in the file that declares the cluster")
	cli.OutputFlag(cmd, &output, "write", "write the edited file to another `FILE`")
	cmd.MarkFlagsMutuallyExclusive("in-place", "write")
	_ = cmd.MarkFlagRequired("upgrade-to") // fails only for an unknown flag
}

func inspect(ctx context.Context, config *rest.Config) (cloudprovider.Snapshot, error) {
	c, err := client.New(config, client.Options{})
	if err != nil {
		return cloudprovider.Snapshot{}, err
	}
	return inspector.Inspector{Client: c}.Observe(ctx)
}

// replace swaps a file's content in one step, if it is still as it was read. A link stays a link.
func replace(old daytwo.File, data []byte) error {
	path, err := filepath.EvalSymlinks(old.Name)
	if err != nil {
		return err
	}
	if err := diskfile.Replace(path, old.Data, data, nil); err != nil {
		return fmt.Errorf("%s was not edited: %w", old.Name, err)
	}
	return nil
}
