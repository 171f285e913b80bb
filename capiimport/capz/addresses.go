package capz

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// usableAddresses counts those of IPv4 prefixes, in each of which Azure keeps five.
func usableAddresses(prefixes ...string) (count int) {
	for _, text := range prefixes {
		if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Addr().Is4() {
			count += 1<<(32-prefix.Bits()) - 5
		}
	}
	return count
}

// addresses returns the least that the pools take, by the ID of each subnet in lower case.
func (c *cluster) addresses(pools []pool) map[string]int {
	const batch = 16 // a node takes its addresses in a pod subnet so many at a time
	taken := map[string]int{}
	for _, p := range pools {
		pods, _ := p.body["maxPods"].(float64)
		perNode, podSubnet := 1, strings.ToLower(text(p.body, "podSubnetID"))
		switch {
		case podSubnet != "" && p.body["podIPAllocationMode"] == "StaticBlock":
			taken[podSubnet] += p.size() * (int(pods)/batch + 1) * batch
		case podSubnet != "":
			taken[podSubnet] += p.size() * batch
		case text(c.body, "networkProfile.networkPlugin") == "azure" && text(c.body, "networkProfile.networkPluginMode") != "overlay":
			perNode += int(cmp.Or(pods, 30))
		}
		taken[strings.ToLower(p.VnetSubnetID)] += p.size() * perNode
	}
	return taken
}

// checkAddresses makes sure that the new pools fit in their subnets beside the present ones.
func (c *cluster) checkAddresses(pools []pool, checks *finding.Coverage) (findings []daytwo.Finding) {
	const check = "free addresses for the new pools"
	checks.Check(check)
	used := c.addresses(c.pools)
	for id, needed := range c.addresses(pools) {
		subnet, _ := parseID(id)
		about := daytwo.ObjectName("Subnet", subnet.name, subnet.child)
		network, _ := c.network(subnet.networkID())
		name, known := findKey(network.Subnets, subnet.child)
		use := network.Addresses[name]
		size := cmp.Or(use.Usable, usableAddresses(network.Subnets[name]))
		switch failure, free := c.snapshot.Errors[strings.ToLower(subnet.networkID())], size-max(used[id], use.Used); {
		case id == "":
			checks.Skip(check, "AKS owns the virtual network, which is not read")
		case failure != "":
			checks.Skip(check, failure)
			findings = append(findings, finding.Risk(CodeInputUnknown, about,
				"The subnet could not be read ("+failure+"), so it is unknown whether the new pools fit in it.",
				"Get the permission Microsoft.Network/virtualNetworks/read on its virtual network."))
		case !known || size == 0:
			checks.Skip(check, about+" was not read; add the output of az network vnet show")
		case needed > free:
			findings = append(findings, finding.Risk(CodeSubnetFull, about,
				fmt.Sprintf("The new pools need %d addresses beside the old ones, and at most %d of the subnet's %d are free. AKS would refuse them.", needed, max(free, 0), size),
				"Give the new pools another subnet, fewer nodes or a lower maxPods in the manifests.\nTo get manifests to edit, accept this risk."))
		}
	}
	return findings
}
