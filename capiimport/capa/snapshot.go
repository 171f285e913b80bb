package capa

import (
	"slices"
	"strings"
)

// Part names something that is read separately, and so can be unknown.
type Part string

// The parts of a snapshot, beside the cluster itself.
const (
	PartNetwork           Part = "network"
	PartAddons            Part = "addons"
	PartNodeGroups        Part = "nodeGroups"
	PartAutoScalingGroups Part = "autoScalingGroups"
	PartInstances         Part = "instances"
	PartRoles             Part = "roles"
	PartAccessEntries     Part = "accessEntries"
	PartIdentityProviders Part = "identityProviders"
	PartOIDCProvider      Part = "oidcProvider"
	PartFargateProfiles   Part = "fargateProfiles"
	PartPodIdentities     Part = "podIdentities"
	// PartLaunchTemplates matters only to [PlanPools]. So does PartScaling: the Auto Scaling
	// groups' lifecycle hooks, scaling policies and schedules.
	PartLaunchTemplates Part = "launchTemplates"
	PartScaling         Part = "scaling"
	// PartWorkload is known when [Snapshot.Workload] is set.
	PartWorkload Part = "workload"
)

// Snapshot is an EKS cluster and what surrounds it. Enumerations are spelled as
// in AWS's APIs, such as "ACTIVE" and "API_AND_CONFIG_MAP".
type Snapshot struct {
	// Known lists parts that were read, and is needed only for one that is nil. A part that
	// is filled in, even with an empty list, counts as read unless Errors has it. Any other is
	// unknown, not empty.
	Known []Part `json:"known"`
	// Errors says why a part could not be read.
	Errors map[Part]string `json:"errors,omitempty"`

	Cluster           Cluster            `json:"cluster"`
	Network           Network            `json:"network"`
	Addons            []Addon            `json:"addons,omitempty"`
	NodeGroups        []NodeGroup        `json:"nodeGroups,omitempty"`
	AutoScalingGroups []AutoScalingGroup `json:"autoScalingGroups,omitempty"`
	Instances         []Instance         `json:"instances,omitempty"`
	LaunchTemplates   []LaunchTemplate   `json:"launchTemplates,omitempty"`
	Roles             []Role             `json:"roles,omitempty"`
	AccessEntries     []AccessEntry      `json:"accessEntries,omitempty"`
	IdentityProviders []IdentityProvider `json:"identityProviders,omitempty"`
	OIDCProvider      *OIDCProvider      `json:"oidcProvider,omitempty"`
	FargateProfiles   []string           `json:"fargateProfiles,omitempty"`
	// PodIdentities holds "namespace/service account" for each association.
	PodIdentities []string  `json:"podIdentities,omitempty"`
	Workload      *Workload `json:"workload,omitempty"`
}

// Cluster is the EKS control plane.
type Cluster struct {
	Name    string            `json:"name"`
	ARN     string            `json:"arn"`
	Status  string            `json:"status"`
	Version string            `json:"version,omitempty"`
	RoleARN string            `json:"roleARN,omitempty"`
	Tags    map[string]string `json:"tags,omitempty"`
	// Authorities holds a digest of each certificate of the cluster's CA.
	Authorities []string `json:"authorities,omitempty"`

	SubnetIDs              []string `json:"subnetIDs,omitempty"`
	SecurityGroupIDs       []string `json:"securityGroupIDs,omitempty"`
	ClusterSecurityGroupID string   `json:"clusterSecurityGroupID,omitempty"`
	PublicAccess           bool     `json:"publicAccess"`
	PrivateAccess          bool     `json:"privateAccess"`
	PublicCIDRs            []string `json:"publicCIDRs,omitempty"`
	IPFamily               string   `json:"ipFamily,omitempty"`
	ServiceCIDR            string   `json:"serviceCIDR,omitempty"`

	// Logs holds the log types that are on.
	Logs               []string `json:"logs,omitempty"`
	EncryptionKey      string   `json:"encryptionKey,omitempty"`
	EncryptedResources []string `json:"encryptedResources,omitempty"`
	AuthenticationMode string   `json:"authenticationMode,omitempty"`
	SupportType        string   `json:"supportType,omitempty"`
	OIDCIssuer         string   `json:"oidcIssuer,omitempty"`

	AutoMode           bool `json:"autoMode,omitempty"`
	Connector          bool `json:"connector,omitempty"`
	DeletionProtection bool `json:"deletionProtection,omitempty"`
	HybridNodes        bool `json:"hybridNodes,omitempty"`
	Outpost            bool `json:"outpost,omitempty"`
	ZonalShift         bool `json:"zonalShift,omitempty"`
	// ScalingTier is the tier of a provisioned control plane.
	ScalingTier string `json:"scalingTier,omitempty"`
}

