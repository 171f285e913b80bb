package awscloud

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/daytwo/daytwo/capiimport/capa"
)

const defaultVersion = "$Default"

var templateID = regexp.MustCompile(`^lt-[0-9a-f]{17}$`)

// readLaunchTemplates reads the owner's templates, and not those that EKS derives from them.
func (o *observer) readLaunchTemplates(ctx context.Context) error {
	type version struct{ name, number string }
	var used []version
	for _, g := range o.NodeGroups {
		used = append(used, version{g.LaunchTemplate, g.LaunchTemplateVersion})
	}
	for _, g := range o.AutoScalingGroups {
		if g.Tags["eks:nodegroup-name"] == "" {
			used = append(used, version{g.Launch.Template, g.Launch.Version})
		}
	}
	used = slices.Compact(sortedBy(used, func(v version) string { return v.name + " " + v.number }))
	templates, err := each(used, func(v version) (capa.LaunchTemplate, error) {
		switch {
		case v.name == "":
			return capa.LaunchTemplate{}, nil
		case v.number == "":
			return o.launchConfiguration(ctx, v.name)
		}
		return o.launchTemplate(ctx, v.name, v.number)
	})
	o.LaunchTemplates = slices.DeleteFunc(templates, func(t capa.LaunchTemplate) bool { return t.Name == "" })
	return err
}

// launchTemplate returns one without a name if it has been deleted.
func (s services) launchTemplate(ctx context.Context, name, version string) (capa.LaunchTemplate, error) {
	request := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: &name, Versions: []string{version}}
	if templateID.MatchString(name) {
		request.LaunchTemplateName, request.LaunchTemplateId = nil, &name
	}
	out, err := s.ec2.DescribeLaunchTemplateVersions(ctx, request)
	if slices.ContainsFunc([]string{"Name.NotFoundException", "Id.NotFound", "Id.VersionNotFound"},
		func(code string) bool { return hasCode(err, "InvalidLaunchTemplate"+code) }) {
		return capa.LaunchTemplate{}, nil
	} else if err != nil || len(out.LaunchTemplateVersions) == 0 {
		return capa.LaunchTemplate{}, err
	}
	return toTemplate(name, version, value(out.LaunchTemplateVersions[0].LaunchTemplateData)), nil
}

func toTemplate(name, version string, in types.ResponseLaunchTemplateData) capa.LaunchTemplate {
	metadata, market := value(in.MetadataOptions), value(in.InstanceMarketOptions)
	t := capa.LaunchTemplate{
		Name: name, Version: version, ImageID: value(in.ImageId), InstanceType: string(in.InstanceType), SSHKeyName: value(in.KeyName),
		SecurityGroupIDs: in.SecurityGroupIds, UserData: value(in.UserData) != "", Spot: market.MarketType == types.MarketTypeSpot,
		Metadata: capa.Metadata{
			Endpoint: string(metadata.HttpEndpoint), Tokens: string(metadata.HttpTokens),
			HopLimit: value(metadata.HttpPutResponseHopLimit), Tags: string(metadata.InstanceMetadataTags),
		},
		Other: slices.Concat(otherSettings(value(market.SpotOptions), "SpotInstanceType", "InstanceInterruptionBehavior"),
			otherSettings(metadata, "HttpEndpoint", "HttpTokens", "HttpPutResponseHopLimit", "InstanceMetadataTags", "State"),
			otherSettings(in, "ImageId", "InstanceType", "KeyName", "SecurityGroupIds", "UserData", "InstanceMarketOptions",
				"MetadataOptions", "BlockDeviceMappings", "NetworkInterfaces", "TagSpecifications", "IamInstanceProfile")),
	}
	if behaviour := value(market.SpotOptions).InstanceInterruptionBehavior; behaviour != "" && behaviour != types.InstanceInterruptionBehaviorTerminate {
		t.Other = append(t.Other, "InstanceInterruptionBehavior")
	}
	if value(in.MaintenanceOptions).AutoRecovery == types.LaunchTemplateAutoRecoveryStateDisabled {
		t.Other = append(t.Other, "MaintenanceOptions")
	}
	if market.MarketType != "" && !t.Spot {
		t.Other = append(t.Other, "MarketType="+string(market.MarketType))
	}
	for _, card := range in.NetworkInterfaces {
		t.Other = append(t.Other, turnedOff("AssociatePublicIpAddress", card.AssociatePublicIpAddress)...)
		t.Other = append(t.Other, turnedOff("DeleteOnTermination", card.DeleteOnTermination)...)
		t.SecurityGroupIDs = append(t.SecurityGroupIDs, card.Groups...)
		t.Other = append(t.Other, otherSettings(card, "Groups", "DeleteOnTermination", "Description", "SubnetId")...)
	}
	for _, mapping := range in.BlockDeviceMappings {
		t.Other = append(t.Other, otherSettings(mapping, "DeviceName", "Ebs")...)
		if disk := mapping.Ebs; disk != nil {
			t.Other = slices.Concat(t.Other, otherSettings(*disk, diskSettings...), turnedOff("DeleteOnTermination", disk.DeleteOnTermination))
			t.Disks = append(t.Disks, capa.Disk{
				Device: value(mapping.DeviceName), Size: value(disk.VolumeSize), Type: string(disk.VolumeType), IOPS: value(disk.Iops),
				Throughput: value(disk.Throughput), Encrypted: value(disk.Encrypted), EncryptionKey: value(disk.KmsKeyId),
			})
		}
	}
	t.Tags = ec2Tags(slices.Concat(convert(in.TagSpecifications, func(s types.LaunchTemplateTagSpecification) []types.Tag { return s.Tags })...))
	t.SecurityGroupIDs, t.Other = distinct(t.SecurityGroupIDs), distinct(t.Other)
	return t
}

