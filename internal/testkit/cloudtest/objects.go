package cloudtest

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func gigabyte() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
}

func template(name string, images []string) (selector *metav1.LabelSelector, pod corev1.PodTemplateSpec) {
	pod.Labels, pod.Spec.Tolerations = map[string]string{"app": name}, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for i, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: "registry.example.com/" + image})
	}
	return &metav1.LabelSelector{MatchLabels: pod.Labels}, pod
}

func daemonSet(name string, pods int, images ...string) (d appsv1.DaemonSet) {
	d.Namespace, d.Name = metav1.NamespaceSystem, name
	d.Spec.Selector, d.Spec.Template = template(name, images)
	d.Status.DesiredNumberScheduled, d.Status.NumberReady = int32(pods), int32(pods)
	return d
}

func deployment(name string, images ...string) (d appsv1.Deployment) {
	d.Namespace, d.Name = metav1.NamespaceSystem, name
	d.Spec.Selector, d.Spec.Template = template(name, images)
	d.Status.Replicas, d.Status.ReadyReplicas = 1, 1
	return d
}
