// Package sample describes an EKS cluster for tests to start from.
package sample

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/capiimport/capa"
)

// The sample's place is moto's default account.
const (
	Region = "us-east-2"
	EKS    = "arn:aws:eks:us-east-2:123456789012:"
	IAM    = "arn:aws:iam::123456789012:"
)

// Cluster returns a cluster much as eksctl makes it: public and private subnets
// in two zones, two addons, the managed node group "web" and the self-managed
// group "batch". CAPA can adopt it without overwriting a tag.
func Cluster(name string) capa.Snapshot {
	key := "kubernetes.io/cluster/" + name
	s := capa.Snapshot{
		Known: []capa.Part{
			capa.PartAccessEntries, capa.PartAddons, capa.PartAutoScalingGroups, capa.PartFargateProfiles,
			capa.PartIdentityProviders, capa.PartInstances, capa.PartLaunchTemplates, capa.PartNetwork, capa.PartNodeGroups,
			capa.PartOIDCProvider, capa.PartPodIdentities, capa.PartRoles, capa.PartScaling, capa.PartWorkload,
		},
		Cluster: capa.Cluster{
			Name: name, ARN: EKS + "cluster/" + name, Status: "ACTIVE", Version: "1.33", RoleARN: IAM + "role/cluster",
			Tags:             map[string]string{"team": "platform"},
			SubnetIDs:        []string{"subnet-private-a", "subnet-private-b", "subnet-public-a", "subnet-public-b"},
			SecurityGroupIDs: []string{"sg-extra"}, ClusterSecurityGroupID: "sg-cluster",
			PublicAccess: true, PrivateAccess: true, PublicCIDRs: []string{"0.0.0.0/0"},
			IPFamily: "ipv4", ServiceCIDR: "172.20.0.0/16", Logs: []string{"api", "audit"},
			AuthenticationMode: "API_AND_CONFIG_MAP", SupportType: "EXTENDED",
			OIDCIssuer: "https://oidc.eks.us-east-2.amazonaws.com/id/SAMPLE",
		},
		Network: network(name),
		Addons:  []capa.Addon{Addon(name, "coredns", "v1.12.1-eksbuild.2"), Addon(name, "vpc-cni", "v1.19.5-eksbuild.1")},
		Roles: []capa.Role{
			{Name: "cluster", ARN: IAM + "role/cluster"},
			{Name: "eks-controlplane.cluster-api-provider-aws.sigs.k8s.io"},
			{Name: "eks-nodegroup.cluster-api-provider-aws.sigs.k8s.io"},
			{Name: "nodes", ARN: IAM + "role/nodes"},
		},
		AccessEntries: []capa.AccessEntry{{
			PrincipalARN: IAM + "role/capa", Type: "STANDARD", Username: "capa",
			PolicyARNs: []string{"arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"},
		}},
		OIDCProvider: &capa.OIDCProvider{
			ARN:       IAM + "oidc-provider/oidc.eks.us-east-2.amazonaws.com/id/SAMPLE",
			ClientIDs: []string{"sts.amazonaws.com"}, Thumbprints: []string{"9e99a48a9960b14926bb7f3b02e22da2b0ab7280"},
		},
		Workload: &capa.Workload{AWSNode: &capa.AWSNode{}, KubeProxy: true, Auth: &capa.Auth{Roles: []capa.Mapping{{
			RoleARN: IAM + "role/nodes", Username: "system:node:{{EC2PrivateDNSName}}",
			Groups: []string{"system:bootstrappers", "system:nodes"},
		}}}},
	}
	s.Addons[1].Configuration = "env:\n  WARM_IP_TARGET: \"5\"\n"
	addGroup(&s, "batch", capa.Size{Min: 2, Max: 4, Desired: 2}, map[string]string{key: "owned"})
	s.AutoScalingGroups[0].Launch = capa.Launch{Template: "batch", Version: "1"}
	s.LaunchTemplates = []capa.LaunchTemplate{{
		Name: "batch", Version: "1", InstanceType: "m5.large", Metadata: capa.Metadata{Endpoint: "enabled", Tokens: "required", HopLimit: 1, Tags: "disabled"},
	}}
	AddNodeGroup(&s, "web")
	return s
}

// Addon returns an active addon.
func Addon(cluster, name, version string) capa.Addon {
	return capa.Addon{Name: name, ARN: EKS + "addon/" + cluster + "/" + name + "/1", Status: "ACTIVE", Version: version}
}

