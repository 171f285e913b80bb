package cloudprovider

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/finding"
)

// refusal is a reason why a component exits at once, in the binary's own words.
func refusal(p model.Process, code daytwo.Code, kind, name, says, fix string) daytwo.Finding {
	return finding.Blocker(code, componentObject(p.Component, kind, name), fmt.Sprintf("%s does not start: %s", p.Component, says), fix)
}

// judgeStart returns every reason, among its gates, flags and admission plugins, why
// the process would not start.
func judgeStart(p model.Process) []daytwo.Finding {
	findings := slices.Concat(judgeGateSyntax(p), judgeGateNeeds(p), judgePluginOverlap(p), judgeRuntime(p), judgeProvider(p))
	for _, r := range refusedNames(p) {
		f := refusal(p, r.code, objectKinds[r.kind], r.name, r.says, r.fix())
		if r.entry.Added == 0 && p.Release.Minor > release.NewestMinor {
			f.Severity = daytwo.Warning
			f.Message = fmt.Sprintf("Unless the name is newer than %s, %s", release.MinorText(release.NewestMinor), f.Message)
		}
		findings = append(findings, f)
	}
	return findings
}

var objectKinds = map[release.NameKind]string{
	release.GateName: "FeatureGate", release.FlagName: "Flag", release.PluginName: "AdmissionPlugin",
}

// refusedName is a gate, a flag or an admission plugin that a binary does not take.
type refusedName struct {
	binary      release.Binary
	kind        release.NameKind
	name, place string
	// value is a flag's.
	value string
	// on is a gate's value, or whether a plugin is enabled.
	on    bool
	entry release.Entry
	code  daytwo.Code
	says  string
}

func refusedNames(p model.Process) (refused []refusedName) {
	b := p.Binary()
	add := func(kind release.NameKind, code daytwo.Code, name, place string, on bool, says string) {
		if says != "" && !model.HasVariable(name) {
			refused = append(refused, refusedName{b, kind, name, place, p.Flag(name), on, b.Lookup(kind, name), code, says})
		}
	}
	for _, a := range p.Args {
		if a.Place == "" || p.Component.TakesOnWindows(a.Name) || p.Release.Distro == release.RKE2 && b.TakenByRKE2(a.Name) {
			continue
		}
		name := a.Name
		if first, _, spaced := strings.Cut(strings.Join(strings.Fields(name), " "), " "); spaced {
			name = first + " VALUE" // the value may be a secret
		}
		add(release.FlagName, CodeUnknownFlag, name, a.Place, true, b.FlagError(name))
		for _, plugin := range p.Plugins(a) {
			add(release.PluginName, CodeUnknownAdmissionPlugin, plugin, a.Place, a.Name != release.FlagDisablePlugins, b.PluginError(a.Name, plugin))
		}
	}
	for _, round := range gateRounds(p) {
		for i, g := range round {
			on, valid := g.Enabled()
			switch known := b.Lookup(release.GateName, g.Name).Known; {
			case g.Place == "" || gateSyntaxError(p, g) != "":
			case !known:
				add(release.GateName, CodeUnknownGate, g.Name, g.Place, on, b.GateError(g.Name, on))
			case valid && !model.HasGate(round[i+1:], g.Name):
				add(release.GateName, CodeLockedGate, g.Name, g.Place, on, b.GateError(g.Name, on))
			}
		}
	}
	return refused
}

// componentGates is the minor from which the control plane takes "kube:" before
// a gate, and judges a gate only by its last value.
const componentGates = 31

// gateRounds returns the gates as the binary checks them: each flag by itself on
// the old control plane, else all at once. In a round, a gate's last value counts.
func gateRounds(p model.Process) [][]model.GateSetting {
	if p.Component.OnAgents() || p.Release.Minor >= componentGates {
		return [][]model.GateSetting{p.Gates()}
	}
	var rounds [][]model.GateSetting
	for _, a := range p.Args {
		rounds = append(rounds, a.Gates())
	}
	return rounds
}

