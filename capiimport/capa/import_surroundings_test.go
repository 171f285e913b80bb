package capa_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

const internalRole = "kubernetes.io/role/internal-elb"

// only returns the plan's findings of one code, as text.
func only(plan daytwo.Plan, code daytwo.Code) string {
	findings := slices.DeleteFunc(slices.Clone(plan.Findings), func(f daytwo.Finding) bool { return f.Code != code })
	if len(findings) == 0 {
		return ""
	}
	return daytwo.Plan{Findings: findings}.String()
}

func says(t *testing.T, text, want string) {
	t.Helper()
	if testkit.Contains(t, text, strings.Split(want, "|")...); want == "" {
		testkit.Equal(t, text, "")
	}
}

// ownSubnets gives the control plane two subnets to itself, and the load balancers the private ones.
func ownSubnets(s *capa.Snapshot) {
	s.Network.Subnets[0].Tags, s.Network.Subnets[1].Tags = tags{internalRole: "1"}, tags{internalRole: ""}
	s.Cluster.SubnetIDs = []string{"subnet-small-a", "subnet-small-b"}
	s.Network.Subnets = append(s.Network.Subnets,
		capa.Subnet{ID: "subnet-small-a", Zone: sample.Region + "a", CIDR: "10.0.9.0/28"},
		capa.Subnet{ID: "subnet-small-b", Zone: sample.Region + "b", CIDR: "10.0.9.16/28"})
}

func TestTagsThatMoveLoadBalancers(t *testing.T) {
	type snapshot = capa.Snapshot
	noNodes := func(s *snapshot) { s.NodeGroups, s.AutoScalingGroups, s.Instances = nil, nil, nil }
	neighbour := func(s *snapshot) {
		s.Network.SecurityGroups = append(s.Network.SecurityGroups, capa.SecurityGroup{ID: "sg-other", Tags: tags{"aws:eks:cluster-name": "stage"}})
	}
	taggedForIt := func(s *snapshot) {
		for i := range s.Network.Subnets {
			s.Network.Subnets[i].Tags = tags{"kubernetes.io/cluster/stage": "shared"}
		}
	}
	for name, c := range map[string]struct {
		snapshot snapshot
		want     string
	}{
		"an ordinary cluster": {prod(), ""},
		"subnets of its own":  {prod(ownSubnets, noNodes), "blocker|internal load balancers subnet-small-a in place of subnet-private-a|Classic"},
		"a neighbour": {prod(neighbour), "blocker|EKSCluster/stage|no subnet in place of subnet-private-a|" +
			"--tags Key=kubernetes.io/cluster/stage,Value=shared"},
		"a neighbour that has its tags": {prod(neighbour, taggedForIt), ""},
		"a choice that nobody made": {prod(func(s *snapshot) {
			s.Network.Subnets = append(s.Network.Subnets, capa.Subnet{ID: "subnet-data", Zone: sample.Region + "a", CIDR: "10.0.8.0/24"})
		}), "warning|subnet-private-a in place of subnet-data"},
	} {
		t.Run(name, func(t *testing.T) {
			says(t, only(planImport(t, c.snapshot, on("")).Plan, capa.CodeLoadBalancerSubnets), c.want)
		})
	}
	off := capa.ImportOptions{Controller: capa.Controller{NoNetworkTags: true}}
	testkit.NoError(t, planImport(t, prod(neighbour), off).Err())
	says(t, only(predict(t, prod(neighbour), planImport(t, prod(), on("")).Manifests(), capa.Controller{}).Plan, capa.CodeLoadBalancerSubnets), "stage")
}

func TestTheNodesSubnetsAreListedIfThatMovesNoLoadBalancer(t *testing.T) {
	s := prod(ownSubnets, func(s *capa.Snapshot) { s.Network.Subnets[1].Tags[internalRole] = "1" })
	plan := planImport(t, s, on(""))
	testkit.NoError(t, plan.Err())
	testkit.Equal(t, tagsOn(plan.Tags, "subnet-private-a"), tags{cloudKey: "shared"})
	again := planImport(t, s.WithTags(plan.Tags), on(""))
	testkit.Equal(t, again.Steps, []daytwo.Step{})
	testkit.Equal(t, again.Manifests(), plan.Manifests())
}

