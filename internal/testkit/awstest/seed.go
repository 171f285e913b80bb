package awstest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
)

// Seed empties moto and builds state in it. It returns state with the IDs that
// moto chose, and what turns the old IDs in any text into those.
func (m Moto) Seed(t testing.TB, state capa.Snapshot) (capa.Snapshot, *strings.Replacer) {
	t.Helper()
	testkit.NoError(t, m.reset())
	config := m.Config(nil)
	s := seeder{t.Context(), state, map[string]string{},
		ec2.NewFromConfig(config), eks.NewFromConfig(config), autoscaling.NewFromConfig(config), iam.NewFromConfig(config)}
	defer func() {
		if failure := recover(); failure != nil {
			t.Fatalf("seeding moto: %v", failure)
		}
	}()
	s.roles()
	s.network()
	s.groups()
	s.cluster()
	var renames []string
	for placeholder, id := range s.ids {
		renames = append(renames, placeholder, id)
	}
	ids := strings.NewReplacer(renames...)
	var seeded capa.Snapshot
	testkit.NoError(t, json.Unmarshal([]byte(ids.Replace(testkit.JSON(t, state))), &seeded))
	return seeded, ids
}

type seeder struct {
	ctx   context.Context
	state capa.Snapshot
	// ids maps the state's IDs to moto's.
	ids map[string]string
	ec2 *ec2.Client
	eks *eks.Client
	asg *autoscaling.Client
	iam *iam.Client
}

func must[T any](out T, err error) T {
	if err != nil {
		panic(err)
	}
	return out
}

func pairs[Tag any](tags map[string]string, tag func(key, value *string) Tag) (list []Tag) {
	for key, value := range tags {
		list = append(list, tag(&key, &value))
	}
	return list
}

func (s seeder) id(placeholder string) string { return s.ids[placeholder] }

func (s seeder) created(placeholder string, id *string, tags map[string]string) {
	s.ids[placeholder] = *id
	if len(tags) > 0 {
		must(s.ec2.CreateTags(s.ctx, &ec2.CreateTagsInput{
			Resources: []string{*id}, Tags: pairs(tags, func(k, v *string) ec2types.Tag { return ec2types.Tag{Key: k, Value: v} }),
		}))
	}
}

func (s seeder) roles() {
	for _, role := range s.state.Roles {
		if role.ARN == "" {
			continue
		}
		_, rolePath, _ := strings.Cut(strings.TrimSuffix(role.ARN, role.Name), ":role")
		must(s.iam.CreateRole(s.ctx, &iam.CreateRoleInput{
			RoleName: &role.Name, Path: &rolePath, AssumeRolePolicyDocument: new("{}"),
			Tags: pairs(role.Tags, func(k, v *string) iamtypes.Tag { return iamtypes.Tag{Key: k, Value: v} }),
		}))
		must(s.iam.CreateInstanceProfile(s.ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &role.Name}))
		must(s.iam.AddRoleToInstanceProfile(s.ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &role.Name, RoleName: &role.Name}))
	}
	if p := s.state.OIDCProvider; p != nil {
		must(s.iam.CreateOpenIDConnectProvider(s.ctx, &iam.CreateOpenIDConnectProviderInput{
			Url: &s.state.Cluster.OIDCIssuer, ClientIDList: p.ClientIDs, ThumbprintList: p.Thumbprints,
		}))
	}
}

