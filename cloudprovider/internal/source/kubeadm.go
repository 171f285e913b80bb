package source

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

const kubeadmGroup = "kubeadm.k8s.io"

var (
	clusterKind = schema.GroupKind{Group: kubeadmGroup, Kind: "ClusterConfiguration"}
	initKind    = schema.GroupKind{Group: kubeadmGroup, Kind: "InitConfiguration"}
	joinKind    = schema.GroupKind{Group: kubeadmGroup, Kind: "JoinConfiguration"}
	kubeletKind = schema.GroupKind{Group: "kubelet.config.k8s.io", Kind: "KubeletConfiguration"}
	proxyKind   = schema.GroupKind{Group: "kubeproxy.config.k8s.io", Kind: "KubeProxyConfiguration"}

	lineAndItem = regexp.MustCompile(`(:\d+)?(, (item|document) \d+)*$`)
)

func fileOf(o input.Object) string { return lineAndItem.ReplaceAllString(o.Place, "") }

func ofKind(objects []input.Object, kinds ...schema.GroupKind) (found []input.Object) {
	for _, o := range objects {
		if slices.ContainsFunc(kinds, o.Is) {
			found = append(found, o)
		}
	}
	return found
}

// readKubeadm reads kubeadm's configurations and the static pods that it writes. They are of
// one cluster, unless there are several ClusterConfigurations: then each file is a cluster.
func readKubeadm(objects []input.Object) (clusters []*Cluster, err error) {
	objects = slices.Concat(objects, storedWithoutNode(objects))
	byFile, files := len(ofKind(objects, clusterKind)) > 1, map[string][]input.Object{}
	for _, o := range append(ofKind(objects, clusterKind, initKind, joinKind, kubeletKind, proxyKind), podsWithoutNode(objects)...) {
		file := ""
		if byFile {
			file = fileOf(o)
		}
		files[file] = append(files[file], o)
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		c := &Cluster{}
		if err := errors.Join(c.addControlPlane(files[file]), c.addKubelets(files[file]), c.addStaticPods(files[file])); err != nil {
			return nil, err
		}
		if len(c.Hosts) > 0 {
			clusters = append(clusters, c)
		}
	}
	return clusters, nil
}

func (c *Cluster) add(name string, r release.Version, server bool, commands ...command) {
	c.Hosts = append(c.Hosts, &Host{Machine: model.Machine{Names: []string{name}, Release: r, Server: server}, commands: commands})
}

func (c *Cluster) addControlPlane(objects []input.Object) error {
	proxies := ofKind(objects, proxyKind)
	for _, o := range ofKind(objects, clusterKind) {
		var config clusterConfiguration
		if err := o.Decode(&config); err != nil {
			return err
		}
		r, errVersion := declaredVersion(config.KubernetesVersion, release.Plain, o)
		commands, err := config.commands("", o, describe(o))
		if err := cmp.Or(errVersion, err); err != nil {
			return err
		}
		if len(proxies) == 0 { // kubeadm's default has no gate
			commands = append(commands, command{Process: model.Process{Component: release.Proxy}})
		}
		c.add("the control plane", r, true, commands...)
		c.Unread = append(c.Unread, config.ownGates(describe(o))...)
	}
	for _, o := range proxies {
		gates, err := gateArgs(o, describe(o))
		if err != nil {
			return err
		}
		c.add("every node", release.Version{}, false, command{Process: model.Process{Component: release.Proxy, Args: gates}})
	}
	return nil
}

// addKubelets gives each node the gates of its own file's KubeletConfiguration, or of the only one.
func (c *Cluster) addKubelets(objects []input.Object) error {
	configs, used := ofKind(objects, kubeletKind), map[string]bool{}
	for _, o := range ofKind(objects, initKind, joinKind) {
		var node nodeConfiguration
		if err := o.Decode(&node); err != nil {
			return err
		}
		kubelet, err := node.kubelet("", o, describe(o), c)
		if err != nil {
			return err
		}
		for _, config := range configs {
			if len(configs) == 1 || fileOf(config) == fileOf(o) {
				gates, err := gateArgs(config, describe(config))
				if err != nil {
					return err
				}
				kubelet.Args, used[config.Place] = append(gates, kubelet.Args...), true
			}
		}
		name := "joining nodes"
		if o.Is(initKind) {
			name = "the first node"
		}
		c.add(name, release.Version{}, o.Is(initKind) || node.ControlPlane != nil, kubelet)
	}
	for _, config := range slices.DeleteFunc(configs, func(o input.Object) bool { return used[o.Place] }) {
		gates, err := gateArgs(config, describe(config))
		if err != nil {
			return err
		}
		c.add("every node", release.Version{}, false,
			command{Process: model.Process{Component: release.Kubelet, Args: gates, Unread: kubeletFlagsUnread}})
	}
	return nil
}
