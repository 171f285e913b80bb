package nodeprops

import (
	"cmp"
	"slices"
	"strings"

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
	// Of a Node's status, only nodeInfo is read.
	Nodes []corev1.Node `json:"nodes"`
	// Machines may belong to several clusters: see [SyncOptions].Cluster.
	Machines []Machine `json:"machines,omitempty"`
	// Clusters holds the "namespace/name" of every Cluster, and Paused of every paused one.
	Clusters []string `json:"clusters,omitempty"`
	Paused   []string `json:"paused,omitempty"`
	// Pods holds the pods on each Node. Those of a Node that is no key are unknown.
	Pods map[string][]Pod `json:"pods,omitempty"`
	// APIServers names the Nodes that have a kube-apiserver pod. Nil is unknown.
	APIServers []string `json:"apiServers"`
	// Records is the ConfigMap [RecordConfigMap]. Nil is unknown. Where there is
	// none yet, it is empty.
	Records *corev1.ConfigMap `json:"records,omitempty"`
	// Unread holds the error of each optional input that could not be read. A change
	// that depends on one blocks.
	Unread map[Input]string `json:"unread,omitempty"`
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
// are there. Any Pods are taken for all the pods of the cluster.
func DecodeSnapshot(files ...daytwo.File) (Snapshot, error) {
	objects, err := input.Dump(files, "kubectl get nodes,pods -A -o yaml", nodeKind)
	if err != nil {
		return Snapshot{}, err
	}
	var b builder
	for _, object := range objects {
		switch {
		case object.Is(nodeKind):
			err = decodeInto(object.Decode, b.addNode)
		case object.Is(podKind):
			err = decodeInto(object.Decode, b.addPod)
		case object.Is(configMapKind) && object.Name == RecordConfigMap:
			err = decodeInto(object.Decode, b.addConfigMap)
		default:
			err = b.addClusterAPI(object.Is, object.Decode)
		}
		if err != nil {
			return Snapshot{}, err
		}
	}
	return b.finish(), nil
}

// NewSnapshot builds a snapshot from objects in hand, of the kinds that
// [DecodeSnapshot] reads. Nodes, Pods and ConfigMaps must be typed. Cluster API's
// objects may be typed or unstructured, but must have their apiVersion and kind.
// The snapshot shares maps and slices with the objects.
func NewSnapshot(objects ...runtime.Object) (Snapshot, error) {
	var b builder
	// Nodes are large, and growing their slice bit by bit took most of the time here.
	nodes := 0
	for _, object := range objects {
		if _, ok := object.(*corev1.Node); ok {
			nodes++
		}
	}
	b.Nodes = slices.Grow(b.Nodes, nodes)
	for _, object := range objects {
		switch typed := object.(type) {
		case *corev1.Node:
			b.addNode(typed)
		case *corev1.Pod:
			b.addPod(typed)
		case *corev1.ConfigMap:
			b.addConfigMap(typed)
		default:
			kind := object.GetObjectKind().GroupVersionKind().GroupKind()
			if kind.Group == "" {
				return Snapshot{}, input.Errorf("a %T is neither a typed Node, Pod or ConfigMap nor names its API group", object)
			}
			err := b.addClusterAPI(func(k schema.GroupKind) bool { return k == kind }, func(into any) error {
				fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
				if err != nil {
					return err
				}
				return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into)
			})
			if err != nil {
				return Snapshot{}, input.Errorf("%s: %w", kind, err)
			}
		}
	}
	return b.finish(), nil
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
		b.Pods, b.APIServers = map[string][]Pod{}, []string{}
	}
	node := pod.Spec.NodeName
	if pod.Namespace == metav1.NamespaceSystem && strings.HasPrefix(pod.Name, "kube-apiserver-") {
		b.APIServers = append(b.APIServers, node)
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
	if b.Pods != nil {
		for i := range b.Nodes {
			if name := b.Nodes[i].Name; b.Pods[name] == nil {
				b.Pods[name] = []Pod{}
			}
		}
	}
	return b.Snapshot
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
			return nil, input.Errorf("%s %s is there twice", kind, name(sorted[i]))
		}
	}
	return sorted, nil
}
