package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// rollout says where a plugin's CSI migration is on and off: node names by component.
type rollout struct {
	catalog.Plugin
	on, off map[release.Component][]string
	// contradicted lists the kubelets that report another state than their flags give them.
	contradicted []string
}

// dependsOn reports whether a setting or an object calls for an in-tree plugin.
func (c *cluster) dependsOn(pl catalog.Plugin) bool {
	return c.seen.uses(pl.Name) || Cloud(pl.Cloud) == c.cloud && c.anyProcess(func(p model.Process) bool {
		named := p.Flag(release.FlagProvider) == pl.Cloud || p.Flag(release.FlagVolumePlugin) == pl.Cloud
		return p.Sets(pl.Gate()) || named && p.Release.Distro != release.K3s
	})
}

// rollouts covers the plugins that the cluster depends on.
func (c *cluster) rollouts() []rollout {
	var all []rollout
	for _, pl := range catalog.VolumePlugins {
		if c.dependsOn(pl) {
			all = append(all, c.rollout(pl))
		}
	}
	return all
}

func (c *cluster) rollout(pl catalog.Plugin) rollout {
	m := rollout{Plugin: pl, on: map[release.Component][]string{}, off: map[release.Component][]string{}}
	gated := c.anyProcess(func(p model.Process) bool { return p.Sets(pl.Gate()) })
	for _, h := range c.hosts {
		for _, kind := range release.StorageComponents {
			p, runs := h.Process(kind)
			if !runs {
				continue
			}
			configured := migrates(p, pl)
			assumed := (p.Unread != "" || gatesUnknown(p)) && !p.Sets(pl.Gate())
			if assumed && kind != release.Kubelet && !configured && c.seen != nil {
				configured = c.seen.anyMigrated(pl)
			}
			for _, name := range h.Names {
				on := configured
				// A kubelet also reads gates from its own config file, so its word counts.
				if kind == release.Kubelet && c.seen != nil && !c.future && c.seen.migrated[name] != nil && !pl.Fixed(h.Release) {
					on = slices.Contains(c.seen.migrated[name], pl.Name)
				} else if assumed && gated {
					continue // it may well have the gate that others have
				}
				if on != configured && p.Unread == "" {
					m.contradicted = append(m.contradicted, name)
				}
				if on {
					m.on[kind] = append(m.on[kind], name)
				} else {
					m.off[kind] = append(m.off[kind], name)
				}
			}
		}
	}
	return m
}

// anyMigrated reports whether the controller manager has marked a volume as CSI's.
func (e *evidence) anyMigrated(pl catalog.Plugin) bool {
	for _, pv := range e.volumes[pl.Name] {
		if pv.Annotations[source.AnnotationMigratedTo] == pl.Driver {
			return true
		}
	}
	return false
}

func (m rollout) needsDriver() bool {
	return len(m.on[release.ControllerManager])+len(m.on[release.Kubelet]) > 0
}

// spread words where the gate is on and where it is off.
func (m rollout) spread(counted bool) string {
	list := func(side, other map[release.Component][]string) string {
		var parts []string
		for _, c := range release.StorageComponents {
			switch nodes := side[c]; {
			case len(nodes) == 0:
			case len(other[c]) > 0:
				parts = append(parts, fmt.Sprintf("%s (%s)", c, some(nodes)))
			case counted:
				parts = append(parts, fmt.Sprintf("%s (%s)", c, count(len(nodes), "node")))
			default:
				parts = append(parts, string(c))
			}
		}
		return prose(parts)
	}
	return fmt.Sprintf("%s is off only in %s.\nThe gate is on in %s.", m.Gate(), list(m.off, m.on), list(m.on, m.off))
}

