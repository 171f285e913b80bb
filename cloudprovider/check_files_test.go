package cloudprovider

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/testkit"
)

// sample returns a file of testdata/manifests, with each old text replaced by the new one after it.
func sample(t *testing.T, name string, oldNew ...string) daytwo.File {
	t.Helper()
	text := string(testkit.File(t, "testdata/manifests/"+name+".yaml").Data)
	for pair := range slices.Chunk(oldNew, 2) {
		testkit.Contains(t, text, pair[0])
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return daytwo.File{Name: name + ".yaml", Data: []byte(text)}
}

func checkFiles(t *testing.T, o CheckOptions, from ...daytwo.File) Diagnosis {
	t.Helper()
	d, err := CheckFiles(from, o)
	testkit.NoError(t, err)
	return testkit.ViaJSON(t, d)
}

// Each sample is healthy up to 1.30. A slot is a name in it, which is then swapped for one that 1.30 has lost.
func TestEveryPlaceOfEveryReader(t *testing.T) {
	lost := map[string]string{
		"max-pods": "azure-container-registry-config", "GracefulNodeShutdown": "SeccompDefault", "SidecarContainers": "SeccompDefault",
		"NodeRestriction": "SecurityContextDeny", "node-monitor-grace-period": "volume-host-cidr-denylist", "image-gc-high-threshold": "azure-container-registry-config",
	}
	for name, slots := range map[string]map[string]string{
		"kubeadm": {
			"max-pods": "nodeRegistration.kubeletExtraArgs of InitConfiguration (kubeadm.yaml:1)", "image-gc-high-threshold": "of JoinConfiguration",
			"NodeRestriction": "apiServer.extraArgs of ClusterConfiguration", "GracefulNodeShutdown": "featureGates of KubeletConfiguration",
			"SidecarContainers": "featureGates of KubeProxyConfiguration",
		},
		"static-pods": {"NodeRestriction": "the command of Pod kube-apiserver", "SidecarContainers": "the command of Pod kube-scheduler"},
		"cluster-api": {
			"NodeRestriction": "spec.kubeadmConfigSpec.clusterConfiguration.apiServer.extraArgs of KubeadmControlPlane $(CLUSTER_NAME)-servers",
			"max-pods":        "spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs of KubeadmConfigTemplate $(CLUSTER_NAME)-workers",
		},
		"cluster-class": {
			"NodeRestriction": "KubeadmControlPlaneTemplate servers", "max-pods": "KubeadmConfigTemplate workers",
			"SidecarContainers": "the ClusterClass's patch gates",
		},
		"cluster-api-rke2": {
			"NodeRestriction": "spec.serverConfig.kubeAPIServer.extraArgs of RKE2ControlPlane servers",
			"max-pods":        "spec.template.spec.agentConfig.kubelet.extraArgs of RKE2ConfigTemplate workers",
		},
		"kubeadm-dump": {
			"NodeRestriction": "/etc/kubernetes/manifests/kube-apiserver.yaml on the node", "SidecarContainers": "scheduler.extraArgs of the ConfigMap kube-system/kubeadm-config",
			"GracefulNodeShutdown": "featureGates of the ConfigMap kube-system/kubelet-config",
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := CheckOptions{UpgradeTo: "1.30"}
			healthy := checkFiles(t, o, sample(t, name))
			expect(t, healthy.Plan, daytwo.Blocker)
			expect(t, checkFiles(t, CheckOptions{}, sample(t, name)).Plan, daytwo.Warning)
			testkit.Lacks(t, testkit.JSON(t, healthy), "hunter2")

			saved := sample(t, name)
			saved.Data = []byte("\ufeff" + strings.ReplaceAll(string(saved.Data), "\n", "\r\n"))
			testkit.Equal(t, checkFiles(t, o, saved), healthy)
			saved.Data = regexp.MustCompile(`(?m)^kind: \w+`).ReplaceAllFunc(saved.Data, bytes.ToLower)
			testkit.Equal(t, checkFiles(t, o, saved).Effective, healthy.Effective)

			for slot, place := range slots {
				d := checkFiles(t, o, sample(t, name, slot, lost[slot]))
				testkit.ErrorIs(t, d.Err(), daytwo.ErrBlocked, lost[slot])
				testkit.Contains(t, d.Findings[0].Fix, place)
			}
		})
	}
}

