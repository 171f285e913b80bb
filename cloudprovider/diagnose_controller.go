package cloudprovider

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
	"github.com/daytwo/daytwo/internal/finding"
)

const taintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"

func isUninitialized(t corev1.Taint) bool { return t.Key == taintUninitialized }

func uninitialized(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, isUninitialized)
}

// controllers returns the workloads that run a cloud controller manager.
func (e *evidence) controllers() []workload.Workload {
	return e.workloadsThat(func(w workload.Workload) bool { return w.ControllerImage != "" })
}

var imageMinor = regexp.MustCompile(`:v?1\.(\d+)\.`)

// builtBefore tells whether a controller's image was built for an earlier minor.
func builtBefore(r release.Version) func(workload.Workload) bool {
	return func(w workload.Workload) bool {
		tag := imageMinor.FindStringSubmatch(w.ControllerImage)
		if tag == nil {
			return false
		}
		minor, _ := strconv.Atoi(tag[1])
		return release.OldestMinor <= minor && minor < r.Minor // Azure's first tags did not follow Kubernetes
	}
}

// trouble is why something does not work, or the zero value if it does.
type trouble struct {
	why, fix string
	// inferred is set if the objects that would show it were not seen.
	inferred bool
}

// controllerTrouble says why no cloud controller manager works.
func (c *cluster) controllerTrouble() trouble {
	controllers := c.seen.controllers()
	install := "Install the cloud controller manager"
	if c.oldest().Distro.RKE2OrK3s() {
		install += ", with bootstrap: true in its HelmChart"
	}
	switch {
	case slices.ContainsFunc(c.hosts, func(h *source.Host) bool { return h.Embedded }), slices.ContainsFunc(controllers, hasReadyPod),
		c.hasStaticController():
		return trouble{}
	case len(controllers) > 0:
		why, fix := c.seen.whyDown(slices.MaxFunc(controllers, byPods))
		return trouble{why: why, fix: fix}
	case c.seen.DaemonSets == nil || c.seen.Deployments == nil:
		return trouble{"Probably no cloud controller manager works. That is inferred, since the input lacks DaemonSets or Deployments.", install + ".", true}
	}
	why := "No DaemonSet or Deployment runs a cloud controller manager."
	if len(c.seen.workloadsThat(func(w workload.Workload) bool { return w.CSIController })) > 0 {
		why += " A CSI driver's controller is not one: it only serves volumes."
	}
	return trouble{why: why, fix: install + "."}
}

// nodeManagers returns the workloads that initialise nodes in place of a controller, and whether they have to.
func (e *evidence) nodeManagers() (managers []workload.Workload, needed bool) {
	managers = e.workloadsThat(func(w workload.Workload) bool { return w.NodeManager })
	controllers := e.controllers()
	return managers, len(managers)+len(controllers) > 0 && !slices.ContainsFunc(controllers, workload.Workload.InitialisesNodes)
}

// managerTrouble says why nothing initialises nodes in place of the controller.
func (e *evidence) managerTrouble(managers []workload.Workload) trouble {
	if slices.ContainsFunc(managers, hasReadyPod) {
		return trouble{}
	}
	if len(managers) > 0 {
		why, fix := e.whyDown(slices.MaxFunc(managers, byPods))
		return trouble{why: "cloud-node-manager initialises the nodes, and " + why, fix: fix}
	}
	controller := e.controllers()[0]
	t := trouble{
		why: controller.Object() + " does not initialise nodes: its --controllers turns cloud-node off.",
		fix: "Turn cloud-node on in its --controllers.", inferred: e.DaemonSets == nil,
	}
	if strings.Contains(controller.ControllerImage, "azure") || e.idCloud() == Azure {
		t.why += " On Azure the DaemonSet cloud-node-manager does that, and none was found."
		t.fix = "Install cloud-node-manager: set cloudNodeManager.enabled to true in the chart cloud-provider-azure."
	}
	return t
}

// judgeController starts from the nodes that keep their taint, and looks for what should remove it.
func (c *cluster) judgeController() (findings []daytwo.Finding) {
	waiting := slices.DeleteFunc(slices.Clone(c.seen.nodes), func(node *corev1.Node) bool { return !uninitialized(node) })
	stuck := func(severity daytwo.Severity, nodes []*corev1.Node, why, fix string) {
		findings = append(findings, groupFinding(CodeNodeUninitialized, severity, "Node", nodeNames(nodes),
			"The node has the taint "+taintUninitialized+", so ordinary pods cannot be scheduled on it.\n"+why, fix)...)
	}
	missing := func(part string, t trouble, effect string) {
		if t.why != "" && !t.inferred && c.wantsExternal() {
			findings = append(findings, finding.Warning(CodeControllerMissing, object("Component", part), t.why+"\n"+effect, t.fix))
		}
	}
	part, effect, t := partController, "New nodes will stay uninitialised, and new LoadBalancer Services will stay pending.", c.controllerTrouble()
	runs := "A cloud controller manager runs, and has not removed the taint."
	managers, needed := c.seen.nodeManagers()
	if needed {
		missing(part, t, "New LoadBalancer Services will stay pending.")
		part, effect, t = "cloud-node-manager", "New nodes will stay uninitialised.", c.seen.managerTrouble(managers)
		runs = "cloud-node-manager may run there, and has not removed the taint."
	}
	switch {
	case len(waiting) == 0:
		missing(part, t, effect)
	case t.why != "":
		stuck(daytwo.Blocker, waiting, t.why, t.fix)
	default:
		if needed {
			var barred []barredNodes
			barred, waiting = obstacles(managers, waiting)
			for _, group := range barred {
				why, fix := group.explain()
				stuck(daytwo.Blocker, group.nodes, "cloud-node-manager initialises each node, and "+why, fix)
			}
		}
		stuck(daytwo.Warning, waiting, runs+" The objects that were read do not show why.",
			"That normally takes under a minute. If this lasts, read the controller's log: it may not find the instance by the node's name.")
	}
	return findings
}
