package initnode

import (
	"cmp"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// The checks, as a plan names them.
const (
	checkElection   = "init node and pin"
	checkHealth     = "server health"
	checkProbes     = "probes"
	checkPause      = "pause"
	checkOperations = "snapshots, restores and rotations"
	checkQuorum     = "etcd quorum"
	checkDrains     = "drains"
)

// coverage says which of the checks that every planner makes had their input.
func (s Snapshot) coverage(r rancher) finding.Coverage {
	var c finding.Coverage
	c.Check(checkElection, checkHealth, checkProbes, checkPause, checkOperations)
	if s.PauseUnknown {
		c.Skip(checkPause, cmp.Or(s.PauseError, "the dump has no Cluster of cluster.x-k8s.io; save all that is needed with: "+saveCommand))
	}
	if s.any(func(m Machine) bool { return m.server() && m.Secret.MetadataOnly }) {
		c.Skip(checkProbes, "only the plan secrets' metadata was read; --cluster on the live management cluster reads their probes, and so does --apply")
	}
	if s.any(Machine.lacksSecret) {
		for _, check := range []string{checkElection, checkHealth, checkProbes} {
			c.Skip(check, "a running machine's plan secret was not found")
		}
	}
	if !s.ControlPlane.Found {
		for _, check := range []string{checkElection, checkPause, checkOperations} {
			c.Skip(check, "the RKEControlPlane was not found")
		}
	}
	if r.mayRunOperations() {
		c.Skip("operation.cattle.io resources", "from "+runsOperations+
			" on, Rancher can run snapshots, restores and rotations through them, and they are not read; make sure that none is running")
	}
	return c
}

// refused is the plan of a planner that did not get as far as a rollout.
func (s Snapshot) refused(r rancher, findings []daytwo.Finding, allow []daytwo.Allowance) daytwo.Plan {
	c := s.coverage(r)
	for _, check := range []string{checkQuorum, checkDrains} {
		c.Skip(check, "it is not known which machines would restart until the findings are mended")
	}
	return c.Plan(findings, nil, allow)
}

// planned is the plan of a planner that has judged these restarts.
func (s Snapshot) planned(r rancher, restarts []Machine, findings []daytwo.Finding, operations []Operation,
	allow []daytwo.Allowance,
) daytwo.Plan {
	c := s.coverage(r)
	if len(operations) > 0 {
		c.Check(checkQuorum, checkDrains)
	}
	if r.version == nil && s.mayDrain(restarts) {
		c.Skip(checkDrains, "--rancher-version was not given, so the plan assumes that restarts drain")
	}
	return c.Plan(findings, stepsOf(operations), allow)
}
