package rancherapi

import (
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
)

func (v *validator) checkCloud() {
	object := v.cluster.object()
	diagnosis, err := cloudprovider.Check(v.cluster.CloudConfig(), cloudprovider.CheckOptions{})
	if v.coverage.Check(checkedCloud); err != nil {
		v.coverage.Skip(checkedCloud, err.Error())
	}
	// With a bad version or selector, there already is a blocker that says so.
	if err != nil && !slices.ContainsFunc(v.findings, func(f daytwo.Finding) bool { return f.Severity == daytwo.Blocker }) {
		v.warn(CodeInputUnknown, object, "The cloud settings were not checked: "+err.Error()+".", "Check them by hand.")
	}
	for _, f := range diagnosis.Findings {
		if f.Code != cloudprovider.CodeNotJudged { // nobody asked about the other flags here
			f.Object, f.Message = object, f.Object+": "+f.Message
			v.findings = append(v.findings, f)
		}
	}
}
