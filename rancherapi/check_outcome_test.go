package rancherapi_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi"
)

func global(config string) string { return `rke: {machineGlobalConfig: {` + config + `}}` }

func selected(label, config string) string {
	return `machineSelectorConfig: [{machineLabelSelector: {matchLabels: {` + label + `}}, config: {` + config + `}}]`
}

const (
	onServers = `rke.cattle.io/control-plane-role: "true"`
	onWorkers = `rke.cattle.io/worker-role: "true"`
	noPools   = `servers: null, workers: null, `
	draining  = `upgradeStrategy: {controlPlaneDrainOptions: {enabled: true, deleteEmptyDirData: true},
		workerDrainOptions: {enabled: true, deleteEmptyDirData: true}}`
)

// loud leaves out what is merely worth knowing, and what follows from removing the pools.
func loud(p daytwo.Plan) string {
	p.Findings = slices.DeleteFunc(slices.Clone(p.Findings), func(f daytwo.Finding) bool {
		return f.Severity == daytwo.Info || f.Code == rancherapi.CodeMachineConfigUnused || f.Code == rancherapi.CodeInputUnknown && !f.Risk
	})
	return codes(p)
}

func TestWhatRancherAcceptsAndThenHangsOn(t *testing.T) {
	const (
		external     = `cloud-provider-name: external, disable-cloud-controller: true`
		ownHarvester = `cloud-provider-name: harvester, cloud-provider-config: a, disable: [harvester-cloud-provider]`
		outOfTree    = `[cloud-provider=external]`
		azure        = `cloud-provider-name: azure, kubelet-arg: ` + outOfTree + `, kube-controller-manager-arg: ` + outOfTree + `, kube-apiserver-arg: ` + outOfTree
	)
	with := func(config, rest string) string { return `rke: {machineGlobalConfig: {` + config + `}, ` + rest + `}` }
	k3s := `spec: {kubernetesVersion: v1.30.5+k3s1}, `
	for want, edits := range map[string][]string{
		"": {
			`workers: {labels: {node.kubernetes.io/pool: a, topology.kubernetes.io/zone: a, notkubernetes.io/a: b, kubernetes.io: c}}`,
			global(`profile: cis, cni: [multus, cilium]`), global(`profile: null, docker: false, secrets-encryption: true`),
			with(external, `additionalManifest: "chart: openstack-cloud-controller-manager"`),
			with(external, `machineSelectorFiles: [{fileSources: [{secret: {name: a, items: [{key: a, path: /var/lib/rancher/rke2/server/manifests/a.yaml}]}}]}]`),
			global(`cloud-provider-name: harvester, cloud-provider-config: "secret://a:b"`),
			global(`cloud-provider-name: harvester`) + `, serversConfig: {userdata: "write_files: [{path: /etc/kubernetes/cloud-config}]"}`,
			with(`cloud-provider-name: rancher-vsphere`, `chartValues: {rancher-vsphere-cpi: {vCenter: {host: a}}}`),
			with(`cni: cilium, disable-kube-proxy: true`, `chartValues: {rke2-cilium: {kubeProxyReplacement: strict, k8sServiceHost: a}}`),
			with(`disable-kube-proxy: true`, `chartValues: {rke2-calico: {installation: {calicoNetwork: {linuxDataplane: BPF}}}}`),
			with(`cni: none`, `additionalManifest: "chart: cilium"`), `rke: {` + draining + `}`,
			`rke: {etcd: {s3: {endpoint: "minio.example.com:9000", bucket: a}}}`,
			`rke: {additionalManifest: "a: ${HOME}", chartValues: {a: {format: "$host ${status}"}}, registries: {mirrors: {a: {rewrite: {b: "${REST}"}}}}}`,
			`spec: {cloudCredentialSecretName: ""}, serversConfig: {secretKey: a}, workersConfig: {secretKey: a}`,
			`workersConfig: {userdata: "echo ${HOME}"}`, `rke: {` + selected(`tier: web`, `selinux: true`) + `}`,
			`rke: {` + selected(`cluster.x-k8s.io/deployment-name: shop-workers`, `selinux: true`) + `}`,
			noPools + `rke: {` + selected(`gpu: "yes"`, `selinux: true`) + `}`,
			with(`cni: canal`, selected(onWorkers, `cni: canal`)),
			`rke: {registries: {mirrors: {docker.io: {endpoint: ["https://a"]}}}}`,
			with(ownHarvester, `additionalManifest: "chart: harvester-cloud-provider"`), with(azure, `additionalManifest: "chart: cloud-provider-azure"`),
		},
		"InvalidValue!": {
			`workers: {labels: {node-role.kubernetes.io/worker: ""}}`, `workers: {labels: {a.k8s.io/b: c}}`,
			`workers: {labels: {node-restriction.kubernetes.io/a: b}}`, global(`kubelet-arg: ["--node-labels=a=b,kubernetes.io/role=c"]`),
			global(`cloud-provider-name: harvester, cloud-provider-config: "secret://a/b"`),
		},
		"InvalidValue?": {`workers: {controlPlaneRole: true}, rke: {` + selected(`tier: web`, `cluster-cidr: 10.1.0.0/16`) + `}`},
		"InvalidValue": {
			`rke: {etcd: {s3: {endpoint: "https://minio.example.com", bucket: a}}}`, `rke: {etcd: {s3: {endpoint: minio.example.com/a, bucket: a}}}`,
			`rke: {etcd: {s3: {bucket: "s3://a"}}}`, `rke: {etcd: {s3: {endpoint: a}}}`, global(`system-default-registry: "https://a"`),
			`spec: {localClusterAuthEndpoint: {enabled: true, fqdn: "https://a"}}`,
			`rke: {registries: {mirrors: {"https://docker.io": {endpoint: [a]}}}}`, `rke: {registries: {configs: {"https://a": {insecureSkipVerify: true}}}}`,
			with(`cloud-provider-name: rancher-vsphere`, `chartValues: {rancher-vsphere-cpi: {vCenter: {host: "https://a"}}}`),
		},
		"SettingRefused!": {
			global(`profile: cis-1.23`), global(`profile: cis-1.6`), global(`profile: etcd`), k3s + global(`flannel-backend: ipsec`),
			with(`profile: cis`, `machineSelectorConfig: [{config: {protect-kernel-defaults: false}}]`),
			noPools + `rke: {` + selected(`gpu: "yes"`, `profile: cis-1.6`) + `}`,
		},
		"SettingRefused?": {global(`cni: weave`), global(`cni: multus`)},
		"ProviderIncomplete": {
			global(external), global(azure), global(`cloud-provider-name: harvester`), global(`cloud-provider-name: rancher-vsphere`),
			k3s + global(`disable-cloud-controller: true, kubelet-arg: [cloud-provider=external]`),
			global(`cloud-provider-name: harvester`) + `, serversConfig: {userdata: "#cloud-config"}`,
		},
		"NothingReplaces": {
			global(`disable-kube-proxy: true`), k3s + global(`disable-kube-proxy: true`), global(`cni: none`), k3s + global(`flannel-backend: none`),
			global(`cni: canal, disable: [rke2-canal]`), global(`disable: [rke2-coredns]`), global(ownHarvester),
			with(`cni: cilium, disable-kube-proxy: true`, `chartValues: {rke2-cilium: {kubeProxyReplacement: true}}`),
		},
		"ProbeNeverPasses?": {global(`disable-scheduler: true`)},
		"ProbeNeverPasses":  {`rke: {` + selected(onServers, `cni: cilium`) + `}`},
		"DrainStuck": {
			`rke: {upgradeStrategy: {workerDrainOptions: {enabled: true}}}`,
			`rke: {upgradeStrategy: {controlPlaneDrainOptions: {enabled: true, deleteEmptyDirData: true, ignoreDaemonSets: false}}}`,
		},
		"VariableNotExpanded": {
			`rke: {chartValues: {a: {b: "${address}"}}}`, global(`tls-san: ["api.${DOMAIN}"]`), `workersConfig: {ami: $AMI_ID}`,
			`spec: {agentEnvVars: [{name: A, value: "${B:-c}"}]}`,
		},
		"SelectsNothing": {
			`rke: {` + selected(`node-role.kubernetes.io/etcd: "true"`, `selinux: true`) + `}`, `rke: {` + selected(`tier: db`, `selinux: true`) + `}`,
			`rke: {` + selected(`rke.cattle.io/worker-role: "yes"`, `selinux: true`) + `}`,
			noPools + `rke: {` + selected(`rke.cattle.io/controlplane-role: "true"`, `selinux: true`) + `}`,
			noPools + `rke: {` + selected(`kubernetes.io/hostname: a`, `selinux: true`) + `}`,
			`rke: {machineSelectorFiles: [{machineLabelSelector: {matchLabels: {a: b}}, fileSources: [{secret: {name: a}}]}]}`,
		},
		"ConfigDropped": {global(`write-kubeconfig-mode: 384`), global(`etcd-snapshot-retention: 9`), global(`node-label: [a=b]`)},
	} {
		for _, edit := range edits {
			s := live(t, "")
			s.Clusters, s.MachineConfigs = []rancherapi.Cluster{}, nil
			if p := plan(t, s, declare(t, edit)); loud(p.Plan) != want {
				t.Errorf("%s: want %s, got\n%s", edit, cmp.Or(want, "nothing"), daytwo.Plan{Findings: p.Findings})
			}
		}
	}
}

