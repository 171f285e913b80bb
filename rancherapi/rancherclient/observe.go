package rancherclient

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// Observe reads what [rancherapi.PlanApply] needs. The number of requests depends
// on how many namespaces and drivers are declared, not on how many clusters.
func (c *Client) Observe(ctx context.Context, d rancherapi.Declaration) (rancherapi.Snapshot, error) {
	return c.observe(ctx, d, nil)
}

// observe also reads the clusters with these object names.
func (c *Client) observe(ctx context.Context, d rancherapi.Declaration, also sets.Set[string]) (rancherapi.Snapshot, error) {
	s := rancherapi.Snapshot{Clusters: []rancherapi.Cluster{}, Machines: []rancherapi.Machine{}}
	namespaces := sets.New[string]()
	for _, cluster := range d.Clusters {
		namespaces.Insert(cluster.Key().Namespace)
	}
	for _, config := range d.MachineConfigs {
		namespaces.Insert(keyOf(config.ObjectMeta).Namespace)
	}
	if len(d.Credentials) > 0 || d.Prune != "" { // the etcd of any cluster can use a credential, and any can match
		namespaces = sets.New(metav1.NamespaceAll)
	}
	var all []tree.Map
	for _, namespace := range sets.List(namespaces) {
		listed, refusal, err := listAll[tree.Map](ctx, c, clusters, namespace)
		if err != nil {
			return s, err
		}
		all, s.Restricted = append(all, listed...), s.Restricted || refusal != ""
	}
	var err error
	// Rancher keeps no name unique, so a declared credential that is not seen would be made again.
	if s.Credentials, err = c.credentials(ctx); len(d.Credentials) == 0 {
		err = unread(ctx, &s.Unread.Credentials, err)
	}
	if err == nil {
		s.Clusters, err = concernedClusters(all, d, s.Credentials, also)
	}
	if err == nil && s.Restricted {
		err = c.rereadNulls(ctx, s.Clusters)
	}
	if err == nil {
		err = c.observeAround(ctx, &s, d)
	}
	if err == nil {
		err = c.observeNamed(ctx, &s, d)
	}
	if err == nil && c.ownerAppeared(ctx, s, d) {
		return c.observe(ctx, d, also)
	}
	return s, err
}

// ownerAppeared reports whether a declared cluster was created between the list of clusters and
// that of its machine configs. The planner would take their owner for a deleted one.
func (c *Client) ownerAppeared(ctx context.Context, s rancherapi.Snapshot, d rancherapi.Declaration) bool {
	unseen := keysOf(d.Clusters).Difference(keysOf(s.Clusters))
	for _, config := range s.MachineConfigs {
		for _, owner := range config.OwnerReferences {
			key := types.NamespacedName{Namespace: config.Namespace, Name: owner.Name}
			if s.Restricted || !unseen.Has(key) {
				continue
			}
			// If this fails, the plan blocks until the config is gone or its owner is seen.
			if now, err := c.Cluster(ctx, key); err == nil && now.UID == owner.UID {
				return true
			}
		}
	}
	return false
}

func keysOf(clusters []rancherapi.Cluster) sets.Set[types.NamespacedName] {
	keys := sets.New[types.NamespacedName]()
	for _, cluster := range clusters {
		keys.Insert(cluster.Key())
	}
	return keys
}

// matches is true of no cluster for a selector that cannot be parsed, which the planners refuse.
func matches(text string) func(cluster tree.Map) bool {
	selector, err := labels.Parse(text)
	return func(cluster tree.Map) bool {
		set := labels.Set{}
		for key, value := range tree.Get[tree.Map](cluster, "metadata", "labels") {
			set[key] = tree.Get[string](value)
		}
		return err == nil && selector.Matches(set)
	}
}

