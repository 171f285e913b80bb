package rancherapi

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/tree"
)

func (p *planner) planCluster(declared Cluster) error {
	object := declared.object()
	live, exists := p.clusters[object]
	if triggers := declared.rke().Triggers; !reflect.ValueOf(triggers).IsZero() &&
		!reflect.DeepEqual(triggers, live.rke().Triggers) {
		p.warn(CodeFieldIgnored, object, "apply ignores the fields of rkeConfig that start an etcd snapshot, a restore or a rotation, such as etcdSnapshotCreate.",
			"Remove them, and use the commands snapshot, restore, rotate-certificates or rotate-encryption-keys.")
	}
	for key := range declared.Annotations {
		if consumedKey.MatchString(key) {
			p.warn(CodeFieldIgnored, object, "The annotation "+key+" is ignored, since Rancher would remove it again.",
				"Remove it, and set schedulingCustomization in the agent's deployment customization instead.")
		}
	}
	declared, err := unmasked(p, own(declared), own(live))
	if err != nil {
		return err
	}
	c := p.desiredCluster(declared, live)
	p.checkS3(c)
	p.resolveCredentials(&c, live)
	p.checkNamedObjects(live, c)
	p.checkConfigRefs(c)
	p.plan.Desired.Clusters = append(p.plan.Desired.Clusters, c)
	if !exists {
		return p.planNewCluster(c)
	}
	return p.planClusterUpdate(live, c)
}

func (p *planner) planNewCluster(c Cluster) error {
	after, err := c.comparable()
	if err != nil {
		return err
	}
	v := validator{coverage: &p.coverage, live: p.live, cluster: outcome{c, p.live.machineKinds(c, c)}, configs: p.desiredConfigs}
	if p.findings = append(p.findings, v.validate(after)...); p.live.Restricted {
		p.inform(CodeInferred, c.object(), "This user sees no cluster of this name, so it is planned as new. If another user has one, creating it will fail.")
	}
	made := changes(c.object(), nil, after, func(path tree.Path) (Impact, int) {
		if name, field := inPool(path); field == "name" {
			pool, _ := c.pool(name)
			return ifAny(AddsMachines, pool.Size())
		}
		return NoImpact, 0
	})
	p.checkUnreadReleases(c, made)
	p.write(ActionCreate, c.object(), view{after: after}, made)
	return nil
}

// disprovedByRunning are the warnings that go by the declaration alone. A cluster that has
// come up with the same settings got what it needs in another way.
var disprovedByRunning = []daytwo.Code{CodeProviderIncomplete, CodeNothingReplaces, CodeProbeNeverPasses, CodeVariableNotExpanded}

func (p *planner) planClusterUpdate(live, c Cluster) error {
	v, err := viewOf(string(live.UID), live, c)
	if err != nil {
		return err
	}
	before, after := p.live.outcomes(live, c)
	made := changes(c.object(), v.before, v.after, func(path tree.Path) (Impact, int) {
		if inNodeConfig(path) && p.live.Machines != nil && sameNodeConfig(before, after) {
			return NoImpact, 0
		}
		return p.impact(live, c, path)
	})
	found := (&validator{coverage: &p.coverage, live: p.live, cluster: after, configs: p.desiredConfigs}).validate(v.after)
	old := found
	if len(found) > 0 {
		old = (&validator{coverage: &finding.Coverage{}, live: p.live, cluster: before, configs: p.configs}).validate(v.before)
	}
	running := live.Status.Ready && cmp.Or(live.Status.Conditions.Get("Updated").Status, "True") == "True"
	restarts := slices.ContainsFunc(made, func(c change) bool { return c.Impact != RedeploysAgents && c.disruption() == daytwo.Restart })
	for _, f := range found {
		switch {
		case !slices.Contains(old, f):
		case slices.Contains(disprovedByRunning, f.Code) && running, f.Code == CodeDrainStuck && !restarts:
			continue
		case f.Severity == daytwo.Blocker: // what is already so must not stand in the way of other changes
			f.Severity, f.Risk = daytwo.Warning, false
		}
		p.findings = append(p.findings, f)
	}
	p.checkTransition(before, after)
	p.checkUnreadReleases(c, made)
	p.planSnapshot(live, c)
	v.drains = restarts && len(after.undrained()) < len(after.drains()) && p.live.machineCount(live) != 1
	p.write(ActionUpdate, c.object(), v, made)
	return nil
}

// checkUnreadReleases blocks a new version or node config that the metadata would have judged.
func (p *planner) checkUnreadReleases(c Cluster, made []change) {
	if p.live.Unread.Releases != "" && c.Spec.RKEConfig != nil && len(p.live.releases(c)) == 0 &&
		slices.ContainsFunc(made, func(c change) bool {
			return inNodeConfig(c.path) || c.path.Under(tree.Path{"spec", "kubernetesVersion"})
		}) {
		p.blind(c.object(), checkedRelease, p.live.Unread.Releases)
	}
}

func inNodeConfig(path tree.Path) bool {
	return path.Under(inRKE("machineGlobalConfig")) || path.Under(inRKE("machineSelectorConfig"))
}
