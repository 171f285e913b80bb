package capa

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
)

const extraGroupRole = "node-eks-additional"

// network follows network.ReconcileNetwork.
func (p *pass) network() bool {
	spec, n := p.spec.Network, p.Network
	switch {
	case spec.VPC.ID == "":
		p.create("CreateVpc", "VPC/"+p.name+"-vpc", "network.vpc.id is missing, so CAPA builds a VPC of its own, with subnets and gateways.")
		p.managedVPC = true
		return true
	case p.elsewhere():
		return p.fail("VPC/"+spec.VPC.ID, "The VPC is not in %s, the manifest's region.", p.spec.Region)
	case !p.reads(PartNetwork):
		return true
	case spec.VPC.ID != n.VPC.ID:
		p.unsure("VPC/"+spec.VPC.ID, "The cluster is in %s. CAPA does not notice, and tags this other VPC's subnets.", n.VPC.ID)
		return true
	case n.VPC.Tags[capaKey(p.name)] == owned:
		p.irreversible("CreateTags", n.VPC.resource().object,
			"The VPC is tagged as CAPA's own, so CAPA retags it and its subnets, rewrites its routes and adds gateways.")
		p.managedVPC = true
		return true
	}
	p.secondaryCIDRs()
	return p.subnets()
}

func (p *pass) secondaryCIDRs() {
	var cidrs []string
	for _, block := range p.spec.Network.VPC.SecondaryCIDRBlocks {
		cidrs = append(cidrs, block.CIDR)
	}
	if cidrs == nil && p.spec.SecondaryCIDRBlock != "" {
		cidrs = []string{p.spec.SecondaryCIDRBlock}
	}
	for _, cidr := range cidrs {
		if !slices.Contains(p.Network.VPC.CIDRs, cidr) {
			p.mutate("AssociateVpcCidrBlock", p.Network.VPC.resource().object, "CAPA adds the address range %s to the VPC.", cidr)
		}
	}
}

func (p *pass) subnets() bool {
	n := p.Network
	if len(p.spec.Network.Subnets) == 0 {
		return p.fail(n.VPC.resource().object, "network.subnets is empty, which CAPA refuses on a VPC that it did not make.")
	}
	var forNodes []Subnet
	var tags []capiimport.Tag
	for _, spec := range p.spec.Network.Subnets {
		// An omitted cidrBlock equals that of a subnet with only IPv6.
		id := cmp.Or(spec.ResourceID, spec.ID)
		subnet, found := find(n.Subnets, func(s Subnet) bool { return s.ID == id || s.CIDR == spec.CIDRBlock })
		if !found {
			return p.fail("Subnet/"+id, "The subnet is not in %s, so CAPA fails.", n.VPC.ID)
		}
		p.listed = append(p.listed, subnet)
		if spec.Tags[associationKey] != "secondary" {
			forNodes = append(forNodes, subnet)
		}
		want := p.capa.subnetTags(p.spec.EKSClusterName, p.isPublic(subnet), p.spec.AdditionalTags)
		p.ensureTags(subnet.resource(), want)
		tags = append(tags, entry{resource: subnet.resource()}.writtenAnyway(want, "").toAdd...)
	}
	p.findings = append(p.findings, p.checkLoadBalancers(tags)...)
	p.podSubnets = len(forNodes) < len(p.listed)
	if cidr := p.spec.SecondaryCIDRBlock; cidr != "" {
		if !slices.Contains(n.VPC.CIDRs, cidr) {
			return p.fail(n.VPC.resource().object, "CAPA expects subnets in secondaryCidrBlock, and creates none on this VPC.")
		}
		p.unsure(n.VPC.resource().object, "With secondaryCidrBlock CAPA expects subnets of its own layout, and rewrites ENIConfigs.")
	}
	for _, gateway := range n.taggedGateways(forNodes, p.isPublic, p.capa) {
		p.ensureTags(gateway.resource(), p.capa.ownedTags(p.name, p.name+"-nat", p.spec.AdditionalTags))
	}
	return true
}

func (p *pass) isPublic(subnet Subnet) bool { return p.Network.looksPublic(subnet, p.capa) }

// securityGroups follows securitygroup.ReconcileSecurityGroups.
func (p *pass) securityGroups() bool {
	overrides := p.spec.Network.SecurityGroupOverrides
	if p.spec.Network.VPC.EmptyDefaultGroup {
		p.mutate("RevokeSecurityGroupIngress", "SecurityGroup/default", "CAPA revokes the default rules of the VPC's default security group.")
	}
	if p.managedVPC && len(overrides) > 0 {
		return p.fail(p.object, "CAPA refuses securityGroupOverrides on a VPC that it manages.")
	}
	roles := []string{extraGroupRole}
	if p.spec.Bastion.Enabled {
		roles = append(roles, "bastion")
	}
	for _, role := range roles {
		name := p.name + "-" + role
		if id, ok := overrides[role]; ok {
			if _, exists := p.Network.securityGroup(id); !exists && p.listed != nil {
				return p.fail("SecurityGroup/"+id, "The security group is not in %s, so CAPA fails.", p.Network.VPC.ID)
			}
			continue
		}
		group, exists := find(p.Network.SecurityGroups, func(g SecurityGroup) bool {
			_, tagged := g.Tags[capaKey(p.name)]
			return tagged && g.Name == name
		})
		if !exists {
			p.create("CreateSecurityGroup", "SecurityGroup/"+name, "CAPA creates this security group, since securityGroupOverrides has no key %s.", role)
			continue
		}
		p.ensureTags(group.resource(), merge(p.capa.ownedTags(p.name, name, p.spec.AdditionalTags), map[string]string{roleKey: role}))
		p.checks.Skip("the ingress rules of "+group.resource().object, "they are not read")
		p.findings = append(p.findings, finding.Warning(CodeInputUnknown, group.resource().object,
			"CAPA replaces this security group's ingress rules with its own. The rules were not read, so they may change.",
			"Name the group in securityGroupOverrides, under "+role+", if CAPA should leave it alone."))
	}
	return true
}

// bastion follows ec2.ReconcileBastion.
func (p *pass) bastion() bool {
	existing := p.Network.bastionsOf(p.name)
	switch public := len(filter(p.listed, p.isPublic)); {
	case !p.spec.Bastion.Enabled && len(existing) > 0:
		p.delete("TerminateInstances", "Instance/"+existing[0].ID, "CAPA terminates the instance: it is tagged as this cluster's bastion, and bastion.enabled is false.")
	case !p.spec.Bastion.Enabled, p.listed != nil && public == len(p.listed):
	case p.listed != nil && public == 0:
		return p.fail(p.object, "A bastion needs a public subnet, and none is listed.")
	case len(existing) == 0:
		p.create("RunInstances", "Instance/"+p.name+"-bastion", "CAPA launches a bastion, since bastion.enabled is true.")
	}
	return true
}
