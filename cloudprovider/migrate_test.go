package cloudprovider

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/testkit"
)

func migrate(t testkit.T, config Config, o MigrationOptions) MigrationPlan {
	t.Helper()
	plan, err := PlanConfigMigration(config, o)
	testkit.NoError(t, err)
	return plan
}

func story(plan MigrationPlan) string {
	var text strings.Builder
	fmt.Fprintln(&text, plan)
	for _, hop := range plan.Hops {
		for _, stage := range hop.Stages {
			if len(stage.Changes) > 0 {
				fmt.Fprintf(&text, "\n%s\n%s", stage.Description, Diff(stage.Changes))
			}
		}
	}
	return text.String()
}

func TestMigrationStories(t *testing.T) {
	for name, tt := range map[string]struct {
		version, config string
		o               MigrationOptions
	}{
		"aws":          {v123, heldInTree, MigrationOptions{UpgradeTo: "1.33"}},
		"aws-held":     {"1.22", "cloud-provider-name: aws", MigrationOptions{UpgradeTo: "1.24"}},
		"aws-handover": {"1.26", "cloud-provider-name: aws\nnode-name: a", MigrationOptions{UpgradeTo: "1.26", Finish: true, LeaderMigration: true}},
		"azure":        {"1.23", "cloud-provider-name: azure\ncloud-provider-config: /c", MigrationOptions{UpgradeTo: "1.29", Values: allValues}},
		"external": {"1.32", "cloud-provider-name: external\nkube-apiserver-arg: cloud-provider=external\nkubelet-arg: [cloud-config=/c, v=2]",
			MigrationOptions{UpgradeTo: "1.36", Cloud: OpenStack}},
	} {
		plan := migrate(t, server(t, tt.version, tt.config), tt.o)
		testkit.NoError(t, plan.Err())
		testkit.Golden(t, "testdata/migration-"+name+".golden", story(plan))
	}
}

func TestEachHopCarriesItsConfigAndManifests(t *testing.T) {
	plan := migrate(t, server(t, "1.26", "cloud-provider-name: aws\nkubelet-arg: v=2"), MigrationOptions{UpgradeTo: "1.28"})
	for i, tag := range []string{"v1.26.14", "v1.27.10", "v1.28.11"} {
		testkit.Contains(t, testkit.JSON(t, plan.Hops[i].Stages), "tag: "+tag)
		testkit.Equal(t, plan.Hops[i].Config[0].Settings["kubelet-arg"], []string{"cloud-provider=external"})
	}
}

func TestAnUpdateOfVSpheresControllerNamesItsVersion(t *testing.T) {
	plan := migrate(t, server(t, "1.32", "cloud-provider-name: external"), MigrationOptions{UpgradeTo: "1.33", Cloud: VSphere, Values: allValues})
	testkit.Contains(t, plan.String(), "update it to version 1.33.0 of the chart vsphere-cpi, with the image registry.k8s.io/")
}

func TestDefaultsArePinnedWhateverTheSchedulerHas(t *testing.T) {
	config := server(t, "1.22", "cloud-provider-name: aws\nkube-scheduler-arg: feature-gates=CSIMigrationAWS=true")
	plan := migrate(t, config, MigrationOptions{UpgradeTo: "1.23"})
	testkit.Contains(t, Diff(plan.Hops[0].Stages[0].Changes), "+ kubelet-arg: feature-gates=CSIMigrationAWS=false")
}

func TestVSphereVolumesMoveBeforeAnyLock(t *testing.T) {
	for from, want := range map[string]string{"1.24": "on 1.25, on one node at a time", "1.26.9": "on 1.26.9, on one node at a time"} {
		setup := setUp(t, Config{Version: from}, SetupOptions{Cloud: VSphere, InTree: true, Values: allValues})
		testkit.Contains(t, migrate(t, server(t, from, setup.ServerConfig), MigrationOptions{UpgradeTo: "1.27"}).String(), want)
	}
}