func (s seeder) network() {
	n := s.state.Network
	vpc := must(s.ec2.CreateVpc(s.ctx, &ec2.CreateVpcInput{CidrBlock: &n.VPC.CIDRs[0]})).Vpc.VpcId
	s.created(n.VPC.ID, vpc, n.VPC.Tags)
	gateway := must(s.ec2.CreateInternetGateway(s.ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
	must(s.ec2.AttachInternetGateway(s.ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: gateway, VpcId: vpc}))
	for _, subnet := range n.Subnets {
		out := must(s.ec2.CreateSubnet(s.ctx, &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: &subnet.CIDR, AvailabilityZone: &subnet.Zone}))
		s.created(subnet.ID, out.Subnet.SubnetId, subnet.Tags)
	}
	main := must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{
		Filters: []ec2types.Filter{{Name: new("vpc-id"), Values: []string{*vpc}}},
	})).RouteTables[0].RouteTableId
	for _, table := range n.RouteTables {
		id := main
		if !table.Main {
			id = must(s.ec2.CreateRouteTable(s.ctx, &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId
		}
		s.created(table.ID, id, table.Tags)
		if table.Public {
			must(s.ec2.CreateRoute(s.ctx, &ec2.CreateRouteInput{RouteTableId: id, GatewayId: gateway, DestinationCidrBlock: new("0.0.0.0/0")}))
		}
		for _, subnet := range table.SubnetIDs {
			must(s.ec2.AssociateRouteTable(s.ctx, &ec2.AssociateRouteTableInput{RouteTableId: id, SubnetId: new(s.id(subnet))}))
		}
	}
	for _, nat := range n.NATGateways {
		out := must(s.ec2.CreateNatGateway(s.ctx, &ec2.CreateNatGatewayInput{SubnetId: new(s.id(nat.SubnetID))}))
		s.created(nat.ID, out.NatGateway.NatGatewayId, nat.Tags)
	}
	for _, group := range n.SecurityGroups {
		out := must(s.ec2.CreateSecurityGroup(s.ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: &group.Name, Description: &group.Name}))
		s.created(group.ID, out.GroupId, group.Tags)
	}
}

func (s seeder) groups() {
	for _, group := range s.state.AutoScalingGroups {
		must(s.asg.CreateLaunchConfiguration(s.ctx, &autoscaling.CreateLaunchConfigurationInput{
			LaunchConfigurationName: &group.Name, ImageId: new("ami-12c6146b"), InstanceType: new("m5.large"),
		}))
		must(s.asg.CreateAutoScalingGroup(s.ctx, &autoscaling.CreateAutoScalingGroupInput{
			AutoScalingGroupName: &group.Name, LaunchConfigurationName: &group.Name,
			MinSize: &group.Size.Min, MaxSize: &group.Size.Max, DesiredCapacity: &group.Size.Desired,
			VPCZoneIdentifier: new(strings.Join(mapped(group.SubnetIDs, s.id), ",")),
			Tags: pairs(group.Tags, func(k, v *string) asgtypes.Tag {
				return asgtypes.Tag{Key: k, Value: v, PropagateAtLaunch: new(true)}
			}),
		}))
		out := must(s.asg.DescribeAutoScalingGroups(s.ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{group.Name}}))
		s.ids[group.ARN] = *out.AutoScalingGroups[0].AutoScalingGroupARN
		launched := slices.Sorted(slices.Values(mapped(out.AutoScalingGroups[0].Instances, func(i asgtypes.Instance) string { return *i.InstanceId })))
		for i, placeholder := range memberIDs(group)[:min(len(launched), len(group.Members))] {
			s.ids[placeholder] = launched[i]
			must(s.ec2.AssociateIamInstanceProfile(s.ctx, &ec2.AssociateIamInstanceProfileInput{ // moto's groups give none
				InstanceId: &launched[i], IamInstanceProfile: &ec2types.IamInstanceProfileSpecification{Name: new("nodes")},
			}))
		}
	}
}

func (s seeder) cluster() {
	c := s.state.Cluster
	must(s.eks.CreateCluster(s.ctx, &eks.CreateClusterInput{
		Name: &c.Name, Version: &c.Version, RoleArn: &c.RoleARN, Tags: c.Tags,
		ResourcesVpcConfig: &ekstypes.VpcConfigRequest{
			SubnetIds: mapped(c.SubnetIDs, s.id), SecurityGroupIds: mapped(c.SecurityGroupIDs, s.id),
			EndpointPublicAccess: &c.PublicAccess, EndpointPrivateAccess: &c.PrivateAccess, PublicAccessCidrs: c.PublicCIDRs,
		},
	}))
	for _, group := range s.state.NodeGroups {
		must(s.eks.CreateNodegroup(s.ctx, &eks.CreateNodegroupInput{
			ClusterName: &c.Name, NodegroupName: &group.Name, NodeRole: &group.RoleARN, Subnets: mapped(group.SubnetIDs, s.id),
		}))
	}
}
