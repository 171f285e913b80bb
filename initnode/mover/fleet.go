package mover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/apply"
)

// Result says what became of one cluster of a fleet.
type Result string

// The results.
const (
	Moved      Result = "moved"
	InPlace    Result = "in-place"
	Skipped    Result = "skipped" // blocked, or changed since planning; nothing was written
	Failed     Result = "failed"
	NotStarted Result = "not-started"
)

// Outcome is one cluster's line in the summary of a fleet move.
type Outcome struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Result    Result `json:"result"`
	// Reason says why it was skipped or failed.
	Reason string `json:"reason,omitempty"`
}

// ApplyFleet holds every cluster against its plan, and writes nothing if one has
// changed. Then it moves one cluster alone, as a canary, and stops if that fails. It
// moves the rest [Mover.Concurrency] at a time, and starts no more once
// [Mover.MaxFailures] have failed. A cluster that is blocked or has changed when its
// turn comes is skipped, and holds no other up.
//
// It always returns every cluster's outcome. The error is nil if all of the plan's
// Moves are complete, and otherwise a [*daytwo.ApplyError] for the whole fleet.
func (m Mover) ApplyFleet(ctx context.Context, plan initnode.FleetPlan) ([]Outcome, error) {
	m.Progress = apply.Serial(m.Progress)
	var outcomes []Outcome
	var jobs []*job
	for _, move := range plan.Moves {
		outcomes, jobs = append(outcomes, outcome(move, NotStarted, nil)), append(jobs, m.moveJob(move))
	}
	for _, move := range plan.Skipped {
		outcomes = append(outcomes, outcome(move, Skipped, move.Err()))
	}
	for _, move := range plan.InPlace {
		outcomes = append(outcomes, outcome(move, InPlace, nil))
	}

	if err := plan.Err(); err != nil {
		return outcomes, closeAll(jobs, err)
	}

	skips := make([]error, len(jobs))
	skip := func(i int, reason error) {
		outcomes[i], skips[i] = outcome(plan.Moves[i], Skipped, reason), fmt.Errorf("%s: %w", jobs[i].cluster, reason)
	}
	var differences []string
	for i, j := range jobs {
		_, err := j.look(ctx)
		if changed, ok := errors.AsType[*daytwo.PlanChangedError](err); ok {
			differences = append(differences, changed.Differences...)
			skip(i, err)
		} else if err != nil && !errors.Is(err, daytwo.ErrBlocked) {
			outcomes[i] = outcome(plan.Moves[i], Failed, err)
			return outcomes, closeAll(jobs, fmt.Errorf("%s: %w", j.cluster, err))
		}
		j.started = false // its turn may be hours away
	}
	if err := apply.Differences(differences); err != nil {
		return outcomes, closeAll(jobs, err)
	}

	rollout := apply.Rollout{Concurrency: m.Concurrency, MaxFailures: m.MaxFailures}
	err := rollout.Run(ctx, len(jobs), func(i int) (bool, error) {
		result, err := jobs[i].takeTurn(ctx)
		if result == Skipped {
			skip(i, err)
			return false, nil
		}
		if outcomes[i] = outcome(plan.Moves[i], result, err); err != nil {
			return false, fmt.Errorf("%s: %w", jobs[i].cluster, err)
		}
		return jobs[i].approved.does(initnode.ActionRestart), nil // only a rollout proves anything
	})
	return outcomes, closeAll(jobs, errors.Join(err, errors.Join(skips...)))
}

// takeTurn moves one cluster of a fleet.
func (j *job) takeTurn(ctx context.Context) (Result, error) {
	if j.ClusterTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.ClusterTimeout)
		defer cancel()
	}
	move := daytwo.Step{Action: initnode.ActionMove, Object: j.object()}
	apply.Report(j.Progress, daytwo.Started, move, "to "+j.approved.to)
	switch err := j.finish(ctx); {
	case err == nil:
		apply.Report(j.Progress, daytwo.Done, move, "")
		return Moved, nil
	case !j.started && (errors.Is(err, daytwo.ErrBlocked) || errors.Is(err, daytwo.ErrPlanChanged)):
		apply.Report(j.Progress, daytwo.Skipped, move, err.Error())
		return Skipped, err
	default:
		apply.Report(j.Progress, daytwo.Failed, move, err.Error())
		return Failed, err
	}
}

// closeAll is [job.close] for a fleet.
func closeAll(jobs []*job, err error) error {
	if err == nil {
		return nil
	}
	all, _ := errors.AsType[*daytwo.ApplyError](apply.NewLedger(apply.Service{}, nil, nil).Close(err, apply.Aftermath{}))
	var undo []string
	for _, j := range jobs {
		one, _ := errors.AsType[*daytwo.ApplyError](j.close(err))
		all.Done, all.InDoubt = append(all.Done, one.Done...), append(all.InDoubt, one.InDoubt...)
		all.Left, all.LeftBehind = append(all.Left, one.Left...), append(all.LeftBehind, one.LeftBehind...)
		undo = append(undo, one.Undo)
	}
	all.Undo = strings.Join(slices.DeleteFunc(undo, func(text string) bool { return text == "" }), "\n")
	return all
}

func outcome(plan initnode.MovePlan, result Result, reason error) Outcome {
	o := Outcome{Namespace: plan.Namespace, Name: plan.Name, Result: result}
	if reason != nil {
		o.Reason = reason.Error()
	}
	return o
}
