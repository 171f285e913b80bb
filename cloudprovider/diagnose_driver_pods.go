package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
	"github.com/daytwo/daytwo/internal/finding"
)

func (e *evidence) nodePlugins(driver string) []workload.Workload {
	return e.workloadsThat(func(w workload.Workload) bool { return w.CSINode && w.Driver == driver })
}

// judgeDriverPods finds CSI controllers and node plugins that are down or missing.
func (c *cluster) judgeDriverPods() (findings []daytwo.Finding) {
	e := c.seen
	for _, pl := range catalog.VolumePlugins {
		findings = append(findings, c.judgeDriverController(pl)...)
		for _, w := range e.nodePlugins(pl.Driver) {
			if e.drivers[pl.Driver].Len() > 0 || !e.uses(pl.Driver) && !e.uses(pl.Name) { // or else it is reported as not registered
				findings = append(findings, e.judgeNodePods(w)...)
			}
		}
	}
	// Of a driver that is not a cloud's, only its workloads are known.
	for _, w := range e.workloadsThat(func(w workload.Workload) bool { return w.Driver == "" && w.Wanted > 0 }) {
		if w.CSIController && w.Ready == 0 {
			why, fix := e.whyDown(w)
			findings = append(findings, finding.Warning(CodeDriverDown, w.Object(), why+"\n"+withoutController, fix))
		} else if w.CSINode {
			findings = append(findings, e.judgeNodePods(w)...)
		}
	}
	return findings
}

const withoutController = "Without the CSI controller, volumes cannot be created, attached or moved to another node."

func (c *cluster) judgeDriverController(pl catalog.Plugin) []daytwo.Finding {
	e := c.seen
	controllers := e.workloadsThat(func(w workload.Workload) bool { return w.CSIController && w.Driver == pl.Driver })
	claims, effect := sorted(e.asked[pl.Driver]), withoutController
	if len(claims) > 0 {
		effect += "\nClaims stay Pending, like " + some(claims) + "."
	}
	unnamed := e.workloadsThat(func(w workload.Workload) bool { return w.CSIController && w.Driver == "" && w.Ready > 0 })
	switch {
	case len(controllers) > 0 && !slices.ContainsFunc(controllers, hasReadyPod):
		w := slices.MaxFunc(controllers, byPods)
		why, fix := e.whyDown(w)
		f := finding.Warning(CodeDriverDown, w.Object(), why+"\n"+effect, fix)
		if len(e.volumes[pl.Driver])+len(claims) > 0 {
			f.Severity, f.Risk = daytwo.Blocker, true
		}
		return []daytwo.Finding{f}
	case e.drivers[pl.Driver].Len() == 0:
		return nil // that is reported, if anything needs the driver
	// A hosted control plane runs the controller out of sight, and a mirror may have renamed its image.
	case len(controllers) == 0 && e.Deployments != nil && len(e.nodePlugins(pl.Driver)) > 0 &&
		slices.ContainsFunc(e.nodes, isServer) && (len(unnamed) == 0 || len(claims) > 0):
		return []daytwo.Finding{finding.Warning(CodeDriverDown, object("CSIDriver", pl.Driver),
			"The driver's node plugin runs, and no Deployment was found that runs its controller.\n"+effect,
			"Install the driver's controller, unless a StatefulSet runs it. This check does not read StatefulSets.")}
	}
	return groupFinding(CodeClaimPending, daytwo.Warning, kindClaim, claims,
		fmt.Sprintf("The claim is Pending: %s has been asked for a volume, and has not made it. The objects that were read do not show why.", pl.Driver),
		"That normally takes under two minutes. If this lasts, read the claim's events: kubectl describe pvc -n "+thisObject)
}

// judgeNodePods reports a node plugin with more pods down than there are nodes in trouble.
func (e *evidence) judgeNodePods(w workload.Workload) []daytwo.Finding {
	if w.Ready >= w.Wanted || int(w.Wanted-w.Ready) <= len(slices.DeleteFunc(slices.Clone(e.nodes), isUp)) {
		return nil
	}
	why, fix := fmt.Sprintf("Only %d of the %d pods of %s are ready.", w.Ready, w.Wanted, w.Object()), readPods(w)
	if w.Ready == 0 {
		why, fix = e.whyDown(w)
	}
	return []daytwo.Finding{finding.Warning(CodeDriverDown, w.Object(), why+"\nOn a node where this pod is down, the CSI driver's volumes cannot be mounted.", fix)}
}

