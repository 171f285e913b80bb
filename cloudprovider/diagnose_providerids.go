package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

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
			"The embedded cloud controller of RKE2 or K3s set the Node's spec.providerID, so the cloud's own controller cannot find the instance.",
			"Set disable-cloud-controller: true on every server first. "+again),
		groupFinding(CodeWrongProviderID, daytwo.Blocker, "Node", foreign,
			fmt.Sprintf("The Node's spec.providerID is not of the form %s, so the cloud controller manager cannot find the instance.", c.cloud.provider().IDForm),
			again),
		groupFinding(CodeWrongProviderID, daytwo.Blocker, "Node", shared,
			"Another Node has the same providerID, as after a node was renamed.",
			"Delete the Node that no kubelet updates any more, which is NotReady. Find it with: kubectl get nodes -o wide"),
		groupFinding(CodeWrongProviderID, daytwo.Warning, "Node", empty,
			"The Node has no spec.providerID. The cloud controller manager will not set one, because the Node lacks the taint "+taintUninitialized+".",
			"Start its kubelet with cloud-provider=external. Then drain it, delete its Node object and restart it."),
	)
}
