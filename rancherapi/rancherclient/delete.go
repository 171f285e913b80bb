package rancherclient

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/progress"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/tree"
)

// ApplyDelete deletes the cluster and waits until it is gone. It never talks to
// the cluster itself, so a dead one is no different.
func (c *Client) ApplyDelete(ctx context.Context, plan rancherapi.DeletePlan) error {
	if err := plan.Err(); err != nil || plan.Empty() {
		return err
	}
	key := types.NamespacedName{Namespace: plan.Namespace, Name: plan.Name}
	s, err := c.ObserveCluster(ctx, key)
	if err != nil {
		return err
	}
	fresh, err := rancherapi.PlanDelete(s, key, plan.Options)
	if err = cmp.Or(err, progress.Within(fresh.Plan, plan.Plan)); err != nil || fresh.Empty() {
		return err
	}
	return progress.Do(c.options.Progress, fresh.Steps[0], func() error {
		if len(s.Clusters) == 0 {
			taken, err := c.nameTaken(ctx, key)
			if taken {
				return &Error{Method: http.MethodGet, Path: clusters.path(key), Status: http.StatusForbidden,
					Message: "the cluster exists, but this user has no rights on it"}
			}
			return err
		}
		if fresh.UID != plan.UID {
			return fmt.Errorf("%w: another cluster has taken the name", daytwo.ErrPlanChanged)
		}
		if s.Clusters[0].DeletionTimestamp == nil {
			options := tree.Map{"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": tree.Map{"uid": string(plan.UID)}}
			if err := c.do(ctx, http.MethodDelete, clusters.path(key), options, nil); err != nil && !isNotFound(err) {
				return err
			}
		}
		return c.poll(ctx, fresh.Steps[0].Object, func(ctx context.Context) ([]string, error) { return c.remains(ctx, s.Clusters[0]) })
	})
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
	case hasStatus(err, http.StatusConflict):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("cannot tell whether the cluster is gone: %w", err)
	}
	return false, nil
}
