package nodeprops

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// SyncOptions says what [PlanSync] should bring about.
type SyncOptions struct {
	// Rules are the caller's rules. Nil leaves what rules have set as it is;
	// an empty set removes it.
	Rules *Rules `json:"rules,omitempty"`
	// Owner tells independent sets of rules apart. A run removes only what was
	// set under the same owner.
	Owner string `json:"owner,omitempty"`
	// Cluster is the "namespace/name" of the Cluster API Cluster. By default it
	// is the one whose Machines have the Nodes' provider IDs.
	Cluster string `json:"cluster,omitempty"`
	// Confirm names control-plane Nodes on whose hosts the caller has seen that
	// kubeadm finished.
	Confirm []string `json:"confirm,omitempty"`
	// Remediate asks Cluster API to replace Machines that never finished joining.
	Remediate bool `json:"remediate,omitempty"`
	// JoinTimeout is how long kubeadm may take to give a Node its role. The default is
	// 15 minutes.
	JoinTimeout time.Duration `json:"joinTimeout,omitempty"`
	// MaxNodes caps how many Nodes the plan may change. Zero is no cap.
	MaxNodes int `json:"maxNodes,omitempty"`
	// SkipBlocked leaves out what would block the plan and warns of it, so that
	// the rest can go ahead unattended. Past MaxNodes, only restorations do.
	SkipBlocked bool               `json:"skipBlocked,omitempty"`
	Allow       []daytwo.Allowance `json:"allow,omitempty"`
	// RestoreOnly plans only the control-plane Nodes that were re-created since they were
	// recorded. The snapshot then need not hold every Node.
	RestoreOnly bool `json:"restoreOnly,omitempty"`
	// Contested lists changes that another writer keeps undoing. A Node that needs
	// nothing else is left as it is, with a warning.
	Contested []Change `json:"contested,omitempty"`
	// Inherited, unless it is nil, lists the only Nodes on which the first release can have written
	// the [OwnershipAnnotation]. On any other, one without its [ProofLabel] is forged. The keeper sets it.
	Inherited []types.UID `json:"inherited,omitzero"`
	// Now is the present, by default the snapshot's ReadAt. Without either, no age
	// is checked. An apply moves it on to its own time.
	Now time.Time `json:"now,omitzero"`
}

func (o SyncOptions) joinTimeout() time.Duration { return cmp.Or(o.JoinTimeout, 15*time.Minute) }

// PlanSync plans the labels, annotations and taints of every Node.
func PlanSync(s Snapshot, o SyncOptions) (SyncPlan, error) {
	p, err := newPlanner(s, o)
	if err != nil {
		return SyncPlan{}, err
	}
	if p.paused() {
		p.coverage.Skip(nodeProperties, "the Cluster is paused")
	} else {
		for _, node := range p.nodes {
			p.planNode(node)
		}
		if p.checkCap(); o.RestoreOnly {
			p.coverage.Skip(nodeProperties, "only re-created control-plane Nodes were asked for")
		} else {
			p.coverage.Check(nodeProperties)
			p.checkRules()
			p.expireRecords()
		}
		p.checkRoom()
	}
	p.checkInputs()
	p.plan.Plan = p.coverage.Plan(p.findings, p.plan.steps(), o.Allow)
	if !p.plan.Empty() {
		p.plan.Scope = scope
	}
	if len(p.nodes) > 0 {
		p.plan.Salt = string(p.nodes[0].UID)
	}
	return p.plan, nil
}

// planner is the state of one PlanSync.
type planner struct {
	snapshot Snapshot
	options  SyncOptions
	nodes    []*corev1.Node
	machines machineIndex
	rules    []rule
	used     map[string]bool // the sources of rules that select a Node
	// ownerships holds decoded annotations, which the Nodes of a pool share.
	ownerships map[string]storedOwnership
	// lastOwnership saves encoding one again for the next Node of a pool.
	lastOwnership storedOwnership
	contested     map[string][]Change // by Node
	inherited     sets.Set[types.UID]
	upgraded      int64 // see upgradeLabel
	// unrecorded counts the kubeadm Nodes whose records cannot be seen.
	unrecorded int
	// criSockets says whether kubeadm annotates this cluster's Nodes.
	criSockets bool
	// missing says of each input that a check has wanted whether it was absent, and risked
	// of each unread one that a write depends on whether that is accepted.
	missing, risked map[Input]bool

	plan     SyncPlan
	findings []daytwo.Finding
	coverage finding.Coverage
}

func newPlanner(s Snapshot, o SyncOptions) (*planner, error) {
	if o.MaxNodes < 0 || o.JoinTimeout < 0 {
		return nil, input.Errorf("--max-nodes and --join-timeout cannot be negative")
	}
	p := &planner{
		snapshot: s, used: map[string]bool{}, ownerships: map[string]storedOwnership{}, contested: map[string][]Change{},
		missing: map[Input]bool{}, risked: map[Input]bool{}, inherited: sets.New(o.Inherited...),
	}
	if o.Now.IsZero() {
		o.Now = s.ReadAt
	}
	for _, c := range o.Contested {
		p.contested[c.Node] = append(p.contested[c.Node], c)
	}
	var err error
	if o.Rules != nil {
		if p.rules, err = compileRules(o.Rules.Rules, map[string]bool{}); err != nil {
			return nil, input.Errorf("%w", err)
		}
	}
	if p.nodes, err = sortedBy(s.Nodes, "Node", func(n *corev1.Node) string { return n.Name }); err != nil {
		return nil, err
	}
	for _, name := range o.Confirm {
		if !slices.ContainsFunc(p.nodes, func(n *corev1.Node) bool { return n.Name == name }) {
			return nil, input.Errorf("there is no Node %q to confirm", name)
		}
	}
	if p.machines, err = indexMachines(p.nodes, s.Machines, o.Cluster); err != nil {
		return nil, err
	}
	p.upgraded = findUpgrade(p.nodes, !o.RestoreOnly)
	p.criSockets = slices.ContainsFunc(p.nodes, func(n *corev1.Node) bool { return hasKey(n.Annotations, criSocket) })
	o.Cluster = p.machines.cluster
	p.plan = SyncPlan{
		Nodes: []NodePlan{}, Judgements: []Judgement{}, Skipped: []Change{}, Records: []Record{}, Remediate: []string{},
		MachineUIDs: map[string]types.UID{}, Options: o,
	}
	o.JoinTimeout = o.joinTimeout()
	p.options = o
	return p, nil
}
