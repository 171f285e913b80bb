package capa_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

func TestManifestsMirrorTheCluster(t *testing.T) {
	plan := planImport(t, prod(), on(""))
	testkit.Golden(t, "testdata/prod.yaml", plan.Manifests())
	testkit.Golden(t, "testdata/prod.golden", plan.String()+"\n")
	contains(t, planImport(t, prod(), capa.ImportOptions{CAPIVersion: "V1beta1"}).Manifests(),
		"apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster", "    apiVersion: controlplane.cluster.x-k8s.io/v1beta2\n")
}

func TestManifestsOfSpecialClusters(t *testing.T) {
	type snapshot = capa.Snapshot
	for name, c := range map[string]struct {
		edit      func(*snapshot)
		has, lost string
	}{
		"Cilium":          {edit: func(s *snapshot) { s.Addons, s.Workload.AWSNode = nil, nil }, has: "vpcCni:\n    disable: true"},
		"IPv6":            {edit: func(s *snapshot) { s.Cluster.IPFamily = "ipv6" }, has: "ipv6: {}"},
		"IPv6, no addons": {edit: func(s *snapshot) { s.Cluster.IPFamily, s.Addons = "ipv6", nil }, lost: "IPv6"},
		"no extra group":  {edit: func(s *snapshot) { s.Cluster.SecurityGroupIDs = nil }, has: "node-eks-additional: sg-cluster"},
		"two extra groups": {edit: func(s *snapshot) { s.Cluster.SecurityGroupIDs = []string{"sg-extra", "sg-vpn"} },
			lost: "extra security groups: sg-vpn"},
		"a role's path": {edit: func(s *snapshot) { s.Cluster.RoleARN = sample.IAM + "role/a/b/cluster" }, has: "roleName: cluster\n"},
		"GovCloud": {edit: func(s *snapshot) { s.Cluster.ARN = strings.Replace(s.Cluster.ARN, ":aws:", ":aws-us-gov:", 1) },
			has: "partition: aws-us-gov"},
		"Fargate":           {edit: func(s *snapshot) { s.FargateProfiles = []string{"jobs"} }, lost: "Fargate profiles: jobs"},
		"an odd name":       {edit: func(s *snapshot) { *s = sample.Cluster("Prod_EU") }, has: "eksClusterName: Prod_EU"},
		"a launch template": {edit: func(s *snapshot) { s.NodeGroups[0].LaunchTemplate = "web" }, lost: "of the node group web: launch template web"},
		"an autoscaled group": {edit: func(s *snapshot) { s.NodeGroups[0].Size = capa.Size{Min: 1, Max: 9, Desired: 7} },
			has: "replicas-managed-by: external-autoscaler\n  labels:\n    cluster.x-k8s.io/cluster-name: prod\n  name: prod-web\n" +
				"  namespace: default\nspec:\n  clusterName: prod\n  replicas: 7\n"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planImport(t, prod(c.edit), on(""))
			contains(t, plan.Manifests(), c.has)
			contains(t, strings.Join(plan.NotCarried, "\n"), c.lost)
		})
	}
}

func TestDangerousManifestsAreWithheld(t *testing.T) {
	testkit.Equal(t, planImport(t, prod(forget(capa.PartAddons)), on("")).Manifests(), "")
	testkit.Equal(t, planImport(t, prod(func(s *capa.Snapshot) { s.Network.VPC.Tags = tags{capaKey: "owned"} }), on("")).Manifests(), "")
	contains(t, planImport(t, prod(func(s *capa.Snapshot) { s.Cluster.Tags["Name"] = "old" }), on("")).Manifests(), "paused: true")
}

func TestWhyANodeGroupIsMigrated(t *testing.T) {
	type snapshot = capa.Snapshot
	for want, c := range map[string]struct {
		edit    func(*snapshot)
		options capa.ImportOptions
	}{
		"You asked for that":               {options: capa.ImportOptions{Migrate: []string{"web"}}},
		"would undo what an autoscaler":    {options: on("v2.3.5")},
		"is DEGRADED":                      {edit: func(s *snapshot) { s.NodeGroups[0].Status = "DEGRADED" }},
		"node repair off, which was never": {edit: func(s *snapshot) { s.NodeGroups[0].Repair = nil }},
		"a taint without a value":          {edit: func(s *snapshot) { s.NodeGroups[0].Taints[0].Value = nil }},
		"remove the tag aws:stack":         {edit: func(s *snapshot) { s.NodeGroups[0].Tags = tags{"aws:stack": "a"} }},
		`cannot hold the tag "owner"`:      {edit: func(s *snapshot) { s.NodeGroups[0].Tags = tags{"owner": "R&D"} }},
		`changes from "b" to "a"`:          {edit: func(s *snapshot) { s.NodeGroups[0].Tags, s.AutoScalingGroups[1].Tags["x"] = tags{"x": "a"}, "b" }},
		"appends a mapping":                {edit: func(s *snapshot) { slices.Reverse(s.Workload.Auth.Roles[0].Groups) }},
		"detaches all others":              {edit: func(s *snapshot) { s.Roles[3].Tags = tags{cloudKey: "owned"} }},
		"group does not exist":             {edit: func(s *snapshot) { s.AutoScalingGroups = nil }},
		"group could not be read":          {edit: forget(capa.PartAutoScalingGroups)},
		"is being migrated":                {edit: func(s *snapshot) { s.NodeGroups[0].Tags = tags{"daytwo.io/migration": "v1"} }},
	} {
		t.Run(want, func(t *testing.T) {
			s := prod(c.edit)
			plan := planImport(t, s, c.options)
			testkit.NoError(t, plan.Err())
			testkit.Equal(t, plan.NodeGroups[0].Adopt || strings.Contains(plan.Manifests(), "MachinePool"), false)
			testkit.Equal(t, tagsOn(plan.Tags, s.NodeGroups[0].ARN), tags{})
			contains(t, strings.Join(plan.NodeGroups[0].Reasons, "\n"), want)
		})
	}
}

