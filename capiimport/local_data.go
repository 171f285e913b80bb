package capiimport

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

const acceptLocalData = "Copy the data elsewhere first, or accept this if it is only temporary."

// checkHostData reports what is kept on the old machines' own disks, and so does not follow a pod.
func (v *survey) checkHostData() (findings []daytwo.Finding) {
	storage := v.storage()
	for _, pod := range slices.Concat(v.evicted, v.stranded) {
		if path := writtenHostPath(pod, storage); path != "" {
			findings = append(findings, finding.Risk(CodeLocalData, workload(pod),
				aPodOf(pod)+" can write to the hostPath "+path+". That data does not move with the pod, and is lost with the machine.", acceptLocalData))
		}
	}
	// A volume that no pod uses just now ties none to an old Node, so the check of fit misses it.
	if !v.machinesLeft() {
		return findings
	}
	var all []*corev1.Node
	byName := map[string]*corev1.Node{}
	for i := range v.Nodes {
		node := &v.Nodes[i]
		all, byName[node.Name], byName[cmp.Or(node.Labels[corev1.LabelHostname], node.Name)] = append(all, node), node, node
	}
	for i := range v.Volumes {
		volume := &v.Volumes[i]
		if volume.Spec.ClaimRef == nil || volume.Spec.NodeAffinity == nil {
			continue
		}
		hosts := nodesNamedBy(volume, byName)
		if hosts == nil && (volume.Spec.Local != nil || volume.Spec.HostPath != nil) {
			hosts = all
		}
		var old, other bool
		for _, node := range hosts {
			if attachable(volume, node) {
				old, other = old || v.isOld[node.Name], other || !v.isOld[node.Name]
			}
		}
		if old && !other {
			findings = append(findings, finding.Risk(CodeLocalData, daytwo.ObjectName("PersistentVolume", "", volume.Name),
				"PersistentVolume "+volume.Name+" is on the disk of an old Node, so the data of the claim "+volume.Spec.ClaimRef.Name+" is lost with the machine.", acceptLocalData))
		}
	}
	return findings
}

// nodesNamedBy finds a volume's Nodes under any key, since each CSI driver of local disks has its own.
func nodesNamedBy(volume *corev1.PersistentVolume, byName map[string]*corev1.Node) (nodes []*corev1.Node) {
	for _, term := range cmp.Or(volume.Spec.NodeAffinity.Required, &corev1.NodeSelector{}).NodeSelectorTerms {
		for _, e := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			for _, value := range e.Values {
				if node := byName[value]; node != nil && e.Operator == corev1.NodeSelectorOpIn {
					nodes = append(nodes, node)
				}
			}
		}
	}
	return nodes
}

// writtenHostPath returns a file or folder of the host that the pod may write, if there is one.
func writtenHostPath(pod *corev1.Pod, s storage) string {
	noData := []corev1.HostPathType{corev1.HostPathSocket, corev1.HostPathCharDev}
	for _, volume := range pod.Spec.Volumes {
		host := volume.HostPath
		if claim := volume.PersistentVolumeClaim; claim != nil {
			if bound := s.volumes[pod.Namespace+"/"+claim.ClaimName]; bound != nil && bound.Spec.NodeAffinity == nil {
				host = bound.Spec.HostPath
			}
		}
		if host == nil || host.Type != nil && slices.Contains(noData, *host.Type) || strings.HasSuffix(host.Path, ".sock") {
			continue
		}
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name && !m.ReadOnly }) {
				return host.Path
			}
		}
	}
	return ""
}
