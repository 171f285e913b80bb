package nodeprops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

const (
	rolePrefix       = "node-role.kubernetes.io/"
	controlPlaneRole = rolePrefix + "control-plane"
	masterRole       = rolePrefix + "master"
	etcdRole         = rolePrefix + "etcd"
	workerRole       = rolePrefix + "worker"
	excludeLabel     = corev1.LabelNodeExcludeBalancers
	criSocket        = "kubeadm.alpha.kubernetes.io/cri-socket"
)

// marks is what kubeadm puts on a control-plane Node. All values are empty, and
// all taints are NoSchedule.
type marks struct {
	since              uint // the minor version
	roles, taints      []string
	exclude, criSocket bool
}

// kubeadmVersions follows cmd/kubeadm/app/phases/markcontrolplane and the gate
// NodeLocalCRISocket in kubernetes/kubernetes, newest first. The conformance
// tests compare it with kubeadm itself.
var kubeadmVersions = []marks{
	{since: 34, roles: []string{controlPlaneRole}, taints: []string{controlPlaneRole}, exclude: true},
	{since: 25, roles: []string{controlPlaneRole}, taints: []string{controlPlaneRole}, exclude: true, criSocket: true},
	{since: 24, roles: []string{controlPlaneRole}, taints: []string{controlPlaneRole, masterRole}, exclude: true, criSocket: true},
	{since: 21, roles: []string{controlPlaneRole, masterRole}, taints: []string{masterRole}, exclude: true, criSocket: true},
	{since: 20, roles: []string{controlPlaneRole, masterRole}, taints: []string{masterRole}, criSocket: true},
	{since: 0, roles: []string{masterRole}, taints: []string{masterRole}, criSocket: true},
}

// newestVersion is the last that Cluster API v1.14 expects to have those marks.
var newestVersion = version.MajorMinor(1, 36)

func marksFor(v *version.Version) marks {
	for _, row := range kubeadmVersions {
		if v == nil || v.AtLeast(version.MajorMinor(1, row.since)) {
			return row
		}
	}
	return kubeadmVersions[len(kubeadmVersions)-1]
}

func newerVersion(v *version.Version, object string) []daytwo.Finding {
	if v.LessThan(newestVersion.AddMinor(1)) {
		return nil
	}
	return []daytwo.Finding{finding.Warning(CodeNewerVersion, object,
		fmt.Sprintf("Kubernetes %s is newer than the tables, so it is treated as %s.", v, newestVersion),
		"Check kubeadm's release notes for changes to labels and taints.")}
}

func (m marks) defaultTaints() []corev1.Taint {
	taints := make([]corev1.Taint, len(m.taints))
	for i, name := range m.taints {
		taints[i] = corev1.Taint{Key: name, Effect: corev1.TaintEffectNoSchedule}
	}
	return taints
}

// version is the kubelet's, or else the Machine's, or else nil.
func (n *nodePlanner) version() *version.Version {
	text := n.node.Status.NodeInfo.KubeletVersion
	if text == "" && n.machine != nil {
		text = n.machine.Version
	}
	v, _ := version.ParseGeneric(text)
	return v
}

func (n *nodePlanner) kubeadmMarks() marks { return marksFor(n.version()) }

func (n *nodePlanner) usesKubeadm() bool {
	if n.machine != nil && n.machine.BootstrapKind != "" {
		return n.machine.BootstrapKind == "KubeadmConfig"
	}
	_, build, _ := strings.Cut(n.node.Status.NodeInfo.KubeletVersion, "+")
	other := func(name string) bool { return strings.HasPrefix(build, name) }
	return !slices.ContainsFunc([]string{"rke2", "k3s", "k0s"}, other) && n.node.Labels[controlPlaneRole] != "true"
}

func (n *nodePlanner) registration() *Registration {
	if n.machine == nil {
		return nil
	}
	return n.machine.Registration
}

// wantKubeadmMarks asks for all that kubeadm sets but the role labels.
func (n *nodePlanner) wantKubeadmMarks() {
	marks := n.kubeadmMarks()
	if v := n.version(); v != nil {
		n.findings = append(n.findings, newerVersion(v, n.object)...)
		n.decided(sourceKubeadm)
	} else {
		n.warn(CodeInferred, fmt.Sprintf("The Node reports no version, so it is treated as %s.", newestVersion),
			"Check that its kubelet runs.")
	}
	if marks.exclude {
		n.wantAsItWas(want{key: labelKey(excludeLabel), value: n.memory.Exclusion, source: sourceKubeadm})
	}
	if marks.criSocket {
		n.wantCRISocket()
	}
	if n.machine != nil {
		n.use(InputKubeadmConfigs, n.machine.Registration != nil)
	}
	if registration := n.registration(); registration != nil {
		n.wantConfiguredTaints(registration.Taints, marks.defaultTaints())
	} else {
		n.wantInferredTaints(marks.defaultTaints())
	}
}

