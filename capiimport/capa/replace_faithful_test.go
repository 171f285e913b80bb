package capa_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
)

var notCarried = []daytwo.Allowance{{Code: capa.CodeNotCarried}}

// oldPool is the parts of a snapshot that make up one pool, and its only Node.
type oldPool struct {
	*capa.Snapshot
	template *capa.LaunchTemplate
	group    *capa.AutoScalingGroup
	instance *capa.Instance
	node     *corev1.Node
}

func newOldPool(managed bool) (p oldPool, name string) {
	s, i, name := prod(), 0, "batch"
	if managed {
		i, name = 1, "web"
		s.NodeGroups[0].LaunchTemplate, s.NodeGroups[0].LaunchTemplateVersion = "batch", "1"
	}
	instance := &s.Instances[2*i]
	s.LaunchTemplates[0].Tags = tags{}
	return oldPool{&s, &s.LaunchTemplates[0], &s.AutoScalingGroups[i], instance, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: tags{}}, Spec: corev1.NodeSpec{ProviderID: "aws:///" + instance.Zone + "/" + instance.ID},
	}}, name
}

func (p oldPool) root() *capa.Disk {
	if len(p.template.Disks) == 0 || p.template.Disks[0].Device != "/dev/xvda" {
		p.template.Disks = slices.Insert(p.template.Disks, 0, capa.Disk{Device: "/dev/xvda"})
	}
	return &p.template.Disks[0]
}

func (p oldPool) join(group string, set tags) {
	p.Network.SecurityGroups = append(p.Network.SecurityGroups, capa.SecurityGroup{ID: group, Tags: set})
	p.instance.SecurityGroupIDs = append(p.instance.SecurityGroupIDs, group)
}

func (p oldPool) taint(key string) {
	p.node.Spec.Taints = append(p.node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute})
}

// poolSettings has, by what shows it in the manifests or the report, each setting of an old
// pool. One that starts with "!" must be a risk if it is not carried over.
var poolSettings = map[string]func(oldPool){
	"!sg-db":                          func(p oldPool) { p.join("sg-db", nil) },
	"!sg-nodes":                       func(p oldPool) { p.join("sg-nodes", tags{cloudKey: "owned"}) },
	"!37":                             func(p oldPool) { p.template.Metadata.HopLimit = 37 },
	"!alias/disks":                    func(p oldPool) { p.root().Encrypted, p.root().EncryptionKey = true, "alias/disks" },
	"171":                             func(p oldPool) { p.root().Size = 171 },
	"io2":                             func(p oldPool) { p.root().Type = "io2" },
	"4321":                            func(p oldPool) { p.root().IOPS = 4321 },
	"654":                             func(p oldPool) { p.root().Throughput = 654 },
	"!/dev/xvdf":                      func(p oldPool) { p.template.Disks = append(p.template.Disks, capa.Disk{Device: "/dev/xvdf", Size: 99}) },
	"!user data":                      func(p oldPool) { p.template.UserData = true },
	"ami-golden":                      func(p oldPool) { p.template.ImageID = "ami-golden" },
	"ops-key":                         func(p oldPool) { p.template.SSHKeyName = "ops-key" },
	"!Placement":                      func(p oldPool) { p.template.Other = append(p.template.Other, "Placement") },
	"Monitoring":                      func(p oldPool) { p.template.Other = append(p.template.Other, "Monitoring") },
	"!arn:ingress":                    func(p oldPool) { p.group.Launch.LoadBalancers = []string{"arn:ingress"} },
	"cpu-target":                      func(p oldPool) { p.group.Launch.Policies = []string{"cpu-target"} },
	"nightly":                         func(p oldPool) { p.group.Launch.Schedules = []string{"nightly"} },
	"flush-logs":                      func(p oldPool) { p.group.Launch.TerminationHooks = []string{"flush-logs"} },
	"attach-card":                     func(p oldPool) { p.group.Launch.LaunchHooks = []string{"attach-card"} },
	"billing":                         func(p oldPool) { p.template.Tags["billing"] = "a" },
	"cost-centre":                     func(p oldPool) { p.group.Tags["cost-centre"] = "b" },
	"sponsor":                         func(p oldPool) { p.group.Tags["sponsor"] = "R&D" },
	"ManagedBy":                       func(p oldPool) { p.group.Tags["ManagedBy"] = "Terraform" },
	"!marker":                         func(p oldPool) { p.node.Labels["marker"] = "" },
	"!node.kubernetes.io/lifecycle":   func(p oldPool) { p.node.Labels["node.kubernetes.io/lifecycle"] = "normal" },
	"!k8s.amazonaws.com/eniConfig":    func(p oldPool) { p.node.Labels["k8s.amazonaws.com/eniConfig"] = "pods" },
	"node-role.kubernetes.io/worker":  func(p oldPool) { p.node.Labels["node-role.kubernetes.io/worker"] = "true" },
	"!node-role.kubernetes.io/edge":   func(p oldPool) { p.taint("node-role.kubernetes.io/edge") },
	"!ebs.csi.aws.com/agent-not-read": func(p oldPool) { p.taint("ebs.csi.aws.com/agent-not-ready") },
}

