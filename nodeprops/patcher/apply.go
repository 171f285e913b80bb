package patcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/progress"
	"github.com/daytwo/daytwo/nodeprops"
)

// Apply carries out a plan. It reads and plans again, sends one patch for each
// Node, locked to the version that it read, and repeats until none of the plan's
// objects has anything left to change, as the replies or a new read show. It never
// creates a Node. One object's failure does not stop the others.
func (p Patcher) Apply(ctx context.Context, plan nodeprops.SyncPlan) error {
	if err := plan.Err(); err != nil || plan.Empty() {
		return err
	}
	snapshot, fresh, err := p.plan(ctx, plan.Options)
	if err != nil {
		return err
	}
	return p.converge(ctx, plan, snapshot, fresh)
}

// Sync observes, plans and applies, for a caller who does not review plans. It
// returns the plan, also if applying it fails. It names the pods that a taint
// evicts, but not those of a taint that is left out: [Patcher.Observe] reads them.
func (p Patcher) Sync(ctx context.Context, o nodeprops.SyncOptions) (nodeprops.SyncPlan, error) {
	snapshot, plan, err := p.plan(ctx, o)
	if err != nil {
		return nodeprops.SyncPlan{}, err
	}
	var evicting []string
	for _, step := range plan.Steps {
		if step.Disruption == daytwo.Eviction {
			evicting = append(evicting, strings.TrimPrefix(step.Object, "Node/"))
		}
	}
	if len(evicting) > 0 {
		if err := p.readPods(ctx, &snapshot, evicting); err != nil {
			return plan, err
		}
		if plan, err = nodeprops.PlanSync(snapshot, o); err != nil {
			return plan, err
		}
	}
	return plan, p.converge(ctx, plan, snapshot, plan)
}

const (
	// mostConflicts is generous: a kubelet's status updates conflict too.
	mostConflicts = 30
	// mostWrites lets one racing writer undo ours before we call it a fight.
	mostWrites = 3
)

// attempts is what has happened to one object in this run.
type attempts struct {
	conflicts, writes int
	// spent is a resourceVersion known to be outdated, which a cache may still serve.
	spent string
	err   error
}

func (p Patcher) converge(ctx context.Context, approved nodeprops.SyncPlan, snapshot nodeprops.Snapshot,
	fresh nodeprops.SyncPlan,
) error {
	p.Progress = progress.Serial(p.Progress)
	// Objects outside the approved plan wait for the next, which keeps its cap.
	tried := map[string]*attempts{}
	for _, step := range approved.Steps {
		tried[step.Object] = &attempts{}
	}
	for idle := 0; ; {
		if err := cmp.Or(progress.Within(fresh.Plan, approved.Plan), sameConfirmedNodes(approved, fresh)); err != nil {
			return err
		}
		writes := slices.DeleteFunc(p.writes(snapshot, fresh), func(w write) bool {
			return tried[w.step.Object] == nil || tried[w.step.Object].err != nil
		})
		landed, settled := p.send(ctx, writes, tried)
		if settled == len(writes) {
			return failures(approved, tried)
		}
		if idle++; landed {
			idle = 0
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait.Jitter(time.Duration(idle*idle)*time.Millisecond, 1)):
		}
		var err error
		if snapshot, fresh, err = p.plan(ctx, approved.Options); err != nil {
			return errors.Join(failures(approved, tried), err)
		}
	}
}

// send makes the writes. It reports whether any landed, and how many need no
// further look.
func (p Patcher) send(ctx context.Context, writes []write, tried map[string]*attempts) (bool, int) {
	var group errgroup.Group
	var anyLanded atomic.Bool
	var count atomic.Int64
	group.SetLimit(cmp.Or(max(p.Concurrency, 0), 16))
	for _, w := range writes {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			landed, settled := p.attempt(ctx, w, tried[w.step.Object])
			if landed {
				anyLanded.Store(true)
			}
			if settled {
				count.Add(1)
			}
			return nil
		})
	}
	_ = group.Wait() // errors are kept by object
	return anyLanded.Load(), int(count.Load())
}

var errOutdated = errors.New("what was read is outdated")

func (p Patcher) attempt(ctx context.Context, w write, a *attempts) (landed, settled bool) {
	report := func(phase daytwo.Phase, message string) {
		p.Progress(daytwo.Event{Phase: phase, Action: w.step.Action, Object: w.step.Object, Message: message})
	}
	if a.conflicts+a.writes == 0 {
		report(daytwo.Started, "")
	}
	var err error
	switch {
	case a.spent == w.version && w.version != "":
		err = errOutdated
	case a.writes == mostWrites:
		err = errors.New("the change does not last; a webhook or another controller undoes it")
	default:
		settled, err = w.do(ctx)
	}
	a.spent = w.version
	outdated := errors.Is(err, errOutdated) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err)
	switch {
	case err == nil:
		a.writes++
		report(daytwo.Done, w.step.Description)
	case outdated && a.conflicts < mostConflicts:
		a.conflicts++
		if apierrors.IsNotFound(err) {
			report(daytwo.Skipped, "it is gone")
		} else if !errors.Is(err, errOutdated) {
			report(daytwo.Waiting, "it has changed, and is read again")
		}
	default:
		a.err = fmt.Errorf("%s %s: %w", w.step.Action, w.step.Object, err)
		report(daytwo.Failed, err.Error())
	}
	return err == nil, settled
}

// failures returns the first few errors, in the order of the plan.
func failures(approved nodeprops.SyncPlan, tried map[string]*attempts) error {
	const mostShown = 5
	var errs []error
	for _, step := range approved.Steps {
		if err := tried[step.Object].err; err != nil && !slices.Contains(errs[max(0, len(errs)-1):], err) {
			errs = append(errs, err)
		}
	}
	if more := len(errs) - mostShown; more > 0 {
		errs = append(errs[:mostShown], fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// sameConfirmedNodes keeps a confirmation from passing to a Node's namesake.
func sameConfirmedNodes(approved, fresh nodeprops.SyncPlan) error {
	for _, name := range approved.Options.Confirm {
		named := func(n nodeprops.NodePlan) bool { return n.Name == name }
		was, now := slices.IndexFunc(approved.Nodes, named), slices.IndexFunc(fresh.Nodes, named)
		if was >= 0 && now >= 0 && approved.Nodes[was].UID != fresh.Nodes[now].UID {
			return fmt.Errorf("%w: Node %s was created again after it was confirmed", daytwo.ErrPlanChanged, name)
		}
	}
	return nil
}
