package rancherapi

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// Wave is a part of a rollout. It starts when the clusters before it are healthy on their new specs.
type Wave struct {
	// Clusters are disturbed together, and are given as "NAMESPACE/NAME".
	Clusters []string `json:"clusters"`
	// Objects are those whose steps wait for the wave.
	Objects []string `json:"objects"`
}

const (
	orderLabel = "daytwo.io/rollout-order"
	// defaultOrder leaves room on both sides: a label's value cannot be negative.
	defaultOrder = 50
)

// member is a cluster that the plan declares or reaches.
type member struct {
	ClusterSummary
	object string
	// objects are those of its steps. A machine config can be in several members.
	objects []string
	order   int
	// queued says that it runs, and that a write of the plan disturbs it.
	running, queued bool
	// paused says that a change may not reach all its machines, so that its health proves little.
	paused bool
}

// addMember takes the steps that Rancher's work on the cluster's pools adds to the writes.
func (p *planner) addMember(desired Cluster, following []daytwo.Step) {
	live, exists := p.clusters[desired.object()]
	m := &member{ClusterSummary: ClusterSummary{Cluster: desired.Key().String(), Disruption: daytwo.NoDisruption},
		object: desired.object(), order: defaultOrder, running: live.Status.Ready && live.DeletionTimestamp == nil}
	if text, set := desired.Labels[orderLabel]; set {
		var err error
		if m.order, err = strconv.Atoi(text); err != nil {
			p.block(CodeInvalidValue, m.object, fmt.Sprintf("The label %s is %q, so the cluster's place in the rollout is unclear.", orderLabel, text), `Write a whole number in quotes, such as "10".`)
		}
	}
	objects := []string{m.object}
	for _, pool := range slices.Concat(live.Pools(), desired.Pools()) {
		was, _ := live.pool(pool.Name)
		now, _ := desired.pool(pool.Name)
		objects, m.paused = append(objects, desired.configObject(pool)), m.paused || now.Paused
		// Resuming a pool carries out what was changed during the pause.
		m.queued = m.queued || was.Paused && !now.Paused && was.Size() > 0
	}
	steps := slices.Clone(following)
	for _, object := range slices.Compact(slices.Sorted(slices.Values(objects))) {
		if write, planned := p.writes[object]; planned {
			steps, m.Changes = append(steps, write.Step), m.Changes+len(write.changes)
			// No node restarts for these, but they redeploy the CNI, the ingress or the cloud controller.
			m.queued = m.queued || slices.ContainsFunc(write.changes, func(c Change) bool { return c.Impact == RewritesManifests })
		}
	}
	for _, step := range steps {
		m.Action = ActionUpdate
		if finding.Exceeds(step.Disruption, m.Disruption) {
			m.Disruption = step.Disruption
		}
		if step.Action != ActionRestartEtcd { // which comes at a time of Rancher's choosing
			m.objects, m.queued = append(m.objects, step.Object), m.queued || step.Disruption != daytwo.NoDisruption
		}
	}
	if m.queued = m.queued && m.running; !exists {
		m.Action = ActionCreate
	} else if m.running {
		m.WaitsFor = p.live.state(live).WaitsFor
		excused := slices.ContainsFunc(p.plan.Options.Allow, func(a daytwo.Allowance) bool {
			return (len(m.WaitsFor) > 0 || a.Object != "") && finding.Allows(a, finding.Risk(CodeUnhealthy, m.object, "", ""))
		})
		// An allowance without a name is for what was unhealthy at the review, not for what the rollout then breaks.
		m.Watched = !excused || p.watched[m.Cluster]
	}
	p.members = append(p.members, m)
}

// planSnapshot puts a snapshot before the write that changes a running cluster's version.
func (p *planner) planSnapshot(live, c Cluster) {
	if p.plan.Options.SnapshotFirst && live.Status.Ready && live.Spec.RKEConfig != nil && live.Spec.KubernetesVersion != c.Spec.KubernetesVersion {
		p.step(Target{Action: ActionSnapshot, Object: c.object(), UID: string(live.UID)}, daytwo.NoDisruption,
			"save etcd before the change to "+c.Spec.KubernetesVersion+", and wait for that")
	}
}

