package capz

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

const saveHint = "save the whole cluster with: az aks show --resource-group GROUP --name NAME --output json"

// DecodeSnapshot is [DecodeSnapshots] for files that hold one cluster.
func DecodeSnapshot(files ...daytwo.File) (Snapshot, error) {
	all, err := DecodeSnapshots(files...)
	if err != nil {
		return Snapshot{}, err
	}
	if len(all) > 1 {
		ids := mapped(all, func(s Snapshot) string { return s.Cluster.ID })
		return Snapshot{}, input.Errorf("%d clusters are in %s; choose one of:\n%s",
			len(all), input.Names(files), strings.Join(ids, "\n"))
	}
	return all[0], nil
}

// DecodeSnapshots reads clusters, and optionally their agent pools, virtual
// networks and resource groups, as ARM or the Azure CLI prints them, singly or
// in lists. A pool's own JSON replaces the cluster's copy, which can be stale.
func DecodeSnapshots(files ...daytwo.File) ([]Snapshot, error) {
	found := inventory{}
	for _, file := range files {
		docs, err := input.Printed(file)
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			if err := found.add(doc); err != nil {
				return nil, err
			}
		}
	}
	var all []Snapshot
	for _, entry := range found.ofKind("managedclusters") {
		snapshot, err := found.snapshot(entry)
		if err != nil {
			return nil, err
		}
		all = append(all, snapshot)
	}
	if len(all) == 0 {
		return nil, input.Errorf("no AKS cluster is in %s; %s", input.Names(files), saveHint)
	}
	for _, pool := range found.ofKind("managedclusters/agentpools") {
		if !slices.ContainsFunc(all, func(s Snapshot) bool { return pool.isIn(s.Cluster.ID) }) {
			return nil, input.Errorf("%s: pool %s belongs to cluster %s in group %s, which is not in the input",
				pool.place, pool.parsed.child, pool.parsed.name, pool.parsed.group)
		}
	}
	return all, nil
}

// inventory holds the resources of the input by their ID in lower case.
type inventory map[string]entry

type entry struct {
	place, id string
	parsed    resourceID
	body      object
}

func (e entry) isIn(parent string) bool {
	return strings.HasPrefix(strings.ToLower(e.id), strings.ToLower(parent)+"/")
}

func (found inventory) add(doc input.Document) error {
	var value any
	if err := doc.Decode(&value); err != nil {
		return err
	}
	if page, ok := value.(object); ok && page["id"] == nil && page["value"] != nil {
		if text(page, "nextLink") != "" {
			return input.OnePage(doc.Place)
		}
		value = page["value"]
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		body, _ := item.(object)
		id, _ := body["id"].(string)
		if !strings.HasPrefix(id, "/") {
			return input.Errorf("%s: this is not an AKS cluster or another Azure resource, as it has no ARM id; %s",
				doc.Place, saveHint)
		}
		parsed, known := parseID(id)
		if !known {
			continue
		}
		body = flatten(body)
		earlier, repeated := found[strings.ToLower(id)]
		if repeated && !reflect.DeepEqual(earlier.body, body) {
			return input.Errorf("%s is at %s and, with other content, at %s; keep one", id, earlier.place, doc.Place)
		}
		found[strings.ToLower(id)] = entry{doc.Place, id, parsed, body}
	}
	return nil
}

// flatten turns ARM's form into the CLI's. In both, a pool's own type is not the
// "type" at the top.
func flatten(body object) object {
	flat := maps.Clone(body)
	if properties, ok := body["properties"].(object); ok {
		maps.Copy(flat, properties)
	}
	if kind := flat["typePropertiesType"]; kind != nil {
		flat["type"] = kind
	}
	delete(flat, "properties")
	delete(flat, "typePropertiesType")
	return flat
}

func (found inventory) ofKind(kind string) []entry {
	entries := mapped(slices.Sorted(maps.Keys(found)), func(id string) entry { return found[id] })
	return slices.DeleteFunc(entries, func(e entry) bool { return e.parsed.kind != kind })
}

func (found inventory) snapshot(cluster entry) (Snapshot, error) {
	var listed struct{ AgentPoolProfiles []object }
	if err := convert(cluster.place, cluster.body, &listed); err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Cluster: Resource{ID: cluster.id, Body: clusterFields.canonical(cluster.body).(object)}}
	maps.DeleteFunc(s.Cluster.Body, func(key string, _ any) bool { return fold(key) == "agentpoolprofiles" })
	// The CLI prints the type after the tags, so its YAML is whole up to there.
	if err := require(cluster.place, "cluster "+cluster.parsed.name, s.Cluster.Body, "type"); err != nil {
		return Snapshot{}, err
	}
	pools := map[string]object{}
	for _, body := range listed.AgentPoolProfiles {
		name, _ := body["name"].(string)
		if name == "" {
			return Snapshot{}, input.Errorf("%s: a pool has no name; %s", cluster.place, saveHint)
		}
		pools[name] = body
	}
	for _, pool := range found.ofKind("managedclusters/agentpools") {
		if pool.isIn(cluster.id) {
			pools[pool.parsed.child] = pool.body
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		body := poolFields.canonical(pools[name]).(object)
		if kind, _ := body["type"].(string); strings.Contains(kind, "/") {
			delete(body, "type") // the resource's type, and the pool's own is missing
		}
		s.Pools = append(s.Pools, Resource{ID: cluster.id + "/agentPools/" + name, Body: body})
	}
	if err := found.addSurroundings(&s); err != nil {
		return Snapshot{}, err
	}
	_, err := s.parse(cluster.place)
	return s, err
}

func (found inventory) addSurroundings(s *Snapshot) error {
	for _, entry := range found.ofKind("") {
		var group Group
		if err := convert(entry.place, entry.body, &group); err != nil {
			return err
		}
		s.Groups = append(s.Groups, group)
	}
	type prefixes struct {
		AddressPrefix    string
		AddressPrefixes  []string
		IPConfigurations []struct{}
	}
	for _, entry := range found.ofKind("virtualnetworks") {
		var body struct {
			Tags         map[string]string
			AddressSpace prefixes
			Subnets      []struct {
				Name       string
				Properties prefixes
				prefixes
			}
		}
		if err := convert(entry.place, entry.body, &body); err != nil {
			return err
		}
		network := Network{entry.id, body.AddressSpace.AddressPrefixes, body.Tags, map[string]string{}, map[string]Addresses{}}
		for _, subnet := range body.Subnets {
			all := slices.Concat(
				[]string{subnet.AddressPrefix, subnet.Properties.AddressPrefix},
				subnet.AddressPrefixes, subnet.Properties.AddressPrefixes)
			network.Subnets[subnet.Name] = cmp.Or(all...)
			network.Addresses[subnet.Name] = Addresses{
				usableAddresses(slices.Compact(slices.Sorted(slices.Values(all)))...), len(subnet.IPConfigurations) + len(subnet.Properties.IPConfigurations),
			}
		}
		s.Networks = append(s.Networks, network)
	}
	return nil
}
