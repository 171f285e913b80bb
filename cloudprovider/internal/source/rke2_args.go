package source

import (
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Entry is an entry of a *-arg setting, read as pkg/util/args.go of K3s does.
type Entry struct {
	Name, Value string
	// Join is "+" or "-" if the value goes after or before the distribution's.
	Join string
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

// withoutValue writes the entry with nothing in it that could be a secret.
func (a Entry) withoutValue() string {
	if name, _, spaced := strings.Cut(a.Name, " "); spaced {
		return name + " " + Hidden
	}
	return a.Name + a.Join + "=" + Hidden
}

// CombineArgs returns the flags that a component is started with, given the
// distribution's own and the user's entries.
func CombineArgs(own []model.Arg, entries []string, r release.Version) []model.Arg {
	values := map[string][]string{}
	var names []string
	defaults := map[string][]string{}
	for _, a := range own {
		defaults[a.Name], values[a.Name], names = []string{a.Value}, []string{a.Value}, append(names, a.Name)
	}
	for _, entry := range entries {
		a := ParseEntry(entry)
		before := values[a.Name]
		switch {
		case !r.Has(ArgsAccumulate):
			a.Name += a.Join
			values[a.Name] = []string{a.Value}
		case strings.HasSuffix(a.Join, "-"):
			values[a.Name] = append([]string{a.Value}, before...)
		case a.Join == "" && defaults[a.Name] != nil:
			values[a.Name] = []string{a.Value}
		default:
			values[a.Name] = append(before, a.Value)
		}
		delete(defaults, a.Name)
		names = append(names, a.Name)
	}
	slices.Sort(names)
	var args []model.Arg
	for _, name := range slices.Compact(names) {
		for _, value := range values[name] {
			args = append(args, model.Arg{Name: name, Value: value})
		}
	}
	return args
}
