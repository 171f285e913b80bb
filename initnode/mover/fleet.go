package mover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/progress"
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

// ApplyFleet moves one cluster alone, as a canary, and stops if that fails. It
// moves the rest [Mover.Concurrency] at a time, and starts no more once
// [Mover.MaxFailures] have failed. It always returns every cluster's outcome. The
// error joins the failures: a skipped cluster is none.
func (m Mover) ApplyFleet(ctx context.Context, plan initnode.FleetPlan) ([]Outcome, error) {
	m.Progress = progress.Serial(m.Progress)
	var outcomes []Outcome
	for _, move := range plan.Moves {
		outcomes = append(outcomes, outcome(move, NotStarted, nil))
	}
	for _, move := range plan.Skipped {
		outcomes = append(outcomes, outcome(move, Skipped, move.Err()))
	}
	for _, move := range plan.InPlace {
		outcomes = append(outcomes, outcome(move, InPlace, nil))
	}
	errs := make([]error, len(plan.Moves))

	next := 0
	for proven := false; !proven && next < len(plan.Moves) && ctx.Err() == nil; next++ {
		if outcomes[next], errs[next] = m.moveOne(ctx, plan.Moves[next]); errs[next] != nil {
			return outcomes, fmt.Errorf("the canary failed: %w", errs[next])
		}
		// Only a rollout proves anything.
		proven = outcomes[next].Result == Moved && slices.ContainsFunc(plan.Moves[next].Steps,
			func(s daytwo.Step) bool { return s.Action == initnode.ActionRestart })
	}

	var group errgroup.Group
	var failures atomic.Int64
	group.SetLimit(max(m.Concurrency, 1))
	for i := next; i < len(plan.Moves); i++ {
		group.Go(func() error {
			if ctx.Err() == nil && failures.Load() < int64(max(m.MaxFailures, 1)) {
				if outcomes[i], errs[i] = m.moveOne(ctx, plan.Moves[i]); errs[i] != nil {
					failures.Add(1)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	if failures.Load() == 0 && slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Result == NotStarted }) {
		return outcomes, ctx.Err()
	}
	return outcomes, errors.Join(errs...)
}

func (m Mover) moveOne(ctx context.Context, plan initnode.MovePlan) (Outcome, error) {
	if m.ClusterTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, m.ClusterTimeout)
		defer cancel()
	}
	move := m.moveJob(plan)
	report := func(phase daytwo.Phase, message string) {
		progress.Report(m.Progress, daytwo.Event{Phase: phase, Action: initnode.ActionMove, Object: move.object(), Message: message})
	}
	report(daytwo.Started, "to "+plan.To)
	switch err := move.finish(ctx); {
	case err == nil:
		report(daytwo.Done, "")
		return outcome(plan, Moved, nil), nil
	case !move.started && (errors.Is(err, daytwo.ErrBlocked) || errors.Is(err, daytwo.ErrPlanChanged)):
		report(daytwo.Skipped, err.Error())
		return outcome(plan, Skipped, err), nil
	default:
		report(daytwo.Failed, err.Error())
		return outcome(plan, Failed, err), fmt.Errorf("%s/%s: %w", plan.Namespace, plan.Name, err)
	}
}

func outcome(plan initnode.MovePlan, result Result, reason error) Outcome {
	o := Outcome{Namespace: plan.Namespace, Name: plan.Name, Result: result}
	if reason != nil {
		o.Reason = reason.Error()
	}
	return o
}
