package cloudprovider

import (
	"fmt"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// judgeEffects says what going from one configuration to another, in one step,
// does to a cluster that already runs.
func judgeEffects(from, to *cluster) ([]daytwo.Finding, daytwo.Disruption) {
	var findings []daytwo.Finding
	disruption := daytwo.Restart
	starts := !blocks(from.judgeStarts())
	wasInTree, isInTree := from.anyProcess(runsInTree), to.anyProcess(runsInTree)
	if starts && (wasInTree != isInTree && (wasInTree || from.wantsExternal()) || from.otherProvider() != "") {
		findings = append(findings, finding.Risk(CodeMigrationNeeded, object("Setting", source.KeyProviderName),
			"This edit changes the cloud provider in one step. "+
				"On a running cluster, existing volumes can stop attaching, and two controllers can manage one load balancer.",
			"Migrate in stages, with cloudprovider migrate.\nOr accept the risk, if the cluster has not been started yet."))
	}
	if h := from.lead(); h.Embedded && (h.Server || !asksForExternal(h)) {
		findings = append(findings, finding.Warning(CodeWrongProviderID, object("Setting", source.KeyNoEmbedded),
			"Nodes that have run with the embedded cloud controller keep the providerID that it gave them, and the cloud cannot find their instances by it.",
			"If there are any, drain each, delete its Node object and restart it."))
	}
	for _, m := range from.rollouts() {
		if len(to.rollout(m.Plugin).off[release.Kubelet]) != len(m.off[release.Kubelet]) {
			findings, disruption = append(findings, drainRequired(m.Plugin)), daytwo.Eviction
		}
	}
	return findings, disruption
}

// judgeChanges finds changes that would not last, or never arrive.
func (d declared) judgeChanges(changes []Change, dropIn int) []daytwo.Finding {
	var findings []daytwo.Finding
	for _, c := range changes {
		if (Layer{Name: c.Layer}).writtenByRancher() && !d.Rancher {
			findings = append(findings, finding.Blocker(CodeManagedByRancher, object("File", c.Layer),
				"Rancher writes this file, and would undo the edit.",
				"Edit the cluster in Rancher.\nOr, if the edit only adds settings, put them in a file whose name sorts later: --drop-in 60-cloud.yaml"))
		}
		key, plus := strings.CutSuffix(c.Key, "+")
		if dropIn == 0 || !plus || c.Layer != d.Layers[dropIn].Name {
			continue
		}
		for _, later := range d.Layers[dropIn+1:] {
			if _, found := later.Settings[key]; found {
				findings = append(findings, finding.Blocker(CodeSettingReplaced, object("Setting", key),
					fmt.Sprintf("%s is read later and sets %s without a +, which discards what the drop-in adds.", later.Name, key),
					fmt.Sprintf("Choose a drop-in name that sorts after it, or write %s+ there.", key)))
			}
		}
	}
	return findings
}

// editSteps has one step for each layer that changes.
func editSteps(changes []Change, disruption daytwo.Disruption) []daytwo.Step {
	var steps []daytwo.Step
	var keys []string
	for i, c := range changes {
		keys = append(keys, c.Key)
		if i+1 < len(changes) && changes[i+1].Layer == c.Layer {
			continue
		}
		steps = append(steps, daytwo.Step{
			Action: ActionConfigure, Object: object("Config", c.Layer), Disruption: disruption,
			Description: "change " + prose(sorted(keys)) + "; it takes effect when the node's service restarts",
		})
		keys = nil
	}
	return steps
}