func TestADroppedNumberIsToBeQuotedUnlessItHasAFieldOfItsOwn(t *testing.T) {
	for config, want := range map[string]string{
		`write-kubeconfig-mode: 644`: "in quotes",
		`etcd-snapshot-retention: 9`: "etcd.snapshotRetention",
	} {
		s := live(t, "")
		s.Releases = nil
		testkit.Contains(t, plan(t, s, declare(t, global(config))).String(), want)
	}
}

func TestTheStepBetweenTwoConfigs(t *testing.T) {
	at := func(version, config, rest string) string {
		return `spec: {kubernetesVersion: v` + version + `+rke2r1}, serversConfig: {iamInstanceProfile: a}, rke: {machineGlobalConfig: {` + config + `}, ` + rest + `}`
	}
	now := func(config, rest string) string { return at("1.30.5", config, rest) }
	const (
		aws        = `cloud-provider-name: aws, `
		external   = `cloud-provider-name: external, disable-cloud-controller: true`
		controller = `additionalManifest: "chart: aws-cloud-controller-manager"`
		off        = `[feature-gates=CSIMigrationAWS=false]`
		inTree     = aws + `kubelet-arg: ` + off + `, kube-controller-manager-arg: ` + off + `, kube-scheduler-arg: ` + off
		plugin     = `kube-apiserver-arg: [enable-admission-plugins=PodSecurityPolicy]`
		badDrain   = `upgradeStrategy: {workerDrainOptions: {enabled: true}}`
	)
	for name, test := range map[string]struct {
		from, to, want string
		restarts       bool
	}{
		"a CNI in a selector":             {now(`cni: canal`, ``), now(`cni: canal`, selected(onServers, `cni: cilium`)), "ChangesNetwork?", true},
		"a range in a selector":           {now(``, selected(onServers, `service-cidr: 10.1.0.0/16`)), now(``, ``), "ChangesNetwork?", true},
		"a range in a flag":               {now(``, ``), now(`kube-apiserver-arg: [service-cluster-ip-range=10.1.0.0/16]`, ``), "ChangesNetwork?", true},
		"another DNS address":             {now(``, ``), now(`cluster-dns: 10.43.0.53`, ``), "ChangesNetwork?", true},
		"the defaults, spelt out":         {now(``, ``), now(`cluster-dns: 10.43.0.10, cluster-cidr: 10.42.0.0/16`, ``), "", true},
		"a value moves":                   {now(``, selected(onServers, `cni: canal`)), now(`cni: canal`, ``), "", false},
		"a value moves, and reaches more": {now(``, selected(onServers, `selinux: true`)), now(`selinux: true`, ``), "", true},
		"in-tree to external":             {at("1.22.17", aws, ``), at("1.22.17", external, controller), "MigrationNeeded?", true},
		"a migration's first half": {at("1.26.9", aws, ``), at("1.26.9", aws+`kube-controller-manager-arg: [cloud-provider=external]`, ``),
			"DriverRequired ProviderSkew", true},
		"a migration's second half": {at("1.26.9", aws+`kube-controller-manager-arg: [cloud-provider=external]`, ``), at("1.26.9", external, controller),
			"", true},
		"embedded to external":                  {now(``, ``), now(external, controller), "WrongProviderID?", true},
		"external to embedded":                  {now(external, controller), now(``, ``), "MigrationNeeded?", true},
		"to CSI, undrained":                     {at("1.24.17", inTree, ``), at("1.24.17", aws, ``), "DrainRequired? DriverRequired", true},
		"from CSI, undrained":                   {at("1.24.17", aws, ``), at("1.24.17", inTree, ``), "DrainRequired?", true},
		"to CSI, drained":                       {at("1.24.17", inTree, ``), at("1.24.17", aws, draining), "DriverRequired", true},
		"to CSI by a new default":               {at("1.22.17", aws, ``), at("1.23.17", aws, ``), "DrainRequired? DriverRequired UpgradeUnprotected", true},
		"a profile that goes":                   {at("1.29.9", `profile: cis-1.23`, draining), now(`profile: cis-1.23`, draining), "SettingRefused!", true},
		"an upgrade without snapshots":          {at("1.29.9", ``, `etcd: {disableSnapshots: true}`), now(``, `etcd: {disableSnapshots: true}, `+draining), "UpgradeUnprotected", true},
		"a plugin that goes":                    {at("1.24.17", plugin, draining), at("1.25.16", plugin, draining), "UnknownAdmissionPlugin!", true},
		"a patch without a drain":               {at("1.30.4", ``, ``), now(``, ``), "", true},
		"it runs without a declared controller": {now(external, ``), now(external+`, selinux: true`, ``), "", true},
		"a drain that nothing sets off":         {now(``, badDrain), now(``, badDrain+`, chartValues: {a: {}}`), "", false},
		"a drain that a restart sets off":       {now(``, badDrain), now(`selinux: true`, badDrain), "DrainStuck", true},
	} {
		t.Run(name, func(t *testing.T) {
			s, d := live(t, test.from), declare(t, test.to)
			s.Clusters[0].Status.Ready, s.Releases[0].Version = true, d.Clusters[0].Spec.KubernetesVersion
			p := plan(t, s, d)
			restarts := p.Steps[0].Disruption == daytwo.Restart || p.Steps[0].Disruption == daytwo.Eviction
			if loud(p.Plan) != test.want || restarts != test.restarts {
				t.Errorf("want %q and restarts: %t, got\n%s", test.want, test.restarts, p)
			}
		})
	}
}

