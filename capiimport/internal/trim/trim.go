// Package trim drops from an object what may hold secrets and plays no part in a migration.
// It changes no map or slice that the object shares.
package trim

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// ReplicaSet keeps how many pods it wants.
func ReplicaSet(set *appsv1.ReplicaSet) {
	set.Annotations, set.ManagedFields, set.Spec = nil, nil, appsv1.ReplicaSetSpec{Replicas: set.Spec.Replicas, MinReadySeconds: set.Spec.MinReadySeconds}
}

// StatefulSet keeps how many pods it wants.
func StatefulSet(set *appsv1.StatefulSet) {
	set.Annotations, set.ManagedFields, set.Spec = nil, nil, appsv1.StatefulSetSpec{Replicas: set.Spec.Replicas, MinReadySeconds: set.Spec.MinReadySeconds}
}

// Job drops the template.
func Job(job *batchv1.Job) {
	job.Annotations, job.ManagedFields, job.Spec.Template = nil, nil, corev1.PodTemplateSpec{}
}

// Service drops the annotations.
func Service(service *corev1.Service) { service.Annotations, service.ManagedFields = nil, nil }

// CSINode drops the managed fields.
func CSINode(node *storagev1.CSINode) { node.ManagedFields = nil }

// Pod drops commands and environments.
func Pod(pod *corev1.Pod) {
	if _, applied := pod.Annotations[corev1.LastAppliedConfigAnnotation]; applied {
		pod.Annotations = maps.Clone(pod.Annotations)
		delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	pod.Spec.EphemeralContainers = nil
	for _, containers := range []*[]corev1.Container{&pod.Spec.InitContainers, &pod.Spec.Containers} {
		*containers = slices.Clone(*containers)
		for i := range *containers {
			c := &(*containers)[i]
			c.Env, c.Command, c.Args = nil, nil, nil
		}
	}
}
