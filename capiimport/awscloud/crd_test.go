package awscloud_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func TestManifestsPassStrictValidationAgainstTheRealCRDs(t *testing.T) {
	paths := []string{testkit.Data(t, "eks/crds")}
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	testkit.NoError(t, err)
	for _, kind := range []string{"clusters", "machinepools", "machinedeployments"} {
		paths = append(paths, filepath.Join(strings.TrimSpace(string(module)), "core/config/crd/bases/cluster.x-k8s.io_"+kind+".yaml"))
	}
	server := kubetest.Start(t, kubetest.Options{CRDPaths: paths})

	full := sample.Cluster("Prod_EU")
	full.Cluster.Version, full.Cluster.IPFamily, full.Cluster.ServiceCIDR = "1.30", "ipv6", "fd00:1::/108"
	full.Cluster.EncryptionKey, full.Cluster.EncryptedResources = "arn:aws:kms:us-east-2:123456789012:key/1", []string{"secrets"}
	full.Addons, full.Workload.AWSNode, full.Addons[0].ServiceAccountRoleARN = full.Addons[:1], nil, sample.IAM+"role/dns"
	full.NodeGroups[0].Tags, full.NodeGroups[0].Taints[0].Value = map[string]string{"team": "yes"}, new("")
	full.Instances[0].Spot, full.Instances[0].SecurityGroupIDs = true, []string{"sg-extra"}
	full.LaunchTemplates[0].SSHKeyName, full.LaunchTemplates[0].Tags = "ops", map[string]string{"team": "data"}
	full.LaunchTemplates[0].Disks = []capa.Disk{
		{Device: "/dev/xvda", Size: 80, Type: "gp3", IOPS: 4000, Throughput: 250, Encrypted: true, EncryptionKey: "alias/disks"},
		{Device: "/dev/xvdb", Size: 200},
	}
	full.Network.SecurityGroups = append(full.Network.SecurityGroups,
		capa.SecurityGroup{ID: "sg-nodes", Tags: map[string]string{"kubernetes.io/cluster/Prod_EU": "owned"}})
	full.Instances[0].SecurityGroupIDs = append(full.Instances[0].SecurityGroupIDs, "sg-nodes", "sg-db")

	for _, c := range []struct {
		snapshot capa.Snapshot
		options  capa.ImportOptions
	}{
		{sample.Cluster("prod"), capa.ImportOptions{}},
		{sample.Cluster("prod"), capa.ImportOptions{CAPIVersion: "v1beta1"}},
		{full, capa.ImportOptions{RoleIdentity: "prod"}},
		{full, capa.ImportOptions{CAPIVersion: "v1beta1", Controller: capa.Controller{Version: "v2.9.0"}}},
	} {
		plan, err := capa.PlanImport(c.snapshot, c.options)
		testkit.NoError(t, err)
		manifests := []string{plan.Manifests()}
		for _, deployments := range []bool{false, true} {
			pools, err := capa.PlanPools(c.snapshot, capa.PoolsOptions{
				Replace: []capiimport.Replacement{{Old: "batch"}, {Old: "web"}}, MachineDeployments: deployments, Import: c.options,
				Allow: []daytwo.Allowance{{Code: capa.CodeNotCarried}},
			})
			testkit.NoError(t, errors.Join(err, pools.Err()))
			manifests = append(manifests, pools.Manifests)
		}
		for _, text := range manifests {
			for _, object := range kubetest.Objects(t, daytwo.File{Name: "manifests", Data: []byte(text)}) {
				if object.GetKind() != "NodeadmConfig" { // the CRDs at hand have only its template, with the same spec
					testkit.NoError(t, server.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)))
				}
			}
		}
	}
}
