package awscloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo/capiimport/capa"
)

func where(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func ec2Tags(tags []types.Tag) map[string]string {
	return tagMap(tags, func(t types.Tag) (_, _ *string) { return t.Key, t.Value })
}

// readNetwork reads the whole VPC, with one call for each kind of resource.
func (o *observer) readNetwork(ctx context.Context, vpcID string) error {
	if vpcID == "" {
		subnets, err := o.describeSubnets(ctx, where("subnet-id", o.Cluster.SubnetIDs...))
		if err != nil || len(subnets) == 0 || len(o.Cluster.SubnetIDs) == 0 {
			return cmp.Or(err, fmt.Errorf("EKS names no VPC, and none of the subnets %v exists", o.Cluster.SubnetIDs))
		}
		vpcID = value(subnets[0].VpcId)
	}
	inVPC := where("vpc-id", vpcID)
	var n capa.Network
	var group errgroup.Group
	group.Go(func() (err error) { n.VPC, err = o.vpc(ctx, vpcID); return err })
	group.Go(func() (err error) { n.Subnets, err = o.subnets(ctx, inVPC); return err })
	group.Go(func() (err error) { n.RouteTables, err = o.routeTables(ctx, inVPC); return err })
	group.Go(func() (err error) { n.NATGateways, err = o.natGateways(ctx, inVPC); return err })
	group.Go(func() (err error) { n.SecurityGroups, err = o.securityGroups(ctx, inVPC); return err })
	group.Go(func() (err error) {
		// CAPA looks for its bastion in the whole region.
		n.Bastions, err = o.instances(ctx, where("tag:sigs.k8s.io/cluster-api-provider-aws/role", "bastion"))
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	o.Network = n
	return nil
}

func (s services) vpc(ctx context.Context, id string) (capa.VPC, error) {
	out, err := s.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{id}})
	if err != nil || len(out.Vpcs) == 0 {
		return capa.VPC{}, cmp.Or(err, errEmptyReply)
	}
	in := out.Vpcs[0]
	return capa.VPC{
		ID: id, OwnerID: value(in.OwnerId), Tags: ec2Tags(in.Tags),
		CIDRs: sorted(convert(in.CidrBlockAssociationSet, func(a types.VpcCidrBlockAssociation) string { return value(a.CidrBlock) })),
	}, nil
}

func (s services) describeSubnets(ctx context.Context, filters ...types.Filter) ([]types.Subnet, error) {
	return collect(ctx, ec2.NewDescribeSubnetsPaginator(s.ec2, &ec2.DescribeSubnetsInput{Filters: filters}),
		func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
}

func (s services) subnets(ctx context.Context, filters ...types.Filter) ([]capa.Subnet, error) {
	found, err := s.describeSubnets(ctx, filters...)
	return sortedBy(convert(found, func(in types.Subnet) capa.Subnet {
		return capa.Subnet{
			ID: value(in.SubnetId), Zone: value(in.AvailabilityZone), CIDR: value(in.CidrBlock), Tags: ec2Tags(in.Tags),
			Free: in.AvailableIpAddressCount,
		}
	}), func(s capa.Subnet) string { return s.ID }), err
}

func (s services) routeTables(ctx context.Context, filters ...types.Filter) ([]capa.RouteTable, error) {
	found, err := collect(ctx, ec2.NewDescribeRouteTablesPaginator(s.ec2, &ec2.DescribeRouteTablesInput{Filters: filters}),
		func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables })
	return sortedBy(convert(found, func(in types.RouteTable) capa.RouteTable {
		table := capa.RouteTable{ID: value(in.RouteTableId), Tags: ec2Tags(in.Tags)}
		table.Public = slices.ContainsFunc(in.Routes, func(r types.Route) bool {
			return strings.HasPrefix(value(r.GatewayId), "igw") || strings.HasPrefix(value(r.CarrierGatewayId), "cagw-")
		})
		for _, association := range in.Associations {
			table.Main = table.Main || value(association.Main)
			if id := value(association.SubnetId); id != "" {
				table.SubnetIDs = sorted(append(table.SubnetIDs, id))
			}
		}
		return table
	}), func(t capa.RouteTable) string { return t.ID }), err
}

func (s services) natGateways(ctx context.Context, filters ...types.Filter) ([]capa.NATGateway, error) {
	request := &ec2.DescribeNatGatewaysInput{Filter: append(filters, where("state", "pending", "available"))}
	found, err := collect(ctx, ec2.NewDescribeNatGatewaysPaginator(s.ec2, request),
		func(page *ec2.DescribeNatGatewaysOutput) []types.NatGateway { return page.NatGateways })
	return sortedBy(convert(found, func(in types.NatGateway) capa.NATGateway {
		return capa.NATGateway{ID: value(in.NatGatewayId), SubnetID: value(in.SubnetId), Tags: ec2Tags(in.Tags)}
	}), func(g capa.NATGateway) string { return g.ID }), err
}

func (s services) securityGroups(ctx context.Context, filters ...types.Filter) ([]capa.SecurityGroup, error) {
	found, err := collect(ctx, ec2.NewDescribeSecurityGroupsPaginator(s.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters}),
		func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups })
	return sortedBy(convert(found, func(in types.SecurityGroup) capa.SecurityGroup {
		return capa.SecurityGroup{ID: value(in.GroupId), Name: value(in.GroupName), Tags: ec2Tags(in.Tags)}
	}), func(g capa.SecurityGroup) string { return g.ID }), err
}

