package release

import "slices"

// External is the provider that leaves the work to a cloud controller manager.
const External = "external"

// The gates that the code names.
const (
	GateMigration       = "CSIMigration"
	GateNoProviders     = "DisableCloudProviders"
	GateNoLogins        = "DisableKubeletCloudCredentialProviders"
	GateCredentials     = "KubeletCredentialProviders"
	GateLeaderMigration = "ControllerManagerLeaderMigration"
	GateJobTracking     = "JobTrackingWithFinalizers"
	GateDualStack       = "CloudDualStackNodeIPs"
)

// The flags that the code names.
const (
	FlagGates            = "feature-gates"
	FlagEmulatedVersion  = "emulated-version"
	FlagEnablePlugins    = "enable-admission-plugins"
	FlagDisablePlugins   = "disable-admission-plugins"
	FlagProvider         = "cloud-provider"
	FlagCloudConfig      = "cloud-config"
	FlagVolumePlugin     = "external-cloud-volume-plugin"
	FlagLeaderMigration  = "enable-leader-migration"
	FlagCredentialConfig = "image-credential-provider-config"
	FlagCredentialDir    = "image-credential-provider-bin-dir"
)

// CloudFlags lists those that concern the cloud.
var CloudFlags = []string{FlagProvider, FlagCloudConfig, FlagVolumePlugin, FlagLeaderMigration, FlagCredentialConfig, FlagCredentialDir}

// IsCloudFlag counts feature-gates too.
func IsCloudFlag(name string) bool { return name == FlagGates || slices.Contains(CloudFlags, name) }

// ListsNames reports whether a flag's value is a list of gates or of admission plugins.
func ListsNames(flag string) bool { return flag == FlagGates || slices.Contains(PluginFlags, flag) }

// ReadsValue reports whether a flag's value is judged, and not only its name.
func ReadsValue(flag string) bool {
	return IsCloudFlag(flag) || ListsNames(flag) || flag == FlagEmulatedVersion
}

// At returns the component's binary of a version.
func (c Component) At(r Version) Binary {
	return Binary{Component: string(c), Minor: r.Minor, Patch: r.Patch}
}

// Takes reports whether the component has a flag.
func (c Component) Takes(flag string, r Version) bool { return c.At(r).Lookup(FlagName, flag).Known }

// Gate is a feature gate on which the components agree, as they do on the cloud's.
type Gate string

// At returns what a version makes of the gate.
func (g Gate) At(r Version) Entry { return ControllerManager.At(r).Lookup(GateName, string(g)) }

// OnByDefault also holds for a gate that was removed because it is always on.
func (g Gate) OnByDefault(r Version) bool { return g.At(r).Default }

// Fixed reports whether the behaviour can no longer be turned off.
func (g Gate) Fixed(r Version) bool {
	e := g.At(r)
	return e.Default && (e.Locked || !e.Known)
}

// Added is the first minor that has the gate.
func (g Gate) Added() int { return g.At(Version{}).Added }

// LockedIn is the first minor that begins with the gate fixed, or [Never].
func (g Gate) LockedIn() int {
	for minor := OldestMinor; minor <= NewestMinor; minor++ {
		if g.Fixed(Version{Minor: minor}) {
			return minor
		}
	}
	return Never
}

// VSphereUnlocked is where CSIMigrationvSphere can be turned off again: kubernetes/kubernetes#116396.
var VSphereUnlocked = Backport{{26, 4}}
