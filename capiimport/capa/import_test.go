package capa_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

const (
	cloudKey = "kubernetes.io/cluster/prod"
	capaKey  = "sigs.k8s.io/cluster-api-provider-aws/cluster/prod"
	roleKey  = "sigs.k8s.io/cluster-api-provider-aws/role"
)

type tags = map[string]string

func prod(edits ...func(*capa.Snapshot)) capa.Snapshot {
	s := sample.Cluster("prod")
	for _, edit := range edits {
		if edit != nil {
			edit(&s)
		}
	}
	return s
}

func forget(part capa.Part) func(*capa.Snapshot) {
	return func(s *capa.Snapshot) {
		s.Known = slices.DeleteFunc(s.Known, func(p capa.Part) bool { return p == part })
		if part != capa.PartWorkload && part != capa.PartScaling { // the groups hold that one
			reflect.ValueOf(s).Elem().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, string(part)) }).SetZero()
		}
	}
}

func deny(part capa.Part) func(*capa.Snapshot) {
	return func(s *capa.Snapshot) {
		forget(part)(s)
		if s.Errors = map[capa.Part]string{part: "Read: AccessDenied"}; part == capa.PartWorkload {
			s.Workload = nil
		}
	}
}

func on(version string) capa.ImportOptions {
	return capa.ImportOptions{Controller: capa.Controller{Version: version}}
}

func planImport(t testkit.T, s capa.Snapshot, o capa.ImportOptions) capa.ImportPlan {
	t.Helper()
	plan, err := capa.PlanImport(s, o)
	testkit.NoError(t, err)
	return plan
}

func tagsOn(list []capiimport.Tag, resource string) tags {
	found := tags{}
	for _, tag := range list {
		if tag.Resource == resource {
			found[tag.Key] = tag.Value
		}
	}
	return found
}

func contains(t testkit.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func manyTags(n int) tags {
	many := tags{"aws:cloudformation:stack-name": "does not count"}
	for i := range n {
		many[fmt.Sprint("key-", i)] = "x"
	}
	return many
}

func TestChecklistSaysWhyEachTagIsThere(t *testing.T) {
	var lines []string
	for _, tag := range planImport(t, prod(), on("")).Checklist {
		lines = append(lines, fmt.Sprintf("%s %s=%s: %s, %s\n", tag.Resource, tag.Key, tag.Value, tag.Need, tag.Reason))
	}
	testkit.Golden(t, "testdata/checklist.golden", strings.Join(lines, ""))
}

func TestOptionalTagsAreSetOnlyOnRequest(t *testing.T) {
	testkit.Equal(t, tagsOn(planImport(t, prod(), on("")).Tags, "vpc-main"), tags{})
	plan := planImport(t, prod(), capa.ImportOptions{OptionalTags: true})
	testkit.Equal(t, tagsOn(plan.Tags, "vpc-main"), tags{cloudKey: "shared"})
	testkit.Equal(t, tagsOn(plan.Tags, "rtb-public"), tags{cloudKey: "shared"})
	testkit.Equal(t, tagsOn(plan.Tags, "rtb-main"), tags{})
}

func TestOverwritingTheNameIsARiskThatReportsTheOldValue(t *testing.T) {
	s := prod(func(s *capa.Snapshot) { s.Cluster.Tags["Name"] = "eksctl-prod-cluster/ControlPlane" })
	plan := planImport(t, s, on(""))
	testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), []daytwo.Code{capa.CodeTagOverwrite})
	contains(t, plan.Findings[0].Message, `from "eksctl-prod-cluster/ControlPlane" to "prod"`)
	testkit.NoError(t, planImport(t, s, capa.ImportOptions{Allow: []daytwo.Allowance{{Code: capa.CodeTagOverwrite, Object: "prod"}}}).Err())

	s.Cluster.Tags["daytwo.io/v1/previous/Name"] = "the first name"
	after := s.WithTags(planImport(t, s, on("")).Tags)
	testkit.Equal(t, after.Cluster.Tags["daytwo.io/v1/previous/Name"], "the first name")
}

