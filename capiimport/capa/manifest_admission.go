package capa

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
)

var (
	versionPattern = regexp.MustCompile(`^v?(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.?(\.0|[1-9][0-9]*)?$`)
	tagPattern     = regexp.MustCompile(`^[a-zA-Z0-9\s_.:=+@/-]*$`)
)

// amiTypes holds the first release whose CRD takes each type.
var amiTypes = map[string]since{
	"AL2_x86_64": oldest, "AL2_x86_64_GPU": oldest, "AL2_ARM_64": oldest, "CUSTOM": oldest,
	"AL2023_x86_64_STANDARD": hasAL2023, "AL2023_ARM_64_STANDARD": hasAL2023,
	"AL2023_x86_64_NEURON": hasAllAMITypes, "AL2023_x86_64_NVIDIA": hasAllAMITypes, "AL2023_ARM_64_NVIDIA": hasAllAMITypes,
	"BOTTLEROCKET_x86_64": hasAllAMITypes, "BOTTLEROCKET_x86_64_FIPS": hasAllAMITypes, "BOTTLEROCKET_x86_64_NVIDIA": hasAllAMITypes,
	"BOTTLEROCKET_ARM_64": hasAllAMITypes, "BOTTLEROCKET_ARM_64_FIPS": hasAllAMITypes, "BOTTLEROCKET_ARM_64_NVIDIA": hasAllAMITypes,
	"WINDOWS_CORE_2019_x86_64": hasAllAMITypes, "WINDOWS_CORE_2022_x86_64": hasAllAMITypes,
	"WINDOWS_FULL_2019_x86_64": hasAllAMITypes, "WINDOWS_FULL_2022_x86_64": hasAllAMITypes,
}

func (r release) takesAMIType(name string) bool {
	first, known := amiTypes[name]
	return known && r.has(first)
}

// refusals gathers what the CRDs or CAPA's webhooks hold against an object.
type refusals struct {
	capa    release
	reasons []string
}

func (r *refusals) when(broken bool, format string, args ...any) {
	if broken {
		r.reasons = append(r.reasons, fmt.Sprintf(format, args...))
	}
}

func (r *refusals) field(name string, used bool, first since) {
	r.when(used && !r.capa.has(first), "CAPA %s has no field %s", r.capa, name)
}

func (r *refusals) oneOf(name, value string, allowed ...string) {
	r.when(value != "" && !slices.Contains(allowed, value), "%s must be one of %s", name, strings.Join(allowed, ", "))
}

func (r *refusals) tags(tags map[string]string) {
	r.when(len(tags) > maxTags, "additionalTags has more than %d tags", maxTags)
	for _, key := range sortedKeys(tags) {
		r.when(key == "" || reserved(key) || !tagPattern.MatchString(key+tags[key]) ||
			len(key) > maxKeyLength || len(tags[key]) > maxValueLength, "additionalTags cannot hold the tag %q", key)
	}
}

