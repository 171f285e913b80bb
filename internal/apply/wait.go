package apply

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
)

// Waiter polls one service.
type Waiter struct {
	Service Service
	// Interval is 5 seconds by default.
	Interval time.Duration
	Progress daytwo.Progress
}

// Wait calls check, at once and then every interval, until nothing is pending. It
// reports each change in what is pending. An error that passes is waited out, for as
// long as the service asks, and one that lasts is returned at once. If ctx ends first,
// the error is a [*daytwo.WaitError].
//
// A server that has never answered is not worth waiting for: read once beforehand.
func (w Waiter) Wait(ctx context.Context, step daytwo.Step, check func(context.Context) (pending []string, err error)) error {
	state := daytwo.WaitError{Object: step.Object, Pending: []string{"a first answer"}}
	var awaited []string // by the last look that worked
	for failures := 0; ; {
		pending, err := check(ctx)
		switch {
		case err == nil && len(pending) == 0:
			return nil
		case err == nil:
			awaited, failures = pending, 0
		case ctx.Err() != nil:
			state.Err = ctx.Err()
			return &state
		case failures >= w.Service.tries(err):
			return secret.Error(err)
		default:
			pending, failures = append(slices.Clip(awaited), "an answer: "+err.Error()), failures+1
		}
		pending = slices.Clone(pending)
		for i, text := range pending {
			pending[i] = secret.Text(text)
		}
		if !slices.Equal(pending, state.Pending) {
			Report(w.Progress, daytwo.Waiting, step, strings.Join(pending, "; "))
		}
		state.Pending, state.Last = pending, secret.Error(err)
		reply, _ := w.Service.reply(err)
		if state.Err = sleep(ctx, max(cmp.Or(w.Interval, 5*time.Second), reply.RetryAfter)); state.Err != nil {
			return &state
		}
	}
}

// Sleep waits out a fixed time. If ctx ends first, the error is a
// [*daytwo.WaitError] that gives what the time was for.
func Sleep(ctx context.Context, step daytwo.Step, duration time.Duration, pending string) error {
	if err := sleep(ctx, duration); err != nil {
		return &daytwo.WaitError{Object: step.Object, Pending: []string{pending}, Err: err}
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err()
}
