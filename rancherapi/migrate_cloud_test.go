package rancherapi_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/cloudtest"
	"github.com/daytwo/daytwo/rancherapi"
)

// journey is a simulated cluster on its way, with the file that declares it.
type journey struct {
	t       testkit.T
	file    daytwo.File
	world   cloudtest.World
	options cloudprovider.MigrationOptions
}

const journeyHead = "apiVersion: provisioning.cattle.io/v1\nkind: Cluster\nmetadata: {name: shop}\nspec:\n  kubernetesVersion: %s\n  rkeConfig:\n"

// inTreeCluster has the gates off wherever it is pinned. %[1]s and %[2]s in the kubelets' part stand for the gates and another entry.
func inTreeCluster(cloud, version string, pinned bool, kubelets string) string {
	gates := "v=2"
	if pinned {
		gates = "feature-gates="
		for _, p := range cloudtest.Clouds[cloud].Plugins {
			gates += p.Gate + "=false,"
		}
		gates = strings.TrimSuffix(gates, ",")
	}
	return fmt.Sprintf(journeyHead, version) + fmt.Sprintf(`    machineGlobalConfig: # kept
      cloud-provider-name: %s # kept
      cloud-provider-config: /etc/cloud.conf
      kube-controller-manager-arg: ["%s"] # kept
      kube-scheduler-arg:
      - %[2]s
`, cloud, gates) + fmt.Sprintf(kubelets, gates, "max-pods=200")
}

var kubeletLayouts = []string{
	"      kubelet-arg:\n      - %[2]s # kept\n      - %[1]s\n",
	"      kubelet-arg: %[1]s\n      # kept\n    additionalManifest: \"\"\n    upgradeStrategy: {}\n",
	"    machineSelectorConfig:\n    - config:\n        kubelet-arg: # kept\n        # kept\n        - %[1]s # kept\n    upgradeStrategy: # kept\n    additionalManifest:",
	"      kubelet-arg: ['%[1]s']\n    machineSelectorConfig:\n    - {config: {}}\n    - machineLabelSelector: {matchLabels: {rke.cattle.io/worker-role: 'true'}}\n" +
		"      config: {kubelet-arg: [%[2]s, '%[1]s']}\n    additionalManifest: |- # kept\n        # kept\n        {apiVersion: v1, kind: Namespace, metadata: {name: a}}\n",
}

func newJourney(t testkit.T, cloud string, file daytwo.File) *journey {
	j := &journey{t: t, file: file, world: cloudtest.World{Cloud: cloudtest.Clouds[cloud]}, options: cloudprovider.MigrationOptions{
		UpgradeTo: "1.31", Values: cloudprovider.Values{ClusterName: "shop", VCenter: "vc.example.com", Datacenter: "dc1"},
		Allow: []daytwo.Allowance{{Code: cloudprovider.CodeUnconfirmed}},
	}}
	j.world.Cluster = j.declared().Clusters[0]
	return j
}

func awsJourney(t testkit.T) *journey {
	return newJourney(t, "aws", text(inTreeCluster("aws", "v1.24.17+rke2r1", true, kubeletLayouts[0])))
}

func (j *journey) declared() rancherapi.Declaration {
	d, err := rancherapi.DecodeDeclaration(j.file)
	testkit.NoError(j.t, err)
	return d
}

func (j *journey) observe() rancherapi.CloudSnapshot {
	c, keys := *j.world.Cluster.DeepCopy(), map[string]rancherapi.KeyType{}
	c.Namespace, c.Status.Ready = rancherapi.DefaultNamespace, true
	for key := range strings.FieldsSeq("cloud-provider-name cloud-provider-config disable-cloud-controller kubelet-arg kube-apiserver-arg " +
		"kube-controller-manager-arg kube-scheduler-arg") {
		keys[key] = rancherapi.KeyType{}
	}
	s := rancherapi.Snapshot{Clusters: []rancherapi.Cluster{c}, Releases: cloudtest.Releases(rancherapi.Release{AgentArgs: keys})}
	for i, name := range cloudtest.Nodes {
		m := rancherapi.Machine{}
		m.Namespace, m.Name, m.Labels = c.Namespace, name, map[string]string{"cluster.x-k8s.io/cluster-name": c.Name, "rke.cattle.io/worker-role": "true"}
		if i == 0 {
			m.Labels = map[string]string{"cluster.x-k8s.io/cluster-name": c.Name, "rke.cattle.io/etcd-role": "true", "rke.cattle.io/control-plane-role": "true"}
		}
		s.Machines = append(s.Machines, m)
	}
	return rancherapi.CloudSnapshot{Rancher: s, Pending: []string{}, Downstream: j.world.Snapshot()}
}

