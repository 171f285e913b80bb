package capa

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
)

// ActionTag sets tags on one AWS resource.
const ActionTag daytwo.Action = "tag"

// entry is the part of a checklist that is about one resource.
type entry struct {
	resource
	all, toAdd []capiimport.Tag
}

// want lists tags, and adds those that are not there yet if write is set. An
// overwritten value is kept in a tag of its own, which the same call writes.
func (e entry) want(tags map[string]string, need capiimport.Need, write bool, reason string) entry {
	for _, key := range sortedKeys(tags) {
		tag := capiimport.Tag{Resource: e.id, Kind: e.kind, Name: e.name, Key: key, Value: tags[key], Need: need, Reason: reason}
		if present, ok := e.tags[key]; ok {
			tag.Present = &present
		}
		e.all = append(e.all, tag)
		if !write || tag.Satisfied() {
			continue
		}
		e.toAdd = append(e.toAdd, tag)
		if _, kept := e.tags[previousPrefix+key]; tag.Overwrites() && !kept {
			e = e.want(map[string]string{previousPrefix + key: *tag.Present}, capiimport.TagOptional, true, "keeps the overwritten value")
		}
	}
	return e
}

func (e entry) required(key, value, reason string) entry {
	return e.want(map[string]string{key: value}, capiimport.TagRequired, true, reason)
}

func (e entry) writtenAnyway(tags map[string]string, reason string) entry {
	return e.want(tags, capiimport.TagWrittenAnyway, true, reason)
}

func (e entry) steps() []daytwo.Step {
	return steps(len(e.toAdd) > 0, ActionTag, e.object, daytwo.NoDisruption, "set %d of its tags", len(e.toAdd))
}

// findings reports the overwrites, and the writes that AWS would refuse.
func (e entry) findings() []daytwo.Finding {
	var findings []daytwo.Finding
	count := len(slices.DeleteFunc(sortedKeys(e.tags), reserved))
	for _, tag := range e.toAdd {
		if tag.Overwrites() {
			findings = append(findings, finding.Risk(CodeTagOverwrite, e.object,
				fmt.Sprintf("The tag %s changes from %q to %q.", tag.Key, *tag.Present, tag.Value),
				"CAPA would overwrite it in any case. Check that nothing relies on the old value, then accept this risk.\nThe old value is kept in the tag "+previousPrefix+tag.Key+"."))
		} else {
			count++
		}
		if utf8.RuneCountInString(tag.Key) > maxKeyLength || utf8.RuneCountInString(tag.Value) > maxValueLength {
			findings = append(findings, finding.Blocker(CodeTagLimit, e.object,
				fmt.Sprintf("The tag %s is too long: AWS allows %d characters in a key and %d in a value.",
					tag.Key, maxKeyLength, maxValueLength),
				"Shorten the tag if it is your own. CAPA's hold the cluster's name, so it cannot manage a cluster whose name has more than 83 characters."))
		}
	}
	if len(e.toAdd) > 0 && count > maxTags {
		findings = append(findings, finding.Blocker(CodeTagLimit, e.object,
			fmt.Sprintf("With the new tags this resource would have %d tags, and AWS allows %d.", count, maxTags),
			fmt.Sprintf("Remove %d of its tags.", count-maxTags)))
	}
	return findings
}

func (im importer) clusterEntries() []entry {
	name := im.Cluster.Name
	// Only the key is checked, so a value that is there can stay.
	ownership, tagged := im.Cluster.Tags[cloudKey(name)]
	if !tagged {
		ownership = owned
	}
	entries := []entry{entry{resource: im.Cluster.resource()}.
		required(cloudKey(name), ownership, "CAPA before v2.9 refuses a cluster without it").
		writtenAnyway(im.capa.ownedTags(name, name, nil), "CAPA would set it on the cluster")}
	for _, addon := range im.Addons {
		entries = append(entries, entry{resource: addon.resource()}.
			writtenAnyway(map[string]string{cloudKey(im.options.Name): owned}, "CAPA would set it on each addon"))
	}
	return entries
}

