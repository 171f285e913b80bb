package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
)

const exitHelp = "Exit status: 0 done and nothing blocks, 1 bad input or a failure, 2 a finding blocks,\n" +
	"3 with --exit-code when there are steps to apply."

var (
	// errPrinted marks a refusal whose findings are already on the screen.
	errPrinted = errors.New("see the findings")
	errSteps   = errors.New("there are steps to apply")
)

// Main runs the program and exits.
func (a *App) Main() {
	err := a.root.Execute()
	blocked, isBlocked := errors.AsType[*daytwo.BlockedError](err)
	switch {
	case err == nil:
		os.Exit(0)
	case errors.Is(err, errSteps):
		os.Exit(3)
	case !isBlocked || errors.Is(err, daytwo.ErrPlanChanged):
		Notef("%s: %v", a.root.Name(), err)
		os.Exit(1)
	}
	if !errors.Is(err, errPrinted) { // it came up while applying
		Notef("%s", daytwo.Plan{Findings: blocked.Findings})
	}
	summary := refusal(blocked.Findings)
	if run, ok := errors.AsType[*daytwo.ApplyError](err); ok {
		run.Err = summary
		summary = run
	}
	Notef("%s: %v", a.root.Name(), summary)
	os.Exit(2)
}

// refusal sums the blockers up and says which of them --allow can accept.
func refusal(blockers []daytwo.Finding) error {
	var codes, flags []string
	for _, f := range blockers {
		codes = append(codes, string(f.Code))
		if f.Risk {
			flags = append(flags, "--allow "+string(f.Code)+"[=OBJECT]")
		}
	}
	text := "blocked by " + strings.Join(slices.Compact(codes), ", ")
	if len(flags) > 0 {
		text += "\nto accept a risk: " + strings.Join(slices.Compact(flags), " ")
	}
	return errors.New(text)
}
