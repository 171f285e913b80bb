package patcher_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

func Example() {
	ctx := context.Background()
	c := fake.NewClientBuilder().WithObjects(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gpu-1"}}).Build()
	options := nodeprops.SyncOptions{Rules: &nodeprops.Rules{Rules: []nodeprops.Rule{
		{Name: "gpu", NodeNames: []string{"gpu-*"}, Labels: map[string]string{"pool": "gpu"}},
	}}}

	p := patcher.Patcher{Client: c, Progress: func(e daytwo.Event) { fmt.Println(e.Phase, e.Object) }}
	snapshot, err := p.Observe(ctx, options)
	if err != nil {
		panic(err)
	}
	plan, err := nodeprops.PlanSync(snapshot, options)
	if err != nil {
		panic(err)
	}
	fmt.Println(p.Apply(ctx, plan))
	// Output:
	// started Node/gpu-1
	// done Node/gpu-1
	// <nil>
}

// A reconciler that reads the objects itself. On a new cluster the ConfigMap of records does
// not exist yet: the empty object that Get leaves says that it was read, and is absent.
func Example_objectsInHand() {
	c := fake.NewClientBuilder().WithObjects(&corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: "cp-1", Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""},
	}}).Build()

	reconciler := reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		records, servers, nodes := &corev1.ConfigMap{}, &corev1.PodList{}, &corev1.NodeList{}
		key := client.ObjectKey{Namespace: nodeprops.RecordNamespace, Name: nodeprops.RecordConfigMap}
		if err := errors.Join(
			client.IgnoreNotFound(c.Get(ctx, key, records)),
			c.List(ctx, servers, client.InNamespace("kube-system"), client.MatchingLabels{"component": "kube-apiserver"}),
			c.List(ctx, nodes),
		); err != nil {
			return reconcile.Result{}, err
		}
		snapshot, err := nodeprops.NewSnapshot(records, servers, nodes)
		if err != nil {
			return reconcile.Result{}, err
		}
		plan, err := nodeprops.PlanSync(snapshot, nodeprops.SyncOptions{Now: time.Now()})
		if err != nil {
			return reconcile.Result{}, err
		}
		fmt.Println(len(plan.Records), "to record")
		return reconcile.Result{}, patcher.Patcher{Client: c}.Apply(ctx, plan)
	})
	for range 2 {
		if _, err := reconciler.Reconcile(context.Background(), reconcile.Request{}); err != nil {
			panic(err)
		}
	}
	// Output:
	// 1 to record
	// 0 to record
}
