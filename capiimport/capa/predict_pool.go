package capa

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/daytwo/daytwo/capiimport"
)

// pool follows eks/nodegroup.go for one AWSManagedMachinePool.
func (p *pass) pool(want pool) {
	p.fix = "Give the MachinePool and AWSManagedMachinePool the node group's present settings, or remove both from the manifests."
	if !p.reads(PartNodeGroups) {
		return
	}
	role := "eks-nodegroup.cluster-api-provider-aws.sigs.k8s.io"
	if p.capa.EnableIAM {
		role = p.Cluster.Name + "-" + want.spec.EKSNodegroupName + "_nodegroup-iam-service-role"
	}
	if want.spec.AWSLaunchTemplate != nil {
		p.unsure("LaunchTemplate/"+want.spec.EKSNodegroupName,
			"With awsLaunchTemplate, CAPA manages a launch template, and replaces the nodes whenever that changes.")
	}
	if !p.role(cmp.Or(want.spec.RoleName, role), p.Cluster.Name) {
		return
	}
	live, exists := p.nodeGroup(want.spec.EKSNodegroupName)
	_, tagged := live.Tags[cloudKey(p.Cluster.Name)]
	switch {
	case !exists:
		p.create("CreateNodegroup", "NodeGroup/"+want.spec.EKSNodegroupName, "No node group has that name, so CAPA creates one.")
	case !tagged:
		p.fail(live.object(), "The node group lacks the tag %s, so CAPA refuses to manage it.", cloudKey(p.Cluster.Name))
	case !slices.Contains([]string{"ACTIVE", "CREATING", "UPDATING"}, live.Status):
		p.fail(live.object(), "The node group is %s, so its MachinePool never becomes ready.", live.Status)
	default:
		p.poolVersion(live, want)
		if p.poolConfig(live, want) {
			p.poolTags(live, merge(p.spec.AdditionalTags, want.spec.AdditionalTags))
		}
	}
}

func (p *pass) poolVersion(live NodeGroup, want pool) {
	if compareMinor(want.version, live.Version) > 0 {
		p.add(capiimport.EffectReimage, "UpdateNodegroupVersion", live.object(),
			"CAPA replaces every node, to go from %s to %s.", live.Version, want.version)
	} else if ami := want.spec.AMIVersion; ami != "" && ami != live.ReleaseVersion {
		p.add(capiimport.EffectReimage, "UpdateNodegroupVersion", live.object(),
			"CAPA replaces every node, to go from image %s to %s.", live.ReleaseVersion, ami)
	}
}

func (p *pass) poolConfig(live NodeGroup, want pool) bool {
	spec := want.spec
	if slices.ContainsFunc(live.Taints, func(t Taint) bool { return t.Value == nil }) {
		return p.fail(live.object(), "The node group has a taint without a value, on which CAPA crashes.")
	}
	size := live.Size
	if spec.Scaling != nil {
		if spec.Scaling.MinSize == nil || spec.Scaling.MaxSize == nil {
			return p.fail(live.object(), "CAPA crashes on scaling without both minSize and maxSize.")
		}
		size.Min, size.Max = *spec.Scaling.MinSize, *spec.Scaling.MaxSize
	}
	if !want.autoscaled || !p.capa.has(followsAutoscaler) {
		size.Desired = ptr.Deref(want.replicas, 1)
	}
	if size.Desired < size.Min || size.Desired > size.Max {
		return p.fail(live.object(), "CAPA asks to scale the node group from %d to %d nodes, which EKS refuses outside %d to %d.",
			live.Size.Desired, size.Desired, size.Min, size.Max)
	}
	var effects []string
	effect := func(differs bool, format string, args ...any) {
		if differs {
			effects = append(effects, fmt.Sprintf(format, args...))
		}
	}
	effect(size.Desired != live.Size.Desired, "scales it from %d to %d nodes", live.Size.Desired, size.Desired)
	effect(size.Min != live.Size.Min || size.Max != live.Size.Max, "sets its minimum to %d and its maximum to %d", size.Min, size.Max)
	effect(!maps.Equal(spec.Labels, live.Labels), "changes its labels from {%s} to {%s}", pairs(live.Labels), pairs(spec.Labels))
	have, wanted := taintSet(taintSpecs(live.Taints)), taintSet(spec.Taints)
	effect(have != wanted, "changes its taints from {%s} to {%s}", have, wanted)
	effect(ptr.Deref(spec.UpdateConfig, updateSpec{MaxUnavailable: 1}) != live.updateSpec(), "sets how many nodes an update takes at once")
	if repair := ptr.Deref(spec.NodeRepairConfig, repairSpec{}).Enabled; p.capa.has(hasNodeRepair) {
		effect(live.Repair == nil, "turns node repair %s, which was never set", onOff(repair))
		effect(live.Repair != nil && *live.Repair != repair, "turns node repair %s", onOff(repair))
		effect(live.RepairTuned, "drops its node repair thresholds")
	}
	if effects != nil {
		p.mutate("UpdateNodegroupConfig", live.object(), "CAPA updates the node group: it %s.", strings.Join(effects, ", and "))
	}
	return true
}

// poolTags follows eks/tags.go. Here, unlike elsewhere, CAPA removes tags too.
func (p *pass) poolTags(live NodeGroup, additional map[string]string) {
	want := merge(additional, map[string]string{cloudKey(p.Cluster.Name): owned})
	p.ensureTags(live.resource(), want)
	unwanted := filter(sortedKeys(live.Tags), func(key string) bool { _, ok := want[key]; return !ok })
	if key, found := find(unwanted, reserved); found {
		p.fail(live.object(), "CAPA tries to remove the tag %s, which only AWS can remove, and fails.", key)
		return
	}
	p.removeTags(live.resource(), unwanted)
	if !p.reads(PartAutoScalingGroups) {
		return
	}
	group, exists := p.autoScalingGroup(live.AutoScalingGroup)
	if !exists {
		p.fail(live.object(), "The node group's Auto Scaling group does not exist, on which CAPA crashes.")
		return
	}
	p.ensureTags(group.resource(), additional)
	p.removeTags(group.resource(), filter(sortedKeys(p.unofficialTags(group)), func(key string) bool { _, ok := additional[key]; return !ok }))
}

// unofficialTags returns the tags of a group that CAPA removes unless they are
// in additionalTags.
func (s Snapshot) unofficialTags(group AutoScalingGroup) map[string]string {
	tags := merge(group.Tags)
	for _, key := range []string{
		"eks:cluster-name", nodeGroupKey, cloudKey(s.Cluster.Name), autoscalerPrefix + "enabled", autoscalerPrefix + s.Cluster.Name,
	} {
		delete(tags, key)
	}
	return tags
}

func (g NodeGroup) updateSpec() updateSpec {
	return updateSpec{g.MaxUnavailable, g.MaxUnavailablePercentage}
}

func taintSpecs(taints []Taint) []taintSpec {
	var specs []taintSpec
	for _, taint := range taints {
		specs = append(specs, taintSpec{taint.Key, ptr.Deref(taint.Value, ""), taintEffects[taint.Effect]})
	}
	return specs
}

func taintSet(taints []taintSpec) string {
	var texts []string
	for _, taint := range taints {
		texts = append(texts, taint.Key+"="+taint.Value+":"+taint.Effect)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(texts))), ", ")
}

func pairs(m map[string]string) string {
	var texts []string
	for _, key := range sortedKeys(m) {
		texts = append(texts, key+"="+m[key])
	}
	return strings.Join(texts, ", ")
}
