package migrator

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/poolchange"
	"github.com/daytwo/daytwo/internal/apply"
)

// binding holds each reading of a run against the approved plan.
type binding struct {
	approved capiimport.MigrationPlan
	// reviewed holds the plan's Nodes by name.
	reviewed map[string]capiimport.OldNode
	// started is set once a reading has passed, and removed holds the pools whose
	// removal this run has asked for.
	started bool
	removed map[string]bool
}

func newBinding(approved capiimport.MigrationPlan) binding {
	b := binding{approved: approved, reviewed: map[string]capiimport.OldNode{}, removed: map[string]bool{}}
	for _, node := range approved.Nodes {
		b.reviewed[node.Name] = node
	}
	return b
}

// check returns a [*daytwo.PlanChangedError] if going on from the reading would do
// anything else than what was approved. It does not judge blockers.
func (b *binding) check(now reading) error {
	if !b.started {
		if err := b.checkCluster(now); err != nil {
			return err
		}
	}
	if b.approved.Scope.Pools == nil {
		if err := b.proveByDescriptions(now); err != nil {
			return err
		}
		b.approved.Scope.Pools = now.plan.Scope.Pools
	}
	for _, scoped := range b.approved.Scope.Pools {
		if err := b.checkPool(scoped, now); err != nil {
			return err
		}
	}
	shown, fresh := apply.Bind(effects(b.approved, b.approved.Steps, b.approved.Nodes)), b.beyondScope(now)
	b.started = true
	return errors.Join(shown.Check(daytwo.Plan{}, fresh), shown.Accounted(fresh, b.reached(now)))
}

func effects(plan capiimport.MigrationPlan, steps []daytwo.Step, nodes []capiimport.OldNode) (all []apply.Effect) {
	for _, step := range steps {
		all = append(all, apply.Effect{Action: step.Action, Object: step.Object, Disruption: step.Disruption})
	}
	for _, pool := range plan.Scope.Pools {
		all = append(all, poolchange.Effects(pool.Name, pool.Changes)...)
	}
	for _, node := range nodes {
		for _, action := range node.Needs {
			// Pods and Services come and go, so the pool's steps stand for these.
			if action != capiimport.ActionDrain && action != capiimport.ActionExclude {
				all = append(all, apply.Effect{Action: action, Object: nodeStep(action, node).Object, UID: string(node.UID)})
			}
		}
	}
	return all
}

// beyondScope returns the reading's effects that the plan must have shown one by one.
func (b *binding) beyondScope(now reading) []apply.Effect {
	nodes := slices.DeleteFunc(slices.Clone(now.plan.Nodes), func(node capiimport.OldNode) bool {
		_, reviewed := b.reviewed[node.Name]
		return !reviewed && b.approved.Scope.LaterNodes && (b.empties(node.Pool) || b.shows(node.Pool, capiimport.ActionRestore, capiimport.ActionUncordon))
	})
	var steps []daytwo.Step
	for _, op := range now.plan.Operations {
		// The cap follows a frozen pool down as it shrinks, and its Changes bind the rest.
		upkeep := op.Action == capiimport.ActionFreeze && len(now.pool(op.Pool).Restore) > 0 && b.empties(op.Pool)
		// Machines that may be removed may first be taken out of the load balancers.
		upkeep = upkeep || op.Action == capiimport.ActionExclude && b.shows(op.Pool, capiimport.ActionRemove)
		// A step for latecomers alone is in the scope, unless it evicts.
		onlyLater := !inCloud(op.Action) && op.Action != capiimport.ActionDrain && !slices.ContainsFunc(nodes, func(n capiimport.OldNode) bool {
			return n.Pool == op.Pool && slices.Contains(n.Needs, op.Action)
		})
		if !upkeep && !onlyLater {
			steps = append(steps, op.Step)
		}
	}
	return effects(now.plan, steps, nodes)
}

// empties reports whether the approved plan removes the pool, or prepares that.
func (b *binding) empties(pool string) bool {
	return b.shows(pool, capiimport.ActionRemove) || b.approved.Options.Until != ""
}

// shows reports whether the approved plan has one of the actions for the pool.
func (b *binding) shows(pool string, actions ...daytwo.Action) bool {
	return slices.ContainsFunc(b.approved.Steps, func(s daytwo.Step) bool {
		return s.Object == poolchange.Object(pool) && slices.Contains(actions, s.Action)
	})
}

