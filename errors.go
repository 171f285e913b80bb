package daytwo

import (
	"errors"
	"fmt"
	"strings"
)

// Test for these with [errors.Is]. Failed I/O is returned wrapped, so the
// client's own checks, such as apierrors.IsForbidden, work too.
var (
	// ErrInvalidInput means that a file, an option or a snapshot is wrong or
	// lacks something required. Trying again will not help.
	ErrInvalidInput = errors.New("invalid input")
	// ErrBlocked means that a plan was refused. The error is a [*BlockedError].
	ErrBlocked = errors.New("the plan is blocked")
	// ErrPlanChanged means that the system or the input changed after planning, so
	// that going on would not do what was approved. Observe and plan again. The
	// error is a [*PlanChangedError].
	ErrPlanChanged = errors.New("the plan has changed")
)

// BlockedError is the refusal to apply a plan.
type BlockedError struct {
	// Findings holds every blocker.
	Findings []Finding
}

func (e *BlockedError) Error() string {
	var reasons []string
	for _, f := range e.Findings[:min(len(e.Findings), listedInFull)] {
		reasons = append(reasons, fmt.Sprintf("%s on %s: %s", f.Code, f.Object, f.Message))
	}
	if more := len(e.Findings) - len(reasons); more > 0 {
		reasons = append(reasons, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("%v: %s", ErrBlocked, strings.Join(reasons, "; "))
}

// Unwrap returns [ErrBlocked].
func (e *BlockedError) Unwrap() error { return ErrBlocked }

// PlanChangedError is the refusal to do anything but what was approved.
type PlanChangedError struct {
	// Differences says, a line each, what is no longer as the plan showed it.
	Differences []string
}

func (e *PlanChangedError) Error() string {
	if len(e.Differences) == 1 {
		return fmt.Sprintf("%v: %s", ErrPlanChanged, e.Differences[0])
	}
	return fmt.Sprintf("%v:%s", ErrPlanChanged, firstFew(e.Differences))
}

// Unwrap returns [ErrPlanChanged].
func (e *PlanChangedError) Unwrap() error { return ErrPlanChanged }

// ApplyError says where an apply that failed or was cancelled has left things.
type ApplyError struct {
	// Err is why it stopped.
	Err  error  `json:"-"`
	Done []Step `json:"done"`
	// InDoubt holds the steps that were begun, and may or may not have taken effect.
	InDoubt []Step `json:"inDoubt"`
	Left    []Step `json:"left"`
	// LeftBehind names what stays in a temporary state until the job is resumed or
	// undone, such as a cordoned Node or a paused Cluster.
	LeftBehind []string `json:"leftBehind"`
	Resume     string   `json:"resume"`
	// Undo is empty if there is nothing to undo.
	Undo string `json:"undo,omitempty"`
}

func (e *ApplyError) Error() string {
	text := e.Err.Error()
	if len(e.Done)+len(e.InDoubt)+len(e.LeftBehind) == 0 {
		return text
	}
	names := func(steps []Step) (lines []string) {
		for _, s := range steps {
			lines = append(lines, string(s.Action)+" "+s.Object)
		}
		return lines
	}
	for _, part := range []struct {
		title string
		lines []string
	}{{"done", names(e.Done)}, {"in doubt", names(e.InDoubt)}, {"left to do", names(e.Left)}, {"left behind", e.LeftBehind}} {
		if len(part.lines) > 0 {
			text += "\n" + part.title + ":" + firstFew(part.lines)
		}
	}
	text += "\nto resume: " + e.Resume
	if e.Undo != "" {
		text += "\nto undo: " + e.Undo
	}
	return text
}

// Unwrap returns why the apply stopped.
func (e *ApplyError) Unwrap() error { return e.Err }

// firstFew indents lines under a heading. The error's fields have them all.
func firstFew(lines []string) string {
	text := "\n  " + strings.Join(lines[:min(len(lines), listedInFull)], "\n  ")
	if more := len(lines) - listedInFull; more > 0 {
		text += fmt.Sprintf("\n  and %d more", more)
	}
	return text
}

// WaitError says what a wait still lacked when its context ended. Running the
// job again resumes it.
type WaitError struct {
	Object  string
	Pending []string
	// Last is the error of the last look, if that failed.
	Last error
	// Err is the context's error.
	Err error
}

func (e *WaitError) Error() string {
	return fmt.Sprintf("%s: %v while waiting for: %s", e.Object, e.Err, strings.Join(e.Pending, "; "))
}

// Unwrap returns the context's error.
func (e *WaitError) Unwrap() error { return e.Err }
