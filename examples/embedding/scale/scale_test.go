package scale

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

// scale is the code under test. It makes the cluster "shop" have so many servers.
func scale(ctx context.Context, client *rancherclient.Client, servers int32) error {
	config := rancherapi.NewMachineConfig("shop", rancherapi.Amazonec2Config{Region: "eu-west-1"})
	credential := rancherapi.NewCloudCredential("aws", rancherapi.Amazonec2Credential{AccessKey: "test", SecretKey: "test"})
	declared := rancherapi.Declaration{
		Credentials: []rancherapi.CloudCredential{credential}, MachineConfigs: []rancherapi.MachineConfig{config},
		Clusters: []rancherapi.Cluster{{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: rancherapi.ClusterSpec{
			KubernetesVersion: "v1.30.5+rke2r1", CloudCredentialSecretName: "aws",
			RKEConfig: &rancherapi.RKEConfig{MachinePools: []rancherapi.MachinePool{{
				Name: "main", Quantity: &servers, MachineConfigRef: config.Ref(), EtcdRole: true, ControlPlaneRole: true, WorkerRole: true,
			}}},
		}}},
	}
	live, err := client.Observe(ctx, declared)
	if err != nil {
		return err
	}
	plan, err := rancherapi.PlanApply(live, declared, rancherapi.ApplyOptions{})
	if err != nil {
		return err
	}
	if err := client.Apply(ctx, plan); err != nil {
		return err
	}
	return client.Wait(ctx, plan)
}

func TestScale(t *testing.T) {
	rancher := &ranchertest.Server{}
	server := httptest.NewServer(rancher)
	defer server.Close()
	client, err := rancherclient.New(rancherclient.Options{URL: server.URL, Token: ranchertest.AdminToken, PollInterval: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}

	for _, servers := range []int32{3, 5} {
		rancher.Inject(ranchertest.Fault{Status: http.StatusTooManyRequests}) // the client tries again
		if err := scale(t.Context(), client, servers); err != nil {
			t.Fatal(err)
		}
	}
	if err := scale(t.Context(), client, 0); !errors.Is(err, daytwo.ErrBlocked) {
		t.Errorf("removing every etcd member gave %v, want a refusal", err)
	}
	if machines := len(rancher.Objects("Machine")); machines != 5 {
		t.Errorf("there are %d Machines, want 5", machines)
	}
}
