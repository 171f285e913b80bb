package acceptance

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const (
	// canary is in every planted secret, and nothing gives it away by itself.
	canary = "zqxj"
	// ordinary is planted beside them, and must show.
	ordinary = "marmalade"
)

var (
	// tellingTexts hold a secret that shows wherever they stand.
	tellingTexts = []string{
		"http://me:%s@proxy:3128", "me:%s@proxy:3128", "https://%s@git.example.com/a.git", "mysql://me:p/%s@tcp(db:3306)/k3s",
		"https://a.blob.core.windows.net/b?sv=1&sig=%s", "AccountName=a;AccountKey=%s==;EndpointSuffix=b", "Bearer %s",
		"Authorization: Basic %s", "--client-secret=%s", `{"user":"me","password":"%s"}`, "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.%s",
		"-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----", "https://hooks.slack.com/services/T0/B0/%s",
	}
	tellingNames = []string{"password", "apiKey", "client_secret", "auth-token", "DB_PASS", "connectionString", "sasToken", "accountKey"}
)

type object = map[string]any

// trial plants secrets in one program's inputs, and gathers all that comes out.
type trial struct {
	*testing.T
	draws  *rapid.T
	output strings.Builder
}

func (t *trial) secret() string {
	return rapid.StringMatching(`[a-zA-Z0-9]{0,4}`+canary+`[a-zA-Z0-9]{0,6}`).Draw(t.draws, "secret")
}

func (t *trial) text() string {
	return fmt.Sprintf(rapid.SampledFrom(tellingTexts).Draw(t.draws, "shape"), t.secret())
}

// pair returns a secret that its name or its text gives away.
func (t *trial) pair() (name, value string) {
	switch rapid.IntRange(0, 3).Draw(t.draws, "way") {
	case 0:
		return rapid.SampledFrom(tellingNames).Draw(t.draws, "name"), t.secret()
	case 1:
		return "setting", "a: 1\n" + rapid.SampledFrom(tellingNames).Draw(t.draws, "name") + ": " + t.secret() + "\n"
	}
	return "setting", t.text()
}

func (t *trial) values(prefix string) object {
	name, value := t.pair()
	return object{prefix + name: value, prefix + "beside": ordinary}
}

func (t *trial) flag() string {
	name, value := t.pair()
	return name + "=" + value
}

func (t *trial) env() []any {
	return []any{object{"name": "ANYTHING", "value": t.secret()}, object{"name": "HTTPS_PROXY", "value": "http://me:" + t.secret() + "@proxy"}}
}

// file reads a sample, plants secrets wherever any object can hold them, and lets more do the rest.
func (t *trial) file(path string, more func(object)) daytwo.File {
	docs, err := input.Printed(testkit.File(t, root+"/"+path))
	testkit.NoError(t, err)
	var texts []string
	for _, doc := range docs {
		var o object
		testkit.NoError(t, doc.Decode(&o))
		if t.plant(o); more != nil {
			more(o)
		}
		text, err := yaml.Marshal(o)
		testkit.NoError(t, err)
		texts = append(texts, string(text))
	}
	return daytwo.File{Name: path, Data: []byte(strings.Join(texts, "---\n"))}
}

func (t *trial) plant(node any) {
	if list, isList := node.([]any); isList {
		for _, item := range list {
			t.plant(item)
		}
	}
	o, _ := node.(object)
	for _, key := range slices.Sorted(maps.Keys(o)) {
		t.plant(o[key])
	}
	switch {
	case o["kind"] == "Secret":
		maps.Copy(at(o, "data"), object{"token": base64.StdEncoding.EncodeToString([]byte(t.secret()))})
	case o["kind"] == "CloudCredential":
	case o["metadata"] != nil && o["kind"] != nil:
		maps.Copy(at(o, "metadata", "annotations"), t.values("example.com/"))
	case o["image"] != nil:
		o["env"], o["args"] = t.env(), []any{"--" + t.flag()}
	case o["type"] != nil && o["status"] != nil:
		o["status"], o["message"] = "False", ordinary+" failed with "+t.text()
	}
}

func at(o object, path ...string) object {
	for _, key := range path {
		if o[key] == nil {
			o[key] = object{}
		}
		o = o[key].(object)
	}
	return o
}

// prints takes a value that a Go program might log.
func (t *trial) prints(value any) { fmt.Fprintf(&t.output, "%v\n%+v\n%#v\n", value, value, value) }

// shows takes a result, which a program prints and saves too.
func (t *trial) shows(result any, err error) {
	t.Helper()
	testkit.NoError(t, err)
	t.prints(result)
	t.output.WriteString(testkit.JSON(t, result))
}

