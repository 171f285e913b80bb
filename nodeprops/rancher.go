package nodeprops

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
)

const rancherBootstrap = "RKEBootstrap"

// rancherRoles maps a Node's role labels to those of a Rancher Machine.
var rancherRoles = map[string]string{
	controlPlaneRole: "rke.cattle.io/control-plane-role",
	etcdRole:         "rke.cattle.io/etcd-role",
	workerRole:       "rke.cattle.io/worker-role",
}

func (m *Machine) hasRancherRole(role string) bool {
	return m != nil && m.BootstrapKind == rancherBootstrap && m.Labels[rancherRoles[role]] == "true"
}

// planRancherLabels leaves a server's labels to the server, which sets them as
// it starts. One that has not may be broken: deleting a Node removes its etcd member.
func (n *nodePlanner) planRancherLabels() {
	if n.matched.hasRancherRole(workerRole) {
		n.setRole(workerRole, "true", sourceRancher)
	}
	server := false
	for _, role := range []string{controlPlaneRole, etcdRole} {
		if !n.machine.hasRancherRole(role) {
			continue
		}
		if server = true; n.confirmed {
			n.setRole(role, "true", sourceRancher)
		} else if !n.has(labelKey(role)) {
			n.warn(CodeRoleLabelMissing, "The Node lacks the label "+role+", although its Machine has that role. RKE2 and K3s set the label as they start, "+
				"so the server may be broken: deleting a Node also removes its etcd member. The label is not restored, which would hide that.",
				"On the host, check the rke2-server or k3s service, and restart it.\nIf the server is healthy and the label is still missing, "+n.toConfirm())
		}
	}
	if !server {
		n.refuseConfirmation(n.machine.object() + " is a worker.")
	}
}

func (n *nodePlanner) wantRancherTaints() {
	m := n.matched
	if m == nil || m.BootstrapKind != rancherBootstrap {
		return
	}
	n.decided(sourceRancher)
	var own []corev1.Taint
	_ = json.Unmarshal([]byte(m.Annotations["rke.cattle.io/taints"]), &own) // Rancher reports a bad one
	n.wantRegistered(sourceRancher, own...)
	for _, k := range n.rancherRoleTaints() {
		n.wantDefault(want{key: k, source: sourceRancher}, daytwo.Info)
	}
}

var (
	controlPlaneTaint = key{Taint, controlPlaneRole, corev1.TaintEffectNoSchedule}
	etcdTaint         = key{Taint, etcdRole, corev1.TaintEffectNoExecute}
)

// rancherRoleTaints follows getTaints in rancher/rancher, pkg/capr/planner/planner.go.
func (n *nodePlanner) rancherRoleTaints() (taints []key) {
	m := n.matched
	if m.hasRancherRole(workerRole) {
		return nil
	}
	controlPlane := m.hasRancherRole(controlPlaneRole)
	k3s := strings.Contains(n.node.Status.NodeInfo.KubeletVersion+m.Version, "+k3s")
	if controlPlane {
		taints = append(taints, controlPlaneTaint)
	}
	if m.hasRancherRole(etcdRole) && (!k3s || !controlPlane) {
		taints = append(taints, etcdTaint)
	}
	return taints
}

// findAgentKeys notes what RKE2 and K3s set. Their agent applies node-label at
// every start, so those labels are its own.
func (n *nodePlanner) findAgentKeys() {
	const agent = "the RKE2 or K3s agent"
	var args []string
	for _, name := range []string{"rke2.io/node-args", "k3s.io/node-args"} {
		if text, ok := n.node.Annotations[name]; ok {
			_ = json.Unmarshal([]byte(text), &args) // only a hint
		}
	}
	if args != nil && (n.hasRoleLabel() || n.has(labelKey(etcdRole))) {
		n.noteOwner(labelKey(etcdRole), "true", "the RKE2 or K3s server")
	}
	for name, value := range parseLabels(flagValues(args, "--node-label")) {
		if !labelKey(name).protected() { // the agent has a kubelet's rights, and a kubelet can write node-args
			n.noteOwner(labelKey(name), value, agent)
		}
	}
	n.wantRegistered(sourceNodeConfig, parseTaints(flagValues(args, "--node-taint"))...)
	if n.matched == nil || n.matched.BootstrapKind != rancherBootstrap {
		return
	}
	var pool map[string]string
	_ = json.Unmarshal([]byte(n.matched.Annotations["rke.cattle.io/labels"]), &pool) // Rancher reports a bad one
	for name, value := range pool {
		n.noteOwner(labelKey(name), value, agent)
	}
	for role := range rancherRoles {
		if n.matched.hasRancherRole(role) {
			n.noteOwner(labelKey(role), "true", "Rancher")
		}
	}
}

// flagValues reads node-args, where each flag and each value is an element.
func flagValues(args []string, flag string) (values []string) {
	for i := slices.Index(args, flag); i >= 0 && i+1 < len(args); i = slices.Index(args, flag) {
		values, args = append(values, args[i+1]), args[i+2:]
	}
	return values
}
