package initnode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// members returns the etcd members, and those of them that are known to be up.
// A deleting machine that is up may leave at any moment, so it counts as gone.
// One that is down still counts against the others until Rancher removes it.
func (s Snapshot) members() (all, up []Machine) {
	for _, m := range s.Machines {
		joined := m.Secret.Etcd && (m.Secret.State != PlanNone || m.Node.Name != "")
		isUp := m.alive() && m.Secret.State == PlanHealthy
		if joined && (!m.Deleting || !isUp) {
			all = append(all, m)
		}
		if joined && !m.Deleting && isUp {
			up = append(up, m)
		}
	}
	return all, up
}

func majority(members int) int { return members/2 + 1 }

// quorumLoss reports the worst moment of a rollout. Rancher restarts etcd members
// one at a time. It waits for those that have their new plan already, except
// before the init node's restart.
func (s Snapshot) quorumLoss(leader Machine, restarts []Machine) []daytwo.Finding {
	all, up := s.members()
	if !contains(restarts, leader) {
		for _, m := range all {
			if !m.Deleting && m.alive() && !contains(up, m) && !contains(restarts, m) {
				up = append(up, m)
			}
		}
	}
	var worst Machine
	left := majority(len(all))
	for _, m := range restarts {
		if others := len(up) - choose(contains(up, m), 1, 0); m.Secret.Etcd && others < left {
			worst, left = m, others
		}
	}
	if worst.Name == "" {
		return nil
	}
	return one(finding.Risk(CodeQuorumLoss, s.object(),
		fmt.Sprintf("While %s restarts, %d of %d etcd members are up and quorum needs %d. The Kubernetes API will be down meanwhile.",
			worst.Name, left, len(all), majority(len(all))),
		"Repair or add etcd members first.\nTo accept the outage, take an etcd snapshot and "+accepting(CodeQuorumLoss, s.object())))
}

// failsEtcd reports whether the machine's own probe finds no working etcd. K3s has no
// etcd probe, so its API server's stands in.
func (s Snapshot) failsEtcd(m Machine) bool {
	probe, failing := choose(strings.HasSuffix(m.Secret.JoinURL, ":6443"), "kube-apiserver", "etcd"), m.Secret.FailingProbes
	if _, named, found := strings.Cut(s.ControlPlane.Message, " "+m.Name+": waiting for probes: "); found && m.Secret.MetadataOnly {
		failing = strings.Split(named, ", ")
	}
	return slices.Contains(failing, probe)
}

// lostQuorum reports an etcd that seems to have no majority now. A deleting machine is a
// member until a majority has removed it.
func (s Snapshot) lostQuorum() []daytwo.Finding {
	all := s.where(func(m Machine) bool { return m.Secret.Etcd && m.Node.Name != "" })
	var out []string
	var evident bool
	for _, m := range all {
		switch {
		case m.Deleting && !m.alive():
			out = append(out, m.Name+" is being deleted and may have stopped")
		case m.Deleting:
		case m.dead():
			out, evident = append(out, m.Name+" is dead"), true
		case s.failsEtcd(m):
			out, evident = append(out, m.Name+" fails its probes"), true
		}
	}
	if len(all) < 2 || !evident || len(all)-len(out) >= majority(len(all)) {
		return nil
	}
	remedy := "Start the service rke2-server, or k3s, on a member that has stopped, even one that is being deleted: sudo systemctl start rke2-server\n" +
		"If none can come back, restore an etcd snapshot. This plans that, and lists the snapshots if the name is wrong: " +
		terminal.Command("rancherapi", "restore", "--cluster", s.Namespace+"/"+s.Name, "--id", "ANY-UNUSED-NAME", "--snapshot", "NAME")
	return one(finding.New(choose(s.stuck(), daytwo.Blocker, daytwo.Warning), CodeNoQuorum, s.object(),
		fmt.Sprintf("etcd seems to have lost its quorum, which needs %d of %d members: %s. Without a quorum the Kubernetes API is down and no "+
			"member can be removed. Unless a member is only restarting, this will not recover by itself.",
			majority(len(all)), len(all), strings.Join(out, "; ")), remedy))
}
