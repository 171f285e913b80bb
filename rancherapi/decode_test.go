package rancherapi_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

const credential = "apiVersion: management.cattle.io/v3\nkind: CloudCredential\nmetadata: {name: aws}\nspec: "

func TestBadDeclarationsNameTheCause(t *testing.T) {
	const misplaced = "\n  machineSelectorConfig: [{config: {selinux: false}}]"
	for file, want := range map[string]string{
		"":   "test.yaml is empty",
		"[]": "the declaration is empty",
		strings.Replace(base, "quantity", "qantity", 1):                        `unknown field "spec.rkeConfig.machinePools[0].qantity"`,
		strings.Replace(base, "v1.30.5+rke2r1", "1.31", 1):                     "put it in quotes",
		strings.Replace(base, "{name: servers}", "{generateName: nc-}", 1):     "needs a metadata.name",
		strings.Replace(base, `rootSize: "40"`, "spec: {zone: a}", 1):          "put its fields at the top level",
		strings.Replace(base, "provisioning.cattle.io", "cluster.x-k8s.io", 1): "cannot declare a Cluster of cluster.x-k8s.io/v1",
		strings.Replace(base, "spec:", "spec:"+misplaced, 1):                   `unknown field "spec.machineSelectorConfig"`,
		base[:strings.Index(base, "spec:")]:                                    "has no spec",
		credential + "{amazonec2credentialConfig: {secretKey: hunter2}}":       "secretKey is a secret",
		credential + "{nutanixcredentialConfig: {password: hunter2}}":          "password is a secret",
		credential + "{amazonec2credentialConfig: {secretkey: hunter2}}":       `unknown field "secretkey"`,
		credential + "{amazonec2: {}}":                                         "one DRIVERcredentialConfig",
	} {
		_, err := rancherapi.DecodeDeclaration(text(file))
		invalid(t, err, want)
		testkit.Equal(t, strings.Contains(err.Error(), "hunter2"), false)
	}
	_, err := rancherapi.DecodeSnapshot(text(base[strings.Index(base, "---"):]))
	invalid(t, err, "kubectl get clusters.provisioning.cattle.io")
}

func TestWhatTheUIShowsIsADeclaration(t *testing.T) {
	d, err := rancherapi.DecodeDeclaration(text(`
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: shop
  annotations: {field.cattle.io/creatorId: u-other}
  fields: [shop, true]
  finalizers: [wrangler.cattle.io/rke-cluster-remove]
  resourceVersion: "7"
spec:
  defaultPodSecurityAdmissionConfigurationTemplateName: ''
  kubernetesVersion: v1.30.5+rke2r1
  rkeConfig:
    etcd: {s3: null}
    machinePools: null
    machineSelectorConfig: [{config: {}}]
    registries: {configs: {}, mirrors: {}}
  machineSelectorConfig:
  - config: {}
status: {anything: 1}
__clone: true
`))
	testkit.NoError(t, err)
	sent := plan(t, rancherapi.Snapshot{}, d).Desired.Clusters[0]
	testkit.Equal(t, tree.From(sent), tree.Map{"apiVersion": "provisioning.cattle.io/v1", "kind": "Cluster",
		"metadata": tree.Map{"name": "shop", "namespace": "fleet-default"},
		"spec":     tree.Map{"kubernetesVersion": "v1.30.5+rke2r1", "rkeConfig": tree.Map{}}})
}

func TestWhatV1AddsIsNoFieldOfAMachineConfig(t *testing.T) {
	var config rancherapi.MachineConfig
	testkit.NoError(t, config.UnmarshalJSON([]byte(`{"id": "a/b", "_id": "a/b", "type": "t", "links": {}, "zone": "a"}`)))
	testkit.Equal(t, config.Fields, rancherapi.Values{"zone": "a"})
}