func TestAVersionWithoutASuffixIsNotRKE2(t *testing.T) {
	d := checkFiles(t, CheckOptions{}, sample(t, "kubeadm-dump"))
	testkit.Equal(t, d.Effective[0].Version, "v1.28.15")
	testkit.Lacks(t, d.String(), "RKE2", "node-args", "kubelet-arg")
	testkit.Contains(t, d.String(), "Not checked: the flags of kubelet", "kubeadm-flags.env")
	testkit.Equal(t, setUp(t, Config{Version: "1.30", Layers: []Layer{{Name: "/etc/rancher/k3s/config.yaml"}}}, SetupOptions{Cloud: AWS}).Version, "1.30+k3s")
}

func TestVariablesAreUnknownValues(t *testing.T) {
	open := sample(t, "cluster-api", "version: v1.28.15", "version: ${KUBERNETES_VERSION}", "version: v1.28.15", "version: '${KUBERNETES_VERSION}'",
		"max-pods", "azure-container-registry-config")
	d := checkFiles(t, CheckOptions{}, open)
	expect(t, d.Plan, daytwo.Blocker)
	expect(t, d.Plan, daytwo.Warning, "InputUnknown Input/version")
	testkit.Contains(t, checkFiles(t, CheckOptions{Version: "1.29"}, open).String(), "A template variable is used in feature-gates of kube-controller-manager")
	for _, o := range []CheckOptions{{Version: "1.30"}, {UpgradeTo: "1.30"}, {Version: "1.28", UpgradeTo: "1.30"}} {
		expect(t, checkFiles(t, o, open).Plan, daytwo.Blocker, "UnknownFlag Flag/kubelet/azure-container-registry-config")
	}
	open.Data = bytes.Replace(open.Data, []byte("azure-container-registry-config"), []byte("maxpods"), 1)
	expect(t, checkFiles(t, CheckOptions{}, open).Plan, daytwo.Blocker, "UnknownFlag Flag/kubelet/maxpods")
}

func TestWhatWasNotReadIsListedWithItsCommand(t *testing.T) {
	for says, file := range map[string]daytwo.File{
		"kubectl get kubeadmconfigtemplate gone -n shop": sample(t, "cluster-class", "KubeadmConfigTemplate, name: workers", "KubeadmConfigTemplate, name: gone"),
		"the ClusterClass's patch optional: it depends":  sample(t, "cluster-class"),
		"the flags of kube-controller-manager: add the":  sample(t, "static-pods"),
		"kubectl get pods,configmaps -n kube-system":     sample(t, "kubeadm-dump", "name: kubeadm-config", "name: other"),
	} {
		testkit.Contains(t, checkFiles(t, CheckOptions{}, file).String(), says)
	}
}

func TestGatesAndFlagsThatNoTableCoversAreListed(t *testing.T) {
	const gates, proxy = "featureGates: {EtcdLearnerMode: true}", "\n---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-proxy, namespace: kube-system}}\n"
	for says, file := range map[string]daytwo.File{
		"featureGates in ClusterConfiguration (kubeadm.yaml:13) (EtcdLearnerMode)":   sample(t, "kubeadm", "apiServer:", gates+"\napiServer:"),
		"featureGates in the ConfigMap kube-system/kubeadm-config (EtcdLearnerMode)": sample(t, "kubeadm-dump", "apiServer:", gates+"\n    apiServer:"),
		"featureGates in KubeadmControlPlane":                                        sample(t, "cluster-api", "clusterConfiguration:", "clusterConfiguration:\n      "+gates),
		"the flags in DaemonSet/kube-system/kube-proxy":                              sample(t, "kubeadm-dump", "\n---\n", proxy+"---\n"),
	} {
		testkit.Contains(t, checkFiles(t, CheckOptions{}, file).String(), says)
	}
	plain := checkFiles(t, CheckOptions{}, sample(t, "kubeadm-dump")).String()
	testkit.Lacks(t, plain, "kubeadm's own", "DaemonSet/")
	testkit.Equal(t, strings.Count(plain, dumpCommand), 1) // it lacks five kinds
}