func (j *journey) plan(s rancherapi.CloudSnapshot) rancherapi.CloudMigrationPlan {
	p, err := rancherapi.PlanCloudMigration(s, j.declared(), types.NamespacedName{Name: "shop"}, j.options)
	testkit.NoError(j.t, err)
	return p
}

// advance takes one stage, which apply must accept as it is and which must do no harm. It is false at the end.
func (j *journey) advance() bool {
	s := j.observe()
	p := j.plan(s)
	if p.Err() != nil && p.Findings[0].Code == cloudprovider.CodeManualInstall {
		j.world.ControllerByHand = p.Findings[0].Object == "Component/cloud-controller-manager"
		j.world.DriverByHand = j.world.DriverByHand || !j.world.ControllerByHand
		return true
	} else if p.Err() != nil {
		j.t.Fatalf("%s\n%s", p, j.file.Data)
	} else if p.Empty() {
		return false
	}
	edited, err := p.EditFile(j.file)
	if err != nil {
		j.t.Fatalf("%v\n%s\n%s", err, p, j.file.Data)
	}
	j.file = edited
	testkit.Contains(j.t, p.String(), "Way back: "+map[bool]string{true: "None", false: "Yes"}[p.Steps[0].Disruption == daytwo.Irreversible])
	if len(p.Stages[0].Manifests) == 0 && p.Steps[0].Action != cloudprovider.ActionUpdate { // a manifest's digest is slow; the program's test applies those
		if applied := plan(j.t, s.Rancher, j.declared()); applied.Err() != nil || applied.Empty() {
			j.t.Fatalf("%s\nis applied as\n%s", p, applied)
		}
	}
	earlier := j.world
	j.world.Cluster = j.declared().Clusters[0]
	testkit.Equal(j.t, testkit.JSON(j.t, p.Declaration.Clusters[0].Spec), testkit.JSON(j.t, j.world.Cluster.Spec))
	testkit.Equal(j.t, j.world.Harm(earlier), nil)
	return true
}

func (j *journey) advanceTo(description string) {
	for !strings.Contains(fmt.Sprint(j.plan(j.observe()).Steps), description) {
		if !j.advance() {
			j.t.Fatalf("no stage says %q", description)
		}
	}
}

func drawJourney(report *testing.T, t *rapid.T, cloud string) *journey {
	plugins := cloudtest.Clouds[cloud].Plugins
	minor := rapid.UintRange(22, min(plugins[0].Locked-1, 25)).Draw(t, "minor")
	version := map[uint]string{22: "22.17", 23: "23.17", 24: "24.9", 25: "25.16"}[minor]
	j := newJourney(report, cloud, text(inTreeCluster(cloud, "v1."+version+"+rke2r1", rapid.Bool().Draw(t, "pinned"), rapid.SampledFrom(kubeletLayouts).Draw(t, "layout"))))
	j.options.LeaderMigration = cloud != "azure" && cloud != "gce" && rapid.Bool().Draw(t, "leader migration")
	return j
}

// A journey is some thirty plans, so each cloud gets a few, and each serves every property.
func TestEveryInTreeClusterArrivesUnharmed(t *testing.T) {
	t.Parallel()
	for cloud := range cloudtest.Clouds {
		for i, target := range []string{"1.25", "1.27", "1.29", "1.31"} {
			t.Run(cloud+" to "+target, func(t *testing.T) {
				rapid.Custom(func(draws *rapid.T) bool {
					drawJourney(t, draws, cloud).arrivesAt(draws, target)
					return true
				}).Example(10*int(cloud[1]) + i)
			})
		}
	}
}

