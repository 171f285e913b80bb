package rancherapi

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
)

// Summary has a line for each cluster of a plan.
type Summary []ClusterSummary

// ClusterSummary is what a plan does to one cluster.
type ClusterSummary struct {
	// Cluster is "NAMESPACE/NAME".
	Cluster string `json:"cluster"`
	// Action is create, update or delete, and empty if nothing changes.
	Action     daytwo.Action     `json:"action,omitempty"`
	Disruption daytwo.Disruption `json:"disruption"`
	// Changes counts the fields, with those of its machine configs.
	Changes int `json:"changes"`
	// Wave counts from 1. It is 0 for a cluster that does not queue.
	Wave int `json:"wave,omitempty"`
	// WaitsFor is what keeps a running cluster from being healthy now.
	WaitsFor []string `json:"waitsFor,omitempty"`
	// Watched says that a rollout goes on only while the cluster is healthy, but for its own turn.
	Watched bool `json:"watched,omitempty"`
}

func (p *planner) summarise() {
	for _, m := range p.members {
		p.plan.Summary = append(p.plan.Summary, m.ClusterSummary)
	}
	for _, step := range p.plan.Steps {
		if step.Action != ActionDelete {
			continue
		}
		line := ClusterSummary{Cluster: p.clusters[step.Object].Key().String(), Action: ActionDelete, Disruption: step.Disruption}
		p.plan.Summary = append(p.plan.Summary, line)
	}
}

// Rows returns the summary as a table with a header.
func (s Summary) Rows() [][]string {
	rows := [][]string{{"CLUSTER", "ACTION", "FIELDS", "DISRUPTION", "WAVE", "WAITS FOR"}}
	number := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	for _, c := range s {
		rows = append(rows, []string{c.Cluster, cmp.Or(string(c.Action), "unchanged"), number(c.Changes), string(c.Disruption),
			number(c.Wave), strings.Join(c.WaitsFor, "; ")})
	}
	return rows
}

// Totals counts the clusters by action, and the waves.
func (s Summary) Totals() string {
	actions, queued, waves := map[daytwo.Action]int{}, 0, 0
	for _, c := range s {
		actions[c.Action]++
		queued, waves = queued+min(c.Wave, 1), max(waves, c.Wave)
	}
	text := fmt.Sprintf("%s: %d to create, %d to update, %d to delete, %d unchanged.", count(len(s), "cluster"),
		actions[ActionCreate], actions[ActionUpdate], actions[ActionDelete], actions[""])
	if waves > 1 {
		text += fmt.Sprintf(" %d are changed in %d waves; each wave starts when the one before it is healthy.", queued, waves)
	}
	return text
}
