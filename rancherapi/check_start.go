package rancherapi

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo/cloudprovider"
)

// settingValue is a value that RKE2 or K3s takes for a key.
type settingValue struct {
	value string
	// since holds the first patch of each minor version that has it, and until the first version without it.
	since []string
	until string
}

func (s settingValue) in(v *version.Version) bool {
	added := len(s.since) == 0
	for i, text := range s.since {
		first := version.MustParseGeneric(text)
		added = added || v.AtLeast(first) && (v.Minor() == first.Minor() || i == len(s.since)-1)
	}
	return added && (s.until == "" || v.LessThan(version.MustParseGeneric(s.until)))
}

// closedSettings are the keys at whose other values a node exits. Rancher's release metadata
// cannot tell: that of v1.30.5 still offers cis-1.23.
var closedSettings = []struct {
	distribution, key string
	serversOnly       bool
	values            []settingValue
}{
	// validateProfile in pkg/cli/cmds and isCISMode in pkg/rke2 of rancher/rke2, by tag.
	{"rke2", "profile", false, []settingValue{
		{value: "cis", since: []string{"1.25.15", "1.26.10", "1.27.7", "1.28.2"}},
		{value: "etcd", since: []string{"1.30.14", "1.31.10", "1.32.6", "1.33.2"}},
		{value: "cis-1.23", since: []string{"1.25.0"}, until: "1.30"},
		{value: "cis-1.6", until: "1.25"}, {value: "cis-1.5", until: "1.25"}}},
	// validateCNI in pkg/cli/cmds/server.go of rancher/rke2, by tag.
	{"rke2", "cni", true, []settingValue{{value: "calico"}, {value: "canal"}, {value: "cilium"}, {value: "none"},
		{value: "flannel", since: []string{"1.26.14", "1.27.11", "1.28.7", "1.29.2"}}}},
	// k3s-io/k3s#7297, and the release notes of v1.27.1+k3s1.
	{"k3s", "flannel-backend", true, []settingValue{{value: "vxlan"}, {value: "host-gw"}, {value: "wireguard-native"}, {value: "none"},
		{value: "ipsec", until: "1.27"}, {value: "wireguard", until: "1.27"}}},
}

// sharedSettings must be equal on all servers, or the next one cannot join.
// Source: CriticalControlArgs in pkg/daemons/config/types.go of k3s-io/k3s.
var sharedSettings = []string{"cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain", "flannel-backend"}

// probedParts are what Rancher waits for on each control-plane machine, by the key that turns each off.
// Source: generateProbes in Rancher's pkg/capr/planner/probe.go.
var probedParts = map[string]string{"disable-apiserver": "kube-apiserver", "disable-controller-manager": "kube-controller-manager",
	"disable-scheduler": "kube-scheduler"}

