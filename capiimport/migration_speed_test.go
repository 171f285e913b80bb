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
// workload, and each workload has a budget and a Service that keeps traffic local. No two workloads
// ask for the same memory, as under a vertical autoscaler, and half the budgets select by an expression.
func largeCluster(nodes int) (c cluster) {
	var old []string
	for i := range nodes {
		node := sample.Node(fmt.Sprint("node-", i))
		node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("16")
		node.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse("64Gi")
		if c.Nodes = append(c.Nodes, node); i < nodes/2 {
			old = append(old, node.Name)
		}
	}
	c.Pools = []capiimport.Pool{sample.Pool("blue", old...)}
	for i := range nodes * 3 {
		name := fmt.Sprint("app-", i)
		meta, labels, limit := metav1.ObjectMeta{Namespace: "default", Name: name}, map[string]string{"app": name}, budget(name, 1, 1)
		if limit.Spec.Selector.MatchLabels = labels; i%2 == 1 {
			limit.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "In", Values: []string{name}}}}
		}
		c.Budgets, c.ReplicaSets = append(c.Budgets, limit), append(c.ReplicaSets, appsv1.ReplicaSet{ObjectMeta: meta})
		c.Services = append(c.Services, corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Type: "NodePort", ExternalTrafficPolicy: "Local", Selector: labels}})
		for j := range 10 {
			pod := sample.Pod(fmt.Sprint(name, "-", j), old[(i*10+j)%len(old)], fmt.Sprint(100+i%20*10, "m"))
			pod.Labels, pod.OwnerReferences[0].Name, pod.Spec.NodeSelector = labels, name, map[string]string{"zone": "a"}
			pod.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse(fmt.Sprint(100_000+i, "Ki"))
			c.Pods = append(c.Pods, pod)
		}
	}
	return c
}

// BenchmarkMigration holds planning 1,000 Nodes against decoding them, and 4,000 against 16 clusters of 250.
// Those are 16 copies, since one that is planned 16 times could stay in the processor's cache.
func BenchmarkMigration(b *testing.B) {
	const rounds = 15
	// Each is decoded, so that it lies in memory as one that was read does.
	read := func(data []byte) (c cluster) {
		testkit.NoError(b, json.Unmarshal(data, &c))
		return c
	}
	encoded := func(c cluster) []byte { return []byte(testkit.JSON(b, c)) }
	plan := func(snapshots ...cluster) (seconds, allocations float64) {
		return testkit.Cost(func() {
			for _, s := range snapshots {
				plan, err := planMigration(s, capiimport.MigrationOptions{})
				testkit.NoError(b, err)
				testkit.NoError(b, plan.Err())
			}
		})
	}
	medium, large, small := read(encoded(largeCluster(1000))), read(encoded(largeCluster(4000))), encoded(largeCluster(250))
	nodesAndPods := encoded(cluster{Nodes: medium.Nodes, Pods: medium.Pods})
	var parts []cluster
	for range 16 {
		parts = append(parts, read(small))
	}
	var planning, decodeRatios, timeRatios, allocationRatios []float64
	for b.Loop() {
		for range rounds {
			seconds, _ := plan(medium)
			decoding, _ := testkit.Cost(func() { read(nodesAndPods) })
			planning, decodeRatios = append(planning, seconds), append(decodeRatios, seconds/decoding)
			seconds, allocations := plan(large)
			baseSeconds, baseAllocations := plan(parts...)
			timeRatios, allocationRatios = append(timeRatios, seconds/baseSeconds), append(allocationRatios, allocations/baseAllocations)
		}
	}
	b.ReportMetric(testkit.Median(planning)*1000, "plan-ms")
	b.ReportMetric(testkit.Median(decodeRatios), "plan/decode")
	b.ReportMetric(testkit.Median(timeRatios), "full/16-parts")
	b.ReportMetric(testkit.Median(allocationRatios), "allocs-full/16-parts")
}
