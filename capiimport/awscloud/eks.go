package awscloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
)

var errEmptyReply = errors.New("AWS sent an empty reply")

// value returns what p points to, or the zero value.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func toCluster(in *types.Cluster) (cluster capa.Cluster, vpcID string) {
	vpc, network := value(in.ResourcesVpcConfig), value(in.KubernetesNetworkConfig)
	// A CA that does not decode has no fingerprints, and then proves nothing.
	authority, _ := base64.StdEncoding.DecodeString(value(value(in.CertificateAuthority).Data))
	cluster = capa.Cluster{
		Name: value(in.Name), ARN: value(in.Arn), Status: string(in.Status), Version: value(in.Version),
		RoleARN: value(in.RoleArn), Tags: in.Tags, Authorities: fingerprint.Certificates(authority),

		SubnetIDs: sorted(vpc.SubnetIds), SecurityGroupIDs: sorted(vpc.SecurityGroupIds),
		ClusterSecurityGroupID: value(vpc.ClusterSecurityGroupId),
		PublicAccess:           vpc.EndpointPublicAccess,
		PrivateAccess:          vpc.EndpointPrivateAccess,
		PublicCIDRs:            sorted(vpc.PublicAccessCidrs),
		IPFamily:               string(network.IpFamily),
		ServiceCIDR:            cmp.Or(value(network.ServiceIpv6Cidr), value(network.ServiceIpv4Cidr)),

		AuthenticationMode: string(value(in.AccessConfig).AuthenticationMode),
		SupportType:        string(value(in.UpgradePolicy).SupportType),
		OIDCIssuer:         value(value(value(in.Identity).Oidc).Issuer),

		AutoMode:           aws.ToBool(value(in.ComputeConfig).Enabled),
		Connector:          in.ConnectorConfig != nil,
		DeletionProtection: aws.ToBool(in.DeletionProtection),
		HybridNodes:        len(value(in.RemoteNetworkConfig).RemoteNodeNetworks) > 0,
		Outpost:            in.OutpostConfig != nil,
		ZonalShift:         aws.ToBool(value(in.ZonalShiftConfig).Enabled),
		ScalingTier:        string(value(in.ControlPlaneScalingConfig).Tier),
	}
	for _, setup := range value(in.Logging).ClusterLogging {
		if aws.ToBool(setup.Enabled) {
			cluster.Logs = sorted(append(cluster.Logs, convert(setup.Types, func(t types.LogType) string { return string(t) })...))
		}
	}
	if len(in.EncryptionConfig) > 0 {
		cluster.EncryptionKey = value(value(in.EncryptionConfig[0].Provider).KeyArn)
		cluster.EncryptedResources = in.EncryptionConfig[0].Resources //nolint:staticcheck // CAPA still compares it
	}
	return cluster, value(vpc.VpcId)
}

func (o *observer) readAddons(ctx context.Context) error {
	cluster := &o.Cluster.Name
	names, err := collect(ctx, eks.NewListAddonsPaginator(o.eks, &eks.ListAddonsInput{ClusterName: cluster}),
		func(page *eks.ListAddonsOutput) []string { return page.Addons })
	if err != nil {
		return err
	}
	o.Addons, err = each(sorted(names), func(name string) (capa.Addon, error) {
		out, err := o.eks.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: cluster, AddonName: &name})
		if err != nil || out.Addon == nil {
			return capa.Addon{}, cmp.Or(err, errEmptyReply)
		}
		in := out.Addon
		return capa.Addon{
			Name: name, ARN: value(in.AddonArn), Status: string(in.Status), Version: value(in.AddonVersion), Tags: in.Tags,
			Configuration: value(in.ConfigurationValues), ServiceAccountRoleARN: value(in.ServiceAccountRoleArn),
		}, nil
	})
	return err
}

// readAccess is for an observer that has not read the cluster.
func (o *observer) readAccess(ctx context.Context) error {
	out, err := o.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &o.Cluster.Name})
	if err != nil {
		return err
	}
	o.Cluster.AuthenticationMode = string(value(value(out.Cluster).AccessConfig).AuthenticationMode)
	return o.readAccessEntries(ctx)
}

