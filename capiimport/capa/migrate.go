package capa

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/providerid"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/terminal"
)

// The steps of a migration that act on AWS.
const (
	// ActionRecord tags a pool with what an abort puts back.
	ActionRecord daytwo.Action = "record"
	// ActionSuspend stops an Auto Scaling group from acting by itself.
	ActionSuspend daytwo.Action = "suspend"
	// ActionCap lowers a pool's maximum to its size, and taints a node group.
	ActionCap daytwo.Action = "cap"
	// ActionTerminate empties an Auto Scaling group.
	ActionTerminate daytwo.Action = "terminate"
	// ActionDelete deletes a node group.
	ActionDelete daytwo.Action = "delete"
)

const (
	recordKey = "daytwo.io/migration"
	// recordFormat keeps to the characters that tags allow.
	recordFormat = "v1 min=%d max=%d desired=%d resume=%s"
	// taintKey puts the taint on the autoscaler's idea of a new node.
	taintKey = autoscalerPrefix + "node-template/taint/" + capiimport.MigrationTaint
)

// record is a pool as it was before its migration.
type record struct {
	size Size
	// resume holds the processes that were running, and so were suspended by us.
	resume []string
}

func (r record) String() string {
	return fmt.Sprintf(recordFormat, r.size.Min, r.size.Max, r.size.Desired, "+"+strings.Join(r.resume, "+"))
}

func parseRecord(text string) (r record, ok bool) {
	var resume string
	_, err := fmt.Sscanf(text, recordFormat, &r.size.Min, &r.size.Max, &r.size.Desired, &resume)
	r.resume = strings.Fields(strings.ReplaceAll(resume, "+", " "))
	return r, err == nil && r.String() == text
}

// OldPool is a node group or a self-managed Auto Scaling group on its way out,
// with the values that its steps write.
type OldPool struct {
	capiimport.Pool
	// NodeGroup is nil for a self-managed group.
	NodeGroup *NodeGroup       `json:"nodeGroup,omitempty"`
	Group     AutoScalingGroup `json:"group"`
	// Tags is what [ActionRecord] sets and an abort removes.
	Tags map[string]string `json:"tags,omitempty"`
	// Processes is what [ActionSuspend] suspends and an abort resumes.
	Processes []string `json:"processes,omitempty"`
	// Cap is the maximum that [ActionCap] sets.
	Cap int32 `json:"cap"`
	// Restored is the size that an abort sets. It never shrinks the pool.
	Restored Size `json:"restored"`
}

// DescribePools says what a migration has left to do with the node groups and
// Auto Scaling groups of these names, which are migrated together.
func DescribePools(s Snapshot, names ...string) ([]OldPool, error) {
	if !s.knows(PartNodeGroups) || !s.knows(PartAutoScalingGroups) {
		return nil, input.Errorf("the snapshot of %s lacks its node groups or Auto Scaling groups", s.Cluster.Name)
	}
	pools := make([]OldPool, len(names))
	for i, name := range names {
		pool := &pools[i]
		pool.Name = name
		var grouped bool
		if nodeGroup, managed := s.nodeGroup(name); managed {
			pool.NodeGroup = &nodeGroup
			pool.Group, grouped = s.autoScalingGroup(nodeGroup.AutoScalingGroup)
			pool.Findings = s.checkOldNodeGroup(nodeGroup, grouped, names)
			pool.planNodeGroup()
		} else if pool.Group, grouped = s.autoScalingGroup(name); grouped {
			pool.Findings = s.checkOldGroup(pool.Group)
			pool.planGroup()
		} else {
			pool.Gone = true
		}
		pool.bind(s)
		for _, id := range pool.Group.Retained {
			pool.Findings = append(pool.Findings, finding.Risk(CodeInstanceRetained, daytwo.ObjectName("Instance", "", id),
				"The instance is in the state Terminating:Retained, since a lifecycle hook of "+pool.Group.Name+" was abandoned. It keeps running until it is terminated again.",
				"Find out why the hook failed, then terminate the instance: "+terminal.Command("aws", "autoscaling",
					"terminate-instance-in-auto-scaling-group", "--no-should-decrement-desired-capacity", "--instance-id", id)))
		}
		for _, member := range pool.Group.Members {
			pool.ProviderIDs = append(pool.ProviderIDs, providerid.AWS(member.Zone, member.ID))
		}
	}
	return pools, nil
}

