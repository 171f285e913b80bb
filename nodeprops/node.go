package nodeprops

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo"
)

// The sources other than rules.
const (
	sourceKubeadm       = "kubeadm"
	sourceKubeadmConfig = "KubeadmConfig"
	sourceRancher       = "Rancher"
	sourceNodeConfig    = "node config"
)

// want is what one source asks of one property.
type want struct {
	key           key
	value, source string
	once          bool
	// dormant says why the property is not set now, if it is not.
	dormant string
}

func (w want) String() string {
	if w.once {
		return w.key.with(w.value) + " (once)"
	}
	return w.key.with(w.value)
}

func (w want) fromRule() bool { return isRule(w.source) }

func isRule(source string) bool { return strings.HasPrefix(source, rulePrefix) }

// nodePlanner plans one Node.
type nodePlanner struct {
	*planner
	node   *corev1.Node
	object string
	// matched is the Machine with the Node's provider ID. machine is that, or the
	// one that awaits the Node's ID.
	matched, machine *Machine
	confirmed        bool
	memory           memory
	verdict          Verdict // empty unless the Node lacks its control-plane role

	// properties starts as a copy of the Node's, and ends as the result.
	properties
	ownership ownership
	wants     []want
	others    map[key]otherOwner
	omitted   []string
	// visible holds the labels that selectors see.
	visible labels.Set
	// tampered says that someone else has written the annotation of ownership.
	tampered, hasDefaults bool
	// consulted holds the sources other than rules that have had their say on this
	// Node, and undecided the rules that could not.
	consulted, undecided []string

	changes   []Change
	restoring bool
}

func (p *planner) planNode(node *corev1.Node) {
	n := &nodePlanner{
		planner: p, node: node, object: daytwo.ObjectName("Node", "", node.Name),
		confirmed: slices.Contains(p.options.Confirm, node.Name),
		properties: properties{
			labels: copyOf(node.Labels), annotations: copyOf(node.Annotations),
			taints: append([]corev1.Taint{}, node.Spec.Taints...),
		},
	}
	if n.findMachine(); p.options.RestoreOnly && !n.recreated() {
		return
	}
	if n.leftAlone() || !n.readOwnership() {
		n.coverage.Skip(n.object, "the Node's Machine is paused or being deleted, or the Node's annotation "+OwnershipAnnotation+" cannot be read")
		return
	}
	n.recoverClaims()
	n.findOtherOwners()
	// Role labels come first, since rules may select on them.
	marked := n.planRole()
	n.wantRules()
	if marked {
		n.wantKubeadmMarks()
	} else if !n.memory.onMachine && n.memory.Marked && n.memory.NodeUID != node.UID {
		n.wantTaintsMeanwhile()
	}
	n.wantRancherTaints()
	n.wantRegistration()
	n.diff()
	n.checkTaints(marked)
	if n.finish() && marked {
		n.recordMarks()
	}
}

func copyOf(original map[string]string) map[string]string {
	if original == nil {
		return map[string]string{}
	}
	return maps.Clone(original)
}

func (n *nodePlanner) warn(code daytwo.Code, message, fix string) {
	n.report(daytwo.Warning, code, n.object, message, fix)
}

func (n *nodePlanner) leftAlone() bool {
	if n.machine != nil && hasKey(n.machine.Annotations, capiPaused) {
		n.warn(CodePaused, n.machine.object()+" is paused, so its Node is neither checked nor changed.",
			"When the pause is no longer needed, end it in the management cluster: "+n.machine.unannotate(capiPaused))
		return true
	}
	return n.matched != nil && n.matched.Deleting
}

// planRole sets the role labels that are due, and reports whether this is, or
// now becomes, a control-plane Node of kubeadm's.
func (n *nodePlanner) planRole() (marked bool) {
	switch {
	case n.machine != nil && n.machine.BootstrapKind == rancherBootstrap:
		n.planRancherLabels()
	case !n.usesKubeadm():
		n.refuseConfirmation("kubeadm did not set it up.")
	case n.machine != nil && !n.machine.controlPlane():
		n.refuseConfirmation(n.machine.object() + " is a worker.")
	default:
		n.recall()
		if marked = n.isMarked() || n.judge(); marked {
			for _, role := range n.kubeadmMarks().roles {
				// The upgrade to 1.24 removes this label while the kubelets are still older.
				if role != masterRole || n.restoring || n.confirmed {
					n.setRole(role, "", sourceKubeadm)
				}
			}
		}
	}
	return marked
}

