package acceptance

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
)

// withSecrets fills each field that is named like a secret.
func withSecrets[V any]() (value V) {
	for field, v := range reflect.ValueOf(&value).Elem().Fields() {
		if v.Kind() == reflect.String && secret.Key(field.Name) {
			v.SetString(canary)
		}
	}
	return value
}

func holders(t *testing.T) []any {
	options := rancherclient.Options{URL: "https://rancher.invalid", Token: "token-a:" + canary}
	client, err := rancherclient.New(options)
	testkit.NoError(t, err)
	cloud := awscloud.Cloud{Config: aws.Config{Credentials: credentials.NewStaticCredentialsProvider("id", canary, "")}}
	values := rancherapi.Values{"token": canary}
	return []any{
		options, *client, rancherclient.Kubeconfig{Data: []byte(canary)}, cloud, cloud.Pools("prod"),
		rancherapi.Registration{Linux: canary, InsecureLinux: canary, Windows: canary, InsecureWindows: canary},
		rancherapi.EnvVar{Name: "ANY", Value: canary}, values, rancherapi.SelectorConfig{Config: values},
		rancherapi.MachineConfig{Fields: values}, rancherapi.RKEConfig{AdditionalManifest: "a: 1\npassword: " + canary},
		rancherapi.Mirror{Endpoints: []string{"https://me:" + canary + "@a"}}, rancherapi.CloudCredential{Secrets: rancherapi.Secrets{"a": canary}},
		capa.Addon{Configuration: "password: " + canary}, capiimport.Stage{Manifests: canary, Redacted: "a digest"},
		withSecrets[rancherapi.Amazonec2Config](), withSecrets[rancherapi.AzureConfig](), withSecrets[rancherapi.DigitaloceanConfig](),
		withSecrets[rancherapi.HarvesterConfig](), withSecrets[rancherapi.LinodeConfig](), withSecrets[rancherapi.OpenstackConfig](),
		withSecrets[rancherapi.VmwarevsphereConfig](), withSecrets[rancherapi.Amazonec2Credential](), withSecrets[rancherapi.AzureCredential](),
		withSecrets[rancherapi.DigitaloceanCredential](), withSecrets[rancherapi.HarvesterCredential](), withSecrets[rancherapi.LinodeCredential](),
		withSecrets[rancherapi.OpenstackCredential](), withSecrets[rancherapi.VmwarevsphereCredential](), withSecrets[rancherapi.S3Credential](),
	}
}

func TestNoTypePrintsItsSecret(t *testing.T) {
	for _, value := range holders(t) {
		pointer := reflect.New(reflect.TypeOf(value))
		pointer.Elem().Set(reflect.ValueOf(value))
		for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
			testkit.Lacks(t, fmt.Sprintf("%T "+verb+verb, value, value, pointer.Interface()), canary, strings.Trim(fmt.Sprintf("%d", []byte(canary)), "[]"))
		}
	}
}

// A new type with a text field that is named like a secret must join the test above.
func TestEveryTypeWithASecretIsTried(t *testing.T) {
	// These name a Secret or a key, or say why one could not be read or whether one is required.
	pointers := []string{
		"capz.ImportOptions.Credentials", "capa.Cluster.EncryptionKey", "capa.Disk.EncryptionKey", "capa.Metadata.Tokens",
		"rancherapi.ReadErrors.Credentials", "rancherapi.ReadErrors.Secrets",
	}
	packages, _ := filepath.Glob(root + "/[cinr]*/*.go")
	below, _ := filepath.Glob(root + "/[cinr]*/*/*.go")
	tried := holders(t)
	for _, path := range append(packages, below...) {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(strings.TrimPrefix(path, root), "internal") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		testkit.NoError(t, err)
		for node := range ast.Preorder(file) {
			spec, isType := node.(*ast.TypeSpec)
			if !isType || !spec.Name.IsExported() {
				continue
			}
			name := file.Name.Name + "." + spec.Name.Name
			for node := range ast.Preorder(spec) {
				field, isField := node.(*ast.Field)
				if !isField || fmt.Sprint(field.Type) != "string" || slices.ContainsFunc(tried, func(v any) bool { return fmt.Sprintf("%T", v) == name }) {
					continue
				}
				for _, id := range field.Names {
					if id.IsExported() && secret.Key(id.Name) && !slices.Contains(pointers, name+"."+id.Name) {
						t.Errorf("%s.%s seems to hold a secret: give the type a Format method, and add it to holders", name, id.Name)
					}
				}
			}
		}
	}
}
