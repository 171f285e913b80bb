package rancherapi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/terminal"
)

// ApplyOptions are the options of [PlanApply].
type ApplyOptions struct {
	Allow []daytwo.Allowance `json:"allow,omitempty"`
	// Concurrency is how many running clusters are disturbed at a time, after one has gone
	// alone. The default is 1. Their label daytwo.io/rollout-order sets the order.
	Concurrency int `json:"concurrency,omitempty"`
	// AllAtOnce turns the rollout off: every write is made, and no cluster is waited for.
	AllAtOnce bool `json:"allAtOnce,omitempty"`
	// SnapshotFirst takes an etcd snapshot before a running cluster's version changes, and waits for it.
	SnapshotFirst bool `json:"snapshotFirst,omitempty"`
}

// ApplyPlan says how to make Rancher match a declaration.
type ApplyPlan struct {
	daytwo.Plan
	Summary Summary `json:"summary,omitempty"`
	// Waves is the order in which running clusters are disturbed. Steps on other objects come first, and deletions last.
	Waves []Wave `json:"waves,omitempty"`
	// Prune is the declaration's selector.
	Prune   string   `json:"prune,omitempty"`
	Changes []Change `json:"changes"`
	// Targets holds what each step acts on, by which a stored plan binds.
	Targets []Target `json:"targets"`
	// Clusters are those that are declared, or that a declared machine config or a change
	// of an S3 credential reaches, as "NAMESPACE/NAME".
	Clusters []string `json:"clusters"`
	// Doomed names the Machines that will be replaced, as "NAMESPACE/NAME". Waiting
	// is not over before they are gone.
	Doomed  []string     `json:"doomed,omitempty"`
	Options ApplyOptions `json:"options"`
	// Declaration is what was planned. It can hold secrets, so it stays out of the
	// JSON: to apply a plan that was stored, set it again.
	Declaration Declaration `json:"-"`
	// Desired holds the declared objects as they will be stored.
	Desired Declaration `json:"-"`
}

// String lays the plan out for people, with its changes. A plan of several clusters opens with its summary.
func (p ApplyPlan) String() string {
	var out strings.Builder
	if len(p.Summary) > 1 {
		fmt.Fprintf(&out, "%s\n%s\n\n", terminal.Table(p.Summary.Rows()), p.Summary.Totals())
	}
	p.Findings = slices.Clone(p.Findings)
	for i, f := range p.Findings {
		if place := p.Declaration.Places[f.Object]; place != "" && f.Severity == daytwo.Blocker {
			p.Findings[i].Message += "\nin " + place
		}
	}
	out.WriteString(p.Plan.String())
	for i, c := range p.Changes {
		if i == 0 || p.Changes[i-1].Object != c.Object {
			fmt.Fprintf(&out, "\n\n%s", c.Object)
		}
		fmt.Fprintf(&out, "\n  %s", c)
	}
	return out.String()
}

// PlanApply validates a declaration and compares it with what is live.
//
// A field of a cluster's spec that the declaration leaves out is removed. These
// are kept instead: labels and annotations that no apply has set, a pool's quantity,
// the fields of machine configs and credentials, what Rancher writes itself, and
// fields that this package does not know.
//
// Running clusters that the plan disturbs go in [Wave]s.
func PlanApply(s Snapshot, d Declaration, o ApplyOptions) (ApplyPlan, error) {
	p, err := newPlanner(s, d, o)
	if err != nil {
		return ApplyPlan{}, err
	}
	p.seal()
	return p.plan, nil
}

// newPlanner makes the plan, all but its digests.
func newPlanner(s Snapshot, d Declaration, o ApplyOptions) (*planner, error) {
	return replanner(s, ApplyPlan{Declaration: d, Options: o})
}

