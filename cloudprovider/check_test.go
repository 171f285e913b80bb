package cloudprovider

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/testkit"
)

const heldInTree = `cloud-provider-name: aws
kube-apiserver-arg: feature-gates=CSIMigrationAWS=false
kube-controller-manager-arg: feature-gates=CSIMigrationAWS=false
kubelet-arg: feature-gates=CSIMigrationAWS=false
`

func TestWillItStart(t *testing.T) {
	const allExternal = "kube-apiserver-arg: cloud-provider=external\nkube-controller-manager-arg: cloud-provider=external\n" +
		"kubelet-arg: cloud-provider=external\n"
	const bothOff = ": feature-gates=DisableCloudProviders=false,DisableKubeletCloudCredentialProviders=false\n"
	for name, tt := range map[string]struct {
		version, config, says string
		blockers              []string
	}{
		"aws after its removal": {"v1.27.1+rke2r1", "cloud-provider-name: aws", `could not be initialized: unknown cloud provider "aws"`,
			[]string{"ProviderUnavailable Flag/kube-controller-manager/cloud-provider", "ProviderUnavailable Flag/kubelet/cloud-provider"}},
		"aws overridden everywhere": {"1.28", "cloud-provider-name: aws\n" + allExternal, "", nil},
		"aws just before it only names the node": {"1.30.6", "cloud-provider-name: aws\nkubelet-arg: cloud-provider=external\n" +
			"kube-controller-manager-arg: cloud-provider=external", "unknown --cloud-provider: aws",
			[]string{"ProviderUnavailable Flag/kube-apiserver/cloud-provider"}},
		"the API server loses its flag": {"1.33", "disable-cloud-controller: true\n" + allExternal, "unknown flag: --cloud-provider",
			[]string{"UnknownFlag Flag/kube-apiserver/cloud-provider"}},
		"RKE2 stops passing lost flags": {"1.34", "cloud-provider-name: external\ncloud-provider-config: /c", "", nil},
		"an empty lost flag": {"1.34", "kubelet-arg: cloud-config=", "unknown flag: --cloud-config",
			[]string{"UnknownFlag Flag/kubelet/cloud-config"}},
		"the scheduler never had it": {"1.23", "kube-scheduler-arg: cloud-provider=aws", "",
			[]string{"UnknownFlag Flag/kube-scheduler/cloud-provider"}},
		"external with a leftover gate": {"1.30", "cloud-provider-name: external\nkube-apiserver-arg: feature-gates=DisableCloudProviders=false",
			"set to 'external', please set DisableCloudProviders feature to true",
			[]string{"ProviderGateConflict Flag/kube-apiserver/cloud-provider"}},
		"a surviving provider needs both gates": {"1.29", "cloud-provider-name: gce", "built-in cloud providers are disabled", []string{
			"ProviderGateConflict Flag/kube-apiserver/cloud-provider", "ProviderGateConflict Flag/kube-controller-manager/cloud-provider",
			"ProviderGateConflict Flag/kubelet/cloud-provider"}},
		"a surviving provider has both gates": {"1.30", "cloud-provider-name: gce\nkube-apiserver-arg" + bothOff +
			"kube-controller-manager-arg" + bothOff + "kubelet-arg" + bothOff, "", nil},
		"Rancher's name for GCE": {"1.24", "cloud-provider-name: gcp", "aws, azure, gce",
			[]string{"ProviderUnavailable Flag/kube-controller-manager/cloud-provider", "ProviderUnavailable Flag/kubelet/cloud-provider"}},
		"K3s has no provider": {"v1.22.4+k3s1", "disable-cloud-controller: true\nkubelet-arg: cloud-provider=aws", "K3s has no in-tree",
			[]string{"ProviderUnavailable Flag/kubelet/cloud-provider"}},
		"K3s's old key is read": {"1.27+k3s", "kube-controller-arg: feature-gates=CSIMigration=true", "",
			[]string{"UnknownGate FeatureGate/kube-controller-manager/CSIMigration"}},
		"a volume plugin after its removal": {"1.27", "cloud-provider-name: external\nkube-controller-manager-arg: external-cloud-volume-plugin=aws",
			"", []string{"ProviderUnavailable Flag/kube-controller-manager/external-cloud-volume-plugin"}},
		"a removed gate with either value": {"1.27", "kube-proxy-arg: feature-gates=CSIMigrationAWS=true", "unrecognized feature gate: CSIMigrationAWS",
			[]string{"UnknownGate FeatureGate/kube-proxy/CSIMigrationAWS"}},
		"a locked gate takes true": {"1.25", "kubelet-arg: ['--feature-gates=CSIMigration=1, CSIMigrationAWS=True']", "", nil},
		"an overridden locked value": {"1.25", "kubelet-arg: &both [feature-gates=CSIMigration=false, feature-gates=CSIMigration=true]\n" +
			"kube-apiserver-arg: *both", "", []string{"LockedGate FeatureGate/kube-apiserver/CSIMigration"}},
		"no value": {"1.24", "kube-apiserver-arg: feature-gates=Other", "missing bool value for Other",
			[]string{"MalformedGate FeatureGate/kube-apiserver/Other"}},
		"not a boolean": {"1.24", "kubelet-arg: feature-gates=CSIMigration=no", "invalid value of",
			[]string{"MalformedGate FeatureGate/kubelet/CSIMigration"}},
		"the kube prefix": {"1.31", "kube-apiserver-arg: &g feature-gates=kube:DisableCloudProviders=true\nkubelet-arg: *g", "",
			[]string{"UnknownGate FeatureGate/kubelet/DisableCloudProviders"}},
		"a removed gate and mixed prefixes": {"1.33", "kube-apiserver-arg: feature-gates=kube:DisableCloudProviders=true,AllBeta=true", "",
			[]string{"MalformedGate Flag/kube-apiserver/feature-gates", "UnknownGate FeatureGate/kube-apiserver/DisableCloudProviders"}},
		"another letter case": {"1.24", "kubelet-arg: feature-gates=CSIMigrationAws=false", "nearest is CSIMigrationAWS.",
			[]string{"UnknownGate FeatureGate/kubelet/CSIMigrationAws"}},
		"half a name": {"1.24", "kubelet-arg: feature-gates=CSIMigrationAzure=false", "nearest is CSIMigrationAzureDisk",
			[]string{"UnknownGate FeatureGate/kubelet/CSIMigrationAzure"}},
		"a slip in another gate": {"1.29", "kubelet-arg: feature-gates=DisableCloudProvider=false", "nearest is DisableCloudProviders",
			[]string{"UnknownGate FeatureGate/kubelet/DisableCloudProvider"}},
		"other gates and flags": {"1.24", "kubelet-arg: ['feature-gates=CSIMigrationRBD=true,InTreePluginRBDUnregister=true', max-pods=9, kubeconfig=/k]\n" +
			"kubelet-path: /k", "Checked: ", nil},
		"a slip in a flag": {"1.24", "kubelet-arg: feature-gate=CSIMigration=true", "The nearest is feature-gates.",
			[]string{"UnknownFlag Flag/kubelet/feature-gate"}},
		"a space for equals": {"1.24", "kubelet-arg: --cloud-provider external", "with = and no space", []string{"UnknownFlag Flag/kubelet/cloud-provider VALUE"}},
		"a comma in brackets": {"1.24", "kubelet-arg: [feature-gates=AllBeta=true,CSIMigration=true]", "This is a feature gate",
			[]string{"UnknownFlag Flag/kubelet/CSIMigration"}},
		"a slip in a key": {"1.24", "kubelet-args: x", "nearest is kubelet-arg", []string{"UnknownSetting Setting/kubelet-args"}},
		"+= too early": {"1.23.5", "kubelet-arg: feature-gates+=A=true", "unknown flag: --feature-gates+",
			[]string{"UnknownFlag Flag/kubelet/feature-gates+"}},
		"a config with no name": {"1.24", "cloud-provider-config: /c", "requires --cloud-provider-name",
			[]string{"SettingRefused Setting/cloud-provider-config"}},
		"an external address": {"1.24", "cloud-provider-name: external\nnode-external-ip: 192.0.2.1", "can't set node-external-ip",
			[]string{"SettingRefused Setting/node-external-ip"}},
		"the embedded controller stays on": {"v1.36.0+rke2r1", "cloud-provider-name: external", "Set disable-cloud-controller: true",
			[]string{"EmbeddedController Setting/disable-cloud-controller"}},
		"the embedded controller was off": {"1.35", "cloud-provider-name: external", "", nil},
		"a quoted boolean":                {"1.36", "cloud-provider-name: external\ndisable-cloud-controller: 'true'", "", nil},
		"an old boolean":                  {"1.36", "cloud-provider-name: external\ndisable-cloud-controller: yes", "", nil},
		"a one-letter boolean":            {"1.36", "cloud-provider-name: external\nx: &on Y\ndisable-cloud-controller: *on", "", nil},
		"an old boolean in quotes": {"1.30", "disable-cloud-controller: 'yes'", "Write true or false",
			[]string{"SettingRefused Setting/disable-cloud-controller"}},
		"an old boolean in mixed case":        {"1.30+k3s", "disable-scheduler: oN", "", []string{"SettingRefused Setting/disable-scheduler"}},
		"a bundled provider turns it off too": {"1.36", "cloud-provider-name: rancher-vsphere", "", nil},
		"in-tree volumes with no provider": {"1.24", "cloud-provider-name: external\nkube-controller-manager-arg: &g feature-gates=CSIMigrationAWS=false\n" +
			"kubelet-arg: *g", "", []string{"VolumesStranded FeatureGate/kube-controller-manager/CSIMigrationAWS"}},
		"an unregistered plugin still in use": {"1.22", "cloud-provider-name: aws\nkubelet-arg: feature-gates=InTreePluginAWSUnregister=true", "",
			[]string{"VolumesStranded FeatureGate/kubelet/CSIMigrationAWS"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := check(t, server(t, tt.version, tt.config), "")
			expect(t, d.Plan, daytwo.Blocker, tt.blockers...)
			testkit.Contains(t, d.String(), tt.says)
		})
	}
}

