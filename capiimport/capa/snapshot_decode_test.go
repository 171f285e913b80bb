package capa_test

import (
	"encoding/pem"
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/internal/testkit"
)

func file(text string) daytwo.File { return daytwo.File{Name: "in.yaml", Data: []byte(text)} }

func saved(t testkit.T, s capa.Snapshot) string {
	data, err := capa.EncodeSnapshot(s)
	testkit.NoError(t, err)
	return string(data)
}

func TestASavedSnapshotReadsBackAsJSONOrYAML(t *testing.T) {
	asYAML, err := yaml.JSONToYAML([]byte(saved(t, prod())))
	testkit.NoError(t, err)
	for _, text := range []string{saved(t, prod()), string(asYAML), "\ufeff" + strings.ReplaceAll(string(asYAML), "\n", "\r\n")} {
		got, err := capa.DecodeSnapshot(file(text))
		testkit.NoError(t, err)
		testkit.Equal(t, got, prod())
	}
}

func TestTheClustersOwnObjectsReplaceTheSavedOnes(t *testing.T) {
	dump := testkit.File(t, "testdata/kube-system.yaml")
	got, err := capa.DecodeSnapshot(file(saved(t, prod(func(s *capa.Snapshot) { s.Workload = nil }))), dump)
	testkit.NoError(t, err)
	testkit.Equal(t, got.Workload.Auth, prod().Workload.Auth)
	testkit.Equal(t, got.Workload.KubeProxy && got.Workload.AWSNode != nil, true)
	testkit.Equal(t, strings.Contains(saved(t, got), "hunter2"), false)
}

func TestADumpWithoutConfigMapsLeavesAWSAuthUnknown(t *testing.T) {
	got, err := capa.DecodeWorkload(file("{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cilium, namespace: kube-system}}"))
	testkit.NoError(t, err)
	testkit.Equal(t, got, capa.Workload{})
}

func TestFilesThatAreNoSnapshot(t *testing.T) {
	whole := saved(t, prod())
	for want, text := range map[string]string{
		"in.yaml is empty":         "",
		"cut short":                whole[:len(whole)/2],
		"found 0 saved snapshots":  "{apiVersion: v1, kind: Pod, metadata: {name: a}}",
		"found 2 saved snapshots":  whole + whole,
		"in format daytwo/v2":      strings.Replace(whole, "daytwo/v1", "daytwo/v2", 1),
		`unknown field "addon"`:    strings.Replace(whole, `"addons": [`, `"addon": [`, 1),
		"lacks the cluster's name": "{apiVersion: daytwo/v1, kind: EKSSnapshot}",
		"but its ARN is":           strings.Replace(whole, `"name": "prod"`, `"name": "dev"`, 1),
		"has no metadata.name":     whole + `{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"namespace": "kube-system"}}`,
		"kubectl get daemonsets":   whole + `{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "a", "namespace": "b"}}`,
	} {
		_, err := capa.DecodeSnapshot(file(text))
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
		contains(t, err.Error(), "in.yaml", want)
	}
}

// The management cluster has no aws-node, and believing that would delete the real one.
func TestObjectsFromAnotherClusterAreNotBelieved(t *testing.T) {
	authority := func(der string) []string {
		return fingerprint.Certificates(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(der)}))
	}
	s := prod(func(s *capa.Snapshot) { s.Addons, s.Cluster.Authorities = nil, authority("ours") })
	s.Workload = &capa.Workload{Authorities: authority("ours")}
	testkit.Equal(t, planImport(t, s, on("")).Has(capa.CodeCNIDisabled), true)
	s.Workload = &capa.Workload{Authorities: authority("theirs")}
	testkit.Equal(t, planImport(t, s, on("")).Has(capa.CodeCNIDisabled), false)
	contains(t, planImport(t, s, on("")).String(), "a cluster with another CA")
}

func FuzzASnapshotThatDecodesCanBePlanned(f *testing.F) {
	f.Add(saved(f, prod()))
	f.Add(`{apiVersion: daytwo/v1, kind: EKSSnapshot, cluster: {name: a, arn: "a:b:c:d:e:cluster/a", status: x}, nodeGroups: [{}], addons: [{}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := capa.DecodeSnapshot(file(text))
		if err == nil {
			_, err = capa.PlanImport(s, capa.ImportOptions{Name: "prod"})
		}
		if err != nil && !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Fatal(err)
		}
	})
}
