package rancherapi

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
)

// CloudSnapshot is a cluster as Rancher holds it, and as it is inside.
type CloudSnapshot struct {
	Rancher Snapshot `json:"rancher"`
	// Pending lists what Rancher waits for before the cluster matches its spec. It is
	// empty if that is nothing, and nil if it is not known.
	Pending []string `json:"pending"`
	// Downstream must have been read while nothing was pending.
	Downstream cloudprovider.Snapshot `json:"downstream"`
}

// CloudMigrationPlan has the next stage of a cloud migration as its one step. It has no
// step if the migration is over, or if a finding blocks.
type CloudMigrationPlan struct {
	daytwo.Plan
	Cloud cloudprovider.Cloud `json:"cloud,omitempty"`
	// Stages are those that are left. The first has the whole edit: its Changes, and the
	// Manifests that it adds to additionalManifest.
	Stages []cloudprovider.Stage `json:"stages"`
	// Declaration is the given one with the step's edit, for [PlanApply]. It can hold secrets.
	Declaration Declaration `json:"-"`

	// As pointers, they are not printed.
	before, after *Cluster
}

const checkedArrival = "that the last edit has reached every node"

// PlanCloudMigration gives the next stage of [cloudprovider.PlanNextStage] as an edit of a declaration,
// which must be the one that was last applied. An empty one stands for the live cluster, secrets and all.
func PlanCloudMigration(s CloudSnapshot, d Declaration, cluster types.NamespacedName, o cloudprovider.MigrationOptions) (CloudMigrationPlan, error) {
	live, err := s.Rancher.require(cluster)
	if err != nil {
		return CloudMigrationPlan{}, err
	}
	declared := own(live)
	at := slices.IndexFunc(d.Clusters, func(c Cluster) bool { return c.Key() == live.Key() })
	if at >= 0 {
		declared = d.Clusters[at]
	} else if len(d.Clusters)+len(d.MachineConfigs)+len(d.Credentials)+len(d.Others) > 0 {
		return CloudMigrationPlan{}, input.Errorf("the declaration lacks %s", live.object())
	}
	if declared, err = canonical(declared); err != nil {
		return CloudMigrationPlan{}, err
	}
	m := cloudMigrator{CloudSnapshot: s, live: live, options: o}
	m.plan = CloudMigrationPlan{Stages: []cloudprovider.Stage{}, Declaration: d, before: &declared, after: &declared}
	if m.isReady() {
		if err := m.planStage(); err != nil {
			return CloudMigrationPlan{}, err
		}
	}
	plan := m.plan
	if plan.Plan = m.coverage.Plan(m.findings, plan.Steps, o.Allow); plan.Err() != nil || plan.Empty() {
		plan.Steps, plan.after = []daytwo.Step{}, plan.before
	} else if at < 0 {
		plan.Declaration.Clusters = []Cluster{*plan.after}
	} else {
		plan.Declaration.Clusters = slices.Replace(slices.Clone(d.Clusters), at, at+1, *plan.after)
	}
	return plan, nil
}

type cloudMigrator struct {
	report
	CloudSnapshot
	live    Cluster
	options cloudprovider.MigrationOptions
	plan    CloudMigrationPlan
}