// Addon is an installed EKS addon.
type Addon struct {
	Name                  string            `json:"name"`
	ARN                   string            `json:"arn"`
	Status                string            `json:"status"`
	Version               string            `json:"version"`
	Configuration         string            `json:"configuration,omitempty"`
	ServiceAccountRoleARN string            `json:"serviceAccountRoleARN,omitempty"`
	Tags                  map[string]string `json:"tags,omitempty"`
}

// Role is an IAM role that was looked up. Its ARN is empty if it does not exist.
type Role struct {
	Name string            `json:"name"`
	ARN  string            `json:"arn,omitempty"`
	Tags map[string]string `json:"tags,omitempty"`
}

// AccessEntry lets an IAM principal into the cluster.
type AccessEntry struct {
	PrincipalARN string   `json:"principalARN"`
	Type         string   `json:"type"`
	Username     string   `json:"username,omitempty"`
	Groups       []string `json:"groups,omitempty"`
	PolicyARNs   []string `json:"policyARNs,omitempty"`
	// Namespaced holds those of the policies that apply only to some namespaces.
	Namespaced []string          `json:"namespaced,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
}

// IdentityProvider is an OIDC provider that people sign in to the cluster with.
// Its JSON is that of CAPA's oidcIdentityProviderConfig.
type IdentityProvider struct {
	Name           string `json:"identityProviderConfigName"`
	IssuerURL      string `json:"issuerUrl"`
	ClientID       string `json:"clientId"`
	UsernameClaim  string `json:"usernameClaim,omitempty"`
	UsernamePrefix string `json:"usernamePrefix,omitempty"`
	GroupsClaim    string `json:"groupsClaim,omitempty"`
	GroupsPrefix   string `json:"groupsPrefix,omitempty"`
	// RequiredClaims is nil if EKS left it out, which CAPA tells from empty.
	RequiredClaims map[string]string `json:"requiredClaims"`
	Tags           map[string]string `json:"tags,omitempty"`
}

// OIDCProvider is the IAM provider that lets service accounts assume roles.
type OIDCProvider struct {
	ARN         string   `json:"arn"`
	ClientIDs   []string `json:"clientIDs,omitempty"`
	Thumbprints []string `json:"thumbprints,omitempty"`
}

func (s Snapshot) knows(part Part) bool {
	if part == PartWorkload {
		return s.Workload != nil && !s.workloadIsForeign()
	}
	return slices.Contains(s.Known, part) || s.Errors[part] == "" && s.filled()[part]
}

// filled says which parts have a value.
func (s Snapshot) filled() map[Part]bool {
	return map[Part]bool{
		PartNetwork: s.Network.VPC.ID != "" || s.Network.Subnets != nil, PartAddons: s.Addons != nil, PartNodeGroups: s.NodeGroups != nil,
		PartAutoScalingGroups: s.AutoScalingGroups != nil, PartInstances: s.Instances != nil, PartRoles: s.Roles != nil,
		PartAccessEntries: s.AccessEntries != nil, PartIdentityProviders: s.IdentityProviders != nil, PartOIDCProvider: s.OIDCProvider != nil,
		PartFargateProfiles: s.FargateProfiles != nil, PartPodIdentities: s.PodIdentities != nil, PartLaunchTemplates: s.LaunchTemplates != nil,
	}
}

func (c Cluster) object() string { return "EKSCluster/" + c.Name }

// uid is new for a cluster that is created again, which its ARN is not.
func (c Cluster) uid() string { return lastSegment(c.OIDCIssuer) }

// arnField returns a field of "arn:partition:service:region:account:resource".
func (c Cluster) arnField(i int) string { return append(strings.Split(c.ARN, ":"), "", "", "", "")[i] }
func (c Cluster) region() string        { return c.arnField(3) }
func (c Cluster) account() string       { return c.arnField(4) }

// lastSegment returns the name in an IAM ARN, without its path.
func lastSegment(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }

func find[T any](items []T, match func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return item, false
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func (s Snapshot) addon(name string) (Addon, bool) {
	return find(s.Addons, func(a Addon) bool { return a.Name == name })
}

func (s Snapshot) role(name string) (Role, bool) {
	return find(s.Roles, func(r Role) bool { return r.Name == name })
}
