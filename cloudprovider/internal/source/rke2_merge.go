package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// NewHost returns a host of RKE2 or K3s that has no settings yet.
func NewHost(name string, r release.Version, server bool) *Host {
	return &Host{Machine: model.Machine{Names: []string{name}, Release: r, Server: server}, Settings: Settings{}, Sources: map[string][]string{}}
}

// Merge follows pkg/configfilearg/parser.go of K3s, and without appending
// pkg/capr/planner/config.go of Rancher: a key replaces the whole earlier value.
func (h *Host) Merge(layer string, settings Settings, appends bool) {
	for _, written := range slices.Sorted(maps.Keys(settings)) {
		key, plus := strings.CutSuffix(written, "+")
		values := settings[written]
		switch {
		case plus && appends:
			h.Settings[key], h.Sources[key] = slices.Concat(h.Settings[key], values), append(h.Sources[key], layer)
		case !plus:
			if lost := lostEntries(key, h.Settings[key], values); len(lost) > 0 {
				h.Replaced = append(h.Replaced, Replacement{Key: key, By: layer, From: h.Sources[key], Lost: lost})
			}
			h.Settings[key], h.Sources[key] = values, []string{layer}
		}
	}
}

// Replacement records that a layer's list took the place of an earlier one.
type Replacement struct {
	Key, By    string
	From, Lost []string
}

// lostEntries names the flags and gates of before that after does not set.
func lostEntries(key string, before, after []string) []string {
	if !IsArgKey(key) {
		return nil
	}
	kept := EntryNames(after)
	return slices.DeleteFunc(EntryNames(before), func(name string) bool { return slices.Contains(kept, name) })
}

// EntryNames lists the flags and gates that the entries set, each once.
func EntryNames(entries []string) []string {
	var names []string
	for _, entry := range entries {
		a := ParseEntry(entry)
		if a.Name != release.FlagGates {
			names = append(names, a.Name)
			continue
		}
		for _, g := range model.ParseGates(a.Value) {
			names = append(names, g.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
