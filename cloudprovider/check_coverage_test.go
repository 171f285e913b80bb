package cloudprovider

import (
	"encoding/json"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestARefusedListBlocksTheChangesThatNeedIt(t *testing.T) {
	const refusal = "the server says no"
	for _, tt := range []struct {
		kind, provider string
		blocks         bool
	}{
		{kindVolume, external, true}, {kindClass, external, true}, {kindClaim, "aws", false},
		{kindCSINode, "aws", true}, {kindCSINode, external, false},
		{kindDaemonSet, external, true}, {kindDeployment, "aws", true}, {kindDeployment, external, false},
	} {
		t.Run(tt.kind+" "+tt.provider, func(t *testing.T) {
			s := Snapshot{
				Nodes:   []corev1.Node{awsNode("a", "1.21.9", Server, Settings{source.KeyProviderName: {tt.provider}})},
				Volumes: []corev1.PersistentVolume{}, Claims: []corev1.PersistentVolumeClaim{}, CSINodes: []storagev1.CSINode{},
				StorageClasses: []storagev1.StorageClass{}, DaemonSets: []appsv1.DaemonSet{}, Deployments: []appsv1.Deployment{},
			}
			if tt.provider == external {
				s.DaemonSets = append(s.DaemonSets, controllerSet(1, 1))
			}
			upgrades := func(allow ...daytwo.Allowance) []daytwo.Plan {
				migration, err := PlanMigration(s, MigrationOptions{UpgradeTo: "1.22", Allow: allow})
				testkit.NoError(t, err)
				return []daytwo.Plan{migration.Plan, diagnose(t, s, CheckOptions{UpgradeTo: "1.22", Allow: allow}).Plan}
			}
			for _, plan := range upgrades() {
				testkit.Equal(t, plan.Unchecked, []daytwo.Unchecked{})
				testkit.Contains(t, plan.String(), "Checked: ", "the upgrade to 1.22")
			}

			map[string]func(){
				kindVolume: func() { s.Volumes = nil }, kindClaim: func() { s.Claims = nil },
				kindClass: func() { s.StorageClasses = nil }, kindCSINode: func() { s.CSINodes = nil },
				kindDaemonSet: func() { s.DaemonSets = nil }, kindDeployment: func() { s.Deployments = nil },
			}[tt.kind]()
			needless := tt.kind == kindDeployment && !tt.blocks // the controller was found
			for _, plan := range upgrades() {
				testkit.NoError(t, plan.Err())
				if !needless {
					testkit.Contains(t, testkit.JSON(t, plan.Unchecked), "no "+tt.kind+" was given", dumpCommand)
				}
			}

			s.Unread = map[string]string{tt.kind: refusal}
			for _, plan := range upgrades() {
				if tt.blocks {
					testkit.ErrorIs(t, plan.Err(), daytwo.ErrBlocked, "InputUnknown on Input/"+tt.kind, refusal)
				} else {
					testkit.NoError(t, plan.Err())
				}
			}
			for _, plan := range append(upgrades(daytwo.Allowance{Code: CodeInputUnknown}), diagnose(t, s, CheckOptions{}).Plan) {
				testkit.NoError(t, plan.Err())
				if !needless {
					testkit.Contains(t, testkit.JSON(t, plan.Unchecked), refusal)
				}
			}
		})
	}
}

func TestAConfigurationSaysWhatItCannotShow(t *testing.T) {
	agent := decode(t, "1.36", Agent, files("kubelet-arg: max-pods=9")...)
	testkit.Contains(t, check(t, agent, "1.38").String(), "Checked: "+checkArguments+"; the upgrade to 1.38.",
		"Not checked: "+checkServers, "Not checked: the values of other flags", "Not checked: volumes", "Not checked: what changed after 1.37")
	broken := server(t, "1.27", "cloud-provider-name: aws")
	testkit.Contains(t, migrate(t, broken, MigrationOptions{UpgradeTo: "1.28"}).String(), "Not checked: the upgrade to 1.28")
}

func TestAHiddenValueThatIsOverwrittenHasADigest(t *testing.T) {
	digest := func(value string) string {
		config := Config{Version: "1.23", Rancher: true, Layers: []Layer{{Name: "global", Settings: Settings{
			source.KeyProviderName: {"azure"}, source.KeyProviderConfig: {value}, source.KeyNoEmbedded: {"true"},
		}}}}
		return setUp(t, config, SetupOptions{Cloud: Azure, InTree: true, Values: allValues}).Changes[0].OldDigest
	}
	testkit.Equal(t, digest("/etc/old.conf"), "")
	first := digest("password = first")
	testkit.Contains(t, first, "argon2id:")
	testkit.Lacks(t, digest("password = second"), first)

	ofCluster := func(token string) string {
		config, err := DecodeConfig(daytwo.File{Name: "config.yaml", Data: []byte("{cloud-provider-name: azure, cloud-provider-config: password = first, token: " + token + "}")})
		testkit.NoError(t, err)
		config.Version = "1.23"
		changes := setUp(t, config, SetupOptions{Cloud: Azure, InTree: true, Values: allValues}).Changes
		return changes[slices.IndexFunc(changes, func(c Change) bool { return c.OldDigest != "" })].OldDigest
	}
	testkit.Equal(t, ofCluster("a"), ofCluster("a"))
	testkit.Lacks(t, ofCluster("a"), ofCluster("b"))
}

func opensWhole[P any](t *testing.T, name string) {
	t.Helper()
	var plan P
	var stored, again map[string]any
	data := testkit.File(t, "testdata/v1/"+name).Data
	testkit.NoError(t, json.Unmarshal(data, &plan))
	testkit.NoError(t, json.Unmarshal(data, &stored))
	testkit.NoError(t, json.Unmarshal([]byte(testkit.JSON(t, plan)), &again))
	stored["checked"], stored["unchecked"] = nil, nil
	testkit.Equal(t, again, stored)
}

func TestPlansOfTheFirstReleaseOpenWhole(t *testing.T) {
	opensWhole[MigrationPlan](t, "migration.json")
	opensWhole[Diagnosis](t, "diagnosis.json")
	opensWhole[GateList](t, "gates.json")
	opensWhole[SetupPlan](t, "../../inspector/testdata/v1/setup.json")
}
