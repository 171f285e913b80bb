package capiimport

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// claimant is a pod that has to move, and the Nodes that suit it.
type claimant struct {
	*choice
	pod   *corev1.Pod
	needs amounts
	order int
}

// checkFit places the pods that move on the new Nodes, which eviction itself
// never checks. The choosiest and largest go first.
func (v *survey) checkFit(to labels.Selector) []daytwo.Finding {
	const fit = "room, selectors, taints and volume zones on the other Nodes"
	v.coverage.Check(fit)
	rooms, findings := v.rooms(to)
	if !slices.ContainsFunc(rooms.all, room.isCounted) && v.machinesLeft() {
		v.coverage.Skip(fit, "no other Node is Ready and schedulable")
		return append(findings, finding.Blocker(CodeNoNewNodes, v.Pools[0].object(),
			"Outside the old pools there is no Node that is Ready, schedulable and selected by --to, so evicted pods would stay Pending.",
			"Create the replacement pools, and wait for their Nodes: kubectl get nodes"))
	}
	findings = append(findings, v.placeWaiting(rooms)...)
	var claimants []claimant
	for _, pod := range slices.Concat(v.evicted, v.stranded) {
		if metav1.GetControllerOfNoCopy(pod) == nil {
			continue // it does not come back
		}
		choice := rooms.choose(pod)
		if f := choice.refusal; f.Code != "" {
			if f.Object, f.Message = workload(pod), aPodOf(pod)+" would not start again: "+f.Message; f.Code == CodeVolumeUnreachable {
				f.Message += rooms.ties(pod)
			}
			findings = append(findings, f)
		} else {
			claimants = append(claimants, claimant{choice, pod, requests(pod), len(claimants)})
		}
		findings = append(findings, v.checkDrivers(pod, rooms, choice)...)
		if dependsOnNeighbours(pod) {
			v.coverage.Skip("pod affinity, spread rules, host ports and device claims", "the planner does not simulate them")
			findings = append(findings, finding.Warning(CodePlacementUnchecked, workload(pod),
				aPodOf(pod)+" has required pod affinity or anti-affinity, topology spread constraints, a hostPort or resourceClaims, "+
					"which the planner does not simulate. If no new Node suits it, it stays Pending and the migration waits.",
				"Check that there are enough new Nodes, in enough zones."))
		}
	}
	findings = append(findings, v.checkNodeLocalServices(claimants)...)
	slices.SortFunc(claimants, func(a, b claimant) int {
		return cmp.Or(cmp.Compare(len(a.rooms), len(b.rooms)), cmp.Compare(b.needs.cpu, a.needs.cpu), cmp.Compare(b.needs.memory, a.needs.memory), a.order-b.order)
	})
	for _, c := range claimants {
		if !c.place(c.needs) {
			findings = append(findings, finding.Risk(CodeNoCapacity, workload(c.pod),
				aPodOf(c.pod)+" would stay Pending: the new Nodes on which it could run have no room for its resource requests."+rooms.ties(c.pod),
				"Add Nodes to the new pools.\nOr accept this if an autoscaler will add them."))
		}
	}
	return findings
}

func (v *survey) checkDrivers(pod *corev1.Pod, rooms rooms, choice *choice) []daytwo.Finding {
	const check = "that the new Nodes run the volumes' CSI drivers"
	switch drivers := rooms.driversOf(pod); {
	case v.Unread[listCSINodes] != "" && len(drivers)+len(rooms.volumesOf(pod)) > 0:
		return []daytwo.Finding{v.unread(check, listCSINodes)}
	case len(drivers) == 0:
	case len(rooms.drivers) == 0:
		v.coverage.Skip(check, "there are no CSINodes")
	default:
		if v.coverage.Check(check); choice.driverless != "" && len(choice.rooms) > 0 {
			return []daytwo.Finding{finding.Warning(CodeVolumeDriverMissing, workload(pod),
				aPodOf(pod)+" may be scheduled on a Node such as "+choice.driverless+", which lacks a CSI driver of its volumes ("+
					strings.Join(drivers, ", ")+"). The pod would not start there.",
				"Run the driver there, or keep the workload off those Nodes with a node selector.")}
		}
	}
	return nil
}

// placeWaiting sets room aside for the pods that have no Node yet, such as the
// successors of those just evicted. Whatever keeps one waiting, which may not be
// simulated here, could also keep the successor of a workload's last Ready pod.
func (v *survey) placeWaiting(rooms rooms) (findings []daytwo.Finding) {
	moving := sets.New[string]()
	for _, pod := range v.evicted {
		moving.Insert(workload(pod))
	}
	for _, pod := range v.podsOn[""] {
		if pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
			continue
		}
		rooms.choose(pod).place(requests(pod))
		if moving.Has(workload(pod)) {
			report := finding.Warning
			if t := v.workloads[readiness.Workload(pod)]; t != nil && t.ready == 1 && t.leaving {
				report = finding.Risk
			}
			findings = append(findings, report(CodePodUnplaced, workload(pod),
				aPodOf(pod)+" is Pending without a Node, so the pods that are evicted may not be scheduled either.",
				"Unless the workload always has pods queued, find out why: "+terminal.Command("kubectl", "-n", pod.Namespace, "get", "events", "--field-selector", "reason=FailedScheduling")))
		}
	}
	return findings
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
