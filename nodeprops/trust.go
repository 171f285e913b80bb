package nodeprops

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
)

// ProofLabel holds a digest of the [OwnershipAnnotation]. A kubelet can write that
// annotation, but NodeRestriction keeps it from this label.
const ProofLabel = restrictedDomain + "/daytwo-owned"

func proofOf(ownership string) string {
	sum := sha256.Sum256([]byte(ownership))
	return hex.EncodeToString(sum[:20])
}

// kubeletLabels are those under kubernetes.io that a kubelet may set, beside the domains
// node.kubernetes.io and kubelet.kubernetes.io (k8s.io/kubelet, pkg/apis/well_known_labels.go).
var kubeletLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, "beta.kubernetes.io/os", "beta.kubernetes.io/arch",
	corev1.LabelInstanceType, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
	corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
}

// protected reports whether NodeRestriction keeps a kubelet from changing the property
// (kubernetes/kubernetes, plugin/pkg/admission/noderestriction).
func (k key) protected() bool {
	if k.kind != Label {
		return k.kind == Taint
	}
	in := func(domain string) bool { return inDomain(k.name, domain) }
	return strings.Contains(k.name, "/") && (in("kubernetes.io") || in("k8s.io")) && !slices.Contains(kubeletLabels, k.name) &&
		!in(corev1.LabelNamespaceSuffixNode) && !in(corev1.LabelNamespaceSuffixKubelet)
}

// restricted reports whether this is a label that exists to be out of kubelets' reach.
func (k key) restricted() bool { return k.kind == Label && inDomain(k.name, restrictedDomain) }

// distrust takes an annotation without its proof. The first release wrote none, so the lack
// of one shows tampering only where that release cannot have been the writer.
func (n *nodePlanner) distrust(tampered bool) {
	o := &n.ownership
	o.Omitted = nil
	for k, c := range o.Keys {
		c.Unproven, c.Once = true, c.Once && !tampered
		if o.Keys[k] = c; tampered && k.kind == Label && k.protected() {
			delete(o.Keys, k) // only its receipt counts
		}
	}
	if n.tampered = tampered; tampered {
		o.Restored, o.changed = false, n.options.Rules != nil
		n.warn(CodeOwnershipTampered, "The Node's annotation "+OwnershipAnnotation+", which lists what daytwo has set there, was written or removed by someone else, "+
			"perhaps by its kubelet. Your rules still apply, but nothing that a kubelet may not change is removed because that annotation lists it.",
			"Find the writer in the API server's audit log. The next apply with your rules writes the annotation again.\n"+
				"Look for labels and taints that no rule asks for any more: kubectl describe node "+n.node.Name)
	}
}

const whyUnproven = "The first release of daytwo may have written that, but so may the Node's kubelet."

func (n *nodePlanner) toBelieve() string {
	return "apply your rules once with nodeprops sync and: --allow " + string(CodeOwnershipUnproven) + "=" + n.node.Name
}

// believes reports whether to act on a note that a kubelet may have written.
func (n *nodePlanner) believes(k key, c claim, then string) bool {
	current, _ := n.get(k)
	return !n.tampered && n.goesAhead(n.risk(CodeOwnershipUnproven, n.object,
		fmt.Sprintf("The Node's annotation %s says that %.80q set the %s, %s. %s",
			OwnershipAnnotation, c.Source, k.with(current), then, whyUnproven),
		"If that rule did set it, "+n.toBelieve()+"\nIf not, remove the annotation: "+n.removeOwnership()))
}

// believesSetOnce reports whether a taint stays as it is on the word of an unproven note. An agent
// that has removed it leaves the Node just as a kubelet does that forges the note to be spared.
// Blocking would not set the taint either, and would keep every other rule and Node waiting.
func (n *nodePlanner) believesSetOnce(w want) bool {
	if current, present := n.get(w.key); present && current == w.value || n.hasReceipt(w.key) {
		return true
	}
	return n.ask(CodeOwnershipUnproven, n.object,
		fmt.Sprintf("The Node lacks the %s, which %s sets once. Its annotation %s says that the taint has been set already, so it stays off. %s",
			w.key.with(w.value), w.source, OwnershipAnnotation, whyUnproven),
		"If the Node has had the taint, "+n.toBelieve()+"\n"+
			"If not, set it: kubectl taint node "+n.node.Name+" "+strings.TrimPrefix(w.key.with(w.value), "taint ")+" --overwrite")
}

// couldHaveSet reports whether a present rule bears out an unproven note of a label.
func (n *nodePlanner) couldHaveSet(k key, c claim) bool {
	r := n.ruleNamed(c.Source)
	return r != nil && slices.ContainsFunc(r.wants, func(w want) bool { return w.key == k && w.value == c.Value }) &&
		r.couldSelect(n.node.Name, n.labels, n.matched)
}

// overrules reports whether a rule takes a key that an unproven note gives to another owner.
func (n *nodePlanner) overrules(w want, c claim) bool {
	current, _ := n.get(w.key)
	return n.tampered || !n.stillOurs(w.key, c) ||
		current != w.value && n.believes(w.key, c, fmt.Sprintf("under the --owner %.80q, and %s would now overwrite it", c.Owner, w.source))
}

// mayGrant keeps a kubelet from getting, by labelling its own Node, what it may not set.
// A new taint is no such gain: it only keeps pods away.
func (n *nodePlanner) mayGrant(w want, old claim) bool {
	r := n.ruleNamed(w.source)
	if r == nil || len(r.swayedBy) == 0 || !w.key.protected() || old.Source == w.source && !old.Unproven ||
		!n.has(w.key) && (w.key.kind == Taint || r.confined) {
		return true
	}
	return n.acceptSelector(r, fmt.Sprintf("The %s sets the %s, which a kubelet may not set itself.", r.source, w.key.with(w.value)))
}

// mayWithdraw keeps a kubelet from shedding, by labelling its own Node, what it may not remove.
func (n *nodePlanner) mayWithdraw(k key, c claim) bool {
	r := n.ruleNamed(c.Source)
	if c.Selector == "" || !r.asksFor(k) || r.selectorPrint != c.Selector || !r.couldSelect(n.node.Name, n.visible, n.matched) {
		return true
	}
	return n.acceptSelector(r, fmt.Sprintf("The Node's labels no longer match the %s, so its %s would be removed, which a kubelet may not do itself.", r.source, k))
}

// acceptSelector reports the risk on the Node or, where it is accepted for a whole rule, on that.
func (n *nodePlanner) acceptSelector(r *rule, what string) bool {
	object := n.object
	if slices.ContainsFunc(n.options.Allow, func(a daytwo.Allowance) bool {
		return a.Object == r.object() && strings.EqualFold(string(a.Code), string(CodeKubeletSelector))
	}) {
		object = r.object()
	}
	return n.goesAhead(n.risk(CodeKubeletSelector, object,
		what+" The rule selects on "+strings.Join(r.swayedBy, " and ")+", which any kubelet can change on its own Node to bring that about.",
		"Make the rule select by nodeNames, by machineSelector, or by a label under "+restrictedDomain+"/.\n"+
			"If you have checked this Node, run with: --allow "+string(CodeKubeletSelector)+"="+n.node.Name+"\n"+
			"If you trust every kubelet, allow "+string(CodeKubeletSelector)+" for "+r.object()+" instead of the Node."))
}