// isUp reports whether a node is neither still joining nor lost.
func isUp(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return isUninitialized(t) || t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
}

var serverRoles = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/etcd"}

func isServer(node *corev1.Node) bool {
	return slices.ContainsFunc(serverRoles, func(role string) bool { _, found := node.Labels[role]; return found })
}

// setApart reports whether ordinary pods stay off the node: it is a tainted server, or not Linux.
func setApart(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] == string(corev1.Windows) || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && (slices.Contains(serverRoles, t.Key) || t.Key == "CriticalAddonsOnly")
	})
}

// judgeNodePlugin finds the nodes that lack a driver which others have. One that is set apart
// counts only if a workload with one of the driver's volumes waits, and may run there.
func (c *cluster) judgeNodePlugin(m rollout) (findings []daytwo.Finding) {
	e, inTree := c.seen, sets.New(m.off[release.Kubelet]...).Delete(m.on[release.Kubelet]...)
	lacking := slices.DeleteFunc(slices.Clone(e.nodes), func(node *corev1.Node) bool {
		return e.drivers[m.Driver].Has(node.Name) || !isUp(node) || inTree.Has(node.Name) && !e.uses(m.Driver)
	})
	if len(lacking) == 0 {
		return nil
	}
	waiting := e.waitingFor(m.Plugin)
	report := func(nodes []*corev1.Node, why, fix string) {
		var victims []string
		wanted := sets.New[*corev1.Node]()
		for _, w := range waiting {
			if i := slices.IndexFunc(nodes, w.Placement().Admits); i >= 0 {
				victims, wanted = append(victims, w.Object()), wanted.Insert(nodes[i])
			}
		}
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return setApart(node) && !wanted.Has(node) })
		if len(victims) > 0 {
			why += "\nPods with such a volume are not ready, and may run there: " + some(victims) + "."
		}
		if len(nodes) > 0 {
			findings = append(findings, finding.Warning(CodeDriverMissing, object("CSIDriver", m.Driver), strings.TrimSpace(
				fmt.Sprintf("The CSI driver is not registered on %s, so its volumes cannot be used there.\n%s", some(nodeNames(nodes)), why)), fix))
		}
	}
	plugins := e.nodePlugins(m.Driver)
	if len(plugins) == 0 {
		report(lacking, "The input does not show the driver's DaemonSet, so the cause is unknown.",
			"Check the tolerations and the nodeSelector of the driver's DaemonSet, if pods with volumes run there.")
		return findings
	}
	barred, admitted := obstacles(plugins, lacking)
	for _, group := range barred {
		why, fix := group.explain()
		report(group.nodes, why, fix)
	}
	plugin := slices.MaxFunc(plugins, byPods)
	report(admitted, plugin.Object()+" may run there. The objects that were read do not show why it has not registered.", readPods(plugin))
	return findings
}

// waitingFor returns the workloads that lack pods, and mount one of the plugin's volumes.
func (e *evidence) waitingFor(pl catalog.Plugin) []workload.Workload {
	volumes, claims := sets.New[string](), sets.New(slices.Concat(e.pending[pl.Name], e.pending[pl.Driver])...)
	for _, pv := range slices.Concat(e.volumes[pl.Name], e.volumes[pl.Driver]) {
		volumes.Insert(pv.Name)
	}
	for i := range e.Claims {
		if claim := &e.Claims[i]; volumes.Has(claim.Spec.VolumeName) {
			claims.Insert(claim.Namespace + "/" + claim.Name)
		}
	}
	return e.workloadsThat(func(w workload.Workload) bool {
		return w.Ready < w.Wanted && slices.ContainsFunc(w.Pod.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && claims.Has(w.Namespace+"/"+v.PersistentVolumeClaim.ClaimName)
		})
	})
}