func TestMigrationsThatCannotWork(t *testing.T) {
	for want, tt := range map[string]struct {
		version, config string
		o               MigrationOptions
	}{
		"LockedGate FeatureGate/kubelet/CSIMigration": {"1.25", "kubelet-arg: feature-gates=CSIMigration=false", MigrationOptions{UpgradeTo: "1.26"}},
		"ValueMissing Value/cluster-name":             {"1.28", "cloud-provider-name: azure", MigrationOptions{UpgradeTo: "1.29"}},
		"UnsupportedMigration Migration/leader-migration": {"1.28", "cloud-provider-name: azure",
			MigrationOptions{UpgradeTo: "1.29", LeaderMigration: true, Values: allValues}},
		"UnsupportedMigration Migration/provider": {"1.30+k3s", "", MigrationOptions{UpgradeTo: "1.30", Finish: true}},
		"UnsupportedMigration Migration/target": {"1.29.12", "cloud-provider-name: external\n" + source.KeyMetadataName + ": true",
			MigrationOptions{UpgradeTo: "1.30.2"}},
	} {
		expect(t, migrate(t, server(t, tt.version, tt.config), tt.o).Plan, daytwo.Blocker, want)
	}
}

func migrateLive(t testkit.T, s Snapshot, o MigrationOptions) MigrationPlan {
	t.Helper()
	s.Volumes = append([]corev1.PersistentVolume{}, s.Volumes...)
	plan, err := PlanMigration(s, o)
	testkit.NoError(t, err)
	return plan
}

func externalCluster(version string, controllers ...appsv1.DaemonSet) Snapshot {
	return Snapshot{
		Nodes:      []corev1.Node{awsNode("a", version, Server, Settings{source.KeyProviderName: {external}})},
		DaemonSets: append([]appsv1.DaemonSet{}, controllers...), Deployments: []appsv1.Deployment{},
	}
}

func TestAClusterOnTheTargetMinorIsNotUpgradedAgain(t *testing.T) {
	o := MigrationOptions{UpgradeTo: "1.30"}
	testkit.Equal(t, migrateLive(t, externalCluster("v1.30.14+rke2r1", controllerSet(1, 1)), o).Steps, []daytwo.Step{})
	// A later patch of this one behaves differently, so it is still ahead.
	testkit.Contains(t, migrateLive(t, externalCluster("v1.30.2+rke2r1", controllerSet(1, 1)), o).String(), "Version/1.30")
	// That change is RKE2's alone.
	testkit.Equal(t, migrateLive(t, Snapshot{Nodes: []corev1.Node{newNode("a", "v1.30.2+k3s1", Server, nil)}}, o).Steps, []daytwo.Step{})
	o.UpgradeTo = "1.30.15"
	testkit.Contains(t, migrateLive(t, externalCluster("v1.30.14+rke2r1", controllerSet(1, 1)), o).String(), "Version/1.30.15")
}

func TestAResumeAfterAnUpgradeStillUpdatesTheController(t *testing.T) {
	plan := migrateLive(t, externalCluster("v1.31.9+rke2r1", controllerSet(1, 1)), MigrationOptions{UpgradeTo: "1.32"})
	testkit.Equal(t, plan.Steps[0].Description, "on 1.31.9, update it to the image tag v1.31.9")
}

func TestAMigrationReportsAControllerThatDoesNotWork(t *testing.T) {
	s := externalCluster("v1.30.14+rke2r1")
	o := MigrationOptions{UpgradeTo: "1.31"}
	expect(t, migrateLive(t, s, o).Plan, daytwo.Warning, "ControllerMissing Component/cloud-controller-manager")
	s.Nodes[0].Spec.Taints = []corev1.Taint{{Key: taintUninitialized}}
	expect(t, migrateLive(t, s, o).Plan, daytwo.Blocker, "NodeUninitialized Node/a")
}

func TestNamingTheCloudInventsNoController(t *testing.T) {
	plan := migrate(t, server(t, "1.30", "cni: calico"), MigrationOptions{UpgradeTo: "1.31", Cloud: AWS})
	testkit.Equal(t, len(plan.Steps), 1)
}

