package source

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

// kubeadmConfigSpec is what Cluster API makes kubeadm's configuration from.
type kubeadmConfigSpec struct {
	ClusterConfiguration clusterConfiguration `json:"clusterConfiguration"`
	InitConfiguration    nodeConfiguration    `json:"initConfiguration"`
	JoinConfiguration    nodeConfiguration    `json:"joinConfiguration"`
	Files                []struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	} `json:"files"`
}

// fileGates returns the gates of the kubelet's or kube-proxy's configurations among the files
// that a machine gets. Cluster API has no field for either.
func (s kubeadmConfigSpec) fileGates(kind schema.GroupKind, prefix string, m member) (args []model.Arg, err error) {
	for _, file := range s.Files {
		// Most files are not YAML, and so yield nothing.
		objects, _ := input.Dump([]daytwo.File{{Name: file.Path, Data: []byte(file.Content)}}, "")
		for _, o := range ofKind(objects, kind) {
			gates, err := gateArgs(o, file.Path+" in "+prefix+"files of "+m.name)
			if err != nil {
				return nil, err
			}
			args = append(args, gates...)
		}
	}
	return args, nil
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
	gates, errGates := spec.Config.fileGates(kubeletKind, prefix, m)
	proxy, errProxy := spec.Config.fileGates(proxyKind, prefix, m)
	first.Args, later.Args = slices.Concat(gates, first.Args), slices.Concat(gates, later.Args)
	c.add(m.machines, r, true, append(commands, later, command{Process: model.Process{Component: release.Proxy, Args: proxy}})...)
	c.add("the first machine of "+m.Name, r, true, first)
	c.Unread = append(c.Unread, spec.Config.ClusterConfiguration.ownGates(m.name)...)
	return cmp.Or(errVersion, err, errFirst, errLater, errGates, errProxy)
}

// addKubeadmConfig reads a worker, which only joins.
func (c *Cluster) addKubeadmConfig(m member) error {
	spec, prefix, err := body[kubeadmConfigSpec](m)
	if err != nil {
		return err
	}
	r, errVersion := declaredVersion(m.version, release.Plain, m.Object)
	kubelet, err := spec.JoinConfiguration.kubelet(prefix+"joinConfiguration.", m.Object, m.name, c)
	gates, errGates := spec.fileGates(kubeletKind, prefix, m)
	kubelet.Args = slices.Concat(gates, kubelet.Args)
	c.add(m.machines, r, false, kubelet)
	return cmp.Or(errVersion, err, errGates)
}
