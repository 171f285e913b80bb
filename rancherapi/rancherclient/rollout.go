package rancherclient

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// rollOut makes the writes that queue. The members of the rollout are whole waves: if clusters
// started as others end, the fleet would flow past one that never gets healthy.
func (a *applier) rollOut(ctx context.Context) error {
	// An earlier run may have made the last write, and failed at that cluster. A new plan is then empty.
	resumed := len(a.approved.Waves) > 0 || a.approved.Empty() && len(a.approved.Summary) > 1 && !a.approved.Options.AllAtOnce
	waves := a.fresh.Waves
	if a.approved.Waves = waves; len(waves) == 0 && resumed {
		return a.awaitHealthy(ctx, a.inDoubt(ctx))
	}
	return apply.Rollout{}.Run(ctx, len(waves), func(i int) (bool, error) {
		written, err := a.writeWave(ctx, waves[i], waves[i+1:])
		if err == nil {
			err = a.awaitHealthy(ctx, written)
		}
		return true, err
	})
}

// writeWave returns the clusters of the wave whose health the rollout depends on.
func (a *applier) writeWave(ctx context.Context, wave rancherapi.Wave, later []rancherapi.Wave) (watched []string, err error) {
	err = a.whenHealthy(ctx, func() error {
		watched = nil
		for _, c := range a.fresh.Summary {
			if c.Watched && slices.Contains(wave.Clusters, c.Cluster) {
				watched = append(watched, c.Cluster)
			}
		}
		return a.writeAllBut(ctx, later)
	})
	return watched, err
}

// whenHealthy writes from a fresh plan, once every cluster that has no turn to come is healthy.
func (a *applier) whenHealthy(ctx context.Context, write func() error) error {
	vetted := a.approved.Options.AllAtOnce
	return a.replanning(ctx, func() error {
		if err := a.refresh(ctx); err != nil {
			return err
		}
		if !vetted {
			vetted = true
			if doubted := a.inDoubt(ctx); len(doubted) > 0 {
				return cmp.Or(a.awaitHealthy(ctx, doubted), errReplan) // time has passed
			}
		}
		return write()
	})
}

// inDoubt returns the running clusters that have no turn to come and are not known to be healthy. An
// earlier run may have changed any of them a moment ago, so their conditions alone prove nothing.
func (a *applier) inDoubt(ctx context.Context) (doubted []string) {
	planes, _ := a.controlPlanes(ctx, a.live.Clusters) // without them, each cluster is looked at by itself
	looks, configs := map[string]*standing{}, map[string]rancherapi.MachineConfig{}
	for _, c := range a.live.Clusters {
		looks[c.Key().String()] = &standing{cluster: c, machines: a.live.Machines[:0:0]}
	}
	for _, plane := range planes {
		if s := looks[plane.Namespace+"/"+plane.Name]; s != nil {
			s.plane = plane
		}
	}
	for _, m := range a.live.Machines {
		if s := looks[m.Namespace+"/"+m.Labels[rke.ClusterLabel]]; s != nil {
			s.machines = append(s.machines, m)
		}
	}
	for _, config := range a.live.MachineConfigs {
		configs[configName(config)] = config
	}
	redeployed := a.redeployed()
	for _, c := range a.fresh.Summary {
		if !c.Watched || c.Wave > 0 {
			continue
		}
		s := looks[c.Cluster]
		replaced := replacingOf(s.cluster.ObjectMeta)
		for _, config := range configsOf(s.cluster) {
			replaced.add(configs[configName(config)])
		}
		pending, certain := s.pending(replaced.Machines)
		if len(pending)+len(c.WaitsFor) > 0 || !a.seenHealthy[c.Cluster] && (!certain || replaced.inDoubt(s.machines) || redeployed[c.Cluster]) {
			doubted = append(doubted, c.Cluster)
		}
	}
	return doubted
}

// redeployed holds the clusters whose charts or manifests the plan changes.
func (a *applier) redeployed() map[string]bool {
	found := map[string]bool{}
	for _, c := range a.approved.Changes {
		if c.Impact == rancherapi.RewritesManifests {
			found[strings.TrimPrefix(c.Object, clusters.kind+"/")] = true
		}
	}
	return found
}

// watchers is how many clusters are polled at a time.
const watchers = 16

// awaitHealthy leaves out a changed S3 credential, which Rancher may not deliver for hours.
func (a *applier) awaitHealthy(ctx context.Context, clusters []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(watchers)
	redeployed := a.redeployed()
	for _, cluster := range clusters {
		looks := steady{pooled: poolPolls}
		if redeployed[cluster] {
			looks.all = manifestPolls
		}
		a.seenHealthy[cluster] = true // or else the run ends
		group.Go(func() error { return a.wait(ctx, parseKey(cluster), a.approved.Doomed, looks, unhealthy) })
	}
	err := group.Wait()
	a.stalled = err != nil
	return err
}

func unhealthy(_ context.Context, s standing) ([]string, error) {
	listing, err := rancherapi.List(s.snapshot(), "")
	if err != nil {
		return nil, err
	}
	return listing.Clusters[0].WaitsFor, nil
}

const resumeRollout = "run the same command, which goes on once that cluster is healthy. " +
	"If it does not recover, repair it or revert its change. To go on without it, plan again with: --allow " +
	string(rancherapi.CodeUnhealthy) + "=NAMESPACE/NAME"
