package rancherapi_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/rancherapi"
)

func ExamplePlanApply() {
	declare := func(rootSize string) rancherapi.Declaration {
		config := rancherapi.NewMachineConfig("shop", rancherapi.Amazonec2Config{Region: "eu-west-1", RootSize: rootSize})
		cluster := rancherapi.Cluster{
			ObjectMeta: metav1.ObjectMeta{Name: "shop"},
			Spec: rancherapi.ClusterSpec{
				KubernetesVersion:         "v1.30.5+rke2r1",
				CloudCredentialSecretName: "cattle-global-data:cc-g9xrz",
				RKEConfig: &rancherapi.RKEConfig{MachinePools: []rancherapi.MachinePool{{
					Name: "main", Quantity: new(int32(3)), MachineConfigRef: config.Ref(),
					EtcdRole: true, ControlPlaneRole: true, WorkerRole: true,
				}}},
			},
		}
		return rancherapi.Declaration{Clusters: []rancherapi.Cluster{cluster}, MachineConfigs: []rancherapi.MachineConfig{config}}
	}
	before := declare("40")
	live := rancherapi.Snapshot{Clusters: before.Clusters, MachineConfigs: before.MachineConfigs,
		Releases: []rancherapi.Release{{Version: "v1.30.5+rke2r1"}}}

	plan, err := rancherapi.PlanApply(live, declare("80"), rancherapi.ApplyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Changes[0])
	fmt.Println(plan.Findings[0].Message)
	// Output:
	// ~ rootSize: "40" -> "80"  [replaces-machines: 3]
	// Rancher would replace 3 machines, because its machine config changes.
}

func ExampleRegistration_Command() {
	// A client's Registration method returns this.
	registration := rancherapi.Registration{Linux: "curl -fL https://rancher.example.com/system-agent-install.sh | sudo sh -s - --token T"}

	command, err := registration.Command(rancherapi.NodeOptions{
		Worker: true,
		Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(command)
	// Output:
	// curl -fL https://rancher.example.com/system-agent-install.sh | sudo sh -s - --token T --worker --taints 'gpu=:NoSchedule'
}

func ExamplePlanEdit() {
	// A webhook decodes these from the request's oldObject and object.
	before := &rancherapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "shop"},
		Spec: rancherapi.ClusterSpec{KubernetesVersion: "v1.30.5+rke2r1", RKEConfig: &rancherapi.RKEConfig{}}}
	after := before.DeepCopy()
	after.Spec.RKEConfig.MachineGlobalConfig = rancherapi.Values{"cni": "cilium"}

	plan, err := rancherapi.PlanEdit(rancherapi.Snapshot{}, before, after, rancherapi.ApplyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if plan.Err() != nil {
		fmt.Println("denied:", plan.Findings[0].Message)
	}
	// Output:
	// denied: cni would go from calico to cilium, which breaks a running cluster's network.
}
