package awscloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/progress"
)

// Apply sets the plan's tags and waits until they can be read back. It removes
// no tag, and sets none that the plan does not list.
func (c Cloud) Apply(ctx context.Context, plan capa.ImportPlan) error {
	if err := plan.Err(); err != nil {
		return err
	}
	fresh, err := c.planAgain(ctx, plan)
	if err != nil || fresh.Empty() {
		return err
	}
	s, rest := c.services(), fresh.Tags
	for _, step := range fresh.Steps {
		// Each step stands for the next resource's run of tags.
		n := 1
		for n < len(rest) && rest[n].Resource == rest[0].Resource {
			n++
		}
		if err := progress.Do(c.Progress, step, func() error { return s.tag(ctx, step.Object, rest[:n]) }); err != nil {
			return err
		}
		rest = rest[n:]
	}
	verify := daytwo.Step{Action: capa.ActionTag, Object: daytwo.ObjectName("EKSCluster", "", plan.Cluster)}
	return progress.Wait(ctx, c.Progress, verify, c.pollInterval(), func(ctx context.Context) ([]string, error) {
		fresh, err := c.planAgain(ctx, plan)
		if err != nil {
			return []string{brief(err)}, nil
		}
		return convert(fresh.Steps, func(s daytwo.Step) string { return "the tags of " + s.Object }), nil
	})
}

// planAgain returns what is left of the plan. Tagging has no precondition, so
// this is the only guard against a value that was set in the meantime.
func (c Cloud) planAgain(ctx context.Context, approved capa.ImportPlan) (capa.ImportPlan, error) {
	snapshot, err := c.Observe(ctx, approved.Cluster)
	if err != nil {
		return capa.ImportPlan{}, err
	}
	fresh, err := capa.PlanImport(snapshot, approved.Options)
	if err != nil {
		return capa.ImportPlan{}, err
	}
	if err := progress.Within(fresh.Plan, approved.Plan); err != nil {
		return capa.ImportPlan{}, err
	}
	same := func(a, b capiimport.Tag) bool {
		return a.Resource == b.Resource && a.Key == b.Key && a.Value == b.Value
	}
	for _, tag := range fresh.Tags {
		if !slices.ContainsFunc(approved.Tags, func(t capiimport.Tag) bool { return same(t, tag) && value(t.Present) == value(tag.Present) }) {
			return capa.ImportPlan{}, fmt.Errorf("%w: the tag %s on %s was not approved as it is now", daytwo.ErrPlanChanged, tag.Key, tag.Resource)
		}
	}
	for _, tag := range approved.Tags {
		if tag.Need != capiimport.TagOptional && !slices.ContainsFunc(fresh.Checklist, func(t capiimport.Tag) bool { return same(t, tag) }) {
			return capa.ImportPlan{}, fmt.Errorf("%w: %s is gone, unreadable or no longer needs its tags", daytwo.ErrPlanChanged, tag.Resource)
		}
	}
	return fresh, nil
}

// tag sets the tags of one resource in one call, so that an overwritten value
// and its copy land together.
func (s services) tag(ctx context.Context, object string, tags []capiimport.Tag) (err error) {
	switch id := tags[0].Resource; {
	case strings.HasPrefix(object, "AutoScalingGroup/"):
		_, err = s.asg.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{
			Tags: convert(tags, func(t capiimport.Tag) asgtypes.Tag { return groupTag(id, t.Key, t.Value) }),
		})
	case strings.HasPrefix(id, "arn:"):
		pairs := tagMap(tags, func(t capiimport.Tag) (_, _ *string) { return &t.Key, &t.Value })
		_, err = s.eks.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &id, Tags: pairs})
	default:
		_, err = s.ec2.CreateTags(ctx, &ec2.CreateTagsInput{
			Resources: []string{id},
			Tags:      convert(tags, func(t capiimport.Tag) ec2types.Tag { return ec2types.Tag{Key: &t.Key, Value: &t.Value} }),
		})
	}
	return err
}

// groupTag is a tag of an Auto Scaling group that its instances do not inherit.
func groupTag(group, key, value string) asgtypes.Tag {
	return asgtypes.Tag{
		ResourceId: &group, ResourceType: new("auto-scaling-group"), Key: &key, Value: &value, PropagateAtLaunch: new(false),
	}
}
