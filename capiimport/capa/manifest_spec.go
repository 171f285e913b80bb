package capa

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// These are CAPA's v1beta2 specs, which tests compare with its CRDs. A field
// that cannot affect an adoption is only named, so that a misspelling is caught.
type unread = json.RawMessage

type controlPlaneSpec struct {
	EKSClusterName         string            `json:"eksClusterName,omitempty"`
	Region                 string            `json:"region,omitempty"`
	Partition              string            `json:"partition,omitempty"`
	IdentityRef            *identityRef      `json:"identityRef,omitempty"`
	Version                string            `json:"version,omitempty"`
	RoleName               string            `json:"roleName,omitempty"`
	Network                networkSpec       `json:"network,omitzero"`
	SecondaryCIDRBlock     string            `json:"secondaryCidrBlock,omitempty"`
	RestrictPrivateSubnets *bool             `json:"restrictPrivateSubnets,omitempty"`
	Bastion                bastionSpec       `json:"bastion,omitzero"`
	EndpointAccess         endpointSpec      `json:"endpointAccess,omitzero"`
	UpgradePolicy          string            `json:"upgradePolicy,omitempty"`
	AccessConfig           *accessConfigSpec `json:"accessConfig,omitempty"`
	AccessEntries          []accessEntrySpec `json:"accessEntries,omitempty"`
	Logging                *loggingSpec      `json:"logging,omitempty"`
	EncryptionConfig       encryptionSpec    `json:"encryptionConfig,omitzero"`
	AdditionalTags         map[string]string `json:"additionalTags,omitempty"`
	AssociateOIDCProvider  bool              `json:"associateOIDCProvider"`
	Addons                 []addonSpec       `json:"addons,omitempty"`
	IdentityProvider       *IdentityProvider `json:"oidcIdentityProviderConfig,omitempty"`
	VPCCNI                 cniSpec           `json:"vpcCni,omitzero"`
	KubeProxy              kubeProxySpec     `json:"kubeProxy,omitzero"`
	IAMAuthenticatorConfig Auth              `json:"iamAuthenticatorConfig,omitzero"`

	BootstrapSelfManagedAddons unread `json:"bootstrapSelfManagedAddons,omitempty"`
	ControlPlaneEndpoint       unread `json:"controlPlaneEndpoint,omitempty"`
	ImageLookupBaseOS          unread `json:"imageLookupBaseOS,omitempty"`
	ImageLookupFormat          unread `json:"imageLookupFormat,omitempty"`
	ImageLookupOrg             unread `json:"imageLookupOrg,omitempty"`
	RoleAdditionalPolicies     unread `json:"roleAdditionalPolicies,omitempty"`
	RolePath                   unread `json:"rolePath,omitempty"`
	RolePermissionsBoundary    unread `json:"rolePermissionsBoundary,omitempty"`
	SSHKeyName                 unread `json:"sshKeyName,omitempty"`
	TokenMethod                unread `json:"tokenMethod,omitempty"`
}

type identityRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type networkSpec struct {
	VPC                    vpcSpec           `json:"vpc,omitzero"`
	Subnets                []subnetSpec      `json:"subnets,omitempty"`
	SecurityGroupOverrides map[string]string `json:"securityGroupOverrides,omitempty"`

	AdditionalControlPlaneIngressRules unread `json:"additionalControlPlaneIngressRules,omitempty"`
	AdditionalNodeIngressRules         unread `json:"additionalNodeIngressRules,omitempty"`
	CNI                                unread `json:"cni,omitempty"`
	NodePortIngressRuleCIDRBlocks      unread `json:"nodePortIngressRuleCidrBlocks,omitempty"`
}

type vpcSpec struct {
	ID                  string    `json:"id,omitempty"`
	IPv6                *ipv6Spec `json:"ipv6,omitempty"`
	EmptyDefaultGroup   bool      `json:"emptyRoutesDefaultVPCSecurityGroup,omitempty"`
	SecondaryCIDRBlocks []struct {
		CIDR string `json:"ipv4CidrBlock"`
	} `json:"secondaryCidrBlocks,omitempty"`

	AvailabilityZoneSelection      unread `json:"availabilityZoneSelection,omitempty"`
	AvailabilityZoneUsageLimit     unread `json:"availabilityZoneUsageLimit,omitempty"`
	CarrierGatewayID               unread `json:"carrierGatewayId,omitempty"`
	CIDRBlock                      unread `json:"cidrBlock,omitempty"`
	ElasticIPPool                  unread `json:"elasticIpPool,omitempty"`
	InternetGatewayID              unread `json:"internetGatewayId,omitempty"`
	IPAMPool                       unread `json:"ipamPool,omitempty"`
	PrivateDNSHostnameTypeOnLaunch unread `json:"privateDnsHostnameTypeOnLaunch,omitempty"`
	SubnetSchema                   unread `json:"subnetSchema,omitempty"`
	Tags                           unread `json:"tags,omitempty"`
}

type ipv6Spec struct {
	CIDRBlock string `json:"cidrBlock,omitempty"`
	PoolID    string `json:"poolId,omitempty"`

	EgressOnlyInternetGatewayID unread `json:"egressOnlyInternetGatewayId,omitempty"`
	IPAMPool                    unread `json:"ipamPool,omitempty"`
}

