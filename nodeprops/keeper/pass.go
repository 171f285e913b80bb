package keeper

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

const (
	joinPollInterval = 5 * time.Second
	// longestPass frees a worker from a cluster that has stopped answering. The next pass resumes.
	longestPass = 5 * time.Minute
	// passConcurrency is lower than a single run's, so that a repair does not queue behind a pass's patches.
	passConcurrency = 4
)

// clusterState is what the keeper remembers of a cluster between passes.
type clusterState struct {
	mu     sync.Mutex
	rules  *nodeprops.Rules // the last good ones
	fights fights
	// created names the Nodes that have registered since the last repair.
	created sets.Set[string]
	// inherited holds the annotations that the first release may have left. It is nil before the first pass.
	inherited map[types.UID]string
}

func (k *keeper) state(request ctrl.Request) *clusterState {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.clusters[request] == nil {
		k.clusters[request] = &clusterState{rules: k.Options.Rules, fights: fights{}, created: sets.New[string]()}
	}
	return k.clusters[request]
}

func (s *clusterState) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// unreached gives the outcome of a request whose cluster cannot be worked on.
func (k *keeper) unreached(request ctrl.Request, err error) (ctrl.Result, error) {
	switch {
	case errors.Is(err, errClusterGone):
		k.reporter.forget(request)
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.clusters, request)
		return ctrl.Result{}, nil
	case errors.Is(err, clustercache.ErrClusterNotConnected):
		return ctrl.Result{}, nil // connecting brings a new request
	}
	return ctrl.Result{}, fmt.Errorf("connecting: %w", err)
}

// readRules asks for the rules, and keeps them if they are good.
func (k *keeper) readRules(ctx context.Context, request ctrl.Request, state *clusterState) []daytwo.Finding {
	if k.Rules == nil {
		return nil
	}
	cluster := request.NamespacedName
	if request == ownCluster {
		cluster = client.ObjectKey{}
	}
	rules, err := k.Rules(ctx, cluster)
	if err == nil && rules == nil {
		err = errors.New("the Rules function returned nil; to have no rules, return an empty set")
	} else if err == nil {
		_, err = nodeprops.PlanSync(nodeprops.Snapshot{}, nodeprops.SyncOptions{Rules: rules})
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot read the rules")
		return []daytwo.Finding{finding.Warning(nodeprops.CodeRulesUnreadable, "Rule/*",
			fmt.Sprintf("The rules cannot be read: %v. The last good ones stay in force. If there are none yet, "+
				"re-created control-plane Nodes are restored, and nothing else is done.", err),
			"Correct the rules, or grant the right to read them.")}
	}
	state.locked(func() {
		if !reflect.DeepEqual(state.rules, rules) {
			clear(state.fights) // new rules may well undo what the old ones did
		}
		state.rules = rules
	})
	return nil
}

func (k *keeper) optionsFor(request ctrl.Request, state *clusterState) nodeprops.SyncOptions {
	options := k.Options
	if options.Now = time.Now(); request != ownCluster {
		options.Cluster = request.String()
	}
	state.locked(func() { options.Rules = state.rules })
	options.RestoreOnly = options.RestoreOnly || k.Rules != nil && options.Rules == nil
	return options
}

// pass covers a whole cluster, so that the cap on Nodes and the matching of Machines
// mean what they do in a single run.
func (k *keeper) pass(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, longestPass)
	defer cancel()
	if k.watcher != nil {
		k.watcher.lookAgain(ctx)
	}
	p, cluster, err := k.connect(ctx, request)
	if err != nil {
		return k.unreached(request, err)
	}
	state := k.state(request)
	findings := k.readRules(ctx, request, state)
	options := k.optionsFor(request, state)
	if options.Inherited, err = state.inherit(ctx, p.Client); err != nil {
		return ctrl.Result{}, fmt.Errorf("listing Nodes: %w", err)
	}
	var nextTry time.Duration
	state.locked(func() { options.Contested, nextTry = state.fights.paused(options.Now) })
	on, written := subjectsOf(ctx, p.Client, cluster), sets.New[string]()
	p.Progress = func(e daytwo.Event) {
		if k.reporter.progress(ctx, request, on, e); e.Phase == daytwo.Done {
			written.Insert(e.Object)
		} else if e.Phase == daytwo.Failed && e.Action == nodeprops.ActionRecord {
			findings = append(findings, finding.Warning(nodeprops.CodeRecordNotStored, e.Object,
				"A control-plane Node cannot be recorded here: "+e.Message+". If that Node is deleted and re-created, its role will not be restored.",
				"Grant the right to write this object or, if it is full, delete the keys that name no Node of yours."))
		}
	}
	p.Concurrency = passConcurrency
	plan, err := p.Sync(ctx, options)
	state.locked(func() { state.fights.count(plan.Nodes, written, time.Now()) })
	if plan.Findings != nil {
		k.reporter.warn(on, namePods(ctx, p, options, k.reporter.track(request, append(findings, plan.Findings...))))
	}
	// Time alone turns a join into a failed one. Otherwise a pass now and then
	// notices what is not watched, such as deleted records.
	again := 10 * time.Minute
	switch {
	case errors.Is(err, daytwo.ErrPlanChanged): // nobody has reviewed it, so the next plan is as good
		again = time.Second
	case err != nil:
		return ctrl.Result{}, err
	case awaitsJoin(plan):
		again = joinPollInterval
	case k.Rules != nil && (k.RulesChanged == nil || len(findings) > 0):
		again = time.Minute
	}
	if plan.Has(nodeprops.CodeContested) && nextTry > 0 {
		again = min(again, nextTry)
	}
	return ctrl.Result{RequeueAfter: again}, nil
}

func awaitsJoin(plan nodeprops.SyncPlan) bool {
	return slices.ContainsFunc(plan.Judgements, func(j nodeprops.Judgement) bool { return j.Verdict == nodeprops.StillJoining })
}

// repair restores Nodes that have just registered, also while a pass is writing to thousands
// of others. Findings are left to the pass that their registration brings too.
func (k *keeper) repair(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	p, cluster, err := k.connect(ctx, request)
	if err != nil {
		return k.unreached(request, err)
	}
	state, nodes := k.state(request), p.Client.(nodeClient)
	// A few others show which Cluster this is, while a new Node has no provider ID.
	var others corev1.NodeList
	if err := nodes.List(ctx, &others, client.Limit(8), client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	var created sets.Set[string]
	state.locked(func() { created, state.created = state.created, sets.New[string]() })
	nodes.only = created.Clone()
	for i := range others.Items {
		nodes.only.Insert(others.Items[i].Name)
	}
	options, on := k.optionsFor(request, state), subjectsOf(ctx, nodes, cluster)
	options.RestoreOnly, options.MaxNodes = true, 0
	state.locked(func() { options.Inherited = state.inheritedNodes() })
	p.Client, p.Progress = nodes, func(e daytwo.Event) { k.reporter.progress(ctx, request, on, e) }
	plan, err := p.Sync(ctx, options)
	if err != nil || awaitsJoin(plan) { // the next try needs their names
		state.locked(func() { state.created = state.created.Union(created) })
	}
	if errors.Is(err, daytwo.ErrPlanChanged) || awaitsJoin(plan) { // pods are not watched
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	return ctrl.Result{}, err
}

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
