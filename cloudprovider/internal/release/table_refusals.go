package release

import (
	"fmt"
	"math"
	"slices"
)

// GateError is what the binary prints of one gate, or "" if it takes the value.
func (b Binary) GateError(name string, value bool) string {
	switch gate := b.Lookup(GateName, name); {
	case !gate.Known:
		return "unrecognized feature gate: " + name
	case gate.Locked && gate.Default != value:
		return fmt.Sprintf("cannot set feature gate %s to %t, feature is locked to %t", name, value, gate.Default)
	case b.Emulates > 0 && gate.Stage == "alpha" && gate.Added > b.Emulates:
		return fmt.Sprintf("cannot set feature gate %s to %t, feature is PreAlpha at emulated version 1.%d", name, value, b.Emulates)
	}
	return ""
}

// FlagError is what the binary prints of a flag's name, or "" if it knows it.
func (b Binary) FlagError(name string) string {
	if b.Lookup(FlagName, name).Known {
		return ""
	}
	return "unknown flag: --" + name
}

// PluginFlags are the API server's flags that list admission plugins.
var PluginFlags = []string{"enable-admission-plugins", "disable-admission-plugins", "admission-control"}

// PluginError is what the API server prints of a plugin in one of [PluginFlags], or "" if
// it knows it. To disable a plugin that is gone is as fatal as to enable it.
func (b Binary) PluginError(flag, name string) string {
	if b.Lookup(PluginName, name).Known {
		return ""
	}
	return fmt.Sprintf("%s plugin %q is unknown", flag, name)
}

// FirstRefusal returns the first binary that refuses a name, or a gate's value: this one,
// or the newest patch of a later minor. The value counts only for a gate.
func (b Binary) FirstRefusal(kind NameKind, name string, value bool) (first Binary, found bool) {
	for last := max(b.Minor, NewestInTable()); b.Minor <= last; b.Minor, b.Patch = b.Minor+1, math.MaxInt32 {
		if entry := b.Lookup(kind, name); !entry.Known || entry.Locked && entry.Default != value {
			return b, true
		}
	}
	return Binary{}, false
}

// GateIsOn returns a gate's value, given those that are set. AllAlpha and AllBeta
// stand for every gate of their stage that is not set by name.
func (b Binary) GateIsOn(name string, set map[string]bool) bool {
	gate := b.Lookup(GateName, name)
	if !gate.Known {
		return gate.Default
	}
	if value, found := set[name]; found && !gate.Locked {
		return value
	}
	if value, found := set[stageGate(gate.Stage)]; found {
		return value
	}
	return gate.Default
}

func stageGate(stage string) string {
	switch stage {
	case "alpha":
		return "AllAlpha"
	case "beta":
		return "AllBeta"
	}
	return "\x00"
}

// UnmetNeed is a gate that is on, by default or not, while gates that it needs are off.
type UnmetNeed struct {
	Gate string
	Off  []string
	// Error is what the binary prints.
	Error string
}

// UnmetNeeds lists the gates that keep the binary from starting, given those that are set.
func (b Binary) UnmetNeeds(set map[string]bool) (unmet []UnmetNeed) {
	if len(set) == 0 {
		return nil
	}
	for _, gate := range b.Entries(GateName) {
		off := slices.DeleteFunc(slices.Clone(gate.Needs), func(need string) bool { return b.GateIsOn(need, set) })
		if len(off) > 0 && b.GateIsOn(gate.Name, set) {
			unmet = append(unmet, UnmetNeed{gate.Name, off, fmt.Sprintf("%s is enabled, but depends on features that are disabled: %v", gate.Name, off)})
		}
	}
	return unmet
}

// TakenByRKE2 reports whether RKE2 removes the flag before it starts the component, which
// then cannot refuse it. K3s removes none.
func (b Binary) TakenByRKE2(flag string) bool {
	switch b.Component {
	case "kube-apiserver": // APIServer in pkg/executor/staticpod/staticpod.go of rancher/rke2
		return flag == "advertise-port" || flag == "basic-auth-file"
	case "kubelet": // klog's flags, from v1.26.2: ExtractFromArgs in pkg/logging/logging.go
		return (b.Minor > 26 || b.Minor == 26 && b.Patch >= 2) && slices.Contains([]string{
			"add-dir-header", "alsologtostderr", "log-backtrace-at", "log-dir", "log-file", "log-file-max-size",
			"logtostderr", "one-output", "skip-headers", "skip-log-headers", "stderrthreshold",
		}, b.Lookup(FlagName, flag).Name)
	}
	return false
}
