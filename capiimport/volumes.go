package capiimport

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// storage holds the bound volumes by "namespace/name" of their claims, and the CSI drivers by Node.
type storage struct {
	volumes map[string]*corev1.PersistentVolume
	drivers map[string]sets.Set[string]
}

func (s MigrationSnapshot) storage() storage {
	all := storage{map[string]*corev1.PersistentVolume{}, map[string]sets.Set[string]{}}
	for i, volume := range s.Volumes {
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
			all.volumes[claim.Namespace+"/"+claim.Name] = &s.Volumes[i]
		}
	}
	for _, node := range s.CSINodes {
		all.drivers[node.Name] = sets.New[string]()
		for _, driver := range node.Spec.Drivers {
			all.drivers[node.Name].Insert(driver.Name)
		}
	}
	return all
}

func (s storage) volumesOf(pod *corev1.Pod) (volumes []*corev1.PersistentVolume) {
	for _, source := range pod.Spec.Volumes {
		if claim := source.PersistentVolumeClaim; claim != nil {
			if volume := s.volumes[pod.Namespace+"/"+claim.ClaimName]; volume != nil {
				volumes = append(volumes, volume)
			}
		}
	}
	return volumes
}

// driversOf names the CSI drivers that mount the pod's volumes.
func (s storage) driversOf(pod *corev1.Pod) (drivers []string) {
	inTree := func(driver string) {
		if s.drivers[pod.Spec.NodeName].Has(driver) { // or it has not been migrated to CSI
			drivers = append(drivers, driver)
		}
	}
	for _, volume := range s.volumesOf(pod) {
		switch source := volume.Spec; {
		case source.CSI != nil:
			drivers = append(drivers, source.CSI.Driver)
		case source.AWSElasticBlockStore != nil:
			inTree("ebs.csi.aws.com")
		case source.AzureDisk != nil:
			inTree("disk.csi.azure.com")
		case source.AzureFile != nil:
			inTree("file.csi.azure.com")
		}
	}
	for _, source := range pod.Spec.Volumes {
		if source.CSI != nil {
			drivers = append(drivers, source.CSI.Driver)
		}
	}
	return drivers
}

// Old in-tree volumes have only a label, which lists their zones with "__"
// between them. The scheduler's VolumeZone plugin enforces it.
func attachable(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	zones, zone := zoneLabel(volume.Labels), zoneLabel(node.Labels)
	if zones != "" && zone != "" && !slices.Contains(strings.Split(zones, "__"), zone) {
		return false
	}
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		match, _ := scheduling.MatchNodeSelectorTerms(node, affinity.Required)
		return match
	}
	return true
}

func zoneLabel(labels map[string]string) string {
	return cmp.Or(labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone])
}

// ties says where each of the pod's volumes holds it, in sentences that begin with a space.
func (s storage) ties(pod *corev1.Pod) (text string) {
	for _, volume := range s.volumesOf(pod) {
		places := sets.New[string]()
		if zones := zoneLabel(volume.Labels); zones != "" {
			places.Insert("the zone " + strings.ReplaceAll(zones, "__", " or "))
		}
		required := cmp.Or(cmp.Or(volume.Spec.NodeAffinity, &corev1.VolumeNodeAffinity{}).Required, &corev1.NodeSelector{})
		for _, term := range required.NodeSelectorTerms {
			for _, e := range term.MatchExpressions {
				place := e.Key + " " + string(e.Operator)
				if e.Operator == corev1.NodeSelectorOpIn && strings.HasSuffix(e.Key, "zone") {
					place = "the zone"
				}
				places.Insert(place + " " + strings.Join(e.Values, " or "))
			}
		}
		if places.Len() > 0 {
			text += " The volume " + volume.Name + " (claim " + volume.Spec.ClaimRef.Name + ") ties its pod " + pod.Name +
				" to " + strings.Join(sets.List(places), ", ") + "."
		}
	}
	return text
}