func TestAMigrationSaysThatTheCloudIsUnknown(t *testing.T) {
	o := MigrationOptions{UpgradeTo: "1.27"}
	expect(t, migrate(t, server(t, "1.26", "cloud-provider-name: external"), o).Plan, daytwo.Warning, "InputUnknown Input/cloud")
	expect(t, migrate(t, server(t, "1.26", "cloud-provider-name: harvester"), o).Plan, daytwo.Warning)
	expect(t, check(t, server(t, "1.26", "cloud-provider-name: external"), "1.27").Plan, daytwo.Warning, "InputUnknown Input/cloud")
}

func TestAnotherCloudThanTheClustersIsRefused(t *testing.T) {
	config := server(t, "1.24", "cloud-provider-name: gce")
	plan := migrate(t, config, MigrationOptions{UpgradeTo: "1.24", Cloud: AWS, Finish: true})
	expect(t, plan.Plan, daytwo.Blocker, "UnsupportedMigration Migration/cloud")
	testkit.Equal(t, plan.Empty(), true)
	plan = migrateLive(t, externalCluster("1.30.14", controllerSet(1, 1)), MigrationOptions{UpgradeTo: "1.30", Cloud: Azure})
	testkit.Equal(t, plan.Has(CodeUnsupportedMigration), true)

	const needed = "MigrationNeeded Setting/cloud-provider-name"
	expect(t, setUp(t, config, SetupOptions{Cloud: AWS, InTree: true}).Plan, daytwo.Blocker, needed)
	expect(t, setUp(t, server(t, "1.30", "cloud-provider-name: harvester"), SetupOptions{Cloud: AWS}).Plan, daytwo.Blocker, needed)
}

func TestKubeletsDoNotSwitchWithoutTheDriverUnnoticed(t *testing.T) {
	held := gateOn("false", release.StorageComponents...)
	s := Snapshot{Nodes: []corev1.Node{awsNode("a", "1.24.17", Server, held), awsNode("b", "1.24.17", Server, held)}, Volumes: ebsVolumes()}
	register(&s.Nodes[0], AWS.plugins()...)
	plan := migrateLive(t, s, MigrationOptions{UpgradeTo: "1.25"})
	expect(t, plan.Plan, daytwo.Warning, "DriverMissing CSIDriver/ebs.csi.aws.com")
	testkit.Contains(t, plan.String(), "not registered on b,")
}

func TestAGateInAKubeletsOwnFileIsReported(t *testing.T) {
	s := Snapshot{Nodes: []corev1.Node{awsNode("a", "1.24.17", Server, nil)}, Volumes: ebsVolumes()}
	s.CSINodes = []storagev1.CSINode{csiNode("a", "", "ebs.csi.aws.com")}
	expect(t, migrateLive(t, s, MigrationOptions{UpgradeTo: "1.25"}).Plan, daytwo.Warning, "InputUnknown Input/CSIMigrationAWS")
}

// world is a cluster that a plan is carried out on, one node at a time.
type world struct {
	cloud    Cloud
	versions []string
	settings []Settings
	// installed holds the objects of the install steps so far.
	installed map[string]bool
}

var worldRoles = []Role{Server, Server, Agent, Agent}

func (w *world) snapshot() Snapshot {
	s := Snapshot{Volumes: []corev1.PersistentVolume{newVolume("data", w.cloud, corev1.LabelTopologyZone, zone)}}
	drivers := slices.DeleteFunc(w.cloud.plugins(), func(p catalog.Plugin) bool { return !w.installed["Component/"+p.Driver] })
	for i, role := range worldRoles {
		node := newNode(fmt.Sprint(i), w.versions[i], role, w.settings[i])
		register(&node, drivers...)
		s.Nodes = append(s.Nodes, node)
	}
	return s
}

func (w *world) started(t testkit.T, node int) *source.Host {
	r, err := release.Parse(w.versions[node], release.RKE2)
	testkit.NoError(t, err)
	h := source.NewHost("", r, worldRoles[node] == Server)
	lead := source.NewHost("", r, true)
	h.Settings, lead.Settings = source.Settings(maps.Clone(w.settings[node])), source.Settings(w.settings[0])
	source.StartAll([]*source.Host{h, lead})
	return h
}