// subnetEntries is what listing these subnets in the manifest takes.
func (im importer) subnetEntries(listed []Subnet) []entry {
	var entries []entry
	for _, subnet := range listed {
		e, public := entry{resource: subnet.resource()}, im.Network.isPublic(subnet)
		if _, explicit := im.Network.routeTable(subnet); public && !explicit && im.capa.has(ignoresMainRouteTable) && im.capa.tagsNetwork() {
			e = e.required(roleKey, "public", "CAPA overlooks the main route table, and would tag this subnet as private")
		}
		entries = append(entries, e.writtenAnyway(im.capa.subnetTags(im.Cluster.Name, public, nil), "CAPA would set it on each subnet in the manifests"))
	}
	for _, gateway := range im.Network.taggedGateways(listed, im.Network.isPublic, im.capa) {
		entries = append(entries, entry{resource: gateway.resource()}.writtenAnyway(
			im.capa.ownedTags(im.options.Name, im.options.Name+"-nat", nil), "CAPA would set it on the NAT gateways of those subnets"))
	}
	return entries
}

// optionalEntries holds what the usual guide asks for on the VPC and its routes.
func (im importer) optionalEntries(listed []Subnet) []entry {
	resources := []resource{im.Network.VPC.resource()}
	for _, table := range im.Network.RouteTables {
		if slices.ContainsFunc(listed, func(s Subnet) bool { used, _ := im.Network.routeTable(s); return used.ID == table.ID }) {
			resources = append(resources, table.resource())
		}
	}
	var entries []entry
	for _, r := range resources {
		key := cloudKey(im.Cluster.Name)
		value, tagged := r.tags[key]
		if !tagged {
			value = "shared"
		}
		entries = append(entries, entry{resource: r}.want(map[string]string{key: value},
			capiimport.TagOptional, im.options.OptionalTags, "adoption guides ask for it, but CAPA never reads it"))
	}
	return entries
}

// chooseSubnets returns as many of the cluster's subnets as can be listed with the
// fewest risks. CAPA needs two zones, and never changes which subnets the cluster
// uses, so leaving one out costs nothing, and those of its nodes can stand in.
func (im importer) chooseSubnets() []Subnet {
	only := func(ids []string) []Subnet {
		return filter(im.Network.Subnets, func(s Subnet) bool { return slices.Contains(ids, s.ID) })
	}
	var ofNodes []string
	for _, group := range im.AutoScalingGroups {
		ofNodes = append(ofNodes, group.SubnetIDs...)
	}
	private := filter(only(ofNodes), func(s Subnet) bool { return !im.Network.isPublic(s) })
	with := func(more []Subnet) []Subnet {
		return only(append(names(more, func(s Subnet) string { return s.ID }), im.Cluster.SubnetIDs...))
	}
	// Those that have their tags are always listed, so that a plan after the tagging lists the same.
	tagged := filter(private, func(s Subnet) bool {
		return im.capa.tagsNetwork() && len(im.subnetEntries([]Subnet{s})[0].toAdd) == 0
	})
	chosen, least := im.cheapest(with(tagged), only)
	if least < loadBalancerCost || least >= impossibleCost {
		return chosen
	}
	if wider, cost := im.cheapest(with(private), only); cost < loadBalancerCost {
		return wider
	}
	return chosen
}

// Any number of overwrites is better than moving load balancers, and that than a tag that cannot be set.
const loadBalancerCost, impossibleCost = 1_000, 1_000_000

func (im importer) cost(listed []Subnet) (total int) {
	var tags []capiimport.Tag
	for _, e := range im.subnetEntries(listed) {
		tags = append(tags, e.toAdd...)
		for _, finding := range e.findings() {
			if total++; !finding.Risk {
				total += impossibleCost
			}
		}
	}
	return total + loadBalancerCost*len(filter(im.checkLoadBalancers(tags), isBlocker))
}

func (im importer) cheapest(all []Subnet, only func(ids []string) []Subnet) (_ []Subnet, least int) {
	// Private subnets get the first turn, since new nodes go there.
	public := im.Network.isPublic
	candidates := append(filter(all, func(s Subnet) bool { return !public(s) }), filter(all, public)...)
	var chosen []string
	least = im.cost(all)
	for i, a := range candidates {
		for _, b := range candidates[:i] {
			if pair := []string{a.ID, b.ID}; least > 0 && a.Zone != b.Zone && im.cost(only(pair)) < least {
				chosen, least = pair, im.cost(only(pair))
			}
		}
	}
	if chosen == nil {
		return all, least
	}
	// One subnet's tags can make another's harmless.
	for size := 0; size < len(chosen); {
		size = len(chosen)
		for _, subnet := range candidates {
			if more := append(slices.Clone(chosen), subnet.ID); !slices.Contains(chosen, subnet.ID) && im.cost(only(more)) <= least {
				chosen = more
			}
		}
	}
	return only(chosen), least
}
