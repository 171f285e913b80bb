package nodeprops

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

// Verdict says why a control-plane Node is bare.
type Verdict string

// The verdicts. Only a ReRegistered Node is restored without confirmation.
const (
	ReRegistered  Verdict = "re-registered"
	StillJoining  Verdict = "still-joining"
	NeverFinished Verdict = "never-finished"
	Unknown       Verdict = "unknown"
)

// Judgement is the verdict on one bare Node, and what it rests on.
type Judgement struct {
	Node     string   `json:"node"`
	Verdict  Verdict  `json:"verdict"`
	Evidence []string `json:"evidence"`
}

// slowestProvisioning is how much younger than its Machine a first Node may be.
const slowestProvisioning = time.Hour

// slowestMirrorPod is how long a kubelet may take to publish its static pods. It
// tries at each sync, by default about once a minute.
const slowestMirrorPod = 3 * time.Minute

func lacksRoleLabel(node *corev1.Node) bool {
	return !hasKey(node.Labels, controlPlaneRole) && !hasKey(node.Labels, masterRole)
}

func (n *nodePlanner) hasRoleLabel() bool { return !lacksRoleLabel(n.node) }

func (n *nodePlanner) roleLabelFromMachine() bool {
	return n.others[labelKey(controlPlaneRole)].name == clusterAPI || n.others[labelKey(masterRole)].name == clusterAPI
}

// isMarked trusts the role label, which NodeRestriction keeps from kubelets. One
// that Cluster API copies from the Machine says nothing of the join, though.
func (n *nodePlanner) isMarked() bool {
	if !n.hasRoleLabel() || !n.roleLabelFromMachine() {
		return n.hasRoleLabel()
	}
	return n.ownership.Restored || n.memory.Marked && n.memory.NodeUID == n.node.UID ||
		hasKey(n.labelsWithoutOurs(), excludeLabel)
}

// judge gives a verdict on a bare Node, and reports whether to restore it.
func (n *nodePlanner) judge() bool {
	verdict, evidence := n.weigh()
	if len(evidence) == 0 && !n.confirmed {
		return false // a worker, as far as anything shows
	} else if len(evidence) == 0 {
		evidence = []string{noRecord}
	}
	n.verdict = verdict
	n.plan.Judgements = append(n.plan.Judgements, Judgement{Node: n.node.Name, Verdict: verdict, Evidence: evidence})
	because := ": " + strings.Join(evidence, "; ") + "."
	const checkHost = "On the host, see that /etc/kubernetes/manifests holds kube-apiserver.yaml, that it runs, " +
		"and that its etcd is a member.\nWith Cluster API, /run/cluster-api/bootstrap-success.complete shows it, until a reboot.\n" +
		"If kubeadm finished there, confirm the Node."
	switch {
	case verdict == ReRegistered:
		n.restoring = true
		n.report(daytwo.Info, CodeReRegistered, n.object, "It registered again"+because, "")
	case verdict == NeverFinished:
		n.warn(CodeJoinNeverFinished, "Its join never finished, so it is not marked"+because,
			"Read the bootstrap log on the host, then replace the Machine or finish the join there.")
		n.refuseConfirmation("its join never finished.")
		n.remediate()
	case n.confirmed && n.machine == nil && len(n.snapshot.APIServers) > 0 && !n.hasAPIServer() && !n.goesAhead(n.risk(CodeJoinUnproven, n.object,
		"It is confirmed, but has no kube-apiserver pod, unlike the other control-plane Nodes. It may be a worker.", "Check the Node's name.\n"+checkHost)):
	case n.confirmed:
		n.restoring = true
		n.report(daytwo.Info, CodeConfirmed, n.object, "It is marked on your confirmation.", "")
	case verdict == StillJoining:
		n.report(daytwo.Info, CodeStillJoining, n.object, "It may still be joining"+because, "Wait. Or check now:\n"+checkHost)
		// Only a Node that follows its Machine closely is surely the first.
		if n.machine != nil && !n.memory.Marked && n.sinceMachine() < n.options.JoinTimeout {
			n.record(memory{}, n.unvouched()...)
		}
	default:
		fix := checkHost
		if n.machine == nil && n.memory.stored != "" {
			fix += "\nIf it is now a worker, delete its key from " + recordsObject + "."
		}
		n.warn(CodeJoinUnproven, "It is bare, and whether it ever finished joining the control plane is unknown"+because, fix)
	}
	if n.restoring && n.roleLabelFromMachine() {
		n.ownership.Restored, n.ownership.changed = true, true
	}
	return n.restoring
}

