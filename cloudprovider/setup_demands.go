package cloudprovider

import (
	"slices"

	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

func gateWants(on []release.Component, gate, value string) []want {
	wants := make([]want, len(on))
	for i, c := range on {
		wants[i] = want{component: c, gate: gate, value: value}
	}
	return wants
}

func is(value string) func(string) bool { return func(v string) bool { return v == value } }

// entries returns what any layer gives a component, even if it reaches no node.
func (d declared) entries(c release.Component) (entries []string) {
	for _, layer := range d.Layers {
		for _, key := range source.ArgKeys(c, d.release.Distro) {
			entries = slices.Concat(entries, layer.Settings[key], layer.Settings[key+"+"])
		}
	}
	return entries
}

// expiredWants removes the gates and flags that the release refuses: the cloud's and the
// distribution's own, or else all, admission plugins too. A misspelt name is the user's to correct.
func (d declared) expiredWants(r release.Version, all bool) (wants []want) {
	for _, c := range release.Components {
		for _, entry := range d.entries(c) {
			e := source.ParseEntry(entry)
			p := model.Process{Component: c, Release: r, Args: []model.Arg{{Name: e.Name, Value: e.Value, Place: source.ArgKey(c)}}}
			for _, refused := range refusedNames(p) {
				switch name := refused.name; {
				case refused.kind == release.FlagName && release.IsCloudFlag(name):
					wants = append(wants, want{component: c, flag: name})
				case refused.entry.Added == 0 && !concernsCloud(name), !all && !concernsCloud(name):
				case refused.kind == release.GateName:
					// A value that is neither true nor false is the user's to correct too.
					wants = append(wants, want{component: c, gate: name, keep: func(v string) bool {
						return v != "true" && v != "false" || refused.binary.GateError(name, v == "true") == ""
					}})
				case refused.kind == release.PluginName:
					wants = append(wants, want{component: c, flag: e.Name, plugin: name})
				default:
					wants = append(wants, want{component: c, flag: name})
				}
			}
		}
	}
	return wants
}

// concernsCloud also holds for the gates that RKE2 and K3s set by themselves, which an edit may have repeated.
func concernsCloud(gate string) bool {
	_, found := catalog.GateNamed(gate)
	return found || gate == release.GateJobTracking || gate == release.GateDualStack
}

// csiWants turns a plugin's CSI migration on, with a gate only where that is not the default.
func csiWants(p catalog.Plugin, on []release.Component, r release.Version) []want {
	var wants []want
	for _, c := range on {
		w := want{component: c, gate: p.Gate()}
		if !p.Life().OnByDefault(r) && slices.Contains(release.StorageComponents, c) {
			w.value = "true"
		}
		wants = append(wants, w, want{component: c, gate: release.GateMigration, keep: is("true")})
	}
	return wants
}

// inTreeWants keeps a plugin's volumes in-tree on a release that allows it.
func inTreeWants(p catalog.Plugin, r release.Version) []want {
	var wants []want
	for _, gate := range p.RemovalGates() {
		for _, c := range release.Components {
			wants = append(wants, want{component: c, gate: gate, keep: is("false")})
		}
	}
	for _, c := range release.StorageComponents {
		w := want{component: c, gate: p.Gate(), keep: is("false")}
		if p.Life().OnByDefault(r) {
			w.value = "false"
		}
		wants = append(wants, w)
	}
	return wants
}

// inTreeProviderWants runs the cloud's own provider in every component.
func inTreeProviderWants(cloud Cloud, h *source.Host, cloudConfig string) []want {
	wants := []want{{key: source.KeyProviderName, value: string(cloud)}, {key: source.KeyNoEmbedded, value: "true"}}
	if cloudConfig != "" {
		wants = append(wants, want{key: source.KeyProviderConfig, value: cloudConfig})
	}
	for _, c := range release.ProviderComponents {
		wants = append(wants, want{component: c, flag: release.FlagProvider, keep: is(string(cloud))})
	}
	if h.Release.Minor >= catalog.ProvidersOff {
		return slices.Concat(wants,
			gateWants(release.ProviderComponents, release.GateNoProviders, "false"), gateWants(release.ProviderComponents, release.GateNoLogins, "false"))
	}
	for _, c := range release.ProviderComponents {
		wants = append(wants, want{component: c, gate: release.GateNoProviders, keep: is("false")})
	}
	return wants
}

// externalName chooses cloud-provider-name for an external provider. With none,
// or with "aws", the components are told one by one.
//
// On AWS the name also decides what the node is called, and a node that comes back
// under another name is a new node. So "aws" stays for as long as nothing else can
// name it. Rancher passes only the keys in its metadata, so there it stays for good.
func externalName(cloud Cloud, h *source.Host, byRancher bool) string {
	now, named := h.ProviderName(), h.Settings.Text(source.KeyNodeName) != ""
	renames := h.Release.Has(source.AWSOnlyNamesNode)
	switch {
	case h.Release.Distro == release.K3s, now == "" && (asksForExternal(h) || len(h.Settings[source.KeyExternalIP]) > 0):
		return ""
	case cloud == VSphere && h.Release.Has(source.BundlesVSphere) && (now == "" || now == "rancher-vsphere"):
		return "rancher-vsphere"
	case cloud == AWS && now == string(AWS) && (renames && byRancher || !renames && !named):
		return now
	case cloud == AWS && now == "" && byRancher && !named:
		return string(AWS)
	default:
		return external
	}
}

// externalWants hands the cloud to an external cloud controller manager.
func externalWants(cloud Cloud, h *source.Host, byRancher bool) []want {
	name, now := externalName(cloud, h, byRancher), h.ProviderName()
	var wants []want
	// This comes first, so that a run that stops half way renames no node.
	if cloud == AWS && name == external && h.Release.Has(source.AWSOnlyNamesNode) &&
		(now == string(AWS) || now == "" && h.Settings.Text(source.KeyNodeName) == "") {
		wants = append(wants, want{key: source.KeyMetadataName, value: "true"})
	}
	if name != "" {
		wants = append(wants, want{key: source.KeyProviderName, value: name})
	}
	wants = append(wants, want{key: source.KeyNoEmbedded, value: "true"})
	if h.Release.Distro == release.K3s {
		wants = append(wants, want{key: source.KeyDisable, value: "servicelb"}) // it would answer for the cloud's load balancers
	}
	for _, c := range release.ProviderComponents {
		w := want{component: c, flag: release.FlagProvider, keep: is(external)}
		passesAWS := name == string(AWS) && !h.Release.Has(source.AWSOnlyNamesNode)
		if passesAWS || c == release.Kubelet && name == "" || c != release.APIServer && name == string(AWS) {
			w.value = external
		}
		wants = append(wants, w, want{component: c, gate: release.GateNoProviders, keep: is("true")})
		if c != release.Kubelet || Cloud(now).inTree(h.Release) {
			wants = append(wants, want{component: c, gate: release.GateNoLogins, keep: is("true")})
		}
	}
	return append(wants,
		want{component: release.ControllerManager, flag: release.FlagVolumePlugin}, want{component: release.ControllerManager, flag: release.FlagLeaderMigration})
}