// replanner keeps to the waves of an approved plan, and to the clusters that it watches.
func replanner(s Snapshot, approved ApplyPlan) (*planner, error) {
	given, o := approved.Declaration, approved.Options
	if o.Concurrency < 0 || o.Concurrency > 1 && o.AllAtOnce {
		return nil, input.Errorf("give a concurrency of 1 or more, or ask for all at once")
	}
	d, err := given.normalised()
	if err != nil {
		return nil, err
	}
	p := emptyPlanner(s)
	p.plan.Options, p.plan.Declaration = o, given
	for _, c := range approved.Summary {
		p.watched[c.Cluster] = c.Watched
	}
	p.planServer(d)
	for _, other := range d.Others {
		p.inform(CodeLeftAlone, other.object(),
			"daytwo applies only clusters, machine configs and cloud credentials. Apply this object with kubectl or helm.")
	}
	p.indexCredentials(d)
	for i, unchanged := range p.compareSecrets(d.Credentials) {
		p.checkCredentialText(d.Credentials[i])
		p.planCredential(d.Credentials[i], unchanged, d.Clusters)
	}
	declaredUsers := poolsByConfig(d.Clusters...)
	for _, m := range d.MachineConfigs {
		if err := p.planConfig(m, len(declaredUsers[m.object()]) > 0); err != nil {
			return nil, input.Errorf("%s: %w", m.object(), err)
		}
	}
	for _, c := range d.Clusters {
		p.live = p.about(c)
		if err := p.planCluster(c); err != nil {
			return nil, input.Errorf("%s: %w", c.object(), err)
		}
	}
	if err := p.planPrune(d); err != nil {
		return nil, err
	}
	// A machine config also reaches clusters that are not declared.
	desired := with(p.clusters, index(p.plan.Desired.Clusters))
	declared := index(d.Clusters)
	for _, object := range slices.Sorted(maps.Keys(desired)) {
		if p.pruned[object] {
			continue
		}
		steps := len(p.plan.Steps)
		p.live = p.about(desired[object])
		p.planMachines(p.clusters[object], desired[object])
		p.planTurnover(p.clusters[object], desired[object])
		p.planDeferredRestart(desired[object])
		if declared[object].Name != "" || len(p.plan.Steps) > steps || p.awaited[object] {
			p.plan.Clusters = append(p.plan.Clusters, desired[object].Key().String())
			p.addMember(desired[object], p.plan.Steps[steps:])
		}
	}
	p.live = s
	p.planRollout(approved.Waves)
	p.summarise()
	if s.Unread.RancherVersion != "" {
		if err := p.checkUnreadVersion(d); err != nil {
			return nil, err
		}
	}
	p.plan.Doomed = slices.Compact(slices.Sorted(slices.Values(p.plan.Doomed)))
	p.plan.Plan = p.conclude(p.plan.Steps, o.Allow)
	return p, nil
}

func emptyPlanner(s Snapshot) *planner {
	return &planner{
		fleet: newFleet(s), live: s, configs: index(s.MachineConfigs), desiredConfigs: index(s.MachineConfigs),
		credentials: map[string]CloudCredential{}, replaced: map[string]string{}, views: map[string]view{},
		users: poolsByConfig(s.Clusters...), takers: map[string][]string{}, writes: map[string]part{},
		rekeyed: map[string]bool{}, awaited: map[string]bool{}, pruned: map[string]bool{}, watched: map[string]bool{},
		plan: ApplyPlan{Changes: []Change{}, Targets: []Target{}, Clusters: []string{}},
	}
}

// planner keys its maps by object name.
type planner struct {
	report
	fleet
	// live is the snapshot about the cluster in hand.
	live                    Snapshot
	configs, desiredConfigs map[string]MachineConfig
	// users holds the live pools of each machine config, and takers the declared clusters that have named it so far.
	users  map[string][]user
	takers map[string][]string
	credentialIndex
	// credentials holds the declared ones, by their plain name.
	credentials map[string]CloudCredential
	// replaced holds why a pool's machines are replaced.
	replaced map[string]string
	// rekeyed holds the clusters whose S3 credential changes. awaited holds those that an
	// earlier apply of the declaration may have left at work.
	rekeyed, awaited map[string]bool
	// doomed holds the Machines that the object in hand replaces.
	doomed  []string
	views   map[string]view
	writes  map[string]part
	members []*member
	pruned  map[string]bool
	// watched holds, by "NAMESPACE/NAME", the clusters whose health the approved plan depends on.
	watched map[string]bool
	plan    ApplyPlan
}

