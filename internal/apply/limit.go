package apply

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/daytwo/daytwo"
)

// Limit ends a run that makes no progress. The zero value is ready, and goroutines
// can share it.
type Limit struct {
	// Writes is how often a step may succeed without lasting. The default lets one
	// racing writer undo ours before it counts as a fight.
	Writes int

	mu     sync.Mutex
	counts map[repeat]int
}

const (
	defaultWrites = 3
	// mostConflicts is generous: status updates conflict too.
	mostConflicts = 30
)

type repeat struct {
	stepKey
	state    string
	conflict bool
}

// Write is called before each write of a step that the fresh plan still asks for.
// State sums up what the step is to change, such as "the maximum size is 6": when
// that moves the count starts again, and the error quotes it.
func (l *Limit) Write(step daytwo.Step, state string) error {
	most := cmp.Or(l.Writes, defaultWrites)
	if l.count(repeat{keyOf(step), state, false}, 1) <= most {
		return nil
	}
	return fmt.Errorf("%s %s was done %d times, but does not last (%s): something else manages it, "+
		"such as a controller, a webhook or a pipeline; stop that, and apply again",
		step.Action, step.Object, most, cmp.Or(state, step.Description))
}

// Conflict is called when that write met a newer version of the object, and so did
// not count.
func (l *Limit) Conflict(step daytwo.Step, state string) error {
	l.count(repeat{keyOf(step), state, false}, -1)
	if l.count(repeat{keyOf(step), "", true}, 1) < mostConflicts {
		return nil
	}
	return fmt.Errorf("%s %s was tried %d times, but another writer keeps changing the object", step.Action, step.Object, mostConflicts)
}

func (l *Limit) count(r repeat, by int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts == nil {
		l.counts = map[repeat]int{}
	}
	l.counts[r] += by
	return l.counts[r]
}
