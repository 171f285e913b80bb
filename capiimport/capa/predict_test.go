package capa_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

func predict(t testkit.T, s capa.Snapshot, manifests string, c capa.Controller) capiimport.Prediction {
	t.Helper()
	prediction, err := capa.Predict(s, []daytwo.File{file(manifests)}, capa.PredictOptions{Controller: c})
	testkit.NoError(t, err)
	return prediction
}

// adoptable returns a cluster with its tags set, and its manifests.
func adoptable(t testkit.T, s capa.Snapshot, o capa.ImportOptions) (capa.Snapshot, string) {
	t.Helper()
	o.Allow = []daytwo.Allowance{{Code: capa.CodeTagOverwrite}, {Code: capa.CodeControllerFault}}
	plan := planImport(t, s, o)
	testkit.NoError(t, plan.Err())
	return s.WithTags(plan.Tags), plan.Manifests()
}

func summary(p capiimport.Prediction) []string {
	var lines []string
	for _, change := range p.Changes {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(change.Effect, " ", change.Call, " ", change.Object)), " "))
	}
	return lines
}

// The conformance run holds the real CAPA to the same cases.
func TestPredictionsForWrongManifests(t *testing.T) {
	for _, c := range sample.Mistakes() {
		t.Run(c.Name, func(t *testing.T) {
			s, manifests := adoptable(t, prod(c.Before), capa.ImportOptions{Controller: c.Controller})
			if c.After != nil {
				c.After(&s)
			}
			prediction := predict(t, s, c.Spoil(t, manifests), c.Controller)
			testkit.Equal(t, summary(prediction), c.Want)
			contains(t, prediction.String(), c.Says)
			for _, change := range prediction.Changes {
				testkit.Equal(t, change.Fix == "", false)
			}
		})
	}
}

func TestPredictionsFollowTheRelease(t *testing.T) {
	type snapshot = capa.Snapshot
	const cluster, webhook = "EKSCluster/prod", "rejected AWSManagedControlPlane/default/prod-control-plane"
	unchanged := func(labels tags) func(*snapshot) {
		return func(s *snapshot) { s.Addons, s.Workload.AWSNode.Labels = nil, labels }
	}
	for _, c := range []struct {
		sample.Mistake
		by map[string][]string
	}{
		{sample.Mistake{Name: "additional tags reach subnets", ControlPlane: "additionalTags: {env: prod}", After: func(s *snapshot) {
			*s = s.WithTags([]capiimport.Tag{
				{Resource: s.Cluster.ARN, Key: "env", Value: "prod"}, {Resource: "nat-a", Key: "env", Value: "prod"},
				{Resource: "subnet-private-a", Key: "env", Value: "shared"}, {Resource: "subnet-private-b", Key: "env", Value: "prod"},
				{Resource: "subnet-public-a", Key: "env", Value: "prod"}, {Resource: "subnet-public-b", Key: "env", Value: "prod"},
			})
		}}, map[string][]string{"v2.0.2": nil, "v2.11.1": {"mutate CreateTags Subnet/subnet-private-a"}}},
		{sample.Mistake{Name: "a NAT gateway is renamed", After: func(s *snapshot) { s.Network.NATGateways[0].Tags = tags{"Name": "egress"} }},
			map[string][]string{"v2.7.2": nil, "v2.8.1": {"mutate CreateTags NATGateway/nat-a"}, "v2.13.0": {"mutate CreateTags NATGateway/nat-a"}}},
		{sample.Mistake{Name: "a NAT gateway in a zone without private subnets", After: func(s *snapshot) {
			s.Network.NATGateways[0].Tags, s.Network.Subnets[0].Zone = nil, "us-east-2c"
		}}, map[string][]string{"v2.9.3": {"mutate CreateTags NATGateway/nat-a"}, "v2.10.0": nil}},
		{sample.Mistake{Name: "the ownership tag is missing", After: func(s *snapshot) { delete(s.Cluster.Tags, cloudKey) }},
			map[string][]string{"v2.8.4": {"error " + cluster}, "v2.9.0": nil}},
		{sample.Mistake{Name: "no version", ControlPlane: "{version: null, upgradePolicy: null}"},
			map[string][]string{"v2.4.2": {"error AWSManagedControlPlane/default/prod-control-plane"}, "v2.5.0": nil}},
		{sample.Mistake{Name: "a newer field", ControlPlane: "upgradePolicy: extended"}, map[string][]string{"v2.9.3": {webhook}, "v2.10.0": nil}},
		{sample.Mistake{Name: "a dual-stack endpoint", ControlPlane: "endpointAccess: {publicCIDRs: null}",
			After: func(s *snapshot) { s.Cluster.PublicCIDRs = []string{"0.0.0.0/0", "::/0"} }},
			map[string][]string{"v2.8.4": {"mutate UpdateClusterConfig " + cluster}, "v2.9.0": nil}},
		{sample.Mistake{Name: "a CNI from Helm", ControlPlane: "vpcCni: {disable: true}",
			After: unchanged(tags{"app.kubernetes.io/managed-by": "Helm"})},
			map[string][]string{"v2.5.2": nil, "v2.6.0": {"delete DaemonSet/kube-system/aws-node"}}},
		{sample.Mistake{Name: "a protected CNI", ControlPlane: "vpcCni: {disable: true}",
			After: unchanged(tags{"aws.cluster.x-k8s.io/prevent-deletion": ""})},
			map[string][]string{"v2.6.0": {"delete DaemonSet/kube-system/aws-node"}, "v2.6.1": nil}},
		{sample.Mistake{Name: "an addon without configuration", ControlPlane: "addons: [{name: dns, version: v1}]", After: func(s *snapshot) {
			s.Addons = []capa.Addon{{Name: "dns", Version: "v1", Tags: tags{cloudKey: "owned"}}}
		}}, map[string][]string{"v2.7.1": nil, "v2.7.2": {"mutate UpdateAddon Addon/dns"}, "v2.8.2": {"mutate UpdateAddon Addon/dns"}, "v2.8.3": nil}},
		{sample.Mistake{Name: "the default node role is not mapped", After: func(s *snapshot) { s.Workload.Auth = &capa.Auth{} }},
			map[string][]string{"v2.0.2": {"mutate ConfigMap/kube-system/aws-auth"}, "v2.1.0": nil}},
	} {
		for version, want := range c.by {
			t.Run(c.Name+" on "+version, func(t *testing.T) {
				s, manifests := adoptable(t, prod(func(s *snapshot) {
					s.Addons, s.NodeGroups = nil, nil
					s.Workload.Auth.Roles[0].RoleARN = sample.IAM + "role/nodes.cluster-api-provider-aws.sigs.k8s.io"
				}), on(version))
				if c.After != nil {
					c.After(&s)
				}
				testkit.Equal(t, summary(predict(t, s, c.Spoil(t, manifests), capa.Controller{Version: version})), want)
			})
		}
	}
}

