package cloudprovider

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/testkit"
)

const v123 = "v1.23.4+rke2r1"

func ebsVolumes() []corev1.PersistentVolume {
	return []corev1.PersistentVolume{newVolume("data", AWS, corev1.LabelTopologyZone, zone)}
}

func csiNode(name, migrated string, drivers ...string) storagev1.CSINode {
	n := storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{corev1.MigratedPluginsAnnotationKey: migrated}}}
	for _, driver := range drivers {
		n.Spec.Drivers = append(n.Spec.Drivers, storagev1.CSINodeDriver{Name: driver})
	}
	return n
}

func TestRealVolumeAffinityConflict(t *testing.T) {
	s, err := DecodeSnapshot(testkit.File(t, testkit.Data(t, "cloudprovider/nodes-pv.yaml")))
	testkit.NoError(t, err)
	d := diagnose(t, testkit.ViaJSON(t, s), CheckOptions{})
	expect(t, d.Plan, daytwo.Blocker, "DriverMissing CSIDriver/ebs.csi.aws.com", "GateSkew FeatureGate/CSIMigrationAWS",
		"VolumeUnschedulable PersistentVolume/pvc-aaaaaaaa-0000-4000-8000-000000000013")
	expect(t, d.Plan, daytwo.Warning)
	testkit.Contains(t, d.String(), "off only in kube-controller-manager (3 nodes)", "kubelet (4 nodes)", "Or stay in-tree", "inferred from the node-args annotation")
}

func TestSchedulerTranslatesOnlyForMigratedNodes(t *testing.T) {
	ebs := AWS.plugins()[0]
	for _, tt := range []struct {
		scheduler, lists string
		labelled, fits   bool
	}{{"true", ebs.Name, false, false}, {"true", "", false, true}, {"false", ebs.Name, false, true}, {"true", ebs.Name, true, true}} {
		node := awsNode("a", v123, Server, gateOn(tt.scheduler, release.Scheduler))
		if tt.labelled {
			register(&node, ebs)
		}
		s := Snapshot{Nodes: []corev1.Node{node}, CSINodes: []storagev1.CSINode{csiNode("a", tt.lists)}, Volumes: ebsVolumes()}
		if d := diagnose(t, s, CheckOptions{}); d.Has(CodeVolumeUnschedulable) == tt.fits {
			t.Errorf("%+v:\n%s", tt, d)
		}
	}
}

func TestTranslationOfEachCloud(t *testing.T) {
	for cloud, conflict := range map[Cloud]bool{AWS: true, GCE: true, OpenStack: true, Azure: false, VSphere: false} {
		for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
			node := newNode("a", "1.25.1", Server, Settings{source.KeyProviderName: {string(cloud)}})
			node.Labels[key] = zone
			s := Snapshot{Nodes: []corev1.Node{node}, Volumes: []corev1.PersistentVolume{newVolume("data", cloud, key, zone)}}
			if d := diagnose(t, s, CheckOptions{}); d.Has(CodeVolumeUnschedulable) != conflict || !d.Has(CodeDriverMissing) {
				t.Errorf("%s with %s:\n%s", cloud, key, d)
			}
		}
	}
}

func TestManagerAndKubeletCombinations(t *testing.T) {
	for _, tt := range []struct {
		manager, kubelet   string
		blockers, warnings []string
	}{
		{"true", "true", nil, nil}, {"false", "false", nil, nil},
		{"true", "false", nil, []string{"GateSkew FeatureGate/CSIMigrationAWS"}},
		{"false", "true", []string{"GateSkew FeatureGate/CSIMigrationAWS"}, nil},
	} {
		settings := gateOn(tt.manager, release.ControllerManager, release.Scheduler)
		settings[source.ArgKey(release.Kubelet)] = gateOn(tt.manager, release.Kubelet)[source.ArgKey(release.Kubelet)]
		nodes := []corev1.Node{awsNode("a", v123, Server, settings), awsNode("b", v123, Agent, gateOn(tt.kubelet, release.Kubelet))}
		register(&nodes[0], AWS.plugins()...)
		register(&nodes[1], AWS.plugins()...)
		d := diagnose(t, Snapshot{Nodes: nodes, Volumes: ebsVolumes()}, CheckOptions{})
		expect(t, d.Plan, daytwo.Blocker, tt.blockers...)
		expect(t, d.Plan, daytwo.Warning, tt.warnings...)
	}
}

