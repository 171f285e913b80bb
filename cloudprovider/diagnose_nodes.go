package cloudprovider

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

const taintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"

// controller is a workload that runs a cloud controller manager.
type controller struct {
	object        string
	wanted, ready int32
	images        []string
}

var (
	controllerImage = regexp.MustCompile(`cloud-controller-manager|cloud-provider-vsphere|cpi-release-manager|harvester-cloud-provider`)
	imageMinor      = regexp.MustCompile(`:v?1\.(\d+)\.`)
)

// behind reports whether the controller's image was built for an earlier minor.
func (c controller) behind(r release.Version) bool {
	return slices.ContainsFunc(c.images, func(image string) bool {
		tag := imageMinor.FindStringSubmatch(image)
		if tag == nil {
			return false
		}
		minor, _ := strconv.Atoi(tag[1])
		return release.OldestMinor <= minor && minor < r.Minor // Azure's first tags did not follow Kubernetes
	})
}

func (e *evidence) controllers() []controller {
	if e == nil {
		return nil
	}
	var found []controller
	add := func(object string, template corev1.PodTemplateSpec, wanted, ready int32) {
		var images []string
		for _, c := range template.Spec.Containers {
			if controllerImage.MatchString(c.Name + " " + c.Image) {
				images = append(images, c.Image)
			}
		}
		if images != nil {
			found = append(found, controller{object, wanted, ready, images})
		}
	}
	for _, d := range e.DaemonSets {
		add(daytwo.ObjectName("DaemonSet", d.Namespace, d.Name), d.Spec.Template, d.Status.DesiredNumberScheduled, d.Status.NumberReady)
	}
	for _, d := range e.Deployments {
		add(daytwo.ObjectName("Deployment", d.Namespace, d.Name), d.Spec.Template, d.Status.Replicas, d.Status.ReadyReplicas)
	}
	return found
}

// controllerTrouble says why no cloud controller manager works, and whether that was seen.
func (c *cluster) controllerTrouble() (trouble, fix string, seen bool) {
	controllers := c.seen.controllers()
	if slices.ContainsFunc(c.hosts, func(h *source.Host) bool { return h.Embedded }) ||
		slices.ContainsFunc(controllers, func(m controller) bool { return m.ready > 0 }) {
		return "", "", true
	}
	const install = "Install the cloud controller manager, with bootstrap: true in its HelmChart."
	if len(controllers) == 0 {
		if c.seen.DaemonSets == nil || c.seen.Deployments == nil {
			return "It is inferred that no cloud controller manager works: the workloads were not seen.", install, false
		}
		return "No DaemonSet or Deployment runs a cloud controller manager.", install, true
	}
	first := slices.MinFunc(controllers, func(a, b controller) int { return cmp.Compare(a.object, b.object) })
	if first.wanted == 0 {
		return first.object + " has no pod.", `Give it the nodeSelector node-role.kubernetes.io/control-plane: "true". ` +
			`Upstream charts ask for "", which RKE2 and K3s do not use.`, true
	}
	return first.object + " has no ready pod.",
		"Read its pods' events and logs: check the tolerations, the cloud's tags and its rights.", true
}

func uninitialized(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taintUninitialized })
}

func (c *cluster) judgeController() []daytwo.Finding {
	var waiting []string
	for _, node := range c.seen.nodes {
		if uninitialized(node) {
			waiting = append(waiting, node.Name)
		}
	}
	const tainted = "The node has the taint " + taintUninitialized + ", so it takes no pods.\n"
	switch trouble, fix, seen := c.controllerTrouble(); {
	case trouble == "":
		return groupFinding(CodeNodeUninitialized, daytwo.Warning, "Node", waiting,
			tainted+"A cloud controller manager runs and has not cleared it.",
			"If this lasts, read the controller's log: it may not find the instance by the node's name.")
	case len(waiting) > 0:
		return groupFinding(CodeNodeUninitialized, daytwo.Blocker, "Node", waiting, tainted+trouble, fix)
	case seen && c.wantsExternal():
		return []daytwo.Finding{finding.Warning(CodeControllerMissing, object("Component", partController),
			trouble+" New nodes and load balancers will wait for ever.", fix)}
	}
	return nil
}

func (c *cluster) judgeProviderIDs() []daytwo.Finding {
	const again = "A providerID cannot change: drain the node, delete its Node object and restart it, so that it registers again."
	var embedded, foreign, empty, shared []string
	wantsExternal, owners := c.wantsExternal(), map[string]int{}
	wantsCloud := wantsExternal || c.anyProcess(runsInTree)
	for _, node := range c.seen.nodes {
		owners[node.Spec.ProviderID]++
	}
	for _, node := range c.seen.nodes {
		switch id := node.Spec.ProviderID; {
		case id == "":
			if wantsExternal && !uninitialized(node) {
				empty = append(empty, node.Name)
			}
		case owners[id] > 1:
			shared = append(shared, node.Name)
		case !wantsCloud:
		case release.Distribution(idScheme(node)).RKE2OrK3s():
			embedded = append(embedded, node.Name)
		case c.cloud != "" && !c.cloud.provider().ID.MatchString(id):
			foreign = append(foreign, node.Name)
		}
	}
	return slices.Concat(
		groupFinding(CodeWrongProviderID, daytwo.Blocker, "Node", embedded,
			"The embedded controller set the providerID, so the cloud's controller cannot find the instance.",
			"Set disable-cloud-controller: true on every server first. "+again),
		groupFinding(CodeWrongProviderID, daytwo.Blocker, "Node", foreign,
			fmt.Sprintf("The providerID is not of the form %s, so the controller cannot find the instance.", c.cloud.provider().IDForm),
			again),
		groupFinding(CodeWrongProviderID, daytwo.Blocker, "Node", shared,
			"Another Node has the same providerID, as after a node was renamed.",
			"Delete the Node object that no kubelet reports to."),
		groupFinding(CodeWrongProviderID, daytwo.Warning, "Node", empty,
			"The node has no providerID, and no taint that would make a controller give it one.",
			"Start its kubelet with cloud-provider=external. Then drain it, delete its Node object and restart it."),
	)
}
