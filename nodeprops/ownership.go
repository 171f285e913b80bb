package nodeprops

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// OwnershipAnnotation lists on a Node what this package has set there. It is
// written in the same patch as the properties, and goes with the Node.
const OwnershipAnnotation = "daytwo.io/owned"

const formatVersion = 1

type ownership struct {
	Version int `json:"version"`
	// Restored is set only where Cluster API supplies the role label, so that
	// the label itself cannot show it.
	Restored bool          `json:"restored,omitempty"`
	Keys     map[key]claim `json:"keys,omitempty"`
	changed  bool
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
}

// fingerprint stands for a value without repeating a long annotation.
func fingerprint(value string) string {
	if len(value) <= content.LabelValueMaxLength {
		return value
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(value)))
}

// decodeStored decodes JSON that we stored, if its format is ours.
func decodeStored[T any](text string, version func(T) int) (T, error) {
	var value, none T
	err := json.Unmarshal([]byte(text), &value)
	if v := version(value); v > formatVersion {
		return none, fmt.Errorf("is in format %d, and this release reads %d", v, formatVersion)
	} else if err != nil || v < formatVersion {
		return none, errors.New("is damaged")
	}
	return value, nil
}

func encodeStored[T ownership | memory](value T) string {
	text, _ := json.Marshal(value) // plain fields cannot fail
	return string(text)
}

const unreadableFix = "Use the newer release that wrote it, or delete it if it is damaged."

func (n *nodePlanner) readOwnership() bool {
	text, ok := n.node.Annotations[OwnershipAnnotation]
	if !ok {
		return true
	}
	owned, seen := n.ownerships[text]
	if !seen {
		var err error
		if owned, err = decodeStored(text, func(o ownership) int { return o.Version }); err != nil {
			n.warn(CodeUnreadableRecord,
				fmt.Sprintf("The Node is left alone: its annotation %s %v.", OwnershipAnnotation, err), unreadableFix)
			return false
		}
		// A kubelet can write this annotation. It must not get us to write an invalid
		// value, or a restricted label of its choosing.
		maps.DeleteFunc(owned.Keys, func(k key, c claim) bool {
			return c.Replaced && (k.restricted() || k.validate(c.Previous) != nil)
		})
		n.ownerships[text] = owned
	}
	owned.Keys = maps.Clone(owned.Keys)
	n.ownership = owned
	return true
}

// restricted reports whether this is a label that kubelets must not choose.
func (k key) restricted() bool { return k.kind == Label && inDomain(k.name, restrictedDomain) }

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

func (n *nodePlanner) writeOwnership() (changed bool) {
	switch o := n.ownership; {
	case !o.changed:
		return false
	case len(o.Keys) == 0 && !o.Restored:
		delete(n.annotations, OwnershipAnnotation)
	default:
		o.Version = formatVersion
		if last := &n.lastOwnership; last.text == "" || last.Restored != o.Restored || !maps.Equal(last.Keys, o.Keys) {
			last.ownership, last.text = o, encodeStored(o)
		}
		n.annotations[OwnershipAnnotation] = n.lastOwnership.text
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
		if k.kind != Label || !n.stillOurs(k, c) {
			continue
		}
		if c.Replaced {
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
