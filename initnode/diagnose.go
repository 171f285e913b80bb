package initnode

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/finding"
)

// DiagnoseOptions says how to rank the successors.
type DiagnoseOptions struct {
	Prefer Preference `json:"prefer,omitzero"`
}

// Diagnosis says where the init node is and what is wrong. It has no steps. A
// blocker means that the cluster is stalled, or that its next rollout will be.
type Diagnosis struct {
	daytwo.Plan
	Status
}

// Status sums up one cluster.
type Status struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// InitNode is a Machine's name, or empty if none is clearly marked. Kind is
	// that of its infrastructure.
	InitNode string `json:"initNode"`
	Kind     string `json:"kind"`
	Pinned   bool   `json:"pinned"`
	// Successors names the fit candidates, best first.
	Successors []string    `json:"successors"`
	Candidates []Candidate `json:"candidates"`
	// Heir is whom Rancher would elect if the init node were deleted, unpinned.
	Heir string `json:"heir"`
	// Problems holds the codes of the blockers and warnings.
	Problems []daytwo.Code `json:"problems"`
}

// Diagnose judges a cluster's init node.
func Diagnose(s Snapshot, o DiagnoseOptions) (Diagnosis, error) {
	s, rancher, err := prepare(s, "")
	if err != nil {
		return Diagnosis{}, err
	}
	candidates, err := Rank(s, o.Prefer)
	if err != nil {
		return Diagnosis{}, err
	}
	current, found := s.initNode()
	status := Status{
		Namespace: s.Namespace, Name: s.Name, InitNode: current.Name, Kind: current.Kind,
		Pinned:     s.Pin != "" || s.ControlPlane.Pin != "",
		Successors: []string{}, Candidates: candidates, Problems: []daytwo.Code{},
	}
	for _, c := range candidates {
		if c.Fit {
			status.Successors = append(status.Successors, c.Machine)
		}
	}
	if found {
		status.Heir = s.deleting(current).electFreely().winner.Name
	}
	plan := s.coverage(rancher).Plan(append(s.diagnose(), advisory(s.unreadPause())...), nil, nil)
	for _, f := range plan.Findings {
		if f.Severity != daytwo.Info && !slices.Contains(status.Problems, f.Code) {
			status.Problems = append(status.Problems, f.Code)
		}
	}
	return Diagnosis{Plan: plan, Status: status}, nil
}

func (s Snapshot) diagnose() []daytwo.Finding {
	if faults := s.faults(); len(faults) > 0 {
		return slices.Concat(s.gaps(), faults, s.pinFaults(s.Pin), s.deadServers(daytwo.Blocker))
	}
	pin := cmp.Or(s.Pin, s.ControlPlane.Pin)
	found := slices.Concat(s.gaps(), s.halts(daytwo.Warning), s.pinFaults(pin), s.pinNotes(), s.strayMarks(pin),
		s.deadServers(daytwo.Blocker), advisory(s.troubledServers()), s.heldDeletions(), s.unmanagedInitNode())
	if result := s.elect(pin); result.decided {
		found = append(found, s.rolloutIncomplete(daytwo.Warning, result)...)
	} else if pin == "" {
		found = append(found, s.noTarget(func(Machine) bool { return true }))
	}
	if reason := s.ControlPlane.notReady(); reason != "" {
		found = append(found, finding.Warning(CodeNotReady, s.object(), "Rancher is waiting: "+reason+".",
			"See to the other findings, or wait."))
	}
	return found
}