// carryOut does a stage on one node, and checks what no diagnosis of a single state can see.
func (w *world) carryOut(t testkit.T, plan MigrationPlan, stage Stage, node int) (changed bool) {
	changes := slices.DeleteFunc(slices.Clone(stage.Changes), func(c Change) bool {
		return !slices.Contains(plan.Nodes[c.Layer], fmt.Sprint(node))
	})
	installs := stage.Action == ActionInstall && !w.installed[stage.Object]
	if len(changes) == 0 && stage.Version == "" && !installs {
		return false
	}
	before := w.started(t, node)
	for _, change := range changes {
		change.edit(w.settings[node])
	}
	if stage.Version != "" {
		w.versions[node] = stage.Version
	}
	if installs {
		w.installed[stage.Object] = true
	}
	after := w.started(t, node)
	was, _ := before.Process(release.Kubelet)
	is, _ := after.Process(release.Kubelet)
	for _, p := range w.cloud.plugins() {
		if migrates(was, p) != migrates(is, p) && (stage.Action != ActionDrainAndConfigure || !w.installed["Component/"+p.Driver]) {
			t.Fatalf("%q switches %s with no drain or no driver", stage.Description, p.Name)
		}
	}
	if manager, _ := after.Process(release.ControllerManager); runsInTree(manager) && w.installed["Component/"+partController] &&
		manager.Flag(release.FlagLeaderMigration) == "" {
		t.Fatalf("after %q two controllers manage the cloud", stage.Description)
	}
	logsIn := func(h *source.Host) bool { return (&cluster{hosts: []*source.Host{h}, cloud: w.cloud}).reliesOnLogin() }
	if logsIn(before) && !logsIn(after) && !w.installed["Component/"+partCredentials] {
		t.Fatalf("%q ends the registry login", stage.Description)
	}
	byMetadata := func(h *source.Host) bool {
		return namedByMetadata(h) || h.ProviderName() == "aws" && h.Settings.Text(source.KeyNodeName) == ""
	}
	if byMetadata(before) != byMetadata(after) {
		t.Fatalf("%q renames the node", stage.Description)
	}
	return true
}

func drawVersions(t *rapid.T, newestStart int) (from, to string) {
	first := rapid.IntRange(release.OldestMinor, newestStart).Draw(t, "from")
	last := rapid.IntRange(first, release.NewestMinor).Draw(t, "to")
	return fmt.Sprintf("1.%d.%d", first, rapid.IntRange(0, 12).Draw(t, "patch")),
		fmt.Sprintf("1.%d%s", last, rapid.SampledFrom([]string{"", ".12", ".2"}[:min(3, 2+last-first)]).Draw(t, "patch"))
}

// drawWorld draws a working cluster that has in-tree volumes.
func drawWorld(t *rapid.T) (*world, MigrationOptions) {
	w := &world{cloud: rapid.SampledFrom(allClouds).Draw(t, "cloud"), installed: map[string]bool{}}
	from, to := drawVersions(t, w.cloud.provider().Removed-1)
	r, _ := release.Parse(from, release.RKE2)
	held, named := rapid.Bool().Draw(t, "gates held off"), rapid.Bool().Draw(t, "named")
	setup := setUp(t, Config{Version: from}, SetupOptions{Cloud: w.cloud, InTree: true, Values: allValues})
	for _, role := range worldRoles {
		text := map[Role]string{Server: setup.ServerConfig, Agent: setup.AgentConfig}[role]
		if !held && r.Minor < catalog.ProvidersOff {
			text = "cloud-provider-name: " + string(w.cloud) + "\n"
		}
		if named {
			text += "node-name: mine\n"
		}
		w.versions, w.settings = append(w.versions, from), append(w.settings, server(t, from, text).Layers[0].Settings)
	}
	first, _ := w.started(t, 0).Process(release.Kubelet)
	for _, p := range w.cloud.plugins() {
		w.installed["Component/"+p.Driver] = migrates(first, p)
	}
	target, _ := release.Parse(to, release.RKE2)
	return w, MigrationOptions{
		UpgradeTo: to, Values: allValues, Finish: target.Minor >= firstLeaderMigration && rapid.Bool().Draw(t, "finish"),
		LeaderMigration: w.cloud != Azure && rapid.Bool().Draw(t, "leader migration"),
	}
}

