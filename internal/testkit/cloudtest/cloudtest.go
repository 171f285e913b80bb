// Package cloudtest simulates what RKE2, its Helm controller and the kubelets make of a Rancher
// cluster's spec. It shares no code with the planners, so that it can judge them.
package cloudtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/rancherapi"
)

// Plugin is an in-tree volume plugin. Its gate is on by default from the minor On, and cannot be off from Locked.
type Plugin struct {
	Gate, Name, Driver, Chart, Image, Zone string
	On, Locked                             uint
}

// Cloud is an in-tree provider, which the minor Removed no longer has.
type Cloud struct {
	Name, ProviderID, Chart string
	Removed                 uint
	Plugins                 []Plugin
	Volume                  corev1.PersistentVolumeSource
}

// Clouds is by name.
var Clouds = map[string]Cloud{
	"aws": {"aws", "aws:///a/i-0%d", "aws-cloud-controller-manager", 27, []Plugin{
		{"CSIMigrationAWS", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "aws-ebs-csi-driver", "aws-ebs-csi-driver", "topology.ebs.csi.aws.com/zone", 23, 25},
	}, corev1.PersistentVolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "aws://a/vol-0a1b"}}},
	"azure": {"azure", "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m%d", "cloud-provider-azure", 30, []Plugin{
		{"CSIMigrationAzureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com", "azuredisk-csi-driver", "azuredisk-csi", "topology.disk.csi.azure.com/zone", 23, 25},
		{"CSIMigrationAzureFile", "kubernetes.io/azure-file", "file.csi.azure.com", "azurefile-csi-driver", "azurefile-csi", "example.com/zone", 24, 27},
	}, corev1.PersistentVolumeSource{AzureDisk: &corev1.AzureDiskVolumeSource{DiskName: "data", DataDiskURI: "/disks/data"}}},
	"gce": {"gce", "gce://p/a/m%d", "", 31, []Plugin{
		{"CSIMigrationGCE", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "", "gcp-compute-persistent-disk-csi-driver", "topology.gke.io/zone", 23, 25},
	}, corev1.PersistentVolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "data"}}},
	"openstack": {"openstack", "openstack:///m%d", "openstack-cloud-controller-manager", 26, []Plugin{
		{"CSIMigrationOpenStack", "kubernetes.io/cinder", "cinder.csi.openstack.org", "openstack-cinder-csi", "cinder-csi-plugin", "topology.cinder.csi.openstack.org/zone", 21, 24},
	}, corev1.PersistentVolumeSource{Cinder: &corev1.CinderPersistentVolumeSource{VolumeID: "data"}}},
	"vsphere": {"vsphere", "vsphere://m%d", "vsphere-cpi", 30, []Plugin{
		{"CSIMigrationvSphere", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com", "", "csi-vsphere/driver", "topology.csi.vmware.com/zone", 25, 27},
	}, corev1.PersistentVolumeSource{VsphereVolume: &corev1.VsphereVirtualDiskVolumeSource{VolumePath: "[ds] data.vmdk"}}},
}

// Nodes are the names of the cluster's nodes. The first is its server.
var Nodes = []string{"server-1", "worker-1", "worker-2"}

// Releases returns release metadata for 1.22 to 1.31, with the keys of another release.
func Releases(like rancherapi.Release) (all []rancherapi.Release) {
	for number := range strings.FieldsSeq("22.17 23.17 24.9 24.17 25.16 26.15 27.16 28.15 29.15 30.14 31.9") {
		like.Version = "v1." + number + "+rke2r1"
		all = append(all, like)
	}
	return all
}

// World is a cluster that runs a spec.
type World struct {
	Cloud
	Cluster rancherapi.Cluster
	// DriverByHand and ControllerByHand are set for what runs although no chart of the spec brings it.
	DriverByHand, ControllerByHand bool
}

func (w World) minor() uint {
	return version.MustParseSemantic(w.Cluster.Spec.KubernetesVersion).Minor()
}

// config follows Rancher's planner: a later key replaces the whole value.
func (w World) config(node string) map[string][]string {
	rke, config := w.Cluster.Spec.RKEConfig, map[string][]string{}
	maps.Copy(config, cloudprovider.SettingsOf(rke.MachineGlobalConfig))
	for _, entry := range rke.MachineSelectorConfig {
		if s := entry.MachineLabelSelector; s == nil || (s.MatchLabels["rke.cattle.io/worker-role"] == "true") == (node != Nodes[0]) {
			maps.Copy(config, cloudprovider.SettingsOf(entry.Config))
		}
	}
	return config
}

// last returns the value that a component of a node is last given for a flag or a gate.
func (w World) last(node, component, name string) (value string) {
	for _, entry := range w.config(node)[component+"-arg"] {
		for part := range strings.SplitSeq(strings.TrimPrefix(entry, "feature-gates="), ",") {
			if rest, found := strings.CutPrefix(part, name+"="); found {
				value = rest
			}
		}
	}
	return value
}

func (w World) onCSI(node, component string, p Plugin) bool {
	gate := w.last(node, component, p.Gate)
	return gate == "true" || gate == "" && w.minor() >= p.On
}

// InTree reports whether a component of a node runs the cloud's own provider.
func (w World) InTree(node, component string) bool {
	return cmp.Or(w.last(node, component, "cloud-provider"), cmp.Or(w.config(node)["cloud-provider-name"]...)) == w.Name
}

type helmChart struct {
	Spec struct{ Chart, Version, ValuesContent string }
}

