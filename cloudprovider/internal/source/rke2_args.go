package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Entry is an entry of a *-arg setting, read as pkg/util/args.go of K3s does.
type Entry struct {
	Name, Value string
	// Join is "+" or "-" if the value goes after or before the distribution's.
	Join  string
	place string
}

// ParseEntry splits an entry at its first =. A name alone means true.
func ParseEntry(entry string) Entry {
	written, value, found := strings.Cut(strings.TrimPrefix(entry, "--"), "=")
	if !found {
		value = "true"
	}
	name := strings.TrimRight(written, "+-")
	return Entry{Name: name, Value: value, Join: written[len(name):]}
}

// combineArgs returns the flags that a component is started with, given the
// distribution's own and the user's entries.
func combineArgs(own []model.Arg, entries []Entry, r release.Version) (args []model.Arg) {
	byName, defaults := map[string][]model.Arg{}, map[string]bool{}
	for _, a := range own {
		byName[a.Name], defaults[a.Name] = []model.Arg{a}, true
	}
	for _, e := range entries {
		a := model.Arg{Name: e.Name, Value: e.Value, Place: e.place}
		switch {
		case !r.Has(ArgsAccumulate):
			a.Name += e.Join
			byName[a.Name] = []model.Arg{a}
		case strings.HasSuffix(e.Join, "-"):
			byName[a.Name] = slices.Insert(byName[a.Name], 0, a)
		case e.Join == "" && defaults[a.Name]:
			byName[a.Name] = []model.Arg{a}
		default:
			byName[a.Name] = append(byName[a.Name], a)
		}
		delete(defaults, a.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		args = append(args, byName[name]...)
	}
	return args
}
