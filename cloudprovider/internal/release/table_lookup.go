package release

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// NameKind tells the three kinds of name in the table apart.
type NameKind string

// The kinds of name.
const (
	GateName   NameKind = "gate"
	FlagName   NameKind = "flag" // without its dashes
	PluginName NameKind = "plugin"
)

// Binary is one component, such as "kube-apiserver", at one version.
type Binary struct {
	Component string
	// Patch may be any large number, for the minor's newest.
	Minor, Patch int
	// Emulates is the minor in --emulated-version, or 0. It sets the gates' defaults and locks back.
	Emulates int
}

// Entry is what a binary makes of a name. Of one that it has lost, all but Known
// describe the last version that had it.
type Entry struct {
	Name  string
	Known bool
	// Stage is a gate's: alpha, beta or stable, and empty once it is deprecated.
	Stage      string
	Deprecated bool
	// Default is a gate's value if it is not set, and whether an admission plugin runs unasked.
	Default bool
	// Locked means that a gate takes only its default.
	Locked bool
	// Needs lists the gates that must be on while this one is.
	Needs []string
	// Instead is the flag that upstream names in place of a deprecated one. The
	// kubelet's "config" means that the setting belongs in its configuration file.
	Instead string

	// Added is the first minor whose newest patch knows the name, and Removed the
	// minor that refuses it from then on. Each is 0 if there is none.
	Added, Removed int
	// FinalDefault is the default in the last version that has the name, and so what
	// holds once a gate is locked or removed. A gate that is set to it can be dropped then.
	FinalDefault bool
}

// Lookup returns an Entry with no Added if the component never had the name.
func (b Binary) Lookup(kind NameKind, name string) Entry {
	// Components read _ as -, but until 1.21 the controller manager spelt one flag with it.
	if kind == FlagName && !entryAt(loadTable().steps(kind, name, b.Component), b.Minor, b.Patch).Known {
		name = strings.ReplaceAll(name, "_", "-")
	}
	steps := loadTable().steps(kind, name, b.Component)
	entry := entryAt(steps, b.Minor, b.Patch)
	if kind == GateName && entry.Known && 0 < b.Emulates && b.Emulates < b.Minor {
		if then := entryAt(steps, b.Emulates, math.MaxInt); then.Known {
			entry.Stage, entry.Deprecated, entry.Default, entry.Locked = then.Stage, then.Deprecated, then.Default, then.Locked
		}
	}
	if name == "CSIMigrationvSphere" && b.Minor == 26 { // the one lock that a patch has lifted
		entry.Locked = !Version{Minor: b.Minor, Patch: b.Patch}.Has(VSphereUnlocked)
	}
	entry.Name = name
	for _, step := range steps {
		switch {
		case step.Known:
			entry.Added, entry.Removed, entry.FinalDefault = cmp.Or(entry.Added, step.minor), 0, step.Default
		default:
			entry.Removed = step.minor
		}
	}
	return entry
}

func entryAt(steps []nameStep, minor, patch int) (entry Entry) {
	for _, step := range steps {
		switch {
		case cmp.Or(cmp.Compare(step.minor, minor), cmp.Compare(step.patch, patch)) > 0:
			return entry
		case step.Known:
			entry = step.Entry
		default:
			entry.Known = false
		}
	}
	return entry
}

// Entries lists the names of one kind that the binary knows, in alphabetical order.
func (b Binary) Entries(kind NameKind) (entries []Entry) {
	for _, name := range loadTable().names[kind] {
		if entry := b.Lookup(kind, name); entry.Known && entry.Name == name {
			entries = append(entries, entry)
		}
	}
	return entries
}

// EveryName lists the names of one kind that any component of any version has.
func EveryName(kind NameKind) []string { return slices.Clone(loadTable().names[kind]) }

// OtherOwners lists the other components of the same version that know a name.
func (b Binary) OtherOwners(kind NameKind, name string) (components []string) {
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"} {
		if component != b.Component && (Binary{component, b.Minor, b.Patch, 0}).Lookup(kind, name).Known {
			components = append(components, component)
		}
	}
	return components
}

// NearestName returns the name that the component has or once had which is most like
// a mistyped one. Letter case does not count, and one that the binary knows wins a tie.
func (b Binary) NearestName(kind NameKind, text string) (nearest string) {
	const longest = 100 // bounds the work on a value that was pasted in place of a name
	text = strings.ToLower(strings.ReplaceAll(text[:min(len(text), longest)], "_", "-"))
	least := math.MaxInt
	for _, name := range loadTable().names[kind] {
		entry := b.Lookup(kind, name)
		if entry.Added == 0 {
			continue
		}
		cost := 2 * editsBetween(text, strings.ToLower(name))
		if strings.HasPrefix(strings.ToLower(name), text) {
			cost = min(cost, 4) // a name that was cut short counts as two slips
		}
		if !entry.Known {
			cost++
		}
		if cost < least {
			nearest, least = name, cost
		}
	}
	return nearest
}

func editsBetween(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
