package nodeprops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/codec"
	"github.com/daytwo/daytwo/internal/secret"
)

// SyncPlan is the result of [PlanSync].
type SyncPlan struct {
	daytwo.Plan
	// Nodes holds each Node that changes.
	Nodes []NodePlan `json:"nodes"`
	// Judgements holds one for each Node that may belong to the control plane, and lacks that role.
	Judgements []Judgement `json:"judgements"`
	// Skipped holds what a source asks for and the plan does not set.
	Skipped []Change `json:"skipped"`
	// Records holds the records to write.
	Records []Record `json:"records"`
	// Remediate holds the "namespace/name" of the Machines to be replaced.
	Remediate []string `json:"remediate"`
	// MachineUIDs holds the UID of each Machine that Records or Remediate names.
	MachineUIDs map[string]types.UID `json:"machineUIDs,omitempty"`
	// Scope says in words what an apply may touch. It is empty if there are no steps.
	Scope string `json:"scope,omitempty"`
	// Salt goes into the digests of secret annotations. It is a Node's UID, so no two clusters share it.
	Salt string `json:"salt,omitempty"`
	// Options are those that the plan was made with, and the Cluster that was found.
	Options SyncOptions `json:"options"`
}

const scope = "only the objects in the steps are changed. If another Node needs changes by the time of the apply, it is named at the end and left for the next plan."

// String lays the plan out for people.
func (p SyncPlan) String() string {
	if p.Scope == "" {
		return p.Plan.String()
	}
	return p.Plan.String() + "\nScope: " + p.Scope
}

