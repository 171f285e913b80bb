package keeper_test

import (
	"context"
	"log"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

var (
	mgr   ctrl.Manager
	rules *nodeprops.Rules
)

func ExampleReconciler() {
	err := keeper.Reconciler{Options: nodeprops.SyncOptions{Rules: rules}}.SetupWithManager(mgr)
	if err != nil {
		log.Fatal(err)
	}
}

// The rules come from a ConfigMap. Without RulesChanged, an edit counts within a minute.
func ExampleReconciler_rules() {
	err := keeper.Reconciler{Rules: func(ctx context.Context, _ client.ObjectKey) (*nodeprops.Rules, error) {
		var stored corev1.ConfigMap
		if err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: "infra", Name: "node-rules"}, &stored); err != nil {
			return nil, err
		}
		return nodeprops.DecodeRules(daytwo.File{Name: "rules.yaml", Data: []byte(stored.Data["rules.yaml"])})
	}}.SetupWithManager(mgr)
	if err != nil {
		log.Fatal(err)
	}
}

// A controller of your own. One request stands for the whole cluster.
func ExampleReconciler_Reconcile() {
	cluster := func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} }
	err := ctrl.NewControllerManagedBy(mgr).Named("nodes").
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(cluster), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Complete(&keeper.Reconciler{Client: mgr.GetClient(), Recorder: mgr.GetEventRecorder("nodes")})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleNewClusterCache() {
	ctx := context.Background()
	clusters, err := keeper.NewClusterCache(ctx, mgr)
	if err != nil {
		log.Fatal(err)
	}
	err = keeper.Reconciler{ClusterCache: clusters}.SetupWithManager(mgr)
	if err != nil {
		log.Fatal(err)
	}
}
