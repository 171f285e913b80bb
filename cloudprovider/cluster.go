package cloudprovider

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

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
	var hosts []*source.Host
	seen, alike := gather(s), map[string]*source.Host{}
	for _, node := range seen.nodes {
		started, readable := source.ReadStartup(node.Annotations)
		if !readable {
			started.Server = labelledServer(node)
		}
		r, err := release.Parse(node.Status.NodeInfo.KubeletVersion, cmp.Or(started.Distro, release.RKE2))
		if err != nil {
			return nil, fmt.Errorf("kubeletVersion of Node %s: %w", node.Name, err)
		}
		h := &source.Host{Machine: model.Machine{Release: r, Server: started.Server}, Settings: started.Settings, Opaque: !readable}
		key := h.Likeness()
		if alike[key] == nil {
			alike[key], hosts = h, append(hosts, h)
		}
		alike[key].Names = append(alike[key].Names, node.Name)
	}
	return newCluster(hosts, seen, cloud)
}

func labelledServer(node *corev1.Node) bool {
	for _, role := range []string{"control-plane", "master"} {
		if _, found := node.Labels["node-role.kubernetes.io/"+role]; found {
			return true
		}
	}
	return false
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

// writtenNames lists the flags and gates of all entries, even those that an old release loses.
func (c *cluster) writtenNames() []string {
	var names []string
	for h, p := range c.processes {
		names = append(names, source.EntryNames(h.Entries(p.Component))...)
	}
	return sorted(names)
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
				gates = append(gates, Cloud(release.LifeOf(g.Name).Cloud))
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
