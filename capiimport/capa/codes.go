package capa

import "github.com/daytwo/daytwo"

// The codes of this package's findings.
const (
	// CodeAddonsUnknown: the EKS addons could not be read, and CAPA deletes every addon that the manifest omits.
	// Fix: grant the IAM permissions eks:ListAddons and eks:DescribeAddon, or accept the risk for a cluster that has no addons.
	CodeAddonsUnknown daytwo.Code = "AddonsUnknown"
	// CodeAutoMode: the cluster uses EKS Auto Mode, which CAPA has no settings for.
	// Fix: keep managing Auto Mode through EKS.
	CodeAutoMode daytwo.Code = "AutoMode"
	// CodeClusterNotActive: the cluster or an addon is being created, changed or deleted, or has failed.
	// Fix: wait until it is active, or repair it.
	CodeClusterNotActive daytwo.Code = "ClusterNotActive"
	// CodeCNIDisabled: the cluster has no aws-node DaemonSet, so the manifest sets vpcCni.disable, and CAPA deletes aws-node if it finds one.
	// Fix: check that the cluster really runs another CNI.
	CodeCNIDisabled daytwo.Code = "CNIDisabled"
	// CodeControllerAccess: the IAM role or user that CAPA runs as may have no access to the cluster's Kubernetes API.
	// Fix: give it an access entry or an aws-auth mapping before adopting.
	CodeControllerAccess daytwo.Code = "ControllerAccess"
	// CodeControllerFault: this release of CAPA changes the cluster whatever the manifest says, or lacks an image for a new pool.
	// Fix: upgrade CAPA, or make the change that the finding names first.
	CodeControllerFault daytwo.Code = "ControllerFault"
	// CodeDeletionDestroys: CAPA deletes the EKS cluster with its Cluster, even if the import failed.
	// Fix: keep the deletion guard, and undo an adoption only with capiimport release.
	CodeDeletionDestroys daytwo.Code = "DeletionDestroys"
	// CodeEndpointRestricted: the Kubernetes API is private or limited to some addresses, and CAPA must reach it.
	// Fix: check that the management cluster can connect.
	CodeEndpointRestricted daytwo.Code = "EndpointRestricted"
	// CodeInputUnknown: a part of the cluster could not be read, or a manifest could not be predicted.
	// Fix: grant the missing IAM permission, or give the objects in kube-system with --context or -f; where it blocks, you can accept the risk.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeLoadBalancerSubnets: CAPA's subnet tags change which subnets load balancers use, in this cluster or another in its VPC.
	// Fix: tag the subnets for the other cluster or name them in the Services first, or turn CAPA's network tags off.
	CodeLoadBalancerSubnets daytwo.Code = "LoadBalancerSubnets"
	// CodeNameTaken: a node group has the name of a replacement pool already.
	// Fix: choose another name, or accept the risk if it is the replacement.
	CodeNameTaken daytwo.Code = "NameTaken"
	// CodeNewerVersion: the CAPA release is newer than any that this library knows.
	// Fix: read its release notes, or update the library.
	CodeNewerVersion daytwo.Code = "NewerVersion"
	// CodeNoAddresses: a subnet has too few free addresses for the new nodes to run beside the old ones.
	// Fix: free some, replace fewer pools at a time, or give the new pools other subnets.
	CodeNoAddresses daytwo.Code = "NoAddresses"
	// CodeNodeGroupAdopted: CAPA manages this node group, or will.
	// Fix: none for an adoption; do not migrate a node group that CAPA manages.
	CodeNodeGroupAdopted daytwo.Code = "NodeGroupAdopted"
	// CodeNodeGroupLeft: CAPA would change this node group, so the manifests leave it out.
	// Fix: replace it and migrate its pods, or remove the causes that the finding lists.
	CodeNodeGroupLeft daytwo.Code = "NodeGroupLeft"
	// CodeNodesOutside: some instances are Karpenter's or in no group, and stay outside Cluster API.
	// Fix: keep managing them as before.
	CodeNodesOutside daytwo.Code = "NodesOutside"
	// CodeNotCarried: a replacement pool lacks some settings of the old one.
	// Fix: edit the manifests if the nodes or pods rely on them; where it blocks, accept it to get the manifests.
	CodeNotCarried daytwo.Code = "NotCarried"
	// CodeOtherOwner: a CloudFormation stack, Terraform or a tool like it still owns the cluster or a node group.
	// Fix: make that tool forget the resource without deleting it.
	CodeOtherOwner daytwo.Code = "OtherOwner"
	// CodeOwnedByCAPA: a tag tells CAPA that it owns the VPC, a role, a security group or a bastion, so CAPA would rewrite or delete it.
	// Fix: remove the tag, or give the Cluster another name.
	CodeOwnedByCAPA daytwo.Code = "OwnedByCAPA"
	// CodeResourceMissing: a role, security group or subnet that CAPA needs does not exist.
	// Fix: restore it.
	CodeResourceMissing daytwo.Code = "ResourceMissing"
	// CodeSecretInConfiguration: an addon's configuration seems to hold a credential, which the manifests must repeat.
	// Fix: move it to a Secret, or accept the risk and keep the manifests secret.
	CodeSecretInConfiguration daytwo.Code = "SecretInConfiguration"
	// CodeSharedNodeRole: deleting the last node group with a role cuts off self-managed nodes that share it.
	// Fix: give those nodes their own role, or keep another managed node group with this one.
	CodeSharedNodeRole daytwo.Code = "SharedNodeRole"
	// CodeSharedVPC: the VPC belongs to another account.
	// Fix: run CAPA in the cluster's account, and check afterwards that the tags are visible there.
	CodeSharedVPC daytwo.Code = "SharedVPC"
	// CodeTagLimit: a resource would have more than 50 tags, or a tag would be too long.
	// Fix: remove tags from the resource.
	CodeTagLimit daytwo.Code = "TagLimit"
	// CodeTagOverwrite: a tag that CAPA always sets has another value now.
	// Fix: check that nothing relies on the old value, then accept the risk.
	CodeTagOverwrite daytwo.Code = "TagOverwrite"
	// CodeInstanceRetained: a lifecycle hook abandoned an instance's termination, and Auto Scaling keeps it running.
	// Fix: terminate it again, or accept that it stays.
	CodeInstanceRetained daytwo.Code = "InstanceRetained"
	// CodeUnreadableRecord: a pool's migration tag is in a format that this release does not know.
	// Fix: finish or abort that migration with the release that began it.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"
	// CodeUnsupportedCluster: it is an EKS Connector registration or a local cluster on Outposts.
	// Fix: none; CAPA cannot adopt it.
	CodeUnsupportedCluster daytwo.Code = "UnsupportedCluster"
	// CodeWrongPool: the name given with --pool may not be that of the pool that you mean.
	// Fix: name the managed node group, or a self-managed Auto Scaling group of this cluster.
	CodeWrongPool daytwo.Code = "WrongPool"
)
