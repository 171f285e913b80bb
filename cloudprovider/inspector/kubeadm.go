package inspector

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

// staticPods lists by label, since kube-system has a few pods for every node. kubeadm
// labels the control plane with component, and kOps with k8s-app.
func staticPods(into *[]corev1.Pod) read {
	return func(ctx context.Context, c client.Reader) error {
		const names = " in (kube-apiserver, kube-controller-manager, kube-scheduler, cloud-controller-manager)"
		var all, some []corev1.Pod
		for _, text := range []string{"component" + names, "!component, k8s-app" + names} {
			selector, err := labels.Parse(text)
			if err == nil {
				err = lister(&corev1.PodList{}, &some, func(p corev1.Pod) corev1.Pod { return p },
					client.InNamespace(metav1.NamespaceSystem), client.MatchingLabelsSelector{Selector: selector})(ctx, c)
			}
			if err != nil {
				return err
			}
			all = append(all, some...)
		}
		*into = source.Kept(all, source.TrimPod)
		return nil
	}
}

// configMaps gets each by name, so that the right to read those is enough.
func configMaps(names []string, into *[]corev1.ConfigMap) read {
	return func(ctx context.Context, c client.Reader) (refusal error) {
		for _, name := range names {
			var m corev1.ConfigMap
			switch err := c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, &m); {
			case err == nil:
				*into = append(*into, source.Kept([]corev1.ConfigMap{m}, source.TrimConfigMap)...)
			case apierrors.IsForbidden(err):
				refusal = cmp.Or(refusal, err)
			case !apierrors.IsNotFound(err):
				return err
			}
		}
		return refusal
	}
}
