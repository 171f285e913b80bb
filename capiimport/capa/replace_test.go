package capa_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

const recordKey = "daytwo.io/migration"

func planPools(t testkit.T, s capa.Snapshot, o capa.PoolsOptions, names ...string) capiimport.PoolsPlan {
	t.Helper()
	for _, name := range names {
		o.Replace = append(o.Replace, capiimport.Replacement{Old: name})
	}
	plan, err := capa.PlanPools(s, o)
	testkit.NoError(t, err)
	return plan
}

func describe(t testkit.T, s capa.Snapshot, names ...string) capa.OldPool {
	t.Helper()
	pools, err := capa.DescribePools(s, names...)
	testkit.NoError(t, err)
	return pools[0]
}

func TestReplacementsAreSizedFromTheOldPools(t *testing.T) {
	s := prod(func(s *capa.Snapshot) {
		s.AutoScalingGroups[0].Tags["k8s.io/cluster-autoscaler/node-template/label/work"] = "batch"
		s.AutoScalingGroups[0].Tags["k8s.io/cluster-autoscaler/node-template/taint/batch"] = ":NoSchedule"
		s.Instances[0].SecurityGroupIDs, s.Instances[0].Spot = []string{"sg-cluster", "sg-db"}, true
	})
	for name, o := range map[string]capa.PoolsOptions{"pool": {}, "deployments": {MachineDeployments: true}} {
		plan := planPools(t, s, o, "batch")
		testkit.Golden(t, "testdata/batch-"+name+".golden", plan.String()+"\n\n"+plan.Manifests)
	}
}

func TestAReplacementTakesWhatTheNodesShareButNotTheMigration(t *testing.T) {
	node := func(id, disk string) corev1.Node {
		return corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Labels: tags{"team": "data", "disk": disk, "topology.ebs.csi.aws.com/zone": "a", "kubernetes.io/os": "linux"}},
			Status:     corev1.NodeStatus{Capacity: corev1.ResourceList{"ephemeral-storage": resource.MustParse("83808236Ki")}},
			Spec: corev1.NodeSpec{ProviderID: id, Taints: []corev1.Taint{
				{Key: "data", Value: "only", Effect: "NoExecute"}, {Key: capiimport.MigrationTaint, Effect: "NoSchedule"},
				{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"},
			}},
		}
	}
	s := prod(func(s *capa.Snapshot) { s.AutoScalingGroups[0].Tags[recordKey] = "v1 min=3 max=9 desired=6 resume=+" })
	nodes := []corev1.Node{node("aws:///us-east-2a/i-batch-0", "ssd"), node("aws:///us-east-2b/i-batch-1", "hdd"), {}}
	contains(t, planPools(t, s, capa.PoolsOptions{Nodes: nodes}, "batch").Manifests, "  labels:\n    team: data\n  nodeRepair",
		"  taints:\n  - effect: no-execute\n    key: data\n    value: only\n---", "diskSize: 80", "maxSize: 9", "replicas: 6")
}

func TestAReplacementsImage(t *testing.T) {
	for _, c := range []struct{ old, instanceType, kubernetes, capa, want string }{
		{"AL2_x86_64", "m5.large", "1.32", "", "AL2_x86_64"},
		{"AL2_x86_64", "m5.large", "1.33", "", "AL2023_x86_64_STANDARD"},
		{"AL2_ARM_64", "m7g.large", "1.33", "", "AL2023_ARM_64_STANDARD"},
		{"CUSTOM", "g5.xlarge", "1.33", "", "AL2023_x86_64_NVIDIA"},
		{"AL2_x86_64_GPU", "inf2.xlarge", "1.33", "", "AL2023_x86_64_NEURON"},
		{"CUSTOM", "g4ad.xlarge", "1.33", "", "AL2023_x86_64_STANDARD"},
		{"BOTTLEROCKET_x86_64", "m5.large", "1.33", "", "BOTTLEROCKET_x86_64"},
		{"BOTTLEROCKET_x86_64", "m5.large", "1.29", "v2.5.0", "AL2_x86_64"},
		{"AL2_x86_64", "m5.large", "1.33", "v2.5.0", ""},
		{"AL2_x86_64", "m5.large", "1.33", "v2.5.1", "AL2023_x86_64_STANDARD"},
	} {
		plan := planPools(t, prod(func(s *capa.Snapshot) {
			s.Cluster.Version, s.NodeGroups[0].AMIType, s.NodeGroups[0].InstanceTypes = c.kubernetes, c.old, []string{c.instanceType}
		}), capa.PoolsOptions{Import: on(c.capa)}, "web")
		testkit.Equal(t, plan.Has(capa.CodeControllerFault), c.want == "")
		if c.want != "" {
			contains(t, plan.Steps[0].Description, " on "+c.want)
			testkit.Equal(t, plan.Has(capa.CodeNotCarried), c.want != c.old)
		}
	}
}

