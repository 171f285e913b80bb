package rancherapi

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/terminal"
)

// replace notes that a live pool's machines are replaced, and returns how many.
// Only a replacement that is certain is waited for.
func (p *planner) replace(c Cluster, pool MachinePool, reason string, certain bool) int {
	if pool.Size() == 0 {
		return 0
	}
	object := c.poolObject(pool.Name)
	p.replaced[object] = cmp.Or(p.replaced[object], reason)
	if certain && !pool.Paused {
		for _, m := range p.live.machines(c, pool.Name) {
			p.doomed = append(p.doomed, m.Namespace+"/"+m.Name)
		}
	}
	return pool.Size()
}

const undrained = "without draining"

// planMachines adds what Rancher will do to the machines of a live cluster.
func (p *planner) planMachines(live, desired Cluster) {
	for _, old := range live.Pools() {
		object := live.poolObject(old.Name)
		now, kept := desired.pool(old.Name)
		size, reason := now.Size(), "the pool shrinks"
		if !kept {
			size, reason = 0, "the pool is removed or renamed"
		}
		// The live setting decides: a config is acted on before the cluster is written.
		drain := undrained
		if old.DrainBeforeDelete {
			drain = "draining each"
		}
		steps := len(p.plan.Steps)
		step := func(action daytwo.Action, machines int) {
			p.step(Target{Action: action, Object: object, UID: string(live.UID), Undrained: !old.DrainBeforeDelete},
				daytwo.Replacement, count(machines, "machine")+", "+drain)
		}
		if why := p.replaced[object]; why != "" {
			p.risk(CodeReplacesMachines, object, fmt.Sprintf("Rancher would replace %s, because %s.", count(old.Size(), "machine"), why),
				"To choose the pace yourself, add a new pool instead and shrink this one step by step.")
			step(ActionReplaceMachines, old.Size())
		}
		if lost := old.Size() - size; lost > 0 {
			p.risk(CodeDeletesMachines, object, fmt.Sprintf("Rancher would delete %s, because %s.", count(lost, "machine"), reason),
				"If you did not mean that, restore the pool's name and quantity.")
			step(ActionDeleteMachines, lost)
		}
		if now.Paused && (len(p.plan.Steps) > steps || size > old.Size()) {
			p.warn(CodePaused, object, "The pool has paused: true, so Rancher may not change its machines until it is resumed.",
				"Set paused: false when you are ready.")
		}
		if old.Paused && kept && !now.Paused && old.Size() > 0 {
			p.warn(CodePaused, object, "Resuming the pool carries out whatever was changed during the pause, replacements too.",
				"Check first whether its machine config was changed during the pause.")
		}
	}
	if p.touchesEtcd(live, desired) {
		why := p.live.whyNoMachines()
		if p.cover(checkedEtcd, p.live.Machines != nil, why, supplyMachines); why != "" {
			p.blind(live.object(), checkedEtcd, why)
		} else if p.live.Machines == nil {
			p.warn(CodeInputUnknown, live.object(),
				"The Machines were not read, so the plan assumes that etcd has exactly the members that its pools ask for, all healthy.",
				"Check their health, or give --live the output of: kubectl get machines.cluster.x-k8s.io -A -o yaml")
		}
	}
	if danger := p.etcdDanger(live, desired); danger != "" {
		p.risk(CodeEndangersEtcd, live.object(), danger,
			"Add etcd members before removing any, and change one at a time. Take a snapshot first: rancherapi snapshot --cluster "+
				terminal.Command(live.Key().String())+" --id ANY-UNUSED-NAME --apply --wait")
	}
}

func (p *planner) touchesEtcd(live, desired Cluster) bool {
	return slices.ContainsFunc(live.Pools(), func(old MachinePool) bool {
		now, _ := desired.pool(old.Name)
		return old.EtcdRole && (!now.EtcdRole || now.Size() < old.Size() || p.replaced[live.poolObject(old.Name)] != "")
	})
}

