package migrator_test

import (
	"context"
	"fmt"

	"k8s.io/client-go/kubernetes"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/migrator"
)

var (
	workloadCluster kubernetes.Interface
	// cloudPools comes from the method Pools of awscloud.Cloud or azurecloud.Cloud.
	cloudPools migrator.Pools
)

func ExampleMigrator() {
	ctx := context.Background()
	m := migrator.Migrator{Client: workloadCluster, Pools: cloudPools, Progress: func(e daytwo.Event) { fmt.Println(e) }}

	snapshot, err := m.Observe(ctx, "blue")
	check(err)
	plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
	check(err)
	check(m.Apply(ctx, plan))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
