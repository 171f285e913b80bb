package awscloud_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

// applyMigration ends a run that would go on for ever.
func (f *fleet) applyMigration(t *testing.T, plan capiimport.MigrationPlan) error {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return f.migrator(calm).Apply(ctx, plan)
}

func TestAMigrationIsBoundToItsPoolsAndTheirSettings(t *testing.T) {
	type snapshot = capa.Snapshot
	for name, c := range map[string]struct {
		abort bool
		edit  func(*snapshot)
		says  string
	}{
		"a group of the same name":      {false, func(s *snapshot) { s.AutoScalingGroups[0].ARN = sample.GroupARN("batch", "2") }, "Pool/batch was deleted and created again"},
		"a node group of the same name": {false, func(s *snapshot) { s.NodeGroups[0].ARN += "2" }, "Pool/web was deleted and created again"},
		"another maximum":               {false, func(s *snapshot) { s.AutoScalingGroups[0].Size.Max = 9 }, "maximum size: the plan showed 4 ->"},
		"a node group's maximum":        {false, func(s *snapshot) { s.NodeGroups[0].Size.Max = 9 }, "maximum size: the plan showed 5 ->"},
		"another minimum":               {false, func(s *snapshot) { s.AutoScalingGroups[0].Size.Min = 1 }, "minimum size: the plan showed 2 -> 0"},
		"a maximum set since a freeze":  {true, func(s *snapshot) { s.AutoScalingGroups[0].Size.Max = 9 }, "maximum size: the plan showed 2 -> 4"},
		"a deleted pool's abort":        {true, func(s *snapshot) { s.NodeGroups = nil }, "restore Pool/web is not done"},
		"a tag of somebody's":           {false, func(s *snapshot) { s.AutoScalingGroups[0].Tags["team"] = "web" }, ""},
		"the autoscaler asks for more":  {false, func(s *snapshot) { s.AutoScalingGroups[0].Size.Desired = 3 }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, sample.Cluster("prod"))
			for _, pool := range []string{"batch", "web"} {
				if c.abort {
					testkit.NoError(t, f.migrator(calm).Pools.Freeze(t.Context(), pool))
				}
			}
			plan := planMigration(t, f.migrator(calm), capiimport.MigrationOptions{Abort: c.abort}, "batch", "web")
			if f.aws.Edit(c.edit); c.says == "" {
				testkit.NoError(t, f.applyMigration(t, plan))
			}
			f.aws.Calls()
			if err := f.applyMigration(t, plan); c.says == "" {
				testkit.NoError(t, err)
			} else {
				testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, c.says)
			}
			testkit.Equal(t, actions(f.aws.Calls()), nil)
		})
	}
}

func TestASizeThatKeepsComingBackEndsTheRunAndIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		pool  string
		abort bool
		keep  func(*capa.Snapshot)
		says  string
	}{
		"a group":      {"batch", false, func(s *capa.Snapshot) { s.AutoScalingGroups[0].Size.Max = 4 }, "its maximum size is 4"},
		"a node group": {"web", false, func(s *capa.Snapshot) { s.NodeGroups[0].Size.Max = 5 }, "its maximum size is 5"},
		"an abort":     {"batch", true, func(s *capa.Snapshot) { s.AutoScalingGroups[0].Size.Max = 2 }, "its maximum size is 2"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, separateRoles())
			if c.abort {
				testkit.NoError(t, f.migrator(calm).Pools.Freeze(t.Context(), c.pool))
			}
			f.aws.Calls()
			f.aws.Refuse = func(awstest.Call) string { f.aws.Edit(c.keep); return "" }
			err := f.applyMigration(t, planMigration(t, f.migrator(calm), capiimport.MigrationOptions{Abort: c.abort}, c.pool))
			testkit.Contains(t, fmt.Sprint(err), "does not last ("+c.says+")", "something else manages it", "Pool/"+c.pool+" is frozen")
			testkit.Between(t, strings.Count(fmt.Sprint(actions(f.aws.Calls())), " Update"), 2, 4)
		})
	}
}

func TestAPoolThatTheAutoscalerShrinksMeanwhileIsNoFight(t *testing.T) {
	state := separateRoles()
	group := &state.AutoScalingGroups[0]
	for i := range 5 {
		id := fmt.Sprint("i-more-", i)
		group.Members, state.Instances = append(group.Members, capa.Member{ID: id, Zone: "us-east-2b"}), append(state.Instances, capa.Instance{ID: id})
	}
	group.Size = capa.Size{Max: 9, Desired: 7}
	f := newFleet(t, state)
	m := f.migrator(calm)
	m.Concurrency, m.Progress = 1, func(e daytwo.Event) {
		if e.Phase == daytwo.Done && e.Action == capiimport.ActionDrain {
			f.aws.Edit(func(s *capa.Snapshot) {
				group := &s.AutoScalingGroups[0]
				group.Members, group.Size.Desired = group.Members[1:], group.Size.Desired-1
			})
		}
	}
	testkit.NoError(t, m.Apply(t.Context(), planMigration(t, m, capiimport.MigrationOptions{}, "batch")))
	testkit.Equal(t, f.state(t).Groups[0].Size, capa.Size{})
}