// etcdDanger says how the change puts etcd at risk, if it does.
func (p *planner) etcdDanger(live, desired Cluster) string {
	custom := p.live.customMachines(live, etcdLabel)
	before, after := custom+roleCount(live, etcdLabel), custom+roleCount(desired, etcdLabel)
	staying, rolling, down := custom, 0, 0
	for _, old := range live.Pools() {
		now, _ := desired.pool(old.Name)
		if old.EtcdRole && now.EtcdRole {
			staying += min(old.Size(), now.Size())
		}
		if old.EtcdRole && p.replaced[live.poolObject(old.Name)] != "" {
			rolling++
			down += max(old.unavailable(), now.unavailable())
		}
	}
	quorum := before/2 + 1
	sick, anySick := find(p.live.Machines, func(m Machine) bool {
		return m.Labels[clusterLabel] == live.Name && m.Namespace == live.Namespace && m.Labels[etcdLabel] == "true" && !m.healthy()
	})
	switch {
	case before == 0 || !p.touchesEtcd(live, desired):
		return ""
	case staying == 0:
		return "Every etcd member would go at once. The cluster would have to be restored from a snapshot."
	case staying < quorum:
		return fmt.Sprintf("Only %d of %d etcd members would stay, and a quorum is %d.", staying, before, quorum)
	case after < before && after < 3:
		return fmt.Sprintf("With %s, etcd would survive no failure.", count(after, "member"))
	case staying-down < quorum:
		return fmt.Sprintf("The rollout may take %d of %d etcd members down at once, and a quorum is %d.", down, before, quorum)
	case anySick && live.Status.Ready:
		return fmt.Sprintf("The etcd member %s is not healthy, so taking another away may cost the quorum.", sick.Name)
	case rolling > 1:
		return fmt.Sprintf("%d etcd pools would be replaced at the same time.", rolling)
	case rolling == 1 && before < 3:
		return fmt.Sprintf("With %s, etcd survives no failure while it is replaced.", count(before, "member"))
	}
	return ""
}

// unavailable returns how many machines a rollout may remove before their
// successors are up, by the rules of a MachineDeployment.
func (p MachinePool) unavailable() int {
	scaled := func(value *intstr.IntOrString, standard int32, roundUp bool) int {
		n, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(value, new(intstr.FromInt32(standard))), p.Size(), roundUp)
		return n
	}
	if n := scaled(p.RollingUpdate.MaxUnavailable, 0, false); n > 0 || scaled(p.RollingUpdate.MaxSurge, 1, true) > 0 {
		return min(n, p.Size())
	}
	return 1
}

func roleCount(c Cluster, label string) (n int) {
	for _, pool := range c.Pools() {
		if label == etcdLabel && pool.EtcdRole || label == controlPlaneLabel && pool.ControlPlaneRole ||
			label == workerLabel && pool.WorkerRole {
			n += pool.Size()
		}
	}
	return n
}

func (s Snapshot) customMachines(c Cluster, label string) int {
	return len(slices.DeleteFunc(s.machines(c, ""),
		func(m Machine) bool { return m.Labels[label] != "true" || m.DeletionTimestamp != nil }))
}

func (s Snapshot) machineCount(c Cluster) int {
	n := len(s.machines(c, ""))
	for _, pool := range c.Pools() {
		n += max(pool.Size(), len(s.machines(c, pool.Name)))
	}
	return n
}

// mayHaveMachines is false only for a cluster that is known to be empty.
func (s Snapshot) mayHaveMachines(c Cluster) bool {
	condition := c.Status.Conditions.Get
	waiting := condition("Updated").Message == "waiting for at least one control plane, etcd, and worker node to be registered"
	// In its first seconds a cluster has no control plane for nodes to join.
	young := condition("Created").Status != "" && condition("Ready").Status+condition("Provisioned").Status == ""
	return s.machineCount(c) > 0 || c.Status.Ready || s.Unread.Machines != "" || s.Machines == nil && !waiting && !young
}
