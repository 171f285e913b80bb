package rancherclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

// KubeconfigOptions are the options of [Client.Kubeconfig].
type KubeconfigOptions struct {
	// TTL is how long the kubeconfig works. Zero gives the server's default, and is
	// all that a Rancher before 2.12 takes.
	TTL time.Duration `json:"ttl,omitempty"`
	// Wait waits until the cluster answers, and only then makes the kubeconfig.
	Wait bool `json:"wait,omitempty"`
}

// Kubeconfig is a kubeconfig with a token of its own.
type Kubeconfig struct {
	// ID is for [Client.RevokeKubeconfig]. It is no secret. It is empty if the
	// server is set to put no token into kubeconfigs.
	ID string `json:"id"`
	// TTL is what the server granted, or zero if it takes none.
	TTL time.Duration `json:"ttl"`
	// Unscoped says that the token has all of this user's rights in Rancher, on every
	// cluster. Rancher scopes it only if the authorized cluster endpoint is on.
	Unscoped bool `json:"unscoped"`
	// Data is the file.
	Data []byte `json:"-"`
}

// Format keeps the file out of logs.
func (k Kubeconfig) Format(out fmt.State, _ rune) { fmt.Fprint(out, "kubeconfig ", k.ID) }

// revocable holds where each kind of ID lives.
var revocable = map[string]string{"kubeconfigs": "/apis/ext.cattle.io/v1/kubeconfigs", "tokens": "/v3/tokens"}

// Kubeconfig makes a kubeconfig, and with it a token, on every call.
// [Client.RESTConfig] needs neither.
//
// From Rancher 2.7.7 this succeeds before any node has joined. Older servers
// cannot if the authorized cluster endpoint is on: the error then matches
// [ErrNotAvailable], and asking again costs no token.
func (c *Client) Kubeconfig(ctx context.Context, key types.NamespacedName, o KubeconfigOptions) (Kubeconfig, error) {
	if o.TTL < 0 || o.TTL > 0 && o.TTL < time.Second {
		return Kubeconfig{}, input.Errorf("a kubeconfig's TTL is at least a second")
	}
	cluster, err := c.Cluster(ctx, key)
	if err != nil {
		return Kubeconfig{}, err
	}
	if cluster.Status.ClusterName == "" && !o.Wait {
		return Kubeconfig{}, fmt.Errorf("%s: %w: it has no ID", objectName(cluster), ErrNotAvailable)
	} else if cluster, err = c.identified(ctx, cluster); err != nil {
		return Kubeconfig{}, err
	}
	if err := c.awaitAccess(ctx, cluster); err != nil {
		return Kubeconfig{}, err
	} else if err := c.available(ctx, cluster, o.Wait); err != nil {
		return Kubeconfig{}, fmt.Errorf("%s: %w", objectName(cluster), err)
	}
	spec := tree.Map{"clusters": []any{cluster.Status.ClusterName}, "includeDefaultEntry": false}
	if o.TTL > 0 {
		spec["ttl"] = int64(o.TTL.Seconds())
	}
	var reply tree.Map
	err = c.do(ctx, http.MethodPost, revocable["kubeconfigs"],
		tree.Map{"apiVersion": "ext.cattle.io/v1", "kind": "Kubeconfig", "spec": spec}, &reply)
	// A standard user gets 403 for a resource that the server lacks. One that is about
	// the cluster comes from a server that has it, and would honour the TTL.
	if rancherSaid(err, http.StatusNotFound, http.StatusForbidden) && !strings.Contains(err.Error(), "not allowed to access cluster") {
		if o.TTL > 0 {
			return Kubeconfig{}, input.Errorf("this Rancher takes no TTL for a kubeconfig, so none was made; "+
				"leave the TTL out to accept the server's default, which may be for ever: %w", err)
		}
		return c.generateKubeconfig(ctx, cluster)
	} else if err != nil {
		return Kubeconfig{}, err
	}
	k := Kubeconfig{ID: "kubeconfigs/" + tree.Get[string](reply, "metadata", "name"),
		TTL: time.Duration(tree.Get[int64](reply, "spec", "ttl")) * time.Second}
	if k.Data, k.Unscoped, err = forOneCluster([]byte(tree.Get[string](reply, "status", "value"))); err != nil {
		return Kubeconfig{}, errors.Join(fmt.Errorf("the kubeconfig that Rancher made for %s cannot be read", objectName(cluster)),
			c.RevokeKubeconfig(ctx, k.ID))
	}
	return k, nil
}

