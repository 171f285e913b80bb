package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// installer collects what is to be installed on one release.
type installer struct {
	Install
	findings []daytwo.Finding

	cloud   Cloud
	release release.Version
	values  Values
}

func newInstaller(cloud Cloud, r release.Version, values Values) *installer {
	return &installer{cloud: cloud, release: r, values: values}
}

func (k *installer) require(requirements ...catalog.Requirement) {
	for _, r := range requirements {
		if !slices.ContainsFunc(k.Requirements, func(other Requirement) bool { return other.Description == r.Description }) {
			k.Requirements = append(k.Requirements, Requirement(r))
		}
	}
}

// has reports whether a value was given, and asks for it if not.
func (k *installer) has(name, value, meaning string) bool {
	if value == "" {
		k.askFor(daytwo.Blocker, name, meaning)
	}
	return value != ""
}

func (k *installer) askFor(severity daytwo.Severity, name, meaning string) {
	k.findings = append(k.findings, finding.New(severity, CodeValueMissing, object("Value", name),
		fmt.Sprintf("The set-up for %s needs %s: %s.", k.cloud, name, meaning), fmt.Sprintf("Give it with --%s.", name)))
}

func (k *installer) hasClusterName() bool {
	return k.has(valueClusterName, k.values.ClusterName,
		`the name that tags the cluster's load balancers and volumes. An in-tree provider used "kubernetes", unless it was told otherwise`)
}

func (k *installer) hasVCenter() bool {
	named := k.has(valueVCenter, k.values.VCenter, "the vCenter's host name or address")
	return k.has(valueDatacenter, k.values.Datacenter, "the datacenter that the nodes are in") && named
}

func (k *installer) fill(template string, f catalog.Fields) string {
	f.Cloud, f.ClusterName, f.VCenter, f.Datacenter = string(k.cloud), k.values.ClusterName, k.values.VCenter, k.values.Datacenter
	return catalog.Render(template, f)
}

func (k *installer) addManifest(kind string, f catalog.Fields) {
	m := Manifest{Kind: kind, Name: f.Name, YAML: k.fill(kind, f)}
	if kind == "HelmChartConfig" {
		m.ChartValues = f.Content
	}
	k.Manifests = append(k.Manifests, m)
}

func (k *installer) helmChart(c catalog.Chart, f catalog.Fields) {
	f.Name, f.Repo = c.Name, c.Repo
	f.Version, f.Image = c.Versions.At(k.release.Minor), c.Images.At(k.release.Minor)
	f.Content = k.fill(c.Name, f)
	k.addManifest("HelmChart", f)
}

func (k *installer) byHand(name, description string) {
	k.require(catalog.Requirement{Subject: "install", Description: description})
	k.findings = append(k.findings, finding.Warning(CodeManualInstall, object("Component", name),
		"The manifests have no Helm chart for "+name+" on this cloud and version, so you must install it yourself.", description))
}

func (k *installer) addController(leaderMigration bool) {
	k.require(catalog.ControllerNeeds(string(k.cloud), k.values.ClusterName, k.values.VCenter)...)
	c := catalog.ControllerCharts[string(k.cloud)]
	switch {
	case c.Versions.At(k.release.Minor) == "":
		description := fmt.Sprintf(`Install the cloud controller manager of the cluster's minor from %s, with host networking and the `+
			`nodeSelector node-role.kubernetes.io/control-plane: "true".`, catalog.Projects[string(k.cloud)])
		if leaderMigration {
			description += " Add --enable-leader-migration."
		}
		k.byHand(partController, description)
	case (k.cloud == Azure || k.cloud == OpenStack) && !k.hasClusterName(), k.cloud == VSphere && !k.hasVCenter():
	default:
		if k.cloud == VSphere {
			k.addManifest("ConfigMap", catalog.Fields{Name: "cloud-config"})
		}
		k.helmChart(c, catalog.Fields{Bootstrap: true, LeaderMigration: leaderMigration})
	}
}