func TestASubnetOnAPublicMainRouteTableIsPublic(t *testing.T) {
	s := prod(func(s *capa.Snapshot) {
		s.Network.RouteTables[0].Public, s.Network.RouteTables[2].SubnetIDs = true, []string{"subnet-public-a"}
	})
	want := tags{cloudKey: "shared", "kubernetes.io/role/elb": "1"}
	testkit.Equal(t, tagsOn(planImport(t, s, on("v2.8.4")).Tags, "subnet-public-b"), want)
	want[roleKey] = "public" // from v2.9 CAPA has to be told
	testkit.Equal(t, tagsOn(planImport(t, s, on("v2.9.0")).Tags, "subnet-public-b"), want)
}

func TestEachTagKeyUsesItsOwnName(t *testing.T) {
	s := sample.Cluster("Prod_EU")
	plan := planImport(t, s, on(""))
	testkit.Equal(t, plan.Options.Name, "prod-eu")
	testkit.Equal(t, tagsOn(plan.Tags, s.Cluster.ARN), tags{
		"kubernetes.io/cluster/Prod_EU": "owned", "sigs.k8s.io/cluster-api-provider-aws/cluster/Prod_EU": "owned",
		"Name": "Prod_EU", roleKey: "common",
	})
	testkit.Equal(t, tagsOn(plan.Tags, "subnet-private-a")["kubernetes.io/cluster/Prod_EU"], "shared")
	testkit.Equal(t, tagsOn(plan.Tags, s.Addons[0].ARN), tags{"kubernetes.io/cluster/prod-eu": "owned"})
	testkit.Equal(t, tagsOn(plan.Tags, "nat-a"), tags{
		"sigs.k8s.io/cluster-api-provider-aws/cluster/prod-eu": "owned", "Name": "prod-eu-nat", roleKey: "common",
	})
}

func TestSubnetsAreLeftOutToAvoidOverwrites(t *testing.T) {
	egress := func(s *capa.Snapshot) { s.Network.NATGateways[0].Tags = tags{"Name": "egress"} }
	owned := func(indexes ...int) func(*capa.Snapshot) {
		return func(s *capa.Snapshot) {
			for _, i := range indexes {
				s.Network.Subnets[i].Tags = tags{cloudKey: "owned"}
			}
		}
	}
	for name, c := range map[string]struct {
		snapshot   capa.Snapshot
		version    string
		listed     string
		overwrites int
	}{
		"nothing to avoid":            {prod(), "", "private-a private-b public-a public-b", 0},
		"a named NAT gateway":         {prod(egress), "", "private-a private-b public-b", 0},
		"a release that ignores it":   {prod(egress), "v2.7.1", "private-a private-b public-a public-b", 0},
		"an owned subnet":             {prod(owned(1)), "", "private-a public-a public-b", 0},
		"two zones are still needed":  {prod(owned(0, 1, 2, 3)), "", "private-a private-b", 2},
		"a subnet that is full":       {prod(func(s *capa.Snapshot) { s.Network.Subnets[3].Tags = manyTags(49) }), "", "private-a private-b public-a", 0},
		"a gateway alone in its zone": {prod(egress, owned(0)), "", "private-b public-a public-b", 0},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planImport(t, c.snapshot, on(c.version))
			var listed []string
			for _, tag := range plan.Checklist {
				if id, ok := strings.CutPrefix(tag.Resource, "subnet-"); ok {
					listed = append(listed, id)
				}
			}
			testkit.Equal(t, strings.Join(slices.Compact(listed), " "), c.listed)
			testkit.Equal(t, len(testkit.Codes(plan.Plan, daytwo.Blocker)), c.overwrites)
		})
	}
}

