package capa

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"github.com/daytwo/daytwo/internal/finding"
)

// role follows eks/roles.go. A role that has the cloud key of owner is CAPA's.
func (p *pass) role(name, owner string) bool {
	role, looked := p.Snapshot.role(name)
	switch object := "Role/" + name; {
	case !p.reads(PartRoles):
	case !looked:
		p.checks.Skip(object, "neither the cluster nor its node groups use it, so it was not read")
		p.findings = append(p.findings, finding.Warning(CodeInputUnknown, object,
			"Neither the cluster nor its node groups use this role, so it was not read. CAPA fails if it is missing.",
			"Check that the role exists, and lacks the tag "+cloudKey(owner)+"="+owned+"."))
	case role.ARN == "" && p.capa.EnableIAM:
		p.create("CreateRole", object, "The IAM role does not exist, so CAPA creates it: the feature gate EKSEnableIAM is on.")
	case role.ARN == "":
		return p.fail(object, "The IAM role does not exist, so CAPA fails.")
	case role.Tags[cloudKey(owner)] == owned:
		p.mutate("AttachRolePolicy", object, "The IAM role is tagged as CAPA's own, so CAPA attaches its own policies and detaches all others.")
	}
	return true
}

func (p *pass) clusterRole() bool {
	name := "eks-controlplane.cluster-api-provider-aws.sigs.k8s.io"
	if p.capa.EnableIAM {
		name = p.name + "-iam-service-role"
	}
	return p.role(cmp.Or(p.spec.RoleName, name), p.name)
}

// elsewhere reports whether the manifest names another region.
func (p *pass) elsewhere() bool { return p.spec.Region != "" && p.spec.Region != p.Cluster.region() }

// findCluster follows the start of eks.reconcileCluster.
func (p *pass) findCluster() bool {
	c := p.Cluster
	if p.spec.EKSClusterName != c.Name || p.elsewhere() {
		p.create("CreateCluster", "EKSCluster/"+p.spec.EKSClusterName,
			"The manifest does not name %s in %s, so CAPA makes another cluster.", c.Name, c.region())
		return false
	}
	_, byEKSName := c.Tags[cloudKey(c.Name)]
	_, byName := c.Tags[cloudKey(p.name)]
	switch {
	case !byEKSName && !byName && !p.capa.has(adoptsUntagged):
		return p.fail(c.object(), "The cluster lacks the tag %s, so CAPA refuses to manage it.", cloudKey(c.Name))
	case !slices.Contains([]string{"ACTIVE", "CREATING", "UPDATING"}, c.Status):
		return p.fail(c.object(), "The cluster is %s, so the control plane never becomes ready.", c.Status)
	case p.spec.UpgradePolicy == "standard" && compareMinor(p.spec.Version, c.Version) < 0:
		// CAPA skips the rest of the cluster's own settings, and goes on to the addons.
		p.fail(c.object(), "With upgradePolicy standard and a version below %s, the control plane never becomes ready.", c.Version)
		p.run(step{p.addons, fixAddons}, step{p.identityProvider, fixIdentityProvider})
		return false
	}
	p.ready = true
	if p.knows(PartNetwork) && !p.Network.hasClusterGroup(c.Name) {
		if c.ClusterSecurityGroupID != "" {
			return p.fail(c.object(), "No security group has the tag aws:eks:cluster-name=%s, so CAPA fails to find the cluster's.", c.Name)
		}
		p.findings = append(p.findings, p.clusterGroupUnknown())
	}
	return true
}

// compareMinor compares Kubernetes versions without their patch levels. What is
// not a version counts as 0.0.
func compareMinor(a, b string) int {
	minor := func(text string) []uint {
		if v, err := version.ParseGeneric(text); err == nil {
			return v.Components()[:2]
		}
		return []uint{0, 0}
	}
	return slices.Compare(minor(a), minor(b))
}

func (p *pass) version() bool {
	if p.spec.Version == "" && !p.capa.has(versionIsOptional) {
		return p.fail(p.object, "CAPA %s crashes without a version.", p.capa)
	}
	if compareMinor(p.spec.Version, p.Cluster.Version) > 0 {
		p.irreversible("UpdateClusterVersion", p.Cluster.object(),
			"CAPA upgrades the control plane from %s to %s, one minor version at a time.", p.Cluster.Version, p.spec.Version)
	}
	return true
}

