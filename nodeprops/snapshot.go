package nodeprops

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

// Snapshot is one cluster as it was read. Only Nodes are required.
type Snapshot struct {
	// Of a Node's status, only nodeInfo and the condition Ready are read.
	Nodes []corev1.Node `json:"nodes"`
	// Machines may belong to several clusters: see [SyncOptions].Cluster.
	Machines []Machine `json:"machines,omitempty"`
	// Clusters holds the "namespace/name" of every Cluster, and Paused of every paused one.
	Clusters []string `json:"clusters,omitempty"`
	Paused   []string `json:"paused,omitempty"`
	// Pods holds the pods on each Node. Those of a Node that is no key are unknown.
	Pods map[string][]Pod `json:"pods,omitempty"`
	// SomePods says that Pods may lack whole namespaces.
	SomePods bool `json:"somePods,omitempty"`
	// APIServers names the Nodes that have a kube-apiserver pod. Nil is unknown.
	APIServers []string `json:"apiServers"`
	// UnreadyAPIServers names those of them whose pod is not Ready, or is left from an
	// earlier Node object.
	UnreadyAPIServers []string `json:"unreadyAPIServers,omitempty"`
	// Records is the ConfigMap [RecordConfigMap]. Nil is unknown. Where there is
	// none yet, it is empty.
	Records *corev1.ConfigMap `json:"records,omitempty"`
	// Unread holds the error of each optional input that could not be read. A change
	// that depends on one blocks.
	Unread map[Input]string `json:"unread,omitempty"`
	// ReadAt is when a live cluster was read.
	ReadAt time.Time `json:"readAt,omitzero"`
}

