package rancherapi

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo/internal/terminal"
)

// checkTransition judges what only a change to an existing cluster can get wrong.
func (p *planner) checkTransition(before, after outcome) {
	live, c := before.Cluster, after.Cluster
	object, old, now := c.object(), live.rke(), c.rke()
	immutable := func(what string, changed bool) {
		if changed {
			p.block(CodeImmutable, object, what+" cannot be changed on an existing cluster.",
				"Declare the value that the cluster has now, or create a new cluster.")
		}
	}
	if live.DeletionTimestamp != nil {
		p.block(CodeDeleting, object, "The cluster is being deleted, so it cannot be changed.", "Wait until it is gone. Applying again then creates a new one.")
	}
	immutable("Whether there is a spec.rkeConfig", (live.Spec.RKEConfig == nil) != (c.Spec.RKEConfig == nil))
	if live.Spec.RKEConfig == nil || c.Spec.RKEConfig == nil {
		return
	}
	immutable("The distribution, RKE2 or K3s,", live.distribution() != c.distribution())
	// The variable may move into the field, with the same value.
	old.DataDirectories.SystemAgent = cmp.Or(old.DataDirectories.SystemAgent, live.agentVar(agentDirVar))
	now.DataDirectories.SystemAgent = cmp.Or(now.DataDirectories.SystemAgent, c.agentVar(agentDirVar))
	immutable("rkeConfig.dataDirectories", old.DataDirectories != now.DataDirectories)
	for _, pool := range now.MachinePools {
		if was, had := live.pool(pool.Name); had && was.usesDriver() && was.MachineConfigRef.Kind != pool.MachineConfigRef.Kind {
			p.block(CodeImmutable, c.poolObject(pool.Name),
				"machineConfigRef.kind changes, but a pool keeps the fields of its first node driver and cannot move to another.",
				"Give the pool a new name, which replaces its machines.")
		}
	}
	p.checkVersionChange(live, c)
	if !p.live.mayHaveMachines(live) || live.distribution() != c.distribution() {
		return
	}
	if now.Etcd.DisableSnapshots && !old.Etcd.DisableSnapshots {
		p.risk(CodeEndangersEtcd, object, "etcd.disableSnapshots would stop the scheduled etcd snapshots.",
			"Remove it, unless etcd is backed up another way.")
	}
	p.checkNetworkChange(before, after)
	p.checkCloudStep(before, after)
	p.checkUpgrade(after, live)
}

// networkSettings are what a running cluster cannot change, with their defaults and the flag that overrides each.
var networkSettings = []struct{ key, standard, distribution, argKey, flag string }{
	{key: "cni", standard: "canal", distribution: "rke2"},
	{key: "flannel-backend", standard: "vxlan", distribution: "k3s"},
	{key: "cluster-cidr", standard: "10.42.0.0/16", argKey: "kube-controller-manager-arg", flag: "cluster-cidr"},
	{key: "service-cidr", standard: "10.43.0.0/16", argKey: apiServerArgs, flag: "service-cluster-ip-range"},
	{key: "cluster-dns"},
	{key: "cluster-domain", standard: "cluster.local"},
}

// network returns the values that a server runs with.
func (k machineKind) network(distribution string) map[string]string {
	values := map[string]string{}
	for _, s := range networkSettings {
		if cmp.Or(s.distribution, distribution) == distribution {
			values[s.key] = strings.TrimPrefix(cmp.Or(k.flag(s.argKey, s.flag), k.text(s.key), s.standard), "multus,")
		}
	}
	// The default is the tenth address of each service range.
	var addresses []string
	for text := range strings.SplitSeq(values["service-cidr"], ",") {
		if services, err := netip.ParsePrefix(text); err == nil {
			address := services.Masked().Addr()
			for range 10 {
				address = address.Next()
			}
			addresses = append(addresses, address.String())
		}
	}
	values["cluster-dns"] = cmp.Or(values["cluster-dns"], strings.Join(addresses, ","))
	return values
}

// checkNetworkChange holds each server against what it had, and a new one against those that run.
func (p *planner) checkNetworkChange(before, after outcome) {
	running, _ := find(before.kinds, func(k machineKind) bool { return k.ControlPlane })
	for _, now := range after.kinds {
		was, existed := before.kind(now.Name)
		if !existed || !was.ControlPlane {
			was = running
		}
		if !now.ControlPlane || !was.ControlPlane {
			continue
		}
		from, to := was.network(before.distribution()), now.network(before.distribution())
		if from["service-cidr"] != to["service-cidr"] {
			delete(to, "cluster-dns") // which follows from it
		}
		for key, value := range to {
			if value != from[key] {
				p.risk(CodeChangesNetwork, after.object(),
					fmt.Sprintf("%s would go from %s to %s, which breaks a running cluster's network.", key, from[key], value),
					"Declare the value that the cluster has now, or create a new cluster.")
			}
		}
	}
}

// checkUpgrade follows Rancher's manual, which asks for a snapshot first, and Kubernetes'
// version skew policy, which asks for a drain before a kubelet changes its minor version.
func (p *planner) checkUpgrade(after outcome, live Cluster) {
	from, fromErr := version.ParseSemantic(live.Spec.KubernetesVersion)
	to, toErr := version.ParseSemantic(after.Spec.KubernetesVersion)
	if fromErr != nil || toErr != nil || to.Minor() <= from.Minor() {
		return
	}
	if live.rke().Etcd.DisableSnapshots && !p.plan.Options.SnapshotFirst {
		p.warn(CodeUpgradeUnprotected, live.object(), "Scheduled etcd snapshots are off, and a snapshot is the only way back from a failed upgrade.",
			"Take one first: rancherapi snapshot --cluster "+terminal.Command(live.Key().String())+" --id before-"+to.String()+" --apply --wait")
	}
	if undrained := after.undrained(); len(undrained) > 0 && p.live.machineCount(live) != 1 {
		p.warn(CodeUpgradeUnprotected, live.object(),
			"Nodes would be upgraded without a drain. Kubernetes does not support a new minor version of the kubelet under running pods.",
			drainFix(undrained))
	}
}

func (p *planner) checkVersionChange(live, c Cluster) {
	from, fromErr := version.ParseSemantic(live.Spec.KubernetesVersion)
	to, toErr := version.ParseSemantic(c.Spec.KubernetesVersion)
	switch {
	case fromErr != nil || toErr != nil:
	case to.LessThan(from):
		p.risk(CodeVersionJump, c.object(), fmt.Sprintf("v%s to v%s is a downgrade, which Kubernetes does not support.", from, to),
			"Restore an etcd snapshot together with its Kubernetes version instead: rancherapi restore --cluster "+terminal.Command(c.Key().String())+
				" --id ANY-UNUSED-NAME --snapshot NAME --restore-config kubernetesVersion")
	case to.Major() > from.Major() || to.Minor() > from.Minor()+1:
		p.risk(CodeVersionJump, c.object(), fmt.Sprintf("v%s to v%s skips a minor version, which Kubernetes does not support.", from, to),
			fmt.Sprintf("Upgrade to %d.%d first.", from.Major(), from.Minor()+1))
	}
}
