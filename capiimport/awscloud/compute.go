package awscloud

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/capiimport/capa"
)

var taintEffects = map[ekstypes.TaintEffect]corev1.TaintEffect{
	ekstypes.TaintEffectNoSchedule:       corev1.TaintEffectNoSchedule,
	ekstypes.TaintEffectNoExecute:        corev1.TaintEffectNoExecute,
	ekstypes.TaintEffectPreferNoSchedule: corev1.TaintEffectPreferNoSchedule,
}

// clusterKey is the tag that EKS requires on a cluster's nodes.
func (o *observer) clusterKey() string { return "kubernetes.io/cluster/" + o.Cluster.Name }

func (o *observer) readNodeGroups(ctx context.Context) error {
	cluster := &o.Cluster.Name
	names, err := collect(ctx, eks.NewListNodegroupsPaginator(o.eks, &eks.ListNodegroupsInput{ClusterName: cluster}),
		func(page *eks.ListNodegroupsOutput) []string { return page.Nodegroups })
	if err != nil {
		return err
	}
	groups, err := each(sorted(names), func(name string) (capa.NodeGroup, error) {
		out, err := o.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: cluster, NodegroupName: &name})
		if hasCode(err, "ResourceNotFoundException") {
			return capa.NodeGroup{}, nil // deleted since it was listed
		} else if err != nil || out.Nodegroup == nil {
			return capa.NodeGroup{}, cmp.Or(err, errEmptyReply)
		}
		return toNodeGroup(out.Nodegroup), nil
	})
	o.NodeGroups = slices.DeleteFunc(groups, func(g capa.NodeGroup) bool { return g.Name == "" })
	return err
}

func toNodeGroup(in *ekstypes.Nodegroup) capa.NodeGroup {
	scaling, update, repair := value(in.ScalingConfig), value(in.UpdateConfig), value(in.NodeRepairConfig)
	group := capa.NodeGroup{
		Name: value(in.NodegroupName), ARN: value(in.NodegroupArn), Status: string(in.Status),
		Version: value(in.Version), ReleaseVersion: value(in.ReleaseVersion), RoleARN: value(in.NodeRole),
		Size:      capa.Size{Min: value(scaling.MinSize), Max: value(scaling.MaxSize), Desired: value(scaling.DesiredSize)},
		SubnetIDs: sorted(in.Subnets), Labels: in.Labels, Tags: in.Tags,
		Taints: convert(in.Taints, func(t ekstypes.Taint) capa.Taint {
			return capa.Taint{Key: value(t.Key), Value: t.Value, Effect: taintEffects[t.Effect]}
		}),
		AMIType: string(in.AmiType), CapacityType: string(in.CapacityType), InstanceTypes: in.InstanceTypes,
		DiskSize: value(in.DiskSize), SSHKeyName: value(value(in.RemoteAccess).Ec2SshKey),
		LaunchTemplate: cmp.Or(value(value(in.LaunchTemplate).Name), value(value(in.LaunchTemplate).Id)),
		MaxUnavailable: value(update.MaxUnavailable), MaxUnavailablePercentage: value(update.MaxUnavailablePercentage),
		Repair:      repair.Enabled,
		RepairTuned: len(otherSettings(repair, "Enabled")) > 0,
		Other: slices.Concat(
			otherSettings(*in, "NodegroupName", "NodegroupArn", "ClusterName", "CreatedAt", "ModifiedAt", "Status", "Health", "Resources", "Version",
				"ReleaseVersion", "NodeRole", "ScalingConfig", "Subnets", "Labels", "Tags", "Taints", "AmiType", "CapacityType", "InstanceTypes",
				"DiskSize", "RemoteAccess", "LaunchTemplate", "UpdateConfig", "NodeRepairConfig"),
			otherSettings(value(in.RemoteAccess), "Ec2SshKey"), otherSettings(update, "MaxUnavailable", "MaxUnavailablePercentage")),
	}
	if in.LaunchTemplate != nil {
		group.LaunchTemplateVersion = cmp.Or(value(in.LaunchTemplate.Version), defaultVersion)
	}
	if groups := value(in.Resources).AutoScalingGroups; len(groups) > 0 {
		group.AutoScalingGroup = value(groups[0].Name)
	}
	return group
}

