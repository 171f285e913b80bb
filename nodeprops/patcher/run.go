package patcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

// run is the state of one apply.
type run struct {
	Patcher
	binding binding
	ledger  *apply.Ledger
	limit   apply.Limit
	objects map[string]*object
	// read and fresh are what the next round works from. It reads again if there is none.
	read  *reading
	fresh nodeprops.SyncPlan
	// beyond holds what the last read showed to be due outside the approved plan.
	beyond []daytwo.Step
	// later holds the warnings of later reads. The run may write over their cause, such as a forged annotation.
	later []daytwo.Finding
}

// object is how far the run has got with one of the plan's objects.
type object struct {
	step daytwo.Step
	// spent is a resourceVersion known to be outdated, which a cache may still serve.
	spent string
	// err is that of the last write. It is final if the object has failed.
	err                      error
	started, settled, failed bool
}

func (p Patcher) start(approved nodeprops.SyncPlan) *run {
	p.Progress = apply.Serial(p.Progress)
	r := &run{Patcher: p, binding: bind(approved), objects: make(map[string]*object, len(approved.Steps))}
	steps := make([]daytwo.Step, 0, len(approved.Steps))
	for _, step := range approved.Steps {
		if o := r.objects[step.Object]; o != nil { // the ConfigMap's records go in one write
			o.step.Description += "; " + step.Description
		} else {
			r.objects[step.Object], steps = &object{step: step}, append(steps, step)
		}
	}
	for i := range steps {
		steps[i] = r.objects[steps[i].Object].step
	}
	r.ledger = apply.NewLedger(kubernetes, p.Progress, steps)
	return r
}

func (r *run) settled(name string) bool {
	o := r.objects[name]
	return o != nil && o.settled
}

func (r *run) replan(ctx context.Context) error {
	o := r.binding.plan.Options
	read, err := r.Patcher.read(ctx, o.Cluster)
	if err != nil {
		return err
	}
	if read.snapshot.ReadAt.After(o.Now) {
		o.Now = read.snapshot.ReadAt
	}
	// The approved Nodes are within the cap, and the binding names one that is gone.
	o.MaxNodes, o.Confirm = 0, slices.DeleteFunc(slices.Clone(o.Confirm), func(name string) bool {
		return !slices.ContainsFunc(read.snapshot.Nodes, func(n corev1.Node) bool { return n.Name == name })
	})
	if r.fresh, err = nodeprops.PlanSync(read.snapshot, o); err == nil {
		r.read = &read
	}
	known := map[[2]string]bool{}
	for _, f := range slices.Concat(r.binding.plan.Findings, r.later) {
		known[[2]string{string(f.Code), f.Object}] = true
	}
	for _, f := range r.fresh.Findings {
		if f.Severity == daytwo.Warning && r.objects[f.Object] != nil && !known[[2]string{string(f.Code), f.Object}] {
			r.later = append(r.later, f)
		}
	}
	return err
}

// converge makes rounds until each object is done or has failed.
func (r *run) converge(ctx context.Context) error {
	whole := daytwo.Step{Action: nodeprops.ActionUpdate, Object: nodeObject("*")}
	waiter := apply.Waiter{Service: kubernetes, Interval: cmp.Or(r.retryInterval, time.Second/2), Progress: r.Progress}
	return waiter.Wait(ctx, whole, func(ctx context.Context) ([]string, error) {
		// A conflict or a cache that lags is worth milliseconds, not the waiter's interval.
		for rounds := 0; ; rounds++ {
			if again, err := r.round(ctx); err != nil || !again {
				return nil, err
			}
			pause := wait.Jitter(time.Duration(rounds*rounds)*time.Millisecond, 1)
			if err := apply.Sleep(ctx, whole, pause, "a fresh read"); err != nil {
				return nil, err
			}
		}
	})
}

// round compares a fresh plan with the approved one and makes its writes. It reports
// whether any object needs another look.
func (r *run) round(ctx context.Context) (again bool, err error) {
	if r.read == nil {
		if err := r.replan(ctx); err != nil {
			return false, err
		}
	}
	live, failures := index(r.read.snapshot), r.read.failures
	plan, beyond := r.binding.narrow(r.fresh, live, r.settled)
	r.read, r.beyond = nil, beyond
	effects := r.binding.effects(plan)
	if err := r.binding.check(plan, effects, live, r.settled); err != nil {
		return false, errors.Join(append(failures, err)...) // a failed read may be the cause, and may pass
	}
	r.account(effects)
	for _, o := range r.send(ctx, r.writes(live, plan)) {
		if again = again || !o.settled && !o.failed; !o.failed {
			err = cmp.Or(err, o.err)
		}
	}
	return again, cmp.Or(ctx.Err(), err)
}

