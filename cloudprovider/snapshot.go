package cloudprovider

import (
	"cmp"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/input"
)

const dumpCommand = "kubectl get nodes,pv,pvc,storageclasses,csinodes,daemonsets,deployments -A -o yaml"

// The optional kinds.
const (
	kindVolume     = "PersistentVolume"
	kindClaim      = "PersistentVolumeClaim"
	kindClass      = "StorageClass"
	kindCSINode    = "CSINode"
	kindDaemonSet  = "DaemonSet"
	kindDeployment = "Deployment"
	kindPod        = "Pod"
	kindConfigMap  = "ConfigMap"
)

// Snapshot is a running cluster. Only Nodes is required. For the rest, nil
// means unknown and an empty list means that there are none.
type Snapshot struct {
	Nodes          []corev1.Node                  `json:"nodes"`
	Volumes        []corev1.PersistentVolume      `json:"volumes"`
	Claims         []corev1.PersistentVolumeClaim `json:"claims"`
	StorageClasses []storagev1.StorageClass       `json:"storageClasses"`
	CSINodes       []storagev1.CSINode            `json:"csiNodes"`
	// DaemonSets and Deployments show whether a cloud controller manager runs.
	DaemonSets  []appsv1.DaemonSet  `json:"daemonSets"`
	Deployments []appsv1.Deployment `json:"deployments"`
	// Pods and ConfigMaps, of kube-system, show the flags and gates of a kubeadm cluster.
	// RKE2 and K3s need neither.
	Pods       []corev1.Pod       `json:"pods,omitempty"`
	ConfigMaps []corev1.ConfigMap `json:"configMaps,omitempty"`
	// Unread holds the error for each kind, such as "PersistentVolume", that could not be listed.
	Unread map[string]string `json:"unread,omitempty"`
}

// DecodeSnapshot reads the output of
//
//	kubectl get nodes,pv,pvc,storageclasses,csinodes,daemonsets,deployments -A -o yaml
//
// and, for a kubeadm cluster, of
//
//	kubectl get pods,configmaps -n kube-system -o yaml
//
// The result has only the fields that this package reads, with any secret in a flag hidden.
func DecodeSnapshot(files ...daytwo.File) (Snapshot, error) {
	all, err := input.Dump(files, dumpCommand, nodeKind)
	if err == nil {
		return snapshotOf(all)
	}
	objects, _ := source.Objects(files, dumpCommand) // only to word the error
	if declared, _ := source.Declared(objects); len(declared) > 0 && !slices.ContainsFunc(objects, isNode) {
		err = input.Errorf("no Node in %s. Manifests of kubeadm and Cluster API can only be checked; "+
			"a migration is planned for RKE2 and K3s, from a cluster or its configuration", input.Names(files))
	}
	return Snapshot{}, err
}

var nodeKind = schema.GroupKind{Kind: "Node"}

func isNode(o input.Object) bool { return o.Is(nodeKind) }

// NewSnapshot builds a snapshot from objects in hand, of the kinds that [DecodeSnapshot]
// reads: single or in lists, typed or unstructured. A kind that is not given is unknown.
// To say that it was read and none was found, give the empty list, or the empty object
// that a Get leaves on NotFound. The snapshot shares maps and slices with the objects.
func NewSnapshot(objects ...runtime.Object) (Snapshot, error) {
	all, listed, err := input.InHand(objects...)
	if err != nil {
		return Snapshot{}, err
	}
	s, err := objectSet{given: all, listed: listed}.snapshot()
	if node := s.unversioned(); node != "" && err == nil {
		err = input.Errorf("Node %s has no status.nodeInfo.kubeletVersion", node)
	}
	if err := cmp.Or(err, input.Unique(all)); err != nil {
		return Snapshot{}, err
	}
	return s, nil
}

func snapshotOf(all []input.Object) (Snapshot, error) {
	s, err := objectSet{dumped: all}.snapshot()
	if node := s.unversioned(); node != "" && err == nil {
		at := slices.IndexFunc(all, func(o input.Object) bool { return o.Is(nodeKind) && o.Name == node })
		return Snapshot{}, input.Errorf("%s: Node %s has no status.nodeInfo.kubeletVersion; is the file cut short?\n"+
			"make the dump with: %s", all[max(at, 0)].Place, node, dumpCommand)
	}
	return s, err
}

// unversioned names a Node that does not say what it runs, if there is one.
func (s Snapshot) unversioned() string {
	if i := slices.IndexFunc(s.Nodes, func(n corev1.Node) bool { return n.Status.NodeInfo.KubeletVersion == "" }); i >= 0 {
		return cmp.Or(s.Nodes[i].Name, "without a name")
	}
	return ""
}

// objectSet holds the objects of a dump, or those in hand.
type objectSet struct {
	dumped []input.Object
	given  []input.Given
	listed map[schema.GroupKind]bool
}

func (o objectSet) snapshot() (Snapshot, error) {
	var s Snapshot
	if err := errors.Join(
		decodeKind(o, "", "Node", &s.Nodes, always(source.TrimNode)),
		decodeKind(o, "", kindVolume, &s.Volumes, always(source.TrimVolume)),
		decodeKind(o, "", kindClaim, &s.Claims, always(source.TrimClaim)),
		decodeKind(o, storagev1.GroupName, kindClass, &s.StorageClasses, always(source.TrimClass)),
		decodeKind(o, storagev1.GroupName, kindCSINode, &s.CSINodes, always(source.TrimCSINode)),
		decodeKind(o, appsv1.GroupName, kindDaemonSet, &s.DaemonSets, always(source.TrimDaemonSet)),
		decodeKind(o, appsv1.GroupName, kindDeployment, &s.Deployments, always(source.TrimDeployment)),
		decodeKind(o, "", kindPod, &s.Pods, source.TrimPod),
		decodeKind(o, "", kindConfigMap, &s.ConfigMaps, source.TrimConfigMap),
	); err != nil {
		return Snapshot{}, err
	}
	if o.dumped == nil {
		s = s.trimmed()
	}
	return s, nil
}

func always[T any](trim func(T) T) func(T) (T, bool) {
	return func(value T) (T, bool) { return trim(value), true }
}

// decodeKind trims what it reads from a dump at once, since the whole of it may not fit in memory.
func decodeKind[T any](o objectSet, group, name string, into *[]T, trim func(T) (T, bool)) (err error) {
	if kind := (schema.GroupKind{Group: group, Kind: name}); o.dumped != nil {
		*into, err = input.DecodeTrimmed(o.dumped, kind, trim)
	} else {
		*into, err = input.Take[T](o.given, o.listed, kind)
	}
	return err
}

// trimmed returns the snapshot with only the fields that this package reads.
func (s Snapshot) trimmed() Snapshot {
	s.Nodes, s.CSINodes = each(s.Nodes, source.TrimNode), each(s.CSINodes, source.TrimCSINode)
	s.Volumes, s.Claims = each(s.Volumes, source.TrimVolume), each(s.Claims, source.TrimClaim)
	s.StorageClasses = each(s.StorageClasses, source.TrimClass)
	s.DaemonSets, s.Deployments = each(s.DaemonSets, source.TrimDaemonSet), each(s.Deployments, source.TrimDeployment)
	s.Pods, s.ConfigMaps = source.Kept(s.Pods, source.TrimPod), source.Kept(s.ConfigMaps, source.TrimConfigMap)
	return s
}
