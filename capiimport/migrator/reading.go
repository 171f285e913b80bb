package migrator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/poolchange"
	"github.com/daytwo/daytwo/internal/terminal"
)

// reading is the pools and the cluster at one time, and the plan made from them.
type reading struct {
	snapshot capiimport.MigrationSnapshot
	plan     capiimport.MigrationPlan
}

// next is the plan's first operation, except that every pool's Nodes are deleted before any pool's record.
func (now reading) next() capiimport.MigrationOperation {
	ops := now.plan.Operations
	if ops[0].Action != capiimport.ActionDeleteNodes {
		return ops[0]
	}
	return ops[max(0, slices.IndexFunc(ops, func(op capiimport.MigrationOperation) bool { return len(now.nodes(op)) > 0 }))]
}

// busy names the cloud's operation that the next write to a pool has to wait for.
func (now reading) busy() []string {
	if ops := now.plan.Operations; len(ops) > 0 && inCloud(ops[0].Action) && now.pool(ops[0].Pool).Busy {
		return []string{"the cloud's operation on " + ops[0].Object + " to finish, which can take minutes"}
	}
	return nil
}

// recovering names the workloads that the next eviction or removal has to wait for.
func (now reading) recovering() (pending []string) {
	for _, f := range now.plan.Findings {
		if f.Code == capiimport.CodeWorkloadNotReady && f.Severity == daytwo.Warning && !f.Accepted {
			pending = append(pending, f.Message+" To go on without it, run again with: "+terminal.Command("--allow", string(f.Code)+"="+f.Object))
		}
	}
	if ops := now.plan.Operations; len(ops) > 0 && prepares(ops[0].Action) {
		return nil
	}
	return pending
}

// leavingLoadBalancers reports whether a migration has excluded a Node from them.
func (now reading) leavingLoadBalancers() bool {
	return slices.ContainsFunc(now.snapshot.Nodes, excludedByUs)
}

// prepares reports whether the action comes before any eviction.
func prepares(action daytwo.Action) bool {
	return action == capiimport.ActionFreeze || action == capiimport.ActionTaint || action == capiimport.ActionCordon
}

func inCloud(action daytwo.Action) bool {
	return action == capiimport.ActionFreeze || action == capiimport.ActionRemove || action == capiimport.ActionRestore
}

// passing returns the blockers if all are of a kind that passes with time: a machine
// has to register, or an evicted pod's successor to be placed and counted.
func passing(findings []daytwo.Finding) (pending []string) {
	for _, f := range findings {
		switch {
		case f.Severity != daytwo.Blocker:
		case f.Code == capiimport.CodeMachineWithoutNode, f.Code == capiimport.CodePodUnplaced,
			f.Code == capiimport.CodeBudgetForbids, f.Code == capiimport.CodeWorkloadNotReady, f.Code == capiimport.CodeNoLoadBalancerTarget,
			f.Code == capiimport.CodeServiceUnserved:
			pending = append(pending, f.Message)
		default:
			return nil
		}
	}
	return pending
}

func (now reading) pool(name string) capiimport.Pool {
	if i := slices.Index(now.plan.Pools, name); i >= 0 {
		return now.snapshot.Pools[i]
	}
	return capiimport.Pool{Name: name, Gone: true}
}

// nodes returns the Nodes that an operation concerns.
func (now reading) nodes(op capiimport.MigrationOperation) []capiimport.OldNode {
	return slices.DeleteFunc(slices.Clone(now.plan.Nodes), func(node capiimport.OldNode) bool {
		return node.Pool != op.Pool || !slices.Contains(node.Needs, op.Action)
	})
}

// state sums up what an operation is to change.
func (now reading) state(op capiimport.MigrationOperation) string {
	parts := []string{poolchange.State(now.pool(op.Pool), op.Action)}
	if nodes := now.nodes(op); len(nodes) > 0 {
		parts = append(parts, fmt.Sprintf("Nodes that still need this step: %d, such as %s", len(nodes), nodes[0].Name))
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), op.Description)
}
