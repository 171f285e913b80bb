// Package patcher reads a cluster for package nodeprops and carries out its plans.
package patcher

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/nodeprops"
)

// Patcher syncs the Nodes of one cluster.
type Patcher struct {
	// Client reaches the cluster of the Nodes.
	Client client.Client
	// Management reaches the cluster of their Machines. If it is nil, Machines
	// are looked for through Client, and there need be none.
	Management client.Client
	// Concurrency is how many Nodes are patched at once. The default is 16.
	Concurrency int
	Progress    daytwo.Progress

	// retryInterval is the pause after an error that passes. Tests shorten it.
	retryInterval time.Duration
}

var (
	machineKind = schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Machine"}
	clusterKind = schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"}
	configKind  = schema.GroupKind{Group: "bootstrap.cluster.x-k8s.io", Kind: "KubeadmConfig"}
)

// Observe reads what planning with the options needs. Of the pods, that is only
// those on Nodes that would get a NoExecute taint. An optional input that cannot
// be read is no error: the snapshot's Unread says why.
func (p Patcher) Observe(ctx context.Context, o nodeprops.SyncOptions) (nodeprops.Snapshot, error) {
	r, err := p.read(ctx, o.Cluster)
	if err != nil || !mayEvict(r.snapshot, o) {
		return r.snapshot, err
	}
	plan, err := nodeprops.PlanSync(r.snapshot, o)
	if err != nil {
		return nodeprops.Snapshot{}, err
	}
	if _, err := p.readPods(ctx, &r, plan, func(daytwo.Finding) bool { return true }); err != nil {
		return nodeprops.Snapshot{}, err
	}
	return r.snapshot, nil
}

// mayEvict saves planning twice where no source has a NoExecute taint: no rule, no Machine,
// and no Node on which an earlier value could return.
func mayEvict(s nodeprops.Snapshot, o nodeprops.SyncOptions) bool {
	evicts := func(effect corev1.TaintEffect) bool {
		return strings.EqualFold(string(effect), string(corev1.TaintEffectNoExecute))
	}
	for i := range s.Nodes {
		if slices.ContainsFunc(s.Nodes[i].Spec.Taints, func(t corev1.Taint) bool { return evicts(t.Effect) }) {
			return true
		}
	}
	return len(s.Machines) > 0 || o.Rules != nil && slices.ContainsFunc(o.Rules.Rules, func(r nodeprops.Rule) bool {
		return slices.ContainsFunc(r.Taints, func(t nodeprops.RuleTaint) bool { return evicts(t.Effect) })
	})
}

// reading is a snapshot, with the errors of its optional inputs.
type reading struct {
	snapshot nodeprops.Snapshot
	failures []error
}

// optional notes the failure of a read, and reports whether there was none.
func (r *reading) optional(in nodeprops.Input, err error) bool {
	if err != nil {
		if r.snapshot.Unread == nil {
			r.snapshot.Unread = map[nodeprops.Input]string{}
		}
		r.snapshot.Unread[in] = err.Error()
		r.failures = append(r.failures, fmt.Errorf("reading %s: %w", in, err))
	}
	return err == nil
}

func appendList(ctx context.Context, objects []runtime.Object, c client.Reader, list client.ObjectList,
	options ...client.ListOption,
) ([]runtime.Object, error) {
	// Planning changes nothing, so a cache need not copy.
	if err := c.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return objects, err
	}
	items, err := meta.ExtractList(list)
	return append(objects, items...), err
}