// reached tells an effect that is done from one whose object is out of reach: a Node
// that has left its pool untouched, or a pool that was deleted before its abort.
func (b *binding) reached(now reading) func(apply.Effect) bool {
	strayed, gone := map[string]bool{}, map[string]bool{}
	for _, node := range now.snapshot.Nodes {
		strayed[string(node.UID)] = !b.approved.Options.Abort // which has nothing to undo on it
	}
	for _, node := range now.plan.Nodes {
		delete(strayed, string(node.UID))
	}
	for _, pool := range now.snapshot.Pools {
		gone[poolchange.Object(pool.Name)] = pool.Gone
	}
	return func(e apply.Effect) bool {
		return (e.UID == "" || !strayed[e.UID]) && (e.Action != capiimport.ActionRestore || !gone[e.Object])
	}
}

// checkCluster notices a kubeconfig for another cluster, in which all would look done.
func (b *binding) checkCluster(now reading) error {
	known := slices.Clone(b.approved.Scope.OtherNodes)
	for _, node := range b.approved.Nodes {
		known = append(known, node.UID)
	}
	// A plan without other Nodes knows none that outlasts it.
	if len(b.approved.Scope.OtherNodes) == 0 && now.plan.Empty() ||
		slices.ContainsFunc(now.snapshot.Nodes, func(n corev1.Node) bool { return slices.Contains(known, n.UID) }) {
		return nil
	}
	return apply.Changed("this cluster has none of the Nodes that the plan was made with: check the kubeconfig")
}

// checkPool refuses a pool that only has the name of the one that was reviewed.
func (b *binding) checkPool(scoped capiimport.ScopedPool, now reading) error {
	pool := now.pool(scoped.Name)
	if err := apply.Same("the cloud's cluster", scoped.Cluster, pool.Cluster); err != nil || pool.Gone {
		return err
	}
	if err := poolchange.SameUID(pool.Name, scoped.UID, pool.UID); err != nil || pool.UID != "" || b.sameNodes(pool, now) {
		return err
	}
	return apply.Changed("%s has none of the machines that the plan showed: it was deleted and created again, or all were replaced",
		poolchange.Object(pool.Name))
}

// sameNodes recognises a pool without a UID. A new pool lacks our record, and the
// Nodes of the old one can outlive it, but not as Ready members.
func (b *binding) sameNodes(pool capiimport.Pool, now reading) bool {
	untouched := len(pool.Freeze) > 0 && len(pool.Restore) == 0 && !b.approved.Options.Abort
	if untouched && b.removed[pool.Name] {
		return false
	}
	ofPool := func(n capiimport.OldNode) bool { return n.Pool == pool.Name }
	if !untouched && b.started || !slices.ContainsFunc(now.plan.Nodes, ofPool) && (!untouched || !slices.ContainsFunc(b.approved.Nodes, ofPool)) {
		return true
	}
	return slices.ContainsFunc(now.plan.Nodes, func(n capiimport.OldNode) bool {
		was, reviewed := b.reviewed[n.Name]
		return ofPool(n) && reviewed && was.UID == n.UID && (!untouched || !n.Dead || was.Dead)
	})
}

// proveByDescriptions is for a plan without a scope, as the first release stored it.
// Only its Nodes say which pools it meant, and only its text what it overwrites.
func (b *binding) proveByDescriptions(now reading) error {
	var shown, fresh []apply.Effect
	for _, op := range now.plan.Operations {
		i := slices.IndexFunc(b.approved.Steps, func(s daytwo.Step) bool { return s.Action == op.Action && s.Object == op.Object })
		if i < 0 || !inCloud(op.Action) {
			continue
		}
		effect, lines := apply.Effect{Action: op.Action, Object: op.Object}, strings.Split(b.approved.Steps[i].Description, "\n")
		fresh = append(fresh, effect)
		for line := range strings.SplitSeq(op.Description, "\n") {
			// A removal counts the machines that are left, and that release's freeze missed some processes.
			if op.Action != capiimport.ActionRemove && !strings.HasPrefix(line, "suspend ") && !slices.Contains(lines, line) {
				effect.Unproven = "the plan did not show that it would " + line
			}
		}
		pool := now.pool(op.Pool)
		if len(pool.ProviderIDs)+pool.Size > 0 && !b.sameNodes(pool, now) || !slices.ContainsFunc(b.approved.Nodes,
			func(n capiimport.OldNode) bool { return n.Pool == op.Pool }) {
			effect.Unproven = "the saved plan lists no Node of this pool, so it may have meant another pool of that name"
		}
		shown = append(shown, effect)
	}
	return apply.Bind(shown).Check(daytwo.Plan{}, fresh)
}