func TestEverySettingOfAnOldPoolIsCarriedOrReported(t *testing.T) {
	t.Parallel()
	carried, reported := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		p, name := newOldPool(pick(t, false, true))
		chosen := some(t, slices.Sorted(maps.Keys(poolSettings))...)
		for _, setting := range chosen {
			poolSettings[setting](p)
		}
		if pick(t, false, true) {
			p.instance.SecurityGroupIDs = p.instance.SecurityGroupIDs[1:]
		}
		p.Cluster.Version = "1.32"
		before := testkit.JSON(t, p.Snapshot)
		plan, err := capa.PlanPools(*p.Snapshot, capa.PoolsOptions{
			Replace: []capiimport.Replacement{{Old: name, MachineType: pick(t, "", "m7g.large", "g5.xlarge", "inf2.xlarge")}},
			Import:  on(pick(t, "", "v2.9.0", "v2.3.5")), MachineDeployments: pick(t, false, true), Nodes: []corev1.Node{*p.node}, Allow: notCarried,
		})
		testkit.NoError(t, err)
		testkit.NoError(t, plan.Err())
		testkit.Equal(t, testkit.JSON(t, p.Snapshot), before)
		risks := daytwo.Plan{Findings: slices.DeleteFunc(plan.Findings, func(f daytwo.Finding) bool { return !f.Risk })}.String()
		for _, setting := range chosen {
			sign, risky := strings.CutPrefix(setting, "!")
			if strings.Contains(plan.Manifests, sign) {
				carried++
				continue
			}
			if reported++; risky {
				testkit.Contains(t, risks, sign)
			}
			testkit.Contains(t, strings.Join(plan.NotCarried, "\n"), sign)
		}
		testkit.Lacks(t, plan.Manifests, "id: sg-nodes", "node-role.kubernetes.io/worker", `marker: ""`, "R&D")
	})
	testkit.Between(t, carried, reported/2, 10*reported)
}

func TestAnOrdinaryPoolIsReplacedWithoutAFindingOrALaunchTemplate(t *testing.T) {
	plan := planPools(t, prod(), capa.PoolsOptions{}, "web", "batch")
	testkit.Equal(t, plan.Findings, []daytwo.Finding{})
	testkit.Lacks(t, plan.Manifests, "awsLaunchTemplate")
}

func TestPodsKeepTheMetadataServiceOnANewerImage(t *testing.T) {
	s := prod(func(s *capa.Snapshot) { s.NodeGroups[0].AMIType = "AL2_x86_64" })
	contains(t, planPools(t, s, capa.PoolsOptions{}, "web").Manifests, "amiType: CUSTOM", "httpPutResponseHopLimit: 2", "kind: NodeadmConfig\n")
	contains(t, planPools(t, prod(), capa.PoolsOptions{MachineDeployments: true}, "web").Manifests, "httpTokens: required")
	testkit.ErrorIs(t, planPools(t, s, capa.PoolsOptions{Import: on("v2.10.0")}, "web").Err(), daytwo.ErrBlocked, "hop limit of 1")
}

