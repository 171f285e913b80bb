package nodeprops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// diff compares what is wanted, what is there and what we set earlier.
func (n *nodePlanner) diff() {
	// Stable, so that each key's wants stay in their order of precedence.
	slices.SortStableFunc(n.wants, func(a, b want) int { return a.key.compare(b.key) })
	unwanted := maps.Clone(n.ownership.Keys)
	for rest := n.wants; len(rest) > 0; {
		k, count := rest[0].key, 1
		for count < len(rest) && rest[count].key == k {
			count++
		}
		n.decide(k, rest[:count])
		delete(unwanted, k)
		rest = rest[count:]
	}
	for _, k := range slices.SortedFunc(maps.Keys(unwanted), key.compare) {
		n.decide(k, nil)
	}
}

func (n *nodePlanner) decide(k key, wants []want) {
	noted, claimed := n.ownership.Keys[k]
	if owner, ok := n.otherOwner(k); ok {
		n.ownership.drop(k)
		n.yield(wants, owner)
		return
	}
	first := slices.IndexFunc(wants, func(w want) bool { return w.dormant == "" })
	otherRules := claimed && first >= 0 && wants[first].fromRule() && isRule(noted.Source) && noted.Owner != n.options.Owner
	if otherRules && noted.Unproven && noted.Once && wants[first].once {
		otherRules = false // neither owner may set it again, which ensure sees to
	} else if otherRules && noted.Unproven && n.overrules(wants[first], noted) {
		n.ownership.drop(k)
		claimed, otherRules = false, false
	}
	switch current, present := n.get(k); {
	case first < 0:
		for _, w := range wants {
			if !present {
				n.skip(w, w.dormant)
			}
		}
		stillWanted := slices.ContainsFunc(wants, func(w want) bool { return w.source == noted.Source })
		if claimed && !stillWanted && n.mayRelease(noted) {
			n.release(k, noted)
		}
	case otherRules:
		owner := fmt.Sprintf("%s of the --owner %q", noted.Source, noted.Owner)
		n.yield(wants, otherOwner{owner, current, present})
	case claimed && present && !wants[first].fromRule() && !n.mayRelease(noted):
		// A source that this run cannot see has set it, and may outrank this one.
	case n.agreed(wants[first], wants):
		n.ensure(wants[first])
	}
}

// yield leaves a key to its owner.
func (n *nodePlanner) yield(wants []want, owner otherOwner) {
	for _, w := range wants {
		agrees := owner.sets && owner.value == w.value
		if current, present := n.get(w.key); !present || current != w.value {
			n.skip(w, owner.name+" manages that key")
		}
		if w.fromRule() && !agrees {
			n.warn(CodeOwnedByOther,
				fmt.Sprintf("The %s of %s is not applied, because %s manages that key on this Node.", w.key.with(w.value), w.source, owner.name),
				"Take the key out of the rule. If it needs another value, set it through "+owner.name+".")
		}
	}
}

// agreed reports the sources that disagree with the first, and returns whether
// it outranks them all.
func (n *nodePlanner) agreed(first want, wants []want) bool {
	agreed := true
	for _, w := range wants {
		peer := w.dormant == "" && w.fromRule() == first.fromRule()
		if w.value == first.value && (!peer || w.once == first.once) {
			continue
		}
		message := fmt.Sprintf("The %s of %s contradicts the %s of %s", first, first.source, w, w.source)
		if peer {
			agreed = false
			n.block(CodeContradiction, n.object, message+". Neither is applied.", "Give both the same value, or change their selectors so that no Node matches both.")
			n.skip(w, "it contradicts "+first.source)
			n.skip(first, "it contradicts "+w.source)
		} else {
			n.warn(CodeOverridden, message+". The value of "+first.source+" is the one that counts.", "Give both the same value, or take the key out of one.")
			n.skip(w, first.source+" takes precedence")
		}
	}
	return agreed
}

