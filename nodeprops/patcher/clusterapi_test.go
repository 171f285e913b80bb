package patcher_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

func resetMachines(t *testing.T, c client.Client, objects ...*unstructured.Unstructured) {
	for _, kind := range []client.Object{nodetest.Machine(t, "c", "m"), nodetest.Config(t, "m", "{}")} {
		testkit.NoError(t, c.DeleteAllOf(t.Context(), kind, client.InNamespace("default")))
	}
	kubetest.Create(t, c, objects...)
}

func machineAnnotations(t *testing.T, c client.Client, name string) map[string]string {
	machine := nodetest.Machine(t, "prod", name)
	testkit.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(machine), machine))
	return machine.GetAnnotations()
}

func withClusterAPI(t *testing.T, server *kubetest.Server) {
	c, p := server.Client, patcher.Patcher{Client: server.Client}

	t.Run("an empty list of taints survives the real CRD", func(t *testing.T) {
		untainted := nodetest.Marked("cp-1")
		untainted.Spec.Taints = nil
		reset(t, c, untainted)
		resetMachines(t, c, nodetest.Machine(t, "prod", "cp-1"), nodetest.Config(t, "cp-1", "{taints: []}"))
		testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{}))
		reset(t, c)
		testkit.NoError(t, kubelet(t, server, "cp-1").Create(t.Context(), nodetest.Bare("cp-1")))
		testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{}))
		node := getNode(t, c, "cp-1")
		testkit.Equal(t, nodetest.Labels(node), []string{nodetest.ControlPlane, nodetest.Exclude})
		testkit.Equal(t, nodetest.Taints(node), []string{nodetest.NotReadyTaint})
	})

	t.Run("a join that is watched and never ends is remediated", func(t *testing.T) {
		resetMachines(t, c, nodetest.Machine(t, "prod", "cp-2"))
		reset(t, c, nodetest.Bare("cp-2"))
		options := nodeprops.SyncOptions{Remediate: true, Now: time.Now()}
		testkit.NoError(t, run(t.Context(), p, options))
		testkit.Equal(t, slices.Sorted(maps.Keys(machineAnnotations(t, c, "cp-2"))), []string{nodeprops.RecordAnnotation})
		options.Now = options.Now.Add(time.Hour)
		testkit.NoError(t, run(t.Context(), p, options))
		testkit.Equal(t, slices.Sorted(maps.Keys(machineAnnotations(t, c, "cp-2"))),
			[]string{kube.RemediateAnnotation, nodeprops.RecordAnnotation})
		testkit.Equal(t, nodetest.Labels(getNode(t, c, "cp-2")), nil)
	})

	t.Run("what cannot be read is unknown", func(t *testing.T) {
		kubetest.Create(t, c, nodetest.Object(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r},
  rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]}`),
			nodetest.Object(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: r},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: r}, subjects: [{kind: User, name: reader}]}`))
		reset(t, c, nodetest.Bare("n"))
		reader := patcher.Patcher{Client: server.AddUser(t, "reader").Client}
		kubetest.Eventually(t, func() error { return reader.Client.List(t.Context(), &corev1.NodeList{}) })
		text := planFor(t, reader, tainting("NoExecute", "drain")).String()
		for _, want := range []string{"Could not read Machines", "Could not read the records", "pods are unknown"} {
			testkit.Contains(t, text, want)
		}
	})
}
