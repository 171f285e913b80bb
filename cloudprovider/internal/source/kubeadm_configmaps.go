package source

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

// configMapKeys holds, by the ConfigMaps that kubeadm keeps in kube-system, the key that is read.
var configMapKeys = map[string]string{"kubeadm-config": "ClusterConfiguration", kubeletConfigMap: "kubelet", "kube-proxy": "config.conf"}

// kubeletConfigMap had the minor after its name until 1.23.
const kubeletConfigMap = "kubelet-config"

func kubeletConfigMapOf(r release.Version) string {
	return kubeletConfigMap + "-" + release.MinorText(r.Minor)
}

// ConfigMapNames lists the ConfigMaps of kube-system that bear on the nodes. RKE2 and K3s have none.
func ConfigMapNames(nodes []corev1.Node) []string {
	names := sets.New[string]()
	for i := range nodes {
		if r, _, err := nodeRelease(&nodes[i]); err == nil && !r.Distro.RKE2OrK3s() {
			names.Insert(slices.Collect(maps.Keys(configMapKeys))...).Insert(kubeletConfigMapOf(r))
		}
	}
	return sets.List(names)
}

// embedded returns the configuration in one of kubeadm's ConfigMaps, and its key.
func embedded(m corev1.ConfigMap) (o input.Object, key string, found bool) {
	name, _, _ := strings.Cut(m.Name, "-1.")
	if key = configMapKeys[name]; key == "" || m.Namespace != metav1.NamespaceSystem {
		return o, "", false
	}
	objects, err := input.Dump([]daytwo.File{{Name: "ConfigMap " + m.Name, Data: []byte(m.Data[key])}}, "")
	if objects = ofKind(objects, clusterKind, kubeletKind, proxyKind); err != nil || len(objects) != 1 {
		return o, "", false
	}
	return objects[0], key, true
}

// storedWithoutNode returns the configurations in kubeadm's ConfigMaps, unless those are part of a dump of their cluster.
func storedWithoutNode(objects []input.Object) (stored []input.Object) {
	if hasNode(objects) {
		return nil
	}
	var kubelets []input.Object
	for _, holder := range ofKind(objects, schema.GroupKind{Kind: "ConfigMap"}) {
		var m corev1.ConfigMap
		if holder.Decode(&m) != nil {
			continue
		}
		o, _, found := embedded(m)
		o.Name, o.Place = "in the ConfigMap kube-system/"+m.Name, holder.Place
		if found && o.Is(kubeletKind) {
			kubelets = append(kubelets, o)
		} else if found {
			stored = append(stored, o)
		}
	}
	if len(kubelets) == 0 {
		return stored
	}
	// Upgrades leave the ConfigMaps of earlier minors behind. The one with no minor in its name is the newest.
	newest := slices.MaxFunc(kubelets, func(a, b input.Object) int { return strings.Compare(a.Name+"~", b.Name+"~") })
	return append(stored, slices.DeleteFunc(kubelets, func(o input.Object) bool { return o.Name != newest.Name })...)
}

// TrimConfigMap keeps the flags and gates of kubeadm's ConfigMaps. One that cannot be
// read is dropped like any other, and so is reported as missing.
func TrimConfigMap(m corev1.ConfigMap) (out corev1.ConfigMap, keep bool) {
	o, key, found := embedded(m)
	var kept struct {
		metav1.TypeMeta
		*clusterConfiguration
		componentConfiguration
	}
	kept.APIVersion, kept.Kind = o.APIVersion, o.Kind
	var err error
	switch {
	case !found:
		return out, false
	case o.Is(clusterKind):
		c := &clusterConfiguration{}
		err = o.Decode(c)
		kept.clusterConfiguration, kept.componentConfiguration = c, c.componentConfiguration
		for _, items := range [][]namedValue{c.APIServer.ExtraArgs.items, c.ControllerManager.ExtraArgs.items, c.Scheduler.ExtraArgs.items} {
			for i, item := range items {
				items[i].Name, items[i].Value, _ = strings.Cut(Shown(item.Name+"="+item.Value), "=")
			}
		}
	default:
		err = o.Decode(&kept.componentConfiguration)
	}
	text, errText := json.Marshal(kept)
	return corev1.ConfigMap{ObjectMeta: identity(m.ObjectMeta), Data: map[string]string{key: string(text)}}, err == nil && errText == nil
}

// storedConfiguration is what kubeadm has stored in a cluster, and will upgrade it from.
type storedConfiguration struct {
	controlPlane map[release.Component]command
	// gates is by the ConfigMap's name.
	gates     map[string][]model.Arg
	unchecked []daytwo.Unchecked
}

func readConfigMaps(configMaps []corev1.ConfigMap) (storedConfiguration, error) {
	stored := storedConfiguration{controlPlane: map[release.Component]command{}, gates: map[string][]model.Arg{}}
	for _, m := range configMaps {
		var err error
		var config clusterConfiguration
		var commands []command
		name := "the ConfigMap kube-system/" + m.Name
		switch o, _, found := embedded(m); {
		case !found:
		case o.Is(clusterKind):
			if err = o.Decode(&config); err == nil {
				commands, err = config.commands("", o, name)
				stored.unchecked = config.ownGates(name)
			}
		case o.Is(kubeletKind):
			stored.gates[m.Name], err = gateArgs(o, name+" and of /var/lib/kubelet/config.yaml on the node")
		default:
			stored.gates[m.Name], err = gateArgs(o, name)
		}
		if err != nil {
			return stored, err
		}
		for _, c := range commands {
			stored.controlPlane[c.Component] = c
		}
	}
	return stored, nil
}
