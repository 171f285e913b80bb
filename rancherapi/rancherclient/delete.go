package rancherclient

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

// ApplyDelete deletes the cluster and waits until it is gone. It never talks to
// the cluster itself, so a dead one is no different. A namesake, or a cluster that
// has grown, gives [daytwo.ErrPlanChanged].
func (c *Client) ApplyDelete(ctx context.Context, plan rancherapi.DeletePlan) error {
	r, key := c.newRun(plan.Steps), types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	var deleted rancherapi.Cluster
	err := plan.Err()
	if err == nil {
		err = r.replanning(ctx, func() (err error) {
			deleted, err = r.delete(ctx, key, plan)
			return err
		})
	}
	if err == nil && deleted.Name != "" {
		err = r.awaitGone(ctx, deleted)
	}
	var after apply.Aftermath
	if deleted.Name != "" {
		after.LeftBehind = []string{objectName(deleted) + " is being deleted, which Rancher carries on and nothing can stop"}
	}
	return r.ledger.Close(err, after)
}

// delete returns the cluster, if it is now being deleted.
func (r *run) delete(ctx context.Context, key types.NamespacedName, plan rancherapi.DeletePlan) (none rancherapi.Cluster, err error) {
	s, err := r.ObserveCluster(ctx, key)
	if err != nil {
		return none, err
	} else if len(s.Clusters) == 0 && s.Restricted {
		taken, err := r.nameTaken(ctx, key)
		if taken {
			err = &Error{Method: http.MethodGet, Path: clusters.path(key), Status: http.StatusForbidden,
				Message: "the cluster exists, but this user has no rights on it (" + s.Unread.Clusters + ")"}
		}
		return none, err
	}
	fresh, err := rancherapi.PlanDelete(s, key, plan.Options)
	if err != nil || fresh.Empty() {
		return none, err
	}
	var grown string
	if plan.Machines != nil && fresh.Machines != nil && *fresh.Machines > *plan.Machines {
		grown = fmt.Sprintf("%d machines instead of %d", *fresh.Machines, *plan.Machines)
	}
	if err := apply.Bind(effects(plan.Plan, plan.UID, "")).Check(fresh.Plan, effects(fresh.Plan, fresh.UID, grown)); err != nil {
		return none, err
	}
	if s.Clusters[0].DeletionTimestamp != nil {
		r.ledger.Remaining(nil)
	} else if err := r.write(fresh.Steps[0], func() error { return r.remove(ctx, s.Clusters[0]) }); err != nil {
		return none, err
	}
	return s.Clusters[0], nil
}

// remove spares a namesake.
func (c *Client) remove(ctx context.Context, cluster rancherapi.Cluster) error {
	options := tree.Map{"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": tree.Map{"uid": string(cluster.UID)}}
	if err := c.do(ctx, http.MethodDelete, clusters.path(cluster.Key()), options, nil); !isNotFound(err) {
		return err
	}
	return nil
}

func (r *run) awaitGone(ctx context.Context, deleted rancherapi.Cluster) error {
	step := waitStep(deleted.Key())
	step.Description = "until it is gone"
	return r.ledger.Do(step, func() error {
		return r.poll(ctx, waiting, step.Object, func(ctx context.Context) ([]string, error) { return r.remains(ctx, deleted) })
	})
}

// prune looks again just before it deletes, since a label or an owner may have changed during a rollout.
func (a *applier) prune(ctx context.Context) error {
	isDelete := func(target rancherapi.Target) bool { return target.Action == rancherapi.ActionDelete }
	if !slices.ContainsFunc(a.fresh.Targets, isDelete) {
		return nil
	}
	var doomed []rancherapi.Cluster
	err := a.whenHealthy(ctx, func() error {
		for _, target := range slices.DeleteFunc(slices.Clone(a.fresh.Targets), func(t rancherapi.Target) bool { return !isDelete(t) }) {
			c := take(&a.live.Clusters, func(c rancherapi.Cluster) bool { return objectName(c) == target.Object })
			if c.DeletionTimestamp == nil {
				if err := a.carryOut(target, func() error { return a.remove(ctx, c) }); err != nil {
					return err
				}
			}
			doomed = append(doomed, c)
		}
		return nil
	})
	for _, c := range doomed {
		if err == nil {
			err = a.awaitGone(ctx, c)
		}
	}
	return err
}

// effects are those of a plan whose steps all act on one cluster.
func effects(plan daytwo.Plan, uid types.UID, to string) (all []apply.Effect) {
	for _, step := range plan.Steps {
		all = append(all, apply.Effect{Action: step.Action, Object: step.Object, UID: string(uid), To: to, Disruption: step.Disruption})
	}
	return all
}

// remains lists what is left of a deleted cluster.
func (c *Client) remains(ctx context.Context, deleted rancherapi.Cluster) ([]string, error) {
	switch live, err := c.Cluster(ctx, deleted.Key()); {
	case err == nil && live.UID == deleted.UID:
		return []string{cmp.Or(live.Status.Conditions.Get("Removed").Message, "Rancher to remove the cluster")}, nil
	case isForbidden(err):
		if taken, err := c.nameTaken(ctx, deleted.Key()); taken || err != nil {
			return []string{"Rancher to remove the cluster, which this user can no longer see"}, err
		}
	case err != nil && !isNotFound(err):
		return nil, err
	}
	if deleted.Status.ClusterName == "" {
		return nil, nil
	}
	// Rancher lets go of the cluster only after deleting the management cluster too,
	// so a user who may no longer read that has nothing left to wait for.
	if err := c.get(ctx, managementPath(deleted), nil); err != nil {
		return nil, optional(err)
	}
	return []string{"Rancher to remove the management cluster " + deleted.Status.ClusterName}, nil
}

// nameTaken finds out whether a cluster exists when reading it gives 403. A dry
// run of creating it stores nothing, and conflicts only if it does.
func (c *Client) nameTaken(ctx context.Context, key types.NamespacedName) (bool, error) {
	me, err := list[tree.Map](ctx, c, "/v3/users", url.Values{"me": {"true"}})
	if err = optional(err); err != nil {
		return false, err
	}
	metadata := tree.Map{"namespace": key.Namespace, "name": key.Name}
	if len(me) == 1 { // up to 2.15.0 the webhook demands the creator on a dry run, but does not add it
		metadata["annotations"] = tree.Map{"field.cattle.io/creatorId": me[0]["id"]}
	}
	probe := tree.Map{"apiVersion": clusters.apiVersion(), "kind": clusters.kind, "metadata": metadata, "spec": tree.Map{}}
	switch err := c.do(ctx, http.MethodPost, clusters.collection(key.Namespace)+"?dryRun=All", probe, nil); {
	case rancherSaid(err, http.StatusConflict):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("cannot tell whether the cluster is gone: %w", err)
	}
	return false, nil
}
