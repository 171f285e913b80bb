package awscloud

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

// leaves lists the paths to the plain values of a type, through pointers and lists.
func leaves(t reflect.Type, path ...string) (all [][]string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[time.Time]() {
		return [][]string{slices.Clone(path)}
	}
	for field := range t.Fields() {
		if field.IsExported() {
			all = append(all, leaves(field.Type, append(path, field.Name)...)...)
		}
	}
	return all
}

// reach makes what lies on the way to a leaf, and returns that.
func reach(v reflect.Value, path []string) reflect.Value {
	switch {
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return reach(v.Elem(), path)
	case v.Kind() == reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		return reach(v.Index(0), path)
	case len(path) > 0:
		return reach(v.FieldByName(path[0]), path[1:])
	}
	return v
}

// trials returns values of which one is not the default.
func trials(leaf reflect.Value) (all []reflect.Value) {
	if enumeration := leaf.MethodByName("Values"); enumeration.IsValid() {
		for _, v := range enumeration.Call(nil)[0].Seq2() {
			all = append(all, v)
		}
		return all[:min(len(all), 4)]
	}
	for _, v := range map[reflect.Kind][]any{
		reflect.String: {"canary", "2", "vcpu"}, reflect.Bool: {true, false}, reflect.Int32: {77}, reflect.Float64: {77},
		reflect.Struct: {time.Unix(77, 0)}, reflect.Map: {map[string]string{"canary": "yes"}},
	}[leaf.Kind()] {
		all = append(all, reflect.ValueOf(v).Convert(leaf.Type()))
	}
	return all
}

// unnoticed returns the fields of the SDK's type that change nothing in the replacement of a pool.
func unnoticed[Reply any](t *testing.T, pool string, base func() Reply, into func(*capa.Snapshot, Reply)) (fields []string) {
	outcome := func(reply Reply) string {
		s := sample.Cluster("prod")
		for i := range s.Instances { // or what they show would hide the template's
			s.Instances[i].SecurityGroupIDs, s.Instances[i].Type = nil, ""
		}
		into(&s, reply)
		plan, err := capa.PlanPools(s, capa.PoolsOptions{
			Replace: []capiimport.Replacement{{Old: pool}}, Allow: []daytwo.Allowance{{Code: capa.CodeNotCarried}, {Code: capa.CodeInputUnknown}},
		})
		if err != nil {
			return err.Error()
		}
		return plan.String() + plan.Manifests
	}
	usual := outcome(base())
	testkit.Contains(t, usual, "kind: AWSManagedMachinePool")
	for _, path := range leaves(reflect.TypeFor[Reply]()) {
		if !slices.ContainsFunc(trials(reach(reflect.ValueOf(new(Reply)), path)), func(v reflect.Value) bool {
			reply := base()
			reach(reflect.ValueOf(&reply), path).Set(v)
			return outcome(reply) != usual
		}) {
			fields = append(fields, strings.Join(path, "."))
		}
	}
	return fields
}

func except(fields []string, prefixes ...string) []string {
	return slices.DeleteFunc(append([]string{}, fields...), func(field string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return field == prefix || strings.HasPrefix(field, prefix+".") })
	})
}

// ordinaryGroup has the values that Auto Scaling gives a group by default.
func ordinaryGroup() asgtypes.AutoScalingGroup {
	return asgtypes.AutoScalingGroup{
		AutoScalingGroupName: new("batch"), MinSize: new(int32(2)), MaxSize: new(int32(8)), DesiredCapacity: new(int32(4)), VPCZoneIdentifier: new("subnet-private-a"),
		Instances: []asgtypes.Instance{{InstanceId: new("i-batch-0")}}, Tags: []asgtypes.TagDescription{{Key: new("team"), Value: new("ml")}},
		DefaultCooldown: new(int32(300)), HealthCheckType: new("EC2"), HealthCheckGracePeriod: new(int32(300)), TerminationPolicies: []string{"Default"},
		ServiceLinkedRoleARN: new(sample.IAM + "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"), DeletionProtection: "none",
		AvailabilityZoneDistribution:     &asgtypes.AvailabilityZoneDistribution{CapacityDistributionStrategy: "balanced-best-effort"},
		CapacityReservationSpecification: &asgtypes.CapacityReservationSpecification{CapacityReservationPreference: "default"},
		InstanceLifecyclePolicy:          &asgtypes.InstanceLifecyclePolicy{RetentionTriggers: &asgtypes.RetentionTriggers{TerminateHookAbandon: "terminate"}},
		MixedInstancesPolicy: &asgtypes.MixedInstancesPolicy{
			LaunchTemplate: &asgtypes.LaunchTemplate{
				LaunchTemplateSpecification: &asgtypes.LaunchTemplateSpecification{LaunchTemplateName: new("batch"), Version: new("1")},
				Overrides:                   []asgtypes.LaunchTemplateOverrides{{InstanceType: new("m5.large")}},
			},
			InstancesDistribution: &asgtypes.InstancesDistribution{OnDemandPercentageAboveBaseCapacity: new(int32(50)), OnDemandAllocationStrategy: new("prioritized")},
		},
	}
}

