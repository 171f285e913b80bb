package capiimport

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/internal/finding"
)

// amounts holds resources in thousandths.
type amounts map[corev1.ResourceName]int64

// room is a new Node and what it has free.
type room struct {
	node *corev1.Node
	free amounts
}

// claimant is a pod that has to move, and the Nodes that suit it.
type claimant struct {
	pod   *corev1.Pod
	needs amounts
	rooms []room
}

// checkFit places the pods that move on the new Nodes, which eviction itself
// never checks. The choosiest and largest go first.
func (v *survey) checkFit(to labels.Selector) []daytwo.Finding {
	const fit = "room, selectors, taints and volume zones on the other Nodes"
	v.coverage.Check(fit)
	rooms, findings := v.rooms(to)
	if len(rooms) == 0 && slices.ContainsFunc(v.old, func(n OldNode) bool { return slices.Contains(n.Needs, ActionRemove) }) {
		v.coverage.Skip(fit, "no other Node is Ready and schedulable")
		return append(findings, finding.Blocker(CodeNoNewNodes, v.Pools[0].object(),
			"No Ready, schedulable Node could take its place.", "Create the replacement pools and wait for their Nodes."))
	}
	volumes := v.volumesByClaim()
	findings = append(findings, v.placeWaiting(rooms, volumes)...)
	var claimants []claimant
	for _, pod := range slices.Concat(v.evicted, v.stranded) {
		if metav1.GetControllerOf(pod) == nil {
			continue // it does not come back
		}
		suitable, refusal := suitableRooms(pod, rooms, volumes)
		if findings = append(findings, refusal...); len(suitable) > 0 {
			claimants = append(claimants, claimant{pod, requests(pod), suitable})
		}
		if dependsOnNeighbours(pod) {
			v.coverage.Skip("pod affinity, spread rules, host ports and device claims", "they are not simulated")
			findings = append(findings, finding.Warning(CodePlacementUnchecked, workload(pod),
				"Its pod affinity, spread rules, host ports or device claims were not simulated.",
				"Check that there are enough new Nodes, in enough zones."))
		}
	}
	slices.SortStableFunc(claimants, func(a, b claimant) int {
		return cmp.Or(cmp.Compare(len(a.rooms), len(b.rooms)),
			cmp.Compare(b.needs[corev1.ResourceCPU], a.needs[corev1.ResourceCPU]),
			cmp.Compare(b.needs[corev1.ResourceMemory], a.needs[corev1.ResourceMemory]))
	})
	for _, c := range claimants {
		if !c.place() {
			findings = append(findings, finding.Risk(CodeNoCapacity, workload(c.pod),
				"The new Nodes that suit it have no room for all its pods.", "Grow the new pools.\nOr accept this if an autoscaler will."))
		}
	}
	return findings
}

// place takes the pod's share of the first Node that has it free.
func (c claimant) place() bool {
	i := slices.IndexFunc(c.rooms, func(r room) bool { return r.free.covers(c.needs) })
	if i >= 0 {
		c.rooms[i].free.take(c.needs)
	}
	return i >= 0
}

// placeWaiting sets room aside for the pods that have no Node yet, such as the
// successors of those just evicted. Whatever keeps one waiting, which may not be
// simulated here, could also keep the successor of a workload's last Ready pod.
func (v *survey) placeWaiting(rooms []room, volumes volumesByClaim) (findings []daytwo.Finding) {
	moving := sets.New[string]()
	for _, pod := range v.evicted {
		moving.Insert(workload(pod))
	}
	for _, pod := range v.podsOn[""] {
		if pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
			continue
		}
		suitable, _ := suitableRooms(pod, rooms, volumes)
		claimant{pod, requests(pod), suitable}.place()
		if moving.Has(workload(pod)) {
			report := finding.Warning
			if t := v.workloads[readiness.Workload(pod)]; t != nil && t.ready == 1 && t.leaving {
				report = finding.Risk
			}
			findings = append(findings, report(CodePodUnplaced, workload(pod),
				"One of its pods waits for a Node, so evicted ones may find none either.",
				"Find out why it is not scheduled, unless the workload always has a queue."))
		}
	}
	return findings
}

func (v *survey) rooms(to labels.Selector) (rooms []room, findings []daytwo.Finding) {
	for _, node := range v.others {
		// A Fargate Node runs one pod, and a virtual one has no real capacity.
		virtual := node.Labels["eks.amazonaws.com/compute-type"] == "fargate" || node.Labels["type"] == "virtual-kubelet"
		if virtual || !to.Matches(labels.Set(node.Labels)) {
			continue
		}
		if !ready(node) || node.Spec.Unschedulable {
			findings = append(findings, finding.Warning(CodeNewNodeNotReady, daytwo.ObjectName("Node", "", node.Name),
				"It is not Ready or is cordoned, so it is not counted.", "Wait for it, or repair it."))
			continue
		}
		free := inThousandths(node.Status.Allocatable)
		for _, pod := range v.podsOn[node.Name] {
			free.take(requests(pod))
		}
		rooms = append(rooms, room{node, free})
	}
	return rooms, findings
}

// suitableRooms narrows the Nodes down as the scheduler does, and says which
// test left none.
func suitableRooms(pod *corev1.Pod, rooms []room, volumes volumesByClaim) ([]room, []daytwo.Finding) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	rooms = slices.Clone(rooms)
	for _, test := range []struct {
		code         daytwo.Code
		suits        func(*corev1.Node) bool
		message, fix string
	}{
		{
			CodeSelectorUnmatched, func(node *corev1.Node) bool { match, _ := affinity.Match(node); return match },
			"No new Node matches its node selector or affinity.", "Label the new pools, or change the workload.",
		},
		{
			CodeTaintNotTolerated, func(node *corev1.Node) bool { return tolerates(pod, node.Spec.Taints) },
			"Every new Node that it selects has a taint that it does not tolerate.", "Remove the taint, or add the toleration.",
		},
		{
			CodeVolumeUnreachable, func(node *corev1.Node) bool { return volumes.reach(pod, node) },
			"No new Node that suits its pod " + pod.Name + " can attach that pod's volumes.",
			"Add Nodes in the volumes' zone. Local volumes have to be moved by hand.",
		},
	} {
		if rooms = slices.DeleteFunc(rooms, func(r room) bool { return !test.suits(r.node) }); len(rooms) == 0 {
			return nil, []daytwo.Finding{finding.Risk(test.code, workload(pod), test.message, test.fix)}
		}
	}
	return rooms, nil
}

func dependsOnNeighbours(pod *corev1.Pod) bool {
	affinity := cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	return affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		len(pod.Spec.ResourceClaims) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
			return c.WhenUnsatisfiable == corev1.DoNotSchedule
		}) ||
		slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
		})
}

func requests(pod *corev1.Pod) amounts {
	needs := inThousandths(resource.PodRequests(pod, resource.PodResourcesOptions{}))
	needs[corev1.ResourcePods] = 1000
	return needs
}

func inThousandths(list corev1.ResourceList) amounts {
	converted := amounts{}
	for name, quantity := range list {
		converted[name] = quantity.MilliValue()
	}
	return converted
}

func (a amounts) covers(needs amounts) bool {
	for name, amount := range needs {
		if amount > 0 && a[name] < amount {
			return false
		}
	}
	return true
}

func (a amounts) take(needs amounts) {
	for name, amount := range needs {
		a[name] -= amount
	}
}
