package capa

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/finding"
)

func (p *pass) authenticationMode() bool {
	if p.spec.AccessConfig == nil {
		return true
	}
	// EKS only moves forward along this list, one place at a time.
	modes := []string{"CONFIG_MAP", "API_AND_CONFIG_MAP", "API"}
	live, want := cmp.Or(p.Cluster.AuthenticationMode, modes[0]), strings.ToUpper(p.spec.AccessConfig.mode())
	switch slices.Index(modes, want) - slices.Index(modes, live) {
	case 0:
	case 1:
		p.irreversible("UpdateClusterConfig", p.Cluster.object(), "CAPA changes the authentication mode from %s to %s, which cannot be undone.", live, want)
	default:
		return p.fail(p.Cluster.object(), "EKS refuses to change the authentication mode from %s to %s.", live, want)
	}
	return true
}

func (a *accessConfigSpec) mode() string {
	if a == nil {
		return ""
	}
	return cmp.Or(a.AuthenticationMode, "config_map")
}

// accessEntries follows eks/accessentry.go, which sees only tagged entries.
func (p *pass) accessEntries() bool {
	if len(p.spec.AccessEntries) == 0 || !p.reads(PartAccessEntries) {
		return true
	}
	visible := func(e AccessEntry) bool { _, tagged := e.Tags[cloudKey(p.name)]; return tagged }
	for _, want := range p.spec.AccessEntries {
		live, exists := find(p.AccessEntries, func(e AccessEntry) bool { return e.PrincipalARN == want.PrincipalARN })
		switch object := "AccessEntry/" + want.PrincipalARN; {
		case !exists:
			p.create("CreateAccessEntry", object, "CAPA creates this access entry, which is in spec.accessEntries.")
		case !visible(live):
			return p.fail(object, "The access entry lacks the tag %s, so CAPA tries to create it again, and fails.", cloudKey(p.name))
		case !strings.EqualFold(cmp.Or(want.Type, "standard"), live.Type) || want.Username != live.Username:
			p.delete("DeleteAccessEntry", object, "The access entry's type or username differs from the manifest's, so CAPA deletes it.")
			p.create("CreateAccessEntry", object, "CAPA then creates the access entry as the manifest has it.")
		default:
			p.updateAccessEntry(object, live, want)
		}
	}
	for _, live := range filter(p.AccessEntries, visible) {
		if !slices.ContainsFunc(p.spec.AccessEntries, func(e accessEntrySpec) bool { return e.PrincipalARN == live.PrincipalARN }) {
			p.delete("DeleteAccessEntry", "AccessEntry/"+live.PrincipalARN, "CAPA deletes this access entry, which has CAPA's tag and is not in spec.accessEntries.")
		}
	}
	return true
}

func (p *pass) updateAccessEntry(object string, live AccessEntry, want accessEntrySpec) {
	sorted := func(groups []string) []string { return slices.Sorted(slices.Values(groups)) }
	if !slices.Equal(sorted(want.KubernetesGroups), sorted(live.Groups)) {
		p.mutate("UpdateAccessEntry", object, "CAPA sets the access entry's groups to %q.", want.KubernetesGroups)
	}
	unlisted := slices.Clone(live.PolicyARNs)
	for _, policy := range want.AccessPolicies {
		p.mutate("AssociateAccessPolicy", object, "CAPA associates %s on every reconcile, even if the access entry has it.", lastSegment(policy.PolicyARN))
		unlisted = filter(unlisted, func(arn string) bool { return arn != policy.PolicyARN })
	}
	for _, policy := range unlisted {
		p.mutate("DisassociateAccessPolicy", object, "CAPA takes the policy %s away from the access entry.", lastSegment(policy))
	}
}

// oidcProvider follows eks/oidc.go.
func (p *pass) oidcProvider() bool {
	if !p.spec.AssociateOIDCProvider || p.oidcRecorded {
		return true
	}
	object, live := "OIDCProvider/"+strings.TrimPrefix(p.Cluster.OIDCIssuer, "https://"), p.OIDCProvider
	switch {
	case !p.capa.EnableIAM:
		return p.fail(object, "associateOIDCProvider needs the feature gate EKSEnableIAM.")
	case !p.reads(PartOIDCProvider):
	case live == nil:
		p.create("CreateOpenIDConnectProvider", object, "CAPA creates an IAM OIDC provider, since associateOIDCProvider is true.")
	case !p.capa.has(findsOIDCProvider) || len(live.Thumbprints) != 1 || !slices.Equal(live.ClientIDs, []string{"sts.amazonaws.com"}) ||
		p.thumbprint != "" && live.Thumbprints[0] != p.thumbprint:
		return p.fail(object, "CAPA does not recognise the IAM OIDC provider, by its thumbprints or client IDs, and fails to create it again.")
	default:
		if p.thumbprint == "" {
			p.checks.Skip("the OIDC issuer's thumbprint", "it was not given; give --issuer-thumbprint")
			p.findings = append(p.findings, finding.Warning(CodeInputUnknown, object,
				"CAPA's reconcile fails with EntityAlreadyExists unless "+live.Thumbprints[0]+" is the issuer's current thumbprint.",
				"Set associateOIDCProvider to false, which leaves the provider working.\nOr give the current thumbprint with --issuer-thumbprint."))
		}
		p.mutate("TagOpenIDConnectProvider", object,
			"CAPA copies the cluster's tags to the IAM OIDC provider, and will delete the provider with the cluster.")
	}
	p.create("", "ConfigMap/default/boilerplate-oidc-trust-policy", "CAPA creates this ConfigMap, since associateOIDCProvider is true.")
	return true
}

// identityProvider follows pkg/eks/identityprovider/plan.go.
func (p *pass) identityProvider() bool {
	if p.spec.IdentityProvider == nil || !p.reads(PartIdentityProviders) {
		return true
	}
	want := *p.spec.IdentityProvider
	if len(p.IdentityProviders) == 0 {
		p.create("AssociateIdentityProviderConfig", "IdentityProvider/"+want.Name, "CAPA associates this identity provider, which is in oidcIdentityProviderConfig.")
		return true
	}
	live := p.IdentityProviders[0]
	it, tags := resource{id: "arn:", object: "IdentityProvider/" + live.Name, tags: live.Tags}, want.Tags
	// CAPA makes the manifest's claims empty, so absent ones in EKS never match.
	want.RequiredClaims, want.Tags, live.Tags = merge(want.RequiredClaims), nil, nil
	switch {
	case !reflect.DeepEqual(want, live):
		p.delete("DisassociateIdentityProviderConfig", it.object,
			"A setting differs from the manifest's, so CAPA disassociates the identity provider. Nobody can sign in with it until a later reconcile.")
	case len(tags) == 0:
		p.removeTags(it, sortedKeys(it.tags))
	default:
		p.ensureTags(it, tags)
	}
	return true
}
