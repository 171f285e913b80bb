package migrator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func clientset(t *testing.T, server *kubetest.Server, wrap faults.Wrap) kubernetes.Interface {
	config := rest.CopyConfig(server.Config)
	config.Wrap(wrap)
	c, err := kubernetes.NewForConfig(config)
	testkit.NoError(t, err)
	return c
}

// liveWorld empties the server and puts a world on it.
func liveWorld(t *testing.T, server *kubetest.Server, podsByNode ...int) *world {
	admin := clientset(t, server, nil)
	testkit.NoError(t, admin.CoreV1().Pods("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	testkit.NoError(t, admin.CoreV1().Nodes().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	testkit.NoError(t, client.IgnoreNotFound(admin.CoreV1().ConfigMaps("kube-system").Delete(t.Context(), "daytwo-migrations", metav1.DeleteOptions{})))
	return newWorld(t, admin, podsByNode...)
}

func TestFaultsAndBudgetsOnARealServer(t *testing.T) {
	t.Parallel()
	server := kubetest.Start(t, kubetest.Options{
		Controllers: []string{"disruption"},
		CRDs:        []*apiextensionsv1.CustomResourceDefinition{kubetest.LooseCRD(gatewayVersion, "StaticGatewayConfiguration")},
	})
	t.Run("migration", func(t *testing.T) { sweep(t, server, false) })
	t.Run("abort", func(t *testing.T) { sweep(t, server, true) })
	t.Run("a namesake", func(t *testing.T) { spareANamesake(t, server) })
	t.Run("gateways", func(t *testing.T) { readGateways(t, server) })
	t.Run("a budget paces the drain", func(t *testing.T) { drainUnderABudget(t, server) })
	t.Run("real workloads", func(t *testing.T) { moveRealWorkloads(t, server) })
}

func drainUnderABudget(t *testing.T, server *kubetest.Server) {
	w, other := liveWorld(t, server, 1), sample.Pod("old-0-1", "old-0", "100m")
	other.OwnerReferences[0].Name = "other" // so that only the budget holds it back
	w.addPod(t, other)
	budgets := w.admin.PolicyV1().PodDisruptionBudgets("default")
	_, err := budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
		},
	}, metav1.CreateOptions{})
	testkit.NoError(t, err)
	kubetest.Eventually(t, func() error {
		if budget, err := budgets.Get(t.Context(), "web", metav1.GetOptions{}); err != nil || budget.Status.DisruptionsAllowed != 1 {
			return fmt.Errorf("the budget is not computed: %w", err)
		}
		return nil
	})

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = w.migrate(ctx, w.admin, capiimport.MigrationOptions{}, func(e daytwo.Event) {
		if strings.Contains(e.Message, "Cannot evict") {
			cancel()
		}
	})
	testkit.Contains(t, testkit.ErrorAs[*daytwo.WaitError](t, err).Error(), "old-0-1: Cannot evict pod")
	testkit.Equal(t, w.machines, []string{"old-0"})

	w.addPod(t, sample.Pod("replacement", "new", "100m"))
	allow := []daytwo.Allowance{{Code: capiimport.CodeBudgetForbids}} // its status may not count the replacement yet
	testkit.NoError(t, w.migrate(t.Context(), w.admin, capiimport.MigrationOptions{Allow: allow}, nil))
	testkit.Equal(t, w.state(t), migrated)
}

func sweep(t *testing.T, server *kubetest.Server, abort bool) {
	faults.Sweep(t, func(t *testing.T) faults.World[string] {
		w := liveWorld(t, server, 1)
		if abort {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := w.migrate(ctx, w.admin, capiimport.MigrationOptions{}, once(daytwo.Done, capiimport.ActionCordon, cancel))
			testkit.ErrorIs(t, err, context.Canceled)
		}
		plan, err := w.plan(t.Context(), w.admin, capiimport.MigrationOptions{Abort: abort})
		testkit.NoError(t, err)
		nodes := w.admin.CoreV1().Nodes()
		// No controller runs here, and a run that may not list ReplicaSets waits for the successor.
		replace := once(daytwo.Done, capiimport.ActionDrain, func() { w.addPod(t, sample.Pod("successor", "new", "100m")) })
		return faults.World[string]{
			Slow: true,
			Run: func(ctx context.Context, wrap faults.Wrap) error {
				return w.migrator(clientset(t, server, wrap), replace).Apply(ctx, plan)
			},
			State: func() string { return strings.ReplaceAll(w.state(t), "{meddled  PreferNoSchedule <nil>} ", "") },
			// A patch of ours replaces the whole list of taints.
			Meddle: func(faults.Request) func() error {
				const patch = `[{"op": "add", "path": "/spec/taints/0", "value": {"key": "meddled", "effect": "PreferNoSchedule"}}]`
				_, failure := nodes.Patch(t.Context(), "old-0", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
				if apierrors.IsNotFound(failure) { // the record goes after the Node
					return nil
				}
				return func() error {
					node, err := nodes.Get(t.Context(), "old-0", metav1.GetOptions{})
					if err == nil && node.Spec.Taints[0].Key != "meddled" {
						return fmt.Errorf("the taints are %v", node.Spec.Taints)
					}
					return errors.Join(failure, client.IgnoreNotFound(err))
				}
			},
		}
	})
}
