package capz_test

import (
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAnAutomaticClusterWithoutPoolsIsReadAndBlocked(t *testing.T) {
	s := shop(t)
	s.Pools = nil
	_, err := capz.PlanImport(s, capz.ImportOptions{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "no agentPoolProfiles")
	s.Cluster.Body["sku"] = object{"name": "Automatic", "tier": "Standard"}
	for _, api := range []capz.API{capz.ASO, capz.Legacy} {
		plan := planImport(t, s, api)
		testkit.ErrorIs(t, plan.Err(), daytwo.ErrBlocked, string(capz.CodeNoPools))
		testkit.Equal(t, plan.Manifests(), "")
	}
}

func TestAPoolOfVirtualMachinesIsReplacedByAScaleSetForEachSize(t *testing.T) {
	s := shop(t, edits{
		work + "type": "VirtualMachines", work + "count": nil, work + "vmSize": nil,
		work + "enableAutoScaling": nil, work + "minCount": nil, work + "maxCount": nil,
		work + "virtualMachinesProfile": object{"scale": object{
			"manual":    []any{object{"size": "Standard_D2s_v5", "count": 2}, object{"size": "Standard_D2s_v5", "count": 1}},
			"autoscale": []any{object{"size": "Standard_E8s_v5", "minCount": 1, "maxCount": 9}},
		}},
		work + "virtualMachineNodesStatus": []any{object{"size": "Standard_E8s_v5", "count": 4}},
	})
	plan, err := capz.PlanPools(s, capz.PoolsOptions{Replace: []capiimport.Replacement{{Old: "work", New: "next"}}})
	testkit.NoError(t, err)
	testkit.NoError(t, plan.Err())
	testkit.Equal(t, plan.Replacements, []capiimport.Replacement{
		{Old: "work", New: "next", MachineType: "Standard_D2s_v5"}, {Old: "work", New: "work2", MachineType: "Standard_E8s_v5"},
	})
	testkit.Contains(t, plan.Manifests, "replicas: 3", "replicas: 4", "maxCount: 9", "type: VirtualMachineScaleSets")
	testkit.Lacks(t, plan.Manifests, "virtualMachinesProfile")
}

func TestAPredictionDoesNotPassWhatItCouldNotJudge(t *testing.T) {
	s := shop(t)
	plan := planImport(t, s, capz.Legacy)
	s, manifests := tagged(t, s, plan), managed(t, plan)
	s.Groups = nil
	prediction, err := capz.Predict(s, []daytwo.File{manifests}, capz.PredictOptions{})
	testkit.NoError(t, err)
	testkit.ErrorIs(t, prediction.Err(), daytwo.ErrBlocked, "InputUnknown on ResourceGroup/shop-rg")
	plan = planImport(t, s, capz.Legacy)
	testkit.NoError(t, plan.Err())
	testkit.ErrorIs(t, daytwo.Plan{Findings: plan.Unread}.Err(), daytwo.ErrBlocked, "ResourceGroup/shop-rg")

	manifests = managed(t, planImport(t, s, capz.ASO))
	manifests.Data = []byte(strings.ReplaceAll(string(manifests.Data), "clusterName: shop", "clusterName: shpo"))
	prediction, err = capz.Predict(s, []daytwo.File{manifests}, capz.PredictOptions{})
	testkit.NoError(t, err)
	testkit.ErrorIs(t, prediction.Err(), daytwo.ErrBlocked, "The Cluster shpo is not in the manifests")
}
