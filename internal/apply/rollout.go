package apply

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Rollout changes a fleet: a canary alone, then a few members at a time.
type Rollout struct {
	// Concurrency is how many members change at once, after the canary. The default is 1.
	Concurrency int
	// MaxFailures is how many of those may fail before no more start. The default is 1.
	MaxFailures int
}

// Run calls change for the members 0 to n-1, starting them in that order. Each is the
// canary until one has succeeded with a change that proves something, which a member
// that was skipped or had nothing to do has not. A canary's failure ends the run.
//
// Members that have started are waited for. The error joins their failures, or is the
// context's if that alone kept a member from starting.
func (r Rollout) Run(ctx context.Context, n int, change func(member int) (proves bool, err error)) error {
	next := 0
	for proven := false; !proven && next < n; next++ {
		err := ctx.Err()
		if err != nil {
			return err
		}
		if proven, err = change(next); err != nil {
			return fmt.Errorf("the canary failed: %w", err)
		}
	}

	var group errgroup.Group
	var failures atomic.Int64
	errs := make([]error, n)
	group.SetLimit(max(r.Concurrency, 1))
	for member := next; member < n; member++ {
		group.Go(func() error {
			if ctx.Err() != nil || failures.Load() >= int64(max(r.MaxFailures, 1)) {
				return ctx.Err()
			}
			if _, errs[member] = change(member); errs[member] != nil {
				failures.Add(1)
			}
			return nil
		})
	}
	if unstarted := group.Wait(); failures.Load() == 0 {
		return unstarted
	}
	return errors.Join(errs...)
}