// setRole sets a role label if it is absent. It stays for good: it describes the
// machine, so there is nothing to own.
func (n *nodePlanner) setRole(name, value, source string) {
	if k := labelKey(name); !n.has(k) {
		n.change(want{key: k, value: value, source: source}, "")
	}
}

func (n *nodePlanner) refuseConfirmation(why string) {
	if n.confirmed {
		n.block(CodeConfirmationRefused, n.object, "You confirmed Node "+n.node.Name+" as a control-plane Node, but "+why+" It does not get that role.",
			"Check the name, and run again without: --confirm "+n.node.Name)
	}
}

func (n *nodePlanner) decided(source string) { n.consulted = append(n.consulted, source) }

func (n *nodePlanner) wantRules() {
	n.visible = n.labelsWithoutOurs()
	for i := range n.rules {
		r := &n.rules[i]
		if selected, known := r.selects(n.node.Name, n.visible, n.matched); selected {
			n.used[r.source] = true
			n.wants, n.omitted = append(n.wants, r.wants...), append(n.omitted, r.omit...)
		} else if !known {
			n.undecided = append(n.undecided, r.source)
		}
	}
}

// finish adds the Node to the plan if it changes, and reports whether it will be as planned.
func (n *nodePlanner) finish() bool {
	if bookkeeping := n.writeOwnership(); !bookkeeping && len(n.changes) == 0 {
		return true
	}
	if !n.fits() || n.isContested() || !n.informed(n.needs()...) {
		return false
	}
	n.plan.Nodes = append(n.plan.Nodes, NodePlan{
		Name: n.node.Name, UID: n.node.UID, Labels: n.labels, Annotations: n.annotations, Taints: n.taints,
		Changes: append([]Change{}, n.changes...), Restores: n.restoring,
	})
	return true
}

// fits reports whether the server will take the patch. Where others have used up the
// room for annotations, as a kubelet can, labels and taints are still set.
func (n *nodePlanner) fits() bool {
	err := apivalidation.ValidateAnnotationsSize(n.annotations)
	if err == nil {
		return true
	}
	ours := maps.Clone(n.annotations)
	maps.DeleteFunc(ours, func(name, _ string) bool {
		return !slices.ContainsFunc(n.wants, func(w want) bool { return w.key == annotationKey(name) && w.fromRule() })
	})
	if apivalidation.ValidateAnnotationsSize(ours) != nil {
		n.block(CodeInvalidNode, n.object, "The API server would refuse the annotations that the rules ask for, so the Node is not changed: "+err.Error()+".",
			"Shorten the annotations in the rules.")
		return false
	}
	n.warn(CodeInvalidNode, "The Node has no room for more annotations: "+err.Error()+". Labels and taints are still set, but cannot be listed in "+
		OwnershipAnnotation+", so they may stay when their rule is removed.",
		"Find the large annotation, and remove it: kubectl get node "+n.node.Name+" -o yaml")
	n.annotations = copyOf(n.node.Annotations)
	if delete(n.labels, ProofLabel); hasKey(n.node.Labels, ProofLabel) {
		n.labels[ProofLabel] = n.node.Labels[ProofLabel]
	}
	n.changes = slices.DeleteFunc(n.changes, func(c Change) bool { return c.Kind == Annotation })
	return len(n.changes) > 0
}

// isContested leaves out a patch that holds nothing but changes that another writer keeps undoing.
func (n *nodePlanner) isContested() bool {
	contested := n.contested[n.node.Name]
	if len(contested) == 0 || n.restoring {
		return false
	}
	changes, undone := n.changes, []string{}
	if len(changes) == 0 {
		changes = []Change{{Kind: Annotation, Key: OwnershipAnnotation}}
	}
	for _, c := range changes {
		if !slices.ContainsFunc(contested, func(other Change) bool {
			return other.key() == c.key() && other.Value == c.Value && other.Remove == c.Remove
		}) {
			return false
		}
		undone = append(undone, c.key().String())
	}
	n.warn(CodeContested, "Something else keeps undoing daytwo's changes to the Node's "+strings.Join(undone, ", ")+
		". daytwo now waits between tries, for up to 10 minutes, and the other value stays meanwhile.",
		"Make the two agree. If the other is daytwo too, give each set of rules its own --owner.\n"+
			"See who writes to the Node: kubectl get node "+n.node.Name+" -o yaml --show-managed-fields")
	return true
}
