package nodeprops

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// reserved lists the keys that belong to others on every Node. A pattern is a
// key, "prefix*" or "*.domain/", which stands for all keys of its subdomains.
var reserved = []struct {
	owner    string
	kind     Kind
	patterns []string
}{
	// A rule that could set these would hide a failed join.
	{"kubeadm or the distribution", Label, []string{controlPlaneRole, masterRole}},
	// k8s.io/kubelet, pkg/apis/well_known_labels.go
	{"the kubelet or cloud controller", Label, []string{
		"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch", "beta.kubernetes.io/*",
		"node.kubernetes.io/instance-type", "node.kubernetes.io/windows-build",
		"topology.kubernetes.io/zone", "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/*",
	}},
	{"the kubelet", Annotation, []string{
		"volumes.kubernetes.io/*", "csi.volume.kubernetes.io/*", "alpha.kubernetes.io/provided-node-ip",
	}},
	{"kube-controller-manager", Annotation, []string{"node.alpha.kubernetes.io/ttl"}},
	// k8s.io/api, core/v1/well_known_taints.go
	{"the node lifecycle controller", Taint, []string{"node.kubernetes.io/*"}},
	// k8s.io/cloud-provider, api/well_known_taints.go
	{"the cloud controller", Taint, []string{"node.cloudprovider.kubernetes.io/*"}},
	// Cluster API v1.14.2, core/reconcilers/machine/machine_controller_noderef.go
	{clusterAPI, Taint, []string{"node.cluster.x-k8s.io/uninitialized", "node.cluster.x-k8s.io/outdated-revision"}},
	{clusterAPI, Label, []string{capiPrefix + "interruptible"}},
	{clusterAPI, Annotation, []string{capiPrefix + "*"}},
	// kubernetes/autoscaler, cluster-autoscaler/utils/taints/taints.go
	{"Cluster Autoscaler", Taint, []string{
		"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "*.cluster-autoscaler.kubernetes.io/",
	}},
	// kubernetes-sigs/karpenter v1.14, pkg/apis/v1
	{"Karpenter", Taint, []string{"karpenter.sh/*"}},
	{"Karpenter", Label, []string{"karpenter.sh/*"}},
	{"the node readiness controller", Taint, []string{"readiness.k8s.io/*"}},
	{nodeFeatures, Taint, []string{"feature.node.kubernetes.io/*", "*.feature.node.kubernetes.io/"}},
	{nodeFeatures, Label, []string{"feature.node.kubernetes.io/*", "*.feature.node.kubernetes.io/"}},
	{nodeFeatures, Annotation, []string{"nfd.node.kubernetes.io/*"}},
	{"a CNI or CSI agent", Taint, []string{
		"node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "efs.csi.aws.com/agent-not-ready",
		"cni.istio.io/not-ready",
	}},
	// Some of these are commands: etcd.rke2.cattle.io/remove removes an etcd member.
	{"Rancher, RKE2 or K3s", Annotation, []string{"*.cattle.io/", "rke2.io/*", "k3s.io/*"}},
	{"Rancher", Label, []string{"rke.cattle.io/*"}},
	{"daytwo itself", Annotation, []string{"daytwo.io/*"}},
	{"daytwo itself", Label, []string{ProofLabel + "*"}},
}

const (
	clusterAPI   = "Cluster API"
	nodeFeatures = "node-feature-discovery"
)

func (k key) matches(pattern string) bool {
	if domain, ok := strings.CutPrefix(pattern, "*"); ok {
		return strings.Contains(k.name, domain)
	}
	prefix, open := strings.CutSuffix(pattern, "*")
	return k.name == pattern || open && strings.HasPrefix(k.name, prefix)
}

// otherOwner is who else manages a key, and the value that they give it.
type otherOwner struct {
	name, value string
	sets        bool // false if they leave it unset
}

func (n *nodePlanner) otherOwner(k key) (otherOwner, bool) {
	if owner, ok := n.others[k]; ok {
		return owner, true
	}
	for _, row := range reserved {
		if row.kind == k.kind && slices.ContainsFunc(row.patterns, k.matches) {
			value, present := n.get(k)
			return otherOwner{row.owner, value, present}, true
		}
	}
	return otherOwner{}, false
}

func (n *nodePlanner) noteOwner(k key, value, owner string) {
	if n.others == nil {
		n.others = map[key]otherOwner{}
	}
	n.others[k] = otherOwner{owner, value, true}
}

// findOtherOwners finds the keys that others manage on this Node in particular.
// Cluster API's flags can widen what it copies from a Machine, so its notes on
// the Node are read too. It has none before its first sync. A kubelet can write such
// notes, so they cannot keep rules from what it may not change itself.
func (n *nodePlanner) findOtherOwners() {
	listed := func(annotation string, kind Kind) {
		for name := range strings.FieldsFuncSeq(n.node.Annotations[annotation], func(r rune) bool { return r == ',' }) {
			k := key{kind: kind, name: name}
			onMachine := kind == Label && n.machine != nil && hasKey(n.machine.Labels, name)
			if value, _ := n.get(k); !k.protected() || onMachine || k == labelKey(controlPlaneRole) || k == labelKey(masterRole) {
				n.noteOwner(k, value, clusterAPI)
			}
		}
	}
	listed(capiPrefix+"labels-from-machine", Label)
	listed(capiPrefix+"annotations-from-machine", Annotation)
	n.findAgentKeys()
	if n.machine == nil {
		return
	}
	for name, value := range n.machine.Labels {
		if strings.HasPrefix(name, rolePrefix) || inDomain(name, restrictedDomain) || inDomain(name, capiNodeDomain) {
			n.noteOwner(labelKey(name), value, clusterAPI)
		}
	}
	for name, value := range n.machine.Annotations {
		if inDomain(name, capiNodeDomain) {
			n.noteOwner(annotationKey(name), value, clusterAPI)
		}
	}
	for _, t := range n.machine.Taints {
		n.noteOwner(taintKey(t), t.Value, clusterAPI)
	}
}

const (
	restrictedDomain = corev1.LabelNamespaceNodeRestriction
	capiNodeDomain   = "node.cluster.x-k8s.io"
)

func inDomain(name, domain string) bool {
	prefix, _, _ := strings.Cut(name, "/")
	return prefix == domain || strings.HasSuffix(prefix, "."+domain)
}
