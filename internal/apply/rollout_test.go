package apply_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestRollout(t *testing.T) {
	// A member proves (p), proves nothing (n), fails (f) or cancels the run (c), and takes
	// a second. Starts holds the second at which each starts.
	for name, test := range map[string]struct {
		rollout              apply.Rollout
		members, starts, err string
	}{
		"one at a time by default":   {apply.Rollout{}, "ppp", "012", "<nil>"},
		"a few after the canary":     {apply.Rollout{Concurrency: 2}, "pppppp", "011223", "<nil>"},
		"a canary must prove":        {apply.Rollout{Concurrency: 3}, "nnppp", "01233", "<nil>"},
		"a failed canary ends it":    {apply.Rollout{MaxFailures: 3}, "nfp", "01-", "the canary failed: member 1"},
		"a failure ends it":          {apply.Rollout{}, "pfp", "01-", "member 1"},
		"or as many as are allowed":  {apply.Rollout{MaxFailures: 2}, "pfpfp", "0123-", "member 1\nmember 3"},
		"a cancellation ends it":     {apply.Rollout{}, "pcp", "01-", "context canceled"},
		"unless nothing is left out": {apply.Rollout{}, "pc", "01", "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var mu sync.Mutex
				starts, begin := []byte(strings.Repeat("-", len(test.members))), time.Now()
				err := test.rollout.Run(ctx, len(starts), func(i int) (bool, error) {
					mu.Lock()
					starts[i] = '0' + byte(time.Since(begin)/time.Second)
					mu.Unlock()
					time.Sleep(time.Second)
					switch test.members[i] {
					case 'f':
						return false, fmt.Errorf("member %d", i)
					case 'c':
						cancel()
					}
					return test.members[i] == 'p', nil
				})
				testkit.Equal(t, string(starts), test.starts)
				testkit.Equal(t, fmt.Sprint(err), test.err)
			})
		})
	}
}
