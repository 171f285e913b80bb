package awscloud_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

func cloudAt(endpoint awstest.Endpoint, wrap faults.Wrap) awscloud.Cloud {
	return awscloud.Cloud{Config: endpoint.Config(wrap), Workload: sample.Cluster("prod").Workload, PollInterval: time.Millisecond}
}

func observe(t testing.TB, cloud awscloud.Cloud) capa.Snapshot {
	t.Helper()
	snapshot, err := cloud.Observe(t.Context(), "prod")
	testkit.NoError(t, err)
	return snapshot
}

func planImport(t testing.TB, s capa.Snapshot, allow ...daytwo.Allowance) capa.ImportPlan {
	t.Helper()
	plan, err := capa.PlanImport(s, capa.ImportOptions{Allow: allow})
	testkit.NoError(t, err)
	return plan
}

func TestObserveReadsEveryPageOfEveryPart(t *testing.T) {
	want := sample.Cluster("prod")
	sample.AddNodeGroup(&want, "zoo")
	delete(want.AutoScalingGroups[2].Tags, "kubernetes.io/cluster/prod")
	want.Cluster.EncryptionKey, want.Cluster.EncryptedResources = "arn:aws:kms:us-east-2:123456789012:key/1", []string{"secrets"}
	want.Cluster.AutoMode, want.Cluster.DeletionProtection = true, true
	want.NodeGroups[1].LaunchTemplate, want.NodeGroups[1].RepairTuned, want.NodeGroups[1].Taints[0].Value = "zoo", true, nil
	want.FargateProfiles, want.PodIdentities = []string{"a", "b"}, []string{"shop/cart", "shop/pay"}
	want.IdentityProviders = []capa.IdentityProvider{{Name: "sso", IssuerURL: "https://sso.example.com", ClientID: "k8s"}}
	want.AccessEntries[0].Namespaced = want.AccessEntries[0].PolicyARNs
	want.NodeGroups[1].LaunchTemplateVersion, want.Network.Subnets[0].Free = "$Latest", new(int32(0))
	want.Instances[0].Metadata, want.Instances[0].Addresses = want.LaunchTemplates[0].Metadata, map[string]int32{"subnet-private-a": 3}
	want.AutoScalingGroups[0].Launch = capa.Launch{
		Template: "batch", Version: "1", InstanceTypes: []string{"m5.large", "m5.xlarge"}, Weights: map[string]int32{"m5.large": 2, "m5.xlarge": 4},
		OnDemandBase: 2, SpotPercent: 75, LoadBalancers: []string{"arn:ingress"},
		LaunchHooks: []string{"attach"}, TerminationHooks: []string{"drain"}, Policies: []string{"cpu", "queue"}, Schedules: []string{"day", "night"},
	}
	want.LaunchTemplates = append(want.LaunchTemplates, capa.LaunchTemplate{
		Name: "zoo", Version: "$Latest", ImageID: "ami-1", SSHKeyName: "ops", SecurityGroupIDs: []string{"sg-extra"}, Spot: true, UserData: true,
		Disks: []capa.Disk{{Device: "/dev/xvda", Size: 80, Type: "gp3", IOPS: 4000, Throughput: 250, Encrypted: true, EncryptionKey: "alias/disks"}},
		Tags:  map[string]string{"team": "zoo"}, Other: []string{"Placement"},
	})
	want.Network.Bastions = []capa.Instance{{ID: "i-bastion"}}
	server := awstest.Fake(t, want)
	server.PageSize = 1
	testkit.Equal(t, observe(t, cloudAt(server.Endpoint, nil)), want, cmpopts.EquateEmpty())
	testkit.Equal(t, awstest.Writes(server.Calls()), nil, cmpopts.EquateEmpty())
}

