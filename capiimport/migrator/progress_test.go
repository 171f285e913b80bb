package migrator_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAMigrationReportsItsSteps(t *testing.T) {
	var done []string
	ctx := t.Context()
	cluster, pools := clusterWithAnOldPool()
	m := migrator.Migrator{Client: cluster, Pools: pools, PollInterval: time.Millisecond, ScanWait: time.Millisecond}
	m.Progress = func(e daytwo.Event) {
		if e.Phase == daytwo.Done {
			done = append(done, string(e.Action)+" "+e.Object)
		}
	}

	snapshot, err := m.Observe(ctx, "blue")
	testkit.NoError(t, err)
	plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
	testkit.NoError(t, err)
	testkit.NoError(t, m.Apply(ctx, plan))
	testkit.Equal(t, done, []string{
		"freeze Pool/blue",
		"taint Pool/blue",
		"cordon Pool/blue",
		"drain Pool/blue",
		"remove Pool/blue",
		"delete-nodes Pool/blue",
		"delete-nodes Pool/blue", // its record, after a last look at the workloads
	})
}

func clusterWithAnOldPool() (*fake.Clientset, migrator.Pools) {
	cluster := inProcess()
	for _, object := range []runtime.Object{new(sample.Node("new")), new(sample.Node("old")), new(sample.Pod("web", "old", "1"))} {
		check(cluster.Tracker().Add(object))
	}
	return cluster, &world{admin: cluster, machines: []string{"old"}, write: func(do func()) error { do(); return nil }}
}
