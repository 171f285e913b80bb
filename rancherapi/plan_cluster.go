package rancherapi

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/rancherapi/internal/tree"
)

func (p *planner) planCluster(declared Cluster) {
	object := declared.object()
	live, exists := p.clusters[object]
	if triggers := declared.rke().Triggers; !reflect.ValueOf(triggers).IsZero() &&
		!reflect.DeepEqual(triggers, live.rke().Triggers) {
		p.warn(CodeFieldIgnored, object, "The declared snapshot, restore and rotation triggers are ignored.",
			"Remove them, and request the operation on its own.")
	}
	for key := range declared.Annotations {
		if consumedKey.MatchString(key) {
			p.warn(CodeFieldIgnored, object, "The annotation "+key+" is ignored, since Rancher would remove it again.",
				"Declare the agent's schedulingCustomization itself.")
		}
	}
	c := desiredCluster(unmasked(p, own(declared), own(live)), live)
	p.resolveCredentials(&c, live)
	p.checkConfigRefs(c)
	p.plan.Desired.Clusters = append(p.plan.Desired.Clusters, c)
	found, v := validate(p.live, c, &p.coverage), view{uid: string(live.UID), after: c.comparable()}
	if !exists {
		if p.findings = append(p.findings, found...); p.live.Restricted {
			p.inform(CodeInferred, object, "This user sees no such cluster. If somebody else has one, creating it fails.")
		}
		p.checkUnreadReleases(live, c)
		p.write(ActionCreate, object, v, changes(object, nil, v.after, func(path tree.Path) (Impact, int) {
			if name, field := inPool(path); field == "name" {
				pool, _ := c.pool(name)
				return ifAny(AddsMachines, pool.Size())
			}
			return NoImpact, 0
		}))
		return
	}
	v.before = live.comparable()
	made := changes(object, v.before, v.after, func(path tree.Path) (Impact, int) { return p.impact(live, c, path) })
	// What is already so must not stand in the way of other changes.
	before := found
	if len(made) > 0 {
		before = validate(p.live, live, &finding.Coverage{})
	}
	for _, f := range found {
		if f.Severity == daytwo.Blocker && slices.Contains(before, f) {
			f.Severity, f.Risk = daytwo.Warning, false
		}
		p.findings = append(p.findings, f)
	}
	p.checkTransition(live, c)
	p.checkUnreadReleases(live, c)
	p.write(ActionUpdate, object, v, made)
}

// checkUnreadReleases blocks a new version or node config that the metadata would have judged.
func (p *planner) checkUnreadReleases(live, c Cluster) {
	if p.live.Unread.Releases == "" || c.Spec.RKEConfig == nil || len(p.live.releases(c)) > 0 {
		return
	}
	if slices.ContainsFunc(tree.Diff(live.comparable(), c.comparable()), func(path tree.Path) bool {
		return judgedByRelease.MatchString(path.String())
	}) {
		p.blind(c.object(), checkedRelease, p.live.Unread.Releases)
	}
}

var judgedByRelease = regexp.MustCompile(`^spec\.(kubernetesVersion|rkeConfig\.machine(Global|Selector)Config)`)

// inPool returns the pool and its field that a path leads into, if any.
func inPool(path tree.Path) (pool, field string) {
	if len(path) < 5 || path[2] != "machinePools" {
		return "", ""
	}
	return strings.Trim(path[3], "[]"), path[4]
}

// inPlaceSince is the first Rancher whose Cluster API updates the labels and
// annotations of machines instead of replacing them.
const inPlaceSince = "2.8"

var templateFields = []string{"labels", "taints", "etcdRole", "controlPlaneRole", "workerRole", "machineOS",
	"drainBeforeDelete", "drainBeforeDeleteTimeout", "hostnameLengthLimit"}

func (p *planner) impact(live, c Cluster, path tree.Path) (Impact, int) {
	if name, field := inPool(path); field != "" {
		return p.poolImpact(live, c, name, field, path[len(path)-1])
	}
	if slices.Contains(path, "machineSelectorFiles") && reflect.DeepEqual(staticFiles(live), staticFiles(c)) {
		return NoImpact, 0
	}
	if slices.Contains(path, "machinePoolDefaults") && p.live.before(inPlaceSince) {
		machines := 0
		for _, pool := range live.Pools() {
			if pool.HostnameLengthLimit == 0 {
				machines += p.replace(live, pool, "Rancher before "+inPlaceSince+" cannot change hostnameLengthLimit in place", false)
			}
		}
		return ifAny(ReplacesMachines, machines)
	}
	return clusterImpact(path), 0
}

// staticFiles returns the selector files whose change restarts a node.
func staticFiles(c Cluster) []SelectorFiles {
	return slices.DeleteFunc(ownFiles(c), func(f SelectorFiles) bool {
		return !slices.ContainsFunc(f.FileSources, func(source FileSource) bool {
			return slices.ContainsFunc(slices.Concat(source.Secret.Items, source.ConfigMap.Items),
				func(i FileItem) bool { return !i.Dynamic })
		})
	})
}