func TestDefaultGateWithNoDriver(t *testing.T) {
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "data"}}
	claim.Spec.StorageClassName, claim.Status.Phase = new("gp2"), corev1.ClaimPending
	s := Snapshot{Nodes: []corev1.Node{awsNode("a", v123, Server, nil), awsNode("b", v123, Agent, nil)}}
	d := diagnose(t, s, CheckOptions{})
	expect(t, d.Plan, daytwo.Blocker, "DriverMissing CSIDriver/ebs.csi.aws.com")
	expect(t, d.Plan, daytwo.Warning, "InputUnknown Input/PersistentVolume")

	s.Volumes = []corev1.PersistentVolume{}
	expect(t, diagnose(t, s, CheckOptions{}).Plan, daytwo.Warning, "DriverMissing CSIDriver/ebs.csi.aws.com")

	s.Claims = []corev1.PersistentVolumeClaim{claim}
	s.StorageClasses = []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "gp2"}, Provisioner: "kubernetes.io/aws-ebs"}}
	d = diagnose(t, s, CheckOptions{})
	expect(t, d.Plan, daytwo.Blocker, "DriverMissing CSIDriver/ebs.csi.aws.com")
	testkit.Contains(t, d.String(), "stay Pending, like db/data", "Or stay in-tree")

	s.CSINodes = []storagev1.CSINode{csiNode("a", "kubernetes.io/aws-ebs"), csiNode("b", "kubernetes.io/aws-ebs", "ebs.csi.aws.com")}
	d = diagnose(t, s, CheckOptions{})
	expect(t, d.Plan, daytwo.Blocker)
	testkit.Contains(t, d.String(), "not registered on a,")
}

func TestEmbeddedProviderIDWithAnExternalController(t *testing.T) {
	node := newNode("node-1", "v1.28.11+k3s2", Server, nil)
	node.Spec.ProviderID = "k3s://node-1"
	s := Snapshot{Nodes: []corev1.Node{node}, Volumes: []corev1.PersistentVolume{}}
	expect(t, diagnose(t, s, CheckOptions{}).Plan, daytwo.Blocker)

	want := []string{"EmbeddedController Setting/disable-cloud-controller", "WrongProviderID Node/node-1"}
	d := diagnose(t, s, CheckOptions{Cloud: "AWS"})
	expect(t, d.Plan, daytwo.Blocker, want...)
	testkit.Contains(t, d.String(), "registers again")

	s.DaemonSets = []appsv1.DaemonSet{controllerSet(1, 1)}
	expect(t, diagnose(t, s, CheckOptions{}).Plan, daytwo.Blocker, want...)
}

func controllerSet(wanted, ready int32) appsv1.DaemonSet {
	d := appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "ccm"}}
	d.Spec.Template.Spec.Containers = []corev1.Container{{Image: "registry.k8s.io/provider-aws/cloud-controller-manager:v1.30.10"}}
	d.Status.DesiredNumberScheduled, d.Status.NumberReady = wanted, ready
	return d
}