func TestLabelsAndTaintsInTheNodeConfigAreLostWhateverTheRelease(t *testing.T) {
	for key, want := range map[string]string{"node-label": "ConfigDropped", "node-taint": "ConfigDropped?"} {
		s := live(t, "")
		s.Releases = nil
		testkit.Equal(t, loud(plan(t, s, declare(t, global(key+`: ["a=b"]`))).Plan), want)
	}
}

func TestAMovedValueRestartsUnlessEveryMachineIsKnownToKeepIt(t *testing.T) {
	s := live(t, `rke: {`+selected(`cattle.io/os: linux`, `selinux: true`)+`}`)
	disruption := func() daytwo.Disruption { return plan(t, s, declare(t, global(`selinux: true`))).Steps[0].Disruption }
	testkit.Equal(t, disruption(), daytwo.NoDisruption)
	s.Machines = []rancherapi.Machine{machine("custom-1", "", "Running", "worker")}
	s.Machines[0].Labels["cattle.io/os"] = "windows"
	testkit.Equal(t, disruption(), daytwo.Restart)
	s.Machines = nil
	testkit.Equal(t, disruption(), daytwo.Restart)
}

// However a value is spread over the layers, the verdict is that of the last entry that reaches the servers.
func TestTheNetworkIsJudgedByWhatTheServersGet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (edits, effective string) {
			ranges := rapid.SampledFrom([]string{"10.42.0.0/16", "10.1.0.0/16"})
			effective = ranges.Draw(t, "global")
			edits = `rke: {machineGlobalConfig: {cluster-cidr: ` + effective + `}, machineSelectorConfig: [`
			for _, label := range rapid.SliceOfN(rapid.SampledFrom([]string{"", onServers, onWorkers, "a: b"}), 0, 3).Draw(t, "selectors") {
				value := ranges.Draw(t, "value")
				if edits += `{machineLabelSelector: {matchLabels: {` + label + `}}, config: {cluster-cidr: ` + value + `}},`; label == "" || label == onServers {
					effective = value
				}
			}
			return edits + "]}", effective
		}
		from, was := draw()
		to, now := draw()
		testkit.Equal(t, strings.Contains(codes(plan(t, live(t, from), declare(t, to)).Plan), "ChangesNetwork?"), was != now)
	})
}