func (k *installer) addDriver(p catalog.Plugin) {
	k.require(catalog.DriverNeeds[string(k.cloud)]...)
	if c := catalog.DriverCharts[p.Word]; c.Versions.At(k.release.Minor) == "" {
		k.byHand(p.Driver, fmt.Sprintf("Install the CSI driver %s from %s.", p.Driver, catalog.Projects[p.Word]))
	} else if k.cloud != OpenStack || k.hasClusterName() {
		k.helmChart(c, catalog.Fields{})
	}
}

// addBundled sets up the vSphere charts that RKE2 installs by itself.
func (k *installer) addBundled() {
	k.require(slices.Concat(catalog.ControllerNeeds(string(k.cloud), k.values.ClusterName, k.values.VCenter), catalog.DriverNeeds[string(k.cloud)])...)
	if k.hasVCenter() {
		for _, name := range []string{"rancher-vsphere-cpi", "rancher-vsphere-csi"} {
			k.addManifest("HelmChartConfig", catalog.Fields{Name: name, Content: k.fill(name, catalog.Fields{})})
		}
	}
}

func (k *installer) addCredentials() {
	r := k.cloud.registry()
	description := fmt.Sprintf("For private images in %s, put %s of the cluster's minor, from %s, in %s/bin on every node.",
		r.Name, r.Binary, r.Project, credentialDir)
	if k.cloud == Azure {
		description += " It reads " + r.Args[0] + " on the node."
	}
	k.require(catalog.Requirement{Subject: "nodes", Description: description})
	f := catalog.Fields{Name: r.Binary, Version: catalog.CredentialAPI.At(k.release.Minor), Hosts: r.Hosts, Args: r.Args}
	k.NodeFiles = append(k.NodeFiles, NodeFile{Path: credentialDir + "/config.yaml", Content: k.fill("CredentialProviderConfig", f)})
}

func (k *installer) addStorageClass(inTree bool) {
	class, p := catalog.StorageClasses[string(k.cloud)], k.cloud.plugins()[0]
	f := catalog.Fields{Name: class.Name + "-csi", Driver: p.Driver, Content: class.CSI, Expands: k.cloud != VSphere}
	if inTree {
		f.Name, f.Driver, f.Content = class.Name, p.Name, class.InTree
	}
	k.addManifest("StorageClass", f)
	if k.release.Distro == release.K3s {
		k.require(catalog.Requirement{Subject: "nodes", Description: "K3s makes local-path the default StorageClass too. " +
			"Add local-storage to the servers' disable list, if no volume uses it."})
	}
}

// addSetup adds everything that a cluster with these settings needs.
func (k *installer) addSetup(c *cluster, inTree bool) {
	h := c.lead()
	isBundled := source.Bundled[h.ProviderName()]
	switch {
	case isBundled:
		k.addBundled()
	case !inTree:
		k.addController(false)
	default:
		k.require(catalog.InTreeNeeds(string(k.cloud), k.values.ClusterName)...)
		if k.cloud != AWS && k.cloud != GCE && k.values.CloudConfig+h.Settings.Text(source.KeyProviderConfig) == "" {
			k.askFor(daytwo.Blocker, valueCloudConfig, "the path of the provider's configuration on the nodes")
		}
	}
	if k.cloud == AWS && k.values.ClusterName == "" {
		k.askFor(daytwo.Warning, valueClusterName, "the name in the cloud's tags") // the controller reads it from its instance's tag
	}
	for _, p := range k.cloud.plugins() {
		if !isBundled && (!inTree || p.Fixed(k.release)) {
			k.addDriver(p)
		}
	}
	k.addStorageClass(inTree && !k.cloud.plugins()[0].Fixed(k.release))
	if !inTree && k.cloud.registry().Binary != "" && release.Gate(release.GateCredentials).OnByDefault(k.release) {
		k.addCredentials()
	}
}
