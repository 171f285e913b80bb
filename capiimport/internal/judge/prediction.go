// Package judge weighs the changes that a provider would make, and those that it made.
package judge

import (
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
)

// New builds a prediction from changes and further findings.
func New(changes []capiimport.Change, findings []daytwo.Finding, checks finding.Coverage, allow []daytwo.Allowance) capiimport.Prediction {
	judgements := map[capiimport.Effect]struct {
		code       daytwo.Code
		disruption daytwo.Disruption
		risk       bool
	}{
		capiimport.EffectCreate:       {capiimport.CodePredictedCreate, daytwo.NoDisruption, true},
		capiimport.EffectMutate:       {capiimport.CodePredictedMutate, daytwo.Restart, true},
		capiimport.EffectReimage:      {capiimport.CodePredictedReimage, daytwo.Replacement, true},
		capiimport.EffectDelete:       {capiimport.CodePredictedDelete, daytwo.Irreversible, true},
		capiimport.EffectIrreversible: {capiimport.CodePredictedIrreversible, daytwo.Irreversible, true},
		capiimport.EffectRejected:     {capiimport.CodePredictedRejected, daytwo.NoDisruption, false},
		capiimport.EffectError:        {capiimport.CodePredictedError, daytwo.NoDisruption, false},
		capiimport.EffectUnknown:      {capiimport.CodePredictedUnknown, daytwo.Irreversible, true},
	}
	var predicted []daytwo.Finding
	var steps []daytwo.Step
	for _, change := range changes {
		judgement := judgements[change.Effect]
		if change.Effect == capiimport.EffectMutate && change.TagsOnly {
			judgement.disruption = daytwo.NoDisruption
		}
		predicted = append(predicted, daytwo.Finding{
			Code: judgement.code, Severity: daytwo.Blocker, Risk: judgement.risk,
			Object: change.Object, Message: change.Description, Fix: change.Fix,
		})
		steps = append(steps, daytwo.Step{
			Action: daytwo.Action(change.Effect), Object: change.Object,
			Description: change.Description, Disruption: judgement.disruption,
		})
	}
	return capiimport.Prediction{
		Plan: checks.Plan(append(predicted, findings...), steps, allow), Changes: append([]capiimport.Change{}, changes...),
	}
}

// Strict makes a risk of each warning with the code. A prediction is a promise that
// nothing changes, which it cannot give for what it has not read.
func Strict(findings []daytwo.Finding, unread daytwo.Code) []daytwo.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		if f.Code == unread && f.Severity == daytwo.Warning {
			findings[i].Severity, findings[i].Risk = daytwo.Blocker, true
		}
	}
	return findings
}

// Unread returns a prediction's risks with the code, accepted or not.
func Unread(prediction capiimport.Prediction, unread daytwo.Code) []daytwo.Finding {
	return slices.DeleteFunc(slices.Clone(prediction.Findings), func(f daytwo.Finding) bool { return f.Code != unread || !f.Risk })
}
