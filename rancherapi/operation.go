package rancherapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/codec"
	"github.com/daytwo/daytwo/internal/input"
)

// OperationOptions are the options of [PlanOperation].
type OperationOptions struct {
	// Action is ActionSnapshot, ActionRestore, ActionRotateCertificates or
	// ActionRotateEncryptionKeys.
	Action daytwo.Action `json:"action"`
	// ID is the caller's name for this one run, in at most 128 bytes. The cluster
	// remembers the last 100 of each action, and runs none of them again.
	ID string `json:"id"`
	// Snapshot is the name of the ETCDSnapshot to restore.
	Snapshot string `json:"snapshot,omitempty"`
	// RestoreConfig is what to restore besides etcd: "none", which is the default,
	// "kubernetesVersion" or "all".
	RestoreConfig string `json:"restoreConfig,omitempty"`
	// Services limits a certificate rotation, as in "kubelet". The default is all.
	Services []string           `json:"services,omitempty"`
	Allow    []daytwo.Allowance `json:"allow,omitempty"`
}

// OperationPlan says how to request a one-shot operation. It is empty if the ID
// is already on record.
type OperationPlan struct {
	daytwo.Plan
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Generation is that of the operation's trigger.
	Generation int64     `json:"generation"`
	UID        types.UID `json:"uid"`
	// SnapshotUID tells the snapshot to restore from a namesake.
	SnapshotUID types.UID        `json:"snapshotUID,omitempty"`
	Options     OperationOptions `json:"options"`
	// Desired is the cluster with the trigger and the record, which go in one write.
	Desired Cluster `json:"-"`
}

const (
	operationsAnnotation = "daytwo.io/operations"
	operationsKept       = 100
)

type operationLog struct {
	Operations map[daytwo.Action][]operationRecord `json:"operations"`
}

type operationRecord struct {
	ID         string `json:"id"`
	Generation int64  `json:"generation"`
	Arguments  string `json:"arguments,omitempty"`
}

var (
	operationSteps = map[daytwo.Action]daytwo.Step{
		ActionSnapshot:             {Description: "save etcd on every etcd node", Disruption: daytwo.NoDisruption},
		ActionRestore:              {Description: "stop every node, and put etcd back to", Disruption: daytwo.Irreversible},
		ActionRotateCertificates:   {Description: "renew certificates, a node at a time", Disruption: daytwo.Restart},
		ActionRotateEncryptionKeys: {Description: "encrypt Secrets with a new key, restarting the servers", Disruption: daytwo.Restart},
	}
	restoreModes = []string{"none", "kubernetesVersion", "all"}
	// certificateServices is from Rancher's pkg/capr/planner/certificaterotation.go.
	certificateServices = []string{"admin", "api-server", "auth-proxy", "cloud-controller", "controller-manager", "etcd",
		"k3s-controller", "k3s-server", "kube-proxy", "kubelet", "rke2-controller", "rke2-server", "scheduler"}
)

// PlanOperation plans to take or restore an etcd snapshot, or to rotate
// certificates or encryption keys.
func PlanOperation(s Snapshot, cluster types.NamespacedName, o OperationOptions) (OperationPlan, error) {
	o, err := o.normalised()
	if err != nil {
		return OperationPlan{}, err
	}
	live, err := s.require(cluster)
	if err != nil {
		return OperationPlan{}, err
	}
	plan, object := OperationPlan{Namespace: live.Key().Namespace, Name: live.Name, UID: live.UID, Options: o}, live.object()
	record := operationRecord{ID: o.ID, Arguments: strings.TrimSpace(o.Snapshot + " " + o.RestoreConfig + strings.Join(o.Services, ","))}
	var found report
	found.coverage.Check(checkedRecord)
	var steps []daytwo.Step
	log, err := codec.DecodeOptional[operationLog](live.Annotations[operationsAnnotation])
	earlier, action := log.find(o.ID)
	switch {
	case err != nil:
		found.block(CodeUnreadableRecord, object,
			"The annotation that records earlier operations is damaged or in a newer format, so a retry could run an operation twice.",
			"Update daytwo, or remove the annotation "+operationsAnnotation+".")
	case action == o.Action && earlier.Arguments == record.Arguments:
		plan.Generation = earlier.Generation
		found.inform(CodeAlreadyRequested, object, fmt.Sprintf("The %s %q was requested before, so it is not requested again. To repeat it, give a new --id.", action, o.ID))
	case action != "":
		found.block(CodeOperationIDReused, object,
			fmt.Sprintf("The ID %q was already used, for: %s.", o.ID, strings.TrimSpace(string(action)+" "+earlier.Arguments)),
			"Give a new --id.")
	case live.Spec.RKEConfig == nil:
		found.block(CodeOperationUnsupported, object, "The cluster is imported (it has no spec.rkeConfig), so Rancher cannot run this operation on it.",
			"Use the commands of its Kubernetes distribution on the nodes.")
	default:
		found.checkOperation(s, live, o)
		snapshot, _ := s.etcdSnapshot(live, o.Snapshot)
		plan.SnapshotUID = snapshot.UID
		// A careless edit can lower the trigger.
		record.Generation = max(live.rke().generation(o.Action), s.controlPlane(live).Operations[o.Action].Generation,
			log.last(o.Action)) + 1
		plan.Generation, plan.Desired = record.Generation, requested(live, o, log, record)
		step := operationSteps[o.Action]
		step.Action, step.Object, step.Description = o.Action, object, strings.TrimSpace(step.Description+" "+o.Snapshot)
		steps = append(steps, step)
	}
	plan.Plan = found.conclude(steps, o.Allow)
	return plan, nil
}

