package rancherapi

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/progress"
)

// ApplyOptions are the options of [PlanApply].
type ApplyOptions struct {
	Allow []daytwo.Allowance `json:"allow,omitempty"`
}

// ApplyPlan says how to make Rancher match a declaration.
type ApplyPlan struct {
	daytwo.Plan
	Changes []Change `json:"changes"`
	// Clusters are those that are declared, or that a declared machine config reaches,
	// as "NAMESPACE/NAME".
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

// String lays the plan out for people, with its changes.
func (p ApplyPlan) String() string {
	var out strings.Builder
	out.WriteString(p.Plan.String())
	for i, c := range p.Changes {
		if i == 0 || p.Changes[i-1].Object != c.Object {
			fmt.Fprintf(&out, "\n\n%s", c.Object)
		}
		fmt.Fprintf(&out, "\n  %s", c)
	}
	return out.String()
}

// Within is [daytwo.Plan.Within] made stricter: p also may not replace or delete
// more machines than was approved, nor create what was to be updated or the reverse.
func (p ApplyPlan) Within(approved ApplyPlan) error {
	if err := progress.Within(p.Plan, approved.Plan); err != nil {
		return err
	}
	type key struct{ object, what string }
	granted := map[key]int{}
	for _, s := range approved.Steps {
		granted[key{s.Object, string(s.Action)}] = 1
	}
	for _, s := range p.Steps {
		if created := granted[key{s.Object, string(ActionCreate)}] > 0; created != (s.Action == ActionCreate) {
			return fmt.Errorf("%w: somebody else has created or deleted %s", daytwo.ErrPlanChanged, s.Object)
		}
	}
	for _, c := range approved.Changes {
		granted[key{c.Object, c.Path + string(c.Impact)}] = c.Machines
	}
	for _, c := range p.Changes {
		if (c.Impact == ReplacesMachines || c.Impact == DeletesMachines) &&
			c.Machines > granted[key{c.Object, c.Path + string(c.Impact)}] {
			return fmt.Errorf("%w: %s %s was not approved", daytwo.ErrPlanChanged, c.Object, c)
		}
	}
	return nil
}

// PlanApply validates a declaration and compares it with what is live.
//
// A field of a cluster's spec that the declaration leaves out is removed. These
// are kept instead: labels and annotations, a pool's quantity, the fields of
// machine configs and credentials, what Rancher writes itself, and fields that
// this package does not know.
func PlanApply(s Snapshot, d Declaration, o ApplyOptions) (ApplyPlan, error) {
	if err := d.check(); err != nil {
		return ApplyPlan{}, err
	}
	p := &planner{
		live: s, clusters: index(s.Clusters), configs: index(s.MachineConfigs), desiredConfigs: index(s.MachineConfigs),
		credentials: map[string]CloudCredential{}, replaced: map[string]string{},
		plan: ApplyPlan{Changes: []Change{}, Clusters: []string{}, Options: o, Declaration: d},
	}
	d = d.normalised()
	p.planServer(d)
	for _, c := range d.Credentials {
		p.planCredential(c, d.Clusters)
	}
	for _, m := range d.MachineConfigs {
		p.planConfig(m, d.Clusters)
	}
	for _, c := range d.Clusters {
		p.planCluster(c)
	}
	// A machine config also reaches clusters that are not declared.
	desired := with(p.clusters, index(p.plan.Desired.Clusters))
	declared := index(d.Clusters)
	for _, object := range slices.Sorted(maps.Keys(desired)) {
		steps := len(p.plan.Steps)
		p.planMachines(p.clusters[object], desired[object])
		if declared[object].Name != "" || len(p.plan.Steps) > steps {
			p.plan.Clusters = append(p.plan.Clusters, desired[object].Key().String())
		}
	}
	slices.Sort(p.plan.Doomed)
	p.plan.Doomed = slices.Compact(p.plan.Doomed)
	p.plan.Plan = finding.Plan(p.findings, p.plan.Steps, o.Allow)
	return p.plan, nil
}

// planner keys its maps by object name.
type planner struct {
	findings
	live                    Snapshot
	clusters                map[string]Cluster
	configs, desiredConfigs map[string]MachineConfig
	// credentials holds the declared ones, by their plain name.
	credentials map[string]CloudCredential
	// replaced holds why a pool's machines are replaced.
	replaced map[string]string
	plan     ApplyPlan
}

const (
	serverObject = "Rancher/server"
	// unknownServer is the first version whose behaviour has not been read.
	unknownServer = "2.17"
)

func (p *planner) planServer(d Declaration) {
	if p.live.Clusters == nil {
		p.warn(CodeInputUnknown, serverObject, "Nothing live was read, so every object is planned as new.",
			"Plan against the server, or against a dump, to see what would change.")
	}
	if server, err := version.ParseGeneric(p.live.RancherVersion); err == nil && !p.live.before(unknownServer) {
		p.warn(CodeNewerVersion, serverObject, fmt.Sprintf("Rancher %s is newer than this library's tables.", server),
			"Read its release notes, or update daytwo.")
	}
	for _, kind := range slices.Compact(slices.Sorted(slices.Values(p.live.InactiveKinds))) {
		if slices.ContainsFunc(d.MachineConfigs, func(m MachineConfig) bool { return strings.EqualFold(m.Kind, kind) }) {
			object := daytwo.ObjectName("NodeDriver", "", strings.TrimSuffix(strings.ToLower(kind), "config"))
			p.risk(CodeDriverInactive, object, "Rancher does not serve "+kind+": its driver is off, or the kind is misspelt.",
				"Accept this to activate the driver, for every user of the server.")
			p.step(ActionActivateDriver, object, daytwo.NoDisruption, "turn it on and wait for "+kind)
		}
	}
}

func (p *planner) step(action daytwo.Action, object string, disturbs daytwo.Disruption, description string) {
	p.plan.Steps = append(p.plan.Steps, daytwo.Step{Action: action, Object: object, Description: description, Disruption: disturbs})
}

var topField = regexp.MustCompile(`^(spec\.rkeConfig\.|spec\.|metadata\.)?([^.\[]*)`)

// write adds the step that makes the changes, if there are any.
func (p *planner) write(action daytwo.Action, object string, made []Change) {
	if len(made) == 0 && action != ActionCreate {
		return
	}
	var fields []string
	for _, c := range made {
		fields = append(fields, topField.FindStringSubmatch(c.Path)[2])
	}
	fields = slices.Compact(fields)
	description := "change " + count(len(made), "field")
	if action == ActionCreate {
		description = "new, with " + count(len(made), "field")
	} else if len(fields) <= 3 {
		description = "change " + strings.Join(fields, ", ")
	}
	p.plan.Changes = append(p.plan.Changes, made...)
	p.step(action, object, disruption(made), description)
}
