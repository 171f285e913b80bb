package awscloud_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

// The calls are those that discovery makes, so a new one is tried without being listed.
func TestDenyingAnyReadBlocksAPredictionOrHidesNothingFromIt(t *testing.T) {
	t.Parallel()
	state := sample.Cluster("prod")
	state.IdentityProviders = []capa.IdentityProvider{{Name: "sso", IssuerURL: "https://sso.example.com", ClientID: "k8s"}}
	plan := planImport(t, state)
	plan.Options.Controller = capa.Controller{EnableIAM: true, Principal: sample.IAM + "role/capa"}
	plan.Options.Allow = []daytwo.Allowance{
		{Code: "PredictedCreate"}, {Code: "PredictedMutate"}, {Code: "PredictedDelete"}, {Code: "PredictedReimage"},
	}
	state.OIDCProvider = nil
	// The tags are not set and these fields differ, so every part has a change to hide.
	manifests := daytwo.File{Name: "edited", Data: []byte(strings.NewReplacer(
		"version: v1.32.0", "version: v1.33.0", "v1.12.1-eksbuild.2", "v1.13.0-eksbuild.1",
		"associateOIDCProvider: false", "associateOIDCProvider: true\n  accessEntries: [{principalARN: new}]\n"+
			"  oidcIdentityProviderConfig: {identityProviderConfigName: sso, issuerUrl: other, clientId: k8s}",
	).Replace(plan.Manifests()))}
	state.NodeGroups[0].Tags = map[string]string{"kubernetes.io/cluster/prod": "owned"}
	state.AutoScalingGroups[1].Tags["team"] = "web"

	server := awstest.Fake(t, state)
	predict := cloudAt(server.Endpoint, nil).Predictor(plan)
	whole, err := predict(t.Context(), manifests)
	testkit.NoError(t, err)
	testkit.NoError(t, whole.Err())
	actions := sets.New[string]()
	for _, call := range server.Calls() {
		actions.Insert(call.Action)
	}
	var harmless []string
	for _, action := range sets.List(actions) {
		server.Refuse = func(call awstest.Call) string { return map[string]string{action: "AccessDenied"}[call.Action] }
		got, err := predict(t.Context(), manifests)
		if err == nil && got.Err() == nil {
			harmless = append(harmless, action)
			testkit.Equal(t, got.Changes, whole.Changes)
			continue
		}
		_, operation, _ := strings.Cut(action, ":")
		testkit.Contains(t, fmt.Sprint(err, got.Err()), operation, "AccessDenied")
	}
	testkit.Equal(t, slices.Sorted(slices.Values(harmless)), []string{
		"ec2:DescribeLaunchTemplateVersions", "eks:ListFargateProfiles", "eks:ListPodIdentityAssociations", "iam:GetInstanceProfile",
	})
}

func TestARoleWithAnAccessEntryIsNotWithdrawnFromOtherNodes(t *testing.T) {
	for _, c := range []struct {
		mode, denied string
		want         []daytwo.Code
	}{
		{"API", "", nil},
		{"API_AND_CONFIG_MAP", "", nil},
		{"API_AND_CONFIG_MAP", "eks:ListAccessEntries", []daytwo.Code{capa.CodeSharedNodeRole}},
		{"CONFIG_MAP", "", []daytwo.Code{capa.CodeSharedNodeRole}},
	} {
		state := sample.Cluster("prod")
		state.Cluster.AuthenticationMode = c.mode
		state.AccessEntries = []capa.AccessEntry{{PrincipalARN: sample.IAM + "role/nodes", Type: "EC2_LINUX"}}
		server := awstest.Fake(t, state)
		server.Refuse = func(call awstest.Call) string { return map[string]string{c.denied: "AccessDenied"}[call.Action] }
		var got []daytwo.Code
		for _, f := range poolOf(t, cloudAt(server.Endpoint, nil).Pools("prod"), "web").Findings {
			got = append(got, f.Code)
		}
		testkit.Equal(t, got, c.want)
	}
}
