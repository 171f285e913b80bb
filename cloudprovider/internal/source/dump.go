package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// ComponentsCommand dumps what shows the flags and gates of a kubeadm cluster.
const ComponentsCommand = "kubectl get pods,configmaps -n kube-system -o yaml"

const (
	kubeletFlagsUnread = "they are stored only on the node. Check the InitConfiguration, JoinConfiguration or Cluster API template " +
		"that they come from, or read them there: cat /var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet"
	componentUnread = "no static pod or ConfigMap of kubeadm shows them; if the cluster has those, add the output of: " + ComponentsCommand
)

// Nodes returns the hosts of a running cluster, in the order of the nodes. RKE2 and K3s
// record their settings on each Node. Other nodes are read from mirror pods and ConfigMaps.
func Nodes(nodes []*corev1.Node, pods []corev1.Pod, configMaps []corev1.ConfigMap) ([]*Host, error) {
	stored, err := readConfigMaps(configMaps)
	if err != nil {
		return nil, err
	}
	running := map[string][]command{}
	for i, pod := range pods {
		if pod.Namespace == metav1.NamespaceSystem {
			file := "/etc/kubernetes/manifests/" + strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName) + ".yaml on the node"
			running[pod.Spec.NodeName] = append(running[pod.Spec.NodeName], podCommands(&pods[i], file)...)
		}
	}
	var hosts []*Host
	alike := map[string]*Host{}
	for _, node := range nodes {
		r, started, err := nodeRelease(node)
		if err != nil {
			return nil, err
		}
		h := &Host{Machine: model.Machine{Release: r, Server: labelledServer(node)}}
		switch {
		case started != nil:
			h.Server, h.Settings = started.server, started.settings.Judged()
		case r.Distro.RKE2OrK3s():
			h.Opaque = true
		default:
			stored.fill(h, running[node.Name])
		}
		key := h.likeness()
		if alike[key] == nil {
			alike[key], hosts = h, append(hosts, h)
		}
		alike[key].Names = append(alike[key].Names, node.Name)
	}
	return hosts, nil
}

// nodeRelease also returns what RKE2 or K3s has recorded on the node, if that can be read.
func nodeRelease(node *corev1.Node) (release.Version, *startup, error) {
	distro, started := readStartup(node.Annotations)
	r, err := release.Parse(node.Status.NodeInfo.KubeletVersion, distro)
	if err != nil {
		return r, nil, fmt.Errorf("kubeletVersion of Node %s: %w", node.Name, err)
	}
	return r, started, nil
}

func labelledServer(node *corev1.Node) bool {
	return slices.ContainsFunc([]string{"control-plane", "master", "controlplane"}, func(role string) bool {
		_, found := node.Labels["node-role.kubernetes.io/"+role]
		return found
	})
}

// Managed reports whether the node is of EKS, GKE or AKS, whose control plane is the cloud's to upgrade.
func Managed(node *corev1.Node) bool {
	version := node.Status.NodeInfo.KubeletVersion
	return strings.Contains(version, "-eks-") || strings.Contains(version, "-gke.") || node.Labels["kubernetes.azure.com/cluster"] != ""
}

// fill gives a host its components: as their pods run them, or else as kubeadm has stored them.
func (s storedConfiguration) fill(h *Host, running []command) {
	h.Unchecked = s.unchecked
	h.Server = h.Server || slices.ContainsFunc(running, func(c command) bool { return !c.Component.OnAgents() })
	for _, component := range release.Components {
		if !h.Server && !component.OnAgents() {
			continue
		}
		c, found := s.stored(component, h.Release)
		if i := slices.IndexFunc(running, func(c command) bool { return c.Component == component && c.Unread == "" }); i >= 0 {
			c, found = running[i].storedAs(c.Process), true
		}
		if !found {
			c.Process = model.Process{Component: component, Unread: componentUnread}
			h.Opaque = h.Opaque || component != release.Proxy // many clusters run none
		}
		h.commands = append(h.commands, c)
	}
}

func (s storedConfiguration) stored(component release.Component, r release.Version) (c command, found bool) {
	c.Component = component
	switch component {
	case release.Kubelet:
		if c.Args, found = s.gates[kubeletConfigMap]; !found {
			c.Args, found = s.gates[kubeletConfigMapOf(r)]
		}
		c.Unread = kubeletFlagsUnread
	case release.Proxy:
		c.Args, found = s.gates[string(component)]
	default:
		c, found = s.controlPlane[component]
	}
	return c, found
}

// storedAs adds what kubeadm will write into the manifest on an upgrade, whatever is there now.
func (c command) storedAs(stored model.Process) command {
	for _, a := range stored.Args {
		i := slices.IndexFunc(c.Args, func(now model.Arg) bool { return now.Name == a.Name && now.Value == a.Value })
		if i >= 0 {
			c.Args[i].Place = a.Place + ", and " + c.Args[i].Place
		}
		if i < 0 || c.byKubeadm && closesPort(a) { // kubeadm drops only its own
			c.onUpgrade = append(c.onUpgrade, a)
		}
	}
	return c
}

// likeness is equal for hosts that differ only in name and address.
func (h *Host) likeness() string {
	parts := []string{fmt.Sprint(h.Release.Minor, h.Release.Patch, h.Release.Distro, h.Server, h.Opaque)}
	add := func(c release.Component, name, value string) {
		if parts = append(parts, name); valueMatters(c, name) {
			parts = append(parts, value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(h.Settings)) {
		parts = append(parts, "--"+key)
		for _, value := range h.Settings[key] {
			if IsArgKey(key) {
				entry := ParseEntry(value)
				add(release.Component(strings.TrimSuffix(key, "-arg")), entry.Name, entry.Join+entry.Value)
			} else if key != KeyNodeName && key != KeyExternalIP {
				parts = append(parts, value)
			}
		}
	}
	for _, c := range h.commands {
		parts = append(parts, string(c.Component), c.Release.String(), c.Unread)
		for _, a := range c.Args {
			add(c.Component, a.Name, a.Value)
		}
	}
	return strings.Join(parts, "\x00")
}

// valueMatters reports whether a flag's value is judged, or is named by the edit that removes the flag.
func valueMatters(c release.Component, flag string) bool {
	return release.ReadsValue(flag) || release.Binary{Component: string(c)}.Lookup(release.FlagName, flag).Removed > 0
}
