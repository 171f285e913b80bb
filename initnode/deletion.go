package initnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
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
		return "The Machine does not show why", "Read its conditions and finalizers: " + s.kubectlMachine("describe", m)
	case hooks[0] == etcdHook:
		return "Rancher's pre-terminate hook keeps the Machine until its etcd member has been removed or its Node is gone",
			"Remove the member by hand; initnode repair only waits for it. " +
				"etcdctl's client certificates are in /var/lib/rancher/rke2/server/tls/etcd (or k3s in place of rke2).\n" +
				"On another etcd machine, find the member: etcdctl member list\nIf it is there: etcdctl member remove ID\n" +
				"Then, in the downstream cluster: " + terminal.Command("kubectl", "delete", "node", cmp.Or(m.Node.Name, "NAME"))
	default:
		return "Cluster API is waiting for the hook " + hooks[0],
			"Read the log of the controller that set that annotation. If that controller is gone, remove the annotation from the Machine."
	}
}

// slowDeletions reports the deleting Machines that no other machine holds.
func (s Snapshot) slowDeletions() []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.Deleting && len(s.holders(m)) == 0 }) {
		cause, remedy := s.delay(m)
		severity, since := daytwo.Warning, m.Deletion.Since
		if !s.lasted(since, normalWait) {
			remedy = "Wait for the deletion to finish.\n" + otherwise("If it takes longer", remedy)
			severity = choose(since.IsZero() || s.Time.IsZero(), daytwo.Warning, daytwo.Info)
		}
		found = append(found, finding.New(severity, CodeStillDeleting, s.machineObject(m),
			fmt.Sprintf("The deletion of this Machine%s has not finished, and one normally takes under %.0f minutes. %s.",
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
		message := "Rancher does not let this Machine's deletion finish while other machines are joined to it: " + list(holders) + "."
		fix := s.patience("them to restart", s.repair("clears what stalls the restarts"))
		switch leaving := slices.DeleteFunc(slices.Clone(holders), func(m Machine) bool { return !m.Deleting }); {
		case len(holders) == 0:
			continue
		case m.Secret.JoinURL == "":
			message = "This Machine has no join URL, so Rancher wrongly counts " + list(holders) + " as joined to it, and will never let its deletion finish."
			fix = s.repair("gives it a join URL that no machine uses, once it is no longer the init node or pinned")
		case len(leaving) > 0:
			fix = "First get the deletion of " + list(leaving) + " to finish: Rancher does not join a machine that is being deleted to another server."
		}
		found = append(found, finding.Warning(CodeDeletionHeld, s.machineObject(m), message, fix))
	}
	return found
}