// AddNodeGroup adds a managed node group of two nodes.
func AddNodeGroup(s *capa.Snapshot, name string) {
	cluster, size := s.Cluster.Name, capa.Size{Min: 1, Max: 5, Desired: 2}
	s.NodeGroups = append(s.NodeGroups, capa.NodeGroup{
		Name: name, ARN: EKS + "nodegroup/" + cluster + "/" + name + "/1", Status: "ACTIVE",
		Version: "1.32", ReleaseVersion: "1.32.3-20250501", RoleARN: IAM + "role/nodes", Size: size,
		SubnetIDs: []string{"subnet-private-a", "subnet-private-b"}, Labels: map[string]string{"pool": name},
		Taints:  []capa.Taint{{Key: "dedicated", Value: &name, Effect: corev1.TaintEffectPreferNoSchedule}},
		AMIType: "AL2023_x86_64_STANDARD", CapacityType: "ON_DEMAND", InstanceTypes: []string{"m5.large"}, DiskSize: 50,
		MaxUnavailable: 1, Repair: new(false), AutoScalingGroup: "eks-" + name,
	})
	addGroup(s, "eks-"+name, size, map[string]string{
		"eks:cluster-name": cluster, "eks:nodegroup-name": name, "kubernetes.io/cluster/" + cluster: "owned",
		"k8s.io/cluster-autoscaler/enabled": "true", "k8s.io/cluster-autoscaler/" + cluster: "owned",
	})
}

// GroupARN returns the ARN of an Auto Scaling group, whose ID is new with each creation.
func GroupARN(name, id string) string {
	return "arn:aws:autoscaling:us-east-2:123456789012:autoScalingGroup:" + id + ":autoScalingGroupName/" + name
}

func addGroup(s *capa.Snapshot, name string, size capa.Size, tags map[string]string) {
	group := capa.AutoScalingGroup{Name: name, Size: size, SubnetIDs: []string{"subnet-private-a", "subnet-private-b"}, Tags: tags}
	group.ARN = GroupARN(name, "1")
	if tags["eks:nodegroup-name"] != "" {
		group.Launch.LaunchHooks, group.Launch.TerminationHooks = []string{"Launch-LC-Hook"}, []string{"Terminate-LC-Hook"}
	}
	for i, zone := range []string{"a", "b"} {
		instance := capa.Instance{
			ID: fmt.Sprintf("i-%s-%d", name, i), Type: "m5.large", Architecture: "x86_64", Zone: Region + zone,
			SubnetID: "subnet-private-" + zone, SecurityGroupIDs: []string{"sg-cluster"}, Profile: "nodes", RoleARN: IAM + "role/nodes",
			Tags: map[string]string{"kubernetes.io/cluster/" + s.Cluster.Name: "owned", "aws:autoscaling:groupName": name},
		}
		if managed := tags["eks:nodegroup-name"]; managed != "" {
			instance.Tags["eks:nodegroup-name"] = managed
		}
		group.Members = append(group.Members, capa.Member{ID: instance.ID, Zone: instance.Zone})
		s.Instances = append(s.Instances, instance)
	}
	s.AutoScalingGroups = append(s.AutoScalingGroups, group)
}

func network(cluster string) capa.Network {
	return capa.Network{
		VPC: capa.VPC{ID: "vpc-main", OwnerID: "123456789012", CIDRs: []string{"10.0.0.0/16"}},
		Subnets: []capa.Subnet{
			{ID: "subnet-private-a", Zone: Region + "a", CIDR: "10.0.1.0/24"},
			{ID: "subnet-private-b", Zone: Region + "b", CIDR: "10.0.2.0/24"},
			{ID: "subnet-public-a", Zone: Region + "a", CIDR: "10.0.3.0/24"},
			{ID: "subnet-public-b", Zone: Region + "b", CIDR: "10.0.4.0/24"},
		},
		RouteTables: []capa.RouteTable{
			{ID: "rtb-main", Main: true},
			{ID: "rtb-private", SubnetIDs: []string{"subnet-private-a", "subnet-private-b"}},
			{ID: "rtb-public", SubnetIDs: []string{"subnet-public-a", "subnet-public-b"}, Public: true},
		},
		NATGateways: []capa.NATGateway{{ID: "nat-a", SubnetID: "subnet-public-a"}},
		SecurityGroups: []capa.SecurityGroup{
			{ID: "sg-cluster", Name: "eks-cluster", Tags: map[string]string{
				"aws:eks:cluster-name": cluster, "kubernetes.io/cluster/" + cluster: "owned",
			}},
			{ID: "sg-extra", Name: "extra"},
		},
	}
}