func TestTheS3EndpointMayComeFromTheCredential(t *testing.T) {
	s := live(t, "")
	s.Credentials = append(s.Credentials, rancherapi.CloudCredential{ID: "cattle-global-data:cc-3", Driver: "s3",
		Fields: map[string]string{"defaultEndpoint": "https://minio.example.com", "defaultBucket": "a"}})
	for endpoint, want := range map[string]string{`""`: "InvalidValue", "minio.example.com": ""} {
		d := declare(t, `rke: {etcd: {s3: {cloudCredentialName: "cattle-global-data:cc-3", endpoint: `+endpoint+`}}}`)
		testkit.Equal(t, loud(plan(t, s, d).Plan), want)
	}
}

func TestNamedObjectsMustExistAndBeMeantForTheCluster(t *testing.T) {
	const file = `rke: {machineSelectorFiles: [{fileSources: [{%s: {name: %s}}]}]}`
	secret := func(name string, kind corev1.SecretType, authorized rancherapi.Authorized) rancherapi.NamedObject {
		return rancherapi.NamedObject{Kind: "Secret", Namespace: "fleet-default", Name: name, Type: kind, Authorized: authorized}
	}
	provider := func(name string) string {
		return global(`cloud-provider-name: harvester, cloud-provider-config: "secret://fleet-default:` + name + `"`)
	}
	for edits, want := range map[string]string{
		fmt.Sprintf(file, "secret", "files"):                                 "",
		fmt.Sprintf(file, "secret", "spaced"):                                "ObjectUnusable?",
		fmt.Sprintf(file, "secret", "provider"):                              "ObjectUnusable?",
		fmt.Sprintf(file, "configMap", "files"):                              "ObjectMissing?",
		provider("provider"):                                                 "",
		provider("files"):                                                    "ObjectUnusable?",
		`rke: {registries: {configs: {a: {tlsSecretName: files}}}}`:          "",
		`rke: {registries: {configs: {a: {authConfigSecretName: files}}}}`:   "ObjectUnusable?",
		`spec: {cloudCredentialSecretName: files}`:                           "",
		`spec: {cloudCredentialSecretName: typo}`:                            "ObjectMissing?",
		`spec: {defaultPodSecurityAdmissionConfigurationTemplateName: typo}`: "ObjectMissing?",
	} {
		judge := func(stored bool, change func(*rancherapi.Snapshot)) string {
			s := live(t, edits)
			s.ConfigMaps, s.PodSecurityTemplates = []rancherapi.NamedObject{}, []rancherapi.NamedObject{}
			s.Secrets = []rancherapi.NamedObject{secret("files", corev1.SecretTypeTLS, rancherapi.Authorized{Files: "a,shop"}),
				secret("spaced", "", rancherapi.Authorized{Files: "a, shop"}), secret("provider", "", rancherapi.Authorized{ProviderConfig: "shop"})}
			if change(&s); !stored {
				s.Clusters = []rancherapi.Cluster{}
			}
			return loud(plan(t, s, declare(t, edits)).Plan)
		}
		read := func(*rancherapi.Snapshot) {}
		denied := func(s *rancherapi.Snapshot) {
			s.Secrets, s.ConfigMaps, s.PodSecurityTemplates = nil, nil, nil
			s.Unread = rancherapi.ReadErrors{Secrets: "403", ConfigMaps: "403", PodSecurityTemplates: "403"}
		}
		testkit.Equal(t, []string{edits, judge(false, read), judge(true, read), judge(false, denied), judge(true, denied)},
			[]string{edits, want, strings.TrimSuffix(want, "?"), "InputUnknown?", ""})
	}
}