// forOneCluster takes out the context for Rancher itself, which 2.12 to 2.14 always add. Its
// user, whose token has no scope, goes too unless the cluster's own context needs it.
func forOneCluster(data []byte) (_ []byte, unscoped bool, err error) {
	const entry = "rancher"
	config, err := clientcmd.Load(data)
	if err != nil {
		return nil, false, err
	}
	server := config.Clusters[entry]
	extra := server != nil && !strings.Contains(server.Server, "/k8s/clusters/")
	if extra {
		delete(config.Clusters, entry)
		delete(config.Contexts, entry)
	}
	needed := slices.ContainsFunc(slices.Collect(maps.Values(config.Contexts)), func(c *clientcmdapi.Context) bool { return c.AuthInfo == entry })
	if extra {
		maps.DeleteFunc(config.AuthInfos, func(name string, _ *clientcmdapi.AuthInfo) bool { return name == entry && !needed })
		data, err = clientcmd.Write(*config)
	}
	return data, config.AuthInfos[entry] != nil && config.AuthInfos[entry].Token != "", err
}

// awaitAccess gives the creator of a new cluster a moment to get rights on the
// management cluster, which another controller grants than those on the cluster.
func (c *Client) awaitAccess(ctx context.Context, cluster rancherapi.Cluster) error {
	if cluster.Status.Ready {
		return nil
	}
	// A user can have the right to a kubeconfig without this one, so asking for that decides.
	if err := c.awaitReadable(ctx, objectName(cluster), managementPath(cluster)); ctx.Err() != nil {
		return err
	}
	return nil
}

// available asks the cluster itself, which makes no token.
func (c *Client) available(ctx context.Context, cluster rancherapi.Cluster, wait bool) error {
	base, copiesToken := "/k8s/clusters/"+url.PathEscape(cluster.Status.ClusterName), false
	if cluster.Spec.LocalClusterAuthEndpoint.Enabled {
		text, err := c.rancherVersion(ctx)
		if err != nil {
			return err
		}
		// Such a server makes the token first, and leaks it if copying it to the cluster fails.
		server, err := version.ParseGeneric(text)
		copiesToken = err == nil && server.LessThan(version.MustParseGeneric("2.7.7"))
	}
	probe := func(ctx context.Context) error {
		if !copiesToken {
			return c.get(ctx, base+"/version", nil)
		}
		var group tree.Map
		err := c.get(ctx, base+"/apis/cluster.cattle.io/v3", &group)
		served := slices.ContainsFunc(tree.Get[[]any](group, "resources"),
			func(r any) bool { return tree.Get[string](r, "name") == "clusterauthtokens" })
		if err == nil && !served || rancherSaid(err, http.StatusNotFound) {
			return &Error{Method: http.MethodGet, Path: base + "/apis/cluster.cattle.io/v3", Status: http.StatusServiceUnavailable,
				Code: "ClusterUnavailable", Message: "the cluster does not serve clusterauthtokens yet"}
		}
		return err
	}
	if wait {
		return c.poll(ctx, waiting, objectName(cluster), func(ctx context.Context) ([]string, error) { return nil, probe(ctx) })
	} else if !copiesToken {
		return nil
	}
	err := probe(ctx)
	if hasStatus(err, http.StatusInternalServerError, http.StatusServiceUnavailable) {
		return fmt.Errorf("%w: %w", ErrNotAvailable, err)
	}
	return err
}

func (c *Client) generateKubeconfig(ctx context.Context, cluster rancherapi.Cluster) (Kubeconfig, error) {
	var reply tree.Map
	if err := c.do(ctx, http.MethodPost, managementPath(cluster)+"?action=generateKubeconfig", nil, &reply); err != nil {
		return Kubeconfig{}, err
	}
	k := Kubeconfig{Data: []byte(tree.Get[string](reply, "config"))}
	config, err := clientcmd.Load(k.Data)
	if err != nil || len(config.Clusters) == 0 {
		return Kubeconfig{}, fmt.Errorf("the kubeconfig that Rancher made for %s cannot be read", objectName(cluster))
	}
	for _, user := range config.AuthInfos {
		if name, _, found := strings.Cut(user.Token, ":"); found {
			k.ID, k.Unscoped = "tokens/"+name, !cluster.Spec.LocalClusterAuthEndpoint.Enabled
		}
	}
	return k, nil
}

// RevokeKubeconfig deletes the tokens of a kubeconfig that this user made. Rancher
// answers alike for one that is gone and one that is somebody else's, so both are
// an [*Error] with status 404.
func (c *Client) RevokeKubeconfig(ctx context.Context, id string) error {
	kind, name, _ := strings.Cut(id, "/")
	if revocable[kind] == "" || strings.Trim(name, ".") == "" || strings.Contains(name, ":") {
		return input.Errorf("the ID of a kubeconfig is kubeconfigs/NAME or tokens/NAME")
	}
	return c.do(ctx, http.MethodDelete, revocable[kind]+"/"+url.PathEscape(name), nil, nil)
}
