package main

import (
	"context"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/cli"
)

const (
	versionUsage = "version, such as 1.30, v1.23.4+rke2r1 or v1.28.11+k3s2"
	cloudUsage   = "aws, azure, gce, openstack or vsphere"
)

func addGates(app *cli.App) {
	var version, cloud string
	var all bool
	cmd := app.Command("gates", "List the feature gates and flags that a Kubernetes version accepts", func(context.Context) error {
		list, err := cloudprovider.Gates(version, cloudprovider.Cloud(cloud))
		if all {
			list, err = cloudprovider.AllGates(version)
		}
		if err != nil {
			return err
		}
		return app.Print(list)
	})
	cmd.Example = "  cloudprovider gates --version v1.24.17+rke2r1 --cloud aws\n  cloudprovider gates --version 1.33 --all"
	cmd.Flags().StringVar(&version, "version", "", versionUsage)
	cmd.Flags().StringVar(&cloud, "cloud", "", cloudUsage+"; all by default")
	cmd.Flags().BoolVar(&all, "all", false, "list every gate, flag and admission plugin")
	cmd.MarkFlagsMutuallyExclusive("all", "cloud")
	_ = cmd.MarkFlagRequired("version") // fails only for an unknown flag
}
