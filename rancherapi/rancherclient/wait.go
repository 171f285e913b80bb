package rancherclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/rancherapi"
)

// How often in a row a cluster must look ready.
const (
	// poolPolls outlasts the second or so in which another writer's edit of a pool shows nowhere.
	poolPolls = 2
	// settlePolls is for a wait that has only the conditions to go by.
	settlePolls = 15
	// manifestPolls is for a rollout of chart values. Rancher does not report the Helm job that follows,
	// and a node that the job cuts off counts as ready for up to 50 seconds more.
	manifestPolls = 45
)

// steady is how many looks in a row every cluster must pass, and how many one with pools.
type steady struct{ all, pooled int }

// Wait waits until the clusters that an applied plan declares or disturbs match
// their specs, with the machines that it replaces gone. An empty plan will do,
// which is how to resume. A custom cluster gets there only once nodes have joined.
//
// The wait rests on the spec that reached the nodes, which the cluster's
// RKEControlPlane holds. For a user who may not read that, the cluster must look
// ready for 15 polls in a row. A changed S3 credential is waited for until Rancher
// has delivered it, which an etcd snapshot brings about.
func (c *Client) Wait(ctx context.Context, plan rancherapi.ApplyPlan) error {
	var keys []types.NamespacedName
	var steps []daytwo.Step
	for _, cluster := range plan.Clusters {
		keys, steps = append(keys, parseKey(cluster)), append(steps, waitStep(parseKey(cluster)))
	}
	r, err := c.newRun(steps), plan.Err()
	for _, key := range keys {
		if err == nil {
			err = r.wait(ctx, key, plan.Doomed, steady{pooled: poolPolls}, c.pendingCredential)
		}
	}
	return r.ledger.Close(err, apply.Aftermath{Resume: resumeWait})
}

func parseKey(cluster string) types.NamespacedName {
	namespace, name, _ := strings.Cut(cluster, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

const resumeWait = "wait again, or run the same command: Rancher carries on meanwhile, and nothing is written twice"

func waitStep(key types.NamespacedName) daytwo.Step {
	return daytwo.Step{Action: rancherapi.ActionWait, Object: clusters.object(key), Description: "until it matches its spec",
		Disruption: daytwo.NoDisruption}
}

// wait first lets check judge each look.
func (r *run) wait(ctx context.Context, key types.NamespacedName, doomed []string, looks steady,
	check func(context.Context, standing) ([]string, error),
) error {
	var replaced *replacing
	calm, doubted, step := 0, false, waitStep(key)
	return r.ledger.Do(step, func() error {
		return r.poll(ctx, waiting, step.Object, func(ctx context.Context) ([]string, error) {
			streak := calm + 1
			calm = 0
			s, err := r.look(ctx, key)
			if err == nil && replaced == nil {
				replaced, err = r.replacements(ctx, s.cluster)
			}
			if err != nil {
				return nil, err
			} else if s.machines == nil && (replaced.Unlisted || len(replaced.Machines) > 0) {
				return nil, errors.New("this user may not list Machines, so it cannot tell when they have been replaced")
			} else if pending, err := check(ctx, s); len(pending) > 0 || err != nil {
				return pending, err
			}
			pending, certain := s.pending(slices.Concat(doomed, replaced.Machines))
			// A doubt lasts until Rancher is seen at work: an edit reaches the Machines before the planner.
			doubted = len(pending) == 0 && (doubted || !certain || replaced.inDoubt(s.machines))
			if len(pending) == 0 && (doubted && streak < settlePolls || streak < looks.all || len(s.cluster.Pools()) > 0 && streak < looks.pooled) {
				calm, pending = streak, []string{"the cluster to stay ready for a while, since its status may not show the change yet"}
			}
			return pending, nil
		})
	})
}

// look does without an input only on Rancher's word that the user has no right to it.
func (c *Client) look(ctx context.Context, key types.NamespacedName) (s standing, err error) {
	if s.cluster, err = c.Cluster(ctx, key); err != nil {
		return s, err
	} else if s.cluster.DeletionTimestamp != nil {
		return s, fmt.Errorf("%s is being deleted", objectName(s.cluster))
	}
	planes, err := c.controlPlane(ctx, s.cluster.Key())
	if err == nil {
		s.plane = planes[0]
	} else if s.noPlane = err.Error(); optional(err) != nil {
		return s, err
	}
	if s.machines, err = c.machines(ctx, []rancherapi.Cluster{s.cluster}); seesNone(err) {
		return s, nil
	}
	return s, err
}

// identified waits until the cluster has the ID of its management cluster.
func (c *Client) identified(ctx context.Context, cluster rancherapi.Cluster) (rancherapi.Cluster, error) {
	if cluster.Status.ClusterName != "" {
		return cluster, nil
	}
	key := cluster.Key()
	err := c.poll(ctx, waiting, objectName(cluster), func(ctx context.Context) (pending []string, err error) {
		if cluster, err = c.Cluster(ctx, key); err == nil && cluster.Status.ClusterName == "" {
			pending = []string{"the management cluster", cluster.Status.Conditions.Get("Created").Message}
		}
		return slices.DeleteFunc(pending, func(text string) bool { return strings.TrimSpace(text) == "" }), err
	})
	return cluster, err
}
