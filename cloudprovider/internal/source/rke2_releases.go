package source

import (
	"slices"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

var (
	// ArgsAccumulate is where repeated *-arg entries accumulate, and name+= and name-= work: k3s-io/k3s#5373.
	ArgsAccumulate = release.Backport{{Minor: 23, Patch: 6}}
	// DropIns is where config.yaml.d is read: k3s-io/k3s#3207.
	DropIns = release.Backport{{Minor: 21, Patch: 0}}
	// AWSOnlyNamesNode is where "aws" only names the node, and node-name-from-cloud-provider-metadata
	// exists: pkg/rke2/rke2_linux.go of rancher/rke2.
	AWSOnlyNamesNode = release.Backport{{Minor: 29, Patch: 11}, {Minor: 30, Patch: 7}, {Minor: 31, Patch: 3}}
	// BundlesVSphere is where RKE2 bundles the vSphere charts: pkg/cli/cmds/root.go.
	BundlesVSphere = release.Backport{{Minor: 20, Patch: 8}, {Minor: 21, Patch: 2}}
	// cloud-provider-name no longer stops the embedded controller: rancher/rke2#10351.
	embeddedStaysOn = release.Backport{{Minor: 36, Patch: 0}}
	// Kubelets get CloudDualStackNodeIPs: k3s-io/k3s#8666 and #8668.
	dualStackGate = release.Backport{{Minor: 27, Patch: 7}, {Minor: 28, Patch: 3}}

	// withinMinor lists those that tell one patch of a minor from another.
	withinMinor = map[release.Distribution][]release.Backport{
		release.RKE2: {ArgsAccumulate, dualStackGate, release.VSphereUnlocked, AWSOnlyNamesNode, BundlesVSphere},
		release.K3s:  {ArgsAccumulate, dualStackGate, release.VSphereUnlocked},
	}
)

// Settled reports whether the release behaves as the newest patch of its minor does.
func Settled(r release.Version) bool {
	newest := release.Version{Minor: r.Minor, Patch: release.NewestPatch, Distro: r.Distro}
	return !slices.ContainsFunc(withinMinor[r.Distro], func(c release.Backport) bool { return r.Has(c) != newest.Has(c) })
}
