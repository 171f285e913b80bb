package cloudprovider

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/testkit"
)

func edited(t testkit.T, from []daytwo.File, changes []Change) []daytwo.File {
	t.Helper()
	return each(from, func(file daytwo.File) daytwo.File {
		data, err := EditFile(file, changes)
		testkit.NoError(t, err)
		return daytwo.File{Name: file.Name, Data: data}
	})
}

func TestEverySetupPassesTheCheck(t *testing.T) {
	t.Parallel()
	for minor := release.OldestMinor; minor <= release.NewestMinor; minor++ {
		for _, form := range []string{"1.%d", "1.%d.0", "1.%d+k3s"} {
			for i := range 2 * len(allClouds) {
				version, o := fmt.Sprintf(form, minor), SetupOptions{Cloud: allClouds[i/2], InTree: i%2 == 1, Values: allValues}
				plan := setUp(t, Config{Version: version}, o)
				if o.InTree && (strings.Contains(version, "k3s") || minor >= o.Cloud.provider().Removed) {
					expect(t, plan.Plan, daytwo.Blocker, "ProviderUnavailable Flag/cloud-provider")
					continue
				}
				testkit.NoError(t, plan.Err())
				for role, text := range map[Role]string{Server: plan.ServerConfig, Agent: plan.AgentConfig} {
					for _, f := range check(t, decode(t, version, role, files(text)...), "").Findings {
						if f.Severity != daytwo.Info && f.Code != CodeDriverRequired {
							t.Fatalf("%s %+v:\n%s\n%+v", version, o, text, f)
						}
					}
				}
				for _, m := range plan.Manifests {
					var object struct {
						Spec struct{ ValuesContent string }
					}
					testkit.NoError(t, yaml.Unmarshal([]byte(m.YAML), &object))
					testkit.NoError(t, yaml.UnmarshalStrict([]byte(object.Spec.ValuesContent), new(map[string]any)))
				}
			}
		}
	}
}

func TestSetupOfEachCloud(t *testing.T) {
	for name, tt := range map[string]struct {
		version string
		cloud   Cloud
		inTree  bool
	}{
		"aws": {"v1.31.9+rke2r1", AWS, false}, "aws-in-tree": {"v1.24.17+rke2r1", AWS, true}, "azure": {"1.30+k3s", Azure, false},
		"gce-in-tree": {"1.29", GCE, true}, "openstack": {"1.33", OpenStack, false},
		"vsphere": {"1.33", VSphere, false}, "vsphere-k3s": {"1.33+k3s", VSphere, false},
	} {
		plan := setUp(t, Config{Version: tt.version}, SetupOptions{Cloud: tt.cloud, InTree: tt.inTree, Values: allValues})
		parts := []string{"# servers\n", plan.ServerConfig, "---\n# agents\n", plan.AgentConfig, plan.YAML()}
		for _, file := range plan.NodeFiles {
			parts = append(parts, "---\n# "+file.Path+"\n", file.Content)
		}
		testkit.Golden(t, "testdata/setup-"+name+".golden", strings.Join(parts, ""))
	}
}

func TestMissingValuesAreAskedForByName(t *testing.T) {
	for o, want := range map[*SetupOptions][]string{
		{Cloud: AWS}: nil, {Cloud: "GCP"}: nil,
		{Cloud: Azure}:                   {"ValueMissing Value/cluster-name"},
		{Cloud: OpenStack}:               {"ValueMissing Value/cluster-name"},
		{Cloud: VSphere}:                 {"ValueMissing Value/datacenter", "ValueMissing Value/vcenter"},
		{Cloud: OpenStack, InTree: true}: {"ValueMissing Value/cloud-config"},
	} {
		expect(t, setUp(t, Config{Version: "1.23"}, *o).Plan, daytwo.Blocker, want...)
	}
	expect(t, setUp(t, Config{Version: "1.30"}, SetupOptions{Cloud: AWS}).Plan, daytwo.Warning, "ValueMissing Value/cluster-name")
	for _, o := range []SetupOptions{
		{}, {Cloud: "ibm"}, {Cloud: AWS, Values: Values{ClusterName: "a\nb: c"}}, {Cloud: AWS, Values: Values{VCenter: "https://vc"}},
		{Cloud: AWS, Values: Values{Datacenter: "{{ .Values }}"}}, {Cloud: AWS, DropIn: "../x.yaml"}, {Cloud: AWS, DropIn: "x"},
	} {
		if _, err := PlanSetup(server(t, "1.30", ""), o); !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Errorf("%+v: got %v", o, err)
		}
	}
}

