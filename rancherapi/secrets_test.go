package rancherapi_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func export(t *testing.T, s rancherapi.Snapshot) string {
	exported, err := rancherapi.Export(s, shop, rancherapi.ExportOptions{})
	testkit.NoError(t, err)
	file, err := exported.Declaration.YAML()
	testkit.NoError(t, err)
	d, err := rancherapi.DecodeDeclaration(text(string(file)))
	testkit.NoError(t, err)
	again := plan(t, s, d)
	testkit.Equal(t, again.Changes, []rancherapi.Change{})
	testkit.Lacks(t, codes(again.Plan), "SecretMissing")
	return string(file)
}

func TestSecretsAreHiddenByKeyOrByText(t *testing.T) {
	for key, value := range map[string]string{
		"DB_PASS": "hunter2", "pwd": "hunter2", "Authorization": "hunter2", "header": "Bearer hunter2",
		"proxy": "me:hunter2@proxy:3128", "blob": "https://a/b?sig=hunter2", "storage": "AccountName=a;AccountKey=hunter2",
		"key": encoded("-----BEGIN EC PRIVATE KEY-----\nhunter2\n"), "init": encoded("#cloud-config\npassword: hunter2\n"),
	} {
		edit := fmt.Sprintf(`rke: {chartValues: {chart: {%s: %q, bypass: beside}}}`, key, value)
		for _, shown := range []string{export(t, live(t, edit)), testkit.JSON(t, live(t, edit)), testkit.JSON(t, plan(t, live(t, ""), declare(t, edit)))} {
			testkit.Lacks(t, shown, "hunter2", value)
			testkit.Contains(t, shown, "beside")
		}
	}
}

func TestAnExportShowsOnlyWhatIsPlainlyHarmless(t *testing.T) {
	for _, value := range []string{"hunter2", "Tr0ub4dor", "a!b", "0f8fad5b-d9cb-469f-a165-70867728950e", "5f4dcc3b5aa765d61d8327deb882cf99", "first\nsecond"} {
		file := export(t, live(t, fmt.Sprintf(`cluster: {metadata: {annotations: {note: %q}}}, workersConfig: {userdata: %[1]q},
			rke: {chartValues: {chart: {x: %[1]q, list: [%[1]q, %[1]q]}}, additionalManifest: %[1]q,
			machineGlobalConfig: {kubelet-arg: [%q]}, machineSelectorConfig: [{config: {node-name: %[1]q}}]}`, value, "x="+value)))
		testkit.Lacks(t, file, strings.Fields(value)[0])
	}
	for _, value := range []string{
		"cilium", "IfNotPresent", "v1.30.5+rke2r1", "10.42.0.0/16", "512Mi", "m6i.12xlarge", "/var/lib/rancher", "registry.k8s.io/pause:3.9",
		"https://vcenter.example.com:443/sdk", "feature-gates=CSIMigrationAWS=true,InTreePluginAWSUnregister=true", "TLS_AES_128_GCM_SHA256",
	} {
		testkit.Contains(t, export(t, live(t, fmt.Sprintf(`rke: {chartValues: {chart: {x: %q}}}`, value))), value)
	}
}

func TestAHiddenValueKeepsTheLiveOneOrBlocks(t *testing.T) {
	const stored = `[a=1, "http://me:one@a", "token=two", "token=three"]`
	for declared, want := range map[string]string{
		`[new, "token=(hidden)", "token=(hidden)", "http://(hidden)@a"]`: `new token=two token=three http://me:one@a`,
		`["(hidden)", "token=(hidden)", "token=(hidden)"]`:               `http://me:one@a token=two token=three`,
		`["token=(hidden)", "token=two"]`:                                `token=three token=two`,
		`["token=(hidden)"]`:                                             "", // either of two
		`["http://(hidden)@elsewhere"]`:                                  "",
		`["a (hidden) b"]`:                                               "",
	} {
		const values = `rke: {chartValues: {chart: {args: %s, password: %q}}}`
		p := plan(t, live(t, fmt.Sprintf(values, stored, "four")), declare(t, fmt.Sprintf(values, declared, rancherapi.Hidden)))
		if want == "" {
			testkit.Equal(t, codes(p.Plan), "SecretMissing!")
			continue
		}
		testkit.NoError(t, p.Err())
		testkit.Equal(t, fmt.Sprint(p.Desired.Clusters[0].Spec.RKEConfig.ChartValues["chart"]), "map[args:["+want+"] password:four]")
	}
	testkit.Equal(t, codes(plan(t, live(t, ""), declare(t, `workersConfig: {userdata: (hidden)}`)).Plan), "ReplacesMachines? SecretMissing!")

	d := declare(t, "")
	d.Credentials = []rancherapi.CloudCredential{{Name: "aws", Driver: "amazonec2", Secrets: rancherapi.Secrets{"secretKey": rancherapi.Hidden}}}
	_, err := rancherapi.PlanApply(live(t, ""), d, rancherapi.ApplyOptions{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "holds (hidden)")
}

func TestTheHiddenPartOfAValueBinds(t *testing.T) {
	proxy := func(password string) rancherapi.Declaration {
		return declare(t, `spec: {agentEnvVars: [{name: HTTP_PROXY, value: "http://me:`+password+`@proxy"}]}`)
	}
	approved := plan(t, live(t, ""), proxy("one"))
	testkit.Contains(t, approved.String(), "http://(hidden)@proxy")
	approved.Declaration = proxy("two")
	_, err := rancherapi.Replan(live(t, ""), approved)
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "hidden values")
}

func TestWhatTheFirstReleaseHidOrShowedStillHolds(t *testing.T) {
	s, err := rancherapi.DecodeSnapshot(testkit.File(t, "testdata/v1/secrets-live.yaml"))
	testkit.NoError(t, err)
	d, err := rancherapi.DecodeDeclaration(testkit.File(t, "testdata/v1/secrets-export.yaml"))
	testkit.NoError(t, err)
	today, err := rancherapi.Export(s, types.NamespacedName{Name: "vault"}, rancherapi.ExportOptions{})
	testkit.NoError(t, err)
	for _, export := range []rancherapi.Declaration{d, today.Declaration} {
		p := plan(t, s, export)
		testkit.NoError(t, p.Err())
		testkit.Equal(t, p.Changes, []rancherapi.Change{})
	}

	// Its plan shows the value of a variable, which a plan of today does not.
	var approved rancherapi.ApplyPlan
	testkit.NoError(t, json.Unmarshal(testkit.File(t, "testdata/v1/secrets-plan.json").Data, &approved))
	approved.Declaration, d.Clusters[0].Spec.AgentEnvVars[3].Value = d, "shipping"
	_, err = rancherapi.Replan(s, approved)
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged)
	d.Clusters[0].Spec.AgentEnvVars[3].Value = "billing"
	left, err := rancherapi.Replan(s, approved)
	testkit.NoError(t, err)
	testkit.Lacks(t, testkit.JSON(t, left.Desired), rancherapi.Hidden)
	s.Clusters = left.Desired.Clusters
	_, err = rancherapi.Replan(s, approved)
	testkit.NoError(t, err)
}
