package rancherapi

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/tree"
)

// need is something without which a cluster with certain settings does not come up. It can be
// supplied by hand too, so its absence from the declaration is a warning.
type need struct {
	code daytwo.Code
	// unmet judges a control-plane machine by its config, its machine config and the chart values.
	unmet func(server) bool
	// supplied matches a manifest, a file's path or cloud-init data that brings it.
	supplied     *regexp.Regexp
	message, fix string
}

type server struct {
	machineKind
	machineConfig MachineConfig
	charts        tree.Map
}

func (s server) provider() string { return s.text("cloud-provider-name") }

// value returns a chart's value as text.
func (s server) value(path ...string) string {
	return strings.Join(texts(tree.Get[any](s.charts, path...)), ",")
}

func (s server) cni() string { return strings.TrimPrefix(s.text("cni"), "multus,") }

func (s server) noCNI() bool {
	return s.cni() == "none" || s.lists("disable", "rke2-"+s.cni()) || s.text("flannel-backend") == "none"
}

func (s server) ciliumServes() bool {
	return s.cni() == "cilium" && slices.Contains([]string{"true", "strict"}, s.value("rke2-cilium", "kubeProxyReplacement"))
}

// bundledController returns the chart that RKE2 installs for the provider, if any.
func (s server) bundledController() string {
	return map[string]string{"harvester": "harvester-cloud-provider", "rancher-vsphere": "rancher-vsphere-cpi"}[s.provider()]
}

var (
	providerConfigFile = regexp.MustCompile(`/cloud-(provider-)?config|cloud\.conf|azure\.json|vsphere\.conf`)
	cloudController    = regexp.MustCompile(
		`cloud-?controller|\b(ccm|cpi)\b|-cloud-provider\b|cloud-provider-(aws|azure|gcp|harvester|kubevirt|openstack|vsphere)`)
)

const uninitialized = " Nodes will keep the taint node.cloudprovider.kubernetes.io/uninitialized, so Rancher's cluster agent cannot start."

