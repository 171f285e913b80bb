package capiimport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// MigrationSnapshot is the old pools and the whole cluster that they are part
// of. An empty list means that there are none, and a nil one is unknown: an error up to
// Budgets, and after that the plan says what it could not check.
type MigrationSnapshot struct {
	Pools   []Pool                         `json:"pools"`
	Nodes   []corev1.Node                  `json:"nodes"`
	Pods    []corev1.Pod                   `json:"pods"`
	Volumes []corev1.PersistentVolume      `json:"volumes"`
	Budgets []policyv1.PodDisruptionBudget `json:"budgets"`
	// ReplicaSets, StatefulSets and Jobs tell a workload that was scaled down from one that lacks pods.
	ReplicaSets  []appsv1.ReplicaSet  `json:"replicaSets,omitzero"`
	StatefulSets []appsv1.StatefulSet `json:"statefulSets,omitzero"`
	Jobs         []batchv1.Job        `json:"jobs,omitzero"`
	Services     []corev1.Service     `json:"services,omitzero"`
	CSINodes     []storagev1.CSINode  `json:"csiNodes,omitzero"`
	// StaticGatewayConfigurations is needed only if a pool is a gateway.
	StaticGatewayConfigurations []EgressGateway `json:"staticGatewayConfigurations,omitzero"`
	// Record is the key "workloads" of the ConfigMap kube-system/daytwo-migrations, if there is one.
	Record string `json:"record,omitempty"`
	// Unread says why something that follows Budgets could not be read, by the name of its field.
	Unread map[string]string `json:"unread,omitempty"`
}

// The keys of [MigrationSnapshot.Unread].
const (
	listReplicaSets  = "ReplicaSets"
	listStatefulSets = "StatefulSets"
	listJobs         = "Jobs"
	listServices     = "Services"
	listCSINodes     = "CSINodes"
	listGateways     = "StaticGatewayConfigurations"
)

// unknown returns Unread, with the optional lists that are nil.
func (s MigrationSnapshot) unknown() map[string]string {
	unread := map[string]string{}
	for list, missing := range map[string]bool{
		listReplicaSets: s.ReplicaSets == nil, listStatefulSets: s.StatefulSets == nil, listJobs: s.Jobs == nil,
		listServices: s.Services == nil, listCSINodes: s.CSINodes == nil,
		listGateways: s.StaticGatewayConfigurations == nil && slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.Gateway }),
	} {
		if missing {
			unread[list] = "no list of them was given"
		}
	}
	maps.Copy(unread, s.Unread)
	return unread
}

// MigrationOptions says where pods must fit.
type MigrationOptions struct {
	// To is a label selector for the new Nodes. Empty, it takes all Nodes outside
	// the old pools. It narrows the check; the scheduler still chooses freely.
	To string `json:"to,omitempty"`
	// Until is empty, or [ActionDrain] to stop with the old machines empty but still there.
	Until daytwo.Action `json:"until,omitempty"`
	// Abort plans the way back instead: sizes, tags, labels, taints and cordons as they
	// were recorded. Evicted pods stay where they are.
	Abort bool               `json:"abort,omitempty"`
	Allow []daytwo.Allowance `json:"allow,omitempty"`
}

// MigrationPlan empties and removes old pools.
type MigrationPlan struct {
	daytwo.Plan
	Pools []string       `json:"pools"`
	Scope MigrationScope `json:"scope"`
	// Operations is what the Steps show.
	Operations []MigrationOperation `json:"operations"`
	Nodes      []OldNode            `json:"nodes"`
	Options    MigrationOptions     `json:"options"`
}

// MigrationOperation is a step, and the pool that it is about.
type MigrationOperation struct {
	daytwo.Step
	Pool string `json:"pool"`
}

// MigrationScope is what an apply of the plan may touch.
type MigrationScope struct {
	Pools []ScopedPool `json:"pools"`
	// LaterNodes takes in the Nodes that join those pools after the plan was made.
	LaterNodes bool `json:"laterNodes"`
	// OtherNodes holds a few Nodes outside the pools, by which the cluster is recognised.
	OtherNodes []types.UID `json:"otherNodes"`
}

