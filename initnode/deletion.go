package initnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// This file says why a deleting Machine is still there.

const (
	hookDomain = ".delete.hook.machine.cluster.x-k8s.io/"
	// etcdHook is lifted once the Node is gone, or says that its member has left
	// (pkg/controllers/capr/etcdmgmt/saferemoval.go).
	etcdHook = "pre-terminate" + hookDomain + "rke-bootstrap-cleanup"
)

// deletionStages are in the order of Cluster API's Machine controller. v1beta1 has a
// condition for each, and v1beta2 a reason of the Deleting condition.
var deletionStages = []struct{ name, condition, reason, cause, remedy string }{
	{"pre-drain", "PreDrainDeleteHookSucceeded", "WaitingForPreDrainHook", "", ""},
	{
		"drain", "DrainingSucceeded", "DrainingNode", "Cluster API is draining its Node",
		"Look for a PodDisruptionBudget that refuses an eviction, or a pod that does not stop. " +
			"To skip the drain, annotate the Machine with machine.cluster.x-k8s.io/exclude-node-draining.",
	},
	{
		"volumes", "VolumeDetachSucceeded", "WaitingForVolumeDetach", "Volumes are still attached to its Node",
		"In the downstream cluster, find them with: kubectl get volumeattachments",
	},
	{"pre-terminate", "PreTerminateDeleteHookSucceeded", "WaitingForPreTerminateHook", "", ""},
	{
		"infrastructure", "InfrastructureReady", "WaitingForInfrastructureDeletion", "Its instance has not been removed",
		"Read the conditions of its infrastructure machine, and check the cloud credential.",
	},
}

func (o machineObject) deletion() Deletion {
	if o.Metadata.DeletionTimestamp == "" {
		return Deletion{}
	}
	d := Deletion{Since: timeOf(o.Metadata.DeletionTimestamp)}
	for _, stage := range deletionStages {
		c := findCondition(o.Status.Conditions, stage.condition)
		// Infrastructure can be unready for other reasons than its removal.
		reached := c.Status == "False" && (stage.name != "infrastructure" || strings.HasPrefix(c.Reason, "Delet"))
		if reached || findCondition(o.Status.Conditions, "Deleting").Reason == stage.reason {
			d.Stage = stage.name
		}
	}
	for name := range o.Metadata.Annotations {
		if strings.Contains(name, hookDomain) {
			d.Hooks = append(d.Hooks, name)
		}
	}
	slices.Sort(d.Hooks)
	return d
}

// delay says what holds a deletion, as far as the Machine shows it, and what frees it.
func (s Snapshot) delay(m Machine) (cause, remedy string) {
	for _, stage := range deletionStages {
		if stage.name == m.Deletion.Stage && stage.cause != "" {
			return stage.cause, stage.remedy
		}
	}
	hooks := slices.DeleteFunc(slices.Clone(m.Deletion.Hooks), func(h string) bool { return !strings.HasPrefix(h, m.Deletion.Stage) })
	switch {
	case len(hooks) == 0:
		return "The Machine does not show why", "Read its conditions and finalizers: " + s.kubectl("describe", m)
	case hooks[0] == etcdHook:
		return "Rancher's pre-terminate hook holds it until its etcd member has been removed or its Node is gone",
			"On another etcd machine, run etcdctl member list, and remove the member if it is there. " +
				"Then, in the downstream cluster: kubectl delete node " + cmp.Or(m.Node.Name, "NAME")
	default:
		return "It is held by the hook " + hooks[0], "See to the controller that set that annotation. If it is gone, remove the annotation."
	}
}

// slowDeletions reports the deleting Machines that no other machine holds.
func (s Snapshot) slowDeletions() []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.Deleting && len(s.holders(m)) == 0 }) {
		cause, remedy := s.delay(m)
		severity, since := daytwo.Warning, m.Deletion.Since
		if !s.lasted(since, normalWait) {
			remedy = "Wait for it to go.\nIf it takes longer: " + remedy
			severity = choose(since.IsZero() || s.Time.IsZero(), daytwo.Warning, daytwo.Info)
		}
		found = append(found, finding.New(severity, CodeStillDeleting, s.machineObject(m),
			fmt.Sprintf("Its deletion%s has not finished, and one normally takes under %.0f minutes. %s.",
				choose(since.IsZero(), "", ", begun at "+clock(since)+","), normalWait.Minutes(), cause), remedy))
	}
	return found
}

// holders returns the machines for whose sake Rancher holds an etcd Machine's
// deletion (pkg/controllers/capr/bootstrap). It compares the URLs as text, so an
// empty one is held by the init node.
func (s Snapshot) holders(m Machine) []Machine {
	return s.where(func(other Machine) bool {
		return m.Secret.Etcd && m.Node.Name != "" && other.Secret.Found && !other.Secret.JoinedToUnknown &&
			other.Secret.JoinedTo == m.Secret.JoinURL
	})
}

func (s Snapshot) heldByWorkers(m Machine) bool {
	return slices.ContainsFunc(s.holders(m), func(other Machine) bool { return !other.server() })
}

func (s Snapshot) heldDeletions() []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.Deleting }) {
		holders := s.holders(m)
		message := "Rancher holds its deletion while these are joined to it: " + list(holders) + "."
		fix := s.patience("them to restart", "Repair the cluster.")
		switch leaving := slices.DeleteFunc(slices.Clone(holders), func(m Machine) bool { return !m.Deleting }); {
		case len(holders) == 0:
			continue
		case m.Secret.JoinURL == "":
			message = "It has no join URL, so Rancher takes " + list(holders) + " to be joined to it and holds its deletion for ever."
			fix = "Repair the cluster. Once the Machine is neither marked nor pinned, that gives it a URL that nobody is joined to."
		case len(leaving) > 0:
			fix = "A deleting machine is sent to no other server, so first see to the deletion of " + list(leaving) + "."
		}
		found = append(found, finding.Warning(CodeDeletionHeld, s.machineObject(m), message, fix))
	}
	return found
}
