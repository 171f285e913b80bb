package capa_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"       //nolint:depguard // no user of the library inherits this module
	"github.com/aws/aws-sdk-go-v2/service/ec2/types" //nolint:depguard // no user of the library inherits this module

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
)

// publishImage stands in for the public parameter that names an EKS image, which moto lacks.
func (w *world) publishImage(t *testing.T, parameter string) (id string) {
	image, err := ec2.NewFromConfig(w.moto.Config(nil)).RegisterImage(t.Context(), &ec2.RegisterImageInput{
		Name: new("eks"), RootDeviceName: new("/dev/xvda"),
		BlockDeviceMappings: []types.BlockDeviceMapping{{DeviceName: new("/dev/xvda"), Ebs: &types.EbsBlockDevice{VolumeSize: new(int32(20))}}},
	})
	testkit.NoError(t, err)
	ssm := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var asked struct{ Name string }
		if json.NewDecoder(r.Body).Decode(&asked) != nil || asked.Name != parameter {
			http.Error(reply, fmt.Sprintf(`{"__type": "ParameterNotFound", "message": %q}`, asked.Name), http.StatusBadRequest)
			return
		}
		fmt.Fprintf(reply, `{"Parameter": {"Value": %q}}`, *image.ImageId)
	}))
	t.Cleanup(ssm.Close)
	w.env = append(w.env, "AWS_ENDPOINT_URL_SSM="+ssm.URL)
	return *image.ImageId
}

func (r *rig) makesALaunchTemplate(t *testing.T) {
	state := sample.Cluster("prod")
	state.Network.SecurityGroups = append(state.Network.SecurityGroups, capa.SecurityGroup{ID: "sg-db", Name: "db"})
	w := r.world(t, state)
	plan := planImport(t, w.observe(t, "prod"), capa.Controller{}, r.namespace(t))
	testkit.NoError(t, w.cloud.Apply(t.Context(), plan))
	image := w.publishImage(t, "/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/arm64/standard/recommended/image_id")

	s := w.observe(t, "prod")
	s.NodeGroups[0].LaunchTemplate, s.NodeGroups[0].LaunchTemplateVersion = "web", "1"
	s.LaunchTemplates = append(s.LaunchTemplates, capa.LaunchTemplate{
		Name: "web", Version: "1", SSHKeyName: "ops", Tags: tags{"billing": "shop"},
		Disks: []capa.Disk{
			{Device: "/dev/xvda", Size: 171, Type: "gp3", IOPS: 4321, Throughput: 654, Encrypted: true, EncryptionKey: "alias/disks"},
			{Device: "/dev/xvdf", Size: 99},
		},
	})
	for i := range s.Instances {
		s.Instances[i].SecurityGroupIDs = []string{w.ids.Replace("sg-cluster"), w.ids.Replace("sg-db")}
		s.Instances[i].Metadata = capa.Metadata{Endpoint: "enabled", Tokens: "required", HopLimit: 3}
	}
	pools, err := capa.PlanPools(s, capa.PoolsOptions{Replace: []capiimport.Replacement{{Old: "web", MachineType: "m6g.large"}}, Import: plan.Options})
	testkit.NoError(t, err)
	testkit.NoError(t, pools.Err())

	did := w.reconcile(t, plan.Manifests()+"---\n"+pools.Manifests, capa.Controller{})
	t.Logf("CAPA's errors: %v", did.Errors)
	testkit.Equal(t, slices.Collect(maps.Keys(did.Errors)), []string{"AWSManagedMachinePool/prod-web-capi"}) // the front server refuses the node group
	writes := slices.DeleteFunc(awstest.Writes(did.calls), func(c awstest.Call) bool {
		return c.Action == "ec2:CreateTags" && strings.Contains(c.Body, "ResourceId.1=lt-")
	})
	testkit.Equal(t, len(take(t, take(t, writes, "CreateLaunchTemplate", "web-capi"), "CreateNodegroup", "web-capi")), 0)

	template, err := url.ParseQuery(strings.ReplaceAll(writes[0].Body, "LaunchTemplateData.", ""))
	testkit.NoError(t, err)
	want, got := tags{
		"ImageId": image, "InstanceType": "m6g.large", "KeyName": "ops", "IamInstanceProfile.Name": "", // EKS refuses a profile
		"SecurityGroupId.1": w.ids.Replace("sg-cluster"), "SecurityGroupId.2": w.ids.Replace("sg-extra"), "SecurityGroupId.3": w.ids.Replace("sg-db"),
		"SecurityGroupId.4": "", "MetadataOptions.HttpTokens": "required", "MetadataOptions.HttpPutResponseHopLimit": "3",
		"BlockDeviceMapping.1.Ebs.VolumeSize": "171", "BlockDeviceMapping.1.Ebs.VolumeType": "gp3", "BlockDeviceMapping.1.Ebs.Iops": "4321",
		"BlockDeviceMapping.1.Ebs.Throughput": "654", "BlockDeviceMapping.1.Ebs.Encrypted": "true", "BlockDeviceMapping.1.Ebs.KmsKeyId": "alias/disks",
		"BlockDeviceMapping.2.DeviceName": "/dev/xvdf", "BlockDeviceMapping.2.Ebs.VolumeSize": "99",
	}, tags{}
	for key := range want {
		got[key] = template.Get(key)
	}
	testkit.Equal(t, got, want)
	testkit.Contains(t, writes[0].Body, "Key=billing")
	userData, err := base64.StdEncoding.DecodeString(template.Get("UserData"))
	testkit.NoError(t, err)
	testkit.Contains(t, string(userData), "name: prod", "cidr: 172.20.0.0/16", "--node-labels=pool=web", "--register-with-taints=dedicated=web:PreferNoSchedule")
	// EKS refuses these beside a template that has them.
	testkit.Lacks(t, writes[1].Body, `"diskSize"`, `"instanceTypes"`, `"remoteAccess"`)
	testkit.Contains(t, writes[1].Body, `"amiType":"CUSTOM"`, `"launchTemplate":{"id":"lt-`)
}
