package migrator

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/trim"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
)

// Migrator carries migrations out.
type Migrator struct {
	// Client is the migrated cluster's.
	Client kubernetes.Interface
	Pools  Pools
	// Concurrency is how many Nodes are drained at once, after the first of each pool. The default is 1.
	Concurrency int
	// PollInterval is 5 seconds by default.
	PollInterval time.Duration
	// ScanWait is the time between tainting and cordoning, in which the cluster
	// autoscaler must scan once. The default is 20 seconds, twice its interval.
	ScanWait time.Duration
	// DeregisterWait is the time that load balancers get to drop the old Nodes before
	// a machine is removed, and to find a moved pod of a Service whose external traffic
	// policy is Local. By default the first is six minutes, which covers the 300 seconds
	// for which AWS lets connections drain, and the second is one.
	DeregisterWait time.Duration
	Progress       daytwo.Progress
}

// cluster says which of the API server's errors pass. A credential plugin is run
// again after a 401.
var cluster = apply.Service{Exceptions: []apply.Exception{{Status: http.StatusUnauthorized, Tries: 2}}}

func (m Migrator) waiter() apply.Waiter {
	return apply.Waiter{Service: cluster, Interval: m.PollInterval, Progress: m.Progress}
}

// Observe reads the named pools and the cluster.
func (m Migrator) Observe(ctx context.Context, pools ...string) (s capiimport.MigrationSnapshot, err error) {
	if m.Client == nil || m.Pools == nil {
		return s, input.Errorf("the Migrator needs a Client and Pools")
	}
	// Pools come first and pods last, so that each machine's Node and each Node's
	// pods are at least as fresh as it is.
	if s.Pools, err = m.Pools.Observe(ctx, pools...); err != nil {
		return s, err
	}
	core := m.Client.CoreV1()
	if s.Nodes, err = list[corev1.Node](ctx, core.Nodes().List); err != nil {
		return s, err
	}
	if s.Volumes, err = list[corev1.PersistentVolume](ctx, core.PersistentVolumes().List); err != nil {
		return s, err
	}
	if s.Budgets, err = list[policyv1.PodDisruptionBudget](ctx, m.Client.PolicyV1().PodDisruptionBudgets("").List); err != nil {
		return s, err
	}
	apps := m.Client.AppsV1()
	if err := cmp.Or(
		optional(ctx, &s, "ReplicaSets", &s.ReplicaSets, apps.ReplicaSets("").List, trim.ReplicaSet),
		optional(ctx, &s, "StatefulSets", &s.StatefulSets, apps.StatefulSets("").List, trim.StatefulSet),
		optional(ctx, &s, "Jobs", &s.Jobs, m.Client.BatchV1().Jobs("").List, trim.Job),
		optional(ctx, &s, "Services", &s.Services, core.Services("").List, trim.Service),
		optional(ctx, &s, "CSINodes", &s.CSINodes, m.Client.StorageV1().CSINodes().List, trim.CSINode),
		m.readGateways(ctx, &s),
		m.readRecord(ctx, &s),
	); err != nil {
		return s, err
	}
	s.Pods, err = list[corev1.Pod](ctx, core.Pods("").List)
	for i := range s.Pods {
		trim.Pod(&s.Pods[i])
	}
	return s, err
}

// optional reads a list, less what may hold secrets. If that is denied, the planner judges what it means.
func optional[Item any, List runtime.Object](ctx context.Context, s *capiimport.MigrationSnapshot, name string, into *[]Item,
	page func(context.Context, metav1.ListOptions) (List, error), slim func(*Item),
) (err error) {
	*into, err = list[Item](ctx, page)
	for i := range *into {
		slim(&(*into)[i])
	}
	return noteDenial(s, name, err)
}

func noteDenial(s *capiimport.MigrationSnapshot, name string, err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	if s.Unread == nil {
		s.Unread = map[string]string{}
	}
	s.Unread[name] = err.Error()
	return nil
}

// list reads every page.
func list[Item any, List runtime.Object](
	ctx context.Context, page func(context.Context, metav1.ListOptions) (List, error),
) ([]Item, error) {
	items := []Item{} // nil would mean unknown
	all, _, err := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return page(ctx, o)
	}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list %T: %w", *new(Item), err)
	}
	err = meta.EachListItem(all, func(item runtime.Object) error {
		items = append(items, *any(item).(*Item))
		return nil
	})
	return items, err
}
