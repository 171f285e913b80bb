package rancherapi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo/rancherapi/internal/tree"
)

// releases returns the cluster's own release or, if the server does not list it,
// all of its distribution: Rancher then passes any key that one of them has.
func (s Snapshot) releases(c Cluster) []Release {
	if release, listed := find(s.Releases, func(r Release) bool { return r.Version == c.Spec.KubernetesVersion }); listed {
		return []Release{release}
	}
	return slices.DeleteFunc(slices.Clone(s.Releases),
		func(r Release) bool { return !strings.Contains(r.Version, c.distribution()) })
}

// listKey tells list keys without release metadata.
var listKey = regexp.MustCompile(`^(tls-san|disable)$|-(arg|extra-mount|extra-env)$`)

func (v *validator) checkNodeConfig() {
	rke := v.cluster.rke()
	releases := v.live.releases(v.cluster)
	for key, value := range rke.MachineGlobalConfig {
		v.checkKey("machineGlobalConfig."+key, key, value, releases, true)
	}
	for i, entry := range rke.MachineSelectorConfig {
		servers := true
		if selector := entry.MachineLabelSelector; selector != nil {
			pool, named := v.cluster.pool(selector.MatchLabels[poolLabel])
			servers = !named || pool.EtcdRole || pool.ControlPlaneRole
		}
		for key, value := range entry.Config {
			v.checkKey(fmt.Sprintf("machineSelectorConfig[%d].config.%s", i, key), key, value, releases, servers)
		}
	}
	for _, path := range tree.Diff(nil, rke.ChartValues) {
		if value, _ := tree.Lookup(tree.Map(rke.ChartValues), path...); value == nil && len(path) > 1 {
			v.warn(CodeNullValue, v.cluster.object(),
				"chartValues."+path.String()+" is null. Rancher stores that, but an update loses it before the chart.",
				"Override the chart's default with an explicit value.")
		}
	}
	v.checkRepeatedArgs()
}

// checkKey follows filterField in Rancher's pkg/capr/planner/filter.go.
func (v *validator) checkKey(path, key string, value any, releases []Release, servers bool) {
	object := v.cluster.object()
	var kind string
	var forAgents, forServers bool
	for _, release := range releases {
		if found, ok := release.AgentArgs[key]; ok {
			kind, forAgents = found.Type, true
		} else if found, ok := release.ServerArgs[key]; ok {
			kind, forServers = found.Type, true
		}
	}
	text, isText := value.(string)
	_, isList := value.([]any)
	_, isBool := value.(bool)
	switch {
	case value == nil:
		v.warn(CodeConfigDropped, object, path+" is null, so nodes do not get the key.", "Leave it out, or give it a value.")
	case len(releases) > 0 && !forAgents && !forServers:
		v.risk(CodeConfigDropped, object, "Rancher would drop "+path+": its metadata for this release has no such key.",
			"Correct the spelling, or deliver it with machineSelectorFiles under config.yaml.d.")
	case !isText && !isList && !isBool:
		v.risk(CodeConfigDropped, object, "Rancher would drop "+path+": it passes no numbers and no maps.",
			"Write it as text, in quotes.")
	case !servers && forServers && !forAgents:
		v.risk(CodeConfigDropped, object, "Rancher would drop "+path+": it is for servers, and the selector matches only workers.",
			"Move it to machineGlobalConfig.")
	case kind == "boolean" && !isBool && !slices.Contains([]string{"true", "t", "yes", "y", "false"}, strings.ToLower(text)):
		v.warn(CodeConfigType, object, path+" is a boolean, and Rancher would read this value as false.", "Write true or false.")
	case !isList && text != "" && listKey.MatchString(key):
		v.warn(CodeConfigType, object, path+" is a list but is given as text, which Rancher's UI can split into letters.",
			"Write it as a list: [VALUE].")
	case isList && slices.ContainsFunc(asList(value), func(item any) bool { _, isMap := item.(tree.Map); return isMap }):
		v.risk(CodeConfigType, object, path+" has a map among its items, which nodes cannot read.", `Write each item as "name=value".`)
	}
}

// losesArgs holds the ranges of Rancher versions whose webhook keeps one
// kube-apiserver-arg for each flag, and whether only with an admission template.
var losesArgs = []struct {
	from, before string
	withTemplate bool
}{{"2.7.2", "2.11.3", true}, {"2.11.3", "2.11.7", false}, {"2.12.0", "2.12.3", false}}

func (v *validator) checkRepeatedArgs() {
	for _, r := range losesArgs {
		if !v.live.before(r.before) || v.live.before(r.from) || r.withTemplate && v.cluster.Spec.PodSecurityAdmissionTemplate == "" {
			continue
		}
		seen := sets.New[string]()
		for _, arg := range ownArgs(v.cluster) {
			if name := flagName(arg); seen.Has(name) || r.withTemplate && name == arg {
				v.risk(CodeArgumentLost, v.cluster.object(),
					"Rancher "+v.live.RancherVersion+" would lose an entry of "+name+" from "+apiServerArgs+".",
					"Give each flag once, as name=value, or upgrade Rancher.")
			}
			seen.Insert(flagName(arg))
		}
	}
}

// texts returns a config value as the items that a node sees.
func texts(value any) []string {
	var items []string
	for _, item := range asList(value) {
		items = append(items, fmt.Sprint(item))
	}
	return items
}
