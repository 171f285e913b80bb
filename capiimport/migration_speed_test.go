package capiimport_test

import (
	"encoding/json"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
)

// largeCluster has 30 pods a Node, all on the old half. They are in one namespace, ten to a
// workload, and each workload has a budget and a Service that keeps traffic local.
func largeCluster(nodes int) (c cluster) {
	var old []string
	for i := range nodes {
		node := sample.Node(fmt.Sprint("node-", i))
		node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("16")
		if c.Nodes = append(c.Nodes, node); i < nodes/2 {
			old = append(old, node.Name)
		}
	}
	c.Pools = []capiimport.Pool{sample.Pool("blue", old...)}
	for i := range nodes * 3 {
		name := fmt.Sprint("app-", i)
		meta, labels, limit := metav1.ObjectMeta{Namespace: "default", Name: name}, map[string]string{"app": name}, budget(name, 1, 1)
		limit.Spec.Selector.MatchLabels = labels
		c.Budgets, c.ReplicaSets = append(c.Budgets, limit), append(c.ReplicaSets, appsv1.ReplicaSet{ObjectMeta: meta})
		c.Services = append(c.Services, corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Type: "NodePort", ExternalTrafficPolicy: "Local", Selector: labels}})
		for j := range 10 {
			pod := sample.Pod(fmt.Sprint(name, "-", j), old[(i*10+j)%len(old)], fmt.Sprint(100+i%20*10, "m"))
			pod.Labels, pod.OwnerReferences[0].Name, pod.Spec.NodeSelector = labels, name, map[string]string{"zone": "a"}
			c.Pods = append(c.Pods, pod)
		}
	}
	return c
}

// Planning is to take less time than decoding, and to grow as that does.
func BenchmarkMigration(b *testing.B) {
	for _, nodes := range []int{250, 1000, 4000} {
		b.Run(fmt.Sprint("plan/nodes=", nodes), func(b *testing.B) {
			snapshot := largeCluster(nodes)
			for b.Loop() {
				plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
				testkit.NoError(b, err)
				testkit.NoError(b, plan.Err())
			}
		})
		b.Run(fmt.Sprint("decode/nodes=", nodes), func(b *testing.B) {
			snapshot := largeCluster(nodes)
			data, err := json.Marshal(cluster{Nodes: snapshot.Nodes, Pods: snapshot.Pods})
			testkit.NoError(b, err)
			for b.Loop() {
				testkit.NoError(b, json.Unmarshal(data, new(cluster)))
			}
		})
	}
}
