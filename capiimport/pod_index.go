package capiimport

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// podIndex finds pods by a label, so that matching selectors against a large
// cluster's pods does not take the product of the two.
type podIndex map[[3]string][]*corev1.Pod

func (x podIndex) add(pod *corev1.Pod) {
	x[[3]string{pod.Namespace}] = append(x[[3]string{pod.Namespace}], pod)
	for key, value := range pod.Labels {
		x[[3]string{pod.Namespace, key, value}] = append(x[[3]string{pod.Namespace, key, value}], pod)
	}
}

// selected takes an invalid selector to match nothing, as the API server does.
func (x podIndex) selected(namespace string, selector *metav1.LabelSelector) []*corev1.Pod {
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || selector == nil {
		return nil
	}
	fewest := x[[3]string{namespace}]
	for key, value := range selector.MatchLabels {
		if pods := x[[3]string{namespace, key, value}]; len(pods) < len(fewest) {
			fewest = pods
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(pod *corev1.Pod) bool { return !matcher.Matches(labels.Set(pod.Labels)) })
}
