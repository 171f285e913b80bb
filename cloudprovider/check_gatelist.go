package cloudprovider

import (
	"maps"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/finding"
)

// GateList is what a version recognises. It has no steps.
type GateList struct {
	daytwo.Plan
	Gates []Gate `json:"gates"`
	Flags []Flag `json:"flags"`
}

// Gate is a feature gate that concerns the cloud.
type Gate struct {
	Name    string `json:"name"`
	Default bool   `json:"default"`
	// Locked means that only the default is accepted.
	Locked bool `json:"locked"`
	// Components lists where to set it. Agents run only the kubelet.
	Components []string `json:"components"`
	// RemovedIn is the first minor that refuses it with either value.
	RemovedIn string `json:"removedIn"`
}

// Flag is a component's flag that concerns the cloud.
type Flag struct {
	Name      string `json:"name"`
	Component string `json:"component"`
	// Values lists the choices, for a flag that has some.
	Values []string `json:"values,omitempty"`
	// RemovedIn is the first minor that refuses it, if one is known.
	RemovedIn string `json:"removedIn,omitempty"`
}

// Gates lists the gates and flags that a version recognises: those of one cloud
// and those that all share, or every one if cloud is empty.
func Gates(version string, cloud Cloud) (GateList, error) {
	r, err := release.Parse(version, release.RKE2)
	if err != nil {
		return GateList{}, err
	}
	if cloud, err = cloud.parse(); err != nil {
		return GateList{}, err
	}
	wanted := func(c string) bool { return cloud == "" || c == "" || Cloud(c) == cloud }
	var coverage finding.Coverage
	coverage.Check("the cloud gates and flags of " + r.String())
	skipBeyondTables(&coverage, r)
	list := GateList{Plan: coverage.Plan(beyondTables(r), nil, nil), Gates: []Gate{}}
	for _, g := range release.GateTable {
		if wanted(g.Cloud) && g.Recognised(r, release.ControllerManager) {
			list.Gates = append(list.Gates, Gate{
				Name: g.Name, Default: g.OnByDefault(r), Locked: g.Fixed(r),
				Components: texts(g.Readers()), RemovedIn: release.MinorText(g.Removed),
			})
		}
	}
	inTree := slices.DeleteFunc(slices.Sorted(maps.Keys(catalog.Providers)), func(c string) bool { return !wanted(c) || !Cloud(c).inTree(r) })
	for _, f := range release.FlagTable {
		if !f.Component.Takes(f.Name, r) {
			continue
		}
		flag := Flag{Name: f.Name, Component: string(f.Component), RemovedIn: release.MinorText(f.Removed)}
		if f.Name == release.FlagProvider {
			flag.Values = append(slices.Clone(inTree), external)
		}
		list.Flags = append(list.Flags, flag)
	}
	return list, nil
}