func TestAnotherInstanceTypeGetsAnImageThatSuitsIt(t *testing.T) {
	s := prod(func(s *capa.Snapshot) { s.NodeGroups[0].AMIType = "BOTTLEROCKET_x86_64" })
	for machineType, image := range map[string]string{
		"c7i-flex.large": "BOTTLEROCKET_x86_64", "im4gn.large": "AL2023_ARM_64_STANDARD",
		"g4dn.xlarge": "AL2023_x86_64_NVIDIA", "g5g.xlarge": "AL2023_ARM_64_NVIDIA", "trn1.2xlarge": "AL2023_x86_64_NEURON",
	} {
		replace := []capiimport.Replacement{{Old: "web", New: "Web_2", MachineType: machineType}}
		plan, err := capa.PlanPools(s, capa.PoolsOptions{Replace: replace, Allow: notCarried})
		testkit.NoError(t, err)
		testkit.Equal(t, plan.Replacements, replace)
		contains(t, plan.Steps[0].Description, " on "+image)
		contains(t, plan.Manifests, "instanceType: "+machineType, "eksNodegroupName: Web_2")
		testkit.Equal(t, len(plan.NotCarried) == 0, image == "BOTTLEROCKET_x86_64")
	}
}

func TestMachineDeploymentsNeedAProfileAndAccess(t *testing.T) {
	s := prod(func(s *capa.Snapshot) {
		s.Cluster.AuthenticationMode, s.Cluster.Version, s.NodeGroups[0].RoleARN = "API", "1.32", sample.IAM+"role/web"
	})
	plan := planPools(t, s, capa.PoolsOptions{MachineDeployments: true, Import: on("v2.10.0")}, "web")
	contains(t, plan.String(), "a profile named web", "EC2_LINUX")
	contains(t, plan.Manifests, "kind: EKSConfigTemplate", "register-with-taints: dedicated=web:PreferNoSchedule")
}

func TestPoolsThatCannotBeReplaced(t *testing.T) {
	for _, replace := range [][]capiimport.Replacement{
		nil, {{Old: "bacth"}}, {{Old: "eks-web"}}, {{Old: "web"}, {Old: "web"}}, {{Old: "web", New: "web"}}, {{Old: "web", New: "a b"}},
	} {
		_, err := capa.PlanPools(prod(), capa.PoolsOptions{Replace: replace})
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
	}
	empty := planPools(t, prod(func(s *capa.Snapshot) { s.AutoScalingGroups[0].Members = nil }), capa.PoolsOptions{}, "batch", "web")
	testkit.Equal(t, testkit.Codes(empty.Plan, daytwo.Blocker), []daytwo.Code{capa.CodeInputUnknown})
	testkit.Equal(t, empty.Manifests, "")
}

func TestAReplacementDoesNotTakeOverAnotherNodeGroup(t *testing.T) {
	plan, err := capa.PlanPools(prod(), capa.PoolsOptions{Replace: []capiimport.Replacement{{Old: "batch", New: "web"}}})
	testkit.NoError(t, err)
	testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), []daytwo.Code{capa.CodeNameTaken})
}

func TestMachineDeploymentsAddUpToTheOldPool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := prod()
		g := &s.NodeGroups[0]
		g.SubnetIDs = strings.Fields("a b c d e")[:rapid.IntRange(1, 5).Draw(t, "subnets")]
		g.Size = capa.Size{Max: 50, Desired: rapid.Int32Range(0, 50).Draw(t, "desired")}
		before, total := testkit.JSON(t, s), int32(0)
		for _, text := range strings.Split(planPools(t, s, capa.PoolsOptions{MachineDeployments: true}, "web").Manifests, "replicas: ")[1:] {
			var replicas int32
			_, err := fmt.Sscan(text, &replicas)
			testkit.NoError(t, err)
			total += replicas
		}
		testkit.Equal(t, total, g.Size.Desired)
		testkit.Equal(t, testkit.JSON(t, s), before)
	})
}

