package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// judgeUnseenProvider warns of an in-tree provider that no readable setting names: something
// has set the cloud's providerIDs, and no cloud controller manager is in sight.
func (c *cluster) judgeUnseenProvider(path []release.Version) []daytwo.Finding {
	cloud := c.seen.idCloud()
	read := func(p model.Process) bool { return p.Component == release.ControllerManager && p.Unread == "" }
	if len(path) == 0 || cloud == "" || c.anyProcess(read) || c.showsExternal() || c.hasStaticController() || c.anyProcess(runsInTree) ||
		slices.ContainsFunc(c.seen.nodes, source.Managed) || !cloud.inTree(c.oldest()) {
		return nil
	}
	ends, how := cloud.provider().Removed, "no longer has it"
	if c.oldest().Minor < catalog.ProvidersOff && ends > catalog.ProvidersOff {
		ends, how = catalog.ProvidersOff, "turns it off"
	}
	if c.lastOn(path).Minor < ends {
		return nil
	}
	evidence := "no workload runs a cloud controller manager that could have set them"
	if c.seen.DaemonSets == nil || c.seen.Deployments == nil {
		evidence = "the input shows no cloud controller manager, though it lacks DaemonSets or Deployments"
	}
	return []daytwo.Finding{finding.Warning(CodeProviderUnavailable, object("Flag", release.FlagProvider),
		fmt.Sprintf("The in-tree %s provider is probably in use: the nodes have its providerIDs, and %s.\n"+
			"%s %s, so the kubelets and the controller manager would not start.", cloud, evidence, release.MinorText(ends), how),
		fmt.Sprintf("Look for the provider in the installer's configuration, or on a node with: ps -o args -C kubelet\n"+
			"If it is %s, move to the external cloud controller manager by %s.", cloud, release.MinorText(ends-1)))}
}

// hasStaticController reports whether a cloud controller manager runs as a static pod, and so
// has no workload. On RKE2 that pod is the embedded controller.
func (c *cluster) hasStaticController() bool {
	return c.seen != nil && c.plain() && slices.ContainsFunc(c.seen.Pods, func(pod corev1.Pod) bool {
		return strings.Contains(pod.Name, "cloud-controller-manager") && pod.Status.Phase == corev1.PodRunning
	})
}
