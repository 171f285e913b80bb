package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// rollout says where a plugin's CSI migration is on and off: node names by component.
type rollout struct {
	plugin
	on, off map[component][]string
	// contradicted lists the kubelets that report another state than their flags give them.
	contradicted []string
}

// dependsOn reports whether a setting or an object calls for an in-tree plugin.
func (c *cluster) dependsOn(pl plugin) bool {
	return c.seen.uses(pl.name) || pl.cloud == c.cloud && c.anyProcess(func(p process) bool {
		_, gated := p.sets(pl.gate())
		named := Cloud(p.flag(flagProvider)) == pl.cloud || Cloud(p.flag(flagVolumePlugin)) == pl.cloud
		return gated || named && p.release.distro != k3s
	})
}

// rollouts covers the plugins that the cluster depends on.
func (c *cluster) rollouts() []rollout {
	var all []rollout
	for _, pl := range volumePlugins {
		if c.dependsOn(pl) {
			all = append(all, c.rollout(pl))
		}
	}
	return all
}

func (c *cluster) rollout(pl plugin) rollout {
	m := rollout{plugin: pl, on: map[component][]string{}, off: map[component][]string{}}
	for _, h := range c.hosts {
		for _, component := range storageComponents {
			p, runs := h.process(component)
			if !runs {
				continue
			}
			configured := p.migrates(pl)
			if h.opaque && component != kubelet && !configured {
				configured = c.seen.anyMigrated(pl)
			}
			for _, name := range h.names {
				on := configured
				// A kubelet also reads gates from its own config file, so its word counts.
				if component == kubelet && c.seen != nil && !c.future && c.seen.migrated[name] != nil && !pl.fixed(h.release) {
					on = slices.Contains(c.seen.migrated[name], pl.name)
				}
				if on != configured && !h.opaque {
					m.contradicted = append(m.contradicted, name)
				}
				if on {
					m.on[component] = append(m.on[component], name)
				} else {
					m.off[component] = append(m.off[component], name)
				}
			}
		}
	}
	return m
}

// anyMigrated reports whether the controller manager has marked a volume as CSI's.
func (e *evidence) anyMigrated(pl plugin) bool {
	for _, pv := range e.volumes[pl.name] {
		if pv.Annotations[annotationMigratedTo] == pl.driver {
			return true
		}
	}
	return false
}

func (m rollout) needsDriver() bool { return len(m.on[controllerManager])+len(m.on[kubelet]) > 0 }

