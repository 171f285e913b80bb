package mover

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
)

// Mover talks to the management cluster.
type Mover struct {
	// Client needs no special scheme. A manager's client will do: its cache is passed by.
	Client   client.Client
	Progress daytwo.Progress
	// PollInterval is how often a wait looks again. The default is 5 seconds.
	PollInterval time.Duration

	// Concurrency is how many clusters [Mover.ApplyFleet] moves at once, after the
	// canary. The default is 1.
	Concurrency int
	// MaxFailures is how many clusters may fail before it starts no more. The
	// default is 1.
	MaxFailures int
	// ClusterTimeout fails a cluster of the fleet that takes longer. Zero is no limit.
	ClusterTimeout time.Duration
}

// Apply carries out a move, and returns when it is complete and the cluster is
// unpinned. It does what the plan shows or what is left of that, and otherwise
// stops with [daytwo.ErrPlanChanged].
//
// Every error is a [*daytwo.ApplyError], which names a pin or label that is left.
// If ctx ends first, it wraps a [*daytwo.WaitError] and Rancher goes on with the
// rollout: apply the plan again to see it through and unpin.
func (m Mover) Apply(ctx context.Context, plan initnode.MovePlan) error {
	j := m.moveJob(plan)
	return j.close(j.finish(ctx))
}

// ApplyRepair carries out a repair, like [Mover.Apply].
func (m Mover) ApplyRepair(ctx context.Context, plan initnode.RepairPlan) error {
	j := m.repairJob(plan)
	return j.close(j.finish(ctx))
}

// ApplyRetire deletes the plan's servers one at a time, like [Mover.Apply], and
// returns when the last is gone. It checks the cluster again before each.
func (m Mover) ApplyRetire(ctx context.Context, plan initnode.RetirePlan) error {
	options := plan.Options
	if len(plan.Machines) > 0 { // none would mean all
		options.Machines = plan.Machines
	}
	cluster := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	j := m.newJob(cluster, "", retireCourse(plan), func(s initnode.Snapshot) (course, error) {
		fresh, err := initnode.PlanRetire(s, options)
		return retireCourse(fresh), err
	})
	return j.close(j.finish(ctx))
}

// Advance is [Mover.Apply] for controllers: it makes the writes that are due and
// returns at once with what Rancher has yet to do. Until that is empty, call it
// again later, with the same plan or a new one.
func (m Mover) Advance(ctx context.Context, plan initnode.MovePlan) (pending []string, err error) {
	j := m.moveJob(plan)
	pending, err = j.advance(ctx)
	return pending, j.close(err)
}

// AdvanceRepair is [Mover.Advance] for a repair.
func (m Mover) AdvanceRepair(ctx context.Context, plan initnode.RepairPlan) (pending []string, err error) {
	j := m.repairJob(plan)
	pending, err = j.advance(ctx)
	return pending, j.close(err)
}

func (m Mover) repairJob(plan initnode.RepairPlan) *job {
	cluster := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	return m.newJob(cluster, plan.Options.Owner, repairCourse(plan), func(s initnode.Snapshot) (course, error) {
		options := plan.Options
		options.Prefer, options.Now = initnode.Preference{Machine: plan.To}, time.Now()
		// Once the approved deletions are made, a server that looks dead is restarting.
		options.KeepMachines = !slices.ContainsFunc(s.Machines, func(m initnode.Machine) bool {
			return !m.Deleting && slices.Contains(plan.Delete, m.Name) ||
				m.Secret.JoinURL == "" && slices.Contains(plan.Release, m.Name)
		})
		fresh, err := initnode.PlanRepair(s, options)
		return repairCourse(fresh), err
	})
}

func (m Mover) moveJob(plan initnode.MovePlan) *job {
	options := plan.Options
	options.To = initnode.Preference{Machine: plan.To}
	cluster := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	return m.newJob(cluster, options.Owner, moveCourse(plan), func(s initnode.Snapshot) (course, error) {
		fresh, err := initnode.PlanMove(s, options)
		return moveCourse(fresh), err
	})
}
