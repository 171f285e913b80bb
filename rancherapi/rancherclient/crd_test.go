package rancherclient_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const clusterCRD = "initnode/crds/v1beta2/provisioning.cattle.io_clusters.yaml"

func schemaPaths(into sets.Set[string], path string, schema apiextensionsv1.JSONSchemaProps) sets.Set[string] {
	for name, property := range schema.Properties {
		schemaPaths(into.Insert(path+"."+name), path+"."+name, property)
	}
	if schema.Items != nil {
		schemaPaths(into, path, *schema.Items.Schema)
	}
	if extra := schema.AdditionalProperties; extra != nil && extra.Schema != nil {
		schemaPaths(into, path, *extra.Schema)
	}
	return into
}

func typePaths(into sets.Set[string], path string, t reflect.Type) sets.Set[string] {
	switch {
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return typePaths(into, path, t.Elem())
	case t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		return into
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
			typePaths(into, path, field.Type)
		} else {
			typePaths(into.Insert(path+"."+name), path+"."+name, field.Type)
		}
	}
	return into
}

func TestTheTypesHaveEverySpecFieldOfTheRealCRD(t *testing.T) {
	t.Parallel()
	var crd apiextensionsv1.CustomResourceDefinition
	testkit.NoError(t, yaml.Unmarshal(testkit.File(t, testkit.Data(t, clusterCRD)).Data, &crd))
	theirs := schemaPaths(sets.New[string](), "spec", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
	ours := typePaths(sets.New[string](), "spec", reflect.TypeFor[rancherapi.ClusterSpec]())
	testkit.Equal(t, sets.List(theirs.Difference(ours)), []string{})
	testkit.Equal(t, sets.List(ours.Difference(theirs)), []string{"spec.defaultPodSecurityPolicyTemplateName"}) // of Rancher 2.8 and older
	t.Logf("%d fields", len(theirs))
}

func TestWhatIsSentPassesStrictValidationByTheRealCRD(t *testing.T) {
	t.Parallel()
	server := kubetest.Start(t, kubetest.Options{CRDPaths: []string{testkit.Data(t, clusterCRD)}})
	checked := 0
	check := func(r *rig) {
		for _, request := range r.recorder.Requests() {
			object := &unstructured.Unstructured{Object: tree.From(json.RawMessage(request.Body))}
			if object.GetKind() != "Cluster" {
				continue
			}
			object.SetNamespace("default")
			object.SetResourceVersion("")
			testkit.NoError(r.t, server.Client.Create(r.ctx, object, client.DryRunAll, client.FieldValidation("Strict")))
			checked++
		}
	}
	r := newRig(t, ranchertest.Recorded).standardUser()
	full, err := rancherapi.DecodeDeclaration(testkit.File(t, "../testdata/every-field.yaml"))
	testkit.NoError(t, err)
	for _, d := range []rancherapi.Declaration{sample(t, "custom-rke2"), sample(t, "custom-k3s"), sample(t, "amazonec2"), full} {
		r.apply(d, rancherapi.CodeInputUnknown) // a standard user cannot list the Secrets that it names
	}
	for _, o := range []rancherapi.OperationOptions{
		{Action: rancherapi.ActionSnapshot, ID: "a"}, {Action: rancherapi.ActionRestore, ID: "b", Snapshot: "shop-on-demand-1"},
		{Action: rancherapi.ActionRotateCertificates, ID: "c",
			Services: []string{"etcd"}}, {Action: rancherapi.ActionRotateEncryptionKeys, ID: "d"},
	} {
		testkit.NoError(t, r.ApplyOperation(r.ctx, r.planOperation(o)))
	}
	testkit.NoError(t, r.ApplyDelete(r.ctx, r.planDelete(edge)))
	check(r)
	testkit.Equal(t, checked, 9)
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, ranchertest.Recorded)
		for range 2 {
			r.write(declaration(t, ranchertest.Recorded), everyRisk...)
		}
		check(r)
	})
}
