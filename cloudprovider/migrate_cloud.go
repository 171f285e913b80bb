package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

const (
	// firstExternal is the oldest minor on which a cluster is moved by choice: before
	// it, the external controllers and the kubelet's credential plugins were immature.
	firstExternal = 21
	// firstLeaderMigration is the minor from which it needs no gate and no config file.
	firstLeaderMigration = 22
)

func (m *migrator) canFinish() bool {
	if m.oldest().Minor < firstExternal {
		m.refuse("target", fmt.Sprintf("The cluster cannot leave the in-tree provider before %s, where the external controllers became usable.", release.MinorText(firstExternal)), "Give a later version to --upgrade-to, or leave --finish out.")
		return false
	}
	if m.lead().Embedded {
		m.refuse("provider", "The cluster runs the embedded cloud controller, and has no in-tree provider to move from.",
			"Set the external provider up with cloudprovider configure instead. Every node then has to register again.")
		return false
	}
	return true
}

// providerDue reports whether the provider moves before the next release. Those that
// outlive 1.28 move there anyway, rather than take two gates that 1.31 refuses.
func (m *migrator) providerDue(next release.Version, finish bool) bool {
	if !m.anyProcess(runsInTree) {
		return false
	}
	now := m.oldest()
	deadline := next.Minor > now.Minor && next.Minor >= min(m.cloud.provider().Removed, catalog.ProvidersOff)
	begun := now.Minor >= firstExternal && (len(m.judgeProviderSkew()) > 0 || m.handingOver())
	return finish || deadline || begun
}

func (m *migrator) handingOver() bool {
	return m.anyProcess(func(p model.Process) bool { return p.Flag(release.FlagLeaderMigration) == "true" })
}

// moveStorage takes to CSI the volumes that must go now, or have started to. The
// order is that of keps/sig-storage/625-csi-migration.
func (m *migrator) moveStorage(next release.Version, all bool) {
	var due []rollout
	var gates []string
	behind := map[release.Component]bool{}
	for _, now := range m.rollouts() {
		// A scheduler that differs does not make a start: nothing is attached by it.
		begun := now.needsDriver() || len(m.judgeStranded(now)) > 0
		// No plan counts on a later patch unlocking a gate, as one did for vSphere.
		life := now.Life()
		deadline := life.Fixed(next) || m.oldest().Minor < life.LockedIn() && next.Minor >= life.LockedIn()
		moves := len(now.off) > 0 && m.oldest().Minor >= life.Added() && (all || begun || deadline)
		m.installDriver(now, moves)
		if moves {
			due, gates = append(due, now), append(gates, now.Gate())
			for c := range now.off {
				behind[c] = true
			}
		}
	}
	turnOn := func(on ...release.Component) []Change {
		return m.edit(func(_ declared, h *source.Host) (wants []want) {
			for _, now := range due {
				wants = append(wants, csiWants(now.Plugin, on, h.Release)...)
			}
			return wants
		})
	}
	if len(due) > 0 {
		if changes := turnOn(release.APIServer, release.ControllerManager, release.Scheduler); len(changes) > 0 || !m.seesServers() {
			m.add(Stage{Changes: changes, Step: m.step(ActionConfigure, "Nodes", "servers", daytwo.Restart,
				"turn %s on in the controller manager and the scheduler of every server", prose(gates))})
		}
		if changes := turnOn(release.Kubelet, release.Proxy); len(changes) > 0 || behind[release.Kubelet] {
			m.add(Stage{Changes: changes, Step: m.step(ActionDrainAndConfigure, "Nodes", "all", daytwo.Eviction,
				"on one node at a time, servers too: drain, turn %s on in the kubelet, restart, uncordon", prose(gates))})
		}
	}
	m.moving = movesNothing
	m.dropVolumePlugin()
}

func (m *migrator) installDriver(now rollout, moves bool) {
	_, ours := m.installed[now.Driver]
	theirs := !ours && m.seen != nil && m.seen.drivers[now.Driver].Len() > 0
	if theirs && moves { // every kubelet is about to need it
		now.on = map[release.Component][]string{release.Kubelet: slices.Concat(now.on[release.Kubelet], now.off[release.Kubelet])}
		m.findings = append(m.findings, m.judgeDriver(now)...)
	}
	if ours || theirs || !moves && (m.seen == nil || !now.needsDriver()) {
		return
	}
	install := m.part(now.Driver, false)
	install.Requirements = slices.Clone(install.Requirements)
	for _, r := range catalog.MigrationNeeds[now.Cloud] {
		install.Requirements = append(install.Requirements, Requirement(r))
	}
	m.add(Stage{Install: install, Step: m.step(ActionInstall, "Component", now.Driver, daytwo.NoDisruption,
		"install the CSI driver if it is missing, and wait until every CSINode lists it")})
}

