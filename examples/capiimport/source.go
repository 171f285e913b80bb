package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
)

// source is a cloud's cluster, as named on the command line.
type source interface {
	// chosen reports whether the flags name a cluster of this cloud.
	chosen() bool
	// importFlags adds the flags that shape this cloud's manifests.
	importFlags(cmd *cobra.Command)
	planImport(ctx context.Context) (capiimport.Import, capiimport.Predictor, error)
	pools(ctx context.Context) (migrator.Pools, error)
}

func addSources(app *cli.App, cmd *cobra.Command, common *commonFlags) []source {
	return []source{newEKSSource(app, cmd, common), newAKSSource(app, cmd, common)}
}

func chosenSource(sources []source) (source, error) {
	chosen := slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return !s.chosen() })
	if len(chosen) != 1 {
		return nil, errors.New("name one cluster: --name for EKS, or --id for AKS")
	}
	return chosen[0], nil
}

// commonFlags are the flags that mean the same for both clouds.
type commonFlags struct {
	workload                            *kubeflags.Cluster
	namespace, clusterName, capiVersion string
}

func addCommonFlags(cmd *cobra.Command) *commonFlags {
	f := &commonFlags{workload: kubeflags.Add(cmd)}
	cmd.Flags().StringVar(&f.namespace, "namespace", "default", "namespace of the Cluster in the management cluster")
	cmd.Flags().StringVar(&f.clusterName, "cluster-name", "", "name of the Cluster object (default: from the cloud's name)")
	cmd.Flags().StringVar(&f.capiVersion, "capi-version", "v1beta2", "Cluster API version of the manifests: v1beta2 or v1beta1")
	return f
}

// replacements reads the values of --replace-pool, each OLD[=NEW[:MACHINE_TYPE]].
func replacements(texts []string) (all []capiimport.Replacement) {
	for _, text := range texts {
		old, rest, _ := strings.Cut(text, "=")
		name, machineType, _ := strings.Cut(rest, ":")
		all = append(all, capiimport.Replacement{Old: old, New: name, MachineType: machineType})
	}
	return all
}

func pollFlag(cmd *cobra.Command, interval *time.Duration) {
	cmd.Flags().DurationVar(interval, "poll-interval", 5*time.Second, "time between checks while waiting")
}
