// Command reconciler keeps a label and a taint on the Nodes named gpu-*.
package main

import (
	"context"
	"log"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

type reconciler struct{ nodes patcher.Patcher }

func (r reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	// Nobody reviews these plans, so leave out what is blocked and do the rest.
	options := nodeprops.SyncOptions{Owner: "gpu", SkipBlocked: true, Rules: &nodeprops.Rules{Rules: []nodeprops.Rule{{
		Name: "gpu", NodeNames: []string{"gpu-*"}, Labels: map[string]string{"example.com/pool": "gpu"},
		Taints: []nodeprops.RuleTaint{{Key: "example.com/gpu", Effect: corev1.TaintEffectNoSchedule}},
	}}}}
	snapshot, err := r.nodes.Observe(ctx, options)
	if err != nil {
		return ctrl.Result{}, err
	}
	plan, err := nodeprops.PlanSync(snapshot, options)
	if err != nil {
		return ctrl.Result{}, err
	}
	for _, f := range plan.Findings {
		ctrl.LoggerFrom(ctx).Info(f.Message, "code", f.Code, "object", f.Object, "fix", f.Fix)
	}
	if err := r.nodes.Apply(ctx, plan); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: time.Minute}, nil // the watch does not see taints
}

func main() {
	ctrl.SetLogger(funcr.New(func(_, line string) { log.Print(line) }, funcr.Options{}))
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	// A plan is for the whole cluster, so every Node maps to the same request.
	cluster := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	err = ctrl.NewControllerManagedBy(mgr).Named("gpu-nodes").
		Watches(&corev1.Node{}, cluster, builder.OnlyMetadata, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Complete(reconciler{patcher.Patcher{Client: mgr.GetClient()}})
	if err == nil {
		err = mgr.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}
