package migrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/progress"
)

// migration is one run of Apply.
type migration struct {
	Migrator
	approved capiimport.MigrationPlan
	// The latest reading of the pools, and the plan made from it.
	pools []capiimport.Pool
	plan  capiimport.MigrationPlan
	// drains counts the drains of each Node.
	drains map[types.UID]int
}

// Apply carries the plan out. It observes and plans again after every step and
// every batch of drained Nodes, which catches Nodes that appear meanwhile and
// stops the evictions if the pods no longer fit.
func (m Migrator) Apply(ctx context.Context, plan capiimport.MigrationPlan) error {
	if err := plan.Err(); err != nil || plan.Empty() {
		return err
	}
	m.Concurrency = max(m.Concurrency, 1)
	m.PollInterval = cmp.Or(m.PollInterval, 5*time.Second)
	m.ScanWait = cmp.Or(m.ScanWait, 20*time.Second)
	m.Progress = progress.Serial(m.Progress)
	run := migration{Migrator: m, approved: plan, drains: map[types.UID]int{}}
	var previous daytwo.Step
	for {
		err := run.replan(ctx)
		if err != nil {
			return err
		}
		if err := progress.Within(run.plan.Plan, plan.Plan); err != nil || run.plan.Empty() {
			return err
		}
		step := run.plan.Steps[0]
		if step == previous { // the cloud's reads lag behind its writes
			previous = daytwo.Step{}
			err = progress.Sleep(ctx, step, m.PollInterval, "the step to show")
		} else {
			previous = step
			err = progress.Do(m.Progress, step, func() error { return run.take(ctx, step) })
		}
		if err != nil {
			return err
		}
	}
}

// replan rides out failed reads, once one has worked.
func (r *migration) replan(ctx context.Context) error {
	step := daytwo.Step{Action: capiimport.ActionWait, Object: r.approved.Steps[0].Object}
	return progress.Wait(ctx, r.Progress, step, r.PollInterval, func(ctx context.Context) ([]string, error) {
		snapshot, err := r.Observe(ctx, r.approved.Pools...)
		if err != nil {
			if r.pools == nil || ctx.Err() != nil || apierrors.IsForbidden(err) || errors.Is(err, daytwo.ErrInvalidInput) {
				return nil, err
			}
			return []string{err.Error()}, nil
		}
		r.pools = snapshot.Pools
		r.plan, err = capiimport.PlanMigration(snapshot, r.approved.Options)
		return settling(r.plan.Findings), err
	})
}

// settling returns the blockers if all are of a kind that time mends: a machine
// has to register, or an evicted pod's successor to be placed and counted.
func settling(findings []daytwo.Finding) (pending []string) {
	for _, f := range findings {
		switch {
		case f.Severity != daytwo.Blocker:
		case f.Code == capiimport.CodeMachineWithoutNode, f.Code == capiimport.CodePodUnplaced, f.Code == capiimport.CodeBudgetForbids:
			pending = append(pending, f.Object+": "+f.Message)
		default:
			return nil
		}
	}
	return pending
}

func (r *migration) take(ctx context.Context, step daytwo.Step) error {
	_, name, _ := strings.Cut(step.Object, "/")
	nodes := r.plan.NodesOf(step)
	switch step.Action {
	case capiimport.ActionFreeze:
		return r.Pools.Freeze(ctx, name)
	case capiimport.ActionTaint:
		return r.editNodes(ctx, nodes, taint)
	case capiimport.ActionCordon:
		if err := progress.Sleep(ctx, step, r.ScanWait, "the autoscaler's next scan"); err != nil {
			return err
		}
		return r.editNodes(ctx, nodes, cordon)
	case capiimport.ActionDrain:
		return r.drainNodes(ctx, nodes[:min(len(nodes), r.Concurrency)])
	case capiimport.ActionRemove:
		return r.Pools.Remove(ctx, name, drained(r.pools[slices.Index(r.plan.Pools, name)], nodes))
	case capiimport.ActionDeleteNodes:
		return r.deleteNodes(ctx, nodes)
	case capiimport.ActionRestore:
		return r.Pools.Restore(ctx, name)
	default:
		return r.editNodes(ctx, nodes, uncordon)
	}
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
