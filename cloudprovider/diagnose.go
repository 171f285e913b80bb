package cloudprovider

import (
	"slices"

	"github.com/daytwo/daytwo/internal/input"
)

// Diagnose judges a running cluster. It does what [Check] does for the settings
// that each node was last started with, and finds missing CSI drivers, volumes
// that no node can take, uninitialised nodes and wrong providerIDs.
func Diagnose(s Snapshot, o CheckOptions) (Diagnosis, error) {
	if o.Version != "" {
		return Diagnosis{}, input.Errorf("a version can be given only for configuration files or manifests; a cluster's Nodes report their own")
	}
	c, err := observedCluster(s, o.Cloud)
	if err != nil {
		return Diagnosis{}, err
	}
	path, err := c.upgradePath(o.UpgradeTo)
	if err != nil {
		return Diagnosis{}, err
	}
	findings := slices.Concat(c.judgeInputs(), c.judgeUnseenProvider(path), c.judgeUnread(len(path) > 0), c.judgeController(), c.judgeProviderIDs())
	findings = slices.Concat(findings, c.judgeDriverPods(), c.seen.judgeClassZones(), c.seen.judgeImages())
	return c.diagnosis(findings, c.coverage(path), path, o), nil
}
