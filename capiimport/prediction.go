package capiimport

import (
	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// Effect classes a predicted change.
type Effect string

// The effects.
const (
	EffectCreate       Effect = "create"
	EffectMutate       Effect = "mutate"  // counted as a restart, unless it is of tags only
	EffectReimage      Effect = "reimage" // nodes are reimaged or rolled
	EffectDelete       Effect = "delete"
	EffectIrreversible Effect = "irreversible"
	EffectRejected     Effect = "rejected" // a webhook or the cloud refuses it
	EffectError        Effect = "error"    // the provider's pass ends here
	EffectUnknown      Effect = "unknown"
)

// Change is one thing that a provider would do to the cloud.
type Change struct {
	Effect Effect `json:"effect"`
	// Object is the cloud resource, as [daytwo.ObjectName] writes it.
	Object string `json:"object"`
	// Call is the provider's API call, such as "DeleteAddon", where it has a name.
	Call        string `json:"call,omitempty"`
	Description string `json:"description"`
	// TagsOnly marks a mutation that disturbs nothing that runs.
	TagsOnly bool `json:"tagsOnly,omitempty"`
	// Fix says how to avoid the change.
	Fix string `json:"fix"`
}

// Prediction is what a provider's first pass would do with some manifests.
// Every change is also a step and a blocker, so that a manifest passes only if
// it changes nothing, or only what was allowed.
type Prediction struct {
	daytwo.Plan
	// Changes is in the provider's order.
	Changes []Change `json:"changes"`
	// Settings holds the live settings that were judged, by path. It leaves out
	// secrets and what changes by itself, so that two readings can be compared.
	Settings map[string]string `json:"settings"`
}

// NewPrediction builds a prediction from changes and further findings.
func NewPrediction(changes []Change, findings []daytwo.Finding, allow []daytwo.Allowance) Prediction {
	judgements := map[Effect]struct {
		code       daytwo.Code
		disruption daytwo.Disruption
		risk       bool
	}{
		EffectCreate:       {CodePredictedCreate, daytwo.NoDisruption, true},
		EffectMutate:       {CodePredictedMutate, daytwo.Restart, true},
		EffectReimage:      {CodePredictedReimage, daytwo.Replacement, true},
		EffectDelete:       {CodePredictedDelete, daytwo.Irreversible, true},
		EffectIrreversible: {CodePredictedIrreversible, daytwo.Irreversible, true},
		EffectRejected:     {CodePredictedRejected, daytwo.NoDisruption, false},
		EffectError:        {CodePredictedError, daytwo.NoDisruption, false},
		EffectUnknown:      {CodePredictedUnknown, daytwo.Irreversible, true},
	}
	var predicted []daytwo.Finding
	var steps []daytwo.Step
	for _, change := range changes {
		judgement := judgements[change.Effect]
		if change.Effect == EffectMutate && change.TagsOnly {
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
	return Prediction{Plan: finding.Plan(append(predicted, findings...), steps, allow), Changes: append([]Change{}, changes...)}
}
