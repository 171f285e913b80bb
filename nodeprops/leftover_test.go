package nodeprops_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

func TestTaintsThatShouldHaveGone(t *testing.T) {
	const (
		etcd, masterTaint = "node-role.kubernetes.io/etcd:NoExecute", master + ":NoSchedule"
		uninitialized     = "node.cluster.x-k8s.io/uninitialized:NoSchedule"
		outOfService      = "node.kubernetes.io/out-of-service:NoExecute"
	)
	rancher := func(roles ...string) *world {
		w := bare(t).version("v1.30.5+rke2r1").withMachine("{}")
		w.machine().BootstrapKind, w.machine().Registration = "RKEBootstrap", nil
		for _, role := range roles {
			w.machine().Labels["rke.cattle.io/"+role+"-role"], w.node().Labels["node-role.kubernetes.io/"+role] = "true", "true"
		}
		return w
	}
	edited := func(w *world, change func(*world)) *world { change(w); return w }
	worker := func() *world { return edited(bare(t).withMachine("{}"), func(w *world) { w.machine().Labels = nil }) }
	readySince := func(d time.Duration) *world {
		return edited(bare(t), func(w *world) {
			w.node().Status.Conditions = []corev1.NodeCondition{{Type: "Ready", Status: "True", LastTransitionTime: metav1.NewTime(w.options.Now.Add(-d))}}
		})
	}
	noMachines := func(w *world) { w.Machines = nil }
	for name, c := range map[string]struct {
		*world
		says string
	}{
		"master on 1.26":          {marked(t).version("v1.26.4").taint(tainted, masterTaint), "since 1.25"},
		"master on 1.24":          {marked(t).version("v1.24.9").taint(tainted, masterTaint), ""},
		"master by a rule":        {marked(t).taint(tainted, masterTaint).rules(`[{name: a, taints: [{key: ` + master + `, effect: NoSchedule}]}]`), ""},
		"master on OpenShift":     {edited(marked(t).taint(tainted, masterTaint), func(w *world) { w.node().Labels["node.openshift.io/os_id"] = "rhcos" }), ""},
		"a kubeadm worker":        {worker().taint(tainted), "is a worker"},
		"etcd became a worker":    {rancher("etcd", "worker").taint(etcd), "kubectl taint node n " + etcd + "-"},
		"etcd only":               {rancher("etcd").taint(etcd, "example.com/hand:NoSchedule"), ""},
		"a role was taken away":   {rancher("etcd").taint(etcd, tainted), controlPlane},
		"no Machines to see":      {edited(rancher("control-plane", "worker").taint(tainted), noMachines), "worker role"},
		"the pool asks for it":    {edited(rancher("etcd", "worker").taint(etcd), func(w *world) { w.node().Annotations["rke2.io/node-args"] = `["--node-taint","` + etcd + `"]` }), ""},
		"no nodeRef":              {edited(worker().taint(uninitialized), func(w *world) { w.machine().NodeName = "" }), "no nodeRef"},
		"no provider ID":          {edited(bare(t).taint(uninitialized), func(w *world) { w.node().Spec.ProviderID = "" }), "no provider ID"},
		"unexplained":             {bare(t).taint(uninitialized), "Nothing that was read"},
		"just joined":             {edited(bare(t).taint(uninitialized), func(w *world) { w.options.Now = born.Add(time.Minute) }), ""},
		"no cloud controller":     {bare(t).taint("node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule"), "cloud controller manager"},
		"no CNI agent":            {bare(t).taint("node.cilium.io/agent-not-ready:NoExecute"), "Cilium"},
		"a Node that is down":     {bare(t).taint(uninitialized, outOfService, "node.kubernetes.io/unreachable:NoSchedule"), ""},
		"back in service":         {readySince(time.Hour).taint(outOfService), "once the Node is back"},
		"only just back":          {readySince(time.Minute).taint(outOfService, notReady), ""},
		"an abandoned scale-down": {bare(t).taint(fmt.Sprintf("ToBeDeletedByClusterAutoscaler=%d:NoSchedule", born.Unix())), "Cluster Autoscaler"},
		"a scale-down":            {bare(t).taint(fmt.Sprintf("ToBeDeletedByClusterAutoscaler=%d:NoSchedule", born.Add(24*time.Hour-20*time.Minute).Unix())), ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.t = t
			before := nodetest.Taints(c.node())
			plan := c.sync()
			testkit.Equal(t, nodetest.Taints(c.node()), before)
			if c.says == "" {
				testkit.Equal(t, codes(plan), "")
			} else {
				testkit.Equal(t, len(plan.Findings), 1)
				testkit.Contains(t, plan.String(), "warning  Taint", c.says)
			}
		})
	}
}
