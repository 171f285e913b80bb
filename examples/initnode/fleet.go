package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

func moveFleet(ctx context.Context, from *source, options initnode.MoveOptions) error {
	if from.mover.Concurrency < 1 || from.mover.MaxFailures < 1 || from.mover.ClusterTimeout < 0 {
		return errors.New("--concurrency and --max-failures must be at least 1, and --cluster-timeout not negative")
	}
	clusters, err := from.many(ctx)
	if err != nil {
		return err
	}
	plan, err := initnode.PlanFleet(clusters, options)
	if err != nil {
		return err
	}
	skipped := len(plan.Skipped)
	same := func(approved *fleet) error { return mover.UseSaved(&approved.FleetPlan, plan) }
	err = finish(from, fleet{plan}, same, func(approved fleet) error {
		outcomes, err := from.mover.ApplyFleet(ctx, approved.FleetPlan)
		count := summarise(outcomes)
		skipped = count[mover.Skipped]
		if run, ok := errors.AsType[*daytwo.ApplyError](err); ok && errors.Is(err, daytwo.ErrBlocked) && count[mover.Failed]+count[mover.NotStarted] > 0 {
			run.Err = errors.New(run.Err.Error()) // a failure, even if a blocker is among its causes
		}
		return err
	})
	if err == nil && skipped > 0 {
		return &daytwo.BlockedError{Findings: []daytwo.Finding{finding.Blocker(initnode.CodeClusterSkipped,
			fmt.Sprintf("%d of %d clusters", skipped, len(clusters)),
			"These clusters are left out, because their own moves are blocked. That does not stop the others.", "Plan each with --cluster to see how to fix it.")}}
	}
	return err
}

// summarise prints what became of the clusters, and counts them.
func summarise(outcomes []mover.Outcome) map[mover.Result]int {
	count := map[mover.Result]int{}
	rows := [][]string{{"CLUSTER", "RESULT", "REASON"}}
	for _, o := range outcomes {
		if count[o.Result]++; o.Result != mover.InPlace {
			reason := cmp.Or(strings.ReplaceAll(o.Reason, "\n", " "), "-")
			rows = append(rows, []string{o.Namespace + "/" + o.Name, string(o.Result), reason})
		}
	}
	cli.Notef("\n%s\n%d moved, %d in place, %d skipped, %d failed, %d not started", terminal.Table(rows),
		count[mover.Moved], count[mover.InPlace], count[mover.Skipped], count[mover.Failed], count[mover.NotStarted])
	return count
}

// fleet prints a line for each cluster in place of its steps.
type fleet struct{ initnode.FleetPlan }

func (f fleet) String() string {
	rows := [][]string{{"CLUSTER", "FROM", "TO", "RESTARTS", "DRAINS"}}
	for _, move := range f.Moves {
		restarts, drains := 0, 0
		for _, step := range move.Steps {
			if step.Action == initnode.ActionRestart {
				restarts++
			}
			if step.Action == initnode.ActionRestart && step.Disruption == daytwo.Eviction {
				drains++
			}
		}
		rows = append(rows, []string{
			move.Namespace + "/" + move.Name, cmp.Or(move.From, "-"), move.To, strconv.Itoa(restarts), strconv.Itoa(drains),
		})
	}
	var text strings.Builder
	if len(f.Findings) > 0 {
		fmt.Fprintf(&text, "%s\n\n", daytwo.Plan{Findings: f.Findings})
	}
	if len(f.Moves) > 0 {
		fmt.Fprintln(&text, terminal.Table(rows))
	}
	fmt.Fprintf(&text, "%s\n\n", finding.Checks(f.Plan))
	fmt.Fprintf(&text, "%d to move, %d in place, %d skipped", len(f.Moves), len(f.InPlace), len(f.Skipped))
	return text.String()
}
