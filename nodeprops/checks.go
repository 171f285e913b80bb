package nodeprops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// allNodes is the object of findings about the whole cluster.
const allNodes = "Node/*"

func (p *planner) report(severity daytwo.Severity, code daytwo.Code, object, message, fix string) {
	p.findings = append(p.findings, finding.New(severity, code, object, message, fix))
}

// block reports what cannot work. The caller leaves it out of the plan.
func (p *planner) block(code daytwo.Code, object, message, fix string) {
	severity := daytwo.Blocker
	if p.options.SkipBlocked {
		severity = daytwo.Warning
	}
	p.report(severity, code, object, message, fix)
}

// risk reports a risk and returns whether it is accepted.
func (p *planner) risk(code daytwo.Code, object, message, fix string) (accepted bool) {
	f := finding.Risk(code, object, message, fix)
	accepted = finding.Plan([]daytwo.Finding{f}, nil, p.options.Allow).Err() == nil
	if !accepted && p.options.SkipBlocked {
		f.Severity, f.Message = daytwo.Warning, message+" This is left out until the risk is accepted."
	}
	p.findings = append(p.findings, f)
	return accepted
}

func (p *planner) paused() bool {
	return slices.Contains(p.snapshot.Paused, p.options.Cluster) &&
		!p.risk(CodePaused, "Cluster/"+p.options.Cluster, "The Cluster is paused, so no Node is planned.", "Unpause it.")
}

func (p *planner) checkCap() {
	changed, limit := len(p.plan.Nodes), p.options.MaxNodes
	if limit == 0 || changed <= limit {
		return
	}
	message := fmt.Sprintf("%d Nodes would change, and the cap is %d.", changed, limit)
	if !p.risk(CodeTooManyNodes, allNodes, message, "Narrow the rules, or raise the cap.") && p.options.SkipBlocked {
		p.plan.Nodes = slices.DeleteFunc(p.plan.Nodes, func(n NodePlan) bool { return !n.Restores })
		p.nodeSteps = slices.DeleteFunc(p.nodeSteps, func(s daytwo.Step) bool { return s.Action != ActionRestore })
	}
}

func (p *planner) checkRules() {
	for _, r := range p.rules {
		object := daytwo.ObjectName("Rule", "", r.source[len(rulePrefix):])
		if r.machine != nil && len(p.machines.all) == 0 {
			p.report(daytwo.Warning, CodeInputUnknown, object,
				"The rule selects by Machine, and there are none to see. What it has set stays as it is.",
				"Supply the management cluster's Machines.")
		} else if !p.used[r.source] {
			p.report(daytwo.Info, CodeRuleUnused, object, "The rule selects no Node.", "")
		}
	}
}

func (p *planner) checkInputs() {
	for _, unread := range p.snapshot.Unread {
		p.report(daytwo.Warning, CodeInputUnknown, allNodes, "Could not read "+unread+".", "Grant the right to read that.")
	}
	p.checkMachines()
	if p.unrecorded > 0 {
		p.report(daytwo.Warning, CodeInputUnknown, allNodes,
			"With no Machines and no records to see, a control-plane Node that came back bare can pass for a worker.",
			"Supply the Machines, or the ConfigMap "+RecordNamespace+"/"+RecordConfigMap+" if there is one.\n"+
				"If a control-plane Node has lost its role, see that kube-apiserver and etcd run on its host, and confirm it.")
	}
}

// checkMachines reports Machines that are missing, or are not those of the Nodes.
func (p *planner) checkMachines() {
	var managed, member, identified, matched bool
	for _, node := range p.nodes {
		managed = managed || hasKey(node.Annotations, capiPrefix+"machine")
		member = member || annotatedCluster(node) == p.options.Cluster // the Nodes of a MachinePool need have no Machine
		identified = identified || node.Spec.ProviderID != ""
		matched = matched || hasKey(p.machines.byProviderID, strings.ToLower(node.Spec.ProviderID))
	}
	switch none := len(p.machines.all) == 0; {
	case p.options.Cluster != "" && !member && !matched && (none || identified):
		p.report(daytwo.Warning, CodeInputUnknown, allNodes,
			"No Machine of the Cluster "+p.options.Cluster+" has the provider ID of one of these Nodes.",
			"Check the Cluster's name, and that the Nodes are its own.\nSupply its Machines, KubeadmConfigs and Cluster.")
	case none && managed:
		p.report(daytwo.Warning, CodeInputUnknown, allNodes,
			"Cluster API manages these Nodes, but their Machines were not seen, nor any pause or record on them.",
			"Supply the management cluster's Machines, KubeadmConfigs and Clusters.")
	case p.options.Cluster == "" && len(p.snapshot.Machines) > 0:
		p.report(daytwo.Info, CodeInputUnknown, allNodes, "No Machine has the provider ID of a Node, so Machines are ignored.",
			"If they do belong to these Nodes, name their Cluster.")
	}
}
