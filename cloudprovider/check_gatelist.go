package cloudprovider

import (
	"cmp"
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
	// AdmissionPlugins is set by [AllGates].
	AdmissionPlugins []AdmissionPlugin `json:"admissionPlugins,omitempty"`
}

// Gate is a feature gate.
type Gate struct {
	Name    string `json:"name"`
	Default bool   `json:"default"`
	// Locked means that only the default is accepted.
	Locked bool `json:"locked"`
	// Components lists where to set a cloud's gate, and for any other the components that
	// recognise it. Agents run only the kubelet and kube-proxy.
	Components []string `json:"components"`
	// RemovedIn is the first minor that refuses it with either value, if one is known.
	RemovedIn string `json:"removedIn"`
	// Stage is alpha, beta, stable or deprecated. It and Needs are set by [AllGates].
	Stage string `json:"stage,omitempty"`
	// Needs lists the gates that must be on while this one is.
	Needs []string `json:"needs,omitempty"`
}

// Flag is a component's flag.
type Flag struct {
	Name      string `json:"name"`
	Component string `json:"component"`
	// Values lists the choices of cloud-provider.
	Values []string `json:"values,omitempty"`
	// RemovedIn is the first minor that refuses it, if one is known.
	RemovedIn string `json:"removedIn,omitempty"`
	// Deprecated is set by [AllGates].
	Deprecated bool `json:"deprecated,omitempty"`
}

// AdmissionPlugin is one of the API server's.
type AdmissionPlugin struct {
	Name string `json:"name"`
	// Default means that it runs unless it is disabled.
	Default bool `json:"default"`
	// RemovedIn is the first minor that refuses it, if one is known.
	RemovedIn string `json:"removedIn,omitempty"`
}

// Gates lists the cloud's gates and flags that a version recognises: those of one cloud
// and those that all share, or every cloud's if cloud is empty.
func Gates(version string, cloud Cloud) (GateList, error) {
	r, err := release.Parse(version, release.Plain)
	if err != nil {
		return GateList{}, err
	}
	if cloud, err = cloud.parse(); err != nil {
		return GateList{}, err
	}
	list := newGateList("the cloud gates and flags of ", r)
	for _, g := range catalog.Gates() {
		if e := release.Gate(g.Name).At(r); e.Known && (cloud == "" || g.Cloud == "" || Cloud(g.Cloud) == cloud) {
			list.Gates = append(list.Gates, Gate{Name: g.Name, Default: e.Default, Locked: e.Locked, Components: texts(g.Readers), RemovedIn: removedIn(e)})
		}
	}
	for _, name := range release.CloudFlags {
		for _, c := range release.Components {
			if e := c.At(r).Lookup(release.FlagName, name); e.Known {
				list.Flags = append(list.Flags, flagOf(e, c, r, cloud))
			}
		}
	}
	return list, nil
}

// AllGates lists every gate, flag and admission plugin that a version recognises.
func AllGates(version string) (GateList, error) {
	r, err := release.Parse(version, release.Plain)
	if err != nil {
		return GateList{}, err
	}
	list := newGateList("the gates, flags and admission plugins of ", r)
	for _, name := range release.EveryName(release.GateName) {
		g := Gate{Name: name}
		for _, c := range release.Components {
			if e := c.At(r).Lookup(release.GateName, name); e.Known {
				g = Gate{name, e.Default, e.Locked, append(g.Components, string(c)), removedIn(e), cmp.Or(e.Stage, "deprecated"), slices.Clone(e.Needs)}
			}
		}
		if cloudGate, found := catalog.GateNamed(name); found && g.Components != nil {
			g.Components = texts(cloudGate.Readers)
		}
		if g.Components != nil {
			list.Gates = append(list.Gates, g)
		}
	}
	for _, c := range release.Components {
		for _, e := range c.At(r).Entries(release.FlagName) {
			flag := flagOf(e, c, r, "")
			flag.Deprecated = e.Deprecated
			list.Flags = append(list.Flags, flag)
		}
	}
	for _, e := range release.APIServer.At(r).Entries(release.PluginName) {
		list.AdmissionPlugins = append(list.AdmissionPlugins, AdmissionPlugin{e.Name, e.Default, removedIn(e)})
	}
	return list, nil
}

func newGateList(checked string, r release.Version) GateList {
	var coverage finding.Coverage
	coverage.Check(checked + r.String())
	skipBeyondTables(&coverage, r)
	return GateList{Plan: coverage.Plan(beyondTables(r), nil, nil), Gates: []Gate{}}
}

func removedIn(e release.Entry) string { return release.MinorText(cmp.Or(e.Removed, release.Never)) }

func flagOf(e release.Entry, c release.Component, r release.Version, only Cloud) Flag {
	flag := Flag{Name: e.Name, Component: string(c), RemovedIn: removedIn(e)}
	if e.Name == release.FlagProvider {
		flag.Values = append(slices.DeleteFunc(slices.Sorted(maps.Keys(catalog.Providers)), func(cloud string) bool {
			return only != "" && Cloud(cloud) != only || !Cloud(cloud).inTree(r)
		}), external)
	}
	return flag
}
