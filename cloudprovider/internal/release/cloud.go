package release

import (
	"slices"
	"strings"
)

const (
	GateMigration       = "CSIMigration"
	GateNoProviders     = "DisableCloudProviders"
	GateNoLogins        = "DisableKubeletCloudCredentialProviders"
	GateCredentials     = "KubeletCredentialProviders"
	GateLeaderMigration = "ControllerManagerLeaderMigration"
	GateJobTracking     = "JobTrackingWithFinalizers"
	GateDualStack       = "CloudDualStackNodeIPs"
)

// GateLife holds the minors in which a gate appears, turns on by default, is
// locked to true and stops being recognised.
type GateLife struct {
	Name                       string
	Cloud                      string // none for a gate that concerns all
	Added, On, Locked, Removed int
}

// GateTable follows pkg/features/kube_features.go of kubernetes/kubernetes and
// what the binaries answer, which differs from the website for OpenStack,
// vSphere, AzureDisk and KubeletCredentialProviders.
var GateTable = []GateLife{
	{GateMigration, "", 17, 17, 25, 27},
	{"CSIMigrationAWS", "aws", 17, 23, 25, 27},
	{"CSIMigrationAzureDisk", "azure", 17, 23, 25, 27},
	{"CSIMigrationAzureFile", "azure", 17, 24, 26, 30},
	{"CSIMigrationGCE", "gce", 17, 23, 25, 28},
	{"CSIMigrationOpenStack", "openstack", 17, 21, 24, 26},
	{"CSIMigrationvSphere", "vsphere", 19, 25, 26, 29},
	{"CSIMigrationAWSComplete", "aws", 17, Never, Never, 21},
	{"CSIMigrationAzureDiskComplete", "azure", 17, Never, Never, 21},
	{"CSIMigrationAzureFileComplete", "azure", 17, Never, Never, 21},
	{"CSIMigrationGCEComplete", "gce", 17, Never, Never, 21},
	{"CSIMigrationOpenStackComplete", "openstack", 17, Never, Never, 21},
	{"CSIMigrationvSphereComplete", "vsphere", 19, Never, Never, 22},
	{"InTreePluginAWSUnregister", "aws", 21, Never, Never, 31},
	{"InTreePluginAzureDiskUnregister", "azure", 21, Never, Never, 31},
	{"InTreePluginAzureFileUnregister", "azure", 21, Never, Never, 31},
	{"InTreePluginGCEUnregister", "gce", 21, Never, Never, 31},
	{"InTreePluginOpenStackUnregister", "openstack", 21, Never, Never, 31},
	{"InTreePluginvSphereUnregister", "vsphere", 21, Never, Never, 31},
	{GateNoProviders, "", 22, 29, 31, 33},
	{GateNoLogins, "", 23, 29, 31, 33},
	{GateCredentials, "", 20, 24, 26, 28},
	{GateLeaderMigration, "", 21, 22, 24, 27},
}

// distributionGates are those that RKE2 and K3s set by themselves. They are
// judged too, because an entry that replaces the distribution's repeats them.
var distributionGates = []GateLife{
	{GateJobTracking, "", 22, 25, 26, 29},
	{GateDualStack, "", 27, 29, 30, 32},
}

var JudgedGates = slices.Concat(GateTable, distributionGates)

// LifeOf returns the zero value for a gate that is not judged.
func LifeOf(name string) GateLife {
	for _, g := range JudgedGates {
		if g.Name == name {
			return g
		}
	}
	return GateLife{}
}

func IsJudgedGate(name string) bool { return LifeOf(name) != GateLife{} }

func (g GateLife) Recognised(r Version, c Component) bool {
	if g.Name == GateLeaderMigration && r.Minor == g.Added {
		return c == ControllerManager
	}
	return g.Added <= r.Minor && r.Minor < g.Removed
}

// OnByDefault also holds for a gate that was removed because it is always on.
func (g GateLife) OnByDefault(r Version) bool { return r.Minor >= g.On }

// Fixed reports whether the behaviour can no longer be turned off.
func (g GateLife) Fixed(r Version) bool {
	if g.Cloud == "vsphere" && r.Minor == g.Locked {
		return !r.Has(VSphereUnlocked)
	}
	return r.Minor >= g.Locked
}

func (g GateLife) Accepts(r Version, c Component, value bool) bool {
	return g.Recognised(r, c) && (value || !g.Fixed(r))
}

// Readers lists the components whose behaviour the gate changes.
func (g GateLife) Readers() []Component {
	switch {
	case g.Name == GateCredentials:
		return []Component{Kubelet}
	case g.Name == GateLeaderMigration:
		return []Component{ControllerManager}
	case strings.HasPrefix(g.Name, "Disable"):
		return ProviderComponents
	default:
		return StorageComponents
	}
}

// The flags that concern the cloud.
const (
	FlagGates            = "feature-gates"
	FlagProvider         = "cloud-provider"
	FlagCloudConfig      = "cloud-config"
	FlagVolumePlugin     = "external-cloud-volume-plugin"
	FlagLeaderMigration  = "enable-leader-migration"
	FlagCredentialConfig = "image-credential-provider-config"
	FlagCredentialDir    = "image-credential-provider-bin-dir"
)

// FlagLife holds the minors in which a component gains and loses a flag.
type FlagLife struct {
	Name           string
	Component      Component
	Added, Removed int
}

// FlagTable follows each binary's --help.
var FlagTable = []FlagLife{
	{FlagProvider, APIServer, 17, 33},
	{FlagProvider, ControllerManager, 17, Never},
	{FlagProvider, Kubelet, 17, Never},
	{FlagCloudConfig, APIServer, 17, 33},
	{FlagCloudConfig, ControllerManager, 17, Never},
	{FlagCloudConfig, Kubelet, 17, 34},
	{FlagVolumePlugin, ControllerManager, 17, Never},
	{FlagLeaderMigration, ControllerManager, 21, Never},
	{FlagCredentialConfig, Kubelet, 20, Never},
	{FlagCredentialDir, Kubelet, 20, Never},
}

func IsCloudFlag(name string) bool {
	return name == FlagGates || slices.ContainsFunc(FlagTable, func(f FlagLife) bool { return f.Name == name })
}

func (c Component) Takes(flag string, r Version) bool {
	return flag == FlagGates || slices.ContainsFunc(FlagTable, func(f FlagLife) bool {
		return f.Name == flag && f.Component == c && f.Added <= r.Minor && r.Minor < f.Removed
	})
}

// VSphereUnlocked is where CSIMigrationvSphere can be turned off again: kubernetes/kubernetes#116396.
var VSphereUnlocked = Backport{{26, 4}}

// External is the provider that leaves the work to a cloud controller manager.
const External = "external"
