package cloudprovider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/secret"
)

// StageOptions are the options of [PlanNextStage].
type StageOptions struct {
	MigrationOptions
	// Manifests is the text of those that the servers apply, such as Rancher's additionalManifest.
	Manifests string `json:"-"`
	// Releases are those that the cluster can be upgraded to, such as v1.30.5+rke2r1.
	Releases []string `json:"releases"`
}

// StagePlan has the next stage of a migration as its one step. It has no step if the
// migration is over, or if a finding blocks.
type StagePlan struct {
	daytwo.Plan
	Cloud Cloud `json:"cloud,omitempty"`
	// Stages are those that are left. Only the first has its edits, and its Version is one of the Releases.
	Stages []Stage `json:"stages"`
	// Manifests is the text of the options after the step. It can hold secrets.
	Manifests string `json:"-"`
}

// Format keeps the manifests from package fmt.
func (o StageOptions) Format(out fmt.State, _ rune) { secret.Format(out, o) }

// Format keeps the manifests from package fmt.
func (p StagePlan) Format(out fmt.State, _ rune) { fmt.Fprint(out, p.Plan) }

// PlanNextStage gives one stage of a migration at a time, for a cluster whose configuration is
// declared. It offers the stage only if the nodes run that configuration, and the snapshot shows
// that the stages before have worked.
func PlanNextStage(config Config, s Snapshot, o StageOptions) (StagePlan, error) {
	d, _, err := config.start(o.Cloud)
	if err != nil {
		return StagePlan{}, err
	}
	observed, err := observedCluster(s, o.Cloud)
	if err != nil {
		return StagePlan{}, err
	}
	start, err := newCluster(d.hosts(), observed.seen, o.Cloud)
	if err != nil {
		return StagePlan{}, err
	}
	start.future = true // its hosts are kinds of machine, and no Nodes
	t := &turn{observed: observed, start: start, manifests: splitManifests(o.Manifests)}
	t.migrator = &migrator{cluster: start, configs: []declared{d}, byRancher: d.byRancher(), present: map[string]bool{}}
	path, err := t.begin(o.MigrationOptions)
	if err != nil {
		return StagePlan{}, err
	}
	if !blocks(t.findings) { // otherwise it has to be repaired first
		t.listStages(t.released(path, o.Releases))
	}
	t.judgeEvidence()
	plan := StagePlan{Cloud: t.cloud, Stages: []Stage{}, Manifests: o.Manifests}
	coverage := observed.coverage(nil)
	const checkDeclared = "that every node runs the declared version and cloud settings"
	coverage.Check(checkDeclared)
	if opaque := observed.opaqueNodes(); len(opaque) > 0 {
		coverage.Skip(checkDeclared, "there is no readable node-args annotation on "+some(opaque))
	}
	if len(observed.seen.drivers) > 0 {
		coverage.Skip("which release of a CSI driver runs", "only whether its pods are ready is checked")
	}
	if plan.Plan = coverage.Plan(append(t.findings, beyondTables(t.newest())...), nil, o.Allow); len(t.left) == 0 {
		return plan, nil
	}
	for i, p := range t.left {
		if p.WayBack = p.wayBack(); i > 0 {
			p.Changes, p.Manifests = nil, nil
		}
		plan.Stages = append(plan.Stages, p.Stage)
	}
	if plan.Err() == nil {
		plan.Steps, plan.Manifests = []daytwo.Step{t.left[0].Step}, t.manifests.with(t.left[0].Manifests)
	}
	return plan, nil
}

// turn finds the place that a cluster has reached in its migration.
type turn struct {
	*migrator
	// start is the cluster as it is declared, and observed as its nodes show it.
	start, observed *cluster
	manifests       manifests
	// releases names the versions on the way that can be had.
	releases map[release.Version]string
	left     []played
	// outdated says how to update a controller that the manifests do not install.
	outdated string
}

// released puts a release that can be had in the place of each "newest patch".
func (t *turn) released(path []release.Version, names []string) []release.Version {
	t.releases = map[release.Version]string{}
	for _, name := range sorted(names) {
		r, err := release.Parse(name, release.Plain)
		if err == nil && !strings.Contains(name, "-") && t.releases[r] != t.options.UpgradeTo {
			t.releases[r] = name
		}
	}
	now := t.oldest()
	for i, wanted := range path {
		for r := range t.releases {
			if wanted.Patch == release.NewestPatch && r.Minor == wanted.Minor && r.Distro == wanted.Distro && (path[i] == wanted || r.Patch > path[i].Patch) {
				path[i] = r
			}
		}
	}
	return slices.DeleteFunc(path, func(r release.Version) bool {
		return r.Minor == now.Minor && (r.Patch <= now.Patch || r.Patch == release.NewestPatch && len(names) > 0)
	})
}

