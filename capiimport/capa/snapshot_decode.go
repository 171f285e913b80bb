package capa

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

const (
	dumpCommand     = "kubectl get daemonsets,configmaps -n kube-system -o yaml"
	snapshotVersion = "daytwo/v1"
)

var (
	snapshotKind  = schema.GroupKind{Group: "daytwo", Kind: "EKSSnapshot"}
	daemonSetKind = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	configMapKind = schema.GroupKind{Kind: "ConfigMap"}
)

type savedSnapshot struct {
	metav1.TypeMeta
	Snapshot
}

// EncodeSnapshot returns the JSON that [DecodeSnapshot] reads.
func EncodeSnapshot(s Snapshot) ([]byte, error) {
	for _, part := range slices.Sorted(maps.Keys(s.filled())) {
		if s.knows(part) && !slices.Contains(s.Known, part) { // or an empty list would come back as unknown
			s.Known = append(slices.Clip(s.Known), part)
		}
	}
	data, err := json.MarshalIndent(savedSnapshot{metav1.TypeMeta{APIVersion: snapshotVersion, Kind: snapshotKind.Kind}, s}, "", "  ")
	return append(data, '\n'), err
}

// DecodeSnapshot reads what [EncodeSnapshot] wrote. Further files may hold the
// cluster's own objects, as for [DecodeWorkload], which replace the saved ones.
func DecodeSnapshot(files ...daytwo.File) (Snapshot, error) {
	objects, err := input.Dump(files, dumpCommand+" (to go with a saved snapshot)")
	if err != nil {
		return Snapshot{}, err
	}
	found := filter(objects, func(o input.Object) bool { return o.Is(snapshotKind) })
	if len(found) != 1 {
		return Snapshot{}, input.Errorf("%s: found %d saved snapshots (kind %s), expected one",
			input.Names(files), len(found), snapshotKind.Kind)
	}
	if found[0].APIVersion != snapshotVersion {
		return Snapshot{}, input.Errorf("%s: the snapshot is in format %s, but this release reads %s",
			found[0].Place, found[0].APIVersion, snapshotVersion)
	}
	var saved savedSnapshot
	if err := found[0].DecodeStrict(&saved); err != nil {
		return Snapshot{}, err
	}
	if err := saved.validate(); err != nil {
		return Snapshot{}, fmt.Errorf("%s: %w", found[0].Place, err)
	}
	if len(objects) > 1 {
		workload, err := workloadOf(files, objects)
		if err != nil {
			return Snapshot{}, err
		}
		saved.Workload = &workload
	}
	return saved.Snapshot, nil
}

// DecodeWorkload reads the output of
//
//	kubectl get daemonsets,configmaps -n kube-system -o yaml
//
// The DaemonSets are required, and must be all of them: what is missing from
// the files is taken to be missing from the cluster.
func DecodeWorkload(files ...daytwo.File) (Workload, error) {
	objects, err := input.Dump(files, dumpCommand, daemonSetKind)
	if err != nil {
		return Workload{}, err
	}
	return workloadOf(files, objects)
}

func workloadOf(files []daytwo.File, objects []input.Object) (Workload, error) {
	objects = filter(objects, func(o input.Object) bool { return o.Namespace == metav1.NamespaceSystem })
	if !slices.ContainsFunc(objects, func(o input.Object) bool { return o.Is(daemonSetKind) }) {
		return Workload{}, input.Errorf("no DaemonSet of kube-system in %s\nmake the dump with: %s", input.Names(files), dumpCommand)
	}
	if nameless, found := find(objects, func(o input.Object) bool { return o.Name == "" }); found {
		return Workload{}, input.Errorf("%s: a %s has no metadata.name; is the file cut short?", nameless.Place, nameless.Kind)
	}
	daemonSets, err := input.DecodeAll[appsv1.DaemonSet](objects, daemonSetKind)
	if err != nil {
		return Workload{}, err
	}
	configMaps, err := input.DecodeAll[corev1.ConfigMap](objects, configMapKind)
	if err != nil {
		return Workload{}, err
	}
	return pickWorkload(daemonSets, configMaps)
}

func (s Snapshot) validate() error {
	if s.Cluster.Name == "" || s.Cluster.region() == "" || s.Cluster.Status == "" {
		return input.Errorf("the snapshot lacks the cluster's name, ARN or status")
	}
	if lastSegment(s.Cluster.ARN) != s.Cluster.Name {
		return input.Errorf("the snapshot's cluster is named %q, but its ARN is %s", s.Cluster.Name, s.Cluster.ARN)
	}
	if s.knows(PartNetwork) && s.Network.VPC.ID == "" {
		return input.Errorf("the snapshot says that the network was read, but has no VPC; is the file cut short?")
	}
	return nil
}
