// Package keeper runs package nodeprops continually, in a controller manager.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

// Reconciler keeps the Nodes of the manager's own cluster or, given a
// ClusterCache, those of all its workload clusters. What would block a plan is
// left out and reported as an Event, and the rest goes ahead.
type Reconciler struct {
	// Options apply to every pass over a cluster. Confirm must be empty, since a
	// standing confirmation would also mark a later, failed join.
	Options nodeprops.SyncOptions
	// ClusterCache reaches workload clusters. See [NewClusterCache].
	ClusterCache clustercache.ClusterCache
	// Concurrency is how many clusters are worked on at once. The default is 8.
	Concurrency int
	// Metrics defaults to controller-runtime's registry.
	Metrics prometheus.Registerer
}

const name = "daytwo-nodeprops"

// keeper is a running Reconciler. A request names a Cluster, or ownCluster.
type keeper struct {
	options    nodeprops.SyncOptions
	controller controller.Controller
	management managementClient
	reporter   *reporter
	// connect returns the way to a cluster's Nodes, and the Cluster if there is one.
	connect func(context.Context, ctrl.Request) (nodes client.Client, cluster client.Object, err error)
}

// SetupWithManager adds the reconciler to a manager.
func (r Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	if len(r.Options.Confirm) > 0 {
		return input.Errorf("the keeper takes no confirmations; confirm a Node in a single run")
	}
	if r.ClusterCache != nil && r.Options.Cluster != "" {
		return input.Errorf("a ClusterCache serves every Cluster; narrow it with its ClusterFilter")
	}
	if _, err := nodeprops.PlanSync(nodeprops.Snapshot{}, r.Options); err != nil {
		return err
	}
	k := &keeper{options: r.Options}
	k.options.SkipBlocked = true
	var err error
	if k.reporter, err = newReporter(mgr.GetEventRecorder(name), r.Metrics); err != nil {
		return err
	}
	if r.Concurrency <= 0 {
		r.Concurrency = 8
	}
	options := controller.Options{Reconciler: k, MaxConcurrentReconciles: r.Concurrency}
	if r.ClusterCache == nil {
		// The name differs so that one manager can run both kinds.
		if k.controller, err = controller.New(name, mgr, options); err != nil {
			return err
		}
		return k.watchOwnCluster(mgr)
	}
	if k.controller, err = controller.New(name+"-workloads", mgr, options); err != nil {
		return err
	}
	return k.watchWorkloads(mgr, r.ClusterCache)
}

var errClusterGone = errors.New("the Cluster is gone")

// Reconcile makes one pass over a whole cluster, so that the cap on Nodes and
// the matching of Machines mean what they do in a single run.
func (k *keeper) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	nodes, cluster, err := k.connect(ctx, request)
	switch {
	case errors.Is(err, errClusterGone):
		k.reporter.forget(request)
		return ctrl.Result{}, nil
	case errors.Is(err, clustercache.ErrClusterNotConnected):
		return ctrl.Result{}, nil // connecting brings a new request
	case err != nil:
		return ctrl.Result{}, fmt.Errorf("connecting: %w", err)
	}
	options := k.options
	if options.Now = time.Now(); cluster != nil {
		options.Cluster = request.String()
	}
	p := patcher.Patcher{Client: nodes, Management: k.management.orNil()}
	on := subjects{cluster, sync.OnceValue(func() map[string]string { return nodeNames(ctx, nodes) })}
	p.Progress = func(e daytwo.Event) { k.reporter.progress(ctx, request, on, e) }
	pass, cancel := context.WithTimeout(ctx, longestPass)
	defer cancel()
	plan, err := p.Sync(pass, options)
	if plan.Findings != nil {
		k.reporter.warn(on, namePods(pass, p, options, k.reporter.track(request, plan.Findings)))
	}
	if errors.Is(err, daytwo.ErrPlanChanged) { // nobody has reviewed it, so the next plan is as good
		return ctrl.Result{RequeueAfter: time.Second}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	// Time alone turns a join into a failed one. Otherwise a pass now and then
	// notices what is not watched, such as deleted records.
	if slices.ContainsFunc(plan.Judgements, func(j nodeprops.Judgement) bool { return j.Verdict == nodeprops.StillJoining }) {
		return ctrl.Result{RequeueAfter: joinPollInterval}, nil
	}
	return ctrl.Result{RequeueAfter: 10 * time.Minute}, nil
}

const (
	joinPollInterval = 5 * time.Second
	// longestPass frees a worker from a cluster that has stopped answering. The next pass resumes.
	longestPass = 5 * time.Minute
)

// namePods words new findings of evicting taints with the pods at stake. Doing
// so once, and after the writes, keeps lists of pods out of the way of repairs.
func namePods(ctx context.Context, p patcher.Patcher, o nodeprops.SyncOptions, findings []daytwo.Finding) []daytwo.Finding {
	leftOut := func(f daytwo.Finding) bool { return f.Code == nodeprops.CodeEvictingTaint && !f.Accepted }
	objects := sets.New[string]()
	for _, f := range findings {
		if leftOut(f) {
			objects.Insert(f.Object)
		}
	}
	if objects.Len() == 0 {
		return findings
	}
	snapshot, observeErr := p.Observe(ctx, o)
	plan, planErr := nodeprops.PlanSync(snapshot, o)
	if observeErr != nil || planErr != nil {
		return findings // which say that the pods are unknown
	}
	named := slices.DeleteFunc(plan.Findings, func(f daytwo.Finding) bool { return !leftOut(f) || !objects.Has(f.Object) })
	return append(slices.DeleteFunc(findings, leftOut), named...)
}
