// Package kube holds what the planner and its adapters both know of Nodes and Machines.
package kube

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RemediateAnnotation on a Machine asks a MachineHealthCheck to replace it.
const RemediateAnnotation = "cluster.x-k8s.io/remediate-machine"

// TrimNode returns what planning needs of a Node, sharing its maps and slices.
// Of the status, only the kubelet's version, the host's IDs and, on a Node with
// taints, since when it is Ready remain.
func TrimNode(node *corev1.Node) corev1.Node {
	info := &node.Status.NodeInfo
	var conditions []corev1.NodeCondition
	if ready := ReadyCondition(node); ready != nil && len(node.Spec.Taints) > 0 {
		conditions = []corev1.NodeCondition{{Type: ready.Type, Status: ready.Status, LastTransitionTime: ready.LastTransitionTime}}
	}
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion,
			CreationTimestamp: node.CreationTimestamp, Labels: node.Labels, Annotations: node.Annotations,
		},
		Spec: corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{Conditions: conditions, NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion: info.KubeletVersion, SystemUUID: info.SystemUUID, MachineID: info.MachineID,
		}},
	}
}

// ReadyCondition returns nil unless the Node is Ready.
func ReadyCondition(node *corev1.Node) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if c := &node.Status.Conditions[i]; c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}
