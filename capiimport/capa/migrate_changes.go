package capa

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
)

// bind adds what a migration's plan holds the pool to: which one it is, what was
// checked, and the settings that its steps overwrite.
func (p *OldPool) bind(s Snapshot) {
	const sharedRole = "other instances that use a node group's role"
	size, tags := p.Group.Size, p.Group.Tags
	p.UID, p.Checked = p.Group.ARN, []string{"that each pool is this cluster's"}
	if g := p.NodeGroup; g != nil {
		p.UID, p.Busy, size, tags = g.ARN, g.Status == "UPDATING", g.Size, g.Tags
		if s.knows(PartInstances) {
			p.Checked = append(p.Checked, sharedRole)
		} else {
			p.Unchecked = []daytwo.Unchecked{{What: sharedRole, Why: cmp.Or(s.Errors[PartInstances], "the snapshot has no instances")}}
		}
	}
	if p.Tags == nil { // it is gone, is being deleted, or has an unreadable record
		return
	}
	change := func(due bool, action daytwo.Action, setting string, from, to any) {
		if due {
			p.Changes = append(p.Changes, capiimport.PoolChange{Action: action, Setting: setting, From: fmt.Sprint(from), To: fmt.Sprint(to)})
		}
	}
	before, recorded := parseRecord(tags[recordKey])
	// Our own cap is left above a pool that shrinks, and is nobody else's setting.
	ours := recorded && (size.Max < before.size.Max || size.Max <= before.size.Desired)
	change(size.Max > p.Cap && !ours, capiimport.ActionFreeze, "maximum size", size.Max, "its present size")
	change(recorded && size.Min != p.Restored.Min, capiimport.ActionRestore, "minimum size", size.Min, p.Restored.Min)
	change(recorded && size.Max != p.Restored.Max, capiimport.ActionRestore, "maximum size", size.Max, p.Restored.Max)
	change(recorded && max(size.Desired, p.Group.Size.Desired) < before.size.Desired,
		capiimport.ActionRestore, "desired size", "too low", before.size.Desired)
	for _, process := range p.Processes {
		running := len(p.Group.running(process)) > 0
		change(running, capiimport.ActionFreeze, "process "+process, "running", "suspended")
		change(recorded && !running, capiimport.ActionRestore, "process "+process, "suspended", "running")
	}
	if p.NodeGroup == nil {
		change(size.Min > 0, capiimport.ActionRemove, "minimum size", size.Min, 0)
		change(tags[taintKey] != p.Tags[taintKey], capiimport.ActionFreeze, "tag "+taintKey, tags[taintKey], p.Tags[taintKey])
		return
	}
	tainted := slices.ContainsFunc(p.NodeGroup.Taints, func(t Taint) bool { return t.Key == capiimport.MigrationTaint })
	change(!tainted, capiimport.ActionFreeze, "taint "+capiimport.MigrationTaint, "", "set")
	change(recorded && tainted, capiimport.ActionRestore, "taint "+capiimport.MigrationTaint, "set", "")
}
