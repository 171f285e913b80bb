package rancherclient

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/progress"
	"github.com/daytwo/daytwo/rancherapi"
)

// ApplyOperation requests the operation, unless its ID is on record by now. The
// trigger and the record go in one guarded write, so no retry runs it twice.
func (c *Client) ApplyOperation(ctx context.Context, plan rancherapi.OperationPlan) error {
	if err := plan.Err(); err != nil || plan.Empty() {
		return err
	}
	return c.replanning(ctx, func() error {
		s, fresh, err := c.replanOperation(ctx, plan)
		if err = cmp.Or(err, progress.Within(fresh.Plan, plan.Plan)); err != nil || fresh.Empty() {
			return err
		}
		return progress.Do(c.options.Progress, fresh.Steps[0], func() error {
			stored, err := update(ctx, c, clusters, fresh.Desired.Key(), s.Clusters[0], fresh.Desired)
			if err == nil && (stored.Spec.RKEConfig == nil ||
				!reflect.DeepEqual(stored.Spec.RKEConfig.Triggers, fresh.Desired.Spec.RKEConfig.Triggers)) {
				return &NotStoredError{Changes: []rancherapi.Change{{Object: objectName(stored),
					Path: string(plan.Options.Action) + " generation", To: fmt.Sprint(fresh.Generation)}}}
			}
			return err
		})
	})
}

func (c *Client) replanOperation(ctx context.Context, plan rancherapi.OperationPlan) (
	s rancherapi.Snapshot, fresh rancherapi.OperationPlan, err error,
) {
	key := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	if s, err = c.ObserveCluster(ctx, key); err != nil {
		return s, fresh, err
	}
	if fresh, err = rancherapi.PlanOperation(s, key, plan.Options); err == nil && fresh.UID != plan.UID {
		err = fmt.Errorf("%w: another cluster has taken the name %s", daytwo.ErrPlanChanged, plan.Name)
	}
	return s, fresh, err
}

// WaitOperation waits until a requested operation is over and the cluster is ready
// again. Only for an administrator is an operation that failed an error: other
// users may not read its outcome.
func (c *Client) WaitOperation(ctx context.Context, plan rancherapi.OperationPlan) error {
	action := plan.Options.Action
	_, fresh, err := c.replanOperation(ctx, plan)
	if err != nil {
		return err
	} else if !fresh.Has(rancherapi.CodeAlreadyRequested) {
		return input.Errorf("the %s %q was never requested", action, plan.Options.ID)
	}
	key := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	return c.wait(ctx, key, nil, func(plane rancherapi.ControlPlane) ([]string, error) {
		switch state := plane.Operations[action]; {
		case state.Failed && state.Generation == fresh.Generation:
			return nil, fmt.Errorf("the %s %q failed; a new attempt needs a new ID", action, plan.Options.ID)
		case state.Finished < fresh.Generation:
			return []string{fmt.Sprintf("the %s to finish (%s)", action, cmp.Or(plane.Ready.Message, "not started"))}, nil
		}
		return nil, nil
	})
}
