package catalog

import (
	"k8s.io/csi-translation-lib/plugins"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Plugin is an in-tree volume plugin and the CSI driver that replaces it.
type Plugin struct {
	Cloud string
	// Word names it in its gates.
	Word, Name, Driver string
	// ZoneKey is the label that the driver puts on nodes.
	ZoneKey string
	// Translated is set if the scheduler rewrites its volumes' affinity:
	// pkg/scheduler/framework/plugins/volumebinding/binder.go.
	Translated bool
}

// VolumePlugins lists those of every cloud.
var VolumePlugins = []Plugin{
	{aws, "AWS", plugins.AWSEBSInTreePluginName, plugins.AWSEBSDriverName, plugins.AWSEBSTopologyKey, true},
	{azure, "AzureDisk", plugins.AzureDiskInTreePluginName, plugins.AzureDiskDriverName, plugins.AzureDiskTopologyKey, true},
	{azure, "AzureFile", plugins.AzureFileInTreePluginName, plugins.AzureFileDriverName, "", false},
	{gce, "GCE", plugins.GCEPDInTreePluginName, plugins.GCEPDDriverName, plugins.GCEPDTopologyKey, true},
	{openStack, "OpenStack", plugins.CinderInTreePluginName, plugins.CinderDriverName, plugins.CinderTopologyKey, true},
	{vSphere, "vSphere", plugins.VSphereInTreePluginName, plugins.VSphereDriverName, "topology.csi.vmware.com/zone", false},
}

// Gate is the gate that hands the plugin's volumes to the driver.
func (p Plugin) Gate() string { return release.GateMigration + p.Word }

// Life is the history of that gate.
func (p Plugin) Life() release.Gate { return release.Gate(p.Gate()) }

// Fixed reports whether the release has no in-tree storage left for the plugin.
func (p Plugin) Fixed(r release.Version) bool { return p.Life().Fixed(r) }

// RemovalGates take the in-tree plugin out of a component.
func (p Plugin) RemovalGates() []string {
	return []string{"InTreePlugin" + p.Word + "Unregister", p.Gate() + "Complete"}
}

// StorageClasses holds the default class's name and parameters, for CSI and for in-tree.
var StorageClasses = map[string]struct{ Name, CSI, InTree string }{
	aws:       {"ebs", `{type: gp3, encrypted: "true"}`, `{type: gp2, encrypted: "true"}`},
	azure:     {"azure-disk", "{skuName: StandardSSD_LRS}", "{skuName: StandardSSD_LRS, kind: Managed}"},
	gce:       {"gce-pd", "{type: pd-balanced}", "{type: pd-standard}"},
	openStack: {"cinder", "", ""},
	vSphere:   {"vsphere", "", "{diskformat: thin}"},
}