func (s services) describeGroups(
	ctx context.Context, request autoscaling.DescribeAutoScalingGroupsInput,
) ([]asgtypes.AutoScalingGroup, error) {
	request.MaxRecords = new(int32(100))
	return collect(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(s.asg, &request),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []asgtypes.AutoScalingGroup {
			return page.AutoScalingGroups
		})
}

func (o *observer) taggedGroups(ctx context.Context) ([]asgtypes.AutoScalingGroup, error) {
	return o.describeGroups(ctx, autoscaling.DescribeAutoScalingGroupsInput{
		Filters: []asgtypes.Filter{{Name: new("tag-key"), Values: []string{o.clusterKey()}}},
	})
}

// readAutoScalingGroups reads those with the cluster's tag, those of its node
// groups, and any others that are named.
func (o *observer) readAutoScalingGroups(ctx context.Context, named ...string) error {
	return o.completeGroups(ctx, func() ([]asgtypes.AutoScalingGroup, error) { return o.taggedGroups(ctx) }, named)
}

func (o *observer) completeGroups(ctx context.Context, tagged func() ([]asgtypes.AutoScalingGroup, error), named []string) error {
	found, err := tagged()
	if err != nil {
		return err
	}
	groups := convert(found, toAutoScalingGroup)
	named = slices.Concat(named, convert(o.NodeGroups, func(g capa.NodeGroup) string { return g.AutoScalingGroup }))
	untagged := slices.DeleteFunc(distinct(named), func(name string) bool {
		return slices.ContainsFunc(groups, func(g capa.AutoScalingGroup) bool { return g.Name == name })
	})
	for names := range slices.Chunk(untagged, 50) {
		if found, err = o.describeGroups(ctx, autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names}); err != nil {
			return err
		}
		groups = append(groups, convert(found, toAutoScalingGroup)...)
	}
	o.AutoScalingGroups = sortedBy(groups, func(g capa.AutoScalingGroup) string { return g.Name })
	return nil
}

func toAutoScalingGroup(in asgtypes.AutoScalingGroup) capa.AutoScalingGroup {
	staying := slices.DeleteFunc(slices.Clone(in.Instances), func(i asgtypes.Instance) bool {
		return strings.HasPrefix(string(i.LifecycleState), "Terminat")
	})
	var retained []string
	for _, i := range in.Instances {
		if i.LifecycleState == asgtypes.LifecycleStateTerminatingRetained {
			retained = append(retained, value(i.InstanceId))
		}
	}
	return capa.AutoScalingGroup{
		Name:      value(in.AutoScalingGroupName),
		ARN:       value(in.AutoScalingGroupARN),
		Launch:    toLaunch(in),
		Size:      capa.Size{Min: value(in.MinSize), Max: value(in.MaxSize), Desired: value(in.DesiredCapacity)},
		SubnetIDs: sorted(strings.Fields(strings.ReplaceAll(value(in.VPCZoneIdentifier), ",", " "))),
		Members: sortedBy(convert(staying, func(i asgtypes.Instance) capa.Member {
			return capa.Member{ID: value(i.InstanceId), Zone: value(i.AvailabilityZone), Standby: strings.HasSuffix(string(i.LifecycleState), "Standby")}
		}), func(m capa.Member) string { return m.Zone + "/" + m.ID }),
		Leaving:  len(in.Instances) - len(staying) - len(retained),
		Retained: sorted(retained),
		SuspendedProcesses: sorted(convert(in.SuspendedProcesses, func(p asgtypes.SuspendedProcess) string {
			return value(p.ProcessName)
		})),
		Tags: tagMap(in.Tags, func(t asgtypes.TagDescription) (_, _ *string) { return t.Key, t.Value }),
	}
}

func tagMap[Tag any](tags []Tag, pair func(Tag) (key, value *string)) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	pairs := map[string]string{}
	for _, tag := range tags {
		k, v := pair(tag)
		pairs[value(k)] = value(v)
	}
	return pairs
}