func (j *journey) arrivesAt(draws *rapid.T, target string) {
	t := j.t
	j.options.UpgradeTo, j.options.Finish = target, target != "1.31"
	comments, probed := strings.Count(string(j.file.Data), "# kept"), rapid.IntRange(0, 5).Draw(draws, "probed turn")
	for turn, earlier := 0, *j; j.advance(); turn, earlier = turn+1, *j {
		if testkit.Between(t, turn, 0, 40); turn%8 == probed {
			j.needsEvidence(t, earlier)
			j.isPure(draws)
		}
	}
	testkit.Contains(t, j.world.Cluster.Spec.KubernetesVersion, target)
	testkit.Contains(t, j.world.Controller(), target)
	testkit.Equal(t, j.world.InTree(cloudtest.Nodes[1], "kubelet"), false)
	testkit.Equal(t, strings.Count(string(j.file.Data), "# kept"), comments)
	testkit.Lacks(t, string(j.file.Data), "leader-migration=true", `leader-migration: "true"`, "CSIMigration", "placeholder")
}

// spoilers each take one piece of evidence away, if the snapshot has it.
var spoilers = map[string]func(s *rancherapi.CloudSnapshot) (code daytwo.Code, spoilt bool){
	"a rollout": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Pending = []string{"draining worker-1"}
		return cloudprovider.CodeStageUnfinished, true
	},
	"an unknown rollout": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Pending = nil
		return rancherapi.CodeInputUnknown, true
	},
	"a Machine without a Node": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Downstream.Nodes = s.Downstream.Nodes[:2]
		return cloudprovider.CodeStageUnfinished, true
	},
	"unread Machines": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Rancher.Machines, s.Rancher.Unread.Machines = nil, "403 Forbidden"
		return rancherapi.CodeInputUnknown, true
	},
	"an update that keeps its old pod": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		for i := range s.Downstream.Deployments {
			s.Downstream.Deployments[i].Status.Replicas, s.Downstream.Deployments[i].Status.UpdatedReplicas = 2, 1
		}
		return cloudprovider.CodeStageUnfinished, len(s.Downstream.Deployments) > 0
	},
	"a lost node": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Downstream.Nodes[1].Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable}}
		return cloudprovider.CodeStageUnfinished, true
	},
	"unread volumes": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Downstream.Volumes = nil
		return cloudprovider.CodeInputUnknown, true
	},
	"unread DaemonSets": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Downstream.DaemonSets = nil
		return cloudprovider.CodeInputUnknown, true
	},
	"a node without the driver": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		had := len(s.Downstream.CSINodes[0].Spec.Drivers) > 0
		s.Downstream.CSINodes[0].Spec.Drivers = nil
		return cloudprovider.CodeDriverMissing, had
	},
	"the driver's controller down": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		for i := range s.Downstream.Deployments {
			s.Downstream.Deployments[i].Status.ReadyReplicas = 0
		}
		return cloudprovider.CodeDriverDown, len(s.Downstream.Deployments) > 0
	},
	"a volume in another zone": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Downstream.Volumes[0].Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values[0] = "b"
		return cloudprovider.CodeVolumeUnschedulable, len(s.Downstream.Deployments) > 0
	},
	"the cloud's controller down": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		all := s.Downstream.DaemonSets
		if len(all) <= len(s.Downstream.Deployments) {
			return "", false
		}
		all[len(all)-1].Status.NumberReady = 0
		return cloudprovider.CodeControllerMissing, true
	},
	"an uninitialised node": func(s *rancherapi.CloudSnapshot) (daytwo.Code, bool) {
		s.Downstream.Nodes[2].Spec.Taints = []corev1.Taint{{Key: "node.cloudprovider.kubernetes.io/uninitialized"}}
		return cloudprovider.CodeNodeUninitialized, len(s.Downstream.DaemonSets) > len(s.Downstream.Deployments)
	},
}

