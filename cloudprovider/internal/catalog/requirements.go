package catalog

import (
	"cmp"
	"slices"
	"strings"
)

// Requirement is something to be done in the cloud, or by hand.
type Requirement struct {
	Subject, Description string
	Items                []string
}

func actions(service, names string) []string {
	return strings.Fields(service + ":" + strings.Join(strings.Fields(names), " "+service+":"))
}

// The rights are those in docs/prerequisites.md of kubernetes/cloud-provider-aws.
var (
	awsServerRights = slices.Concat(
		actions("autoscaling", "DescribeAutoScalingGroups DescribeLaunchConfigurations DescribeTags"),
		actions("ec2", `AttachVolume AuthorizeSecurityGroupIngress CreateRoute CreateSecurityGroup CreateTags CreateVolume
			DeleteRoute DeleteSecurityGroup DeleteVolume DescribeAvailabilityZones DescribeInstanceTopology DescribeInstances
			DescribeRegions DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVolumes DescribeVpcs
			DetachVolume ModifyInstanceAttribute ModifyVolume RevokeSecurityGroupIngress`),
		actions("elasticloadbalancing", `AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets
			ConfigureHealthCheck CreateListener CreateLoadBalancer CreateLoadBalancerListeners CreateLoadBalancerPolicy
			CreateTargetGroup DeleteListener DeleteLoadBalancer DeleteLoadBalancerListeners DeleteTargetGroup
			DeregisterInstancesFromLoadBalancer DeregisterTargets DescribeListeners DescribeLoadBalancerAttributes
			DescribeLoadBalancerPolicies DescribeLoadBalancers DescribeTargetGroups DescribeTargetHealth
			DetachLoadBalancerFromSubnets ModifyListener ModifyLoadBalancerAttributes ModifyTargetGroup
			RegisterInstancesWithLoadBalancer RegisterTargets SetLoadBalancerPoliciesForBackendServer
			SetLoadBalancerPoliciesOfListener SetSecurityGroups`),
		[]string{"iam:CreateServiceLinkedRole", "kms:DescribeKey"})
	awsNodeRights = slices.Concat(
		actions("ec2", "DescribeInstances DescribeRegions"),
		actions("ecr", `BatchCheckLayerAvailability BatchGetImage DescribeRepositories GetAuthorizationToken
			GetDownloadUrlForLayer GetRepositoryPolicy ListImages`))

	azureSecret = Requirement{Subject: "secret", Description: "Create the Secret kube-system/azure-cloud-provider, " +
		"with the cluster's azure.json under the key cloud-config."}
	openStackSecret = Requirement{Subject: "secret", Description: "Create the Secret kube-system/cloud-config, " +
		"with the cluster's cloud.conf under the key cloud.conf."}
)

// InTreeNeeds is what the provider needs of the cloud, wherever it runs.
func InTreeNeeds(cloud, clusterName string) []Requirement {
	return map[string][]Requirement{
		aws: {
			{"tags", "Tag every instance, the subnets and exactly one security group, each with one cluster tag, and all with the " +
				"same cluster name. Use shared in place of owned where clusters share a resource.",
				[]string{"kubernetes.io/cluster/" + cmp.Or(clusterName, "<cluster-name>") + "=owned"}},
			{"tags", "Tag the subnets for public and for internal load balancers.",
				[]string{"kubernetes.io/role/elb=1", "kubernetes.io/role/internal-elb=1"}},
			{"rights", "Allow the cloud provider's IAM actions in the servers' instance profile.", slices.Clone(awsServerRights)},
			{"rights", "Allow the nodes' IAM actions in every node's instance profile.", slices.Clone(awsNodeRights)},
			{"nodes", "Each node's name must be its private DNS name or its instance ID.", nil},
		},
		azure: {
			{"rights", "Give the identity in azure.json this role on the nodes' and the network's resource groups.",
				[]string{"Contributor"}},
			{"nodes", "Each node's name must be its virtual machine's.", nil},
		},
		gce: {
			{"rights", "Give the servers' service account these roles, and the scope cloud-platform.",
				[]string{"roles/compute.instanceAdmin.v1", "roles/compute.loadBalancerAdmin", "roles/compute.securityAdmin"}},
			{"tags", "Give the nodes a network tag, and name it as node-tags in the provider's configuration.", nil},
		},
		openStack: {
			{"rights", "The user or application credential in cloud.conf needs this role in the nodes' project.", []string{"member"}},
			{"nodes", "Each node's name must be its instance's.", nil},
		},
		vSphere: {
			{"rights", "The vCenter user must be able to read the datacenter, its hosts and the nodes' virtual machines.", nil},
			{"nodes", "Set disk.EnableUUID on every virtual machine, and run VMware Tools in it.", nil},
		},
	}[cloud]
}

// ControllerNeeds is what the external controller needs.
func ControllerNeeds(cloud, clusterName, vCenter string) []Requirement {
	return append(InTreeNeeds(cloud, clusterName), map[string][]Requirement{
		azure:     {azureSecret},
		openStack: {openStackSecret},
		vSphere: {{"secret", "Create the Secret kube-system/vsphere-cpi-creds with these keys. The vCenter's certificate is verified.",
			[]string{cmp.Or(vCenter, "<vcenter>") + ".username", cmp.Or(vCenter, "<vcenter>") + ".password"}}},
	}[cloud]...)
}

// DriverNeeds is what the CSI drivers of each cloud need.
var DriverNeeds = map[string][]Requirement{
	aws: {
		{"rights", "Attach the managed policy AmazonEBSCSIDriverPolicyV2 to the nodes that run the driver's controller. " +
			"With an instance profile, the metadata hop limit must be at least 2.", nil},
		{"tags", "AmazonEBSCSIDriverPolicyV2 covers only volumes that Kubernetes provisioned. " +
			"Tag those that were made by hand with ebs.csi.aws.com/cluster=true.", nil},
	},
	azure: {azureSecret},
	gce: {{"rights", "The driver's service account needs roles/compute.storageAdmin, " +
		"roles/iam.serviceAccountUser and the right to attach disks.", nil}},
	openStack: {openStackSecret},
	vSphere: {{"secret", "Create the Secret vsphere-config-secret in the driver's namespace (kube-system for RKE2's chart), " +
		"with the key csi-vsphere.conf. Its user must be able to manage the datastores' volumes.", nil}},
}

// MigrationNeeds is what a driver needs besides, to take over in-tree volumes.
var MigrationNeeds = map[string][]Requirement{
	// docs/book/features/vsphere_csi_migration.md of kubernetes-sigs/vsphere-csi-driver.
	vSphere: {
		{"install", "Migrating volumes needs vSphere 7.0u2, the driver's csi-migration feature and its admission webhook.", nil},
		{"install", "Turn Storage DRS off for the volumes' datastores, and rename neither those nor their storage policies. " +
			"For each volume that was made by hand, put the first annotation on the PersistentVolume and the second on its claim.",
			[]string{"pv.kubernetes.io/provisioned-by=kubernetes.io/vsphere-volume", "volume.beta.kubernetes.io/storage-provisioner=kubernetes.io/vsphere-volume"}},
	},
}
