package nodeprops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/internal/codec"
)

// Where records are kept: in an annotation of the Machine or, without one, in a
// ConfigMap under the Node's name. A kubelet can write neither.
const (
	RecordAnnotation = "daytwo.io/node-record"
	RecordNamespace  = "kube-system"
	RecordConfigMap  = "daytwo-node-records"
)

// Record is a note to store about a control-plane Node. If the plan restores
// that Node, the note must not be stored before it has.
type Record struct {
	Node string `json:"node"`
	// Machine is a "namespace/name", or empty for the ConfigMap.
	Machine string `json:"machine,omitempty"`
	// Value is empty for a record that is dropped.
	Value string `json:"value"`
	// Was is the note that Value replaces, or empty. It is nil in a plan of the first release.
	Was *string `json:"was,omitempty"`
}

// memory is the content of a record.
type memory struct {
	// Marked is false for a Node that has only been seen joining.
	Marked bool `json:"marked"`
	identity
	NodeUID   types.UID `json:"nodeUID"`
	CRISocket string    `json:"criSocket,omitempty"`
	// APIServer says that the Node was seen with a kube-apiserver pod.
	APIServer bool `json:"apiServer,omitempty"`
	// Exclusion is the value of the load balancer label, where "false" opts out.
	Exclusion string `json:"exclusion,omitempty"`
	// Without lists the marks of kubeadm's that the Node did not have.
	Without []key `json:"without,omitempty"`
	// GoneSince is when the Node was first missed.
	GoneSince time.Time `json:"goneSince,omitzero"`

	// onMachine says that the record was read from the Node's Machine.
	onMachine bool
	// expected lists the marks that Without is drawn from.
	expected []key
	// stored is the text in the place that we would write to.
	stored string
	// doubt says why a record that exists does not vouch for this Node.
	doubt      string
	unreadable bool
}

// identity says which machine a Node is. The name is part of it because
// NodeRestriction binds a kubelet to its name, and to nothing else.
type identity struct {
	Node       string `json:"node"`
	ProviderID string `json:"providerID,omitempty"`
	SystemUUID string `json:"systemUUID,omitempty"`
	MachineID  string `json:"machineID,omitempty"`
}

func identityOf(node *corev1.Node) identity {
	info := &node.Status.NodeInfo
	// Kernels differ in the letter case of the UUID.
	return identity{node.Name, node.Spec.ProviderID, strings.ToLower(info.SystemUUID), info.MachineID}
}

// doubt returns why now may be another machine than was. They are the same if
// they have one name, an ID in common and no ID that differs.
func (was identity) doubt(now identity) string {
	shared := false
	for _, id := range [][3]string{
		{"name", was.Node, now.Node}, {"provider ID", was.ProviderID, now.ProviderID},
		{"system UUID", was.SystemUUID, now.SystemUUID}, {"machine ID", was.MachineID, now.MachineID},
	} {
		if id[1] == "" || id[2] == "" {
			continue
		} else if id[1] != id[2] {
			return fmt.Sprintf("the control-plane Node recorded under this name was another machine, whose %s was %s and not %s", id[0], id[1], id[2])
		}
		// Cloned hosts share a machine ID, so it does not stand in for a provider ID.
		shared = shared || id[0] != "name" && (id[0] != "machine ID" || was.ProviderID == "")
	}
	switch {
	case shared:
		return ""
	case was.ProviderID != "":
		return "the control-plane Node recorded under this name had the provider ID " + was.ProviderID + ", and this Node has none yet"
	}
	return "a control-plane Node was recorded under this name, but no provider ID, system UUID or machine ID shows that it is the same machine"
}

// replacedBy reports whether now is surely another machine, going by the best ID that both have.
func (was identity) replacedBy(now identity) bool {
	for _, id := range [][2]string{{was.SystemUUID, now.SystemUUID}, {was.ProviderID, now.ProviderID}, {was.MachineID, now.MachineID}} {
		if id[0] != "" && id[1] != "" {
			return id[0] != id[1]
		}
	}
	return false
}

