package cloudprovider

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

// MigrationOptions says where a migration ends.
type MigrationOptions struct {
	// UpgradeTo is the version to end on. It is required, and may be the present one.
	UpgradeTo string `json:"upgradeTo"`
	// Cloud is by default worked out from the settings and the objects.
	Cloud  Cloud  `json:"cloud,omitempty"`
	Values Values `json:"values,omitzero"`
	// Finish leaves the in-tree code by the end, even if the target still has it.
	// By default volumes and provider each move on the last version that allows it.
	Finish bool `json:"finish,omitempty"`
	// LeaderMigration hands the cloud's controllers over without a pause, which
	// only a control plane with several servers can do.
	LeaderMigration bool               `json:"leaderMigration,omitempty"`
	Allow           []daytwo.Allowance `json:"allow,omitempty"`
}

// MigrationPlan is the way to a later version. Its steps are those of its stages,
// in order. Finish each on all nodes before the next. To resume, plan again.
type MigrationPlan struct {
	daytwo.Plan
	Cloud Cloud `json:"cloud,omitempty"`
	Hops  []Hop `json:"hops"`
	// Nodes holds, in a plan for a running cluster, the nodes that each
	// [Change.Layer] stands for.
	Nodes map[string][]string `json:"nodes,omitempty"`
}

// Hop is what is done on one version. All but the last end with an upgrade.
type Hop struct {
	Version string  `json:"version"`
	Stages  []Stage `json:"stages"`
	// Config holds the cloud's settings as they are after the stages. Other
	// entries are left out, and stay as they were.
	Config []Layer `json:"config"`
}

// Stage is a step, with the exact edits and manifests for it.
type Stage struct {
	daytwo.Step
	Changes []Change `json:"changes,omitempty"`
	Install
	// Version is set for an upgrade: the version that it leads to.
	Version string `json:"version,omitempty"`
	// WayBack says whether and how the stage can be undone. [PlanNextStage] sets it.
	WayBack string `json:"wayBack,omitempty"`
}

// PlanMigration plans a running cluster's way to a later version, starting from
// the settings that its nodes were last started with.
func PlanMigration(s Snapshot, o MigrationOptions) (MigrationPlan, error) {
	c, err := observedCluster(s, o.Cloud)
	if err != nil {
		return MigrationPlan{}, err
	}
	m := &migrator{cluster: c, findings: c.judgeInputs(), nodes: map[string][]string{}}
	// Rancher gives this label to every node that it provisions.
	m.byRancher = slices.ContainsFunc(s.Nodes, func(n corev1.Node) bool { return n.Labels["rke.cattle.io/machine"] != "" })
	for _, h := range c.hosts {
		if h.Release.Distro == release.Plain {
			m.refuse("distribution", "A migration is planned only for RKE2 and K3s, and this cluster has other nodes.",
				"Follow \"On kubeadm or Cluster API\" in docs/cloudprovider.md. For each step, the check says what to change, and where: cloudprovider check --upgrade-to VERSION")
		} else if h.Opaque {
			m.refuse("node-args", "There is no readable node-args annotation on "+some(h.Names)+", so their settings are unknown and no edit can be planned.",
				"Plan from those nodes' configuration files, with --config and --version.")
		}
		layer := Layer{Name: fmt.Sprintf("%s %s", roleOf(h), some(h.Names)), Settings: Settings{}}
		maps.Copy(layer.Settings, h.Settings)
		m.nodes[layer.Name] = h.Names
		m.configs = append(m.configs, declared{Config: Config{Role: roleOf(h), Layers: []Layer{layer}}, release: h.Release})
	}
	return m.plan(o)
}

// PlanConfigMigration plans the way to a later version from a configuration. For a
// node's files the changes are that node's, so plan once for each role.
func PlanConfigMigration(config Config, o MigrationOptions) (MigrationPlan, error) {
	d, c, err := config.start(o.Cloud)
	if err != nil {
		return MigrationPlan{}, err
	}
	m := &migrator{cluster: c, configs: []declared{d}, byRancher: d.byRancher()}
	m.findings = slices.Concat(d.judgeLayers(), d.judgeInputs(c))
	return m.plan(o)
}

// begin judges the starting point, and returns the releases on the way.
func (m *migrator) begin(o MigrationOptions) ([]release.Version, error) {
	if o.UpgradeTo == "" {
		return nil, input.Errorf("no version to upgrade to was given")
	}
	path, err := m.upgradePath(o.UpgradeTo)
	if err != nil {
		return nil, err
	}
	if err := o.Values.validate(); err != nil {
		return nil, err
	}
	m.options, m.installed = o, map[string]Install{}
	m.findings = slices.Concat(m.findings, m.judgeStarts(), m.notJudged(), m.judgeUnknownCloud(path))
	if other := m.otherProvider(); m.chosen && other != "" {
		m.refuse("cloud", fmt.Sprintf("The cluster's provider is %s, not %s.", other, m.cloud),
			"Correct --cloud, or leave it out.")
	}
	return path, nil
}

func (m *migrator) plan(o MigrationOptions) (MigrationPlan, error) {
	path, err := m.begin(o)
	if err != nil {
		return MigrationPlan{}, err
	}
	observed, coverage := m.cluster, m.coverage(path)
	if m.seen == nil {
		coverage = m.configs[0].coverage(observed, path)
	}
	plan := MigrationPlan{Cloud: m.cloud, Hops: []Hop{}, Nodes: m.nodes}
	starts := !blocks(m.findings)
	if m.seen != nil {
		// A controller may delete a Node whose instance it cannot find.
		m.findings = append(m.findings, m.judgeProviderIDs()...)
		if !m.anyProcess(runsInTree) { // otherwise the plan installs one
			m.findings = append(m.findings, m.judgeController()...)
		}
	}
	if starts { // otherwise it has to be repaired first
		plan.Hops = m.travel(path)
	} else if len(path) > 0 {
		coverage.Skip(checkUpgrade(path), "fix the blockers first")
	}
	var steps []daytwo.Step
	for _, hop := range plan.Hops {
		for _, stage := range hop.Stages {
			steps = append(steps, stage.Step)
		}
	}
	if m.seen != nil {
		m.findings = append(m.findings, observed.judgeUnread(len(path)+len(steps) > 0 || o.Finish)...)
	}
	plan.Plan = coverage.Plan(append(m.findings, beyondTables(m.newest())...), steps, o.Allow)
	return plan, nil
}