func TestEveryStateOfAMigrationPassesTheDiagnosis(t *testing.T) {
	t.Parallel()
	drawn, judged := 0, 0
	defer func() { testkit.Between(t, judged, drawn*3/4, drawn) }()
	rapid.Check(t, func(t *rapid.T) {
		drawn++
		w, o := drawWorld(t)
		// A run may stop at any point, and go on with a new plan.
		for stop := rapid.IntRange(0, 60).Draw(t, "restarts before the stop"); ; stop = -1 {
			plan, err := PlanMigration(w.snapshot(), o)
			testkit.NoError(t, err)
			if plan.Has(CodeUnsupportedMigration) && w.cloud == AWS && slices.Contains([]string{"1.30.2", "1.31.2"}, o.UpgradeTo) {
				return // those patches lack what 1.29's last has
			}
			testkit.NoError(t, plan.Err())
			if w.run(t, testkit.ViaJSON(t, plan), stop) {
				break
			}
		}
		again, err := PlanMigration(w.snapshot(), o)
		testkit.NoError(t, err)
		testkit.Equal(t, again.Steps, []daytwo.Step{})
		testkit.Equal(t, o.Finish && again.Has(CodeStillInTree), false)
		testkit.Contains(t, w.versions[3], o.UpgradeTo)
		judged++
	})
}

// run returns false if it stopped early.
func (w *world) run(t *rapid.T, plan MigrationPlan, stop int) bool {
	for _, hop := range plan.Hops {
		for _, stage := range hop.Stages {
			for node := range worldRoles {
				if stop--; stop == -1 {
					return false
				}
				if !w.carryOut(t, plan, stage, node) {
					continue
				}
				if d := diagnose(t, w.snapshot(), CheckOptions{}); d.Err() != nil {
					t.Fatalf("after %q on node %d: %v\n%s", stage.Description, node, d.Err(), story(plan))
				}
			}
		}
	}
	return true
}

func TestEveryStateOfADeclaredMigrationPassesTheCheck(t *testing.T) {
	t.Parallel()
	drawn, judged := 0, 0
	defer func() { testkit.Between(t, judged, drawn*3/4, drawn) }()
	rapid.Check(t, func(t *rapid.T) {
		drawn++
		cloud := rapid.SampledFrom(allClouds).Draw(t, "cloud")
		from, to := drawVersions(t, release.NewestMinor)
		from += rapid.SampledFrom([]string{"", "", "+k3s"}).Draw(t, "distribution")
		r, _ := release.Parse(from, release.RKE2)
		config := Config{Version: from, Rancher: rapid.Bool().Draw(t, "Rancher"), Layers: []Layer{{Name: "first"}}}
		values := map[string]map[string]any{"first": {"kubelet-arg": []any{"max-pods=57", "feature-gates=RotateKubeletServerCertificate=true"}, "token": "t"}}
		if config.Rancher {
			config.Layers = append(config.Layers, Layer{Name: "workers", Selector: selector("rke.cattle.io/worker-role")})
			values["workers"] = maps.Clone(values["first"])
		}
		apply := func(changes []Change) {
			for _, change := range changes {
				change.ApplyTo(values[change.Layer])
			}
			config.Layers = each(config.Layers, func(l Layer) Layer { l.Settings = SettingsOf(values[l.Name]); return l })
		}
		apply(nil)
		apply(setUp(t, config, SetupOptions{Cloud: cloud, InTree: cloud.inTree(r) && rapid.Bool().Draw(t, "in-tree"), Values: allValues}).Changes)

		plan := migrate(t, config, MigrationOptions{UpgradeTo: to, Cloud: cloud, Values: allValues})
		if plan.Has(CodeUnsupportedMigration) && cloud == AWS && slices.Contains([]string{"1.30.2", "1.31.2"}, to) {
			return
		}
		testkit.NoError(t, plan.Err())
		for _, hop := range plan.Hops {
			for _, stage := range hop.Stages {
				if apply(stage.Changes); stage.Version != "" {
					config.Version = stage.Version
				}
				testkit.NoError(t, check(t, config, "").Err())
			}
		}
		for _, layer := range values {
			testkit.Contains(t, fmt.Sprint(layer), "max-pods=57 feature-gates=RotateKubeletServerCertificate=true", "token:t")
		}
		judged++
	})
}