// dropVolumePlugin removes the flag that kept in-tree volumes going under an
// external provider, once there are none.
func (m *migrator) dropVolumePlugin() {
	if !m.anyProcess(func(p model.Process) bool { return p.Flag(release.FlagVolumePlugin) != "" }) ||
		slices.ContainsFunc(m.rollouts(), func(now rollout) bool { return len(now.off) > 0 }) {
		return
	}
	m.configureServers("remove "+release.FlagVolumePlugin+", which no volume needs any more",
		want{component: release.ControllerManager, flag: release.FlagVolumePlugin})
}

// configureServers adds a stage, unless it is done already. An agent's files say nothing
// of the servers, so their stages then stand without changes.
func (m *migrator) configureServers(what string, wants ...want) {
	changes := m.edit(func(declared, *source.Host) []want { return wants })
	if len(changes) > 0 || !m.seesServers() {
		m.add(Stage{Changes: changes, Step: m.step(ActionConfigure, "Nodes", "servers", daytwo.Restart, "%s", what)})
	}
}

// installCredentials comes before the provider's move too, since an external
// provider can end the kubelet's own login.
func (m *migrator) installCredentials(next release.Version, providerMoves bool) {
	if _, done := m.installed[partCredentials]; done || !m.reliesOnLogin() {
		return
	}
	if !providerMoves && m.upgraded(next).reliesOnLogin() {
		return
	}
	changes := m.edit(func(_ declared, h *source.Host) []want {
		// The distribution sets it too, but any feature-gates entry replaces that.
		if !release.Gate(release.GateCredentials).OnByDefault(h.Release) {
			return gateWants([]release.Component{release.Kubelet}, release.GateCredentials, "true")
		}
		return nil
	})
	m.add(Stage{Changes: changes, Install: m.part(partCredentials, false), Step: m.step(ActionInstall, "Component", partCredentials,
		daytwo.Restart, "if any image comes from %s, put the credential provider on every node and restart each", m.cloud.registry().Name)})
}

// moveProvider never lets the in-tree controllers and the external ones work at once.
func (m *migrator) moveProvider() {
	running := !m.seesServers() || m.anyProcess(func(p model.Process) bool { return p.Component == release.ControllerManager && runsInTree(p) })
	handOver := (m.options.LeaderMigration || m.handingOver()) && m.canHandOver() && running
	install := func() {
		m.add(Stage{Install: m.part(partController, handOver), Step: m.step(ActionInstall, "Component", partController,
			daytwo.NoDisruption, "install the cloud controller manager if it is missing, and wait until it is ready")})
	}
	stop := []want{
		{component: release.ControllerManager, flag: release.FlagProvider, value: external}, {component: release.ControllerManager, flag: release.FlagLeaderMigration},
	}
	if handOver {
		k := newInstaller(m.cloud, m.oldest(), m.options.Values)
		k.addManifest("Role", catalog.Fields{Name: "cloud-provider-leader-migration"})
		k.addManifest("RoleBinding", catalog.Fields{Name: "cloud-provider-leader-migration"})
		m.add(Stage{Install: k.Install, Step: m.step(ActionInstall, "Role", "kube-system/cloud-provider-leader-migration",
			daytwo.NoDisruption, "give the in-tree and the external controller manager the right to take the leader migration Lease")})
		if !m.anyProcess(func(p model.Process) bool { return p.Component == release.ControllerManager && !runsInTree(p) }) {
			m.configureServers("turn leader migration on in every controller manager",
				want{component: release.ControllerManager, flag: release.FlagLeaderMigration, value: "true"})
		}
		install()
		m.configureServers("server by server, make the controller manager external, which hands the Lease over", stop...)
	} else {
		if running {
			m.configureServers("stop the in-tree controllers on every server; load balancers keep working, but are not updated until the next step", stop...)
		}
		install()
	}
	changes := m.edit(func(_ declared, h *source.Host) []want { return externalWants(m.cloud, h, m.byRancher) })
	m.add(Stage{Changes: changes, Step: m.step(ActionConfigure, "Nodes", "all", daytwo.Restart,
		"make the provider external on the servers, then on the agents")})
	if handOver {
		m.add(Stage{Install: m.part(partController, false), Step: m.step(ActionUpdate, "Component", partController,
			daytwo.Restart, "turn leader migration off")})
	}
}

func (m *migrator) canHandOver() bool {
	const fix = "Leave --leader-migration out. Load balancers keep working without it, and only changes to them wait."
	switch {
	case m.cloud == Azure:
		// cmd/cloud-controller-manager of kubernetes-sigs/cloud-provider-azure takes the flag and never uses it.
		m.refuse("leader-migration", "Azure's cloud controller manager has no leader migration.", fix)
	case m.oldest().Minor < firstLeaderMigration:
		m.refuse("leader-migration", fmt.Sprintf("Leader migration needs Kubernetes %s or later.", release.MinorText(firstLeaderMigration)), fix)
	default:
		return true
	}
	return false
}