func TestUnsetNodeRepairAloneIsNoReasonToMigrate(t *testing.T) {
	s := prod(func(s *capa.Snapshot) { s.NodeGroups[0].Repair = nil })
	contains(t, planImport(t, s, on("")).String(), "left out of the manifests only because", "--cluster-name prod --nodegroup-name web --node-repair-config enabled=false")
	s.NodeGroups[0].Status = "DEGRADED"
	contains(t, planImport(t, s, on("")).String(), "keeps running outside Cluster API")
}

func pick[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "choice") }
func rarely(t *rapid.T) bool                 { return rapid.IntRange(0, 9).Draw(t, "rarely") == 7 }

func some[T any](t *rapid.T, options ...T) []T {
	return slices.DeleteFunc(options, func(T) bool { return rapid.Bool().Draw(t, "left out") })
}

func anyTags(t *rapid.T, cluster string) tags {
	return rapid.MapOfN(
		rapid.SampledFrom([]string{"Name", "env", "team", "kubernetes.io/cluster/" + cluster, roleKey, "kubernetes.io/role/elb"}),
		rapid.SampledFrom([]string{"", "1", "owned", "shared", "public", "yes", "1.30"}), 0, 2).Draw(t, "tags")
}

func anyNetwork(t *rapid.T, s *capa.Snapshot) {
	n, name := &s.Network, s.Cluster.Name
	n.Subnets, n.NATGateways, s.Cluster.SubnetIDs = nil, nil, nil
	n.RouteTables = []capa.RouteTable{{ID: "rtb-main", Main: true, Public: pick(t, false, true)}, {ID: "rtb-in"}, {ID: "rtb-out", Public: true}}
	for i := range rapid.IntRange(2, 7).Draw(t, "subnets") {
		subnet := capa.Subnet{ID: fmt.Sprint("subnet-", i), Zone: fmt.Sprint("zone-", i%pick(t, 2, 3)),
			CIDR: fmt.Sprintf("10.0.%d.0/24", i), Tags: anyTags(t, name)}
		if table := pick(t, 0, 1, 2); table > 0 {
			n.RouteTables[table].SubnetIDs = append(n.RouteTables[table].SubnetIDs, subnet.ID)
		}
		if pick(t, false, true) {
			n.NATGateways = append(n.NATGateways, capa.NATGateway{ID: fmt.Sprint("nat-", i), SubnetID: subnet.ID, Tags: anyTags(t, name)})
		}
		if !rarely(t) {
			s.Cluster.SubnetIDs = append(s.Cluster.SubnetIDs, subnet.ID)
		} else if rarely(t) {
			subnet.CIDR = ""
		}
		n.Subnets = append(n.Subnets, subnet)
	}
	n.VPC.Tags, s.Cluster.SecurityGroupIDs = anyTags(t, name), some(t, "sg-extra", "sg-gone")
}