func steps(when bool, action daytwo.Action, object string, disruption daytwo.Disruption, format string, args ...any) []daytwo.Step {
	if !when {
		return nil
	}
	return []daytwo.Step{{Action: action, Object: object, Disruption: disruption, Description: fmt.Sprintf(format, args...)}}
}

// planRecord reads the record, or makes one from now. It returns false if a
// record is there but cannot be read, which leaves the pool without steps.
func (p *OldPool) planRecord(r resource, now record, extra map[string]string) bool {
	text, recorded := r.tags[recordKey]
	before, readable := parseRecord(text)
	if !recorded {
		before = now
	} else if !readable {
		p.Findings = append(p.Findings, finding.Blocker(CodeUnreadableRecord, r.object,
			fmt.Sprintf("The tag %s, which records the pool's sizes, is %q. This release of daytwo cannot read that, so an abort could not restore them.", recordKey, text),
			"Finish or abort that migration with the release that began it."))
		return false
	}
	// An earlier release suspended fewer processes.
	before.resume = slices.Concat(before.resume, filter(now.resume, func(process string) bool { return !slices.Contains(before.resume, process) }))
	p.Tags = merge(extra, map[string]string{recordKey: before.String()})
	if p.Group.Name != "" {
		p.Processes = before.resume
	}
	p.Cap = max(now.size.Desired, p.Group.Size.Desired, int32(len(filter(p.Group.Members, func(m Member) bool { return !m.Standby }))))
	p.Restored = Size{Min: before.size.Min, Max: max(before.size.Max, p.Cap), Desired: max(before.size.Desired, p.Cap)}

	tagging := entry{resource: r}.writtenAnyway(p.Tags, "")
	p.Findings = append(p.Findings, filter(tagging.findings(), func(f daytwo.Finding) bool { return !recorded || f.Code != CodeTagOverwrite })...)
	p.Freeze = slices.Concat(
		steps(len(tagging.toAdd) > 0, ActionRecord, r.object, daytwo.NoDisruption,
			"tag it with %s", strings.Join(sortedKeys(p.Tags), " and ")),
		steps(len(p.Group.running(p.Processes...)) > 0, ActionSuspend, p.Group.object(), daytwo.NoDisruption,
			"suspend %s in the Auto Scaling group", strings.Join(p.Processes, ", ")))
	p.Restore = steps(recorded, capiimport.ActionRestore, r.object, daytwo.NoDisruption,
		"set its minimum to %d, maximum to %d and size to %d, and undo the rest", p.Restored.Min, p.Restored.Max, p.Restored.Desired)
	if recorded && slices.Contains(p.Processes, replaceUnhealthy) && len(p.Group.running(replaceUnhealthy)) == 0 {
		p.Restore = append(p.Restore, steps(true, capiimport.ActionRestore, r.object, daytwo.Replacement,
			"resume %s, which replaces any instance that Auto Scaling found unhealthy meanwhile, without a drain", replaceUnhealthy)...)
	}
	return true
}

// running returns those of the processes that are not suspended.
func (g AutoScalingGroup) running(processes ...string) []string {
	return filter(processes, func(process string) bool { return !slices.Contains(g.SuspendedProcesses, process) })
}

// launch is suspended before the cap. Auto Scaling has no conditional update, and
// a group that outgrew the cap since it was read would terminate a node of its
// own choice.
const launch = "Launch"

// replaceUnhealthy terminates even while launches are suspended, and a load balancer's
// health check fails once the ingress pod is evicted.
const replaceUnhealthy = "ReplaceUnhealthy"

// threats returns the running processes that can end a node before it is drained.
func (g AutoScalingGroup) threats() []string {
	return g.running("AZRebalance", "AlarmNotification", "InstanceRefresh", launch, replaceUnhealthy, "ScheduledActions")
}

func (p *OldPool) planGroup() {
	g := p.Group
	if !p.planRecord(g.resource(), record{g.Size, g.threats()}, map[string]string{taintKey: "true:NoSchedule"}) {
		return
	}
	p.Freeze = append(p.Freeze, steps(g.Size.Max > p.Cap, ActionCap, g.object(), daytwo.NoDisruption,
		"lower its maximum from %d to %d", g.Size.Max, p.Cap)...)
	p.Remove = steps(len(g.Members) > 0 || g.Size != Size{}, ActionTerminate, g.object(), daytwo.Replacement,
		"lower its minimum to 0, terminate %d drained instances without replacing them, and leave it empty", len(g.Members))
}

