package capiimport_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAWorkloadIsHeldToTheReadyPodsThatItHad(t *testing.T) {
	had := func(c *cluster, workload string) {
		c.Nodes[0].Annotations = map[string]string{"daytwo.io/migration": `{"version":1,"pool":"blue","ready":{"` + workload + `":2}}`}
	}
	successor := func(c *cluster, reason string) {
		pod := sample.Pod("web-2", "new", "1")
		if reason != "" {
			pod.Status = corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{
				{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}},
			}}
		}
		c.Pods = append(c.Pods, pod)
	}
	ownedBy := func(kind string) func(*cluster) {
		return func(c *cluster) { had(c, kind+"/default/web"); c.Pods[0].OwnerReferences[0].Kind = kind }
	}
	const waits, goesOn = "[] [WorkloadNotReady]", "[] []"
	for name, test := range map[string]struct {
		change     func(*cluster)
		want, says string
	}{
		"no successor yet":   {func(*cluster) {}, waits, "1 of the 2"},
		"a failing one":      {func(c *cluster) { successor(c, "ImagePullBackOff") }, waits, "web-2 on new is not Ready (ImagePullBackOff)"},
		"a Ready one":        {func(c *cluster) { successor(c, "") }, goesOn, ""},
		"one that is ending": {func(c *cluster) { successor(c, ""); c.Pods[1].DeletionTimestamp = &metav1.Time{} }, waits, ""},
		"a quota": {func(c *cluster) {
			c.ReplicaSets[0].Status.Conditions = []appsv1.ReplicaSetCondition{{Type: "ReplicaFailure", Status: "True", Message: "exceeded quota"}}
		}, waits, "exceeded quota"},
		"scaled down":         {func(c *cluster) { *c.ReplicaSets[0].Spec.Replicas = 1 }, goesOn, ""},
		"scaled up":           {func(c *cluster) { *c.ReplicaSets[0].Spec.Replicas = 9; successor(c, "") }, goesOn, ""},
		"deleted":             {func(c *cluster) { c.ReplicaSets, c.Pods = nil, nil }, goesOn, ""},
		"unread":              {func(c *cluster) { c.ReplicaSets, c.Unread = nil, map[string]string{"ReplicaSets": "denied"} }, waits, "denied"},
		"a Job that advances": {ownedBy("Job"), goesOn, ""},
		"an operator's kind":  {ownedBy("StrimziPodSet"), waits, ""},
		"the pool is gone":    {func(c *cluster) { c.Pools[0] = capiimport.Pool{Name: "blue", Gone: true} }, goesOn, ""},
		"a new release": {func(c *cluster) {
			had(c, "Deployment/default/web")
			successor(c, "")
			c.ReplicaSets[0].Name, c.ReplicaSets[0].Labels = "web-b", map[string]string{"pod-template-hash": "b"}
			for i, hash := range []string{"a", "b"} {
				c.Pods[i].OwnerReferences[0].Name, c.Pods[i].Labels["pod-template-hash"] = "web-"+hash, hash
			}
		}, goesOn, ""},
		"begun by the first release, and failing": {func(c *cluster) {
			c.Nodes[0].Annotations["daytwo.io/migration"] = `{"version":1,"pool":"blue"}`
			successor(c, "CrashLoopBackOff")
		}, "[WorkloadNotReady] []", "only Ready pod"},
		"unready beforehand": {func(c *cluster) {
			c.Nodes[0].Annotations, c.Pods[0].Status.Conditions = nil, nil
			successor(c, "Error")
		}, goesOn, ""},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := smallCluster()
			had(&snapshot, "ReplicaSet/default/web")
			snapshot.ReplicaSets = []appsv1.ReplicaSet{{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2))},
			}}
			test.change(&snapshot)
			plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
			testkit.NoError(t, err)
			testkit.Equal(t, codes(plan.Plan), test.want)
			testkit.Contains(t, plan.String(), test.says)
		})
	}
}

func TestAMigrationUntilTheDrainIsNotDoneWhileAMovedWorkloadIsDown(t *testing.T) {
	for node, want := range map[string]string{"old": "[] [WorkloadNotReady]", "new": "[WorkloadNotReady] []"} {
		snapshot := smallCluster()
		snapshot.Nodes[0].Annotations = map[string]string{"daytwo.io/migration": `{"version":1,"pool":"blue","ready":{"ReplicaSet/default/web":2}}`}
		snapshot.ReplicaSets = []appsv1.ReplicaSet{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2))},
		}}
		snapshot.Pods[0].Spec.NodeName = node // on the old one, a drain is left that can wait
		plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{Until: capiimport.ActionDrain})
		testkit.NoError(t, err)
		testkit.Equal(t, codes(plan.Plan), want)
	}
}
