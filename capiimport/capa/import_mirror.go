package capa

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/capiimport"
)

// mirror returns the control plane's spec that matches the live cluster.
func (im importer) mirror(listed []Subnet) controlPlaneSpec {
	c := im.Cluster
	spec := controlPlaneSpec{
		EKSClusterName: c.Name, Region: c.region(), Version: c.Version, RoleName: lastSegment(c.RoleARN),
		Network:          networkSpec{VPC: vpcSpec{ID: im.Network.VPC.ID}},
		EndpointAccess:   endpointSpec{Public: &c.PublicAccess, Private: &c.PrivateAccess, PublicCIDRs: c.PublicCIDRs},
		Logging:          &loggingSpec{},
		EncryptionConfig: encryptionSpec{c.EncryptionKey, c.EncryptedResources},
		VPCCNI:           cniSpec{Disable: im.disablesCNI()},
	}
	if partition := c.arnField(1); partition != "aws" && im.capa.has(hasPartition) {
		spec.Partition = partition
	}
	if name := im.options.RoleIdentity; name != "" {
		spec.IdentityRef = &identityRef{Kind: "AWSClusterRoleIdentity", Name: name}
	}
	for _, subnet := range listed {
		spec.Network.Subnets = append(spec.Network.Subnets,
			subnetSpec{ID: subnet.ID, CIDRBlock: subnet.CIDR, AvailabilityZone: subnet.Zone, IsPublic: im.Network.isPublic(subnet)})
	}
	if id := im.overrideGroup(); id != "" {
		spec.Network.SecurityGroupOverrides = map[string]string{extraGroupRole: id}
	}
	for log, on := range spec.Logging.byType() {
		*on = slices.Contains(c.Logs, log)
	}
	if im.capa.has(hasAccessConfig) {
		if c.AuthenticationMode != "" {
			spec.AccessConfig = &accessConfigSpec{AuthenticationMode: strings.ToLower(c.AuthenticationMode)}
		}
		spec.UpgradePolicy = strings.ToLower(c.SupportType)
	}
	for _, addon := range im.Addons {
		// With "none" a later update fails rather than overwrite edits made in the cluster.
		mirrored := addonSpec{
			Name: addon.Name, Version: addon.Version, ServiceAccountRoleARN: addon.ServiceAccountRoleARN, ConflictResolution: "none",
		}
		if im.capa.has(hasAddonConfiguration) {
			mirrored.Configuration = addon.Configuration
		}
		spec.Addons = append(spec.Addons, mirrored)
	}
	if c.IPFamily == "ipv6" && takesIPv6(spec.Addons) {
		spec.Network.VPC.IPv6 = &ipv6Spec{}
	}
	return spec
}

// stage writes the manifests.
func (im importer) stage(m manifests) (capiimport.Stage, error) {
	w, name := &writer{options: im.options}, im.options.Name
	cluster := clusterSpec{
		Paused:            true,
		ControlPlaneRef:   write(w, controlPlaneKind, name+"-control-plane", nil, m.spec),
		InfrastructureRef: write(w, managedClusterKind, name, nil, struct{}{}),
	}
	if cidr := im.Cluster.ServiceCIDR; cidr != "" {
		cluster.ClusterNetwork.Services.CIDRBlocks = []string{cidr}
	}
	write(w, clusterKind, name, nil, cluster)
	slices.Reverse(w.documents) // the paused Cluster comes first

	await := func(group string, ref reference, condition string) capiimport.Expectation {
		return capiimport.Expectation{APIVersion: group + "/" + capaVersion, Kind: ref.Kind, Name: ref.Name, Condition: condition}
	}
	stage := capiimport.Stage{Name: "manage", Description: "CAPA manages the cluster", Await: []capiimport.Expectation{
		// Ready leaves out the CNI step. The other is set only by a pass that gets to its end.
		await(controlPlaneKind.Group, cluster.ControlPlaneRef, "Ready"),
		await(controlPlaneKind.Group, cluster.ControlPlaneRef, "IAMAuthenticatorConfigured"),
	}}
	for _, pool := range m.pools {
		// A pool's Ready turns true even if its pass crashes.
		stage.Await = append(stage.Await, await(infrastructureGroup, w.pool(pool), "EKSNodegroupReady"))
	}
	stage.Manifests = w.String()
	return stage, w.err
}

