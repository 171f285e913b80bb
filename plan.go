package daytwo

import "slices"

// Plan is the part that every planner's result embeds: what it noticed, and
// what applying it would do, in order. A plan without steps is a success.
type Plan struct {
	Findings []Finding `json:"findings"`
	Steps    []Step    `json:"steps"`
	// Checked names what the planner looked at. "No findings" is about these alone.
	Checked []string `json:"checked"`
	// Unchecked names what it could not look at.
	Unchecked []Unchecked `json:"unchecked"`
}

// Unchecked is a check that was not made.
type Unchecked struct {
	What string `json:"what"`
	// Why is the error of the read, or the input that is missing and how to supply it.
	Why string `json:"why"`
}

// Empty reports whether there is nothing to do. A blocked plan can be empty
// too, so check [Plan.Err] first.
func (p Plan) Empty() bool { return len(p.Steps) == 0 }

// Has reports whether a finding has the code.
func (p Plan) Has(code Code) bool {
	return slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Code == code })
}

// Err returns a [*BlockedError] if a finding blocks the plan, else nil.
func (p Plan) Err() error {
	blockers := slices.DeleteFunc(slices.Clone(p.Findings), func(f Finding) bool { return f.Severity != Blocker })
	if len(blockers) == 0 {
		return nil
	}
	return &BlockedError{Findings: blockers}
}
