package finding

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
)

// Coverage collects what a planner has checked, and what it could not. The zero
// value is ready.
type Coverage struct {
	checked   []string
	unchecked []daytwo.Unchecked
}

// Check notes checks that were made.
func (c *Coverage) Check(what ...string) { c.checked = append(c.checked, what...) }

// Skip notes a check that was not made. If it could have blocked the plan, the
// planner adds a [Risk] too.
func (c *Coverage) Skip(what, why string) {
	c.unchecked = append(c.unchecked, daytwo.Unchecked{What: what, Why: secret.Text(why)})
}

// Include takes over the checks of another planner's plan.
func (c *Coverage) Include(plan daytwo.Plan) {
	c.Check(plan.Checked...)
	for _, u := range plan.Unchecked {
		c.Skip(u.What, u.Why)
	}
}

// Plan is [Plan] with the checks. One that was skipped anywhere does not count as made.
func (c Coverage) Plan(findings []daytwo.Finding, steps []daytwo.Step, allow []daytwo.Allowance) daytwo.Plan {
	plan := Plan(findings, steps, allow)
	skipped := map[string]bool{}
	for _, u := range c.unchecked {
		skipped[u.What] = true
	}
	plan.Checked = slices.DeleteFunc(append(plan.Checked, c.checked...), func(what string) bool { return skipped[what] })
	slices.Sort(plan.Checked)
	plan.Unchecked = append(plan.Unchecked, c.unchecked...)
	slices.SortFunc(plan.Unchecked, func(a, b daytwo.Unchecked) int {
		return cmp.Or(cmp.Compare(a.What, b.What), cmp.Compare(a.Why, b.Why))
	})
	plan.Checked, plan.Unchecked = slices.Compact(plan.Checked), slices.Compact(plan.Unchecked)
	return plan
}
