package initnode

import (
	"cmp"
	"slices"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

// Snapshot is one Rancher-provisioned cluster, as far as its init node goes. It
// holds no plan, token or command output from the plan secrets.
type Snapshot struct {
	// Namespace, Name, UID, ResourceVersion, Labels and Deleting are those of the
	// provisioning Cluster.
	Namespace       string            `json:"namespace"`
	Name            string            `json:"name"`
	UID             string            `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Deleting        bool              `json:"deleting,omitempty"`
	// Time is when a saved snapshot was taken. Planners then take it for now.
	Time time.Time `json:"time,omitzero"`
	// ReadAt is when a live cluster was read. It stands for an option Now that is not set.
	ReadAt time.Time `json:"readAt,omitzero"`
	// Pin is the machine ID that the provisioning Cluster asks for, if any.
	Pin string `json:"pin,omitempty"`
	// Move is the record of an unfinished move.
	Move MoveRecord `json:"move,omitzero"`
	// UnreadableRecords names our annotations that are in an unknown format.
	UnreadableRecords []string `json:"unreadableRecords,omitempty"`
	// Orphans names the cluster's plan secrets whose Machine was not found.
	Orphans []string `json:"orphans,omitempty"`
	// CAPIVersion is "v1beta1" or "v1beta2", as the Machines were read.
	CAPIVersion string `json:"capiVersion,omitempty"`
	// Paused is set by the Cluster API Cluster or by the RKEControlPlane.
	// PauseUnknown means that the former was not read. PauseError then says why, if
	// the management cluster was asked for it, and is empty for a dump.
	Paused       bool         `json:"paused,omitempty"`
	PauseUnknown bool         `json:"pauseUnknown,omitempty"`
	PauseError   string       `json:"pauseError,omitempty"`
	ControlPlane ControlPlane `json:"controlPlane"`
	Machines     []Machine    `json:"machines"`
}

// MoveRecord is stored beside the pin, so that a move resumes with its target.
type MoveRecord struct {
	// Target is a Machine's name, and Pin the value that was set for it.
	Target string `json:"target"`
	Pin    string `json:"pin"`
	Owner  string `json:"owner,omitempty"`
}

// ControlPlane is the RKEControlPlane, which Rancher's planner works from.
type ControlPlane struct {
	Found bool `json:"found"`
	// Pin is Rancher's copy of [Snapshot.Pin], which lags behind it.
	Pin string `json:"pin,omitempty"`
	// Ready and Message are the Ready condition. It can be stale.
	Ready   bool   `json:"ready"`
	Message string `json:"message,omitempty"`
	// Failing means that the message is an error, not a wait. Since is when either last changed.
	Failing bool      `json:"failing,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Operations names the snapshots, restores and rotations that are due or running.
	// Deferred names those of them that Rancher passes over until the cluster is ready.
	Operations []string `json:"operations,omitempty"`
	Deferred   []string `json:"deferred,omitempty"`
	// Concurrency is upgradeStrategy.controlPlaneConcurrency.
	Concurrency string `json:"concurrency,omitempty"`
	ServerDrain Drain  `json:"serverDrain,omitzero"`
	WorkerDrain Drain  `json:"workerDrain,omitzero"`
}

// Drain says what the upgrade strategy asks for around a restart.
type Drain struct {
	Enabled bool `json:"enabled,omitempty"`
	Hooks   bool `json:"hooks,omitempty"`
}

// Machine is a Cluster API Machine and its plan secret.
type Machine struct {
	Name            string            `json:"name"`
	UID             string            `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	// Kind is that of its infrastructure, such as CustomMachine or Amazonec2Machine.
	Kind string `json:"kind"`
	Pool string `json:"pool,omitempty"`
	// ID is the machine ID that the node's agent checked in with.
	ID                  string     `json:"id,omitempty"`
	Deleting            bool       `json:"deleting,omitempty"`
	Deletion            Deletion   `json:"deletion,omitzero"`
	Failed              bool       `json:"failed,omitempty"`
	InfrastructureReady bool       `json:"infrastructureReady"`
	Node                Node       `json:"node"`
	Secret              PlanSecret `json:"secret"`
}

// Deletion is what a deleting Machine shows of its progress.
type Deletion struct {
	Since time.Time `json:"since,omitzero"`
	// Stage is pre-drain, drain, volumes, pre-terminate, infrastructure, or empty if unknown.
	Stage string `json:"stage,omitempty"`
	// Hooks names the annotations that hold it.
	Hooks []string `json:"hooks,omitempty"`
}

// Node is what a Machine reports of its Node.
type Node struct {
	// Name is empty until the node has joined.
	Name  string    `json:"name,omitempty"`
	State NodeState `json:"state"`
	Since time.Time `json:"since,omitzero"`
}

// NodeState sums up a Machine's NodeHealthy condition.
type NodeState string

// The states of a Node. Any other value counts as NodeUnknown.
const (
	NodeHealthy  NodeState = "healthy"
	NodeDegraded NodeState = "degraded" // ready, but short of memory, disk or PIDs
	NodeDown     NodeState = "down"     // not ready, or its kubelet is silent
	NodeGone     NodeState = "gone"     // the Node was deleted
	NodeUnknown  NodeState = "unknown"  // not joined yet, or Rancher cannot reach the cluster
)

// PlanSecret is what Rancher's planner knows of a machine. It takes the roles
// and the mark from here, and never from the Machine.
type PlanSecret struct {
	Name            string `json:"name"`
	Found           bool   `json:"found"`
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Etcd            bool   `json:"etcd,omitempty"`
	ControlPlane    bool   `json:"controlPlane,omitempty"`
	Worker          bool   `json:"worker,omitempty"`
	// Marked means that the machine is labelled as the init node.
	Marked bool `json:"marked,omitempty"`
	// MachineID is what a pin is matched against. Pool machines have none until
	// a move adds it, which sets Labelled.
	MachineID string `json:"machineID,omitempty"`
	Labelled  bool   `json:"labelled,omitempty"`
	// JoinURL is the machine's own address. JoinedTo is the server in the last
	// plan that it was sent, applied or not, and is empty on the init node.
	JoinURL         string `json:"joinURL,omitempty"`
	JoinedTo        string `json:"joinedTo,omitempty"`
	JoinedToUnknown bool   `json:"joinedToUnknown,omitempty"`
	Draining        bool   `json:"draining,omitempty"`
	// State is reported by the node itself, so a dead node keeps its last one.
	State         PlanState `json:"state"`
	FailingProbes []string  `json:"failingProbes,omitempty"`
	// MetadataOnly means that State was inferred without the secret's data.
	MetadataOnly bool `json:"metadataOnly,omitempty"`
}

// PlanState says how far a machine has got with the plan that Rancher sent it.
type PlanState string

// The states of a plan. Any other value counts as PlanUnknown.
const (
	PlanNone    PlanState = "none"    // none was sent yet
	PlanPending PlanState = "pending" // sent, not applied
	PlanFailed  PlanState = "failed"
	PlanProbing PlanState = "probing" // applied, but probes are absent or failing
	PlanHealthy PlanState = "healthy"
	PlanUnknown PlanState = "unknown"
)

// checked returns a copy with the machines in name order, which is the order in
// which Rancher elects and restarts them.
func (s Snapshot) checked() (Snapshot, error) {
	if s.Namespace == "" || s.Name == "" {
		return s, input.Errorf("the snapshot names no cluster")
	}
	s.Machines = slices.SortedFunc(slices.Values(s.Machines), func(a, b Machine) int {
		return cmp.Compare(a.Name, b.Name)
	})
	for i, m := range s.Machines {
		if m.Name == "" || i > 0 && m.Name == s.Machines[i-1].Name {
			return s, input.Errorf("%s: Machine name %q is empty or repeated", s.object(), m.Name)
		}
	}
	return s, nil
}

func (s Snapshot) object() string { return daytwo.ObjectName("Cluster", s.Namespace, s.Name) }

func (s Snapshot) machineObject(m Machine) string {
	return daytwo.ObjectName("Machine", s.Namespace, m.Name)
}

func (s Snapshot) secretObject(m Machine) string {
	return daytwo.ObjectName("Secret", s.Namespace, m.Secret.Name)
}
