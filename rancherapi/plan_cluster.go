package rancherapi

import (
	"reflect"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/rancherapi/internal/tree"
)

func (p *planner) planCluster(declared Cluster) error {
	object := declared.object()
	live, exists := p.clusters[object]
	if triggers := declared.rke().Triggers; !reflect.ValueOf(triggers).IsZero() &&
		!reflect.DeepEqual(triggers, live.rke().Triggers) {
		p.warn(CodeFieldIgnored, object, "The declared snapshot, restore and rotation triggers are ignored.",
			"Remove them, and request the operation on its own.")
	}
	for key := range declared.Annotations {
		if consumedKey.MatchString(key) {
			p.warn(CodeFieldIgnored, object, "The annotation "+key+" is ignored, since Rancher would remove it again.",
				"Declare the agent's schedulingCustomization itself.")
		}
	}
	declared, err := unmasked(p, own(declared), own(live))
	if err != nil {
		return err
	}
	c := desiredCluster(declared, live)
	p.resolveCredentials(&c, live)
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
	if p.findings = append(p.findings, validate(p.live, c, after, &p.coverage)...); p.live.Restricted {
		p.inform(CodeInferred, c.object(), "This user sees no such cluster. If somebody else has one, creating it fails.")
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

func (p *planner) planClusterUpdate(live, c Cluster) error {
	v, err := viewOf(string(live.UID), live, c)
	if err != nil {
		return err
	}
	made := changes(c.object(), v.before, v.after, func(path tree.Path) (Impact, int) { return p.impact(live, c, path) })
	// What is already so must not stand in the way of other changes.
	found := validate(p.live, c, v.after, &p.coverage)
	before := found
	if len(made) > 0 {
		before = validate(p.live, live, v.before, &finding.Coverage{})
	}
	for _, f := range found {
		if f.Severity == daytwo.Blocker && slices.Contains(before, f) {
			f.Severity, f.Risk = daytwo.Warning, false
		}
		p.findings = append(p.findings, f)
	}
	p.checkTransition(live, c)
	p.checkUnreadReleases(c, made)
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
