package source

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
)

// The annotations that are read.
const (
	AnnotationDrivers    = "csi.volume.kubernetes.io/nodeid"
	AnnotationMigratedTo = "pv.kubernetes.io/migrated-to"
	// A claim gets these when its provisioner is asked for a volume. Before 1.23 there is only the second.
	AnnotationProvisioner     = "volume.kubernetes.io/storage-provisioner"
	AnnotationBetaProvisioner = "volume.beta.kubernetes.io/storage-provisioner"
)

func identity(meta metav1.ObjectMeta, annotations ...string) metav1.ObjectMeta {
	out := metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name}
	for _, key := range annotations {
		if value, found := meta.Annotations[key]; found {
			metav1.SetMetaDataAnnotation(&out, key, value)
		}
	}
	return out
}

// TrimNode keeps only the fields that are read, as the other Trim functions do: parameters
// and environments may hold secrets. The result shares memory with the argument.
func TrimNode(node corev1.Node) corev1.Node {
	out := corev1.Node{ObjectMeta: identity(node.ObjectMeta, AnnotationDrivers)}
	if distro, s := readStartup(node.Annotations); s != nil {
		for key, value := range s.annotations(distro) {
			metav1.SetMetaDataAnnotation(&out.ObjectMeta, key, value)
		}
	}
	out.Labels, out.Spec.ProviderID, out.Spec.Taints = node.Labels, node.Spec.ProviderID, node.Spec.Taints
	out.Status.NodeInfo.KubeletVersion, out.Status.Images = node.Status.NodeInfo.KubeletVersion, node.Status.Images
	return out
}

// TrimVolume keeps where a volume is, and what serves it.
func TrimVolume(pv corev1.PersistentVolume) corev1.PersistentVolume {
	out := corev1.PersistentVolume{ObjectMeta: identity(pv.ObjectMeta, AnnotationMigratedTo)}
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

// TrimClaim keeps what a claim waits for.
func TrimClaim(c corev1.PersistentVolumeClaim) (out corev1.PersistentVolumeClaim) {
	out.ObjectMeta, out.Status.Phase = identity(c.ObjectMeta, AnnotationProvisioner, AnnotationBetaProvisioner), c.Status.Phase
	out.Spec.StorageClassName, out.Spec.VolumeName = c.Spec.StorageClassName, c.Spec.VolumeName
	return out
}

// TrimClass keeps the provisioner and the zones.
func TrimClass(c storagev1.StorageClass) storagev1.StorageClass {
	return storagev1.StorageClass{ObjectMeta: identity(c.ObjectMeta), Provisioner: c.Provisioner, AllowedTopologies: c.AllowedTopologies}
}

// TrimCSINode keeps the drivers and the migrated plugins.
func TrimCSINode(n storagev1.CSINode) storagev1.CSINode {
	return storagev1.CSINode{ObjectMeta: identity(n.ObjectMeta, corev1.MigratedPluginsAnnotationKey), Spec: n.Spec}
}

// TrimDaemonSet keeps what it runs, where that may run, and how much of it does.
func TrimDaemonSet(d appsv1.DaemonSet) (out appsv1.DaemonSet) {
	out.ObjectMeta, out.Spec.Template = identity(d.ObjectMeta), trimTemplate(d.Spec.Template)
	out.Status.DesiredNumberScheduled, out.Status.NumberReady = d.Status.DesiredNumberScheduled, d.Status.NumberReady
	out.Status.UpdatedNumberScheduled = d.Status.UpdatedNumberScheduled
	return out
}

// TrimDeployment keeps the same as [TrimDaemonSet].
func TrimDeployment(d appsv1.Deployment) (out appsv1.Deployment) {
	out.ObjectMeta, out.Spec.Template, out.Spec.Replicas = identity(d.ObjectMeta), trimTemplate(d.Spec.Template), d.Spec.Replicas
	out.Status.Replicas, out.Status.ReadyReplicas = d.Status.Replicas, d.Status.ReadyReplicas
	out.Status.UpdatedReplicas, out.Status.Conditions = d.Status.UpdatedReplicas, workload.Refusals(d.Status)
	return out
}

func trimTemplate(template corev1.PodTemplateSpec) (out corev1.PodTemplateSpec) {
	pod := template.Spec
	out.Spec = corev1.PodSpec{NodeSelector: pod.NodeSelector, Affinity: pod.Affinity, Tolerations: pod.Tolerations, HostNetwork: pod.HostNetwork}
	for _, c := range pod.Containers {
		out.Spec.Containers = append(out.Spec.Containers, corev1.Container{Name: c.Name, Image: c.Image, Args: workload.ArgsRead(c)})
	}
	for _, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim != nil {
			out.Spec.Volumes = append(out.Spec.Volumes, volume)
		}
	}
	return out
}

// Kept returns the objects that trim keeps, as it leaves them.
func Kept[T any](objects []T, trim func(T) (T, bool)) (kept []T) {
	for _, o := range objects {
		if trimmed, keep := trim(o); keep {
			kept = append(kept, trimmed)
		}
	}
	return kept
}
