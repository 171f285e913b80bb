package initnode

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo/initnode/internal/rke"
)

// Turnover is the most that follows when machines are deleted or replaced one at a
// time, in an order that Cluster API chooses. All lists are of Machine names.
type Turnover struct {
	// Elections is the most elections that Rancher holds. It is 0 if the init node stays.
	Elections int `json:"elections"`
	// Certain means that there is at least one. Otherwise it is not known whether the
	// init node is among those that go.
	Certain bool `json:"certain"`
	// Elected holds the winners in turn. All but the last are still to go. It is one
	// short if no etcd machine stays, and a new machine wins ahead of any later name.
	Elected []string `json:"elected,omitempty"`
	// Servers stay, and restart at each election. So do new ones, and those still to go.
	Servers []string `json:"servers,omitempty"`
	// Workers stay, and are or may be joined to a server that goes. Rancher can send each
	// to another that is still to go, so each restarts up to WorkerRestarts times.
	Workers        []string `json:"workers,omitempty"`
	WorkerRestarts int      `json:"workerRestarts"`
	// Pinned goes although the init node is pinned to it, so its deletion hangs.
	Pinned string `json:"pinned,omitempty"`
}

// PredictTurnover says who is elected and who restarts when the named Machines go.
//
// Of the snapshot it needs Pin and Machines. A caller that cannot read plan secrets gives
// each Machine only its Name, Labels and Deleting. Any etcd machine may then be the init
// node, and any worker may be joined to any server.
func PredictTurnover(s Snapshot, going ...string) Turnover {
	s.Machines = slices.SortedFunc(slices.Values(s.Machines), func(a, b Machine) int { return cmp.Compare(a.Name, b.Name) })
	for i, m := range s.Machines {
		if !m.Secret.Found {
			s.Machines[i] = m.byLabels()
		}
	}
	goes := func(m Machine) bool { return !m.Deleting && slices.Contains(going, m.Name) }
	stays := func(m Machine) bool { return !m.Deleting && !goes(m) }
	leaders := s.possibleInitNodes()
	leaving := slices.DeleteFunc(slices.Clone(leaders), func(m Machine) bool { return !goes(m) })

	var t Turnover
	if len(leaving) > 0 && s.Pin != "" {
		t.Pinned = leaving[0].Name
	} else if len(leaving) > 0 {
		t.Certain = len(leaving) == len(leaders)
		t.Servers = names(s.where(func(m Machine) bool { return m.server() && stays(m) }))
		// The last name is the worst start: it leaves all the earlier ones to be elected.
		for left, leader := s, leaving[len(leaving)-1]; goes(leader); t.Elections++ {
			left = left.deleting(leader)
			if leader = left.electFreely().winner; leader.Name != "" {
				t.Elected = append(t.Elected, leader.Name)
			}
		}
	}

	// A worker is sent only to a control plane machine, but may be on an etcd-only init node now.
	joinable := s.where(func(m Machine) bool { return goes(m) && m.Secret.ControlPlane })
	etcdOnly := slices.DeleteFunc(leaving, func(m Machine) bool { return m.Secret.ControlPlane })
	for _, m := range s.where(func(m Machine) bool { return !m.server() && stays(m) }) {
		joinedTo := func(server Machine) bool {
			return m.Secret.JoinedTo != "" && m.Secret.JoinedTo == server.Secret.JoinURL
		}
		if slices.ContainsFunc(etcdOnly, joinedTo) {
			t.Workers, t.WorkerRestarts = append(t.Workers, m.Name), len(joinable)+1
		} else if slices.ContainsFunc(joinable, joinedTo) || m.Secret.JoinedToUnknown && len(joinable) > 0 {
			t.Workers, t.WorkerRestarts = append(t.Workers, m.Name), max(t.WorkerRestarts, len(joinable))
		}
	}
	return t
}

// byLabels stands in for a plan secret that was not read, with that of a running machine.
func (m Machine) byLabels() Machine {
	role := func(name string) bool { return m.Labels["rke.cattle.io/"+name+"-role"] == "true" }
	m.InfrastructureReady, m.Secret = true, PlanSecret{
		Found: true, Etcd: role("etcd"), ControlPlane: role("control-plane"), Worker: role("worker"),
		MachineID: m.Labels[rke.MachineIDLabel], JoinURL: m.Name, JoinedToUnknown: true,
	}
	return m
}

func (s Snapshot) possibleInitNodes() []Machine {
	if s.Pin != "" {
		return s.matching(s.Pin)
	}
	if s.any(Machine.marked) {
		return s.electFreely().marked
	}
	return s.where(Machine.eligible)
}
