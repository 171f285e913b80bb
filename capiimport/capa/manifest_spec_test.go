package capa

import (
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/internal/testkit"
)

// A field that our specs lacked would make a good manifest look misspelt.
func TestSpecsHaveTheFieldsOfTheRealCRDs(t *testing.T) {
	for name, spec := range map[string]reflect.Type{
		"controlplane.cluster.x-k8s.io_awsmanagedcontrolplanes.yaml":  reflect.TypeFor[controlPlaneSpec](),
		"infrastructure.cluster.x-k8s.io_awsmanagedmachinepools.yaml": reflect.TypeFor[poolSpec](),
	} {
		var crd apiextensionsv1.CustomResourceDefinition
		testkit.NoError(t, yaml.Unmarshal(testkit.File(t, testkit.Data(t, "eks/crds/"+name)).Data, &crd))
		served, _ := find(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == capaVersion })
		compareFields(t, "spec", spec, served.Schema.OpenAPIV3Schema.Properties["spec"])
	}
}

func compareFields(t *testing.T, path string, ours reflect.Type, theirs apiextensionsv1.JSONSchemaProps) {
	if ours.Kind() == reflect.Pointer {
		ours = ours.Elem()
	}
	if ours.Kind() == reflect.Slice && ours != reflect.TypeFor[unread]() {
		ours, theirs = ours.Elem(), *theirs.Items.Schema
	}
	if ours.Kind() != reflect.Struct || strings.HasPrefix(ours.PkgPath(), "k8s.io") || ours == reflect.TypeFor[Mapping]() {
		return
	}
	fields := map[string]reflect.Type{}
	for field := range ours.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[name] = field.Type
	}
	testkit.Equal(t, append(sortedKeys(fields), path), append(sortedKeys(theirs.Properties), path))
	for name, field := range fields {
		compareFields(t, path+"."+name, field, theirs.Properties[name])
	}
}