// waysOut words the two consistent states, or the one that the release has left.
func (m rollout) waysOut(r release.Version) string {
	forward := fmt.Sprintf("Install the CSI driver %s", m.Driver)
	if len(m.off) > 0 {
		forward += fmt.Sprintf(" and turn the gate on in %s", prose(texts(sides(m.off))))
	}
	if m.Fixed(r) || r.Distro == release.K3s {
		return forward + "."
	}
	return fmt.Sprintf("%s.\nOr stay in-tree: set %s=false on %s, draining each node first.",
		forward, m.Gate(), prose(texts(sides(m.on))))
}

func sides(nodes map[release.Component][]string) []release.Component {
	return slices.DeleteFunc(slices.Clone(release.StorageComponents), func(c release.Component) bool { return len(nodes[c]) == 0 })
}

// judgeSkew follows the table in keps/sig-storage/625-csi-migration.
func (c *cluster) judgeSkew(m rollout) []daytwo.Finding {
	if len(m.on) == 0 || len(m.off) == 0 {
		return nil
	}
	f := finding.Warning(CodeGateSkew, object("FeatureGate", m.Gate()), m.spread(c.seen != nil), m.waysOut(c.newest()))
	switch {
	case len(m.off[release.ControllerManager]) > 0 && len(m.on[release.Kubelet]) > 0:
		f.Severity = daytwo.Blocker
		f.Message += " Volumes get created, but never attached."
	case !m.needsDriver():
		f.Message += " Volumes work, but the scheduler should match the controller manager."
		f.Fix = fmt.Sprintf("Set %s=false in %s too.", m.Gate(), c.homeOf(release.Scheduler))
	default:
		f.Message += " That is valid only during a move to CSI."
	}
	return []daytwo.Finding{f}
}

// judgeStranded finds components that keep volumes in-tree without the code for it.
func (c *cluster) judgeStranded(m rollout) []daytwo.Finding {
	if len(m.off) == 0 {
		return nil
	}
	return c.perHost(func(h *source.Host) []daytwo.Finding {
		var findings []daytwo.Finding
		for _, p := range h.Processes {
			reason := ""
			switch provider := p.Flag(release.FlagProvider); {
			case p.Unread != "" || gatesUnknown(p) || p.Component != release.Kubelet && p.Component != release.ControllerManager || migrates(p, m.Plugin):
			case h.Release.Distro == release.K3s:
				reason = "K3s is built without the in-tree volume plugin"
			case slices.ContainsFunc(m.RemovalGates(), p.Enabled):
				reason = "another feature gate removes the in-tree volume plugin"
			case p.Component == release.ControllerManager && p.Flag(release.FlagVolumePlugin) == "" &&
				(provider == external || provider == "" && c.seen.uses(m.Name)):
				reason = "the in-tree volume plugin cannot reach the cloud without the in-tree provider"
			}
			if reason != "" {
				findings = append(findings, finding.Blocker(CodeVolumesStranded, componentObject(p.Component, "FeatureGate", m.Gate()),
					fmt.Sprintf("CSI migration is off in %s, yet %s. %s volumes cannot be attached or mounted.", p.Component, reason, m.Name),
					fmt.Sprintf("Install the CSI driver %s, and set %s=true in %s.", m.Driver, m.Gate(), p.Component)))
			}
		}
		return findings
	})
}

func (c *cluster) judgeStorage() []daytwo.Finding {
	var findings []daytwo.Finding
	for _, pl := range catalog.VolumePlugins {
		m := rollout{Plugin: pl}
		if c.dependsOn(pl) {
			m = c.rollout(pl)
		}
		findings = slices.Concat(findings, c.judgeSkew(m), c.judgeStranded(m))
		if m.needsDriver() || c.seen.uses(pl.Driver) {
			findings = append(findings, c.judgeDriver(m)...)
		}
		if c.seen != nil {
			findings = append(findings, c.judgeVolumes(m)...)
		}
	}
	return findings
}

// migrates reports whether the process hands a plugin's volumes to CSI.
func migrates(p model.Process, pl catalog.Plugin) bool {
	return p.Enabled(release.GateMigration) && p.Enabled(pl.Gate())
}
