package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Placement holds a workload's pods against nodes, with the scheduler's own matching.
type Placement struct {
	pod         *corev1.PodSpec
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

// Placement includes the tolerations that Kubernetes adds to the pods: those of the
// DefaultTolerationSeconds plugin, and AddOrUpdateDaemonPodTolerations in pkg/controller/daemon/util.
func (w Workload) Placement() Placement {
	p := Placement{w.Pod, nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *w.Pod}), slices.Clone(w.Pod.Tolerations)}
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			p.tolerations = append(p.tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	if w.Kind == "DaemonSet" {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure,
			corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
		if w.Pod.HostNetwork {
			add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
		}
	}
	return p
}

// Selects reports whether the node passes the pods' nodeSelector and node affinity.
func (p Placement) Selects(node *corev1.Node) bool {
	match, _ := p.affinity.Match(node) // a term with an error matches nothing
	return match
}

// Untolerated returns the node's taints that keep the pods off it.
func (p Placement) Untolerated(node *corev1.Node) (taints []corev1.Taint) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !scheduling.TolerationsTolerateTaint(logr.Discard(), p.tolerations, &taint, true) {
			taints = append(taints, taint)
		}
	}
	return taints
}

// Admits reports whether a pod may run on the node.
func (p Placement) Admits(node *corev1.Node) bool {
	return p.Selects(node) && p.Untolerated(node) == nil
}

// Obstacle is what keeps a workload's pods off one node.
type Obstacle struct {
	Node *corev1.Node
	// Labels holds the keys of the nodeSelector that the node fails.
	Labels []string
	// Affinity is set if it fails the required node affinity.
	Affinity bool
	Taints   []corev1.Taint

	pod *corev1.PodSpec
}

// Obstacle returns everything that keeps the pods off the node.
func (p Placement) Obstacle(node *corev1.Node) Obstacle {
	o := Obstacle{Node: node, Taints: p.Untolerated(node), pod: p.pod}
	if p.Selects(node) {
		return o
	}
	for _, key := range slices.Sorted(maps.Keys(p.pod.NodeSelector)) {
		if value, found := node.Labels[key]; !found || value != p.pod.NodeSelector[key] {
			o.Labels = append(o.Labels, key)
		}
	}
	if required := o.required(); required != nil {
		match, _ := scheduling.MatchNodeSelectorTerms(node, required)
		o.Affinity = !match
	}
	return o
}

func (o Obstacle) required() *corev1.NodeSelector {
	if o.pod.Affinity == nil || o.pod.Affinity.NodeAffinity == nil {
		return nil
	}
	return o.pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// Nearest returns the obstacle on the node that the pods were most likely meant for: one
// that they select, or else one that has the labels with other values. It is false if a node admits them.
func (p Placement) Nearest(nodes []*corev1.Node) (nearest Obstacle, barred bool) {
	const perLabel = 100 // outweighs any number of taints
	least := -1
	for _, node := range nodes {
		o := p.Obstacle(node)
		cost := len(o.Taints)
		for _, key := range slices.Concat(o.Labels, o.affinityKeys()) {
			if cost += perLabel; !hasLabel(node, key) {
				cost += perLabel
			}
		}
		if cost == 0 && !o.Affinity {
			return Obstacle{}, false
		}
		if least < 0 || cost < least {
			nearest, least = o, cost
		}
	}
	return nearest, least >= 0
}

func hasLabel(node *corev1.Node, key string) bool {
	_, found := node.Labels[key]
	return found
}

func (o Obstacle) affinityKeys() (keys []string) {
	if o.Affinity {
		for _, term := range o.required().NodeSelectorTerms {
			for _, expression := range term.MatchExpressions {
				keys = append(keys, expression.Key)
			}
		}
	}
	return keys
}

// Explain says what is in the way on the node, or the nodes, called where, and what to change.
func (o Obstacle) Explain(where string) (why, fix string) {
	var whys, fixes []string
	for _, key := range o.Labels {
		asks := fmt.Sprintf("Its nodeSelector asks for %s: %q", key, o.pod.NodeSelector[key])
		if value, found := o.Node.Labels[key]; found {
			whys = append(whys, fmt.Sprintf("%s, and on %s that label is %q.", asks, where, value))
			fixes = append(fixes, fmt.Sprintf("Give it the nodeSelector %s: %q.", key, value))
		} else {
			whys = append(whys, fmt.Sprintf("%s, a label that is missing on %s.", asks, where))
			fixes = append(fixes, fmt.Sprintf("Take %s out of its nodeSelector, or label the nodes.", key))
		}
	}
	if o.Affinity {
		whys = append(whys, fmt.Sprintf("Its node affinity asks for %s, which does not match %s.", Describe(o.required()), where))
		fixes = append(fixes, "Correct its node affinity, or label the nodes.")
	}
	if o.Taints != nil {
		var taints, tolerations []string
		for _, taint := range o.Taints {
			taints = append(taints, taint.ToString())
			tolerations = append(tolerations, fmt.Sprintf("{key: %s, operator: Exists, effect: %s}", taint.Key, taint.Effect))
		}
		whys = append(whys, fmt.Sprintf("Its pods do not tolerate the taint %s on %s.", strings.Join(taints, " or "), where))
		fixes = append(fixes, "Add to its tolerations: "+strings.Join(tolerations, ", ")+".")
	}
	return strings.Join(whys, "\n"), strings.Join(fixes, "\n")
}

// Describe writes a node selector as kubectl's selectors are written.
func Describe(selector *corev1.NodeSelector) string {
	var terms []string
	for _, term := range selector.NodeSelectorTerms {
		var parts []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			switch {
			case r.Operator == corev1.NodeSelectorOpExists:
				parts = append(parts, r.Key)
			case r.Operator == corev1.NodeSelectorOpDoesNotExist:
				parts = append(parts, "!"+r.Key)
			case r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1:
				parts = append(parts, r.Key+"="+r.Values[0])
			default:
				parts = append(parts, fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), strings.Join(r.Values, ",")))
			}
		}
		terms = append(terms, strings.Join(parts, " and "))
	}
	return strings.Join(terms, ", or ")
}