func TestWhatBlocksAnImport(t *testing.T) {
	type snapshot = capa.Snapshot
	for name, c := range map[string]struct {
		edit    func(*snapshot)
		version string
		want    daytwo.Code
		risk    bool
	}{
		"a VPC that CAPA would own":  {edit: func(s *snapshot) { s.Network.VPC.Tags = tags{capaKey: "owned"} }, want: capa.CodeOwnedByCAPA},
		"a VPC with the cloud's tag": {edit: func(s *snapshot) { s.Network.VPC.Tags = tags{cloudKey: "owned"} }},
		"a role that CAPA would own": {edit: func(s *snapshot) { s.Roles[0].Tags = tags{cloudKey: "owned"} }, want: capa.CodeOwnedByCAPA},
		"a bastion": {edit: func(s *snapshot) { s.Network.Bastions = []capa.Instance{{ID: "i-1", Tags: tags{capaKey: "owned"}}} },
			want: capa.CodeOwnedByCAPA},
		"a missing role":   {edit: func(s *snapshot) { s.Roles[0].ARN = "" }, want: capa.CodeResourceMissing, risk: true},
		"no cluster group": {edit: func(s *snapshot) { s.Network.SecurityGroups[0].Tags = nil }, want: capa.CodeResourceMissing},
		"subnets in one zone": {edit: func(s *snapshot) { s.Cluster.SubnetIDs = []string{"subnet-private-a", "subnet-gone"} },
			want: capa.CodeResourceMissing},
		"vpc-cni and no aws-node": {edit: func(s *snapshot) { s.Workload.AWSNode = nil }, want: capa.CodeResourceMissing},
		"a connector":             {edit: func(s *snapshot) { s.Cluster.Connector = true }, want: capa.CodeUnsupportedCluster},
		"an outpost":              {edit: func(s *snapshot) { s.Cluster.Outpost = true }, want: capa.CodeUnsupportedCluster},
		"an update":               {edit: func(s *snapshot) { s.Cluster.Status = "UPDATING" }, want: capa.CodeClusterNotActive},
		"a failed addon":          {edit: func(s *snapshot) { s.Addons[0].Status = "CREATE_FAILED" }, want: capa.CodeClusterNotActive},
		"exactly fifty tags":      {edit: func(s *snapshot) { s.Cluster.Tags = manyTags(46) }},
		"fifty-one tags":          {edit: func(s *snapshot) { s.Cluster.Tags = manyTags(47) }, want: capa.CodeTagLimit},
		"the longest name":        {edit: func(s *snapshot) { *s = sample.Cluster(strings.Repeat("n", 83)) }},
		"too long a name":         {edit: func(s *snapshot) { *s = sample.Cluster(strings.Repeat("n", 84)) }, want: capa.CodeTagLimit},
		"unknown addons":          {edit: forget(capa.PartAddons), want: capa.CodeAddonsUnknown, risk: true},
		"an unknown network":      {edit: forget(capa.PartNetwork), want: capa.CodeInputUnknown},
		"unknown roles":           {edit: forget(capa.PartRoles), want: capa.CodeInputUnknown, risk: true},
		"unknown node groups":     {edit: forget(capa.PartNodeGroups)},
		"host bits in a range":    {edit: func(s *snapshot) { s.Cluster.PublicCIDRs = []string{"10.0.0.1/8"} }, want: capa.CodeControllerFault, risk: true},
		"endless addon updates":   {version: "v2.8.2", want: capa.CodeControllerFault, risk: true},
		"the default node role":   {version: "v2.0.2", want: capa.CodeControllerFault, risk: true},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planImport(t, prod(c.edit), on(c.version))
			if c.want == "" {
				testkit.NoError(t, plan.Err())
				return
			}
			testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), []daytwo.Code{c.want})
			testkit.Equal(t, plan.Findings[0].Risk, c.risk)
		})
	}
}

