package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

// extraArgs is a map in older APIs, and a list of names and values in newer ones.
type extraArgs struct {
	items []namedValue
	isMap bool
}

type namedValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (e *extraArgs) UnmarshalJSON(data []byte) error {
	if e.isMap = bytes.HasPrefix(data, []byte("{")); !e.isMap {
		return json.Unmarshal(data, &e.items)
	}
	var values map[string]string
	err := json.Unmarshal(data, &values)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		e.items = append(e.items, namedValue{name, values[name]})
	}
	return err
}

func (e extraArgs) MarshalJSON() ([]byte, error) {
	if !e.isMap {
		return json.Marshal(e.items)
	}
	values := map[string]string{}
	for _, item := range e.items {
		values[item.Name] = item.Value
	}
	return json.Marshal(values)
}

// takesMaps matches the versions of kubeadm's and Cluster API's APIs from before the lists.
var takesMaps = regexp.MustCompile(`/v1(alpha\d+|beta1)$|^kubeadm.*/v1beta[23]$`)

// process returns the component that gets these arguments, which are in a field of the object.
func (e extraArgs) process(c release.Component, field string, of input.Object, name string) (command, error) {
	p := model.Process{Component: c, Home: field + " of " + name}
	if wantsMap := takesMaps.MatchString(of.APIVersion); len(e.items) > 0 && wantsMap != e.isMap {
		form := map[bool]string{true: "a map from each name to its value", false: "a list of items with a name and a value"}
		return command{}, input.Errorf("%s: in %s, %s is %s", of.Place, of.APIVersion, field, form[wantsMap])
	}
	for _, item := range e.items {
		p.Args = append(p.Args, model.Arg{Name: item.Name, Value: item.Value, Place: p.Home})
	}
	return command{Process: p}, nil
}

type controlPlaneComponent struct {
	ExtraArgs extraArgs `json:"extraArgs"`
}

// strayArgs matches a flag, or a field that is meant for flags or gates.
var strayArgs = regexp.MustCompile(`(?i)-|args?$|gates$`)

// UnmarshalJSON refuses flags outside extraArgs, which would pass for a component with none.
// Other unknown fields may be those of a newer API.
func (c *controlPlaneComponent) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "extraArgs" && strayArgs.MatchString(name) {
			return fmt.Errorf("%.64q is no field of apiServer, controllerManager or scheduler, so kubeadm would not pass it on; flags go under extraArgs", name)
		}
	}
	type plain controlPlaneComponent
	return json.Unmarshal(data, (*plain)(c))
}

// clusterConfiguration is kubeadm's, which Cluster API repeats.
type clusterConfiguration struct {
	KubernetesVersion string                `json:"kubernetesVersion,omitempty"`
	APIServer         controlPlaneComponent `json:"apiServer"`
	ControllerManager controlPlaneComponent `json:"controllerManager"`
	Scheduler         controlPlaneComponent `json:"scheduler"`
	componentConfiguration
}

// ownGates reports kubeadm's own feature gates, which are not the components' and are in no table here.
func (c clusterConfiguration) ownGates(name string) []daytwo.Unchecked {
	if len(c.FeatureGates) == 0 {
		return nil
	}
	return []daytwo.Unchecked{{
		What: "kubeadm's own featureGates in " + name + " (" + strings.Join(slices.Sorted(maps.Keys(c.FeatureGates)), ", ") + ")",
		Why:  "kubeadm refuses a gate that it has removed. The target version's kubeadm lists the ones that it takes: kubeadm init --help",
	}}
}

// commands returns the control plane. The prefix is the path to the configuration in its object.
func (c clusterConfiguration) commands(prefix string, of input.Object, name string) ([]command, error) {
	server, errServer := c.APIServer.ExtraArgs.process(release.APIServer, prefix+"apiServer.extraArgs", of, name)
	manager, errManager := c.ControllerManager.ExtraArgs.process(release.ControllerManager, prefix+"controllerManager.extraArgs", of, name)
	scheduler, errScheduler := c.Scheduler.ExtraArgs.process(release.Scheduler, prefix+"scheduler.extraArgs", of, name)
	return []command{server, manager, scheduler}, cmp.Or(errServer, errManager, errScheduler)
}

// nodeConfiguration is an InitConfiguration or a JoinConfiguration.
type nodeConfiguration struct {
	NodeRegistration struct {
		KubeletExtraArgs extraArgs `json:"kubeletExtraArgs"`
	} `json:"nodeRegistration"`
	ControlPlane *struct{} `json:"controlPlane"`
	Patches      struct {
		Directory string `json:"directory"`
	} `json:"patches"`
}

func (n nodeConfiguration) kubelet(prefix string, of input.Object, name string, into *Cluster) (command, error) {
	if n.Patches.Directory != "" {
		into.skip("kubeadm's patches", "they can add gates and flags, and were not applied; check a cluster that was made with them")
	}
	return n.NodeRegistration.KubeletExtraArgs.process(release.Kubelet, prefix+"nodeRegistration.kubeletExtraArgs", of, name)
}

// componentConfiguration is a KubeletConfiguration or a KubeProxyConfiguration, and a part of a ClusterConfiguration.
type componentConfiguration struct {
	FeatureGates map[string]json.RawMessage `json:"featureGates,omitempty"`
}

// gateArgs returns the gates as a flag, which is how both components merge them with their own.
func gateArgs(o input.Object, name string) ([]model.Arg, error) {
	var config componentConfiguration
	if err := o.Decode(&config); err != nil || len(config.FeatureGates) == 0 {
		return nil, err
	}
	var gates []string
	for _, gate := range slices.Sorted(maps.Keys(config.FeatureGates)) {
		value := string(config.FeatureGates[gate])
		if value != "true" && value != "false" && !model.HasVariable(value) {
			return nil, input.Errorf("%s: featureGates.%s: write true or false, without quotes", o.Place, gate)
		}
		gates = append(gates, gate+"="+strings.Trim(value, `"`))
	}
	return []model.Arg{{Name: release.FlagGates, Value: strings.Join(gates, ","), Place: "featureGates of " + name}}, nil
}
