package nodeprops

import "github.com/daytwo/daytwo"

// The codes of findings.
const (
	// CodeReRegistered: a control-plane Node was deleted and re-created on the same machine, and lost its role label and taint.
	// Fix: apply the plan, which restores them.
	CodeReRegistered daytwo.Code = "ReRegistered"
	// CodeStillJoining: a control-plane Node has no role label yet, which is normal while kubeadm joins it.
	// Fix: wait, and run again.
	CodeStillJoining daytwo.Code = "StillJoining"
	// CodeJoinNeverFinished: kubeadm join began on a control-plane host and never finished.
	// Fix: read the bootstrap log on the host, usually /var/log/cloud-init-output.log, then replace the Machine, by hand or with --remediate.
	CodeJoinNeverFinished daytwo.Code = "JoinNeverFinished"
	// CodeJoinUnproven: a Node may be a control-plane Node that lacks its role label and taint, but nothing proves that kubeadm join finished there.
	// Fix: check the host and, if kubeadm finished, give --confirm NODE.
	CodeJoinUnproven daytwo.Code = "JoinUnproven"
	// CodeConfirmed: a Node gets the control-plane label and taint because you named it with --confirm.
	// Fix: none needed.
	CodeConfirmed daytwo.Code = "Confirmed"
	// CodeConfirmationRefused: a Node named with --confirm is a worker, never finished joining, or was not set up by kubeadm.
	// Fix: check the name, and run again without that --confirm.
	CodeConfirmationRefused daytwo.Code = "ConfirmationRefused"
	// CodeNotRemediated: a Machine whose join failed will not be replaced, because it has the skip-remediation annotation or no owner.
	// Fix: remove the annotation, or replace the Machine by hand.
	CodeNotRemediated daytwo.Code = "NotRemediated"
	// CodeRoleLabelMissing: the Node of a Rancher Machine lacks a role label that RKE2 or K3s sets as it starts, so the server may be broken.
	// Fix: check the rke2-server or k3s service on the host and its etcd member, then restart the service.
	CodeRoleLabelMissing daytwo.Code = "RoleLabelMissing"
	// CodeDefaultMissing: a control-plane Node lacks a label or taint that kubeadm normally sets, perhaps on purpose.
	// Fix: if you want it, add it to a rule. If not, list it under omitDefaults.
	CodeDefaultMissing daytwo.Code = "DefaultMissing"
	// CodeCRISocketUnknown: a restored Node lacks the cri-socket annotation, which kubeadm upgrade needs up to 1.33.
	// Fix: annotate the Node with the socket of its container runtime before upgrading it.
	CodeCRISocketUnknown daytwo.Code = "CRISocketUnknown"
	// CodeProviderIDMismatch: a Node seems to belong to a Machine, but their provider IDs differ, or the Machine's nodeRef names another Node.
	// Fix: make the kubelet or cloud controller manager report the Machine's ID exactly.
	CodeProviderIDMismatch daytwo.Code = "ProviderIDMismatch"
	// CodeDuplicateProviderID: several Nodes or several Machines have the same provider ID.
	// Fix: delete the one that is out of date.
	CodeDuplicateProviderID daytwo.Code = "DuplicateProviderID"
	// CodeOwnedByOther: a rule sets a label, annotation or taint that another controller, or a rule of another --owner, manages. It is not applied.
	// Fix: take the key out of the rule, and set it through whatever manages it.
	CodeOwnedByOther daytwo.Code = "OwnedByOther"
	// CodeContradiction: two rules, or two other sources of equal precedence, give one key different values on the same Node.
	// Fix: give both the same value, or change their selectors so that no Node matches both.
	CodeContradiction daytwo.Code = "Contradiction"
	// CodeOverridden: a rule gives a key another value than kubeadm, a KubeadmConfig or Rancher does. The rule wins.
	// Fix: give both the same value, or take the key out of one.
	CodeOverridden daytwo.Code = "Overridden"
	// CodeKubeletSelector: a rule selects on labels that a kubelet can set, so a kubelet could use it to gain or lose a label or taint that it may not change itself.
	// Fix: select by nodeNames, machineSelector or a node-restriction.kubernetes.io label, or accept the risk for the Node or for Rule/NAME.
	CodeKubeletSelector daytwo.Code = "KubeletSelector"
	// CodeOwnershipUnproven: the annotation daytwo.io/owned, which lists what daytwo has set on a Node, has an entry that the first release or a kubelet may have written.
	// Fix: if a rule of yours did set that key, accept the risk once with nodeprops sync. Otherwise run the command that the finding gives.
	CodeOwnershipUnproven daytwo.Code = "OwnershipUnproven"
	// CodeOwnershipTampered: someone else, perhaps the kubelet, has written or removed the annotation daytwo.io/owned, which lists what daytwo has set on a Node.
	// Fix: find the writer in the audit log, and check the Node for labels and taints that no rule asks for any more.
	CodeOwnershipTampered daytwo.Code = "OwnershipTampered"
	// CodeContested: something else keeps undoing a change to a Node, so daytwo waits longer and longer between tries.
	// Fix: find the other controller, and make the two agree.
	CodeContested daytwo.Code = "Contested"
	// CodeRulesUnreadable: the keeper could not read its rules. The last good ones stay in force; with none, it only restores control-plane Nodes.
	// Fix: correct the rules, or grant the right to read them.
	CodeRulesUnreadable daytwo.Code = "RulesUnreadable"
	// CodeRecordNotStored: a control-plane Node cannot be recorded, so its role would not be restored if it were re-created.
	// Fix: make room in the ConfigMap kube-system/daytwo-node-records, or grant the right to write it or the Machine.
	CodeRecordNotStored daytwo.Code = "RecordNotStored"
	// CodeLeftForNextPlan: an object needs changes that the applied plan did not show, and was left alone.
	// Fix: make a new plan, review it and apply it.
	CodeLeftForNextPlan daytwo.Code = "LeftForNextPlan"
	// CodeTaintOutlivedRole: a Node has the taint of a role that it no longer has, or that its Kubernetes version no longer uses.
	// Fix: remove the taint with kubectl, or set it in a rule if it is meant to stay.
	CodeTaintOutlivedRole daytwo.Code = "TaintOutlivedRole"
	// CodeTaintOverdue: a Node still has a start-up or other temporary taint, long after its controller should have removed it.
	// Fix: repair the controller that the message names, rather than removing the taint.
	CodeTaintOverdue daytwo.Code = "TaintOverdue"
	// CodeRuleUnused: a rule selects no Node.
	// Fix: check its selector, machineSelector and nodeNames.
	CodeRuleUnused daytwo.Code = "RuleUnused"
	// CodeEvictingTaint: a new or changed NoExecute taint evicts pods, ignoring their disruption budgets.
	// Fix: drain the Node or add tolerations, then accept the risk.
	CodeEvictingTaint daytwo.Code = "EvictingTaint"
	// CodeTooManyNodes: the plan changes more Nodes than --max-nodes allows.
	// Fix: check what the rules select, then raise the limit or accept the risk.
	CodeTooManyNodes daytwo.Code = "TooManyNodes"
	// CodeInvalidNode: the API server would refuse the Node, because a taint is invalid or the annotations are too large.
	// Fix: correct the rule, KubeadmConfig or annotation that the message names.
	CodeInvalidNode daytwo.Code = "InvalidNode"
	// CodePolicyUnavailable: this Kubernetes version has no MutatingAdmissionPolicy.
	// Fix: use the kubelet's --register-with-taints, or upgrade.
	CodePolicyUnavailable daytwo.Code = "PolicyUnavailable"
	// CodePolicyNeedsGate: this Kubernetes version does not serve MutatingAdmissionPolicy by default.
	// Fix: turn on the feature gate and the API version in kube-apiserver.
	CodePolicyNeedsGate daytwo.Code = "PolicyNeedsGate"
	// CodePaused: the Cluster or Machine is paused, so its Nodes are neither checked nor changed.
	// Fix: unpause it.
	CodePaused daytwo.Code = "Paused"
	// CodeUnreadableRecord: the record of a control-plane Node, or the annotation daytwo.io/owned, is damaged or was written by a newer release.
	// Fix: use the newer release of daytwo, or delete what is damaged.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"
	// CodeInputUnknown: Machines, pods or another optional input was not read, so some checks were not made. If the read failed, changes that depend on it are blocked.
	// Fix: supply the input that the message names, or grant the right to read it.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeInferred: a Node's kubeadm configuration or version is unknown, so kubeadm's defaults are assumed.
	// Fix: check that the planned labels and taints are those that the Node should have.
	CodeInferred daytwo.Code = "Inferred"
	// CodeNewerVersion: the Kubernetes version is newer than this release of daytwo knows.
	// Fix: check kubeadm's release notes, or use a newer release of daytwo.
	CodeNewerVersion daytwo.Code = "NewerVersion"
)
