package rancherapi_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

func TestValidationOfANewCluster(t *testing.T) {
	const workersOnly = `rke: {machineSelectorConfig: [{machineLabelSelector: {matchLabels: {rke.cattle.io/rke-machine-pool-name: workers}}, config: `
	const repeated = `rke: {machineGlobalConfig: {kube-apiserver-arg: [v=1, v=2]}}`
	for want, edits := range map[string][]string{
		"": {
			``, `cluster: {metadata: {name: c-abc123}}`, repeated, workersOnly + `{selinux: true}}]}`,
			`rke: {machineGlobalConfig: {kube-apiserver-arg: [anonymous-auth=true], selinux: false, cni: cilium}}`,
			`rke: {dataDirectories: {systemAgent: /a, provisioning: /ab}}`, `workers: {machineConfigRef: {kind: amazonEC2config}}`,
		},
		"InvalidName!": {
			`cluster: {metadata: {name: a}}`, `cluster: {metadata: {name: c-abc12}}`, `cluster: {metadata: {name: local}}`,
			`cluster: {metadata: {name: Shop}}`, `cluster: {metadata: {name: a.b}}`, `cluster: {metadata: {name: ` + strings.Repeat("a", 64) + `}}`,
			`workers: {name: servers}`, `workers: {name: ""}`, `workers: {name: ` + strings.Repeat("a", 64) + `}`,
		},
		"InvalidValue!": {
			`spec: {kubernetesVersion: ""}`, `spec: {kubernetesVersion: v1.30.5}`, `spec: {kubernetesVersion: 1.30.5+rke2r1}`,
			`spec: {localClusterAuthEndpoint: {enabled: true, caCerts: x}}`, `cluster: {metadata: {labels: {a: b c}}}`,
			`spec: {agentEnvVars: [{name: NO_PROXY, value: "a, b"}]}`, `spec: {agentEnvVars: [{name: CATTLE_AGENT_VAR_DIR, value: /a}]}`,
			`spec: {webhookDeploymentCustomization: {podDisruptionBudget: {minAvailable: "1", maxUnavailable: "1"}}}`,
			`spec: {clusterAgentDeploymentCustomization: {schedulingCustomization: {priorityClass: {value: 2000000000}}}}`,
			`rke: {dataDirectories: {k8sDistro: data}}`, `rke: {dataDirectories: {k8sDistro: /a/$b}}`,
			`rke: {dataDirectories: {k8sDistro: /a, provisioning: /a/b}}`, `rke: {upgradeStrategy: {workerConcurrency: 0%}}`,
			`rke: {machineSelectorFiles: [{fileSources: [{secret: {name: a}, configMap: {name: b}}]}]}`,
			`rke: {machineSelectorConfig: [{machineLabelSelector: {matchExpressions: [{key: a, operator: Is}]}, config: {selinux: true}}]}`,
			`servers: {workerRole: true}, workers: {workerRole: false}`, `workers: {hostnameLengthLimit: 9}`, `servers: {machineOS: windows}`,
			`workers: {autoscalingMinSize: 1}`, `servers: {autoscalingMinSize: 0, autoscalingMaxSize: 3}`,
			`workers: {rollingUpdate: {maxSurge: "1"}}`, `workers: {taints: [{key: a, effect: Never}]}`,
			`workersConfig: {monitoring: "true"}`, `workersConfig: {securityGroup: a}`,
		},
		"UnknownField?":   {`workersConfig: {rootsize: "1"}`},
		"UnknownVersion?": {`spec: {kubernetesVersion: v1.30.99+rke2r1}, rke: {machineGlobalConfig: {selinux: true}}`},
		"ConfigDropped?": {`rke: {machineGlobalConfig: {data-dir: /data}}`, `rke: {machineGlobalConfig: {cluster-cidr: 10}}`,
			`rke: {machineGlobalConfig: {kubelet-arg: {max-pods: 200}}}`, workersOnly + `{tls-san: [a]}}]}`},
		"ConfigType": {`rke: {machineGlobalConfig: {disable: rke2-ingress-nginx}}`,
			`rke: {machineGlobalConfig: {selinux: enabled}}`},
		"RoleMissing?":      {`servers: {controlPlaneRole: false}`},
		"EvenEtcd":          {`servers: {quantity: 4}`},
		"CredentialMissing": {`spec: {cloudCredentialSecretName: ""}`},
		"CredentialMissing?": {`spec: {cloudCredentialSecretName: "cattle-global-data:cc-7"}`,
			`spec: {cloudCredentialSecretName: aws}`, `workers: {cloudCredentialSecretName: "cattle-global-data:cc-2"}`},
		"v2.12.1 ArgumentLost?":                     {repeated},
		"v2.8.5 UnsupportedField?":                  {`workers: {autoscalingMinSize: 1, autoscalingMaxSize: 2}`},
		"Imported? MachineConfigUnused":             {`spec: {rkeConfig: null}`},
		"MachineConfigMissing! MachineConfigUnused": {`workers: {machineConfigRef: {name: typo}}`},
	} {
		for _, edit := range edits {
			s, want := live(t, ""), want
			s.Clusters, s.MachineConfigs = []rancherapi.Cluster{}, nil
			if strings.HasPrefix(want, "v2.") {
				s.RancherVersion, want, _ = strings.Cut(want, " ")
			}
			if p := plan(t, s, declare(t, edit)); codes(p.Plan) != want {
				t.Errorf("%s: want %s, got\n%s", edit, cmp.Or(want, "nothing"), daytwo.Plan{Findings: p.Findings})
			}
		}
	}
}

