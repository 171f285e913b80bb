package rancherclient

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/rancherapi"
)

// ObserveCloud reads what [rancherapi.PlanCloudMigration] needs. It calls inspect with a way in to the
// cluster through Rancher, but only while the cluster's spec has reached every node.
func (c *Client) ObserveCloud(ctx context.Context, key types.NamespacedName,
	inspect func(context.Context, *rest.Config) (cloudprovider.Snapshot, error),
) (s rancherapi.CloudSnapshot, err error) {
	if s.Rancher, err = c.ObserveCluster(ctx, key); err != nil || len(s.Rancher.Clusters) == 0 || s.Rancher.Clusters[0].Spec.RKEConfig == nil {
		return s, err
	}
	cluster := s.Rancher.Clusters[0]
	settled := func() (bool, error) {
		now, err := c.look(ctx, key)
		if err != nil {
			return false, err
		}
		pending, _ := now.pending(nil) // where that is not certain, the planner has the nodes' own word
		if s.Pending = append([]string{}, pending...); now.cluster.UID != cluster.UID || now.cluster.Generation != cluster.Generation {
			s.Pending = append(s.Pending, "another edit, made while this command ran, to reach every node")
		}
		return len(s.Pending) == 0, nil
	}
	if ok, err := settled(); !ok {
		return s, err
	}
	if s.Downstream, err = inspect(ctx, c.RESTConfig(cluster.Status.ClusterName)); err != nil {
		return s, fmt.Errorf("reading %s through Rancher: %w", objectName(cluster), err)
	}
	_, err = settled()
	return s, err
}