func TestGateOffEverywhereButTheScheduler(t *testing.T) {
	judge := func(t *testing.T, servers, agents daytwo.File) {
		config := decode(t, "v1.23.4+rke2r1", Server, servers)
		now := check(t, config, "")
		expect(t, now.Plan, daytwo.Blocker)
		expect(t, now.Plan, daytwo.Warning, "GateSkew FeatureGate/CSIMigrationAWS")
		testkit.Contains(t, now.String(), "the scheduler should match")

		agent := decode(t, "v1.23.4+rke2r1", Agent, agents)
		expect(t, check(t, agent, "1.24").Plan, daytwo.Warning)
		expect(t, check(t, agent, "1.25").Plan, daytwo.Blocker, "LockedGate FeatureGate/kubelet/CSIMigrationAWS")
		testkit.Contains(t, check(t, config, "1.25").String(), "On 1.25: kube-apiserver does not start: cannot set feature gate CSIMigrationAWS to false",
			"by 1.24")
		testkit.Contains(t, check(t, config, "1.27").String(), "On 1.27: kubelet does not start: unrecognized feature gate",
			`unknown cloud provider "aws"`, "by 1.26")
	}
	t.Run("own sample", func(t *testing.T) {
		judge(t, files(heldInTree)[0], files("cloud-provider-name: aws\nkubelet-arg: feature-gates=CSIMigrationAWS=false")[0])
	})
	t.Run("a user's files", func(t *testing.T) {
		read := func(name string) daytwo.File {
			return testkit.File(t, testkit.Data(t, "cloudprovider/config-"+name+".yaml"))
		}
		judge(t, read("server-minimal"), read("agent"))
		all := check(t, decode(t, "v1.23.4+rke2r1", Server, read("server-all-components")), "")
		expect(t, all.Plan, daytwo.Blocker)
		expect(t, all.Plan, daytwo.Warning, "SettingIgnored Setting/etcd-arg")
	})
}

