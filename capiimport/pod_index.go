package capiimport

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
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
	fewest, least := [][]*corev1.Pod{x[[3]string{namespace}]}, len(x[[3]string{namespace}])
	requirements, _ := matcher.Requirements()
	for _, r := range requirements {
		if r.Operator() != selection.Equals && r.Operator() != selection.In {
			continue
		}
		lists, count := [][]*corev1.Pod{}, 0
		for _, value := range slices.Sorted(maps.Keys(r.Values())) {
			lists = append(lists, x[[3]string{namespace, r.Key(), value}])
			count += len(lists[len(lists)-1])
		}
		if count < least {
			fewest, least = lists, count
		}
	}
	return slices.DeleteFunc(slices.Concat(fewest...), func(pod *corev1.Pod) bool { return !matcher.Matches(labels.Set(pod.Labels)) })
}
