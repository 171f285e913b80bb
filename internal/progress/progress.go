// Package progress is how adapters report their steps and wait.
package progress

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// Serial returns a callback that goroutines can share.
func Serial(report daytwo.Progress) daytwo.Progress {
	var mu sync.Mutex
	return func(e daytwo.Event) {
		mu.Lock()
		defer mu.Unlock()
		Report(report, e)
	}
}

// Do runs a step, reports its start and its end, and names it in its error.
func Do(report daytwo.Progress, step daytwo.Step, do func() error) error {
	Report(report, event(daytwo.Started, step, step.Description))
	if err := do(); err != nil {
		Report(report, event(daytwo.Failed, step, ""))
		return fmt.Errorf("%s %s: %w", step.Action, step.Object, err)
	}
	Report(report, event(daytwo.Done, step, ""))
	return nil
}

// Wait calls check, at once and then every interval, until nothing is pending
// or check fails. It reports each change in what is pending. If ctx ends first,
// the error is a [*daytwo.WaitError].
func Wait(ctx context.Context, report daytwo.Progress, step daytwo.Step, interval time.Duration,
	check func(context.Context) (pending []string, err error),
) error {
	last := []string{"a first answer"}
	err := wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		pending, err := check(ctx)
		if err != nil || len(pending) == 0 {
			return true, err
		}
		if !slices.Equal(pending, last) {
			Report(report, event(daytwo.Waiting, step, strings.Join(pending, "; ")))
		}
		last = pending
		return false, nil
	})
	if err != nil && ctx.Err() != nil {
		return &daytwo.WaitError{Object: step.Object, Pending: last, Err: ctx.Err()}
	}
	return err
}

func event(phase daytwo.Phase, step daytwo.Step, message string) daytwo.Event {
	return daytwo.Event{Phase: phase, Action: step.Action, Object: step.Object, Message: message}
}

// Sleep waits out a fixed time. If ctx ends first, the error is a
// [*daytwo.WaitError] that gives what the time was for.
func Sleep(ctx context.Context, step daytwo.Step, duration time.Duration, pending string) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return &daytwo.WaitError{Object: step.Object, Pending: []string{pending}, Err: ctx.Err()}
	}
}

// Report calls report unless it is nil.
func Report(report daytwo.Progress, e daytwo.Event) {
	if report != nil {
		report(e)
	}
}

// Within checks how much a fresh plan disturbs against the approved one.
func Within(fresh, approved daytwo.Plan) error {
	if err := fresh.Err(); err != nil {
		return err
	}
	granted := map[[2]string]daytwo.Disruption{}
	for _, s := range approved.Steps {
		if k := [2]string{string(s.Action), s.Object}; finding.Exceeds(s.Disruption, granted[k]) {
			granted[k] = s.Disruption
		}
	}
	for _, s := range fresh.Steps {
		if finding.Exceeds(s.Disruption, granted[[2]string{string(s.Action), s.Object}]) {
			return fmt.Errorf("%w: %s %s (%s) was not approved", daytwo.ErrPlanChanged, s.Action, s.Object, s.Disruption)
		}
	}
	return nil
}
