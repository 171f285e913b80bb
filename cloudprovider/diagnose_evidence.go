package cloudprovider

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	csitranslation "k8s.io/csi-translation-lib"

	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
)

// evidence is a snapshot, indexed.
type evidence struct {
	Snapshot
	nodes []*corev1.Node // by name
	// migrated holds, for nodes with a CSINode, the plugins that their kubelet hands to CSI.
	migrated map[string][]string
	// drivers holds the nodes that each CSI driver is registered on.
	drivers map[string]sets.Set[string]
	// volumes, classes and pending claims are by in-tree plugin or CSI driver.
	volumes map[string][]*corev1.PersistentVolume
	classes map[string][]string
	pending map[string][]string
	// asked holds the pending claims that a provisioner has been asked to serve. The others wait for a pod.
	asked     map[string][]string
	workloads []workload.Workload
	// labels holds the nodes' values of the labels that have been asked about.
	labels map[string][]string
}

func gather(s Snapshot) *evidence {
	e := &evidence{
		Snapshot: s, migrated: map[string][]string{}, drivers: map[string]sets.Set[string]{},
		volumes: map[string][]*corev1.PersistentVolume{}, classes: map[string][]string{}, pending: map[string][]string{},
		asked: map[string][]string{}, workloads: workload.All(s.DaemonSets, s.Deployments),
	}
	for i := range s.Nodes {
		e.nodes = append(e.nodes, &s.Nodes[i])
	}
	slices.SortFunc(e.nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	e.gatherDrivers()
	for i := range s.Volumes {
		pv := &s.Volumes[i]
		if pv.Spec.CSI != nil {
			e.volumes[pv.Spec.CSI.Driver] = append(e.volumes[pv.Spec.CSI.Driver], pv)
		} else if name, err := csitranslation.New().GetInTreePluginNameFromSpec(pv, nil); err == nil {
			e.volumes[name] = append(e.volumes[name], pv)
		}
	}
	provisioners := map[string]string{}
	for _, class := range s.StorageClasses {
		provisioners[class.Name] = class.Provisioner
		e.classes[class.Provisioner] = append(e.classes[class.Provisioner], class.Name)
	}
	for _, claim := range s.Claims {
		if claim.Status.Phase == corev1.ClaimPending {
			class := cmp.Or(claim.Spec.StorageClassName, new(""))
			asked := cmp.Or(claim.Annotations[source.AnnotationProvisioner], claim.Annotations[source.AnnotationBetaProvisioner])
			provisioner, name := cmp.Or(provisioners[*class], asked), claim.Namespace+"/"+claim.Name
			e.pending[provisioner], e.asked[asked] = append(e.pending[provisioner], name), append(e.asked[asked], name)
		}
	}
	return e
}

func (e *evidence) gatherDrivers() {
	register := func(driver, node string) {
		if e.drivers[driver] == nil {
			e.drivers[driver] = sets.New[string]()
		}
		e.drivers[driver].Insert(node)
	}
	for _, n := range e.CSINodes {
		e.migrated[n.Name] = strings.Split(n.Annotations[corev1.MigratedPluginsAnnotationKey], ",")
		for _, driver := range n.Spec.Drivers {
			register(driver.Name, n.Name)
		}
	}
	// Without a CSINode, go by the marks that registering leaves on the Node.
	for _, node := range e.nodes {
		if e.migrated[node.Name] != nil {
			continue
		}
		var ids map[string]string
		_ = json.Unmarshal([]byte(node.Annotations[source.AnnotationDrivers]), &ids) // absent without a driver
		for _, p := range catalog.VolumePlugins {
			if _, labelled := node.Labels[p.ZoneKey]; labelled || ids[p.Driver] != "" {
				register(p.Driver, node.Name)
			}
		}
	}
}

// uses reports whether an object names the plugin or driver.
func (e *evidence) uses(name string) bool {
	return e != nil && len(e.volumes[name])+len(e.classes[name])+len(e.pending[name]) > 0
}

func idScheme(node *corev1.Node) string {
	scheme, _, _ := strings.Cut(node.Spec.ProviderID, "://")
	return scheme
}

// idCloud is the cloud that the providerIDs point to, if any.
func (e *evidence) idCloud() Cloud {
	if e == nil {
		return ""
	}
	for _, node := range e.nodes {
		if cloud := Cloud(idScheme(node)); cloud.known() {
			return cloud
		}
	}
	return ""
}

// onOtherCloud reports whether a provider that is not known here, such as Harvester's, has set a providerID.
func (e *evidence) onOtherCloud() bool {
	return e != nil && slices.ContainsFunc(e.nodes, func(node *corev1.Node) bool {
		scheme := idScheme(node)
		return scheme != node.Spec.ProviderID && !Cloud(scheme).known() && !release.Distribution(scheme).RKE2OrK3s()
	})
}