func (p *OldPool) planNodeGroup() {
	g := *p.NodeGroup
	if g.Status != "DELETING" {
		// The autoscaler resizes the Auto Scaling group, and EKS learns of that late.
		if !p.planRecord(g.resource(), record{g.Size, p.Group.threats()}, nil) {
			return
		}
		p.Cap = max(p.Cap, 1, g.MaxUnavailable) // EKS allows no lower maximum
		tainted := slices.ContainsFunc(g.Taints, func(t Taint) bool { return t.Key == capiimport.MigrationTaint })
		p.Freeze = append(p.Freeze, steps(g.Size.Max > p.Cap || !tainted, ActionCap, g.object(), daytwo.NoDisruption,
			"set its maximum to %d and give it the taint %s", min(p.Cap, g.Size.Max), capiimport.MigrationTaint)...)
	}
	p.Remove = steps(true, ActionDelete, g.object(), daytwo.Irreversible, "delete it once every node is drained")
}

func (s Snapshot) checkOldGroup(g AutoScalingGroup) []daytwo.Finding {
	if !s.isSelfManaged(g) {
		return []daytwo.Finding{finding.Blocker(CodeWrongPool, g.object(),
			"The Auto Scaling group belongs to a managed node group, which must be changed through EKS.", "Give the node group's name with --pool instead.")}
	}
	if _, ours := g.Tags[cloudKey(s.Cluster.Name)]; !ours {
		return []daytwo.Finding{finding.Risk(CodeWrongPool, g.object(),
			"The Auto Scaling group lacks the tag "+cloudKey(s.Cluster.Name)+", so it may not run this cluster's nodes. The migration would empty it.",
			"Check the name that you gave with --pool. If it is right, accept this risk.")}
	}
	return nil
}

func (s Snapshot) checkOldNodeGroup(g NodeGroup, grouped bool, migrated []string) []daytwo.Finding {
	if g.Status == "DELETING" {
		return nil
	}
	findings := s.consult(&finding.Coverage{}, PartInstances, true)
	if !grouped {
		findings = append(findings, finding.Blocker(CodeResourceMissing, g.object(),
			"The node group's Auto Scaling group does not exist, so its instances cannot be listed.", "Wait until the node group is ACTIVE, or repair it."))
	}
	if namesake, ok := s.autoScalingGroup(g.Name); ok && s.isSelfManaged(namesake) {
		findings = append(findings, finding.Risk(CodeWrongPool, g.object(),
			"A self-managed Auto Scaling group has the same name. Once the node group is deleted, a run with this name would migrate that group too.",
			"Accept this risk only if both are to go."))
	}
	if _, tagged := g.Tags[cloudKey(s.Cluster.Name)]; tagged {
		findings = append(findings, finding.Warning(CodeNodeGroupAdopted, g.object(),
			"The node group is tagged for adoption. If CAPA manages it, CAPA will undo the migration's size limit and taint, and create it again once it is deleted.",
			"Check that the management cluster has no AWSManagedMachinePool for it: kubectl get awsmanagedmachinepools -A -o custom-columns=NAME:.metadata.name,GROUP:.spec.eksNodegroupName"))
	}
	stays := func(name string) bool { return !slices.Contains(migrated, name) }
	roleStays := slices.ContainsFunc(s.NodeGroups, func(other NodeGroup) bool {
		return other.RoleARN == g.RoleARN && stays(other.Name) && other.Status != "DELETING"
	})
	sharing := filter(s.Instances, func(i Instance) bool {
		return i.RoleARN == g.RoleARN && i.Tags[nodeGroupKey] == "" && stays(i.Tags["aws:autoscaling:groupName"])
	})
	// EKS withdraws only the mapping in aws-auth, and leaves an access entry alone.
	if !roleStays && len(sharing) > 0 && !s.ignoresMapping(g.RoleARN) {
		findings = append(findings, finding.Risk(CodeSharedNodeRole, g.object(),
			fmt.Sprintf("Deleting the node group makes EKS remove the role %s from aws-auth, which cuts off %d self-managed nodes such as %s.",
				lastSegment(g.RoleARN), len(sharing), sharing[0].ID),
			"Give those nodes a role of their own, or keep another managed node group with this role."))
	}
	return findings
}