func anyCluster(t *rapid.T) (capa.Snapshot, capa.ImportOptions) {
	name := pick(t, "prod", "Prod_EU", "0644", "yes", strings.Repeat("Long_", 15))
	s := sample.Cluster(name)
	anyNetwork(t, &s)
	c := &s.Cluster
	c.Tags, c.Version, c.IPFamily = anyTags(t, name), pick(t, "1.30", "1.33"), pick(t, "ipv4", "ipv6")
	c.PublicAccess, c.PrivateAccess, c.PublicCIDRs = pick(t, true, false), pick(t, true, false), some(t, "0.0.0.0/0", "::/0", "203.0.113.0/24")
	c.Logs = some(t, "api", "audit", "authenticator", "controllerManager", "scheduler")
	c.AuthenticationMode, c.SupportType = pick(t, "", "CONFIG_MAP", "API_AND_CONFIG_MAP", "API"), pick(t, "", "STANDARD", "EXTENDED")
	if pick(t, false, true) {
		c.EncryptionKey, c.EncryptedResources = "arn:aws:kms:us-east-2:123456789012:key/1", []string{"secrets"}
	}
	if rarely(t) {
		c.PublicCIDRs = []string{"203.0.113.7/24"}
	}
	s.Addons = nil
	for _, addon := range some(t, "coredns", "kube-proxy", "vpc-cni") {
		a := sample.Addon(name, addon, pick(t, "v1.19.5-eksbuild.1", "v1.9.0"))
		a.Configuration = rapid.StringOfN(rapid.RuneFrom([]rune(" \t\r\n\"'#:-{}|\\aé1")), 0, 12, -1).Draw(t, "configuration")
		a.Tags, a.ServiceAccountRoleARN = anyTags(t, name), pick(t, "", sample.IAM+"role/addon")
		s.Addons = append(s.Addons, a)
	}
	s.NodeGroups, s.AutoScalingGroups = nil, nil
	for i, group := range some(t, "a-b", "a_b", "A-B") {
		sample.AddNodeGroup(&s, group)
		g := &s.NodeGroups[i]
		g.Tags, g.Repair, g.Size = anyTags(t, name), pick(t, new(true), new(false), nil), capa.Size{Min: 1, Max: pick[int32](t, 1, 9), Desired: 1}
		g.AMIType, g.CapacityType = pick(t, "AL2_x86_64", "BOTTLEROCKET_ARM_64", "NEWER"), pick(t, "SPOT", "CAPACITY_BLOCK")
		g.Taints = some(t, capa.Taint{Key: "a", Value: new(""), Effect: corev1.TaintEffectNoExecute})
		if pick(t, false, true) {
			g.MaxUnavailable, g.MaxUnavailablePercentage = 0, 25
		}
		s.AutoScalingGroups[i].Tags[pick(t, "env", "k8s.io/cluster-autoscaler/node-template/label/a")] = "1"
	}
	if s.Workload = pick(t, s.Workload, s.Workload, &capa.Workload{Auth: &capa.Auth{}}, nil); rarely(t) {
		forget(pick(t, s.Known...))(&s)
	}
	return s, capa.ImportOptions{
		Name: pick(t, "", "other"), CAPIVersion: pick(t, "", "v1beta1"), OptionalTags: rarely(t),
		Allow: []daytwo.Allowance{{Code: capa.CodeTagOverwrite}},
		Controller: capa.Controller{
			Version:   pick(t, "", "", "v2.0.2", "v2.1.4", "v2.2.0", "v2.4.0", "v2.7.2", "v2.8.4", "v2.9.3", "v2.10.0", "v2.14.0"),
			EnableIAM: rarely(t), NoNetworkTags: rarely(t),
		},
	}
}

func TestOurManifestsAfterOurTagsChangeNothing(t *testing.T) {
	t.Parallel()
	var tried, adopted, pools int
	rapid.Check(t, func(t *rapid.T) {
		s, o := anyCluster(t)
		plan := planImport(t, s, o)
		if tried++; plan.Err() != nil {
			return
		}
		tagged := s.WithTags(plan.Tags)
		prediction := predict(t, tagged, plan.Manifests(), o.Controller)
		testkit.Equal(t, summary(prediction), nil)
		testkit.Equal(t, fmt.Sprint(prediction.Err()), fmt.Sprint(daytwo.Plan{Findings: plan.Unread}.Err()))

		again := planImport(t, tagged, o)
		testkit.Equal(t, again.Steps, []daytwo.Step{})
		testkit.Equal(t, again.Manifests(), plan.Manifests())
		adopted, pools = adopted+1, pools+strings.Count(plan.Manifests(), "\nkind: MachinePool")
	})
	if adopted < tried/4 || pools < tried/20 {
		t.Fatalf("only %d of %d clusters, and %d node groups, could be adopted", adopted, tried, pools)
	}
}

func TestPlanningIsPureAndLosesNoTag(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s, o := anyCluster(t)
		before := testkit.JSON(t, s)
		plan := planImport(t, s, o)
		testkit.Equal(t, testkit.JSON(t, s), before)
		testkit.Equal(t, testkit.JSON(t, planImport(t, testkit.ViaJSON(t, s), o)), testkit.JSON(t, testkit.ViaJSON(t, plan)))
		for _, tag := range plan.Tags {
			if tag.Overwrites() {
				testkit.Equal(t, plan.Has(capa.CodeTagOverwrite), true)
				testkit.Equal(t, tagsOn(plan.Tags, tag.Resource)["daytwo.io/v1/previous/"+tag.Key], *tag.Present)
			}
		}
	})
}
