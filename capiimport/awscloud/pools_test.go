package awscloud_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/providerid"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

var _ migrator.Pools = awscloud.Pools{}

func actions(calls []awstest.Call) (names []string) {
	for _, call := range awstest.Writes(calls) {
		names = append(names, call.Action[strings.Index(call.Action, ":")+1:])
	}
	return names
}

func poolOf(t *testing.T, pools awscloud.Pools, name string) capiimport.Pool {
	t.Helper()
	found, err := pools.Observe(t.Context(), name)
	testkit.NoError(t, err)
	return found[0]
}

// The sample's group has a minimum equal to its size, where a decrement is refused.
func TestASelfManagedGroupIsCappedThenEmptiedInstanceByInstance(t *testing.T) {
	server := awstest.Fake(t, sample.Cluster("prod"))
	cloud := cloudAt(server.Endpoint, nil)
	pools, group := cloud.Pools("prod"), func() capa.AutoScalingGroup { return observe(t, cloud).AutoScalingGroups[0] }
	machines := poolOf(t, pools, "batch").ProviderIDs
	testkit.Equal(t, machines, []string{"aws:///us-east-2a/i-batch-0", "aws:///us-east-2b/i-batch-1"})

	testkit.NoError(t, pools.Freeze(t.Context(), "batch"))
	testkit.NoError(t, pools.Freeze(t.Context(), "batch"))
	testkit.Equal(t, actions(server.Calls()), []string{"CreateOrUpdateTags", "SuspendProcesses", "UpdateAutoScalingGroup"})
	testkit.Equal(t, group().Size, capa.Size{Min: 2, Max: 2, Desired: 2})
	testkit.Equal(t, group().Tags["k8s.io/cluster-autoscaler/node-template/taint/daytwo.io/migrating"], "true:NoSchedule")
	testkit.Contains(t, strings.Join(group().SuspendedProcesses, " "), "AZRebalance")

	testkit.NoError(t, pools.Remove(t.Context(), "batch", machines[:1]))
	testkit.Equal(t, actions(server.Calls()), []string{"UpdateAutoScalingGroup", "TerminateInstanceInAutoScalingGroup"})
	testkit.Equal(t, poolOf(t, pools, "batch").ProviderIDs, machines[1:])

	testkit.NoError(t, pools.Remove(t.Context(), "batch", machines))
	testkit.Equal(t, group().Size, capa.Size{})
	done := poolOf(t, pools, "batch")
	testkit.Equal(t, len(done.Freeze)+len(done.Remove), 0)
}

func TestANodeGroupIsChangedThroughEKSAndDeletedOnlyWhenAllDrained(t *testing.T) {
	server := awstest.Fake(t, sample.Cluster("prod"))
	pools := cloudAt(server.Endpoint, nil).Pools("prod")
	machines := poolOf(t, pools, "web").ProviderIDs
	testkit.NoError(t, pools.Freeze(t.Context(), "web"))
	testkit.NoError(t, pools.Remove(t.Context(), "web", machines[1:]))
	testkit.Equal(t, actions(server.Calls()), []string{"TagResource", "SuspendProcesses", "UpdateNodegroupConfig"})
	testkit.Equal(t, poolOf(t, pools, "web").Freeze, nil)

	testkit.NoError(t, pools.Remove(t.Context(), "web", machines))
	testkit.Equal(t, actions(server.Calls()), []string{"DeleteNodegroup"})
	testkit.Equal(t, poolOf(t, pools, "web").Gone, true)
}

func TestRestorePutsBackExactlyWhatWasThere(t *testing.T) {
	for name, suspended := range map[string][]string{
		"some were suspended": {"AZRebalance", "HealthCheck"},
		"all were suspended":  {"AZRebalance", "AlarmNotification", "InstanceRefresh", "Launch", "ReplaceUnhealthy", "ScheduledActions"},
	} {
		t.Run(name, func(t *testing.T) {
			state := sample.Cluster("prod")
			state.AutoScalingGroups[0].SuspendedProcesses = suspended
			cloud := cloudAt(awstest.Fake(t, state).Endpoint, nil)
			for _, pool := range []string{"batch", "web"} {
				testkit.NoError(t, cloud.Pools("prod").Freeze(t.Context(), pool))
				testkit.NoError(t, cloud.Pools("prod").Restore(t.Context(), pool))
			}
			testkit.Equal(t, observe(t, cloud), state, cmpopts.EquateEmpty())
		})
	}
}

