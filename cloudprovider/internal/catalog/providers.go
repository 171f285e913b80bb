// Package catalog holds what is known of each cloud: its in-tree code, registry, charts,
// images and templates, and what the user must provide. It knows no cluster.
package catalog

import "regexp"

// The clouds, by the names of their in-tree providers.
const (
	aws       = "aws"
	azure     = "azure"
	gce       = "gce"
	openStack = "openstack"
	vSphere   = "vsphere"
)

// Provider is the history of a cloud's in-tree code.
type Provider struct {
	// Removed is the first minor without it: the tags of kubernetes/legacy-cloud-providers.
	Removed int
	// ID matches a providerID of the form IDForm.
	ID     *regexp.Regexp
	IDForm string
}

// ProvidersOff is the minor from which in-tree providers need two gates set to false.
const ProvidersOff = 29

// Providers is by cloud.
var Providers = map[string]Provider{
	aws: {27, regexp.MustCompile(`^aws://.*/(i-[0-9a-z]+|fargate-.+)$`), "aws:///ZONE/i-INSTANCE"},
	azure: {30, regexp.MustCompile(`(?i)^azure://.*/subscriptions/.+/virtualMachines/.+`),
		"azure:///subscriptions/.../virtualMachines/NAME"},
	gce:       {31, regexp.MustCompile(`^gce://[^/]+/[^/]+/[^/]+$`), "gce://PROJECT/ZONE/NAME"},
	openStack: {26, regexp.MustCompile(`^openstack://[^/]*/[^/]+$`), "openstack:///UUID"},
	vSphere:   {30, regexp.MustCompile(`^vsphere://[^/]+$`), "vsphere://UUID"},
}
