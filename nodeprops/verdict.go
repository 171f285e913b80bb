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

// Verdict says why a control-plane Node lacks the label and taint that kubeadm gives it.
type Verdict string

// The verdicts. Only a ReRegistered Node is restored without confirmation.
const (
	ReRegistered  Verdict = "re-registered"
	StillJoining  Verdict = "still-joining"
	NeverFinished Verdict = "never-finished"
	Unknown       Verdict = "unknown"
)

// Judgement is the verdict on one such Node, and what it rests on.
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

// judge gives a verdict on a Node that lacks its role, and reports whether to restore it.
func (n *nodePlanner) judge() bool {
	verdict, evidence := n.weigh()
	if len(evidence) == 0 && !n.confirmed {
		return false // a worker, as far as anything shows
	} else if len(evidence) == 0 {
		evidence = []string{noRecord}
	}
	n.verdict = verdict
	n.plan.Judgements = append(n.plan.Judgements, Judgement{Node: n.node.Name, Verdict: verdict, Evidence: evidence})
	name, because := "Node "+n.node.Name, " Evidence: "+strings.Join(evidence, "; ")+"."
	const checkHost = "On the host, check that /etc/kubernetes/manifests/kube-apiserver.yaml exists, that kube-apiserver runs, and that the host " +
		"is an etcd member. With Cluster API, /run/cluster-api/bootstrap-success.complete also proves the join, until a reboot.\n"
	confirm := checkHost + "If kubeadm finished there, " + n.toConfirm()
	switch {
	case verdict == ReRegistered:
		n.restoring = true
		n.report(daytwo.Info, CodeReRegistered, n.object, name+" was deleted and re-created, and lost its control-plane label and any taint. "+
			"It is the same machine as before, so they can be restored safely.", "")
	case verdict == NeverFinished:
		n.warn(CodeJoinNeverFinished, "kubeadm join never finished on "+name+", so the host is no working member of the control plane. "+
			"The Node does not get the control-plane label, which would hide that."+because,
			"Read the bootstrap log on the host, usually /var/log/cloud-init-output.log. Then finish the join there, or replace the Machine.\n"+
				"To have Cluster API replace it, run nodeprops sync with: --remediate")
		n.refuseConfirmation("kubeadm join never finished on its host.")
		n.remediate()
	case n.confirmed && n.machine == nil && len(n.snapshot.APIServers) > 0 && !n.hasAPIServer() && !n.goesAhead(n.risk(CodeJoinUnproven, n.object,
		"You confirmed "+name+" as a control-plane Node, but it has no kube-apiserver pod, while other Nodes have one. "+
			"It may be a worker, and would get the control-plane label and taint.",
		"Check the name that you gave to --confirm. "+checkHost+n.toAllow(CodeJoinUnproven))):
	case n.confirmed:
		n.restoring = true
		n.report(daytwo.Info, CodeConfirmed, n.object, "You confirmed that kubeadm finished on "+name+", so it gets what kubeadm gives a control-plane Node.", "")
	case verdict == StillJoining:
		n.report(daytwo.Info, CodeStillJoining, n.object, name+" lacks what kubeadm gives a control-plane Node, but may still be joining, so its role is not set yet."+because,
			"Wait, and run again. Or check now. "+confirm)
		// Only a Node that follows its Machine closely is surely the first.
		if n.machine != nil && !n.memory.Marked && n.sinceMachine() < n.options.JoinTimeout {
			n.record(memory{}, n.unvouched()...)
		}
	default:
		if n.machine == nil && n.memory.stored != "" {
			confirm += "\nIf the host is now a worker, delete the key " + n.node.Name + " from the records: " + editRecords
		}
		n.warn(CodeJoinUnproven, name+" may be a control-plane Node that lacks kubeadm's labels and taint, so that workloads can land on it. "+
			"They are not restored, because nothing proves that kubeadm join finished there."+because, confirm)
	}
	if n.restoring && n.roleLabelFromMachine() {
		n.ownership.Restored, n.ownership.changed = true, true
	}
	return n.restoring
}

const noRecord = "no earlier run has recorded it as a control-plane Node"

// toConfirm ends a sentence with the flag that confirms the Node.
func (n *nodePlanner) toConfirm() string { return "run nodeprops sync with: --confirm " + n.node.Name }

func (n *nodePlanner) weigh() (Verdict, []string) {
	switch {
	case n.memory.Marked && n.memory.NodeUID == n.node.UID:
		return Unknown, []string{"this same Node object had the control-plane label before, so someone has removed it"}
	case n.memory.Marked && n.kubeadmRan():
		return Unknown, []string{"this machine was a control-plane Node before, but kubeadm has run on it again since"}
	case n.memory.Marked && n.awaitsAPIServer():
		return n.weighLostAPIServer()
	case n.memory.Marked:
		return ReRegistered, []string{fmt.Sprintf("this machine was a control-plane Node before, with the Node UID %s", n.memory.NodeUID)}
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
		return Unknown, []string{was, "the pods of kube-system, which would show whether it still runs kube-apiserver, were not given"}
	}
	evidence := []string{was, "no kube-apiserver pod has become Ready on it since the Node was re-created"}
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
		return Unknown, append(evidence, "the Node was re-created since its Machine first joined")
	}
	if lag := n.sinceMachine(); lag > slowestProvisioning && !m.Created.IsZero() {
		return Unknown, append(evidence, "the Node was created "+duration.HumanDuration(lag)+" after its Machine, so it may have been re-created")
	}
	if n.options.Now.Sub(n.node.CreationTimestamp.Time) < n.options.JoinTimeout {
		return StillJoining, []string{"the Node registered less than " + duration.HumanDuration(n.options.JoinTimeout) + " ago"}
	}
	watched := n.memory.NodeUID == n.node.UID && n.node.UID != ""
	switch overdue := "kubeadm has still not labelled it after " + duration.HumanDuration(n.options.JoinTimeout); {
	case n.hasRoleLabel() || n.roleLabelFromMachine():
		return Unknown, append(evidence, "Cluster API copies its role label from the Machine, whether or not the join succeeded")
	case n.matched == nil:
		return Unknown, append(evidence, "it has no spec.providerID yet")
	case m.EtcdHealthy:
		return Unknown, append(evidence, "its etcd member is healthy")
	case hasKey(n.labelsWithoutOurs(), excludeLabel):
		return Unknown, append(evidence, "it has kubeadm's label "+excludeLabel)
	case watched:
		return NeverFinished, []string{"an earlier run saw this same Node object while it was joining", overdue}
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
		hints = append(hints, "it lacks kubeadm's cri-socket annotation, which other Nodes have, as happens to a re-created Node of any role")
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
		n.warn(CodeNotRemediated, m.object()+" has the annotation "+capiPrefix+"skip-remediation, so Cluster API will not replace it.",
			"Replace the Machine by hand, or remove the annotation in the management cluster: "+m.unannotate(capiPrefix+"skip-remediation"))
	case !m.Controlled:
		n.warn(CodeNotRemediated, m.object()+" has no controller among its ownerReferences, so nothing would create another in its place. It is not remediated.",
			"Replace the Machine by hand.")
	case n.informed(n.unvouched()...):
		n.plan.Remediate, n.plan.MachineUIDs[m.id()] = append(n.plan.Remediate, m.id()), m.UID
	}
}
