package initnode

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/terminal"
)

// PredictOptions asks "what if".
type PredictOptions struct {
	// Delete names Machines to imagine deleted.
	Delete []string `json:"delete,omitempty"`
	// RancherVersion is as in [MoveOptions].
	RancherVersion string `json:"rancherVersion,omitempty"`
}

// Prediction is what Rancher will do when left alone. Its steps are the restarts
// that follow, and its blockers say why Rancher will get stuck.
type Prediction struct {
	daytwo.Plan
	// InitNode is the Machine that Rancher will choose. It is empty if Rancher
	// will wait instead.
	InitNode string `json:"initNode"`
	// Marked names every Machine that will be marked as the init node.
	Marked []string `json:"marked"`
}

// String lays the prediction out for people.
func (p Prediction) String() string {
	return "Rancher will choose " + terminal.Line(cmp.Or(p.InitNode, "no machine")) + " as the init node.\n\n" + p.Plan.String()
}

// Predict answers "whom will Rancher choose?", with the pin that the cluster has.
func Predict(s Snapshot, o PredictOptions) (Prediction, error) {
	s, rancher, err := prepare(s, o.RancherVersion)
	if err != nil {
		return Prediction{}, err
	}
	for _, name := range o.Delete {
		m, err := s.named(name)
		if err != nil {
			return Prediction{}, err
		}
		s = s.deleting(m)
	}
	faults, halts := s.faults(), s.halts(daytwo.Blocker)
	findings := slices.Concat(s.gaps(), advisory(s.unreadPause()), faults, halts, s.pinFaults(s.Pin), s.deadServers(daytwo.Warning))
	result := s.elect(s.Pin)
	if len(faults)+len(halts) > 0 {
		result = election{marked: s.where(Machine.marked)}
	}
	prediction := Prediction{InitNode: result.winner.Name, Marked: names(result.marked)}
	if !result.decided {
		prediction.Plan = s.refused(rancher, findings, nil)
		return prediction, nil
	}
	restarts := s.restarts(result.winner, result.marked)
	findings = slices.Concat(findings, rancher.findings(s, restarts), s.quorumLoss(result.winner, restarts))
	prediction.Plan = s.planned(rancher, restarts, findings, s.restartOperations(restarts, result.winner, rancher), nil)
	return prediction, nil
}
