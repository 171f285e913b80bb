package mover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/progress"
)

// maxAttempts ends a fight with another writer over one step.
const maxAttempts = 10

// job carries out one cluster's plan. It keeps no place in that plan: it
// observes, plans again and takes the first step, until there is none.
type job struct {
	Mover
	namespace, name string
	approved        daytwo.Plan
	// target is the Machine to pin, if any, and owner is recorded with it.
	target, owner string
	replan        func(initnode.Snapshot) (plan daytwo.Plan, pending []string, err error)

	started  bool
	attempts map[daytwo.Step]int
	reported daytwo.Step
}

func (j *job) object() string { return daytwo.ObjectName("Cluster", j.namespace, j.name) }

// finish advances the job until nothing is left.
func (j *job) finish(ctx context.Context) error {
	wait := daytwo.Step{Action: initnode.ActionWait, Object: j.object()}
	return progress.Wait(ctx, j.Progress, wait, cmp.Or(j.PollInterval, 5*time.Second), j.advance)
}

// advance makes the writes that are due and returns what Rancher has yet to do.
func (j *job) advance(ctx context.Context) ([]string, error) {
	if err := j.approved.Err(); err != nil {
		return nil, err
	}
	for doubted := false; ; {
		s, err := j.Observe(ctx, types.NamespacedName{Namespace: j.namespace, Name: j.name})
		if err != nil && j.started && ctx.Err() == nil && !lasting(err) {
			return []string{"an answer: " + err.Error()}, nil
		} else if err != nil {
			return nil, err
		}
		write, pending, err := j.next(s)
		// A snapshot is many reads. With Rancher's writes between them it can show what
		// never was, such as two marks, so it takes two in a row to end the job.
		if doubted = err != nil && !doubted; doubted {
			continue
		}
		if err != nil || write == nil {
			return pending, err
		}
		if err := j.attempt(ctx, s, *write); err != nil {
			return nil, err
		}
	}
}

// next plans again. It returns the write that is due, or else what is awaited.
func (j *job) next(s initnode.Snapshot) (write *daytwo.Step, pending []string, err error) {
	if _, found := machineNamed(s, j.target); !found && j.target != "" {
		return nil, nil, fmt.Errorf("%w: %s has lost the target %s; repair it if it is pinned",
			daytwo.ErrPlanChanged, j.object(), j.target)
	}
	fresh, pending, err := j.replan(s)
	if err != nil || fresh.Empty() {
		return nil, nil, cmp.Or(err, fresh.Err())
	}
	// Once Rancher is rolling, stopping would only leave the pin behind. So the
	// plan is checked at the start and before each write, but not while waiting.
	first := fresh.Steps[0]
	waiting := first.Action == initnode.ActionWait || first.Action == initnode.ActionRestart
	if err := progress.Within(fresh, j.approved); err != nil && (!waiting || !j.started) {
		return nil, nil, err
	}
	j.started = true
	if waiting {
		return nil, slices.Concat(pending, blockers(fresh)), nil
	}
	return &first, nil, nil
}

// attempt makes one write. A conflict is no error: the caller looks again.
func (j *job) attempt(ctx context.Context, s initnode.Snapshot, step daytwo.Step) error {
	if j.attempts == nil {
		j.attempts = map[daytwo.Step]int{}
	}
	if j.attempts[step]++; j.attempts[step] > maxAttempts {
		return fmt.Errorf("%s %s: tried %d times, but another writer keeps changing it",
			step.Action, step.Object, maxAttempts)
	}
	event := daytwo.Event{Phase: daytwo.Done, Action: step.Action, Object: step.Object, Message: step.Description}
	switch err := j.write(ctx, s, step); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return nil
	case err != nil:
		event.Phase = daytwo.Failed
		progress.Report(j.Progress, event)
		return fmt.Errorf("%s %s: %w", step.Action, step.Object, err)
	case step.Action == initnode.ActionUnlabel && step == j.reported:
		return nil // its second write
	default:
		j.reported = step
		progress.Report(j.Progress, event)
		return nil
	}
}

// lasting tells the read errors that waiting will not mend.
func lasting(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) ||
		errors.Is(err, daytwo.ErrInvalidInput)
}

// blockers words what has come in the way since the job started.
func blockers(plan daytwo.Plan) []string {
	var all []string
	for _, f := range plan.Findings {
		if f.Severity == daytwo.Blocker {
			all = append(all, fmt.Sprintf("%s on %s", f.Code, f.Object))
		}
	}
	return all
}

func machineNamed(s initnode.Snapshot, name string) (initnode.Machine, bool) {
	if i := slices.IndexFunc(s.Machines, func(m initnode.Machine) bool { return m.Name == name }); i >= 0 {
		return s.Machines[i], true
	}
	return initnode.Machine{}, false
}
