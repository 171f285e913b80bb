package rancherclient

import (
	"context"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/rancherapi"
)

// Registration returns the commands with which nodes join a cluster. For a new
// one it waits the few seconds that Rancher takes to make them. It needs no node
// and no kubeconfig, and creates nothing.
func (c *Client) Registration(ctx context.Context, key types.NamespacedName) (rancherapi.Registration, error) {
	var found rancherapi.Registration
	cluster, err := c.Cluster(ctx, key)
	if err != nil {
		return found, err
	} else if cluster.Spec.RKEConfig == nil {
		return found, input.Errorf("%s is imported, so nodes do not join it through Rancher", objectName(cluster))
	}
	if cluster, err = c.identified(ctx, cluster); err != nil {
		return found, err
	}
	type token struct {
		rancherapi.Registration
		Name string `json:"name"`
	}
	err = c.poll(ctx, awaitingRights, objectName(cluster), func(ctx context.Context) ([]string, error) {
		// Only /v3 both serves standard users and puts the token into the commands.
		tokens, err := list[token](ctx, c, "/v3/clusterregistrationtokens", url.Values{"clusterId": {cluster.Status.ClusterName}})
		for _, t := range tokens {
			if t.Linux != "" && !strings.Contains(t.Linux, "{token}") && (found.Linux == "" || t.Name == "default-token") {
				found = t.Registration
			}
		}
		if found.Linux == "" && err == nil {
			return []string{"a registration command, which needs the setting server-url, and the right to add nodes"}, nil
		}
		return nil, err
	})
	return found, err
}
