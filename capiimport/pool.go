package capiimport

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo"
)

// MigrationTaint is the key of the taint that keeps pods off the old nodes. Its
// value is "true" and its effect NoSchedule.
const MigrationTaint = "daytwo.io/migrating"

// Pool is a group of old machines, as a cloud describes it to a migration: an
// Auto Scaling group, an EKS node group or an AKS agent pool.
type Pool struct {
	Name string `json:"name"`
	// Cluster is the cloud's name for the cluster in which the pool was looked up.
	Cluster string `json:"cluster,omitempty"`
	// UID tells the pool from an earlier one of its name. Where the cloud has none,
	// the pool is recognised by its Nodes.
	UID string `json:"uid,omitempty"`
	// Busy means that the cloud is changing the pool. A migration waits for that
	// before it judges what it would overwrite.
	Busy bool `json:"busy,omitempty"`
	// Gone means that the cloud has no such pool, or no longer.
	Gone bool `json:"gone,omitempty"`
	// Gateway means that it is an egress gateway, which serves the pods of other Nodes.
	Gateway bool `json:"gateway,omitempty"`

	// ProviderIDs lists the machines, without those that are terminating.
	ProviderIDs []string `json:"providerIDs,omitempty"`
	// Where the cloud lists no machines, the pool has Size Ready Nodes, which
	// carry NodeLabels and a providerID that starts with ProviderIDPrefix in any case.
	Size             int               `json:"size,omitempty"`
	NodeLabels       map[string]string `json:"nodeLabels,omitempty"`
	ProviderIDPrefix string            `json:"providerIDPrefix,omitempty"`

	// Findings holds what the cloud has against moving the pool.
	Findings []daytwo.Finding `json:"findings,omitempty"`
	// Checked and Unchecked are as in [daytwo.Plan].
	Checked   []string           `json:"checked,omitempty"`
	Unchecked []daytwo.Unchecked `json:"unchecked,omitempty"`
	// Freeze, Remove and Restore hold the steps that each of those calls still
	// has to take. A list is empty when its call would write nothing.
	Freeze  []daytwo.Step `json:"freeze,omitempty"`
	Remove  []daytwo.Step `json:"remove,omitempty"`
	Restore []daytwo.Step `json:"restore,omitempty"`
	// Changes holds the settings that those calls would overwrite.
	Changes []PoolChange `json:"changes,omitempty"`
}

// PoolChange is a setting of a pool that a step overwrites. An apply stops if it is
// no longer as the plan showed it, so it leaves out what moves by itself, such as
// the number of machines.
type PoolChange struct {
	// Action is [ActionFreeze], [ActionRemove] or [ActionRestore].
	Action  daytwo.Action `json:"action"`
	Setting string        `json:"setting"`
	From    string        `json:"from"`
	To      string        `json:"to"`
}

// selects reports whether the Node is of a pool whose machines are not listed.
func (p Pool) selects(node *corev1.Node) bool {
	return len(p.NodeLabels) > 0 && labels.SelectorFromSet(p.NodeLabels).Matches(labels.Set(node.Labels)) &&
		strings.HasPrefix(strings.ToLower(node.Spec.ProviderID), strings.ToLower(p.ProviderIDPrefix))
}

func (p Pool) object() string { return daytwo.ObjectName("Pool", "", p.Name) }
