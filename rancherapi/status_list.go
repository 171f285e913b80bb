package rancherapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/terminal"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// Listing is the state of a fleet. It has findings and no steps.
type Listing struct {
	daytwo.Plan
	Clusters []ClusterState `json:"clusters"`
}

// ClusterState is how a cluster is doing.
type ClusterState struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Version is the one in the spec. An imported cluster has none.
	Version string `json:"version"`
	// Ready says that it waits for nothing now. Rancher's own status.ready never turns false.
	Ready bool `json:"ready"`
	// Machines counts those that exist or that the pools ask for.
	Machines int `json:"machines"`
	// HealthyMachines is nil if Machines were not read.
	HealthyMachines *int     `json:"healthyMachines,omitempty"`
	WaitsFor        []string `json:"waitsFor"`
}

// List returns the state of the clusters that match a label selector, which may be empty.
// It warns of each that was ready once and is not now.
func List(s Snapshot, selector string) (Listing, error) {
	clusters, err := s.selected(selector)
	if err != nil {
		return Listing{}, err
	}
	var found report
	found.cover(checkedFleet, !s.Restricted, seesOnlySome)
	found.cover(checkedMachines, s.Machines != nil, s.whyNoMachines(), supplyMachines)
	found.cover("the spec that reached the nodes", s.ControlPlanes != nil, s.Unread.ControlPlanes, "it is not read from files; leave out -f to ask Rancher")
	all, states := newFleet(s), []ClusterState{}
	for _, c := range clusters {
		state := all.about(c).state(c)
		if states = append(states, state); !state.Ready && c.Status.Ready && c.DeletionTimestamp == nil {
			found.warn(CodeUnhealthy, c.object(), notHealthy(state.WaitsFor),
				"If no change is under way, find the machine that Rancher is stuck on: initnode status --cluster "+terminal.Command(c.Key().String()))
		}
	}
	return Listing{Plan: found.coverage.Plan(found.findings, nil, nil), Clusters: states}, nil
}

func notHealthy(waitsFor []string) string {
	return "The cluster is not healthy. It is waiting for: " + strings.Join(waitsFor, "; ") + "."
}

const (
	checkedFleet = "every cluster"
	seesOnlySome = "this user sees only some clusters"
)

func (s Snapshot) selected(text string) ([]Cluster, error) {
	selector, err := rke.ParseSelector(text)
	if err != nil {
		return nil, err
	} else if s.Clusters == nil {
		return nil, input.Errorf("the snapshot has no clusters")
	}
	clusters := slices.DeleteFunc(slices.Clone(s.Clusters), func(c Cluster) bool { return !selector.Matches(labels.Set(c.Labels)) })
	slices.SortFunc(clusters, byObject)
	return clusters, nil
}

// state asks for more than [Snapshot.WaitsFor]: a cluster can match its spec and be down.
func (s Snapshot) state(c Cluster) ClusterState {
	state := ClusterState{Namespace: c.Key().Namespace, Name: c.Name, Version: c.Spec.KubernetesVersion, Machines: s.machineCount(c)}
	machines, pending := s.machinesOf(c), s.WaitsFor(c)
	sick := slices.DeleteFunc(slices.Clone(machines), Machine.healthy)
	if s.Machines != nil {
		state.HealthyMachines = new(len(machines) - len(sick))
	}
	switch {
	case c.DeletionTimestamp != nil:
		pending = []string{"its deletion to finish"}
	case len(pending) > 0:
	case c.Status.Conditions.Get("Connected").Status == "False":
		pending = []string{"its agent to connect to Rancher"}
	case len(sick) > 0:
		first := slices.MinFunc(sick, func(a, b Machine) int { return cmp.Compare(a.Name, b.Name) })
		pending = []string{fmt.Sprintf("%d of %d nodes to be healthy, such as that of the Machine %s", len(sick), len(machines), first.Name)}
	}
	state.Ready, state.WaitsFor = len(pending) == 0, []string{}
	for _, text := range pending {
		state.WaitsFor = append(state.WaitsFor, secret.Text(text))
	}
	return state
}

// Rows returns the clusters as a table with a header.
func (l Listing) Rows() [][]string {
	rows := [][]string{{"CLUSTER", "VERSION", "READY", "MACHINES", "WAITS FOR"}}
	for _, c := range l.Clusters {
		healthy := "?"
		if c.HealthyMachines != nil {
			healthy = fmt.Sprint(*c.HealthyMachines)
		}
		rows = append(rows, []string{c.Namespace + "/" + c.Name, c.Version, map[bool]string{true: "yes", false: "no"}[c.Ready],
			fmt.Sprintf("%s/%d", healthy, c.Machines), strings.Join(c.WaitsFor, "; ")})
	}
	return rows
}

// String lays the listing out for people.
func (l Listing) String() string {
	if len(l.Clusters) == 0 {
		return "No cluster matches.\n\n" + l.Plan.String()
	}
	return terminal.Table(l.Rows()) + "\n" + l.Plan.String()
}
