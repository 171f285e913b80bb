package initnode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// FleetDiagnosis is the [Diagnosis] of several clusters.
type FleetDiagnosis struct {
	daytwo.Plan
	Clusters []Status `json:"clusters"`
}

// String lays the diagnosis out for people.
func (d FleetDiagnosis) String() string {
	var headlines strings.Builder
	for _, cluster := range d.Clusters {
		headlines.WriteString(cluster.headline())
	}
	return headlines.String() + "\n" + d.Plan.String()
}

// DiagnoseFleet judges clusters, in the order given.
func DiagnoseFleet(fleet []Snapshot, o DiagnoseOptions) (FleetDiagnosis, error) {
	var findings []daytwo.Finding
	var coverage finding.Coverage
	clusters := make([]Status, len(fleet))
	for i, s := range fleet {
		diagnosis, err := Diagnose(s, o)
		if err != nil {
			return FleetDiagnosis{}, err
		}
		coverage.Include(diagnosis.Plan)
		findings, clusters[i] = append(findings, diagnosis.Findings...), diagnosis.Status
	}
	return FleetDiagnosis{Plan: coverage.Plan(condensed(findings), nil, nil), Clusters: clusters}, nil
}

// FleetPlan moves the init nodes of several clusters. Its steps are those of its
// moves. A blocked cluster does not block it, but is skipped with a warning.
// One that is blocked only by an input that could not be read does.
type FleetPlan struct {
	daytwo.Plan
	// Moves is in the order of applying: unfinished moves, then the canary and the rest.
	Moves []MovePlan `json:"moves"`
	// Skipped holds the blocked plans, and InPlace those with nothing to move.
	Skipped []MovePlan `json:"skipped"`
	InPlace []MovePlan `json:"inPlace"`
}

// PlanFleet plans the same move for each cluster.
func PlanFleet(fleet []Snapshot, o MoveOptions) (FleetPlan, error) {
	if o.To.Machine != "" {
		return FleetPlan{}, input.Errorf("Machine %q can be the target in one cluster only; for several, choose with --to-kind, --to-pool or --to-selector",
			o.To.Machine)
	}
	plan := FleetPlan{Moves: []MovePlan{}, Skipped: []MovePlan{}, InPlace: []MovePlan{}}
	var findings []daytwo.Finding
	var fresh []MovePlan
	for _, s := range fleet {
		move, err := PlanMove(s, o)
		if err != nil {
			return FleetPlan{}, err
		}
		if s.pinIsOurs() && len(move.Pending) > 0 {
			move.Plan = blockedIfStalled(move.Plan)
		}
		switch {
		case move.Err() != nil:
			plan.Skipped, findings = append(plan.Skipped, move), append(findings, skipped(s, move))
			findings = append(findings, onlyUnknown(move)...)
		case !slices.ContainsFunc(move.Steps, func(s daytwo.Step) bool { return s.Action != ActionWait }):
			plan.InPlace = append(plan.InPlace, move) // at most busy with something else
		case s.pinIsOurs():
			plan.Moves, findings = append(plan.Moves, move), append(findings, move.Findings...)
		default:
			fresh, findings = append(fresh, move), append(findings, move.Findings...)
		}
	}
	plan.Moves = append(plan.Moves, fresh...)
	var steps []daytwo.Step
	var coverage finding.Coverage
	for _, move := range plan.Moves {
		steps = append(steps, move.Steps...)
	}
	for _, move := range slices.Concat(plan.Moves, plan.InPlace) {
		coverage.Include(move.Plan)
	}
	if len(plan.Skipped) > 0 {
		coverage.Skip("skipped clusters", "plan each with --cluster to see what was checked in it")
	}
	plan.Plan = coverage.Plan(condensed(findings), steps, nil)
	return plan, nil
}

// blockedIfStalled keeps an unfinished move that cannot go on from being the
// canary of every later run, and failing each.
func blockedIfStalled(plan daytwo.Plan) daytwo.Plan {
	findings := slices.Clone(plan.Findings)
	for i, f := range findings {
		if slices.Contains([]daytwo.Code{CodeDeadInitNode, CodeDeadServer, CodeOperationRunning, CodeOperationStalled, CodePaused}, f.Code) {
			findings[i].Severity = daytwo.Blocker
			findings[i].Message += " The cluster stays pinned until its move is finished."
		}
	}
	var coverage finding.Coverage
	coverage.Include(plan)
	return coverage.Plan(findings, plan.Steps, nil)
}

// onlyUnknown returns a move's blockers if a failed read is all that is against it.
// That is seldom about one cluster, and must not pass for a fleet with nothing to move.
func onlyUnknown(move MovePlan) []daytwo.Finding {
	blockers := slices.DeleteFunc(slices.Clone(move.Findings), func(f daytwo.Finding) bool { return f.Severity != daytwo.Blocker })
	if slices.ContainsFunc(blockers, func(f daytwo.Finding) bool { return f.Code != CodeInputUnknown }) {
		return nil
	}
	return blockers
}

func skipped(s Snapshot, move MovePlan) daytwo.Finding {
	var reasons, fixes []string
	for _, f := range move.Findings {
		if f.Severity == daytwo.Blocker {
			reasons = append(reasons, fmt.Sprintf("%s on %s: %s", f.Code, f.Object, f.Message))
			fixes = append(fixes, f.Fix)
		}
	}
	return finding.Warning(CodeClusterSkipped, s.object(), "This cluster is left out, because its own move is blocked.\n"+strings.Join(reasons, "\n"), fixes[0])
}

// condensed says once what would be said of the inputs of many clusters.
func condensed(findings []daytwo.Finding) []daytwo.Finding {
	var kept []daytwo.Finding
	repeats := map[string]int{}
	for _, f := range findings {
		if slices.Contains([]daytwo.Code{CodeInferred, CodeInputUnknown, CodeNewerVersion}, f.Code) {
			repeats[f.Message]++
		}
		if repeats[f.Message] <= 1 {
			kept = append(kept, f)
		}
	}
	for i, f := range kept {
		if repeats[f.Message] > 1 {
			kept[i].Message += fmt.Sprintf(" The same is true of %d clusters in all.", repeats[f.Message])
		}
	}
	return kept
}