func TestAGroupThatGrowsWhileBeingFrozenLosesNoInstance(t *testing.T) {
	server := awstest.Fake(t, sample.Cluster("prod"))
	server.Refuse = func(call awstest.Call) string {
		if call.Action == "autoscaling:SuspendProcesses" {
			server.Edit(func(s *capa.Snapshot) {
				group := &s.AutoScalingGroups[0]
				group.Size.Desired, group.Members = 3, append(group.Members, capa.Member{ID: "i-late", Zone: "us-east-2a"})
			})
		}
		return ""
	}
	pools := cloudAt(server.Endpoint, nil).Pools("prod")
	testkit.NoError(t, pools.Freeze(t.Context(), "batch"))
	testkit.Equal(t, len(poolOf(t, pools, "batch").ProviderIDs), 3)
}

// The autoscaler asks for one more node after the last reading, as the cap arrives.
func TestAPoolCannotOutgrowItsCap(t *testing.T) {
	for i, name := range []string{"batch", "web"} {
		server := awstest.Fake(t, sample.Cluster("prod"))
		var before []string
		server.Refuse = func(call awstest.Call) string {
			if strings.Contains(call.Action, ":Update") {
				server.Edit(func(s *capa.Snapshot) {
					group := &s.AutoScalingGroups[i]
					if group.Size.Desired++; !slices.Contains(group.SuspendedProcesses, "Launch") {
						group.Members = append(group.Members, capa.Member{ID: "i-late", Zone: "us-east-2b"})
					}
					for _, member := range group.Members {
						before = append(before, providerid.AWS(member.Zone, member.ID))
					}
				})
			}
			return ""
		}
		pools := cloudAt(server.Endpoint, nil).Pools("prod")
		testkit.NoError(t, pools.Freeze(t.Context(), name))
		testkit.Equal(t, poolOf(t, pools, name).ProviderIDs, before)
	}
}

func TestNeitherACapNorItsUndoingSendsADesiredSize(t *testing.T) {
	server := awstest.Fake(t, sample.Cluster("prod"))
	pools := cloudAt(server.Endpoint, nil).Pools("prod")
	for _, name := range []string{"batch", "web"} {
		testkit.NoError(t, errors.Join(pools.Freeze(t.Context(), name), pools.Restore(t.Context(), name)))
	}
	for _, call := range awstest.Writes(server.Calls()) {
		if strings.Contains(call.Body, "DesiredCapacity") || strings.Contains(call.Body, "desiredSize") {
			t.Errorf("%s: %s", call.Action, call.Body)
		}
	}
}

func TestAnUpdateUnderWayIsWaitedOut(t *testing.T) {
	state := sample.Cluster("prod")
	state.NodeGroups[0].Status = "UPDATING"
	server := awstest.Fake(t, state)
	cloud := cloudAt(server.Endpoint, nil)
	cloud.Progress = func(daytwo.Event) {
		testkit.Equal(t, actions(server.Calls()), nil)
		server.Edit(func(s *capa.Snapshot) { s.NodeGroups[0].Status = "ACTIVE" })
	}
	testkit.NoError(t, cloud.Pools("prod").Freeze(t.Context(), "web"))
	testkit.Equal(t, actions(server.Calls()), []string{"TagResource", "SuspendProcesses", "UpdateNodegroupConfig"})
}

func TestAPoolThatCannotBeReadIsAnErrorNotGone(t *testing.T) {
	server := awstest.Fake(t, sample.Cluster("prod"))
	server.Refuse = func(call awstest.Call) string {
		return map[string]string{"autoscaling:DescribeAutoScalingGroups": "AccessDenied"}[call.Action]
	}
	_, err := cloudAt(server.Endpoint, nil).Pools("prod").Observe(t.Context(), "batch")
	testkit.Equal(t, testkit.ErrorAs[smithy.APIError](t, err).ErrorCode(), "AccessDenied")
}