func TestUninitializedNodes(t *testing.T) {
	node := newNode("a", "1.30.1", Server, Settings{source.KeyProviderName: {external}})
	node.Spec.Taints = []corev1.Taint{{Key: taintUninitialized}}
	for says, sets := range map[string][]appsv1.DaemonSet{
		"That is inferred": nil, "No DaemonSet or Deployment": {}, "do not tolerate": {controllerSet(0, 0)},
		"has no ready pod": {controllerSet(1, 0)}, "runs, and has not removed the taint": {controllerSet(1, 1)},
	} {
		d := diagnose(t, Snapshot{Nodes: []corev1.Node{node}, DaemonSets: sets, Deployments: []appsv1.Deployment{}}.trimmed(), CheckOptions{})
		testkit.Contains(t, d.String(), says, "NodeUninitialized")
		testkit.Equal(t, d.Err() == nil, strings.HasPrefix(says, "runs"))
	}
	node.Spec.Taints = nil
	s := Snapshot{Nodes: []corev1.Node{node}, Volumes: ebsVolumes()[:0], DaemonSets: []appsv1.DaemonSet{}, Deployments: []appsv1.Deployment{}}
	expect(t, diagnose(t, s, CheckOptions{}).Plan, daytwo.Warning, "ControllerMissing Component/cloud-controller-manager", "WrongProviderID Node/a")
}

func TestMalformedAndSharedProviderIDs(t *testing.T) {
	var s Snapshot
	for _, name := range []string{"a", "b", "c", "d"} {
		s.Nodes = append(s.Nodes, awsNode(name, "1.22.1", Server, nil))
	}
	s.Nodes[1].Spec.ProviderID, s.Nodes[3].Spec.ProviderID = "aws:///zone-a/b", s.Nodes[2].Spec.ProviderID
	expect(t, diagnose(t, s, CheckOptions{}).Plan, daytwo.Blocker, "WrongProviderID Node/b", "WrongProviderID Node/c")
}

func TestADriverDoesNotDecideTheCloudOfAnotherProvidersNodes(t *testing.T) {
	node := newNode("a", "1.30.14", Server, Settings{source.KeyProviderName: {"harvester"}})
	node.Spec.ProviderID = "harvester://1"
	files := Azure.plugins()[1]
	register(&node, files)
	d := diagnose(t, Snapshot{Nodes: []corev1.Node{node}, StorageClasses: []storagev1.StorageClass{{Provisioner: files.Driver}}}, CheckOptions{})
	expect(t, d.Plan, daytwo.Blocker)
	testkit.Equal(t, d.Cloud, "")
}

func TestPrivateImagesNeedTheCredentialProvider(t *testing.T) {
	const image = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/shop"
	snapshot := func(settings Settings) Snapshot {
		settings[source.KeyProviderName] = []string{external}
		node := awsNode("a", "v1.26.15+rke2r1", Server, settings)
		node.Status.Images = []corev1.ContainerImage{{Names: []string{image + ":1", image + "@sha256:00"}}}
		return Snapshot{Nodes: []corev1.Node{node}}.trimmed()
	}
	o := CheckOptions{UpgradeTo: "1.27"}
	d := diagnose(t, snapshot(Settings{}), o)
	expect(t, d.Plan, daytwo.Blocker, "CredentialProviderNeeded CredentialProvider/ecr-credential-provider")
	testkit.Contains(t, d.String(), "Nodes have pulled "+image+".")
	expect(t, diagnose(t, snapshot(Settings{"kubelet-arg": {"image-credential-provider-config=/c"}}), o).Plan, daytwo.Blocker)

	o.Allow = []daytwo.Allowance{{Code: CodeCredentialProviderNeeded}}
	expect(t, diagnose(t, snapshot(Settings{}), o).Plan, daytwo.Blocker)
}

