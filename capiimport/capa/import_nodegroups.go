package capa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/terminal"
)

const (
	nodeGroupKey     = "eks:nodegroup-name"
	autoscalerPrefix = "k8s.io/cluster-autoscaler/"
)

var capacityTypes = map[string]string{"ON_DEMAND": "onDemand", "SPOT": "spot"}

// Verdict says whether CAPA can take over a managed node group unchanged. If it
// cannot, the group keeps running, and its pods can be migrated to a new pool.
type Verdict struct {
	Name  string `json:"name"`
	Adopt bool   `json:"adopt"`
	// Reasons says what speaks against adopting it.
	Reasons []string `json:"reasons,omitempty"`
}

func (im importer) verdictFinding(g NodeGroup, v Verdict) daytwo.Finding {
	f := daytwo.Finding{Code: CodeNodeGroupAdopted, Severity: daytwo.Info, Object: g.object(),
		Message: "The node group will be adopted: CAPA can manage it without changing it."}
	// Node repair is unset on any group made without it, and is no reason to replace one.
	g.Repair = cmp.Or(g.Repair, new(false))
	im.NodeGroups = []NodeGroup{g}
	switch {
	case v.Adopt:
	case im.judge(g).Adopt:
		f.Code, f.Message = CodeNodeGroupLeft, "The node group is left out of the manifests only because CAPA would set node repair, which was never set on it."
		f.Fix = "To adopt it, turn node repair off, which changes nothing on the nodes, and plan again: " + terminal.Command("aws", "eks", "update-nodegroup-config",
			"--region", im.Cluster.region(), "--cluster-name", im.Cluster.Name, "--nodegroup-name", g.Name, "--node-repair-config", "enabled=false")
	default:
		f.Code, f.Message = CodeNodeGroupLeft, "The node group is left out of the manifests, and keeps running outside Cluster API. The reasons:\n"+strings.Join(v.Reasons, "\n")
		f.Fix = "Remove those causes, and plan again.\nOr write a new pool with --replace-pool, and migrate the pods to it."
	}
	return f
}

// mirrorPool returns the pool that matches a node group, without its tags.
func (r release) mirrorPool(g NodeGroup) pool {
	spec := poolSpec{
		EKSNodegroupName: g.Name, RoleName: lastSegment(g.RoleARN), SubnetIDs: g.SubnetIDs,
		Scaling: &scalingSpec{&g.Size.Min, &g.Size.Max}, Labels: g.Labels, Taints: taintSpecs(g.Taints),
		CapacityType: capacityTypes[g.CapacityType], DiskSize: g.DiskSize,
	}
	if r.takesAMIType(g.AMIType) {
		spec.AMIType = g.AMIType
	}
	if len(g.InstanceTypes) > 0 {
		spec.InstanceType = g.InstanceTypes[0]
	}
	if update := g.updateSpec(); update != (updateSpec{}) {
		spec.UpdateConfig = &update
	}
	if r.has(hasNodeRepair) {
		spec.NodeRepairConfig = &repairSpec{g.Repair != nil && *g.Repair}
	}
	return pool{spec: spec, replicas: &g.Size.Desired, version: g.Version, autoscaled: g.Size.Min != g.Size.Max}
}

// notCarried lists the settings of a node group that its pool lacks.
func (g NodeGroup) notCarried(spec poolSpec) []string {
	var o omissions
	o.when(g.LaunchTemplate != "", "launch template %s", g.LaunchTemplate)
	o.when(g.AMIType != spec.AMIType, "AMI type %s", g.AMIType)
	o.when(g.CapacityType != "" && spec.CapacityType == "", "capacity type %s", g.CapacityType)
	o.when(g.SSHKeyName != "", "SSH key %s", g.SSHKeyName)
	o.when(len(g.InstanceTypes) > 1, "all instance types but %s", spec.InstanceType)
	o.when(g.Repair != nil && *g.Repair && spec.NodeRepairConfig == nil, "node repair")
	return o
}

// judgement is a verdict and what adopting the node group takes.
type judgement struct {
	Verdict
	pool    pool
	entries []entry
}

// judge adopts a node group only if CAPA, once the tags are set, would not touch it.
func (im importer) judge(g NodeGroup) judgement {
	// CAPA makes the tags of a node group and of its Auto Scaling group the same,
	// so each first gets those that only the other has.
	key := cloudKey(im.Cluster.Name)
	group, grouped := im.autoScalingGroup(g.AutoScalingGroup)
	shared := merge(im.unofficialTags(group), g.Tags)
	for _, name := range sortedKeys(shared) {
		if name == key || reserved(name) {
			delete(shared, name)
		}
	}
	const reason = "CAPA keeps the tags of a node group and of its Auto Scaling group equal"
	j := judgement{Verdict: Verdict{Name: g.Name}, pool: im.capa.mirrorPool(g), entries: []entry{
		entry{resource: g.resource()}.required(key, owned, "CAPA refuses the node group without it").writtenAnyway(shared, reason),
	}}
	if grouped {
		j.entries = append(j.entries, entry{resource: group.resource()}.writtenAnyway(shared, reason))
	}
	j.pool.spec.AdditionalTags = shared

	_, migrating := g.Tags[recordKey]
	var against omissions
	against.when(slices.Contains(im.options.Migrate, g.Name), "You asked for that, with --leave-node-group.")
	against.when(migrating, "The node group is being migrated.")
	against.when(!im.knows(PartAutoScalingGroups), "Its Auto Scaling group could not be read.")
	against.when(j.pool.autoscaled && !im.capa.has(followsAutoscaler), "Its size can vary, and CAPA %s would undo what an autoscaler does.", im.capa)
	var tags []capiimport.Tag
	for _, e := range j.entries {
		tags = append(tags, filter(e.toAdd, func(t capiimport.Tag) bool { return t.Need != capiimport.TagOptional })...)
		for _, f := range e.findings() {
			against = append(against, f.Object+": "+f.Message)
		}
	}
	for _, refusal := range j.pool.spec.refusals(im.capa) {
		against = append(against, fmt.Sprintf("Its AWSManagedMachinePool would be refused: %s.", refusal))
	}
	p := &pass{Snapshot: im.WithTags(tags), capa: im.capa, manifests: manifests{pools: []pool{j.pool}}}
	if p.pool(j.pool); im.capa.has(mapsPoolRoles) {
		p.mappings()
	}
	for _, change := range p.changes {
		against = append(against, change.Object+": "+change.Description)
	}
	j.Adopt, j.Reasons = len(against) == 0, against
	return j
}
