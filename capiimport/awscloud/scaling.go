package awscloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"golang.org/x/sync/errgroup"

	"github.com/daytwo/daytwo/capiimport/capa"
)

// readScaling names each group's hooks, policies and schedules. It asks by group, since
// an account may have thousands that are not the cluster's.
func (o *observer) readScaling(ctx context.Context) error {
	var reads errgroup.Group
	for i := range o.AutoScalingGroups {
		name, launch := &o.AutoScalingGroups[i].Name, &o.AutoScalingGroups[i].Launch
		reads.Go(func() error { return o.readHooks(ctx, name, launch) })
		reads.Go(func() (err error) {
			launch.Policies, err = collect(ctx, autoscaling.NewDescribePoliciesPaginator(o.asg, &autoscaling.DescribePoliciesInput{AutoScalingGroupName: name}),
				func(page *autoscaling.DescribePoliciesOutput) []string {
					return convert(page.ScalingPolicies, func(p types.ScalingPolicy) string { return value(p.PolicyName) })
				})
			slices.Sort(launch.Policies)
			return err
		})
		reads.Go(func() (err error) {
			request := &autoscaling.DescribeScheduledActionsInput{AutoScalingGroupName: name}
			launch.Schedules, err = collect(ctx, autoscaling.NewDescribeScheduledActionsPaginator(o.asg, request),
				func(page *autoscaling.DescribeScheduledActionsOutput) []string {
					return convert(page.ScheduledUpdateGroupActions, func(a types.ScheduledUpdateGroupAction) string { return value(a.ScheduledActionName) })
				})
			slices.Sort(launch.Schedules)
			return err
		})
	}
	return reads.Wait()
}

func (s services) readHooks(ctx context.Context, group *string, launch *capa.Launch) error {
	out, err := s.asg.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: group})
	if err != nil {
		return err
	}
	for _, hook := range sortedBy(out.LifecycleHooks, func(h types.LifecycleHook) string { return value(h.LifecycleHookName) }) {
		if value(hook.LifecycleTransition) == "autoscaling:EC2_INSTANCE_LAUNCHING" {
			launch.LaunchHooks = append(launch.LaunchHooks, value(hook.LifecycleHookName))
		} else {
			launch.TerminationHooks = append(launch.TerminationHooks, value(hook.LifecycleHookName))
		}
	}
	return nil
}