func (n *nodePlanner) ensure(w want) {
	current, present := n.get(w.key)
	old, claimed := n.ownership.Keys[w.key]
	next := old
	next.Source, next.Owner, next.Once, next.Selector = w.source, "", w.once, ""
	if r := n.ruleNamed(w.source); r != nil {
		if next.Owner = n.options.Owner; w.key.protected() {
			next.Selector = r.selectorPrint
		}
	}
	ours := claimed && n.stillOurs(w.key, old)
	switch {
	case w.once && old.Once && old.Unproven && !n.believesSetOnce(w):
		n.skip(w, "an annotation that the kubelet may have written says that it was set once already")
		return
	case w.once && (old.Once || n.hasReceipt(w.key)):
		if !present {
			n.skip(w, "it is set only once, and has been removed since")
		}
		if !old.Once || !present && old.Unproven { // what else the note says is lost, or has no witness
			next.Value, next.Found, next.Replaced, next.Previous = w.value, false, false, ""
		}
	case present && current == w.value:
		// Or erasing the note would let a kubelet keep it for good. A protected label has its receipt for that.
		if !ours && n.tampered && w.fromRule() && (w.key.kind != Label || !w.key.protected()) {
			ours, next.Value, next.Replaced, next.Previous = true, fingerprint(current), false, ""
		}
		if !ours && !w.once {
			n.ownership.drop(w.key) // it is there without our doing
			return
		}
		next.Found = !ours
	case present && !ours && !w.fromRule():
		n.skip(w, "someone has given it another value")
		return
	case present && !ours && w.key.restricted():
		n.yield([]want{w}, otherOwner{"whoever set it first", current, true})
		return
	case ours && old.Unproven && w.key.restricted() && !n.believes(w.key, old, "whose value would change"), !n.mayGrant(w, old):
		n.skip(w, "a kubelet could have caused this change, and that risk is not accepted")
		return
	default:
		reason := ""
		if present {
			reason = fmt.Sprintf("was %.60q", w.key.shown(current))
		}
		if !n.change(w, reason) {
			return
		}
		if !ours {
			next.Replaced, next.Previous, next.Unproven = present, current, false
		}
		next.Value, next.Found = fingerprint(w.value), false
	}
	// The source confirms all of a note but the value that is to come back.
	next.Unproven = next.Unproven && next.Replaced && w.key.protected()
	n.ownership.set(w.key, next)
	n.keepReceipt(w.key, next)
}

// release undoes what we set, unless someone has changed it since.
func (n *nodePlanner) release(k key, c claim) {
	then := "which would now be removed"
	if c.Replaced {
		then = fmt.Sprintf("which would now get back the value %q", c.Previous)
	}
	switch current, _ := n.get(k); {
	case !n.stillOurs(k, c), n.tampered && k.kind == Taint:
	case c.Unproven && k.protected() && !n.believes(k, c, then), !n.mayWithdraw(k, c):
		return
	case c.Replaced:
		if !n.change(want{key: k, value: c.Previous, source: c.Source}, "no longer asked for, so the earlier value returns") {
			return
		}
	default:
		n.remove(k)
		removal := n.describe(k, current, c.Source, "no longer asked for")
		removal.Remove = true
		n.changes = append(n.changes, removal)
	}
	if !c.Unproven {
		n.dropReceipt(k.receiptName())
	}
	n.ownership.drop(k)
}

// change sets a property, unless it would evict pods and is to be left out.
func (n *nodePlanner) change(w want, reason string) bool {
	if w.key.effect == corev1.TaintEffectNoExecute && !n.goesAhead(n.acceptEviction(w.key, w.value)) {
		n.skip(w, "it evicts pods, and that risk is not accepted")
		return false
	}
	change := n.describe(w.key, w.value, w.source, cmp.Or(reason, reasonMissing))
	if current, present := n.get(w.key); present {
		change.Was = new(current)
	}
	change.Once = w.once
	n.set(w.key, w.value)
	n.changes = append(n.changes, change)
	return true
}

func (n *nodePlanner) skip(w want, reason string) {
	n.plan.Skipped = append(n.plan.Skipped, n.describe(w.key, w.value, w.source, reason))
}

func (n *nodePlanner) describe(k key, value, source, reason string) Change {
	return Change{Node: n.node.Name, Kind: k.kind, Key: k.name, Value: value, Effect: k.effect, Source: source, Reason: reason}
}
