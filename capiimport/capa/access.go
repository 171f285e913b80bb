package capa

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

const awsAuth = "ConfigMap/kube-system/aws-auth"

var (
	principalARN = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:(role|user)/\S+$`)
	rolePath     = regexp.MustCompile(`:role/.*/`)
)

// withoutPath spells a role's ARN as aws-auth needs it.
func withoutPath(arn string) string { return rolePath.ReplaceAllString(arn, ":role/") }

func (c Cluster) usesEntries() bool   { return strings.HasPrefix(c.AuthenticationMode, "API") }
func (c Cluster) usesConfigMap() bool { return c.AuthenticationMode != "API" }

func (c Cluster) roleARN(name string) string {
	return fmt.Sprintf("arn:%s:iam::%s:role/%s", c.arnField(1), c.account(), name)
}

func (c Cluster) defaultNodeRole() string {
	return c.roleARN("nodes.cluster-api-provider-aws.sigs.k8s.io")
}

func (s Snapshot) accessEntry(principal string) (AccessEntry, bool) {
	return find(s.AccessEntries, func(e AccessEntry) bool { return withoutPath(e.PrincipalARN) == withoutPath(principal) })
}

// checkAccess asks whether CAPA can call the Kubernetes API. It first does so
// after all its writes to AWS, and cannot grant itself the access.
func (s Snapshot) checkAccess(checks *finding.Coverage, principal string) []daytwo.Finding {
	const what = "CAPA's access to the Kubernetes API"
	checks.Check(what)
	c := s.Cluster
	var findings []daytwo.Finding
	if !c.PublicAccess || len(c.PublicCIDRs) > 0 && !slices.Contains(c.PublicCIDRs, "0.0.0.0/0") {
		message := "The Kubernetes API has no public endpoint."
		if c.PublicAccess {
			message = "The public endpoint admits only " + strings.Join(c.PublicCIDRs, ", ") + "."
		}
		findings = append(findings, finding.Warning(CodeEndpointRestricted, c.object(), message,
			"Check that the management cluster can reach the Kubernetes API."))
	}
	var grants []string
	if c.usesEntries() {
		grants = append(grants, "Give it an access entry with AmazonEKSClusterAdminPolicy.")
	}
	if c.usesConfigMap() {
		grants = append(grants, "Map its ARN, without the role's path, to system:masters in aws-auth.")
	}
	fix := strings.Join(grants, "\n")
	switch granted, certain := s.admits(principal); {
	case principal == "":
		checks.Skip(what, "its IAM principal was not named")
		return append(findings, finding.Warning(CodeControllerAccess, c.object(),
			"CAPA's IAM principal was not named, so its access to the Kubernetes API is unchecked.", fix))
	case granted:
		return findings
	case !certain:
		checks.Skip(what, "the access entries or aws-auth were not read")
		return append(findings, finding.Warning(CodeControllerAccess, c.object(),
			"Whether "+principal+" can use the Kubernetes API could not be read.", fix))
	}
	return append(findings, finding.Risk(CodeControllerAccess, c.object(),
		principal+" has no rights in the Kubernetes API, unless it created the cluster or RBAC names its username.", fix))
}

// needsEntries reports whether checkAccess depends on the access entries.
func (s Snapshot) needsEntries(principal string) bool {
	return principal != "" && s.Cluster.usesEntries()
}

func (s Snapshot) admits(principal string) (granted, certain bool) {
	// An access entry hides any aws-auth mapping of the same principal.
	if entry, ok := s.accessEntry(principal); ok && s.Cluster.usesEntries() {
		return len(entry.PolicyARNs)+len(entry.Groups) > 0, true
	}
	certain = !s.Cluster.usesEntries() || s.knows(PartAccessEntries)
	auth := s.auth()
	if !s.Cluster.usesConfigMap() || auth == nil {
		return false, certain && !s.Cluster.usesConfigMap()
	}
	return slices.ContainsFunc(slices.Concat(auth.Roles, auth.Users), func(m Mapping) bool {
		return strings.EqualFold(m.RoleARN+m.UserARN, withoutPath(principal)) && len(m.Groups) > 0
	}), certain
}
