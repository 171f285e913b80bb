// Package checkup runs every check that applies to a cluster, or to files, and joins the results.
// It knows which check applies to what. Every finding is a planner's, through its public calls.
package checkup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/nodeprops"
)

// Options says what to check.
type Options struct {
	UpgradeTo string
	Allow     []daytwo.Allowance
	Now       time.Time
	// Only limits the checks to the workload clusters of a namespace or, with a name, to one.
	Only types.NamespacedName
	// Concurrency is how many clusters are read at once, and ClusterTimeout how long each may take.
	Concurrency    int
	ClusterTimeout time.Duration
	// Paths, or Kubeconfig and Context, are how the user named the input, for the commands to type.
	Paths               []string
	Kubeconfig, Context string
}

func (o Options) selects(name types.NamespacedName) bool {
	return cmp.Or(o.Only.Namespace, name.Namespace) == name.Namespace && cmp.Or(o.Only.Name, name.Name) == name.Name
}

// Result sums a cluster up.
type Result string

// The results, worst first.
const (
	Blocked Result = "blocker"
	// Unchecked means that a read or a check failed, or that none applied.
	Unchecked Result = "unchecked"
	Warned    Result = "warning"
	// Drifted means that nodeprops would change Nodes.
	Drifted Result = "drifted"
	// Partial means that nothing was found, and that the input did not allow every check.
	Partial Result = "partial"
	Healthy Result = "healthy"
)

// Report is the result of all checks. Its Plan holds the same without the clusters' names.
type Report struct {
	daytwo.Plan
	Clusters []*Cluster `json:"clusters"`
	Findings []Finding  `json:"findings"`
	Steps    []Step     `json:"steps"`
	Gaps     []Gap      `json:"unchecked"`

	upgradeErr error
}

// Cluster is a cluster's line.
type Cluster struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Version string   `json:"version,omitempty"`
	Result  Result   `json:"result"`
	Checked []string `json:"checked"`
	// Kubeconfig is the command that saves the kubeconfig that this cluster's commands name.
	Kubeconfig string `json:"kubeconfig,omitempty"`

	findings []Finding
	steps    []Step
	gaps     []Gap
	details  []string
	// partial is set if a check lacked its input, and upgraded once the upgrade was judged.
	partial, upgraded bool
	upgradeErr        error
}

// Origin says where a finding or step comes from, and what to type.
type Origin struct {
	Cluster string `json:"cluster"`
	Check   string `json:"check"`
	// Command plans the fix or, where that is an edit by hand, opens it or checks it.
	Command string `json:"command"`
}

// Finding is a planner's finding on one cluster.
type Finding struct {
	daytwo.Finding
	Origin
}

// Step is a change to a Node that nodeprops would make.
type Step struct {
	daytwo.Step
	Origin
}

// Gap is what was not checked on one cluster.
type Gap struct {
	daytwo.Unchecked
	Cluster string `json:"cluster"`
	// Failed tells a read or a check that failed from what the input does not show.
	Failed bool `json:"failed"`
}

// add takes over a planner's result. Command gives the command for a code.
func (c *Cluster) add(check string, plan daytwo.Plan, command func(daytwo.Code) string) {
	c.Checked, c.details = append(c.Checked, check), append(c.details, plan.Checked...)
	for _, f := range plan.Findings {
		// All planners have this code. It warns of the input, not of the cluster, and a dump
		// that was made for one check lacks the input of the others.
		if f.Code == nodeprops.CodeInputUnknown && f.Severity == daytwo.Warning && !f.Accepted {
			f.Severity, c.partial = daytwo.Info, true
			fix, _, _ := strings.Cut(f.Fix, "\n")
			c.gaps = append(c.gaps, Gap{Unchecked: daytwo.Unchecked{What: check + ", in part", Why: strings.ReplaceAll(f.Message, "\n", " ") + " " + fix}})
		}
		c.findings = append(c.findings, Finding{f, Origin{Check: check, Command: command(f.Code)}})
	}
	for _, u := range plan.Unchecked {
		c.gaps = append(c.gaps, Gap{Unchecked: u})
	}
}

// skip notes a whole check that lacked its input.
func (c *Cluster) skip(what, why string) {
	c.partial, c.gaps = true, slices.Insert(c.gaps, 0, Gap{Unchecked: daytwo.Unchecked{What: what, Why: secret.Text(why)}})
}

