package acceptance

import (
	"encoding/json"
	"errors"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	values "github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/rancherapi"
)

type reader func(daytwo.File) (string, error)

func asJSON[V any](decode func(...daytwo.File) (V, error)) reader {
	return func(file daytwo.File) (string, error) {
		value, err := decode(file)
		if err != nil {
			return "", err
		}
		text, err := json.Marshal(value)
		return string(text), err
	}
}

// withoutLines is for findings that name their line, which a comment above it moves.
func withoutLines(read reader) reader {
	line := regexp.MustCompile(`mine\.yaml:\d+`)
	return func(file daytwo.File) (string, error) {
		text, err := read(file)
		return line.ReplaceAllString(text, "mine.yaml"), err
	}
}

// fileKind is a kind of file that the library reads.
type fileKind struct {
	text string
	read reader
	// slot is the text before a string that can be given another value, and that value.
	slot [2]string
	// field, in a file that users write, is a field to misspell.
	field string
}

func fileKinds(t *testing.T) map[string]fileKind {
	file := func(path string) string { return string(testkit.File(t, root+"/"+path).Data) }
	eks := sample.Cluster("prod")
	saved, err := capa.EncodeSnapshot(eks)
	testkit.NoError(t, err)
	aks, err := capz.DecodeSnapshot(testkit.File(t, root+"/capiimport/capz/testdata/shop.json"))
	testkit.NoError(t, err)
	clusters, err := initnode.DecodeSnapshots(testkit.File(t, root+"/examples/tour/samples/initnode.yaml"))
	testkit.NoError(t, err)
	savedInitNodes, err := initnode.EncodeSnapshots(time.Time{}, clusters...)
	testkit.NoError(t, err)
	const manifests = "cloudprovider/testdata/manifests/"
	checked := withoutLines(asJSON(func(files ...daytwo.File) (cloudprovider.Diagnosis, error) {
		return cloudprovider.CheckFiles(files, cloudprovider.CheckOptions{UpgradeTo: "1.33"})
	}))
	examined := withoutLines(asJSON(func(files ...daytwo.File) (checkup.Report, error) { return checkup.Files(files, checkup.Options{}) }))
	return map[string]fileKind{
		"Rancher dump": {
			text: file("examples/tour/samples/initnode.yaml"), read: asJSON(initnode.DecodeSnapshots),
			slot: [2]string{"rke.cattle.io/machine-id: ", "id-1"},
		},
		"saved init nodes": {text: string(savedInitNodes), read: asJSON(initnode.DecodeSnapshots)},
		"Node dump": {
			text: file("examples/tour/samples/nodeprops.yaml"), read: asJSON(nodeprops.DecodeSnapshot),
			slot: [2]string{"kubeletVersion: ", "v1.34.3"},
		},
		"storage dump": {
			text: file("examples/tour/samples/cloudprovider.yaml"), read: asJSON(cloudprovider.DecodeSnapshot),
			slot: [2]string{"zone: ", "eu-west-1a"},
		},
		"kube-system dump": {
			text: file("capiimport/capa/testdata/kube-system.yaml"), read: asJSON(capa.DecodeWorkload),
			slot: [2]string{"value: ", `"5"`},
		},
		"RKE2 config": {
			text: "cloud-provider-name: aws\nnode-name: web\nkubelet-arg:\n- feature-gates=CSIMigrationAWS=false\n",
			read: asJSON(cloudprovider.DecodeConfig), slot: [2]string{"write-kubeconfig-mode: ", ""},
		},
		"NodeRules": {
			text: "apiVersion: daytwo/v1\nkind: NodeRules\nrules:\n- name: gpu\n  labels: {pool: gpu}\n",
			read: asJSON(nodeprops.DecodeRules), slot: [2]string{"pool: ", "gpu"}, field: "labels:",
		},
		"Rancher YAML": {
			text: file("examples/rancherapi/samples/custom-rke2.yaml"), read: asJSON(rancherapi.DecodeDeclaration),
			slot: [2]string{"kubernetesVersion: ", "v1.30.5+rke2r1"}, field: "snapshotRetention:",
		},
		"kubeadm configuration": {text: file(manifests + "kubeadm.yaml"), read: checked},
		"kubeadm dump":          {text: file(manifests + "kubeadm-dump.yaml"), read: checked},
		"static pods":           {text: file(manifests + "static-pods.yaml"), read: checked},
		"Cluster API template":  {text: file(manifests + "cluster-api.yaml"), read: checked},
		"RKE2 template":         {text: file(manifests + "cluster-api-rke2.yaml"), read: checked},
		"ClusterClass":          {text: file(manifests + "cluster-class.yaml"), read: checked},
		"doctor's workload":     {text: file("examples/doctor/testdata/workload.yaml"), read: examined},
		"doctor's fleet":        {text: file("examples/doctor/testdata/fleet.yaml"), read: examined},
		"Rancher's objects":     {text: file("examples/rancherapi/samples/amazonec2-live.yaml"), read: asJSON(rancherapi.DecodeSnapshot)},
		"saved plan": {
			text: file("cloudprovider/testdata/v1/migration.json"),
			read: asJSON(func(files ...daytwo.File) (plan daytwo.Plan, err error) {
				document, err := input.Saved(files[0])
				if err == nil {
					err = document.Decode(&plan)
				}
				return plan, err
			}),
		},
		"EKS snapshot": {text: string(saved), read: asJSON(capa.DecodeSnapshot)},
		"AKS JSON":     {text: file("capiimport/capz/testdata/shop.json"), read: asJSON(capz.DecodeSnapshot)},
		"CAPA manifests": {
			text: file("capiimport/capa/testdata/prod.yaml"), slot: [2]string{"eksClusterName: ", "prod"}, field: "eksClusterName:",
			read: asJSON(func(files ...daytwo.File) (daytwo.Plan, error) {
				prediction, err := capa.Predict(eks, files, capa.PredictOptions{})
				return prediction.Plan, err
			}),
		},
		"CAPZ manifests": {
			text: file("capiimport/capz/testdata/aso-observe.yaml"), slot: [2]string{"cluster-name: ", "shop"}, field: "resources:",
			read: asJSON(func(files ...daytwo.File) (daytwo.Plan, error) {
				prediction, err := capz.Predict(aks, files, capz.PredictOptions{})
				return prediction.Plan, err
			}),
		},
	}
}

