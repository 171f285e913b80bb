package nodeprops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/internal/codec"
)

const (
	// recordLife is how long a record outlives its Node.
	recordLife = 30 * 24 * time.Hour
	// roomForGone is the share of the ConfigMap that the records of former Nodes may fill.
	roomForGone = corev1.MaxSecretSize / 2
)

// expireRecords dates the ConfigMap's records of Nodes that are gone, and drops the old ones.
// Those on Machines go with their Machine.
func (p *planner) expireRecords() {
	if p.snapshot.Records == nil || p.options.Now.IsZero() || len(p.snapshot.Unread) > 0 {
		return
	}
	stored, now := maps.Clone(p.snapshot.Records.Data), p.options.Now.UTC().Truncate(time.Second)
	for _, r := range p.plan.Records {
		if r.Machine == "" {
			delete(stored, r.Node)
		}
	}
	write := func(name, value string) {
		if value != stored[name] {
			p.plan.Records = append(p.plan.Records, Record{Node: name, Value: value, Was: new(stored[name])})
		}
	}
	var gone []memory
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		noted, err := codec.Decode[memory](stored[name])
		i, exists := slices.BinarySearchFunc(p.nodes, name, func(n *corev1.Node, name string) int { return cmp.Compare(n.Name, name) })
		switch {
		case err != nil || noted.Node != name:
		case !exists || noted.replacedBy(identityOf(p.nodes[i])):
			noted.GoneSince = cmp.Or(noted.GoneSince, now)
			gone = append(gone, noted)
		case !noted.GoneSince.IsZero() && !slices.ContainsFunc(p.plan.Records, func(r Record) bool { return r.Node == name }):
			noted.GoneSince = time.Time{}
			write(name, codec.Encode(noted))
		}
	}
	slices.SortStableFunc(gone, func(a, b memory) int { return b.GoneSince.Compare(a.GoneSince) })
	room := roomForGone
	for _, noted := range gone {
		value := codec.Encode(noted)
		if room -= len(noted.Node) + len(value); room < 0 || now.Sub(noted.GoneSince) >= recordLife {
			value = ""
		}
		write(noted.Node, value)
	}
}

// checkRoom leaves out the records that the ConfigMap has no room for.
func (p *planner) checkRoom() {
	if p.snapshot.Records == nil {
		return
	}
	size := 0 // the API server counts the values alone
	for _, value := range p.snapshot.Records.Data {
		size += len(value)
	}
	grows := func(r Record) bool { return r.Machine == "" && len(r.Value) > len(*r.Was) }
	for _, r := range p.plan.Records {
		if r.Machine == "" {
			size += len(r.Value) - len(*r.Was)
		}
	}
	if size <= corev1.MaxSecretSize {
		return
	}
	p.plan.Records = slices.DeleteFunc(p.plan.Records, grows)
	p.risk(CodeRecordNotStored, recordsObject,
		fmt.Sprintf("The ConfigMap would grow to %d bytes, past the limit of %d, so new control-plane Nodes are not recorded in it. "+
			"If such a Node is deleted and re-created, its role will not be restored.",
			size, corev1.MaxSecretSize),
		"Delete the keys that name no Node of yours: "+editRecords)
}
