package azurecloud_test

import (
	"testing"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestASystemPoolIsMigratedWithoutATaintOnThePool(t *testing.T) {
	f := newFleet(t)
	f.azure.SetPool("work", object{"mode": "System", "nodeTaints": []any{"CriticalAddonsOnly=true:NoSchedule"}})
	before := pools(f.azure)["work"]
	testkit.NoError(t, f.migrator(nil).Pools.Freeze(t.Context(), "work"))
	others, err := f.migrator(nil).Pools.Observe(t.Context(), "system")
	testkit.NoError(t, err)
	testkit.Contains(t, testkit.JSON(t, others[0].Findings), string(capz.CodeLastSystemPool))
	_, err = f.apply(t, f.plan(t, true))
	testkit.NoError(t, err)
	testkit.Equal(t, pools(f.azure)["work"]["maxCount"], before["maxCount"])

	_, err = f.apply(t, f.plan(t, false))
	testkit.NoError(t, err)
	testkit.Equal(t, len(pools(f.azure)), 1)
}

func TestTheAutoscaleProfilesOfAVirtualMachinesPoolAreFrozenAndRestored(t *testing.T) {
	f := newFleet(t)
	profile := object{"scale": object{"autoscale": []any{
		object{"size": "Standard_D4s_v5", "minCount": 1.0, "maxCount": 9.0}, object{"size": "Standard_D8s_v5", "minCount": 0.0, "maxCount": 2.0},
	}}}
	f.azure.SetPool("work", object{"type": "VirtualMachines", "enableAutoScaling": false, "minCount": nil, "maxCount": nil, "virtualMachinesProfile": profile})
	testkit.Contains(t, f.plan(t, false).Err().Error(), "InputUnknown")

	f.azure.SetPool("work", object{"virtualMachineNodesStatus": []any{object{"size": "Standard_D4s_v5", "count": 3.0}}})
	testkit.NoError(t, f.migrator(nil).Pools.Freeze(t.Context(), "work"))
	testkit.Equal(t, pools(f.azure)["work"]["virtualMachinesProfile"], any(object{"scale": object{"manual": []any{
		object{"size": "Standard_D4s_v5", "count": 3.0}, object{"size": "Standard_D8s_v5", "count": 0.0},
	}}}))
	snapshot, err := connect(f.azure, nil).Observe(t.Context(), f.azure.ClusterID)
	testkit.NoError(t, err)
	replacement, err := capz.PlanPools(snapshot, capz.PoolsOptions{Replace: []capiimport.Replacement{{Old: "work"}}})
	testkit.NoError(t, err)
	testkit.Contains(t, replacement.Manifests, "vmSize: Standard_D8s_v5", "maxCount: 9", "maxCount: 2")
	testkit.Equal(t, replacement.NotCarried, []string{})

	_, err = f.apply(t, f.plan(t, true))
	testkit.NoError(t, err)
	testkit.Equal(t, pools(f.azure)["work"]["virtualMachinesProfile"], any(profile))
}

func TestAReplacementNamesTheLocalDNSThatItLacks(t *testing.T) {
	server := start(t)
	server.SetPool("work", object{"localDNSProfile": object{"mode": "Required"}})
	snapshot, err := connect(server, nil).Observe(t.Context(), server.ClusterID)
	testkit.NoError(t, err)
	plan, err := capz.PlanPools(snapshot, capz.PoolsOptions{Replace: []capiimport.Replacement{{Old: "work"}}})
	testkit.NoError(t, err)
	testkit.Contains(t, plan.String(), "lack the old pool's localDNSProfile")
}

func TestAGatewayPoolIsDescribedAsOne(t *testing.T) {
	f := newFleet(t)
	f.azure.SetPool("work", object{"mode": "Gateway"})
	described, err := f.migrator(nil).Pools.Observe(t.Context(), "work", "system")
	testkit.NoError(t, err)
	testkit.Equal(t, []bool{described[0].Gateway, described[1].Gateway}, []bool{true, false})
}