// isReady reports whether the declaration, Rancher and the machines agree, so that the cluster can be judged.
func (m *cloudMigrator) isReady() bool {
	object, unfinished := m.live.object(), cloudprovider.CodeStageUnfinished
	if m.live.Spec.RKEConfig == nil {
		m.block(cloudprovider.CodeUnsupportedMigration, object, "Rancher has not provisioned this cluster, so an edit of its spec does not reach the nodes.",
			"For an imported RKE2 or K3s cluster, edit the nodes' files yourself. This lists the steps: cloudprovider migrate --upgrade-to VERSION")
		return false
	}
	m.coverage.Check(checkedArrival)
	if differences := m.differences(*m.plan.before, m.live); len(differences) > 0 {
		m.block(unfinished, object, "The declaration differs from the live cluster in "+strings.Join(differences, ", ")+", so the next stage is not offered.",
			"Put the live values back in the file, or apply it: rancherapi apply -f FILE --apply --wait")
	}
	machines := len(m.Rancher.machines(m.live, ""))
	for _, pool := range m.live.Pools() {
		machines += len(m.Rancher.machines(m.live, pool.Name))
	}
	switch nodes := len(m.Downstream.Nodes); {
	case len(m.Pending) > 0:
		m.block(unfinished, object, "The last edit has not reached every node. Rancher is waiting for "+strings.Join(m.Pending, "; ")+".",
			"Wait: each node takes a few minutes, plus the time to drain it. Follow the rollout with: rancherapi apply -f FILE --apply --wait")
	case m.Pending == nil:
		m.coverage.Skip(checkedArrival, "the state of Rancher's rollout was not read")
		m.blind(object, checkedArrival, "the state of Rancher's rollout was not read")
		return len(m.findings) == 1
	case nodes < machines:
		m.block(unfinished, object, fmt.Sprintf("Rancher has %s, but the cluster has only %s. A machine without a Node may have failed on the last edit.", count(machines, "Machine"), count(nodes, "Node")),
			"In Rancher, repair or delete the machines that have no Node.")
	}
	m.cover(checkedMachines, m.Rancher.Machines != nil, m.Rancher.whyNoMachines(), supplyMachines)
	if len(m.findings) > 0 {
		m.coverage.Skip("the cluster's nodes, drivers and volumes", "they are checked once the last edit has reached every node")
		return false
	}
	if why := m.Rancher.whyNoMachines(); why != "" {
		m.blind(object, "that every Machine has a Node", why)
	}
	return true
}

// differences names the fields that a migration edits, and in which a declared cluster differs from a stored one.
func (m *cloudMigrator) differences(declared, stored Cluster) (fields []string) {
	restored, _ := tree.Unmask(tree.From(own(declared)), tree.From(own(m.live))) // what stays hidden differs
	declared = Cluster{}
	_ = tree.Into(restored, &declared) // it was a Cluster
	edited := func(c Cluster) tree.Map {
		rke := own(c).rke()
		return tree.From(ClusterSpec{KubernetesVersion: c.Spec.KubernetesVersion, RKEConfig: &RKEConfig{
			MachineGlobalConfig: with(rke.MachineGlobalConfig, Values{apiServerArgs: ownArgs(c)}), MachineSelectorConfig: rke.MachineSelectorConfig,
			AdditionalManifest: rke.AdditionalManifest, UpgradeStrategy: rke.UpgradeStrategy,
		}})
	}
	for _, path := range tree.Diff(edited(declared), edited(stored)) {
		fields = append(fields, path.String())
	}
	return fields
}

func (m *cloudMigrator) planStage() error {
	now, _ := m.Rancher.outcomes(own(m.live), own(m.live))
	o := cloudprovider.StageOptions{MigrationOptions: m.options, Manifests: now.rke().AdditionalManifest}
	for _, release := range m.Rancher.Releases {
		o.Releases = append(o.Releases, release.Version)
	}
	if m.Rancher.Unread.Releases != "" {
		m.blind(m.live.object(), checkedRelease, m.Rancher.Unread.Releases)
	}
	next, err := cloudprovider.PlanNextStage(m.Rancher.judgedConfig(now), m.Downstream, o)
	if err != nil {
		return err
	}
	m.findings = append(m.findings, next.Findings...)
	m.coverage.Include(next.Plan)
	if m.plan.Cloud, m.plan.Stages, m.plan.Steps = next.Cloud, next.Stages, next.Steps; next.Empty() {
		return nil
	}
	stage := &m.plan.Stages[0]
	if stage.Version != "" {
		stage.Changes = append(stage.Changes, cloudprovider.Change{Layer: inSpec, Key: "kubernetesVersion",
			Operation: cloudprovider.SetKey, Old: m.live.Spec.KubernetesVersion, New: stage.Version})
	}
	if stage.Action == cloudprovider.ActionDrainAndConfigure {
		stage.Changes = append(stage.Changes, m.turnDrainsOn(now)...)
	}
	wanted := withStage(now.Cluster, *stage, next.Manifests)
	// The live text must not reach a file that hides it.
	if m.plan.before.rke().AdditionalManifest != now.rke().AdditionalManifest {
		next.Manifests = m.plan.before.rke().AdditionalManifest
	}
	m.plan.after = new(withStage(*m.plan.before, *stage, next.Manifests))
	if hidden := m.differences(*m.plan.after, wanted); len(hidden) > 0 {
		m.block(CodeSecretMissing, m.live.object(), "The stage edits "+strings.Join(hidden, ", ")+", where the declaration has "+Hidden+".",
			"Put the real value in the file. If it holds a secret, move that to a Secret first. This prints the value: rancherapi export --with-secrets --cluster "+m.live.Name)
	}
	return m.judgeEdit(now.Cluster, wanted)
}