func TestDropInAppends(t *testing.T) {
	o := SetupOptions{Cloud: AWS, InTree: true, DropIn: "15-cloud.yaml"}
	const main = "cloud-provider-name: aws\nkubelet-arg: max-pods=200"
	plan := setUp(t, decode(t, "1.24", Agent, files(main)...), o)
	testkit.Equal(t, Diff(plan.Changes), "--- config.yaml.d/15-cloud.yaml\n+ kubelet-arg+: feature-gates=CSIMigrationAWS=false\n")

	plan = setUp(t, decode(t, "1.24", Agent, files(main, "", "kubelet-arg: max-pods=250")...), o)
	expect(t, plan.Plan, daytwo.Blocker, "SettingReplaced Setting/kubelet-arg")
	testkit.Contains(t, plan.String(), "config.yaml.d/20.yaml is read later")

	// Here the drop-in's entry replaces the earlier one, so it has to repeat it.
	plan = setUp(t, decode(t, v123, Agent, files("cloud-provider-name: aws\nkubelet-arg: feature-gates=RotateKubeletServerCertificate=true")...), o)
	testkit.Contains(t, Diff(plan.Changes), "+ kubelet-arg+: feature-gates=RotateKubeletServerCertificate=true,CSIMigrationAWS=false")
}

func TestALostGateIsMergedInOnePass(t *testing.T) {
	before := files("kubelet-arg: [feature-gates=CSIMigrationAWS=true, feature-gates=DisableCloudProviders=false]")
	o := SetupOptions{Cloud: AWS}
	after := edited(t, before, setUp(t, decode(t, "1.21", Server, before...), o).Changes)
	testkit.Equal(t, Diff(setUp(t, decode(t, "1.21", Server, after...), o).Changes), "")
}

func TestAGateJoinsTheLastOfTwoEqualEntries(t *testing.T) {
	before := files("kubelet-arg: [feature-gates=RotateKubeletServerCertificate=true, feature-gates=RotateKubeletServerCertificate=true]")
	plan := setUp(t, decode(t, v123, Agent, before...), SetupOptions{Cloud: AWS, InTree: true})
	after := decode(t, v123, Agent, edited(t, before, plan.Changes)...)
	testkit.Contains(t, args(check(t, after, ""), 0, release.Kubelet), "--feature-gates=RotateKubeletServerCertificate=true,CSIMigrationAWS=false")
}

func TestAGateJoinsTheLastEntryWhenAnEarlierOneBecomesEqualToIt(t *testing.T) {
	before := files(`kubelet-arg: ["feature-gates=CSIMigrationAWS=true,DisableCloudProviders=false", feature-gates=CSIMigrationAWS=true,
  "feature-gates=RotateKubeletServerCertificate=true,DisableCloudProviders=false", feature-gates=RotateKubeletServerCertificate=true]`)
	plan := setUp(t, decode(t, "1.22", Agent, before...), SetupOptions{Cloud: AWS})
	after := decode(t, "1.22", Agent, edited(t, before, plan.Changes)...)
	testkit.Contains(t, args(check(t, after, ""), 0, release.Kubelet), "--feature-gates=RotateKubeletServerCertificate=true,CSIMigrationAWS=true")
}

