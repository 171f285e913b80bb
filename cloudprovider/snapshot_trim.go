package cloudprovider

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

const (
	annotationDrivers     = "csi.volume.kubernetes.io/nodeid"
	annotationMigratedTo  = "pv.kubernetes.io/migrated-to"
	annotationProvisioner = "volume.beta.kubernetes.io/storage-provisioner"
)

// redacted returns the snapshot with only the fields that this package reads.
// Arguments, parameters and environments, which may hold secrets, are gone. The
// result shares memory with s, which is left untouched.
func (s Snapshot) redacted() Snapshot {
	return Snapshot{
		Unread:  s.Unread,
		Nodes:   each(s.Nodes, redactNode),
		Volumes: each(s.Volumes, redactVolume),
		Claims: each(s.Claims, func(c corev1.PersistentVolumeClaim) (out corev1.PersistentVolumeClaim) {
			out.ObjectMeta, out.Status.Phase = identity(c.ObjectMeta, annotationProvisioner), c.Status.Phase
			out.Spec.StorageClassName = c.Spec.StorageClassName
			return out
		}),
		StorageClasses: each(s.StorageClasses, func(c storagev1.StorageClass) storagev1.StorageClass {
			return storagev1.StorageClass{ObjectMeta: identity(c.ObjectMeta), Provisioner: c.Provisioner}
		}),
		CSINodes: each(s.CSINodes, func(n storagev1.CSINode) storagev1.CSINode {
			return storagev1.CSINode{ObjectMeta: identity(n.ObjectMeta, corev1.MigratedPluginsAnnotationKey), Spec: n.Spec}
		}),
		DaemonSets: each(s.DaemonSets, func(d appsv1.DaemonSet) (out appsv1.DaemonSet) {
			out.ObjectMeta, out.Spec.Template = identity(d.ObjectMeta), imagesOnly(d.Spec.Template)
			out.Status.DesiredNumberScheduled, out.Status.NumberReady = d.Status.DesiredNumberScheduled, d.Status.NumberReady
			return out
		}),
		Deployments: each(s.Deployments, func(d appsv1.Deployment) (out appsv1.Deployment) {
			out.ObjectMeta, out.Spec.Template = identity(d.ObjectMeta), imagesOnly(d.Spec.Template)
			out.Status.Replicas, out.Status.ReadyReplicas = d.Status.Replicas, d.Status.ReadyReplicas
			return out
		}),
	}
}

func identity(meta metav1.ObjectMeta, annotations ...string) metav1.ObjectMeta {
	out := metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name}
	for _, key := range annotations {
		if value, found := meta.Annotations[key]; found {
			metav1.SetMetaDataAnnotation(&out, key, value)
		}
	}
	return out
}

func redactNode(node corev1.Node) corev1.Node {
	out := corev1.Node{ObjectMeta: identity(node.ObjectMeta, annotationDrivers)}
	if s, ok := source.ReadStartup(node.Annotations); ok {
		for key, value := range s.Annotations() {
			metav1.SetMetaDataAnnotation(&out.ObjectMeta, key, value)
		}
	}
	out.Labels, out.Spec.ProviderID, out.Spec.Taints = node.Labels, node.Spec.ProviderID, node.Spec.Taints
	out.Status.NodeInfo.KubeletVersion, out.Status.Images = node.Status.NodeInfo.KubeletVersion, node.Status.Images
	return out
}

func redactVolume(pv corev1.PersistentVolume) corev1.PersistentVolume {
	out := corev1.PersistentVolume{ObjectMeta: identity(pv.ObjectMeta, annotationMigratedTo)}
	out.Labels, out.Spec.NodeAffinity, out.Status.Phase = pv.Labels, pv.Spec.NodeAffinity, pv.Status.Phase
	out.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{
		AWSElasticBlockStore: pv.Spec.AWSElasticBlockStore, AzureDisk: pv.Spec.AzureDisk, AzureFile: pv.Spec.AzureFile,
		GCEPersistentDisk: pv.Spec.GCEPersistentDisk, Cinder: pv.Spec.Cinder, VsphereVolume: pv.Spec.VsphereVolume,
	}
	if pv.Spec.CSI != nil {
		out.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: pv.Spec.CSI.Driver}
	}
	return out
}

func imagesOnly(template corev1.PodTemplateSpec) (out corev1.PodTemplateSpec) {
	out.Spec.Containers = each(template.Spec.Containers, func(c corev1.Container) corev1.Container {
		return corev1.Container{Name: c.Name, Image: c.Image}
	})
	return out
}
