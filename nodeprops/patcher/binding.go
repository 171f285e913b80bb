package patcher

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

// binding is what an approved plan allows. The plan's scope is its own Nodes, records
// and Machines: what a fresh plan has for others waits for the next, which keeps the cap.
type binding struct {
	apply.Binding
	plan    nodeprops.SyncPlan
	nodes   map[string]*nodeprops.NodePlan
	records map[string]nodeprops.Record // by Node
	sealer  *secret.Sealer
}

func bind(approved nodeprops.SyncPlan) binding {
	b := binding{plan: approved, nodes: map[string]*nodeprops.NodePlan{}, records: map[string]nodeprops.Record{}, sealer: &secret.Sealer{Salt: approved.Salt}}
	for i := range approved.Nodes {
		b.nodes[approved.Nodes[i].Name] = &approved.Nodes[i]
	}
	for _, r := range approved.Records {
		b.records[r.Node] = r
	}
	b.Binding = apply.Bind(b.effects(approved))
	return b
}

// narrow leaves out of a fresh plan what is settled in this run, or beyond the scope. It
// returns a step for each of the latter.
func (b binding) narrow(fresh nodeprops.SyncPlan, live cluster, settled func(object string) bool) (_ nodeprops.SyncPlan, beyond []daytwo.Step) {
	leaves := func(shown bool, action daytwo.Action, object string) bool {
		if !shown {
			beyond = append(beyond, daytwo.Step{Action: action, Object: object})
		}
		return !shown || settled(object)
	}
	fresh.Nodes = slices.DeleteFunc(slices.Clone(fresh.Nodes), func(n nodeprops.NodePlan) bool {
		_, recorded := b.records[n.Name] // and the record would claim what only a restoration makes true
		return leaves(b.nodes[n.Name] != nil || recorded && n.Restores, nodeAction(&n), nodeObject(n.Name))
	})
	fresh.Records = slices.DeleteFunc(slices.Clone(fresh.Records), func(r nodeprops.Record) bool {
		_, shown := b.records[r.Node]
		return leaves(shown, nodeprops.ActionRecord, recordObject(r))
	})
	fresh.Remediate = slices.DeleteFunc(slices.Clone(fresh.Remediate), func(id string) bool {
		return leaves(slices.Contains(b.plan.Remediate, id), nodeprops.ActionRemediate, machineObject(id))
	})
	fresh.Findings = slices.DeleteFunc(slices.Clone(fresh.Findings), func(f daytwo.Finding) bool {
		node := live.nodes[f.Object]
		return node != nil && b.nodes[node.Name] == nil
	})
	return fresh, slices.Compact(beyond)
}

// check passes a narrowed plan, with these effects, that does just what is left of the approved one.
func (b binding) check(fresh nodeprops.SyncPlan, effects []apply.Effect, live cluster, settled func(object string) bool) error {
	if was := b.plan.Options.Cluster; slices.Contains(b.plan.Checked, string(nodeprops.InputMachines)) && !live.hasMachines(was) {
		return cmp.Or(fresh.Err(), apply.Changed("the plan was made with the Machines of the Cluster %s, and now there are none", was))
	}
	reached := map[[2]string]bool{}
	done := func(e apply.Effect, isDone bool) {
		if isDone {
			reached[[2]string{e.Object, e.Field}] = true
		}
	}
	for i := range b.plan.Nodes {
		n := &b.plan.Nodes[i]
		whole := b.nodeEffect(n)
		node := live.nodes[whole.Object]
		if node == nil || settled(whole.Object) {
			continue
		} else if n.UID != "" && n.UID != node.UID { // a namesake, even if it needs no change
			whole.UID = string(node.UID)
			effects = append(effects, whole)
		}
		// Our note goes in the same patch as the properties.
		note, planned := node.Annotations[nodeprops.OwnershipAnnotation], n.Annotations[nodeprops.OwnershipAnnotation]
		noted := note == planned || note != "" && planned == secret.Hidden
		done(whole, noted || len(n.Changes) > 0)
		for _, c := range n.Changes {
			if value, present := property(node, c); c.Remove && !present || !c.Remove && present && b.stored(c, value) == b.stored(c, c.Value) || c.Once && noted {
				done(b.changeEffect(whole, c), true)
			}
		}
	}
	for _, r := range b.plan.Records {
		stored, m := live.record(r), live.machines[r.Machine]
		same := m == nil || b.plan.MachineUIDs[r.Machine] == "" || b.plan.MachineUIDs[r.Machine] == m.UID
		done(b.recordEffect(b.plan, r), same && gist(stored) == gist(r.Value) && (r.Machine != "" || live.Records != nil))
	}
	for _, id := range b.plan.Remediate {
		m := live.machines[id] // remediation ends with its deletion
		done(remediationEffect(b.plan, id), m == nil && live.hasMachines(b.plan.Options.Cluster) ||
			m != nil && (m.Deleting || labels.Set(m.Annotations).Has(kube.RemediateAnnotation)))
	}
	if err := b.Check(fresh.Plan, effects); err != nil {
		return err
	}
	return b.Accounted(effects, func(e apply.Effect) bool { return settled(e.Object) || reached[[2]string{e.Object, e.Field}] })
}