func TestANodeHasOneSecurityGroupWithTheClustersTag(t *testing.T) {
	p, name := newOldPool(true)
	p.instance.SecurityGroupIDs, p.Cluster.SecurityGroupIDs = nil, nil // so the cluster's own is node-eks-additional too
	p.join("sg-nodes", tags{cloudKey: "owned"})
	p.join("sg-db", nil)
	plan := planPools(t, *p.Snapshot, capa.PoolsOptions{MachineDeployments: true}, name)
	contains(t, plan.Manifests, "securityGroupOverrides:\n        node: sg-nodes\n        node-eks-additional: sg-db\n")
	testkit.ErrorIs(t, planPools(t, *p.Snapshot, capa.PoolsOptions{}, name).Err(), daytwo.ErrBlocked, "load balancers", "sg-nodes")
}

func TestMachineDeploymentsGetNoImageThatCannotRunTheirType(t *testing.T) {
	for machineType, needs := range map[string]string{"g5g.xlarge": "AL2023_ARM_64_NVIDIA", "inf2.xlarge": "AL2023_x86_64_NEURON"} {
		plan, err := capa.PlanPools(prod(), capa.PoolsOptions{Replace: []capiimport.Replacement{{Old: "web", MachineType: machineType}}, MachineDeployments: true})
		testkit.NoError(t, err)
		testkit.ErrorIs(t, plan.Err(), daytwo.ErrBlocked, needs)
	}
}

func TestASelfManagedGroupIsSizedInInstancesByHowItBuysThem(t *testing.T) {
	large := []string{"m5.4xlarge"}
	for want, edit := range map[string]func(oldPool){
		"3 nodes (1 to 10)": func(p oldPool) {
			p.group.Size, p.group.Launch.InstanceTypes = capa.Size{Min: 16, Max: 160, Desired: 48}, large
			p.group.Launch.Weights = map[string]int32{"m5.4xlarge": 16}
		},
		"2 nodes (1 to 10) blocked": func(p oldPool) {
			p.group.Size, p.group.Launch.CapacityUnit = capa.Size{Min: 4, Max: 40, Desired: 8}, "vcpu"
		},
		"4 nodes (2 to 7), 6 Spot nodes (0 to 13)": func(p oldPool) {
			p.group.Size, p.group.Launch.OnDemandBase, p.group.Launch.SpotPercent = capa.Size{Min: 2, Max: 20, Desired: 10}, 2, 75
		},
		"1 nodes (1 to 2), 1 Spot nodes (1 to 2)": func(p oldPool) { p.instance.Spot = true },
		"2 Spot nodes (2 to 4)":                   func(p oldPool) { p.template.Spot = true },
	} {
		p, name := newOldPool(false)
		edit(p)
		plan := planPools(t, *p.Snapshot, capa.PoolsOptions{}, name)
		var sizes []string
		for _, step := range plan.Steps {
			size, _, _ := strings.Cut(step.Description, " of ")
			sizes = append(sizes, size)
		}
		testkit.Equal(t, strings.Join(sizes, ", ")+map[bool]string{true: " blocked"}[plan.Err() != nil], want)
	}
}

func TestNewNodesNeedAsManyAddressesAsTheOldOnesHold(t *testing.T) {
	for free, blocked := range map[int32]bool{58: true, 59: false} {
		s := prod(func(s *capa.Snapshot) {
			s.Network.Subnets[0].Free, s.Network.Subnets[1].Free = &free, new(int32(2))
			s.Instances[0].Addresses, s.Instances[2].Addresses = map[string]int32{"subnet-private-a": 30}, map[string]int32{"subnet-private-a": 29}
		})
		plan := planPools(t, s, capa.PoolsOptions{}, "batch", "web")
		testkit.Equal(t, strings.Contains(fmt.Sprint(plan.Err()), "NoAddresses on Subnet/subnet-private-a"), blocked)
		testkit.Equal(t, plan.Err() != nil, blocked)
	}
}

func TestALaunchHookOrAFailedReadOfHooksBlocksASelfManagedGroup(t *testing.T) {
	for says, edit := range map[string]func(*capa.Snapshot){"Read: AccessDenied": deny(capa.PartScaling), "attach-card": func(s *capa.Snapshot) {
		s.AutoScalingGroups[0].Launch.LaunchHooks, s.AutoScalingGroups[1].Launch.LaunchHooks = []string{"attach-card"}, []string{"attach-card"}
	}} {
		testkit.ErrorIs(t, planPools(t, prod(edit), capa.PoolsOptions{}, "batch").Err(), daytwo.ErrBlocked, says)
		managed := planPools(t, prod(edit), capa.PoolsOptions{}, "web")
		testkit.NoError(t, managed.Err())
		testkit.Contains(t, managed.String(), says)
	}
}

