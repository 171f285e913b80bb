package cloudprovider

import (
	"cmp"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
)

// Config is a declared configuration: the files of one node, or the settings of
// a Rancher cluster.
type Config struct {
	// Version is required. One with no suffix is of RKE2, unless the files are under rancher/k3s.
	Version string `json:"version"`
	// Layers apply in order. For a node they are config.yaml and then its
	// drop-ins. For Rancher they are machineGlobalConfig, even if it is empty,
	// and then each machineSelectorConfig.
	Layers []Layer `json:"layers"`
	// Role is the role of the node that the files are on. The default is [Server].
	Role Role `json:"role,omitempty"`
	// Rancher merges the layers for each machine as Rancher's planner does.
	Rancher bool `json:"rancher,omitempty"`
	// Machines lists a Rancher cluster's kinds of machine, such as its pools. The
	// default is one for each role and one with all three.
	Machines []Machine `json:"machines,omitempty"`
	// Salt sets the digests in this configuration's plans apart from those of other clusters.
	// [DecodeConfig] sets it. For layers of your own, give the cluster's UID.
	Salt string `json:"salt,omitempty"`
}

// Layer is one source of settings.
type Layer struct {
	// Name is unique. It stands for the layer in findings and in a [Change].
	Name string `json:"name"`
	// Selector is Rancher's machineLabelSelector. Nil selects all.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	Settings Settings              `json:"settings"`
	// Digests stands, by key, for the values that [DecodeConfig] has hidden and that an
	// edit can overwrite. They lack the [Config.Salt], so they are not to be stored.
	Digests map[string]string `json:"-"`
}

// Machine is a kind of machine in a Rancher cluster.
type Machine struct {
	Name         string `json:"name"`
	ControlPlane bool   `json:"controlPlane,omitempty"`
	Etcd         bool   `json:"etcd,omitempty"`
	Worker       bool   `json:"worker,omitempty"`
	// Labels are the Machine's, not the Node's. The role labels are implied.
	Labels map[string]string `json:"labels,omitempty"`
}

var defaultMachines = []Machine{
	{Name: "control-plane machines", ControlPlane: true},
	{Name: "etcd machines", Etcd: true},
	{Name: "workers", Worker: true},
	{Name: "machines with all roles", ControlPlane: true, Etcd: true, Worker: true},
}

func (m Machine) labels() labels.Set {
	set := labels.Merge(m.Labels, nil)
	for role, held := range map[string]bool{"control-plane": m.ControlPlane, "etcd": m.Etcd, "worker": m.Worker} {
		if held {
			set["rke.cattle.io/"+role+"-role"] = "true"
		}
	}
	return set
}

func (l Layer) values() source.Settings { return source.Settings(l.Settings) }

func (l Layer) selectsAll() bool {
	return l.Selector == nil || len(l.Selector.MatchLabels)+len(l.Selector.MatchExpressions) == 0
}

func (l Layer) selects(m Machine) bool {
	selector, err := metav1.LabelSelectorAsSelector(l.Selector)
	return l.selectsAll() || err == nil && selector.Matches(m.labels())
}

// digest stands for a value that plans hide and that an edit can overwrite. It is
// empty for any other. Of the keys that get set, only one can hold a secret.
func (l Layer) digest(key string) string {
	switch value := l.values().Text(key); {
	case strings.TrimSuffix(key, "+") != source.KeyProviderConfig || value == "" || value != secret.Hidden && source.ShownItem(key, value) == value:
		return ""
	case value == secret.Hidden:
		return l.Digests[key]
	default:
		return secret.Digest(l.Name+"/"+key, value)
	}
}

// writtenByRancher reports whether the layer is the file that Rancher's agent rewrites.
func (l Layer) writtenByRancher() bool { return filepath.Base(l.Name) == "50-rancher.yaml" }

// declared is a valid Config, which shares no settings with its source.
type declared struct {
	Config
	release release.Version
}

func (c Config) parse() (declared, error) {
	if len(c.Layers) > 0 && !strings.ContainsAny(c.Version, "+-") && strings.Contains(filepath.ToSlash(c.Layers[0].Name), "rancher/k3s") {
		c.Version += "+k3s"
	}
	r, err := release.Parse(c.Version, release.RKE2)
	if err != nil {
		return declared{}, err
	}
	c.Role = Role(strings.ToLower(strings.TrimSpace(string(c.Role))))
	if c.Role != "" && c.Role != Server && c.Role != Agent {
		return declared{}, input.Errorf("role %q: choose server or agent", c.Role)
	}
	if c.Rancher && (len(c.Layers) == 0 || !c.Layers[0].selectsAll()) {
		return declared{}, input.Errorf("the first layer of a Rancher cluster must be its machineGlobalConfig")
	}
	names := map[string]bool{"": true}
	for _, layer := range c.Layers {
		if names[layer.Name] {
			return declared{}, input.Errorf("layer %q: each layer needs a name of its own", layer.Name)
		}
		names[layer.Name] = true
		if _, err := metav1.LabelSelectorAsSelector(layer.Selector); err != nil {
			return declared{}, input.Errorf("%s: %w", layer.Name, err)
		}
	}
	c.Layers = each(c.Layers, func(l Layer) Layer { l.Settings = Settings(l.values().Judged()); return l })
	for _, layer := range c.Layers {
		if key := layer.values().CrowdedKey(); key != "" {
			return declared{}, input.Errorf("%s: an entry of %s holds several arguments, which are passed as one; make them a list",
				layer.Name, key)
		}
	}
	return declared{Config: c, release: r}, nil
}

func (d declared) machines() []Machine {
	if len(d.Machines) == 0 {
		return defaultMachines
	}
	return d.Machines
}

// reads reports whether the distribution reads a layer at all.
func (d declared) reads(layer int) bool {
	return d.Rancher || layer == 0 || d.release.Has(source.DropIns)
}

// hosts merges the layers, for the one node or for each machine.
func (d declared) hosts() []*source.Host {
	if !d.Rancher {
		h := source.NewHost(string(cmp.Or(d.Role, Server)), d.release, d.Role != Agent)
		for i, layer := range d.Layers {
			if d.reads(i) {
				h.Merge(layer.Name, layer.values(), true)
			}
		}
		return []*source.Host{h}
	}
	var hosts []*source.Host
	for _, m := range d.machines() {
		h := source.NewHost(m.Name, d.release, m.ControlPlane || m.Etcd)
		for _, layer := range d.Layers {
			if layer.selects(m) {
				h.Merge(layer.Name, layer.values(), false)
			}
		}
		if !m.ControlPlane {
			for _, c := range []release.Component{release.APIServer, release.ControllerManager, release.Scheduler} {
				h.Settings[source.DisableKeys[c]] = []string{"true"}
			}
		}
		hosts = append(hosts, h)
	}
	return hosts
}
