package nodeprops

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/secret"
)

// MarshalJSON hides the secrets that annotations hold. Those that the plan sets or
// overwrites bind by a digest. If a rule has one, set Options.Rules again to apply a stored plan.
func (p SyncPlan) MarshalJSON() ([]byte, error) {
	type plain SyncPlan
	sealer := secret.Sealer{Salt: p.Salt}
	p.Nodes, p.Skipped, p.Options = slices.Clone(p.Nodes), sealedChanges(&sealer, p.Skipped), p.Options.sealed(&sealer)
	for i, n := range p.Nodes {
		p.Nodes[i].Annotations, p.Nodes[i].Changes = shownAnnotations(n), sealedChanges(&sealer, n.Changes)
		// The proof is a quick digest of the note, against which its secrets could be guessed.
		if p.Nodes[i].Annotations[OwnershipAnnotation] != n.Annotations[OwnershipAnnotation] && hasKey(n.Labels, ProofLabel) {
			p.Nodes[i].Labels = maps.Clone(n.Labels)
			p.Nodes[i].Labels[ProofLabel] = secret.Hidden
		}
	}
	return json.Marshal(plain(p))
}

func shownAnnotations(n NodePlan) map[string]string {
	shown := maps.Clone(n.Annotations)
	for name, value := range n.Annotations {
		if shown[name] != secret.Hidden {
			shown[name] = secret.Value(name, value)
		}
		// Our note repeats the values that we have set and overwritten.
		if shown[name] != value && strings.Contains(n.Annotations[OwnershipAnnotation], annotationKey(name).String()) {
			shown[OwnershipAnnotation] = secret.Hidden
		}
	}
	return shown
}

func sealedChanges(sealer *secret.Sealer, changes []Change) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.Kind == Annotation {
			if changes[i].Value = sealer.Seal(c.Key, c.Value); c.Was != nil {
				changes[i].Was = new(sealer.Seal(c.Key, *c.Was))
			}
		}
	}
	return changes
}

func (o SyncOptions) sealed(sealer *secret.Sealer) SyncOptions {
	if o.Contested = sealedChanges(sealer, o.Contested); o.Rules == nil {
		return o
	}
	o.Rules = &Rules{Rules: slices.Clone(o.Rules.Rules)}
	for i, r := range o.Rules.Rules {
		o.Rules.Rules[i].Annotations = maps.Clone(r.Annotations)
		for name, value := range r.Annotations {
			o.Rules.Rules[i].Annotations[name] = sealer.Seal(name, value)
		}
	}
	return o
}

// shown returns what a message may quote of the property's value.
func (k key) shown(value string) string {
	if k.kind != Annotation {
		return value
	}
	return secret.Value(k.name, value)
}

// Format hides secrets from package fmt.
func (r Rule) Format(out fmt.State, _ rune) { secret.Format(out, r) }

// Format hides secrets from package fmt.
func (s Snapshot) Format(out fmt.State, _ rune) { secret.Format(out, s) }

// Format hides secrets from package fmt.
func (n NodePlan) Format(out fmt.State, _ rune) { fmt.Fprint(out, n.Name, n.Changes) }

// GoString hides secrets from %#v.
func (c Change) GoString() string { return c.String() }
