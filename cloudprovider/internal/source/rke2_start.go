package source

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Bundled maps the values of cloud-provider-name that turn on RKE2's own charts
// to whether those include a cloud controller manager.
var Bundled = map[string]bool{"rancher-vsphere": true, "harvester": true, "ovirt": false}

// ProviderName is cloud-provider-name, which K3s does not have.
func (h *Host) ProviderName() string {
	if h.Release.Distro == release.K3s {
		return ""
	}
	return h.Settings.Text(KeyProviderName)
}

// PassedProvider is what RKE2 makes of cloud-provider-name.
func (h *Host) PassedProvider() string {
	name := h.ProviderName()
	if _, isBundled := Bundled[name]; isBundled && h.Release.Has(BundlesVSphere) {
		return release.External
	}
	if name == "aws" && h.Release.Has(AWSOnlyNamesNode) {
		return ""
	}
	return name
}

// wouldEmbed reports whether a server with these settings runs the
// distribution's own cloud controller manager.
func (h *Host) wouldEmbed() bool {
	name := h.ProviderName()
	return !h.Settings.On(KeyNoEmbedded) && !Bundled[name] && (name == "" || h.Release.Has(embeddedStaysOn))
}

// startFromSettings lets agents learn from the servers whether the embedded controller
// runs. Without one in sight, the servers are taken to be set up like the agent.
func startFromSettings(hosts []*Host) {
	servers := slices.DeleteFunc(slices.Clone(hosts), func(h *Host) bool { return !h.Server || h.Opaque })
	embedded := slices.ContainsFunc(servers, (*Host).wouldEmbed)
	for _, h := range hosts {
		h.Embedded = embedded
		if h.Server || len(servers) == 0 {
			h.Embedded = h.wouldEmbed() && !h.Opaque
		}
		for _, c := range release.Components {
			if (h.Server || c.OnAgents()) && !h.Settings.On(DisableKeys[c]) {
				h.Processes = append(h.Processes, h.start(c))
			}
		}
	}
}

// Entries returns the arguments that the settings give a component.
func (h *Host) Entries(c release.Component) (entries []Entry) {
	for _, key := range ArgKeys(c, h.Release.Distro) {
		for i, text := range h.Settings[key] {
			entry := ParseEntry(text)
			entry.place = h.place(key, i)
			entries = append(entries, entry)
		}
	}
	return entries
}

// ArgKeys lists the settings that hold a component's arguments.
func ArgKeys(c release.Component, distro release.Distribution) []string {
	if c == release.ControllerManager && distro == release.K3s {
		return []string{ArgKey(c), KeyOldManagerArg}
	}
	return []string{ArgKey(c)}
}

func (h *Host) start(c release.Component) model.Process {
	p := model.Process{Component: c, Release: h.Release, Home: cmp.Or(h.homes[ArgKey(c)], ArgKey(c))}
	if h.Opaque {
		p.Unread = "there is no readable node-args annotation; check the node's configuration files"
	}
	// RKE2 puts these first, so that everything after them wins: staticpod.go.
	if name := h.PassedProvider(); name != "" {
		for _, a := range []model.Arg{
			{Name: release.FlagProvider, Value: name, Place: h.Home(KeyProviderName)},
			{Name: release.FlagCloudConfig, Value: h.Settings.Text(KeyProviderConfig), Place: h.Home(KeyProviderConfig)},
		} {
			if c.Takes(a.Name, h.Release) {
				p.Args = append(p.Args, a)
			}
		}
	}
	var own []model.Arg // the user's entries can replace these
	if gate := OwnGate(c, h.Release, h.Embedded); gate != "" && !h.Opaque {
		own = append(own, model.Arg{Name: release.FlagGates, Value: gate + "=true"})
	}
	if c == release.Kubelet && h.Embedded {
		own = append(own, model.Arg{Name: release.FlagProvider, Value: release.External})
	}
	p.Args = append(p.Args, combineArgs(own, h.Entries(c), h.Release)...)
	return p
}

// OwnGate is the gate that the distribution turns on where Kubernetes does not.
func OwnGate(c release.Component, r release.Version, embedded bool) string {
	name := ""
	if (c == release.APIServer || c == release.ControllerManager) && r.Minor >= 23 {
		name = release.GateJobTracking
	} else if c == release.Kubelet && embedded && r.Has(dualStackGate) {
		name = release.GateDualStack
	}
	if name == "" || !r.Distro.RKE2OrK3s() || release.Gate(name).OnByDefault(r) {
		return ""
	}
	return name
}