func (o *observer) readAccessEntries(ctx context.Context) error {
	if o.Cluster.AuthenticationMode == string(types.AuthenticationModeConfigMap) {
		return nil // there are none, and EKS refuses the call
	}
	cluster := &o.Cluster.Name
	principals, err := collect(ctx, eks.NewListAccessEntriesPaginator(o.eks, &eks.ListAccessEntriesInput{ClusterName: cluster}),
		func(page *eks.ListAccessEntriesOutput) []string { return page.AccessEntries })
	if err != nil {
		return err
	}
	o.AccessEntries, err = each(sorted(principals), func(principal string) (capa.AccessEntry, error) {
		out, err := o.eks.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: cluster, PrincipalArn: &principal})
		if err != nil || out.AccessEntry == nil {
			return capa.AccessEntry{}, cmp.Or(err, errEmptyReply)
		}
		in := out.AccessEntry
		entry := capa.AccessEntry{
			PrincipalARN: principal, Type: value(in.Type), Username: value(in.Username),
			Groups: sorted(in.KubernetesGroups), Tags: in.Tags,
		}
		if entry.Type != "STANDARD" {
			return entry, nil
		}
		request := &eks.ListAssociatedAccessPoliciesInput{ClusterName: cluster, PrincipalArn: &principal}
		policies, err := collect(ctx, eks.NewListAssociatedAccessPoliciesPaginator(o.eks, request),
			func(page *eks.ListAssociatedAccessPoliciesOutput) []types.AssociatedAccessPolicy {
				return page.AssociatedAccessPolicies
			})
		entry.PolicyARNs = sorted(convert(policies, func(p types.AssociatedAccessPolicy) string { return value(p.PolicyArn) }))
		for _, policy := range policies {
			if value(policy.AccessScope).Type == types.AccessScopeTypeNamespace {
				entry.Namespaced = sorted(append(entry.Namespaced, value(policy.PolicyArn)))
			}
		}
		return entry, err
	})
	return err
}

func (o *observer) readIdentityProviders(ctx context.Context) error {
	cluster := &o.Cluster.Name
	configs, err := collect(ctx,
		eks.NewListIdentityProviderConfigsPaginator(o.eks, &eks.ListIdentityProviderConfigsInput{ClusterName: cluster}),
		func(page *eks.ListIdentityProviderConfigsOutput) []types.IdentityProviderConfig {
			return page.IdentityProviderConfigs
		})
	if err != nil {
		return err
	}
	o.IdentityProviders, err = each(configs, func(config types.IdentityProviderConfig) (capa.IdentityProvider, error) {
		out, err := o.eks.DescribeIdentityProviderConfig(ctx,
			&eks.DescribeIdentityProviderConfigInput{ClusterName: cluster, IdentityProviderConfig: &config})
		if err != nil {
			return capa.IdentityProvider{}, err
		}
		in := value(value(out.IdentityProviderConfig).Oidc)
		return capa.IdentityProvider{
			Name: value(config.Name), IssuerURL: value(in.IssuerUrl), ClientID: value(in.ClientId),
			UsernameClaim: value(in.UsernameClaim), UsernamePrefix: value(in.UsernamePrefix),
			GroupsClaim: value(in.GroupsClaim), GroupsPrefix: value(in.GroupsPrefix),
			RequiredClaims: in.RequiredClaims, Tags: in.Tags,
		}, nil
	})
	return err
}

func (o *observer) readFargateProfiles(ctx context.Context) error {
	names, err := collect(ctx, eks.NewListFargateProfilesPaginator(o.eks, &eks.ListFargateProfilesInput{ClusterName: &o.Cluster.Name}),
		func(page *eks.ListFargateProfilesOutput) []string { return page.FargateProfileNames })
	o.FargateProfiles = sorted(names)
	return err
}

func (o *observer) readPodIdentities(ctx context.Context) error {
	request := &eks.ListPodIdentityAssociationsInput{ClusterName: &o.Cluster.Name}
	associations, err := collect(ctx, eks.NewListPodIdentityAssociationsPaginator(o.eks, request),
		func(page *eks.ListPodIdentityAssociationsOutput) []types.PodIdentityAssociationSummary {
			return page.Associations
		})
	o.PodIdentities = sorted(convert(associations, func(a types.PodIdentityAssociationSummary) string {
		return value(a.Namespace) + "/" + value(a.ServiceAccount)
	}))
	return err
}
