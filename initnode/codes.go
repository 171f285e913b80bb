package initnode

import "github.com/daytwo/daytwo"

// The codes of this package's findings.
const (
	// CodeAlreadyInPlace: the init node is already on a machine that was asked for.
	// Fix: nothing, or name another target.
	CodeAlreadyInPlace daytwo.Code = "AlreadyInPlace"
	// CodeAutoscalingGroup: deleting a custom Machine does not terminate its instance, and an autoscaling group may register another.
	// Fix: suspend the group's launches first, and terminate the instances afterwards.
	CodeAutoscalingGroup daytwo.Code = "AutoscalingGroup"
	// CodeClusterSkipped: a move of many clusters leaves out one whose own move is blocked.
	// Fix: run `initnode move --cluster` for it to see each blocker's fix.
	CodeClusterSkipped daytwo.Code = "ClusterSkipped"
	// CodeDeadInitNode: the init node's Node is not ready or deleted. Rancher elects no other, so new servers cannot join.
	// Fix: bring the node back, or run `initnode repair`, which deletes its Machine.
	CodeDeadInitNode daytwo.Code = "DeadInitNode"
	// CodeDeadServer: an etcd or control plane Node is not ready or deleted, so every rollout will wait for it for ever.
	// Fix: bring the node back, or run `initnode repair`, which deletes its Machine.
	CodeDeadServer daytwo.Code = "DeadServer"
	// CodeDeadWorker: Rancher must update a worker whose Node is down, and may wait for it before it updates the others.
	// Fix: bring it back or delete its Machine first, or give `--allow DeadWorker`.
	CodeDeadWorker daytwo.Code = "DeadWorker"
	// CodeDeletesMachines: the plan deletes a Machine, which cannot be undone.
	// Fix: check that it is the right one, then give `--allow DeletesMachines=NAMESPACE/NAME`.
	CodeDeletesMachines daytwo.Code = "DeletesMachines"
	// CodeDeleting: the cluster is being deleted.
	// Fix: let the deletion finish.
	CodeDeleting daytwo.Code = "Deleting"
	// CodeDeletionHeld: Rancher does not let an etcd Machine's deletion finish while other machines are joined to it.
	// Fix: wait for those to restart. If they do not, run `initnode repair`.
	CodeDeletionHeld daytwo.Code = "DeletionHeld"
	// CodeElectionBlocked: an etcd snapshot or a rotation cannot find the init node, and until it ends Rancher does not elect one.
	// Fix: run `initnode move`, or withdraw the request with the command in the finding.
	CodeElectionBlocked daytwo.Code = "ElectionBlocked"
	// CodeEtcdReplaced: every etcd machine of a cluster that has run is new, so none has its data.
	// Fix: restore an etcd snapshot in Rancher.
	CodeEtcdReplaced daytwo.Code = "EtcdReplaced"
	// CodeFewMembers: fewer than three etcd members would remain, so one failure stops the cluster.
	// Fix: add etcd machines first, or give `--allow FewMembers`.
	CodeFewMembers daytwo.Code = "FewMembers"
	// CodeForeignPin: the plan removes or replaces the Cluster's label rke.cattle.io/init-node-machine-id, which someone else set.
	// Fix: remove the label from Git or Terraform too, or it may come back.
	CodeForeignPin daytwo.Code = "ForeignPin"
	// CodeInferred: the servers' health, or Rancher's version, was not read and was worked out from other signs.
	// Fix: for a certain answer, give `--cluster` on the live management cluster, or `--rancher-version`.
	CodeInferred daytwo.Code = "Inferred"
	// CodeInitNodeRetiring: the init node is among the servers to retire.
	// Fix: run `initnode move` first.
	CodeInitNodeRetiring daytwo.Code = "InitNodeRetiring"
	// CodeInputUnknown: Rancher's version is not known, or whether the Cluster API Cluster is paused.
	// Fix: give `--rancher-version`, or add clusters.cluster.x-k8s.io to the dump or to your rights.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeMoveUnderWay: a move has started and not finished, so the init node is still pinned.
	// Fix: run the same `initnode move --apply` again to finish it.
	CodeMoveUnderWay daytwo.Code = "MoveUnderWay"
	// CodeNewerVersion: Rancher is newer than the versions that daytwo knows.
	// Fix: update daytwo, or try the plan on a cluster that can be spared.
	CodeNewerVersion daytwo.Code = "NewerVersion"
	// CodeNoQuorum: etcd seems to have no majority, or too few healthy members would be left to remove one.
	// Fix: bring members back, or restore an etcd snapshot.
	CodeNoQuorum daytwo.Code = "NoQuorum"
	// CodeNoTarget: none of the etcd machines that were asked for can be the init node.
	// Fix: add or mend an etcd machine, or choose another with `--to`, `--to-kind`, `--to-pool` or `--to-selector`.
	CodeNoTarget daytwo.Code = "NoTarget"
	// CodeNotFound: a server to retire does not exist.
	// Fix: nothing if it was retired already, else check its name.
	CodeNotFound daytwo.Code = "NotFound"
	// CodeNotReady: a server or the control plane is busy, failing or of unknown health.
	// Fix: wait, or read the log that the finding names. `--allow NotReady` accepts that a rollout may stall there.
	CodeNotReady daytwo.Code = "NotReady"
	// CodeNotRetirable: the Machine to retire is a worker, or belongs to a pool, which would replace it.
	// Fix: scale its pool down, or delete a worker's Machine yourself.
	CodeNotRetirable daytwo.Code = "NotRetirable"
	// CodeObjectMissing: the RKEControlPlane, a running machine's plan secret, or a plan secret's Machine was not found.
	// Fix: save the cluster again with `initnode status --save FILE`, or wait for Rancher to create the object.
	CodeObjectMissing daytwo.Code = "ObjectMissing"
	// CodeOperationRunning: an etcd snapshot or restore, or a certificate or key rotation, is due or running.
	// Fix: wait until it has finished.
	CodeOperationRunning daytwo.Code = "OperationRunning"
	// CodeOperationStalled: an etcd snapshot or a rotation is waiting for a dead machine, and Rancher does nothing else meanwhile.
	// Fix: bring the node back, or withdraw the request with the command in the finding and run `initnode repair`.
	CodeOperationStalled daytwo.Code = "OperationStalled"
	// CodePaused: the cluster is paused, so Rancher configures no machine.
	// Fix: find out why, then clear spec.paused on the Cluster API Cluster.
	CodePaused daytwo.Code = "Paused"
	// CodePinAmbiguous: several plan secrets have the machine ID to which the init node is pinned, so Rancher configures no machine.
	// Fix: run `initnode repair`, which removes the pin, and correct the wrong rke.cattle.io/machine-id label.
	CodePinAmbiguous daytwo.Code = "PinAmbiguous"
	// CodePinLeftBehind: the Cluster's label rke.cattle.io/init-node-machine-id pins the init node, so deleting its Machine will hang.
	// Fix: run `initnode repair`, which removes the label.
	CodePinLeftBehind daytwo.Code = "PinLeftBehind"
	// CodePinMatchesNone: no plan secret has the machine ID to which the init node is pinned, so Rancher configures no machine.
	// Fix: run `initnode repair`, which removes the pin, or `initnode move --to` the machine that was meant.
	CodePinMatchesNone daytwo.Code = "PinMatchesNone"
	// CodePinnedMachineDeleting: the Machine to which the init node is pinned is being deleted, and that cannot finish.
	// Fix: run `initnode repair`, which moves the init node and removes the pin.
	CodePinnedMachineDeleting daytwo.Code = "PinnedMachineDeleting"
	// CodePinnedMachineUnfit: the init node is pinned to a machine that cannot be one, such as a worker.
	// Fix: run `initnode repair`, which moves the init node and removes the pin.
	CodePinnedMachineUnfit daytwo.Code = "PinnedMachineUnfit"
	// CodePinNotCopied: the label that pins the init node differs between the Cluster and its RKEControlPlane.
	// Fix: wait a moment, then check Rancher's log.
	CodePinNotCopied daytwo.Code = "PinNotCopied"
	// CodeQuorumLoss: etcd would lose quorum while a member restarts, and the Kubernetes API would be down meanwhile.
	// Fix: repair or add members first, or take an etcd snapshot and give `--allow QuorumLoss`.
	CodeQuorumLoss daytwo.Code = "QuorumLoss"
	// CodeRecentlyDown: a server to delete has not been down for long, and may only be restarting.
	// Fix: wait, or give `--allow RecentlyDown` if its instance is gone.
	CodeRecentlyDown daytwo.Code = "RecentlyDown"
	// CodeRepeatedRestarts: Rancher may join a worker to one retiring server after another, and the worker restarts each time.
	// Fix: retire the servers at a time when those workers can restart that often.
	CodeRepeatedRestarts daytwo.Code = "RepeatedRestarts"
	// CodeRoleMissing: no machine has the etcd, control plane or worker role, so Rancher does nothing.
	// Fix: register a machine with that role.
	CodeRoleMissing daytwo.Code = "RoleMissing"
	// CodeRolloutIncomplete: some servers are not yet joined to the init node that Rancher has chosen.
	// Fix: wait, and mend the other findings if nothing changes.
	CodeRolloutIncomplete daytwo.Code = "RolloutIncomplete"
	// CodeRolloutStalled: a server failed to apply Rancher's plan, or Rancher stops at the same error each time that it reconciles the cluster.
	// Fix: read the log that the finding names, and mend the cause.
	CodeRolloutStalled daytwo.Code = "RolloutStalled"
	// CodeStillDeleting: a Machine's deletion is waiting for a hook, a drain, a volume or the removal of its instance.
	// Fix: wait up to 20 minutes, then do what the finding says.
	CodeStillDeleting daytwo.Code = "StillDeleting"
	// CodeStrayMark: the plan secret of a machine other than the init node has the label rke.cattle.io/init-node.
	// Fix: run `initnode repair`, which removes that label and then any pin.
	CodeStrayMark daytwo.Code = "StrayMark"
	// CodeTargetUnfit: the chosen machine cannot be the init node, although Rancher would accept it.
	// Fix: choose a healthy etcd machine from those that `initnode status --cluster` lists.
	CodeTargetUnfit daytwo.Code = "TargetUnfit"
	// CodeUnmanagedInitNode: the init node is a custom machine. If its instance is terminated, Rancher elects no other.
	// Fix: move the init node to a machine pool with `initnode move`.
	CodeUnmanagedInitNode daytwo.Code = "UnmanagedInitNode"
	// CodeUnreadableRecord: a daytwo.io annotation is in a newer or a broken format.
	// Fix: use the version of daytwo that wrote it, or remove the annotation.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"
)