func TestAConfigServesOneCluster(t *testing.T) {
	s := live(t, `workersConfig: {metadata: {ownerReferences: [{kind: Cluster, name: shop}]}}`)
	second := declare(t, `cluster: {metadata: {name: second}}`)
	testkit.Equal(t, codes(plan(t, s, second).Plan), "MachineConfigTaken!")
	second.Clusters = append(second.Clusters, declare(t, "").Clusters...)
	validation, err := rancherapi.Validate(second, rancherapi.ValidateOptions{Releases: s.Releases})
	testkit.NoError(t, err)
	testkit.Equal(t, codes(validation.Plan), "MachineConfigTaken!")
}

func TestRealReleaseMetadataJudgesKeys(t *testing.T) {
	s, err := rancherapi.DecodeSnapshot(text(base), testkit.File(t, testkit.Data(t, "rancherapi/release-rke2-v1.30.5.json")),
		testkit.File(t, testkit.Data(t, "rancherapi/release-k3s-v1.30.5.json")))
	testkit.NoError(t, err)
	judge := func(d rancherapi.Declaration) string {
		validation, err := rancherapi.Validate(d.WithEnv(strings.ToLower), rancherapi.ValidateOptions{Releases: s.Releases})
		testkit.NoError(t, err)
		return codes(validation.Plan)
	}
	for _, name := range []string{"custom-rke2", "custom-k3s", "amazonec2"} {
		d, err := rancherapi.DecodeDeclaration(testkit.File(t, "../examples/rancherapi/samples/"+name+".yaml"))
		testkit.NoError(t, err)
		testkit.Equal(t, judge(d), "")
	}
	testkit.Equal(t, judge(declare(t, `rke: {machineGlobalConfig: {control-plane-resource-requests: [etcd-cpu=1], cni: "multus,calico"}}`)), "")
	testkit.Equal(t, judge(declare(t, `rke: {machineGlobalConfig: {flannel-backend: host-gw}}`)), "ConfigDropped?") // only K3s has it
}

func TestCloudSettingsAreChecked(t *testing.T) {
	const gate = `rke: {machineGlobalConfig: {kubelet-arg: [feature-gates=CSIMigrationAWS=false]}}`
	p := plan(t, live(t, ""), declare(t, gate))
	testkit.Equal(t, testkit.Codes(p.Plan, daytwo.Blocker), []daytwo.Code{cloudprovider.CodeUnknownGate})
	testkit.Equal(t, p.Findings[0].Object, "Cluster/fleet-default/shop")
}

func TestConfigureCloudEditsOnceAndKeepsTheRest(t *testing.T) {
	const mine = "# mine\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"
	for _, cloud := range []cloudprovider.Cloud{cloudprovider.AWS, cloudprovider.VSphere} {
		c := declare(t, `rke: {machineGlobalConfig: {kubelet-arg: [max-pods=200]}, chartValues: {rancher-vsphere-cpi: {vCenter: {password: p}}}}`).Clusters[0]
		c.Spec.RKEConfig.AdditionalManifest = mine
		before := testkit.JSON(t, c)
		o := cloudprovider.SetupOptions{Cloud: cloud,
			Values: cloudprovider.Values{ClusterName: "shop", VCenter: "vc.example.com", Datacenter: "dc"}}
		once, first, err := rancherapi.ConfigureCloud(c, o)
		testkit.NoError(t, err)
		twice, second, err := rancherapi.ConfigureCloud(once, o)
		testkit.NoError(t, err)
		testkit.Equal(t, testkit.JSON(t, c), before)
		testkit.Equal(t, testkit.JSON(t, twice), testkit.JSON(t, once))
		testkit.Equal(t, []bool{len(first.Changes) > 0, len(second.Changes) > 0}, []bool{true, false})

		rke := tree.From(once.Spec.RKEConfig)
		testkit.Equal(t, tree.Get[string](rke, "machineGlobalConfig", "kubelet-arg", "[0]"), "max-pods=200")
		testkit.Equal(t, tree.Get[string](rke, "chartValues", "rancher-vsphere-cpi", "vCenter", "password"), "p")
		testkit.Equal(t, strings.HasPrefix(once.Spec.RKEConfig.AdditionalManifest, mine), true)
		for _, manifest := range first.Manifests {
			testkit.Equal(t, strings.Contains(once.Spec.RKEConfig.AdditionalManifest, manifest.YAML), manifest.ChartValues == "")
		}
		testkit.Equal(t, strings.Contains(testkit.JSON(t, rke["chartValues"]), "vc.example.com"), cloud == cloudprovider.VSphere)
	}
}

func TestAFieldThatIsNullInTheLiveConfigIsStillKnown(t *testing.T) {
	s := live(t, "")
	s.MachineConfigs[1].Fields["openPort"], s.MachineConfigs[1].Fields["ofANewerDriver"] = nil, nil
	for edits, want := range map[string]string{
		`workersConfig: {openPort: [], ofANewerDriver: []}`: "",
		`workersConfig: {openPort: "80"}`:                   "InvalidValue! ReplacesMachines?",
	} {
		testkit.Equal(t, codes(plan(t, s, declare(t, edits)).Plan), want)
	}
}
