package cloudprovider

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/secret"
)

// migrator plays a migration through on a copy of the cluster, and writes down each stage.
type migrator struct {
	// cluster is the state after the stages so far. It follows from configs.
	*cluster
	configs   []declared
	nodes     map[string][]string
	byRancher bool
	options   MigrationOptions

	// installed holds the parts that the plan has installed, as they last were.
	installed map[string]Install
	// present holds the parts that were there before the plan, and so need no values.
	present  map[string]bool
	moving   move
	stages   []Stage
	played   []played
	findings []daytwo.Finding
}

// move is what a run of stages takes out of Kubernetes' own code.
type move int

const (
	movesNothing move = iota
	movesStorage
	movesLogin
	movesProvider
)

// played is a stage, with the cluster that it leaves behind.
type played struct {
	Stage
	move  move
	after *cluster
}

// Parts that get installed, beside each CSI driver.
const (
	partController  = "cloud-controller-manager"
	partCredentials = "image-credential-provider"
)

func (m *migrator) travel(path []release.Version) []Hop {
	hops, previous := []Hop{}, m.oldest()
	for i := 0; i <= len(path); i++ {
		now, last := m.oldest(), i == len(path)
		next := now
		if !last {
			next = path[i]
		}
		// A plan that is made just after an upgrade has that upgrade's update still to do.
		behind := i == 0 && slices.ContainsFunc(m.seen.controllers(), builtBefore(now))
		if now.Minor > previous.Minor || behind {
			m.updateParts()
		}
		previous = now
		finish := last && m.options.Finish && m.canFinish()
		provider := m.providerDue(next, finish)
		m.moving = movesStorage
		m.moveStorage(next, provider || finish)
		m.moving = movesLogin
		m.installCredentials(next, provider)
		if m.moving = movesProvider; provider {
			m.moveProvider()
		}
		m.moving = movesNothing
		if !last {
			m.prepare(next)
			m.upgrade(next)
		}
		if len(m.stages) > 0 {
			hops, m.stages = append(hops, Hop{Version: now.Full(), Stages: m.stages, Config: m.cloudSettings()}), nil
		}
	}
	m.sumUp()
	return hops
}

func (m *migrator) refuse(about, message, fix string) {
	m.findings = append(m.findings, finding.Blocker(CodeUnsupportedMigration, object("Migration", about), message, fix))
}

// edit changes every configuration, and returns the changes.
func (m *migrator) edit(wants func(d declared, lead *source.Host) []want) []Change {
	var all []Change
	for i, d := range m.configs {
		changes, after := d.edit(wants(d, d.cluster(m.cloud).lead()), 0)
		m.findings = append(m.findings, d.judgeChanges(changes, 0)...)
		all, m.configs[i] = append(all, shown(changes)...), after
	}
	return all
}

// add records a stage, and brings the cluster up to the configurations.
func (m *migrator) add(stage Stage) {
	if len(stage.Changes) > 0 || stage.Version != "" {
		m.restart()
	}
	m.stages, m.played = append(m.stages, stage), append(m.played, played{stage, m.moving, m.cluster})
}

func (m *migrator) restart() {
	next := *m.cluster
	next.future, next.hosts = true, nil
	for _, d := range m.configs {
		hosts := d.hosts()
		if names := m.nodes[d.Layers[0].Name]; names != nil {
			hosts[0].Names = names
		}
		next.hosts = append(next.hosts, hosts...)
	}
	source.StartAll(next.hosts)
	m.cluster = &next
	// Whatever the stages have not foreseen must stop the plan and not the cluster.
	m.findings = addNew(m.findings, m.oldest(), m.judgeStarts())
}

func (m *migrator) step(action daytwo.Action, kind, name string, disruption daytwo.Disruption, format string, args ...any) daytwo.Step {
	description := fmt.Sprintf("on %s, ", m.oldest()) + fmt.Sprintf(format, args...)
	return daytwo.Step{Action: action, Object: object(kind, name), Description: description, Disruption: disruption}
}

// part returns what a part consists of on the present release.
func (m *migrator) part(name string, leaderMigration bool) Install {
	k := newInstaller(m.cloud, m.oldest(), m.options.Values)
	switch i := slices.IndexFunc(catalog.VolumePlugins, func(p catalog.Plugin) bool { return p.Driver == name }); {
	case i >= 0:
		k.cloud = Cloud(catalog.VolumePlugins[i].Cloud)
		k.addDriver(catalog.VolumePlugins[i])
	case name == partCredentials:
		k.addCredentials()
	default:
		k.addController(leaderMigration)
	}
	if m.installed[name] = k.Install; !m.present[name] {
		m.findings = append(m.findings, k.findings...)
	}
	return k.Install
}

// updateParts brings what the plan has installed up to a new minor.
func (m *migrator) updateParts() {
	for _, name := range slices.Sorted(maps.Keys(m.installed)) {
		old := m.installed[name]
		now := m.part(name, false)
		if !slices.Equal(old.Manifests, now.Manifests) || !slices.Equal(old.NodeFiles, now.NodeFiles) {
			step := m.step(ActionUpdate, "Component", name, daytwo.Restart, "update it to the release for this Kubernetes version")
			m.add(Stage{Step: step, Install: Install{Manifests: now.Manifests, NodeFiles: now.NodeFiles}})
		}
	}
	// One that the user installed has a name and values that cannot be known.
	_, ours := m.installed[partController]
	onlyEmbedded := m.lead().Embedded && !m.showsExternal()
	theirs := !ours && m.cloud != "" && m.wantsExternal() && !onlyEmbedded && !source.Bundled[m.lead().ProviderName()]
	if minor := m.oldest().Minor; theirs || ours && len(m.installed[partController].Manifests) == 0 {
		version := "its release for this Kubernetes version"
		if c := catalog.ControllerCharts[string(m.cloud)]; m.cloud == VSphere && c.Versions.At(minor) != "" { // its images are repositories
			version = fmt.Sprintf("version %s of the chart %s, with the image %s", c.Versions.At(minor), c.Name, c.Images.At(minor))
		} else if c.Images.At(minor) != "" {
			version = "the image tag " + c.Images.At(minor)
		} else if c.Versions.At(minor) != "" {
			version = fmt.Sprintf("version %s of the chart %s", c.Versions.At(minor), c.Name)
		}
		m.add(Stage{Step: m.step(ActionUpdate, "Component", partController, daytwo.Restart, "update it to %s", version)})
	}
}

