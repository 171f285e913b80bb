package cloudprovider

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
	"github.com/daytwo/daytwo/internal/finding"
)

func (e *evidence) workloadsThat(are func(workload.Workload) bool) (found []workload.Workload) {
	if e == nil {
		return nil
	}
	for _, w := range e.workloads {
		if are(w) {
			found = append(found, w)
		}
	}
	return found
}

func hasReadyPod(w workload.Workload) bool { return w.Ready > 0 }

// byPods ranks the workloads that do one job, such as a driver's for Linux and for Windows.
func byPods(a, b workload.Workload) int {
	return cmp.Or(cmp.Compare(a.Ready, b.Ready), cmp.Compare(a.Wanted, b.Wanted))
}

func readPods(w workload.Workload) string {
	return fmt.Sprintf("A pod normally starts within two minutes. If this lasts, read the pods' events and logs: "+
		"kubectl -n %s logs %s/%s --all-containers", w.Namespace, w.Kind, w.Name)
}

// whyDown says why a workload has no ready pod, as far as the objects show it.
func (e *evidence) whyDown(w workload.Workload) (why, fix string) {
	down := w.Object() + " has no ready pod."
	if w.Kind == kindDeployment && w.Wanted == 0 {
		return w.Object() + " is scaled to zero.", fmt.Sprintf("Scale it up: kubectl -n %s scale deployment/%s --replicas=1", w.Namespace, w.Name)
	}
	if w.Refusal != "" {
		return down + " The API server refuses to create one: " + w.Refusal, "Remove the cause of that refusal."
	}
	// A DaemonSet that wants pods has been given nodes.
	if obstacle, barred := w.Placement().Nearest(e.nodes); barred && (w.Kind == kindDeployment || w.Wanted == 0) {
		why, fix = obstacle.Explain(obstacle.Node.Name)
		if w.ControllerImage == "" && !w.NodeManager && slices.ContainsFunc(obstacle.Taints, isUninitialized) {
			why, fix = "Its pods wait for the nodes to be initialised.", "Fix the cloud controller manager first."
		}
		return w.Object() + " has no pod, because none can be scheduled on any node.\n" + why, fix
	}
	if why, fix := goneImage(w); why != "" {
		return down + "\n" + why, fix
	}
	return down + " The objects that were read do not show why.", readPods(w)
}

// obstacles groups the nodes that none of the workloads may run on by what is in the way, in
// the order of the nodes. The rest are those that admit a pod.
func obstacles(workloads []workload.Workload, nodes []*corev1.Node) (groups []barredNodes, rest []*corev1.Node) {
	var placements []workload.Placement
	for _, w := range workloads {
		placements = append(placements, w.Placement())
	}
	index := map[string]int{}
	for _, node := range nodes {
		if slices.ContainsFunc(placements, func(p workload.Placement) bool { return p.Admits(node) }) {
			rest = append(rest, node)
			continue
		}
		// Blame the one that selects the node, or else the one that runs elsewhere.
		i := slices.IndexFunc(placements, func(p workload.Placement) bool { return p.Selects(node) })
		if i < 0 {
			i = slices.Index(workloads, slices.MaxFunc(workloads, byPods))
		}
		obstacle := placements[i].Obstacle(node)
		key, _ := obstacle.Explain(workloads[i].Object())
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, barredNodes{workload: workloads[i], obstacle: obstacle})
		}
		groups[index[key]].nodes = append(groups[index[key]].nodes, node)
	}
	return groups, rest
}

type barredNodes struct {
	workload workload.Workload
	obstacle workload.Obstacle
	nodes    []*corev1.Node
}

func (b barredNodes) explain() (why, fix string) {
	why, fix = b.obstacle.Explain(some(nodeNames(b.nodes)))
	return b.workload.Object() + " has no pod there.\n" + why, fix
}

func nodeNames(nodes []*corev1.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

func goneImage(w workload.Workload) (why, fix string) {
	for _, c := range w.Pod.Containers {
		if why, instead := catalog.GoneImage(c.Image); why != "" {
			return fmt.Sprintf("Its image %s cannot be pulled: %s.", c.Image, why), "Change the image to " + instead + "."
		}
	}
	return "", ""
}

func (e *evidence) judgeImages() (findings []daytwo.Finding) {
	for _, w := range e.workloads {
		if why, fix := goneImage(w); why != "" {
			findings = append(findings, finding.Warning(CodeImageGone, w.Object(),
				why+"\nUnless a mirror serves it, a node that does not have it yet gets ErrImagePull.", fix))
		}
	}
	return findings
}
