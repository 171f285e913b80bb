package initnode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// This file tells a wait that will end from one that will not. Time alone makes no
// blocker, since a dump's age is unknown and a drain may be meant to take long.

// normalWait bounds one machine's restart or deletion, and one step of an operation.
const normalWait = 20 * time.Minute

func (s Snapshot) lasted(since time.Time, limit time.Duration) bool {
	return !since.IsZero() && s.Time.Sub(since) >= limit
}

// stuck reports whether Rancher has been saying the same for longer than is normal.
func (s Snapshot) stuck() bool {
	return !s.ControlPlane.Ready && s.lasted(s.ControlPlane.Since, normalWait)
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// patience says what to wait for and how long, or what to do once that time is up.
func (s Snapshot) patience(what, remedy string) string {
	if s.stuck() {
		return fmt.Sprintf("Rancher has reported no progress since %s, and a step normally takes under %.0f minutes. %s",
			clock(s.ControlPlane.Since), normalWait.Minutes(), remedy)
	}
	return fmt.Sprintf("Wait for %s: each step normally takes under %.0f minutes.\n", what, normalWait.Minutes()) +
		otherwise("If one takes longer", remedy)
}

// otherwise puts a condition before a remedy, which starts with an imperative or with "On" or "In".
func otherwise(condition, remedy string) string {
	return condition + ", " + strings.ToLower(remedy[:1]) + remedy[1:]
}

// behind keeps findings from advising a wait where a blocker means that it will not end.
func behind(causes, waits []daytwo.Finding) []daytwo.Finding {
	for _, cause := range causes {
		if cause.Severity == daytwo.Blocker {
			for i := range waits {
				waits[i].Fix = fmt.Sprintf("Mend %s on %s first. Until then, waiting may not help.", cause.Code, cause.Object)
			}
			break
		}
	}
	return append(causes, waits...)
}

const (
	readAgent   = "On the machine, read: journalctl -u rancher-system-agent"
	readService = "On the machine, read: journalctl -u 'rke2-*' -u 'k3s*'"
	readRancher = "Read Rancher's log: kubectl -n cattle-system logs -l app=rancher"
	freeDrain   = "Look for a PodDisruptionBudget that refuses an eviction, or a drain hook whose owner has not answered."
	noRelease   = "KDM release data is empty"
)

// remedy answers the Ready condition's message (pkg/capr/planner/planner.go).
func (c ControlPlane) remedy() string {
	for _, row := range [][2]string{
		{noRelease, "Set spec.kubernetesVersion to one that this Rancher offers, or refresh its Kubernetes metadata."},
		{"cluster agent to connect", "In the downstream cluster, read: kubectl -n cattle-system logs deploy/cattle-cluster-agent"},
		{"draining ", freeDrain},
		{"waiting for probes", readService},
		{"waiting for kubelet", readService},
		{"join url", "Make sure that the init node's Node registers, since Rancher takes the join URL from it. " + readService},
		{"plan to be applied", readAgent},
		{"failure while applying plan", readAgent},
		{"agent to check in", readAgent},
	} {
		if strings.Contains(c.Message, row[0]) {
			return row[1]
		}
	}
	return readRancher
}

func (s Snapshot) machineRemedy(m Machine) string {
	switch {
	case m.Secret.State == PlanProbing:
		return readService
	case m.Secret.State == PlanHealthy && m.Secret.Draining:
		return freeDrain
	case m.Secret.State == PlanHealthy:
		return "Read its conditions: " + s.kubectlMachine("describe", m)
	default:
		return readAgent
	}
}

// standstills reports what ends every pass of the planner in the same place, other than
// a pin, a dead server or an operation.
func (s Snapshot) standstills() []daytwo.Finding {
	found, c := s.lostQuorum(), s.ControlPlane
	severity := choose(s.stuck(), daytwo.Blocker, daytwo.Warning) // Rancher and its agents try again
	for _, m := range s.where(func(m Machine) bool { return m.activeServer() && !m.dead() && m.Secret.State == PlanFailed }) {
		found = append(found, finding.New(severity, CodeRolloutStalled, s.machineObject(m),
			"rancher-system-agent failed to apply Rancher's plan on this server. Until it succeeds, Rancher updates no machine that comes after it.", readAgent))
	}
	// A lookup that fails is explained with its operation.
	if (c.Failing || strings.Contains(c.Message, noRelease)) && (len(s.activeOperations()) == 0 || s.lookupFault() == "") {
		found = append(found, finding.New(severity, CodeRolloutStalled, s.object(),
			"Rancher stops at the same error each time that it reconciles the cluster, so no machine is updated: "+cmp.Or(c.Message, "it gives no reason")+".", c.remedy()))
	}
	holdsDeletion := s.any(func(m Machine) bool { return m.Deleting && s.heldByWorkers(m) })
	for _, m := range s.where(func(m Machine) bool { return !m.server() && !m.Deleting && s.lost(m) && m.owesPlan() }) {
		found = append(found, finding.New(choose(holdsDeletion, daytwo.Blocker, daytwo.Warning), CodeDeadWorker, s.machineObject(m),
			"Rancher is waiting for this worker to apply its plan, but "+m.nodeTrouble()+". The other workers are not updated, and the "+
				"cluster does not become ready.", "Bring the node back, or delete its Machine: "+s.kubectlMachine("delete", m)))
	}
	return found
}

func (m Machine) owesPlan() bool { return m.Secret.State == PlanPending || m.Secret.Draining }

// lost reports a dead machine that is not known to be only restarting.
func (s Snapshot) lost(m Machine) bool {
	return m.dead() && (m.Node.State == NodeGone || s.Time.IsZero() || m.Node.Since.IsZero() || s.lasted(m.Node.Since, deadAfter))
}
