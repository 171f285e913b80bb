package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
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

func TestALongReadShowsProgressUntilTheResultIsPrinted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r reading
		lines := make(chan string, 10)
		trace := httptrace.ContextClientTrace(r.show(t.Context(), func(format string, args ...any) { lines <- fmt.Sprintf(format, args...) }))
		testkit.Equal(t, <-lines, "connecting: 3s so far")
		trace.GetConn("rancher:443")
		testkit.Equal(t, <-lines, "reading rancher:443: 6s so far")
		trace.GotFirstResponseByte()
		trace.GotFirstResponseByte()
		testkit.Equal(t, <-lines, "reading rancher:443: 2 replies in 9s so far")
		r.end()
		time.Sleep(time.Minute)
		testkit.Equal(t, len(lines), 0)
	})
}
