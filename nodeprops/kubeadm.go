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
		fmt.Sprintf("Kubernetes %s is newer than this release of daytwo knows, so kubeadm is assumed to set the same labels and taints as in %s.", v, newestVersion),
		"Check kubeadm's release notes for changes to labels and taints, or use a newer release of daytwo.")}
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
		n.warn(CodeInferred, fmt.Sprintf("The Node has no status.nodeInfo.kubeletVersion, so it gets the labels and taints of kubeadm %s.", newestVersion),
			"On the host, check that the kubelet runs: systemctl status kubelet")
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
		w.dormant = "someone may have removed it on purpose"
	} else if slices.Contains(n.memory.Without, w.key) {
		w.dormant = "the Node did not have it before it was re-created"
	}
	n.wantDefault(w, daytwo.Info)
}

// wantDefault asks for a default unless a rule omits it.
func (n *nodePlanner) wantDefault(w want, ifMissing daytwo.Severity) {
	n.memory.expected = append(n.memory.expected, w.key)
	if n.omits(w.key.name) {
		if !n.has(w.key) {
			n.skip(w, "a rule lists it under omitDefaults")
		}
		return
	}
	n.wants = append(n.wants, w)
	byRule := slices.ContainsFunc(n.wants, func(other want) bool { return other.key == w.key && other.fromRule() })
	if _, foreign := n.otherOwner(w.key); w.dormant != "" && !n.has(w.key) && !byRule && !foreign {
		fix := "If you want it, add it to a rule. If not, nothing needs doing."
		if ifMissing == daytwo.Warning {
			fix = "If the Node is meant to run workloads, list " + w.key.name + " under omitDefaults in a rule.\nTo put the taint back, " + n.toConfirm()
		}
		if !slices.ContainsFunc(n.nodes, lacksRoleLabel) {
			ifMissing = daytwo.Info // with no worker, the control plane has to run the workloads
		}
		n.report(ifMissing, CodeDefaultMissing, n.object, fmt.Sprintf("This control-plane Node lacks the %s, which kubeadm normally sets. It is not put back, because %s.", w.key, w.dormant), fix)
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
			n.warn(CodeInvalidNode, fmt.Sprintf("The Node's KubeadmConfig has a taint that the API server would refuse, so that taint is not set: %v.", err),
				"Correct nodeRegistration.taints in the KubeadmConfig.")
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

// wantInferredTaints uses what was seen of the Node in place of its
// configuration: a control plane that runs workloads must not become tainted.
func (n *nodePlanner) wantInferredTaints(defaults []corev1.Taint) {
	if n.restoring && !n.memory.Marked {
		n.warn(CodeInferred, "No KubeadmConfig or earlier run shows which taints this Node had, so kubeadm's default taints are assumed.",
			"If the Node had other taints, add them to a rule. If it had none, list the default ones under omitDefaults in a rule.")
	}
	for _, t := range defaults {
		w := want{key: taintKey(t), source: sourceKubeadm}
		seenWith := n.memory.Marked && !slices.Contains(n.memory.Without, w.key)
		if !seenWith && !n.confirmed && !n.has(w.key) {
			w.dormant = "no earlier run saw the Node with it, and the Node may be meant to run workloads"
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
		n.warn(CodeCRISocketUnknown, "The Node lacks the annotation "+criSocket+", and its earlier value is unknown. kubeadm upgrade will fail on this Node without it.",
			"On the host, look up the kubelet's container runtime endpoint, such as unix:///run/containerd/containerd.sock. "+
				"Then set it: kubectl annotate node "+n.node.Name+" "+criSocket+"=ENDPOINT")
	}
}
