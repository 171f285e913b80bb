package cloudprovider

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

const (
	// componentGates is the minor from which the control plane takes "kube:" before
	// a gate, and judges a gate only by its last value.
	componentGates = 31
	// noProviderRegistry is the minor from which every provider name gets the same answer.
	noProviderRegistry = 33
)

// refusal is a reason why a component exits at once, in the binary's own words.
func refusal(p model.Process, code daytwo.Code, kind, name, says, fix string) daytwo.Finding {
	return finding.Blocker(code, componentObject(p.Component, kind, name), fmt.Sprintf("%s does not start: %s", p.Component, says), fix)
}

// judgeStart returns every reason, among the cloud's gates and flags, why the
// process would not start.
func judgeStart(h *source.Host, p model.Process) []daytwo.Finding {
	where := source.ArgKey(p.Component)
	if sources := h.Sources[where]; len(sources) > 0 {
		where += " in " + prose(sorted(sources))
	}
	return slices.Concat(judgeFlags(p, where), judgeGates(p, where), judgeProvider(p))
}

func judgeFlags(p model.Process, where string) []daytwo.Finding {
	var findings []daytwo.Finding
	for _, a := range p.Args {
		name, _, _ := strings.Cut(a.Name, " "+source.Hidden)
		fix := fmt.Sprintf("Remove it from %s.", where)
		if release.IsCloudFlag(a.Name) {
			if p.Component.Takes(a.Name, p.Release) {
				continue
			}
		} else if intended := intendedFlag(a.Name); intended != "" {
			fix = fmt.Sprintf("Write %s=VALUE in %s.", intended, where)
		} else if strings.TrimRight(a.Name, "+-") != a.Name {
			fix = fmt.Sprintf("Write %s=VALUE in %s: += and -= need 1.23.6.", strings.TrimRight(a.Name, "+-"), where)
		} else {
			continue
		}
		findings = append(findings, refusal(p, CodeUnknownFlag, "Flag", name, "unknown flag: --"+name, fix))
	}
	return findings
}

// gateRounds returns the gates as the binary checks them: each flag by itself on
// the old control plane, else all at once. In a round, a gate's last value counts.
func gateRounds(p model.Process) [][]model.GateSetting {
	if p.Component == release.Kubelet || p.Component == release.Proxy || p.Release.Minor >= componentGates {
		return [][]model.GateSetting{p.Gates()}
	}
	var rounds [][]model.GateSetting
	for _, a := range p.Args {
		if a.Name == release.FlagGates {
			rounds = append(rounds, model.ParseGates(a.Value))
		}
	}
	return rounds
}

func judgeGates(p model.Process, where string) []daytwo.Finding {
	var findings []daytwo.Finding
	has := func(prefixed bool) bool {
		return slices.ContainsFunc(p.Gates(), func(g model.GateSetting) bool { return g.Prefixed == prefixed })
	}
	// With a bad gate as well, the binary prints either error, by chance.
	if !p.Component.OnAgents() && p.Release.Minor >= componentGates && has(true) && has(false) {
		findings = append(findings, refusal(p, CodeMalformedGate, "Flag", release.FlagGates,
			"set kube feature gates with default empty prefix or kube: prefix consistently, do not mix use",
			fmt.Sprintf("Remove the kube: prefix in %s.", where)))
	}
	for _, round := range gateRounds(p) {
		for i, g := range round {
			overridden := model.HasGate(round[i+1:], g.Name)
			if code, says, fix := judgeGate(p, g, overridden); code != "" {
				findings = append(findings, refusal(p, code, "FeatureGate", g.Name, says, fmt.Sprintf(fix, where)))
			}
		}
	}
	return findings
}

// judgeGate returns no code for a gate that passes. The fix has a %s for the place.
func judgeGate(p model.Process, g model.GateSetting, overridden bool) (code daytwo.Code, says, fix string) {
	life, known := release.LifeOf(g.Name), release.IsJudgedGate(g.Name)
	value, err := strconv.ParseBool(g.Value)
	onNodes := p.Component.OnAgents()
	const unrecognised, malformed = "unrecognized feature gate: ", "Write NAME=true or NAME=false in %s."
	switch {
	case !g.HasValue && onNodes:
		return CodeMalformedGate, "malformed pair, expect string=bool", malformed
	case !g.HasValue:
		return CodeMalformedGate, "missing bool value for " + g.Name, malformed
	case err != nil && onNodes:
		return CodeMalformedGate, fmt.Sprintf("invalid value of %s: %s, err: %v", g.Name, g.Value, err), malformed
	case err != nil:
		return CodeMalformedGate, fmt.Sprintf("invalid value of %s=%s, err: %v", g.Name, g.Value, err), malformed
	case g.Prefixed && (onNodes || p.Release.Minor < componentGates):
		return CodeUnknownGate, unrecognised + "kube:" + g.Name, "Remove the kube: prefix in %s."
	case !known && intendedGate(g.Name) != "":
		return CodeUnknownGate, unrecognised + g.Name, "Correct the name in %s. The nearest is " + intendedGate(g.Name) + "."
	case known && !life.Recognised(p.Release, p.Component):
		return CodeUnknownGate, unrecognised + g.Name, "Remove it from %s."
	case known && !overridden && !life.Accepts(p.Release, p.Component, value):
		fix = "Remove it from %s."
		if life.Cloud != "" || g.Name == release.GateMigration {
			fix += fmt.Sprintf(" Volumes then need the CSI driver: move them by %s, before the upgrade.", release.MinorText(life.Locked-1))
		}
		return CodeLockedGate, fmt.Sprintf("cannot set feature gate %s to false, feature is locked to true", g.Name), fix
	}
	return "", "", ""
}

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
	if len(says) == 0 {
		return nil
	}
	cloud, code, fix := Cloud(name), CodeProviderUnavailable, "Move to an external cloud controller manager."
	switch {
	case flag == release.FlagVolumePlugin:
		fix = "Move the volumes to CSI, and remove this flag."
	case name == external:
		code, fix = CodeProviderGateConflict, "Remove both Disable gates in the same restart that makes the provider external."
	case cloud.inTree(p.Release):
		code = CodeProviderGateConflict
		fix += fmt.Sprintf("\nOr set %s=false and %s=false on %s.", release.GateNoProviders, release.GateNoLogins, prose(texts(release.ProviderComponents)))
	case p.Release.Distro == release.K3s:
		fix += " K3s has no in-tree provider."
	case cloud.known():
		fix += fmt.Sprintf(" Do so by %s, the last version with the in-tree provider.", release.MinorText(cloud.provider().Removed-1))
	default:
		fix = "The provider is external, or an in-tree one in lower case: " + cloudChoices + "."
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