// spread words where the gate is on and where it is off.
func (m rollout) spread(counted bool) string {
	list := func(side, other map[component][]string) string {
		var parts []string
		for _, c := range storageComponents {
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
	return fmt.Sprintf("%s is off only in %s.\nIt is on in %s.", m.gate(), list(m.off, m.on), list(m.on, m.off))
}

// waysOut words the two consistent states, or the one that the release has left.
func (m rollout) waysOut(r release) string {
	forward := fmt.Sprintf("Install the CSI driver %s", m.driver)
	if len(m.off) > 0 {
		forward += fmt.Sprintf(" and turn the gate on in %s", prose(texts(sides(m.off))))
	}
	if m.fixed(r) || r.distro == k3s {
		return forward + "."
	}
	return fmt.Sprintf("%s.\nOr stay in-tree: set %s=false on %s, draining each node first.",
		forward, m.gate(), prose(texts(sides(m.on))))
}

func sides(nodes map[component][]string) []component {
	return slices.DeleteFunc(slices.Clone(storageComponents), func(c component) bool { return len(nodes[c]) == 0 })
}

// judgeSkew follows the table in keps/sig-storage/625-csi-migration.
func (c *cluster) judgeSkew(m rollout) []daytwo.Finding {
	if len(m.on) == 0 || len(m.off) == 0 {
		return nil
	}
	f := finding.Warning(CodeGateSkew, object("FeatureGate", m.gate()), m.spread(c.seen != nil), m.waysOut(c.newest()))
	switch {
	case len(m.off[controllerManager]) > 0 && len(m.on[kubelet]) > 0:
		f.Severity = daytwo.Blocker
		f.Message += " Volumes get created, but never attached."
	case !m.needsDriver():
		f.Message += " Volumes work, but the scheduler should match the controller manager."
		f.Fix = fmt.Sprintf("Set %s=false in %s too.", m.gate(), scheduler.key())
	default:
		f.Message += " That is valid only on the way to CSI."
	}
	return []daytwo.Finding{f}
}

// judgeStranded finds components that keep volumes in-tree without the code for it.
func (c *cluster) judgeStranded(m rollout) []daytwo.Finding {
	if len(m.off) == 0 {
		return nil
	}
	return c.perHost(func(h *host) []daytwo.Finding {
		var findings []daytwo.Finding
		for _, p := range h.processes {
			reason := ""
			switch provider := p.flag(flagProvider); {
			case h.opaque || p.component != kubelet && p.component != controllerManager || p.migrates(m.plugin):
			case h.release.distro == k3s:
				reason = "K3s is built without the plugin"
			case slices.ContainsFunc(m.removalGates(), p.enabled):
				reason = "a gate removes the plugin"
			case p.component == controllerManager && p.flag(flagVolumePlugin) == "" &&
				(provider == external || provider == "" && c.seen.uses(m.name)):
				reason = "the plugin cannot reach the cloud without the in-tree provider"
			}
			if reason != "" {
				findings = append(findings, finding.Blocker(CodeVolumesStranded, p.component.object("FeatureGate", m.gate()),
					fmt.Sprintf("CSI migration is off in %s, yet %s. Nothing serves %s volumes.", p.component, reason, m.name),
					fmt.Sprintf("Install the CSI driver %s, and turn the gate on.", m.driver)))
			}
		}
		return findings
	})
}

// judgeDriver looks for the driver, wherever a gate or a volume calls for it.
func (c *cluster) judgeDriver(m rollout) []daytwo.Finding {
	driver, need, fix := object("CSIDriver", m.driver), "volumes or a StorageClass name it", "Install the driver."
	if m.needsDriver() {
		need = fmt.Sprintf("CSI migration sends %s volumes to it", m.name)
		if len(m.off) == 0 && c.anyProcess(process.inTree) {
			fix = m.waysOut(c.newest())
		}
	}
	if c.seen == nil {
		return []daytwo.Finding{finding.Warning(CodeDriverRequired, driver,
			fmt.Sprintf("The driver must be installed, since %s. Without it claims stay Pending.", need), fix)}
	}
	if registered := c.seen.drivers[m.driver]; registered.Len() > 0 {
		lacking := slices.DeleteFunc(slices.Clone(m.on[kubelet]), registered.Has)
		if len(lacking) == 0 {
			return nil
		}
		return []daytwo.Finding{finding.Warning(CodeDriverMissing, driver,
			fmt.Sprintf("The driver is not registered on %s, so its volumes cannot be used there.", some(lacking)),
			"Let the driver's node pods tolerate their taints, if pods with volumes run there.")}
	}
	severity, message := daytwo.Blocker, fmt.Sprintf("The driver is not installed on any node, yet %s.", need)
	if len(m.on[controllerManager]) > 0 || !m.needsDriver() {
		message += "\nNew claims stay Pending"
		if pending := slices.Concat(c.seen.pending[m.name], c.seen.pending[m.driver]); len(pending) > 0 {
			message += ", like " + some(sorted(pending))
		}
		message += "."
	}
	unread := c.seen.Unread[kindVolume]+c.seen.Unread[kindClass] != ""
	if !c.seen.uses(m.name) && !c.seen.uses(m.driver) && (c.seen.Volumes != nil || c.seen.StorageClasses != nil) && !unread {
		severity = daytwo.Warning // nothing asks for such a volume yet
	}
	return []daytwo.Finding{finding.New(severity, CodeDriverMissing, driver, message, fix)}
}

func (c *cluster) judgeStorage() []daytwo.Finding {
	var findings []daytwo.Finding
	for _, pl := range volumePlugins {
		m := rollout{plugin: pl}
		if c.dependsOn(pl) {
			m = c.rollout(pl)
		}
		findings = slices.Concat(findings, c.judgeSkew(m), c.judgeStranded(m))
		if m.needsDriver() || c.seen.uses(pl.driver) {
			findings = append(findings, c.judgeDriver(m)...)
		}
		if c.seen != nil {
			findings = append(findings, c.judgeVolumes(m)...)
		}
	}
	return findings
}
