package capa

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
)

// scheme is a kind of load balancer, with the tag that marks the subnets for it.
type scheme struct {
	name, tag string
	public    bool
}

var schemes = []scheme{{"internal", "kubernetes.io/role/internal-elb", false}, {"internet-facing", "kubernetes.io/role/elb", true}}

// A placer chooses the subnet of a load balancer in each zone, among its candidates.
type placer struct {
	name, effect string
	candidates   func(Network, scheme) []Subnet
}

var placers = []placer{
	// cloud-provider-aws, pkg/providers/v1/aws.go: findELBSubnets
	{"The AWS cloud provider", "moves existing Classic load balancers too", func(n Network, s scheme) []Subnet {
		return filter(n.Subnets, func(subnet Subnet) bool { table, _ := n.routeTable(subnet); return table.Public || !s.public })
	}},
	// aws-load-balancer-controller, pkg/networking/subnet_resolver.go: ResolveViaDiscovery
	{"The AWS Load Balancer Controller", "does so only for new load balancers", func(n Network, s scheme) []Subnet {
		if tagged := filter(n.Subnets, func(subnet Subnet) bool { v, ok := subnet.Tags[s.tag]; return ok && (v == "" || v == "1") }); len(tagged) > 0 {
			return tagged
		}
		return filter(n.Subnets, func(subnet Subnet) bool { table, _ := n.routeTable(subnet); return table.Public == s.public })
	}},
}

func (s Subnet) has(key string) bool { _, ok := s.Tags[key]; return ok }

// choose passes over the subnets that are tagged only for other clusters. It prefers
// the role tag, then the cluster's tag, then the lowest ID.
func (p placer) choose(n Network, s scheme, cluster string) map[string]Subnet {
	rank := func(subnet Subnet) string {
		return fmt.Sprint(!subnet.has(s.tag), !subnet.has(cloudKey(cluster)), subnet.ID)
	}
	byZone := map[string]Subnet{}
	for _, subnet := range p.candidates(n, s) {
		best, taken := byZone[subnet.Zone]
		if (subnet.has(cloudKey(cluster)) || len(clustersIn(subnet.Tags)) == 0) && (!taken || rank(subnet) < rank(best)) {
			byZone[subnet.Zone] = subnet
		}
	}
	return byZone
}

func clustersIn(tags map[string]string) (names []string) {
	for key := range tags {
		if name, ok := strings.CutPrefix(key, cloudKey("")); ok {
			names = append(names, name)
		}
	}
	return names
}

// clusterName keeps what is typed in a command free of a shell's characters.
var clusterName = regexp.MustCompile(`^[0-9A-Za-z][\w.-]*$`)

// clusters names those that have left their tag on a security group or subnet of the VPC.
func (n Network) clusters() (all []string) {
	for _, group := range n.SecurityGroups {
		all = append(append(all, clustersIn(group.Tags)...), group.Tags["aws:eks:cluster-name"])
	}
	for _, subnet := range n.Subnets {
		all = append(all, clustersIn(subnet.Tags)...)
	}
	return filter(all, clusterName.MatchString)
}

// checkLoadBalancers says where the tags change the choice of subnets, for this cluster
// and its neighbours. It is a risk if that undoes somebody's choice, made with a role tag,
// or takes a zone from a neighbour.
func (s Snapshot) checkLoadBalancers(tags []capiimport.Tag) (findings []daytwo.Finding) {
	if !slices.ContainsFunc(tags, func(t capiimport.Tag) bool { return t.Kind == "Subnet" && t.Present == nil }) {
		return nil
	}
	before, after := s.Network, Snapshot{Network: s.Network}.WithTags(tags).Network
	for _, cluster := range slices.Compact(slices.Sorted(slices.Values(append(before.clusters(), s.Cluster.Name)))) {
		neighbour, report := cluster != s.Cluster.Name, finding.Warning
		var lines, left []string
		for _, scheme := range schemes {
			for _, placer := range placers {
				was, is := placer.choose(before, scheme, cluster), placer.choose(after, scheme, cluster)
				var moves []string
				for _, zone := range filter(sortedKeys(was), func(zone string) bool { return was[zone].ID != is[zone].ID }) {
					moves, left = append(moves, cmp.Or(is[zone].ID, "no subnet")+" in place of "+was[zone].ID), append(left, was[zone].ID)
					if was[zone].has(scheme.tag) || neighbour && is[zone].ID == "" {
						report = finding.Risk
					}
				}
				if moves != nil {
					lines = append(lines, fmt.Sprintf("%s gives %s load balancers %s, and %s.", placer.name, scheme.name, strings.Join(moves, ", "), placer.effect))
				}
			}
		}
		if lines == nil {
			continue
		}
		whose, fix := "this cluster", "Name the subnets in the annotations of its Services and Ingresses first, then accept this finding."
		if neighbour {
			whose = "the other cluster " + cluster
			fix = fmt.Sprintf("Tag the subnets for that cluster first: aws ec2 create-tags --resources %s --tags Key=%s,Value=shared",
				strings.Join(slices.Compact(slices.Sorted(slices.Values(left))), " "), cloudKey(cluster))
		}
		findings = append(findings, report(CodeLoadBalancerSubnets, daytwo.ObjectName("EKSCluster", "", cluster),
			"The subnet tags that CAPA sets will change where the load balancers of "+whose+" go, unless they name their subnets.\n"+strings.Join(lines, "\n"),
			fix+"\nOr turn CAPA's feature gate TagUnmanagedNetworkResources off, in the --feature-gates of its controller's Deployment, which affects all its clusters. "+
				"Then give --capa-no-network-tags to this command and to adopt."))
	}
	return findings
}
