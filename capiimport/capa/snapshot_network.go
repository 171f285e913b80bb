package capa

import "slices"

// Network is the cluster's VPC and all that CAPA looks at in it.
type Network struct {
	VPC            VPC             `json:"vpc"`
	Subnets        []Subnet        `json:"subnets,omitempty"`
	RouteTables    []RouteTable    `json:"routeTables,omitempty"`
	NATGateways    []NATGateway    `json:"natGateways,omitempty"`
	SecurityGroups []SecurityGroup `json:"securityGroups,omitempty"`
	// Bastions holds the instances that are tagged as a CAPA bastion.
	Bastions []Instance `json:"bastions,omitempty"`
}

// VPC is a virtual private cloud.
type VPC struct {
	ID      string            `json:"id"`
	OwnerID string            `json:"ownerID,omitempty"`
	CIDRs   []string          `json:"cidrs,omitempty"`
	Tags    map[string]string `json:"tags,omitempty"`
}

// Subnet is a subnet of the VPC, whether the cluster uses it or not.
type Subnet struct {
	ID   string `json:"id"`
	Zone string `json:"zone"`
	// CIDR is empty for a subnet that has only IPv6.
	CIDR string            `json:"cidr,omitempty"`
	Tags map[string]string `json:"tags,omitempty"`
	// Free counts its unused IPv4 addresses, and is nil if that is unknown.
	Free *int32 `json:"free,omitempty"`
}

// RouteTable is a route table of the VPC.
type RouteTable struct {
	ID   string `json:"id"`
	Main bool   `json:"main,omitempty"`
	// SubnetIDs holds the subnets that are associated explicitly.
	SubnetIDs []string `json:"subnetIDs,omitempty"`
	// Public is set if any route leads to an internet or carrier gateway.
	Public bool              `json:"public,omitempty"`
	Tags   map[string]string `json:"tags,omitempty"`
}

// NATGateway is a pending or available NAT gateway.
type NATGateway struct {
	ID       string            `json:"id"`
	SubnetID string            `json:"subnetID"`
	Tags     map[string]string `json:"tags,omitempty"`
}

// SecurityGroup is a security group of the VPC.
type SecurityGroup struct {
	ID   string            `json:"id"`
	Name string            `json:"name"`
	Tags map[string]string `json:"tags,omitempty"`
}

func (n Network) securityGroup(id string) (SecurityGroup, bool) {
	return find(n.SecurityGroups, func(g SecurityGroup) bool { return g.ID == id })
}

// routeTable returns the table that routes a subnet, and whether it is
// associated explicitly.
func (n Network) routeTable(subnet Subnet) (table RouteTable, explicit bool) {
	table, explicit = find(n.RouteTables, func(t RouteTable) bool { return slices.Contains(t.SubnetIDs, subnet.ID) })
	if !explicit {
		table, _ = find(n.RouteTables, func(t RouteTable) bool { return t.Main })
	}
	return table, explicit
}

func (n Network) isPublic(subnet Subnet) bool {
	table, _ := n.routeTable(subnet)
	return table.Public || subnet.Tags[roleKey] == "public"
}

// looksPublic is CAPA's own opinion of a subnet, which can be wrong.
func (n Network) looksPublic(subnet Subnet, r release) bool {
	if _, explicit := n.routeTable(subnet); !explicit && r.has(ignoresMainRouteTable) {
		return subnet.Tags[roleKey] == "public"
	}
	return n.isPublic(subnet)
}

// taggedGateways returns the NAT gateways that CAPA tags when a manifest lists
// these subnets, in this order (network/natgateways.go).
func (n Network) taggedGateways(listed []Subnet, public func(Subnet) bool, r release) []NATGateway {
	if !r.has(tagsNATGateways) || !r.tagsNetwork() {
		return nil
	}
	unserved := map[string]bool{}
	for _, subnet := range listed {
		unserved[subnet.Zone] = unserved[subnet.Zone] || !public(subnet)
	}
	var gateways []NATGateway
	for _, subnet := range filter(listed, public) {
		if r.has(oneNATGatewayPerZone) && !unserved[subnet.Zone] {
			continue
		}
		unserved[subnet.Zone] = false
		// Of several in one subnet CAPA takes whichever EC2 lists last.
		gateways = append(gateways, filter(n.NATGateways, func(g NATGateway) bool { return g.SubnetID == subnet.ID })...)
	}
	return gateways
}

func spansTwoZones(subnets []Subnet) bool {
	return slices.ContainsFunc(subnets, func(s Subnet) bool { return s.Zone != subnets[0].Zone })
}