func (c *Cluster) fail(what string, err error) {
	c.gaps = append(c.gaps, Gap{Unchecked: daytwo.Unchecked{What: what, Why: secret.Text(err.Error())}, Failed: true})
}

// failReads marks the gaps that stem from these errors of optional reads, and adds those that no gap shows.
func (c *Cluster) failReads(what string, causes []string) {
	for _, cause := range causes {
		if i := slices.IndexFunc(c.gaps, func(g Gap) bool { return g.Why == secret.Text(cause) }); i >= 0 {
			c.gaps[i].Failed = true
		} else {
			c.fail(what, errors.New(cause))
		}
	}
}

func (c *Cluster) unchecked() bool { return c.failed() || len(c.Checked) == 0 }

func (c *Cluster) failed() bool {
	return slices.ContainsFunc(c.gaps, func(g Gap) bool { return g.Failed })
}

func (c *Cluster) has(severity daytwo.Severity) bool {
	return slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Severity == severity })
}

// judge sets the result, and returns its rank.
func (c *Cluster) judge() int {
	for i, f := range c.findings {
		// Settings cannot show whether a driver is installed. The running cluster has answered that.
		if f.Code == cloudprovider.CodeDriverRequired && slices.Contains(c.Checked, checkCloud) {
			c.findings[i].Severity = daytwo.Info
		}
	}
	for rank, r := range []struct {
		result Result
		holds  bool
	}{
		{Blocked, c.has(daytwo.Blocker)}, {Unchecked, c.unchecked()}, {Warned, c.has(daytwo.Warning)},
		{Drifted, len(c.steps) > 0}, {Partial, c.partial}, {Healthy, true},
	} {
		if r.holds {
			c.Result = r.result
			return rank
		}
	}
	return -1
}

func newReport(clusters []*Cluster) Report {
	ranks := map[*Cluster]int{}
	for _, c := range clusters {
		ranks[c] = c.judge()
	}
	slices.SortFunc(clusters, func(a, b *Cluster) int { return cmp.Or(ranks[a]-ranks[b], cmp.Compare(a.Name, b.Name)) })
	r := Report{Clusters: clusters, Findings: []Finding{}, Steps: []Step{}, Gaps: []Gap{}, Plan: daytwo.Plan{Checked: []string{}}}
	upgraded := false
	for _, c := range clusters {
		for _, f := range c.findings {
			f.Cluster = c.Name
			r.Findings = append(r.Findings, f)
		}
		for _, s := range c.steps {
			s.Cluster = c.Name
			r.Steps, r.Plan.Steps = append(r.Steps, s), append(r.Plan.Steps, s.Step)
		}
		for i, g := range c.gaps {
			if g.Cluster = c.Name; !slices.Contains(c.gaps[:i], c.gaps[i]) {
				r.Gaps, r.Unchecked = append(r.Gaps, g), append(r.Unchecked, g.Unchecked)
			}
		}
		c.Checked, r.Checked = append([]string{}, slices.Sorted(slices.Values(c.Checked))...), append(r.Checked, c.details...)
		c.Checked = slices.Compact(c.Checked)
		upgraded, r.upgradeErr = upgraded || c.upgraded, cmp.Or(r.upgradeErr, c.upgradeErr)
	}
	if upgraded {
		r.upgradeErr = nil
	}
	slices.Sort(r.Checked)
	r.Checked = slices.Compact(r.Checked)
	worstFirst := []daytwo.Severity{daytwo.Blocker, daytwo.Warning, daytwo.Info}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return slices.Index(worstFirst, a.Severity) - slices.Index(worstFirst, b.Severity)
	})
	for _, f := range r.Findings {
		r.Plan.Findings = append(r.Plan.Findings, f.Finding)
	}
	return r
}

// Incomplete returns an error unless the report can be taken as an answer: every cluster was checked,
// no read or check failed, and an upgrade that was asked for was judged somewhere.
func (r Report) Incomplete() error {
	var failed []string
	for _, c := range r.Clusters {
		if c.unchecked() {
			failed = append(failed, c.Name)
		}
	}
	switch {
	case !slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return len(c.Checked) > 0 }):
		return errors.New(`nothing could be checked; the report says why, under "Not checked"`)
	case len(failed) > 0:
		return fmt.Errorf("%d of %d clusters could not be checked in full: %s", len(failed), len(r.Clusters), Some(failed))
	case r.upgradeErr != nil:
		return fmt.Errorf("--upgrade-to could not be checked for any cluster: %w", r.upgradeErr)
	}
	return nil
}

// Some names the first few.
func Some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
