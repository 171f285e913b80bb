// Package migrator moves the pods of old pools to new nodes and removes the
// pools, on any cloud that implements [Pools].
package migrator

import (
	"context"

	"github.com/daytwo/daytwo/capiimport"
)

// Pools is the cloud's side of a migration. awscloud and azurecloud supply one.
// Each call reads the pool afresh, does only what is left to do, and returns
// when the cloud has finished, so any of them can be repeated.
type Pools interface {
	// Observe describes the pools that are migrated together, in the order given.
	// A plan binds by each pool's Cluster, UID and Changes, where they are set.
	Observe(ctx context.Context, names ...string) ([]capiimport.Pool, error)
	// Freeze first records on the pool what Restore needs. It then stops the pool
	// from growing or replacing machines, and gives it [capiimport.MigrationTaint]
	// as far as the cloud can.
	Freeze(ctx context.Context, name string) error
	// Remove takes away the pool's machines. Drained holds the provider IDs of
	// those that are empty. If the pool has any other, Remove leaves that alone,
	// and does not delete the pool either. For a pool that has only a Size, a
	// placeholder stands for each machine without a Ready Node.
	Remove(ctx context.Context, name string, drained []string) error
	// Restore undoes Freeze from the record, and removes the record last.
	Restore(ctx context.Context, name string) error
}