func (s Snapshot) pinNotes() []daytwo.Finding {
	var found []daytwo.Finding
	if s.Pin != s.ControlPlane.Pin {
		found = append(found, finding.Warning(CodePinNotCopied, s.object(),
			"The pin on the RKEControlPlane, which Rancher acts on, differs from the one on the Cluster.",
			"Wait a moment: Rancher overwrites it with the Cluster's. If it does not, read Rancher's log."))
	}
	switch {
	case s.pinIsOurs():
		found = append(found, finding.Warning(CodeMoveUnderWay, s.object(), "A move to "+s.Move.Target+" has not finished.",
			"If nothing is running it, run the move again."))
	case s.Pin != "" && s.pinFaults(s.Pin) == nil:
		pinned, fix := s.matching(s.Pin)[0], "Repair the cluster, which removes the pin."
		if pinned.marked() && len(s.where(Machine.marked)) == 1 { // otherwise unpinning starts an election
			fix += "\nRemove the label " + rke.PinLabel + " from the Cluster."
		}
		found = append(found, finding.Warning(CodePinLeftBehind, s.object(),
			"The init node is pinned to "+pinned.Name+". Deleting or rolling that Machine will hang.", fix))
	}
	return found
}

// pinIsOurs reports whether the pin was set by a move that has not finished.
func (s Snapshot) pinIsOurs() bool { return s.Pin != "" && s.Pin == s.Move.Pin }

func (s Snapshot) strayMarks(pin string) []daytwo.Finding {
	var found []daytwo.Finding
	marked, result := s.where(Machine.marked), s.elect(pin)
	for _, m := range marked {
		switch {
		case m.Name == result.winner.Name:
		case result.decided && contains(result.marked, m):
			found = append(found, finding.Blocker(CodeStrayMark, s.machineObject(m),
				"It is marked beside the pinned "+result.winner.Name+". Rancher keeps both, and re-elects once unpinned.",
				"Repair the cluster, which removes this mark before the pin."))
		case len(marked) > 1:
			found = append(found, finding.Warning(CodeStrayMark, s.machineObject(m),
				"It is one of several marked machines. Rancher will clear them and choose again.",
				"Move the init node to choose it yourself, or let Rancher finish."))
		}
	}
	return found
}

func (s Snapshot) rolloutIncomplete(severity daytwo.Severity, result election) []daytwo.Finding {
	servers := slices.DeleteFunc(s.restarts(result.winner, result.marked), func(m Machine) bool { return !m.server() })
	if len(servers) == 0 && result.winner.marked() {
		return nil
	}
	return one(finding.New(severity, CodeRolloutIncomplete, s.object(),
		"Rancher has yet to settle on "+result.winner.Name+" as the init node. Still to restart: "+list(servers)+".",
		"Wait. If nothing changes, see to the other findings."))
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

func (s Snapshot) heldDeletions() []daytwo.Finding {
	var found []daytwo.Finding
	for _, m := range s.where(func(m Machine) bool { return m.Deleting }) {
		switch holders := s.holders(m); {
		case len(holders) == 0:
		case m.Secret.JoinURL == "":
			found = append(found, finding.Warning(CodeDeletionHeld, s.machineObject(m),
				"It has no join URL, so Rancher takes "+list(holders)+" to be joined to it and holds its deletion for ever.",
				"Repair the cluster. Once the Machine is neither marked nor pinned, that gives it a URL that nobody is joined to."))
		default:
			found = append(found, finding.Warning(CodeDeletionHeld, s.machineObject(m),
				"Rancher holds its deletion while these are joined to it: "+list(holders)+".",
				"Wait for them to restart. If they do not, repair the cluster."))
		}
	}
	return found
}

func (s Snapshot) unmanagedInitNode() []daytwo.Finding {
	current, found := s.initNode()
	if !found || current.managed() || current.Deleting {
		return nil
	}
	const message = "The init node is a custom machine. If its instance ends, Rancher will not notice or re-elect."
	if s.any(func(m Machine) bool { return m.managed() && s.unfit(m) == "" }) {
		return one(finding.Warning(CodeUnmanagedInitNode, s.machineObject(current), message, "Move it to a machine pool."))
	}
	return one(finding.New(daytwo.Info, CodeUnmanagedInitNode, s.machineObject(current), message,
		"Protect it from scale-in, or add an etcd machine pool and move it there."))
}