// read leaves out the pods that a taint would evict. They are dear to list, and
// change only the wording of a finding.
func (p Patcher) read(ctx context.Context, cluster string) (r reading, err error) {
	// Records come before Nodes, so that none is newer than the Node it is of.
	objects, err := p.readMachines(ctx, &r, cluster)
	if err != nil {
		return reading{}, err
	}
	records := &corev1.ConfigMap{}
	records.Namespace, records.Name = nodeprops.RecordNamespace, nodeprops.RecordConfigMap
	if r.optional(nodeprops.InputRecords, client.IgnoreNotFound(p.Client.Get(ctx, client.ObjectKeyFromObject(records), records))) {
		objects = append(objects, records)
	}
	if objects, err = appendList(ctx, objects, p.Client, &corev1.NodeList{}); err != nil {
		return reading{}, fmt.Errorf("reading Nodes: %w", err)
	}
	unread := r.snapshot.Unread
	if r.snapshot, err = nodeprops.NewSnapshot(objects...); err != nil {
		return reading{}, err
	}
	r.snapshot.Unread = unread
	var pods corev1.PodList
	// The server's cache will do. Older servers would read every pod of the namespace from etcd.
	cached := &client.ListOptions{Namespace: metav1.NamespaceSystem, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	if r.optional(nodeprops.InputAPIServers, p.Client.List(ctx, &pods, cached, client.MatchingLabels{"component": "kube-apiserver"})) {
		r.snapshot.APIServers = []string{}
		for i := range pods.Items {
			r.snapshot.APIServers = append(r.snapshot.APIServers, pods.Items[i].Spec.NodeName)
		}
	}
	return r, ctx.Err()
}

func (p Patcher) management() client.Client {
	if p.Management != nil {
		return p.Management
	}
	return p.Client
}

// readMachines reads whichever version of Cluster API is served, if any is.
func (p Patcher) readMachines(ctx context.Context, r *reading, cluster string) (objects []runtime.Object, _ error) {
	namespace, name, _ := strings.Cut(cluster, "/")
	for _, k := range []struct {
		kind  schema.GroupKind
		input nodeprops.Input
	}{{machineKind, nodeprops.InputMachines}, {clusterKind, nodeprops.InputClusters}, {configKind, nodeprops.InputKubeadmConfigs}} {
		mapping, err := p.management().RESTMapper().RESTMapping(k.kind)
		if err == nil {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind(k.kind.Kind + "List"))
			objects, err = appendList(ctx, objects, p.management(), list, client.InNamespace(namespace))
		}
		switch absent := meta.IsNoMatchError(err); {
		case err != nil && k.kind == machineKind && p.Management != nil:
			return nil, fmt.Errorf("reading Machines from the management cluster: %w", err)
		case absent && k.kind == machineKind:
			return nil, nil
		case !absent:
			r.optional(k.input, err)
		}
	}
	// Converting the objects of a whole fleet would slow each cluster's pass.
	return slices.DeleteFunc(objects, func(object runtime.Object) bool {
		of, _, _ := unstructured.NestedString(object.(*unstructured.Unstructured).Object,
			"metadata", "labels", "cluster.x-k8s.io/cluster-name")
		return name != "" && of != "" && of != name
	}), nil
}

// readPods adds the pods of the Nodes on which the plan finds an evicting taint, if
// wanted says so of that finding. It reports whether there are any such Nodes.
func (p Patcher) readPods(ctx context.Context, r *reading, plan nodeprops.SyncPlan, wanted func(daytwo.Finding) bool) (bool, error) {
	evicting := map[string]bool{}
	for _, f := range plan.Findings {
		if f.Code == nodeprops.CodeEvictingTaint && wanted(f) {
			evicting[f.Object] = true
		}
	}
	if len(evicting) == 0 {
		return false, nil
	}
	var nodes []string
	var selections []client.ListOption
	for i := range r.snapshot.Nodes {
		if name := r.snapshot.Nodes[i].Name; evicting[nodeObject(name)] {
			nodes, selections = append(nodes, name), append(selections, client.MatchingFields{"spec.nodeName": name})
		}
	}
	// Each list by Node scans all pods on the server, so many are slower than one.
	const mostLists = 10
	if len(nodes) > mostLists {
		selections = []client.ListOption{&client.ListOptions{}}
	}
	var pods []runtime.Object
	for _, selection := range selections {
		var err error
		if pods, err = appendList(ctx, pods, p.Client, &corev1.PodList{}, selection); !r.optional(nodeprops.InputPods, err) {
			return true, ctx.Err()
		}
	}
	found, err := nodeprops.NewSnapshot(pods...)
	r.snapshot.Pods = map[string][]nodeprops.Pod{}
	for _, node := range nodes {
		r.snapshot.Pods[node] = append([]nodeprops.Pod{}, found.Pods[node]...)
	}
	return true, err
}
