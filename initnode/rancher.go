package initnode

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// What differs between Rancher's releases. Paths are in rancher/rancher.
const (
	oldestRancher = "2.7"
	newestRancher = "2.15"
	// From here a change of server alone restarts a node without draining it
	// (pkg/capr/planner/filter.go). 2.12.0 to 2.12.2 mean to, but hash the
	// unfiltered config.
	rejoinsWithoutDrain = "2.12.3"
	// From here Cluster API serves v1beta2 (go.mod).
	servesV1beta2 = "2.14.0"
	// From here snapshots, restores and rotations can be operation.cattle.io resources.
	runsOperations = "2.15"
)

// rancher is the version to plan for.
type rancher struct {
	// version is nil if it is unknown, and a lower bound if it is inferred.
	version  *version.Version
	inferred bool
}

// prepare checks the inputs that every planner has.
func prepare(s Snapshot, rancherVersion string) (Snapshot, rancher, error) {
	s, err := s.checked()
	if err != nil {
		return s, rancher{}, err
	}
	if rancherVersion == "" {
		if s.CAPIVersion == "v1beta2" {
			return s, rancher{version: version.MustParseGeneric(servesV1beta2), inferred: true}, nil
		}
		return s, rancher{}, nil
	}
	v, err := version.ParseGeneric(strings.ToLower(rancherVersion))
	if err != nil || v.LessThan(version.MustParseGeneric(oldestRancher)) {
		return s, rancher{}, input.Errorf("Rancher version %q: write it like v2.12.3; the oldest that is supported is %s",
			rancherVersion, oldestRancher)
	}
	return s, rancher{version: v}, nil
}

// drain says what happens around a machine's restart. An unknown version is
// taken to drain.
func (r rancher) drain(s Snapshot, m Machine) Drain {
	if m.Node.Name == "" || r.version != nil && r.version.AtLeast(version.MustParseGeneric(rejoinsWithoutDrain)) {
		return Drain{}
	}
	drain := s.ControlPlane.WorkerDrain
	if m.server() {
		drain = s.ControlPlane.ServerDrain
	}
	drain.Enabled = drain.Enabled && len(s.Machines) > 1
	return drain
}

// mayDrain reports whether Rancher's version decides what happens around the restarts.
func (s Snapshot) mayDrain(restarts []Machine) bool {
	return slices.ContainsFunc(restarts, func(m Machine) bool { return rancher{}.drain(s, m) != Drain{} })
}

func (r rancher) mayRunOperations() bool {
	return r.inferred || r.version != nil && r.version.AtLeast(version.MustParseGeneric(runsOperations))
}

// findings speaks of an unknown or inferred version only where it matters.
func (r rancher) findings(s Snapshot, restarts []Machine) []daytwo.Finding {
	matters := s.mayDrain(restarts)
	switch {
	case r.version == nil && matters:
		return one(finding.Warning(CodeInputUnknown, s.object(),
			"Rancher's version is unknown, so the plan assumes one before "+rejoinsWithoutDrain+", which drains each Node before it restarts.",
			"Give the version with --rancher-version."))
	case r.inferred && matters:
		return one(info(CodeInferred, s.object(),
			"Cluster API v1beta2 implies Rancher "+servesV1beta2+" or later, which does not drain a Node when only the server that it joins changes."))
	case r.version != nil && version.MajorMinor(r.version.Major(), r.version.Minor()).
		GreaterThan(version.MustParseGeneric(newestRancher)):
		return one(finding.Warning(CodeNewerVersion, s.object(),
			"Rancher "+r.version.String()+" is newer than "+newestRancher+", the newest that daytwo knows, and may elect or restart differently.",
			"Update daytwo, or try the plan on a cluster that can be spared."))
	default:
		return nil
	}
}
