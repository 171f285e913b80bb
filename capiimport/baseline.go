package capiimport

import (
	"github.com/daytwo/daytwo/capiimport/internal/record"
)

// ReadyBefore returns how many Ready pods each workload of the pool had before its pods were evicted.
// Partial means that some may have been evicted uncounted: the record is lost, or the first release,
// which kept none, began the migration.
func (s MigrationSnapshot) ReadyBefore(pool Pool) (ready map[string]int, partial bool) {
	begun, cordoned := len(pool.Freeze) == 0 || len(pool.Restore) > 0, false
	for i := range s.Nodes {
		recorded, _ := record.Read[record.Migration](s.Nodes[i].Annotations, record.MigrationKey) // the plan reports it
		if recorded != nil && recorded.Pool == pool.Name {
			begun, cordoned = true, cordoned || s.Nodes[i].Spec.Unschedulable
		}
	}
	all, _ := record.ReadWorkloads(s.Record) // and this
	// If none has begun, the entry was left by an earlier migration of that name.
	if baseline, found := all.Pools[pool.Name]; found && begun {
		return baseline.Ready, baseline.Partial
	}
	emptied := len(pool.Restore) > 0 && len(pool.Remove) > 0 && len(pool.ProviderIDs)+pool.Size == 0
	return nil, cordoned || emptied
}

// readRecord merges the baselines of the pools.
func (v *survey) readRecord() {
	all, err := record.ReadWorkloads(v.Record)
	if err != nil {
		v.findings = append(v.findings, unreadableRecord(record.WorkloadsObject, err))
	}
	for _, pool := range v.Pools {
		_, v.recorded[pool.Name] = all.Pools[pool.Name]
		ready, partial := v.ReadyBefore(pool)
		v.unwatched = v.unwatched || partial
		for workload, count := range ready {
			v.readyBefore[workload] = max(v.readyBefore[workload], count)
		}
	}
}