func (s services) instances(ctx context.Context, filters ...types.Filter) ([]capa.Instance, error) {
	request := &ec2.DescribeInstancesInput{
		Filters:    append(filters, where("instance-state-name", "pending", "running", "stopping", "stopped")),
		MaxResults: new(int32(1000)),
	}
	found, err := collect(ctx, ec2.NewDescribeInstancesPaginator(s.ec2, request), func(page *ec2.DescribeInstancesOutput) []types.Instance {
		return slices.Concat(convert(page.Reservations, func(r types.Reservation) []types.Instance { return r.Instances })...)
	})
	return sortedBy(convert(found, func(in types.Instance) capa.Instance {
		metadata := value(in.MetadataOptions)
		return capa.Instance{
			ID: value(in.InstanceId), Type: string(in.InstanceType), Architecture: string(in.Architecture),
			Zone: value(value(in.Placement).AvailabilityZone), SubnetID: value(in.SubnetId), Tags: ec2Tags(in.Tags),
			Spot:      in.InstanceLifecycle == types.InstanceLifecycleTypeSpot,
			Windows:   strings.EqualFold(string(in.Platform), "windows"),
			Profile:   lastSegment(value(value(in.IamInstanceProfile).Arn)),
			Addresses: addressesOf(in.NetworkInterfaces),
			Metadata: capa.Metadata{
				Endpoint: string(metadata.HttpEndpoint), Tokens: string(metadata.HttpTokens),
				HopLimit: value(metadata.HttpPutResponseHopLimit), Tags: string(metadata.InstanceMetadataTags),
			},
			SecurityGroupIDs: sorted(convert(in.SecurityGroups, func(g types.GroupIdentifier) string { return value(g.GroupId) })),
		}
	}), func(i capa.Instance) string { return i.ID }), err
}

// addressesOf counts a prefix as the 16 addresses that it takes.
func addressesOf(cards []types.InstanceNetworkInterface) (bySubnet map[string]int32) {
	for _, card := range cards {
		if bySubnet == nil {
			bySubnet = map[string]int32{}
		}
		bySubnet[value(card.SubnetId)] += int32(len(card.PrivateIpAddresses) + 16*len(card.Ipv4Prefixes))
	}
	return bySubnet
}
