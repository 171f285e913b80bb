package capa_test

import (
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

func configured(text string) capa.Snapshot {
	return prod(func(s *capa.Snapshot) { s.Addons[0].Configuration = text })
}

func TestACredentialInAnAddonIsInNoSnapshotOrPlan(t *testing.T) {
	for _, text := range []string{
		`{"datadog":{"apiKey":"hunter2"}}`,
		"auth:\n  password: hunter2\n",
		"env:\n- name: HEC_TOKEN\n  value: hunter2\n",
		`{"env":[{"name":"AWS_SECRET_ACCESS_KEY","value":"hunter2"}]}`,
		`{"env":{"HTTPS_PROXY":"http://me:hunter2@proxy:3128"}}`,
		`{"config":"{\"Authorization\": \"Basic hunter2\"}"}`,
		"privateKey: |\n  hunter2\n",
		"args: [--client-secret=hunter2]",
		`{"env":[{"name":"ANYTHING","value":"hunter2"}]}`,
		`{"proxy":"me:hunter2@proxy:3128"}`,
		`{"export":"https://a/b?sig=hunter2"}`,
		"a: 1 # was password=hunter2",
	} {
		s := configured(text)
		plan := planImport(t, s, on(""))
		testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), []daytwo.Code{capa.CodeSecretInConfiguration})
		testkit.Lacks(t, saved(t, s)+testkit.JSON(t, s)+testkit.JSON(t, plan), "hunter2")
	}
}

func TestAReferenceToASecretIsNoCredential(t *testing.T) {
	for _, text := range []string{
		`{"automountServiceAccountToken":false,"imagePullSecrets":[{"name":"registry"}]}`,
		"apiKeyExistingSecret: datadog\nbearer_token_file: /var/run/token\n",
		"password: ${env:PASSWORD}\ntoken:\n  secretName: telemetry\n",
		"env:\n- name: API_KEY\n  valueFrom: {secretKeyRef: {name: telemetry, key: apikey}}\n",
		`{"endpoint":"https://collector:4317/a@b"}`,
		`{"env":{"ENABLE_PREFIX_DELEGATION":"true","WARM_IP_TARGET":"5","AWS_VPC_K8S_CNI_LOGLEVEL":"DEBUG"}}`,
		`{"tolerations":[{"key":"CriticalAddonsOnly","operator":"Exists"}],"corefile":".:53 {\n  forward . /etc/resolv.conf\n}"}`,
	} {
		testkit.NoError(t, planImport(t, testkit.ViaJSON(t, configured(text)), on("")).Err())
	}
}

func TestAWithheldConfigurationServesPredictionsButNoManifests(t *testing.T) {
	s, accept := configured("password: hunter2"), capa.ImportOptions{Allow: []daytwo.Allowance{{Code: capa.CodeSecretInConfiguration}}}
	plan := planImport(t, s, accept)
	contains(t, plan.Manifests(), "hunter2")
	testkit.Lacks(t, testkit.JSON(t, plan), "hunter2")
	testkit.Contains(t, testkit.JSON(t, plan), "configuration: daytwo/v1/withheld/argon2id:")
	offline, err := capa.DecodeSnapshot(file(saved(t, s.WithTags(plan.Tags))))
	testkit.NoError(t, err)
	testkit.Equal(t, planImport(t, offline, accept).Manifests(), "")
	for password, same := range map[string]bool{"hunter2": true, "hunter3": false} {
		manifests := file(strings.ReplaceAll(plan.Manifests(), "hunter2", password))
		prediction, err := capa.Predict(offline, []daytwo.File{manifests}, capa.PredictOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, prediction.Empty(), same)
	}
}

func TestAConfigurationThatTheFirstReleaseWithheldStillCompares(t *testing.T) {
	s, accept := configured("password: hunter2"), capa.ImportOptions{Allow: []daytwo.Allowance{{Code: capa.CodeSecretInConfiguration}}}
	plan := planImport(t, s, accept)
	offline := s.WithTags(plan.Tags)
	offline.Addons[0].Configuration = "daytwo/v1/withheld/f8a178e0213a2d96"
	prediction, err := capa.Predict(offline, []daytwo.File{file(plan.Manifests())}, capa.PredictOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, prediction.Steps, []daytwo.Step{})
}

func withCNI(t *testing.T, s capa.Snapshot, password string) capa.Snapshot {
	dump := strings.ReplaceAll(string(testkit.File(t, "testdata/kube-system.yaml").Data), "hunter2", password)
	workload, err := capa.DecodeWorkload(file(dump))
	testkit.NoError(t, err)
	s.Workload = &workload
	return s
}

func TestASavedVariableComparesByASaltedSlowDigest(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	s = withCNI(t, s, "hunter2")
	node := s.Workload.AWSNode
	testkit.Lacks(t, saved(t, s), node.Env["HTTPS_PROXY"])
	offline, err := capa.DecodeSnapshot(file(saved(t, s)))
	testkit.NoError(t, err)
	testkit.Equal(t, saved(t, offline), saved(t, s))
	for password, same := range map[string]bool{"hunter2": true, "hunter3": false} {
		edit := sample.Mistake{ControlPlane: `vpcCni: {env: [{name: HTTPS_PROXY, value: "http://cni:` + password + `@proxy.example.com"}]}`}
		for _, snapshot := range []capa.Snapshot{s, offline} { // the first release saved the former's digests
			testkit.Equal(t, predict(t, snapshot, edit.Spoil(t, manifests), capa.Controller{}).Empty(), same)
		}
	}
	node.UID = "of-another-cluster"
	testkit.Lacks(t, saved(t, s), offline.Workload.AWSNode.Env["HTTPS_PROXY"])
}

func TestSettingsHoldNoQuickDigestOfASecretAndStillCompareWithTheFirstReleases(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	const configuration, env = "Addon/coredns configurationDigest", "DaemonSet/kube-system/aws-node envDigest"
	live := withCNI(t, s, "hunter2").Workload.AWSNode.Env
	baseline := map[string]string{
		configuration: "f8a178e0213a2d96",
		env:           fingerprint.Of([]byte("HTTPS_PROXY=" + live["HTTPS_PROXY"] + ", WARM_IP_TARGET=" + live["WARM_IP_TARGET"])),
	}
	for password, differences := range map[string]int{"hunter2": 0, "hunter3": 2} {
		s = withCNI(t, s, password)
		s.Addons[0].Configuration = "password: " + password
		prediction := predict(t, s, manifests, capa.Controller{})
		now := map[string]string{configuration: prediction.Settings[configuration], env: prediction.Settings[env]}
		testkit.Lacks(t, testkit.JSON(t, prediction), baseline[configuration], baseline[env])
		testkit.Equal(t, len(judge.Drift(judge.SealedLike(baseline, now, prediction.UID), now, nil).Findings), differences)
	}
}
