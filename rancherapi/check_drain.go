package rancherapi

import (
	"maps"
	"slices"
	"strings"
)

// drains returns the drain options that apply to some machine, by field.
func (o outcome) drains() map[string]DrainOptions {
	strategy, used := o.rke().UpgradeStrategy, map[string]DrainOptions{}
	for _, kind := range o.kinds {
		if kind.server() {
			used["controlPlaneDrainOptions"] = strategy.ControlPlaneDrainOptions
		} else {
			used["workerDrainOptions"] = strategy.WorkerDrainOptions
		}
	}
	return used
}

// undrained names the drain options that apply and are off.
func (o outcome) undrained() []string {
	drains := o.drains()
	maps.DeleteFunc(drains, func(_ string, d DrainOptions) bool { return d.Enabled })
	return slices.Sorted(maps.Keys(drains))
}

func drainFix(fields []string) string {
	return "Set " + strings.Join(fields, " and ") + " in upgradeStrategy to {enabled: true, deleteEmptyDirData: true}. Drained pods lose what is in their emptyDir volumes."
}

// stuckDrains are the options with which kubectl's drain refuses pods that every cluster has.
// Source: getHelper in Rancher's pkg/controllers/capr/machinedrain/machinedrain.go.
var stuckDrains = []struct {
	stuck     func(DrainOptions) bool
	pods, fix string
}{
	{func(d DrainOptions) bool { return !d.DeleteEmptyDirData },
		"a pod with an emptyDir volume, as Rancher's own agents have", "deleteEmptyDirData: true"},
	{func(d DrainOptions) bool { return d.IgnoreDaemonSets != nil && !*d.IgnoreDaemonSets },
		"a DaemonSet's pod, such as the CNI's", "ignoreDaemonSets: true"},
}

func (v *validator) checkDrains() {
	for field, options := range v.cluster.drains() {
		for _, row := range stuckDrains {
			// Rancher does not drain a cluster of one node.
			if options.Enabled && row.stuck(options) && v.live.machineCount(v.cluster.Cluster) != 1 {
				v.warn(CodeDrainStuck, v.cluster.object(),
					"With these "+field+", a drain will fail at "+row.pods+". The node will stay cordoned, and Rancher will update no further node.",
					"Set "+row.fix+" in upgradeStrategy."+field+".")
			}
		}
	}
}
