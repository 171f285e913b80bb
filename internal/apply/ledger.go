package apply

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
)

type stepKey struct {
	action daytwo.Action
	object string
}

func keyOf(step daytwo.Step) stepKey { return stepKey{step.Action, step.Object} }

type standing int

const (
	left standing = iota
	inDoubt
	done
)

// Ledger records each step of a run as done, in doubt or left. Steps are told apart
// by their action and object. Goroutines can share it.
type Ledger struct {
	service Service
	report  daytwo.Progress

	mu        sync.Mutex
	steps     []daytwo.Step
	standings map[stepKey]standing
}

// NewLedger starts with all the approved steps left.
func NewLedger(service Service, report daytwo.Progress, approved []daytwo.Step) *Ledger {
	l := &Ledger{service: service, report: report, standings: make(map[stepKey]standing, len(approved))}
	for _, step := range approved {
		l.set(step, left)
	}
	return l
}

func (l *Ledger) set(step daytwo.Step, s standing) {
	if _, known := l.standings[keyOf(step)]; !known {
		l.steps = append(l.steps, step)
	}
	l.standings[keyOf(step)] = s
}

// Remaining takes the steps of a fresh plan that its binding has passed. Those that
// it no longer has are done, in this run or an earlier one.
func (l *Ledger) Remaining(steps []daytwo.Step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	planned := make(map[stepKey]bool, len(steps))
	for _, step := range steps {
		planned[keyOf(step)] = true
		if l.standings[keyOf(step)] != inDoubt {
			l.set(step, left)
		}
	}
	for key := range l.standings {
		if !planned[key] {
			l.standings[key] = done
		}
	}
}

// Do runs a step, reports its start and its end, records it, and names it in its error.
func (l *Ledger) Do(step daytwo.Step, do func() error) error {
	Report(l.report, daytwo.Started, step, step.Description)
	err := do()
	l.Record(step, err)
	if err != nil {
		Report(l.report, daytwo.Failed, step, "")
		return fmt.Errorf("%s %s: %w", step.Action, step.Object, err)
	}
	Report(l.report, daytwo.Done, step, "")
	return nil
}

// Record notes how a step ended, for an adapter that reports it in its own way.
// A failed step is in doubt unless it is known to have been refused.
func (l *Ledger) Record(step daytwo.Step, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reply, _ := l.service.reply(err)
	switch {
	case err == nil:
		l.set(step, done)
	case l.standings[keyOf(step)] != inDoubt && (reply.Status/100 == 4 && reply.Status != http.StatusRequestTimeout ||
		errors.Is(err, daytwo.ErrBlocked) || errors.Is(err, daytwo.ErrPlanChanged) || errors.Is(err, daytwo.ErrInvalidInput)):
		l.set(step, left)
	default:
		l.set(step, inDoubt)
	}
}

// Begun returns the objects on which that action is done or in doubt.
func (l *Ledger) Begun(action daytwo.Action) (objects []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, step := range l.steps {
		if step.Action == action && l.standings[keyOf(step)] != left {
			objects = append(objects, step.Object)
		}
	}
	return objects
}

// Aftermath is what an adapter adds to the error of a failed run: the fields of that
// name in [daytwo.ApplyError]. Resume has a default.
type Aftermath struct {
	LeftBehind   []string
	Resume, Undo string
}

// Close returns nil for nil, and otherwise err as a [*daytwo.ApplyError].
func (l *Ledger) Close(err error, after Aftermath) error {
	if err == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	lists := [...][]daytwo.Step{left: {}, inDoubt: {}, done: {}}
	for _, step := range l.steps {
		s := l.standings[keyOf(step)]
		lists[s] = append(lists[s], step)
	}
	resume := "apply the same plan again, or run the same command: progress is read from the live system"
	if errors.Is(err, daytwo.ErrPlanChanged) || errors.Is(err, daytwo.ErrBlocked) {
		resume = "make a new plan, review it and apply it: it starts from where this one stopped"
	}
	return &daytwo.ApplyError{
		Err: secret.Error(err), Done: lists[done], InDoubt: lists[inDoubt], Left: lists[left],
		LeftBehind: append([]string{}, after.LeftBehind...), Resume: cmp.Or(after.Resume, resume), Undo: after.Undo,
	}
}
