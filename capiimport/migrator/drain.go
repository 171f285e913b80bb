package migrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
)

// nextRound returns the Nodes to drain now, each with only the pods that may go together.
// The first Node of a pool goes alone.
func (r *migration) nextRound(nodes []capiimport.OldNode) (round []capiimport.OldNode, _ error) {
	pool := nodes[0].Pool
	if r.first[pool] = cmp.Or(r.first[pool], nodes[0].Name); r.first[pool] == nodes[0].Name {
		nodes = nodes[:1]
	}
	nodes = nodes[:min(len(nodes), r.Concurrency)]
	var leaving []types.UID
	for _, node := range nodes {
		leaving = append(leaving, node.Pods...)
	}
	going := readiness.Round(r.latest.snapshot.Pods, leaving)
	for _, node := range nodes {
		// A pod whose template sets nodeName passes both taint and cordon, and so comes back.
		state := fmt.Sprintf("pods keep arriving on the cordoned Node, which now has %d to evict; look for a workload that sets spec.nodeName", len(node.Pods))
		if node.Pods = slices.DeleteFunc(slices.Clone(node.Pods), func(uid types.UID) bool { return !going[uid] }); len(node.Pods) == 0 {
			continue
		}
		if err := r.limit.Write(nodeStep(capiimport.ActionDrain, node), state); err != nil {
			return nil, err
		}
		round = append(round, node)
	}
	return round, nil
}

// shiftsLocalTraffic reports whether the next round may take a pod of a Service with the policy Local
// that has another outside the old Nodes. A load balancer uses that one only once its Node passes the health checks.
func (r *migration) shiftsLocalTraffic(op capiimport.MigrationOperation) bool {
	old, leaving, nodes := sets.New[string](), sets.New[types.UID](), r.latest.nodes(op)
	for _, node := range r.latest.plan.Nodes {
		old.Insert(node.Name)
	}
	for _, node := range nodes[:min(len(nodes), r.Concurrency)] {
		leaving.Insert(node.Pods...)
	}
	var going, moved []*corev1.Pod
	for i := range r.latest.snapshot.Pods {
		switch pod := &r.latest.snapshot.Pods[i]; {
		case !readiness.Ready(pod):
		case leaving.Has(pod.UID):
			going = append(going, pod)
		case !old.Has(pod.Spec.NodeName):
			moved = append(moved, pod)
		}
	}
	return slices.ContainsFunc(r.latest.snapshot.Services, func(service corev1.Service) bool {
		if service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal || len(service.Spec.Selector) == 0 {
			return false
		}
		selector := labels.SelectorFromSet(service.Spec.Selector)
		serves := func(pod *corev1.Pod) bool {
			return pod.Namespace == service.Namespace && selector.Matches(labels.Set(pod.Labels))
		}
		return slices.ContainsFunc(going, serves) && slices.ContainsFunc(moved, serves)
	})
}

// drainNodes evicts one round of pods. The next reading shows whether their successors work.
func (r *migration) drainNodes(ctx context.Context, op capiimport.MigrationOperation, nodes []capiimport.OldNode) error {
	nodes, err := r.nextRound(nodes)
	if err == nil {
		err = r.noteReadiness(ctx, op, nodes)
	}
	if err != nil {
		return err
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

// evict asks each of the round's pods to leave, and returns those that are
// still there.
func (m Migrator) evict(ctx context.Context, node capiimport.OldNode) (pending []string, err error) {
	live, err := m.Client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	dead := node.Dead || !readiness.NodeReady(live)
	pods, err := m.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
	if err != nil {
		return nil, err
	}
	var failure error
	for _, pod := range pods.Items {
		if !slices.Contains(node.Pods, pod.UID) {
			continue
		}
		name := "pod " + pod.Namespace + "/" + pod.Name
		var err error
		if pod.DeletionTimestamp == nil {
			// By its name alone, a StatefulSet's next pod could be hit.
			err = m.Client.PolicyV1().Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{
				ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
				DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
			})
		}
		switch {
		case apierrors.IsNotFound(err), err == nil && dead:
		case err == nil, apierrors.IsConflict(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			pending = append(pending, name+" to terminate")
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