// reads decodes a file, and also takes the error for it when it is cut short or has a stray character.
func reads[V any](t *trial, decode func(...daytwo.File) (V, error), file daytwo.File) V {
	t.Helper()
	text := string(file.Data)
	cut := strings.LastIndex(text, canary)
	for _, broken := range []string{text[:cut+len(canary)], text[:cut] + "\n" + text[cut:], strings.ReplaceAll(text, ": ", ": *")} {
		if _, err := decode(daytwo.File{Name: file.Name, Data: []byte(broken)}); err != nil {
			t.prints(err)
		}
	}
	value, err := decode(file)
	testkit.NoError(t, err)
	return value
}

var programs = map[string]func(*trial){
	"initnode": func(t *trial) {
		fleet := reads(t, initnode.DecodeSnapshots, t.file("examples/tour/samples/initnode.yaml", nil))
		t.shows(fleet, nil)
		t.shows(initnode.DiagnoseFleet(fleet, initnode.DiagnoseOptions{}))
		t.shows(initnode.PlanMove(fleet[0], initnode.MoveOptions{To: initnode.Preference{Kind: "Amazonec2Machine"}}))
	},
	"nodeprops": func(t *trial) {
		snapshot := reads(t, nodeprops.DecodeSnapshot, t.file("examples/tour/samples/nodeprops.yaml", func(o object) {
			at(o, "metadata", "annotations")["rke2.io/node-env"] = `{"RKE2_ANYTHING":"` + t.secret() + `"}`
		}))
		rules := reads(t, nodeprops.DecodeRules, daytwo.File{Name: "rules.yaml", Data: []byte(testkit.JSON(t, object{
			"apiVersion": "daytwo/v1", "kind": "NodeRules", "rules": []any{object{"name": "all", "annotations": t.values("example.com/")}},
		}))})
		t.prints(snapshot)
		t.prints(*rules)
		t.shows(nodeprops.PlanSync(snapshot, nodeprops.SyncOptions{Rules: rules}))
	},
	"cloudprovider": func(t *trial) {
		snapshot := reads(t, cloudprovider.DecodeSnapshot, t.file("examples/tour/samples/cloudprovider.yaml", func(o object) {
			annotations := at(o, "metadata", "annotations")
			if args, isNode := annotations["rke2.io/node-args"].(string); isNode {
				annotations["rke2.io/node-args"] = fmt.Sprintf(`%s,"--kubelet-arg",%q,"--datastore-endpoint",%q]`, args[:len(args)-1], t.flag(), t.text())
			}
		}))
		t.shows(cloudprovider.Diagnose(snapshot, cloudprovider.CheckOptions{}))
		config := reads(t, cloudprovider.DecodeConfig, daytwo.File{Name: "config.yaml", Data: fmt.Appendf(nil,
			"token: %q\ndatastore-endpoint: %q\nkubelet-arg: [%q, feature-gates=%s=true]\ncloud-provider-config: %q\n",
			t.secret(), t.text(), t.flag(), ordinary, "[Global]\npassword = "+t.secret())})
		config.Version = "v1.24.17+rke2r1"
		t.prints(snapshot)
		t.prints(config)
		t.shows(cloudprovider.Check(config, cloudprovider.CheckOptions{}))
		t.shows(cloudprovider.PlanSetup(config, cloudprovider.SetupOptions{Cloud: "aws"}))
	},
	"capiimport eks": func(t *trial) {
		snapshot, workload := sample.Cluster("prod"), reads(t, capa.DecodeWorkload, t.file("capiimport/capa/testdata/kube-system.yaml", nil))
		snapshot.Addons[0].Configuration = testkit.JSON(t, rapid.SampledFrom([]object{t.values(""), {"env": t.env()}}).Draw(t.draws, "addon"))
		snapshot.Workload, snapshot.Addons[1].Configuration = &workload, `{"beside":"`+ordinary+`"}`
		saved, err := capa.EncodeSnapshot(snapshot)
		t.shows(json.RawMessage(saved), err)
		t.prints(snapshot)
		accept := []daytwo.Allowance{{Code: capa.CodeSecretInConfiguration}}
		t.shows(capa.PlanImport(snapshot, capa.ImportOptions{Allow: accept[:rapid.IntRange(0, 1).Draw(t.draws, "accepted")]}))
		t.shows(capa.Predict(snapshot, []daytwo.File{t.file("capiimport/capa/testdata/prod.yaml", nil)}, capa.PredictOptions{}))
	},
	"capiimport aks": func(t *trial) {
		settings := func(o object) {
			at(o, "httpProxyConfig")["httpProxy"], at(o, "servicePrincipalProfile")["secret"] = "http://me:"+t.secret()+"@proxy", t.secret()
			at(o, "addonProfiles")["mine"] = object{"enabled": true, "config": t.values("")}
		}
		snapshot := reads(t, capz.DecodeSnapshot, t.file("capiimport/capz/testdata/shop.json", func(o object) {
			if o["properties"] != nil {
				settings(at(o, "properties"))
				at(o, "properties")["newProfile"] = t.values("")
			}
		}))
		t.prints(snapshot)
		t.shows(capz.PlanImport(snapshot, capz.ImportOptions{}))
		t.shows(capz.Predict(snapshot, []daytwo.File{t.file("capiimport/capz/testdata/aso-observe.yaml", func(o object) {
			if resources, _ := at(o, "spec")["resources"].([]any); o["kind"] == "AzureASOManagedControlPlane" {
				cluster := resources[0].(object)
				at(cluster, "metadata")["annotations"] = object{}
				at(cluster, "spec", "addonProfiles")["mine"] = object{"enabled": true, "config": t.values("")}
			}
		})}, capz.PredictOptions{}))
	},
	"rancherapi": func(t *trial) {
		settings := func(o object) {
			if o["kind"] == "Cluster" {
				config := at(o, "spec", "rkeConfig")
				at(o, "spec")["agentEnvVars"], at(config, "chartValues")["mine"] = t.env(), t.values("")
				config["additionalManifest"] = "kind: ConfigMap\ndata: {a: " + t.secret() + "}\n# token: " + t.secret()
				at(config, "machineGlobalConfig")["kube-apiserver-arg"] = []any{t.flag()}
				at(config, "registries", "mirrors", "docker.io")["endpoint"] = []any{"https://me:" + t.secret() + "@mirror"}
			} else if o["kind"] == "Amazonec2Config" {
				o["userdata"], o["secretKey"] = "#!/bin/sh\necho "+t.text(), t.secret()
			}
		}
		live := reads(t, rancherapi.DecodeSnapshot, t.file("examples/rancherapi/samples/amazonec2-live.yaml", settings))
		declared := reads(t, rancherapi.DecodeDeclaration, t.file("examples/rancherapi/samples/amazonec2.yaml", settings)).
			WithEnv(func(string) string { return t.secret() })
		t.shows(live, nil)
		t.prints(declared)
		t.shows(rancherapi.Export(live, types.NamespacedName{Name: "shop"}, rancherapi.ExportOptions{}))
		t.shows(rancherapi.PlanApply(live, declared, rancherapi.ApplyOptions{}))

		// Rancher refuses a write, and repeats what it was sent.
		fake := &ranchertest.Server{}
		server := httptest.NewServer(fake)
		defer server.Close()
		options := rancherclient.Options{URL: server.URL, Token: ranchertest.AdminToken, PollInterval: time.Millisecond,
			Progress: func(e daytwo.Event) { t.shows(e, nil) }}
		client, err := rancherclient.New(options)
		testkit.NoError(t, err)
		declared = rancherapi.Declaration{Credentials: declared.Credentials}
		live, err = client.Observe(t.Context(), declared)
		testkit.NoError(t, err)
		plan, err := rancherapi.PlanApply(live, declared, rancherapi.ApplyOptions{})
		testkit.NoError(t, err)
		fake.Inject(ranchertest.Fault{Method: http.MethodPost, Status: http.StatusUnprocessableEntity,
			Body: testkit.JSON(t, object{"message": declared.Credentials[0].Secrets["secretKey"] + " is refused, as is " + t.text()})})
		t.shows(testkit.ErrorAs[*daytwo.ApplyError](t, client.Apply(t.Context(), plan)), nil)
	},
	"what every apply shares": func(t *trial) {
		step, cause := daytwo.Step{Action: "write", Object: "Node/a"}, func() error { return errors.New(ordinary + ": " + t.text()) }
		report := func(e daytwo.Event) { t.shows(e, nil) }
		ledger := apply.NewLedger(apply.Service{}, report, []daytwo.Step{step})
		apply.Report(report, daytwo.Failed, step, cause().Error())
		t.shows(ledger.Close(ledger.Do(step, cause), apply.Aftermath{}), nil)
		t.shows(apply.Changed("it is now %s", t.text()), nil)
	},
}

func TestNoPlantedSecretComesOut(t *testing.T) {
	const rounds = 6 // each costs a few slow digests
	for name, run := range programs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trials := rapid.Custom(func(draws *rapid.T) string {
				trial := &trial{T: t, draws: draws}
				run(trial)
				return trial.output.String()
			})
			for seed := range rounds {
				output := trials.Example(seed)
				if i := strings.Index(output, canary); i >= 0 {
					t.Fatalf("with the seed %d, a secret came out: %s", seed, output[max(i-300, 0):min(i+100, len(output))])
				}
				testkit.Contains(t, output, ordinary)
			}
		})
	}
}