func (j *journey) needsEvidence(t testkit.T, earlier journey) {
	for name, spoil := range spoilers {
		s := j.observe()
		if code, spoilt := spoil(&s); spoilt {
			if p := j.plan(s); !p.Empty() || !slices.Contains(testkit.Codes(p.Plan, daytwo.Blocker), code) {
				t.Fatalf("with %s, want %s:\n%s", name, code, p)
			}
		}
	}
	// The cluster as it was before the last stage proves nothing, if that stage shows at all.
	s, stale := j.observe(), earlier.world.Snapshot()
	if testkit.JSON(t, stale) != testkit.JSON(t, s.Downstream) {
		s.Downstream = stale
		if p := j.plan(s); p.Err() == nil || !p.Empty() {
			t.Fatalf("with the objects from before the last stage:\n%s\n%s", p, j.file.Data)
		}
	}
}

func (j *journey) isPure(draws *rapid.T) {
	t, s, d := j.t, j.observe(), j.declared()
	p, err := rancherapi.PlanCloudMigration(s, d, types.NamespacedName{Name: "shop"}, j.options)
	testkit.NoError(t, err)
	testkit.Equal(t, testkit.JSON(t, s), testkit.JSON(t, j.observe()))
	testkit.Equal(t, d, j.declared())
	testkit.ViaJSON(t, p, cmpopts.IgnoreUnexported(p), cmpopts.IgnoreFields(p, "Declaration"))
	s.Downstream.Nodes, s.Rancher.Releases = rapid.Permutation(s.Downstream.Nodes).Draw(draws, "nodes"), rapid.Permutation(s.Rancher.Releases).Draw(draws, "releases")
	testkit.Equal(t, testkit.JSON(t, j.plan(s)), testkit.JSON(t, p))
}

func TestAMigrationKeepsTheFormOfItsFile(t *testing.T) {
	t.Parallel()
	clean := inTreeCluster("aws", "v1.24.17+rke2r1", true, kubeletLayouts[3])
	finish := func(t *testing.T, data string) *journey {
		j := newJourney(t, "aws", text(data))
		j.options.UpgradeTo = "1.25"
		for j.advance() {
		}
		return j
	}
	want := finish(t, clean)
	other := fmt.Sprintf(strings.Replace(journeyHead, "{name: shop}", "{name: shop, namespace: other}", 1), "v1.24.17+rke2r1") + "    machineGlobalConfig: {}\n"
	for name, form := range map[string]func(string) string{
		"CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":  func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return wide
		},
		"documents": func(s string) string { return "--- # né\n" + s + "...\n---\n---\n" + other },
		"List": func(s string) string {
			return "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.TrimSpace(s), "\n", "\n  ") + "\n"
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, string(finish(t, form(clean)).file.Data), form(string(want.file.Data)))
		})
	}
	t.Run("JSON", func(t *testing.T) {
		compact, err := yaml.YAMLToJSON([]byte(clean))
		testkit.NoError(t, err)
		for _, data := range []string{string(compact), strings.NewReplacer(`{"`, "{\n\t\"", `,"`, ",\n\t\"").Replace(string(compact))} {
			got := finish(t, data)
			testkit.Equal(t, got.world.Cluster, want.world.Cluster)
			testkit.JSON(t, jsonText(got.file.Data))
		}
	})
	for name, data := range map[string]string{
		"merge": strings.Replace(clean, "      kube-scheduler-arg:\n      - feature-gates=CSIMigrationAWS=false\n",
			"      <<: {kube-scheduler-arg: [feature-gates=CSIMigrationAWS=false]}\n", 1),
		"shared": strings.Replace(clean, "machineGlobalConfig:", "machineGlobalConfig: &all", 1) + "    chartValues: {mine: *all}\n",
	} {
		t.Run(name, func(t *testing.T) {
			j := newJourney(t, "aws", text(data))
			j.advanceTo("turn CSIMigrationAWS on")
			_, err := j.plan(j.observe()).EditFile(j.file)
			invalid(t, err, "test.yaml:1: the cluster is written in a way that cannot be edited safely")
		})
	}
}

// jsonText encodes only if it is JSON.
type jsonText []byte

func (j jsonText) MarshalJSON() ([]byte, error) { return j, nil }

