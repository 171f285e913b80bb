package cloudprovider

import (
	"fmt"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// noProviderRegistry is the minor from which every provider name gets the same answer.
const noProviderRegistry = 33

func judgeProvider(p model.Process) []daytwo.Finding {
	if !p.Component.Takes(release.FlagProvider, p.Release) {
		return nil
	}
	name, flag := p.Flag(release.FlagProvider), release.FlagProvider
	if volumes := p.Flag(release.FlagVolumePlugin); name == external && volumes != "" && p.Component == release.ControllerManager {
		if Cloud(volumes).inTree(p.Release) || p.Release.Minor >= noProviderRegistry {
			return nil
		}
		name, flag = volumes, release.FlagVolumePlugin
	}
	says := providerErrors(p, name)
	if len(says) == 0 || model.HasVariable(name) || gatesUnknown(p) && (name == external || Cloud(name).inTree(p.Release)) {
		return nil
	}
	cloud, code, fix := Cloud(name), CodeProviderUnavailable, "Move to an external cloud controller manager."
	switch {
	case flag == release.FlagVolumePlugin:
		fix = "Move the volumes to CSI, and remove this flag."
	case name == external:
		code, fix = CodeProviderGateConflict, fmt.Sprintf("Remove the gates %s and %s in the same restart that makes the provider external.", release.GateNoProviders, release.GateNoLogins)
	case cloud.inTree(p.Release):
		code = CodeProviderGateConflict
		fix += fmt.Sprintf("\nOr set %s=false and %s=false on %s.", release.GateNoProviders, release.GateNoLogins, prose(texts(release.ProviderComponents)))
	case p.Release.Distro == release.K3s:
		fix += " K3s has no in-tree provider."
	case cloud.known():
		fix += fmt.Sprintf(" Do so by %s, the last version with the in-tree provider.", release.MinorText(cloud.provider().Removed-1))
	default:
		fix = "Write external, or the name of an in-tree provider in lower case: " + cloudChoices + "."
	}
	if code == CodeProviderUnavailable && flag != release.FlagVolumePlugin && cloud.known() && p.Release.Distro == release.Plain {
		fix += "\nThe order of the steps is in docs/cloudprovider.md, under \"On kubeadm or Cluster API\"."
	}
	if place := p.Last(flag).Place; place != "" {
		fix += fmt.Sprintf("\nThe provider is set by %s.", place)
	}
	return []daytwo.Finding{refusal(p, code, "Flag", flag, strings.Join(says, ", "), fix)}
}

// providerErrors holds what each binary answers to --cloud-provider=name.
func providerErrors(p model.Process, name string) []string {
	switch {
	case name == "":
		return nil
	case p.Component == release.APIServer:
		return apiServerProviderErrors(p, name)
	case name == external:
		return nil
	case p.Release.Minor >= noProviderRegistry || Cloud(name).inTree(p.Release) && p.Enabled(release.GateNoProviders):
		return []string{fmt.Sprintf("cloud provider %q was specified, but built-in cloud providers are disabled", name)}
	case Cloud(name).inTree(p.Release):
		return nil
	case p.Component == release.ControllerManager:
		return []string{fmt.Sprintf("cloud provider could not be initialized: unknown cloud provider %q", name)}
	default:
		return []string{fmt.Sprintf("unknown cloud provider %q", name)}
	}
}

// apiServerProviderErrors follows pkg/kubeapiserver/options/cloudprovider.go,
// whose list of names outlived the last provider by two minors.
func apiServerProviderErrors(p model.Process, name string) []string {
	if p.Release.Minor < catalog.ProvidersOff {
		return nil
	}
	if cloud := Cloud(name); name != external && cloud != GCE && p.Release.Minor >= cloud.provider().Removed {
		return []string{"unknown --cloud-provider: " + name}
	}
	var says []string
	for _, gate := range []string{release.GateNoProviders, release.GateNoLogins} {
		if want := name == external; p.Enabled(gate) != want {
			says = append(says, fmt.Sprintf("when using --cloud-provider set to '%s', please set %s feature to %t", name, gate, want))
		}
	}
	return says
}