// NodePlan is a Node as it will be, and how it gets there.
type NodePlan struct {
	Name        string            `json:"name"`
	UID         types.UID         `json:"uid,omitempty"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Taints      []corev1.Taint    `json:"taints"`
	// Changes is empty if only the [OwnershipAnnotation] and the labels that prove it change.
	Changes []Change `json:"changes"`
	// Restores says that a control-plane Node gets back the labels and taints that kubeadm gave it.
	Restores bool `json:"restores,omitempty"`
}

// Change is a property to be set or removed, with its cause.
type Change struct {
	Node   string             `json:"node"`
	Kind   Kind               `json:"kind"`
	Key    string             `json:"key"`
	Value  string             `json:"value"`
	Effect corev1.TaintEffect `json:"effect,omitempty"`
	Remove bool               `json:"remove,omitempty"`
	// Was is the value that Value overwrites, if there is one.
	Was *string `json:"was,omitempty"`
	// Once says that a taint is set once, so that an agent may remove it.
	Once bool `json:"once,omitempty"`
	// Source is "kubeadm", "KubeadmConfig", "Rancher", "node config" or "rule NAME".
	Source string `json:"source"`
	Reason string `json:"reason"`
}

const reasonMissing = "missing"

func (c Change) key() key { return key{c.Kind, c.Key, c.Effect} }

// String returns the change as one line.
func (c Change) String() string {
	sign, cause := "+", c.Source
	if c.Remove {
		sign = "-"
	}
	if c.Reason != reasonMissing {
		cause += ": " + c.Reason
	}
	return sign + " " + c.key().with(c.Value) + " (" + cause + ")"
}

// steps words the plan's operations for people.
func (p SyncPlan) steps() []daytwo.Step {
	steps := make([]daytwo.Step, 0, len(p.Nodes)+len(p.Records)+len(p.Remediate))
	for i := range p.Nodes {
		steps = append(steps, p.Nodes[i].step())
	}
	var gone, dropped []string
	for _, r := range p.Records {
		step := daytwo.Step{Action: ActionRecord, Object: recordsObject, Disruption: daytwo.NoDisruption}
		if r.Machine != "" {
			step.Object = daytwo.ObjectName("Machine", "", r.Machine)
		}
		switch noted, _ := codec.Decode[memory](r.Value); {
		case r.Value == "":
			dropped = append(dropped, r.Node)
		case !noted.GoneSince.IsZero():
			gone = append(gone, r.Node)
		case noted.Marked:
			step.Description = "record " + r.Node + " as a control-plane Node, so that it can be restored"
		default:
			step.Description = "record that " + r.Node + " is still joining"
		}
		if step.Description != "" {
			steps = append(steps, step)
		}
	}
	for _, description := range []string{listing("record that these Nodes are gone", gone), listing("drop the records of these former Nodes", dropped)} {
		if description != "" {
			steps = append(steps, daytwo.Step{Action: ActionRecord, Object: recordsObject, Description: description, Disruption: daytwo.NoDisruption})
		}
	}
	for _, machine := range p.Remediate {
		steps = append(steps, daytwo.Step{
			Action: ActionRemediate, Object: daytwo.ObjectName("Machine", "", machine), Disruption: daytwo.Replacement,
			Description: "ask Cluster API to delete and replace it, which happens only if a MachineHealthCheck selects it",
		})
	}
	return steps
}

// listing names the first few, or is empty if there are none.
func listing(what string, names []string) string {
	const mostShown = 10
	if len(names) == 0 {
		return ""
	} else if more := len(names) - mostShown; more > 0 {
		names = append(names[:mostShown:mostShown], fmt.Sprintf("and %d more", more))
	}
	return what + ": " + strings.Join(names, ", ")
}

func (n *NodePlan) step() daytwo.Step {
	step := daytwo.Step{Action: ActionUpdate, Object: daytwo.ObjectName("Node", "", n.Name), Disruption: daytwo.NoDisruption}
	if n.Restores {
		step.Action = ActionRestore
	}
	for _, c := range n.Changes {
		step.Description += "\n" + c.String()
		if c.Effect == corev1.TaintEffectNoExecute && !c.Remove {
			step.Disruption = daytwo.Eviction
		}
	}
	step.Description = "patch" + cmp.Or(step.Description, " only "+OwnershipAnnotation+" and its labels, which list what daytwo has set")
	return step
}

// MadeWith compares a saved plan with the options of a later run. If they ask for
// anything else, more or less, the error is a [*daytwo.PlanChangedError]. Now may
// differ, and so may the order of rules, confirmations and allowances.
func (p SyncPlan) MadeWith(o SyncOptions) error {
	sealer := secret.Sealer{Salt: p.Salt}
	was, o := p.Options.sealed(&sealer), o.sealed(&sealer)
	errs := []error{
		apply.Same("whether rules are given", was.Rules != nil, o.Rules != nil),
		apply.Same("the owner", was.Owner, o.Owner),
		apply.Same("the Cluster", was.Cluster, cmp.Or(o.Cluster, was.Cluster)),
		apply.Same("the confirmed Nodes", asSet(was.Confirm), asSet(o.Confirm)),
		apply.Same("the accepted risks", asSet(was.allowances()), asSet(o.allowances())),
		apply.Same("remediation", was.Remediate, o.Remediate),
		apply.Same("the join timeout", was.joinTimeout().String(), o.joinTimeout().String()),
		apply.Same("the most Nodes to change", was.MaxNodes, o.MaxNodes),
		apply.Same("skipping blocked changes", was.SkipBlocked, o.SkipBlocked),
		apply.Same("whether Nodes are only restored", was.RestoreOnly, o.RestoreOnly),
		apply.Same("the Nodes that the first release may have annotated", was.Inherited, o.Inherited),
		apply.Same("the changes that another writer undoes", append([]Change{}, was.Contested...), append([]Change{}, o.Contested...)),
	}
	approved, given := was.rulesByName(), o.rulesByName()
	for _, name := range asSet(slices.AppendSeq(slices.Collect(maps.Keys(approved)), maps.Keys(given))) {
		errs = append(errs, apply.Same(rulePrefix+name, approved[name], given[name]))
	}
	return cmp.Or(errs...)
}

func asSet(items []string) []string {
	set := append([]string{}, items...)
	slices.Sort(set)
	return slices.Compact(set)
}

func (o SyncOptions) allowances() (texts []string) {
	for _, a := range o.Allow {
		texts = append(texts, strings.TrimSuffix(strings.ToLower(string(a.Code))+"="+a.Object, "="))
	}
	return texts
}

func (o SyncOptions) rulesByName() map[string]*Rule {
	named := map[string]*Rule{}
	if o.Rules != nil {
		for _, r := range o.Rules.Rules {
			named[r.Name] = &r
		}
	}
	return named
}
