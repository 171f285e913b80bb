package finding

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
)

// Plan builds a plan. It accepts the allowed risks, drops repeated findings, sorts the
// rest, worst first, and hides the secrets that their texts quote. Its arguments are left untouched.
func Plan(findings []daytwo.Finding, steps []daytwo.Step, allow []daytwo.Allowance) daytwo.Plan {
	findings, steps = append([]daytwo.Finding{}, findings...), append([]daytwo.Step{}, steps...)
	for i, s := range steps {
		steps[i].Description = secret.Text(s.Description)
	}
	var last daytwo.Finding
	for i, f := range findings {
		if i > 0 && f.Message == last.Message && f.Fix == last.Fix { // thousands can say the same, and hiding is slow
			findings[i].Message, findings[i].Fix = findings[i-1].Message, findings[i-1].Fix
		} else {
			findings[i].Message, findings[i].Fix, last = secret.Text(f.Message), secret.Text(f.Fix), f
		}
		if f.Severity == daytwo.Blocker && slices.ContainsFunc(allow, func(a daytwo.Allowance) bool { return Allows(a, f) }) {
			findings[i].Severity, findings[i].Accepted = daytwo.Warning, true
		}
	}
	worstFirst := []daytwo.Severity{daytwo.Blocker, daytwo.Warning, daytwo.Info}
	slices.SortFunc(findings, func(a, b daytwo.Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(worstFirst, a.Severity), slices.Index(worstFirst, b.Severity)),
			cmp.Compare(a.Code, b.Code), cmp.Compare(a.Object, b.Object),
			cmp.Compare(a.Message, b.Message), cmp.Compare(a.Fix, b.Fix))
	})
	return daytwo.Plan{
		Findings: slices.Compact(findings), Steps: steps,
		Checked: []string{}, Unchecked: []daytwo.Unchecked{},
	}
}

// Allows reports whether the finding is a risk that the allowance names.
func Allows(a daytwo.Allowance, f daytwo.Finding) bool {
	_, withoutKind, _ := strings.Cut(f.Object, "/")
	return f.Risk && strings.EqualFold(string(a.Code), string(f.Code)) &&
		(a.Object == "" || a.Object == f.Object || a.Object == withoutKind)
}

// Exceeds reports whether one disruption is worse than another.
func Exceeds(d, other daytwo.Disruption) bool {
	order := []daytwo.Disruption{daytwo.Restart, daytwo.Eviction, daytwo.Replacement, daytwo.Irreversible}
	return slices.Index(order, d) > slices.Index(order, other)
}

// Checks returns the lines of a plan that say what was checked and what was not.
func Checks(plan daytwo.Plan) string {
	_, lines, _ := strings.Cut(daytwo.Plan{Checked: plan.Checked, Unchecked: plan.Unchecked}.String(), "\n\n")
	return lines
}
