package cloudprovider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
	"github.com/daytwo/daytwo/internal/finding"
)

// judgeEvidence looks for proof that the stages so far have worked.
func (t *turn) judgeEvidence() {
	c := t.observed
	t.findings = append(t.findings, c.judgeProviderIDs()...)
	t.require(true, slices.DeleteFunc(c.judgeInputs(), func(f daytwo.Finding) bool { return f.Object == object("Input", kindVolume) }))
	for kind, unread := range map[string]bool{
		kindVolume: c.seen.Volumes == nil, kindClaim: c.seen.Claims == nil, kindClass: c.seen.StorageClasses == nil,
		kindCSINode: c.seen.CSINodes == nil, kindDaemonSet: c.seen.DaemonSets == nil, kindDeployment: c.seen.Deployments == nil,
	} {
		if unread {
			t.findings = append(t.findings, finding.Risk(CodeInputUnknown, object("Input", kind),
				kind+" objects show whether the last stage has worked, and they were not read: "+cmp.Or(c.seen.Unread[kind], "the snapshot lacks them")+".",
				fmt.Sprintf("Grant the right to list %s objects in the whole cluster.", kind)))
		}
	}
	t.judgeArrival()
	// A node can have flags that are not declared, or still have one that no longer is.
	if len(t.left) > 0 && t.left[0].Action == ActionUpgrade {
		next := t.left[0].after.oldest()
		t.require(true, addNew(nil, next, c.upgraded(next).judgeStarts()))
	}
	for _, pl := range catalog.VolumePlugins {
		t.judgeDriverEvidence(pl)
	}
	t.judgeControllerEvidence()
	t.judgeRollouts()
}

// judgeRollouts finds updates that have not finished. The old pods stay ready even if the new ones never start.
func (t *turn) judgeRollouts() {
	for _, w := range t.observed.seen.workloadsThat(func(w workload.Workload) bool {
		return w.Old > 0 && (w.ControllerImage != "" || w.NodeManager || w.Driver != "")
	}) {
		t.findings = append(t.findings, finding.Risk(CodeStageUnfinished, w.Object(),
			fmt.Sprintf("%s is being updated, and still has %s of the old version. The new version may not work.", w.Object(), count(int(w.Old), "pod")),
			fmt.Sprintf("Wait for the update. If it is stuck, read the new pods' events and logs. Follow it with: kubectl -n %s rollout status %s/%s",
				w.Namespace, w.Kind, w.Name)))
	}
}

// require makes risks of what a diagnosis reports. If it is not due, because a stage to come is its cure, it only warns.
func (t *turn) require(due bool, findings []daytwo.Finding) {
	for _, f := range findings {
		if f.Severity != daytwo.Info {
			if f.Severity, f.Risk = daytwo.Warning, due; due {
				f.Severity = daytwo.Blocker
			}
		}
		t.findings = append(t.findings, f)
	}
}

// judgeArrival finds nodes whose state says nothing of the last stage, since it has not reached them.
func (t *turn) judgeArrival() {
	var otherVersion, otherSettings, lost []string
	for _, h := range t.observed.hosts {
		undeclared := func(p model.Process) bool {
			return !t.start.anyProcess(func(declared model.Process) bool { return startsAlike(p, declared) })
		}
		if h.Release.Compare(t.start.oldest()) != 0 {
			otherVersion = append(otherVersion, h.Names...)
		} else if !h.Opaque && slices.ContainsFunc(h.Processes, undeclared) {
			otherSettings = append(otherSettings, h.Names...)
		}
	}
	for _, node := range t.observed.seen.nodes {
		if !isUp(node) && !uninitialized(node) {
			lost = append(lost, node.Name)
		}
	}
	const wait = "Wait until the last edit has reached every node. Each takes a few minutes, plus the time to drain it."
	t.findings = append(t.findings, groupFinding(CodeStageUnfinished, daytwo.Blocker, "Node", otherVersion,
		fmt.Sprintf("The node does not run the declared version, %s.", t.start.oldest()), wait)...)
	t.require(true, slices.Concat(
		groupFinding(CodeStageUnfinished, daytwo.Blocker, "Node", otherSettings,
			"The node was last started with other feature gates or cloud flags than are declared.",
			wait+"\nIf this lasts, look for a file of your own in the node's config.yaml.d, and move its settings to the declaration."),
		groupFinding(CodeStageUnfinished, daytwo.Blocker, "Node", lost,
			"The node is not ready, so there is no evidence that the last stage works there.",
			"Repair or remove the node. See its conditions: kubectl describe node "+thisObject)))
}

// startsAlike leaves cloud-config out, since Rancher writes that to a file and passes the path.
func startsAlike(a, b model.Process) bool {
	return a.Component == b.Component && maps.Equal(a.GateValues(), b.GateValues()) &&
		!slices.ContainsFunc([]string{release.FlagProvider, release.FlagVolumePlugin, release.FlagLeaderMigration},
			func(flag string) bool { return a.Flag(flag) != b.Flag(flag) })
}

