package conformance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/testkit"
)

// TestTable tries every name in the table. Each component gets all the names that it should
// take at once. It tells of only one bad name a run, so a gate or flag that it should refuse
// is tried by itself, on the versions next to those that take it, with the components in turn.
func TestTable(t *testing.T) {
	var all []release.Binary
	for _, version := range binaries.Versions {
		var b release.Binary
		_, err := fmt.Sscanf(version, "1.%d.%d", &b.Minor, &b.Patch)
		testkit.NoError(t, err)
		all = append(all, b)
	}
	var tried sync.Map
	ran := 0
	t.Run("versions", func(t *testing.T) {
		for i, version := range binaries.Versions {
			t.Run(version, func(t *testing.T) {
				ran++
				t.Parallel()
				r := &trial{T: t, programs: install(t, version), at: all[i], before: all[max(i-1, 0)], tried: &tried}
				if r.after = (release.Binary{Minor: release.NewestInTable() + 1}); i+1 < len(all) {
					r.after = all[i+1]
				}
				for _, component := range binaries.Components {
					r.takesItsNames(in(r.at, component))
				}
				r.plugins(in(r.at, binaries.APIServer))
				r.refusesOthers()
				r.needs()
				t.Logf("%d names taken and %d refused, as the table says", r.taken, r.refused)
			})
		}
	})
	if ran < len(all) {
		return // -run chose some
	}
	for _, kind := range []release.NameKind{release.GateName, release.FlagName, release.PluginName} {
		for _, name := range release.EveryName(kind) {
			if _, found := tried.Load(string(kind) + name); !found {
				t.Errorf("no binary was given the %s %s", kind, name)
			}
		}
	}
}

type trial struct {
	*testing.T
	programs
	before, at, after release.Binary
	tried             *sync.Map
	taken, refused    int
}

func in(b release.Binary, component string) release.Binary {
	b.Component = component
	return b
}

func (r *trial) note(kind release.NameKind, name string, count *int) {
	r.tried.Store(string(kind)+name, true)
	*count++
}

// takesItsNames compares the table with the component's own lists, and passes it every name.
func (r *trial) takesItsNames(b release.Binary) {
	help, err := r.Help(r.Context(), b.Component)
	testkit.NoError(r.T, err)
	listed, on, off := map[string]binaries.ListedGate{}, map[string]bool{}, map[string]bool{}
	for _, gate := range b.Entries(release.GateName) {
		if gate.Stage == "alpha" || gate.Stage == "beta" {
			listed[gate.Name] = binaries.ListedGate{Stage: gate.Stage, Default: gate.Default}
		}
		on[gate.Name], off[gate.Name] = !gate.Locked || gate.Default, gate.Locked && gate.Default
		r.note(release.GateName, gate.Name, &r.taken)
	}
	testkit.Equal(r.T, listed, help.Gates)
	r.sameNeeds(b, on)
	r.sameNeeds(b, off)

	flags, err := r.Flags(r.Context(), b.Component)
	testkit.NoError(r.T, err)
	advice, err := r.PassFlags(r.Context(), b.Component, flags)
	testkit.NoError(r.T, err)
	maps.Copy(advice, help.Deprecations)
	table, actual := map[string]bool{}, map[string]bool{}
	for _, flag := range b.Entries(release.FlagName) {
		table[flag.Name] = flag.Deprecated
		r.note(release.FlagName, flag.Name, &r.taken)
	}
	for name := range flags {
		_, actual[name] = advice[name]
	}
	testkit.Equal(r.T, table, actual)

	plugins := map[string]bool{}
	for _, plugin := range b.Entries(release.PluginName) {
		plugins[plugin.Name] = plugin.Default
	}
	testkit.Equal(r.T, plugins, help.Plugins)
}