func TestUpgradeIsJudgedOnEveryMinorOnTheWay(t *testing.T) {
	// It starts on both ends, and on nothing between.
	d := check(t, server(t, "1.26", "cloud-provider-name: aws"), "1.32")
	testkit.Contains(t, d.String(), "On 1.27: kubelet does not start")

	d = check(t, server(t, "1.22", "cloud-provider-name: aws"), "1.23")
	expect(t, d.Plan, daytwo.Warning, "DrainRequired FeatureGate/kubelet/CSIMigrationAWS", "DriverRequired CSIDriver/ebs.csi.aws.com")
	expect(t, check(t, server(t, "1.36", "{}"), "1.38").Plan, daytwo.Warning, "NewerVersion Version/1.38")
}

func TestAWSNameOnlyRenamesTheNode(t *testing.T) {
	const config = "cloud-provider-name: aws\nnode-name: web-1"
	for _, version := range []string{"1.29.11", "1.30.7", "v1.31.3+rke2r1", "1.32.0"} {
		d := check(t, server(t, version, config), "")
		expect(t, d.Plan, daytwo.Blocker)
		expect(t, d.Plan, daytwo.Warning, "KubeletNotExternal Flag/kubelet/cloud-provider", "NodeRenamed Setting/node-name")
		testkit.Equal(t, args(d, 0, release.Kubelet), "")
	}
	for _, version := range []string{"1.28", "1.29.10", "1.30.6", "1.31.2"} {
		testkit.Equal(t, check(t, server(t, version, config), "").Has(CodeProviderUnavailable), true)
	}
}