// Pod is a running pod that a taint could evict.
type Pod struct {
	Namespace   string              `json:"namespace"`
	Name        string              `json:"name"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

var (
	nodeKind      = schema.GroupKind{Kind: "Node"}
	podKind       = schema.GroupKind{Kind: "Pod"}
	configMapKind = schema.GroupKind{Kind: "ConfigMap"}
)

// DecodeSnapshot reads what kubectl get printed. Nodes are required. Machines,
// KubeadmConfigs, Clusters, Pods and the ConfigMap of records are used if they
// are there. Pods are taken for all the cluster's if they are of kube-system and another namespace.
func DecodeSnapshot(files ...daytwo.File) (Snapshot, error) {
	objects, err := input.Dump(files, "kubectl get nodes,pods -A -o yaml", nodeKind)
	if err != nil {
		return Snapshot{}, err
	}
	var b builder
	var systemPods, otherPods bool
	for _, object := range objects {
		if object.Is(podKind) {
			system := object.Namespace == metav1.NamespaceSystem
			systemPods, otherPods = systemPods || system, otherPods || !system
		}
		if object.Is(configMapKind) && object.Name != RecordConfigMap {
			continue
		}
		if err := b.add(object.Is, object.Decode); err != nil {
			return Snapshot{}, err
		}
	}
	// A dump does not say whether kubectl was given -A.
	s := b.finish()
	if !systemPods {
		s.APIServers = nil
	}
	s.SomePods = systemPods != otherPods
	return s, nil
}

// NewSnapshot builds a snapshot from objects in hand, of the kinds that [DecodeSnapshot]
// reads: single or in lists, typed or unstructured. A kind that is not given is unknown.
// To say that it was read and none was found, give the empty list, or the empty object
// that a Get leaves on NotFound. The snapshot shares maps and slices with the objects.
// The Pods are taken for all the cluster's: if they are not, set [Snapshot].SomePods.
func NewSnapshot(objects ...runtime.Object) (Snapshot, error) {
	all, listed, err := input.InHand(objects...)
	if err != nil {
		return Snapshot{}, err
	}
	var b builder
	if listed[configMapKind] {
		b.Records = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: RecordNamespace, Name: RecordConfigMap}}
	}
	if listed[podKind] {
		b.Pods = map[string][]Pod{}
	}
	// Nodes are large, and growing their slice bit by bit took most of the time here.
	if listed[nodeKind] {
		b.Nodes = make([]corev1.Node, 0, len(all))
	}
	for _, given := range all {
		switch typed := given.Object.(type) {
		case *corev1.Node:
			b.addNode(typed)
		case *metav1.PartialObjectMetadata:
			err = input.Errorf("%s %s is only metadata; read the whole object", given.Kind, typed.Name)
		default:
			err = b.add(given.Is, given.Decode)
		}
		if err != nil {
			return Snapshot{}, err
		}
	}
	return b.finish(), nil
}

func (b *builder) add(is func(schema.GroupKind) bool, decode func(any) error) error {
	switch {
	case is(nodeKind):
		return decodeInto(decode, b.addNode)
	case is(podKind):
		return decodeInto(decode, b.addPod)
	case is(configMapKind):
		return decodeInto(decode, b.addConfigMap)
	}
	return b.addClusterAPI(is, decode)
}

func decodeInto[T any](decode func(any) error, add func(*T)) error {
	value := new(T)
	if err := decode(value); err != nil {
		return err
	}
	add(value)
	return nil
}

type builder struct {
	Snapshot
	servers  []*corev1.Pod
	machines []*machineObject
	configs  map[string]*kubeadmConfigObject
}

func (b *builder) addNode(node *corev1.Node) { b.Nodes = append(b.Nodes, kube.TrimNode(node)) }

func (b *builder) addConfigMap(records *corev1.ConfigMap) {
	if records.Name == RecordConfigMap && records.Namespace == RecordNamespace {
		b.Records = &corev1.ConfigMap{Data: records.Data, ObjectMeta: metav1.ObjectMeta{
			Namespace: records.Namespace, Name: records.Name, ResourceVersion: records.ResourceVersion,
		}}
	}
}

func (b *builder) addPod(pod *corev1.Pod) {
	if b.Pods == nil {
		b.Pods = map[string][]Pod{}
	}
	node := pod.Spec.NodeName
	if pod.Namespace == metav1.NamespaceSystem && (pod.Labels["component"] == "kube-apiserver" || strings.HasPrefix(pod.Name, "kube-apiserver-")) {
		b.servers = append(b.servers, pod)
	}
	// Deleting the mirror of a static pod does not stop it.
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if node != "" && !static && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		b.Pods[node] = append(b.Pods[node], Pod{pod.Namespace, pod.Name, pod.Spec.Tolerations})
	}
}

func (b *builder) finish() Snapshot {
	for _, machine := range b.machines {
		b.Machines = append(b.Machines, machine.convert(b.configs))
	}
	if b.Pods == nil {
		return b.Snapshot
	}
	b.APIServers = []string{}
	servers := map[string][]*corev1.Pod{}
	for _, pod := range b.servers {
		b.APIServers, servers[pod.Spec.NodeName] = append(b.APIServers, pod.Spec.NodeName), append(servers[pod.Spec.NodeName], pod)
	}
	for i := range b.Nodes {
		node := &b.Nodes[i]
		if b.Pods[node.Name] == nil {
			b.Pods[node.Name] = []Pod{}
		}
		if pods := servers[node.Name]; pods != nil && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return servesOn(pod, node) }) {
			b.UnreadyAPIServers = append(b.UnreadyAPIServers, node.Name)
		}
	}
	return b.Snapshot
}

// servesOn reports whether a pod is Ready, and was published for this very Node object. A kubelet
// makes its Node the owner of a mirror pod (kubernetes/kubernetes, pkg/kubelet/pod/mirror_client.go).
func servesOn(pod *corev1.Pod, node *corev1.Node) bool {
	current := !pod.CreationTimestamp.Before(&node.CreationTimestamp)
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == nodeKind.Kind {
		current = owner.UID == node.UID
	}
	return current && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// sortedBy returns pointers to the items in the order of their names, or an
// error if a name is repeated.
func sortedBy[T any](items []T, kind string, name func(*T) string) ([]*T, error) {
	sorted := make([]*T, len(items))
	for i := range items {
		sorted[i] = &items[i]
	}
	slices.SortFunc(sorted, func(a, b *T) int { return cmp.Compare(name(a), name(b)) })
	for i := 1; i < len(sorted); i++ {
		if name(sorted[i]) == name(sorted[i-1]) {
			return nil, input.Errorf("%s %s is in the input twice", kind, name(sorted[i]))
		}
	}
	return sorted, nil
}