func TestManifestsThatKubeadmWouldRefuse(t *testing.T) {
	for says, file := range map[string]daytwo.File{
		"is a list of items":        sample(t, "kubeadm", "v1beta3", "v1beta4"),
		"without quotes":            sample(t, "kubeadm", "GracefulNodeShutdown: true", "GracefulNodeShutdown: 'true'"),
		"put it in quotes":          sample(t, "kubeadm", "v1.28.15", "1.30"),
		`"extraArg" is no field`:    sample(t, "kubeadm", "  extraArgs:", "  extraArg:"),
		`"cloud-provider" is no`:    sample(t, "kubeadm", "\napiServer:\n", "\napiServer:\n  cloud-provider: aws\n"),
		"no Node in config.yaml,":   files("{apiVersion: v1, kind: Namespace, metadata: {name: a}}")[0],
		"RKE2 writes this manifest": sample(t, "static-pods", "kube-apiserver:v1.28.15", "hardened-kubernetes:v1.28.15-rke2r1-build1"),
	} {
		_, err := CheckFiles([]daytwo.File{file}, CheckOptions{})
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, says, file.Name)
	}
}

func TestKubeadmRewritesItsManifestsOnAnUpgrade(t *testing.T) {
	pods := sample(t, "static-pods", "v1.28.15", "v1.22.17", "v1.28.15", "v1.22.17", "--feature-gates SidecarContainers=true", "--port=0")
	expect(t, checkFiles(t, CheckOptions{UpgradeTo: "1.25"}, pods).Plan, daytwo.Blocker)

	// The flag was taken out of the manifest by hand, and comes back from the ConfigMap.
	dump := sample(t, "kubeadm-dump", "{audit-log-maxage: '30'", "{cloud-provider: external")
	testkit.Equal(t, args(checkFiles(t, CheckOptions{}, dump), 0, release.APIServer), "")
	expect(t, checkFiles(t, CheckOptions{UpgradeTo: "1.33"}, dump).Plan, daytwo.Blocker, "UnknownFlag Flag/kube-apiserver/cloud-provider")
}

func TestAClosedPortThatTheUserStoredComesBack(t *testing.T) {
	dump := sample(t, "kubeadm-dump", "--secure-port=6443", "--insecure-port=0", "{audit-log-maxage: '30'", "{insecure-port: '0'")
	dump.Data = bytes.ReplaceAll(dump.Data, []byte("v1.28.15"), []byte("v1.23.17"))
	testkit.Contains(t, checkFiles(t, CheckOptions{UpgradeTo: "1.24"}, dump).String(), "On 1.24: kube-apiserver does not start: unknown flag: --insecure-port")
}

func TestKubeadmsConfigMapsAreReadWithoutNodes(t *testing.T) {
	stored := func(name, gate string) daytwo.File {
		return daytwo.File{Name: name + ".yaml", Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: " + name +
			"}, data: {kubelet: '{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, featureGates: {" + gate + ": true}}'}}")}
	}
	d := checkFiles(t, CheckOptions{UpgradeTo: "1.30"}, sample(t, "static-pods"),
		stored("kubelet-config-1.22", "DynamicKubeletConfig"), stored("kubelet-config", "SeccompDefault"))
	expect(t, d.Plan, daytwo.Blocker, "UnknownGate FeatureGate/kubelet/SeccompDefault")
	testkit.Contains(t, d.Findings[0].Fix, "in the ConfigMap kube-system/kubelet-config")
}

func TestGatesInTheFilesOfClusterAPI(t *testing.T) {
	with := func(indent, group, kind string) string {
		return indent + "files: [{path: /run.sh, content: 'a: b: c'}, {path: /etc/gates.yaml, content: '{apiVersion: " + group +
			".config.k8s.io/v1, kind: " + kind + ", featureGates: {SeccompDefault: true}}'}]\n"
	}
	const servers, workers = "    clusterConfiguration:", "      joinConfiguration:"
	for _, tt := range []struct{ before, files, component string }{
		{workers, with("      ", "kubelet", "KubeletConfiguration"), "kubelet"},
		{servers, with("    ", "kubelet", "KubeletConfiguration"), "kubelet"},
		{servers, with("    ", "kubeproxy", "KubeProxyConfiguration"), "kube-proxy"},
	} {
		file := sample(t, "cluster-api", tt.before, tt.files+tt.before)
		expect(t, checkFiles(t, CheckOptions{}, file).Plan, daytwo.Blocker)
		d := checkFiles(t, CheckOptions{UpgradeTo: "1.30"}, file)
		expect(t, d.Plan, daytwo.Blocker, "UnknownGate FeatureGate/"+tt.component+"/SeccompDefault")
		testkit.Contains(t, d.Findings[0].Fix, "featureGates of /etc/gates.yaml in spec.")
	}
}

