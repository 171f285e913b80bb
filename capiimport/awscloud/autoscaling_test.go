package awscloud_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAFrozenPoolLosesNoInstanceToAHealthCheck(t *testing.T) {
	for pool, instance := range map[string]string{"batch": "i-batch-0", "web": "i-eks-web-0"} {
		f := newFleet(t, separateRoles())
		testkit.NoError(t, f.migrator(calm).Pools.Freeze(t.Context(), pool))
		f.aws.FailHealthCheck(instance)
		plan := planMigration(t, f.migrator(calm), capiimport.MigrationOptions{Abort: true}, pool)
		testkit.Equal(t, len(plan.Nodes), 2)
		testkit.Contains(t, plan.String(), "replaces any instance that Auto Scaling found unhealthy")
	}
}

func TestAMigrationThatTheFirstReleaseBeganIsFrozenFurtherAndEnds(t *testing.T) {
	records := storedMigration[struct{ Tags, Annotations map[string]map[string]string }](t, "records")
	for _, abort := range []bool{false, true} {
		f := newFleet(t, separateRoles())
		f.aws.Edit(func(s *capa.Snapshot) {
			batch, web := &s.AutoScalingGroups[0], &s.NodeGroups[0]
			batch.Tags, batch.Size.Max = maps.Clone(records.Tags["batch"]), 2
			batch.SuspendedProcesses = []string{"AZRebalance", "AlarmNotification", "InstanceRefresh", "Launch", "ScheduledActions"}
			web.Tags, web.Size.Max, s.AutoScalingGroups[1].SuspendedProcesses = maps.Clone(records.Tags["web"]), 2, []string{"Launch"}
		})
		f.annotate(t, records.Annotations)
		plan := func(o capiimport.MigrationOptions) capiimport.MigrationPlan {
			return planMigration(t, f.migrator(calm), o, "batch", "web")
		}
		testkit.NoError(t, f.applyMigration(t, plan(capiimport.MigrationOptions{Until: capiimport.ActionDrain})))
		for _, group := range f.state(t).Groups {
			testkit.Contains(t, fmt.Sprint(group.SuspendedProcesses), "ReplaceUnhealthy")
		}
		testkit.NoError(t, f.applyMigration(t, plan(capiimport.MigrationOptions{Abort: abort})))
		if got := f.state(t); abort {
			testkit.Equal(t, fmt.Sprint(got.Groups[0].SuspendedProcesses, got.Groups[1].SuspendedProcesses, got.Groups[0].Size), "[] [] {2 4 2}")
		} else {
			testkit.Equal(t, len(got.Nodes), 1)
		}
	}
}

func TestARetainedInstanceEndsTheRunAndIsNamed(t *testing.T) {
	f := newFleet(t, separateRoles())
	f.aws.AbandonHooks = true
	err := f.applyMigration(t, planMigration(t, f.migrator(calm), capiimport.MigrationOptions{}, "batch"))
	testkit.ErrorIs(t, err, daytwo.ErrBlocked, "InstanceRetained", "i-batch-0")
	testkit.Equal(t, planMigration(t, f.migrator(calm), capiimport.MigrationOptions{}, "batch").Has(capa.CodeInstanceRetained), true)
}

func TestAnInstanceOnStandbyIsDrainedButIsNoCapacity(t *testing.T) {
	state := separateRoles()
	size := capa.Size{Max: 4, Desired: 1}
	state.AutoScalingGroups[0].Size, state.AutoScalingGroups[0].Members[0].Standby = size, true
	f := newFleet(t, state)
	for _, o := range []capiimport.MigrationOptions{{Until: capiimport.ActionDrain}, {Abort: true}} {
		testkit.NoError(t, f.applyMigration(t, planMigration(t, f.migrator(calm), o, "batch")))
	}
	testkit.Equal(t, f.state(t).Groups[0].Size, size)
	testkit.NoError(t, f.applyMigration(t, planMigration(t, f.migrator(calm), capiimport.MigrationOptions{}, "batch")))
	testkit.Equal(t, len(f.state(t).Groups[0].Members), 0)
}
