package nodeprops

import "github.com/daytwo/daytwo"

// The codes of findings.
const (
	// CodeReRegistered: a control-plane Node came back bare, from a machine that was seen marked.
	// Fix: apply the plan, which restores its labels and taints.
	CodeReRegistered daytwo.Code = "ReRegistered"
	// CodeStillJoining: a control-plane Node is bare, which is normal while kubeadm joins it.
	// Fix: wait.
	CodeStillJoining daytwo.Code = "StillJoining"
	// CodeJoinNeverFinished: kubeadm began to join a control-plane Node and never marked it.
	// Fix: read the bootstrap log on the host, then replace the Machine.
	CodeJoinNeverFinished daytwo.Code = "JoinNeverFinished"
	// CodeJoinUnproven: a control-plane Node is bare, and nothing proves that its join finished.
	// Fix: check the host, and confirm the Node if kubeadm finished there.
	CodeJoinUnproven daytwo.Code = "JoinUnproven"
	// CodeConfirmed: a bare Node is marked as a control-plane Node on the caller's word.
	// Fix: none needed.
	CodeConfirmed daytwo.Code = "Confirmed"
	// CodeConfirmationRefused: a confirmed Node is a worker, never finished joining, or is not kubeadm's.
	// Fix: withdraw the confirmation.
	CodeConfirmationRefused daytwo.Code = "ConfirmationRefused"
	// CodeNotRemediated: a failed Machine is exempt from remediation, or has no owner to replace it.
	// Fix: lift the exemption, or replace the Machine by hand.
	CodeNotRemediated daytwo.Code = "NotRemediated"
	// CodeRoleLabelMissing: the Node of a Rancher Machine lacks a role label that RKE2 or K3s sets as it starts.
	// Fix: check the server on the host and its etcd member, then restart the server.
	CodeRoleLabelMissing daytwo.Code = "RoleLabelMissing"
	// CodeDefaultMissing: a control-plane Node lacks something that kubeadm sets, perhaps on purpose.
	// Fix: set it with a rule if it is wanted.
	CodeDefaultMissing daytwo.Code = "DefaultMissing"
	// CodeCRISocketUnknown: a restored Node lacks the annotation that kubeadm up to 1.33 reads back.
	// Fix: annotate the Node with the socket of its container runtime before upgrading it.
	CodeCRISocketUnknown daytwo.Code = "CRISocketUnknown"
	// CodeProviderIDMismatch: a Node nearly matches a Machine, but their provider IDs differ.
	// Fix: make the kubelet or cloud controller report the Machine's ID exactly.
	CodeProviderIDMismatch daytwo.Code = "ProviderIDMismatch"
	// CodeDuplicateProviderID: several Nodes or Machines have one provider ID.
	// Fix: delete the stale one.
	CodeDuplicateProviderID daytwo.Code = "DuplicateProviderID"
	// CodeOwnedByOther: a rule names a key that another controller or owner manages.
	// Fix: set the key through its owner, and take it out of the rule.
	CodeOwnedByOther daytwo.Code = "OwnedByOther"
	// CodeContradiction: two sources of equal rank disagree about a key.
	// Fix: make them agree, or narrow the Nodes that they select.
	CodeContradiction daytwo.Code = "Contradiction"
	// CodeOverridden: a rule gives a key another value than a source of lower rank does.
	// Fix: make them agree.
	CodeOverridden daytwo.Code = "Overridden"
	// CodeKubeletSelector: a rule's selector is on labels that a kubelet can set, and decides on a label or taint that a kubelet may not change.
	// Fix: select by nodeNames, machineSelector or a node-restriction.kubernetes.io label, or accept the risk for the Node or for Rule/NAME.
	CodeKubeletSelector daytwo.Code = "KubeletSelector"
	// CodeOwnershipUnproven: the annotation daytwo.io/owned has an entry without proof, which the first release or a kubelet wrote.
	// Fix: accept the risk in a single run if a rule of yours set that key, and otherwise run the command that the finding gives.
	CodeOwnershipUnproven daytwo.Code = "OwnershipUnproven"
	// CodeOwnershipTampered: someone else, perhaps the kubelet, has written or removed the annotation daytwo.io/owned.
	// Fix: find the writer, and check the Node for labels and taints that no rule asks for any more.
	CodeOwnershipTampered daytwo.Code = "OwnershipTampered"
	// CodeContested: another writer keeps undoing a change, so the keeper makes it less and less often.
	// Fix: find the other keeper or controller, and make the two agree.
	CodeContested daytwo.Code = "Contested"
	// CodeRulesUnreadable: the keeper could not get its rules, so it keeps the last good ones or, with none, only restores.
	// Fix: correct the rules, or the right to read them.
	CodeRulesUnreadable daytwo.Code = "RulesUnreadable"
	// CodeRecordNotStored: the record of a control-plane Node cannot be written, so that Node would not be restored.
	// Fix: make room in the ConfigMap, or grant the right to write it or the Machine.
	CodeRecordNotStored daytwo.Code = "RecordNotStored"
	// CodeLeftForNextPlan: an object needs changes that the applied plan did not show, and was left alone.
	// Fix: make a new plan, review it and apply it.
	CodeLeftForNextPlan daytwo.Code = "LeftForNextPlan"
	// CodeTaintOutlivedRole: a Node has the taint of a role that it no longer has, or that its Kubernetes version no longer uses.
	// Fix: remove the taint with kubectl, or set it in a rule if it is meant to stay.
	CodeTaintOutlivedRole daytwo.Code = "TaintOutlivedRole"
	// CodeTaintOverdue: a Node still has a start-up or other passing taint, long after its controller should have removed it.
	// Fix: repair the controller that the message names, rather than removing the taint.
	CodeTaintOverdue daytwo.Code = "TaintOverdue"
	// CodeRuleUnused: a rule selects no Node.
	// Fix: check its selectors and names.
	CodeRuleUnused daytwo.Code = "RuleUnused"
	// CodeEvictingTaint: a new or changed NoExecute taint evicts pods, whatever their disruption budgets.
	// Fix: drain the Node or add tolerations, then accept the risk.
	CodeEvictingTaint daytwo.Code = "EvictingTaint"
	// CodeTooManyNodes: the plan changes more Nodes than the cap allows.
	// Fix: narrow the rules, raise the cap, or accept the risk.
	CodeTooManyNodes daytwo.Code = "TooManyNodes"
	// CodeInvalidNode: the API server would reject the Node with these taints or annotations.
	// Fix: correct the source that the message names.
	CodeInvalidNode daytwo.Code = "InvalidNode"
	// CodePolicyUnavailable: this Kubernetes version has no MutatingAdmissionPolicy.
	// Fix: use the kubelet's register-with-taints, or upgrade.
	CodePolicyUnavailable daytwo.Code = "PolicyUnavailable"
	// CodePolicyNeedsGate: this Kubernetes version serves MutatingAdmissionPolicy only when told to.
	// Fix: turn on the feature gate and the API version in kube-apiserver.
	CodePolicyNeedsGate daytwo.Code = "PolicyNeedsGate"
	// CodePaused: the Cluster or Machine is paused, so its Nodes are left alone.
	// Fix: unpause it.
	CodePaused daytwo.Code = "Paused"
	// CodeUnreadableRecord: a stored record is damaged or in a newer format.
	// Fix: use a newer release of this library, or delete a damaged record.
	CodeUnreadableRecord daytwo.Code = "UnreadableRecord"
	// CodeInputUnknown: an optional input is missing, so what depends on it is left as it is. If its read failed, a change that depends on it blocks.
	// Fix: supply the input that the message names, or grant the right to read it.
	CodeInputUnknown daytwo.Code = "InputUnknown"
	// CodeInferred: kubeadm's defaults stand in for a Node's own configuration or version.
	// Fix: check the planned labels and taints against that configuration.
	CodeInferred daytwo.Code = "Inferred"
	// CodeNewerVersion: the Kubernetes version is newer than the tables.
	// Fix: check kubeadm's release notes, or use a newer release of this library.
	CodeNewerVersion daytwo.Code = "NewerVersion"
)
