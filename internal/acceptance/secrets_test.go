package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/planted"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const canary, ordinary = planted.Canary, planted.Ordinary

type object = map[string]any

// trial gathers what the library returns. The programs' and controllers' own tests gather the rest.
type trial struct{ *planted.Trial }

// prints takes a value that a Go program might log.
func (t trial) prints(value any) { fmt.Fprintf(&t.Output, "%v\n%+v\n%#v\n", value, value, value) }

// shows takes a result, which a program prints and saves too.
func (t trial) shows(result any, err error) {
	t.Helper()
	testkit.NoError(t, err)
	t.prints(result)
	t.Output.WriteString(testkit.JSON(t, result))
}

// reads decodes a file, and also takes the error for it when it is cut short or has a stray character.
func reads[V any](t trial, decode func(...daytwo.File) (V, error), file daytwo.File) V {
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

var programs = map[string]func(trial){
	"initnode": func(t trial) {
		fleet := reads(t, initnode.DecodeSnapshots, t.InitNodes())
		t.shows(fleet, nil)
		t.shows(initnode.DiagnoseFleet(fleet, initnode.DiagnoseOptions{}))
		t.shows(initnode.PlanMove(fleet[0], initnode.MoveOptions{To: initnode.Preference{Kind: "Amazonec2Machine"}}))
	},
	"nodeprops": func(t trial) {
		snapshot := reads(t, nodeprops.DecodeSnapshot, t.Nodes())
		rules := reads(t, nodeprops.DecodeRules, t.NodeRules())
		t.prints(snapshot)
		t.prints(*rules)
		t.shows(nodeprops.PlanSync(snapshot, nodeprops.SyncOptions{Rules: rules}))
	},
	"cloudprovider": func(t trial) {
		snapshot := reads(t, cloudprovider.DecodeSnapshot, t.CloudDump())
		t.shows(cloudprovider.Diagnose(snapshot, cloudprovider.CheckOptions{}))
		config := reads(t, cloudprovider.DecodeConfig, t.RKE2Config())
		config.Version = "v1.24.17+rke2r1"
		t.prints(snapshot)
		t.prints(config)
		t.shows(cloudprovider.Check(config, cloudprovider.CheckOptions{}))
		t.shows(cloudprovider.PlanSetup(config, cloudprovider.SetupOptions{Cloud: "aws"}))
	},
	"capiimport eks": func(t trial) {
		snapshot, workload := sample.Cluster("prod"), reads(t, capa.DecodeWorkload, t.File("capiimport/capa/testdata/kube-system.yaml", nil))
		snapshot.Addons[0].Configuration = testkit.JSON(t, rapid.SampledFrom([]object{t.Values(""), {"env": t.Env()}}).Draw(t.Draws, "addon"))
		snapshot.Workload, snapshot.Addons[1].Configuration = &workload, `{"beside":"`+ordinary+`"}`
		saved, err := capa.EncodeSnapshot(snapshot)
		t.shows(json.RawMessage(saved), err)
		t.prints(snapshot)
		accept := []daytwo.Allowance{{Code: capa.CodeSecretInConfiguration}}
		t.shows(capa.PlanImport(snapshot, capa.ImportOptions{Allow: accept[:rapid.IntRange(0, 1).Draw(t.Draws, "accepted")]}))
		t.shows(capa.Predict(snapshot, []daytwo.File{t.File("capiimport/capa/testdata/prod.yaml", nil)}, capa.PredictOptions{}))
	},
	"capiimport aks": func(t trial) {
		snapshot := reads(t, capz.DecodeSnapshot, t.AKS())
		t.prints(snapshot)
		t.shows(capz.PlanImport(snapshot, capz.ImportOptions{}))
		t.shows(capz.Predict(snapshot, []daytwo.File{t.AKSManifests()}, capz.PredictOptions{}))
	},
	"rancherapi": func(t trial) {
		live := reads(t, rancherapi.DecodeSnapshot, t.Rancher("amazonec2-live.yaml"))
		declared := reads(t, rancherapi.DecodeDeclaration, t.Rancher("amazonec2.yaml")).
			WithEnv(func(string) string { return t.Secret() })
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
			Body: testkit.JSON(t, object{"message": declared.Credentials[0].Secrets["secretKey"] + " is refused, as is " + t.Text()})})
		t.shows(testkit.ErrorAs[*daytwo.ApplyError](t, client.Apply(t.Context(), plan)), nil)
	},
	"what every apply shares": func(t trial) {
		step, cause := daytwo.Step{Action: "write", Object: "Node/a"}, func() error { return errors.New(ordinary + ": " + t.Text()) }
		report := func(e daytwo.Event) { t.shows(e, nil) }
		ledger := apply.NewLedger(apply.Service{}, report, []daytwo.Step{step})
		apply.Report(report, daytwo.Failed, step, cause().Error())
		t.shows(ledger.Close(ledger.Do(step, cause), apply.Aftermath{}), nil)
		t.shows(apply.Changed("it is now %s", t.Text()), nil)
	},
}

func TestNoPlantedSecretComesOut(t *testing.T) {
	for name, run := range programs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			planted.Check(t, 6, func(p *planted.Trial) { run(trial{p}) })
		})
	}
}
