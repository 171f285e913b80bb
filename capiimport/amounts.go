package capiimport

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
)

// amounts holds resources in thousandths. The usual ones are fields, which saves a map for each pod.
type amounts struct {
	cpu, memory, pods int64
	other             map[corev1.ResourceName]int64
}

// amountsKey is equal for equal requests.
type amountsKey struct {
	cpu, memory int64
	other       string
}

func requests(pod *corev1.Pod) amounts {
	needs := inThousandths(resource.PodRequests(pod, resource.PodResourcesOptions{}))
	needs.pods = 1000
	return needs
}

func inThousandths(list corev1.ResourceList) (a amounts) {
	for name, quantity := range list {
		switch name {
		case corev1.ResourceCPU:
			a.cpu = quantity.MilliValue()
		case corev1.ResourceMemory:
			a.memory = quantity.MilliValue()
		case corev1.ResourcePods:
			a.pods = quantity.MilliValue()
		default:
			a.add(name, quantity.MilliValue())
		}
	}
	return a
}

func (a *amounts) add(name corev1.ResourceName, amount int64) {
	if a.other == nil {
		a.other = map[corev1.ResourceName]int64{}
	}
	a.other[name] += amount
}

func (a *amounts) key() amountsKey {
	var parts []string
	for name, amount := range a.other {
		parts = append(parts, string(name)+"="+strconv.FormatInt(amount, 10))
	}
	slices.Sort(parts)
	return amountsKey{a.cpu, a.memory, strings.Join(parts, ",")}
}

// covers passes over what is not asked for, of which a Node may have less than none.
func (a *amounts) covers(needs *amounts) bool {
	lacks := func(free, asked int64) bool { return asked > 0 && free < asked }
	if lacks(a.cpu, needs.cpu) || lacks(a.memory, needs.memory) || lacks(a.pods, needs.pods) {
		return false
	}
	for name, amount := range needs.other {
		if lacks(a.other[name], amount) {
			return false
		}
	}
	return true
}

func (a *amounts) take(needs amounts) {
	a.cpu, a.memory, a.pods = a.cpu-needs.cpu, a.memory-needs.memory, a.pods-needs.pods
	for name, amount := range needs.other {
		a.add(name, -amount)
	}
}