type subnetSpec struct {
	ID               string            `json:"id"`
	ResourceID       string            `json:"resourceID,omitempty"`
	CIDRBlock        string            `json:"cidrBlock,omitempty"`
	AvailabilityZone string            `json:"availabilityZone,omitempty"`
	IsPublic         bool              `json:"isPublic"`
	Tags             map[string]string `json:"tags,omitempty"`

	IPv6CIDRBlock  unread `json:"ipv6CidrBlock,omitempty"`
	IsIPv6         unread `json:"isIpv6,omitempty"`
	NATGatewayID   unread `json:"natGatewayId,omitempty"`
	ParentZoneName unread `json:"parentZoneName,omitempty"`
	RouteTableID   unread `json:"routeTableId,omitempty"`
	ZoneType       unread `json:"zoneType,omitempty"`
}

type bastionSpec struct {
	Enabled bool `json:"enabled"`

	AllowedCIDRBlocks   unread `json:"allowedCIDRBlocks,omitempty"`
	AMI                 unread `json:"ami,omitempty"`
	DisableIngressRules unread `json:"disableIngressRules,omitempty"`
	InstanceType        unread `json:"instanceType,omitempty"`
}

type endpointSpec struct {
	Public      *bool    `json:"public,omitempty"`
	Private     *bool    `json:"private,omitempty"`
	PublicCIDRs []string `json:"publicCIDRs,omitempty"`
}

type accessConfigSpec struct {
	AuthenticationMode string `json:"authenticationMode,omitempty"`
	BootstrapCreator   *bool  `json:"bootstrapClusterCreatorAdminPermissions,omitempty"`
}

type accessEntrySpec struct {
	PrincipalARN     string   `json:"principalARN"`
	Type             string   `json:"type,omitempty"`
	Username         string   `json:"username,omitempty"`
	KubernetesGroups []string `json:"kubernetesGroups,omitempty"`
	AccessPolicies   []struct {
		PolicyARN   string `json:"policyARN"`
		AccessScope unread `json:"accessScope"`
	} `json:"accessPolicies,omitempty"`
}

type loggingSpec struct {
	APIServer         bool `json:"apiServer"`
	Audit             bool `json:"audit"`
	Authenticator     bool `json:"authenticator"`
	ControllerManager bool `json:"controllerManager"`
	Scheduler         bool `json:"scheduler"`
}

// byType maps EKS's log types to the fields.
func (l *loggingSpec) byType() map[string]*bool {
	return map[string]*bool{
		"api": &l.APIServer, "audit": &l.Audit, "authenticator": &l.Authenticator,
		"controllerManager": &l.ControllerManager, "scheduler": &l.Scheduler,
	}
}

type encryptionSpec struct {
	Provider  string   `json:"provider,omitempty"`
	Resources []string `json:"resources,omitempty"`
}

type addonSpec struct {
	Name                  string `json:"name"`
	Version               string `json:"version"`
	Configuration         string `json:"configuration,omitempty"`
	ServiceAccountRoleARN string `json:"serviceAccountRoleARN,omitempty"`
	ConflictResolution    string `json:"conflictResolution,omitempty"`

	PreserveOnDelete unread `json:"preserveOnDelete,omitempty"`
}

type cniSpec struct {
	Disable bool            `json:"disable,omitempty"`
	Env     []corev1.EnvVar `json:"env,omitempty"`
}

type kubeProxySpec struct {
	Disable bool `json:"disable,omitempty"`
}

type poolSpec struct {
	EKSNodegroupName string            `json:"eksNodegroupName,omitempty"`
	RoleName         string            `json:"roleName,omitempty"`
	Scaling          *scalingSpec      `json:"scaling,omitempty"`
	Labels           map[string]string `json:"labels,omitempty"`
	Taints           []taintSpec       `json:"taints,omitempty"`
	UpdateConfig     *updateSpec       `json:"updateConfig,omitempty"`
	NodeRepairConfig *repairSpec       `json:"nodeRepairConfig,omitempty"`
	AdditionalTags   map[string]string `json:"additionalTags,omitempty"`
	AMIVersion       string            `json:"amiVersion,omitempty"`
	AMIType          string            `json:"amiType,omitempty"`
	CapacityType     string            `json:"capacityType,omitempty"`
	InstanceType     string            `json:"instanceType,omitempty"`
	DiskSize         int32             `json:"diskSize,omitempty"`
	SubnetIDs        []string          `json:"subnetIDs,omitempty"`

	AvailabilityZones          unread `json:"availabilityZones,omitempty"`
	AvailabilityZoneSubnetType unread `json:"availabilityZoneSubnetType,omitempty"`
	AWSLaunchTemplate          unread `json:"awsLaunchTemplate,omitempty"`
	LifecycleHooks             unread `json:"lifecycleHooks,omitempty"`
	ProviderIDList             unread `json:"providerIDList,omitempty"`
	RemoteAccess               unread `json:"remoteAccess,omitempty"`
	RoleAdditionalPolicies     unread `json:"roleAdditionalPolicies,omitempty"`
	RolePath                   unread `json:"rolePath,omitempty"`
	RolePermissionsBoundary    unread `json:"rolePermissionsBoundary,omitempty"`
}

type scalingSpec struct {
	MinSize *int32 `json:"minSize,omitempty"`
	MaxSize *int32 `json:"maxSize,omitempty"`
}

type taintSpec struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

var taintEffects = map[corev1.TaintEffect]string{
	corev1.TaintEffectNoSchedule: "no-schedule", corev1.TaintEffectNoExecute: "no-execute",
	corev1.TaintEffectPreferNoSchedule: "prefer-no-schedule",
}

type updateSpec struct {
	MaxUnavailable           int32 `json:"maxUnavailable,omitempty"`
	MaxUnavailablePercentage int32 `json:"maxUnavailablePercentage,omitempty"`
}

type repairSpec struct {
	Enabled bool `json:"enabled"`
}