func TestAnOIDCProviderWithAnOldThumbprint(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	contains(t, manifests, "associateOIDCProvider: false")
	files := []daytwo.File{file(sample.Mistake{ControlPlane: "associateOIDCProvider: true"}.Spoil(t, manifests))}
	for thumbprint, want := range map[string]capiimport.Effect{
		"0000": capiimport.EffectError, strings.ToUpper(s.OIDCProvider.Thumbprints[0]): capiimport.EffectMutate, "": capiimport.EffectMutate,
	} {
		prediction, err := capa.Predict(s, files, capa.PredictOptions{Controller: capa.Controller{EnableIAM: true}, IssuerThumbprint: thumbprint})
		testkit.NoError(t, err)
		testkit.Equal(t, prediction.Changes[0].Effect, want)
		testkit.Equal(t, prediction.Has(capa.CodeInputUnknown), thumbprint == "")
	}
}

func TestPredictionsThatLeaveTheClusterBehind(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	for patch, want := range map[string][]string{
		"network: null":                     {"create CreateVpc VPC/prod-vpc", "create CreateSecurityGroup SecurityGroup/prod-node-eks-additional"},
		"network: {vpc: {id: vpc-other}}":   {"unknown VPC/vpc-other"},
		"region: eu-west-1":                 {"error VPC/vpc-main"},
		"bastion: {enabled: true}":          {"create CreateSecurityGroup SecurityGroup/prod-bastion", "create RunInstances Instance/prod-bastion"},
		"secondaryCidrBlock: 100.64.0.0/16": {"mutate AssociateVpcCidrBlock VPC/vpc-main", "error VPC/vpc-main"},
	} {
		testkit.Equal(t, summary(predict(t, s, sample.Mistake{ControlPlane: patch}.Spoil(t, manifests), capa.Controller{})), want)
	}
	s.Network.VPC.Tags = tags{capaKey: "owned"}
	testkit.Equal(t, summary(predict(t, s, manifests, capa.Controller{}))[0], "irreversible CreateTags VPC/vpc-main")
}

func TestUnknownAddonsBlockAPrediction(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	forget(capa.PartAddons)(&s)
	testkit.Equal(t, testkit.Codes(predict(t, s, manifests, capa.Controller{}).Plan, daytwo.Blocker), []daytwo.Code{capa.CodeAddonsUnknown})
}

