package capz

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
)

// bind adds what a migration's plan holds the pool to: what was checked, and the
// settings that its steps overwrite.
func (o *OldPool) bind(c *cluster, p pool) {
	o.Checked = []string{"that a System pool stays"}
	o.Unchecked = []daytwo.Unchecked{{What: "whether CAPZ manages the pools", Why: "Azure does not show it"}}
	recorded, err := p.record()
	if err != nil || isOneOf(p.ProvisioningState, "Deleting") {
		return
	}
	o.Busy = p.busy() || c.busy()
	change := func(due bool, action daytwo.Action, setting, from, to string) {
		if due {
			o.Changes = append(o.Changes, capiimport.PoolChange{Action: action, Setting: setting, From: from, To: to})
		}
	}
	autoscaling := func(least, most int32) string { return fmt.Sprintf("on, from %d to %d nodes", least, most) }
	tainted := slices.Contains(p.NodeTaints, migrationTaint)
	change(p.EnableAutoScaling, capiimport.ActionFreeze, "autoscaling", autoscaling(p.MinCount, p.MaxCount), "off")
	change(!tainted && p.takesTaint(), capiimport.ActionFreeze, "taint "+capiimport.MigrationTaint, "", "set")
	change(tainted, capiimport.ActionRestore, "taint "+capiimport.MigrationTaint, "set", "")
	if recorded != nil && recorded.Autoscaled {
		change(!p.EnableAutoScaling, capiimport.ActionRestore, "autoscaling", "off", autoscaling(recorded.MinCount, recorded.MaxCount))
	}
	const profiles = "autoscale profiles"
	sizes := strings.Join(p.autoscaledSizes(), ", ")
	change(sizes != "", capiimport.ActionFreeze, profiles, sizes, "")
	if recorded != nil && len(recorded.Sizes) > 0 {
		change(sizes == "", capiimport.ActionRestore, profiles, "", strings.Join(recorded.Sizes, ", "))
	}
	// An agent pool has no UID, and one without Nodes has only this to be known by.
	change(true, capiimport.ActionRemove, "kind", strings.TrimSpace(p.Mode+" pool "+strings.ToLower(p.VMSize)), "")
}