func TestNodeAnnotationsAreReadAndRedacted(t *testing.T) {
	node := newNode("a", "v1.24.1+rke2r1", Server, nil)
	node.Annotations = map[string]string{
		"rke2.io/node-args": `["--debug","server","--selinux","--kubelet-arg","--feature-gates","RotateKubeletServerCertificate=true","--kubelet-arg","--feature-gates=AllBeta=true",
			"--kube-apiserver-arg","oidc-secret=hunter2","--etcd-s3-session-token","hunter2","--disable-scheduler"]`,
		"rke2.io/node-env": `{"RKE2_CLOUD_PROVIDER_NAME":"aws","RKE2_OTHER":"hunter2"}`, "other": "hunter2",
	}
	raw := Snapshot{Nodes: []corev1.Node{node}, StorageClasses: []storagev1.StorageClass{{Parameters: map[string]string{"key": "hunter2"}}}}
	d := diagnose(t, raw, CheckOptions{})
	testkit.Equal(t, args(d, 0, release.Kubelet), "--cloud-provider=aws --cloud-config= --feature-gates=RotateKubeletServerCertificate=true --feature-gates=AllBeta=true")
	testkit.Equal(t, args(d, 0, release.Scheduler), "does not run")
	testkit.Equal(t, diagnose(t, raw.trimmed(), CheckOptions{}), d)
	testkit.Equal(t, strings.Contains(testkit.JSON(t, raw.trimmed())+testkit.JSON(t, d), "hunter2"), false)

	node.Annotations = map[string]string{"rke2.io/node-args": `["server",`}
	expect(t, diagnose(t, Snapshot{Nodes: []corev1.Node{node}, Volumes: ebsVolumes()[:0]}, CheckOptions{}).Plan, daytwo.Warning,
		"InputUnknown Input/node-args", "InputUnknown Input/servers")
}

func TestDiagnosisIgnoresOrderAndLeavesItsInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Snapshot
		for i := range rapid.IntRange(1, 6).Draw(t, "nodes") {
			version := rapid.SampledFrom([]string{"1.22.3", v123, "1.24.1"}).Draw(t, "version")
			on := rapid.SliceOf(rapid.SampledFrom(release.StorageComponents)).Draw(t, "gated")
			node := awsNode(fmt.Sprint("n", i), version, rapid.SampledFrom([]Role{Server, Agent}).Draw(t, "role"),
				gateOn(fmt.Sprint(rapid.Bool().Draw(t, "value")), on...))
			if rapid.Bool().Draw(t, "driver") {
				register(&node, AWS.plugins()...)
			}
			s.Nodes = append(s.Nodes, node)
			where := rapid.SampledFrom([]string{zone, "far"}).Draw(t, "zone")
			s.Volumes = append(s.Volumes, newVolume(fmt.Sprint("v", i), AWS, corev1.LabelTopologyZone, where))
		}
		before, o := testkit.JSON(t, s), CheckOptions{UpgradeTo: "1.25"}
		want := diagnose(t, s, o)
		shuffled := Snapshot{Nodes: rapid.Permutation(s.Nodes).Draw(t, "order"), Volumes: rapid.Permutation(s.Volumes).Draw(t, "order")}
		testkit.Equal(t, testkit.ViaJSON(t, diagnose(t, shuffled.trimmed(), o)), want)
		testkit.Equal(t, testkit.JSON(t, s), before)
	})
}

// largeDump has every volume in conflict, and zones in step with its size.
func largeDump(t testkit.T, nodes int) daytwo.File {
	var items []any
	for i := range nodes {
		name, role := fmt.Sprint("node-", i), Agent
		settings := Settings{source.KeyNodeName: {name}, "kubelet-arg": {"node-ip=" + name}}
		if i < 3 {
			role, settings = Server, gateOn("false", release.ControllerManager)
		}
		node := awsNode(name, v123, role, settings)
		node.APIVersion, node.Kind, node.Labels[corev1.LabelTopologyZone] = "v1", "Node", fmt.Sprint("zone-", i/50)
		items = append(items, node)
		for v := range 10 {
			pv := newVolume(fmt.Sprint("pv-", i, "-", v), AWS, corev1.LabelTopologyZone, fmt.Sprint("zone-", i/50))
			pv.APIVersion, pv.Kind = "v1", "PersistentVolume"
			items = append(items, pv)
		}
	}
	data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	testkit.NoError(t, err)
	return daytwo.File{Name: "large.json", Data: data}
}

