package cloudprovider

import (
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

// otherMigrationGates are real, and look like ours.
var otherMigrationGates = []string{"CSIMigrationRBD", "CSIMigrationPortworx"}

// intendedGate returns the gate that an unknown name is a slip for, if any.
func intendedGate(name string) string {
	if slices.Contains(otherMigrationGates, name) {
		return ""
	}
	names := make([]string, len(release.GateTable))
	for i, g := range release.GateTable {
		names[i] = g.Name
	}
	if strings.HasPrefix(strings.ToLower(name), strings.ToLower(release.GateMigration)) && len(name) < len(release.GateMigration)+20 {
		// No other gate starts so. Of CSIMigrationAzure, the likeliest is one that it begins.
		i := slices.IndexFunc(names, func(known string) bool { return strings.HasPrefix(strings.ToLower(known), strings.ToLower(name)) })
		if i >= 0 {
			return names[i]
		}
		return release.Nearest(name, names, len(name))
	}
	return release.Nearest(name, names, 2)
}

// intendedFlag returns the flag that an unknown name is a slip for, if any.
func intendedFlag(name string) string {
	first, _, _ := strings.Cut(strings.TrimLeft(name, " -"), " ")
	if release.IsJudgedGate(first) {
		return release.FlagGates
	}
	if first == source.KeyProviderName {
		return release.FlagProvider
	}
	names := []string{release.FlagGates}
	for _, f := range release.FlagTable {
		names = append(names, f.Name)
	}
	return release.Nearest(first, names, 2)
}