func (p *planner) poolImpact(live, c Cluster, name, field, leaf string) (Impact, int) {
	old, had := live.pool(name)
	now, has := c.pool(name)
	switch {
	case !had && field == "name":
		return ifAny(AddsMachines, now.Size())
	case !has && field == "name":
		return ifAny(DeletesMachines, old.Size())
	case !had || !has:
		return NoImpact, 0
	case field == "quantity" && now.Size() > old.Size():
		return AddsMachines, now.Size() - old.Size()
	case field == "quantity":
		return ifAny(DeletesMachines, old.Size()-now.Size())
	case field == "machineConfigRef" && !p.sameMachines(c, old, now):
		_, compared := p.configs[c.configObject(old)]
		return ifAny(ReplacesMachines, p.replace(live, old, "it moves to another machine config", compared))
	case field == "userdata" && !now.usesDriver():
		return ifAny(ReplacesMachines, p.replace(live, old, "its userdata changes", true))
	case !slices.Contains(templateFields, field) || old.Size() == 0:
		return NoImpact, 0
	case p.live.before(inPlaceSince):
		return ReplacesMachines, p.replace(live, old, "Rancher before "+inPlaceSince+" cannot change "+field+" in place", false)
	}
	if _, err := version.ParseGeneric(p.live.RancherVersion); err != nil {
		p.inform(CodeInferred, c.poolObject(name),
			"Rancher is taken to be "+inPlaceSince+" or newer. An older one replaces the machines for this change.")
	}
	if lost := leftOnNodes(old, now, field, leaf); lost != "" {
		p.warn(CodeStaysOnNodes, c.poolObject(name), "Existing nodes keep "+lost+".", "Remove it from them too, or replace them.")
		if !strings.HasSuffix(field, "Role") {
			return NewNodesOnly, 0
		}
	}
	switch field {
	case "drainBeforeDelete", "drainBeforeDeleteTimeout":
		return NoImpact, 0
	case "hostnameLengthLimit":
		return NewNodesOnly, 0
	}
	return RestartsNodes, 0
}

// leftOnNodes names what a pool's change fails to take off its nodes.
func leftOnNodes(old, now MachinePool, field, leaf string) string {
	if _, kept := now.Labels[leaf]; field == "labels" && !kept {
		return "the label " + leaf
	}
	if field == "workerRole" && now.WorkerRole {
		return "the taints of their other roles"
	}
	var lost []string
	for _, taint := range old.Taints {
		if field == "taints" && !slices.ContainsFunc(now.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			lost = append(lost, "the taint "+taint.ToString())
		}
	}
	return strings.Join(lost, " and ")
}

// checkTransition judges what only a change to an existing cluster can get wrong.
func (p *planner) checkTransition(live, c Cluster) {
	object, old, now := c.object(), live.rke(), c.rke()
	immutable := func(what string, changed bool) {
		if changed {
			p.block(CodeImmutable, object, what+" cannot be changed on an existing cluster.",
				"Put the live value back, or make a new cluster.")
		}
	}
	if live.DeletionTimestamp != nil {
		p.block(CodeDeleting, object, "The cluster is being deleted.", "Wait until it is gone.")
	}
	immutable("Whether there is an rkeConfig", (live.Spec.RKEConfig == nil) != (c.Spec.RKEConfig == nil))
	if live.Spec.RKEConfig == nil || c.Spec.RKEConfig == nil {
		return
	}
	immutable("The distribution, RKE2 or K3s,", live.distribution() != c.distribution())
	// The variable may move into the field, with the same value.
	old.DataDirectories.SystemAgent = cmp.Or(old.DataDirectories.SystemAgent, live.agentVar(agentDirVar))
	now.DataDirectories.SystemAgent = cmp.Or(now.DataDirectories.SystemAgent, c.agentVar(agentDirVar))
	immutable("A data directory", old.DataDirectories != now.DataDirectories)
	for _, pool := range now.MachinePools {
		if was, had := live.pool(pool.Name); had && was.usesDriver() && was.MachineConfigRef.Kind != pool.MachineConfigRef.Kind {
			p.block(CodeImmutable, c.poolObject(pool.Name), "A pool keeps the fields of its first driver, so it cannot move to another.",
				"Give the pool a new name.")
		}
	}
	p.checkVersionChange(live, c)
	if !p.live.mayHaveMachines(live) {
		return
	}
	if now.Etcd.DisableSnapshots && !old.Etcd.DisableSnapshots {
		p.risk(CodeEndangersEtcd, object, "Scheduled etcd snapshots would stop.", "Accept this if etcd is backed up another way.")
	}
	for key, standard := range map[string]string{
		"cni": "calico", "flannel-backend": "vxlan", "cluster-cidr": "10.42.0.0/16", "service-cidr": "10.43.0.0/16",
	} {
		value := func(r RKEConfig) string {
			return strings.TrimPrefix(cmp.Or(strings.Join(texts(r.MachineGlobalConfig[key]), ","), standard), "multus,")
		}
		if value(old) != value(now) {
			p.risk(CodeChangesNetwork, object, fmt.Sprintf("%s would go from %s to %s, which breaks a running cluster's network.", key,
				value(old), value(now)),
				"Put the live value back, or make a new cluster.")
		}
	}
}

func (p *planner) checkVersionChange(live, c Cluster) {
	from, fromErr := version.ParseSemantic(live.Spec.KubernetesVersion)
	to, toErr := version.ParseSemantic(c.Spec.KubernetesVersion)
	switch {
	case fromErr != nil || toErr != nil:
	case to.LessThan(from):
		p.risk(CodeVersionJump, c.object(), fmt.Sprintf("v%s to v%s is a downgrade.", from, to),
			"Restore an etcd snapshot together with its Kubernetes version instead.")
	case to.Major() > from.Major() || to.Minor() > from.Minor()+1:
		p.risk(CodeVersionJump, c.object(), fmt.Sprintf("v%s to v%s skips a minor version.", from, to),
			fmt.Sprintf("Upgrade to %d.%d first.", from.Major(), from.Minor()+1))
	}
}
