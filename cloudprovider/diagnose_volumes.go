package cloudprovider

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	csitranslation "k8s.io/csi-translation-lib"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
	"github.com/daytwo/daytwo/internal/finding"
)

// nodeIndex finds the nodes that an affinity could match without trying all.
type nodeIndex struct {
	all     []*corev1.Node
	byLabel map[[2]string][]*corev1.Node
}

func (x *nodeIndex) add(node *corev1.Node) {
	if x.byLabel == nil {
		x.byLabel = map[[2]string][]*corev1.Node{}
	}
	x.all = append(x.all, node)
	for key, value := range node.Labels {
		x.byLabel[[2]string{key, value}] = append(x.byLabel[[2]string{key, value}], node)
	}
}

// takes reports whether any node satisfies the volume's affinity.
func (x *nodeIndex) takes(pv *corev1.PersistentVolume) bool {
	if pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
		return len(x.all) > 0
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(pv.Spec.NodeAffinity.Required)
	matches := func(node *corev1.Node) bool {
		match, _ := selector.Match(node) // a term with an error matches nothing
		return match
	}
	for _, term := range pv.Spec.NodeAffinity.Required.NodeSelectorTerms {
		if slices.ContainsFunc(x.candidates(term), func(nodes []*corev1.Node) bool { return slices.ContainsFunc(nodes, matches) }) {
			return true
		}
	}
	return false
}

// candidates returns the nodes that pass the term's narrowest In.
func (x *nodeIndex) candidates(term corev1.NodeSelectorTerm) [][]*corev1.Node {
	best, fewest := [][]*corev1.Node{x.all}, len(x.all)
	for _, expression := range term.MatchExpressions {
		var lists [][]*corev1.Node
		total := 0
		for _, value := range expression.Values {
			nodes := x.byLabel[[2]string{expression.Key, value}]
			lists, total = append(lists, nodes), total+len(nodes)
		}
		if expression.Operator == corev1.NodeSelectorOpIn && total < fewest {
			best, fewest = lists, total
		}
	}
	return best
}

// appendPlacement appends a key that is equal for volumes that fit the same nodes.
func appendPlacement(key []byte, pv *corev1.PersistentVolume) []byte {
	add := func(parts ...string) {
		for _, part := range parts {
			key = append(append(key, part...), 0)
		}
	}
	if pv.Spec.CSI != nil {
		add("CSI")
	}
	add(pv.Labels[corev1.LabelTopologyZone], pv.Labels[corev1.LabelFailureDomainBetaZone])
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		size := affinity.Required.Size()
		key = append(key, make([]byte, size)...)
		_, _ = affinity.Required.MarshalToSizedBuffer(key) // it fills the end, and cannot fail
	}
	return key
}

type fit int

const (
	fits fit = iota
	lostInTranslation
	noNode
)

// placer repeats the scheduler's volume binding: with its gate on, it rewrites
// an in-tree volume's affinity for each node whose kubelet has migrated.
type placer struct{ plain, migrated nodeIndex }

func (p *placer) place(pv *corev1.PersistentVolume) fit {
	translated, err := csitranslation.New().TranslateInTreePVToCSI(logr.Discard(), pv)
	if err != nil {
		translated = pv // it is a CSI volume already
	}
	switch {
	case p.plain.takes(pv) || p.migrated.takes(translated):
		return fits
	case p.migrated.takes(pv):
		return lostInTranslation
	default:
		return noNode
	}
}

