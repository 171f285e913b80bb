package nodeprops

import (
	"fmt"
	"slices"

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
	if !p.accepts(f) && p.options.SkipBlocked {
		f.Severity, f.Message = daytwo.Warning, message+" The change is left out until you accept this risk."
	}
	p.findings = append(p.findings, f)
	return p.accepts(f)
}

func (p *planner) accepts(risk daytwo.Finding) bool {
	return slices.ContainsFunc(p.options.Allow, func(a daytwo.Allowance) bool { return finding.Allows(a, risk) })
}

// ask reports a risk that no step takes, and so blocks nothing. It warns until it is accepted.
func (p *planner) ask(code daytwo.Code, object, message, fix string) (accepted bool) {
	f := finding.Risk(code, object, message, fix)
	if accepted = p.accepts(f); !accepted {
		f.Severity = daytwo.Warning
	}
	p.findings = append(p.findings, f)
	return accepted
}

// toAllow is the line of a fix that accepts a risk for this Node.
func (n *nodePlanner) toAllow(code daytwo.Code) string {
	return "To go ahead anyway, run with: --allow " + string(code) + "=" + n.node.Name
}

// goesAhead reports whether a risky change stays in the plan, which it then blocks unless accepted.
func (p *planner) goesAhead(accepted bool) bool { return accepted || !p.options.SkipBlocked }

func (p *planner) paused() bool {
	if len(p.machines.all) > 0 || slices.Contains(p.snapshot.Paused, p.options.Cluster) {
		p.use(InputClusters, slices.Contains(slices.Concat(p.snapshot.Clusters, p.snapshot.Paused), p.options.Cluster))
	}
	return slices.Contains(p.snapshot.Paused, p.options.Cluster) &&
		!p.risk(CodePaused, "Cluster/"+p.options.Cluster, "The Cluster is paused, so its Nodes are neither checked nor changed.",
			"In the management cluster, set the Cluster's spec.paused to false, and remove any annotation "+capiPaused+".\n"+
				"To go ahead in spite of the pause, run with: --allow "+string(CodePaused))
}

func (p *planner) checkCap() {
	changed, limit := 0, p.options.MaxNodes
	for i := range p.plan.Nodes {
		changed += min(len(p.plan.Nodes[i].Changes), 1)
	}
	if limit == 0 || changed <= limit {
		return
	}
	message := fmt.Sprintf("The plan would change %d Nodes, and --max-nodes allows %d.", changed, limit)
	if !p.goesAhead(p.risk(CodeTooManyNodes, allNodes, message, fmt.Sprint("Check that the rules select the right Nodes. If they do, run with: --max-nodes ", changed))) {
		p.plan.Nodes = slices.DeleteFunc(p.plan.Nodes, func(n NodePlan) bool { return !n.Restores && len(n.Changes) > 0 })
	}
}

func (p *planner) checkRules() {
	if p.options.Rules != nil {
		p.coverage.Check("rules")
	}
	for _, r := range p.rules {
		object := r.object()
		if r.machine != nil && len(p.machines.all) == 0 {
			p.use(InputMachines, false)
			p.report(daytwo.Warning, CodeInputUnknown, object,
				"The rule has a machineSelector, but no Machines were read, so it is not applied. What it set earlier stays.",
				supplyMachines)
		} else if !p.used[r.source] {
			p.report(daytwo.Info, CodeRuleUnused, object, "The rule selects no Node, so it has no effect.",
				"If it should select some, compare its selector and nodeNames with: kubectl get nodes --show-labels")
		}
	}
}