func TestRepeatedEntriesFollowTheRelease(t *testing.T) {
	const two = "cloud-provider-name: external\nkubelet-arg: [feature-gates=CSIMigrationAWS=false, feature-gates=EphemeralContainers=true]"
	old := check(t, server(t, "v1.23.4+rke2r1", two), "")
	testkit.Equal(t, args(old, 0, release.Kubelet), "--cloud-provider=external --cloud-config= --feature-gates=EphemeralContainers=true")
	expect(t, old.Plan, daytwo.Warning, "GateLost FeatureGate/kubelet/CSIMigrationAWS")
	testkit.Contains(t, old.String(), "Combine")
	testkit.Contains(t, args(check(t, server(t, "1.23.6", two), ""), 0, release.Kubelet), "--feature-gates=CSIMigrationAWS=false --feature-gates=EphemeralContainers=true")

	const own = "--feature-gates=JobTrackingWithFinalizers=true"
	for entries, want := range map[string]string{
		"[]": own, "feature-gates=A=true": "--feature-gates=A=true",
		"feature-gates+=A=true": own + " --feature-gates=A=true", "feature-gates-=A=true": "--feature-gates=A=true " + own,
		"[feature-gates+=A=true, feature-gates=B=true]": own + " --feature-gates=A=true --feature-gates=B=true",
	} {
		testkit.Equal(t, args(check(t, server(t, "1.24", "kube-apiserver-arg: "+entries), ""), 0, release.APIServer), want)
	}
	testkit.Equal(t, args(check(t, server(t, "v1.28.3+k3s1", ""), ""), 0, release.Kubelet), "--cloud-provider=external --feature-gates=CloudDualStackNodeIPs=true")
}

