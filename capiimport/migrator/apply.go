package migrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/poolchange"
	"github.com/daytwo/daytwo/internal/apply"
)

// migration is one run of Apply.
type migration struct {
	Migrator
	binding
	ledger *apply.Ledger
	limit  apply.Limit
	// first holds the Node of each pool with which this run began to drain.
	first map[string]string
	// deregistered is set once this run has given the load balancers their time.
	deregistered bool
	// healthChecked is set once they have had that time to find the pods that moved last.
	healthChecked bool
	// unstored is the record of readiness, if the run may not write it to the cluster.
	unstored *string
	// latest is the last reading, and begun the operation taken since, if any.
	latest reading
	begun  *capiimport.MigrationOperation
}

// reading is the pools and the cluster at one time, and the plan made from them.
type reading struct {
	snapshot capiimport.MigrationSnapshot
	plan     capiimport.MigrationPlan
}

// Apply carries the plan out. It observes and plans again after every step and
// every round of evictions, which catches Nodes that appear meanwhile, stops
// if the pods no longer fit, and waits until each workload is as ready as it
// was. Its error is a [*daytwo.ApplyError].
func (m Migrator) Apply(ctx context.Context, plan capiimport.MigrationPlan) error {
	m.Concurrency = max(m.Concurrency, 1)
	m.PollInterval = cmp.Or(m.PollInterval, 5*time.Second)
	m.ScanWait = cmp.Or(m.ScanWait, 20*time.Second)
	m.DeregisterWait = cmp.Or(m.DeregisterWait, time.Minute)
	m.Progress = apply.Serial(m.Progress)
	r := &migration{Migrator: m, binding: newBinding(plan), ledger: apply.NewLedger(cluster, m.Progress, plan.Steps), first: map[string]string{}}
	err := plan.Err()
	if err == nil && !plan.Empty() {
		err = r.run(ctx)
	}
	if err == nil {
		return nil
	}
	return r.ledger.Close(err, r.aftermath(ctx))
}

func (r *migration) run(ctx context.Context) error {
	var previous string
	for {
		if err := r.replan(ctx); err != nil || r.latest.plan.Empty() {
			return err
		}
		op := r.latest.next()
		state, err := r.latest.state(op), error(nil)
		switch turn := fmt.Sprint(op, state); {
		case op.Action == capiimport.ActionRemove && !r.deregistered && r.latest.leavingLoadBalancers():
			// A resumed run waits again, since it cannot tell how long the last one did.
			if err := r.awaitLoadBalancers(ctx, op.Step, "the load balancers to drop the old Nodes"); err != nil {
				return err
			}
			r.deregistered = true
			continue
		case op.Action == capiimport.ActionDrain && !r.healthChecked && r.shiftsLocalTraffic(op):
			if err := r.awaitLoadBalancers(ctx, op.Step, "the load balancers' health checks to pass on the new Nodes"); err != nil {
				return err
			}
			r.healthChecked = true
			continue
		case op.Action == capiimport.ActionDrain: // each Node has a limit of its own
		case turn == previous: // reads can lag behind writes
			previous = ""
			if err := apply.Sleep(ctx, op.Step, r.PollInterval, "the step to show"); err != nil {
				return err
			}
			continue
		default:
			previous, err = turn, r.limit.Write(op.Step, state)
		}
		if err == nil {
			r.begun = &op
			err = r.ledger.Do(op.Step, func() error { return r.take(ctx, op) })
		}
		if err != nil {
			return err
		}
	}
}

func (r *migration) awaitLoadBalancers(ctx context.Context, step daytwo.Step, awaited string) error {
	apply.Report(r.Progress, daytwo.Waiting, step, fmt.Sprintf("%s, for %s", awaited, r.DeregisterWait))
	return apply.Sleep(ctx, step, r.DeregisterWait, awaited)
}

func (r *migration) read(ctx context.Context) (now reading, err error) {
	if now.snapshot, err = r.Observe(ctx, r.approved.Pools...); err != nil {
		return now, err
	}
	if r.unstored != nil {
		now.snapshot.Record = *r.unstored
	}
	now.plan, err = capiimport.PlanMigration(now.snapshot, r.approved.Options)
	return now, err
}