// omissions lists live settings in words.
type omissions []string

func (o *omissions) when(present bool, format string, args ...any) {
	if present {
		*o = append(*o, fmt.Sprintf(format, args...))
	}
}

func (o *omissions) list(what string, items []string) {
	o.when(len(items) > 0, "%s: %s", what, strings.Join(items, ", "))
}

func names[T any](items []T, name func(T) string) []string {
	var all []string
	for _, item := range items {
		all = append(all, name(item))
	}
	return all
}

// notCarried lists what stays as it is, outside CAPA's knowledge.
func (im importer) notCarried(m manifests) []string {
	c, spec, o := im.Cluster, m.spec, omissions{}
	ours := im.capa.ownedTags(c.Name, c.Name, map[string]string{cloudKey(c.Name): owned})
	o.list("cluster tags", filter(sortedKeys(c.Tags), func(key string) bool {
		return ours[key] == "" && !reserved(key) && !strings.HasPrefix(key, previousPrefix)
	}))
	o.list("subnets, so that CAPA does not tag them", filter(c.SubnetIDs, func(id string) bool {
		return !slices.ContainsFunc(spec.Network.Subnets, func(s subnetSpec) bool { return s.ID == id })
	}))
	o.list("extra security groups", filter(c.SecurityGroupIDs, func(id string) bool { return id != im.overrideGroup() }))
	o.when(c.IPFamily == "ipv6" && spec.Network.VPC.IPv6 == nil, "IPv6, which CAPA accepts only on a cluster with addons")
	o.when(c.AuthenticationMode != "" && spec.AccessConfig == nil, "authentication mode %s", c.AuthenticationMode)
	o.when(c.SupportType != "" && spec.UpgradePolicy == "", "support type %s", c.SupportType)
	o.when(c.AutoMode, "Auto Mode")
	o.when(c.DeletionProtection, "deletion protection")
	o.when(c.HybridNodes, "remote networks of hybrid nodes")
	o.when(c.ZonalShift, "zonal shift")
	o.when(c.ScalingTier != "" && c.ScalingTier != "standard", "control plane tier %s", c.ScalingTier)
	for _, addon := range im.Addons {
		o.when(addon.Configuration != "" && !im.capa.has(hasAddonConfiguration), "configuration of the addon %s", addon.Name)
		o.list("tags of the addon "+addon.Name, filter(sortedKeys(addon.Tags), func(key string) bool { return key != cloudKey(m.name) }))
	}
	o.list("access entries", names(im.AccessEntries, func(e AccessEntry) string { return e.PrincipalARN }))
	if auth := im.auth(); auth != nil {
		o.list("aws-auth mappings", names(slices.Concat(auth.Roles, auth.Users), func(m Mapping) string { return m.RoleARN + m.UserARN }))
	}
	o.list("identity providers", names(im.IdentityProviders, func(p IdentityProvider) string { return p.Name }))
	o.when(im.OIDCProvider != nil, "the IAM OIDC provider, which keeps working for service accounts")
	o.list("pod identity associations", im.PodIdentities)
	o.list("Fargate profiles", im.FargateProfiles)
	o.list("self-managed Auto Scaling groups", names(filter(im.AutoScalingGroups, im.isSelfManaged),
		func(g AutoScalingGroup) string { return g.Name }))
	loose := im.looseNodes()
	for _, owner := range sortedKeys(loose) {
		o.when(true, "%d instances of %s", len(loose[owner]), owner)
	}
	for _, group := range im.NodeGroups {
		i := slices.IndexFunc(m.pools, func(p pool) bool { return p.spec.EKSNodegroupName == group.Name })
		if o.when(i < 0, "the node group %s", group.Name); i >= 0 {
			o.list("settings of the node group "+group.Name, group.notCarried(m.pools[i].spec))
		}
	}
	return o
}

func (s Snapshot) isSelfManaged(group AutoScalingGroup) bool {
	return group.Tags[nodeGroupKey] == "" &&
		!slices.ContainsFunc(s.NodeGroups, func(g NodeGroup) bool { return g.AutoScalingGroup == group.Name })
}