func TestTheNewestMinorIsTheTables(t *testing.T) {
	testkit.Equal(t, release.NewestMinor, release.NewestInTable())
}

func TestAKubeadmSnapshotHoldsNoSecretAndIsNotMigrated(t *testing.T) {
	s, err := DecodeSnapshot(sample(t, "kubeadm-dump"))
	testkit.NoError(t, err)
	testkit.Lacks(t, testkit.JSON(t, s), "hunter2")
	testkit.Contains(t, testkit.JSON(t, s), "audit-log-maxage", "--secure-port=6443")
	testkit.Equal(t, diagnose(t, testkit.ViaJSON(t, s), CheckOptions{}), checkFiles(t, CheckOptions{}, sample(t, "kubeadm-dump")))
	testkit.ErrorIs(t, migrateLive(t, s, MigrationOptions{UpgradeTo: "1.29"}).Err(), daytwo.ErrBlocked, "only for RKE2 and K3s")
	_, err = DecodeSnapshot(sample(t, "kubeadm"))
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "can only be checked")

	s.Pods, s.Unread = nil, map[string]string{kindPod: "pods is forbidden"}
	expect(t, diagnose(t, s, CheckOptions{UpgradeTo: "1.29"}).Plan, daytwo.Blocker, "InputUnknown Input/Pod")
}

func TestAProviderOutOfSightIsInferred(t *testing.T) {
	warns := func(version, id, to string, controllers ...appsv1.DaemonSet) bool {
		var node corev1.Node
		node.Name, node.Spec.ProviderID, node.Status.NodeInfo.KubeletVersion = "a", id, version
		s := Snapshot{Nodes: []corev1.Node{node}, DaemonSets: append([]appsv1.DaemonSet{}, controllers...), Deployments: []appsv1.Deployment{}}
		return diagnose(t, s, CheckOptions{UpgradeTo: to}).Has(CodeProviderUnavailable)
	}
	const aws = "aws:///zone-a/i-1"
	testkit.Equal(t, []bool{warns("1.25.1", "openstack:///1", "1.26"), warns("1.26.1", aws, "1.27"), warns("1.28.1", "vsphere://1", "1.29")}, []bool{true, true, true})
	testkit.Equal(t, []bool{
		warns("1.25.1", aws, "1.26"), warns("1.27.1", aws, "1.28"), warns("v1.26.1-eks-1", aws, "1.27"), warns("1.26.1", aws, "1.27", controllerSet(1, 1)),
	}, []bool{false, false, false, false})
}

func TestAControllerCanBeAStaticPod(t *testing.T) {
	s, err := DecodeSnapshot(sample(t, "kubeadm-dump", "    scheduler:", "    controllerManager:\n      extraArgs: {cloud-provider: external}\n    scheduler:"))
	testkit.NoError(t, err)
	s.DaemonSets, s.Deployments, s.Nodes[0].Spec.ProviderID = []appsv1.DaemonSet{}, []appsv1.Deployment{}, "openstack:///1"
	testkit.Equal(t, testkit.Codes(diagnose(t, s, CheckOptions{}).Plan, daytwo.Warning), []daytwo.Code{CodeControllerMissing})
	var pod corev1.Pod
	pod.Name, pod.Status.Phase = "cloud-controller-manager-server-1", corev1.PodRunning
	s.Pods = append(s.Pods, pod)
	expect(t, diagnose(t, s, CheckOptions{}).Plan, daytwo.Warning)
	s.Nodes[0].Spec.Taints = []corev1.Taint{{Key: taintUninitialized, Effect: corev1.TaintEffectNoSchedule}}
	d := diagnose(t, s, CheckOptions{})
	expect(t, d.Plan, daytwo.Blocker)
	testkit.Contains(t, d.String(), "A cloud controller manager runs, and has not removed the taint.")
}

func FuzzManifests(f *testing.F) {
	for _, name := range []string{"kubeadm", "static-pods", "cluster-api", "cluster-class", "cluster-api-rke2", "kubeadm-dump"} {
		f.Add(testkit.File(f, "testdata/manifests/"+name+".yaml").Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := CheckFiles([]daytwo.File{{Name: "a", Data: data}}, CheckOptions{}); err != nil {
			testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
		}
	})
}
