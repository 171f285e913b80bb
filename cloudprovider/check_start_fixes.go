package cloudprovider

import (
	"fmt"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

// fix says what to do about the name, and what that costs.
func (r refusedName) fix() string {
	switch e := r.entry; {
	case e.Added == 0:
		return r.correction()
	case e.Added > r.binary.Minor || e.Known && !e.Locked || !e.Known && !r.removed():
		return fmt.Sprintf("Remove it from %s. This version does not have it; %s does.", r.place, release.MinorText(max(e.Added, r.binary.Minor)))
	}
	since := fmt.Sprintf("It was removed in %s.", release.MinorText(r.entry.Removed))
	if r.entry.Known {
		since = fmt.Sprintf("It is locked to its default from %s.", release.MinorText(r.lockedSince()))
	}
	loss, _ := r.loss()
	return fmt.Sprintf("Remove it from %s. %s\n%s", r.place, since, loss)
}

func (r refusedName) removed() bool { return 0 < r.entry.Removed && r.entry.Removed <= r.binary.Minor }

// since returns the first minor of those, up to the binary's, on which the name passes a test.
func (r refusedName) since(test func(release.Entry) bool) int {
	earlier := release.Binary{Component: r.binary.Component, Minor: r.binary.Minor - 1, Patch: release.NewestPatch}
	for earlier.Minor >= r.entry.Added && test(earlier.Lookup(r.kind, r.name)) {
		earlier.Minor--
	}
	return earlier.Minor + 1
}

func (r refusedName) lockedSince() int {
	return r.since(func(e release.Entry) bool { return e.Locked })
}

// correction is for a name that no version of the component has.
func (r refusedName) correction() string {
	write := func(flag, why string) string { return fmt.Sprintf("Write %s=VALUE in %s%s.", flag, r.place, why) }
	first, _, spaced := strings.Cut(r.name, " ")
	plain := strings.Trim(first, "+-")
	switch owners := r.binary.OtherOwners(r.kind, r.name); {
	case len(owners) > 0:
		return fmt.Sprintf("Remove it from %s. It belongs to %s.", r.place, prose(owners))
	case r.kind != release.FlagName:
	case r.binary.Lookup(release.GateName, plain).Added > 0:
		return fmt.Sprintf("This is a feature gate, not a flag. Write %s=%s=VALUE in %s, in quotes if it has a comma.", release.FlagGates, plain, r.place)
	case plain == source.KeyProviderName:
		return write(release.FlagProvider, "")
	case !r.binary.Lookup(r.kind, plain).Known:
	case spaced:
		return write(plain, ", with = and no space")
	case strings.HasPrefix(first, "-"):
		return write(plain, ", without dashes before it")
	default:
		return write(plain, ": += and -= are for RKE2 and K3s, from 1.23.6")
	}
	return fmt.Sprintf("No version has this name. Correct it in %s, or remove it. The nearest is %s.",
		r.place, r.binary.NearestName(r.kind, strings.TrimSpace(first)))
}

// loss says what changes once a name that was removed or locked is taken out, and whether nothing does.
func (r refusedName) loss() (text string, safe bool) {
	const isSafe, changes = "That is safe", "That changes behaviour: "
	cloudGate, isCloudGate := catalog.GateNamed(r.name)
	removal, described := release.RemovalOf(r.entry.Name, r.value)
	switch gate := r.kind == release.GateName; {
	case gate && r.on == r.entry.Default:
		if first := r.since(func(e release.Entry) bool { return e.Default == r.on }); first > r.entry.Added {
			return fmt.Sprintf("%s from %s on, where it only repeats the default.", isSafe, release.MinorText(first)), true
		}
		return isSafe + ": it only repeats the default.", true
	case gate && cloudGate.RemovesPlugin:
		return isSafe + ": volumes go to the CSI driver without it too.", true
	case gate && isCloudGate && strings.HasPrefix(r.name, release.GateMigration):
		return fmt.Sprintf("%svolumes then need the CSI driver. Move them by %s, before the upgrade.",
			changes, release.MinorText(release.Gate(r.name).LockedIn()-1)), false
	case gate && r.entry.Default:
		return changes + "what it turns off is then always on. Look the gate up in the release notes first.", false
	case gate:
		return changes + "what it turns on is then off, or set in another way. Look the gate up in the release notes first.", false
	case !r.on:
		return isSafe + ": the plugin no longer runs anyway.", true
	case described && removal.Safe:
		return isSafe + ": " + removal.Effect, true
	case described:
		return changes + removal.Effect, false
	case r.kind == release.PluginName:
		return changes + "requests are then admitted without this plugin. Look it up in the release notes first.", false
	case r.entry.Instead == "config":
		return changes + "unless the setting moves to the kubelet's configuration file, it is lost.", false
	case r.entry.Instead != "":
		return fmt.Sprintf("%sunless you set %s in its place, the setting is lost.", changes, r.entry.Instead), false
	}
	return "That may change behaviour, since its value is lost. Look the flag up in the release notes first.", false
}
