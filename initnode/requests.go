package initnode

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/finding"
)

// This file models what Process in pkg/capr/planner/planner.go does before its election:
// snapshots, restores and rotations, and then the pause.

// The values of [ControlPlane.Operations].
const (
	snapshotting         = "etcd snapshot"
	restoring            = "etcd restore"
	rotatingCertificates = "certificate rotation"
	rotatingKeys         = "encryption key rotation"
)

// requests follows etcdcreate.go, etcdrestore.go, certificaterotation.go and
// encryptionkeyrotation.go.
var requests = map[string]struct {
	// field is the request in the Cluster's rkeConfig, if removing it is safe.
	field string
	// looksUp means that each pass needs the init node, and fails rather than elect one.
	looksUp bool
	// pauses means that Rancher pauses the cluster meanwhile, and unpauses it at the end.
	pauses bool
	// awaits selects the machines that must each apply a plan, deleting ones too.
	awaits func(Machine) bool
}{
	snapshotting:         {"etcdSnapshotCreate", true, false, func(m Machine) bool { return m.Secret.Etcd }},
	restoring:            {"", false, true, nil}, // it stops every Node, so one that is down proves nothing
	rotatingCertificates: {"rotateCertificates", true, true, func(Machine) bool { return true }},
	rotatingKeys:         {"", true, true, Machine.server},
}

func (s Snapshot) activeOperations() []string {
	c := s.ControlPlane
	return slices.DeleteFunc(slices.Clone(c.Operations), func(name string) bool { return slices.Contains(c.Deferred, name) })
}

// lookupFault says why findInitNode fails, if it does.
func (s Snapshot) lookupFault() string {
	switch marked := s.where(Machine.marked); {
	case s.Pin != "":
		return choose(len(s.matching(s.Pin)) == 1, "", thePin+" does not match exactly one machine")
	case len(marked) == 0:
		return "no machine is labelled as the init node"
	case len(marked) > 1:
		return "several machines are labelled as the init node: " + list(marked)
	case !marked[0].eligible() || s.electFreely().winner.Name != marked[0].Name:
		return marked[0].Name + " can no longer be the init node, as " + marked[0].cannotLead()
	default:
		return ""
	}
}

// halts reports what keeps Rancher from its election and its rollout. Those that end by
// themselves, and a pause, get the severity.
func (s Snapshot) halts(severity daytwo.Severity) []daytwo.Finding {
	var found []daytwo.Finding
	paused := s.Paused
	for _, name := range s.activeOperations() {
		paused = paused && !requests[name].pauses
		if stalls := s.operationStalls(name); len(stalls) > 0 {
			found = append(found, stalls...)
			continue
		}
		found = append(found, finding.New(severity, CodeOperationRunning, s.object(),
			"The "+name+" that the Cluster's spec.rkeConfig asks for has not finished. It needs the init node, which must not change meanwhile.",
			s.patience("it to finish", s.ControlPlane.remedy()+"\n"+s.withdrawal(name))))
	}
	if paused {
		found = append(found, finding.New(severity, CodePaused, s.object(),
			"The cluster is paused, so Rancher elects no init node and configures no machine, and no Machine is deleted. "+
				"A failed restore or rotation can leave it paused.",
			"Find out why it is paused. Then clear spec.paused: "+
				s.kubectl("patch", "clusters."+rke.CAPICluster.Group, s.Name, "--type", "merge", "-p", `{"spec":{"paused":false}}`)+
				"\nIf the RKEControlPlane has the annotation cluster.x-k8s.io/paused, remove that too."))
	}
	return found
}

func (s Snapshot) operationStalls(name string) []daytwo.Finding {
	var found []daytwo.Finding
	request := requests[name]
	if fault := s.lookupFault(); request.looksUp && fault != "" {
		found = append(found, finding.Blocker(CodeElectionBlocked, s.object(),
			"The "+name+" cannot find the init node: "+fault+". Rancher tries the operation before it elects, so it will never elect one "+
				"by itself. Once there is an init node, the operation goes ahead, with any restarts of its own.",
			choose(s.Pin == "", "Choose an init node, which the operation will then find: "+s.command("move"), s.repair("removes the pin"))+
				choose(request.field == "", "", "\n"+s.withdrawal(name))))
	}
	for _, m := range s.Machines {
		leaves := m.Deleting && !request.pauses && !s.heldByWorkers(m)
		if request.awaits != nil && request.awaits(m) && s.lost(m) && !leaves {
			found = append(found, finding.Blocker(CodeOperationStalled, s.machineObject(m),
				"The "+name+" needs this machine to apply a plan, but "+m.nodeTrouble()+
					". Until the operation ends, Rancher elects no init node and rolls nothing out.",
				"Bring the node back, if you can.\n"+s.withdrawal(name)))
		}
	}
	return found
}

// withdrawal is the way out of an operation that cannot finish.
func (s Snapshot) withdrawal(name string) string {
	request := requests[name]
	if request.field == "" {
		return "Do not cancel it half done. If it cannot finish, remove " + thePin + " if it is set, and restore an etcd snapshot."
	}
	return "Or withdraw the request" + choose(request.pauses && s.Paused, ", and then clear spec.paused on the Cluster API Cluster", "") + ": " +
		s.kubectl("patch", "clusters."+rke.Cluster.Group, s.Name, "--type", "merge", "-p", fmt.Sprintf(`{"spec":{"rkeConfig":{%q:null}}}`, request.field))
}

// deferredOperations reports the requests that Rancher passes over for now. They must not
// block what would make the cluster ready.
func (s Snapshot) deferredOperations() []daytwo.Finding {
	var found []daytwo.Finding
	for _, name := range s.ControlPlane.Deferred {
		found = append(found, finding.Warning(CodeOperationRunning, s.object(),
			"The "+name+" that the Cluster's spec.rkeConfig asks for has not started. Rancher will start it as soon as the cluster is ready.",
			"Mend what keeps the cluster from being ready: "+s.command("status")))
	}
	return found
}
