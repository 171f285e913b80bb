package initnode

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/secret"
)

// The fields that we read of Rancher's and Cluster API's objects.

type metadata struct {
	Namespace         string            `json:"namespace"`
	Name              string            `json:"name"`
	UID               string            `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	DeletionTimestamp string            `json:"deletionTimestamp"`
}

type condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	Reason             string      `json:"reason"`
	Message            string      `json:"message"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	// LastUpdateTime is Rancher's, which moves with the message too.
	LastUpdateTime string `json:"lastUpdateTime"`
}

// timeOf reads what is not a time as unknown.
func timeOf(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t.UTC()
}

func findCondition(all []condition, conditionType string) condition {
	if i := slices.IndexFunc(all, func(c condition) bool { return c.Type == conditionType }); i >= 0 {
		return all[i]
	}
	return condition{}
}

type reference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// clusterObject is either kind of Cluster.
type clusterObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		RKEConfig *struct{} `json:"rkeConfig"`
		Paused    bool      `json:"paused"`
	} `json:"spec"`
}

// machineObject fits v1beta1 and v1beta2.
type machineObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Bootstrap struct {
			ConfigRef reference `json:"configRef"`
		} `json:"bootstrap"`
		InfrastructureRef reference `json:"infrastructureRef"`
	} `json:"spec"`
	Status struct {
		Phase      string      `json:"phase"`
		NodeRef    reference   `json:"nodeRef"`
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

func (o machineObject) machine() Machine {
	health := findCondition(o.Status.Conditions, "NodeHealthy")
	node := Node{Name: o.Status.NodeRef.Name, State: nodeState(health), Since: health.LastTransitionTime.UTC()}
	if node.Name == "" && node.State != NodeGone && node.State != NodeHealthy {
		node.State = NodeUnknown // v1beta1 says False while it waits for the Node
	}
	return Machine{
		Name:                o.Metadata.Name,
		UID:                 o.Metadata.UID,
		ResourceVersion:     o.Metadata.ResourceVersion,
		Labels:              o.Metadata.Labels,
		Kind:                o.Spec.InfrastructureRef.Kind,
		Pool:                o.Metadata.Labels["rke.cattle.io/rke-machine-pool-name"],
		ID:                  o.Metadata.Labels[rke.MachineIDLabel],
		Deleting:            o.Metadata.DeletionTimestamp != "",
		Deletion:            o.deletion(),
		Failed:              o.Status.Phase == "Failed",
		InfrastructureReady: findCondition(o.Status.Conditions, "InfrastructureReady").Status == "True",
		Node:                node,
		Secret:              PlanSecret{Name: planSecretName(o.Spec.Bootstrap.ConfigRef.Name), State: PlanNone},
	}
}

// nodeState reads NodeHealthy. Reasons come in pairs: v1beta1's, then v1beta2's.
func nodeState(c condition) NodeState {
	switch {
	case c.Status == "True":
		return NodeHealthy
	case c.Status == "False" && (c.Reason == "NodeNotFound" || c.Reason == "NodeDeleted"):
		return NodeGone
	case c.Status == "False" && strings.Contains(c.Message, "Pressure") && !strings.Contains(c.Message, "Ready"):
		return NodeDegraded
	case c.Status == "False":
		return NodeDown
	case c.Reason == "NodeConditionsFailed" || c.Reason == "NodeHealthyUnknown":
		return NodeDown // the Node was read, and its kubelet has stopped reporting
	default:
		return NodeUnknown
	}
}

// planSecretName shortens long names as wrangler's name.SafeConcatName does.
func planSecretName(bootstrap string) string {
	name := bootstrap + "-machine-plan"
	if len(name) < 64 {
		return name
	}
	kept := 57
	if last := name[kept-1]; (last < 'a' || last > 'z') && (last < '0' || last > '9') {
		kept--
	}
	return fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:63]
}

type drainOptions struct {
	Enabled        bool       `json:"enabled"`
	PreDrainHooks  []struct{} `json:"preDrainHooks"`
	PostDrainHooks []struct{} `json:"postDrainHooks"`
}

func (o drainOptions) drain() Drain {
	return Drain{Enabled: o.Enabled, Hooks: len(o.PreDrainHooks)+len(o.PostDrainHooks) > 0}
}

