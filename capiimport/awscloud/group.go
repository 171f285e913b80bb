package awscloud

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/providerid"
)

func recordTags(pool capa.OldPool) []types.Tag {
	return convert(slices.Sorted(maps.Keys(pool.Tags)), func(key string) types.Tag { return groupTag(pool.Name, key, pool.Tags[key]) })
}

func (p Pools) resize(ctx context.Context, name string, minimum, maximum, desired *int32) error {
	_, err := p.asg.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: &name, MinSize: minimum, MaxSize: maximum, DesiredCapacity: desired,
	})
	return err
}

// emptyGroup names each instance, since a lower size would let the group choose.
func (p Pools) emptyGroup(ctx context.Context, step daytwo.Step, pool capa.OldPool, drained []string) error {
	if pool.Group.Size.Min > 0 { // a decrement is refused at the minimum
		if err := p.resize(ctx, pool.Name, new(int32(0)), nil, nil); err != nil {
			return err
		}
	}
	desired := pool.Group.Size.Desired
	for _, member := range pool.Group.Members {
		if !slices.Contains(drained, providerid.AWS(member.Zone, member.ID)) {
			continue
		}
		// Without the decrement the instance is replaced, unless it is on standby.
		decrement := desired > 0 && !member.Standby
		_, err := p.asg.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
			InstanceId: &member.ID, ShouldDecrementDesiredCapacity: &decrement,
		})
		if err != nil {
			return fmt.Errorf("instance %s: %w", member.ID, err)
		}
		if decrement {
			desired--
		}
	}
	retained := len(pool.Group.Retained)
	pool, err := p.await(ctx, step, pool.Name, func(pool capa.OldPool) string {
		n := pool.Group.Leaving + len(slices.DeleteFunc(pool.ProviderIDs, func(id string) bool { return !slices.Contains(drained, id) }))
		if n == 0 || len(pool.Group.Retained) > retained {
			return ""
		}
		return fmt.Sprintf("%d instances to terminate", n)
	})
	if len(pool.Group.Retained) > retained {
		return daytwo.Plan{Findings: slices.DeleteFunc(pool.Findings, func(f daytwo.Finding) bool { return f.Code != capa.CodeInstanceRetained })}.Err()
	}
	if err != nil || len(pool.Group.Members) > 0 || len(pool.Remove) == 0 {
		return err
	}
	return p.resize(ctx, pool.Name, new(int32(0)), new(int32(0)), new(int32(0)))
}

// restoreGroup lets launches resume only after the size is sent, which could
// otherwise shrink a group that has grown since it was read.
func (p Pools) restoreGroup(ctx context.Context, pool capa.OldPool) error {
	if size := pool.Restored; size != pool.Group.Size {
		if err := p.resize(ctx, pool.Name, &size.Min, &size.Max, raised(pool, pool.Group.Size)); err != nil {
			return err
		}
	}
	return p.resume(ctx, pool)
}

// raised returns the desired size that an abort sends: none, unless it is higher.
func raised(pool capa.OldPool, now capa.Size) *int32 {
	if pool.Restored.Desired <= now.Desired {
		return nil
	}
	return &pool.Restored.Desired
}