func TestWhoElseOwnsTheClusterOrItsNodes(t *testing.T) {
	for want, set := range map[string]tags{
		"warning|stack base owns|DeletionPolicy: Retain": {"aws:cloudformation:stack-name": "base"},
		"stack eksctl-prod-cluster":                      {"alpha.eksctl.io/cluster-name": "prod"},
		"terraform-aws-modules|terraform state rm":       {"terraform-aws-modules": "eks"},
		"ManagedBy says that OpenTofu":                   {"ManagedBy": "OpenTofu"},
		"":                                               {"Terraform": "false", "Name": "terraform-lab"},
	} {
		says(t, only(planImport(t, prod(func(s *capa.Snapshot) { s.Cluster.Tags = set }), on("")).Plan, capa.CodeOtherOwner), want)
	}
	plan := planImport(t, prod(func(s *capa.Snapshot) {
		s.NodeGroups[0].Tags = tags{"Terraform": "true"}
		s.Instances = append(s.Instances, capa.Instance{ID: "i-k", Tags: tags{"karpenter.sh/nodepool": "general"}},
			capa.Instance{ID: "i-pet"}, capa.Instance{ID: "i-capa", Tags: tags{capaKey: "owned"}})
	}), on(""))
	says(t, only(plan.Plan, capa.CodeOtherOwner), "NodeGroup/web")
	says(t, only(plan.Plan, capa.CodeNodesOutside), "i-k, belong to Karpenter's node pool general|1 instances, such as i-pet")
	testkit.Contains(t, strings.Join(plan.NotCarried, "\n"), "Karpenter's node pool general")
}

func TestAnAccessEntryIsJudgedByWhatItGrants(t *testing.T) {
	const policy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKS"
	for want, edit := range map[string]func(*capa.AccessEntry){
		"blocker|only AmazonEKSViewPolicy":              func(e *capa.AccessEntry) { e.PolicyARNs = []string{policy + "ViewPolicy"} },
		"blocker|only AmazonEKSAdminPolicy":             func(e *capa.AccessEntry) { e.PolicyARNs = []string{policy + "AdminPolicy"} },
		"blocker|ClusterAdminPolicy in some namespaces": func(e *capa.AccessEntry) { e.Namespaced = e.PolicyARNs },
		"blocker|no rights":                             func(e *capa.AccessEntry) { e.PolicyARNs, e.Groups = nil, []string{"system:nodes"} },
		"":                                              func(e *capa.AccessEntry) { e.PolicyARNs, e.Groups = nil, []string{"admins"} },
	} {
		s := prod()
		edit(&s.AccessEntries[0])
		plan := planImport(t, s, capa.ImportOptions{Controller: capa.Controller{Principal: sample.IAM + "role/capa"}})
		says(t, only(plan.Plan, capa.CodeControllerAccess), want)
		testkit.Equal(t, len(plan.Unchecked) > 0, want == "")
	}
}

func TestAMappingThatEKSIgnoresIsNoChange(t *testing.T) {
	for _, c := range []struct {
		mode         string
		entry, adopt bool
	}{{"API", false, true}, {"API_AND_CONFIG_MAP", true, true}, {"API_AND_CONFIG_MAP", false, false}, {"CONFIG_MAP", true, false}} {
		s := prod()
		if s.Cluster.AuthenticationMode = c.mode; c.entry {
			s.AccessEntries = append(s.AccessEntries, capa.AccessEntry{PrincipalARN: sample.IAM + "role/nodes", Type: "EC2_LINUX"})
		}
		s, manifests := adoptable(t, s, on(""))
		after := predict(t, s, manifests, capa.Controller{}).Settings
		s.Workload.Auth = &capa.Auth{}
		testkit.Equal(t, planImport(t, s, on("")).NodeGroups[0].Adopt, c.adopt)
		testkit.Equal(t, judge.Drift(predict(t, s, manifests, capa.Controller{}).Settings, after, nil).Err() == nil, c.adopt)
	}
}
