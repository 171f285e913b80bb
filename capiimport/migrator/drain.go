package migrator

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/capiimport"
)

func (r *migration) drainNodes(ctx context.Context, nodes []capiimport.OldNode) error {
	// A pod whose template sets nodeName passes both taint and cordon, and so comes
	// back after each drain.
	for _, node := range nodes {
		const state = "pods keep arriving on the cordoned Node; look for a workload that sets spec.nodeName"
		if err := r.limit.Write(nodeStep(capiimport.ActionDrain, node), state); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error {
			return r.waiter().Wait(ctx, nodeStep(capiimport.ActionDrain, node), func(ctx context.Context) ([]string, error) {
				pending, err := r.evict(ctx, node)
				// The API also answers 500, for good, when a second budget has come to select a pod.
				if apierrors.IsInternalError(err) {
					if now, _ := r.read(ctx); now.plan.Has(capiimport.CodeBudgetsOverlap) {
						return nil, now.plan.Err()
					}
				}
				return pending, err
			})
		})
	}
	return group.Wait()
}

// evict asks each pod that the plan judged to leave, and returns those that are
// still there. The library's own loop is not used: it sleeps through
// cancellation, and falls back to deleting pods past their budgets.
func (m Migrator) evict(ctx context.Context, node capiimport.OldNode) (pending []string, err error) {
	live, err := m.Client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	dead := node.Dead || !slices.ContainsFunc(live.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	pods, err := m.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
	if err != nil {
		return nil, err
	}
	helper := drain.Helper{Ctx: ctx, Client: m.Client, GracePeriodSeconds: -1} // each pod's own
	var failure error
	for _, pod := range pods.Items {
		if !slices.Contains(node.Pods, pod.UID) {
			continue
		}
		name := "pod " + pod.Namespace + "/" + pod.Name
		var err error
		if pod.DeletionTimestamp == nil {
			err = helper.EvictPod(pod, policyv1.SchemeGroupVersion)
		}
		switch {
		case apierrors.IsNotFound(err), err == nil && dead:
		case err == nil, apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			pending = append(pending, name+" to end")
		case apierrors.IsTooManyRequests(err): // a budget, which the message names
			pending = append(pending, name+": "+err.Error())
		case cluster.Passes(err): // the other pods need not wait for this one
			failure = fmt.Errorf("evict %s: %w", name, err)
		default:
			return nil, fmt.Errorf("evict %s: %w", name, err)
		}
	}
	return pending, failure
}
