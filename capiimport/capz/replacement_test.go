package capz_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
)

func replaceWork(t *testing.T, s capz.Snapshot, size string) (capiimport.PoolsPlan, string) {
	plan, err := capz.PlanPools(s, capz.PoolsOptions{Replace: []capiimport.Replacement{{Old: "work", MachineType: size}}})
	testkit.NoError(t, err)
	return plan, fmt.Sprint(testkit.Codes(plan.Plan, daytwo.Blocker), testkit.Codes(plan.Plan, daytwo.Warning))
}

func TestAReplacementsSettingsFitItsSize(t *testing.T) {
	gpu := edits{work + "vmSize": "Standard_NC24ads_A100_v4", work + "gpuInstanceProfile": "MIG1g", work + "gpuProfile": object{"driver": "None"}}
	temporary := edits{work + "kubeletDiskType": "Temporary"}
	const quiet, doubt = "[] []", "[] [SizeMismatch]"
	for _, test := range []struct {
		live                     edits
		size, want, kept, absent string
	}{
		{nil, "standard_d4ds_v5", quiet, "osDiskType", ""},
		{nil, "Standard_D4s_v5", quiet, "osDiskSizeGB", "osDiskType"},
		{edits{work + "osDiskType": "Managed"}, "Standard_D4s_v5", quiet, "osDiskType", ""},
		{temporary, "Standard_D4s_v5", quiet, "", "kubeletDiskType"},
		{temporary, "Standard_B4s_v2", quiet, "", "kubeletDiskType"},
		{temporary, "Standard_DS3_v2", quiet, "kubeletDiskType", ""},
		{temporary, "Standard_E8-4ads_v5", quiet, "kubeletDiskType", ""},
		{gpu, "Standard_NC40ads_H100_v5", quiet, "gpuInstanceProfile gpuProfile", ""},
		{gpu, "Standard_NC4as_T4_v3", quiet, "gpuProfile", "gpuInstanceProfile"},
		{gpu, "Standard_D4s_v5", doubt, "", "gpuInstanceProfile gpuProfile"},
		{nil, "Standard_D4pds_v5", doubt, "", ""},
		{edits{work + "capacityReservationGroupID": "/subscriptions/s/reserved"}, "Standard_D8ds_v5", doubt, "capacityReservationGroup", ""},
		{edits{work + "mode": "System"}, "", "[PredictedRejected] []", "", ""},
	} {
		plan, got := replaceWork(t, shop(t, test.live), test.size)
		testkit.Equal(t, test.size+got, test.size+test.want)
		testkit.Contains(t, plan.Manifests, strings.Fields(test.kept)...)
		testkit.Lacks(t, plan.Manifests, strings.Fields(test.absent)...)
		testkit.Contains(t, fmt.Sprint(plan.NotCarried), strings.Fields(test.absent)...)
	}
}

// The pools have 3 and 5 nodes of 110 pods each.
func TestAReplacementNeedsAddressesBesideTheOldPool(t *testing.T) {
	const network, subnet, fits, full = "properties.networkProfile.", "0.properties.subnets.0.properties.", "[] []", "[SubnetFull] []"
	flat := edits{network + "networkPlugin": "azure", network + "networkPluginMode": nil}
	overlay := edits{network + "networkPlugin": "azure", network + "networkPluginMode": "overlay"}
	neighbours := make([]object, 15)
	for name, test := range map[string]struct {
		live, network edits
		want          string
	}{
		"1,443 of 2,043":         {flat, edits{subnet + "addressPrefix": "10.1.0.0/21"}, fits},
		"1,443 of 1,019":         {flat, edits{subnet + "addressPrefix": "10.1.0.0/22"}, full},
		"a second prefix":        {flat, edits{subnet + "addressPrefix": nil, subnet + "addressPrefixes": []string{"10.1.0.0/22", "10.1.4.0/23"}}, fits},
		"13 overlay nodes in 27": {overlay, edits{subnet + "addressPrefix": "10.1.0.0/27"}, fits},
		"13 overlay nodes in 11": {overlay, edits{subnet + "addressPrefix": "10.1.0.0/28"}, full},
		"others take the subnet": {overlay, edits{subnet + "addressPrefix": "10.1.0.0/27", subnet + "ipConfigurations": append(neighbours, neighbours[:10]...)}, full},
	} {
		s := decode(t, edited(t, "testdata/shop.json", test.live), edited(t, "testdata/network.json", test.network))
		_, got := replaceWork(t, s, "")
		testkit.Equal(t, name+got, name+test.want)
	}
	s := shop(t)
	s.Errors, s.Networks = map[string]string{strings.ToLower(s.Networks[0].ID): "HTTP 403"}, nil
	_, got := replaceWork(t, s, "")
	testkit.Equal(t, got, "[InputUnknown] []")
}

func TestWhatAKSRefusesOfASystemPoolIsPredicted(t *testing.T) {
	system := edits{work + "mode": "System", work + "nodeTaints": []string{"CriticalAddonsOnly=true:NoSchedule"}}
	const changed, rejected = "mutate Pool/work", "rejected Pool/work AKS rejects a System pool"
	runScenarios(t, capz.ASO, map[string]scenario{
		"a hard taint":        {live: system, manifest: edits{asoPool + "nodeTaints": []string{"a=b:NoSchedule"}}, want: []string{rejected, changed}},
		"a soft one":          {live: system, manifest: edits{asoPool + "nodeTaints": []string{"a=b:PreferNoSchedule"}}, want: []string{changed}},
		"a tainted User pool": {manifest: edits{asoPool + "mode": "System"}, want: []string{rejected, changed}},
		"no nodes":            {live: system, manifest: edits{asoPool + "minCount": 0}, want: []string{rejected, changed}},
	})
}