// gateSyntaxError is what the binary says of a gate before it looks the name up, or nothing.
func gateSyntaxError(p model.Process, g model.GateSetting) string {
	_, err := strconv.ParseBool(g.Value)
	switch onNodes := p.Component.OnAgents(); {
	case model.HasVariable(g.Written):
	case !g.HasValue && onNodes:
		return "malformed pair, expect string=bool"
	case !g.HasValue:
		return "missing bool value for " + g.Name
	case err != nil && onNodes:
		return fmt.Sprintf("invalid value of %s: %s, err: %v", g.Name, g.Value, err)
	case err != nil:
		return fmt.Sprintf("invalid value of %s=%s, err: %v", g.Name, g.Value, err)
	case g.Prefixed && (onNodes || p.Release.Minor < componentGates):
		return "unrecognized feature gate: kube:" + g.Name
	}
	return ""
}

func judgeGateSyntax(p model.Process) []daytwo.Finding {
	const unprefix = "Remove the kube: prefix in %s."
	var findings []daytwo.Finding
	gates := p.Gates()
	mixed := !p.Component.OnAgents() && p.Release.Minor >= componentGates &&
		slices.ContainsFunc(gates, func(g model.GateSetting) bool { return !g.Prefixed && !model.HasVariable(g.Name) })
	for _, g := range gates {
		// With a bad gate as well, the binary prints either error, by chance.
		if mixed && g.Prefixed {
			findings = append(findings, refusal(p, CodeMalformedGate, "Flag", release.FlagGates,
				"set kube feature gates with default empty prefix or kube: prefix consistently, do not mix use", fmt.Sprintf(unprefix, g.Place)))
		}
		if says := gateSyntaxError(p, g); says != "" {
			code, fix := CodeMalformedGate, "Write NAME=true or NAME=false in %s."
			if _, valid := g.Enabled(); valid {
				code, fix = CodeUnknownGate, unprefix
			}
			findings = append(findings, refusal(p, code, "FeatureGate", g.Name, says, fmt.Sprintf(fix, g.Place)))
		}
	}
	return findings
}

// gatesUnknown reports whether a variable stands for a gate or its value.
func gatesUnknown(p model.Process) bool {
	return slices.ContainsFunc(p.Gates(), func(g model.GateSetting) bool { return model.HasVariable(g.Written) })
}

// judgeGateNeeds finds gates that are on while a gate that they depend on is off.
func judgeGateNeeds(p model.Process) (findings []daytwo.Finding) {
	gates := p.Gates()
	if p.Unread != "" || gatesUnknown(p) {
		return nil // what is out of sight may meet the need
	}
	for _, need := range p.Binary().UnmetNeeds(p.GateValues()) {
		cause := slices.IndexFunc(gates, func(g model.GateSetting) bool { return g.Name == need.Gate || slices.Contains(need.Off, g.Name) })
		findings = append(findings, refusal(p, CodeGateDependency, "FeatureGate", need.Gate, need.Error,
			fmt.Sprintf("In %s, set %s to true, or %s to false.", cmp.Or(gates[max(cause, 0)].Place, p.Home), prose(need.Off), need.Gate)))
	}
	return findings
}

// judgeRuntime follows the kubelet's ValidateKubeletFlags: the flag outlived its value by three minors.
func judgeRuntime(p model.Process) []daytwo.Finding {
	a := p.Last(release.FlagRuntime)
	if a.Value != "docker" || p.Release.Minor < release.DockerRemoved || !p.Component.Takes(a.Name, p.Release) {
		return nil
	}
	return []daytwo.Finding{refusal(p, CodeSettingRefused, objectKinds[release.FlagName], a.Name,
		`unsupported CRI runtime: "docker", only "remote" is currently supported`,
		fmt.Sprintf("Move the node to containerd or cri-dockerd first. Then write remote in %s, and set container-runtime-endpoint.", a.Place))}
}

// judgePluginOverlap follows AdmissionOptions.Validate of k8s.io/apiserver.
func judgePluginOverlap(p model.Process) (findings []daytwo.Finding) {
	for _, off := range p.Args {
		for _, plugin := range p.Plugins(off) {
			enables := func(a model.Arg) bool {
				return a.Name == release.FlagEnablePlugins && slices.Contains(p.Plugins(a), plugin)
			}
			if off.Name == release.FlagDisablePlugins && slices.ContainsFunc(p.Args, enables) {
				findings = append(findings, refusal(p, CodeSettingRefused, objectKinds[release.PluginName], plugin,
					fmt.Sprintf("[%s] in %s and %s overlapped", plugin, release.FlagEnablePlugins, off.Name),
					fmt.Sprintf("Take it out of one of the two, in %s.", off.Place)))
			}
		}
	}
	return findings
}