func (b binding) effects(plan nodeprops.SyncPlan) []apply.Effect {
	effects := make([]apply.Effect, 0, 3*len(plan.Steps))
	for i := range plan.Nodes {
		whole := b.nodeEffect(&plan.Nodes[i])
		effects = append(effects, whole)
		for _, c := range plan.Nodes[i].Changes {
			effects = append(effects, b.changeEffect(whole, c))
		}
	}
	for _, r := range plan.Records {
		effects = append(effects, b.recordEffect(plan, r))
	}
	for _, id := range plan.Remediate {
		effects = append(effects, remediationEffect(plan, id))
	}
	return effects
}

// nodeEffect stands for the patch as a whole. What is left of a restoration is still one.
func (b binding) nodeEffect(n *nodeprops.NodePlan) apply.Effect {
	e := apply.Effect{Action: nodeAction(n), Object: nodeObject(n.Name), UID: string(n.UID)}
	if approved := b.nodes[n.Name]; approved != nil && approved.Restores {
		e.Action = nodeprops.ActionRestore
	}
	return e
}

// stored returns a property's value as a saved plan holds it.
func (b binding) stored(c nodeprops.Change, value string) string {
	if c.Kind != nodeprops.Annotation {
		return value
	}
	return b.sealer.Seal(c.Key, value)
}

func (b binding) changeEffect(whole apply.Effect, c nodeprops.Change) apply.Effect {
	e := apply.Effect{Action: whole.Action, Object: whole.Object, Field: string(c.Kind) + " " + c.Key, To: strconv.Quote(b.stored(c, c.Value))}
	if c.Kind == nodeprops.Taint {
		e.Field += ":" + string(c.Effect)
	}
	switch {
	case c.Remove:
		e.From, e.To = e.To, ""
	case c.Was != nil:
		e.From = strconv.Quote(b.stored(c, *c.Was))
	default:
		e.From, e.Unproven = overwrittenInFormat1(c.Reason)
		if was, err := strconv.Unquote(e.From); err == nil {
			e.From = strconv.Quote(b.stored(c, was))
		}
	}
	return e
}

// overwrittenInFormat1 reads a change that has no Was. The first release stored an
// overwritten value only in the reason, cut at 60 characters, or not at all.
func overwrittenInFormat1(reason string) (from, unproven string) {
	if reason == "missing" {
		return "", ""
	}
	value, err := strconv.Unquote(strings.TrimPrefix(reason, "was "))
	if err != nil || utf8.RuneCountInString(value) >= 60 {
		return "", "the plan, saved by an earlier release, does not record the value that this overwrites"
	}
	return strconv.Quote(value), ""
}

// recordEffect binds what a record is shown to say. The rest of it describes the Node
// as it is at the write, and so follows changes that the plan does not touch.
func (b binding) recordEffect(plan nodeprops.SyncPlan, r nodeprops.Record) apply.Effect {
	e := apply.Effect{
		Action: nodeprops.ActionRecord, Object: recordObject(r), UID: string(plan.MachineUIDs[r.Machine]),
		Field: "the record of " + r.Node, To: gist(r.Value),
	}
	if shown := b.records[r.Node].Was; shown != nil && r.Was != nil {
		if e.From = gist(*r.Was); e.From == e.To { // written already, and only brought up to date
			e.From = gist(*shown)
		}
	}
	return e
}

func gist(record string) string {
	var note struct {
		Marked  bool   `json:"marked"`
		NodeUID string `json:"nodeUID"`
		Gone    string `json:"goneSince"`
	}
	if json.Unmarshal([]byte(record), &note) != nil {
		return record
	} else if note.Gone != "" {
		return fmt.Sprintf("gone, as Node UID %q", note.NodeUID)
	} else if note.Marked {
		return fmt.Sprintf("joined, as Node UID %q", note.NodeUID)
	}
	return fmt.Sprintf("joining, as Node UID %q", note.NodeUID)
}

func remediationEffect(plan nodeprops.SyncPlan, id string) apply.Effect {
	uid, known := plan.MachineUIDs[id]
	e := apply.Effect{Action: nodeprops.ActionRemediate, Object: machineObject(id), UID: string(uid)}
	if !known {
		e.Unproven = "the plan, saved by an earlier release, does not record the Machine's UID"
	}
	return e
}

func property(node *corev1.Node, c nodeprops.Change) (value string, present bool) {
	switch c.Kind {
	case nodeprops.Label:
		value, present = node.Labels[c.Key]
	case nodeprops.Annotation:
		value, present = node.Annotations[c.Key]
	case nodeprops.Taint:
		if i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == c.Key && t.Effect == c.Effect }); i >= 0 {
			value, present = node.Spec.Taints[i].Value, true
		}
	}
	return value, present
}
