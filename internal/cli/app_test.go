package cli

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/daytwo/daytwo/internal/testkit"
)

func TestATimeoutEndsEveryRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		explained := errors.New("what was awaited")
		err := runWithin(ctx, func(ctx context.Context) error { <-ctx.Done(); time.Sleep(time.Second); return explained })
		testkit.ErrorIs(t, err, explained)
		err = runWithin(ctx, func(context.Context) error { <-t.Context().Done(); return nil })
		testkit.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
