package patcher_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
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

func TestWithClusterAPI(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{Flags: restricted(), CRDPaths: nodetest.CRDs(t)})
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

func TestFaultsInApply(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{CRDPaths: nodetest.CRDs(t)})
	c := server.Client
	for name, withMachines := range map[string]bool{"ConfigMap": false, "Machines": true} {
		t.Run(name, func(t *testing.T) {
			faults.Sweep(t, func(t *testing.T) faults.World[[]string] {
				failed := nodetest.Bare("cp-3")
				failed.Annotations[nodetest.CRISocket] = "unix:///cri.sock"
				reset(t, c, nodetest.Marked("cp-1"), nodetest.Bare("cp-2"), failed)
				if resetMachines(t, c); withMachines {
					kubetest.Create(t, c, nodetest.Machine(t, "prod", "cp-1"), nodetest.Machine(t, "prod", "cp-2"),
						nodetest.Machine(t, "prod", "cp-3"))
				}
				testkit.NoError(t, run(t.Context(), patcher.Patcher{Client: c}, nodeprops.SyncOptions{}))
				testkit.NoError(t, c.Delete(t.Context(), nodetest.Bare("cp-1")))
				testkit.NoError(t, c.Create(t.Context(), nodetest.Bare("cp-1")))
				options := tainting("NoSchedule", "ours")
				options.Confirm, options.Remediate, options.Now = []string{"cp-2"}, true, time.Now().Add(time.Hour)
				return faults.World[[]string]{
					Run: func(ctx context.Context, wrap faults.Wrap) error {
						return run(ctx, patcher.Patcher{Client: server.Through(t, wrap), Concurrency: 1}, options)
					},
					State: func() []string { return state(t, c) },
				}
			})
		})
	}
}

// state sums up Nodes, Machines and records, with each Node's name for its UID.
func state(t *testing.T, c client.Client) (lines []string) {
	snapshot, err := patcher.Patcher{Client: c}.Observe(t.Context(), nodeprops.SyncOptions{})
	testkit.NoError(t, err)
	stored := fmt.Sprint(snapshot.Records.Data)
	for _, machine := range snapshot.Machines {
		stored += fmt.Sprint(machine.Annotations)
	}
	for _, node := range snapshot.Nodes {
		lines = append(lines, fmt.Sprint(node.Labels, node.Annotations, node.Spec.Taints))
		stored = strings.ReplaceAll(stored, string(node.UID), node.Name)
	}
	return append(lines, stored)
}