func (w World) chart(name string) (chart helmChart, found bool) {
	for document := range strings.SplitSeq(w.Cluster.Spec.RKEConfig.AdditionalManifest, "\n---\n") {
		if chart = (helmChart{}); yaml.Unmarshal([]byte(document), &chart) == nil && name != "" && chart.Spec.Chart == name {
			return chart, true
		}
	}
	return chart, false
}

func (w World) hasDriver(p Plugin) bool {
	_, declared := w.chart(p.Chart)
	return declared || w.DriverByHand
}

// Controller returns the tag of the cloud controller manager's image, if one runs.
func (w World) Controller() string {
	chart, found := w.chart(w.Chart)
	if !found && w.ControllerByHand {
		return fmt.Sprintf("v1.%d.0", w.minor())
	}
	for line := range strings.Lines(chart.Spec.ValuesContent) {
		if key, tag, _ := strings.Cut(strings.TrimSpace(line), ": "); found && (key == "tag" || key == "imageTag") {
			return tag
		}
	}
	if !found {
		return ""
	}
	return "v1" + strings.TrimPrefix(chart.Spec.Version, "v")[1:] // OpenStack's chart 2.N has the image 1.N
}

// Harm lists what goes wrong when a cluster goes from an earlier state to this one.
func (w World) Harm(earlier World) (harm []string) {
	check := func(broken bool, what string) {
		if broken {
			harm = append(harm, what)
		}
	}
	const manager = "kube-controller-manager"
	server, strategy := Nodes[0], w.Cluster.Spec.RKEConfig.UpgradeStrategy
	check(w.minor() > earlier.minor()+1, "a minor is skipped")
	check(w.InTree(server, manager) && w.Controller() != "" && w.last(server, manager, "enable-leader-migration") != "true", "two controllers manage the cloud")
	for _, node := range Nodes {
		check(w.InTree(node, "kubelet") && w.minor() >= w.Removed, "the provider is gone")
		check(!w.InTree(node, "kubelet") && earlier.Controller() == "", "a kubelet is external before a controller runs")
		for _, p := range w.Plugins {
			on, was := w.onCSI(node, "kubelet", p), earlier.onCSI(node, "kubelet", p)
			check(!on && w.minor() >= p.Locked, "the gate is locked")
			check(!on && (was || !w.InTree(server, manager)), "nothing serves the in-tree volumes")
			check(w.onCSI(server, manager, p) && !earlier.onCSI(server, manager, p) && !earlier.hasDriver(p), "volumes go to a driver that is not there")
			check(on && !was && !earlier.onCSI(server, manager, p), "a kubelet switches before the controller manager")
			check(on && !was && (!strategy.WorkerDrainOptions.Enabled || !strategy.ControlPlaneDrainOptions.Enabled), "a kubelet switches without a drain")
		}
	}
	return slices.Compact(harm)
}

// Snapshot returns the cluster's objects, once all that can become ready has.
func (w World) Snapshot() cloudprovider.Snapshot {
	zone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}
	s := cloudprovider.Snapshot{
		Claims: []corev1.PersistentVolumeClaim{}, DaemonSets: []appsv1.DaemonSet{}, Deployments: []appsv1.Deployment{},
		StorageClasses: []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "standard"}, Provisioner: w.Plugins[0].Name}},
		Volumes: []corev1.PersistentVolume{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: w.Volume, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Capacity: gigabyte(),
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{zone}}},
			}},
		}}},
	}
	for i, name := range Nodes {
		node, csi := w.node(i), storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}}
		var migrated []string
		for _, p := range w.Plugins {
			if w.onCSI(name, "kubelet", p) {
				migrated = append(migrated, p.Name)
			}
			if w.hasDriver(p) {
				node.Labels[p.Zone], csi.Spec.Drivers = "a", append(csi.Spec.Drivers, storagev1.CSINodeDriver{Name: p.Driver, NodeID: name})
			}
		}
		csi.Annotations = map[string]string{corev1.MigratedPluginsAnnotationKey: strings.Join(migrated, ",")}
		s.Nodes, s.CSINodes = append(s.Nodes, node), append(s.CSINodes, csi)
	}
	for i, p := range w.Plugins {
		if name := fmt.Sprint("csi-", i); w.hasDriver(p) {
			s.DaemonSets = append(s.DaemonSets, daemonSet(name+"-node", len(Nodes), p.Image+":v1", "csi-node-driver-registrar:v2"))
			s.Deployments = append(s.Deployments, deployment(name+"-controller", p.Image+":v1", "csi-provisioner:v3"))
		}
	}
	if tag := w.Controller(); tag != "" {
		s.DaemonSets = append(s.DaemonSets, daemonSet("cloud-controller-manager", 1, "cloud-controller-manager:"+tag))
	}
	return s
}

func (w World) node(i int) (node corev1.Node) {
	node.Name, node.Labels = Nodes[i], map[string]string{corev1.LabelTopologyZone: "a"}
	args, config := []string{"agent"}, w.config(node.Name)
	if i == 0 {
		args[0], node.Labels["node-role.kubernetes.io/control-plane"] = "server", "true"
		config["kube-controller-manager-arg"] = append(slices.Clone(config["kube-controller-manager-arg"]), "secure-port=10257") // Rancher's own
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		for _, value := range config[key] {
			if key == "cloud-provider-config" {
				value = "/var/lib/rancher/rke2/etc/config-files/cloud-provider-config"
			}
			args = append(args, "--"+key, value)
		}
	}
	text, _ := json.Marshal(args) // strings always encode
	node.Annotations = map[string]string{"rke2.io/node-args": string(text)}
	node.Spec.ProviderID, node.Status.NodeInfo.KubeletVersion = fmt.Sprintf(w.ProviderID, i), w.Cluster.Spec.KubernetesVersion
	return node
}
