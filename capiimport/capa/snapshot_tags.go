package capa

import (
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
)

const (
	roleKey = "sigs.k8s.io/cluster-api-provider-aws/role"
	owned   = "owned"
	// previousPrefix starts the key that keeps an overwritten value. The format
	// version is in the key, since the value may already be as long as allowed.
	previousPrefix = "daytwo.io/v1/previous/"

	maxTags, maxKeyLength, maxValueLength = 50, 128, 256
)

func cloudKey(cluster string) string { return "kubernetes.io/cluster/" + cluster }
func capaKey(cluster string) string {
	return "sigs.k8s.io/cluster-api-provider-aws/cluster/" + cluster
}

// reserved reports whether only AWS can write the key.
func reserved(key string) bool { return strings.HasPrefix(key, "aws:") }

func merge(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// ownedTags is what CAPA keeps on a resource that it regards as its own.
func (r release) ownedTags(cluster, name string, additional map[string]string) map[string]string {
	tags := merge(map[string]string{"Name": name}, additional, map[string]string{capaKey(cluster): owned, roleKey: "common"})
	if !r.has(additionalNameWins) {
		tags["Name"] = name
	}
	return tags
}

// subnetTags is what CAPA keeps on a listed subnet of a VPC that is not its own.
func (r release) subnetTags(eksName string, public bool, additional map[string]string) map[string]string {
	if !r.tagsNetwork() {
		return nil
	}
	if !r.has(networkTagsGate) {
		additional = nil
	}
	role := "kubernetes.io/role/internal-elb"
	if public {
		role = "kubernetes.io/role/elb"
	}
	return merge(additional, map[string]string{role: "1", cloudKey(eksName): "shared"})
}

// resource is anything that has tags.
type resource struct {
	// id is what the tagging call takes, and object is the name in findings.
	id, kind, name, object string
	tags                   map[string]string
}

func newResource(kind, name, id string, tags map[string]string) resource {
	return resource{id, kind, name, daytwo.ObjectName(kind, "", name), tags}
}

func (c Cluster) resource() resource       { return newResource("EKSCluster", c.Name, c.ARN, c.Tags) }
func (a Addon) resource() resource         { return newResource("Addon", a.Name, a.ARN, a.Tags) }
func (g NodeGroup) resource() resource     { return newResource("NodeGroup", g.Name, g.ARN, g.Tags) }
func (v VPC) resource() resource           { return newResource("VPC", v.ID, v.ID, v.Tags) }
func (s Subnet) resource() resource        { return newResource("Subnet", s.ID, s.ID, s.Tags) }
func (t RouteTable) resource() resource    { return newResource("RouteTable", t.ID, t.ID, t.Tags) }
func (g NATGateway) resource() resource    { return newResource("NATGateway", g.ID, g.ID, g.Tags) }
func (g SecurityGroup) resource() resource { return newResource("SecurityGroup", g.ID, g.ID, g.Tags) }
func (g AutoScalingGroup) resource() resource {
	return newResource("AutoScalingGroup", g.Name, g.Name, g.Tags)
}

// WithTags returns the snapshot as it will be once the tags are set.
func (s Snapshot) WithTags(tags []capiimport.Tag) Snapshot {
	added := map[string]map[string]string{}
	for _, tag := range tags {
		added[tag.Resource] = merge(added[tag.Resource], map[string]string{tag.Key: tag.Value})
	}
	with := func(r resource) map[string]string {
		if added[r.id] == nil {
			return r.tags
		}
		return merge(r.tags, added[r.id])
	}
	n := &s.Network
	s.Cluster.Tags, n.VPC.Tags = with(s.Cluster.resource()), with(n.VPC.resource())
	s.Addons = edited(s.Addons, func(a *Addon) { a.Tags = with(a.resource()) })
	s.NodeGroups = edited(s.NodeGroups, func(g *NodeGroup) { g.Tags = with(g.resource()) })
	s.AutoScalingGroups = edited(s.AutoScalingGroups, func(g *AutoScalingGroup) { g.Tags = with(g.resource()) })
	n.Subnets = edited(n.Subnets, func(s *Subnet) { s.Tags = with(s.resource()) })
	n.RouteTables = edited(n.RouteTables, func(t *RouteTable) { t.Tags = with(t.resource()) })
	n.NATGateways = edited(n.NATGateways, func(g *NATGateway) { g.Tags = with(g.resource()) })
	return s
}

func edited[T any](items []T, edit func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		edit(&items[i])
	}
	return items
}
