package rancherapi

import (
	"cmp"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// ReadErrors holds, for each part of a [Snapshot] that could not be read, the error.
// A change whose checks need that part blocks.
type ReadErrors struct {
	// Clusters is why the one cluster that was asked for is out of the user's sight.
	Clusters string `json:"clusters,omitempty"`
	// MachineConfigs is why the user sees no config of a kind, nor whether its driver is on.
	MachineConfigs string `json:"machineConfigs,omitempty"`
	RancherVersion string `json:"rancherVersion,omitempty"`
	Credentials    string `json:"credentials,omitempty"`
	Machines       string `json:"machines,omitempty"`
	Releases       string `json:"releases,omitempty"`
	ControlPlanes  string `json:"controlPlanes,omitempty"`
	EtcdSnapshots  string `json:"etcdSnapshots,omitempty"`

	Secrets              string `json:"secrets,omitempty"`
	ConfigMaps           string `json:"configMaps,omitempty"`
	PodSecurityTemplates string `json:"podSecurityTemplates,omitempty"`
}

// The checks, as plans name them.
const (
	checkedDeclaration = "names and values"
	checkedLive        = "what changes on the server"
	checkedConfigs     = "machine configs"
	checkedCredentials = "cloud credentials"
	checkedRelease     = "Kubernetes version and config keys"
	checkedServer      = "what this Rancher version supports"
	checkedCloud       = "cloud provider settings"
	checkedEtcd        = "etcd quorum and member health"
	checkedMachines    = "the cluster's machines"
	checkedRunning     = "operations under way"
	checkedRecord      = "earlier requests with this ID"
	checkedSnapshot    = "the etcd snapshot"
)

// report is what a planner has found, and what it has looked at.
type report struct {
	findings
	coverage finding.Coverage
}

// cover notes a check as made or, if its input is missing, why not.
func (r *report) cover(what string, made bool, why ...string) {
	if made {
		r.coverage.Check(what)
	} else {
		r.coverage.Skip(what, cmp.Or(why...))
	}
}

// blind blocks a change because a check of it failed to read its input.
func (r *report) blind(object, what, readError string) {
	r.risk(CodeInputUnknown, object, "A read from Rancher failed, so a check that could block this change was not made ("+what+"): "+readError+".",
		"Try again, or ask for the right to read that. Otherwise make the check yourself in Rancher's UI.")
}

// whyNoMachines is empty unless a server was asked for them in vain.
func (s Snapshot) whyNoMachines() string {
	if s.Machines == nil && s.Restricted {
		return cmp.Or(s.Unread.Machines, "this user may not list Machines")
	}
	return s.Unread.Machines
}

const supplyMachines = "no Machines were given; add the output of: kubectl get machines.cluster.x-k8s.io -n fleet-default -o yaml"

func supplyReleases(c Cluster) string {
	return "Rancher's list of releases was not given; add its reply to /v1-" + c.distribution() + "-release/releases"
}

// strictestServers holds, for each check that goes by Rancher's version, one that fails it.
var strictestServers = []string{"2.6.0", "2.7.2", "2.11.3"}

// checkUnreadVersion blocks what some version of Rancher would block.
func (p *planner) checkUnreadVersion(d Declaration) error {
	s := p.live
	s.Unread.RancherVersion = ""
	for _, s.RancherVersion = range strictestServers {
		other, err := newPlanner(s, d, ApplyOptions{})
		if err != nil {
			return err
		}
		for _, f := range other.findings {
			if f.Severity == daytwo.Blocker && !slices.Contains(p.findings, f) {
				p.blind(f.Object, checkedServer, p.live.Unread.RancherVersion)
			}
		}
	}
	return nil
}
