package nodeprops

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/daytwo/daytwo/internal/codec"
)

// OwnershipAnnotation lists on a Node what this package has set there. It is
// written in the same patch as the properties, and goes with the Node.
const OwnershipAnnotation = "daytwo.io/owned"

type ownership struct {
	// Restored is set only where Cluster API supplies the role label, so that
	// the label itself cannot show it.
	Restored bool          `json:"restored,omitempty"`
	Keys     map[key]claim `json:"keys,omitempty"`
	// Omitted holds the defaults that each owner's rules turn off, for runs without those rules.
	Omitted map[string][]string `json:"omitted,omitempty"`
	changed bool
}

// storedOwnership is an ownership with its annotation and the proof of that.
type storedOwnership struct {
	ownership
	text, proof string
	err         error
}

// claim is our note about one property.
type claim struct {
	Source string `json:"source"`
	Owner  string `json:"owner,omitempty"`
	// Value is the fingerprint of what we set. Another value is someone else's.
	Value string `json:"value,omitempty"`
	// Replaced says that we overwrote Previous, which is to come back.
	Replaced bool   `json:"replaced,omitempty"`
	Previous string `json:"previous,omitempty"`
	Once     bool   `json:"once,omitempty"`
	// Found says that a taint to be set once was there already.
	Found bool `json:"found,omitempty"`
	// Selector is the fingerprint of the rule's selector, if a kubelet can sway that
	// and may not change the property.
	Selector string `json:"selector,omitempty"`
	// Unproven says that a kubelet may have written this note.
	Unproven bool `json:"unproven,omitempty"`
}

// fingerprint stands for a value without repeating a long annotation.
func fingerprint(value string) string {
	if len(value) <= content.LabelValueMaxLength {
		return value
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(value)))
}

const unreadableFix = "If a newer release of daytwo wrote it, use that release. If it is damaged, "

func (p *planner) decodeOwnership(text string) storedOwnership {
	stored, seen := p.ownerships[text]
	if !seen {
		stored = storedOwnership{text: text, proof: proofOf(text)}
		stored.ownership, stored.err = codec.Decode[ownership](text)
		// We never overwrite a restricted label, and no value that was there is invalid.
		maps.DeleteFunc(stored.Keys, func(k key, c claim) bool {
			return c.Replaced && (k.restricted() || k.validate(c.Previous) != nil)
		})
		p.ownerships[text] = stored
	}
	stored.Keys = maps.Clone(stored.Keys)
	return stored
}

func (n *nodePlanner) readOwnership() bool {
	text, noted := n.node.Annotations[OwnershipAnnotation]
	proof, proved := n.node.Labels[ProofLabel]
	if !noted && !proved {
		return true
	}
	stored := n.decodeOwnership(text)
	switch n.ownership = stored.ownership; {
	case proof != stored.proof:
		n.distrust(proved || stored.err != nil || !n.predatesProofs())
	case stored.err != nil:
		n.warn(CodeUnreadableRecord,
			fmt.Sprintf("The Node's annotation %s, which lists what daytwo has set there, %v. The Node is neither checked nor changed.", OwnershipAnnotation, stored.err),
			unreadableFix+"remove it: "+n.removeOwnership())
		return false
	}
	return true
}

func (n *nodePlanner) removeOwnership() string {
	return "kubectl annotate node " + n.node.Name + " " + OwnershipAnnotation + "-"
}

func (o *ownership) set(k key, c claim) {
	if old, ok := o.Keys[k]; ok && old == c {
		return
	}
	if o.Keys == nil {
		o.Keys = map[key]claim{}
	}
	o.Keys[k], o.changed = c, true
}

func (o *ownership) drop(k key) {
	o.changed = o.changed || hasKey(o.Keys, k)
	delete(o.Keys, k)
}

// omits reports whether a rule turns a default off: one of this run, or one that it cannot see.
func (n *nodePlanner) omits(name string) bool {
	n.hasDefaults = true
	for owner, names := range n.ownership.Omitted {
		if (owner != n.options.Owner || !n.seesAllRules()) && slices.Contains(names, name) {
			return true
		}
	}
	return slices.Contains(n.omitted, name)
}

func (n *nodePlanner) seesAllRules() bool { return n.options.Rules != nil && len(n.undecided) == 0 }

func (n *nodePlanner) noteOmitted() {
	o, owner := &n.ownership, n.options.Owner
	if !n.seesAllRules() || !n.hasDefaults && !hasKey(o.Omitted, owner) || slices.Equal(o.Omitted[owner], asSet(n.omitted)) {
		return
	}
	all := map[string][]string{}
	maps.Copy(all, o.Omitted)
	if all[owner] = asSet(n.omitted); len(n.omitted) == 0 {
		delete(all, owner)
	}
	o.Omitted, o.changed = all, true
}

func (n *nodePlanner) writeOwnership() (changed bool) {
	n.noteOmitted()
	n.dropStrayReceipts()
	switch o, last := n.ownership, &n.lastOwnership; {
	case !o.changed:
		return false
	case len(o.Keys)+len(o.Omitted) == 0 && !o.Restored:
		delete(n.annotations, OwnershipAnnotation)
		delete(n.labels, ProofLabel)
		delete(n.labels, upgradeLabel)
	default:
		if last.text == "" || last.Restored != o.Restored || !maps.Equal(last.Keys, o.Keys) ||
			!maps.EqualFunc(last.Omitted, o.Omitted, slices.Equal) {
			text := codec.Encode(o)
			*last = storedOwnership{ownership: o, text: text, proof: proofOf(text)}
		}
		n.annotations[OwnershipAnnotation], n.labels[ProofLabel] = last.text, last.proof
		n.noteUpgrade()
	}
	return true
}

// labelsWithoutOurs returns the labels as they would be had we set none.
func (n *nodePlanner) labelsWithoutOurs() map[string]string {
	if len(n.ownership.Keys) == 0 {
		return n.labels
	}
	visible := maps.Clone(n.labels)
	for k, c := range n.ownership.Keys {
		// A forged note must neither hide a label that a kubelet cannot remove, nor invent one.
		doubted := c.Unproven && k.protected()
		if k.kind != Label || !n.stillOurs(k, c) || doubted && !n.couldHaveSet(k, c) {
			continue
		}
		if c.Replaced && !doubted {
			visible[k.name] = c.Previous
		} else {
			delete(visible, k.name)
		}
	}
	return visible
}

// stillOurs reports whether the property is there as we set it, and nobody has
// taken it over.
func (n *nodePlanner) stillOurs(k key, c claim) bool {
	current, present := n.get(k)
	if !present || c.Found || fingerprint(current) != c.Value {
		return false
	}
	_, foreign := n.otherOwner(k)
	return !foreign
}

// mayRelease reports whether this run knows the claim's source well enough to
// say that it no longer asks for the property.
func (n *nodePlanner) mayRelease(c claim) bool {
	if !isRule(c.Source) {
		return slices.Contains(n.consulted, c.Source)
	}
	return n.options.Rules != nil && c.Owner == n.options.Owner && !slices.Contains(n.undecided, c.Source)
}