func (c *cluster) judgeVolumes(m rollout) []daytwo.Finding {
	volumes := slices.Concat(c.seen.volumes[m.Name], c.seen.volumes[m.Driver])
	if len(volumes) == 0 {
		return nil
	}
	var p placer
	migrated := sets.New(m.on[release.Kubelet]...)
	// A hosted control plane is out of sight, and is taken to match the kubelets.
	translates := m.Translated && (len(m.on[release.Scheduler]) > 0 || len(m.off[release.Scheduler]) == 0)
	for _, node := range c.seen.nodes {
		if translates && migrated.Has(node.Name) {
			p.migrated.add(node)
		} else {
			p.plain.add(node)
		}
	}
	type group struct {
		fit
		first *corev1.PersistentVolume
		names []string
	}
	var groups []*group
	byPlacement := map[string]*group{}
	var key []byte // reused, as there are many volumes and few placements
	for _, pv := range volumes {
		if pv.Status.Phase == corev1.VolumeReleased || pv.Status.Phase == corev1.VolumeFailed {
			continue // no pod can claim it
		}
		key = appendPlacement(key[:0], pv)
		g := byPlacement[string(key)]
		if g == nil {
			g = &group{fit: p.place(pv), first: pv}
			byPlacement[string(key)], groups = g, append(groups, g)
		}
		if g.fit != fits {
			g.names = append(g.names, pv.Name)
		}
	}
	var lost []string
	nowhere := map[string][]string{} // by what the volumes ask for
	for _, g := range groups {
		switch affinity := g.first.Spec.NodeAffinity; {
		case g.fit == lostInTranslation:
			lost = append(lost, g.names...)
		case g.fit == noNode && affinity != nil && affinity.Required != nil:
			asks := c.seen.contrast(affinity.Required)
			nowhere[asks] = append(nowhere[asks], g.names...)
		}
	}
	const symptom = `Pods get "volume node affinity conflict": `
	fix := "Install the CSI driver, which adds that label. Or set " + m.Gate() + "=false on kube-scheduler and the kubelets, draining each node first."
	if m.Fixed(c.newest()) {
		fix = "Install the CSI driver on the nodes of that zone. It adds the label."
	}
	findings := groupFinding(CodeVolumeUnschedulable, daytwo.Blocker, "PersistentVolume", lost,
		symptom+"the scheduler rewrites the volume's zone to "+m.ZoneKey+", a label that no node in that zone has.", fix)
	for _, asks := range slices.Sorted(maps.Keys(nowhere)) {
		fix = "Add a node where the volume is, or restore the volume from a snapshot elsewhere."
		if m.ZoneKey != "" && strings.Contains(asks, m.ZoneKey) && c.seen.labelValues(m.ZoneKey) == nil {
			fix = "Install the CSI driver on the nodes of that zone. It adds the label."
		} else if Cloud(m.Cloud) == OpenStack {
			fix = "If Cinder's zones have other names than Nova's, set ignore-volume-az = true under [BlockStorage] in the driver's cloud.conf.\n" +
				"A volume that exists keeps its affinity: set its reclaim policy to Retain, and create a new PersistentVolume for it.\n" +
				"If the names are the same, add a node in the volume's zone."
		}
		findings = append(findings, groupFinding(CodeVolumeUnschedulable, daytwo.Blocker, "PersistentVolume", nowhere[asks],
			symptom+"no node has the labels that the volume asks for.\n"+asks, fix)...)
	}
	return findings
}

// labelValues returns the values that the nodes have for a label.
func (e *evidence) labelValues(key string) []string {
	if e.labels == nil {
		e.labels = map[string][]string{}
	}
	values, known := e.labels[key]
	if !known {
		for _, node := range e.nodes {
			if value, found := node.Labels[key]; found {
				values = append(values, value)
			}
		}
		values = sorted(values)
		e.labels[key] = values
	}
	return values
}

// contrast sets what a selector asks for against what the nodes have.
func (e *evidence) contrast(selector *corev1.NodeSelector) string {
	var keys []string
	for _, term := range selector.NodeSelectorTerms {
		for _, expression := range term.MatchExpressions {
			keys = append(keys, expression.Key)
		}
	}
	lines := []string{"It requires " + workload.Describe(selector) + "."}
	for _, key := range sorted(keys) {
		if values := e.labelValues(key); values == nil {
			lines = append(lines, "No node has the label "+key+".")
		} else {
			lines = append(lines, "The nodes have "+key+" "+atMost(6, values)+".")
		}
	}
	return strings.Join(lines, "\n")
}

// judgeClassZones finds StorageClasses that make volumes only where there is no node.
func (e *evidence) judgeClassZones() (findings []daytwo.Finding) {
	for _, class := range e.StorageClasses {
		// Without the driver, its labels are missing too, and that is reported.
		if len(class.AllowedTopologies) == 0 || e.drivers[class.Provisioner].Len() == 0 {
			continue
		}
		selector := &corev1.NodeSelector{}
		for _, allowed := range class.AllowedTopologies {
			var term corev1.NodeSelectorTerm
			for _, r := range allowed.MatchLabelExpressions {
				term.MatchExpressions = append(term.MatchExpressions,
					corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOpIn, Values: r.Values})
			}
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
		}
		if matcher, err := nodeaffinity.NewNodeSelector(selector); err != nil || !slices.ContainsFunc(e.nodes, matcher.Match) {
			findings = append(findings, finding.Warning(CodeVolumeUnschedulable, object(kindClass, class.Name),
				"No node matches the allowedTopologies of this StorageClass, so no pod can use its volumes.\n"+e.contrast(selector),
				"Create the StorageClass again with the nodes' zones, or add a node there."))
		}
	}
	return findings
}
