package catalog

import (
	"slices"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Gate is a feature gate that concerns the cloud.
type Gate struct {
	Name string
	// Cloud is empty for a gate that concerns all.
	Cloud string
	// Readers lists the components whose behaviour it changes.
	Readers []release.Component
	// RemovesPlugin is set if it takes an in-tree volume plugin out of a component.
	RemovesPlugin bool
}

// Gates lists them all.
func Gates() []Gate {
	migration := []Gate{{Name: release.GateMigration, Readers: release.StorageComponents}}
	var complete, unregister []Gate
	for _, p := range VolumePlugins {
		removal := p.RemovalGates()
		migration = append(migration, Gate{p.Gate(), p.Cloud, release.StorageComponents, false})
		unregister = append(unregister, Gate{removal[0], p.Cloud, release.StorageComponents, true})
		complete = append(complete, Gate{removal[1], p.Cloud, release.StorageComponents, true})
	}
	return slices.Concat(migration, complete, unregister, []Gate{
		{Name: release.GateNoProviders, Readers: release.ProviderComponents},
		{Name: release.GateNoLogins, Readers: release.ProviderComponents},
		{Name: release.GateCredentials, Readers: []release.Component{release.Kubelet}},
		{Name: release.GateLeaderMigration, Readers: []release.Component{release.ControllerManager}},
	})
}

// GateNamed is false for a gate that is not about the cloud.
func GateNamed(name string) (Gate, bool) {
	for _, g := range Gates() {
		if g.Name == name {
			return g, true
		}
	}
	return Gate{}, false
}
