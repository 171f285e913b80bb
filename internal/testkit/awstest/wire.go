package awstest

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/capiimport/capa"
)

// object is a piece of EKS's JSON, whose shape is that of its API reference.
type object map[string]any

// present drops what EKS would leave out.
func (o object) present() object {
	maps.DeleteFunc(o, func(_ string, v any) bool { return v == nil || v == "" || v == int32(0) })
	return o
}

func when(condition bool, o any) any {
	if !condition {
		return nil
	}
	return o
}

var effects = map[corev1.TaintEffect]string{
	corev1.TaintEffectNoSchedule: "NO_SCHEDULE", corev1.TaintEffectNoExecute: "NO_EXECUTE",
	corev1.TaintEffectPreferNoSchedule: "PREFER_NO_SCHEDULE",
}

func (s *Server) clusterJSON() object {
	c := s.state.Cluster
	off := slices.DeleteFunc([]string{"api", "audit", "authenticator", "controllerManager", "scheduler"},
		func(log string) bool { return slices.Contains(c.Logs, log) })
	cidrKey := "serviceIpv4Cidr"
	if c.IPFamily == "ipv6" {
		cidrKey = "serviceIpv6Cidr"
	}
	return object{
		"name": c.Name, "arn": c.ARN, "status": c.Status, "version": c.Version, "roleArn": c.RoleARN, "tags": c.Tags,
		"endpoint":             s.KubeURL,
		"certificateAuthority": object{"data": base64.StdEncoding.EncodeToString([]byte(s.KubeCA))},
		"resourcesVpcConfig": object{
			"vpcId": s.state.Network.VPC.ID, "subnetIds": c.SubnetIDs, "securityGroupIds": c.SecurityGroupIDs,
			"clusterSecurityGroupId": c.ClusterSecurityGroupID, "publicAccessCidrs": c.PublicCIDRs,
			"endpointPublicAccess": c.PublicAccess, "endpointPrivateAccess": c.PrivateAccess,
		},
		"kubernetesNetworkConfig": object{"ipFamily": c.IPFamily, cidrKey: c.ServiceCIDR},
		"logging":                 object{"clusterLogging": []object{{"types": c.Logs, "enabled": true}, {"types": off, "enabled": false}}},
		"encryptionConfig": when(c.EncryptionKey != "",
			[]object{{"provider": object{"keyArn": c.EncryptionKey}, "resources": c.EncryptedResources}}),
		"identity":           object{"oidc": object{"issuer": c.OIDCIssuer}},
		"accessConfig":       object{"authenticationMode": c.AuthenticationMode},
		"upgradePolicy":      when(c.SupportType != "", object{"supportType": c.SupportType}),
		"computeConfig":      when(c.AutoMode, object{"enabled": true}),
		"outpostConfig":      when(c.Outpost, object{}),
		"deletionProtection": c.DeletionProtection,
	}.present()
}

func addonJSON(a capa.Addon) object {
	return object{
		"addonName": a.Name, "addonArn": a.ARN, "status": a.Status, "addonVersion": a.Version, "tags": a.Tags,
		"configurationValues": a.Configuration, "serviceAccountRoleArn": a.ServiceAccountRoleARN,
		"createdAt": 1700000000, "modifiedAt": 1700000000, "health": object{"issues": []object{}},
	}.present()
}

func nodeGroupJSON(g capa.NodeGroup) object {
	return object{
		"nodegroupName": g.Name, "nodegroupArn": g.ARN, "status": g.Status, "version": g.Version,
		"releaseVersion": g.ReleaseVersion, "nodeRole": g.RoleARN, "subnets": g.SubnetIDs, "labels": g.Labels, "tags": g.Tags,
		"scalingConfig": object{"minSize": g.Size.Min, "maxSize": g.Size.Max, "desiredSize": g.Size.Desired},
		"taints": mapped(g.Taints, func(t capa.Taint) object {
			return object{"key": t.Key, "value": t.Value, "effect": effects[t.Effect]}
		}),
		"amiType": g.AMIType, "capacityType": g.CapacityType, "instanceTypes": g.InstanceTypes, "diskSize": g.DiskSize,
		"launchTemplate": when(g.LaunchTemplate != "", object{"name": g.LaunchTemplate, "version": g.LaunchTemplateVersion}),
		"remoteAccess":   when(g.SSHKeyName != "", object{"ec2SshKey": g.SSHKeyName}),
		"updateConfig": when(g.MaxUnavailable+g.MaxUnavailablePercentage > 0,
			object{"maxUnavailable": g.MaxUnavailable, "maxUnavailablePercentage": g.MaxUnavailablePercentage}.present()),
		"nodeRepairConfig": when(g.Repair != nil,
			object{"enabled": g.Repair, "maxParallelNodesRepairedCount": when(g.RepairTuned, 2)}.present()),
		"resources": object{"autoScalingGroups": []object{{"name": g.AutoScalingGroup}}},
	}.present()
}

func accessEntryJSON(e capa.AccessEntry) object {
	return object{"principalArn": e.PrincipalARN, "type": e.Type, "username": e.Username, "kubernetesGroups": e.Groups, "tags": e.Tags}
}

func (s *Server) identityProviderJSON(p capa.IdentityProvider) object {
	return object{"oidc": object{
		"identityProviderConfigName": p.Name, "issuerUrl": p.IssuerURL, "clientId": p.ClientID, "status": "ACTIVE",
		"identityProviderConfigArn": strings.Replace(s.state.Cluster.ARN, "cluster/", "identityproviderconfig/", 1) + "/" + p.Name,
		"usernameClaim":             p.UsernameClaim, "usernamePrefix": p.UsernamePrefix, "tags": p.Tags,
		"groupsClaim": p.GroupsClaim, "groupsPrefix": p.GroupsPrefix, "requiredClaims": p.RequiredClaims,
	}.present()}
}
