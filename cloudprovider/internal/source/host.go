// Package source reads the places where a cluster's flags and gates are written, and works
// out what each component gets from them. It has one reader for each kind of place, and
// judges nothing.
package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
)

// Host is a machine, and what its components are started from.
type Host struct {
	model.Machine
	Settings Settings
	// Sources holds the layers that each key's value comes from.
	Sources  map[string][]string
	Replaced []Replacement
	// Opaque is set for nodes whose settings could not be read.
	Opaque bool
	// Embedded is set if the distribution's own cloud controller manager runs.
	Embedded bool
}

// Likeness is equal for hosts that differ only in name and address.
func (h *Host) Likeness() string {
	parts := []string{fmt.Sprint(h.Release.Minor, h.Release.Patch, h.Release.Distro, h.Server, h.Opaque)}
	for _, key := range slices.Sorted(maps.Keys(h.Settings)) {
		parts = append(parts, "--"+key)
		if key != KeyNodeName && key != KeyExternalIP {
			parts = append(parts, h.Settings[key]...)
		}
	}
	return strings.Join(parts, "\x00")
}
