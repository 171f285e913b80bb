package cloudprovider

import (
	"regexp"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/input"
)

// Values are what only the user knows. A cloud that needs one asks for it with a
// [CodeValueMissing] finding. Passwords are never among them: they go in Secrets.
type Values struct {
	// ClusterName tells this cluster's cloud resources from others'. A cluster that
	// already runs must keep the one that it has.
	ClusterName string `json:"clusterName,omitempty"`
	// CloudConfig is the path, on the nodes, of an in-tree provider's configuration.
	// For Rancher it may be a secret://NAMESPACE:NAME reference.
	CloudConfig string `json:"cloudConfig,omitempty"`
	// VCenter is the host name or address of the vCenter.
	VCenter    string `json:"vCenter,omitempty"`
	Datacenter string `json:"datacenter,omitempty"`
}

// The charts put these into arguments and files without quoting them.
var (
	simpleName = regexp.MustCompile(`^\w[\w.-]*$`)
	folderName = regexp.MustCompile(`^[\pL\pN/][\pL\pN/ ._()-]*$`)
)

func (v Values) validate() error {
	for _, field := range []struct {
		name, value, form string
		valid             *regexp.Regexp
	}{
		{valueClusterName, v.ClusterName, "letters, digits, dots, dashes and underscores", simpleName},
		{valueCloudConfig, v.CloudConfig, "an absolute path, not the file's content", source.PathOrReference},
		{valueVCenter, v.VCenter, "a host name or IPv4 address, with no scheme or port", simpleName},
		{valueDatacenter, v.Datacenter, "one datacenter's name or path", folderName},
	} {
		if field.value != "" && !field.valid.MatchString(field.value) {
			return input.Errorf("%s: write %s", field.name, field.form)
		}
	}
	return nil
}

const (
	valueClusterName = "cluster-name"
	valueCloudConfig = "cloud-config"
	valueVCenter     = "vcenter"
	valueDatacenter  = "datacenter"
)

// Install is what a cluster needs beside its settings.
type Install struct {
	// Manifests go in the servers' manifests directory, in Rancher's
	// additionalManifest, or to kubectl apply.
	Manifests []Manifest `json:"manifests,omitempty"`
	// NodeFiles go on every node.
	NodeFiles []NodeFile `json:"nodeFiles,omitempty"`
	// Requirements are for the user to meet.
	Requirements []Requirement `json:"requirements,omitempty"`
}

// Manifest is one Kubernetes object. It holds no secret.
type Manifest struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	YAML string `json:"yaml"`
	// ChartValues is set for a HelmChartConfig. Rancher writes those itself, so
	// there the values go in chartValues, under Name, in place of the manifest.
	ChartValues string `json:"chartValues,omitempty"`
}

// NodeFile is a file for every node.
type NodeFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Requirement is something to be done in the cloud, or by hand.
type Requirement struct {
	// Subject is "tags", "rights", "secret", "nodes" or "install".
	Subject     string `json:"subject"`
	Description string `json:"description"`
	// Items lists the tags or the rights.
	Items []string `json:"items,omitempty"`
}

// YAML joins the manifests into one file.
func (i Install) YAML() string {
	var out strings.Builder
	for _, m := range i.Manifests {
		out.WriteString("---\n" + m.YAML)
	}
	return out.String()
}
