package rancherapi

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo/daytwo/internal/tree"
)

func (p *planner) checkConfig(declared, live MachineConfig) {
	object := declared.object()
	for _, problem := range explain("The name", declared.Name, validation.IsDNS1123Subdomain(declared.Name)) {
		p.block(CodeInvalidName, object, problem+".", "Choose another name.")
	}
	p.checkMeta(object, declared.ObjectMeta)
	defaults := driverDefaults(declared.Kind)
	known := with(defaults, nil)
	for field, value := range live.Fields {
		if known[field] = value; value == nil { // which says nothing of the type
			known[field] = defaults[field]
		}
	}
	forms := map[reflect.Kind]string{reflect.String: "text, in quotes", reflect.Bool: "true or false", reflect.Slice: "a list"}
	for field, value := range declared.Fields {
		if !reflect.DeepEqual(value, live.Fields[field]) {
			p.checkVariables(object, tree.Map{field: value})
		}
		kind, want := reflect.ValueOf(value).Kind(), reflect.ValueOf(known[field]).Kind()
		switch _, isKnown := known[field]; {
		case !isKnown && defaults != nil:
			fix := "Correct the spelling, unless your Rancher's node driver is newer and has the field."
			if similar, ok := find(slices.Sorted(maps.Keys(known)), func(k string) bool { return strings.EqualFold(k, field) }); ok {
				fix = "Write " + similar + "."
			}
			p.risk(CodeUnknownField, object, fmt.Sprintf("%s has no field %q, so Rancher would drop it.", declared.Kind, field), fix)
		case forms[want] != "" && kind != want:
			p.block(CodeInvalidValue, object, field+" has the wrong type, which Rancher refuses.", "Write it as "+forms[want]+".")
		case known[field] == nil && forms[kind] == "":
			p.block(CodeInvalidValue, object, field+" is a map, which no field of a machine config can be.", "Write it as text, a boolean or a list.")
		}
	}
}

const (
	noSuchConfig  = " does not exist, or this user may not read it. Without it, Rancher cannot create the pool's machines."
	declareConfig = "Add the machine config to your file, or correct the pool's machineConfigRef."
)

// checkConfigRefs finds what would leave a pool without machines for ever.
func (p *planner) checkConfigRefs(c Cluster) {
	for _, pool := range c.Pools() {
		if !pool.usesDriver() || pool.MachineConfigRef.Name == "" {
			continue
		}
		name, object := c.configObject(pool), c.poolObject(pool.Name)
		config, exists := p.desiredConfigs[name]
		livePool, _ := p.clusters[c.object()].pool(pool.Name)
		unchanged := c.configObject(livePool) == name
		switch {
		case exists, unchanged && p.live.FromFiles:
		case p.live.Clusters == nil || p.live.FromFiles:
			p.warn(CodeInputUnknown, object, name+" is not declared, and it is not known whether it exists.",
				"Add the machine config to your file or to the --live files, or plan against Rancher.")
			p.coverage.Skip(checkedConfigs, "some are neither declared nor in the --live files; add them, or plan against Rancher")
		case unchanged:
			p.warn(CodeMachineConfigMissing, object, name+noSuchConfig, declareConfig)
		default:
			p.block(CodeMachineConfigMissing, object, name+noSuchConfig, declareConfig)
		}
		if p.orphaned(config, c) {
			p.block(CodeDeleting, name, "The machine config belongs to a deleted cluster of the same name, and is about to be deleted too.",
				"Wait until it is gone, and apply again.")
		}
		var others []string
		for _, owner := range config.OwnerReferences {
			if owner.Kind == clusterKind.Kind || owner.Controller != nil && *owner.Controller {
				others = append(others, owner.Name)
			}
		}
		others, p.takers[name] = append(others, p.takers[name]...), append(p.takers[name], c.Name)
		if other, taken := find(others, func(name string) bool { return name != c.Name }); taken && !unchanged {
			p.block(CodeMachineConfigTaken, object, name+" belongs to the cluster "+other+", and Rancher deletes a machine config with its owner.",
				"Give each cluster machine configs of its own.")
		}
	}
}

// orphaned reports whether the garbage collector has yet to delete the config of
// the cluster's predecessor. A partial snapshot cannot tell.
func (p *planner) orphaned(config MachineConfig, c Cluster) bool {
	return !p.live.Restricted && !p.live.FromFiles && slices.ContainsFunc(config.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == clusterKind.Kind && owner.Name == c.Name && owner.UID != c.UID
	})
}