// ScopedPool is an old pool as it was reviewed. Its fields are those of [Pool].
type ScopedPool struct {
	Name    string       `json:"name"`
	Cluster string       `json:"cluster,omitempty"`
	UID     string       `json:"uid,omitempty"`
	Changes []PoolChange `json:"changes,omitempty"`
}

// String lays the plan out for people, with its scope.
func (p MigrationPlan) String() string {
	if p.Empty() || !p.Scope.LaterNodes {
		return p.Plan.String()
	}
	return fmt.Sprintf("%s\nScope: the Nodes of %s, with any that join before the run ends.", p.Plan, strings.Join(p.Pools, ", "))
}

// OldNode is a Node of an old pool, and what is left to do with it.
type OldNode struct {
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Pool       string    `json:"pool"`
	ProviderID string    `json:"providerID"`
	// Needs holds the actions that still concern the Node.
	Needs []daytwo.Action `json:"needs"`
	// Pods holds the pods that have to leave.
	Pods []types.UID `json:"pods"`
	// Dead means that no kubelet will confirm the end of an evicted pod.
	Dead bool `json:"dead,omitempty"`
}

// PlanMigration checks that the pods of the old pools fit on the other Nodes,
// and plans to move them there and remove the pools.
func PlanMigration(s MigrationSnapshot, o MigrationOptions) (MigrationPlan, error) {
	to, err := labels.Parse(o.To)
	if err != nil {
		return MigrationPlan{}, input.Errorf("the label selector of the new Nodes (--to): %w", err)
	}
	if o.Until != "" && (o.Until != ActionDrain || o.Abort) {
		return MigrationPlan{}, input.Errorf("cannot stop at %q: a migration can stop only at %s, and an abort at no step", o.Until, ActionDrain)
	}
	plan := MigrationPlan{Options: o, Operations: []MigrationOperation{}, Nodes: []OldNode{}}
	for _, pool := range s.Pools {
		if slices.Contains(plan.Pools, pool.Name) {
			return MigrationPlan{}, input.Errorf("the pool %s is named twice", pool.Name)
		}
		plan.Pools = append(plan.Pools, pool.Name)
	}
	if len(s.Pools) == 0 || len(s.Nodes) == 0 {
		return MigrationPlan{}, input.Errorf("a migration needs at least one old pool, and the cluster's Nodes")
	}
	if !o.Abort && (s.Pods == nil || s.Volumes == nil || s.Budgets == nil) {
		return MigrationPlan{}, input.Errorf("a migration needs the snapshot's Pods, Volumes and Budgets; if there are none, give an empty list and not nil")
	}
	s.Unread = s.unknown()
	survey := newSurvey(s, o.Abort)
	findings, phases := survey.findings, abortPhases()
	if survey.coverage.Check(record.WorkloadsCheck); s.Unread[record.WorkloadsUnread] != "" {
		survey.coverage.Skip(record.WorkloadsCheck, s.Unread[record.WorkloadsUnread])
	}
	if !o.Abort {
		phases = migrationPhases()
		findings = slices.Concat(findings, survey.checkPools(), survey.checkEvictions(), survey.checkJobs(), survey.checkFit(to), survey.checkWorkloads(o))
		if o.Until == "" {
			findings = slices.Concat(findings, survey.checkServices(), survey.checkGateways())
		} else {
			phases = phases[:1+slices.IndexFunc(phases, func(ph phase) bool { return ph.action == o.Until })]
		}
	}
	for _, node := range survey.old {
		node.Needs = slices.DeleteFunc(node.Needs, func(action daytwo.Action) bool { return !hasPhase(phases, action) })
		plan.Nodes = append(plan.Nodes, node)
	}
	plan.Scope = survey.scope(phases)
	// All pools go through a phase before any starts the next, so that no pod
	// moves from one old pool to another.
	var steps []daytwo.Step
	for _, phase := range phases {
		for _, pool := range s.Pools {
			if step := phase.step(pool, plan.Nodes, survey.recorded[pool.Name] || !o.Abort && len(pool.Freeze) > 0); step.Description != "" {
				plan.Operations, steps = append(plan.Operations, MigrationOperation{step, pool.Name}), append(steps, step)
			}
		}
	}
	plan.Plan = survey.coverage.Plan(findings, steps, o.Allow)
	return plan, nil
}

