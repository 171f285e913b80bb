package daytwo

import (
	"fmt"
	"strings"

	"github.com/daytwo/daytwo/internal/terminal"
)

// Phase says how far a step has got.
type Phase string

// The phases.
const (
	Started Phase = "started"
	Waiting Phase = "waiting"
	Done    Phase = "done"
	Skipped Phase = "skipped"
	Failed  Phase = "failed"
)

// Event is a report of progress while a plan is applied.
type Event struct {
	Phase   Phase  `json:"phase"`
	Action  Action `json:"action"`
	Object  string `json:"object"`
	Message string `json:"message,omitempty"`
}

// String returns the event as one line, with control characters escaped.
func (e Event) String() string {
	line := fmt.Sprintf("%-7s  %s %s", e.Phase, e.Action, e.Object)
	if e.Message != "" {
		line += ": " + strings.ReplaceAll(e.Message, "\n", "; ")
	}
	return terminal.Line(line)
}

// Progress receives events. One call of an adapter never calls it from two
// goroutines at once, and waits for it to return.
type Progress func(Event)
