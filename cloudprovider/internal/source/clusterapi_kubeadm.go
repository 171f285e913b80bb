package source

import (
	"cmp"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// kubeadmConfigSpec is what Cluster API makes kubeadm's configuration from.
type kubeadmConfigSpec struct {
	ClusterConfiguration clusterConfiguration `json:"clusterConfiguration"`
	InitConfiguration    nodeConfiguration    `json:"initConfiguration"`
	JoinConfiguration    nodeConfiguration    `json:"joinConfiguration"`
}

func (c *Cluster) addKubeadmControlPlane(m member) error {
	spec, prefix, err := body[struct {
		Config kubeadmConfigSpec `json:"kubeadmConfigSpec"`
	}](m)
	if err != nil {
		return err
	}
	prefix += "kubeadmConfigSpec."
	r, errVersion := declaredVersion(m.version, release.Plain, m.Object)
	commands, err := spec.Config.ClusterConfiguration.commands(prefix+"clusterConfiguration.", m.Object, m.name)
	first, errFirst := spec.Config.InitConfiguration.kubelet(prefix+"initConfiguration.", m.Object, m.name, c)
	later, errLater := spec.Config.JoinConfiguration.kubelet(prefix+"joinConfiguration.", m.Object, m.name, c)
	// Cluster API leaves kube-proxy as kubeadm makes it.
	c.add(m.machines, r, true, append(commands, later, command{Process: model.Process{Component: release.Proxy}})...)
	c.add("the first machine of "+m.Name, r, true, first)
	return cmp.Or(errVersion, err, errFirst, errLater)
}

// addKubeadmConfig reads a worker, which only joins.
func (c *Cluster) addKubeadmConfig(m member) error {
	spec, prefix, err := body[kubeadmConfigSpec](m)
	if err != nil {
		return err
	}
	r, errVersion := declaredVersion(m.version, release.Plain, m.Object)
	kubelet, err := spec.JoinConfiguration.kubelet(prefix+"joinConfiguration.", m.Object, m.name, c)
	c.add(m.machines, r, false, kubelet)
	return cmp.Or(errVersion, err)
}
