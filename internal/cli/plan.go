package cli

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
)

// Finish prints a fresh plan and, given --apply and no blocker, applies it, also if it
// is empty. Pass a nil carryOut for a plan that was made offline.
//
// With --plan, carryOut gets the saved plan instead. It gives that this run's inputs, or
// holds the two against each other, so that a changed argument or file changes the plan.
func Finish[P Result](a *App, fresh P, carryOut func(approved P) error) (err error) {
	if a.Apply && carryOut == nil {
		return errors.New("--apply needs the live system, but this plan was made from files")
	}
	approved := fresh
	if a.savedPlan != "" {
		approved, _, err = Saved[P](a)
	} else if a.savePlan != "" {
		err = a.save(fresh)
	}
	if err != nil {
		return err
	}
	if !a.Apply {
		err := a.Print(fresh)
		if !fresh.Empty() && (err == nil || errors.Is(err, errSteps)) {
			Notef("\nThis is only a plan. --apply, on the live system, carries it out.")
		}
		return err
	}
	if err := a.print(fresh); err != nil {
		return err
	}
	if steps := planOf(fresh).Steps; approved.Empty() && approved.Err() == nil && len(steps) > 0 {
		return apply.Changed("the plan had nothing to do, and now it would %s %s", steps[0].Action, steps[0].Object)
	}
	return carryOut(approved)
}

// Saved returns the plan that --plan names, if it does. It is for a job whose half-done
// state can look blocked to a fresh plan, and whose apply judges that state itself.
func Saved[P Result](a *App) (plan P, found bool, err error) {
	if a.savedPlan == "" {
		return plan, false, nil
	}
	if a.loaded == nil { // standard input can be read only once
		if plan, err = loadPlan[P](a.savedPlan, a.running.CommandPath()); err != nil {
			return plan, false, err
		}
		a.loaded = plan
	}
	return a.loaded.(P), true, nil
}

// planHeader stands in a saved plan beside the plan's own keys. Format version 1 is the
// output of -o json, which has no header.
type planHeader struct {
	FormatVersion int    `json:"formatVersion"`
	Command       string `json:"command"`
}

const planFormat = 2

func (a *App) save(plan Result) error {
	document, err := joinObjects(planHeader{planFormat, a.running.CommandPath()}, plan)
	if err == nil {
		document, err = indented(document)
	}
	if err != nil {
		return err
	}
	return a.WriteFile(a.savePlan, document)
}

func loadPlan[P Result](path, command string) (plan P, err error) {
	file, err := daytwo.ReadFile(path)
	if err != nil {
		return plan, err
	}
	document, err := input.Saved(file)
	if err != nil {
		return plan, err
	}
	var header planHeader
	var keys map[string]json.RawMessage
	if err := errors.Join(document.Decode(&header), document.Decode(&keys)); err != nil || keys["steps"] == nil {
		return plan, input.Errorf("%s is not a plan: make one with --save-plan", file.Name)
	}
	if header.FormatVersion > planFormat {
		return plan, input.Errorf("%s has format version %d: apply it with the release that wrote it", file.Name, header.FormatVersion)
	}
	if header.Command != "" && header.Command != command {
		return plan, input.Errorf("%s is a plan of %q, not of %q", file.Name, header.Command, command)
	}
	for _, key := range []string{"formatVersion", "command", "failure"} {
		delete(keys, key)
	}
	body, err := json.Marshal(keys)
	if err != nil {
		return plan, err
	}
	// A key that is not read would be a part of the review that does not bind.
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&plan); err != nil {
		return plan, input.Errorf("%s is not a plan of %q with these arguments: %w", file.Name, command, err)
	}
	return plan, nil
}
