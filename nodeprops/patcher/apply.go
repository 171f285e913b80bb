package patcher

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/nodeprops"
)

// A webhook that is down gives a 500 for its Nodes, which must not hold up the next run.
var kubernetes = apply.Service{Exceptions: []apply.Exception{{Status: http.StatusInternalServerError, Tries: 3}}}

// Apply carries out a plan, or what is left of it. It reads and plans again, and stops
// with [daytwo.ErrPlanChanged] unless the plan's objects need just the changes that it
// shows. Other objects are left alone: if they need changes, the last events of the run
// name them as skipped. Each Node gets one patch, locked to the version that
// was read, and is read again after a conflict. It never creates a Node. One object's
// failure does not stop the others. Any error is a [*daytwo.ApplyError].
func (p Patcher) Apply(ctx context.Context, plan nodeprops.SyncPlan) error {
	r := p.start(plan)
	if err := plan.Err(); err != nil || plan.Empty() {
		return r.close(err)
	} else if err := r.replan(ctx); err != nil { // a server that has never answered is not waited for
		return r.close(err)
	}
	return r.close(r.converge(ctx))
}

// Sync observes, plans and applies, for a caller who does not review plans. It
// returns the plan, also if applying it fails. It names the pods that a taint
// evicts, but not those of a taint that is left out: [Patcher.Observe] reads them.
func (p Patcher) Sync(ctx context.Context, o nodeprops.SyncOptions) (nodeprops.SyncPlan, error) {
	var plan nodeprops.SyncPlan
	var evicts bool
	read, err := p.read(ctx, o.Cluster)
	if err == nil {
		plan, evicts, err = p.readPods(ctx, &read, o, false)
	}
	if err == nil && evicts {
		plan, err = nodeprops.PlanSync(read.snapshot, o)
	}
	r := p.start(plan)
	if err = cmp.Or(err, plan.Err()); err == nil && !plan.Empty() {
		r.read, r.fresh = &read, plan
		err = r.converge(ctx)
		plan.Findings = append(plan.Findings, r.later...)
	}
	// Nobody may be there to see that the plan has left something out for a moment's failure.
	passing := slices.DeleteFunc(slices.Clone(read.failures), func(err error) bool { return !kubernetes.Passes(err) })
	return plan, r.close(errors.Join(err, errors.Join(passing...)))
}