const (
	noLiveObjects = "nothing was read from Rancher; set RANCHER_URL, or give --live your machine configs and the output of: " + dumpCommand
	serverObject  = "Rancher/server"
	// unknownServer is the first version whose behaviour has not been read.
	unknownServer = "2.17"
)

func (p *planner) coverServer() {
	p.coverage.Check(checkedDeclaration)
	p.cover(checkedLive, p.live.Clusters != nil, noLiveObjects)
	_, unparsed := version.ParseGeneric(p.live.RancherVersion)
	p.cover(checkedServer, unparsed == nil, p.live.Unread.RancherVersion, "Rancher's version is not known; with --live, give it as --rancher-version")
}

func (p *planner) planServer(d Declaration) {
	p.coverServer()
	if p.live.Clusters == nil {
		p.warn(CodeInputUnknown, serverObject, "Nothing was read from Rancher, so every object is planned as new.",
			"To see what would change, set RANCHER_URL and RANCHER_TOKEN_KEY, or give saved objects with --live.")
	}
	if server, err := version.ParseGeneric(p.live.RancherVersion); err == nil && !p.live.before(unknownServer) {
		p.warn(CodeNewerVersion, serverObject, fmt.Sprintf("Rancher %s is newer than any that daytwo knows, so it may behave differently from this plan.", server),
			"Read its release notes, or update daytwo.")
	}
	for _, kind := range slices.Compact(slices.Sorted(slices.Values(p.live.InactiveKinds))) {
		if slices.ContainsFunc(d.MachineConfigs, func(m MachineConfig) bool { return strings.EqualFold(m.Kind, kind) }) {
			driver := strings.TrimSuffix(strings.ToLower(kind), "config")
			object := daytwo.ObjectName("NodeDriver", "", driver)
			p.risk(CodeDriverInactive, object, "Rancher does not serve "+kind+": its node driver is inactive, or the kind is misspelt.",
				"Check the kind. If you accept the risk, the driver is activated for every user of this Rancher.")
			p.step(Target{Action: ActionActivateDriver, Object: object, Driver: driver}, daytwo.NoDisruption, "turn it on and wait for "+kind)
		}
	}
}

func (p *planner) step(t Target, disturbs daytwo.Disruption, description string) {
	p.plan.Targets = append(p.plan.Targets, t)
	p.plan.Steps = append(p.plan.Steps, daytwo.Step{Action: t.Action, Object: t.Object, Description: description, Disruption: disturbs})
}

// write adds the step that makes the changes, if there are any.
func (p *planner) write(action daytwo.Action, object string, v view, made []change) {
	doomed := slices.Compact(slices.Sorted(slices.Values(p.doomed)))
	p.views[object], p.doomed, p.plan.Doomed = v, nil, append(p.plan.Doomed, doomed...)
	if len(made) == 0 && action != ActionCreate {
		return
	}
	var fields []string
	disturbs := daytwo.NoDisruption
	for _, c := range made {
		fields, p.plan.Changes = append(fields, c.topField()), append(p.plan.Changes, c.Change)
		if finding.Exceeds(c.disruption(), disturbs) {
			disturbs = c.disruption()
		}
	}
	fields = slices.Compact(fields)
	description := "change " + count(len(made), "field")
	if action == ActionCreate {
		description = "new, with " + count(len(made), "field")
	} else if len(fields) <= 3 {
		description = "change " + strings.Join(fields, ", ")
	}
	if v.drains {
		description += "; Rancher drains nodes before it restarts them, which evicts their pods"
		if disturbs == daytwo.Restart {
			disturbs = daytwo.Eviction
		}
	}
	p.step(Target{Action: action, Object: object, UID: v.uid, Replaces: doomed}, disturbs, description)
	p.writes[object] = part{Step: p.plan.Steps[len(p.plan.Steps)-1], changes: p.plan.Changes[len(p.plan.Changes)-len(made):]}
}
