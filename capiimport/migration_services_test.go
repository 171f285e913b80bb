package capiimport_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestWhatPodsDependOnStillWorksOnTheNewNodes(t *testing.T) {
	type changes = []func(*cluster)
	service := func(policy corev1.ServiceExternalTrafficPolicy) func(*cluster) {
		return func(c *cluster) {
			c.Services = []corev1.Service{{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
				Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: policy, Selector: c.Pods[0].Labels},
			}}
		}
	}
	internal := func(c *cluster) { service("")(c); c.Services[0].Spec.Type = corev1.ServiceTypeClusterIP }
	daemon := func(c *cluster) { c.Pods[0].OwnerReferences[0].Kind = "DaemonSet" }
	onNew := func(c *cluster) { c.Pods = append(c.Pods, sample.Pod("web-2", "new", "1")) }
	nodeLocal := func(c *cluster) {
		internal(c)
		c.Services[0].Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
		daemon(c)
		onNew(c)
		client := sample.Pod("client", "old", "1")
		client.Labels = nil
		c.Pods = append(c.Pods, client)
	}
	unserved := func(taints ...corev1.Taint) func(*cluster) {
		return func(c *cluster) { c.Nodes = append(c.Nodes, sample.Node("other")); c.Nodes[2].Spec.Taints = taints }
	}
	onExcluded := func(c *cluster) {
		node := sample.Node("excluded")
		node.Labels[corev1.LabelNodeExcludeBalancers] = ""
		c.Nodes, c.Pods = append(c.Nodes, node), append(c.Pods, sample.Pod("web-2", node.Name, "1"))
	}
	unread := func(list string) func(*cluster) {
		return func(c *cluster) { c.Unread = map[string]string{list: "denied"} }
	}
	ebs := func(c *cluster) {
		withVolumeIn("a")(c)
		c.Volumes[0].Name, c.Volumes[0].Spec.CSI = "pv-1", &corev1.CSIPersistentVolumeSource{Driver: "ebs.csi.aws.com"}
	}
	inTree := func(c *cluster) {
		c.Volumes[0].Spec.CSI, c.Volumes[0].Spec.AWSElasticBlockStore = nil, &corev1.AWSElasticBlockStoreVolumeSource{}
	}
	runs := func(node, driver string) func(*cluster) {
		return func(c *cluster) {
			if node == "auto" {
				c.Nodes = append(c.Nodes, sample.Node(node))
			}
			c.CSINodes = append(c.CSINodes, storagev1.CSINode{
				ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver}}},
			})
		}
	}
	gateway := func(pool string) func(*cluster) {
		return func(c *cluster) {
			c.Pools[0].Gateway, c.StaticGatewayConfigurations = true, []capiimport.EgressGateway{{Namespace: "shop", Name: "out", Pool: pool}}
		}
	}
	const classic, auto = "ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com"
	for name, test := range map[string]struct {
		changes    changes
		want, says string
	}{
		"a load balancer":              {changes{service("Cluster")}, "[] []", "take old out of the load balancers"},
		"pods that do not move":        {changes{service("Cluster"), daemon}, "[NoLoadBalancerTarget] []", "Service/default/web"},
		"pods on new Nodes too":        {changes{service("Cluster"), daemon, onNew}, "[] []", ""},
		"pods behind another target":   {changes{service("Cluster"), daemon, onExcluded}, "[] []", ""},
		"local pods on no target":      {changes{service("Local"), daemon, onExcluded}, "[NoLoadBalancerTarget] []", ""},
		"local pods that move":         {changes{service("Local")}, "[] []", ""},
		"local pods that do not":       {changes{service("Local"), daemon}, "[NoLoadBalancerTarget] []", "Service/default/web"},
		"local pods on new Nodes too":  {changes{service("Local"), daemon, onNew}, "[] []", ""},
		"a node-local Service":         {changes{nodeLocal}, "[] []", "internalTrafficPolicy"},
		"a Node without its pod":       {changes{nodeLocal, unserved()}, "[ServiceUnserved] []", "the new Node other"},
		"one that no client takes":     {changes{nodeLocal, unserved(corev1.Taint{Key: "gpu", Effect: "NoSchedule"})}, "[] []", ""},
		"a cluster IP":                 {changes{internal}, "[] []", ""},
		"its pods do not move":         {changes{internal, daemon}, "[ServiceUnserved] []", "DaemonSet/default/web"},
		"it has one on a new Node too": {changes{internal, daemon, onNew}, "[] []", ""},
		"which is not Ready":           {changes{internal, daemon, onNew, func(c *cluster) { c.Pods[1].Status.Conditions = nil; c.Pods[1].OwnerReferences[0].Kind = "DaemonSet" }}, "[ServiceUnserved] []", ""},
		"it has no pods":               {changes{internal, func(c *cluster) { c.Pods = nil }}, "[] []", ""},
		"old Nodes that are no targets": {
			changes{service("Cluster"), daemon, func(c *cluster) { c.Nodes[0].Labels[corev1.LabelNodeExcludeBalancers] = "" }}, "[ServiceUnserved] []", "",
		},
		"excluded new Nodes": {
			changes{service("Cluster"), func(c *cluster) { c.Nodes[1].Labels[corev1.LabelNodeExcludeBalancers] = "" }}, "[NoLoadBalancerTarget] []", "",
		},
		"unread Services":        {changes{unread("Services")}, "[InputUnknown] []", "out of the load balancers"},
		"another zone":           {changes{ebs, func(c *cluster) { c.Nodes[1].Labels["zone"] = "b" }}, "[VolumeUnreachable] []", "pv-1 (claim data) ties its pod web-1 to the zone a."},
		"a full zone":            {changes{ebs, onNew, func(c *cluster) { c.Pods[1] = sample.Pod("big", "new", "3") }}, "[NoCapacity] []", "to the zone a."},
		"the same driver":        {changes{ebs, runs("new", classic)}, "[] []", ""},
		"another driver":         {changes{ebs, runs("new", auto)}, "[VolumeUnreachable] []", classic},
		"a migrated volume":      {changes{ebs, inTree, runs("old", classic), runs("new", auto)}, "[VolumeUnreachable] []", classic},
		"some lack the driver":   {changes{ebs, runs("new", classic), runs("auto", auto)}, "[] [VolumeDriverMissing]", "such as auto"},
		"unread drivers":         {changes{ebs, unread("CSINodes")}, "[InputUnknown] []", "denied"},
		"unread, and not needed": {changes{unread("CSINodes")}, "[] []", ""},
		"a gateway in use":       {changes{gateway("blue")}, "[GatewayInUse] []", "shop/out"},
		"an idle gateway":        {changes{gateway("green")}, "[] []", ""},
		"unread gateways":        {changes{gateway("green"), unread("StaticGatewayConfigurations")}, "[InputUnknown] []", ""},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := smallCluster()
			for _, change := range test.changes {
				change(&snapshot)
			}
			plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
			testkit.NoError(t, err)
			testkit.Equal(t, codes(plan.Plan), test.want)
			testkit.Contains(t, plan.String(), test.says)
		})
	}
}