func (v *survey) scope(phases []phase) MigrationScope {
	const enoughNodes = 10
	scope := MigrationScope{LaterNodes: true, OtherNodes: []types.UID{}}
	for _, node := range v.others[:min(len(v.others), enoughNodes)] {
		scope.OtherNodes = append(scope.OtherNodes, node.UID)
	}
	for _, pool := range v.Pools {
		changes := slices.DeleteFunc(slices.Clone(pool.Changes), func(c PoolChange) bool { return !hasPhase(phases, c.Action) })
		scope.Pools = append(scope.Pools, ScopedPool{pool.Name, pool.Cluster, pool.UID, changes})
	}
	return scope
}

// phase is one step of a pool: either a call to its cloud, or work on its Nodes.
type phase struct {
	action     daytwo.Action
	cloud      func(Pool) []daytwo.Step
	nodes      string
	disruption daytwo.Disruption
	// forgets says that the phase ends by taking the pool out of the record.
	forgets bool
}

func hasPhase(phases []phase, action daytwo.Action) bool {
	return slices.ContainsFunc(phases, func(ph phase) bool { return ph.action == action })
}

// The taint comes before the cordon: the autoscaler keeps the last schedulable
// Node of a group as its template, and would scale an untainted one up. Nodes leave
// the load balancers after the drain, since until then they may hold a Service's only pods.
func migrationPhases() []phase {
	return []phase{
		{action: ActionFreeze, cloud: func(p Pool) []daytwo.Step { return p.Freeze }},
		{action: ActionTaint, nodes: "add the taint " + MigrationTaint + ":NoSchedule to %s\nrecord each workload's Ready pods in " + record.WorkloadsObject},
		{action: ActionCordon, nodes: "wait for the cluster autoscaler to see the taint, then cordon %s"},
		{action: ActionDrain, nodes: "evict the pods of %s in rounds, and wait for their replacements", disruption: daytwo.Eviction},
		{action: ActionExclude, nodes: "take %s out of the load balancers, with the label " + corev1.LabelNodeExcludeBalancers},
		{action: ActionRemove, cloud: func(p Pool) []daytwo.Step { return p.Remove }},
		{action: ActionDeleteNodes, nodes: "delete the Node object of %s", forgets: true},
	}
}

func abortPhases() []phase {
	return []phase{
		{action: ActionRestore, cloud: func(p Pool) []daytwo.Step { return p.Restore }},
		{action: ActionUncordon, nodes: "remove the migration's taint, cordon and label from %s", forgets: true},
	}
}

// step has no description if nothing is left of the phase.
func (ph phase) step(pool Pool, nodes []OldNode, recorded bool) daytwo.Step {
	step := daytwo.Step{Action: ph.action, Object: pool.object(), Disruption: cmp.Or(ph.disruption, daytwo.NoDisruption)}
	var lines []string
	if ph.cloud != nil {
		for _, part := range ph.cloud(pool) {
			lines = append(lines, cmp.Or(part.Description, string(ph.action)+" it"))
			if finding.Exceeds(part.Disruption, step.Disruption) {
				step.Disruption = part.Disruption
			}
		}
	} else if due := slices.DeleteFunc(slices.Clone(nodes), func(node OldNode) bool {
		return node.Pool != pool.Name || !slices.Contains(node.Needs, ph.action)
	}); len(due) > 0 {
		lines = []string{fmt.Sprintf(ph.nodes, nameNodes(due))}
	}
	if ph.forgets && recorded {
		lines = append(lines, "remove the pool's entry from "+record.WorkloadsObject)
	}
	step.Description = strings.Join(lines, "\n")
	return step
}

func nameNodes(nodes []OldNode) string {
	if len(nodes) == 1 {
		return nodes[0].Name
	}
	return fmt.Sprintf("%s and %d more", nodes[0].Name, len(nodes)-1)
}
