package rancherapi

import "github.com/daytwo/daytwo"

// The codes of this package's findings. Validation also passes on those of
// package cloudprovider.
const (
	// CodeInvalidName: Rancher refuses the name of a cluster, pool or machine config.
	// Fix: choose a name of lower-case letters, digits and hyphens.
	CodeInvalidName daytwo.Code = "InvalidName"
	// CodeInvalidValue: Rancher refuses a value, or accepts it and then cannot use it.
	// Fix: correct the field that the finding names.
	CodeInvalidValue daytwo.Code = "InvalidValue"
	// CodeImmutable: the field cannot be changed once the cluster or pool exists.
	// Fix: declare the value that the cluster has now, or create a new cluster or pool.
	CodeImmutable daytwo.Code = "Immutable"
	// CodeUnknownField: a machine config has a field that its node driver is not known to have, so Rancher would drop it.
	// Fix: correct the spelling, or accept it for a newer driver.
	CodeUnknownField daytwo.Code = "UnknownField"
	// CodeUnsupportedField: this Rancher is older than a declared field, and would drop it without an error.
	// Fix: remove the field or upgrade Rancher.
	CodeUnsupportedField daytwo.Code = "UnsupportedField"
	// CodeFieldIgnored: a declared field has no effect on the cluster.
	// Fix: remove it, and set what the finding names instead.
	CodeFieldIgnored daytwo.Code = "FieldIgnored"
	// CodeImported: the cluster has no rkeConfig, so Rancher would not provision it.
	// Fix: before the cluster is created, add rkeConfig, even an empty one, or accept an imported cluster. It cannot be added later.
	CodeImported daytwo.Code = "Imported"
	// CodeUnknownVersion: Rancher does not list the Kubernetes version, so nodes may hang while installing it.
	// Fix: choose a listed version, or refresh the Kubernetes metadata in Rancher.
	CodeUnknownVersion daytwo.Code = "UnknownVersion"
	// CodeVersionJump: the change downgrades Kubernetes or skips a minor version.
	// Fix: upgrade one minor at a time; go back by restoring a snapshot.
	CodeVersionJump daytwo.Code = "VersionJump"
	// CodeChangesNetwork: the CNI or an address range of a running cluster would change.
	// Fix: declare the value that the cluster has now, or create a new cluster.
	CodeChangesNetwork daytwo.Code = "ChangesNetwork"
	// CodeConfigDropped: Rancher would store a config key and never pass it to a node.
	// Fix: correct the key or quote the value, or use machineSelectorFiles to put it in a file under config.yaml.d.
	CodeConfigDropped daytwo.Code = "ConfigDropped"
	// CodeConfigType: a config value has another type than its key, and may be misread.
	// Fix: write a list, a boolean or text, as the finding says.
	CodeConfigType daytwo.Code = "ConfigType"
	// CodeNullValue: a null in chart values does not reach the chart on an update.
	// Fix: override the value with an explicit one.
	CodeNullValue daytwo.Code = "NullValue"
	// CodeArgumentLost: this Rancher's webhook keeps only one kube-apiserver-arg for each flag.
	// Fix: join the values into one argument, or upgrade Rancher.
	CodeArgumentLost daytwo.Code = "ArgumentLost"
	// CodeSelectsNothing: an entry of machineSelectorConfig or machineSelectorFiles matches no machine.
	// Fix: select the labels of Machines, such as rke.cattle.io/control-plane-role.
	CodeSelectsNothing daytwo.Code = "SelectsNothing"
	// CodeProviderIncomplete: a cloud provider is declared without its configuration, credentials or controller.
	// Fix: declare what the finding names, or supply it on the nodes by hand.
	CodeProviderIncomplete daytwo.Code = "ProviderIncomplete"
	// CodeNothingReplaces: kube-proxy, the CNI, CoreDNS or a bundled cloud controller is turned off, and nothing declared takes its place.
	// Fix: turn it on again, or declare its replacement.
	CodeNothingReplaces daytwo.Code = "NothingReplaces"
	// CodeProbeNeverPasses: Rancher would wait for the health probe of something that the node does not run.
	// Fix: leave the component on, and name the CNI in machineGlobalConfig.
	CodeProbeNeverPasses daytwo.Code = "ProbeNeverPasses"
	// CodeDrainStuck: with these drain options, a drain fails at pods that every cluster has.
	// Fix: set deleteEmptyDirData and ignoreDaemonSets to true.
	CodeDrainStuck daytwo.Code = "DrainStuck"
	// CodeUpgradeUnprotected: a minor upgrade would go without a drain, or without a snapshot to go back to.
	// Fix: turn draining on in upgradeStrategy, and take a snapshot first.
	CodeUpgradeUnprotected daytwo.Code = "UpgradeUnprotected"
	// CodeVariableNotExpanded: a value holds a variable that nothing fills in, so it would be stored as text.
	// Fix: write the value, or run the file through envsubst.
	CodeVariableNotExpanded daytwo.Code = "VariableNotExpanded"
	// CodeObjectMissing: a Secret, ConfigMap or pod security template that the cluster names does not exist.
	// Fix: create it first, or correct the name.
	CodeObjectMissing daytwo.Code = "ObjectMissing"
	// CodeObjectUnusable: a Secret or ConfigMap that the cluster names is not authorized for the cluster, or has the wrong type.
	// Fix: add the cluster to the annotation that the finding names, or create it with the right type.
	CodeObjectUnusable daytwo.Code = "ObjectUnusable"
	// CodeLeftAlone: the file holds an object of another kind, which is neither compared nor applied; or an export of all clusters leaves one out.
	// Fix: apply it with kubectl or helm; export the cluster by name.
	CodeLeftAlone daytwo.Code = "LeftAlone"
	// CodeRoleMissing: no machine would be an etcd, control-plane or worker node, so provisioning hangs.
	// Fix: give a pool the role, or accept it and register custom nodes.
	CodeRoleMissing daytwo.Code = "RoleMissing"
	// CodeEvenEtcd: an even number of etcd members survives no more failures than one fewer.
	// Fix: run 1, 3 or 5 of them.
	CodeEvenEtcd daytwo.Code = "EvenEtcd"
	// CodeMachineConfigMissing: a pool refers to a machine config that does not exist.
	// Fix: declare the config.
	CodeMachineConfigMissing daytwo.Code = "MachineConfigMissing"
	// CodeMachineConfigTaken: a machine config belongs to another cluster.
	// Fix: give each cluster configs of its own.
	CodeMachineConfigTaken daytwo.Code = "MachineConfigTaken"
	// CodeMachineConfigUnused: no pool uses a machine config, and Rancher deletes such configs.
	// Fix: refer to it from a pool, or remove it.
	CodeMachineConfigUnused daytwo.Code = "MachineConfigUnused"
	// CodeDriverInactive: Rancher does not serve a kind of machine config.
	// Fix: accept it to activate the node driver, or correct the kind.
	CodeDriverInactive daytwo.Code = "DriverInactive"
	// CodeCredentialMissing: a cloud credential is absent, out of the user's sight or for another driver.
	// Fix: declare it, or refer to an existing one by its ID.
	CodeCredentialMissing daytwo.Code = "CredentialMissing"
	// CodeAmbiguousCredential: several cloud credentials have the declared name.
	// Fix: choose another name, or refer to one by its ID.
	CodeAmbiguousCredential daytwo.Code = "AmbiguousCredential"
	// CodeForeignCredential: the plan would overwrite a cloud credential that was made elsewhere.
	// Fix: choose another name, or accept taking it over.
	CodeForeignCredential daytwo.Code = "ForeignCredential"
	// CodeSecretMissing: a secret is needed, and neither the caller nor the live object has it.
	// Fix: set the variable, or put the value in place of (hidden).
	CodeSecretMissing daytwo.Code = "SecretMissing"
	// CodeReplacesMachines: Rancher would replace every machine of a pool.
	// Fix: accept it, or add a new pool and shrink the old one step by step.
	CodeReplacesMachines daytwo.Code = "ReplacesMachines"
	// CodeDeletesMachines: machines would be deleted.
	// Fix: accept it, or keep the pool and its size.
	CodeDeletesMachines daytwo.Code = "DeletesMachines"
	// CodeDeletesCluster: a cluster matches the selector of --prune and is no longer declared, so it would be deleted with its machines.
	// Fix: put its file back, or accept it by name with --allow DeletesCluster=NAMESPACE/NAME.
	CodeDeletesCluster daytwo.Code = "DeletesCluster"
	// CodeNotPruned: an undeclared cluster matches the selector but stays: it is local, imported or hosted, has another owner, or is in a namespace with no declared cluster.
	// Fix: delete it by name, or through its owner.
	CodeNotPruned daytwo.Code = "NotPruned"
	// CodeUnhealthy: a cluster that was ready once is down, or has not finished its last change. A rollout waits for it before changing other clusters.
	// Fix: repair it or revert its change, or go on without it with --allow Unhealthy=NAMESPACE/NAME.
	CodeUnhealthy daytwo.Code = "Unhealthy"
	// CodeSharedChange: several running clusters use one machine config that changes, so a rollout cannot take them one at a time.
	// Fix: give each cluster machine configs of its own.
	CodeSharedChange daytwo.Code = "SharedChange"
	// CodeEndangersEtcd: etcd could lose its quorum, its data or its snapshots.
	// Fix: take a snapshot and make the change in smaller steps, or accept it.
	CodeEndangersEtcd daytwo.Code = "EndangersEtcd"
	// CodeRestartsOthers: servers are replaced or deleted, which restarts the other servers at each election of an init node, and the workers joined to them.
	// Fix: choose a time at which those restarts do no harm.
	CodeRestartsOthers daytwo.Code = "RestartsOthers"
	// CodePinnedInitNode: the init node is pinned to a Machine that may be deleted, and that deletion would hang.
	// Fix: remove the label rke.cattle.io/init-node-machine-id from the cluster first.
	CodePinnedInitNode daytwo.Code = "PinnedInitNode"
	// CodeDeferredRestart: a changed S3 credential restarts a cluster's etcd servers when Rancher next reconciles it, and they use the old key until then.
	// Fix: take an etcd snapshot to start the restarts, and only then revoke the old key.
	CodeDeferredRestart daytwo.Code = "DeferredRestart"
	// CodeStaysOnNodes: a label, taint or role taint that a pool loses stays on its existing nodes.
	// Fix: remove it from the nodes too, or replace them.
	CodeStaysOnNodes daytwo.Code = "StaysOnNodes"
	// CodePaused: a pool is paused, so changes reach its machines only once it is resumed.
	// Fix: set paused to false when ready.
	CodePaused daytwo.Code = "Paused"
	// CodeDeleting: the cluster, or a machine config that it needs, is being deleted.
	// Fix: wait until it is gone.
	CodeDeleting daytwo.Code = "Deleting"
	// CodeRestoresEtcd: a restore stops the cluster and discards every change since the snapshot.
	// Fix: take a fresh snapshot first, then accept it.
	CodeRestoresEtcd daytwo.Code = "RestoresEtcd"
	// CodeSnapshotUnusable: the etcd snapshot is unknown, failed, missing or another cluster's.
	// Fix: choose one of the cluster's own snapshots.
	CodeSnapshotUnusable daytwo.Code = "SnapshotUnusable"
	// CodeOperationRunning: an earlier snapshot, restore or rotation has not finished.
	// Fix: wait for it, or accept running both.
	CodeOperationRunning daytwo.Code = "OperationRunning"
	// CodeOperationUnsupported: the cluster is imported, or its settings, its version or Rancher's do not support the operation.
	// Fix: upgrade, or turn on the setting that the finding names.
	CodeOperationUnsupported daytwo.Code = "OperationUnsupported"
	// CodeOperationIDReused: the --id was already used for this operation with other arguments.
	// Fix: choose a new ID.
	CodeOperationIDReused daytwo.Code = "OperationIDReused"
	// CodeAlreadyRequested: the operation was already requested with this --id, so nothing is requested again.
	// Fix: choose a new ID to run the operation again.
	CodeAlreadyRequested daytwo.Code = "AlreadyRequested"
	// CodeNeverReady: the cluster was never ready, so an operation waits until it is.
	// Fix: register its nodes first.
	CodeNeverReady daytwo.Code = "NeverReady"
	// CodeUnreadableRecord: a daytwo.io annotation on the object is damaged or in a newer format.
	// Fix: update daytwo, or remove the annotation.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"
	// CodeInputUnknown: something could not be read or was not given, so a check was not made. It blocks if a read failed and the change needs that check.
	// Fix: supply the input that the finding names, or try again.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeInferred: the plan assumes something that it could not read.
	// Fix: supply the input that the finding names.
	CodeInferred daytwo.Code = "Inferred"
	// CodeNewerVersion: Rancher is newer than any version that daytwo knows, and may behave differently.
	// Fix: read its release notes, or update daytwo.
	CodeNewerVersion daytwo.Code = "NewerVersion"
)
