package daytwo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/daytwo/daytwo/internal/terminal"
)

const (
	// listedInFull is how many objects can have the same finding, or step, before the text groups them.
	listedInFull = 10
	namedInGroup = 3
	// blockersNamed is larger than both, since each blocker must be dealt with.
	blockersNamed = 50
	margin        = "         "
)

// String lays the plan out for people, with control characters escaped. What repeats for more
// than ten objects is grouped. Programs should read its fields or its JSON instead: they are
// complete, and the layout and the wording may change.
func (p Plan) String() string {
	filled := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
	}
	return filled(cmp.Or(filled(p.findingsText(), p.stepsText()), "No findings and nothing to do."), p.checksText())
}

func indent(text string) string { return strings.ReplaceAll(terminal.Text(text), "\n", "\n"+margin) }

// groupBy keeps the order in which each key first appears.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := places[k]; !seen {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// firstNames lists some of a group's objects, and counts the rest.
func firstNames[T any](group []T, most int, name func(T) string) string {
	var names []string
	for _, item := range group[:min(len(group), most)] {
		names = append(names, terminal.Line(name(item)))
	}
	if more := len(group) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more (-o json lists all)", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

func (f Finding) object() string { return f.Object }

var (
	wordWithDigit = regexp.MustCompile(`\S*\d\S*`)
	version       = regexp.MustCompile(`^\W?v?[12]\.\d+(\.\d+([-+]\S+)?)?\W?$`)
)

// wording is what a finding says, without its object's name and without counts, times and IDs.
// Versions stay: "safe from 1.22 on" is other advice than "safe from 1.26 on".
func (f Finding) wording() string {
	name := f.Object[strings.LastIndex(f.Object, "/")+1:]
	return wordWithDigit.ReplaceAllStringFunc(strings.ReplaceAll(f.Message+"\n"+f.Fix, name, "0"), func(word string) string {
		if version.MatchString(word) {
			return word
		}
		return "0"
	})
}

func (f Finding) text(objects string) string {
	text := fmt.Sprintf("%-8s %s  %s", f.Severity, terminal.Line(string(f.Code)), objects)
	if f.Accepted {
		text += "  (accepted)"
	} else if f.Risk {
		text += "  (a risk that can be accepted)"
	}
	text += "\n" + margin + indent(f.Message)
	if f.Fix != "" {
		text += "\n" + margin + "fix: " + indent(f.Fix)
	}
	return text
}

func (p Plan) findingsText() string {
	var texts []string
	for _, ofCode := range groupBy(p.Findings, func(f Finding) Finding { f.Object, f.Message, f.Fix = "", "", ""; return f }) {
		if len(groupBy(ofCode, Finding.object)) <= listedInFull {
			for _, f := range ofCode {
				texts = append(texts, f.text(terminal.Line(f.Object)))
			}
			continue
		}
		groups, shown, named := groupBy(ofCode, Finding.wording), listedInFull, namedInGroup
		if ofCode[0].Severity == Blocker {
			shown, named = blockersNamed, blockersNamed
		}
		for _, group := range groups[:min(len(groups), shown)] {
			texts = append(texts, groupText(group, named))
		}
		if len(groups) > shown {
			rest := slices.Concat(groups[shown:]...)
			f := rest[0]
			f.Message, f.Fix = "Each has details of its own, which -o json gives: "+firstNames(rest, named, Finding.object), ""
			texts = append(texts, f.text(fmt.Sprintf("%d more", len(rest))))
		}
	}
	return strings.Join(texts, "\n")
}

func groupText(group []Finding, named int) string {
	first, others := group[0], group[1:]
	if len(others) == 0 {
		return first.text(terminal.Line(first.Object))
	}
	also := "also: "
	if slices.ContainsFunc(others, func(f Finding) bool { return f.Fix != first.Fix }) {
		also = "also, each with its own form of that fix: "
	}
	return first.text(fmt.Sprintf("%s and %d more", terminal.Line(first.Object), len(others))) +
		"\n" + margin + also + firstNames(others, named, Finding.object)
}

// sameSteps counts the leading steps that share a row. One that disturbs anything has its own.
func sameSteps(steps []Step) int {
	first, count := steps[0], 1
	for count < len(steps) && first.Disruption == NoDisruption && steps[count] == (Step{first.Action, steps[count].Object, first.Description, NoDisruption}) {
		count++
	}
	if count <= listedInFull {
		return 1
	}
	return count
}

func (p Plan) stepsText() string {
	if p.Empty() {
		return ""
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	lastColumn := strings.NewReplacer("\n", "\n\t\t\t", "\t", " ")
	fmt.Fprint(table, "STEP\tACTION\tDISRUPTION\tWHAT")
	for i := 0; i < len(p.Steps); {
		s, count, number := p.Steps[i], sameSteps(p.Steps[i:]), fmt.Sprint(i+1)
		if count > 1 {
			number += fmt.Sprint("-", i+count)
		}
		objects := firstNames(p.Steps[i:i+count], namedInGroup, func(s Step) string { return s.Object })
		fmt.Fprintf(table, "\n%s\t%s\t%s\t%s: %s", number, s.Action, s.Disruption, objects, lastColumn.Replace(terminal.Text(s.Description)))
		i += count
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return out.String()
}

func (p Plan) checksText() string {
	var lines []string
	if len(p.Checked) > 0 {
		lines = append(lines, "Checked: "+terminal.Line(strings.Join(p.Checked, "; "))+".")
	}
	byCause := map[string][]string{}
	for _, u := range p.Unchecked {
		byCause[u.Why] = append(byCause[u.Why], u.What)
	}
	for _, u := range p.Unchecked {
		checks := byCause[u.Why]
		if len(checks) <= listedInFull {
			checks = []string{u.What}
		}
		if u.What == checks[0] {
			lines = append(lines, "Not checked: "+firstNames(checks, namedInGroup, func(what string) string { return what })+": "+indent(u.Why))
		}
	}
	return strings.Join(lines, "\n")
}
