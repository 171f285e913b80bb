package capa

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// Controller describes the CAPA that will manage the cluster. The zero value is
// the newest known release with its default feature gates.
type Controller struct {
	// Version is such as "v2.13.0", from v2.0.2 on.
	Version string `json:"version,omitempty"`
	// Principal is the ARN of the IAM role or user that CAPA runs as. With it,
	// CAPA's access to the cluster's Kubernetes API is checked.
	Principal string `json:"principal,omitempty"`
	// EnableIAM says that the feature gate EKSEnableIAM is on.
	EnableIAM bool `json:"enableIAM,omitempty"`
	// NoNetworkTags says that the gate TagUnmanagedNetworkResources is off.
	NoNetworkTags bool `json:"noNetworkTags,omitempty"`
}

// since is the first release of CAPA with some behaviour.
type since string

// Paths are under CAPA's pkg/cloud/services, unless they name an API.
const (
	oldest since = "2.0.2"
	newest since = "2.13.0"

	additionalNameWins    since = "2.1.0"  // api/v1beta2/tags.go
	mapsPoolRoles         since = "2.1.0"  // iamauth/reconcile.go; before, always the default role
	hasPartition          since = "2.1.0"  // controlplane/eks/api
	hasMetadataOptions    since = "2.1.0"  // api/v1beta2/awsmachine_types.go
	findsOIDCProvider     since = "2.2.0"  // eks/iam/iam.go
	networkTagsGate       since = "2.2.0"  // network/subnets.go; also spreads additionalTags
	hasAddonConfiguration since = "2.2.0"  // controlplane/eks/api
	followsAutoscaler     since = "2.4.0"  // eks/nodegroup.go
	emptiesDefaultGroup   since = "2.4.0"  // securitygroup/securitygroups.go
	overridesGroups       since = "2.4.0"  // api/v1beta2/awsmachine_types.go
	versionIsOptional     since = "2.5.0"  // eks/cluster.go
	hasAL2023             since = "2.5.1"  // exp/api
	deletesHelmCNI        since = "2.6.0"  // awsnode/cni.go
	restrictsSubnets      since = "2.6.0"  // controlplane/eks/api
	sparesLabelledCNI     since = "2.6.1"  // awsnode/cni.go
	hasSecondaryCIDRs     since = "2.7.0"  // api/v1beta2/network_types.go
	hasTemplateDisks      since = "2.7.0"  // exp/api, nonRootVolumes
	comparesAddonSettings since = "2.7.2"  // pkg/eks/addons/types.go
	tagsNATGateways       since = "2.8.1"  // network/natgateways.go
	emptySettingsAreEqual since = "2.8.3"  // eks/addons.go; before, such addons update for ever
	adoptsUntagged        since = "2.9.0"  // eks/cluster.go
	ignoresMainRouteTable since = "2.9.0"  // network/subnets.go looks it up and never uses it
	dualStackIsDefault    since = "2.9.0"  // eks/cluster.go, publicAccessCIDRsEqual
	collectsGarbage       since = "2.9.0"  // feature/feature.go, ExternalResourceGC
	hasAllAMITypes        since = "2.9.0"  // exp/api
	oneNATGatewayPerZone  since = "2.10.0" // network/natgateways.go
	hasAccessConfig       since = "2.10.0" // controlplane/eks/api; also upgradePolicy
	hasNodeRepair         since = "2.10.0" // exp/api
	hasAccessEntries      since = "2.11.0" // eks/accessentry.go
	hasNodeadm            since = "2.11.0" // bootstrap/eks/api
)

// release is a Controller whose version has been read.
type release struct {
	Controller
	number *version.Version
}

func (c Controller) release() (release, error) {
	number, err := version.ParseGeneric(strings.ToLower(cmp.Or(c.Version, string(newest))))
	if err != nil {
		return release{}, input.Errorf("CAPA version %q: write it like v%s", c.Version, newest)
	}
	r := release{c, version.MajorMinor(number.Major(), number.Minor()).WithPatch(number.Patch())}
	if !r.has(oldest) {
		return release{}, input.Errorf("CAPA %s is older than v%s, the oldest release that is known", r, oldest)
	}
	if c.Principal != "" && !principalARN.MatchString(c.Principal) {
		return release{}, input.Errorf("CAPA's principal %q is not the ARN of an IAM role or user", c.Principal)
	}
	return r, nil
}

func (r release) String() string { return "v" + r.number.String() }

func (r release) has(behaviour since) bool {
	return r.number.AtLeast(version.MustParseGeneric(string(behaviour)))
}

func (r release) tagsNetwork() bool { return !r.NoNetworkTags || !r.has(networkTagsGate) }

func (r release) findings() []daytwo.Finding {
	if !r.number.WithPatch(0).GreaterThan(version.MustParseGeneric(string(newest))) {
		return nil
	}
	return []daytwo.Finding{finding.Warning(CodeNewerVersion, "CAPA/"+r.String(),
		fmt.Sprintf("This release of CAPA is newer than v%s, the newest that daytwo knows. The plan assumes that they behave alike, so it may miss a change.", newest),
		"Read CAPA's release notes, or update daytwo.")}
}
