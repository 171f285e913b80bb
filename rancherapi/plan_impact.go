package rancherapi

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/tree"
)

func inRKE(keys ...string) tree.Path { return append(tree.Path{"spec", "rkeConfig"}, keys...) }

// impacts holds the fields outside the pools that do not restart nodes, and the exceptions
// among them, which come first. Sources: restartStamp in pkg/capr/planner/config.go, and
// rkeControlPlane in pkg/controllers/provisioningv2/provisioningcluster/template.go, of Rancher 2.15.
var impacts = []struct {
	path   tree.Path
	impact Impact
}{
	{tree.Path{"metadata", "labels", "rke.cattle.io/init-node-machine-id"}, RestartsNodes},
	{tree.Path{"metadata", "annotations", "provisioning.cattle.io/rke2-prime-enabled"}, RestartsNodes},
	{tree.Path{"metadata"}, NoImpact},
	{tree.Path{"spec", "localClusterAuthEndpoint", "fqdn"}, NoImpact},
	{tree.Path{"spec", "localClusterAuthEndpoint", "caCerts"}, NoImpact},
	{tree.Path{"spec", "cloudCredentialSecretName"}, NoImpact},
	{tree.Path{"spec", "enableNetworkPolicy"}, NoImpact},
	{tree.Path{"spec", "defaultClusterRoleForProjectMembers"}, NoImpact},
	{tree.Path{"spec", "defaultPodSecurityPolicyTemplateName"}, NoImpact},
	{tree.Path{"spec", "clusterAPIConfig"}, NoImpact},
	{tree.Path{"spec", "clusterAgentDeploymentCustomization"}, RedeploysAgents},
	{tree.Path{"spec", "fleetAgentDeploymentCustomization"}, RedeploysAgents},
	{tree.Path{"spec", "webhookDeploymentCustomization"}, RedeploysAgents},
	{tree.Path{"spec", "redeploySystemAgentGeneration"}, RedeploysAgents},
	{inRKE("chartValues"), RewritesManifests},
	{inRKE("additionalManifest"), RewritesManifests},
	{inRKE("upgradeStrategy"), NoImpact},
	{inRKE("machinePoolDefaults"), NewNodesOnly},
}

// clusterImpact takes a field without a rule to reach config.yaml.
func clusterImpact(path tree.Path) Impact {
	for _, rule := range impacts {
		if path.Under(rule.path) {
			return rule.impact
		}
	}
	return RestartsNodes
}

func (i Impact) disruption() daytwo.Disruption {
	switch i {
	case ReplacesMachines, DeletesMachines:
		return daytwo.Replacement
	case RestartsNodes, RedeploysAgents:
		return daytwo.Restart
	}
	return daytwo.NoDisruption
}

func (c change) disruption() daytwo.Disruption {
	// A label or a taint that stays on the nodes leaves their config.yaml all the same.
	if _, field := inPool(c.path); c.Impact == NewNodesOnly && (field == "labels" || field == "taints") {
		return daytwo.Restart
	}
	return c.Impact.disruption()
}

// inPool returns the pool and its field that a path leads into, if any.
func inPool(path tree.Path) (pool, field string) {
	if !path.Under(inRKE("machinePools", "*", "*")) {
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
	if path.Under(inRKE("machineSelectorFiles")) && equality.Semantic.DeepEqual(staticFiles(live), staticFiles(c)) {
		return NoImpact, 0
	}
	if path.Under(inRKE("machinePoolDefaults")) && p.live.before(inPlaceSince) {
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

// sameNodeConfig reports whether an edit leaves the config.yaml of every machine as it is.
func sameNodeConfig(before, after outcome) bool {
	// The installer's image comes from the registry of the layers without a selector.
	installer := func(o outcome) (registry []string) {
		for _, layer := range o.layers() {
			if items := layer.Settings["system-default-registry"]; layer.Selector == nil && len(registry) == 0 {
				registry = items
			}
		}
		return registry
	}
	// Settings hold text as a list of one, so a change between the two shows only in the values.
	forms := func(o outcome, k machineKind) map[string]reflect.Kind {
		values, found := o.rke().MachineGlobalConfig, map[string]reflect.Kind{}
		for _, entry := range o.rke().MachineSelectorConfig {
			if k.selectedBy(entry.MachineLabelSelector) {
				values = with(values, entry.Config)
			}
		}
		for key := range k.config {
			if value := values[key]; value != nil && reflect.TypeOf(value).Kind() != reflect.String {
				found[key] = reflect.TypeOf(value).Kind()
			}
		}
		return found
	}
	return slices.Equal(installer(before), installer(after)) && !slices.ContainsFunc(before.kinds, func(was machineKind) bool {
		now, kept := after.kind(was.Name)
		return kept && (!maps.EqualFunc(was.config, now.config, slices.Equal) || !maps.Equal(forms(before, was), forms(after, now)))
	})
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
			"Rancher's version is not known, so the plan assumes "+inPlaceSince+" or newer. An older one replaces the machines for this change.")
	}
	if lost := leftOnNodes(old, now, field, leaf); lost != "" {
		p.warn(CodeStaysOnNodes, c.poolObject(name), "Existing nodes keep "+lost+", because Rancher does not remove what a pool no longer has.",
			"Remove it from the Nodes with kubectl label or kubectl taint, or replace them.")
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
