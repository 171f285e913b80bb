package apply

import (
	"sync"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
)

// Report tells a callback, which may be nil, how far a step has got.
func Report(report daytwo.Progress, phase daytwo.Phase, step daytwo.Step, message string) {
	if report != nil {
		report(daytwo.Event{Phase: phase, Action: step.Action, Object: step.Object, Message: secret.Text(message)})
	}
}

// Serial returns a callback that goroutines can share.
func Serial(report daytwo.Progress) daytwo.Progress {
	if report == nil {
		return nil
	}
	var mu sync.Mutex
	return func(e daytwo.Event) {
		mu.Lock()
		defer mu.Unlock()
		report(e)
	}
}
