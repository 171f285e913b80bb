package cloudprovider

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// upgradePath returns the releases that an upgrade passes: the newest patch of
// each minor, since none may be skipped, and then the target, if there is one.
func (c *cluster) upgradePath(target string) ([]release.Version, error) {
	if target == "" {
		return nil, nil
	}
	from := c.oldest()
	to, err := release.Parse(target, from.Distro)
	if err != nil {
		return nil, err
	}
	if to.Distro != from.Distro {
		return nil, input.Errorf("the cluster runs %s and cannot be upgraded to %s; write the distribution in both versions",
			cmp.Or(from.Distro, "plain Kubernetes"), to.Distro)
	}
	newest := c.newest()
	// Which patch is the newest is not known, so a cluster on the target's minor may have arrived.
	if to.Minor == newest.Minor && (newest.Patch == release.NewestPatch || to.Patch == release.NewestPatch && source.Settled(newest)) {
		to = newest
	}
	if to.Compare(newest) < 0 {
		return nil, input.Errorf("the target %s is older than the cluster's %s", to, newest)
	}
	var path []release.Version
	for minor := from.Minor + 1; minor < to.Minor; minor++ {
		path = append(path, release.Version{Minor: minor, Patch: release.NewestPatch, Distro: from.Distro})
	}
	if to != from {
		path = append(path, to)
	}
	return path, nil
}

// lastOn is the newest release that the cluster runs at the end of the path.
func (c *cluster) lastOn(path []release.Version) release.Version {
	return slices.MaxFunc(append(slices.Clip(path), c.newest()), release.Version.Compare)
}

// upgraded returns the cluster with the same settings on a later release.
func (c *cluster) upgraded(to release.Version) *cluster {
	next := *c
	next.future = true
	next.hosts = each(c.hosts, func(h *source.Host) *source.Host { return h.Upgraded(to) })
	source.StartAll(next.hosts)
	return &next
}

// judgeUpgrade adds what goes wrong on the way, each at the first release that has it.
func (c *cluster) judgeUpgrade(findings []daytwo.Finding, path []release.Version) []daytwo.Finding {
	for _, r := range path {
		next := c.upgraded(r)
		findings, c = addNew(findings, r, append(next.judge(), c.judgeSwitch(next)...)), next
	}
	return findings
}

// addNew adds those findings of a later release that are not yet known.
func addNew(known []daytwo.Finding, on release.Version, later []daytwo.Finding) []daytwo.Finding {
	all := known
	for _, f := range later {
		same := func(k daytwo.Finding) bool {
			return k.Code == f.Code && k.Severity == f.Severity && k.Object == f.Object
		}
		if !slices.ContainsFunc(known, same) {
			f.Message = fmt.Sprintf("On %s: %s", on, f.Message)
			all = append(all, f)
		}
	}
	return all
}

// judgeSwitch finds what a new default changes, although no setting does.
func (c *cluster) judgeSwitch(next *cluster) []daytwo.Finding {
	var findings []daytwo.Finding
	if c.reliesOnLogin() && !next.reliesOnLogin() {
		findings = append(findings, c.loginLost())
	}
	for _, m := range c.rollouts() {
		if len(next.rollout(m.Plugin).off[release.Kubelet]) < len(m.off[release.Kubelet]) {
			findings = append(findings, drainRequired(m.Plugin))
		}
	}
	return findings
}

func drainRequired(p catalog.Plugin) daytwo.Finding {
	return finding.Warning(CodeDrainRequired, componentObject(release.Kubelet, "FeatureGate", p.Gate()),
		"The kubelets switch between the in-tree volume plugin and the CSI driver "+p.Driver+". Volumes that are mounted at that moment get stuck, and can be corrupted.",
		"Drain each node before it restarts. When you move to CSI, switch kube-controller-manager before the kubelets. When you move back, switch it after them.")
}
