package azurecloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/capiimport/internal/armstate"
	"github.com/daytwo/daytwo/internal/apply"
)

// write sends a change and waits for its operation.
type write func(context.Context) error

var errBusy = errors.New("an operation is under way")

func idle(resources ...capz.Resource) error {
	for _, resource := range resources {
		if state, _ := resource.Body["provisioningState"].(string); armstate.Busy(state) {
			return fmt.Errorf("%w on %s", errBusy, resource.Name())
		}
	}
	return nil
}

func (c Cloud) waiter() apply.Waiter {
	return apply.Waiter{Service: service, Interval: c.interval(), Progress: c.Progress}
}

// converge calls plan, which reads Azure, and makes the write that it returns,
// until it returns none. A conflict starts it over, and a write that does not last
// ends it after a few rounds.
func (c Cloud) converge(ctx context.Context, step daytwo.Step, plan func(context.Context) (write, error)) error {
	return c.convergeFrom(ctx, step, func(ctx context.Context) (write, string, error) {
		change, err := plan(ctx)
		return change, "", err
	})
}

// convergeFrom is converge for a plan that also sums up what the write is to change.
func (c Cloud) convergeFrom(ctx context.Context, step daytwo.Step, plan func(context.Context) (write, string, error)) error {
	change, state, err := plan(ctx)
	if err != nil && !errors.Is(err, errBusy) && statusOf(err) != http.StatusTooManyRequests {
		return err // an outage before anything is under way is reported, not waited out
	}
	var limit apply.Limit
	first, retry := true, false
	return c.waiter().Wait(ctx, step, func(ctx context.Context) ([]string, error) {
		if !first {
			change, state, err = plan(ctx)
		}
		if first = false; err == nil && change != nil {
			if !retry {
				if err := limit.Write(step, state); err != nil {
					return nil, err
				}
			}
			err = withStatus(change(ctx))
			stale := statusOf(err) == http.StatusPreconditionFailed
			if retry = err != nil && !stale; stale {
				if err := limit.Conflict(step, state); err != nil {
					return nil, err
				}
			} else if err == nil {
				change, state, err = plan(ctx)
			}
		}
		switch {
		case errors.Is(err, errBusy):
			return []string{err.Error()}, nil
		case err == nil && change != nil:
			return []string{"Azure to show the change"}, nil
		}
		return nil, err
	})
}

// finish waits for a long-running operation. Its status is under the
// subscription, where a role on just the cluster or its group cannot read it.
// The caller's next reading then waits for the resource itself.
func finish[T any](ctx context.Context, c Cloud, step daytwo.Step, poller *runtime.Poller[T]) error {
	const pending = "Azure to finish the operation"
	err := c.waiter().Wait(ctx, step, func(ctx context.Context) ([]string, error) {
		if poller.Done() {
			return nil, nil
		}
		reply, err := poller.Poll(ctx) //nolint:bodyclose // the SDK has read and closed it
		if err != nil || poller.Done() {
			return nil, err
		}
		return []string{pending}, apply.Sleep(ctx, step, apply.RetryAfter(reply.Header), pending)
	})
	if err == nil {
		_, err = poller.Result(ctx)
	}
	if statusOf(err) == http.StatusForbidden {
		return nil
	}
	return err
}
