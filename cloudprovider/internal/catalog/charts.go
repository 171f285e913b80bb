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
	// Images holds the image's tag, where the chart's version does not decide it. For
	// vSphere it holds the repository, as the chart's tag is right and its registry is not.
	Images ByMinor
}

const (
	openStackCharts = "https://kubernetes.github.io/cloud-provider-openstack"
	sigsRepository  = "https://raw.githubusercontent.com/kubernetes-sigs/"

	vSphereController = "registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere"
	vSphereMirror     = "docker.io/rancher/mirrored-cloud-provider-vsphere-cpi-release-manager"
)

// ControllerCharts pairs each minor with the controller that was built for it.
//
// A git tag is not a release. A chart is published once it is in its repository's index.yaml,
// and an image on registry.k8s.io once it is in the promoter's list, which is
// registry.k8s.io/images/PROJECT/images.yaml in kubernetes/k8s.io.
var ControllerCharts = map[string]Chart{
	// The promoter's list k8s-staging-provider-aws at 0137eda, and kubernetes/k8s.io#9796 for v1.36.1.
	aws: {"aws-cloud-controller-manager", "https://kubernetes.github.io/cloud-provider-aws", ByMinor{20: "0.0.11"}, ByMinor{
		20: "v1.20.3", 21: "v1.21.3", 22: "v1.22.8", 23: "v1.23.20", 24: "v1.24.19", 25: "v1.25.15",
		26: "v1.26.14", 27: "v1.27.10", 28: "v1.28.11", 29: "v1.29.10", 30: "v1.30.10", 31: "v1.31.9",
		32: "v1.32.8", 33: "v1.33.4", 34: "v1.34.3", 35: "v1.35.2", 36: "v1.36.1",
	}},
	// helm/repo/index.yaml, and the chart's own table of images in templates/cloud-provider-azure.yaml.
	azure: {"cloud-provider-azure", sigsRepository + "cloud-provider-azure/master/helm/repo", ByMinor{21: "1.36.0"}, ByMinor{
		21: "v1.0.23", 22: "v1.1.27", 23: "v1.23.30", 24: "v1.24.22", 25: "v1.25.24", 26: "v1.26.22",
		27: "v1.27.21", 28: "v1.28.14", 29: "v1.29.15", 30: "v1.30.15", 31: "v1.31.12", 32: "v1.32.17",
		33: "v1.33.12", 34: "v1.34.9", 35: "v1.35.4", 36: "v1.36.0",
	}},
	// index.yaml on the branch gh-pages at e9b6bb4. The charts' images are in k8s-staging-provider-os at 4b0982c
	// up to 1.32, and in kubernetes/k8s.io#8654 and #9483 for 1.34 and 1.36. For 1.33 and 1.35 there is only the index.
	openStack: {"openstack-cloud-controller-manager", openStackCharts, ByMinor{
		24: "2.24.0", 25: "2.25.1", 26: "2.26.5", 27: "2.27.6", 28: "2.28.5", 29: "2.29.3", 30: "2.30.4",
		31: "2.31.1", 32: "2.32.0", 33: "2.33.1", 34: "2.34.2", 35: "2.35.0", 36: "2.36.0",
	}, nil},
	// index.yaml of kubernetes/cloud-provider-vsphere. The charts before 1.30 name a registry that is gone.
	// k8s-staging-cloud-pv-vsphere at 582151c has their images from v1.28.0, and up to 1.32; for later
	// ones there is only the index. Older ones are in Rancher's mirror: config.yaml of rancher/artifact-mirror.
	vSphere: {"vsphere-cpi", "https://kubernetes.github.io/cloud-provider-vsphere", ByMinor{
		24: "1.24.2", 25: "1.25.0", 26: "1.26.0", 27: "1.27.0", 28: "1.28.0", 29: "1.29.0", 30: "v1.30.1",
		31: "v1.31.0", 32: "1.32.1", 33: "1.33.0", 34: "1.34.0", 35: "1.35.0", 36: "1.36.0",
	}, ByMinor{24: vSphereMirror, 28: vSphereController}},
}

// DriverCharts is by the plugin's word.
var DriverCharts = map[string]Chart{
	// index.yaml on the branch gh-pages. The driver supports the minors that are current when it is released.
	"AWS": {"aws-ebs-csi-driver", "https://kubernetes-sigs.github.io/aws-ebs-csi-driver", ByMinor{
		17: "2.6.11", 22: "2.10.1", 25: "2.19.0", 28: "2.27.0", 30: "2.44.0", 33: "2.64.0",
	}, nil},
	// charts/index.yaml. Both READMEs list the images, for 1.21 and later.
	"AzureDisk": {"azuredisk-csi-driver", sigsRepository + "azuredisk-csi-driver/master/charts", ByMinor{21: "1.34.5"}, nil},
	"AzureFile": {"azurefile-csi-driver", sigsRepository + "azurefile-csi-driver/master/charts", ByMinor{21: "1.35.7"}, nil},
	// As for the controller. Up to 1.23 the image is on Docker Hub, and there is only the index.
	"OpenStack": {"openstack-cinder-csi", openStackCharts, ByMinor{
		21: "1.3.9", 22: "1.4.9", 23: "2.1.1", 24: "2.24.0", 25: "2.25.1", 26: "2.26.0", 27: "2.27.3", 28: "2.28.3",
		29: "2.29.2", 30: "2.30.2", 31: "2.31.1", 32: "2.32.0", 33: "2.33.1", 34: "2.34.3", 35: "2.35.0", 36: "2.36.0",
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