var diskSettings = []string{"VolumeSize", "VolumeType", "Iops", "Throughput", "Encrypted", "KmsKeyId", "DeleteOnTermination"}

func (s services) launchConfiguration(ctx context.Context, name string) (capa.LaunchTemplate, error) {
	out, err := s.asg.DescribeLaunchConfigurations(ctx, &autoscaling.DescribeLaunchConfigurationsInput{LaunchConfigurationNames: []string{name}})
	if err != nil || len(out.LaunchConfigurations) == 0 {
		return capa.LaunchTemplate{}, err
	}
	return toConfiguration(name, out.LaunchConfigurations[0]), nil
}

func toConfiguration(name string, in asgtypes.LaunchConfiguration) capa.LaunchTemplate {
	metadata := value(in.MetadataOptions)
	t := capa.LaunchTemplate{
		Name: name, ImageID: value(in.ImageId), InstanceType: value(in.InstanceType), SSHKeyName: value(in.KeyName),
		SecurityGroupIDs: sorted(in.SecurityGroups), UserData: value(in.UserData) != "", Spot: value(in.SpotPrice) != "",
		Metadata: capa.Metadata{Endpoint: string(metadata.HttpEndpoint), Tokens: string(metadata.HttpTokens), HopLimit: value(metadata.HttpPutResponseHopLimit)},
		Other: slices.Concat(
			otherSettings(in, "LaunchConfigurationName", "LaunchConfigurationARN", "CreatedTime", "ImageId", "InstanceType", "KeyName", "SecurityGroups",
				"UserData", "MetadataOptions", "BlockDeviceMappings", "IamInstanceProfile", "InstanceMonitoring", "SpotPrice"),
			otherSettings(metadata, "HttpEndpoint", "HttpTokens", "HttpPutResponseHopLimit"),
			otherSettings(struct { // by their names in a launch template
				Monitoring *bool
				MaxPrice   *string
			}{value(in.InstanceMonitoring).Enabled, in.SpotPrice})),
	}
	t.Other = append(t.Other, turnedOff("AssociatePublicIpAddress", in.AssociatePublicIpAddress)...)
	for _, mapping := range in.BlockDeviceMappings {
		t.Other = append(t.Other, otherSettings(mapping, "DeviceName", "Ebs")...)
		if disk := mapping.Ebs; disk != nil {
			t.Other = slices.Concat(t.Other, otherSettings(*disk, diskSettings...), turnedOff("DeleteOnTermination", disk.DeleteOnTermination))
			t.Disks = append(t.Disks, capa.Disk{
				Device: value(mapping.DeviceName), Size: value(disk.VolumeSize), Type: value(disk.VolumeType), IOPS: value(disk.Iops),
				Throughput: value(disk.Throughput), Encrypted: value(disk.Encrypted),
			})
		}
	}
	return t
}

func toLaunch(in asgtypes.AutoScalingGroup) capa.Launch {
	policy := value(in.MixedInstancesPolicy)
	mixed, distribution := value(policy.LaunchTemplate), value(policy.InstancesDistribution)
	launch := capa.Launch{
		Template: value(in.LaunchConfigurationName), OnDemandBase: value(distribution.OnDemandBaseCapacity),
		SpotPercent: 100 - *cmp.Or(distribution.OnDemandPercentageAboveBaseCapacity, new(int32(100))),
		LoadBalancers: distinct(slices.Concat(in.TargetGroupARNs, in.LoadBalancerNames,
			convert(in.TrafficSources, func(s asgtypes.TrafficSourceIdentifier) string { return value(s.Identifier) }))),
		Other: slices.Concat(
			otherSettings(in, "AutoScalingGroupName", "AutoScalingGroupARN", "CreatedTime", "Status", "MinSize", "MaxSize", "DesiredCapacity",
				"DesiredCapacityType", "PredictedCapacity", "WarmPoolSize", "Instances", "Tags", "SuspendedProcesses", "VPCZoneIdentifier",
				"AvailabilityZones", "AvailabilityZoneIds", "LaunchConfigurationName", "LaunchTemplate", "MixedInstancesPolicy", "TargetGroupARNs",
				"LoadBalancerNames", "TrafficSources"),
			otherSettings(distribution, "OnDemandBaseCapacity", "OnDemandPercentageAboveBaseCapacity", "SpotAllocationStrategy", "SpotMaxPrice", "SpotInstancePools")),
	}
	if template := cmp.Or(in.LaunchTemplate, mixed.LaunchTemplateSpecification); template != nil {
		launch.Template = cmp.Or(value(template.LaunchTemplateName), value(template.LaunchTemplateId))
		launch.Version = cmp.Or(value(template.Version), defaultVersion)
	}
	if launch.SpotPercent > 0 {
		launch.Other = append(launch.Other, otherSettings(asgtypes.InstancesDistribution{
			SpotAllocationStrategy: distribution.SpotAllocationStrategy, SpotMaxPrice: distribution.SpotMaxPrice, SpotInstancePools: distribution.SpotInstancePools,
		})...)
	}
	if unit := value(in.DesiredCapacityType); unit != "units" {
		launch.CapacityUnit = unit
	}
	for _, override := range mixed.Overrides {
		launch.Other = distinct(append(launch.Other, otherSettings(override, "InstanceType", "WeightedCapacity")...))
		if override.InstanceType != nil {
			launch.InstanceTypes = append(launch.InstanceTypes, *override.InstanceType)
		}
		if weight, err := strconv.ParseInt(value(override.WeightedCapacity), 10, 32); err == nil {
			if launch.Weights == nil {
				launch.Weights = map[string]int32{}
			}
			launch.Weights[value(override.InstanceType)] = int32(weight)
		}
	}
	return launch
}
