package daytwo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/daytwo/daytwo/internal/terminal"
)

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

// String lays the plan out for people, with control characters escaped. Programs should
// read its fields or its JSON instead: the layout and the wording may change.
func (p Plan) String() string {
	filled := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
	}
	return filled(cmp.Or(filled(p.findingsText(), p.stepsText()), "No findings and nothing to do."), p.checksText())
}

const margin = "         "

func indent(text string) string { return strings.ReplaceAll(terminal.Text(text), "\n", "\n"+margin) }

func (p Plan) findingsText() string {
	var lines []string
	for _, f := range p.Findings {
		note := ""
		if f.Accepted {
			note = "  (accepted)"
		} else if f.Risk {
			note = "  (a risk that can be accepted)"
		}
		lines = append(lines, terminal.Line(fmt.Sprintf("%-8s %s  %s%s", f.Severity, f.Code, f.Object, note)), margin+indent(f.Message))
		if f.Fix != "" {
			lines = append(lines, margin+"fix: "+indent(f.Fix))
		}
	}
	return strings.Join(lines, "\n")
}

func (p Plan) stepsText() string {
	if p.Empty() {
		return ""
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	lastColumn := strings.NewReplacer("\n", "\n\t\t\t", "\t", " ")
	fmt.Fprint(table, "STEP\tACTION\tDISRUPTION\tWHAT")
	for i, s := range p.Steps {
		description := lastColumn.Replace(terminal.Text(s.Description))
		fmt.Fprintf(table, "\n%d\t%s\t%s\t%s: %s", i+1, s.Action, s.Disruption, terminal.Line(s.Object), description)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return out.String()
}

func (p Plan) checksText() string {
	var lines []string
	if len(p.Checked) > 0 {
		lines = append(lines, "Checked: "+terminal.Line(strings.Join(p.Checked, "; "))+".")
	}
	for _, u := range p.Unchecked {
		lines = append(lines, "Not checked: "+terminal.Line(u.What)+": "+indent(u.Why))
	}
	return strings.Join(lines, "\n")
}
