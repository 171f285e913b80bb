package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
	"github.com/daytwo/daytwo/nodeprops"
)

const (
	// These two are as in a plan.
	margin       = "         "
	listedInFull = 10
	// mostReasons keeps the report on a dump that lacks many kinds to one screen.
	mostReasons = 6
)

type report struct {
	checkup.Report
	verbose bool
}

func (r report) String() string { return terminal.Table(r.rows()) + "\n" + r.details() }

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
	told := map[string]bool{}
	// run gives the command, and before a cluster's first one the way to its kubeconfig.
	run := func(o checkup.Origin) (text string) {
		c := r.Clusters[slices.IndexFunc(r.Clusters, func(c *checkup.Cluster) bool { return c.Name == o.Cluster })]
		if !told[c.Name] && c.Kubeconfig != "" && strings.Contains(o.Command, ".kubeconfig") {
			told[c.Name], text = true, "\n"+margin+"first: "+terminal.Line(c.Kubeconfig)
		}
		return text + "\n" + margin + "run: " + terminal.Line(o.Command)
	}
	blocks, notes := r.findings(run)
	blocks = append(blocks, r.steps(run)...)
	lines := r.gaps()
	if len(notes) > 0 {
		lines = append(lines, "For information, and --verbose explains them: "+strings.Join(notes, ", ")+".")
	}
	return strings.TrimSpace(strings.Join(append(blocks, strings.Join(lines, "\n")), "\n\n"))
}

// findings returns the findings as text, and the codes of those that only inform.
func (r report) findings(run func(checkup.Origin) string) (blocks, notes []string) {
	changed := map[[2]string]bool{}
	for _, s := range r.Steps {
		changed[[2]string{s.Cluster, s.Object}] = true
	}
	var order [][3]string
	alike := map[[3]string][]checkup.Finding{}
	for _, f := range r.Findings {
		if key := [3]string{string(f.Severity), string(f.Code), f.Check}; r.verbose || f.Severity != daytwo.Info || changed[[2]string{f.Cluster, f.Object}] {
			if alike[key] = append(alike[key], f); len(alike[key]) == 1 {
				order = append(order, key)
			}
		} else if f.Code != nodeprops.CodeInputUnknown { // that is under "Not checked"
			notes = append(notes, string(f.Code))
		}
	}
	for _, key := range order {
		group := alike[key]
		if len(group) <= listedInFull || r.verbose {
			for _, f := range group {
				f.Object += "  in " + f.Cluster + " (" + f.Check + ")"
				blocks = append(blocks, daytwo.Plan{Findings: []daytwo.Finding{f.Finding}}.String()+run(f.Origin))
			}
			continue
		}
		var plan daytwo.Plan // whose text groups what repeats
		var clusters []string
		for _, f := range group {
			f.Object = f.Cluster + ": " + f.Object
			plan.Findings, clusters = append(plan.Findings, f.Finding), append(clusters, f.Cluster)
		}
		text := plan.String() + run(group[0].Origin)
		if clusters = slices.Compact(clusters); len(clusters) > 1 {
			text += fmt.Sprintf("\n%sThat command is for the first of %d clusters. --verbose prints the command for each.", margin, len(clusters))
		}
		blocks = append(blocks, text)
	}
	slices.Sort(notes)
	return blocks, slices.Compact(notes)
}

func (r report) steps(run func(checkup.Origin) string) (blocks []string) {
	var clusters []string
	for i, s := range r.Steps {
		if i >= listedInFull && !r.verbose {
			clusters = append(clusters, s.Cluster)
			continue
		}
		blocks = append(blocks, fmt.Sprintf("%-8s %s  in %s\n%s%s", s.Action, terminal.Line(s.Object), terminal.Line(s.Cluster),
			margin, strings.ReplaceAll(s.Description, "\n", "\n"+margin))+run(s.Origin))
	}
	if more := len(clusters); more > 0 {
		blocks = append(blocks, fmt.Sprintf("--verbose lists %d more changes to Nodes, in %s.", more, terminal.Line(checkup.Some(slices.Compact(clusters)))))
	}
	return blocks
}

// gaps says once what holds for several clusters. Failures come first.
func (r report) gaps() (lines []string) {
	for _, kind := range []struct {
		failed bool
		most   int
	}{{true, listedInFull}, {false, mostReasons}} {
		var order []daytwo.Unchecked
		clusters := map[daytwo.Unchecked][]string{}
		for _, g := range r.Gaps {
			if g.Failed != kind.failed {
				continue
			}
			if clusters[g.Unchecked] = append(clusters[g.Unchecked], g.Cluster); len(clusters[g.Unchecked]) == 1 {
				order = append(order, g.Unchecked)
			}
		}
		line := func(what string, clusters []string, why string) {
			if len(r.Clusters) > 1 {
				what += " (" + checkup.Some(clusters) + ")"
			}
			lines = append(lines, finding.Checks(daytwo.Plan{Unchecked: []daytwo.Unchecked{{What: what, Why: why}}}))
		}
		otherChecks, otherClusters := sets.New[string](), sets.New[string]()
		for i, u := range order {
			if i < kind.most || r.verbose {
				line(u.What, clusters[u], u.Why)
			} else {
				otherChecks.Insert(u.What)
				otherClusters.Insert(clusters[u]...)
			}
		}
		if otherChecks.Len() > 0 {
			line(strings.Join(sets.List(otherChecks), "; "), sets.List(otherClusters), "--verbose gives the reasons")
		}
	}
	return lines
}