// listStages plays the migration through, and keeps the stages that are still to do.
func (t *turn) listStages(path []release.Version) {
	t.updateCharts()
	t.present[partController] = t.present[partController] || len(t.seen.controllers()) > 0
	t.travel(path)
	// What the nodes show of a driver is judged with the other evidence.
	t.findings = slices.DeleteFunc(t.findings, func(f daytwo.Finding) bool { return f.Code == CodeDriverMissing })
	for _, p := range t.played {
		p.Manifests = slices.DeleteFunc(slices.Clone(p.Manifests), t.manifests.declares)
		switch next := len(t.left) == 0; {
		case p.installs(partController) && t.present[partController]:
		case p.Action == ActionInstall && len(p.Manifests)+len(p.Requirements) == 0:
		case next && p.move == movesLogin && len(p.Changes) == 0: // nothing will ever show that it is done
			t.ask(p)
		case next && p.Action == ActionUpdate && len(p.Changes) == 0:
			t.outdated = p.Description
		default:
			t.left = append(t.left, p)
		}
	}
	if len(t.left) > 0 {
		t.judgeNext(&t.left[0])
	}
	if i := slices.IndexFunc(path, func(r release.Version) bool { return t.releases[r] == "" }); i >= 0 {
		f := finding.Warning(CodeUnsupportedMigration, object("Version", path[i].String()),
			fmt.Sprintf("Rancher lists no release of %s, so the migration will stop before that upgrade.", path[i]),
			"Refresh Rancher's Kubernetes metadata, or upgrade Rancher. Each Rancher version offers only a few Kubernetes minor versions.")
		if t.left[0].Action == ActionUpgrade && i == 0 {
			f.Severity = daytwo.Blocker
		}
		t.findings = append(t.findings, f)
	}
}

func (p played) installs(part string) bool {
	return p.Action == ActionInstall && p.Object == object("Component", part)
}

// awaited returns the stage that will install a part.
func (t *turn) awaited(part string) (p played, found bool) {
	if i := slices.IndexFunc(t.left, func(p played) bool { return p.installs(part) }); i >= 0 {
		return t.left[i], true
	}
	return p, false
}

// judgeNext asks for what only the user can do.
func (t *turn) judgeNext(next *played) {
	byHand := func(f daytwo.Finding) bool {
		return next.Action == ActionInstall && f.Code == CodeManualInstall && f.Object == next.Object
	}
	switch controller, awaited := t.awaited(partController); {
	case next.Action == ActionUpgrade:
		next.Version = cmp.Or(t.releases[next.after.oldest()], next.Version)
	case slices.ContainsFunc(t.findings, byHand):
		t.findings = append(slices.DeleteFunc(t.findings, byHand), finding.Blocker(CodeManualInstall, next.Object,
			next.Object+" must run before the next stage, and there is no Helm chart for it, so you must install it yourself.\n"+demands(next.Install),
			"Install it, and run this command again."))
	case next.move == movesProvider && awaited: // before the in-tree controllers stop
		t.ask(controller)
	case len(next.Requirements) > 0:
		t.ask(*next)
	}
	// A driver that was installed for other volumes may not be fit for these.
	for _, now := range t.start.rollouts() {
		if !t.present[now.Driver] && !now.needsDriver() && next.after.rollout(now.Plugin).needsDriver() {
			k := newInstaller(t.cloud, t.start.oldest(), t.options.Values)
			k.require(slices.Concat(catalog.DriverNeeds[now.Cloud], catalog.MigrationNeeds[now.Cloud])...)
			t.ask(played{Stage: Stage{Step: daytwo.Step{Object: object("Component", now.Driver)}, Install: k.Install}})
		}
	}
}

func (t *turn) ask(p played) {
	_, name, _ := strings.Cut(p.Object, "/")
	t.findings = append(t.findings, finding.Risk(CodeUnconfirmed, p.Object,
		name+" will not work without the following. This check cannot see whether you have provided them.\n"+demands(p.Install),
		fmt.Sprintf("Provide them, and then confirm it by adding: --allow %s=%s", CodeUnconfirmed, name)))
}

func demands(i Install) string {
	var lines []string
	for _, r := range i.Requirements {
		lines = append(lines, strings.TrimSpace("- "+r.Description+" "+strings.Join(r.Items, ", ")))
	}
	for _, f := range i.NodeFiles {
		lines = append(lines, "- Put this in "+f.Path+" on every node, and in the image of new ones:", strings.TrimSpace(f.Content))
	}
	return strings.Join(lines, "\n")
}

func (p played) wayBack() string {
	switch {
	case p.Action == ActionUpgrade:
		return "None. Kubernetes cannot be downgraded, so take an etcd snapshot first. Only restoring that, with its Kubernetes version, undoes the upgrade."
	case p.move == movesLogin:
		return "Yes, until the next upgrade: the kubelet can still log in to the registry by itself."
	case p.Action == ActionInstall && p.move == movesStorage:
		return "Yes, while no volume uses the driver: remove it again."
	case p.Action == ActionInstall:
		return "Yes: remove it again. Do that before you restart the in-tree controllers."
	case p.Action == ActionDrainAndConfigure:
		return "Yes, until the next upgrade: revert the kubelets' gate and leave the drains on. Do that before you revert the controller managers' gate."
	case p.move == movesStorage:
		return "Yes, while no kubelet uses CSI: revert the edit."
	case p.move == movesProvider && p.Action == ActionConfigure:
		return "Yes, until the next upgrade: revert the provider's stages one by one, last first, with --allow " + string(CodeMigrationNeeded) + " where apply asks for it."
	}
	return "Yes, until the next upgrade: revert the edit."
}