// prepare makes the settings mean the same on the next release as on this one.
func (m *migrator) prepare(next release.Version) {
	future := m.upgraded(next)
	m.findings = addNew(m.findings, next, future.judgeLosses())
	var wants []want
	for _, now := range m.rollouts() {
		if len(now.off) > 0 && !now.needsDriver() && !now.Fixed(next) {
			wants = append(wants, inTreeWants(now.Plugin, next)...)
		}
	}
	if !m.lead().Embedded && future.lead().Embedded {
		wants = append(wants, want{key: source.KeyNoEmbedded, value: "true"})
	}
	inTree := m.anyProcess(runsInTree)
	if !inTree && next.Minor >= catalog.ProvidersOff {
		wants = append(wants, want{component: release.APIServer, gate: release.GateNoProviders, keep: is("true")},
			want{component: release.APIServer, gate: release.GateNoLogins, keep: is("true")})
	}
	changes := m.edit(func(d declared, h *source.Host) []want {
		// "aws" is about to overwrite node-name.
		if !inTree && h.ProviderName() == string(AWS) && h.Settings.Text(source.KeyNodeName) != "" &&
			!h.Release.Has(source.AWSOnlyNamesNode) && next.Has(source.AWSOnlyNamesNode) {
			return slices.Concat(externalWants(AWS, h, m.byRancher), wants, d.expiredWants(release.Later(h.Release, next), true))
		}
		return slices.Concat(wants, d.expiredWants(release.Later(h.Release, next), true))
	})
	if len(changes) > 0 {
		step := m.step(ActionConfigure, "Nodes", "all", daytwo.Restart, "set the defaults that %s would change, and remove the settings that it refuses", next)
		m.add(Stage{Step: step, Changes: changes})
	}
}

// judgeLosses says what goes with the names that are about to be removed. The cloud's
// gates are left out, since the plan's own stages see to what they did.
func (c *cluster) judgeLosses() (findings []daytwo.Finding) {
	for _, p := range c.processes {
		for _, r := range refusedNames(p) {
			if loss, safe := r.loss(); !safe && r.entry.Added > 0 && !concernsCloud(r.name) {
				findings = append(findings, finding.Warning(CodeBehaviourChanges, componentObject(p.Component, objectKinds[r.kind], r.name),
					fmt.Sprintf("%s refuses %s, so the plan removes it.\n%s", p.Component, r.name, loss),
					"Prepare for that before the step that removes it, and upgrade soon after that step."))
			}
		}
	}
	return findings
}

func (m *migrator) upgrade(next release.Version) {
	if slices.ContainsFunc(m.hosts, namedByMetadata) && !next.Has(source.AWSOnlyNamesNode) {
		m.refuse("target", fmt.Sprintf("%s cannot name nodes from the cloud's metadata as %s does, so they could register under new names.", next, m.oldest()),
			"Upgrade to 1.30.7, 1.31.3 or later.")
	}
	step := m.step(ActionUpgrade, "Version", next.String(), daytwo.Irreversible, "upgrade the servers one by one, then the agents")
	if next.Patch == release.NewestPatch {
		step.Description += ", to the newest patch"
	}
	for i, d := range m.configs {
		m.configs[i].release = release.Later(d.release, next)
	}
	m.add(Stage{Step: step, Version: next.Full()})
}

// cloudSettings returns the layers with only the entries that concern the cloud.
func (m *migrator) cloudSettings() []Layer {
	var layers []Layer
	for _, d := range m.configs {
		for _, layer := range d.Layers {
			kept := Settings{}
			for key, values := range layer.Settings {
				values = slices.DeleteFunc(slices.Clone(values), func(v string) bool {
					return source.ShownItem(key, v) != v || v == secret.Hidden || source.IsArgKey(key) && !release.IsCloudFlag(source.ParseEntry(v).Name)
				})
				if len(values) > 0 && slices.Contains(source.CloudKeys, strings.TrimSuffix(key, "+")) {
					kept[key] = values
				}
			}
			layer.Settings = kept
			layers = append(layers, layer)
		}
	}
	return layers
}

// sumUp says what is left at the end.
func (m *migrator) sumUp() {
	left := func(name, message string) {
		m.findings = append(m.findings, note(CodeStillInTree, object("Migration", name), message))
	}
	if m.anyProcess(runsInTree) {
		left("provider", fmt.Sprintf("The cloud provider is still in-tree after the last step. Kubernetes removes it in %s. To move now, give --finish.",
			release.MinorText(m.cloud.provider().Removed)))
	}
	for _, now := range m.rollouts() {
		if _, ours := m.installed[now.Driver]; len(now.off) > 0 {
			left(now.Gate(), fmt.Sprintf("The %s volumes are still in-tree after the last step. To move them to CSI now, give --finish.", now.Name))
		} else if !ours && m.seen == nil {
			m.findings = append(m.findings, m.judgeDriver(now)...)
		}
	}
}
