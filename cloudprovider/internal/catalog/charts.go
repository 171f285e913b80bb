package catalog

import "github.com/daytwo/daytwo/cloudprovider/internal/release"

// ByMinor holds a value for each minor from the key up to the next key.
type ByMinor map[int]string

// At returns nothing for a minor before the first.
func (b ByMinor) At(minor int) string {
	for ; minor >= release.OldestMinor; minor-- {
		if value, found := b[minor]; found {
			return value
		}
	}
	return ""
}

// Chart is a Helm chart. Its values are the template that has its name.
type Chart struct {
	Name, Repo string
	Versions   ByMinor
	// Images holds the image's tag, where the chart's version does not decide it.
	Images ByMinor
}

const (
	openStackCharts = "https://kubernetes.github.io/cloud-provider-openstack"
	sigsRepository  = "https://raw.githubusercontent.com/kubernetes-sigs/"
)

// ControllerCharts pairs each minor with the controller that was built for it.
var ControllerCharts = map[string]Chart{
	// Git tags of kubernetes/cloud-provider-aws.
	aws: {"aws-cloud-controller-manager", "https://kubernetes.github.io/cloud-provider-aws", ByMinor{20: "0.0.11"}, ByMinor{
		20: "v1.20.4", 21: "v1.21.7", 22: "v1.22.8", 23: "v1.23.21", 24: "v1.24.20", 25: "v1.25.16",
		26: "v1.26.14", 27: "v1.27.10", 28: "v1.28.11", 29: "v1.29.10", 30: "v1.30.10", 31: "v1.31.9",
		32: "v1.32.8", 33: "v1.33.4", 34: "v1.34.3", 35: "v1.35.2", 36: "v1.36.1",
	}},
	// The chart's own table, in templates/cloud-provider-azure.yaml.
	azure: {"cloud-provider-azure", sigsRepository + "cloud-provider-azure/master/helm/repo", ByMinor{21: "1.36.0"}, ByMinor{
		21: "v1.0.23", 22: "v1.1.27", 23: "v1.23.30", 24: "v1.24.22", 25: "v1.25.24", 26: "v1.26.22",
		27: "v1.27.21", 28: "v1.28.14", 29: "v1.29.15", 30: "v1.30.15", 31: "v1.31.12", 32: "v1.32.17",
		33: "v1.33.12", 34: "v1.34.9", 35: "v1.35.4", 36: "v1.36.0",
	}},
	// Git tags of kubernetes/cloud-provider-openstack.
	openStack: {"openstack-cloud-controller-manager", openStackCharts, ByMinor{
		24: "2.24.0", 25: "2.25.1", 26: "2.26.5", 27: "2.27.6", 28: "2.28.5", 29: "2.29.3", 30: "2.30.6",
		31: "2.31.4", 32: "2.32.1", 33: "2.33.1", 34: "2.34.2", 35: "2.35.0", 36: "2.36.0",
	}, nil},
	// index.yaml of kubernetes/cloud-provider-vsphere.
	vSphere: {"vsphere-cpi", "https://kubernetes.github.io/cloud-provider-vsphere", ByMinor{
		24: "1.24.2", 25: "1.25.0", 26: "1.26.0", 27: "1.27.0", 28: "1.28.0", 29: "1.29.0", 30: "v1.30.1",
		31: "v1.31.0", 32: "1.32.1", 33: "1.33.0", 34: "1.34.0", 35: "1.35.0", 36: "1.36.0",
	}, nil},
}

// DriverCharts is by the plugin's word.
var DriverCharts = map[string]Chart{
	// The driver supports the minors that are current when it is released.
	"AWS": {"aws-ebs-csi-driver", "https://kubernetes-sigs.github.io/aws-ebs-csi-driver", ByMinor{
		17: "2.6.11", 22: "2.10.1", 25: "2.19.0", 28: "2.27.0", 30: "2.44.0", 33: "2.64.0",
	}, nil},
	// Both READMEs say 1.21 and later.
	"AzureDisk": {"azuredisk-csi-driver", sigsRepository + "azuredisk-csi-driver/master/charts", ByMinor{21: "1.34.5"}, nil},
	"AzureFile": {"azurefile-csi-driver", sigsRepository + "azurefile-csi-driver/master/charts", ByMinor{21: "1.35.7"}, nil},
	"OpenStack": {"openstack-cinder-csi", openStackCharts, ByMinor{
		21: "1.3.9", 22: "1.4.9", 23: "2.1.1", 24: "2.24.0", 25: "2.25.1", 26: "2.26.4", 27: "2.27.3", 28: "2.28.3",
		29: "2.29.2", 30: "2.30.4", 31: "2.31.8", 32: "2.32.2", 33: "2.33.1", 34: "2.34.3", 35: "2.35.0", 36: "2.36.0",
	}, nil},
}

// Projects says where to get what has no chart: by cloud for a controller, by
// the plugin's word for a driver.
var Projects = map[string]string{
	aws:         "kubernetes/cloud-provider-aws",
	azure:       "kubernetes-sigs/cloud-provider-azure",
	gce:         "deploy/packages/default/manifest.yaml of kubernetes/cloud-provider-gcp",
	openStack:   "kubernetes/cloud-provider-openstack",
	vSphere:     "kubernetes/cloud-provider-vsphere",
	"AzureDisk": "kubernetes-sigs/azuredisk-csi-driver",
	"AzureFile": "kubernetes-sigs/azurefile-csi-driver",
	"GCE":       "kubernetes-sigs/gcp-compute-persistent-disk-csi-driver",
	"OpenStack": "kubernetes/cloud-provider-openstack",
	"vSphere":   "kubernetes-sigs/vsphere-csi-driver",
}
