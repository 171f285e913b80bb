// Package patcher reads a cluster for package nodeprops and carries out its plans.
package patcher

import (
	"cmp"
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
	"github.com/daytwo/daytwo/internal/live"
	"github.com/daytwo/daytwo/nodeprops"
)

// Patcher syncs the Nodes of one cluster.
type Patcher struct {
	// Client reaches the cluster of the Nodes. A manager's client will do: its cache
	// is passed by, so no informer is started. One that caches unstructured objects too is refused.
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
	if err == nil && mayEvict(r.snapshot, o) {
		_, _, err = p.readPods(ctx, &r, o, true)
	}
	return r.snapshot, err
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

// list reads a kind of the core group. A caching client serves only typed objects from
// informers, so it is asked for unstructured ones, which are slower to decode.
func (p Patcher) list(ctx context.Context, kind string, typed client.ObjectList, options ...client.ListOption) (runtime.Object, error) {
	if cached, _ := live.Cached("Patcher", p.Client); cached { // read has seen any error
		typed = &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": kind + "List"}}
	}
	// Planning changes nothing, so a cache need not copy.
	return typed, p.Client.List(ctx, typed, append(options, client.UnsafeDisableDeepCopy)...)
}

// read leaves out the pods that a taint would evict. They are dear to list, and
// change only the wording of a finding.
func (p Patcher) read(ctx context.Context, cluster string) (r reading, err error) {
	if _, err := live.Cached("Patcher", p.Client); err != nil {
		return reading{}, err
	}
	objects, err := p.readMachines(ctx, &r, cluster)
	if err != nil {
		return reading{}, err
	}
	records := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	key := client.ObjectKey{Namespace: nodeprops.RecordNamespace, Name: nodeprops.RecordConfigMap}
	if r.optional(nodeprops.InputRecords, client.IgnoreNotFound(p.Client.Get(ctx, key, records))) {
		objects = append(objects, records)
	}
	// The server's cache will do. Older servers would read every pod of the namespace from etcd.
	cached := &client.ListOptions{Namespace: metav1.NamespaceSystem, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	if pods, err := p.list(ctx, "Pod", &corev1.PodList{}, cached, client.MatchingLabels{"component": "kube-apiserver"}); r.optional(nodeprops.InputAPIServers, err) {
		objects = append(objects, pods)
	}
	// Nodes come last: no record may be newer than its Node, and their status soon changes.
	nodes, err := p.list(ctx, "Node", &corev1.NodeList{})
	if err != nil {
		return reading{}, fmt.Errorf("reading Nodes: %w", err)
	}
	unread := r.snapshot.Unread
	r.snapshot, err = nodeprops.NewSnapshot(append(objects, nodes)...)
	r.snapshot.Unread, r.snapshot.Pods, r.snapshot.ReadAt = unread, nil, time.Now()
	return r, cmp.Or(err, ctx.Err())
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
		list := &unstructured.UnstructuredList{}
		mapping, err := p.management().RESTMapper().RESTMapping(k.kind)
		if err == nil {
			list.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind(k.kind.Kind + "List"))
			err = p.management().List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
		}
		for i := range list.Items {
			// Converting the objects of a whole fleet would slow each cluster's pass.
			of, _, _ := unstructured.NestedString(list.Items[i].Object, "metadata", "labels", "cluster.x-k8s.io/cluster-name")
			if name == "" || of == "" || of == name {
				objects = append(objects, &list.Items[i])
			}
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
	return objects, nil
}

// readPods plans, and adds the pods of the Nodes that get an evicting taint, or with leftOut
// also of those where it is left out. It reports whether there are any such Nodes.
func (p Patcher) readPods(ctx context.Context, r *reading, o nodeprops.SyncOptions, leftOut bool) (nodeprops.SyncPlan, bool, error) {
	plan, err := nodeprops.PlanSync(r.snapshot, o)
	evicting := map[string]bool{}
	for _, f := range plan.Findings {
		if f.Code == nodeprops.CodeEvictingTaint && (leftOut || f.Accepted || !o.SkipBlocked) {
			evicting[f.Object] = true
		}
	}
	if len(evicting) == 0 {
		return plan, false, err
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
		list, err := p.list(ctx, "Pod", &corev1.PodList{}, selection)
		if !r.optional(nodeprops.InputPods, err) {
			return plan, true, ctx.Err()
		}
		pods = append(pods, list)
	}
	found, err := nodeprops.NewSnapshot(pods...)
	r.snapshot.Pods = map[string][]nodeprops.Pod{}
	for _, node := range nodes {
		r.snapshot.Pods[node] = append([]nodeprops.Pod{}, found.Pods[node]...)
	}
	return plan, true, err
}
