package model

import (
	"slices"
	"strconv"
	"strings"
)

// GateSetting is one name=value of a feature-gates flag.
type GateSetting struct {
	// Written is the whole of it, as it stands between the commas.
	Written     string
	Name, Value string
	// Prefixed is set for "kube:name".
	Prefixed, HasValue bool
	// Place is that of its flag.
	Place string
}

// ParseGates splits a flag's value as component-base's featuregate does.
func ParseGates(value string) []GateSetting {
	var gates []GateSetting
	for written := range strings.SplitSeq(value, ",") {
		if written == "" {
			continue
		}
		g := GateSetting{Written: written}
		g.Name, g.Value, g.HasValue = strings.Cut(written, "=")
		g.Name, g.Prefixed = strings.CutPrefix(strings.TrimSpace(g.Name), "kube:")
		g.Value = strings.TrimSpace(g.Value)
		gates = append(gates, g)
	}
	return gates
}

// HasGate reports whether one of the settings is of that gate.
func HasGate(gates []GateSetting, name string) bool {
	return slices.ContainsFunc(gates, func(g GateSetting) bool { return g.Name == name })
}

// Enabled reads the value as the binaries do.
func (g GateSetting) Enabled() (value, valid bool) {
	value, err := strconv.ParseBool(g.Value)
	return value, err == nil
}