// recreated reports whether the record is of an earlier Node object of this machine.
func (n nodePlanner) recreated() bool {
	n.recall()
	return n.memory.Marked && n.memory.NodeUID != n.node.UID
}

// recall reads the Node's record. One in the ConfigMap also serves a Machine
// that has none, since an earlier run may not have seen the Machines.
func (n *nodePlanner) recall() {
	var text, stored string
	place := recordsObject
	if n.snapshot.Records != nil {
		n.use(InputRecords, true)
		text = n.snapshot.Records.Data[n.node.Name]
	} else if n.machine == nil && !n.machines.controlPlane {
		n.unrecorded++
	}
	if n.machine == nil {
		n.use(InputAPIServers, n.snapshot.APIServers != nil)
		stored = text
	} else if stored = n.machine.Annotations[RecordAnnotation]; stored != "" {
		text, place = stored, n.machine.object()
	}
	if text == "" {
		return
	}
	found, err := codec.Decode[memory](text)
	switch doubt := found.identity.doubt(identityOf(n.node)); {
	case err != nil:
		remove := "delete the key " + n.node.Name + ": " + editRecords
		if place != recordsObject {
			remove = "remove it in the management cluster: " + n.machine.unannotate(RecordAnnotation)
		}
		n.warn(CodeUnreadableRecord, fmt.Sprintf("The record of this control-plane Node in %s %v. If the Node is deleted and re-created, its role will not be restored.", place, err),
			unreadableFix+remove)
		n.memory = memory{unreadable: stored != "", doubt: "its record cannot be read"}
	case doubt == "" || found.NodeUID == n.node.UID && n.node.UID != "":
		n.memory = found
		n.memory.onMachine = place != recordsObject
	case stored != "" && (n.machine != nil || !found.replacedBy(identityOf(n.node))):
		n.memory = memory{doubt: doubt}
	}
	n.memory.stored = stored
}

const (
	recordsObject = "ConfigMap/" + RecordNamespace + "/" + RecordConfigMap
	editRecords   = "kubectl -n " + RecordNamespace + " edit configmap " + RecordConfigMap
)

func (n *nodePlanner) recordMarks() {
	without := slices.DeleteFunc(slices.Concat(n.memory.Without, n.memory.expected), n.has)
	slices.SortFunc(without, key.compare)
	next := memory{Marked: true, Without: slices.Compact(without), Exclusion: n.labels[excludeLabel]}
	next.APIServer = n.machine == nil && (n.memory.APIServer && !n.confirmed || n.hasAPIServer())
	if n.kubeadmMarks().criSocket {
		next.CRISocket = cmp.Or(n.annotations[criSocket], n.memory.CRISocket)
	}
	if n.machine != nil {
		n.record(next, InputKubeadmConfigs)
	} else {
		n.record(next, InputAPIServers)
	}
}

func (n *nodePlanner) record(next memory, needs ...Input) {
	record := Record{Node: n.node.Name, Was: new(n.memory.stored)}
	switch {
	case n.memory.unreadable:
		return
	case n.matched != nil:
		record.Machine = n.matched.id()
	case n.machine != nil || n.machines.controlPlane:
		return // its Machine is yet to be matched
	case n.snapshot.Records == nil:
		n.informed(InputRecords) // a run that could record nothing must not pass for a success
		return
	}
	was, now := n.memory.identity, identityOf(n.node)
	next.NodeUID = n.node.UID
	// An ID that is late this time is still the machine's.
	next.identity = identity{
		now.Node, cmp.Or(now.ProviderID, was.ProviderID), cmp.Or(now.SystemUUID, was.SystemUUID),
		cmp.Or(now.MachineID, was.MachineID),
	}
	if record.Value = codec.Encode(next); record.Value == n.memory.stored || !n.informed(needs...) {
		return
	}
	if n.plan.Records = append(n.plan.Records, record); n.matched != nil {
		n.plan.MachineUIDs[record.Machine] = n.matched.UID
	}
}
