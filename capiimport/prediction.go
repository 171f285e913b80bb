package capiimport

import "github.com/daytwo/daytwo"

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
	// ID and UID are those of the cluster that was read, as in [Import].
	ID  string `json:"id,omitempty"`
	UID string `json:"uid,omitempty"`
	// Changes is in the provider's order.
	Changes []Change `json:"changes"`
	// Settings holds the live settings that were judged, by path. It leaves out
	// secrets and what changes by itself, so that two readings can be compared.
	Settings map[string]string `json:"settings"`
}