func TestRancherEditReachesEveryList(t *testing.T) {
	values := map[string]map[string]any{
		"global":  {"kubelet-arg": []any{"max-pods=57"}, "cni": "calico", "secrets-encryption": true},
		"all":     {"cloud-provider-name": "aws"},
		"workers": {"kubelet-arg": "feature-gates=RotateKubeletServerCertificate=true"},
	}
	config := func() Config {
		return Config{Version: "1.24", Rancher: true, Layers: []Layer{
			{Name: "global", Settings: SettingsOf(values["global"])}, {Name: "all", Settings: SettingsOf(values["all"])},
			{Name: "workers", Selector: selector("rke.cattle.io/worker-role"), Settings: SettingsOf(values["workers"])},
		}}
	}
	o := SetupOptions{Cloud: AWS, InTree: true, Values: Values{ClusterName: "prod"}}
	plan := setUp(t, config(), o)
	expect(t, plan.Plan, daytwo.Warning, "DrainRequired FeatureGate/kubelet/CSIMigrationAWS", "SettingReplaced Setting/kubelet-arg")
	for _, change := range plan.Changes {
		change.ApplyTo(values[change.Layer])
	}
	const off = "feature-gates=CSIMigrationAWS=false"
	testkit.Equal(t, values, map[string]map[string]any{
		"global": {
			"kubelet-arg": []any{"max-pods=57", off}, "cni": "calico", "secrets-encryption": true, "disable-cloud-controller": true,
			"kube-scheduler-arg": []any{off}, "kube-controller-manager-arg": []any{off + ",JobTrackingWithFinalizers=true"},
		},
		"all":     {"cloud-provider-name": "aws"},
		"workers": {"kubelet-arg": []any{"feature-gates=RotateKubeletServerCertificate=true,CSIMigrationAWS=false"}},
	})
	testkit.Equal(t, setUp(t, config(), o).Empty(), true)
}

func TestSetupGuardsRunningClusters(t *testing.T) {
	o := SetupOptions{Cloud: AWS, Values: allValues}
	expect(t, setUp(t, server(t, "1.24", heldInTree), o).Plan, daytwo.Blocker, "MigrationNeeded Setting/cloud-provider-name")
	// One that no longer starts has nothing to lose.
	expect(t, setUp(t, server(t, "1.27", heldInTree), o).Plan, daytwo.Blocker)
	expect(t, setUp(t, server(t, "1.30", "cni: cilium"), o).Plan, daytwo.Warning, "WrongProviderID Setting/disable-cloud-controller")
	expect(t, setUp(t, decode(t, "1.30", Agent, files("")...), o).Plan, daytwo.Warning, "WrongProviderID Setting/disable-cloud-controller")

	managed := files("", "")
	managed[1] = daytwo.File{Name: "config.yaml.d/50-rancher.yaml", Data: []byte(`{"kubelet-arg": ["v=2"]}`)}
	expect(t, setUp(t, decode(t, "1.30", Agent, managed...), o).Plan, daytwo.Blocker, "ManagedByRancher File/config.yaml.d/50-rancher.yaml")
	o.DropIn = "60-cloud.yaml"
	expect(t, setUp(t, decode(t, "1.30", Agent, managed...), o).Plan, daytwo.Blocker)
}

func TestAWSNodesKeepTheirNames(t *testing.T) {
	const aws, named = "cloud-provider-name: aws\n", "node-name: web-1\n"
	const metadata = "node-name-from-cloud-provider-metadata: true\n"
	for _, tt := range [][3]string{
		{"1.28", aws, aws + "kubelet-arg:\n  - cloud-provider=external\n"},
		{"1.28", aws + named, "cloud-provider-name: external\n" + named},
		{"1.32", aws + named, "cloud-provider-name: external\n" + named + metadata},
		{"1.32", named, named + "cloud-provider-name: external\n"},
		{"1.32", "cloud-provider-name: external\n", "cloud-provider-name: external\n"},
		{"1.32", "node-external-ip: 192.0.2.1\n", "node-external-ip: 192.0.2.1\nkubelet-arg:\n  - cloud-provider=external\n"},
	} {
		plan := setUp(t, decode(t, tt[0], Agent, files(tt[1])...), SetupOptions{Cloud: AWS})
		testkit.Equal(t, string(edited(t, files(tt[1]), plan.Changes)[0].Data), tt[2])
	}
}

