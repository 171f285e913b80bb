package migrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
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

// Apply carries the plan out. It observes and plans again after every step and
// every round of evictions, which catches Nodes that appear meanwhile, stops
// if the pods no longer fit, and waits until each workload is as ready as it
// was. Its error is a [*daytwo.ApplyError].
func (m Migrator) Apply(ctx context.Context, plan capiimport.MigrationPlan) error {
	m.Concurrency = max(m.Concurrency, 1)
	m.PollInterval = cmp.Or(m.PollInterval, 5*time.Second)
	m.ScanWait = cmp.Or(m.ScanWait, 20*time.Second)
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
			if err := r.awaitLoadBalancers(ctx, op.Step, 6*time.Minute, "the load balancers to drop the old Nodes"); err != nil {
				return err
			}
			r.deregistered = true
			continue
		case op.Action == capiimport.ActionDrain && !r.healthChecked && r.shiftsLocalTraffic(op):
			if err := r.awaitLoadBalancers(ctx, op.Step, time.Minute, "the load balancers' health checks to pass on the new Nodes"); err != nil {
				return err
			}
			r.healthChecked = true
			continue
		case op.Action == capiimport.ActionDrain: // each Node has a limit of its own
		case turn == previous: // reads can lag behind writes
			previous = ""
			if err := apply.Sleep(ctx, op.Step, r.PollInterval, "the change to show in the cloud or the cluster"); err != nil {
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

func (r *migration) awaitLoadBalancers(ctx context.Context, step daytwo.Step, byDefault time.Duration, awaited string) error {
	wait := cmp.Or(r.DeregisterWait, byDefault)
	apply.Report(r.Progress, daytwo.Waiting, step, fmt.Sprintf("%s, for %s", awaited, wait))
	return apply.Sleep(ctx, step, wait, awaited)
}

func (r *migration) read(ctx context.Context) (now reading, err error) {
	if now.snapshot, err = r.Observe(ctx, r.approved.Pools...); err != nil {
		return now, err
	} else if err := r.checkRecord(now.snapshot); err != nil {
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
		if pending := passing(now.plan.Findings); len(pending) > 0 {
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