func TestWhatStopsAMigration(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stage string
		spoil func(*journey, *rancherapi.CloudSnapshot)
		code  daytwo.Code
		says  string
	}{
		"the controller's rights": {"stop the in-tree", func(j *journey, _ *rancherapi.CloudSnapshot) {
			j.options.Allow[0].Object = "image-credential-provider"
		}, cloudprovider.CodeUnconfirmed, "ec2:DescribeInstances"},
		"the program on the image": {"stop the in-tree", func(j *journey, _ *rancherapi.CloudSnapshot) {
			j.options.Allow[0].Object = "cloud-controller-manager"
		}, cloudprovider.CodeUnconfirmed, "kind: CredentialProviderConfig"},
		"a driver of the user's own": {"install the CSI driver", func(j *journey, s *rancherapi.CloudSnapshot) {
			j.options.Allow, j.world.DriverByHand = nil, true
			*s = j.observe()
		}, cloudprovider.CodeUnconfirmed, "ebs.csi.aws.com/cluster=true"},
		"a release that Rancher lacks": {"upgrade the servers", func(_ *journey, s *rancherapi.CloudSnapshot) {
			s.Rancher.Releases = s.Rancher.Releases[:4]
		}, cloudprovider.CodeUnsupportedMigration, "Rancher lists no release of 1.25"},
		"a key that Rancher drops": {"make the provider external", func(_ *journey, s *rancherapi.CloudSnapshot) {
			delete(s.Rancher.Releases[0].AgentArgs, "disable-cloud-controller")
		}, rancherapi.CodeConfigDropped, "disable-cloud-controller"},
		"a node's own flag that the next version refuses": {"upgrade the servers", func(_ *journey, s *rancherapi.CloudSnapshot) {
			args := s.Downstream.Nodes[0].Annotations
			args["rke2.io/node-args"] = strings.Replace(args["rke2.io/node-args"], "]", `,"--kube-apiserver-arg","service-account-api-audiences=a"]`, 1)
		}, cloudprovider.CodeUnknownFlag, "On 1.25.16"},
		"one node": {"drain, turn", func(_ *journey, s *rancherapi.CloudSnapshot) {
			s.Rancher.Machines, s.Downstream.Nodes = s.Rancher.Machines[:1], s.Downstream.Nodes[:1]
		}, cloudprovider.CodeDrainRequired, "does not drain a cluster of one node"},
		"a hidden manifest": {"install the CSI driver", func(j *journey, s *rancherapi.CloudSnapshot) {
			s.Rancher.Clusters[0].Spec.RKEConfig.AdditionalManifest = "password: not-for-output"
			j.file.Data = append(j.file.Data, "    additionalManifest: (hidden)\n"...)
		}, rancherapi.CodeSecretMissing, "edits rkeConfig.additionalManifest"},
		"a pinned controller": {"update aws-cloud-controller-manager", func(j *journey, s *rancherapi.CloudSnapshot) {
			j.file.Data = []byte(strings.Replace(string(j.file.Data), "v1.26.14", "v1.26.1", 1))
			j.world.Cluster = j.declared().Clusters[0]
			*s = j.observe()
		}, cloudprovider.CodeStageUnfinished, "built for an earlier minor than 1.27"},
		"an imported cluster": {"install", func(_ *journey, s *rancherapi.CloudSnapshot) {
			s.Rancher.Clusters[0].Spec.RKEConfig = nil
		}, cloudprovider.CodeUnsupportedMigration, "has not provisioned"},
	} {
		t.Run(name, func(t *testing.T) {
			j := awsJourney(t)
			j.advanceTo(c.stage)
			s := j.observe()
			c.spoil(j, &s)
			p := j.plan(s)
			testkit.Equal(t, testkit.Codes(p.Plan, daytwo.Blocker), []daytwo.Code{c.code})
			testkit.Contains(t, p.String(), c.says)
			testkit.Lacks(t, p.String()+testkit.JSON(t, p)+fmt.Sprintf("%v %+v %#v", p, p, p), "not-for-output")
			testkit.Equal(t, p.Steps, []daytwo.Step{})
			testkit.Equal(t, p.Declaration, j.declared())
			_, err := p.EditFile(j.file)
			testkit.Equal(t, testkit.ErrorAs[*daytwo.BlockedError](t, err).Findings[0].Code, c.code)
		})
	}
}