func TestOtherKindsAreListedAndLeftAlone(t *testing.T) {
	const others = `---
{apiVersion: v1, kind: Secret, metadata: {name: audit, annotations: {rke.cattle.io/object-authorized-for-clusters: %s}}, stringData: {a: hunter2}}
---
{apiVersion: management.cattle.io/v3, kind: ManagedChart, metadata: {generateName: logs-}, spec: {chart: a}}
`
	cluster := strings.Replace(base, "    machinePools:", `    controlPlaneConfig: {cni: calico}
    machineSelectorFiles: [{fileSources: [{secret: {name: audit}}]}]
    machinePools:`, 1)
	for authorized, want := range map[string]string{"shop": "LeftAlone", "other": "ObjectUnusable? LeftAlone"} {
		d, err := rancherapi.DecodeDeclaration(text(cluster + fmt.Sprintf(others, authorized)))
		testkit.NoError(t, err)
		s := live(t, "")
		p := plan(t, s, d)
		testkit.Equal(t, []any{codes(p.Plan), len(p.Steps), strings.Contains(testkit.JSON(t, []any{d, p}), "hunter2")}, []any{want, 1, false})
		s.Secrets = []rancherapi.NamedObject{}
		testkit.Equal(t, strings.Contains(codes(plan(t, s, d).Plan), "ObjectMissing "), true)
	}
	for file, want := range map[string]string{
		fmt.Sprintf(others, "shop"):                                                            "only objects such as Secret/fleet-default/audit",
		strings.Replace(base, "kind: Cluster", "kind: Clutser", 1):                             "Clutser",
		strings.Replace(base, "provisioning.cattle", "provisoning.cattle", 1):                  "provisoning",
		strings.Replace(base, "rke-machine-config.cattle", "machine-config.cattle", 1):         "cannot declare",
		strings.Replace(cluster, "cni: calico", "cni: cilium", 1):                              "controlPlaneConfig",
		strings.Replace(credential, "Credential", "Credental", 1) + "{s3credentialConfig: {}}": "CloudCredental",
	} {
		_, err := rancherapi.DecodeDeclaration(text(file))
		invalid(t, err, want)
	}
}