// drawFile writes a file in one of the ways that people do. Each unrelated entry and comment is unique.
func drawFile(t *rapid.T, cloud Cloud, marks *[]string) string {
	mark := func(format string) string {
		*marks = append(*marks, fmt.Sprintf(format, fmt.Sprintf("x%dx", len(*marks))))
		return (*marks)[len(*marks)-1]
	}
	gate := cloud.plugins()[0].Gate()
	entry := func() string {
		switch kind := rapid.IntRange(0, 5).Draw(t, "entry"); kind {
		case 0:
			return "--feature-gates=" + mark("Gate%s=true") + "," + gate + "=false"
		case 1, 2, 3:
			return []string{"feature-gates=" + gate + "=true", "feature-gates=DisableCloudProviders=false", "cloud-provider=external"}[kind-1]
		default:
			return mark("flag-%s=1")
		}
	}
	isJSON := rapid.IntRange(0, 3).Draw(t, "JSON") == 0
	var lines []string
	for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom(source.CloudKeys), rapid.ID).Draw(t, "keys") {
		value := map[string]string{source.KeyProviderName: strconv.Quote(string(cloud)), source.KeyNoEmbedded: `"false"`}[key]
		if value == "" && !source.IsArgKey(key) {
			continue
		}
		if !isJSON {
			lines = append(lines, mark("# above %s"))
		}
		if source.IsArgKey(key) {
			key += rapid.SampledFrom([]string{"", "", "+"}).Draw(t, "append")
			switch style := rapid.IntRange(0, 2).Draw(t, "style"); {
			case style == 0:
				value = strconv.Quote(entry())
			case style == 1 || isJSON:
				value = "[" + strconv.Quote(entry()) + ", " + strconv.Quote(entry()) + "]"
			default:
				value = "\n  - " + entry() + " " + mark("# beside %s") + "\n  " + mark("# between %s") + "\n  - '" + entry() + "'"
			}
		}
		if isJSON {
			lines = append(lines, strconv.Quote(key)+": "+value, mark(`"%s": "0644"`))
		} else {
			lines = append(lines, key+": "+value, mark("%s: 0644"))
		}
	}
	newline := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
	if isJSON {
		return "{" + newline + strings.Join(lines, ","+newline) + "}"
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n", newline)
}

// invented matches the gates and flags that drawFile makes up.
var invented = regexp.MustCompile(`x\d+x$`)

func TestMergingTwiceEqualsOnceAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := SetupOptions{Cloud: rapid.SampledFrom(allClouds).Draw(t, "cloud"), InTree: rapid.Bool().Draw(t, "inTree"), Values: allValues}
		version := fmt.Sprintf("1.%d%s", rapid.IntRange(21, release.NewestMinor).Draw(t, "minor"),
			rapid.SampledFrom([]string{"", ".0", "+k3s"}).Draw(t, "form"))
		role := rapid.SampledFrom([]Role{Server, Agent}).Draw(t, "role")
		o.DropIn = rapid.SampledFrom([]string{"", "30.yaml"}).Draw(t, "dropIn")
		var marks []string
		before := files(drawFile(t, o.Cloud, &marks), drawFile(t, o.Cloud, &marks), drawFile(t, o.Cloud, &marks), "")
		config := decode(t, version, role, before...)
		untouched := testkit.JSON(t, config)

		after := edited(t, before, testkit.ViaJSON(t, setUp(t, config, o)).Changes)
		again := decode(t, version, role, after...)
		testkit.Equal(t, Diff(setUp(t, again, o).Changes), "")
		testkit.Equal(t, testkit.JSON(t, config), untouched)

		text := ""
		for _, file := range after {
			text += string(file.Data)
		}
		for _, mark := range marks { // in their order
			_, rest, found := strings.Cut(text, mark)
			if text = rest; !found {
				t.Fatalf("%q is lost or has moved:\n%s", mark, after)
			}
		}
		// What reached a component still does.
		_, was, _ := config.start("")
		_, is, _ := again.start("")
		for i, p := range was.hosts[0].Processes {
			now := fmt.Sprint(is.hosts[0].Processes[i].Args)
			for _, mark := range marks {
				if name, _, _ := strings.Cut(mark, "="); strings.Contains(fmt.Sprint(p.Args), name) && !strings.Contains(now, name) {
					t.Fatalf("%s no longer gets %s:\n%s", p.Component, name, after)
				}
			}
		}
		if r, _ := release.Parse(version, release.RKE2); !o.InTree || o.Cloud.inTree(r) {
			for _, f := range check(t, again, "").Findings {
				if f.Severity == daytwo.Blocker && !invented.MatchString(f.Object) {
					t.Fatalf("%+v\n%s", f, after)
				}
			}
		}
	})
}
