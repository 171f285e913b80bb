package catalog

import (
	"slices"
	"strings"
)

// goneImages holds what cannot be pulled, by the start of the name. The first match counts.
var goneImages = []struct{ prefix, why, instead string }{
	// kubernetes/cloud-provider-vsphere#1251 and kubernetes-sigs/vsphere-csi-driver#3053.
	{vSphereProject + "cpi/", vSphereDeleted, vSphereController + ", which has v1.28.0 and later, or " + vSphereMirror + " for older ones"},
	{vSphereProject + "csi/", vSphereDeleted, "registry.k8s.io/csi-vsphere/driver and /syncer, which have v3.2.0 and later"},
	{vSphereProject, vSphereDeleted, "its successor on registry.k8s.io"},
}

const (
	vSphereProject = "gcr.io/cloud-provider-vsphere/"
	vSphereDeleted = "gcr.io/cloud-provider-vsphere was deleted in September 2024"
	awsController  = "registry.k8s.io/provider-aws/cloud-controller-manager:"
)

// unpublishedAWS holds git tags that the promoter's list lacks, with their minors. See [ControllerCharts].
var unpublishedAWS = map[int][]string{
	20: {"v1.20.4"}, 21: {"v1.21.7"}, 23: {"v1.23.21"}, 24: {"v1.24.20"}, 25: {"v1.25.16"},
	33: {"v1.33.3"}, 34: {"v1.34.1"}, 35: {"v1.35.1"}, 36: {"v1.36.0"},
}

// GoneImage says why an image cannot be pulled, and what to use. Both are empty if nothing is known against it.
func GoneImage(image string) (why, instead string) {
	for _, gone := range goneImages {
		if strings.HasPrefix(image, gone.prefix) {
			return gone.why, gone.instead
		}
	}
	if tag, found := strings.CutPrefix(image, awsController); found {
		for minor, tags := range unpublishedAWS {
			if slices.Contains(tags, tag) {
				return tag + " is a git tag that was never published as an image", awsController + ControllerCharts[aws].Images.At(minor)
			}
		}
	}
	return "", ""
}