func TestTheKubeletStageSaysWhatItsDrainsDo(t *testing.T) {
	t.Parallel()
	j := awsJourney(t)
	j.advanceTo("drain-and-configure")
	p := j.plan(j.observe())
	testkit.Equal(t, testkit.Codes(p.Plan, daytwo.Warning), []daytwo.Code{cloudprovider.CodeDrainRequired})
	testkit.Contains(t, p.Findings[0].Message, "emptyDir volumes will be lost", "The setting stays")

	j.file.Data = append(j.file.Data, "    upgradeStrategy: {controlPlaneDrainOptions: {enabled: true}, workerDrainOptions: {enabled: true, deleteEmptyDirData: true}}\n"...)
	j.world.Cluster = j.declared().Clusters[0]
	testkit.Equal(t, testkit.Codes(j.plan(j.observe()).Plan, daytwo.Warning), []daytwo.Code{rancherapi.CodeDrainStuck})
}

func TestANamesakeInAnotherNamespaceIsNotTheControllersConfig(t *testing.T) {
	t.Parallel()
	j := newJourney(t, "vsphere", text(inTreeCluster("vsphere", "v1.27.16+rke2r1", false,
		"      kubelet-arg: ['%[1]s', %[2]s]\n    additionalManifest: |\n      {apiVersion: v1, kind: ConfigMap, metadata: {name: cloud-config, namespace: shop}}\n")))
	j.world.DriverByHand, j.options.UpgradeTo, j.options.Finish = true, "1.27", true
	j.advanceTo("Component/cloud-controller-manager")
	testkit.Contains(t, j.plan(j.observe()).Stages[0].YAML(), "kind: ConfigMap")
}

func TestAChartUpdateKeepsTheUsersValues(t *testing.T) {
	t.Parallel()
	j := awsJourney(t)
	j.advanceTo("update aws-cloud-controller-manager")
	before := strings.Replace(string(j.file.Data), "hostNetworking: true", "hostNetworking: true # was v1.26.14\n          token: not-for-output", 1)
	j.file.Data = []byte(before)
	j.world.Cluster = j.declared().Clusters[0]
	j.options.Values = cloudprovider.Values{}
	p := j.plan(j.observe())
	testkit.Lacks(t, p.String()+testkit.JSON(t, p)+fmt.Sprintf("%#v", p), "not-for-output")
	j.advance()
	testkit.Equal(t, string(j.file.Data), strings.Replace(before, "tag: v1.26.14", "tag: v1.27.10", 1))
}

func TestK3sOnlyGetsItsUpgrades(t *testing.T) {
	t.Parallel()
	j := newJourney(t, "aws", text(fmt.Sprintf(journeyHead, "v1.30.14+k3s1")+"    machineGlobalConfig: {}\n"))
	s := j.observe()
	s.Rancher.Releases = []rancherapi.Release{{Version: "v1.31.9+k3s2"}, {Version: "v1.31.9+k3s1"}, {Version: "v1.31.10-rc1+k3s1"}, {Version: "v1.31.12+rke2r1"}}
	s.Downstream.Volumes, s.Downstream.StorageClasses = s.Downstream.Volumes[:0], s.Downstream.StorageClasses[:0]
	for i, node := range s.Downstream.Nodes {
		s.Downstream.Nodes[i].Spec.ProviderID, node.Annotations["k3s.io/node-args"] = "k3s://"+node.Name, node.Annotations["rke2.io/node-args"]
		delete(node.Annotations, "rke2.io/node-args")
	}
	for target, want := range map[string]string{"1.31": "", "v1.31.9+k3s1": "v1.31.9+k3s1"} {
		j.options.UpgradeTo = target
		p := j.plan(s)
		testkit.NoError(t, p.Err())
		testkit.Equal(t, len(p.Stages), 1)
		testkit.Equal(t, p.Declaration.Clusters[0].Spec.KubernetesVersion, cmp.Or(want, "v1.31.9+k3s2"))
	}
	j.options.Finish, j.options.UpgradeTo = true, "1.30"
	testkit.Contains(t, j.plan(s).String(), "UnsupportedMigration", "has no in-tree provider to move from")
}
