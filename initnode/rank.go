package initnode

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo/internal/input"
)

// Preference says where the init node should be. A machine must match every
// field that is set. The zero value prefers the machines of Rancher's own pools,
// if there are any, to custom ones.
type Preference struct {
	// Machine is the name of a Machine or of its Node.
	Machine string `json:"machine,omitempty"`
	// Kind is an infrastructure kind, such as Amazonec2Machine, in any letter case.
	Kind string `json:"kind,omitempty"`
	// Pool is the name of a machine pool.
	Pool string `json:"pool,omitempty"`
	// Selector selects by the Machine's labels, as in "zone=a,tier!=spot".
	Selector string `json:"selector,omitempty"`
}

func (p Preference) matcher(s Snapshot) (func(Machine) bool, error) {
	if p == (Preference{}) {
		pooled := s.any(func(m Machine) bool { return m.managed() && s.unfit(m) == "" })
		return func(m Machine) bool { return m.managed() || !pooled }, nil
	}
	selector, err := labels.Parse(p.Selector)
	if err != nil {
		return nil, input.Errorf("machine selector %q: %w", p.Selector, err)
	}
	var named Machine
	if p.Machine != "" {
		if named, err = s.named(p.Machine); err != nil {
			return nil, err
		}
	}
	return func(m Machine) bool {
		return (p.Machine == "" || m.Name == named.Name) && (p.Kind == "" || strings.EqualFold(m.Kind, p.Kind)) &&
			(p.Pool == "" || m.Pool == p.Pool) && selector.Matches(labels.Set(m.Labels))
	}, nil
}

// Candidate is an etcd machine, judged as a possible init node.
type Candidate struct {
	Machine string `json:"machine"`
	Kind    string `json:"kind"`
	// Fit means that the init node can be moved to it.
	Fit       bool   `json:"fit"`
	Preferred bool   `json:"preferred"`
	Reason    string `json:"reason"`
}

// Rank judges the etcd machines other than the init node, best first: fit, then
// preferred, healthy, managed by Rancher, with the control plane role, by name.
func Rank(s Snapshot, p Preference) ([]Candidate, error) {
	s, err := s.checked()
	if err != nil {
		return nil, err
	}
	preferred, err := p.matcher(s)
	if err != nil {
		return nil, err
	}
	current, _ := s.initNode()
	candidates := []Candidate{}
	for _, m := range s.ranked(preferred) {
		if m.Name != current.Name {
			candidates = append(candidates, s.candidate(m, preferred(m)))
		}
	}
	return candidates, nil
}

func (s Snapshot) ranked(preferred func(Machine) bool) []Machine {
	demerits := map[string][]bool{}
	machines := s.where(func(m Machine) bool { return m.Secret.Etcd })
	for _, m := range machines {
		demerits[m.Name] = []bool{s.unfit(m) != "", !preferred(m), m.trouble() != "", !m.managed(), !m.Secret.ControlPlane}
	}
	slices.SortStableFunc(machines, func(a, b Machine) int {
		return slices.CompareFunc(demerits[a.Name], demerits[b.Name], func(x, y bool) int {
			return choose(x, 1, 0) - choose(y, 1, 0)
		})
	})
	return machines
}

func (s Snapshot) candidate(m Machine, preferred bool) Candidate {
	unfit := s.unfit(m)
	reasons := []string{
		choose(preferred, "preferred", "not preferred"),
		cmp.Or(m.trouble(), "healthy"),
		choose(m.managed(), "managed by Rancher", "not managed by Rancher"),
	}
	if !m.Secret.ControlPlane {
		reasons = append(reasons, "etcd only")
	}
	if unfit != "" {
		reasons = []string{"cannot be the init node: " + unfit}
	}
	return Candidate{
		Machine: m.Name, Kind: m.Kind, Fit: unfit == "", Preferred: preferred, Reason: strings.Join(reasons, ", "),
	}
}

// cannotLead says why no cluster could settle with the machine as its init node.
func (m Machine) cannotLead() string {
	// Before Rancher 2.8.8 and 2.9.2, a node with no address gets a URL with no host.
	if m.eligible() && (m.Secret.JoinURL == "" || strings.HasPrefix(m.Secret.JoinURL, "https://:")) {
		return "it has no join URL"
	}
	return m.ineligible()
}

// unfit says why the machine must not be pinned. Rancher checks none of this.
func (s Snapshot) unfit(m Machine) string {
	twin, hasTwin := s.first(func(other Machine) bool {
		return other.Name != m.Name && other.Secret.MachineID == m.pinValue()
	})
	switch {
	case m.cannotLead() != "":
		return m.cannotLead()
	case m.dead():
		return m.nodeTrouble()
	case m.pinValue() == "":
		return "it has no machine ID"
	case hasTwin:
		return "the plan secret of " + twin.Name + " has the same machine ID"
	default:
		return ""
	}
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
