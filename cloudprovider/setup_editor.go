package cloudprovider

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

// want is a demand on every node's effective settings.
type want struct {
	// It is about a gate of a component, a flag of a component, or a key.
	component       release.Component
	gate, flag, key string
	// plugin is set if that admission plugin must leave the flag's list.
	plugin string
	// value is what it must be. Empty means that it must not be given.
	value string
	// keep spares the values that would otherwise be removed.
	keep func(value string) bool
}

func (w want) spares(value string) bool {
	return w.value == value || w.keep != nil && w.keep(value)
}

// revision is an entry as it was and as it is to be. Empty means that there is none.
type revision struct{ old, new string }

// list is one layer's list, while it is edited.
type list struct {
	layer   int
	key     string
	entries []revision
}

func (l *list) add(entry string) {
	l.entries = append(l.entries, revision{new: entry})
}

// editor turns wants into the smallest edit of a configuration.
type editor struct {
	declared
	// dropIn is the layer that takes whatever is new, or 0 for none.
	dropIn  int
	lists   []*list
	changes []Change
}

// edit returns the changes that meet the wants, and the configuration after them.
func (d declared) edit(wants []want, dropIn int) ([]Change, declared) {
	e := &editor{declared: d, dropIn: dropIn}
	for _, w := range wants {
		if w.component != "" {
			w.key = source.ArgKey(w.component)
		}
		if d.Role == Agent && !d.Rancher && serverOnly(w.key) {
			continue
		}
		for _, chain := range e.chains(w.key) {
			switch {
			case w.gate != "":
				e.meetGate(w, chain)
			case w.plugin != "":
				removePlugin(w, chain)
			case w.flag != "":
				e.meetFlag(w, chain)
			case w.key == source.KeyDisable:
				e.meetItem(w, chain)
			default:
				e.meetKey(w, chain)
			}
		}
	}
	for _, l := range e.lists {
		e.changes = append(e.changes, e.listChanges(l)...)
	}
	// Layers come in the order of their first change, which is the order to write them in.
	var order []string
	for _, c := range e.changes {
		order = append(order, c.Layer)
	}
	slices.SortStableFunc(e.changes, func(a, b Change) int { return slices.Index(order, a.Layer) - slices.Index(order, b.Layer) })
	d.Layers = each(d.Layers, func(l Layer) Layer {
		l.Settings = maps.Clone(l.Settings)
		for _, c := range e.changes {
			if c.Layer == l.Name {
				c.edit(l.Settings)
			}
		}
		return l
	})
	return e.changes, d
}

func (e *editor) list(layer int, key string) *list {
	for _, l := range e.lists {
		if l.layer == layer && l.key == key {
			return l
		}
	}
	l := &list{layer: layer, key: key}
	for _, entry := range e.Layers[layer].Settings[key] {
		l.entries = append(l.entries, revision{entry, entry})
	}
	e.lists = append(e.lists, l)
	return l
}

// chains returns, for each value that a node can end up with, the lists that make
// it up. The last list of a chain takes new entries.
func (e *editor) chains(key string) [][]*list {
	// In Rancher each selector's list stands alone, and one for all hides those before it.
	if e.Rancher {
		chains := [][]*list{{e.list(0, key)}}
		for i, layer := range e.Layers {
			if _, found := layer.Settings[key]; found && layer.selectsAll() {
				chains = [][]*list{{e.list(i, key)}}
			} else if found {
				chains = append(chains, []*list{e.list(i, key)})
			}
		}
		return chains
	}
	keys := []string{key}
	if key == source.ArgKey(release.ControllerManager) && e.release.Distro == release.K3s {
		keys = append(keys, source.KeyOldManagerArg)
	}
	var chain []*list
	for _, key := range keys {
		chain = append(chain, e.fileChain(key)...)
	}
	switch {
	case e.dropIn > 0 && (source.IsArgKey(key) || key == source.KeyDisable):
		home := e.list(e.dropIn, key+"+")
		chain = append(slices.DeleteFunc(chain, func(l *list) bool { return l == home }), home)
	case len(chain) == 0:
		chain = []*list{e.list(e.dropIn, key)}
	}
	return [][]*list{chain}
}

func (e *editor) fileChain(key string) (chain []*list) {
	for i, layer := range e.Layers {
		if _, found := layer.Settings[key]; found && e.reads(i) {
			chain = []*list{e.list(i, key)}
		}
		if _, found := layer.Settings[key+"+"]; found && e.reads(i) {
			chain = append(chain, e.list(i, key+"+"))
		}
	}
	return chain
}

// flagEntries returns the chain's entries for one flag, to be changed in place.
func flagEntries(chain []*list, flag string) []*string {
	var found []*string
	for _, l := range chain {
		for i := range l.entries {
			if entry := &l.entries[i].new; *entry != "" && source.ParseEntry(*entry).Name == flag {
				found = append(found, entry)
			}
		}
	}
	return found
}

// withValue keeps the way that an entry's name is written. No value means no entry.
func withValue(entry, value string) string {
	if value == "" {
		return ""
	}
	name, _, _ := strings.Cut(entry, "=")
	return name + "=" + value
}