// request asks for an operation. It stays in the spec afterwards, and Rancher
// copies it to the status when it starts.
type request struct {
	Name             string `json:"name"`
	Generation       int64  `json:"generation"`
	RestoreRKEConfig string `json:"restoreRKEConfig"`
}

func (r *request) running(started *request, phase string, finalPhases ...string) bool {
	return r != nil && (started == nil || *r != *started || !slices.Contains(finalPhases, phase))
}

type controlPlaneObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Snapshot           *request `json:"etcdSnapshotCreate"`
		Restore            *request `json:"etcdSnapshotRestore"`
		RotateCertificates *request `json:"rotateCertificates"`
		RotateKeys         *request `json:"rotateEncryptionKeys"`
		UpgradeStrategy    struct {
			Concurrency string       `json:"controlPlaneConcurrency"`
			ServerDrain drainOptions `json:"controlPlaneDrainOptions"`
			WorkerDrain drainOptions `json:"workerDrainOptions"`
		} `json:"upgradeStrategy"`
	} `json:"spec"`
	Status struct {
		Conditions     []condition `json:"conditions"`
		Initialized    bool        `json:"initialized"`
		Initialization struct {    // from Rancher 2.14
			ControlPlaneInitialized bool `json:"controlPlaneInitialized"`
		} `json:"initialization"`
		Snapshot              *request `json:"etcdSnapshotCreate"`
		SnapshotPhase         string   `json:"etcdSnapshotCreatePhase"`
		Restore               *request `json:"etcdSnapshotRestore"`
		RestorePhase          string   `json:"etcdSnapshotRestorePhase"`
		CertificateGeneration int64    `json:"certificateRotationGeneration"`
		RotateKeys            *request `json:"rotateEncryptionKeys"`
		RotateKeysPhase       string   `json:"rotateEncryptionKeysPhase"`
	} `json:"status"`
}

func (o controlPlaneObject) controlPlane() ControlPlane {
	ready, strategy := findCondition(o.Status.Conditions, "Ready"), o.Spec.UpgradeStrategy
	return ControlPlane{
		Found:       true,
		Pin:         o.Metadata.Labels[rke.PinLabel],
		Ready:       ready.Status == "True",
		Message:     secret.Text(ready.Message), // a snapshot gets saved
		Failing:     ready.Status == "False" && ready.Reason == "Error",
		Since:       timeOf(ready.LastUpdateTime),
		Operations:  o.operations(),
		Deferred:    o.deferred(ready),
		Concurrency: strategy.Concurrency,
		ServerDrain: strategy.ServerDrain.drain(),
		WorkerDrain: strategy.WorkerDrain.drain(),
	}
}

func (o controlPlaneObject) operations() []string {
	var running []string
	spec, status := o.Spec, o.Status
	if spec.Snapshot.running(status.Snapshot, status.SnapshotPhase, "Finished", "Failed") {
		running = append(running, snapshotting)
	}
	if spec.Restore.running(status.Restore, status.RestorePhase, "Finished") && spec.Restore.Name != "" {
		running = append(running, restoring)
	}
	if spec.RotateCertificates != nil && spec.RotateCertificates.Generation != status.CertificateGeneration {
		running = append(running, rotatingCertificates)
	}
	// Generation 0 does not start a first key rotation.
	if spec.RotateKeys.running(status.RotateKeys, status.RotateKeysPhase, "Done", "Failed") &&
		(spec.RotateKeys.Generation > 0 || status.RotateKeys != nil) {
		running = append(running, rotatingKeys)
	}
	return running
}

// deferred returns the operations that the planner passes over: all but a restore before
// the control plane is initialised, and a key rotation that has not begun until it is ready.
func (o controlPlaneObject) deferred(ready condition) (names []string) {
	status := o.Status
	initialized := status.Initialized || status.Initialization.ControlPlaneInitialized || ready.Status != "Unknown"
	keysBegun := !slices.Contains([]string{"", "Done", "Failed"}, status.RotateKeysPhase)
	for _, name := range o.operations() {
		if name != restoring && !initialized || name == rotatingKeys && !keysBegun && ready.Status != "True" {
			names = append(names, name)
		}
	}
	return names
}
