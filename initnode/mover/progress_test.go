package mover_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

func TestAMoveReportsItsWrites(t *testing.T) {
	var done []string
	ctx, c := t.Context(), initnodetest.Fake()
	c = initnodetest.Paced(c, initnodetest.Create(t, c, initnodetest.Small("fleet-default", "prod")))

	m := mover.Mover{Client: c, PollInterval: time.Millisecond, Progress: func(e daytwo.Event) {
		if e.Phase == daytwo.Done {
			done = append(done, string(e.Action)+" "+e.Object)
		}
	}}
	cluster, err := m.Observe(ctx, types.NamespacedName{Namespace: "fleet-default", Name: "prod"})
	testkit.NoError(t, err)
	plan, err := initnode.PlanMove(cluster, initnode.MoveOptions{To: initnode.Preference{Pool: "ec2"}})
	testkit.NoError(t, err)
	testkit.NoError(t, m.Apply(ctx, plan))
	testkit.Equal(t, done, []string{
		"label Secret/fleet-default/prod-p-machine-plan",
		"pin Cluster/fleet-default/prod",
		"unpin Cluster/fleet-default/prod",
		"unlabel Secret/fleet-default/prod-p-machine-plan",
	})
}
