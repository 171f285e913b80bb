package capiimport_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestDataOnAnOldMachineIsNotLostUnasked(t *testing.T) {
	mount := func(c *cluster, readOnly bool) {
		c.Pods[0].Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{ReadOnly: readOnly}}
	}
	hostPath := func(path string, readOnly bool) func(*cluster) {
		return func(c *cluster) {
			c.Pods[0].Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}}}
			mount(c, readOnly)
		}
	}
	unusedOn := func(node int) func(*cluster) {
		return func(c *cluster) {
			withVolumeIn("here")(c)
			c.Pods[0].Spec.Volumes, c.Volumes[0].Spec.Local, c.Nodes[node].Labels["zone"] = nil, &corev1.LocalVolumeSource{}, "here"
		}
	}
	csiOn := func(node int, value string) func(*cluster) {
		return func(c *cluster) {
			withVolumeIn(value)(c)
			c.Pods[0].Spec.Volumes, c.Volumes[0].Spec.CSI, c.Nodes[node].Labels["zone"] = nil, &corev1.CSIPersistentVolumeSource{}, value
		}
	}
	for name, test := range map[string]struct {
		change func(*cluster)
		want   string
	}{
		"a hostPath":                {hostPath("/data", false), "[LocalData] []"},
		"one that is read":          {hostPath("/etc/ssl", true), "[] []"},
		"a socket":                  {hostPath("/run/containerd/containerd.sock", false), "[] []"},
		"an unused local disk":      {unusedOn(0), "[LocalData] []"},
		"one on a new Node":         {unusedOn(1), "[] []"},
		"a CSI driver's local disk": {csiOn(0, "old"), "[LocalData] []"},
		"its disk on a new Node":    {csiOn(1, "new"), "[] []"},
		"a disk of the old zone":    {csiOn(0, "b"), "[] []"},
		"a claim of a hostPath": {func(c *cluster) {
			withVolumeIn("")(c)
			mount(c, false)
			c.Volumes[0].Spec.NodeAffinity, c.Volumes[0].Spec.HostPath = nil, &corev1.HostPathVolumeSource{Path: "/data"}
		}, "[LocalData] []"},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := smallCluster()
			test.change(&snapshot)
			plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
			testkit.NoError(t, err)
			testkit.Equal(t, codes(plan.Plan), test.want)
		})
	}
}

// Having its Node deleted would rid a kubelet of every taint.
func TestAKubeletCannotJoinAMigrationByItsAnnotation(t *testing.T) {
	snapshot := smallCluster()
	snapshot.Nodes[1].Annotations = map[string]string{"daytwo.io/migration": `{"version":1,"pool":"blue"}`}
	plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, len(plan.Nodes), 1)
	testkit.Equal(t, plan.Nodes[0].Name, "old")
}

func TestUnreadJobsBlockOnlyIfOneIsEvicted(t *testing.T) {
	for kind, want := range map[string]string{"Job": "[InputUnknown] []", "ReplicaSet": "[] []"} {
		snapshot := smallCluster()
		snapshot.Unread, snapshot.Pods[0].OwnerReferences[0].Kind = map[string]string{"Jobs": "denied"}, kind
		plan, err := planMigration(snapshot, capiimport.MigrationOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, codes(plan.Plan), want)
	}
}
