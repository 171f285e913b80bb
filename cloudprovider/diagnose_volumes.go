package cloudprovider

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	csitranslation "k8s.io/csi-translation-lib"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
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
	verdicts, names := map[string]fit{}, map[fit][]string{}
	var key []byte // reused, as there are many volumes and few placements
	for _, pv := range volumes {
		if pv.Status.Phase == corev1.VolumeReleased || pv.Status.Phase == corev1.VolumeFailed {
			continue // no pod can claim it
		}
		key = appendPlacement(key[:0], pv)
		verdict, known := verdicts[string(key)]
		if !known {
			verdict = p.place(pv)
			verdicts[string(key)] = verdict
		}
		names[verdict] = append(names[verdict], pv.Name)
	}
	const symptom = `Pods get "volume node affinity conflict": `
	fix := "Install the driver, which adds that label, or turn the gate off in the scheduler and the kubelets."
	if m.Fixed(c.newest()) {
		fix = "Install the driver on the nodes of that zone. It adds the label."
	}
	return slices.Concat(
		groupFinding(CodeVolumeUnschedulable, daytwo.Blocker, "PersistentVolume", names[lostInTranslation],
			symptom+"the scheduler rewrites the volume's zone to\n"+m.ZoneKey+", a label that no node in that zone has.", fix),
		groupFinding(CodeVolumeUnschedulable, daytwo.Blocker, "PersistentVolume", names[noNode],
			symptom+"no node has the labels that the volume asks for.",
			"Add a node where the volume is, or restore the volume from a snapshot elsewhere."),
	)
}
