package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
)

// source reads the clusters that the flags name, from a dump or live.
type source struct {
	app  *cli.App
	kube *kubeflags.Cluster

	cluster, selector, namespace string
	rancherVersion               string
	// mover has a client once the management cluster has been read.
	mover mover.Mover
}

func (s *source) addFlags(app *cli.App, cmd *cobra.Command) {
	s.app, s.kube, s.mover.Progress = app, kubeflags.Add(cmd), cli.Progress
	cmd.PreRunE = refuseEmptyFlags
	app.FileFlag(cmd, "read what status --save wrote, or a dump, instead of the live management cluster")
	cmd.Flags().StringVar(&s.cluster, "cluster", "", "the cluster, as `NAMESPACE/NAME`")
	cmd.Flags().StringVar(&s.rancherVersion, "rancher-version", "", "Rancher's `VERSION`, such as v2.12.3, which decides whether Nodes are drained before they restart")
}

// refuseEmptyFlags keeps --to "$UNSET" from meaning any machine, and -n "$UNSET"
// from meaning every namespace.
func refuseEmptyFlags(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"cluster", "selector", "namespace", "to", "to-kind", "to-pool", "to-selector"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

func (s *source) addFleetFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.selector, "selector", "l", "", "the clusters whose labels match this `SELECTOR`")
	cmd.Flags().StringVarP(&s.namespace, "namespace", "n", "", "look in this namespace only")
	cmd.MarkFlagsMutuallyExclusive("cluster", "selector")
	cmd.MarkFlagsMutuallyExclusive("cluster", "namespace")
}

func (s *source) addApplyFlags(cmd *cobra.Command) {
	s.app.ApplyFlags(cmd)
	cmd.Flags().DurationVar(&s.mover.PollInterval, "poll-interval", 5*time.Second, "how often to read the cluster while waiting for Rancher")
}

func addPreferenceFlags(cmd *cobra.Command, p *initnode.Preference) {
	cmd.Flags().StringVar(&p.Machine, "to", "", "prefer this `MACHINE`, by its own name or its Node's")
	cmd.Flags().StringVar(&p.Kind, "to-kind", "", "prefer machines of this `KIND`, such as Amazonec2Machine")
	cmd.Flags().StringVar(&p.Pool, "to-pool", "", "prefer machines of this `POOL`")
	cmd.Flags().StringVar(&p.Selector, "to-selector", "", "prefer Machines whose labels match this `SELECTOR`")
	cmd.MarkFlagsMutuallyExclusive("to", "to-kind")
}

// connect makes a client, unless there is a dump to read.
func (s *source) connect() (err error) {
	if s.mover.PollInterval < 0 {
		return errors.New("--poll-interval is negative")
	}
	if len(s.app.Paths) == 0 {
		s.mover.Client, err = s.kube.Client()
	} else if s.kube.Given() {
		err = errors.New("give either -f or --kubeconfig and --context")
	}
	return err
}

func (s *source) one(ctx context.Context) (initnode.Snapshot, error) {
	if s.cluster == "" {
		return s.only(ctx)
	}
	cluster, err := cli.ClusterName(s.cluster)
	if err != nil {
		return initnode.Snapshot{}, err
	}
	if err := s.connect(); err != nil {
		return initnode.Snapshot{}, err
	}
	if s.mover.Client != nil {
		return s.mover.Observe(ctx, cluster)
	}
	files, err := s.app.Files()
	if err != nil {
		return initnode.Snapshot{}, err
	}
	return initnode.DecodeSnapshot(cluster, files...)
}

// only reads the one cluster of a dump. A live cluster must always be named.
func (s *source) only(ctx context.Context) (initnode.Snapshot, error) {
	if len(s.app.Paths) > 0 {
		fleet, err := s.read(ctx, nil)
		if err != nil {
			return initnode.Snapshot{}, err
		}
		if len(fleet) == 1 {
			return fleet[0], nil
		}
	}
	return initnode.Snapshot{}, errors.New("choose a cluster with --cluster NAMESPACE/NAME; initnode status lists them")
}

func (s *source) many(ctx context.Context) ([]initnode.Snapshot, error) {
	if s.cluster != "" {
		cluster, err := s.one(ctx)
		return []initnode.Snapshot{cluster}, err
	}
	selector, err := labels.Parse(s.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	fleet, err := s.read(ctx, selector)
	fleet = slices.DeleteFunc(fleet, func(c initnode.Snapshot) bool {
		return !selector.Matches(labels.Set(c.Labels)) || s.namespace != "" && c.Namespace != s.namespace
	})
	if err == nil && len(fleet) == 0 {
		err = errors.New("found no RKE2 or K3s cluster that Rancher provisions; check -n and -l, and that this is Rancher's management cluster (local)")
	}
	return fleet, err
}

func (s *source) read(ctx context.Context, selector labels.Selector) ([]initnode.Snapshot, error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	if s.mover.Client != nil {
		return s.mover.ObserveAll(ctx, s.namespace, selector)
	}
	files, err := s.app.Files()
	if err != nil {
		return nil, err
	}
	return initnode.DecodeSnapshots(files...)
}

// finish prints a plan and, if asked to and live, applies it or the same one as saved.
func finish[P cli.Result](s *source, fresh P, same func(approved *P) error, carryOut func(approved P) error) error {
	if s.mover.Client == nil {
		return cli.Finish(s.app, fresh, nil)
	}
	return cli.Finish(s.app, fresh, func(approved P) error {
		if err := same(&approved); err != nil {
			return err
		}
		return carryOut(approved)
	})
}
