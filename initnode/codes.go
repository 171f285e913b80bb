package initnode

import "github.com/daytwo/daytwo"

// The codes of this package's findings.
const (
	// CodeAlreadyInPlace: the init node is already on a preferred machine.
	// Fix: nothing, or name another target.
	CodeAlreadyInPlace daytwo.Code = "AlreadyInPlace"
	// CodeAutoscalingGroup: deleting a custom Machine leaves its instance, and its group may register another.
	// Fix: suspend the group's launches first, and remove the instances afterwards.
	CodeAutoscalingGroup daytwo.Code = "AutoscalingGroup"
	// CodeClusterSkipped: a fleet move leaves out a cluster whose own plan is blocked.
	// Fix: plan that cluster's move alone to see each blocker's fix.
	CodeClusterSkipped daytwo.Code = "ClusterSkipped"
	// CodeDeadInitNode: the init node's Node is down or gone, which Rancher's election ignores.
	// Fix: bring the node back, or repair the cluster, which deletes its Machine.
	CodeDeadInitNode daytwo.Code = "DeadInitNode"
	// CodeDeadServer: a server's Node is down or gone, so every rollout stalls at it.
	// Fix: bring the node back, or repair the cluster, which deletes its Machine.
	CodeDeadServer daytwo.Code = "DeadServer"
	// CodeDeadWorker: a dead worker must apply a plan, such as to join another server, and can hold up the other workers.
	// Fix: bring it back or delete its Machine first, or accept the risk.
	CodeDeadWorker daytwo.Code = "DeadWorker"
	// CodeDeletesMachines: the plan deletes a Machine, which cannot be undone.
	// Fix: check that it is the right one, then accept the risk.
	CodeDeletesMachines daytwo.Code = "DeletesMachines"
	// CodeDeleting: the cluster is being deleted.
	// Fix: leave it alone.
	CodeDeleting daytwo.Code = "Deleting"
	// CodeDeletionHeld: Rancher holds a deleting etcd Machine while other machines are joined to it.
	// Fix: clear what stalls the rollout, which a repair does.
	CodeDeletionHeld daytwo.Code = "DeletionHeld"
	// CodeElectionBlocked: a snapshot or rotation fails to find the init node on every pass, before Rancher would elect one.
	// Fix: move the init node, or withdraw the request.
	CodeElectionBlocked daytwo.Code = "ElectionBlocked"
	// CodeEtcdReplaced: no etcd machine of a cluster that has run has a plan.
	// Fix: restore an etcd snapshot.
	CodeEtcdReplaced daytwo.Code = "EtcdReplaced"
	// CodeFewMembers: fewer than three etcd members would remain, so one failure stops the cluster.
	// Fix: add etcd machines first, or accept the risk.
	CodeFewMembers daytwo.Code = "FewMembers"
	// CodeForeignPin: the plan removes or replaces a pin that someone else set.
	// Fix: remove the pin from Git or Terraform too, or it may come back.
	CodeForeignPin daytwo.Code = "ForeignPin"
	// CodeInferred: something that was not read was worked out from other evidence.
	// Fix: supply it for a certain answer.
	CodeInferred daytwo.Code = "Inferred"
	// CodeInitNodeRetiring: the init node is among the servers to retire.
	// Fix: move the init node first.
	CodeInitNodeRetiring daytwo.Code = "InitNodeRetiring"
	// CodeInputUnknown: Rancher's version or the Cluster API Cluster is not known.
	// Fix: supply it, or grant the right to read it.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeMoveUnderWay: a move has started and not finished.
	// Fix: run the move again to finish it.
	CodeMoveUnderWay daytwo.Code = "MoveUnderWay"
	// CodeNewerVersion: Rancher is newer than the versions that this library knows.
	// Fix: update the library, or try the plan on a cluster that can be spared.
	CodeNewerVersion daytwo.Code = "NewerVersion"
	// CodeNoQuorum: etcd seems to have no majority, or too few healthy members would be left to remove one.
	// Fix: bring members back, or restore an etcd snapshot.
	CodeNoQuorum daytwo.Code = "NoQuorum"
	// CodeNoTarget: no machine is both preferred and fit to be the init node.
	// Fix: add or repair an etcd machine, or prefer others.
	CodeNoTarget daytwo.Code = "NoTarget"
	// CodeNotFound: a server to retire does not exist.
	// Fix: nothing if it was retired already, else check its name.
	CodeNotFound daytwo.Code = "NotFound"
	// CodeNotReady: a server or the control plane is busy, failing or of unknown health.
	// Fix: wait or mend it, or accept that a rollout may stall there.
	CodeNotReady daytwo.Code = "NotReady"
	// CodeNotRetirable: the machine is no server, or belongs to a pool, which would replace it.
	// Fix: scale its pool down, or delete a worker's Machine yourself.
	CodeNotRetirable daytwo.Code = "NotRetirable"
	// CodeObjectMissing: the RKEControlPlane, a running machine's plan secret, or a plan secret's Machine was not found.
	// Fix: make a complete dump, or wait for Rancher to create it.
	CodeObjectMissing daytwo.Code = "ObjectMissing"
	// CodeOperationRunning: an etcd snapshot or restore, or a certificate or key rotation, is due or running.
	// Fix: wait until it has finished.
	CodeOperationRunning daytwo.Code = "OperationRunning"
	// CodeOperationStalled: a snapshot or rotation needs a dead machine to apply a plan, and nothing else happens meanwhile.
	// Fix: bring the node back, or withdraw the request and repair the cluster.
	CodeOperationStalled daytwo.Code = "OperationStalled"
	// CodePaused: the cluster is paused, so Rancher sends no plans.
	// Fix: find out why, then unpause it.
	CodePaused daytwo.Code = "Paused"
	// CodePinAmbiguous: several plan secrets carry the pinned machine ID, so Rancher reconciles no node.
	// Fix: repair the cluster, which removes the pin, and correct the wrong label.
	CodePinAmbiguous daytwo.Code = "PinAmbiguous"
	// CodePinLeftBehind: the init node is pinned, which will hang the deletion of its Machine.
	// Fix: repair the cluster, which removes the pin.
	CodePinLeftBehind daytwo.Code = "PinLeftBehind"
	// CodePinMatchesNone: no plan secret carries the pinned machine ID, so Rancher reconciles no node.
	// Fix: repair the cluster, which removes the pin, or move to the machine that was meant.
	CodePinMatchesNone daytwo.Code = "PinMatchesNone"
	// CodePinnedMachineDeleting: the pinned Machine is being deleted, and that cannot finish.
	// Fix: repair the cluster, which moves the init node and removes the pin.
	CodePinnedMachineDeleting daytwo.Code = "PinnedMachineDeleting"
	// CodePinnedMachineUnfit: the pinned machine cannot serve as the init node, as with a worker.
	// Fix: repair the cluster, which moves the init node and removes the pin.
	CodePinnedMachineUnfit daytwo.Code = "PinnedMachineUnfit"
	// CodePinNotCopied: the RKEControlPlane's pin differs from the Cluster's.
	// Fix: wait a moment, then check Rancher's log.
	CodePinNotCopied daytwo.Code = "PinNotCopied"
	// CodeQuorumLoss: etcd would lose quorum while a member restarts.
	// Fix: repair or add members first, or accept the outage.
	CodeQuorumLoss daytwo.Code = "QuorumLoss"
	// CodeRecentlyDown: a server to delete has not been down for long, and may only be restarting.
	// Fix: wait, or accept the risk if its instance is gone.
	CodeRecentlyDown daytwo.Code = "RecentlyDown"
	// CodeRepeatedRestarts: a worker may be sent from one retiring server to the next, and restart each time.
	// Fix: retire the servers at a time when those workers can restart that often.
	CodeRepeatedRestarts daytwo.Code = "RepeatedRestarts"
	// CodeRoleMissing: no machine has the etcd, control plane or worker role, so Rancher does nothing.
	// Fix: register a machine with that role.
	CodeRoleMissing daytwo.Code = "RoleMissing"
	// CodeRolloutIncomplete: some servers are not yet joined to the init node that Rancher has chosen.
	// Fix: wait, and see to the other findings if nothing changes.
	CodeRolloutIncomplete daytwo.Code = "RolloutIncomplete"
	// CodeRolloutStalled: a server's plan has failed, or each pass of Rancher's planner ends in an error.
	// Fix: read the log that the finding names, and mend the cause.
	CodeRolloutStalled daytwo.Code = "RolloutStalled"
	// CodeStillDeleting: a Machine's deletion has not finished, as when a hook or a drain holds it.
	// Fix: wait up to 20 minutes, then free what the finding names.
	CodeStillDeleting daytwo.Code = "StillDeleting"
	// CodeStrayMark: a machine other than the init node is marked as one.
	// Fix: repair the cluster, which removes the mark before the pin.
	CodeStrayMark daytwo.Code = "StrayMark"
	// CodeTargetUnfit: the chosen machine cannot be the init node, although Rancher would accept it.
	// Fix: choose a healthy etcd machine.
	CodeTargetUnfit daytwo.Code = "TargetUnfit"
	// CodeUnmanagedInitNode: the init node is a custom machine, whose end Rancher would not notice.
	// Fix: move the init node to a machine pool.
	CodeUnmanagedInitNode daytwo.Code = "UnmanagedInitNode"
	// CodeUnreadableRecord: one of our annotations is in a newer or a broken format.
	// Fix: use the version of this library that wrote it, or remove the annotation.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"
)
