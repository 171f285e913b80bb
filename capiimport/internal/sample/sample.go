// Package sample builds the small clusters of the migration and adoption tests.
package sample

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
)

// Node returns a Ready Node with four CPUs, whose machine is "test:///name".
func Node(name string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: "1", Labels: map[string]string{"zone": "a"}},
		Spec:       corev1.NodeSpec{ProviderID: "test:///" + name},
		Status: corev1.NodeStatus{
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("110")},
		},
	}
}

// Pod returns a running pod of the ReplicaSet "web" that ends as soon as it is
// evicted.
func Pod(name, node, cpu string) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: name, UID: types.UID(name), Labels: map[string]string{"app": "web"},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)},
			},
		},
		Spec: corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{
			Name: "web", Image: "web", Env: []corev1.EnvVar{{Name: "TOKEN", Value: "CANARY"}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}}},
		Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}

// Pool returns an untouched pool of the Nodes' machines.
func Pool(name string, nodes ...string) capiimport.Pool {
	pool := capiimport.Pool{
		Name:   name,
		Freeze: []daytwo.Step{{Description: "cap the pool at its present size"}},
		Remove: []daytwo.Step{{Description: "terminate its machines", Disruption: daytwo.Replacement}},
	}
	for _, node := range nodes {
		pool.ProviderIDs = append(pool.ProviderIDs, "test:///"+node)
	}
	return pool
}

const manifests = `
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata: {namespace: %[1]s, name: prod}
spec: {mode: %[2]s}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: %[1]s, name: prod}
spec:
  paused: true
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: AWSManagedControlPlane, name: prod}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSManagedCluster, name: prod}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedCluster
metadata: {namespace: %[1]s, name: prod}
`

// The kinds of an [Import], and one that a provider creates.
var (
	Cluster        = metav1.TypeMeta{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"}
	ControlPlane   = metav1.TypeMeta{APIVersion: "controlplane.cluster.x-k8s.io/v1beta2", Kind: "AWSManagedControlPlane"}
	Infrastructure = metav1.TypeMeta{APIVersion: "infrastructure.cluster.x-k8s.io/v1beta2", Kind: "AWSManagedCluster"}
	MachinePool    = metav1.TypeMeta{APIVersion: Cluster.APIVersion, Kind: "MachinePool"}
	ProviderPool   = metav1.TypeMeta{APIVersion: Infrastructure.APIVersion, Kind: "AWSManagedMachinePool"}
	Operated       = metav1.TypeMeta{APIVersion: "containerservice.azure.com/v1api20250801", Kind: "ManagedCluster"}
)

// Import returns the import of a cluster "prod" in two stages, observe and
// manage, which differ in the control plane's spec.mode.
func Import(namespace string) capiimport.Import {
	imported := capiimport.Import{ID: "cloud/prod"}
	for _, mode := range []string{"observe", "manage"} {
		imported.Stages = append(imported.Stages, capiimport.Stage{
			Name: mode, Description: "the provider starts to " + mode, Manifests: fmt.Sprintf(manifests, namespace, mode),
			Await: []capiimport.Expectation{{APIVersion: ControlPlane.APIVersion, Kind: ControlPlane.Kind, Name: "prod", Condition: "Ready"}},
		})
	}
	return imported
}

const poolManifests = `---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedMachinePool
metadata: {namespace: %[1]s, name: prod}
spec: {eksNodegroupName: web, mode: %[2]s}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {namespace: %[1]s, name: prod}
spec:
  clusterName: prod
  template: {spec: {infrastructureRef: {kind: AWSManagedMachinePool, name: prod}}}
`

// ImportWithPool is [Import] with the pool "web", and with "batch" left out.
func ImportWithPool(namespace string) capiimport.Import {
	imported := Import(namespace)
	imported.Pools = []capiimport.ImportedPool{{Name: "batch"}, {Name: "web", Object: "prod"}}
	for i, stage := range imported.Stages {
		imported.Stages[i].Manifests += fmt.Sprintf(poolManifests, namespace, stage.Name)
	}
	return imported
}