func TestRepeatedFindingsAreGrouped(t *testing.T) {
	s, err := DecodeSnapshot(largeDump(t, 100))
	testkit.NoError(t, err)
	d := diagnose(t, s, CheckOptions{UpgradeTo: "1.27"})
	testkit.Contains(t, d.String(), "PersistentVolume/pv-0-0 and 999 more", "and 97 more")
	testkit.Equal(t, len(d.Effective), 2)
	if lines := strings.Count(d.Plan.String(), "\n"); lines > 80 {
		t.Fatalf("%d lines:\n%s", lines, d)
	}
	testkit.Equal(t, len(slices.DeleteFunc(d.Findings, func(f daytwo.Finding) bool { return f.Code != CodeVolumeUnschedulable })), 1000)
}

// BenchmarkDiagnose judges 5,000 nodes and 50,000 volumes. Its baselines are decoding
// them from JSON, the faster format, and judging ten snapshots of a tenth of the size.
// Those are ten copies, since one that is judged ten times could stay in the processor's cache.
func BenchmarkDiagnose(b *testing.B) {
	const rounds = 15
	read := func(file daytwo.File) Snapshot {
		s, err := DecodeSnapshot(file)
		testkit.NoError(b, err)
		return s
	}
	judge := func(snapshots ...Snapshot) (seconds, allocations float64) {
		return testkit.Cost(func() {
			for _, s := range snapshots {
				testkit.Equal(b, diagnose(b, s, CheckOptions{}).Has(CodeVolumeUnschedulable), true)
			}
		})
	}
	largeFile := largeDump(b, 5000)
	var tenths []Snapshot
	for range 10 {
		tenths = append(tenths, read(largeDump(b, 500)))
	}
	var decoding, judging, timeRatios, allocationRatios []float64
	for b.Loop() {
		var large Snapshot
		seconds, _ := testkit.Cost(func() { large = read(largeFile) })
		decoding = append(decoding, seconds)
		for range rounds {
			seconds, allocations := judge(large)
			baseSeconds, baseAllocations := judge(tenths...)
			judging, timeRatios = append(judging, seconds), append(timeRatios, seconds/baseSeconds)
			allocationRatios = append(allocationRatios, allocations/baseAllocations)
		}
	}
	b.ReportMetric(testkit.Median(judging)*1000, "diagnose-ms")
	b.ReportMetric(testkit.Median(judging)/testkit.Median(decoding), "diagnose/decode")
	b.ReportMetric(testkit.Median(timeRatios), "full/ten-tenths")
	b.ReportMetric(testkit.Median(allocationRatios), "allocs-full/ten-tenths")
}

func FuzzNodeArgs(f *testing.F) {
	f.Add(`["server","--kubelet-arg","--max-pods","50","--disable-scheduler","--node-name","a"]`)
	f.Add(`["agent","--kubelet-arg"]`)
	f.Fuzz(func(t *testing.T, text string) {
		first := source.TrimNode(corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"k3s.io/node-args": text}}})
		testkit.Equal(t, source.TrimNode(first), first)
	})
}

func TestDecodingKeepsWhereAControllerMayRun(t *testing.T) {
	d := controllerSet(1, 1)
	pod := &d.Spec.Template.Spec
	pod.NodeSelector, pod.Tolerations = map[string]string{"a": "b"}, []corev1.Toleration{{Key: taintUninitialized}}
	want := d.DeepCopy()
	pod.Containers[0].Env = []corev1.EnvVar{{Name: "KEY", Value: "hunter2"}}
	testkit.Equal(t, Snapshot{DaemonSets: []appsv1.DaemonSet{d}}.trimmed().DaemonSets[0], *want)
}
