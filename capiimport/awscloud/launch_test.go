package awscloud

import (
	"testing"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/daytwo/daytwo/internal/testkit"
)

func TestSettingsThatAreNotCarriedAreNamed(t *testing.T) {
	template := func(public *bool, deletes bool, store *string, behaviour types.InstanceInterruptionBehavior) []string {
		return toTemplate("web", "1", types.ResponseLaunchTemplateData{
			NetworkInterfaces: []types.LaunchTemplateInstanceNetworkInterfaceSpecification{{AssociatePublicIpAddress: public}},
			BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMapping{
				{DeviceName: new("/dev/xvda"), Ebs: &types.LaunchTemplateEbsBlockDevice{DeleteOnTermination: &deletes}},
				{DeviceName: new("/dev/sdb"), VirtualName: store},
			},
			InstanceMarketOptions: &types.LaunchTemplateInstanceMarketOptions{
				SpotOptions: &types.LaunchTemplateSpotMarketOptions{InstanceInterruptionBehavior: behaviour},
			},
		}).Other
	}
	testkit.Equal(t, len(template(nil, true, nil, "terminate")), 0)
	testkit.Equal(t, template(new(false), false, new("ephemeral0"), "stop"),
		[]string{"AssociatePublicIpAddress=false", "DeleteOnTermination=false", "InstanceInterruptionBehavior", "VirtualName"})

	for onDemand, want := range map[int32][]string{100: nil, 50: {"SpotAllocationStrategy"}} {
		testkit.Equal(t, toLaunch(asgtypes.AutoScalingGroup{MixedInstancesPolicy: &asgtypes.MixedInstancesPolicy{
			InstancesDistribution: &asgtypes.InstancesDistribution{
				OnDemandPercentageAboveBaseCapacity: &onDemand, SpotAllocationStrategy: new("lowest-price"),
			},
		}}).Other, want)
	}
}
