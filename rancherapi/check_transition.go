package rancherapi

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// checkTransition judges what only a change to an existing cluster can get wrong.
func (p *planner) checkTransition(live, c Cluster) {
	object, old, now := c.object(), live.rke(), c.rke()
	immutable := func(what string, changed bool) {
		if changed {
			p.block(CodeImmutable, object, what+" cannot be changed on an existing cluster.",
				"Put the live value back, or make a new cluster.")
		}
	}
	if live.DeletionTimestamp != nil {
		p.block(CodeDeleting, object, "The cluster is being deleted.", "Wait until it is gone.")
	}
	immutable("Whether there is an rkeConfig", (live.Spec.RKEConfig == nil) != (c.Spec.RKEConfig == nil))
	if live.Spec.RKEConfig == nil || c.Spec.RKEConfig == nil {
		return
	}
	immutable("The distribution, RKE2 or K3s,", live.distribution() != c.distribution())
	// The variable may move into the field, with the same value.
	old.DataDirectories.SystemAgent = cmp.Or(old.DataDirectories.SystemAgent, live.agentVar(agentDirVar))
	now.DataDirectories.SystemAgent = cmp.Or(now.DataDirectories.SystemAgent, c.agentVar(agentDirVar))
	immutable("A data directory", old.DataDirectories != now.DataDirectories)
	for _, pool := range now.MachinePools {
		if was, had := live.pool(pool.Name); had && was.usesDriver() && was.MachineConfigRef.Kind != pool.MachineConfigRef.Kind {
			p.block(CodeImmutable, c.poolObject(pool.Name), "A pool keeps the fields of its first driver, so it cannot move to another.",
				"Give the pool a new name.")
		}
	}
	p.checkVersionChange(live, c)
	if !p.live.mayHaveMachines(live) {
		return
	}
	if now.Etcd.DisableSnapshots && !old.Etcd.DisableSnapshots {
		p.risk(CodeEndangersEtcd, object, "Scheduled etcd snapshots would stop.", "Accept this if etcd is backed up another way.")
	}
	for key, standard := range map[string]string{
		"cni": "calico", "flannel-backend": "vxlan", "cluster-cidr": "10.42.0.0/16", "service-cidr": "10.43.0.0/16",
	} {
		value := func(r RKEConfig) string {
			return strings.TrimPrefix(cmp.Or(strings.Join(texts(r.MachineGlobalConfig[key]), ","), standard), "multus,")
		}
		if value(old) != value(now) {
			p.risk(CodeChangesNetwork, object, fmt.Sprintf("%s would go from %s to %s, which breaks a running cluster's network.", key,
				value(old), value(now)),
				"Put the live value back, or make a new cluster.")
		}
	}
}

func (p *planner) checkVersionChange(live, c Cluster) {
	from, fromErr := version.ParseSemantic(live.Spec.KubernetesVersion)
	to, toErr := version.ParseSemantic(c.Spec.KubernetesVersion)
	switch {
	case fromErr != nil || toErr != nil:
	case to.LessThan(from):
		p.risk(CodeVersionJump, c.object(), fmt.Sprintf("v%s to v%s is a downgrade.", from, to),
			"Restore an etcd snapshot together with its Kubernetes version instead.")
	case to.Major() > from.Major() || to.Minor() > from.Minor()+1:
		p.risk(CodeVersionJump, c.object(), fmt.Sprintf("v%s to v%s skips a minor version.", from, to),
			fmt.Sprintf("Upgrade to %d.%d first.", from.Major(), from.Minor()+1))
	}
}