// sameNeeds passes gates whose names and values are right. Only unmet needs may be refused.
func (r *trial) sameNeeds(b release.Binary, gates map[string]bool) {
	r.Helper()
	output, accepted := r.parses(r.T, b.Component, binaries.GatesFlag(gates))
	unmet := b.UnmetNeeds(gates)
	for _, need := range unmet {
		if !strings.Contains(output, need.Error) {
			r.Errorf("%s does not say %q", b.Component, need.Error)
		}
	}
	for _, gate := range b.Entries(release.GateName) {
		foreseen := slices.ContainsFunc(unmet, func(n release.UnmetNeed) bool { return n.Gate == gate.Name })
		if says := gate.Name + " is enabled, but"; !foreseen && (strings.Contains(output, " "+says) || strings.Contains(output, "["+says)) {
			r.Errorf("%s says %q, and the table does not", b.Component, says)
		}
	}
	if accepted != (len(unmet) == 0) {
		r.Errorf("%s: accepted is %t, with the unmet needs %v:\n%.1000s", b.Component, accepted, unmet, output)
	}
}

// needs tries AllAlpha and AllBeta, and random mixtures where gates need others.
func (r *trial) needs() {
	b := in(r.at, binaries.Scheduler)
	r.sameNeeds(b, map[string]bool{"AllAlpha": true})
	r.sameNeeds(b, map[string]bool{"AllBeta": false})
	gates := b.Entries(release.GateName)
	if !slices.ContainsFunc(gates, func(gate release.Entry) bool { return gate.Needs != nil }) {
		return
	}
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 20 {
		set := map[string]bool{}
		for _, gate := range gates {
			if !gate.Locked && random.IntN(2) == 0 {
				set[gate.Name] = random.IntN(2) == 0
			}
		}
		r.sameNeeds(in(b, binaries.Components[round%len(binaries.Components)]), set)
	}
}

// plugins passes the plugins of every version in one run, as the API server lists all that are wrong.
func (r *trial) plugins(b release.Binary) {
	names := release.EveryName(release.PluginName)
	for _, flag := range release.PluginFlags {
		output, reached, err := r.Validates(r.Context(), "--"+flag+"="+strings.Join(names, ","))
		testkit.NoError(r.T, err)
		for _, name := range names {
			count, says := &r.taken, b.PluginError(flag, name)
			if says != "" {
				count = &r.refused
			}
			r.note(release.PluginName, name, count)
			if !reached || !strings.Contains(output, says) || says == "" && strings.Contains(output, `plugin "`+name+`"`) {
				r.Errorf("--%s=%s: the table says %q, and the API server:\n%.1000s", flag, name, says, output)
			}
		}
	}
}

// refusesOthers tries each lock that is new, and each name that this version has just lost, is about
// to gain, or has in only some of its components.
func (r *trial) refusesOthers() {
	turn := 0
	try := func(kind release.NameKind, name string, candidates []release.Binary) {
		if len(candidates) == 0 {
			return
		}
		turn++
		b := candidates[turn%len(candidates)]
		arg, says := "--"+name+"=1", b.FlagError(name)
		if kind == release.GateName {
			value := !b.Lookup(kind, name).Default
			arg, says = binaries.GatesFlag(map[string]bool{name: value}), b.GateError(name, value)
		}
		r.note(kind, name, &r.refused)
		if output, accepted := r.parses(r.T, b.Component, arg); accepted || says == "" || !strings.Contains(output, says) {
			r.Errorf("%s %s: the table says %q, and the binary:\n%.300s", b.Component, arg, says, output)
		}
	}
	for _, kind := range []release.NameKind{release.GateName, release.FlagName} {
		for _, name := range release.EveryName(kind) {
			var refusing []release.Binary
			for _, component := range binaries.Components {
				b := in(r.at, component)
				entry := b.Lookup(kind, name)
				switch {
				case entry.Known && entry.Locked && (r.before == r.at || !in(r.before, component).Lookup(kind, name).Locked),
					!entry.Known && r.knownNearby(b, kind, name),
					!entry.Known && kind == release.GateName && b.OtherOwners(kind, name) != nil:
					refusing = append(refusing, b)
				}
			}
			try(kind, name, refusing)
		}
	}
}

// knownNearby reports whether a version between the neighbouring binaries has the name.
func (r *trial) knownNearby(b release.Binary, kind release.NameKind, name string) bool {
	const newestPatch = 99
	for b.Minor = r.before.Minor; b.Minor <= r.after.Minor; b.Minor++ {
		for _, b.Patch = range []int{0, newestPatch} {
			if b.Lookup(kind, name).Known {
				return true
			}
		}
	}
	return false
}
