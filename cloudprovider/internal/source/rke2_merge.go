package source

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// NewHost returns a host of RKE2 or K3s that has no settings yet.
func NewHost(name string, r release.Version, server bool) *Host {
	return &Host{
		Machine:  model.Machine{Names: []string{name}, Release: r, Server: server},
		Settings: Settings{}, layers: map[string][]origin{}, homes: map[string]string{},
	}
}

// origin is a layer, and a key as it is written there.
type origin struct{ layer, key string }

// place says where one item of a key is written.
func (h *Host) place(key string, item int) string {
	if from := h.layers[key]; 0 <= item && item < len(from) {
		return from[item].key + " in " + from[item].layer
	}
	return cmp.Or(h.homes[key], key)
}

// Home says where the value of a key that wins is written, or would be.
func (h *Host) Home(key string) string { return h.place(key, len(h.layers[key])-1) }

// Merge follows pkg/configfilearg/parser.go of K3s, and without appending
// pkg/capr/planner/config.go of Rancher: a key replaces the whole earlier value.
func (h *Host) Merge(layer string, settings Settings, appends bool) {
	for _, written := range slices.Sorted(maps.Keys(settings)) {
		key, plus := strings.CutSuffix(written, "+")
		values := settings[written]
		from := slices.Repeat([]origin{{layer, written}}, len(values))
		switch {
		case plus && appends:
			h.Settings[key], h.layers[key] = slices.Concat(h.Settings[key], values), append(h.layers[key], from...)
		case !plus:
			if lost := lostEntries(key, h.Settings[key], values); len(lost) > 0 {
				r := Replacement{Key: key, By: layer, Lost: lost}
				for _, earlier := range h.layers[key] {
					r.From = append(r.From, earlier.layer)
				}
				h.Replaced = append(h.Replaced, r)
			}
			h.Settings[key], h.layers[key] = values, from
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