// concernedClusters decodes the clusters that are declared, use a declared config, give etcd a
// declared credential or may be pruned, so that somebody else's broken one fails nothing.
func concernedClusters(all []tree.Map, d rancherapi.Declaration, live []rancherapi.CloudCredential, also sets.Set[string]) ([]rancherapi.Cluster, error) {
	declared, configs, selected := keysOf(d.Clusters), sets.New[string](), matches(d.Prune)
	for _, config := range d.MachineConfigs {
		configs.Insert(config.Name)
	}
	credentials := sets.New[string]()
	for _, credential := range live {
		if slices.ContainsFunc(d.Credentials, func(c rancherapi.CloudCredential) bool { return c.Name == credential.Name }) {
			credentials.Insert(credential.ID)
		}
	}
	concerned := []rancherapi.Cluster{}
	err := tree.Into(slices.DeleteFunc(append([]tree.Map{}, all...), func(cluster tree.Map) bool {
		key := types.NamespacedName{Namespace: tree.Get[string](cluster, "metadata", "namespace"),
			Name: tree.Get[string](cluster, "metadata", "name")}
		if d.Prune != "" && selected(cluster) || also.Has(clusters.object(key)) {
			return false
		}
		s3 := tree.Get[string](cluster, "spec", "rkeConfig", "etcd", "s3", "cloudCredentialName")
		return !declared.Has(key) && !credentials.Has(s3) && !slices.ContainsFunc(tree.Get[[]any](cluster, "spec", "rkeConfig", "machinePools"),
			func(pool any) bool { return configs.Has(tree.Get[string](pool, "machineConfigRef", "name")) })
	}), &concerned)
	return concerned, err
}

// rereadNulls reads those clusters again that /v1 listed with a null in their config
// or chart values. Before Rancher 2.13, its cache turns an empty list into one.
func (c *Client) rereadNulls(ctx context.Context, listed []rancherapi.Cluster) (err error) {
	for i, cluster := range listed {
		if tree.HasNull(tree.From(cluster.Spec)) {
			if listed[i], err = c.Cluster(ctx, cluster.Key()); err != nil {
				return err
			}
		}
	}
	return nil
}

// ObserveFleet reads what [rancherapi.List] and [rancherapi.ExportFleet] need of the clusters that match
// a label selector, in every namespace. The empty selector matches all. It makes no request per cluster.
func (c *Client) ObserveFleet(ctx context.Context, selector string) (rancherapi.Snapshot, error) {
	if _, err := rke.ParseSelector(selector); err != nil {
		return rancherapi.Snapshot{}, err
	}
	all, refusal, err := listAll[tree.Map](ctx, c, clusters, metav1.NamespaceAll)
	s, selected := rancherapi.Snapshot{Restricted: refusal != ""}, matches(selector)
	if err == nil {
		err = tree.Into(slices.DeleteFunc(append([]tree.Map{}, all...), func(cluster tree.Map) bool { return !selected(cluster) }), &s.Clusters)
	}
	if err == nil && s.Restricted {
		err = c.rereadNulls(ctx, s.Clusters)
	}
	if err == nil {
		err = c.observeAround(ctx, &s, rancherapi.Declaration{})
	}
	if err == nil {
		s.ControlPlanes, err = c.controlPlanes(ctx, s.Clusters)
		err = unread(ctx, &s.Unread.ControlPlanes, err)
	}
	return s, err
}

// ObserveCluster reads what exporting, deleting and operations need. A cluster
// that is absent, or that the user may not see, is no error.
func (c *Client) ObserveCluster(ctx context.Context, key types.NamespacedName) (rancherapi.Snapshot, error) {
	s := rancherapi.Snapshot{Clusters: []rancherapi.Cluster{}, Machines: []rancherapi.Machine{}}
	cluster, err := c.Cluster(ctx, key)
	if s.Restricted = isForbidden(err); s.Restricted {
		s.Unread.Clusters = err.Error()
		return s, nil
	} else if isNotFound(err) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.Clusters = append(s.Clusters, cluster)
	if err := c.observeAround(ctx, &s, rancherapi.Declaration{}); err != nil {
		return s, err
	}
	s.ControlPlanes, err = c.controlPlane(ctx, cluster.Key())
	s.Restricted = s.Restricted || isForbidden(err)
	if err := unread(ctx, &s.Unread.ControlPlanes, err); err != nil {
		return s, err
	}
	s.EtcdSnapshots, err = c.etcdSnapshots(ctx, cluster.Namespace)
	err = unread(ctx, &s.Unread.EtcdSnapshots, err)
	return s, err
}

