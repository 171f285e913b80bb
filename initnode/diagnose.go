package initnode

import (
	"cmp"
	"slices"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// DiagnoseOptions says how to rank the successors, and what time it is.
type DiagnoseOptions struct {
	Prefer Preference `json:"prefer,omitzero"`
	// Now tells how long a wait has lasted. The default is the snapshot's ReadAt.
	// Without either, none is known to be overdue.
	Now time.Time `json:"now,omitzero"`
}

// Diagnosis says where the init node is and what is wrong. It has no steps. A
// blocker means that the cluster is stalled, or that its next rollout will be.
type Diagnosis struct {
	daytwo.Plan
	Status
}

// String lays the diagnosis out for people.
func (d Diagnosis) String() string { return d.headline() + "\n" + d.Plan.String() }

func (s Status) headline() string {
	return terminal.Line("The init node of "+s.Namespace+"/"+s.Name+" is "+cmp.Or(s.InitNode, "unknown")+".") + "\n"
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
	s.Time = cmp.Or(s.Time, o.Now, s.ReadAt)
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
	result := s.elect(pin)
	var rollout []daytwo.Finding
	if result.decided {
		rollout = s.rolloutIncomplete(daytwo.Warning, result)
	}
	halts := s.halts(daytwo.Warning)
	for i, f := range halts {
		if f.Code == CodePaused && (rollout != nil || s.any(func(m Machine) bool { return m.Deleting })) {
			halts[i].Severity = daytwo.Blocker // something is due, and nothing lifts a pause by itself
		}
	}
	// The causes are in the planner's order, so the first is the one that it stops at.
	causes := slices.Concat(halts, s.pinFaults(pin), s.strayMarks(pin))
	if !result.decided && pin == "" {
		causes = append(causes, s.noTarget(func(Machine) bool { return true }))
	}
	causes = slices.Concat(causes, s.standstills(), s.deadServers(daytwo.Blocker))
	waits := slices.Concat(rollout, advisory(s.troubledServers()))
	if c := s.ControlPlane; c.notReady() != "" && !c.Failing || s.stuck() && c.rollsWorkers() {
		waits = append(waits, finding.Warning(CodeNotReady, s.object(),
			"The RKEControlPlane is not ready: "+cmp.Or(c.Message, "it gives no reason")+".", s.patience("Rancher", c.remedy())))
	}
	held := s.heldDeletions()
	if !s.any(func(m Machine) bool { return m.Deleting && s.heldByNoURL(m) }) { // that one has a remedy of its own
		waits, held = append(waits, held...), nil
	}
	return slices.Concat(s.gaps(), behind(causes, waits), held, s.slowDeletions(), s.deferredOperations(), s.pinNotes(),
		s.unmanagedInitNode())
}

func (s Snapshot) pinNotes() []daytwo.Finding {
	var found []daytwo.Finding
	if s.Pin != s.ControlPlane.Pin {
		found = append(found, finding.Warning(CodePinNotCopied, s.object(),
			"The label "+rke.PinLabel+", which pins the init node, differs between the Cluster and its RKEControlPlane. "+
				"Rancher acts on the RKEControlPlane's.",
			"Wait a few seconds: Rancher normally copies the Cluster's label by itself.\n"+otherwise("If it does not", readRancher)))
	}
	switch {
	case s.pinIsOurs():
		found = append(found, s.unfinishedMove(daytwo.Warning))
	case s.Pin != "" && s.pinFaults(s.Pin) == nil:
		pinned, fix := s.matching(s.Pin)[0], s.repair("removes the pin")
		if pinned.marked() && len(s.where(Machine.marked)) == 1 { // otherwise unpinning starts an election
			fix += "\nOr remove it yourself, which restarts nothing: " + s.kubectl("label", "clusters."+rke.Cluster.Group, s.Name, rke.PinLabel+"-")
		}
		found = append(found, finding.Warning(CodePinLeftBehind, s.object(),
			"The init node is pinned to "+pinned.Name+" by "+thePin+". Deleting that Machine, or rolling its pool, will hang.", fix))
	}
	return found
}

func (s Snapshot) unfinishedMove(severity daytwo.Severity) daytwo.Finding {
	return finding.New(severity, CodeMoveUnderWay, s.object(),
		"A move of the init node to "+s.Move.Target+" has not finished. Until it does, the init node stays pinned, and deleting that Machine would hang.",
		"Unless the move is still running, finish it by running this with --apply: "+s.moveTo(s.Move.Target))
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
				"This Machine's plan secret has "+initNodeMark+", although the init node is pinned to "+result.winner.Name+
					". Rancher keeps the label on both, and once the pin is removed it elects again, which can restart every server.",
				s.repair("removes this label and then the pin")))
		case len(marked) > 1:
			found = append(found, finding.Warning(CodeStrayMark, s.machineObject(m),
				"The plan secrets of this and another Machine have "+initNodeMark+". Rancher will remove the labels and elect again, by name.",
				"Let Rancher finish, or choose the init node yourself: "+s.command("move")))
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
		"Rancher has not finished making "+result.winner.Name+" the init node. Servers that must still restart: "+list(servers)+".",
		s.patience("the servers to restart", s.ControlPlane.remedy())))
}

func (s Snapshot) unmanagedInitNode() []daytwo.Finding {
	current, found := s.initNode()
	if !found || current.managed() || current.Deleting {
		return nil
	}
	const message = "The init node is a custom machine, whose instance Rancher does not manage. " +
		"If that instance is terminated, Rancher elects no other, and new servers cannot join."
	if s.any(func(m Machine) bool { return m.managed() && s.unfit(m) == "" }) {
		return one(finding.Warning(CodeUnmanagedInitNode, s.machineObject(current), message,
			"Move the init node to a machine pool: "+s.command("move")))
	}
	return one(finding.New(daytwo.Info, CodeUnmanagedInitNode, s.machineObject(current), message,
		"Protect the instance from scale-in. Or add a machine pool with the etcd role, and then move the init node there: "+s.command("move")))
}
