package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// upgradePath returns the releases that an upgrade passes: the newest patch of
// each minor, since none may be skipped, and then the target, if there is one.
func (c *cluster) upgradePath(target string) ([]release, error) {
	if target == "" {
		return nil, nil
	}
	from := c.oldest()
	to, err := parseRelease(target, from.distro)
	if err != nil {
		return nil, err
	}
	if to.distro != from.distro {
		return nil, input.Errorf("the cluster runs %s and cannot be upgraded to %s; write the distribution in both versions",
			from.distro, to.distro)
	}
	newest := c.newest()
	// Which patch is the newest is not known, so a cluster on the target's minor may have arrived.
	if to.minor == newest.minor && (newest.patch == newestPatch || to.patch == newestPatch && newest.settled()) {
		to = newest
	}
	if to.compare(newest) < 0 {
		return nil, input.Errorf("the target %s is older than the cluster's %s", to, newest)
	}
	var path []release
	for minor := from.minor + 1; minor < to.minor; minor++ {
		path = append(path, release{minor, newestPatch, from.distro})
	}
	if to != from {
		path = append(path, to)
	}
	return path, nil
}

// lastOn is the newest release that the cluster runs at the end of the path.
func (c *cluster) lastOn(path []release) release {
	return slices.MaxFunc(append(slices.Clip(path), c.newest()), release.compare)
}

// upgraded returns the cluster with the same settings on a later release.
func (c *cluster) upgraded(to release) *cluster {
	next := *c
	next.future = true
	next.hosts = each(c.hosts, func(h *host) *host {
		later := *h
		later.release = laterOf(h.release, to)
		return &later
	})
	startAll(next.hosts)
	return &next
}

// judgeUpgrade adds what goes wrong on the way, each at the first release that has it.
func (c *cluster) judgeUpgrade(findings []daytwo.Finding, path []release) []daytwo.Finding {
	for _, r := range path {
		next := c.upgraded(r)
		findings, c = addNew(findings, r, append(next.judge(), c.judgeSwitch(next)...)), next
	}
	return findings
}

// addNew adds those findings of a later release that are not yet known.
func addNew(known []daytwo.Finding, on release, later []daytwo.Finding) []daytwo.Finding {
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
		if len(next.rollout(m.plugin).off[kubelet]) < len(m.off[kubelet]) {
			findings = append(findings, m.drainRequired())
		}
	}
	return findings
}

func (p plugin) drainRequired() daytwo.Finding {
	return finding.Warning(CodeDrainRequired, kubelet.object("FeatureGate", p.gate()),
		"Kubelets switch between the in-tree plugin and CSI. Volumes that are mounted then get stuck, and can be corrupted.",
		"Drain each node before it restarts. To CSI, switch the servers' controller managers first; back to in-tree, last.")
}