func TestADeniedCallLeavesOnlyItsPartUnknown(t *testing.T) {
	for action, part := range map[string]capa.Part{
		"eks:ListAddons": capa.PartAddons, "eks:DescribeAddon": capa.PartAddons, "ec2:DescribeNatGateways": capa.PartNetwork,
		"eks:DescribeNodegroup": capa.PartNodeGroups, "autoscaling:DescribeAutoScalingGroups": capa.PartAutoScalingGroups,
		"iam:GetRole": capa.PartRoles, "iam:GetInstanceProfile": capa.PartInstances,
		"iam:GetOpenIDConnectProvider": capa.PartOIDCProvider, "eks:ListAssociatedAccessPolicies": capa.PartAccessEntries,
		"eks:ListIdentityProviderConfigs": capa.PartIdentityProviders, "eks:ListFargateProfiles": capa.PartFargateProfiles,
		"eks:ListPodIdentityAssociations": capa.PartPodIdentities, "ec2:DescribeLaunchTemplateVersions": capa.PartLaunchTemplates,
		"autoscaling:DescribeLifecycleHooks": capa.PartScaling, "autoscaling:DescribePolicies": capa.PartScaling, "autoscaling:DescribeScheduledActions": capa.PartScaling,
	} {
		t.Run(action, func(t *testing.T) {
			server := awstest.Fake(t, sample.Cluster("prod"))
			server.Refuse = func(call awstest.Call) string { return map[string]string{action: "AccessDenied"}[call.Action] }
			got := observe(t, cloudAt(server.Endpoint, nil))
			_, operation, _ := strings.Cut(action, ":")
			testkit.Equal(t, got.Errors, map[capa.Part]string{part: operation + ": AccessDenied: refused"})
			testkit.Equal(t, slices.Contains(got.Known, part), false)
			testkit.Equal(t, planImport(t, got).Has(capa.CodeAddonsUnknown), part == capa.PartAddons)
		})
	}
}

func TestThrottlingIsRetried(t *testing.T) {
	server := awstest.Fake(t, sample.Cluster("prod"))
	var throttled atomic.Int32
	server.Refuse = func(call awstest.Call) string {
		if call.Action == "ec2:DescribeSubnets" && throttled.Add(1) <= 2 {
			return "RequestLimitExceeded"
		}
		return ""
	}
	testkit.Equal(t, observe(t, cloudAt(server.Endpoint, nil)).Errors, nil)
	testkit.Equal(t, throttled.Load(), 3)
}

func TestAWrongNameIsBadInput(t *testing.T) {
	_, err := cloudAt(awstest.Fake(t, sample.Cluster("prod")).Endpoint, nil).Observe(t.Context(), "prdo")
	if !errors.Is(err, daytwo.ErrInvalidInput) || !strings.Contains(err.Error(), `no EKS cluster "prdo" in us-east-2`) {
		t.Fatalf("got %v", err)
	}
}

func TestDiscoveryOnMoto(t *testing.T) {
	moto := awstest.StartMoto(t)
	want, _ := moto.Seed(t, sample.Cluster("prod"))

	t.Run("routes that moto lacks are unknown, not empty", func(t *testing.T) {
		got := observe(t, cloudAt(moto.Endpoint, nil))
		testkit.Equal(t, got.Errors[capa.PartAddons], "ListAddons: HTTP 404")
		testkit.Equal(t, got.Network.VPC, want.Network.VPC)
		testkit.Equal(t, got.NodeGroups[0].Name, "web")
		plan := planImport(t, got)
		testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), []daytwo.Code{capa.CodeAddonsUnknown})
		testkit.Equal(t, len(plan.Tags), 4+4*2+3) // the cluster, four subnets, one NAT gateway
	})

	t.Run("behind the front server the tags are set", func(t *testing.T) {
		cloud := cloudAt(moto.Front(t, want).Endpoint, nil)
		got := observe(t, cloud)
		testkit.Equal(t, got.Errors, nil)
		testkit.Equal(t, got.Network.Subnets, want.Network.Subnets,
			cmpopts.SortSlices(func(a, b capa.Subnet) bool { return a.ID < b.ID }), cmpopts.IgnoreFields(capa.Subnet{}, "Free"))
		testkit.Between(t, *got.Network.Subnets[0].Free, 200, 251)
		testkit.Equal(t, got.LaunchTemplates[0].ImageID, "ami-12c6146b")
		testkit.Equal(t, got.Addons, want.Addons)
		testkit.Equal(t, got.OIDCProvider, want.OIDCProvider)
		testkit.NoError(t, cloud.Apply(t.Context(), planImport(t, got)))
		testkit.Equal(t, planImport(t, observe(t, cloud)).Steps, []daytwo.Step{})
		testkit.Equal(t, observe(t, cloudAt(moto.Endpoint, nil)).Cluster.Tags["kubernetes.io/cluster/prod"], "owned")
	})
}
