package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// runsInTree reports whether the process is told to run a cloud's own provider.
func runsInTree(p model.Process) bool {
	return p.Component.Takes(release.FlagProvider, p.Release) && Cloud(p.Flag(release.FlagProvider)).known()
}

// asksForExternal reports whether the user's own settings name an external
// provider. The embedded controller's flag on the kubelet does not count.
func asksForExternal(h *source.Host) bool {
	if withController, isBundled := source.Bundled[h.ProviderName()]; isBundled {
		return withController
	}
	return h.ProviderName() == external || passesExternal(h, release.Kubelet) || passesExternal(h, release.ControllerManager)
}

func passesExternal(h *source.Host, c release.Component) bool {
	p, _ := h.Process(c)
	flag := p.Last(release.FlagProvider)
	return flag.Value == external && flag.Place != ""
}

// wantsExternal reports whether the cloud's own controller is meant to run.
func (c *cluster) wantsExternal() bool {
	return c.showsExternal() || c.chosen && !c.anyProcess(runsInTree)
}

// showsExternal reports whether a setting or a workload says so, whatever the caller does.
func (c *cluster) showsExternal() bool {
	return slices.ContainsFunc(c.hosts, func(h *source.Host) bool {
		return asksForExternal(h) || h.ProviderName() == string(AWS) && h.PassedProvider() == ""
	}) || len(c.seen.controllers()) > 0
}

// otherProvider returns a provider that the settings or the providerIDs name, and that is not the cloud's.
func (c *cluster) otherProvider() string {
	var named []Cloud
	for _, h := range c.hosts {
		if source.Bundled[h.ProviderName()] && !namedCloud(h).known() {
			return h.ProviderName()
		}
		named = append(named, namedCloud(h))
		for _, p := range h.Processes {
			named = append(named, Cloud(p.Flag(release.FlagProvider)))
		}
	}
	for _, cloud := range append(named, c.seen.idCloud()) {
		if cloud.known() && cloud != c.cloud {
			return string(cloud)
		}
	}
	return ""
}

// namedCloud is cloud-provider-name as a cloud, which need not be a known one.
func namedCloud(h *source.Host) Cloud { return Cloud(strings.TrimPrefix(h.ProviderName(), "rancher-")) }

// judgeProviderOn finds what keeps a host from getting the provider that is meant for it.
func (c *cluster) judgeProviderOn(h *source.Host, wantsExternal bool) []daytwo.Finding {
	var findings []daytwo.Finding
	if h.Server && h.Embedded && wantsExternal {
		fix := "Set disable-cloud-controller: true on every server."
		if field := h.Field(source.KeyNoEmbedded); field != "" {
			fix = fmt.Sprintf("List %s.", field)
		}
		findings = append(findings, finding.Risk(CodeEmbeddedController, object("Setting", source.KeyNoEmbedded),
			fmt.Sprintf("The distribution's embedded cloud controller runs beside the cloud's own. It will give new nodes the providerID %s://NAME, "+
				"which cannot be changed, and by which the cloud cannot find them.",
				h.Release.Distro),
			fix))
	}
	if kubelet, runs := h.Process(release.Kubelet); runs && wantsExternal && kubelet.Unread == "" && kubelet.Flag(release.FlagProvider) == "" {
		message := "The kubelet does not get cloud-provider=external, so the cloud controller manager will not give a new node its providerID, addresses or zone."
		if h.ProviderName() == string(AWS) {
			message = "From 1.29.11, 1.30.7 and 1.31.3, cloud-provider-name: aws passes no provider flag.\n" + message
		}
		findings = append(findings, finding.Warning(CodeKubeletNotExternal, componentObject(release.Kubelet, "Flag", release.FlagProvider),
			message, fmt.Sprintf("Add cloud-provider=external to %s.", kubelet.Home)))
	}
	return findings
}

// judgeProviderSkew finds a cluster that is half way from in-tree to external.
func (c *cluster) judgeProviderSkew() []daytwo.Finding {
	var inTree, outside []string
	for _, p := range c.processes {
		if runsInTree(p) {
			inTree = append(inTree, string(p.Component))
		} else if p.Flag(release.FlagProvider) == external {
			outside = append(outside, string(p.Component))
		}
	}
	if len(inTree) == 0 || len(outside) == 0 {
		return nil
	}
	left := "This lists what is left: cloudprovider migrate --upgrade-to VERSION"
	if c.plain() { // migrate is for RKE2 and K3s
		left = "Set cloud-provider=external on the controller managers, install the external cloud controller manager, and then set it on each kubelet."
	}
	return []daytwo.Finding{finding.Warning(CodeProviderSkew, object("Flag", release.FlagProvider),
		fmt.Sprintf("The cloud provider is in-tree on %s, and external on %s. That is valid only during a migration.",
			prose(sorted(inTree)), prose(sorted(outside))),
		"Finish the migration, so that every node has the same provider. "+left)}
}