func TestWhatAnImportWarnsOf(t *testing.T) {
	type snapshot = capa.Snapshot
	for name, c := range map[string]struct {
		edit    func(*snapshot)
		version string
		want    []daytwo.Code
	}{
		"nothing":            {version: "v2.13.4"},
		"a newer release":    {version: "v2.14.0", want: []daytwo.Code{capa.CodeNewerVersion}},
		"auto mode":          {edit: func(s *snapshot) { s.Cluster.AutoMode = true }, want: []daytwo.Code{capa.CodeAutoMode}},
		"a shared VPC":       {edit: func(s *snapshot) { s.Network.VPC.OwnerID = "210987654321" }, want: []daytwo.Code{capa.CodeSharedVPC}},
		"a private endpoint": {edit: func(s *snapshot) { s.Cluster.PublicAccess = false }, want: []daytwo.Code{capa.CodeEndpointRestricted}},
		"no workload":        {edit: func(s *snapshot) { s.Workload = nil }, want: []daytwo.Code{capa.CodeInputUnknown}},
		"an owned security group": {edit: func(s *snapshot) { s.Network.SecurityGroups[1].Tags = tags{capaKey: "owned"} },
			want: []daytwo.Code{capa.CodeOwnedByCAPA}},
	} {
		t.Run(name, func(t *testing.T) {
			o := capa.ImportOptions{Controller: capa.Controller{Version: c.version, Principal: sample.IAM + "role/capa"}}
			want := slices.Sorted(slices.Values(append(c.want, capa.CodeDeletionDestroys)))
			testkit.Equal(t, testkit.Codes(planImport(t, prod(c.edit), o).Plan, daytwo.Warning), want)
		})
	}
}

func TestCAPAsOwnAccess(t *testing.T) {
	mapped := func(arn string) func(*capa.Snapshot) {
		return func(s *capa.Snapshot) {
			s.Workload.Auth.Roles = []capa.Mapping{{RoleARN: sample.IAM + arn, Username: "capa", Groups: []string{"system:masters"}}}
		}
	}
	for name, c := range map[string]struct {
		mode, principal string
		edit            func(*capa.Snapshot)
		want            daytwo.Severity
	}{
		"an entry":                      {"API", "role/capa", nil, ""},
		"an entry without rights":       {"API", "role/capa", func(s *capa.Snapshot) { s.AccessEntries[0].PolicyARNs = nil }, daytwo.Blocker},
		"a mapping that EKS ignores":    {"API", "role/ci", mapped("role/ci"), daytwo.Blocker},
		"a mapping beside entries":      {"API_AND_CONFIG_MAP", "role/ci", mapped("role/ci"), ""},
		"a mapping without the path":    {"CONFIG_MAP", "role/infra/ci", mapped("role/ci"), ""},
		"a mapping with the path":       {"CONFIG_MAP", "role/infra/ci", mapped("role/infra/ci"), daytwo.Blocker},
		"aws-auth was not read":         {"CONFIG_MAP", "role/ci", func(s *capa.Snapshot) { s.Workload = nil }, daytwo.Warning},
		"the entries could not be read": {"API", "role/ci", forget(capa.PartAccessEntries), daytwo.Warning},
	} {
		t.Run(name, func(t *testing.T) {
			s := prod(c.edit)
			s.Cluster.AuthenticationMode = c.mode
			var got daytwo.Severity
			for _, f := range planImport(t, s, capa.ImportOptions{Controller: capa.Controller{Principal: sample.IAM + c.principal}}).Findings {
				if f.Code == capa.CodeControllerAccess {
					got = f.Severity
				}
			}
			testkit.Equal(t, got, c.want)
		})
	}
}

func TestBadImportOptions(t *testing.T) {
	for want, o := range map[string]capa.ImportOptions{
		"write it like v2.13.0": on("latest"),
		"older than v2.0.2":     on("v1.5.2"),
		`name "Prod"`:           {Name: "Prod"},
		`namespace "a.b"`:       {Namespace: "a.b"},
		"not the ARN of an IAM": {Controller: capa.Controller{Principal: "capa"}},
	} {
		_, err := capa.PlanImport(prod(), o)
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
		contains(t, err.Error(), want)
	}
}
