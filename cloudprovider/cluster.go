package cloudprovider

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/input"
)

// cluster is what gets judged: hosts, and the objects that bear on them.
type cluster struct {
	hosts []*source.Host
	// cloud is empty if nothing points to one.
	cloud Cloud
	// chosen is set if the caller named the cloud.
	chosen bool
	// seen is nil if there is only a configuration.
	seen *evidence
	// future is set once the hosts are no longer as they were seen.
	future bool
}

func newCluster(hosts []*source.Host, seen *evidence, cloud Cloud) (*cluster, error) {
	cloud, err := cloud.parse()
	if err != nil {
		return nil, err
	}
	source.StartAll(hosts)
	c := &cluster{hosts: hosts, seen: seen, chosen: cloud != ""}
	c.cloud = cmp.Or(cloud, c.detectCloud())
	return c, nil
}

func (c Config) start(cloud Cloud) (declared, *cluster, error) {
	d, err := c.parse()
	if err != nil {
		return d, nil, err
	}
	if len(d.Layers) == 0 {
		return d, nil, input.Errorf("the configuration has no layer")
	}
	started, err := newCluster(d.hosts(), nil, cloud)
	return d, started, err
}

func observedCluster(s Snapshot, cloud Cloud) (*cluster, error) {
	if len(s.Nodes) == 0 {
		return nil, input.Errorf("the snapshot has no Node")
	}
	seen := gather(s)
	hosts, err := source.Nodes(seen.nodes, s.Pods, s.ConfigMaps)
	if err != nil {
		return nil, err
	}
	return newCluster(hosts, seen, cloud)
}

// plain reports whether any host is of another distribution than RKE2 and K3s.
func (c *cluster) plain() bool {
	return slices.ContainsFunc(c.hosts, func(h *source.Host) bool { return h.Release.Distro == release.Plain })
}

// homeOf says where a new flag of the component goes.
func (c *cluster) homeOf(component release.Component) string {
	for _, p := range c.processes {
		if p.Component == component && p.Home != "" {
			return p.Home
		}
	}
	return "the flags of " + string(component)
}

// processes yields every process, with its host.
func (c *cluster) processes(yield func(*source.Host, model.Process) bool) {
	for _, h := range c.hosts {
		for _, p := range h.Processes {
			if !yield(h, p) {
				return
			}
		}
	}
}

// anyProcess reports whether a process of any host passes the test.
func (c *cluster) anyProcess(test func(model.Process) bool) bool {
	return slices.ContainsFunc(c.hosts, func(h *source.Host) bool { return slices.ContainsFunc(h.Processes, test) })
}

// detectCloud takes the strongest sign: settings, then objects, then a gate.
func (c *cluster) detectCloud() Cloud {
	var signs, hints, gates []Cloud
	for _, h := range c.hosts {
		signs = append(signs, namedCloud(h))
		for _, p := range h.Processes {
			signs = append(signs, Cloud(p.Flag(release.FlagProvider)), Cloud(p.Flag(release.FlagVolumePlugin)))
			for _, g := range p.Gates() {
				known, _ := catalog.GateNamed(g.Name)
				gates = append(gates, Cloud(known.Cloud))
			}
		}
	}
	signs = append(signs, c.seen.idCloud())
	for _, p := range catalog.VolumePlugins {
		if c.seen.uses(p.Name) || c.seen.uses(p.Driver) {
			hints = append(hints, Cloud(p.Cloud))
		}
	}
	if !c.seen.onOtherCloud() {
		signs = slices.Concat(signs, hints, gates)
	}
	for _, sign := range signs {
		if sign.known() {
			return sign
		}
	}
	return ""
}

// oldest is the release that an upgrade starts from.
func (c *cluster) oldest() release.Version {
	return slices.MinFunc(c.hosts, func(a, b *source.Host) int { return a.Release.Compare(b.Release) }).Release
}

func (c *cluster) newest() release.Version {
	return slices.MaxFunc(c.hosts, func(a, b *source.Host) int { return a.Release.Compare(b.Release) }).Release
}

func (d declared) cluster(cloud Cloud) *cluster {
	c := &cluster{hosts: d.hosts(), cloud: cloud}
	source.StartAll(c.hosts)
	return c
}

// lead returns the host whose settings stand for the cluster's.
func (c *cluster) lead() *source.Host {
	return c.hosts[max(0, slices.IndexFunc(c.hosts, func(h *source.Host) bool { return h.Runs(release.ControllerManager) }))]
}