// The layers of changes that are not to the node config.
const (
	inSpec     = "spec"
	inStrategy = "upgradeStrategy"
)

func (m *cloudMigrator) turnDrainsOn(now outcome) (changes []cloudprovider.Change) {
	fields := now.undrained()
	for _, field := range fields {
		changes = append(changes, cloudprovider.Change{Layer: inStrategy, Key: field, Operation: cloudprovider.SetKey,
			New: "{enabled: true, deleteEmptyDirData: true}"})
	}
	if len(fields) > 0 && len(m.Downstream.Nodes) > 1 {
		m.warn(cloudprovider.CodeDrainRequired, m.live.object(),
			"This edit turns on "+strings.Join(fields, " and ")+" in upgradeStrategy, because a kubelet must have no volume mounted when it switches to CSI. "+
				"Rancher will evict the pods from each node in turn, and the data in their emptyDir volumes will be lost.\n"+
				"The setting stays, so later upgrades and config changes will drain the nodes too.",
			"Copy any emptyDir data that you need before you apply the edit. To stop later drains, set enabled: false once this stage has reached every node.")
	}
	if len(m.Downstream.Nodes) == 1 {
		m.risk(cloudprovider.CodeDrainRequired, m.live.object(),
			"Rancher does not drain a cluster of one node. Volumes that are mounted when its kubelet switches to CSI get stuck, and can be corrupted.",
			"Stop every pod that mounts an in-tree volume, and then add: --allow DrainRequired")
	}
	return changes
}

// withStage returns a copy of the cluster with the stage's edits. The changes count the entries of
// machineSelectorConfig as [own] leaves them.
func withStage(c Cluster, stage cloudprovider.Stage, manifests string) Cluster {
	c = clone(c)
	rke := c.Spec.RKEConfig
	rke.AdditionalManifest, rke.MachineGlobalConfig = manifests, with(rke.MachineGlobalConfig, nil)
	layers := map[string]Values{"machineGlobalConfig": rke.MachineGlobalConfig}
	for _, entry := range rke.MachineSelectorConfig {
		if len(entry.Config) > 0 {
			layers[fmt.Sprintf("machineSelectorConfig[%d]", len(layers)-1)] = entry.Config
		}
	}
	drains := map[string]*DrainOptions{
		"controlPlaneDrainOptions": &rke.UpgradeStrategy.ControlPlaneDrainOptions, "workerDrainOptions": &rke.UpgradeStrategy.WorkerDrainOptions,
	}
	for _, change := range stage.Changes {
		switch {
		case change.Layer == inSpec:
			c.Spec.KubernetesVersion = change.New
		case change.Layer == inStrategy:
			drains[change.Key].Enabled, drains[change.Key].DeleteEmptyDirData = true, true
		case layers[change.Layer] != nil: // the others are in the manifests
			change.ApplyTo(layers[change.Layer])
		}
	}
	return c
}

// judgeEdit adds what an apply will say of the edit, so that none is offered which it would refuse.
func (m *cloudMigrator) judgeEdit(before, after Cluster) error {
	known, err := newPlanner(m.Rancher, Declaration{Clusters: []Cluster{before}}, ApplyOptions{})
	if err != nil {
		return err
	}
	edit, err := newPlanner(m.Rancher, Declaration{Clusters: []Cluster{after}}, ApplyOptions{})
	if err != nil {
		return err
	}
	// What apply can only suspect from the declaration, the cluster itself has shown.
	settled := []daytwo.Code{cloudprovider.CodeDriverRequired, cloudprovider.CodeGateSkew, cloudprovider.CodeProviderSkew, cloudprovider.CodeCredentialProviderNeeded}
	for _, f := range edit.findings {
		// An old warning is no news, unless this edit's drains would run into it.
		news := !slices.Contains(known.findings, f) || f.Code == CodeDrainStuck
		if f.Severity == daytwo.Blocker || f.Severity == daytwo.Warning && news && !slices.Contains(settled, f.Code) {
			m.findings = append(m.findings, f)
		}
	}
	return nil
}