func (spec controlPlaneSpec) refusals(capa release) []string {
	r, vpc := refusals{capa: capa}, spec.Network.VPC
	r.field("upgradePolicy", spec.UpgradePolicy != "", hasAccessConfig)
	r.field("accessConfig", spec.AccessConfig != nil, hasAccessConfig)
	r.field("accessEntries", spec.AccessEntries != nil, hasAccessEntries)
	r.field("restrictPrivateSubnets", spec.RestrictPrivateSubnets != nil, restrictsSubnets)
	r.field("network.vpc.secondaryCidrBlocks", vpc.SecondaryCIDRBlocks != nil, hasSecondaryCIDRs)
	r.field("network.vpc.emptyRoutesDefaultVPCSecurityGroup", vpc.EmptyDefaultGroup, emptiesDefaultGroup)
	r.when(spec.Version != "" && !versionPattern.MatchString(spec.Version), "version %q is not like 1.33", spec.Version)
	r.oneOf("upgradePolicy", spec.UpgradePolicy, "standard", "extended")
	r.tags(spec.AdditionalTags)

	mode := spec.AccessConfig.mode()
	r.oneOf("authenticationMode", mode, "config_map", "api_and_config_map", "api")
	r.when(len(spec.AccessEntries) > 0 && !strings.HasPrefix(mode, "api"), "accessEntries needs an authenticationMode with the API")
	r.when(mode == "config_map" && !ptr.Deref(spec.AccessConfig.BootstrapCreator, true),
		"config_map needs bootstrapClusterCreatorAdminPermissions")
	for _, m := range slices.Concat(spec.IAMAuthenticatorConfig.Roles, spec.IAMAuthenticatorConfig.Users) {
		r.when(m.Username == "" || len(m.Groups) == 0, "the mapping of %s needs a username and groups", m.RoleARN+m.UserARN)
	}

	for _, addon := range spec.Addons {
		r.field("addons.configuration", addon.Configuration != "", hasAddonConfiguration)
		r.oneOf("conflictResolution", addon.ConflictResolution, "overwrite", "none", "preserve")
		r.when(addon.Name == "" || addon.Version == "", "an addon needs a name and a version")
		r.when(addon.Name == "vpc-cni" && spec.VPCCNI.Disable, "vpcCni.disable excludes the vpc-cni addon")
		r.when(addon.Name == "kube-proxy" && spec.KubeProxy.Disable, "kubeProxy.disable excludes the kube-proxy addon")
	}
	r.when(vpc.IPv6 != nil && spec.Version != "" && !takesIPv6(spec.Addons), "IPv6 needs addons, and vpc-cni from 1.10.2 on")
	r.when(vpc.IPv6 != nil && vpc.IPv6.CIDRBlock != "" && vpc.IPv6.PoolID == "", "ipv6.cidrBlock needs a poolId")
	r.when(ptr.Deref(spec.RestrictPrivateSubnets, false) && vpc.ID != "" &&
		!slices.ContainsFunc(spec.Network.Subnets, func(s subnetSpec) bool { return !s.IsPublic }),
		"restrictPrivateSubnets needs a private subnet")
	return slices.Compact(r.reasons)
}

func takesIPv6(addons []addonSpec) bool {
	return len(addons) > 0 && !slices.ContainsFunc(addons, func(a addonSpec) bool {
		v, err := version.ParseGeneric(a.Version)
		return a.Name == "vpc-cni" && (err != nil || v.LessThan(version.MustParseGeneric("1.10.2")))
	})
}

func (spec poolSpec) refusals(capa release) []string {
	r := refusals{capa: capa}
	r.field("nodeRepairConfig", spec.NodeRepairConfig != nil, hasNodeRepair)
	r.when(spec.AMIType != "" && !capa.takesAMIType(spec.AMIType), "CAPA %s has no amiType %s", capa, spec.AMIType)
	r.oneOf("capacityType", spec.CapacityType, "onDemand", "spot")
	for _, taint := range spec.Taints {
		r.oneOf("a taint's effect", taint.Effect, "no-schedule", "no-execute", "prefer-no-schedule")
	}
	if update := spec.UpdateConfig; update != nil {
		r.when((update.MaxUnavailable == 0) == (update.MaxUnavailablePercentage == 0),
			"updateConfig needs one of maxUnavailable and maxUnavailablePercentage")
	}
	if s := spec.Scaling; s != nil && s.MinSize != nil && s.MaxSize != nil {
		r.when(*s.MinSize < 0 || *s.MinSize > *s.MaxSize, "scaling.minSize must be from 0 to maxSize")
	}
	r.when(spec.AWSLaunchTemplate != nil && (spec.InstanceType != "" || spec.DiskSize != 0),
		"awsLaunchTemplate excludes instanceType and diskSize")
	r.tags(spec.AdditionalTags)
	return slices.Compact(r.reasons)
}
