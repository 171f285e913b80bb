package capz

import (
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/capiimport"
)

// asScaleSets describes a pool as the scale sets that CAPZ can manage. A pool of the
// type VirtualMachines gives one for each of its sizes.
func (p pool) asScaleSets() (sets []pool) {
	p.body = maps.Clone(p.body)
	p.body["type"] = scaleSets
	if p.Type != "VirtualMachines" {
		return []pool{p}
	}
	scale := subtree(p.body, "virtualMachinesProfile.scale")
	groups := slices.Concat(list(scale, "manual"), list(scale, "autoscale"), []any{subtree(scale, "autoscale")})
	running := list(p.body, "virtualMachineNodesStatus")
	delete(p.body, "virtualMachinesProfile")
	delete(p.body, "virtualMachineNodesStatus")
	for _, group := range slices.Concat(groups, running) {
		size := text(group, "size")
		if size == "" || slices.ContainsFunc(sets, func(s pool) bool { return isOneOf(s.VMSize, size) }) {
			continue
		}
		sum := func(groups []any, key string) (total float64) {
			for _, g := range groups {
				if n, _ := at(g, key).(float64); strings.EqualFold(text(g, "size"), size) {
					total += n
				}
			}
			return total
		}
		one := p
		one.VMSize, one.body = size, maps.Clone(p.body)
		fixed := sum(groups, "count")
		one.body["count"] = max(fixed, sum(running, "count"))
		if most := sum(groups, "maxCount"); most > 0 {
			one.body["enableAutoScaling"], one.body["minCount"], one.body["maxCount"] = true, fixed+sum(groups, "minCount"), fixed+most
		}
		sets = append(sets, one)
	}
	if sets == nil { // it names no size, and its type is then reported
		p.body["type"] = p.Type
		return []pool{p}
	}
	return sets
}

// oneSizeEach gives each scale set a replacement of its own. The first keeps the name asked for.
func oneSizeEach(pools []pool, asked []capiimport.Replacement) (sets []pool, replacements []capiimport.Replacement) {
	for i, p := range pools {
		r := asked[i]
		if body, err := p.unfrozen(); err == nil { // successors reports a record that cannot be read
			p.body, p.Tags = body, nil
		}
		for _, set := range p.asScaleSets() {
			sets, replacements = append(sets, set), append(replacements, r)
			r.New = ""
		}
	}
	return sets, replacements
}