func (p *pass) endpoint() bool {
	c, want := p.Cluster, p.spec.EndpointAccess
	subnets := p.listed
	if ptr.Deref(p.spec.RestrictPrivateSubnets, false) {
		subnets = filter(subnets, func(s Subnet) bool { return !p.isPublic(s) })
	}
	if p.listed != nil && !spansTwoZones(subnets) {
		return p.fail(c.object(), "CAPA needs subnets in two zones.")
	}
	var cidrs, effects []string
	for _, text := range want.PublicCIDRs {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return p.fail(c.object(), "%q in endpointAccess.publicCIDRs is not a CIDR.", text)
		}
		cidrs = append(cidrs, prefix.Masked().String())
	}
	// CAPA compares with defaults, but sends only what is set.
	differs := false
	for _, setting := range []struct {
		differs, set bool
		effect       string
	}{
		{ptr.Deref(want.Public, true) != c.PublicAccess, want.Public != nil, "turns the public endpoint " + onOff(!c.PublicAccess)},
		{ptr.Deref(want.Private, false) != c.PrivateAccess, want.Private != nil, "turns the private endpoint " + onOff(!c.PrivateAccess)},
		{!p.sameCIDRs(cidrs, c.PublicCIDRs), cidrs != nil, "limits public access to " + strings.Join(cidrs, ", ")},
	} {
		differs = differs || setting.differs
		if setting.differs && setting.set {
			effects = append(effects, setting.effect)
		}
	}
	if differs && effects == nil {
		p.mutate("UpdateClusterConfig", c.object(),
			"endpointAccess is incomplete, so CAPA sends an empty update on every reconcile. If EKS refuses that, CAPA gets no further.")
	}
	if policy := p.spec.UpgradePolicy; policy != "" && c.SupportType != "" && !strings.EqualFold(policy, c.SupportType) {
		effects = append(effects, "sets the support type to "+policy)
	}
	if effects != nil {
		p.mutate("UpdateClusterConfig", c.object(), "CAPA %s.", strings.Join(effects, ", and "))
	}
	return true
}

func (p *pass) sameCIDRs(a, b []string) bool {
	same := func(everywhere ...string) bool {
		orAll := func(cidrs []string) sets.Set[string] {
			if len(cidrs) == 0 {
				return sets.New(everywhere...)
			}
			return sets.New(cidrs...)
		}
		return orAll(a).Equal(orAll(b))
	}
	return same("0.0.0.0/0") || p.capa.has(dualStackIsDefault) && same("0.0.0.0/0", "::/0")
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func (p *pass) logging() bool {
	if p.spec.Logging == nil {
		return true
	}
	var effects []string
	want := p.spec.Logging.byType()
	for _, log := range sortedKeys(want) {
		if on := *want[log]; on != slices.Contains(p.Cluster.Logs, log) {
			effects = append(effects, log+" "+onOff(on))
		}
	}
	if effects != nil {
		p.mutate("UpdateClusterConfig", p.Cluster.object(), "CAPA switches control plane logs: %s.", strings.Join(effects, ", "))
	}
	return true
}

func (p *pass) encryption() bool {
	c, want := p.Cluster, p.spec.EncryptionConfig
	if want.Provider == "" || len(want.Resources) == 0 {
		want = encryptionSpec{}
	}
	switch {
	case want.Provider == c.EncryptionKey && slices.Equal(want.Resources, c.EncryptedResources):
	case c.EncryptionKey == "":
		p.irreversible("AssociateEncryptionConfig", c.object(), "CAPA turns on encryption with the key %s, which cannot be undone.", want.Provider)
	default:
		return p.fail(c.object(), "The cluster is encrypted with %s, and encryptionConfig does not say so. CAPA fails, since it cannot change that.", c.EncryptionKey)
	}
	return true
}

func (p *pass) clusterTags() bool {
	p.ensureTags(p.Cluster.resource(), p.capa.ownedTags(p.Cluster.Name, p.Cluster.Name, p.spec.AdditionalTags))
	return true
}

// addons follows pkg/eks/addons/plan.go.
func (p *pass) addons() bool {
	if !p.reads(PartAddons) {
		return true
	}
	for _, want := range p.spec.Addons {
		live, installed := p.addon(want.Name)
		object := "Addon/" + want.Name
		if !installed {
			p.create("CreateAddon", object, "CAPA installs the addon at %s.", want.Version)
			continue
		}
		p.ensureTags(live.resource(), merge(p.spec.AdditionalTags, map[string]string{cloudKey(p.name): owned}))
		// The configuration is not quoted, since it may hold a secret.
		switch settings := p.capa.has(comparesAddonSettings); {
		case want.Version != live.Version:
			p.mutate("UpdateAddon", object, "CAPA updates the addon from %s to %s.", live.Version, want.Version)
		case want.ServiceAccountRoleARN != live.ServiceAccountRoleARN:
			p.mutate("UpdateAddon", object, "CAPA changes the addon's role from %q to %q.", live.ServiceAccountRoleARN, want.ServiceAccountRoleARN)
		case settings && !live.hasConfiguration(want.Configuration):
			p.mutate("UpdateAddon", object, "CAPA updates the addon, since the manifest's configuration is not the same text as the addon's.")
		case settings && want.Configuration == "" && !p.capa.has(emptySettingsAreEqual):
			p.mutate("UpdateAddon", object, "CAPA %s updates an addon without configuration on every reconcile.", p.capa)
		}
	}
	for _, live := range p.Addons {
		if live.Status != "DELETING" && !slices.ContainsFunc(p.spec.Addons, func(a addonSpec) bool { return a.Name == live.Name }) {
			p.delete("DeleteAddon", live.resource().object, "The addon is not in spec.addons, so CAPA deletes it with its pods.")
		}
	}
	return true
}
