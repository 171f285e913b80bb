package cloudprovider

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/testkit"
)

var (
	allClouds = []Cloud{AWS, Azure, GCE, OpenStack, VSphere}
	allValues = Values{ClusterName: "prod", CloudConfig: "/etc/cloud.conf", VCenter: "vc.example.com", Datacenter: "dc 1"}
)

// files names the first text config.yaml, and the rest drop-ins 10.yaml, 20.yaml and so on.
func files(texts ...string) []daytwo.File {
	all := []daytwo.File{{Name: "config.yaml", Data: []byte(texts[0])}}
	for i, text := range texts[1:] {
		all = append(all, daytwo.File{Name: fmt.Sprintf("config.yaml.d/%d0.yaml", i+1), Data: []byte(text)})
	}
	return all
}

func decode(t testkit.T, version string, role Role, from ...daytwo.File) Config {
	t.Helper()
	config, err := DecodeConfig(from...)
	testkit.NoError(t, err)
	config.Version, config.Role = version, role
	return config
}

func server(t testkit.T, version string, texts ...string) Config {
	t.Helper()
	return decode(t, version, Server, files(texts...)...)
}

func check(t testkit.T, config Config, upgradeTo string) Diagnosis {
	t.Helper()
	diagnosis, err := Check(config, CheckOptions{UpgradeTo: upgradeTo})
	testkit.NoError(t, err)
	return diagnosis
}

func diagnose(t testkit.T, s Snapshot, o CheckOptions) Diagnosis {
	t.Helper()
	diagnosis, err := Diagnose(s, o)
	testkit.NoError(t, err)
	return diagnosis
}

func setUp(t testkit.T, config Config, o SetupOptions) SetupPlan {
	t.Helper()
	plan, err := PlanSetup(config, o)
	testkit.NoError(t, err)
	return plan
}

// expect requires exactly these findings, as "Code Object", of a severity.
func expect(t testkit.T, plan daytwo.Plan, severity daytwo.Severity, want ...string) {
	t.Helper()
	var got []string
	for _, f := range plan.Findings {
		if f.Severity == severity {
			got = append(got, string(f.Code)+" "+f.Object)
		}
		if f.Object == "" || f.Fix == "" && f.Severity != daytwo.Info {
			t.Fatalf("incomplete finding: %+v", f)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s findings are %q, want %q\n%s", severity, got, want, plan)
	}
}

// args returns what a component gets in the group at an index.
func args(d Diagnosis, group int, c release.Component) string {
	for _, got := range d.Effective[group].Components {
		if got.Name == string(c) {
			return strings.Join(got.Args, " ")
		}
	}
	return "does not run"
}

const zone = "zone-a"

func newNode(name, version string, role Role, settings Settings) corev1.Node {
	words := []string{string(role), "--token", "********"}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		for _, value := range settings[key] {
			words = append(words, "--"+key, value)
		}
	}
	encoded, _ := json.Marshal(words)
	distro := release.RKE2
	if strings.Contains(version, "k3s") {
		distro = release.K3s
	}
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{corev1.LabelTopologyZone: zone},
		Annotations: map[string]string{string(distro) + ".io/node-args": string(encoded)},
	}}
	node.Status.NodeInfo.KubeletVersion = version
	return node
}

func awsNode(name, version string, role Role, settings Settings) corev1.Node {
	all := Settings{source.KeyProviderName: {"aws"}}
	maps.Copy(all, settings)
	node := newNode(name, version, role, all)
	node.Spec.ProviderID = fmt.Sprintf("aws:///%s/i-%x", zone, name)
	return node
}

// register leaves the marks of a CSI driver on a node.
func register(node *corev1.Node, plugins ...catalog.Plugin) {
	ids := map[string]string{}
	for _, p := range plugins {
		ids[p.Driver] = node.Name
		if p.ZoneKey != "" {
			node.Labels[p.ZoneKey] = node.Labels[corev1.LabelTopologyZone]
		}
	}
	encoded, _ := json.Marshal(ids)
	node.Annotations[source.AnnotationDrivers] = string(encoded)
}

func newVolume(name string, cloud Cloud, key, value string) corev1.PersistentVolume {
	pv := corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pv.Spec.PersistentVolumeSource = map[Cloud]corev1.PersistentVolumeSource{
		AWS:       {AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-1"}},
		Azure:     {AzureDisk: &corev1.AzureDiskVolumeSource{DiskName: "d", DataDiskURI: "/disks/d"}},
		GCE:       {GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "d"}},
		OpenStack: {Cinder: &corev1.CinderPersistentVolumeSource{VolumeID: "1"}},
		VSphere:   {VsphereVolume: &corev1.VsphereVirtualDiskVolumeSource{VolumePath: "[ds] d.vmdk"}},
	}[cloud]
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}}
	return pv
}

func gateOn(value string, on ...release.Component) Settings {
	settings := Settings{}
	for _, c := range on {
		settings[source.ArgKey(c)] = []string{"feature-gates=CSIMigrationAWS=" + value}
	}
	return settings
}
