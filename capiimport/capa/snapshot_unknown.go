package capa

import (
	"cmp"
	"fmt"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// parts names each part, and says what follows from not knowing it.
var parts = map[Part]struct{ what, after string }{
	PartAddons:            {"the addons", " CAPA deletes every addon that the manifest omits."},
	PartNetwork:           {"the VPC and its subnets", ""},
	PartRoles:             {"the IAM roles", " If a role has CAPA's ownership tag, CAPA will replace its policies."},
	PartNodeGroups:        {"the managed node groups", ""},
	PartAutoScalingGroups: {"the Auto Scaling groups", ""},
	PartInstances:         {"the EC2 instances", ""},
	PartAccessEntries:     {"the access entries", ""},
	PartIdentityProviders: {"the identity providers", ""},
	PartOIDCProvider:      {"the IAM OIDC provider", ""},
	PartFargateProfiles:   {"the Fargate profiles", ""},
	PartPodIdentities:     {"the pod identity associations", ""},
	PartWorkload:          {"aws-node, kube-proxy and aws-auth", " The cluster is assumed to run the Amazon VPC CNI."},
}

// noAccess is what the first release's snapshots hold as the error of a read that was never tried.
const noAccess = "no Kubernetes access was given"

const (
	giveDump    = "give --context, or -f with the output of: " + dumpCommand
	fixWorkload = "Name this cluster's kubeconfig context with --context, or give -f with the output of: " + dumpCommand
)

// failed tells a read that went wrong from a part that nobody supplied.
func (s Snapshot) failed(part Part) bool {
	return !s.knows(part) && s.Errors[part] != "" && s.Errors[part] != noAccess
}

// consult notes whether a part was checked, and reports it if it was not read: as a
// risk if the plan needs it. No plan does without the addons, the roles or the network.
func (s Snapshot) consult(checks *finding.Coverage, part Part, needed bool) []daytwo.Finding {
	p := parts[part]
	if s.knows(part) {
		checks.Check(p.what)
		return nil
	}
	report, code := finding.Warning, CodeInputUnknown
	why, fix := cmp.Or(s.Errors[part], "not in the snapshot"), "Give your AWS credentials the permission for that call, or wait out the failure, and read the cluster again."
	if needed || part == PartRoles {
		report = finding.Risk
	}
	supply := ""
	switch part {
	case PartAddons:
		report, code = finding.Risk, CodeAddonsUnknown
	case PartNetwork:
		report = finding.Blocker
	case PartWorkload:
		if why = cmp.Or(s.Errors[part], noAccess); s.Workload != nil {
			why = "the objects given are from a cluster with another CA, so not from this one"
		}
		fix, supply = fixWorkload, "; "+giveDump
	}
	checks.Skip(p.what, why+supply)
	what := "T" + p.what[1:]
	if part == PartWorkload {
		what = "In kube-system, " + p.what
	}
	return []daytwo.Finding{report(code, s.Cluster.object(), fmt.Sprintf("%s could not be read (%s).%s", what, why, p.after), fix)}
}

// consultAll blocks on a failed read of a part that decides which tags are set, or that a blocker needs.
func (im importer) consultAll(checks *finding.Coverage) (findings []daytwo.Finding) {
	needed := map[Part]bool{
		PartNodeGroups: true, PartWorkload: true, PartAutoScalingGroups: len(im.NodeGroups) > 0,
		PartAccessEntries: im.needsEntries(im.options.Controller.Principal),
	}
	for part := range parts {
		findings = append(findings, im.consult(checks, part, needed[part] && im.failed(part))...)
	}
	return findings
}