func (o OperationOptions) normalised() (OperationOptions, error) {
	o.Action = daytwo.Action(strings.ToLower(string(o.Action)))
	o.Services = slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.ToLower(strings.Join(o.Services, " "))))))
	mode, knownMode := find(restoreModes, func(m string) bool { return strings.EqualFold(m, cmp.Or(o.RestoreConfig, "none")) })
	service, unknownService := find(o.Services, func(s string) bool { return !slices.Contains(certificateServices, s) })
	switch _, known := operationSteps[o.Action]; {
	case !known:
		return o, input.Errorf("%q is not a one-shot operation", o.Action)
	case strings.TrimSpace(o.ID) == "" || len(o.ID) > 128 || !utf8.ValidString(o.ID):
		return o, input.Errorf("give the operation an ID of at most 128 bytes (--id), so that a retry does not run it twice")
	case o.Action == ActionRestore && o.Snapshot == "":
		return o, input.Errorf("a restore needs the name of a snapshot (--snapshot)")
	case o.Action != ActionRestore && o.Snapshot+o.RestoreConfig != "" || o.Action != ActionRotateCertificates &&
		len(o.Services) > 0:
		return o, input.Errorf("an option of another operation was given to %s", o.Action)
	case !knownMode:
		return o, input.Errorf("cannot restore %q: choose %s", o.RestoreConfig, strings.Join(restoreModes, ", "))
	case unknownService:
		return o, input.Errorf("unknown service %q: choose among %s", service, strings.Join(certificateServices, ", "))
	case o.Action == ActionRestore:
		o.RestoreConfig = mode
	}
	return o, nil
}

func (l operationLog) find(id string) (operationRecord, daytwo.Action) {
	for action, records := range l.Operations {
		if record, found := find(records, func(r operationRecord) bool { return r.ID == id }); found {
			return record, action
		}
	}
	return operationRecord{}, ""
}

func (l operationLog) last(action daytwo.Action) (generation int64) {
	for _, record := range l.Operations[action] {
		generation = max(generation, record.Generation)
	}
	return generation
}

// generation returns that of an operation's trigger, which is 0 before the first.
func (t Triggers) generation(action daytwo.Action) int64 {
	return map[daytwo.Action]Trigger{ActionSnapshot: t.EtcdSnapshotCreate, ActionRestore: t.EtcdSnapshotRestore.Trigger,
		ActionRotateCertificates: t.RotateCertificates.Trigger, ActionRotateEncryptionKeys: t.RotateEncryptionKeys}[action].Generation
}

func requested(live Cluster, o OperationOptions, log operationLog, record operationRecord) Cluster {
	c, trigger := clone(live), Trigger{record.Generation}
	switch rke := c.Spec.RKEConfig; o.Action {
	case ActionSnapshot:
		rke.EtcdSnapshotCreate = trigger
	case ActionRestore:
		rke.EtcdSnapshotRestore = RestoreTrigger{Trigger: trigger, Name: o.Snapshot, RestoreRKEConfig: o.RestoreConfig}
	case ActionRotateCertificates:
		rke.RotateCertificates = RotateTrigger{Trigger: trigger, Services: o.Services}
	case ActionRotateEncryptionKeys:
		rke.RotateEncryptionKeys = trigger
	}
	records := append(log.Operations[o.Action], record)
	log.Operations = with(log.Operations, map[daytwo.Action][]operationRecord{o.Action: records[max(0, len(records)-operationsKept):]})
	c.Annotations = with(c.Annotations, map[string]string{operationsAnnotation: codec.Encode(log)})
	return c
}
