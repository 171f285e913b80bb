package capz

import (
	"fmt"
	"slices"
	"strings"
)

// A pool of the type VirtualMachines scales each of its VM sizes by a profile of its own.
const (
	scaleProfiles = "virtualMachinesProfile.scale"
	nodesStatus   = "virtualMachineNodesStatus"
	// boundsFormat keeps five profiles within a tag's 256 characters.
	boundsFormat = "%s %v %v"
)

// autoscaledSizes returns each autoscale profile as its size, minimum and maximum.
func (p pool) autoscaledSizes() []string {
	return mapped(list(p.body, scaleProfiles+".autoscale"), func(profile any) string {
		least, _ := at(profile, "minCount").(float64)
		most, _ := at(profile, "maxCount").(float64)
		return fmt.Sprintf(boundsFormat, text(profile, "size"), least, most)
	})
}

// fixedScale returns manual profiles that keep the machines that the pool has now.
func (p pool) fixedScale() []any {
	manual := slices.Clone(list(p.body, scaleProfiles+".manual"))
	for _, profile := range list(p.body, scaleProfiles+".autoscale") {
		size, total := text(profile, "size"), 0.0
		for _, group := range list(p.body, nodesStatus) {
			if count, _ := at(group, "count").(float64); strings.EqualFold(text(group, "size"), size) {
				total += count
			}
		}
		manual = append(manual, object{"size": size, "count": total})
	}
	return manual
}

// hidesMachines reports whether fixedScale would be too small, and so end machines.
func (p pool) hidesMachines() bool {
	var kept float64
	for _, profile := range p.fixedScale() {
		count, _ := at(profile, "count").(float64)
		kept += count
	}
	return len(p.autoscaledSizes()) > 0 && (int(kept) < p.size() || p.body[nodesStatus] == nil && p.body["count"] == nil)
}

// autoscalePatch turns the recorded sizes' manual profiles back into autoscale ones.
func (p pool) autoscalePatch(recorded []string) object {
	var autoscale []any
	manual := slices.Clone(list(p.body, scaleProfiles+".manual"))
	for _, bounds := range recorded {
		var size string
		var least, most int
		_, _ = fmt.Sscanf(bounds, boundsFormat, &size, &least, &most) // AKS refuses what is left of a damaged one
		autoscale = append(autoscale, object{"size": size, "minCount": least, "maxCount": most})
		manual = slices.DeleteFunc(manual, func(profile any) bool { return strings.EqualFold(text(profile, "size"), size) })
	}
	scale := object{"autoscale": autoscale, "manual": nil}
	if len(manual) > 0 {
		scale["manual"] = manual
	}
	return object{"scale": scale}
}
