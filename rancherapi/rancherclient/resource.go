package rancherclient

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/rancherapi"
)

// resource is a kind in the management cluster.
type resource struct{ group, kind string }

var (
	clusters      = resource{"provisioning.cattle.io", "Cluster"}
	controlPlanes = resource{"rke.cattle.io", "RKEControlPlane"}
	etcdSnapshots = resource{"rke.cattle.io", "ETCDSnapshot"}
	machines      = resource{"cluster.x-k8s.io", "Machine"}
)

func machineConfigs(kind string) resource { return resource{"rke-machine-config.cattle.io", kind} }

func (r resource) apiVersion() string { return r.group + "/v1" }

func (r resource) plural() string { return url.PathEscape(strings.ToLower(r.kind)) + "s" }

// collection is the path in Rancher's Kubernetes API, which takes all our writes:
// /v1 ignores preconditions, and carries out a PUT that is a dry run.
func (r resource) collection(namespace string) string {
	if namespace != metav1.NamespaceAll {
		namespace = "/namespaces/" + url.PathEscape(namespace)
	}
	return "/k8s/clusters/local/apis/" + r.apiVersion() + namespace + "/" + r.plural()
}

func (r resource) path(key types.NamespacedName) string {
	return r.collection(key.Namespace) + "/" + url.PathEscape(key.Name)
}

func (r resource) object(key types.NamespacedName) string {
	return daytwo.ObjectName(r.kind, key.Namespace, key.Name)
}

func objectName(c rancherapi.Cluster) string { return clusters.object(c.Key()) }

func keyOf(meta metav1.ObjectMeta) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(meta.Namespace, rancherapi.DefaultNamespace), Name: meta.Name}
}

func configName(m rancherapi.MachineConfig) string {
	return machineConfigs(m.Kind).object(keyOf(m.ObjectMeta))
}

// configsOf returns the kinds and names of the machine configs that a cluster uses.
func configsOf(cluster rancherapi.Cluster) (configs []rancherapi.MachineConfig) {
	for _, pool := range cluster.Pools() {
		// With another apiVersion, it is a template of a Cluster API provider.
		if ref := pool.MachineConfigRef; ref.Kind != "" && (ref.APIVersion == "" || ref.APIVersion == machineConfigs(ref.Kind).apiVersion()) {
			configs = append(configs, rancherapi.MachineConfig{Kind: ref.Kind, ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: ref.Name}})
		}
	}
	return configs
}

func managementPath(c rancherapi.Cluster) string {
	return "/v3/clusters/" + url.PathEscape(c.Status.ClusterName)
}

// visible lists what the user may see, through /v1. It asks for no page size,
// since the link to the next page can lead to the same page again.
func visible[T any](ctx context.Context, c *Client, r resource, namespace string, query url.Values) ([]T, error) {
	path := strings.TrimSuffix("/v1/"+r.group+"."+r.plural()+"/"+url.PathEscape(namespace), "/")
	return list[T](ctx, c, path, with(query, url.Values{"exclude": {"metadata.managedFields"}}))
}

// listAll lists a namespace. A standard user may not, and gets what is visible, with the
// reason for the refusal. The list is nil if the user has no rights on the kind.
func listAll[T any](ctx context.Context, c *Client, r resource, namespace string) (items []T, refusal string, err error) {
	if items, err = list[T](ctx, c, r.collection(namespace), url.Values{"limit": {"500"}}); !isForbidden(err) {
		return items, "", err
	}
	refusal = err.Error()
	if items, err = visible[T](ctx, c, r, namespace, nil); seesNone(err) {
		return nil, refusal, nil
	}
	return items, refusal, err
}

func checkKey(key types.NamespacedName) (types.NamespacedName, error) {
	if strings.Trim(key.Name, ".") == "" {
		return key, input.Errorf("name a cluster")
	}
	key.Namespace = cmp.Or(key.Namespace, rancherapi.DefaultNamespace)
	return key, nil
}

// Cluster reads a cluster. An empty namespace is [rancherapi.DefaultNamespace].
func (c *Client) Cluster(ctx context.Context, key types.NamespacedName) (cluster rancherapi.Cluster, err error) {
	if key, err = checkKey(key); err == nil {
		err = c.get(ctx, clusters.path(key), &cluster)
	}
	return cluster, err
}
