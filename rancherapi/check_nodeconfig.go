package rancherapi

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo/internal/tree"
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
	for key, value := range rke.MachineGlobalConfig {
		v.checkKey("machineGlobalConfig."+key, key, value, v.cluster.kinds, key == "cni")
	}
	for i, entry := range rke.MachineSelectorConfig {
		selected := v.cluster.selected(entry.MachineLabelSelector)
		for key, value := range entry.Config {
			if len(selected) > 0 { // else checkSelectors has the finding
				v.checkKey(fmt.Sprintf("machineSelectorConfig[%d].config.%s", i, key), key, value, selected, rke.MachineGlobalConfig[key] != nil)
			}
		}
	}
	for _, path := range tree.Diff(nil, rke.ChartValues) {
		if value, _ := tree.Lookup(tree.Map(rke.ChartValues), path...); value == nil && len(path) > 1 {
			v.warn(CodeNullValue, v.cluster.object(),
				"chartValues."+path.String()+" is null. Rancher stores that, but after an update the null does not reach the chart, so the chart's default applies.",
				"Override the chart's default with an explicit value.")
		}
	}
	v.checkRepeatedArgs()
}

// dispensableKeys are those whose loss endangers nothing, with where each is set instead.
var dispensableKeys = map[string]string{
	"write-kubeconfig-mode": dropIn, "write-kubeconfig-group": dropIn, "write-kubeconfig": dropIn, "debug": dropIn, "v": dropIn,
	"vmodule": dropIn, "log": dropIn, "alsologtostderr": dropIn, "enable-pprof": dropIn, "etcd-expose-metrics": dropIn,
	"supervisor-metrics": dropIn, "etcd-snapshot-compress": dropIn, "etcd-snapshot-name": dropIn, "etcd-s3-timeout": dropIn,
	"lb-server-port":              dropIn,
	"etcd-snapshot-retention":     "Set etcd.snapshotRetention instead.",
	"etcd-snapshot-schedule-cron": "Set etcd.snapshotScheduleCron instead.",
	"etcd-disable-snapshots":      "Set etcd.disableSnapshots instead.",
	"token":                       "Remove it: Rancher makes the token.",
	"agent-token":                 "Remove it: Rancher makes the token.",
	"node-label":                  onMachines,
	// Both distributions pass this flag to the controller manager by themselves.
	"use-service-account-credentials": "Remove it.",
}

const (
	dropIn     = "Remove the key, or use machineSelectorFiles to put it in a file in the nodes' config.yaml.d folder."
	onMachines = "Set labels and taints on the pool, or in the command that registers a custom node."
	inQuotes   = "Write it as text, in quotes."
)

// checkKey follows filterField in Rancher's pkg/capr/planner/filter.go. The key reaches the
// selected machines, and may take the place of an earlier value.
func (v *validator) checkKey(path, key string, value any, selected []machineKind, overrides bool) {
	object, releases := v.cluster.object(), v.live.releases(v.cluster.Cluster)
	known := lookUpKey(releases, key)
	text, isText := value.(string)
	isList := reflect.ValueOf(value).Kind() == reflect.Slice
	_, isBool := value.(bool)
	dropped := func(why, fix string) {
		message := "Rancher would drop " + path + ": " + why + "."
		switch instead, dispensable := dispensableKeys[key]; {
		case value == false || isEmpty(value) || key == "secrets-encryption" && v.cluster.distribution() == "rke2": // which always encrypts
			v.inform(CodeConfigDropped, object, message+" That changes nothing.")
		case dispensable:
			if instead == dropIn && fix == inQuotes { // Rancher passes the key on, as text
				instead = fix
			}
			v.warn(CodeConfigDropped, object, message+" Nodes keep their default.", instead)
		default:
			v.risk(CodeConfigDropped, object, message, fix)
		}
	}
	switch {
	case value == nil && overrides:
		v.warn(CodeConfigDropped, object, path+" is null, so nodes lose the value that the key would have without it.", "Leave it out, or give it a value.")
	case value == nil:
	case key == "node-label" || key == "node-taint": // addLabels and addTaints in pkg/capr/planner/config.go
		dropped("Rancher overwrites that key with the labels or taints of the pool or node", onMachines)
	case len(releases) > 0 && !known.forAgents && !known.forServers:
		dropped("Rancher knows no such key for this Kubernetes version",
			"Correct the spelling, or use machineSelectorFiles to put the key in a file in the nodes' config.yaml.d folder.")
	case !isText && !isList && !isBool:
		dropped("Rancher passes no numbers and no maps on to nodes", inQuotes)
	case known.forServers && !known.forAgents && !slices.ContainsFunc(selected, machineKind.server):
		if slices.ContainsFunc(v.cluster.kinds, func(k machineKind) bool { return k.ControlPlane && !slices.Equal(k.config[key], texts(value)) }) {
			dropped("the key is for etcd and control-plane nodes, and the selector matches only workers", "Move it to machineGlobalConfig.")
		}
	case known.kind == "boolean" && !isBool && !readsAsTrue(text) && !strings.EqualFold(text, "false"):
		v.warn(CodeConfigType, object, path+" is a boolean, and Rancher would read this value as false.", "Write true or false.")
	case !isList && text != "" && listKey.MatchString(key):
		v.warn(CodeConfigType, object, path+" is a list but is given as text, which Rancher's UI can split into letters.",
			"Write it as a list: [VALUE].")
	case isList && slices.ContainsFunc(asList(value), func(item any) bool { _, isMap := item.(tree.Map); return isMap }):
		v.risk(CodeConfigType, object, path+" has a map among its items, which nodes cannot read.", `Write each item as "name=value".`)
	}
}

// checkSelectors finds entries that reach no machine. Rancher matches them against the
// labels of the Machine, which has few of its Node's.
func (v *validator) checkSelectors() {
	c := v.cluster
	for place, selector := range c.selectors() {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil || len(c.selected(selector)) > 0 {
			continue
		}
		v.warn(CodeSelectsNothing, c.object(), fmt.Sprintf("%s selects %s, which no Machine's labels match, so no node will get this entry.", place, parsed),
			"Select the labels of Machines, not of Nodes: "+controlPlaneLabel+", "+etcdLabel+" or "+workerLabel+`, each "true", `+
				poolLabel+", or a pool's own labels.")
	}
	for _, kind := range c.kinds {
		if slices.ContainsFunc(c.files(kind), func(f FileItem) bool { return strings.Contains(f.Path, "/config.yaml") }) {
			v.coverage.Skip("node config in machineSelectorFiles", "the content of files is never read")
		}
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
		for _, arg := range ownArgs(v.cluster.Cluster) {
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
