package mover

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/apply"
)

// job carries out one cluster's plan. It keeps no place in that plan: it
// observes, plans again and takes the first step, until there is none.
type job struct {
	Mover
	cluster types.NamespacedName
	// owner is recorded beside the pin.
	owner    string
	approved course
	replan   func(initnode.Snapshot) (course, error)

	ledger *apply.Ledger
	limit  apply.Limit
	// started means that a look has found the cluster as the plan expects it.
	started bool
	// seen is the last look at the cluster, and sent the write that has followed it, if any.
	seen initnode.Snapshot
	sent initnode.Operation
	// written is the last step that was written, and retried one whose last try failed.
	written, retried daytwo.Step
}

func (m Mover) newJob(cluster types.NamespacedName, owner string, approved course, replan func(initnode.Snapshot) (course, error)) *job {
	return &job{
		Mover: m, cluster: cluster, owner: owner, approved: approved, replan: replan,
		ledger: apply.NewLedger(apply.Service{}, nil, approved.Steps),
	}
}

func (j *job) object() string {
	return daytwo.ObjectName("Cluster", j.cluster.Namespace, j.cluster.Name)
}

// finish advances the job until nothing is left.
func (j *job) finish(ctx context.Context) error {
	if err := j.approved.Err(); err != nil {
		return err
	}
	// A server that has never answered is not worth waiting for.
	first, err := j.reader(j.cluster.Namespace)
	if err != nil {
		return err
	}
	if err := first.get(ctx, rke.Cluster, j.cluster.Name); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	waiter := apply.Waiter{Interval: j.PollInterval, Progress: j.Progress}
	return waiter.Wait(ctx, daytwo.Step{Action: initnode.ActionWait, Object: j.object()}, j.advance)
}

// advance makes the writes that are due and returns what Rancher has yet to do.
func (j *job) advance(ctx context.Context) ([]string, error) {
	for {
		fresh, err := j.look(ctx)
		switch {
		case err != nil || fresh.Empty():
			return nil, err
		case fresh.waits():
			return slices.Concat(fresh.pending, blockers(fresh.Plan)), nil
		}
		if err := j.attempt(ctx, fresh.operations[0]); err != nil {
			return nil, err
		}
	}
}

// look observes the cluster, and returns what is left of the approved plan.
func (j *job) look(ctx context.Context) (course, error) {
	if err := j.approved.Err(); err != nil {
		return course{}, err
	}
	// A snapshot is many reads. With Rancher's writes between them it can show what
	// never was, such as two marks, so it takes two in a row to end the job.
	for doubted := false; ; doubted = true {
		s, err := j.Observe(ctx, j.cluster)
		if apierrors.IsNotFound(err) {
			return course{}, fmt.Errorf("%w: %w", apply.Changed("%s is gone", j.object()), err)
		} else if err != nil {
			return course{}, err
		}
		j.seen, j.sent = s, initnode.Operation{}
		if fresh, err := j.remainder(s); err == nil || doubted {
			return fresh, err
		}
	}
}

// remainder plans again, and holds the result against the approved plan.
func (j *job) remainder(s initnode.Snapshot) (course, error) {
	if _, found := machineNamed(s, j.approved.to); !found && j.approved.to != "" {
		return course{}, apply.Changed("%s no longer has the Machine %s, which was to be the init node; if that is still pinned, run initnode repair",
			j.object(), j.approved.to)
	}
	fresh, err := j.replan(s)
	if err != nil {
		return course{}, err
	}
	// Once Rancher is rolling, stopping would only leave the pin behind. So a
	// difference counts at the start, before each write and at the end, but not while waiting.
	if err := j.bind(s, fresh); err == nil {
		j.started = true
		j.ledger.Remaining(fresh.Steps)
	} else if !j.started || !fresh.waits() {
		return course{}, err
	}
	return fresh, nil
}

// attempt makes one write. A conflict is no error: the caller looks again.
func (j *job) attempt(ctx context.Context, o initnode.Operation) error {
	var state string
	if m, _ := machineNamed(j.seen, o.Machine); o.Action == initnode.ActionUnlabel && m.Secret.MachineID == "" {
		state = "the annotation " + rke.LabelledAnnotation + " is still there" // its second write
	}
	if o.Step != j.retried { // a write that failed has been counted
		if err := j.limit.Write(o.Step, state); err != nil {
			return err
		}
	}
	err := j.write(ctx, j.seen, o)
	j.ledger.Record(o.Step, err)
	j.sent, j.retried = o, daytwo.Step{}
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		j.sent = initnode.Operation{}
		return j.limit.Conflict(o.Step, state)
	case err != nil:
		j.retried = o.Step
		apply.Report(j.Progress, daytwo.Failed, o.Step, o.Description)
		return fmt.Errorf("%s %s: %w", o.Action, o.Object, err)
	case state == "" || o.Step != j.written:
		apply.Report(j.Progress, daytwo.Done, o.Step, o.Description)
	}
	j.written = o.Step
	return nil
}

// blockers words what has come in the way since the job started.
func blockers(plan daytwo.Plan) []string {
	var all []string
	for _, f := range plan.Findings {
		if f.Severity == daytwo.Blocker {
			all = append(all, fmt.Sprintf("%s on %s", f.Code, f.Object))
		}
	}
	return all
}

func machineNamed(s initnode.Snapshot, name string) (initnode.Machine, bool) {
	if i := slices.IndexFunc(s.Machines, func(m initnode.Machine) bool { return m.Name == name }); i >= 0 {
		return s.Machines[i], true
	}
	return initnode.Machine{}, false
}
