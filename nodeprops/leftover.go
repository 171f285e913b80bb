package nodeprops

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

const (
	capiUninitialized = "node.cluster.x-k8s.io/uninitialized"
	beingScaledDown   = "ToBeDeletedByClusterAutoscaler"
)

// passingTaints lists the temporary taints, which someone is to remove again. The sources are those of reserved.
var passingTaints = []struct {
	pattern string
	// onceReady says that the taint is right for as long as the Node is not Ready.
	onceReady   bool
	normal, fix string
}{
	{capiUninitialized, false, "Cluster API removes it once it has matched the Node to its Machine",
		"Compare the Node's spec.providerID with its Machine's, and read the log of capi-controller-manager. Do not remove the taint by hand."},
	{"node.cloudprovider.kubernetes.io/uninitialized", false, "The cloud controller manager removes it once it has found the instance",
		"Check that a cloud controller manager runs and tolerates this taint, and read its log. Do not remove the taint by hand."},
	{"node.cilium.io/agent-not-ready", false, "Cilium removes it once its agent runs there", agentFix},
	{"ebs.csi.aws.com/agent-not-ready", false, "The EBS CSI driver removes it once it runs there", agentFix},
	{"efs.csi.aws.com/agent-not-ready", false, "The EFS CSI driver removes it once it runs there", agentFix},
	{"cni.istio.io/not-ready", false, "Istio removes it once its CNI agent runs there", agentFix},
	{"startup-taint.cluster-autoscaler.kubernetes.io/*", false, "An agent on the Node should remove it once it has started", agentFix},
	{"karpenter.sh/unregistered", false, "Karpenter removes it once it has matched the Node to its NodeClaim", "Read Karpenter's log."},
	{beingScaledDown, false, "Cluster Autoscaler deletes the Node within minutes of setting it, or takes it off",
		"Read Cluster Autoscaler's log. If it is no longer draining the Node, remove the taint."},
	{corev1.TaintNodeNotReady, true, lifecycleNormal, lifecycleFix},
	{corev1.TaintNodeUnreachable, true, lifecycleNormal, lifecycleFix},
	{"node.cloudprovider.kubernetes.io/shutdown", true, "The cloud controller manager removes it once the Node is Ready",
		"Check that the cloud controller manager runs, and read its log."},
	{corev1.TaintNodeOutOfService, true, "Whoever set it must remove it once the Node is back", "If the Node has recovered, remove the taint."},
}

const (
	agentFix        = "Check that the agent's pod runs on the Node, tolerates the taint and may patch Nodes."
	lifecycleNormal = "kube-controller-manager removes it once the Node is Ready"
	lifecycleFix    = "Check that kube-controller-manager runs, and read its log."
	// slowestScaleDown leaves room for a drain that waits on disruption budgets.
	slowestScaleDown = time.Hour
)

// checkTaints reports the taints that should have gone. It removes none: they are not ours.
func (n *nodePlanner) checkTaints(marked bool) {
	for _, t := range n.taints {
		k := taintKey(t)
		if why := n.outlivedRole(k, marked); why != "" {
			n.warn(CodeTaintOutlivedRole, fmt.Sprintf("Node %s still has the %s, %s. Pods that do not tolerate the taint cannot run there.", n.node.Name, k, why),
				fmt.Sprintf("If the taint is meant to stay, add it to a rule. Otherwise remove it: kubectl taint node %s %s:%s-", n.node.Name, t.Key, t.Effect))
		}
		n.checkPassing(t)
	}
}

// outlivedRole says why a role's taint no longer fits the Node, if it does not.
func (n *nodePlanner) outlivedRole(k key, marked bool) string {
	const atRegistration = ". Rancher sets taints only when a Node registers, and does not update them when the roles change"
	masterTaint := key{Taint, masterRole, corev1.TaintEffectNoSchedule}
	switch {
	case k != controlPlaneTaint && k != etcdTaint && k != masterTaint, slices.ContainsFunc(n.wants, func(w want) bool { return w.key == k }):
	case n.matched != nil && n.matched.BootstrapKind == rancherBootstrap:
		if k != masterTaint && !slices.Contains(n.rancherRoleTaints(), k) {
			return "which the roles of " + n.matched.object() + " no longer call for" + atRegistration
		}
	case !n.usesKubeadm():
		if k != masterTaint && n.labels[workerRole] == "true" {
			return "although it has the worker role, and a worker gets no such taint" + atRegistration
		}
	case n.matched != nil && !n.matched.controlPlane():
		return "although " + n.matched.object() + " is a worker"
	case marked && k == masterTaint && n.version() != nil && !slices.Contains(n.kubeadmMarks().taints, masterRole) &&
		!hasKey(n.labels, "node.openshift.io/os_id"): // OpenShift goes on using it
		return "which kubeadm has not set since 1.25. Only the upgrade to 1.25 removes it, so no later upgrade will"
	}
	return ""
}

func (n *nodePlanner) checkPassing(t corev1.Taint) {
	for _, row := range passingTaints {
		if !taintKey(t).matches(row.pattern) {
			continue
		}
		ready := kube.ReadyCondition(n.node)
		since, limit := n.node.CreationTimestamp.Time, n.options.JoinTimeout
		if row.onceReady && ready == nil || !row.onceReady && n.has(key{Taint, corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule}) {
			return // the Node is down, which explains it
		} else if row.onceReady {
			since = ready.LastTransitionTime.Time
		} else if seconds, err := strconv.ParseInt(t.Value, 10, 64); err == nil && t.Key == beingScaledDown {
			since, limit = time.Unix(seconds, 0), slowestScaleDown
		}
		if t.TimeAdded != nil && t.TimeAdded.After(since) {
			since = t.TimeAdded.Time
		}
		if n.options.Now.IsZero() || since.IsZero() {
			n.coverage.Skip("whether start-up taints are overdue", "the present time or a Node's creationTimestamp is not given")
		} else if n.options.Now.Sub(since) >= limit {
			// The age is left out, so that the finding stays the same from pass to pass.
			n.warn(CodeTaintOverdue, fmt.Sprintf("Node %s still has the %s after more than %s, so most pods cannot be scheduled there. %s. %s",
				n.node.Name, taintKey(t), duration.HumanDuration(limit), row.normal, cmp.Or(n.causeOf(t), "Nothing that was read shows why that has not happened.")), row.fix)
		}
	}
}

func (n *nodePlanner) causeOf(t corev1.Taint) string {
	switch {
	case t.Key != capiUninitialized:
	case n.node.Spec.ProviderID == "":
		return "The Node has no provider ID to be matched by. Its kubelet or a cloud controller manager must set spec.providerID."
	case n.matched == nil && len(n.machines.all) > 0:
		return "No Machine has the Node's provider ID, " + n.node.Spec.ProviderID + "."
	case n.matched != nil && n.matched.NodeName == "":
		return n.matched.object() + " has the Node's provider ID but no nodeRef, so Cluster API has not found the Node yet."
	}
	return ""
}