func TestDropInsReplaceOrAppend(t *testing.T) {
	const base, a, b = "disable-cloud-controller: true\n", "feature-gates=A=true", "feature-gates=B=true"
	appended := check(t, server(t, "1.30", base+"kubelet-arg: "+a, "kubelet-arg+: "+b), "")
	testkit.Equal(t, args(appended, 0, release.Kubelet), "--"+a+" --"+b)

	replaced := check(t, server(t, "1.30", base+"kubelet-arg: max-pods=200", "kubelet-arg+: "+a, "kubelet-arg: ["+b+"]"), "")
	testkit.Equal(t, args(replaced, 0, release.Kubelet), "--"+b)
	testkit.Contains(t, replaced.String(), "config.yaml.d/20.yaml replaces the whole list", "loses A and max-pods")

	early := check(t, server(t, "1.20", base, "kubelet-arg: "+a), "")
	testkit.Equal(t, args(early, 0, release.Kubelet), "")
	expect(t, early.Plan, daytwo.Warning, "SettingIgnored Setting/kubelet-arg")

	agent := check(t, decode(t, "1.27", Agent, files("kube-apiserver-arg: feature-gates=CSIMigration=true")...), "")
	expect(t, agent.Plan, daytwo.Blocker)
	expect(t, agent.Plan, daytwo.Warning, "SettingIgnored Setting/kube-apiserver-arg")
}

func selector(key string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: "true"}}
}

func TestRancherReplacesListsForEachMachine(t *testing.T) {
	config := Config{Version: "v1.24.9+rke2r1", Rancher: true, Layers: []Layer{
		{Name: "global", Settings: SettingsOf(map[string]any{
			"cloud-provider-name": "aws", "kubelet-arg": []any{"max-pods=57", "feature-gates=CSIMigrationAWS=false"},
			"kube-controller-manager-arg": "feature-gates=CSIMigrationAWS=false", "kube-scheduler-arg+": "feature-gates=CSIMigrationAWS=false",
		})},
		{Name: "workers", Selector: selector("rke.cattle.io/worker-role"), Settings: Settings{"kubelet-arg": {"v=2"}}},
		{Name: "gpu", Selector: selector("gpu"), Settings: Settings{"kubelet-arg": {"v=4"}}},
	}}
	d := check(t, config, "")
	expect(t, d.Plan, daytwo.Blocker, "GateSkew FeatureGate/CSIMigrationAWS")
	expect(t, d.Plan, daytwo.Warning, "DriverRequired CSIDriver/ebs.csi.aws.com", "InputUnknown Setting/kubelet-arg",
		"SettingIgnored Setting/kube-scheduler-arg+", "SettingReplaced Setting/kubelet-arg")
	testkit.Contains(t, d.String(), "loses CSIMigrationAWS and max-pods.\n         This applies to machines with all roles and workers.")
	testkit.Equal(t, args(d, 1, release.ControllerManager), "does not run") // on etcd machines
	testkit.Contains(t, args(d, 1, release.Kubelet), "CSIMigrationAWS=false")
}

func TestBadConfigurationNamesThePlaceAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"token: hunter2\nkubelet-arg:\n- feature-gates: A=true": "config.yaml:3: kubelet-arg takes text",
		"kubelet-arg: a\ntoken: hunter2\nkubelet-arg: b":        "config.yaml:3: kubelet-arg is given twice",
		"token: hunter2\n---\nkubelet-arg: a":                   "config.yaml:3: RKE2 and K3s read only",
		"token: \"hunter2\nkubelet-arg: a":                      "config.yaml is not valid YAML",
		"token: *hunter2":                                       "config.yaml is not valid YAML",
		"hunter2":                                               "config.yaml:1: expected the settings",
		`{"token": "hunter2\/"}`:                                "RKE2 and K3s read JSON as YAML",
		`{"token": "hunter2\ud83d\ude00"}`:                      "RKE2 and K3s read JSON as YAML",
		"apiVersion: v1\nkind: List":                            "a Kubernetes object",
		"a: &a {token: hunter2}\n<<: *a":                        "config.yaml:2: RKE2 and K3s do not expand",
	} {
		_, err := DecodeConfig(files(text)...)
		if !errors.Is(err, daytwo.ErrInvalidInput) || strings.Contains(err.Error(), "hunter2") {
			t.Fatalf("%q: got %v", text, err)
		}
		testkit.Contains(t, err.Error(), want)
	}
	for want, config := range map[string]Config{
		"server or agent":     {Version: "1.30", Role: "worker"},
		"no layer":            {Version: "1.30"},
		"machineGlobalConfig": {Version: "1.30", Rancher: true},
		"name of its own":     {Version: "1.30", Layers: []Layer{{Name: "a"}, {Name: "a"}}},
		"older than":          {Version: "1.32", Layers: []Layer{{Name: "a"}}},
	} {
		_, err := Check(config, CheckOptions{UpgradeTo: "1.31"})
		if !errors.Is(err, daytwo.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSecretsReachNoResult(t *testing.T) {
	const text = `{"token": "hunter2", "cloud-provider-name": "vsphere", "cloud-provider-config": "[Global]\npassword = hunter2",
		"kubelet-args": "x=hunter2", "kube-apiserver-arg": ["oidc-secret=hunter2", "--password hunter2", "feature-gates=CSIMigration=true"]}`
	config := server(t, "1.24", text)
	raw := Config{Version: "1.24", Rancher: true, Layers: []Layer{{Name: "global", Settings: Settings{
		"token": {"hunter2"}, source.KeyProviderName: {"vsphere"}, source.KeyProviderConfig: {"password = hunter2"}, "kubelet-arg": {"x-token=hunter2"},
	}}}}
	migration, err := PlanConfigMigration(raw, MigrationOptions{UpgradeTo: "1.36", Values: allValues})
	testkit.NoError(t, err)
	o := SetupOptions{Cloud: VSphere, InTree: true, Values: allValues}
	for _, result := range []any{config, check(t, config, "1.36"), check(t, raw, ""), setUp(t, config, o), setUp(t, raw, o), migration} {
		if text := testkit.JSON(t, result); strings.Contains(text, "hunter2") {
			t.Fatalf("the secret is in:\n%s", text)
		}
	}
}

func TestSeveralArgumentsInOneEntryAreRefusedAndNotPrinted(t *testing.T) {
	for _, entry := range []string{
		"--cloud-provider=aws --secret=hunter2", "feature-gates=A=true\nsecret=hunter2\n",
		"cloud-provider=aws,client-secret=hunter2", "feature-gates=A=true,--secret=hunter2",
		"cloud-provider=aws,token=hunter2", "feature-gates=A=true,mistyped=false, password=hunter2",
	} {
		config := server(t, "1.24", "kubelet-arg: "+strconv.Quote(entry))
		_, err := PlanSetup(config, SetupOptions{Cloud: AWS})
		if !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Fatalf("%q: got %v", entry, err)
		}
		testkit.Contains(t, err.Error(), "config.yaml: an entry of kubelet-arg")
		node := newNode("a", "1.24.1", Server, Settings{"kubelet-arg": {entry}})
		d := diagnose(t, Snapshot{Nodes: []corev1.Node{node}}, CheckOptions{})
		testkit.Equal(t, strings.Contains(testkit.JSON(t, []any{config, d, err.Error()}), "hunter2"), false)
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("--feature-gates+=kube:CSIMigration=1,,A", "cloud-provider")
	f.Add("feature-gates=CSIMigration%s=false", "=")
	f.Fuzz(func(t *testing.T, first, second string) {
		settings := source.Settings{"kubelet-arg": {first, second}, "kube-apiserver-arg": {second, first}}
		testkit.Equal(t, settings.Judged().Judged(), settings.Judged())
		if settings.Judged().CrowdedKey() == "" {
			check(t, Config{Version: "1.23.4", Layers: []Layer{{Name: "a", Settings: Settings(settings)}}}, "1.24")
		}
	})
}