func TestSavingAndLoadingLosesOnlySecrets(t *testing.T) {
	for _, path := range []string{"testdata/every-field.yaml", "../examples/rancherapi/samples/amazonec2.yaml"} {
		d, err := rancherapi.DecodeDeclaration(testkit.File(t, path))
		testkit.NoError(t, err)
		saved, err := d.WithEnv(func(string) string { return "hunter2" }).YAML()
		testkit.NoError(t, err)
		testkit.Equal(t, strings.Contains(string(saved), "hunter2"), false)
		again, err := rancherapi.DecodeDeclaration(daytwo.File{Data: saved})
		testkit.NoError(t, err)
		testkit.Equal(t, testkit.JSON(t, again), testkit.JSON(t, d))
	}
}

func TestAnyDriverCanBeDeclared(t *testing.T) {
	d, err := rancherapi.DecodeDeclaration(text(credential + "{nutanixcredentialConfig: {port: 9440, password: '${P}'}}\n---\n" +
		"{apiVersion: rke-machine-config.cattle.io/v1, kind: NutanixConfig, metadata: {name: vm}, vmCpus: 2, vmNetwork: [a]}"))
	testkit.NoError(t, err)
	p := plan(t, rancherapi.Snapshot{}, d.WithEnv(strings.ToLower))
	testkit.NoError(t, p.Err())
	testkit.Equal(t, p.Desired.MachineConfigs[0].Fields, rancherapi.Values{"vmCpus": "2", "vmNetwork": []any{"a"}})
	testkit.Equal(t, p.Desired.Credentials[0].Fields, map[string]string{"port": "9440"})
	testkit.Equal(t, p.Desired.Credentials[0].Secrets, rancherapi.Secrets{"password": "p"})
}

func TestDriverTypesMatchRanchersFields(t *testing.T) {
	var table map[string]map[string]struct {
		Default any
		Secret  bool
	}
	testkit.NoError(t, json.Unmarshal(testkit.File(t, testkit.Data(t, "rancherapi/machine-config-fields.json")).Data, &table))
	for _, driver := range []any{rancherapi.Amazonec2Config{}, rancherapi.AzureConfig{}, rancherapi.DigitaloceanConfig{},
		rancherapi.HarvesterConfig{}, rancherapi.LinodeConfig{}, rancherapi.OpenstackConfig{}, rancherapi.VmwarevsphereConfig{}} {
		want := tree.Map{}
		for name, field := range table[reflect.TypeOf(driver).Name()] {
			if want[name] = field.Default; field.Default == nil {
				want[name] = []any{}
			}
			if field.Secret && !secret.Key(name) {
				t.Errorf("%s is not masked", name)
			}
		}
		testkit.Equal(t, tree.Defaults(reflect.TypeOf(driver)), want)
	}
}

func TestAClusterMadeInTheUIExportsWithAnEmptyPlan(t *testing.T) {
	s, err := rancherapi.DecodeSnapshot(testkit.File(t, testkit.Data(t, "rancherapi/steve-cluster-list.json")),
		testkit.File(t, testkit.Data(t, "rancherapi/steve-digitaloceanconfig.json")))
	testkit.NoError(t, err)
	exported, err := rancherapi.Export(s, types.NamespacedName{Name: "demo"}, rancherapi.ExportOptions{})
	testkit.NoError(t, err)
	saved, err := exported.Declaration.YAML()
	testkit.NoError(t, err)
	d, err := rancherapi.DecodeDeclaration(daytwo.File{Data: saved})
	testkit.NoError(t, err)
	p := plan(t, s, d)
	testkit.NoError(t, p.Err())
	testkit.Equal(t, []any{p.Empty(), len(d.MachineConfigs), strings.Contains(string(saved), "dynamicSchemaSpec")}, []any{true, 1, false})
}

func FuzzDeclaration(f *testing.F) {
	f.Add(base)
	f.Add(credential + "{s3credentialConfig: {secretKey: '${A}'}}")
	f.Add(string(testkit.File(f, "testdata/every-field.yaml").Data))
	f.Fuzz(func(t *testing.T, file string) {
		if d, err := rancherapi.DecodeDeclaration(text(file)); err != nil {
			invalid(t, err, "")
		} else if p, err := rancherapi.PlanApply(live(t, ""), d, rancherapi.ApplyOptions{}); err != nil {
			invalid(t, err, "")
		} else {
			testkit.ViaJSON(t, p, cmpopts.IgnoreFields(p, "Declaration", "Desired"))
		}
	})
}