// checkStart finds node config with which a machine never becomes ready. The gates and flags of
// Kubernetes' components are left to checkCloud.
func (v *validator) checkStart() {
	c := v.cluster
	release, err := version.ParseGeneric(c.Spec.KubernetesVersion)
	if err != nil {
		return // checkVersion has refused it
	}
	for _, k := range c.kinds {
		if k.Labels[osLabel] != "windows" {
			v.checkClosedSettings(k, release)
		}
		// setCISFlags in pkg/cli/cmds/profile_linux.go of rancher/rke2. Rancher's UI writes this false by itself.
		if c.distribution() == "rke2" && strings.HasPrefix(k.text("profile"), "cis") && k.text("protect-kernel-defaults") == "false" &&
			k.Labels[osLabel] != "windows" {
			v.block(cloudprovider.CodeSettingRefused, c.object(), "RKE2 does not start with a CIS profile and protect-kernel-defaults: false.",
				"Remove protect-kernel-defaults, or set it to true.")
		}
		for pair := range strings.SplitSeq(k.flag("kubelet-arg", "node-labels"), ",") {
			key, _, _ := strings.Cut(pair, "=")
			v.refuse(kubeletRefuses(key), "The kubelet does not start with the label "+key+" in kubelet-arg.", labelFix)
		}
		// isCalico, beside generateProbes, reads only the global key.
		if global := c.rke().MachineGlobalConfig["cni"]; c.distribution() == "rke2" && k.ControlPlane &&
			(global == nil || global == "" || global == "calico") && (!k.lists("cni", "calico") || k.lists("disable", "rke2-calico")) {
			v.warn(CodeProbeNeverPasses, c.object(),
				"Rancher will wait for ever for Calico's health probe: it does so on every node unless machineGlobalConfig names another CNI, and these servers run no Calico.",
				"Set machineGlobalConfig.cni to your network plugin, or to none if you install it yourself.")
		}
		_, _, malformed := providerSecret(k.text("cloud-provider-config"))
		v.refuse(malformed, "cloud-provider-config names a Secret in a form that Rancher cannot read."+planStops, "Write secret://NAMESPACE:NAME.")
		for key, part := range probedParts {
			if k.ControlPlane && k.on(key) {
				v.risk(CodeProbeNeverPasses, c.object(), key+" turns "+part+" off on control-plane machines, and Rancher will wait for its health probe for ever.",
					"Remove the key. Rancher sets it by each machine's roles.")
			}
		}
	}
	servers := slices.DeleteFunc(slices.Clone(c.kinds), func(k machineKind) bool { return !k.server() || k.supposed })
	for _, k := range servers {
		first, own := servers[0].network(c.distribution()), k.network(c.distribution())
		if key, differs := find(sharedSettings, func(key string) bool { return first[key] != own[key] && servers[0].text(key) != k.text(key) }); differs {
			v.risk(CodeInvalidValue, c.object(), fmt.Sprintf("%s is %s on %s and %s on %s. A server whose value differs cannot join.",
				key, first[key], servers[0].Name, own[key], k.Name), "Move it to machineGlobalConfig.")
		}
	}
}

func (v *validator) checkClosedSettings(k machineKind, release *version.Version) {
	for _, s := range closedSettings {
		value := strings.TrimPrefix(k.text(s.key), "multus,")
		if s.distribution != v.cluster.distribution() || value == "" || s.serversOnly && !k.server() {
			continue
		}
		var taken []string
		for _, candidate := range s.values {
			if candidate.in(release) {
				taken = append(taken, candidate.value)
			}
		}
		refuse := v.risk // a later release may have a value that the table lacks
		if slices.ContainsFunc(s.values, func(known settingValue) bool { return known.value == value }) {
			refuse = v.block
		}
		if !slices.Contains(taken, value) {
			refuse(cloudprovider.CodeSettingRefused, v.cluster.object(),
				fmt.Sprintf("%s does not start with %s: %s, so Rancher will get stuck at the first node.", v.cluster.Spec.KubernetesVersion, s.key, value),
				fmt.Sprintf("Write %s: %s. This version takes %s.", s.key, taken[0], strings.Join(taken, ", ")))
		}
	}
}

// The labels in Kubernetes' own domains that a kubelet may give itself.
// Source: pkg/apis/well_known_labels.go of k8s.io/kubelet.
var (
	kubeletDomains = []string{corev1.LabelNamespaceSuffixKubelet, corev1.LabelNamespaceSuffixNode}
	kubeletLabels  = []string{corev1.LabelHostname, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
		corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelInstanceType, corev1.LabelInstanceTypeStable,
		corev1.LabelOSStable, corev1.LabelArchStable, "beta.kubernetes.io/os", "beta.kubernetes.io/arch"}
)

const labelFix = "Use a key in your own domain or under node.kubernetes.io/. Or put the label on the Nodes once they have joined, with kubectl label or nodeprops."

// kubeletRefuses matters since addLabels, in Rancher's pkg/capr/planner/config.go, hands a machine's labels to the kubelet.
func kubeletRefuses(label string) bool {
	return inDomain(label, "kubernetes.io", "k8s.io") && !inDomain(label, kubeletDomains...) && !slices.Contains(kubeletLabels, label)
}

func inDomain(label string, domains ...string) bool {
	prefix, _, prefixed := strings.Cut(label, "/")
	return prefixed && slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+prefix, "."+domain) })
}
