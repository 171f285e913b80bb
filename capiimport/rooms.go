package capiimport

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/internal/finding"
)

// room is a new Node and what it has free.
type room struct {
	node *corev1.Node
	free *amounts
	// counted means that the selector of the new Nodes takes it.
	counted bool
}

// rooms is the Nodes that can take pods.
type rooms struct {
	storage
	all []room
	// choices is keyed by what pods ask of a Node, of which a cluster has few kinds.
	choices map[string]*choice
}

// choice is the Nodes that suit one kind of pod.
type choice struct {
	rooms []room
	// refusal, without an object, says which test left none.
	refusal daytwo.Finding
	// driverless is a Node that the scheduler may choose although it lacks a volume's driver.
	driverless string
	// full counts, by a pod's requests, the leading rooms that cannot meet them.
	full map[amountsKey]int
	// most is a binary tree over the rooms, with a bound on what any room of each branch has free.
	// What other choices take from the same Nodes leaves those bounds true.
	most []amounts
}

// A Fargate Node runs one pod, and a virtual one has no real capacity.
func isVirtual(node *corev1.Node) bool {
	return node.Labels["eks.amazonaws.com/compute-type"] == "fargate" || node.Labels["type"] == "virtual-kubelet"
}

func (v *survey) rooms(to labels.Selector) (r rooms, findings []daytwo.Finding) {
	r = rooms{storage: v.storage(), choices: map[string]*choice{}}
	for _, node := range v.others {
		switch counted := to.Matches(labels.Set(node.Labels)); {
		case isVirtual(node):
		case readiness.NodeReady(node) && !node.Spec.Unschedulable:
			free := inThousandths(node.Status.Allocatable)
			for _, pod := range v.podsOn[node.Name] {
				free.take(requests(pod))
			}
			r.all = append(r.all, room{node, &free, counted})
		case counted:
			findings = append(findings, finding.Warning(CodeNewNodeNotReady, daytwo.ObjectName("Node", "", node.Name),
				"Node "+node.Name+" is not Ready or is cordoned, so the plan does not count on it for the pods that move.",
				"Wait for it, or find out what is wrong: "+kubectl("describe", "Node/"+node.Name)))
		}
	}
	return r, findings
}

func (r rooms) choose(pod *corev1.Pod) *choice {
	asks := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if affinity := pod.Spec.Affinity; affinity != nil {
		asks.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	key, _ := asks.Marshal() // it sorts maps, and cannot fail
	for _, volume := range r.volumesOf(pod) {
		key = fmt.Appendf(key, "\n%q %s", zoneLabel(volume.Labels), volume.Spec.NodeAffinity)
	}
	key = append(key, strings.Join(r.driversOf(pod), "\n")...)
	if r.choices[string(key)] == nil {
		r.choices[string(key)] = r.narrow(pod)
	}
	return r.choices[string(key)]
}

// narrow rules Nodes out as the scheduler does, and then by their CSI drivers, which it does not.
func (r rooms) narrow(pod *corev1.Pod) *choice {
	affinity, volumes, drivers := nodeaffinity.GetRequiredNodeAffinity(pod), r.volumesOf(pod), r.driversOf(pod)
	c := &choice{rooms: slices.Clone(r.all), full: map[amountsKey]int{}}
	for _, test := range []struct {
		code         daytwo.Code
		suits        func(*corev1.Node) bool
		message, fix string
	}{
		{
			CodeSelectorUnmatched, func(node *corev1.Node) bool { match, _ := affinity.Match(node); return match },
			"no new Node matches its nodeSelector or node affinity.", "Give the new pools the labels that it selects, or change the workload.",
		},
		{
			CodeTaintNotTolerated, func(node *corev1.Node) bool { return tolerates(pod, node.Spec.Taints) },
			"every new Node that it selects has a taint that it does not tolerate.", "Remove the taint from the new pools, or add the toleration to the workload.",
		},
		{
			CodeVolumeUnreachable, func(node *corev1.Node) bool {
				return !slices.ContainsFunc(volumes, func(volume *corev1.PersistentVolume) bool { return !attachable(volume, node) })
			},
			"no new Node on which it could run can attach its volumes.", "Add Nodes in the volumes' zone. Copy a local volume's data by hand.",
		},
		{
			CodeVolumeUnreachable, func(node *corev1.Node) bool {
				has := len(r.drivers) == 0 || r.drivers[node.Name].HasAll(drivers...)
				if !has {
					c.driverless = cmp.Or(c.driverless, node.Name)
				}
				return has
			},
			"no new Node on which it could run has the CSI driver of its volumes (" + strings.Join(drivers, ", ") + ").",
			"Run that driver on the new Nodes, or move the data to a volume of a driver that they have.",
		},
	} {
		c.rooms = slices.DeleteFunc(c.rooms, func(r room) bool { return !test.suits(r.node) })
		if !slices.ContainsFunc(c.rooms, room.isCounted) {
			c.refusal = finding.Risk(test.code, "", test.message, test.fix)
			break
		}
	}
	c.rooms = slices.DeleteFunc(c.rooms, func(r room) bool { return !r.counted })
	return c
}

func (r room) isCounted() bool { return r.counted }

// place takes a pod's share of the first Node that has it free.
func (c *choice) place(needs amounts) bool {
	key := needs.key()
	i := c.full[key]
	if i < len(c.rooms) && !c.rooms[i].free.covers(&needs) {
		if c.most == nil {
			c.most = slices.Repeat([]amounts{{cpu: math.MaxInt64, memory: math.MaxInt64, pods: math.MaxInt64}}, 4*len(c.rooms))
		}
		i = c.search(&needs, i, 1, 0, len(c.rooms))
	}
	if c.full[key] = i; i < len(c.rooms) {
		c.rooms[i].free.take(needs)
	}
	return i < len(c.rooms)
}

// search returns the first room, from that one on, that meets the needs, or else the number of rooms.
// It looks in the branch of the tree that spans low to high, and lowers the bounds that it passes.
func (c *choice) search(needs *amounts, from, branch, low, high int) int {
	found := len(c.rooms)
	switch middle := (low + high) / 2; {
	case high <= from, !c.most[branch].covers(&amounts{cpu: needs.cpu, memory: needs.memory, pods: needs.pods}):
	case high-low == 1:
		if c.most[branch] = *c.rooms[low].free; c.rooms[low].free.covers(needs) {
			found = low
		}
	default:
		if found = c.search(needs, from, 2*branch, low, middle); found == len(c.rooms) {
			found = c.search(needs, from, 2*branch+1, middle, high)
		}
		a, b := &c.most[2*branch], &c.most[2*branch+1]
		c.most[branch] = amounts{cpu: max(a.cpu, b.cpu), memory: max(a.memory, b.memory), pods: max(a.pods, b.pods)}
	}
	return found
}
