package capiimport

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
)

// Import is how a running cluster can be adopted: the part that the plans of
// capa and capz share. Its steps set the missing tags.
type Import struct {
	daytwo.Plan
	// ID is the cluster's ARN or Azure resource ID.
	ID string `json:"id"`
	// UID tells the cluster from a namesake: the ID of an EKS cluster's OIDC issuer,
	// or an AKS cluster's resourceUID. It is empty if the cloud gave none.
	UID string `json:"uid,omitempty"`
	// Tags holds the tags that applying the plan sets.
	Tags []Tag `json:"tags"`
	// Checklist holds every tag that matters, set or not.
	Checklist []Tag `json:"checklist"`
	// NotCarried lists the live settings that the manifests leave out.
	NotCarried []string `json:"notCarried"`
	// Stages holds the manifests, in the order of adoption. It is empty for a
	// cluster that cannot be described.
	Stages []Stage `json:"stages"`
	// Pools holds the cloud's node groups or agent pools, in the manifests or not.
	Pools []ImportedPool `json:"pools,omitempty"`
	// Predicted holds what the provider would change even with these manifests and
	// tags, which takes an accepted risk.
	Predicted []Change `json:"predicted,omitempty"`
	// Unread holds the risks of adopting without an input that the tags can do without.
	Unread []daytwo.Finding `json:"unread,omitempty"`
}

// ImportedPool is a pool of the cloud.
type ImportedPool struct {
	Name string `json:"name"`
	// Object is the name of both its MachinePool and its provider's pool object. It is
	// empty if the manifests leave the pool out.
	Object string `json:"object,omitempty"`
}

// Manifests returns the objects to create, those of the first stage, as YAML.
func (i Import) Manifests() string {
	if len(i.Stages) == 0 {
		return ""
	}
	return i.Stages[0].Manifests
}

// String lays the plan out for people, without the manifests.
func (i Import) String() string {
	if len(i.NotCarried) == 0 {
		return i.Plan.String()
	}
	return i.Plan.String() + "\n\nNot carried over to the manifests:\n  " + strings.Join(i.NotCarried, "\n  ")
}

// Stage is one state of the management cluster on the way to adoption.
type Stage struct {
	Name string `json:"name"`
	// Description says what the provider does in this stage.
	Description string `json:"description"`
	// Manifests is YAML. Every stage has the same objects, in one namespace,
	// among them one Cluster with spec.paused set.
	Manifests string `json:"manifests"`
	// Redacted is set if Manifests holds a credential. It has a digest in its place.
	Redacted string `json:"redacted,omitempty"`
	// Await says when the provider has finished with the stage.
	Await []Expectation `json:"await"`
}

// MarshalJSON leaves out manifests that hold a credential.
func (s Stage) MarshalJSON() ([]byte, error) {
	type plain Stage
	if s.Redacted != "" {
		s.Manifests = ""
	}
	return json.Marshal(plain(s))
}

// Format keeps such manifests from package fmt too.
func (s Stage) Format(out fmt.State, _ rune) {
	fmt.Fprint(out, "stage ", s.Name, ":\n", cmp.Or(s.Redacted, s.Manifests))
}

// Expectation is a state that an object in the Cluster's namespace must reach.
// Whatever it names, an observedGeneration in the status must be up to date.
type Expectation struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	// Condition, if set, is the type of a condition that must be True.
	Condition string `json:"condition,omitempty"`
	// Field, if set, is the path of a field that must print as Value. With no
	// Value, it must be absent or empty.
	Field []string `json:"field,omitempty"`
	Value string   `json:"value,omitempty"`
	// ID, if set, is the cloud's resource that status.id must name, in any letter case.
	ID string `json:"id,omitempty"`
	// Present, if set, is the path of a field that must exist.
	Present []string `json:"present,omitempty"`
}

// Predictor discovers a cluster afresh and predicts what its provider would do
// with the manifests. It writes nothing. The cloud adapters supply one.
type Predictor func(ctx context.Context, manifests daytwo.File) (Prediction, error)

// risks returns the findings as they stand for an adoption.
func (i Import) risks() []daytwo.Finding {
	return append(slices.DeleteFunc(slices.Clone(i.Findings), func(f daytwo.Finding) bool {
		return slices.ContainsFunc(i.Unread, func(u daytwo.Finding) bool { return u.Object == f.Object && u.Message == f.Message })
	}), i.Unread...)
}