// The fields are those of the SDK, so one that AWS adds is tried without being listed.
// Each exception names, counts or repeats something, and sets nothing.
func TestEveryFieldOfAnOldPoolShowsInItsReplacement(t *testing.T) {
	t.Parallel()
	testkit.Equal(t, toLaunch(ordinaryGroup()).Other, nil)
	testkit.Equal(t, except(
		unnoticed(t, "batch", ordinaryGroup, func(s *capa.Snapshot, in asgtypes.AutoScalingGroup) { s.AutoScalingGroups[0] = toAutoScalingGroup(in) }),
		"AutoScalingGroupARN", "CreatedTime", "Status", "PredictedCapacity", "WarmPoolSize", "Instances", "AvailabilityZones", "AvailabilityZoneIds",
		"SuspendedProcesses", // as a migration leaves them
		"Tags.ResourceId", "Tags.ResourceType", "Tags.PropagateAtLaunch", "TrafficSources.Type",
		"LaunchConfigurationName", "MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification.LaunchTemplateId", // this one has a template's name
	), []string{})

	testkit.Equal(t, except(
		unnoticed(t, "batch", func() types.ResponseLaunchTemplateData {
			return types.ResponseLaunchTemplateData{
				InstanceType: "m5.large", MetadataOptions: &types.LaunchTemplateInstanceMetadataOptions{HttpTokens: "required"},
				BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMapping{{DeviceName: new("/dev/xvda"), Ebs: &types.LaunchTemplateEbsBlockDevice{}}},
				TagSpecifications:   []types.LaunchTemplateTagSpecification{{Tags: []types.Tag{{Key: new("team"), Value: new("ml")}}}},
			}
		}, func(s *capa.Snapshot, in types.ResponseLaunchTemplateData) {
			s.LaunchTemplates[0] = toTemplate("batch", "1", in)
		}),
		"IamInstanceProfile", "NetworkInterfaces.SubnetId", // the instances' role and the group's subnets are carried
		"MetadataOptions.State", "NetworkInterfaces.Description", "TagSpecifications.ResourceType",
		"InstanceMarketOptions.SpotOptions.SpotInstanceType", // a group takes only one-time requests
	), []string{})

	testkit.Equal(t, except(
		unnoticed(t, "batch", func() asgtypes.LaunchConfiguration {
			return asgtypes.LaunchConfiguration{
				InstanceType: new("m5.large"), MetadataOptions: &asgtypes.InstanceMetadataOptions{HttpTokens: "required"},
				BlockDeviceMappings: []asgtypes.BlockDeviceMapping{{DeviceName: new("/dev/xvda"), Ebs: &asgtypes.Ebs{}}},
			}
		}, func(s *capa.Snapshot, in asgtypes.LaunchConfiguration) {
			s.LaunchTemplates[0], s.AutoScalingGroups[0].Launch.Version = toConfiguration("batch", in), ""
		}),
		"CreatedTime", "LaunchConfigurationName", "LaunchConfigurationARN", "IamInstanceProfile",
	), []string{})

	testkit.Equal(t, except(
		unnoticed(t, "web", func() ekstypes.Nodegroup {
			return ekstypes.Nodegroup{
				NodegroupName: new("web"), NodeRole: new(sample.IAM + "role/nodes"), InstanceTypes: []string{"m5.large"}, AmiType: "AL2023_x86_64_STANDARD",
				Taints: []ekstypes.Taint{{Key: new("dedicated"), Value: new("web"), Effect: "NO_SCHEDULE"}},
			}
		}, func(s *capa.Snapshot, in ekstypes.Nodegroup) { s.NodeGroups[0] = toNodeGroup(&in) }),
		"ClusterName", "NodegroupArn", "CreatedAt", "ModifiedAt", "Status", "Health", "Resources",
		"Version", "ReleaseVersion", // the replacement has the cluster's
		"LaunchTemplate.Version", // this one has no template
	), []string{})
}
