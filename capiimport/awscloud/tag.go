package awscloud

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/tagging"
	"github.com/daytwo/daytwo/internal/apply"
)

// mostLooks is far longer than AWS takes to show a tag. After that it is set again.
const mostLooks = 24

// Apply sets what is left of the plan's tags, and waits until they can be read back. It
// removes no tag, and sets none that the plan does not show with the value that it replaces.
// Every error is a [*daytwo.ApplyError].
func (c Cloud) Apply(ctx context.Context, plan capa.ImportPlan) error {
	ledger := apply.NewLedger(service, c.Progress, plan.Steps)
	err := c.setTags(ctx, plan, ledger)
	var after apply.Aftermath
	if len(ledger.Begun(capa.ActionTag)) > 0 {
		after.Undo = "remove the plan's tags, and put back each value that is kept in a tag daytwo.io/v1/previous/KEY"
	}
	return ledger.Close(err, after)
}

func (c Cloud) setTags(ctx context.Context, approved capa.ImportPlan, ledger *apply.Ledger) error {
	if err := approved.Err(); err != nil {
		return err
	}
	var limit apply.Limit
	for s := c.services(); ; {
		fresh, err := c.planAgain(ctx, approved)
		if err != nil {
			return err
		}
		ledger.Remaining(fresh.Steps)
		for _, step := range fresh.Steps {
			tags := slices.DeleteFunc(slices.Clone(fresh.Tags), func(t capiimport.Tag) bool { return objectOf(t) != step.Object })
			if err := limit.Write(step, "it lacks the tag "+tags[0].Key); err != nil {
				return err
			}
			if err := ledger.Do(step, func() error { return s.tag(ctx, tags) }); err != nil {
				return err
			}
		}
		if shown, err := c.awaitTags(ctx, fresh); err != nil || shown {
			return err
		}
	}
}

func objectOf(tag capiimport.Tag) string { return daytwo.ObjectName(tag.Kind, "", tag.Name) }

// planAgain returns what is left of the plan. Tagging has no precondition, so
// this is the only guard against a value that was set in the meantime.
func (c Cloud) planAgain(ctx context.Context, approved capa.ImportPlan) (capa.ImportPlan, error) {
	o, err := c.observe(ctx, approved.Cluster)
	if err != nil {
		return capa.ImportPlan{}, err
	}
	fresh, err := capa.PlanImport(o.Snapshot, approved.Options)
	if err != nil {
		return capa.ImportPlan{}, err
	}
	return fresh, tagging.Check(approved.Import, fresh.Import, shownIn(o.Snapshot))
}

func (c Cloud) awaitTags(ctx context.Context, plan capa.ImportPlan) (shown bool, err error) {
	if plan.Empty() {
		return true, nil
	}
	looks, step := 0, daytwo.Step{Action: capa.ActionTag, Object: daytwo.ObjectName("EKSCluster", "", plan.Cluster)}
	err = c.waiter().Wait(ctx, step, func(ctx context.Context) (pending []string, err error) {
		o, err := c.observe(ctx, plan.Cluster)
		if err != nil {
			return nil, err
		}
		for _, tag := range slices.DeleteFunc(slices.Clone(plan.Tags), shownIn(o.Snapshot)) {
			pending = append(pending, "the tags of "+objectOf(tag))
			for _, part := range taggable[tag.Kind] {
				err = cmp.Or(err, o.failures[part])
			}
		}
		if shown = len(pending) == 0; err == nil {
			if looks++; looks >= mostLooks {
				return nil, nil
			}
		}
		return slices.Compact(pending), err
	})
	return shown, err
}

// taggable has the parts of a snapshot that show the tags of each kind.
var taggable = map[string][]capa.Part{
	"Addon": {capa.PartAddons}, "NodeGroup": {capa.PartNodeGroups}, "AutoScalingGroup": {capa.PartNodeGroups, capa.PartAutoScalingGroups},
	"VPC": {capa.PartNetwork}, "Subnet": {capa.PartNetwork}, "RouteTable": {capa.PartNetwork}, "NATGateway": {capa.PartNetwork},
}

func shownIn(s capa.Snapshot) func(capiimport.Tag) bool {
	tags := map[string]map[string]string{s.Cluster.ARN: s.Cluster.Tags, s.Network.VPC.ID: s.Network.VPC.Tags}
	for _, r := range s.Addons {
		tags[r.ARN] = r.Tags
	}
	for _, r := range s.NodeGroups {
		tags[r.ARN] = r.Tags
	}
	for _, r := range s.AutoScalingGroups {
		tags[r.Name] = r.Tags
	}
	for _, r := range s.Network.Subnets {
		tags[r.ID] = r.Tags
	}
	for _, r := range s.Network.RouteTables {
		tags[r.ID] = r.Tags
	}
	for _, r := range s.Network.NATGateways {
		tags[r.ID] = r.Tags
	}
	return func(tag capiimport.Tag) bool {
		value, set := tags[tag.Resource][tag.Key]
		return set && value == tag.Value
	}
}

// tag sets the tags of one resource in one call, so that an overwritten value
// and its copy land together.
func (s services) tag(ctx context.Context, tags []capiimport.Tag) (err error) {
	switch id := tags[0].Resource; tags[0].Kind {
	case "AutoScalingGroup":
		_, err = s.asg.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{
			Tags: convert(tags, func(t capiimport.Tag) asgtypes.Tag { return groupTag(id, t.Key, t.Value) }),
		})
	case "EKSCluster", "Addon", "NodeGroup":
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
