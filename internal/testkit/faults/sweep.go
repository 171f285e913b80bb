package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo/daytwo/internal/testkit"
)

// World is a fresh system and a job to run on it.
type World[State any] struct {
	// Run observes, plans and applies, as a user would, with new clients whose
	// requests pass through wrap.
	Run func(ctx context.Context, wrap Wrap) error
	// State sums the system up, leaving out what differs between worlds by
	// nature, such as UIDs, and what Meddle does. It must show duplicates.
	State func() State
	// Meddle is another writer. Just before a write lands, it changes something that
	// the plan does not touch, on the object of that write if there is one yet. It
	// returns a check that its change is still there, or nil if it made none.
	Meddle func(write Request) (survived func() error)
	// IsWrite is as in [Recorder].
	IsWrite func(Request) bool
	// Slow marks a world on a real server. It gets [fullSweep] only in make conformance.
	Slow bool
	// Varies says that the number of reads between two writes depends on timing, so
	// that a read of the undisturbed run may not come again.
	Varies bool
}

// depth says which faults the writes and the reads get.
type depth struct{ writes, reads []fault }

var (
	fullSweep = depth{
		writes: []fault{refused, throttled, cancelled, replyLost, failed, denied, raced},
		reads:  []fault{refused, throttled, cancelled, failed, denied, stale},
	}
	shortSweep = depth{writes: fullSweep.writes}
	slowSweep  = depth{writes: []fault{replyLost, raced}}
)

// Sweep runs a job undisturbed, and then once for each request and each way to break
// it. The fault must fire. A broken run that returns nil must have left the world as the
// undisturbed one did, and a denied one must end at once, with the server's reason. After
// a second run the world must be final, another writer's change must still be there, and
// no goroutine of the library may remain. With -short only writes are broken.
func Sweep[State any](t *testing.T, newWorld func(t *testing.T) World[State]) {
	t.Helper()
	sweep(t, newWorld, func(t *testing.T, _ fault, err error) { t.Error(err) })
}

func sweep[State any](t *testing.T, newWorld func(t *testing.T) World[State], fail func(*testing.T, fault, error)) {
	t.Helper()
	var want State
	calm, d := &Recorder{}, fullSweep
	if !t.Run("undisturbed", func(t *testing.T) {
		world := newWorld(t)
		if world.Meddle == nil {
			t.Fatal("the world has no other writer")
		}
		if world.Slow && os.Getenv("DAYTWO_FULL_SWEEPS") == "" {
			d = slowSweep
		} else if testing.Short() {
			d = shortSweep
		}
		testkit.NoError(t, run(t, world, calm))
		want = world.State()
	}) || calm.replies == nil { // the world has skipped the test
		return
	}
	if len(calm.Writes()) == 0 {
		t.Fatal("the job wrote nothing, so there is nothing to sweep")
	}
	runs, missed := 0, 0
	for i, turn := range calm.turns {
		kinds := d.reads
		if turn.Write {
			kinds = d.writes
		}
		for _, kind := range kinds {
			if kind == stale && !turn.again {
				continue
			}
			runs++
			t.Run(fmt.Sprintf("%d-%s-%s", i+1, turn.Method, kind), func(t *testing.T) {
				t.Logf("breaking %s %s", turn.Method, turn.URI)
				world := newWorld(t)
				err := trial(t, world, &Recorder{fault: kind, target: turn.place}, want)
				if errors.Is(err, errNotFired) && world.Varies && !turn.Write {
					missed++
				} else if err != nil {
					fail(t, kind, err)
				}
			})
		}
	}
	if missed > runs/4 {
		fail(t, "", fmt.Errorf("%w in %d of %d runs", errNotFired, missed, runs))
	}
	t.Logf("swept %d requests, %d of them writes, in %d broken runs", len(calm.turns), len(calm.Writes()), runs-missed)
}

var errNotFired = errors.New("the fault never fired")

// trial makes one broken run and a second run, and returns what is wrong with the job.
func trial[State any](t *testing.T, world World[State], broken *Recorder, want State) error {
	var survived func() error
	broken.meddle = func(write Request) { survived = world.Meddle(write) }
	first := run(t, world, broken)
	t.Logf("first run: %v", first)
	switch {
	case broken.denials > mostDenials:
		return fmt.Errorf("the job kept asking after a 403: %w", first)
	case first != nil && broken.fault == denied && !strings.Contains(first.Error(), denial):
		return fmt.Errorf("the error has lost the server's reason for the 403: %w", first)
	case first != nil && broken.fault == raced:
		return fmt.Errorf("a change that the plan does not touch stopped the job: %w", first)
	case first == nil:
		if diff := cmp.Diff(want, world.State()); diff != "" {
			return fmt.Errorf("the job reported success, but is not done (-want +got):\n%s", diff)
		}
	}
	if err := run(t, world, &Recorder{}); err != nil {
		return fmt.Errorf("the second run failed: %w", err)
	}
	if diff := cmp.Diff(want, world.State()); diff != "" {
		return fmt.Errorf("after the second run (-want +got):\n%s", diff)
	}
	if survived != nil {
		if err := survived(); err != nil {
			return fmt.Errorf("another writer's change was lost: %w", err)
		}
	}
	if !broken.fired {
		return errNotFired
	}
	return nil
}

func run[State any](t *testing.T, world World[State], recorder *Recorder) (err error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	recorder.IsWrite, recorder.cancel, recorder.replies = world.IsWrite, cancel, map[Request]reply{}
	// Goroutines inherit the label, which tells ours from those of other tests.
	label := fmt.Sprintf("%p", recorder)
	pprof.Do(ctx, pprof.Labels("sweep", label), func(ctx context.Context) { err = world.Run(ctx, recorder.Wrap) })
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Fatalf("the run hung: %v", err)
	}
	for deadline := time.Now().Add(10 * time.Second); leaked(label) != ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("a goroutine outlived the run:\n%s", leaked(label))
		}
	}
	return err
}
