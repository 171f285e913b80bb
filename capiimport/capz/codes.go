package capz

import "github.com/daytwo/daytwo"

// The codes of this package's findings.
const (
	// CodeClusterStopped: the cluster is stopped, and AKS then accepts only a start or a deletion.
	// Fix: start the cluster.
	CodeClusterStopped daytwo.Code = "ClusterStopped"
	// CodeOperationRunning: AKS is still working on the cluster or a pool.
	// Fix: wait until the operation ends, then read the cluster again.
	CodeOperationRunning daytwo.Code = "OperationRunning"
	// CodeOperationFailed: the last operation failed or was cancelled, and the next write resumes it.
	// Fix: repair the cluster first, or accept the risk.
	CodeOperationFailed daytwo.Code = "OperationFailed"
	// CodeTagLimit: CAPZ's tags would take a resource past Azure's limit.
	// Fix: remove tags, or use the ASO API (--api aso).
	CodeTagLimit daytwo.Code = "TagLimit"
	// CodeNameNotExpressible: the legacy API cannot hold the cluster's Azure name.
	// Fix: use the ASO API (--api aso).
	CodeNameNotExpressible daytwo.Code = "NameNotExpressible"
	// CodeManagedNetwork: AKS owns the cluster's virtual network, and the legacy API always sends a subnet.
	// Fix: use the ASO API (--api aso).
	CodeManagedNetwork daytwo.Code = "ManagedNetwork"
	// CodeForeignNetwork: the pools are in several virtual networks, or in another subscription, which the legacy API cannot describe.
	// Fix: use the ASO API (--api aso).
	CodeForeignNetwork daytwo.Code = "ForeignNetwork"
	// CodeNoPools: the cluster has no agent pool, as with AKS Automatic, which neither API can describe.
	// Fix: keep managing it through AKS.
	CodeNoPools daytwo.Code = "NoPools"
	// CodePoolType: a pool is not a scale set.
	// Fix: leave it out of the manifests, and replace it.
	CodePoolType daytwo.Code = "PoolType"
	// CodeNotCarried: the manifests cannot hold a live setting, and AKS may reset it.
	// Fix: add it to the manifests yourself, or accept the risk.
	CodeNotCarried daytwo.Code = "NotCarried"
	// CodeAutoUpgrade: AKS upgrades the cluster by itself, so the versions in ASO API manifests go stale.
	// Fix: raise them after each upgrade, or turn the channel off.
	CodeAutoUpgrade daytwo.Code = "AutoUpgrade"
	// CodeCredentials: the manifests name credentials that they do not hold.
	// Fix: create them in the namespace before adopting.
	CodeCredentials daytwo.Code = "Credentials"
	// CodeInputUnknown: the virtual network, a resource group, a password or the count of a pool's machines could not be read.
	// Fix: supply its JSON, or the right to read it; where it blocks, you can accept the risk.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodePatched: the legacy API would send a value of its own, and a patch puts the live one back.
	// Fix: keep the patch, or use the ASO API (--api aso).
	CodePatched daytwo.Code = "Patched"
	// CodeLeftUnset: the legacy API would fill in a field that the cluster lacks, and a patch removes it.
	// Fix: keep the patch, or use the ASO API (--api aso).
	CodeLeftUnset daytwo.Code = "LeftUnset"
	// CodeReservedLabel: the legacy API refuses one of AKS's own node labels, so a patch carries it.
	// Fix: check after adoption that the Nodes still have it. If they do not, release the cluster and adopt it with the ASO API.
	CodeReservedLabel daytwo.Code = "ReservedLabel"
	// CodeNotSent: a manifest leaves out live settings, which AKS may keep or reset.
	// Fix: put them in the manifest.
	CodeNotSent daytwo.Code = "NotSent"
	// CodeDormantChange: an object that ASO only reads for now differs from the Azure resource, which will change once it is managed.
	// Fix: give it the resource's present value before it is managed.
	CodeDormantChange daytwo.Code = "DormantChange"
	// CodeNewPool: a new pool is in the manifests of an adoption, where AKS refuses it.
	// Fix: apply it after the adoption has finished.
	CodeNewPool daytwo.Code = "NewPool"
	// CodeStaleReplicas: CAPZ sends an autoscaled pool's replicas until ASO has read the pool, and they are not its present size.
	// Fix: observe the pool before it is managed, or make the replicas match.
	CodeStaleReplicas daytwo.Code = "StaleReplicas"
	// CodePolicyBlocksPause: an embedded reconcile policy other than skip keeps CAPZ from pausing.
	// Fix: set the annotation serviceoperator.azure.com/reconcile-policy to skip, or remove it if ASO is to manage the resource.
	CodePolicyBlocksPause daytwo.Code = "PolicyBlocksPause"
	// CodeDeletionDestroys: this is what deleting the Cluster would destroy in Azure.
	// Fix: keep the deletion guard, and undo an adoption only with capiimport release.
	CodeDeletionDestroys daytwo.Code = "DeletionDestroys"
	// CodeGroupDeletion: deleting the Cluster would delete a whole resource group.
	// Fix: set the group's reconcile-policy annotation to skip, or remove CAPZ's owned tag from it.
	CodeGroupDeletion daytwo.Code = "GroupDeletion"
	// CodeBasicLoadBalancer: a cluster on the Basic load balancer can have only one pool.
	// Fix: move it to the Standard load balancer first.
	CodeBasicLoadBalancer daytwo.Code = "BasicLoadBalancer"
	// CodeSizeMismatch: a new pool's VM size differs from the old one in a way that its settings or its pods depend on.
	// Fix: choose another size, or prepare what the finding names.
	CodeSizeMismatch daytwo.Code = "SizeMismatch"
	// CodeSubnetFull: a subnet has too few free addresses for the new pools beside the old ones.
	// Fix: give the new pools another subnet, fewer nodes or a lower maxPods.
	CodeSubnetFull daytwo.Code = "SubnetFull"
	// CodeLastSystemPool: no other System pool is ready to take the system pods.
	// Fix: add a System pool and wait until it is ready.
	CodeLastSystemPool daytwo.Code = "LastSystemPool"
	// CodePoolMayBeManaged: if CAPZ manages a pool, it undoes the migration's taint and recreates the pool.
	// Fix: leave the pool out of the adoption, or set its reconcile-policy annotation to skip.
	CodePoolMayBeManaged daytwo.Code = "PoolMayBeManaged"
	// CodeUnreadableRecord: a pool's migration tag is in a format that this release does not know.
	// Fix: finish or abort that migration with the release that began it.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"
)