// observeAround adds what belongs to the live and the declared clusters.
func (c *Client) observeAround(ctx context.Context, s *rancherapi.Snapshot, d rancherapi.Declaration) (err error) {
	s.RancherVersion, err = c.rancherVersion(ctx)
	if err := unread(ctx, &s.Unread.RancherVersion, err); err != nil {
		return err
	}
	distributions, configs := sets.New[string](), slices.Clone(d.MachineConfigs)
	for _, cluster := range slices.Concat(s.Clusters, d.Clusters) {
		distributions.Insert(rke.Distribution(cluster.Spec.KubernetesVersion))
		configs = append(configs, configsOf(cluster)...)
	}
	for _, distribution := range sets.List(distributions) {
		releases, err := list[rancherapi.Release](ctx, c, "/v1-"+distribution+"-release/releases", nil)
		if err := unread(ctx, &s.Unread.Releases, err); err != nil {
			return err
		}
		s.Releases = append(s.Releases, releases...)
	}
	if s.Machines, err = c.machines(ctx, s.Clusters); seesNone(err) {
		s.Restricted = true
	} else if err := unread(ctx, &s.Unread.Machines, err); err != nil {
		return err
	}
	return c.observeConfigs(ctx, s, configs)
}

// optional forgives Rancher's own word that something is absent, or not for this user.
func optional(err error) error {
	if rancherSaid(err, http.StatusForbidden, http.StatusNotFound) {
		return nil
	}
	return err
}

// unread keeps the error of an optional read for the planner, so that a broken cache
// of /v1 stops only the changes that depend on it. A server that asks for a pause gets it.
func unread(ctx context.Context, into *string, err error) error {
	if err == nil || ctx.Err() != nil || hasStatus(err, http.StatusTooManyRequests) {
		return err
	}
	*into = err.Error()
	return nil
}

func (c *Client) rancherVersion(ctx context.Context) (string, error) {
	var setting tree.Map
	err := c.get(ctx, "/v3/settings/server-version", &setting)
	return tree.Get[string](setting, "value"), err
}

func (c *Client) observeConfigs(ctx context.Context, s *rancherapi.Snapshot, wanted []rancherapi.MachineConfig) error {
	s.MachineConfigs = []rancherapi.MachineConfig{}
	keys, listed := sets.New[types.NamespacedName](), sets.New[string]()
	for _, config := range wanted {
		keys.Insert(keyOf(config.ObjectMeta))
	}
	for _, config := range wanted {
		kind, namespace := machineConfigs(config.Kind), keyOf(config.ObjectMeta).Namespace
		if listed.Has(kind.collection(namespace)) {
			continue
		}
		listed.Insert(kind.collection(namespace))
		all, refusal, err := listAll[rancherapi.MachineConfig](ctx, c, kind, namespace)
		if rancherSaid(err, http.StatusNotFound) {
			s.InactiveKinds = append(s.InactiveKinds, config.Kind)
		} else if err != nil {
			return err
		} else if all == nil {
			s.Unread.MachineConfigs = refusal
		}
		s.MachineConfigs = append(s.MachineConfigs,
			slices.DeleteFunc(all, func(m rancherapi.MachineConfig) bool { return !keys.Has(keyOf(m.ObjectMeta)) })...)
	}
	return nil
}

// machines asks /v1, which knows which version of Cluster API the server has.
func (c *Client) machines(ctx context.Context, of []rancherapi.Cluster) ([]rancherapi.Machine, error) {
	keys, namespaces := sets.New[types.NamespacedName](), sets.New[string]()
	for _, cluster := range of {
		keys.Insert(cluster.Key())
		namespaces.Insert(cluster.Namespace)
	}
	query := url.Values{}
	if len(of) == 1 {
		query.Set("labelSelector", rke.ClusterLabel+"="+of[0].Name) // some servers ignore it
	}
	found := []rancherapi.Machine{}
	for _, namespace := range sets.List(namespaces) {
		all, err := visible[rancherapi.Machine](ctx, c, machines, namespace, query)
		if err != nil {
			return nil, err
		}
		for _, m := range all {
			maps.DeleteFunc(m.Annotations, func(key, _ string) bool { return key != rke.LabelsAnnotation && key != rke.TaintsAnnotation })
			if keys.Has(types.NamespacedName{Namespace: m.Namespace, Name: m.Labels[rke.ClusterLabel]}) {
				found = append(found, m)
			}
		}
	}
	return found, nil
}