func TestDeletingAFailedImportIsWarnedOf(t *testing.T) {
	s, manifests := adoptable(t, prod(func(s *capa.Snapshot) { s.Network.SecurityGroups[1].Tags = tags{cloudKey: "owned"} }), on(""))
	failed := predict(t, s, sample.Mistake{ControlPlane: "roleName: null"}.Spoil(t, manifests), capa.Controller{})
	contains(t, failed.String(), "PredictedError", "capiimport release",
		"destroys NodeGroup/web, EKSCluster/prod, SecurityGroup/sg-extra, the load balancers of its Services.")
	contains(t, planImport(t, s, on("v2.8.4")).String(), "destroys NodeGroup/web, EKSCluster/prod.")
	s.Cluster.DeletionProtection = true
	contains(t, planImport(t, s, on("")).String(), "while it has deletion protection")
}

func TestSettingsShowChangesButNotDrift(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	differences := func(edit func(*capa.Snapshot)) int {
		after := testkit.ViaJSON(t, s)
		edit(&after)
		was, is := predict(t, s, manifests, capa.Controller{}).Settings, predict(t, after, manifests, capa.Controller{}).Settings
		return len(judge.Drift(was, is, nil).Findings)
	}
	testkit.Equal(t, differences(func(s *capa.Snapshot) { s.NodeGroups[0].Size.Desired++; s.Instances = nil }), 0)
	for i, edit := range []func(*capa.Snapshot){
		func(s *capa.Snapshot) { s.Addons = s.Addons[1:] },
		func(s *capa.Snapshot) { s.Addons[1].Configuration = "" },
		func(s *capa.Snapshot) { s.Cluster.Logs = nil },
		func(s *capa.Snapshot) { s.Network.NATGateways[0].Tags["Name"] = "other" },
		func(s *capa.Snapshot) { s.NodeGroups[0].Taints = nil },
		func(s *capa.Snapshot) { s.Workload.AWSNode = nil },
		func(s *capa.Snapshot) { s.Workload.Auth.Roles = nil },
		func(s *capa.Snapshot) {
			s.Network.SecurityGroups = append(s.Network.SecurityGroups, capa.SecurityGroup{ID: "sg-new", Tags: tags{roleKey: "x"}})
		},
		forget(capa.PartAccessEntries),
	} {
		if differences(edit) == 0 {
			t.Errorf("edit %d went unnoticed", i)
		}
	}
	testkit.Equal(t, strings.Contains(testkit.JSON(t, predict(t, s, manifests, capa.Controller{})), "WARM_IP_TARGET"), false)
}

func TestManifestsThatCannotBeRead(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	for want, text := range map[string]string{
		`unknown field "spec.vpcCni.disabled"`:   sample.Mistake{ControlPlane: "vpcCni: {disabled: true}"}.Spoil(t, manifests),
		`unknown field "spec.replica"`:           strings.Replace(manifests, "replicas: 2", "replica: 2", 1),
		"would be read as a number":              strings.Replace(manifests, `"1.33"`, "1.30", 1),
		"spec.version: found a number":           strings.Replace(manifests, `"1.33"`, "1.33", 1),
		"a Cluster has no metadata.name":         strings.Replace(manifests, "\n  name: prod\n", "\n", 1),
		"only v1beta2 is known":                  strings.Replace(manifests, "controlplane.cluster.x-k8s.io/v1beta2", "controlplane.cluster.x-k8s.io/v1beta1", 1),
		"found 0 of kind AWSManagedControlPlane": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
	} {
		_, err := capa.Predict(s, []daytwo.File{file(text)}, capa.PredictOptions{})
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
		contains(t, err.Error(), "in.yaml", want)
	}
}

func TestTheRightClusterIsPickedFromManifestsOfSeveral(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	_, others := adoptable(t, sample.Cluster("dev"), on(""))
	testkit.Equal(t, summary(predict(t, s, others+"---\n"+manifests, capa.Controller{})), nil)
}

func TestMissingObjectsAreSaidToBeUnpredicted(t *testing.T) {
	s, manifests := adoptable(t, prod(), on(""))
	documents := strings.Split(manifests, "---\n")
	contains(t, predict(t, s, documents[2]+"---\n"+documents[3], capa.Controller{}).String(), "Add the Cluster to the files.", "Add its MachinePool to the files.")
}

func FuzzPredictRefusesOrAnswers(f *testing.F) {
	s, manifests := adoptable(f, prod(), on(""))
	f.Add(manifests)
	f.Add("{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {name: a}, spec: {accessConfig: {}}}")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := capa.Predict(s, []daytwo.File{file(text)}, capa.PredictOptions{}); err != nil && !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Fatal(err)
		}
	})
}

func TestAPredictionReadsAsInTheManual(t *testing.T) {
	s, manifests := adoptable(t, prod(), capa.ImportOptions{})
	edited := strings.Replace(manifests, "name: coredns", "name: dns", 1)
	testkit.Golden(t, "testdata/predict.golden", predict(t, s, edited, capa.Controller{}).String()+"\n")
}
