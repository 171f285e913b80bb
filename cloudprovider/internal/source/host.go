// Package source reads the places where a cluster's flags and gates are written, and works
// out what each component gets from them. It has one reader for each kind of place, and
// judges nothing.
package source

import (
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Host is a machine, and what its components are started from: the settings of RKE2 or
// K3s, or else one command for each. [StartAll] fills in its processes.
type Host struct {
	model.Machine
	// Opaque is set for nodes whose settings, or some of whose commands, could not be read.
	Opaque bool
	// Unchecked lists settings of the host that no table covers.
	Unchecked []daytwo.Unchecked

	Settings Settings
	// layers holds the layer that each item of Settings is written in.
	layers map[string][]origin
	// homes holds, by key, the field of an object that stands for it.
	homes    map[string]string
	Replaced []Replacement
	// Embedded is set if the distribution's own cloud controller manager runs.
	Embedded bool

	commands []command
	upgraded bool
}

// command is a process whose flags are written out. Its Release is zero if it is the host's.
type command struct {
	model.Process
	// byKubeadm is set for a manifest that kubeadm writes anew on an upgrade, and onUpgrade
	// holds the flags that it then adds.
	byKubeadm bool
	onUpgrade []model.Arg
}

// Upgraded returns the host with the same configuration on a version, if that is a later one.
func (h *Host) Upgraded(to release.Version) *Host {
	later := *h
	later.Release, later.upgraded = release.Later(h.Release, to), true
	return &later
}

// StartAll works out every host's processes.
func StartAll(hosts []*Host) {
	var bySettings []*Host
	for _, h := range hosts {
		h.Processes = nil
		for _, c := range h.commands {
			h.Processes = append(h.Processes, c.start(h))
		}
		if h.Release.Distro.RKE2OrK3s() {
			bySettings = append(bySettings, h)
		}
	}
	startFromSettings(bySettings)
}

func (c command) start(h *Host) model.Process {
	p := c.Process
	if p.Release = release.Later(h.Release, c.Release); !h.upgraded {
		return p
	}
	p.Args = append(slices.DeleteFunc(slices.Clone(p.Args), func(a model.Arg) bool {
		return c.byKubeadm && closesPort(a)
	}), c.onUpgrade...)
	return p
}

// closesPort matches what kubeadm added by itself, until those flags were gone.
func closesPort(a model.Arg) bool {
	return a.Value == "0" && (a.Name == "port" || a.Name == "insecure-port")
}

// HowToRead says how to supply a component that no host runs.
func HowToRead(c release.Component) string {
	switch c {
	case release.Kubelet:
		return "add an InitConfiguration or JoinConfiguration, or a node's /var/lib/kubelet/config.yaml"
	case release.Proxy:
		return "if it runs, add the output of: kubectl get configmap kube-proxy -n kube-system -o jsonpath='{.data.config\\.conf}'"
	}
	return "add the ClusterConfiguration, the control plane's object of Cluster API, /etc/kubernetes/manifests/" + string(c) +
		".yaml, or the output of: " + ComponentsCommand
}
