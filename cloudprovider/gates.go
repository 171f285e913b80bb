package cloudprovider

import (
	"maps"
	"slices"

	"github.com/daytwo/daytwo"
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
	r, err := parseRelease(version, rke2)
	if err != nil {
		return GateList{}, err
	}
	if cloud, err = cloud.parse(); err != nil {
		return GateList{}, err
	}
	wanted := func(c Cloud) bool { return cloud == "" || c == "" || c == cloud }
	var coverage finding.Coverage
	coverage.Check("the cloud gates and flags of " + r.String())
	skipBeyondTables(&coverage, r)
	list := GateList{Plan: coverage.Plan(r.beyondTables(), nil, nil), Gates: []Gate{}}
	for _, g := range gateTable {
		if wanted(g.cloud) && g.recognised(r, controllerManager) {
			list.Gates = append(list.Gates, Gate{
				Name: g.name, Default: g.onByDefault(r), Locked: g.fixed(r),
				Components: texts(g.readers()), RemovedIn: minorText(g.removed),
			})
		}
	}
	inTree := slices.DeleteFunc(slices.Sorted(maps.Keys(providers)), func(c Cloud) bool { return !wanted(c) || !c.inTree(r) })
	for _, f := range flagTable {
		if !f.component.takes(f.name, r) {
			continue
		}
		flag := Flag{Name: f.name, Component: string(f.component), RemovedIn: minorText(f.removed)}
		if f.name == flagProvider {
			flag.Values = append(texts(inTree), external)
		}
		list.Flags = append(list.Flags, flag)
	}
	return list, nil
}