func TestWhatSpeaksAgainstMovingAPool(t *testing.T) {
	type snapshot = capa.Snapshot
	for name, c := range map[string]struct {
		edit  func(*snapshot)
		pools string
		want  daytwo.Code
	}{
		"nothing":                     {nil, "batch", ""},
		"a node group's own group":    {nil, "eks-web", capa.CodeWrongPool},
		"another cluster's group":     {func(s *snapshot) { s.AutoScalingGroups[0].Tags = nil }, "batch", capa.CodeWrongPool},
		"a namesake":                  {func(s *snapshot) { s.AutoScalingGroups[0].Name, s.Instances = "web", nil }, "web", capa.CodeWrongPool},
		"a role that others share":    {nil, "web", capa.CodeSharedNodeRole},
		"they go too":                 {nil, "web batch", ""},
		"another node group keeps it": {func(s *snapshot) { sample.AddNodeGroup(s, "new") }, "web", ""},
		"that one goes too":           {func(s *snapshot) { sample.AddNodeGroup(s, "new") }, "web new", capa.CodeSharedNodeRole},
		"that one is being deleted": {func(s *snapshot) {
			sample.AddNodeGroup(s, "new")
			s.NodeGroups[1].Status = "DELETING"
		}, "web", capa.CodeSharedNodeRole},
		"unknown instances":      {forget(capa.PartInstances), "web batch", capa.CodeInputUnknown},
		"unlisted machines":      {func(s *snapshot) { s.AutoScalingGroups = nil }, "web batch", capa.CodeResourceMissing},
		"no room for the record": {func(s *snapshot) { s.NodeGroups[0].Tags = manyTags(50) }, "web batch", capa.CodeTagLimit},
	} {
		t.Run(name, func(t *testing.T) {
			var got daytwo.Code
			for _, finding := range describe(t, prod(c.edit), strings.Fields(c.pools)...).Findings {
				got += finding.Code
			}
			testkit.Equal(t, got, c.want)
		})
	}
}

func TestANodeGroupsCapLeavesRoomForItsMaxUnavailable(t *testing.T) {
	testkit.Equal(t, describe(t, prod(func(s *capa.Snapshot) { s.NodeGroups[0].MaxUnavailable = 3 }), "web").Cap, 3)
}

func TestAMixedGroupsOtherInstanceTypesAreReported(t *testing.T) {
	s := prod(func(s *capa.Snapshot) { s.Instances[1].Type = "c5.4xlarge" })
	contains(t, planPools(t, s, capa.PoolsOptions{}, "batch").String(), "all instance types but m5.large")
}

func TestAnAbortNeverShrinksAPool(t *testing.T) {
	s := prod(func(s *capa.Snapshot) {
		s.AutoScalingGroups[0].Tags[recordKey] = "v1 min=0 max=1 desired=1 resume=+AZRebalance"
	})
	testkit.Equal(t, describe(t, s, "batch").Restored, capa.Size{Min: 0, Max: 2, Desired: 2})
}

func FuzzARecordIsReadExactlyOrLeftAlone(f *testing.F) {
	for _, seed := range []string{
		"v1 min=1 max=2 desired=1 resume=+A+B", "v2 min=1 max=2 desired=1 resume=+", "v1 min=1 max=2 desired=1 resume=+ more=1", "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pool := describe(t, prod(func(s *capa.Snapshot) { s.AutoScalingGroups[0].Tags[recordKey] = text }), "batch")
		if len(pool.Findings) > 0 && pool.Findings[0].Code == capa.CodeUnreadableRecord {
			testkit.Equal(t, len(pool.Freeze)+len(pool.Remove)+len(pool.Restore), 0)
			return
		}
		testkit.Equal(t, strings.HasPrefix(pool.Tags[recordKey], text), true) // processes that still run are added
		testkit.Equal(t, strings.HasPrefix(text, "v1 "), true)
	})
}