const noRecord = "there is no record that it was ever marked"

func (n *nodePlanner) weigh() (Verdict, []string) {
	switch {
	case n.memory.Marked && n.memory.NodeUID == n.node.UID:
		return Unknown, []string{"this very Node was seen marked, so someone has removed its role label"}
	case n.memory.Marked && n.kubeadmRan():
		return Unknown, []string{"this machine was seen marked, but kubeadm has run on it again since"}
	case n.memory.Marked && n.awaitsAPIServer():
		return n.weighLostAPIServer()
	case n.memory.Marked:
		return ReRegistered, []string{fmt.Sprintf("this machine was seen marked, as Node UID %s", n.memory.NodeUID)}
	case n.memory.doubt != "":
		return Unknown, []string{n.memory.doubt}
	case n.machine != nil:
		return n.weighJoin()
	}
	return Unknown, n.roleHints()
}

func (n *nodePlanner) hasAPIServer() bool { return slices.Contains(n.snapshot.APIServers, n.node.Name) }

// awaitsAPIServer reports whether a record is not enough. A host keeps its IDs through kubeadm
// reset, and may join again as a worker, or fail to. Only its Machine would not outlast that.
// So where the control plane runs in pods, this Node object must have a kube-apiserver that is
// Ready, which under kubeadm takes a working etcd. A read that has failed is a risk of its own.
func (n *nodePlanner) awaitsAPIServer() bool {
	s := &n.snapshot
	return !n.memory.onMachine && (n.memory.APIServer || len(s.APIServers) > 0) && !hasKey(s.Unread, InputAPIServers) &&
		(!n.hasAPIServer() || slices.Contains(s.UnreadyAPIServers, n.node.Name))
}

func (n *nodePlanner) weighLostAPIServer() (Verdict, []string) {
	const was = "this machine was a control-plane Node before, but may have been reset since"
	if n.snapshot.APIServers == nil {
		n.use(InputAPIServers, false)
		return Unknown, []string{was, "the pods of kube-system, which would show that, were not given"}
	}
	evidence := []string{was, "it has no Ready kube-apiserver pod from after it registered again"}
	if !n.options.Now.IsZero() && n.options.Now.Sub(n.node.CreationTimestamp.Time) < slowestMirrorPod {
		return StillJoining, evidence
	}
	return Unknown, evidence
}

// kubeadmRan reports whether kubeadm has touched this Node object. Up to 1.33 it
// annotates the Node early in a join, before etcd and the marks.
func (n *nodePlanner) kubeadmRan() bool {
	return hasKey(n.node.Annotations, criSocket) && !hasKey(n.ownership.Keys, annotationKey(criSocket))
}

func (n *nodePlanner) sinceMachine() time.Duration {
	return n.node.CreationTimestamp.Sub(n.machine.Created)
}

