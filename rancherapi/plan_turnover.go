package rancherapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/terminal"
)

const (
	pinLabel       = "rke.cattle.io/init-node-machine-id"
	machineIDLabel = "rke.cattle.io/machine-id"
)

// planTurnover says what replacing or deleting servers does to the machines that stay.
func (p *planner) planTurnover(live, desired Cluster) {
	leaving := func(pool MachinePool) int {
		if now, kept := desired.pool(pool.Name); kept && p.replaced[live.poolObject(pool.Name)] == "" {
			return max(pool.Size()-now.Size(), 0)
		}
		return pool.Size()
	}
	if !slices.ContainsFunc(live.Pools(), func(pool MachinePool) bool { return (pool.EtcdRole || pool.ControlPlaneRole) && leaving(pool) > 0 }) {
		return
	}
	pin := desired.Labels[pinLabel]
	var s initnode.Snapshot
	var going []string
	for _, pool := range append(slices.Clone(live.Pools()), MachinePool{}) { // the last stands for the custom machines
		machines, n := p.live.members(live, pool, pin), leaving(pool)
		for i, m := range machines {
			if s.Machines = append(s.Machines, m); i < n || n > 0 && n == pool.Size() {
				going = append(going, m.Name)
			}
		}
	}
	if p.live.Machines != nil {
		s.Pin = pin
	}
	t := initnode.PredictTurnover(s, going...)
	if pinned := cmp.Or(t.Pinned, "a Machine that was not read"); t.Pinned != "" || pin != s.Pin && t.Elections > 0 {
		p.risk(CodePinnedInitNode, live.object(),
			"The init node (the etcd node that the others join) is pinned to "+pinned+", and that Machine may be deleted. "+
				"Rancher would elect no other init node, and the deletion would hang.",
			fmt.Sprintf("Remove the pin first: kubectl label clusters.provisioning.cattle.io -n %s %s %s-",
				terminal.Command(live.Key().Namespace), terminal.Command(live.Name), pinLabel))
	}
	if restarts := p.turnoverRestarts(live, t); restarts != "" {
		p.warn(CodeRestartsOthers, live.object(), restarts, "Choose a time at which these restarts do no harm. "+
			"To see which machine is the init node: initnode status --cluster "+terminal.Command(live.Key().String()))
	}
}

// members returns a pool's machines, or without Machines those that it asks for. Cluster API
// chooses which go when a pool shrinks, so those whose going disturbs most come first.
func (s Snapshot) members(c Cluster, pool MachinePool, pin string) (members []initnode.Machine) {
	for _, m := range s.machines(c, pool.Name) {
		members = append(members, initnode.Machine{Name: m.Name, Labels: m.Labels, Deleting: m.DeletionTimestamp != nil})
	}
	for i := 0; s.Machines == nil && pool.Name != "" && i < pool.Size(); i++ {
		members = append(members, initnode.Machine{Name: fmt.Sprintf("%s-%s-%d", c.Name, pool.Name, i), Labels: map[string]string{
			etcdLabel: fmt.Sprint(pool.EtcdRole), controlPlaneLabel: fmt.Sprint(pool.ControlPlaneRole), workerLabel: fmt.Sprint(pool.WorkerRole)}})
	}
	order := func(m initnode.Machine) string {
		return fmt.Sprint(m.Deleting, pin == "" || m.Labels[machineIDLabel] != pin, m.Name)
	}
	slices.SortFunc(members, func(a, b initnode.Machine) int { return cmp.Compare(order(a), order(b)) })
	return members
}

func (p *planner) turnoverRestarts(c Cluster, t initnode.Turnover) string {
	upTo := func(n int) string {
		if n == 1 {
			return "once"
		}
		return fmt.Sprintf("up to %d times", n)
	}
	var sentences []string
	strategy, drained := c.rke().UpgradeStrategy, false
	if t.Elections > 0 {
		when := "If the init node (the etcd node that the others join) is among the machines that are deleted"
		if t.Certain {
			when = "The init node (the etcd node that the others join) is among the machines that are deleted. Each time that happens"
		}
		sentences = append(sentences, fmt.Sprintf("%s, Rancher elects another and restarts all etcd and control plane servers, "+
			"also those of other pools. That can happen %s.", when, upTo(t.Elections)))
		drained = strategy.ControlPlaneDrainOptions.Enabled
	}
	if len(t.Workers) > 0 {
		sentences = append(sentences, fmt.Sprintf("A worker restarts when the server that it is joined to is deleted: %s can restart, each %s.",
			count(len(t.Workers), "worker"), upTo(t.WorkerRestarts)))
		drained = drained || strategy.WorkerDrainOptions.Enabled
	}
	if drained && (p.live.before("2.12") || p.live.RancherVersion == "") {
		sentences = append(sentences, "Before Rancher 2.12, upgradeStrategy also drains the node for such a restart.")
	}
	return strings.Join(sentences, " ")
}
