package nodeprops

import (
	"maps"
	"slices"
	"strings"
)

// A receipt is a label, out of a kubelet's reach, that repeats what a kubelet would gain by
// erasing from the annotation: that a rule has set a protected label, or has set a taint once.
const receiptPrefix = ProofLabel + "-"

// previousSuffix, after a receipt's name, names the label that keeps the value which the rule overwrote.
const previousSuffix = ".was"

// unknown stands for the name of a rule or an owner of which only the digest is left.
const unknown = "(unknown)"

// brief digests what only administrators choose, so it need not resist a search.
func brief(text string) string { return proofOf(text)[:8] }

func (k key) receiptName() string { return receiptPrefix + brief(k.String()) }

func (c claim) receipt() string {
	return brief(c.Owner) + "." + brief(c.Value) + "." + brief(c.Source) + "." + brief(c.Selector)
}

func (n *nodePlanner) hasReceipt(k key) bool { return hasKey(n.labels, k.receiptName()) }

// keepReceipt gives a rule's claim its receipt, if it needs one.
func (n *nodePlanner) keepReceipt(k key, c claim) {
	if !k.protected() {
		return
	}
	name := k.receiptName()
	if !isRule(c.Source) || !c.Once && (k.kind != Label || c.Unproven) {
		n.dropReceipt(name)
		return
	}
	replaced := c.Replaced && k.kind == Label
	previous, kept := n.labels[name+previousSuffix]
	if receipt := c.receipt(); n.labels[name] != receipt || kept != replaced || replaced && previous != c.Previous {
		n.dropReceipt(name)
		if n.labels[name], n.ownership.changed = receipt, true; replaced {
			n.labels[name+previousSuffix] = c.Previous
		}
	}
}

func (n *nodePlanner) dropReceipt(name string) {
	n.ownership.changed = n.ownership.changed || hasKey(n.labels, name)
	delete(n.labels, name)
	delete(n.labels, name+previousSuffix)
}

// recoverClaims takes back, from their receipts, the labels that the annotation has lost.
func (n *nodePlanner) recoverClaims() {
	for name, value := range n.labels {
		k := labelKey(name)
		if n.options.Rules == nil || !k.protected() || strings.HasPrefix(name, ProofLabel) {
			continue
		}
		receipt := n.labels[k.receiptName()]
		parts := strings.Split(receipt, ".")
		if len(parts) != 4 || parts[1] != brief(value) || n.ownership.Keys[k].receipt() == receipt {
			continue
		}
		c := claim{Source: rulePrefix + unknown, Owner: unknown, Value: value}
		c.Previous, c.Replaced = n.labels[k.receiptName()+previousSuffix]
		if parts[0] == brief(n.options.Owner) {
			c.Owner = n.options.Owner
			if i := slices.IndexFunc(n.rules, func(r rule) bool { return brief(r.source) == parts[2] }); i >= 0 {
				if c.Source = n.rules[i].source; brief(n.rules[i].selectorPrint) == parts[3] {
					c.Selector = n.rules[i].selectorPrint
				}
			}
		}
		n.ownership.set(k, c)
	}
}

// dropStrayReceipts removes those of this owner whose claim has gone.
func (n *nodePlanner) dropStrayReceipts() {
	for name, receipt := range n.labels {
		if strings.HasPrefix(name, receiptPrefix) && n.seesAllRules() && strings.HasPrefix(receipt, brief(n.options.Owner)) &&
			!slices.ContainsFunc(n.wants, func(w want) bool { return w.once && w.key.receiptName() == name }) &&
			!slices.ContainsFunc(slices.Collect(maps.Keys(n.ownership.Keys)), func(k key) bool { return k.protected() && k.receiptName() == name }) {
			n.dropReceipt(name)
		}
	}
}
