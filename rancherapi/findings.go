package rancherapi

import (
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// conclude accepts the allowed risks, and says of each other risk what to type.
func (r *report) conclude(steps []daytwo.Step, allow []daytwo.Allowance) daytwo.Plan {
	// An allowance without a name would let a lost folder delete a fleet.
	allow = slices.DeleteFunc(slices.Clone(allow), func(a daytwo.Allowance) bool {
		return a.Object == "" && strings.EqualFold(string(a.Code), string(CodeDeletesCluster))
	})
	plan := r.coverage.Plan(r.findings, steps, allow)
	for i, f := range plan.Findings {
		if _, name, _ := strings.Cut(f.Object, "/"); f.Risk && !f.Accepted {
			plan.Findings[i].Fix += "\nTo accept the risk, add: --allow " + terminal.Command(string(f.Code)+"="+name)
		}
	}
	return plan
}

type findings []daytwo.Finding

func (f *findings) inform(code daytwo.Code, object, message string) {
	*f = append(*f, finding.New(daytwo.Info, code, object, message, ""))
}

func (f *findings) warn(code daytwo.Code, object, message, fix string) {
	*f = append(*f, finding.Warning(code, object, message, fix))
}

func (f *findings) block(code daytwo.Code, object, message, fix string) {
	*f = append(*f, finding.Blocker(code, object, message, fix))
}

func (f *findings) risk(code daytwo.Code, object, message, fix string) {
	*f = append(*f, finding.Risk(code, object, message, fix))
}