// replan reads until the approved plan can go on. It rides out failed reads, once
// one has worked.
func (r *migration) replan(ctx context.Context) error {
	look := func(ctx context.Context) ([]string, error) {
		now, err := r.read(ctx)
		if err != nil {
			return nil, err
		}
		r.latest, r.begun = now, nil
		r.healthChecked = r.healthChecked && len(now.recovering()) == 0
		if busy := now.busy(); len(busy) > 0 {
			return busy, nil
		}
		if err := r.check(now); err != nil {
			return nil, err
		}
		r.ledger.Remaining(now.plan.Steps)
		if pending := settling(now.plan.Findings); len(pending) > 0 {
			return append(pending, now.recovering()...), nil
		}
		if err := now.plan.Err(); err != nil {
			return nil, err
		}
		return now.recovering(), nil
	}
	if r.latest.plan.Pools == nil {
		if pending, err := look(ctx); err != nil || len(pending) == 0 {
			return err
		}
	}
	return r.waiter().Wait(ctx, daytwo.Step{Action: capiimport.ActionWait, Object: r.approved.Steps[0].Object}, look)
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
		return []string{"the cloud's operation on " + ops[0].Object}
	}
	return nil
}

// recovering names the workloads that the next eviction or removal has to wait for.
func (now reading) recovering() (pending []string) {
	for _, f := range now.plan.Findings {
		if f.Code == capiimport.CodeWorkloadNotReady && f.Severity == daytwo.Warning && !f.Accepted {
			pending = append(pending, fmt.Sprintf("%s: %s To go on without it, run again with --allow %s=%[1]s", f.Object, f.Message, f.Code))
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

// settling returns the blockers if all are of a kind that time mends: a machine
// has to register, or an evicted pod's successor to be placed and counted.
func settling(findings []daytwo.Finding) (pending []string) {
	for _, f := range findings {
		switch {
		case f.Severity != daytwo.Blocker:
		case f.Code == capiimport.CodeMachineWithoutNode, f.Code == capiimport.CodePodUnplaced,
			f.Code == capiimport.CodeBudgetForbids, f.Code == capiimport.CodeWorkloadNotReady, f.Code == capiimport.CodeNoLoadBalancerTarget,
			f.Code == capiimport.CodeServiceUnserved:
			pending = append(pending, f.Object+": "+f.Message)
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
		parts = append(parts, fmt.Sprintf("%d Nodes still need it, such as %s", len(nodes), nodes[0].Name))
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), op.Description)
}

func (r *migration) take(ctx context.Context, op capiimport.MigrationOperation) error {
	nodes := r.latest.nodes(op)
	if prepares(op.Action) {
		if err := r.noteReadiness(ctx, op, nodes); err != nil {
			return err
		}
	}
	switch op.Action {
	case capiimport.ActionFreeze:
		return r.Pools.Freeze(ctx, op.Pool)
	case capiimport.ActionTaint:
		return r.editNodes(ctx, op.Action, nodes, taint)
	case capiimport.ActionCordon:
		if err := apply.Sleep(ctx, op.Step, r.ScanWait, "the autoscaler's next scan"); err != nil {
			return err
		}
		return r.editNodes(ctx, op.Action, nodes, cordon)
	case capiimport.ActionDrain:
		r.healthChecked = false
		return r.drainNodes(ctx, op, nodes)
	case capiimport.ActionExclude:
		r.deregistered = false
		return r.editNodes(ctx, op.Action, nodes, exclude)
	case capiimport.ActionRemove:
		r.removed[op.Pool] = true
		return r.Pools.Remove(ctx, op.Pool, drained(r.latest.pool(op.Pool), nodes))
	case capiimport.ActionDeleteNodes:
		if len(nodes) > 0 { // the record stays for one more reading, which waits for the pods that ended with their machines
			return r.eachNode(ctx, op.Action, nodes, r.deleteNode)
		}
	case capiimport.ActionRestore:
		return r.Pools.Restore(ctx, op.Pool)
	default:
		if err := r.editNodes(ctx, op.Action, nodes, uncordon); err != nil {
			return err
		}
	}
	return r.forget(ctx, op)
}

// drained names a pool's machines once no drain is left. A machine without a
// Node got this far only because that risk was accepted.
func drained(pool capiimport.Pool, nodes []capiimport.OldNode) []string {
	ids := slices.Clone(pool.ProviderIDs)
	for _, node := range nodes {
		if !node.Dead { // or it may have no machine, and stand for one that came later
			ids = append(ids, node.ProviderID)
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	for len(ids) < pool.Size {
		ids = append(ids, fmt.Sprint("unregistered:///", len(ids)))
	}
	return ids
}
