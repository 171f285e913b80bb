package rancherclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/rancherapi"
)

// snapshots takes those that are due, and then has the changed clusters read again.
func (a *applier) snapshots(ctx context.Context) error {
	var requested []rancherapi.OperationPlan
	for _, target := range a.fresh.Targets {
		if target.Action != rancherapi.ActionSnapshot || a.later.Has(target.Object) || a.saved[target.Object] {
			continue
		}
		plan, err := a.requestSnapshot(ctx, target)
		if err != nil {
			return err
		}
		requested = append(requested, plan)
	}
	for _, plan := range requested {
		key := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
		if err := a.waitOperation(ctx, key, plan); errors.Is(err, errOperationFailed) {
			return errors.New("the etcd snapshot of " + clusters.object(key) + " failed, so its version was not changed; Rancher's UI shows why, and the next run takes another snapshot")
		} else if err != nil {
			return err
		}
		a.saved[clusters.object(key)] = true
	}
	if len(requested) > 0 {
		return errReplan
	}
	return nil
}

// requestSnapshot puts into the ID the generation that the request gives the cluster. So a later run finds
// its snapshot, and takes another if the spec has changed since, as it does in a restore, or if that one failed.
func (a *applier) requestSnapshot(ctx context.Context, target rancherapi.Target) (rancherapi.OperationPlan, error) {
	desired := a.fresh.Desired.Clusters[slices.IndexFunc(a.fresh.Desired.Clusters, func(c rancherapi.Cluster) bool { return objectName(c) == target.Object })]
	s, err := a.ObserveCluster(ctx, desired.Key())
	if err != nil {
		return rancherapi.OperationPlan{}, err
	}
	plan := func(generation int64) (rancherapi.OperationPlan, error) {
		return rancherapi.PlanOperation(s, desired.Key(), rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot,
			ID: fmt.Sprintf("before-%s-%d", desired.Spec.KubernetesVersion, generation), Allow: a.approved.Options.Allow})
	}
	earlier, err := plan(desired.Generation)
	if err = cmp.Or(err, apply.Same("the UID of "+target.Object, target.UID, string(earlier.UID))); err != nil {
		return earlier, err
	}
	failed := slices.ContainsFunc(s.ControlPlanes, func(plane rancherapi.ControlPlane) bool {
		last := plane.Operations[rancherapi.ActionSnapshot]
		return last.Failed && last.Generation == earlier.Generation
	})
	if earlier.Has(rancherapi.CodeAlreadyRequested) && !failed {
		return earlier, nil
	}
	next, err := plan(desired.Generation + 1)
	if err = cmp.Or(err, next.Err()); err != nil {
		return next, err
	}
	return next, a.request(ctx, next)
}