// account notes what is left to do.
func (r *run) account(effects []apply.Effect) {
	due := make(map[string]bool, len(r.objects))
	for _, e := range effects {
		due[e.Object] = true
	}
	left := make([]daytwo.Step, 0, len(due))
	for name, o := range r.objects {
		if due[name] {
			left = append(left, o.step)
		} else {
			o.err = nil // a write whose reply was lost has landed
		}
	}
	r.ledger.Remaining(left)
}

// send makes the writes on objects that have not failed, and returns those objects.
func (r *run) send(ctx context.Context, writes []write) (tried []*object) {
	// Workers that stay keep their grown stacks, which a goroutine for each write would not.
	var workers sync.WaitGroup
	queue := make(chan write, len(writes))
	for _, w := range writes {
		if o := r.objects[w.object]; o != nil && !o.failed {
			tried = append(tried, o)
			queue <- w
		}
	}
	close(queue)
	for range min(cmp.Or(max(r.Concurrency, 0), 16), len(tried)) {
		workers.Go(func() {
			for w := range queue {
				r.attempt(ctx, w, r.objects[w.object])
			}
		})
	}
	workers.Wait()
	return tried
}

var errUnverified = errors.New("the write was accepted, but has not been read back yet")

func (r *run) attempt(ctx context.Context, w write, o *object) {
	if ctx.Err() != nil { // it has ended while this write waited for its turn
		return
	}
	accepted := "the server accepts the write" + w.of
	if !o.started {
		o.started = true
		apply.Report(r.Progress, daytwo.Started, o.step, "")
	}
	if w.version != "" && w.version == o.spent {
		r.fail(o, r.limit.Conflict(o.step, "not sent"))
		return
	}
	if r.fail(o, r.limit.Write(o.step, accepted)); o.failed {
		return
	}
	settled, err := w.do(ctx)
	if err == nil && !settled {
		r.ledger.Record(o.step, errUnverified)
	} else {
		r.ledger.Record(o.step, err)
	}
	switch {
	case err == nil:
		o.spent, o.settled, o.err = w.version, settled, nil
		apply.Report(r.Progress, daytwo.Done, o.step, o.step.Description)
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err):
		o.spent, o.err = w.version, nil
		apply.Report(r.Progress, daytwo.Waiting, o.step, "someone else has changed it meanwhile, so it is read again")
		r.fail(o, r.limit.Conflict(o.step, accepted))
	default:
		o.err = fmt.Errorf("%s %s: %w", o.step.Action, o.step.Object, err)
		if !kubernetes.Passes(err) || r.limit.Conflict(o.step, accepted) != nil {
			r.fail(o, o.err)
		}
	}
}

func (r *run) fail(o *object, err error) {
	if err != nil {
		o.err, o.failed = err, true
		apply.Report(r.Progress, daytwo.Failed, o.step, err.Error())
	}
}

// close joins why the run ended with the first few errors of its objects.
func (r *run) close(ended error) error {
	const mostShown = 5
	for _, step := range r.beyond {
		apply.Report(r.Progress, daytwo.Skipped, step, "it needs changes that the approved plan does not show, and is left for the next plan")
	}
	var errs []error
	for _, step := range r.binding.plan.Steps {
		o := r.objects[step.Object]
		if o.err != nil && !o.failed {
			r.fail(o, o.err)
		}
		if o.err != nil && !errors.Is(ended, o.err) {
			errs, o.err = append(errs, o.err), nil
		}
	}
	if more := len(errs) - mostShown; more > 0 {
		errs = append(errs[:mostShown], fmt.Errorf("and %d more", more))
	}
	err := errors.Join(append(errs, ended)...)
	if err == nil {
		return nil
	}
	var undo []string
	if len(r.ledger.Begun(nodeprops.ActionUpdate)) > 0 {
		undo = append(undo, "apply the earlier rules, or a file with \"rules: []\", which removes what the rules set and puts back the values that they overwrote")
	}
	for _, machine := range r.ledger.Begun(nodeprops.ActionRemediate) {
		undo = append(undo, "remove the annotation "+kube.RemediateAnnotation+" from "+machine+", if it is not being deleted yet")
	}
	return r.ledger.Close(err, apply.Aftermath{Undo: strings.Join(undo, "; ")})
}