var needs = []need{
	{ // harvester/harvester#4568
		CodeProviderIncomplete,
		func(s server) bool { return s.provider() == "harvester" && s.text("cloud-provider-config") == "" },
		providerConfigFile,
		"The cloud provider harvester has no configuration, so its pod cannot start." + uninitialized,
		"Put Harvester's kubeconfig for the provider in a Secret, and set cloud-provider-config: secret://NAMESPACE:NAME beside cloud-provider-name.",
	},
	{ // the values of the chart rancher-vsphere-cpi
		CodeProviderIncomplete,
		func(s server) bool {
			return s.provider() == "rancher-vsphere" && s.value("rancher-vsphere-cpi", "vCenter", "host") == ""
		},
		regexp.MustCompile(`vsphere-cpi`),
		"The cloud provider rancher-vsphere has no configuration: its chart is given no vCenter." + uninitialized,
		"Set vCenter.host, datacenters and the credentials in chartValues.rancher-vsphere-cpi, and in rancher-vsphere-csi for volumes.",
	},
	{ // kubernetes/legacy-cloud-providers: these three take their endpoint and credentials from --cloud-config alone
		CodeProviderIncomplete,
		func(s server) bool {
			return slices.Contains([]string{"azure", "openstack", "vsphere"}, s.provider()) &&
				s.text("cloud-provider-config")+s.flag("kube-controller-manager-arg", "cloud-config") == "" &&
				s.flag("kube-controller-manager-arg", "cloud-provider") != "external"
		},
		providerConfigFile,
		"The in-tree cloud provider has no configuration, so the controller manager cannot reach the cloud.",
		"Set cloud-provider-config to the provider's file, or to secret://NAMESPACE:NAME.",
	},
	{ // docs/prerequisites.md of kubernetes/cloud-provider-aws
		CodeProviderIncomplete,
		func(s server) bool {
			return s.provider() == "aws" && s.machineConfig.Kind == "Amazonec2Config" && isEmpty(s.machineConfig.Fields["iamInstanceProfile"])
		},
		regexp.MustCompile(`aws_access_key_id|aws_role_arn|\.aws/credentials`),
		"The cloud provider aws has no credentials, since the control-plane machines have no IAM instance profile. Nodes will not become ready.",
		"Set iamInstanceProfile in the machine config of every pool.",
	},
	{ // rancher/rancher#40004
		CodeProviderIncomplete,
		func(s server) bool {
			return s.provider() == "external" || s.flag("kubelet-arg", "cloud-provider") == "external" &&
				s.bundledController() == "" && (s.provider() != "" || s.on("disable-cloud-controller"))
		},
		cloudController,
		"The cloud provider is external, and nothing declared installs a cloud controller manager." + uninitialized,
		"Add its HelmChart, with bootstrap: true, to additionalManifest. Or install it on a server by hand.",
	},
	{ // validateCloudProvider in pkg/cli/cmds/root.go of rancher/rke2
		CodeNothingReplaces,
		func(s server) bool { return s.bundledController() != "" && s.lists("disable", s.bundledController()) },
		cloudController,
		"The chart of the cloud controller manager is listed in disable, and nothing declared installs another." + uninitialized,
		"Take its chart out of disable, or add another's HelmChart, with bootstrap: true, to additionalManifest.",
	},
	{ // rancher/rke2#4862
		CodeNothingReplaces,
		func(s server) bool {
			return s.on("disable-kube-proxy") && !s.noCNI() && !s.ciliumServes() &&
				(s.cni() != "calico" || s.value("rke2-calico", "installation", "calicoNetwork", "linuxDataplane") != "BPF")
		},
		regexp.MustCompile(`kube-?proxy|kube-router|linuxdataplane|bpfenabled`),
		"kube-proxy is off, and nothing declared replaces it. No Service address works, so Rancher's agent cannot start.",
		"Remove disable-kube-proxy. Or use cni: cilium with kubeProxyReplacement: true, k8sServiceHost: 127.0.0.1 and " +
			"k8sServicePort: \"6443\" in chartValues.rke2-cilium.",
	},
	{ // rancher/rke2#8040
		CodeNothingReplaces,
		func(s server) bool {
			return s.on("disable-kube-proxy") && !s.noCNI() && s.ciliumServes() && s.value("rke2-cilium", "k8sServiceHost") == ""
		},
		regexp.MustCompile(`k8sservicehost`),
		"Cilium replaces kube-proxy but has no k8sServiceHost, so it cannot reach the API server. Nodes will stay NotReady.",
		"Set k8sServiceHost: 127.0.0.1 and k8sServicePort: \"6443\" in chartValues.rke2-cilium.",
	},
	{ // validateCNI in pkg/cli/cmds/server.go of rancher/rke2; K3s's "Basic Network Options"
		CodeNothingReplaces,
		server.noCNI,
		regexp.MustCompile(`\bcni\b|antrea|calico|canal|cilium|flannel|kube-ovn|kube-router|tigera|weave`),
		"The bundled network plugin (CNI) is off, and nothing declared installs another. Nodes will stay NotReady, so Rancher's cluster agent cannot start.",
		"Add the CNI's HelmChart, with bootstrap: true, to additionalManifest. Or install it on a server by hand.",
	},
	{ // the cluster agent's pod resolves Rancher's name through the cluster's DNS: pkg/systemtemplate of Rancher
		CodeNothingReplaces,
		func(s server) bool { return s.lists("disable", "coredns") || s.lists("disable", "rke2-coredns") },
		regexp.MustCompile(`coredns|kube-dns|node-?local-?dns`),
		"CoreDNS is off, and nothing declared replaces it. Rancher's cluster agent cannot look up Rancher's host name.",
		"Take it out of disable, or add another DNS server to additionalManifest.",
	},
}

func (v *validator) checkNeeds() {
	c := v.cluster
	for _, kind := range c.kinds {
		s := server{kind, v.configs[c.configObject(kind.pool)], c.rke().ChartValues}
		for _, n := range needs {
			if kind.ControlPlane && n.unmet(s) && !c.supplies(s, n.supplied) {
				v.warn(n.code, c.object(), n.message, n.fix)
			}
		}
	}
}

// supplies searches what else a server is given. What cannot be seen may hold anything.
func (o outcome) supplies(s server, sign *regexp.Regexp) bool {
	given := []string{o.rke().AdditionalManifest, s.pool.Userdata.InlineUserdata}
	for field, value := range s.machineConfig.Fields {
		if text := tree.Get[string](value); fileField.MatchString(field) {
			decoded, err := base64.StdEncoding.DecodeString(text)
			if err == nil {
				text = string(decoded)
			}
			given = append(given, text)
		}
	}
	for _, file := range o.files(s.machineKind) {
		if strings.Contains(file.Path, "/server/manifests/") {
			return true
		}
		given = append(given, file.Path)
	}
	text := strings.Join(given, "\n")
	return strings.Contains(text, Hidden) || sign.MatchString(strings.ToLower(text))
}

func (o outcome) files(k machineKind) (items []FileItem) {
	for _, entry := range o.rke().MachineSelectorFiles {
		for _, source := range entry.FileSources {
			if k.selectedBy(entry.MachineLabelSelector) {
				items = slices.Concat(items, source.Secret.Items, source.ConfigMap.Items)
			}
		}
	}
	return items
}