// planRollout puts the disturbed clusters in waves. Those that an approved plan has in a wave stay in it.
func (p *planner) planRollout(approved []Wave) {
	running := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !m.running })
	queue := slices.DeleteFunc(slices.Clone(running), func(m *member) bool { return !m.queued })
	// One disturbed cluster among others may be what is left of a rollout that has stopped.
	if p.plan.Options.AllAtOnce || len(running) < 2 {
		queue = nil
	}
	slices.SortStableFunc(queue, func(a, b *member) int { return cmp.Compare(a.order, b.order) })
	waveOf := map[string]int{}
	for i, members := range p.waves(p.inseparable(queue), approved) {
		var wave Wave
		for _, m := range members {
			m.Wave, wave.Clusters, wave.Objects = i+1, append(wave.Clusters, m.Cluster), append(wave.Objects, m.objects...)
		}
		wave.Objects = slices.Compact(slices.Sorted(slices.Values(wave.Objects)))
		for _, object := range wave.Objects {
			waveOf[object] = i + 1
		}
		p.plan.Waves = append(p.plan.Waves, wave)
	}
	turn := func(action daytwo.Action, object string) int {
		if action == ActionDelete {
			return math.MaxInt
		}
		return waveOf[object]
	}
	slices.SortStableFunc(p.plan.Steps, func(a, b daytwo.Step) int { return cmp.Compare(turn(a.Action, a.Object), turn(b.Action, b.Object)) })
	slices.SortStableFunc(p.plan.Targets, func(a, b Target) int { return cmp.Compare(turn(a.Action, a.Object), turn(b.Action, b.Object)) })
	for _, m := range running {
		if !p.plan.Options.AllAtOnce && len(running)+len(p.pruned) > 1 && len(m.WaitsFor) > 0 {
			p.reportHealth(m, len(queue)+len(p.pruned) > 0)
		}
	}
}

// inseparable groups the clusters that one write to a shared machine config reaches. A group
// has the place of its last member, so that no cluster goes before its turn.
func (p *planner) inseparable(queue []*member) (groups [][]*member) {
	sharing, placed := map[string][]*member{}, map[*member]bool{}
	for _, m := range queue {
		for _, object := range m.objects {
			sharing[object] = append(sharing[object], m)
		}
	}
	for _, last := range slices.Backward(queue) {
		var group []*member
		for next := []*member{last}; len(next) > 0; next = next[1:] {
			if m := next[0]; !placed[m] {
				placed[m], group = true, append(group, m)
				for _, object := range m.objects {
					next = append(next, sharing[object]...)
				}
			}
		}
		if len(group) > 0 {
			groups = append(groups, group)
		}
	}
	for object, members := range sharing {
		if members = slices.Compact(members); len(members) > 1 {
			p.warn(CodeSharedChange, object, count(len(members), "running cluster")+" use this machine config, so they will all change at the same time.",
				"To roll them out one by one, give each cluster machine configs of its own.")
		}
	}
	slices.Reverse(groups)
	return groups
}

// waves starts with one cluster at a time, until one has gone whose health shows that the change works.
func (p *planner) waves(groups [][]*member, approved []Wave) [][]*member {
	waves, approvedIn := make([][]*member, len(approved)), map[string]int{}
	for i, wave := range approved {
		for _, cluster := range wave.Clusters {
			approvedIn[cluster] = i + 1
		}
	}
	room, order, proven := 0, 0, false
	for _, group := range groups {
		turn := 0
		for _, m := range group {
			turn = max(turn, approvedIn[m.Cluster])
		}
		if turn > 0 {
			waves[turn-1] = append(waves[turn-1], group...)
			continue
		}
		if len(group) > room || group[0].order != order {
			if waves, room, order = append(waves, nil), 1, group[0].order; proven {
				room = p.plan.Options.Concurrency
			}
		}
		waves[len(waves)-1], room = append(waves[len(waves)-1], group...), room-len(group)
		proven = proven || slices.ContainsFunc(group, func(m *member) bool { return m.Watched && !m.paused })
	}
	return slices.DeleteFunc(waves, func(wave []*member) bool { return len(wave) == 0 })
}

// reportHealth does not block, since the same command must resume a rollout whose last wave is still at work.
func (p *planner) reportHealth(m *member, disturbs bool) {
	follows := "This plan disturbs no cluster, so it can be applied. The next rollout will wait for this cluster."
	switch {
	case !m.Watched:
		follows = "The rollout will not wait for it."
	case m.queued:
		follows = "It keeps its turn. Unless it is healthy after its change, the rollout will stop there."
	case disturbs:
		follows = "An earlier apply may be the cause, so no other cluster will be disturbed or deleted until this one is healthy."
	case len(p.plan.Steps) == 0:
		follows = "An earlier apply may be the cause, so --apply will wait until the cluster is healthy."
	}
	f := finding.Warning(CodeUnhealthy, m.object, notHealthy(m.WaitsFor)+" "+follows,
		"Repair the cluster, or revert its last change. To go on without it, add: --allow "+string(CodeUnhealthy)+"="+terminal.Command(m.Cluster))
	f.Risk, f.Accepted = !m.Watched, !m.Watched
	p.findings = append(p.findings, f)
}
