package capa_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

func TestAFailedReadBlocksWhatDependsOnIt(t *testing.T) {
	controller := capa.Controller{Principal: sample.IAM + "role/capa"}
	tagged, manifests := adoptable(t, prod(), capa.ImportOptions{Controller: controller})
	testkit.Equal(t, planImport(t, tagged, capa.ImportOptions{Controller: controller}).Unchecked, []daytwo.Unchecked{})
	testkit.Equal(t, predict(t, tagged, manifests, controller).Unchecked, []daytwo.Unchecked{})
	needed := []capa.Part{
		capa.PartAccessEntries, capa.PartAddons, capa.PartAutoScalingGroups, capa.PartNetwork, capa.PartNodeGroups, capa.PartRoles, capa.PartWorkload,
	}
	for _, part := range tagged.Known {
		if part == capa.PartLaunchTemplates || part == capa.PartScaling { // only replacements depend on them
			continue
		}
		t.Run(string(part), func(t *testing.T) {
			s := testkit.ViaJSON(t, tagged)
			deny(part)(&s)
			plan, prediction := planImport(t, s, capa.ImportOptions{Controller: controller}), predict(t, s, manifests, controller)
			testkit.Contains(t, fmt.Sprint(plan.Unchecked), "Read: AccessDenied")
			for _, err := range []error{plan.Err(), prediction.Err()} {
				if slices.Contains(needed, part) {
					testkit.ErrorIs(t, err, daytwo.ErrBlocked, "Read: AccessDenied")
				} else {
					testkit.NoError(t, err)
				}
			}
		})
	}
}

// It was saved without the cluster's own objects, and after its tags were set.
func TestASnapshotOfTheFirstReleaseStillPlans(t *testing.T) {
	s, err := capa.DecodeSnapshot(testkit.File(t, "testdata/v1/snapshot.json"))
	testkit.NoError(t, err)
	testkit.Equal(t, saved(t, s), string(testkit.File(t, "testdata/v1/snapshot.json").Data))
	plan := planImport(t, s, on(""))
	testkit.NoError(t, plan.Err())
	testkit.Equal(t, plan.Steps, []daytwo.Step{})
	testkit.Contains(t, plan.String(), "Not checked: aws-node, kube-proxy and aws-auth: ", "kubectl get daemonsets,configmaps")
	testkit.ErrorIs(t, daytwo.Plan{Findings: plan.Unread}.Err(), daytwo.ErrBlocked, "no Kubernetes access")
	testkit.ErrorIs(t, predict(t, s, plan.Manifests(), capa.Controller{}).Err(), daytwo.ErrBlocked, "no Kubernetes access")
	s.Workload = prod().Workload
	testkit.NoError(t, predict(t, s, plan.Manifests(), capa.Controller{}).Err())

	s.Cluster.Tags["Name"] = "changed back"
	testkit.Equal(t, s.WithTags(planImport(t, s, on("")).Tags).Cluster.Tags["daytwo.io/v1/previous/Name"], "eksctl-prod-cluster/ControlPlane")
}

func TestAnImportHoldsTheChangesThatAnAcceptedRiskBrings(t *testing.T) {
	o := on("v2.8.2")
	o.Allow = []daytwo.Allowance{{Code: capa.CodeControllerFault}}
	testkit.Contains(t, fmt.Sprint(planImport(t, prod(), o).Predicted), "Addon/coredns")
}

func TestAManifestThatWasNotPredictedBlocks(t *testing.T) {
	s, manifests := adoptable(t, prod(), capa.ImportOptions{Name: "main"})
	documents := strings.Split(manifests, "---\n") // the Cluster, its two halves, the pool and its MachinePool
	without := func(i int) string { return strings.Join(slices.Delete(slices.Clone(documents), i, i+1), "---\n") }
	inPool := func(from, to string) string { return without(4) + "---\n" + strings.ReplaceAll(documents[4], from, to) }
	for says, text := range map[string]string{
		"No Cluster in the files":           without(0),
		"main-web is not in the files":      without(3),
		"No MachinePool in the files":       without(4),
		"The Cluster mian is not":           inPool("clusterName: main", "clusterName: mian"),
		"MachinePool/fleet/main-web":        inPool("namespace: default", "namespace: fleet"),
		"is of a kind that is not known":    strings.ReplaceAll(manifests, "AWSManagedMachinePool", "ROSAMachinePool"),
		"this role, so it was not read":     strings.Replace(manifests, "roleName: cluster", "roleName: other", 1),
		"running and are not compared with": strings.NewReplacer("AWSManagedMachinePool", "AWSMachinePool", "main-web", "batch").Replace(manifests),
	} {
		testkit.ErrorIs(t, predict(t, s, text, capa.Controller{}).Err(), daytwo.ErrBlocked, says)
	}
}

func TestTheExamplesReadTheSample(t *testing.T) {
	testkit.Golden(t, "testdata/prod.json", saved(t, prod()))
}

func TestAPartThatIsFilledInIsKnown(t *testing.T) {
	listed, filled := prod(), prod()
	filled.Known, filled.IdentityProviders, filled.FargateProfiles, filled.PodIdentities = nil, []capa.IdentityProvider{}, []string{}, []string{}
	reread, err := capa.DecodeSnapshot(daytwo.File{Name: "saved", Data: []byte(saved(t, filled))})
	testkit.NoError(t, err)
	for _, s := range []capa.Snapshot{filled, reread} {
		testkit.Equal(t, testkit.JSON(t, planImport(t, s, on(""))), testkit.JSON(t, planImport(t, listed, on(""))))
	}
	// What a failed read has left behind is not the whole.
	filled.Errors = map[capa.Part]string{capa.PartAddons: "throttled"}
	testkit.ErrorIs(t, planImport(t, filled, on("")).Err(), daytwo.ErrBlocked, "AddonsUnknown", "throttled")
}