// weighJoin judges the Node of a Machine that was never seen marked. A failed
// join can cost the Machine its life, so any sign to the contrary prevails.
func (n *nodePlanner) weighJoin() (Verdict, []string) {
	m, evidence := n.machine, []string{noRecord}
	if n.options.Now.IsZero() || n.node.CreationTimestamp.IsZero() {
		n.coverage.Skip("whether the join of "+n.node.Name+" is overdue", "the present time or the Node's creationTimestamp is not given")
		return Unknown, evidence
	}
	another := func(uid types.UID) bool { return uid != "" && uid != n.node.UID }
	if another(m.NodeUID) || another(n.memory.NodeUID) {
		return Unknown, append(evidence, "its Machine first had another Node object")
	}
	if lag := n.sinceMachine(); lag > slowestProvisioning && !m.Created.IsZero() {
		return Unknown, append(evidence, "it is "+duration.HumanDuration(lag)+" younger than its Machine")
	}
	if n.options.Now.Sub(n.node.CreationTimestamp.Time) < n.options.JoinTimeout {
		return StillJoining, []string{"it registered less than " + duration.HumanDuration(n.options.JoinTimeout) + " ago"}
	}
	watched := n.memory.NodeUID == n.node.UID && n.node.UID != ""
	switch overdue := "it is still bare after " + duration.HumanDuration(n.options.JoinTimeout); {
	case n.hasRoleLabel() || n.roleLabelFromMachine():
		return Unknown, append(evidence, "its role label comes from the Machine")
	case n.matched == nil:
		return Unknown, append(evidence, "it has no provider ID yet")
	case m.EtcdHealthy:
		return Unknown, append(evidence, "its etcd member is healthy")
	case hasKey(n.labelsWithoutOurs(), excludeLabel):
		return Unknown, append(evidence, "it has kubeadm's other label")
	case watched:
		return NeverFinished, []string{"this Node object was seen joining", overdue}
	case n.kubeadmRan():
		return NeverFinished, []string{"kubeadm began to join this Node object, as its cri-socket annotation shows", overdue}
	}
	return Unknown, evidence
}

// roleHints finds signs of the control plane on a Node without Machine or
// record. A kubelet can write them all, so they only ever raise a question.
func (n *nodePlanner) roleHints() []string {
	var hints []string
	if n.hasAPIServer() {
		hints = append(hints, "it has a kube-apiserver pod")
	}
	if n.node.Annotations[capiPrefix+"owner-kind"] == "KubeadmControlPlane" {
		hints = append(hints, "an annotation says that a KubeadmControlPlane owns it")
	}
	for _, t := range n.node.Spec.Taints {
		if (t.Key == controlPlaneRole || t.Key == masterRole) && !hasKey(n.ownership.Keys, taintKey(t)) {
			hints = append(hints, "it has the "+taintKey(t).String())
		}
	}
	if n.snapshot.APIServers == nil && n.criSockets && !hasKey(n.node.Annotations, criSocket) && n.kubeadmMarks().criSocket {
		hints = append(hints, "it lacks the cri-socket annotation of other Nodes, as a Node of any role does after registering again")
	}
	if len(hints) == 0 {
		return nil
	}
	return append(hints, noRecord)
}

// unvouched lists the input that may yet show that a Machine without a record did join.
func (n *nodePlanner) unvouched() []Input {
	if n.memory.stored != "" {
		return nil
	}
	n.use(InputRecords, n.snapshot.Records != nil)
	return []Input{InputRecords}
}

func (n *nodePlanner) remediate() {
	m := n.matched
	switch {
	case !n.options.Remediate || hasKey(m.Annotations, kube.RemediateAnnotation):
	case hasKey(m.Annotations, capiPrefix+"skip-remediation"):
		n.warn(CodeNotRemediated, m.object()+" is exempt from remediation.",
			"Remove its annotation "+capiPrefix+"skip-remediation, or replace it by hand.")
	case !m.Controlled:
		n.warn(CodeNotRemediated, "No control plane owns "+m.object()+", so nothing would replace it.", "Replace it by hand.")
	case n.informed(n.unvouched()...):
		n.plan.Remediate, n.plan.MachineUIDs[m.id()] = append(n.plan.Remediate, m.id()), m.UID
	}
}
