package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
)

// configFlags name a node's configuration files.
type configFlags struct{ path, version, role string }

func (f *configFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "config", "", "a node's config `FILE or DIR`, such as /etc/rancher/rke2; drop-ins are read too")
	cmd.Flags().StringVar(&f.version, "version", "", versionUsage)
	cmd.Flags().StringVar(&f.role, "role", "", "the node's role: server (the default) or agent")
}

func (f *configFlags) read(ctx context.Context, directory inspector.Directory) (config cloudprovider.Config, err error) {
	if f.version == "" {
		return config, errors.New("--config needs --version, the version that the node runs")
	}
	if f.path != "" {
		config, err = directory.Observe(ctx)
	}
	config.Version, config.Role = f.version, cloudprovider.Role(f.role)
	return config, err
}

// source is a live cluster, a dump of one, or a node's configuration.
type source struct {
	configFlags
	app     *cli.App
	cluster *kubeflags.Cluster
}

func (s *source) add(app *cli.App, cmd *cobra.Command, files string) {
	s.app, s.cluster = app, kubeflags.Add(cmd)
	s.configFlags.add(cmd)
	app.FileFlag(cmd, "output of kubectl get nodes,pv,pvc,storageclasses,csinodes,daemonsets,deployments -A -o yaml"+files)
	app.AllowFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("config", "filename", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("config", "filename", "context")
}

// plan calls the planner that suits the source.
func plan[Options, Result any](ctx context.Context, s *source, options Options,
	onSnapshot func(cloudprovider.Snapshot, Options) (Result, error),
	onConfig func(cloudprovider.Config, Options) (Result, error),
) (result Result, err error) {
	if s.path != "" {
		config, err := s.read(ctx, inspector.Directory{Path: s.path})
		if err != nil {
			return result, err
		}
		return onConfig(config, options)
	}
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return result, err
	}
	return onSnapshot(snapshot, options)
}

func (s *source) snapshot(ctx context.Context) (cloudprovider.Snapshot, error) {
	if s.version != "" || s.role != "" {
		return cloudprovider.Snapshot{}, errors.New("--version and --role go with --config; a cluster's Nodes report their own version and role")
	}
	if len(s.app.Paths) > 0 {
		files, err := s.app.Files()
		if err != nil {
			return cloudprovider.Snapshot{}, err
		}
		return cloudprovider.DecodeSnapshot(files...)
	}
	c, err := s.cluster.Client()
	if err != nil {
		return cloudprovider.Snapshot{}, err
	}
	return inspector.Inspector{Client: c}.Observe(ctx)
}

func addValueFlags(cmd *cobra.Command, values *cloudprovider.Values) {
	cmd.Flags().StringVar(&values.ClusterName, "cluster-name", "", "the cluster's name in the cloud's tags (azure and openstack need it)")
	cmd.Flags().StringVar(&values.VCenter, "vcenter", "", "the vCenter's host name (vsphere)")
	cmd.Flags().StringVar(&values.Datacenter, "datacenter", "", "the nodes' datacenter (vsphere)")
}
