package capa

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

const (
	awsNode        = "DaemonSet/kube-system/aws-node"
	associationKey = "sigs.k8s.io/cluster-api-provider-aws/association"
)

// cni follows awsnode/cni.go. It is CAPA's first call to the cluster itself.
func (p *pass) cni() bool {
	if p.needsEntries(p.capa.Principal) {
		p.reads(PartAccessEntries)
	}
	p.findings = append(p.findings, filter(p.checkAccess(&p.checks, p.capa.Principal), isBlocker)...)
	if p.capa.Principal != "" && p.rightsOf(p.capa.Principal).unread && p.Cluster.usesConfigMap() && p.auth() == nil {
		p.findings = append(p.findings, authUnknown(&p.checks))
	}
	live := &AWSNode{}
	if p.reads(PartWorkload) {
		live = p.Workload.AWSNode
	}
	switch {
	case live == nil && !p.spec.VPCCNI.Disable:
		return p.fail(awsNode, "The DaemonSet is missing and vpcCni.disable is not true, so CAPA fails.")
	case live == nil:
	case p.spec.VPCCNI.Disable:
		_, labelled := live.Labels["aws.cluster.x-k8s.io/prevent-deletion"]
		byHelm := live.Labels["app.kubernetes.io/managed-by"] == "Helm"
		if spared := labelled && p.capa.has(sparesLabelledCNI) || byHelm && !p.capa.has(deletesHelmCNI); !spared {
			p.delete("", awsNode, "vpcCni.disable is true, so CAPA deletes the DaemonSet with its service account and roles. New pods then get no network from it.")
		}
	default:
		for _, variable := range p.spec.VPCCNI.Env {
			if !live.has(variable) {
				p.mutate("", awsNode, "CAPA sets the variable %s, which restarts the DaemonSet's pods.", variable.Name)
			}
		}
		if p.podSubnets {
			p.mutate("", "ENIConfig/*", "CAPA writes an ENIConfig for the zone of each subnet that the manifest tags as secondary.")
		}
	}
	return true
}

func (p *pass) kubeProxy() bool {
	if p.spec.KubeProxy.Disable && (!p.reads(PartWorkload) || p.Workload.KubeProxy) {
		p.delete("", "DaemonSet/kube-system/kube-proxy", "kubeProxy.disable is true, so CAPA deletes the DaemonSet.")
	}
	return true
}

// mappings follows iamauth/reconcile.go, which only ever appends to aws-auth.
// A mapping that EKS ignores is no change.
func (p *pass) mappings() bool {
	var wanted []Mapping
	if !p.capa.has(mapsPoolRoles) {
		wanted = append(wanted, nodeMapping(p.Cluster.defaultNodeRole()))
	} else {
		for _, name := range p.nodeRoles() {
			role, looked := p.nodeRole(name)
			if looked && role == "" {
				return p.fail("Role/"+name, "The IAM role does not exist, so CAPA cannot map it in aws-auth.")
			}
			wanted = append(wanted, nodeMapping(cmp.Or(role, p.Cluster.roleARN(name))))
		}
	}
	wanted = slices.Concat(wanted, p.spec.IAMAuthenticatorConfig.Roles, p.spec.IAMAuthenticatorConfig.Users)
	wanted = filter(wanted, func(m Mapping) bool { return !p.ignoresMapping(m.RoleARN + m.UserARN) })
	auth := p.auth()
	if auth == nil && len(wanted) > 0 {
		p.findings = append(p.findings, authUnknown(&p.checks))
		return true
	}
	for _, mapping := range wanted {
		if !auth.has(mapping) {
			p.mutate("", awsAuth, "CAPA appends a mapping for %s, and rewrites the rest of the ConfigMap without its comments.", mapping.RoleARN+mapping.UserARN)
		}
	}
	return true
}

func authUnknown(checks *finding.Coverage) daytwo.Finding {
	checks.Skip("the mappings in aws-auth", "it was not read; "+giveDump)
	return finding.Warning(CodeInputUnknown, awsAuth,
		"The ConfigMap aws-auth was not read. CAPA will append any mapping that it lacks, for the node roles and from iamAuthenticatorConfig.",
		fixWorkload)
}

// nodeRole returns the ARN of a role, which is empty if it does not exist.
func (s Snapshot) nodeRole(name string) (arn string, looked bool) {
	if role, looked := s.role(name); looked {
		return role.ARN, true
	}
	instance, looked := find(s.Instances, func(i Instance) bool { return lastSegment(i.RoleARN) == name })
	return instance.RoleARN, looked
}