func (t *turn) judgeDriverEvidence(pl catalog.Plugin) {
	c, e, now := t.observed, t.observed.seen, rollout{Plugin: pl}
	if c.dependsOn(pl) {
		now = c.rollout(pl)
	}
	next := played{after: t.start}
	if len(t.left) > 0 {
		next = t.left[0]
	}
	t.require(next.move != movesStorage, c.judgeStranded(now))
	needed := now.needsDriver() || e.uses(pl.Driver) || t.present[pl.Driver] || next.after.dependsOn(pl) && next.after.rollout(pl).needsDriver()
	if _, awaited := t.awaited(pl.Driver); awaited || !needed {
		t.require(!needed, c.judgeVolumes(now))
		return
	}
	driver, plugins := object("CSIDriver", pl.Driver), e.nodePlugins(pl.Driver)
	if e.drivers[pl.Driver].Len() == 0 {
		why, fix := "No DaemonSet runs its node plugin.", t.readHelmJob(pl.Driver, catalog.DriverCharts[pl.Word], "Install the CSI driver.")
		if len(plugins) > 0 {
			plugin := slices.MaxFunc(plugins, byPods)
			if why, fix = plugin.Object()+" runs. The objects that were read do not show why.", readPods(plugin); plugin.Ready == 0 {
				why, fix = e.whyDown(plugin)
			}
		}
		t.findings = append(t.findings, finding.Blocker(CodeDriverMissing, driver, "The CSI driver is not registered on any node, so its volumes could not be mounted.\n"+why, fix))
		return
	}
	// It is judged as it will be needed: by every kubelet.
	all := rollout{Plugin: pl, on: map[release.Component][]string{release.Kubelet: nodeNames(e.nodes)}}
	onNodes, controller := c.judgeNodePlugin(all), c.judgeDriverController(pl)
	lacking := slices.DeleteFunc(slices.Clone(e.nodes), func(node *corev1.Node) bool { return e.drivers[pl.Driver].Has(node.Name) })
	if len(onNodes) == 0 && len(lacking) > 0 {
		onNodes = append(onNodes, finding.Warning(CodeDriverMissing, driver, "The CSI driver is not registered on "+some(nodeNames(lacking))+", so its volumes cannot be mounted there.",
			"Change the tolerations or the nodeSelector of the driver's DaemonSet, so that it runs there. Or accept the risk, if no pod with a volume ever runs there."))
	}
	for _, w := range plugins {
		onNodes = append(onNodes, e.judgeNodePods(w)...)
	}
	if len(controller) == 0 && len(e.workloadsThat(func(w workload.Workload) bool {
		return w.CSIController && w.Ready > 0 && cmp.Or(w.Driver, pl.Driver) == pl.Driver
	})) == 0 {
		controller = append(controller, finding.Warning(CodeDriverDown, driver, "No Deployment was found that runs the driver's controller.\n"+withoutController,
			"Install the controller. Or accept the risk, if a StatefulSet runs it. This check does not read StatefulSets."))
	}
	t.require(true, slices.Concat(onNodes, controller, c.judgeVolumes(all)))
}

// readHelmJob says where to look for a part that has not appeared.
func (t *turn) readHelmJob(part string, chart catalog.Chart, otherwise string) string {
	if !t.present[part] || t.manifests.index("HelmChart", chart.Name) < 0 {
		return otherwise
	}
	return "A HelmChart normally takes effect within five minutes. If this lasts, read the log of its job: " +
		"kubectl -n kube-system logs job/helm-install-" + chart.Name
}

func (t *turn) judgeControllerEvidence() {
	c, part, chart := t.observed, object("Component", partController), catalog.ControllerCharts[string(t.cloud)]
	findings := c.judgeController()
	if _, awaited := t.awaited(partController); awaited && t.left[0].move == movesProvider {
		t.require(false, findings)
		return
	}
	controllers := c.seen.controllers()
	if t.present[partController] && len(controllers) == 0 {
		findings = append(slices.DeleteFunc(findings, func(f daytwo.Finding) bool { return f.Object == part }),
			finding.Warning(CodeControllerMissing, part, "The HelmChart of the cloud controller manager is declared, but no DaemonSet or Deployment runs it. "+
				"New nodes and LoadBalancer Services will wait for it.", t.readHelmJob(partController, chart, "")))
	}
	updating := len(t.left) > 0 && t.left[0].Action == ActionUpdate
	for _, w := range controllers {
		if 0 < w.Ready && w.Ready < w.Wanted {
			findings = append(findings, finding.Warning(CodeControllerMissing, w.Object(),
				fmt.Sprintf("Only %d of the cloud controller manager's %d pods are ready.", w.Ready, w.Wanted), readPods(w)))
		}
		if builtBefore(t.start.oldest())(w) && !updating && !source.Bundled[t.start.lead().ProviderName()] {
			fix := "If you chose the version in its HelmChart yourself, change it to the release for this Kubernetes version.\n" + t.readHelmJob(partController, chart, "")
			if t.manifests.index("HelmChart", chart.Name) < 0 {
				fix = "The declared manifests do not install it, so this update is yours to make: " + cmp.Or(t.outdated, "update it") + "."
			}
			findings = append(findings, finding.Warning(CodeStageUnfinished, w.Object(),
				fmt.Sprintf("The cloud controller manager runs %s, which was built for an earlier minor than %s.", w.ControllerImage, release.MinorText(t.start.oldest().Minor)), fix))
		}
	}
	t.require(true, findings)
}
