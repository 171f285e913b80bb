package capiimport

import (
	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// The codes of this package's findings.
const (
	// CodePredictedCreate: the provider would create a cloud resource.
	// Fix: make the manifest name the existing one, or accept the change.
	CodePredictedCreate daytwo.Code = "PredictedCreate"
	// CodePredictedMutate: the provider would change a setting or a tag.
	// Fix: set the manifest's field to the cloud's value, or accept the change.
	CodePredictedMutate daytwo.Code = "PredictedMutate"
	// CodePredictedReimage: the provider would make a change that replaces or reimages nodes.
	// Fix: set the manifest's field to the cloud's value, or accept the change.
	CodePredictedReimage daytwo.Code = "PredictedReimage"
	// CodePredictedDelete: the provider would delete something that the manifest omits.
	// Fix: list it in the manifest, or accept its deletion.
	CodePredictedDelete daytwo.Code = "PredictedDelete"
	// CodePredictedIrreversible: the provider would make a change that cannot be undone.
	// Fix: set the manifest's field to the cloud's value, or accept the change.
	CodePredictedIrreversible daytwo.Code = "PredictedIrreversible"
	// CodePredictedRejected: a webhook or the cloud would refuse the manifest.
	// Fix: correct the field that the finding names.
	CodePredictedRejected daytwo.Code = "PredictedRejected"
	// CodePredictedError: the provider would fail to reconcile the manifest, after making the changes that come before.
	// Fix: correct the field that the finding names.
	CodePredictedError daytwo.Code = "PredictedError"
	// CodePredictedUnknown: the manifest differs from the cloud, and the outcome is not known.
	// Fix: set the manifest's field to the cloud's value, or accept the risk.
	CodePredictedUnknown daytwo.Code = "PredictedUnknown"

	// CodeTagsMissing: tags that the provider needs or would write are not set yet.
	// Fix: set them first, by running capiimport eks or capiimport aks with --apply.
	CodeTagsMissing daytwo.Code = "TagsMissing"
	// CodeKindNotServed: the management cluster has no CRD for a kind of the manifests, in that API version.
	// Fix: install the provider, or choose the installed version of Cluster API with --capi-version.
	CodeKindNotServed daytwo.Code = "KindNotServed"
	// CodeNameTaken: an object of the manifests exists and belongs to something else.
	// Fix: choose another name with --cluster-name, or another namespace with --namespace.
	CodeNameTaken daytwo.Code = "NameTaken"
	// CodeAppliedByHand: the Cluster was created or unpaused by something other than an adoption.
	// Fix: accept this if you did it yourself; adopt still checks that the stored objects change nothing in the cloud.
	CodeAppliedByHand daytwo.Code = "AppliedByHand"
	// CodeLateObject: an object of the manifests is missing and its Cluster is already unpaused, so the provider would act on it unchecked.
	// Fix: finish the adoption without its pool and then adopt again, or release the Cluster.
	CodeLateObject daytwo.Code = "LateObject"
	// CodePoolNotManaged: the cloud has a pool that the Cluster does not manage, and the manifests leave it out.
	// Fix: migrate it, or remove what keeps it out and adopt again.
	CodePoolNotManaged daytwo.Code = "PoolNotManaged"
	// CodeUnguarded: without the deletion guard, deleting the Cluster destroys the cluster in the cloud.
	// Fix: use Kubernetes 1.30 or later with the rights to install the guard, or accept the risk to go without.
	CodeUnguarded daytwo.Code = "Unguarded"
	// CodePaused: the Cluster or one of its objects was paused during its adoption, or by a release that has not finished.
	// Fix: unpause it to go on, or release it.
	CodePaused daytwo.Code = "Paused"
	// CodeCloudChanged: a cloud setting differs from what it was before the Cluster was unpaused.
	// Fix: find out who changed it; then put it back or accept it, and adopt again to finish.
	CodeCloudChanged daytwo.Code = "CloudChanged"
	// CodeDeleting: an object of the Cluster is being deleted.
	// Fix: release the Cluster at once, and check what the cloud has lost.
	CodeDeleting daytwo.Code = "Deleting"
	// CodeNotFound: there is no such Cluster or pool, so nothing is left to do.
	// Fix: check the name, unless the job has finished.
	CodeNotFound daytwo.Code = "NotFound"
	// CodeNotReleasable: the Cluster's control plane is neither EKS nor AKS, so a release would delete the Secrets with its certificate authorities.
	// Fix: move it with clusterctl instead.
	CodeNotReleasable daytwo.Code = "NotReleasable"
	// CodeUnreadableRecord: a daytwo.io annotation or the ConfigMap daytwo-migrations is damaged, or has a newer format.
	// Fix: use the release of daytwo that wrote it.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"

	// CodeMachineWithoutNode: a machine of an old pool has no Node, so it cannot be drained; on AKS, the pool has more or fewer Ready Nodes than machines.
	// Fix: check that the kubeconfig is this cluster's, and wait for the machine; accept it if it never joined.
	CodeMachineWithoutNode daytwo.Code = "MachineWithoutNode"
	// CodeNoNewNodes: no Ready, schedulable Node exists outside the old pools.
	// Fix: create the replacement pools and wait for their Nodes.
	CodeNoNewNodes daytwo.Code = "NoNewNodes"
	// CodeNewNodeNotReady: a Node outside the old pools is not Ready or is cordoned, so no pod is planned onto it.
	// Fix: wait for it, or repair it.
	CodeNewNodeNotReady daytwo.Code = "NewNodeNotReady"
	// CodeSelectorUnmatched: no new Node matches a pod's node selector or affinity.
	// Fix: label the new pools, or change the workload.
	CodeSelectorUnmatched daytwo.Code = "SelectorUnmatched"
	// CodeTaintNotTolerated: every new Node that a pod selects has a taint that it does not tolerate.
	// Fix: remove the taint, or add the toleration.
	CodeTaintNotTolerated daytwo.Code = "TaintNotTolerated"
	// CodeVolumeUnreachable: no new Node on which a pod could run can attach its volume.
	// Fix: add Nodes in the volume's zone; move local data by hand.
	CodeVolumeUnreachable daytwo.Code = "VolumeUnreachable"
	// CodeNoCapacity: the new Nodes have no room for a pod's requests.
	// Fix: grow the new pools, or accept it if an autoscaler will.
	CodeNoCapacity daytwo.Code = "NoCapacity"
	// CodePodUnplaced: a workload with pods to evict already has an unscheduled pod. It blocks if only one pod is Ready.
	// Fix: find out why it is not scheduled, or accept it if the workload always has a queue.
	CodePodUnplaced daytwo.Code = "PodUnplaced"
	// CodeWorkloadNotReady: a workload has fewer Ready pods than before its pods began to move, or its only Ready one has yet to move.
	// Fix: repair the pod that the finding names, or abort; if accepted, the migration does not wait for that workload.
	CodeWorkloadNotReady daytwo.Code = "WorkloadNotReady"
	// CodeSingleReplica: a workload that moves has one replica, so it is down from its eviction until its new pod is Ready.
	// Fix: to avoid that, scale it to two replicas first, if it can run as two.
	CodeSingleReplica daytwo.Code = "SingleReplica"
	// CodePlacementUnchecked: a pod has pod affinity, spread rules, host ports or device claims, which are not simulated.
	// Fix: check that there are enough new Nodes, in enough zones.
	CodePlacementUnchecked daytwo.Code = "PlacementUnchecked"
	// CodeBudgetForbids: a PodDisruptionBudget allows no eviction even when all its pods are healthy.
	// Fix: loosen the budget or add replicas; if accepted, the drain waits for that.
	CodeBudgetForbids daytwo.Code = "BudgetForbids"
	// CodeBudgetExhausted: a PodDisruptionBudget allows no eviction just now.
	// Fix: repair its unhealthy pods, or the drain waits for them.
	CodeBudgetExhausted daytwo.Code = "BudgetExhausted"
	// CodeBudgetsOverlap: several PodDisruptionBudgets select a pod, so the API refuses to evict it.
	// Fix: leave one budget for the pod.
	CodeBudgetsOverlap daytwo.Code = "BudgetsOverlap"
	// CodeUnmanagedPod: a pod has no controller, or runs once and is not a Job's, so nothing is known to start it again after its eviction.
	// Fix: move it yourself or let it finish, or accept its loss.
	CodeUnmanagedPod daytwo.Code = "UnmanagedPod"
	// CodeLocalData: an emptyDir, an ephemeral volume, a hostPath or a volume on a Node's own disk holds data that is lost with its pod or its machine.
	// Fix: copy the data elsewhere, or accept it if it is scratch.
	CodeLocalData daytwo.Code = "LocalData"
	// CodeDoNotDisrupt: a pod asks autoscalers or Cluster API not to evict it, and a migration would.
	// Fix: wait until it has finished, or accept its interruption.
	CodeDoNotDisrupt daytwo.Code = "DoNotDisrupt"
	// CodeJobWouldFail: a Job counts evicted pods as failed, and has too few retries left for that, or a podFailurePolicy that fails it.
	// Fix: wait until it has finished, or accept that and run it again.
	CodeJobWouldFail daytwo.Code = "JobWouldFail"
	// CodeVolumeDriverMissing: some new Nodes lack the CSI driver of a pod's volume, and the scheduler may still choose them.
	// Fix: run the driver there, or keep the pod off those Nodes.
	CodeVolumeDriverMissing daytwo.Code = "VolumeDriverMissing"
	// CodeNoLoadBalancerTarget: without the old Nodes, a Service's load balancer would have no Node that serves it.
	// Fix: get one of its pods Ready on a new Node that is not excluded from load balancers.
	CodeNoLoadBalancerTarget daytwo.Code = "NoLoadBalancerTarget"
	// CodeServiceUnserved: a Service's only Ready pods are DaemonSet or static pods on the old Nodes, or it has internalTrafficPolicy Local and no pod on a new Node to which its clients may move.
	// Fix: run its pods on the new Nodes, or accept this if nothing there uses the Service.
	CodeServiceUnserved daytwo.Code = "ServiceUnserved"
	// CodeGatewayInUse: a StaticGatewayConfiguration sends pods' egress through an old pool.
	// Fix: move those pods to another gateway pool, and delete the configuration.
	CodeGatewayInUse daytwo.Code = "GatewayInUse"
	// CodeInputUnknown: objects that a migration's check needs could not be read.
	// Fix: grant the right to read them, or accept that the check is not made.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeToleratesDrain: a pod tolerates the migration's taint and a cordon, so it would return to an old Node.
	// Fix: narrow its tolerations, or accept that it ends with its Node, without an eviction.
	CodeToleratesDrain daytwo.Code = "ToleratesDrain"
)

func unreadableRecord(object string, err error) daytwo.Finding {
	return finding.Blocker(CodeUnreadableRecord, object,
		"The progress recorded on "+called(object)+" cannot be read ("+err.Error()+"), so the job can neither resume nor be undone.",
		"Use the release of daytwo that wrote it. If it was edited by hand, undo that edit.")
}
