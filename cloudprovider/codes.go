package cloudprovider

import "github.com/daytwo/daytwo"

// The codes of this package's findings.
const (
	// CodeUnknownGate: a component does not start, because it does not recognise a feature gate. The gate was removed, is not yet added or is misspelt.
	// Fix: remove the gate, or correct its name.
	CodeUnknownGate daytwo.Code = "UnknownGate"
	// CodeLockedGate: a component does not start, because a feature gate is locked to its default in this version, and is set to the other value.
	// Fix: remove the gate. For a CSI migration gate, first move the volumes to CSI on an earlier version.
	CodeLockedGate daytwo.Code = "LockedGate"
	// CodeMalformedGate: a component does not start, because a gate is not written as NAME=true or NAME=false.
	// Fix: correct the entry.
	CodeMalformedGate daytwo.Code = "MalformedGate"
	// CodeUnknownFlag: a component does not start, because it does not have a flag. The flag was removed, is not yet added or is misspelt.
	// Fix: remove the entry, or correct it.
	CodeUnknownFlag daytwo.Code = "UnknownFlag"
	// CodeUnknownAdmissionPlugin: the API server does not start, because it does not have an admission plugin that it is told to enable or disable.
	// Fix: remove the plugin from the list, or correct its name.
	CodeUnknownAdmissionPlugin daytwo.Code = "UnknownAdmissionPlugin"
	// CodeGateDependency: a component does not start, because a gate is on while a gate that it depends on is off.
	// Fix: turn both on, or both off.
	CodeGateDependency daytwo.Code = "GateDependency"
	// CodeBehaviourChanges: a migration removes a gate, flag or admission plugin that the next version refuses, and that does something today.
	// Fix: read in the finding what stops working, and replace it before that step.
	CodeBehaviourChanges daytwo.Code = "BehaviourChanges"
	// CodeProviderUnavailable: the version or the distribution has no in-tree provider of that name.
	// Fix: use an external cloud controller manager.
	CodeProviderUnavailable daytwo.Code = "ProviderUnavailable"
	// CodeProviderGateConflict: a component does not start, because the gates DisableCloudProviders and DisableKubeletCloudCredentialProviders contradict its cloud-provider flag.
	// Fix: set both to false for an in-tree provider, and remove both for an external one.
	CodeProviderGateConflict daytwo.Code = "ProviderGateConflict"
	// CodeSettingRefused: RKE2, K3s or a component does not start with this value, or this combination of settings.
	// Fix: correct or remove the setting that the finding names.
	CodeSettingRefused daytwo.Code = "SettingRefused"
	// CodeUnknownSetting: a key looks like a misspelt cloud setting of RKE2 or K3s, which will ignore it or refuse to start.
	// Fix: correct its name.
	CodeUnknownSetting daytwo.Code = "UnknownSetting"
	// CodeSettingIgnored: a setting has no effect on this distribution, version or role, or Rancher drops it.
	// Fix: remove it, or move it to where it is read.
	CodeSettingIgnored daytwo.Code = "SettingIgnored"
	// CodeSettingReplaced: a later file or selector replaces a whole list, and entries of the earlier one are lost.
	// Fix: repeat them in the later list, or append to it with a + after the key.
	CodeSettingReplaced daytwo.Code = "SettingReplaced"
	// CodeGateLost: a gate never reaches its component, because another feature-gates entry replaces it.
	// Fix: write all gates in one entry.
	CodeGateLost daytwo.Code = "GateLost"
	// CodeNotJudged: a template variable is used for a gate, a flag or a value, so that setting was not checked.
	// Fix: fill the variable in, and check again.
	CodeNotJudged daytwo.Code = "NotJudged"
	// CodeNodeRenamed: RKE2 overwrites node-name with the host name in the cloud's metadata.
	// Fix: set cloud-provider-name to external, without node-name-from-cloud-provider-metadata.
	CodeNodeRenamed daytwo.Code = "NodeRenamed"
	// CodeKubeletNotExternal: the cloud provider is external, but a kubelet lacks cloud-provider=external, so new nodes get no providerID.
	// Fix: add cloud-provider=external to the kubelet's arguments.
	CodeKubeletNotExternal daytwo.Code = "KubeletNotExternal"
	// CodeEmbeddedController: the embedded cloud controller of RKE2 or K3s runs beside the cloud's own, and gives new nodes a providerID that the cloud cannot use.
	// Fix: set disable-cloud-controller to true on every server.
	CodeEmbeddedController daytwo.Code = "EmbeddedController"
	// CodeProviderSkew: some components run the in-tree provider and others an external one.
	// Fix: finish the migration.
	CodeProviderSkew daytwo.Code = "ProviderSkew"
	// CodeControllerMissing: the provider is external, and no cloud controller manager runs.
	// Fix: install it, or correct its node selector and tolerations.
	CodeControllerMissing daytwo.Code = "ControllerMissing"
	// CodeNodeUninitialized: nodes keep the taint node.cloudprovider.kubernetes.io/uninitialized, and take no pods until a cloud controller manager removes it.
	// Fix: install the controller, or read its log.
	CodeNodeUninitialized daytwo.Code = "NodeUninitialized"
	// CodeWrongProviderID: a node's providerID is the embedded controller's, malformed, shared or missing, so the cloud cannot find it.
	// Fix: drain the node, delete its Node object and restart it, so that it registers again.
	CodeWrongProviderID daytwo.Code = "WrongProviderID"
	// CodeCredentialProviderNeeded: after an upgrade the kubelet no longer logs in to the cloud's image registry.
	// Fix: install the image credential provider on every node first, or accept the risk if it is there.
	CodeCredentialProviderNeeded daytwo.Code = "CredentialProviderNeeded"
	// CodeDrainRequired: an upgrade or an edit switches kubelets between the in-tree volume plugin and CSI, which can corrupt mounted volumes.
	// Fix: drain each node before it restarts. A drain deletes the data in emptyDir volumes.
	CodeDrainRequired daytwo.Code = "DrainRequired"
	// CodeMigrationNeeded: an edit would change the provider of a cluster in one step.
	// Fix: migrate in stages with cloudprovider migrate or rancherapi migrate-cloud, or accept the risk for a cluster that has not been started.
	CodeMigrationNeeded daytwo.Code = "MigrationNeeded"
	// CodeManagedByRancher: an edit would go into 50-rancher.yaml, which Rancher rewrites.
	// Fix: edit the cluster in Rancher, or use a later drop-in.
	CodeManagedByRancher daytwo.Code = "ManagedByRancher"
	// CodeValueMissing: the set-up needs a value that was not given.
	// Fix: give the flag that the finding names.
	CodeValueMissing daytwo.Code = "ValueMissing"
	// CodeManualInstall: there is no chart for a part of the set-up, on this cloud or this version.
	// Fix: install that part yourself, as the finding says.
	CodeManualInstall daytwo.Code = "ManualInstall"
	// CodeUnsupportedMigration: a migration cannot be made as it was asked for.
	// Fix: change the target or the option that the finding names.
	CodeUnsupportedMigration daytwo.Code = "UnsupportedMigration"
	// CodeStillInTree: the cluster still uses the in-tree provider or volume plugin after the migration's last step.
	// Fix: plan again before the next upgrade, or give --finish to move now.
	CodeStillInTree daytwo.Code = "StillInTree"
	// CodeVolumesStranded: CSI migration is off, and the in-tree volume plugin is gone or has no provider, so its volumes cannot be attached or mounted.
	// Fix: install the driver and turn the gate on.
	CodeVolumesStranded daytwo.Code = "VolumesStranded"
	// CodeGateSkew: components or nodes disagree on CSI migration. It blocks when a kubelet has it on and a controller manager off.
	// Fix: install the driver and turn the gate on everywhere, or turn it off everywhere.
	CodeGateSkew daytwo.Code = "GateSkew"
	// CodeDriverMissing: volumes need a CSI driver that is not registered on some or all nodes.
	// Fix: install the driver, or turn CSI migration off while the version allows it.
	CodeDriverMissing daytwo.Code = "DriverMissing"
	// CodeDriverDown: a CSI driver's controller or node plugin is missing, or its pods are not ready.
	// Fix: remove the cause that the finding names, or read the pods' events and logs.
	CodeDriverDown daytwo.Code = "DriverDown"
	// CodeClaimPending: a CSI driver has been asked for a volume and has not made it, for no visible reason.
	// Fix: read the claim's events.
	CodeClaimPending daytwo.Code = "ClaimPending"
	// CodeImageGone: a workload names an image that cannot be pulled, because its registry is gone or its tag was never published.
	// Fix: change it to the image that the finding names.
	CodeImageGone daytwo.Code = "ImageGone"
	// CodeDriverRequired: a configuration depends on a CSI driver, and cannot show whether it is installed.
	// Fix: install the driver, or run cloudprovider check on the running cluster.
	CodeDriverRequired daytwo.Code = "DriverRequired"
	// CodeVolumeUnschedulable: no node matches a volume's node affinity, so its pods stay Pending with "volume node affinity conflict".
	// Fix: install the driver, which labels the nodes, or add a node in the volume's zone.
	CodeVolumeUnschedulable daytwo.Code = "VolumeUnschedulable"
	// CodeInferred: an input is missing, so a fact was inferred from other objects.
	// Fix: none, if what it inferred is right. Otherwise supply the input or flag that the finding names.
	CodeInferred daytwo.Code = "Inferred"
	// CodeInputUnknown: an optional input is missing, so part of the cluster was not checked. A read that failed blocks an upgrade or a migration.
	// Fix: supply the input that the finding names.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeNewerVersion: the Kubernetes version is newer than this daytwo knows, so recently removed gates and flags are missed.
	// Fix: read its release notes, or update daytwo.
	CodeNewerVersion daytwo.Code = "NewerVersion"
	// CodeStageUnfinished: the last stage of a migration has not been applied, or has not reached every node, so the next is not offered.
	// Fix: apply it and wait, or fix what the finding names.
	CodeStageUnfinished daytwo.Code = "StageUnfinished"
	// CodeUnconfirmed: the next stage of a migration needs rights, tags, a Secret or a program on the nodes, and daytwo cannot see whether they are there.
	// Fix: provide what the finding lists, and then confirm it with --allow Unconfirmed=NAME.
	CodeUnconfirmed daytwo.Code = "Unconfirmed"
)
