package rancherapi

import (
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/finding"
)

// judgedConfig holds only what reaches a machine. The rest has findings of its own.
func (s Snapshot) judgedConfig(o outcome) cloudprovider.Config {
	return cloudConfig(o.Cluster, slices.DeleteFunc(s.passedLayers(o.Cluster),
		func(l cloudprovider.Layer) bool { return len(o.selected(l.Selector)) == 0 }), o.kinds)
}

func (v *validator) checkCloud() {
	object := v.cluster.object()
	diagnosis, err := cloudprovider.Check(v.live.judgedConfig(v.cluster), cloudprovider.CheckOptions{})
	if v.coverage.Check(checkedCloud); err != nil {
		v.coverage.Skip(checkedCloud, err.Error())
	}
	// With a bad version or selector, there already is a blocker that says so.
	if err != nil && !slices.ContainsFunc(v.findings, func(f daytwo.Finding) bool { return f.Severity == daytwo.Blocker }) {
		v.warn(CodeInputUnknown, object, "The cloud provider settings were not checked: "+err.Error()+".",
			"Correct that, or check cloud-provider-name and the components' flags yourself.")
	}
	for _, f := range diagnosis.Findings {
		if f.Code != cloudprovider.CodeNotJudged { // nobody asked about the other flags here
			f.Object, f.Message = object, f.Object+": "+f.Message
			v.findings = append(v.findings, f)
		}
	}
}

// checkCloudStep judges the way from one node config to the next. What cloudprovider cannot read, checkCloud reports.
func (p *planner) checkCloudStep(before, after outcome) {
	step, err := cloudprovider.CheckStep(p.live.judgedConfig(before), p.live.judgedConfig(after))
	if err != nil {
		p.coverage.Skip(checkedCloud, err.Error())
	}
	for _, f := range step.Findings {
		if f.Code == cloudprovider.CodeDrainRequired {
			undrained := after.undrained()
			if len(undrained) == 0 {
				continue
			}
			f = finding.Risk(f.Code, f.Object, f.Message+" Rancher would restart the kubelets without draining their nodes.", drainFix(undrained))
		}
		f.Object, f.Message = after.object(), f.Object+": "+f.Message
		p.findings = append(p.findings, f)
	}
}
