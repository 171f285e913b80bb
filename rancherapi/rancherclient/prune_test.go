package rancherclient_test

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func pruning(n int, version string) rancherapi.Declaration {
	d := sites(n, version)
	d.Prune = "managed-by=git"
	return d
}

func TestFaultsWhilePruning(t *testing.T) {
	t.Parallel()
	sweepFleet(t, 3, pruning(1, newVersion), rancherapi.ApplyOptions{Allow: deleting(sites(3, oldVersion).Clusters...)})
}

func TestADeletionBinds(t *testing.T) {
	t.Parallel()
	last := func(part, key, value string) func(*rig, *rancherapi.ApplyPlan) {
		return func(r *rig, _ *rancherapi.ApplyPlan) {
			c := r.fake.Objects("Cluster")[1]
			setMeta(c, part, key, value)
			r.fake.Put(c)
		}
	}
	for name, change := range map[string]func(*rig, *rancherapi.ApplyPlan){
		"it no longer matches": last("labels", "managed-by", "hand"),
		"Helm took it over":    last("annotations", "meta.helm.sh/release-name", "site"),
		"it grew":              func(r *rig, _ *rancherapi.ApplyPlan) { testkit.NoError(t, r.fake.RegisterNode(site(1), allRoles)) },
		"it is declared again": func(_ *rig, plan *rancherapi.ApplyPlan) { plan.Declaration = pruning(2, oldVersion) },
		"no pruning":           func(_ *rig, plan *rancherapi.ApplyPlan) { plan.Declaration.Prune = "" },
		"one more matches":     func(r *rig, _ *rancherapi.ApplyPlan) { r.write(sites(3, oldVersion)) },
		"a namesake": func(r *rig, plan *rancherapi.ApplyPlan) {
			r.apply(plan.Declaration, rancherapi.CodeDeletesCluster)
			r.write(sites(2, oldVersion))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, ranchertest.Recorded).withSites(2)
			plan := r.plan(pruning(1, oldVersion), rancherapi.CodeDeletesCluster)
			change(r, &plan)
			r = r.as(r.token)
			testkit.ErrorIs(t, r.Apply(r.ctx, plan), daytwo.ErrPlanChanged)
			testkit.Equal(t, len(r.recorder.Writes()), 0)
		})
	}
}

func TestNothingIsPrunedAfterAFailedRollout(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded).withSites(3)
	r.fake.SetStuck(site(1), stuckAt)
	for range 2 {
		r.stalls(r.plan(pruning(2, newVersion), rancherapi.CodeDeletesCluster), site(1))
		testkit.Equal(t, len(r.names("Cluster")), 3)
	}
	r.fake.SetStuck(site(1), "")
	plan := r.apply(pruning(2, newVersion), rancherapi.CodeDeletesCluster)
	testkit.Equal(t, r.names("Cluster"), []string{"site-00", "site-01"})
	testkit.NoError(t, r.Apply(r.ctx, plan))
}

func TestOnlyOurLabelsAndAnnotationsAreRemoved(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Cluster", "Amazonec2Config"} {
		r := newRig(t, ranchertest.Recorded)
		declare := func(values map[string]string) rancherapi.Declaration {
			d := sample(t, "amazonec2")
			d.Clusters[0].Labels, d.Clusters[0].Annotations = values, values
			d.MachineConfigs[0].Labels, d.MachineConfigs[0].Annotations = values, values
			return d
		}
		r.apply(declare(map[string]string{"ours.example.com/a": "1"}))
		r.edit(kind, func(object tree.Map) {
			for _, key := range []string{"theirs", "exported", "overwritten"} {
				setMeta(object, "labels", key, "1")
				setMeta(object, "annotations", key, "1")
			}
		})
		r.apply(declare(map[string]string{"ours.example.com/a": "1", "exported": "1", "overwritten": "2"}))
		testkit.Contains(t, r.apply(declare(nil)).String(), `- metadata.labels.ours.example.com/a: "1"`)
		testkit.Equal(t, tree.Get[tree.Map](r.stored(kind), "metadata", "labels"), tree.Map{"theirs": "1", "exported": "1"})
		annotations := testkit.JSON(t, tree.Get[tree.Map](r.stored(kind), "metadata", "annotations"))
		testkit.Contains(t, annotations, "theirs", "exported")
		testkit.Lacks(t, annotations, "ours.example", "overwritten", "daytwo.io/declared")
	}
}
