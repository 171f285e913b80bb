package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/terminal"
)

const margin = "         " // as in a plan

type report struct {
	checkup.Report
	verbose bool
}

func (r report) String() string { return cli.Table(r.rows()) + "\n" + r.details() }

func (r report) Markdown() string {
	if details := r.details(); details != "" {
		return cli.MarkdownTable(r.rows()) + "\n" + cli.Fenced(details)
	}
	return cli.MarkdownTable(r.rows())
}

func (r report) rows() [][]string {
	rows := [][]string{{"CLUSTER", "KIND", "VERSION", "RESULT", "CHECKED"}}
	for _, c := range r.Clusters {
		result := string(c.Result)
		if c.Result != checkup.Unchecked && slices.ContainsFunc(r.Gaps, func(g checkup.Gap) bool { return g.Failed && g.Cluster == c.Name }) {
			result += ", unchecked"
		}
		rows = append(rows, []string{c.Name, c.Kind, cmp.Or(c.Version, "-"), result, cmp.Or(strings.Join(c.Checked, ", "), "nothing")})
	}
	return rows
}

// details has the findings, worst first, the changes to Nodes, and then what was not checked.
func (r report) details() string {
	var blocks, notes []string
	var unseen []checkup.Gap
	told := map[string]bool{}
	next := func(o checkup.Origin) (text string) {
		c := r.Clusters[slices.IndexFunc(r.Clusters, func(c *checkup.Cluster) bool { return c.Name == o.Cluster })]
		if !told[c.Name] && c.Kubeconfig != "" && strings.Contains(o.Command, ".kubeconfig") {
			told[c.Name], text = true, "\n"+margin+"first: "+terminal.Line(c.Kubeconfig)
		}
		return text + "\n" + margin + "run: " + terminal.Line(o.Command)
	}
	changed := map[[2]string]bool{}
	for _, s := range r.Steps {
		changed[[2]string{s.Cluster, s.Object}] = true
	}
	for _, f := range r.Findings {
		switch {
		case !r.verbose && f.LacksInput():
			why := strings.ReplaceAll(f.Message+" "+f.Fix, "\n", " ")
			unseen = append(unseen, checkup.Gap{Unchecked: daytwo.Unchecked{What: f.Check + ", in part", Why: why}, Cluster: f.Cluster})
		case !r.verbose && f.Severity == daytwo.Info && !changed[[2]string{f.Cluster, f.Object}]:
			notes = append(notes, string(f.Code))
		default:
			f.Object += "  in " + f.Cluster + " (" + f.Check + ")"
			blocks = append(blocks, daytwo.Plan{Findings: []daytwo.Finding{f.Finding}}.String()+next(f.Origin))
		}
	}
	for _, s := range r.Steps {
		blocks = append(blocks, fmt.Sprintf("%-8s %s  in %s\n%s%s", s.Action, terminal.Line(s.Object), terminal.Line(s.Cluster),
			margin, strings.ReplaceAll(s.Description, "\n", "\n"+margin))+next(s.Origin))
	}
	lines := r.gaps(append(unseen, r.Gaps...))
	if len(notes) > 0 {
		slices.Sort(notes)
		lines = append(lines, "Worth knowing, with --verbose: "+strings.Join(slices.Compact(notes), ", ")+".")
	}
	return strings.TrimSpace(strings.Join(append(blocks, strings.Join(lines, "\n")), "\n\n"))
}

// gaps says once what holds for several clusters. Failures come first, and always with their reason.
func (r report) gaps(all []checkup.Gap) (lines []string) {
	const mostReasons = 6
	var order []checkup.Gap
	clusters := map[checkup.Gap][]string{}
	for _, failed := range []bool{true, false} {
		for _, g := range all {
			key := checkup.Gap{Unchecked: g.Unchecked, Failed: g.Failed}
			if g.Failed != failed {
				continue
			} else if clusters[key] == nil {
				order = append(order, key)
			}
			clusters[key] = append(clusters[key], g.Cluster)
		}
	}
	var others []string
	for i, g := range order {
		if i >= mostReasons && !g.Failed && !r.verbose {
			others = append(others, g.What)
			continue
		}
		if len(r.Clusters) > 1 {
			g.What += " (" + checkup.Some(clusters[g]) + ")"
		}
		lines = append(lines, cli.Checks(daytwo.Plan{Unchecked: []daytwo.Unchecked{g.Unchecked}}))
	}
	if len(others) > 0 {
		slices.Sort(others)
		lines = append(lines, "Not checked either, and --verbose says why: "+terminal.Line(strings.Join(slices.Compact(others), "; "))+".")
	}
	return lines
}