func TestAMigrationsWaitEndsOnAnErrorThatCannotPassAndRidesOutOthers(t *testing.T) {
	for _, c := range []struct{ pool, after, call, code, says string }{
		{"web", "eks:UpdateNodegroupConfig", "eks:DescribeUpdate", "AccessDeniedException", "needs the IAM permission eks:DescribeUpdate"},
		{"web", "eks:DeleteNodegroup", "eks:DescribeNodegroup", "AccessDeniedException", "needs the IAM permission eks:DescribeNodegroup"},
		{"batch", "autoscaling:TerminateInstanceInAutoScalingGroup", "autoscaling:DescribeAutoScalingGroups", "ExpiredToken", "renew the AWS credentials"},
		{"batch", "autoscaling:TerminateInstanceInAutoScalingGroup", "autoscaling:DescribeAutoScalingGroups", "AccessDenied", "autoscaling:DescribeAutoScalingGroups"},
		{"web", "eks:UpdateNodegroupConfig", "eks:DescribeUpdate", "ThrottlingException", ""},
		{"web", "eks:UpdateNodegroupConfig", "ec2:DescribeInstances", "RequestLimitExceeded", ""},
		{"batch", "autoscaling:TerminateInstanceInAutoScalingGroup", "autoscaling:DescribeAutoScalingGroups", "Throttling", ""},
	} {
		t.Run(c.call+" "+c.code, func(t *testing.T) {
			f, armed, refusals := newFleet(t, separateRoles()), false, 0
			f.aws.Refuse = func(call awstest.Call) string {
				if armed = armed || call.Action == c.after; !armed || call.Action != c.call || c.says == "" && refusals == 6 {
					return ""
				}
				refusals++
				return c.code
			}
			err := f.applyMigration(t, planMigration(t, f.migrator(calm), capiimport.MigrationOptions{}, c.pool))
			if testkit.Between(t, refusals, 1, 6); c.says == "" {
				testkit.NoError(t, err)
				return
			}
			testkit.Contains(t, fmt.Sprint(err), c.code, c.says, "--abort")
			// The step's write has landed, although its last call was refused.
			begun := map[bool]string{true: "{freeze ", false: "{remove "}[strings.Contains(c.after, "Update")]
			testkit.Lacks(t, fmt.Sprint(testkit.ErrorAs[*daytwo.ApplyError](t, err).Left), begun)
		})
	}
}

func TestUnreadInstancesBlockTheDeletionOfANodeGroupOnly(t *testing.T) {
	f := newFleet(t, separateRoles())
	f.aws.Refuse = func(call awstest.Call) string {
		return map[string]string{"ec2:DescribeInstances": "UnauthorizedOperation"}[call.Action]
	}
	plan := planMigration(t, f.migrator(calm), capiimport.MigrationOptions{}, "web")
	testkit.ErrorIs(t, plan.Err(), daytwo.ErrBlocked, "InputUnknown", "UnauthorizedOperation")
	testkit.Contains(t, plan.String(), "Not checked: other instances that use a node group's role: DescribeInstances")
	testkit.NoError(t, planMigration(t, f.migrator(calm), capiimport.MigrationOptions{}, "batch").Err())
}

func storedMigration[V any](t *testing.T, name string) (value V) {
	decoder := json.NewDecoder(bytes.NewReader(testkit.File(t, "testdata/v1/migration-"+name+".json").Data))
	decoder.DisallowUnknownFields()
	testkit.NoError(t, decoder.Decode(&value))
	return value
}

func TestAMigrationPlanOfTheFirstReleaseBindsByWhatItHolds(t *testing.T) {
	plan, f := storedMigration[capiimport.MigrationPlan](t, "plan"), newFleet(t, sample.Cluster("prod"))
	f.aws.Edit(func(s *capa.Snapshot) { s.AutoScalingGroups[0].Size.Max = 9 })
	testkit.ErrorIs(t, f.applyMigration(t, plan), daytwo.ErrPlanChanged, "lower its maximum from 9 to 2", "new plan")
	testkit.Equal(t, actions(f.aws.Calls()), nil)

	f.aws.Edit(func(s *capa.Snapshot) { s.AutoScalingGroups[0].Size.Max = 4 })
	ctx, cancel := context.WithCancel(t.Context())
	testkit.ErrorIs(t, f.migrator(cutAt(2, true, cancel)).Apply(ctx, plan), context.Canceled)
	testkit.NoError(t, f.applyMigration(t, plan))
	testkit.Equal(t, len(f.state(t).Nodes), 1)
	testkit.NoError(t, f.applyMigration(t, plan))
}

func TestAMigrationThatTheFirstReleaseBeganIsAborted(t *testing.T) {
	records, f := storedMigration[struct{ Tags, Annotations map[string]map[string]string }](t, "records"), newFleet(t, sample.Cluster("prod"))
	before := fmt.Sprint(f.state(t).Nodes, f.state(t).Groups)
	f.aws.Edit(func(s *capa.Snapshot) {
		batch, web := &s.AutoScalingGroups[0], &s.NodeGroups[0]
		batch.Tags, batch.Size.Max, batch.SuspendedProcesses = records.Tags["batch"], 2, []string{"AZRebalance", "Launch"}
		web.Tags, web.Size.Max = records.Tags["web"], 2
	})
	f.annotate(t, records.Annotations)
	testkit.NoError(t, f.applyMigration(t, storedMigration[capiimport.MigrationPlan](t, "abort-plan")))
	testkit.Equal(t, fmt.Sprint(f.state(t).Nodes, f.state(t).Groups), before)
	testkit.Equal(t, f.state(t).NodeGroups[0].Size.Max, 5)
}

// annotate leaves Nodes cordoned, with those records.
func (f *fleet) annotate(t *testing.T, records map[string]map[string]string) {
	for name, annotations := range records {
		node, err := f.kube.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
		testkit.NoError(t, err)
		node.Annotations, node.Spec.Unschedulable = annotations, true
		_, err = f.kube.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
		testkit.NoError(t, err)
	}
}
