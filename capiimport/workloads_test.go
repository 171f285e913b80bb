package capiimport_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
)

// begin leaves the old Node with its record, and the pool with that entry.
func begin(c *cluster, entry string) {
	c.Nodes[0].Annotations = map[string]string{"daytwo.io/migration": `{"version":1,"pool":"blue"}`}
	c.Nodes[0].Spec.Taints = []corev1.Taint{{Key: capiimport.MigrationTaint}}
	c.Record = `{"version":1,"pools":{"blue":{` + entry + `}}}`
}

func TestAWorkloadIsHeldToTheReadyPodsThatItHad(t *testing.T) {
	had := func(c *cluster, workload string) {
		begin(c, `"ready":{"`+workload+`":2}`)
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
	job := func(spec batchv1.JobSpec, status batchv1.JobStatus) func(*cluster) {
		return func(c *cluster) {
			ownedBy("Job")(c)
			spec.Parallelism, spec.Completions = new(int32(2)), new(int32(5))
			c.Jobs = []batchv1.Job{{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: spec, Status: status}}
		}
	}
	lastPod := batchv1.JobStatus{Succeeded: 4}
	type rule = batchv1.PodFailurePolicyRule
	onEviction := func(action batchv1.PodFailurePolicyAction) rule {
		return rule{Action: action, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: "DisruptionTarget", Status: "True"}}}
	}
	onExit := func(action batchv1.PodFailurePolicyAction, operator batchv1.PodFailurePolicyOnExitCodesOperator, codes ...int32) rule {
		return rule{Action: action, OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: operator, Values: codes}}
	}
	policy := func(retries int32, rules ...rule) func(*cluster) {
		return job(batchv1.JobSpec{BackoffLimit: &retries, PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: rules}}, lastPod)
	}
	onDeadNode := func(kind string, ending *metav1.Time) func(*cluster) {
		return func(c *cluster) {
			ownedBy(kind)(c)
			dead, pod := sample.Node("dead"), sample.Pod("web-2", "dead", "1")
			dead.Status.Conditions, pod.Status.Conditions, pod.DeletionTimestamp, pod.OwnerReferences[0].Kind = nil, nil, ending, kind
			c.Nodes, c.Pods, c.Pools[0] = append(c.Nodes, dead), append(c.Pods, pod), sample.Pool("blue", "old", "dead")
			c.StatefulSets = []appsv1.StatefulSet{{ObjectMeta: c.ReplicaSets[0].ObjectMeta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2))}}}
		}
	}
	withoutNodes := func(c *cluster) {
		c.Nodes, c.Pods, c.Pools[0] = c.Nodes[1:], nil, sample.Pool("blue")
		c.Pools[0].Freeze, c.Pools[0].Restore = nil, []daytwo.Step{{Description: "lift the cap"}}
	}
	available := func(count int32) func(*cluster) {
		return func(c *cluster) {
			successor(c, "")
			c.ReplicaSets[0].Spec.MinReadySeconds, c.ReplicaSets[0].Status.AvailableReplicas = 30, count
		}
	}
	drained := func(record, reason string) func(*cluster) {
		return func(c *cluster) {
			c.Record = record
			c.Nodes[0].Spec.Unschedulable, c.Pods, *c.ReplicaSets[0].Spec.Replicas = true, nil, 1
			successor(c, reason)
		}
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
		"unread":              {func(c *cluster) { c.ReplicaSets, c.Unread = nil, map[string]string{"ReplicaSets": "denied"} }, waits, "could not be listed (denied)"},
		"a Job that advances": {ownedBy("Job"), goesOn, ""},
		"an operator's kind":  {ownedBy("StrimziPodSet"), waits, ""},
		"an operator's StatefulSet": {func(c *cluster) {
			had(c, "StatefulSet.apps.kruise.io/default/web")
			c.Pods[0].OwnerReferences[0].Kind, c.Pods[0].OwnerReferences[0].APIVersion = "StatefulSet", "apps.kruise.io/v1beta1"
		}, waits, "1 of the 2"},
		"a pod of a deleted Node": {func(c *cluster) { c.Pods = append(c.Pods, sample.Pod("web-2", "deleted", "1")) }, waits, "1 of the 2"},
		"the pool is gone":        {func(c *cluster) { c.Pools[0] = capiimport.Pool{Name: "blue", Gone: true} }, goesOn, ""},
		"a new release": {func(c *cluster) {
			had(c, "Deployment/default/web")
			successor(c, "")
			c.ReplicaSets[0].Name, c.ReplicaSets[0].Labels = "web-b", map[string]string{"pod-template-hash": "b"}
			for i, hash := range []string{"a", "b"} {
				c.Pods[i].OwnerReferences[0].Name, c.Pods[i].Labels["pod-template-hash"] = "web-"+hash, hash
			}
		}, goesOn, ""},
		"begun by the first release, and failing": {func(c *cluster) {
			c.Record = ""
			successor(c, "CrashLoopBackOff")
		}, "[WorkloadNotReady] []", "only Ready pod"},
		"drained by the first release, and down": {drained("", "Error"), waits, "0 of 1 pods Ready"},
		"drained by the first release, and well": {drained("", ""), goesOn, ""},
		"down, and never on an old Node":         {drained(`{"version":1,"pools":{"blue":{}}}`, "Error"), goesOn, ""},
		"resumed after the first release":        {drained(`{"version":1,"pools":{"blue":{"partial":true}}}`, "Error"), waits, "0 of 1 pods Ready"},
		"every drained Node has gone":            {withoutNodes, waits, "0 of the 2"},
		"and the pool too":                       {func(c *cluster) { withoutNodes(c); c.Pools[0] = capiimport.Pool{Name: "blue", Gone: true} }, waits, "remove the pool's entry from"},
		"or the record":                          {func(c *cluster) { withoutNodes(c); c.Record = "" }, waits, "no record of how many"},
		"the record of an earlier namesake":      {func(c *cluster) { c.Nodes[0].Annotations = nil }, goesOn, ""},
		"a newer record":                         {func(c *cluster) { c.Record = `{"version":2}` }, "[UnreadableRecord] []", "daytwo-migrations"},
		"a pod that cannot end":                  {onDeadNode("StatefulSet", &metav1.Time{}), waits, "web-2 is stuck in Terminating on dead, which is not Ready"},
		"one that is about to":                   {onDeadNode("StatefulSet", nil), waits, "kubectl taint node dead node.kubernetes.io/out-of-service"},
		"one that holds nothing up":              {onDeadNode("ReplicaSet", &metav1.Time{}), waits, "has not created it yet"},
		"drained by the first release, beside a failed Job": {func(c *cluster) {
			job(batchv1.JobSpec{}, batchv1.JobStatus{Conditions: []batchv1.JobCondition{{Type: "Failed", Status: "True"}}})(c)
			drained("", "")(c)
		}, goesOn, ""},
		"briefly Ready":                    {available(1), waits, "minReadySeconds of 30"},
		"Ready for long enough":            {available(2), goesOn, ""},
		"a Job without a successor":        {job(batchv1.JobSpec{}, batchv1.JobStatus{}), waits, "1 of the 2"},
		"a Job near its end":               {job(batchv1.JobSpec{}, lastPod), goesOn, ""},
		"a suspended Job":                  {job(batchv1.JobSpec{Suspend: new(true)}, batchv1.JobStatus{}), goesOn, ""},
		"a Job with one retry left":        {job(batchv1.JobSpec{}, batchv1.JobStatus{Succeeded: 4, Failed: 5}), goesOn, ""},
		"a Job with none left":             {job(batchv1.JobSpec{}, batchv1.JobStatus{Succeeded: 4, Failed: 6}), "[JobWouldFail] []", "backoffLimit of 6"},
		"an index without retries":         {job(batchv1.JobSpec{BackoffLimitPerIndex: new(int32(0))}, lastPod), "[JobWouldFail] []", "PerIndex of 0"},
		"a Job that ignores evictions":     {policy(0, onEviction("Ignore"), onExit("FailJob", "NotIn", 42)), goesOn, ""},
		"but not first":                    {policy(6, onExit("FailJob", "NotIn", 42), onEviction("Ignore")), "[JobWouldFail] []", "FailJob at index 0"},
		"or counts them first":             {policy(0, onExit("Count", "In", 137), onEviction("Ignore")), "[JobWouldFail] []", "backoffLimit of 0"},
		"a Job that ignores their codes":   {policy(0, onExit("Ignore", "In", 137, 143)), goesOn, ""},
		"a Job that fails on another code": {policy(6, onExit("FailJob", "In", 42)), goesOn, ""},
		"a Job that fails on an eviction":  {policy(6, onEviction("FailJob")), "[JobWouldFail] []", "podFailurePolicy"},
		"a failure that is not yet counted": {job(batchv1.JobSpec{}, batchv1.JobStatus{
			Succeeded: 4, Failed: 5, UncountedTerminatedPods: &batchv1.UncountedTerminatedPods{Failed: []types.UID{"last"}},
		}), "[JobWouldFail] []", ""},
		"a Job whose other indexes failed": {job(batchv1.JobSpec{}, batchv1.JobStatus{FailedIndexes: new("0,2-4")}), goesOn, ""},
		"a Job that met its success policy": {job(batchv1.JobSpec{}, batchv1.JobStatus{
			Conditions: []batchv1.JobCondition{{Type: "SuccessCriteriaMet", Status: "True"}},
		}), goesOn, ""},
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
			plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
			testkit.NoError(t, err)
			testkit.Equal(t, codes(plan.Plan), test.want)
			testkit.Contains(t, plan.String(), test.says)
		})
	}
}

func TestAMigrationUntilTheDrainIsNotDoneWhileAMovedWorkloadIsDown(t *testing.T) {
	for node, want := range map[string]string{"old": "[] [WorkloadNotReady]", "new": "[WorkloadNotReady] []"} {
		snapshot := smallCluster()
		begin(&snapshot, `"ready":{"ReplicaSet/default/web":2}`)
		snapshot.ReplicaSets = []appsv1.ReplicaSet{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2))},
		}}
		snapshot.Pods[0].Spec.NodeName = node // on the old one, a drain is left that can wait
		plan, err := planMigration(snapshot, capiimport.MigrationOptions{Until: capiimport.ActionDrain})
		testkit.NoError(t, err)
		testkit.Equal(t, codes(plan.Plan), want)
	}
}
