package migrator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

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
	return newWorld(t, admin, podsByNode...)
}

func TestARealBudgetPacesTheDrain(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{Controllers: []string{"disruption"}})
	w := liveWorld(t, server, 2)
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
	err = w.migrate(ctx, w.admin, capiimport.MigrationOptions{}, once(daytwo.Waiting, capiimport.ActionDrain, cancel))
	if wait, ok := errors.AsType[*daytwo.WaitError](err); !ok || !strings.Contains(wait.Error(), "old-0-1: Cannot evict pod") {
		t.Fatalf("got %v, want a wait that names the pod that its budget holds", err)
	}
	testkit.Equal(t, w.machines, []string{"old-0"})

	w.addPod(t, sample.Pod("replacement", "new", "100m"))
	allow := []daytwo.Allowance{{Code: capiimport.CodeBudgetForbids}} // its status may not count the replacement yet
	testkit.NoError(t, w.migrate(t.Context(), w.admin, capiimport.MigrationOptions{Allow: allow}, nil))
	testkit.Equal(t, w.state(t), migrated)
}

func TestFaults(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{})
	for name, abort := range map[string]bool{"migration": false, "abort": true} {
		t.Run(name, func(t *testing.T) {
			faults.Sweep(t, func(t *testing.T) faults.World[string] {
				w := liveWorld(t, server, 1)
				if abort {
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					err := w.migrate(ctx, w.admin, capiimport.MigrationOptions{}, once(daytwo.Done, capiimport.ActionCordon, cancel))
					testkit.ErrorIs(t, err, context.Canceled)
				}
				return faults.World[string]{
					Run: func(ctx context.Context, wrap faults.Wrap) error {
						return w.migrate(ctx, clientset(t, server, wrap), capiimport.MigrationOptions{Abort: abort}, nil)
					},
					State: func() string { return w.state(t) },
				}
			})
		})
	}
}
