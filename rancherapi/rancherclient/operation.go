package rancherclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/rancherapi"
)

// ApplyOperation requests the operation, unless its ID is on record by now. The
// trigger and the record go in one guarded write, so no retry runs it twice.
func (c *Client) ApplyOperation(ctx context.Context, plan rancherapi.OperationPlan) error {
	r, err := c.newRun(plan.Steps), plan.Err()
	if err == nil {
		err = r.replanning(ctx, func() error { return r.request(ctx, plan) })
	}
	return r.ledger.Close(err, apply.Aftermath{})
}

func (r *run) request(ctx context.Context, plan rancherapi.OperationPlan) error {
	s, fresh, err := r.replanOperation(ctx, plan)
	if err != nil {
		return err
	}
	// A plan of the first release holds no UID of the snapshot.
	request := func(p rancherapi.OperationPlan) []apply.Effect {
		to := fmt.Sprint("generation ", p.Generation)
		if plan.SnapshotUID != "" && s.EtcdSnapshots != nil {
			to += ", from the snapshot with the UID " + cmp.Or(string(p.SnapshotUID), "(none)")
		}
		return effects(p.Plan, p.UID, to)
	}
	// Only the record of the ID, or a blocker, takes the step out of the fresh plan.
	if err := apply.Bind(request(plan)).Check(fresh.Plan, request(fresh)); err != nil || fresh.Empty() {
		return err
	}
	return r.write(fresh.Steps[0], func() error {
		stored, err := update(ctx, r.Client, clusters, fresh.Desired.Key(), s.Clusters[0], fresh.Desired)
		if err == nil && (stored.Spec.RKEConfig == nil ||
			!reflect.DeepEqual(stored.Spec.RKEConfig.Triggers, fresh.Desired.Spec.RKEConfig.Triggers)) {
			return &NotStoredError{Changes: []rancherapi.Change{{Object: objectName(stored),
				Path: string(plan.Options.Action) + " generation", To: fmt.Sprint(fresh.Generation)}}}
		}
		return err
	})
}

func (c *Client) replanOperation(ctx context.Context, plan rancherapi.OperationPlan) (
	s rancherapi.Snapshot, fresh rancherapi.OperationPlan, err error,
) {
	key := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	if s, err = c.ObserveCluster(ctx, key); err != nil {
		return s, fresh, err
	} else if len(s.Clusters) == 0 && !s.Restricted {
		return s, fresh, apply.Changed("%s is gone", clusters.object(key))
	}
	if fresh, err = rancherapi.PlanOperation(s, key, plan.Options); err == nil && plan.UID != "" {
		err = apply.Same("the UID of "+clusters.object(key), plan.UID, fresh.UID)
	}
	return s, fresh, err
}

// WaitOperation waits until a requested operation is over and the cluster is ready
// again. An operation that failed is an error, and so is one whose outcome is unknown
// because the user may not read the cluster's RKEControlPlane.
func (c *Client) WaitOperation(ctx context.Context, plan rancherapi.OperationPlan) error {
	key := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	r := c.newRun([]daytwo.Step{waitStep(key)})
	err := r.waitOperation(ctx, key, plan)
	after := apply.Aftermath{Resume: resumeWait}
	if errors.Is(err, errOperationFailed) {
		after.Resume = "fix the cause, which Rancher's UI shows on the cluster, and run the command again with a new ID"
	} else if errors.Is(err, errOutcomeUnknown) {
		after.Resume = "look the outcome up in Rancher, or wait again as the cluster's owner or an administrator"
	}
	return r.ledger.Close(err, after)
}

var (
	errOperationFailed = errors.New("failed; a new attempt needs a new ID")
	errOutcomeUnknown  = errors.New("may have failed: the cluster is ready, but this user may not read its RKEControlPlane, which has the outcome")
)

func (r *run) waitOperation(ctx context.Context, key types.NamespacedName, plan rancherapi.OperationPlan) error {
	action := plan.Options.Action
	var fresh rancherapi.OperationPlan
	if err := r.poll(ctx, waiting, clusters.object(key), func(ctx context.Context) (_ []string, err error) {
		_, fresh, err = r.replanOperation(ctx, plan)
		return nil, err
	}); err != nil {
		return err
	} else if !fresh.Has(rancherapi.CodeAlreadyRequested) {
		return input.Errorf("the %s %q was never requested", action, plan.Options.ID)
	}
	var plane rancherapi.ControlPlane
	var noPlane string
	err := r.wait(ctx, key, nil, steady{}, func(_ context.Context, s standing) ([]string, error) {
		plane, noPlane = s.plane, s.noPlane
		switch state := plane.Operations[action]; {
		case plane.Name == "":
		case state.Failed && state.Generation == fresh.Generation:
			return nil, fmt.Errorf("the %s %q %w", action, plan.Options.ID, errOperationFailed)
		case state.Finished < fresh.Generation:
			return []string{fmt.Sprintf("the %s to finish (%s)", action, cmp.Or(plane.Ready.Message, "not started"))}, nil
		}
		return nil, nil
	})
	if err == nil && plane.Name == "" {
		return fmt.Errorf("the %s %q %w: %s", action, plan.Options.ID, errOutcomeUnknown, noPlane)
	}
	return err
}