// wantTaintsMeanwhile keeps workloads off a recorded host for as long as its
// kube-apiserver pod may yet come back. Unlike a role label, a taint hides nothing.
func (n *nodePlanner) wantTaintsMeanwhile() {
	n.decided(sourceKubeadm)
	if n.verdict == StillJoining {
		n.wantInferredTaints(n.kubeadmMarks().defaultTaints())
	}
}

// wantAsItWas asks for a mark that people and agents remove on purpose, such as
// the load balancer exclusion or a start-up taint. It is put back only as part
// of a restoration, and only if the Node still had it when last seen.
func (n *nodePlanner) wantAsItWas(w want) {
	if !n.restoring {
		w.dormant = "it was removed from this Node, perhaps on purpose"
	} else if slices.Contains(n.memory.Without, w.key) {
		w.dormant = "the Node did not have it when last seen"
	}
	n.wantDefault(w, daytwo.Info)
}

// wantDefault asks for a default unless a rule omits it.
func (n *nodePlanner) wantDefault(w want, ifMissing daytwo.Severity) {
	n.memory.expected = append(n.memory.expected, w.key)
	if n.omits(w.key.name) {
		if !n.has(w.key) {
			n.skip(w, "a rule omits this default")
		}
		return
	}
	n.wants = append(n.wants, w)
	byRule := slices.ContainsFunc(n.wants, func(other want) bool { return other.key == w.key && other.fromRule() })
	if _, foreign := n.otherOwner(w.key); w.dormant != "" && !n.has(w.key) && !byRule && !foreign {
		fix := "Set it with a rule if it is wanted."
		if ifMissing == daytwo.Warning {
			fix = "Confirm the Node to put it back.\nOmit the default in a rule to keep it off without this finding."
		}
		if !slices.ContainsFunc(n.nodes, lacksRoleLabel) {
			ifMissing = daytwo.Info // with no worker, the control plane has to run the workloads
		}
		n.report(ifMissing, CodeDefaultMissing, n.object, fmt.Sprintf("It lacks the %s. That stays so: %s.", w.key, w.dormant), fix)
	}
}

func (n *nodePlanner) wantConfiguredTaints(listed, defaults []corev1.Taint) {
	n.decided(sourceKubeadmConfig)
	source := sourceKubeadmConfig
	if listed == nil {
		listed, source = defaults, sourceKubeadm
	}
	for _, t := range listed {
		w := want{key: taintKey(t), value: t.Value, source: source}
		if err := w.key.validate(w.value); err != nil {
			n.warn(CodeInvalidNode, fmt.Sprintf("A taint in its KubeadmConfig is left out: %v.", err), "Correct the KubeadmConfig.")
		} else if t.Key == controlPlaneRole || t.Key == masterRole {
			n.wantDefault(w, daytwo.Info)
		} else {
			n.wantAsItWas(w)
		}
	}
	for _, t := range defaults {
		n.memory.expected = append(n.memory.expected, taintKey(t))
	}
}

// wantInferredTaints lets what was seen of the Node stand in for its
// configuration: a control plane that runs workloads must not become tainted.
func (n *nodePlanner) wantInferredTaints(defaults []corev1.Taint) {
	if n.restoring && !n.memory.Marked {
		n.warn(CodeInferred, "Its kubeadm configuration is unknown, so the default taints are assumed.",
			"If it had none or others, say so in a rule.")
	}
	for _, t := range defaults {
		w := want{key: taintKey(t), source: sourceKubeadm}
		seenWith := n.memory.Marked && !slices.Contains(n.memory.Without, w.key)
		if !seenWith && !n.confirmed && !n.has(w.key) {
			w.dormant = "the Node has not been seen with it, and may be meant to run workloads"
		}
		n.wantDefault(w, daytwo.Warning)
	}
}

// wantCRISocket never guesses, since the socket differs from host to host.
func (n *nodePlanner) wantCRISocket() {
	socket := cmp.Or(n.node.Annotations[criSocket], n.memory.CRISocket)
	if registration := n.registration(); socket == "" && registration != nil {
		socket = registration.CRISocket
	}
	w := want{key: annotationKey(criSocket), value: socket, source: sourceKubeadm}
	if !n.restoring {
		w.dormant = "it is put back only when the Node is restored"
	}
	if socket != "" {
		n.wants = append(n.wants, w)
	} else if n.restoring {
		n.warn(CodeCRISocketUnknown, "It lacks the annotation "+criSocket+", which kubeadm upgrade needs.",
			"Set it to the kubelet's container runtime endpoint, as found on the host.")
	}
}
