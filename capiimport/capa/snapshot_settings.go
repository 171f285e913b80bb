package capa

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/capiimport/internal/judge"
)

// flat holds settings by "object setting".
type flat map[string]string

func (f flat) set(object string, settings map[string]any) {
	for name, value := range settings {
		f[object+" "+name] = fmt.Sprint(value)
	}
}

func (f flat) tags(r resource) { f[r.object+" tags"] = pairs(r.tags) }

// settings flattens what CAPA could change, so that two readings can be compared.
// It leaves out what others change meanwhile, such as sizes and other subnets.
func (s Snapshot) settings() map[string]string {
	c, f := s.Cluster, flat{}
	f.tags(c.resource())
	f.set(c.object(), map[string]any{
		"version": c.Version, "role": c.RoleARN, "subnets": c.SubnetIDs, "securityGroups": c.SecurityGroupIDs,
		"publicAccess": c.PublicAccess, "privateAccess": c.PrivateAccess, "publicCIDRs": c.PublicCIDRs, "logs": c.Logs,
		"encryptionKey": c.EncryptionKey, "authenticationMode": c.AuthenticationMode, "supportType": c.SupportType,
		"fargateProfiles": s.FargateProfiles, "oidcProvider": s.OIDCProvider != nil,
	})
	for part := range parts {
		if part != PartWorkload && !s.knows(part) {
			f[c.object()+" "+string(part)] = "unknown"
		}
	}
	s.networkSettings(f)
	for _, a := range s.Addons {
		f.tags(a.resource())
		f.set(a.resource().object, map[string]any{
			"version": a.Version, "role": a.ServiceAccountRoleARN, "configurationDigest": digest([]byte(a.Configuration)),
		})
		if holdsSecret(a.Configuration) || strings.HasPrefix(a.Configuration, withheld) {
			judge.Seal(f, c.uid(), a.resource().object+" configurationDigest")
		}
	}
	for _, g := range s.NodeGroups {
		f.tags(g.resource())
		f.set(g.object(), map[string]any{
			"version": g.Version, "image": g.ReleaseVersion, "min": g.Size.Min, "max": g.Size.Max, "labels": pairs(g.Labels),
			"taints": taintSet(taintSpecs(g.Taints)), "update": g.updateSpec(), "repair": g.Repair != nil && *g.Repair,
		})
		if group, ok := s.autoScalingGroup(g.AutoScalingGroup); ok {
			f.tags(group.resource())
		}
	}
	for _, role := range s.Roles {
		f.set("Role/"+role.Name, map[string]any{"arn": role.ARN, "tags": pairs(role.Tags)})
	}
	for _, e := range s.AccessEntries {
		f["AccessEntry/"+e.PrincipalARN] = fmt.Sprint(e.Type, " ", e.Username, " ", e.Groups, names(e.PolicyARNs, lastSegment))
	}
	for _, provider := range s.IdentityProviders {
		f["IdentityProvider/"+provider.Name] = fmt.Sprint(provider)
	}
	if s.knows(PartWorkload) {
		f.set("Namespace/kube-system", map[string]any{"aws-node": s.Workload.AWSNode != nil, "kube-proxy": s.Workload.KubeProxy})
		if node := s.Workload.AWSNode; node != nil {
			if f[awsNode+" envDigest"] = digest([]byte(pairs(node.Env))); len(node.Env) > 0 {
				judge.Seal(f, c.uid(), awsNode+" envDigest")
			}
		}
	}
	if auth := s.auth(); auth != nil {
		for _, m := range slices.Concat(auth.Roles, auth.Users) {
			key := awsAuth + " " + m.RoleARN + m.UserARN
			if f[key] += fmt.Sprint(m.Username, " ", m.Groups); s.ignoresMapping(m.RoleARN + m.UserARN) {
				f[key] = judge.NoEffect
			}
		}
	}
	return f
}

func (s Snapshot) networkSettings(f flat) {
	c, n := s.Cluster, s.Network
	if !s.knows(PartNetwork) {
		return
	}
	f.tags(n.VPC.resource())
	f.set(n.VPC.resource().object, map[string]any{"cidrs": n.VPC.CIDRs, "bastions": len(n.Bastions)})
	for _, subnet := range filter(n.Subnets, func(s Subnet) bool { return slices.Contains(c.SubnetIDs, s.ID) }) {
		table, _ := n.routeTable(subnet)
		f.tags(subnet.resource())
		f[subnet.resource().object+" routeTable"] = table.ID
	}
	for _, gateway := range n.NATGateways {
		f.tags(gateway.resource())
	}
	for _, group := range n.SecurityGroups {
		if group.Tags[roleKey] != "" || group.ID == c.ClusterSecurityGroupID || slices.Contains(c.SecurityGroupIDs, group.ID) {
			f.tags(group.resource())
		}
	}
}
