package rancherapi

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/terminal"
	"github.com/daytwo/daytwo/internal/tree"
)

func (p *planner) planConfig(declared MachineConfig, inDeclaredPool bool) error {
	object := declared.object()
	live, exists := p.configs[object]
	users := p.users[object]
	if !exists && p.live.FromFiles && len(users) > 0 {
		dump := "kubectl get " + terminal.Command(strings.ToLower(declared.Kind)+"s") + " -n " + terminal.Command(declared.Namespace) + " -o yaml"
		p.warn(CodeInputUnknown, object,
			"A pool uses this machine config, but the --live files lack it, so it was not compared. Any change to it replaces machines.",
			"Give --live the output of: "+dump)
		p.coverage.Skip(checkedConfigs, "the --live files lack some; add the output of: "+dump)
		return nil
	}
	p.cover(checkedConfigs, exists || p.live.Unread.MachineConfigs == "", p.live.Unread.MachineConfigs)
	if !exists && len(users) > 0 && p.live.Unread.Machines != "" { // making it would replace any machines of those pools
		p.coverage.Skip(checkedMachines, p.live.Unread.Machines)
		p.blind(object, checkedMachines, p.live.Unread.Machines)
	}
	declared, err := unmasked(p, declared, MachineConfig{Kind: live.Kind, ObjectMeta: ownMeta(live.ObjectMeta), Fields: live.Fields})
	if err != nil {
		return err
	}
	p.checkConfig(declared, live)
	if len(users) == 0 && !inDeclaredPool && len(live.OwnerReferences) == 0 {
		p.warn(CodeMachineConfigUnused, object, "No pool uses this machine config, and from 2.9.2 Rancher deletes such configs.",
			"Name it in a pool's machineConfigRef, or remove it from your file.")
	}
	desired := MachineConfig{Kind: declared.Kind, ObjectMeta: p.desiredMeta(object, declared.ObjectMeta, live.ObjectMeta),
		Fields: with(live.Fields, declared.Fields)}
	p.desiredConfigs[object] = desired
	p.plan.Desired.MachineConfigs = append(p.plan.Desired.MachineConfigs, desired)
	v, err := viewOf(string(live.UID), live, desired)
	if err != nil {
		return err
	}
	if v.blank = desired.suppressedDefaults(); !exists {
		maps.Copy(v.after, v.blank)
	}
	for _, user := range users {
		p.awaited[user.cluster.object()] = true
	}
	p.write(writeAction(exists), object, v, changes(object, v.before, v.after,
		func(path tree.Path) (Impact, int) {
			machines := 0
			for _, user := range users {
				if p.live = p.about(user.cluster); path[0] == "metadata" || !exists && len(p.live.machines(user.cluster, user.pool.Name)) == 0 {
					continue
				} else if schema := user.pool.schema(); schema != nil && schema[path[0]] == nil {
					p.warn(CodeFieldIgnored, user.cluster.poolObject(user.pool.Name),
						"The pool was created before its node driver had the field "+path[0]+", so its machines will not get that value.",
						"Give the pool a new name, which replaces its machines.")
					continue
				}
				// Rancher acts on the config at once, before any write to the cluster.
				machines += p.replace(user.cluster, user.pool, "its machine config changes", exists)
			}
			return ifAny(ReplacesMachines, machines)
		}))
	return nil
}

func ifAny(impact Impact, machines int) (Impact, int) {
	if machines == 0 {
		return NoImpact, 0
	}
	return impact, machines
}

// unmasked puts live values in the place of [Hidden] ones.
func unmasked[T named](p *planner, declared, live T) (result T, err error) {
	written, err := tree.Of(declared)
	if _, hidesNothing := tree.Unmask(written, nil); hidesNothing || err != nil {
		return declared, err
	}
	stored, err := tree.Of(live)
	if err != nil {
		return declared, err
	}
	restored, complete := tree.Unmask(written, stored)
	if !complete {
		add := p.block
		if p.live.Clusters == nil {
			add = p.warn
		}
		add(CodeSecretMissing, declared.object(),
			"A value is "+Hidden+", which means \"keep what Rancher has\", but Rancher has no value there, or several that could be meant.",
			"Write the real value. To see those of an existing cluster: rancherapi export --cluster NAME --with-secrets")
	}
	err = tree.Into(restored, &result)
	return result, err
}

type user struct {
	cluster Cluster
	pool    MachinePool
}

func poolsByConfig(clusters ...Cluster) map[string][]user {
	users := map[string][]user{}
	for _, c := range clusters {
		for _, pool := range c.Pools() {
			if config := c.configObject(pool); pool.usesDriver() {
				users[config] = append(users[config], user{c, pool})
			}
		}
	}
	return users
}

// suppressedDefaults returns the empty fields that the server would fill in if they were
// left out of a new config. For a driver without a type here, that may be any.
func (m MachineConfig) suppressedDefaults() tree.Map {
	blank, defaults := tree.Map{}, driverDefaults(m.Kind)
	for field, value := range m.Fields {
		if standard, known := defaults[field]; value != nil && isEmpty(value) && (!known || !isEmpty(standard)) {
			blank[field] = value
		}
	}
	return blank
}

func isEmpty(value any) bool { return value == "" || len(asList(value)) == 0 }

// schema returns the fields that the pool passes on to its machines, each with
// its default. It is nil until Rancher has recorded them.
func (p MachinePool) schema() tree.Map {
	var spec struct {
		ResourceFields map[string]struct {
			Type    string
			Default struct {
				StringValue      string
				BoolValue        bool
				StringSliceValue []any
			}
		}
	}
	if json.Unmarshal([]byte(p.DynamicSchemaSpec), &spec) != nil || len(spec.ResourceFields) == 0 {
		return nil
	}
	fields := tree.Map{}
	for name, field := range spec.ResourceFields {
		switch field.Type {
		case "boolean":
			fields[name] = field.Default.BoolValue
		case "array[string]":
			fields[name] = field.Default.StringSliceValue
		default:
			fields[name] = field.Default.StringValue
		}
	}
	return fields
}

// sameMachines reports whether a pool that moves to another config is known to
// keep its machines. Configs are written first, so both count as they will be.
func (p *planner) sameMachines(c Cluster, from, to MachinePool) bool {
	_, hasOld := p.configs[c.configObject(from)]
	old := p.desiredConfigs[c.configObject(from)]
	now, hasNew := p.desiredConfigs[c.configObject(to)]
	schema := from.schema()
	defaults := with(driverDefaults(now.Kind), schema)
	values := func(m MachineConfig) tree.Map {
		fields := with(defaults, m.Fields)
		maps.DeleteFunc(fields, func(field string, value any) bool { return isEmpty(value) || schema != nil && schema[field] == nil })
		return fields
	}
	return hasOld && hasNew && maps.EqualFunc(values(old), values(now), func(a, b any) bool { return slices.Equal(texts(a), texts(b)) })
}
