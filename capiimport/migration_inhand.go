package capiimport

import (
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/capiimport/internal/trim"
	"github.com/daytwo/daytwo/internal/input"
)

// NewMigrationSnapshot builds a snapshot from the cloud's pools and objects in hand: single
// or in lists, typed or unstructured. A kind that is not given is unknown: an error for Nodes,
// Pods, PersistentVolumes and PodDisruptionBudgets, and else noted in Unread. To say that it
// was read and none was found, give the empty list. The snapshot shares maps and slices with
// the objects, less what may hold secrets.
func NewMigrationSnapshot(pools []Pool, objects ...runtime.Object) (MigrationSnapshot, error) {
	all, listed, err := input.InHand(objects...)
	if err != nil {
		return MigrationSnapshot{}, err
	}
	s, h := MigrationSnapshot{Pools: pools}, inHand{all, listed}
	var gateways []gatewayObject
	if err := errors.Join(
		input.Unique(all),
		input.Require(all, listed, schema.GroupKind{Kind: "Node"}, schema.GroupKind{Kind: "Pod"}, schema.GroupKind{Kind: "PersistentVolume"},
			schema.GroupKind{Group: policyv1.GroupName, Kind: "PodDisruptionBudget"}),
		take(h, "", "Node", &s.Nodes, nil),
		take(h, "", "Pod", &s.Pods, trim.Pod),
		take(h, "", "PersistentVolume", &s.Volumes, nil),
		take(h, policyv1.GroupName, "PodDisruptionBudget", &s.Budgets, nil),
		take(h, appsv1.GroupName, "ReplicaSet", &s.ReplicaSets, trim.ReplicaSet),
		take(h, appsv1.GroupName, "StatefulSet", &s.StatefulSets, trim.StatefulSet),
		take(h, batchv1.GroupName, "Job", &s.Jobs, trim.Job),
		take(h, "", "Service", &s.Services, trim.Service),
		take(h, storagev1.GroupName, "CSINode", &s.CSINodes, trim.CSINode),
		take(h, "egressgateway.kubernetes.azure.com", "StaticGatewayConfiguration", &gateways, nil),
	); err != nil {
		return MigrationSnapshot{}, err
	}
	if gateways != nil {
		s.StaticGatewayConfigurations = []EgressGateway{}
	}
	for _, g := range gateways {
		s.StaticGatewayConfigurations = append(s.StaticGatewayConfigurations,
			EgressGateway{Namespace: g.Metadata.Namespace, Name: g.Metadata.Name, Pool: g.Spec.Pool})
	}
	unread := s.unknown()
	if s.Record, err = h.record(unread); err != nil {
		return MigrationSnapshot{}, err
	}
	if len(unread) > 0 {
		s.Unread = unread
	}
	return s, nil
}

type gatewayObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Pool string `json:"gatewayNodepoolName"`
	} `json:"spec"`
}

type inHand struct {
	all    []input.Given
	listed map[schema.GroupKind]bool
}

// record is known from its own ConfigMap, or from a list that lacks it.
func (h inHand) record(unread map[string]string) (string, error) {
	kind := schema.GroupKind{Kind: "ConfigMap"}
	configMaps, err := input.Take[corev1.ConfigMap](h.all, h.listed, kind)
	for _, m := range configMaps {
		if m.Namespace == record.WorkloadsNamespace && m.Name == record.WorkloadsName {
			return m.Data[record.WorkloadsKey], nil
		}
	}
	if !h.listed[kind] {
		unread[record.WorkloadsUnread] = record.WorkloadsObject + " was not given"
	}
	return "", err
}

// take fills one list of a snapshot. It stays nil if its kind was not given.
func take[T any](h inHand, group, name string, into *[]T, slim func(*T)) (err error) {
	*into, err = input.Take[T](h.all, h.listed, schema.GroupKind{Group: group, Kind: name})
	for i := 0; slim != nil && i < len(*into); i++ {
		slim(&(*into)[i])
	}
	return err
}