func (k fileKind) of(text string) (string, error) {
	return k.read(daytwo.File{Name: "mine.yaml", Data: []byte(text)})
}

// with puts a value in the slot, which is appended if it has no value now.
func (k fileKind) with(value string) string {
	if k.slot[1] == "" {
		return k.text + k.slot[0] + value + "\n"
	}
	return strings.Replace(k.text, k.slot[0]+k.slot[1], k.slot[0]+value, 1)
}

func wantRefusal(t *testing.T, what string, err error, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "mine.yaml") {
		if !errors.Is(err, daytwo.ErrInvalidInput) || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %v, want invalid input that names %s", what, err, part)
		}
	}
}

func TestEveryKindOfFileAsPeopleBringIt(t *testing.T) {
	for name, kind := range fileKinds(t) {
		t.Run(name, func(t *testing.T) {
			crlf := strings.ReplaceAll(kind.text, "\n", "\r\n")
			utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
			testkit.NoError(t, err)
			same := map[string][2]string{
				"CRLF": {kind.text, crlf}, "BOM": {kind.text, "\ufeff" + kind.text}, "UTF-16": {kind.text, utf16},
				"comments":        {kind.text, "# mine\n" + kind.text + "\n# the end\n"},
				"empty documents": {kind.text, "---\n" + kind.text + "\n---\n---\n"},
			}
			if kind.slot[0] != "" {
				same["an anchor"] = [2]string{kind.with("v1"), kind.with("&mine v1")}
			}
			for form, texts := range same {
				want, wantErr := kind.of(texts[0])
				if got, err := kind.of(texts[1]); errors.Join(wantErr, err) != nil || got != want {
					t.Errorf("%s: got %.300s (%v), want %.300s (%v)", form, got, err, want, wantErr)
				}
			}
			for _, bare := range []string{"1.30", "yes", "0644"} {
				if kind.slot[0] == "" {
					break
				}
				testkit.Equal(t, kind.with(bare) == kind.text, false)
				want, _ := kind.of(kind.with(`"` + bare + `"`))
				if got, err := kind.of(kind.with(bare)); err != nil {
					wantRefusal(t, "unquoted "+bare, err, "mine.yaml:")
				} else if got != want {
					t.Errorf("unquoted %s is misread: got %.300s, want %.300s", bare, got, want)
				}
			}
			if kind.field != "" {
				_, err := kind.of(strings.Replace(kind.text, kind.field, "x"+kind.field, 1))
				wantRefusal(t, "a misspelt field", err, "x"+strings.TrimSuffix(kind.field, ":"))
			}
		})
	}
}

func TestEveryKindOfFileHasLimits(t *testing.T) {
	huge := make([]byte, daytwo.MaxFileSize+1) // never touched, so never resident
	for name, kind := range fileKinds(t) {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := kind.read(daytwo.File{Name: "mine.yaml", Data: huge})
			wantRefusal(t, "too large", err, "larger than")
			if kind.field != "" {
				_, err = kind.read(daytwo.File{Name: "mine.yaml", Data: huge[:input.MaxWrittenSize+1]})
				wantRefusal(t, "too large for a written file", err, "larger than")
			}
			_, err = kind.of(strings.Repeat("[", 100_000))
			wantRefusal(t, "too deep", err, "depth")
			if name != "RKE2 config" { // its values are only text and lists, and nothing looks deeper
				_, err = kind.of("values: " + strings.Repeat("{a: ", 7500) + strings.Repeat("}", 7500))
				wantRefusal(t, "too deep to compare", err, "depth")
			}
			// Small as a file, but 250 MiB once it is written out.
			_, err = kind.of("a: &a " + strings.Repeat("x", 1<<18) + "\nkubelet-arg: [" + strings.Repeat("*a,", 1000) + "]\n")
			wantRefusal(t, "too much in aliases", err, "aliases")
			_, err = kind.of(strings.Repeat("kubelet-arg: a\n", 3000)) // as from appending without ---
			wantRefusal(t, "a key repeated often", err, "mine.yaml:2")
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
				t.Errorf("refusing took %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
			}
		})
	}
}

func TestDeepValuesFromGoOrFromRancherCostLittle(t *testing.T) {
	declared, err := rancherapi.DecodeDeclaration(testkit.File(t, root+"/examples/rancherapi/samples/custom-rke2.yaml"))
	testkit.NoError(t, err)
	deep := map[string]any{}
	for range 7500 {
		deep = map[string]any{"a": deep}
	}
	testkit.Equal(t, len(values.Diff(deep, nil)[0]), 100)
	declared.Clusters[0].Spec.RKEConfig.ChartValues = deep
	_, err = rancherapi.PlanApply(rancherapi.Snapshot{}, declared, rancherapi.ApplyOptions{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "more than 100 levels")
}
