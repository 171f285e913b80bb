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
		message := "The cluster's Kubernetes API has no public endpoint."
		if c.PublicAccess {
			message = "The cluster's public endpoint admits only " + strings.Join(c.PublicCIDRs, ", ") + "."
		}
		findings = append(findings, finding.Warning(CodeEndpointRestricted, c.object(), message+" The adoption cannot finish unless CAPA can connect.",
			"Check that the management cluster can reach this cluster's Kubernetes API."))
	}
	var grants []string
	if c.usesEntries() {
		grants = append(grants, "give it an access entry with AmazonEKSClusterAdminPolicy for the whole cluster")
	}
	if c.usesConfigMap() {
		grants = append(grants, "map its ARN, without the role's path, to system:masters in the ConfigMap aws-auth")
	}
	fix := "CAPA's IAM role or user needs admin rights: " + strings.Join(grants, ", or ") + "."
	switch has := s.rightsOf(principal); {
	case principal == "":
		checks.Skip(what, "its IAM principal was not named; give --capa-principal")
		return append(findings, finding.Warning(CodeControllerAccess, c.object(),
			"The IAM role or user that CAPA runs as was not named, so its access to the Kubernetes API is unchecked. Without access, the adoption cannot finish.",
			"Give that ARN with --capa-principal, to have this checked.\n"+fix))
	case has.admin:
		return findings
	case has.unread:
		checks.Skip(what, "the access entries or aws-auth were not read")
		return append(findings, finding.Warning(CodeControllerAccess, c.object(),
			"The access entries or aws-auth could not be read, so it is unknown whether "+principal+" can use the Kubernetes API. If not, the adoption cannot finish.", fix))
	case len(has.groups) > 0:
		checks.Skip(what, "RBAC decides what the groups "+strings.Join(has.groups, ", ")+" may do, and it is not read")
		return findings
	case len(has.policies) > 0:
		return append(findings, finding.Risk(CodeControllerAccess, c.object(),
			principal+" has only "+strings.Join(has.policies, " and ")+". That is too little: CAPA must write aws-auth, and Cluster API must read and change Nodes.", fix))
	}
	return append(findings, finding.Risk(CodeControllerAccess, c.object(),
		principal+" has no rights in the Kubernetes API, unless it created the cluster or RBAC names its username. The adoption would not finish.", fix))
}

// needsEntries reports whether checkAccess depends on the access entries.
func (s Snapshot) needsEntries(principal string) bool {
	return principal != "" && s.Cluster.usesEntries()
}

// rights is what a principal is granted, apart from what every node has.
type rights struct {
	admin, unread    bool
	policies, groups []string
}

func (s Snapshot) rightsOf(principal string) (r rights) {
	r.unread = s.Cluster.usesEntries() && !s.knows(PartAccessEntries)
	switch entry, exists := s.accessEntry(principal); {
	case exists && s.Cluster.usesEntries():
		for _, arn := range entry.PolicyARNs {
			name := lastSegment(arn)
			if slices.Contains(entry.Namespaced, arn) {
				name += " in some namespaces"
			}
			r.policies = append(r.policies, name)
		}
		r.groups = entry.Groups
	case !s.Cluster.usesConfigMap():
	case s.auth() == nil:
		r.unread = true
	default:
		for _, m := range slices.Concat(s.auth().Roles, s.auth().Users) {
			if strings.EqualFold(m.RoleARN+m.UserARN, withoutPath(principal)) {
				r.groups = append(r.groups, m.Groups...)
			}
		}
	}
	r.admin = !r.unread && (slices.Contains(r.policies, "AmazonEKSClusterAdminPolicy") || slices.Contains(r.groups, "system:masters"))
	r.groups = filter(r.groups, func(group string) bool { return !slices.Contains(nodeMapping("").Groups, group) })
	return r
}

// ignoresMapping reports whether aws-auth has no say about a principal. An access entry hides its mapping.
func (s Snapshot) ignoresMapping(principal string) bool {
	_, exists := s.accessEntry(principal)
	return !s.Cluster.usesConfigMap() || s.Cluster.usesEntries() && exists
}