func TestAWindowsPoolKeepsItsRelease(t *testing.T) {
	for _, c := range []struct{ amiType, build, want, risk string }{
		{"", "10.0.17763", "WINDOWS_CORE_2019", ""},
		{"", "10.0.20348", "WINDOWS_CORE_2022", ""},
		{"", "10.0.26100", "WINDOWS_CORE_2022", "Windows Server 2025"},
		{"", "", "WINDOWS_CORE_2022", "windows-build"},
		{"CUSTOM", "10.0.17763", "WINDOWS_CORE_2019", ""},
		{"WINDOWS_FULL_2019_x86_64", "", "WINDOWS_FULL_2019", ""},
		{"WINDOWS_CORE_2025_x86_64", "", "WINDOWS_CORE_2022", "Windows Server 2025"},
	} {
		p, name := newOldPool(c.amiType != "")
		p.NodeGroups[0].AMIType, p.instance.Windows, p.node.Labels[corev1.LabelWindowsBuild] = c.amiType, true, c.build
		p.template.Metadata = capa.Metadata{Endpoint: "enabled", Tokens: "optional", HopLimit: 2}
		plan := planPools(t, *p.Snapshot, capa.PoolsOptions{Nodes: []corev1.Node{*p.node}, Allow: notCarried}, name)
		testkit.Contains(t, plan.Manifests, "amiType: "+c.want)
		risks := slices.DeleteFunc(plan.Findings, func(f daytwo.Finding) bool { return !f.Risk })
		testkit.Equal(t, len(risks) > 0, c.risk != "")
		testkit.Contains(t, fmt.Sprint(risks), c.risk)
	}
}

func TestAPoolIsWindowsIfOnlyItsNodesSaySo(t *testing.T) {
	p, name := newOldPool(false)
	p.node.Labels[corev1.LabelOSStable], p.node.Labels[corev1.LabelWindowsBuild] = "windows", "10.0.17763"
	plan := planPools(t, *p.Snapshot, capa.PoolsOptions{Nodes: []corev1.Node{*p.node}, Allow: notCarried}, name)
	testkit.Contains(t, plan.Manifests, "amiType: WINDOWS_CORE_2019")
}

func TestARoleThatCannotReadScalingStillAdoptsAndIsToldEveryRight(t *testing.T) {
	s := prod(deny(capa.PartScaling))
	testkit.Equal(t, testkit.JSON(t, planImport(t, s, on(""))), testkit.JSON(t, planImport(t, prod(), on(""))))
	testkit.ErrorIs(t, planPools(t, s, capa.PoolsOptions{}, "batch").Err(), daytwo.ErrBlocked,
		"DescribeLifecycleHooks", "DescribePolicies", "DescribeScheduledActions")
}

func TestAnUnreadLaunchTemplateBlocksOnlyThePoolsThatHaveOne(t *testing.T) {
	s := prod(deny(capa.PartLaunchTemplates))
	s.LaunchTemplates = nil
	testkit.ErrorIs(t, planPools(t, s, capa.PoolsOptions{}, "batch").Err(), daytwo.ErrBlocked, "Read: AccessDenied")
	testkit.NoError(t, planPools(t, s, capa.PoolsOptions{}, "web").Err())
	testkit.Equal(t, planImport(t, s, on("")).Findings, planImport(t, prod(), on("")).Findings)

	s, err := capa.DecodeSnapshot(testkit.File(t, "testdata/v1/snapshot.json"))
	testkit.NoError(t, err)
	plan := planPools(t, s, capa.PoolsOptions{}, "batch")
	testkit.NoError(t, plan.Err())
	contains(t, plan.String(), "Not checked: the launch templates", "Not checked: free addresses", "Not checked: lifecycle hooks", "user data")
	testkit.Contains(t, fmt.Sprint(plan.Findings), "any lifecycle hooks")
}