func (e *editor) meetKey(w want, chain []*list) {
	last := chain[len(chain)-1]
	layer := e.Layers[last.layer]
	old := layer.values().Text(last.key)
	if old != w.value && (w.value != "true" || !layer.values().On(last.key)) {
		e.changes = append(e.changes, Change{Layer: layer.Name, Key: last.key, Operation: SetKey, Old: old, New: w.value})
	}
}

func (e *editor) meetItem(w want, chain []*list) {
	for _, l := range chain {
		for _, entry := range l.entries {
			if slices.Contains(strings.Split(strings.ReplaceAll(entry.new, " ", ""), ","), w.value) {
				return
			}
		}
	}
	chain[len(chain)-1].add(w.value)
}

func (e *editor) meetFlag(w want, chain []*list) {
	entries := flagEntries(chain, w.flag)
	for _, entry := range entries {
		if value := source.ParseEntry(*entry).Value; value == "" || !w.spares(value) {
			*entry = withValue(*entry, w.value)
		}
	}
	if len(entries) == 0 && w.value != "" {
		chain[len(chain)-1].add(w.flag + "=" + w.value)
	}
}

func removePlugin(w want, chain []*list) {
	for _, entry := range flagEntries(chain, w.flag) {
		*entry = withValue(*entry, strings.Join(slices.DeleteFunc(strings.Split(source.ParseEntry(*entry).Value, ","), is(w.plugin)), ","))
	}
}

func (e *editor) meetGate(w want, chain []*list) {
	own := source.OwnGate(w.component, e.release, false)
	entries := flagEntries(chain, release.FlagGates)
	var passed []string // the gates that reach the component
	for _, entry := range entries {
		gates, changed := regate(source.ParseEntry(*entry).Value, w)
		if changed && gates == own+"=true" && len(entries) == 1 {
			gates = "" // without an entry, the distribution sets it
		}
		if changed {
			*entry = withValue(*entry, gates)
		}
		if !e.release.Has(source.ArgsAccumulate) && gates != "" {
			passed = nil
		}
		if gates != "" {
			passed = append(passed, gates)
		}
	}
	if w.value == "" || model.HasGate(model.ParseGates(strings.Join(passed, ",")), w.gate) {
		return
	}
	home, setting := chain[len(chain)-1], w.gate+"="+w.value
	if e.dropIn > 0 {
		entries = flagEntries([]*list{home}, release.FlagGates)
	}
	switch {
	case len(entries) > 0:
		last := entries[len(entries)-1]
		*last = withValue(*last, strings.TrimPrefix(strings.TrimRight(source.ParseEntry(*last).Value, ",")+","+setting, ","))
	case len(passed) > 0 && !e.release.Has(source.ArgsAccumulate):
		home.add(release.FlagGates + "=" + passed[0] + "," + setting)
	case len(passed) == 0 && own != "":
		home.add(release.FlagGates + "=" + setting + "," + own + "=true")
	default:
		home.add(release.FlagGates + "=" + setting)
	}
}

// regate corrects or removes one gate in a flag's value, and leaves the rest as written.
func regate(value string, w want) (result string, changed bool) {
	var parts []string
	for _, g := range model.ParseGates(value) {
		normal := g.Value
		if on, valid := g.Enabled(); valid {
			normal = strconv.FormatBool(on)
		}
		if g.Name == w.gate && (normal == "" && w.keep == nil || !w.spares(normal)) {
			g.Written, changed = withValue(g.Written, w.value), true
		}
		if g.Written != "" {
			parts = append(parts, g.Written)
		}
	}
	return strings.Join(parts, ","), changed
}

func (e *editor) listChanges(l *list) []Change {
	var changes, last []Change
	left := 0
	for i, entry := range l.entries {
		// A change finds its entry by text, so an earlier copy that stayed would take it.
		changedCopy := func(r revision) bool { return r.old == entry.old && r.new != r.old }
		if entry.old == entry.new && slices.ContainsFunc(l.entries[i+1:], changedCopy) {
			entry.new = ""
		}
		c := Change{Layer: e.Layers[l.layer].Name, Key: l.key, Operation: ReplaceEntry, Old: entry.old, New: entry.new, At: left}
		if entry.old == "" {
			c.Operation = AddEntry
		}
		if entry.new == "" {
			c.Operation = RemoveEntry
		} else {
			left++
		}
		// For the same reason, an entry waits if it is to become what a later one still is.
		becomesCopy := func(r revision) bool { return r.old == entry.new && r.new != r.old }
		switch {
		case entry.old == entry.new:
		case c.Operation == ReplaceEntry && slices.ContainsFunc(l.entries[i+1:], becomesCopy):
			last = slices.Insert(last, 0, c)
		default:
			changes = append(changes, c)
		}
	}
	changes = append(changes, last...)
	// An empty list goes too, unless that would bring an earlier layer's back.
	hides := slices.ContainsFunc(e.Layers[:l.layer], func(earlier Layer) bool {
		return len(earlier.Settings[l.key])+len(earlier.Settings[l.key+"+"]) > 0
	})
	if len(changes) > 0 && left == 0 && (!hides || strings.HasSuffix(l.key, "+")) {
		changes = append(changes, Change{Layer: changes[0].Layer, Key: l.key, Operation: UnsetKey})
	}
	return changes
}
