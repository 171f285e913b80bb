package faults

import (
	"context"
	"net/http"
	"net/http/httptest"
	"runtime/pprof"
	"sync/atomic"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

func TestFaultsLandOrNotAsNamed(t *testing.T) {
	for kind, wantLanded := range map[fault]int32{"": 1, refused: 0, throttled: 0, failed: 0, denied: 0, replyLost: 1, cancelled: 1} {
		var landed atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				landed.Add(1)
			}
		}))
		defer server.Close()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		recorder := &Recorder{fault: kind, target: place{write: 1}, cancel: cancel}
		var succeeded []bool
		for _, method := range []string{"GET", "GET", "POST"} { // the poll takes no turn
			request, err := http.NewRequestWithContext(ctx, method, server.URL+"/x", nil)
			testkit.NoError(t, err)
			response, err := recorder.Wrap(server.Client().Transport).RoundTrip(request)
			succeeded = append(succeeded, err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK)
		}
		testkit.Equal(t, succeeded, []bool{true, true, kind == ""})
		testkit.Equal(t, landed.Load(), wantLanded)
		testkit.Equal(t, ctx.Err() != nil, kind == cancelled)
		testkit.Equal(t, recorder.Writes(), []string{"POST /x"})
	}
}

func TestLeakedGoroutineIsSeen(t *testing.T) {
	started := make(chan struct{})
	pprof.Do(t.Context(), pprof.Labels("sweep", "leaky"), func(ctx context.Context) {
		go func() { close(started); <-ctx.Done() }()
	})
	<-started
	testkit.Contains(t, leaked("leaky"), "TestLeakedGoroutineIsSeen")
	testkit.Equal(t, leaked("another run"), "")
}
