package migrator

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/poolchange"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/terminal"
)

// lastLook bounds the reading after a failure, which a cancelled run makes too.
const lastLook = 3 * time.Second

// aftermath says what a failed run leaves in a temporary state, and finds out about the
// step that it had begun: each is several writes, so a refusal does not say that none landed.
func (r *migration) aftermath(ctx context.Context) (after apply.Aftermath) {
	if op := r.begun; op != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
		defer cancel()
		now, err := r.read(ctx)
		if err != nil || !reflect.DeepEqual(now.snapshot.Pools, r.latest.snapshot.Pools) || !reflect.DeepEqual(now.plan.Nodes, r.latest.plan.Nodes) {
			r.ledger.Record(op.Step, errors.New("it was cut short"))
		}
		if err != nil {
			after.LeftBehind = r.latest.inDoubt(*op)
		} else if r.latest = now; r.check(now) == nil {
			r.ledger.Remaining(now.plan.Steps)
		}
	}
	if after.LeftBehind = append(r.latest.leftBehind(), after.LeftBehind...); len(after.LeftBehind) > 0 && !r.approved.Options.Abort {
		after.Undo = "evicted pods and removed machines do not come back. For the rest, abort (in Go, MigrationOptions.Abort), adding this cluster's --name or --id: " +
			terminal.Command("capiimport", "migrate", "--pool", strings.Join(r.approved.Pools, ","), "--abort", "--apply")
	}
	return after
}

func (now reading) leftBehind() (lines []string) {
	for _, pool := range now.snapshot.Pools {
		if len(pool.Restore) == 0 {
			continue
		}
		line := poolchange.Object(pool.Name) + " is frozen (kept from scaling)"
		if state := poolchange.State(pool, capiimport.ActionRestore); state != "" {
			line += ": " + state
		}
		lines = append(lines, line)
	}
	for _, node := range now.snapshot.Nodes {
		if !slices.ContainsFunc(node.Spec.Taints, isOurs) || !slices.ContainsFunc(now.plan.Nodes, func(n capiimport.OldNode) bool { return n.Name == node.Name }) {
			continue
		}
		state := "tainted"
		if node.Spec.Unschedulable {
			state = "cordoned and tainted"
		}
		if excludedByUs(node) {
			state = "out of the load balancers, " + state
		}
		lines = append(lines, fmt.Sprintf("Node/%s is %s with %s", node.Name, state, capiimport.MigrationTaint))
	}
	return lines
}

// inDoubt says what an operation may have done since the reading.
func (now reading) inDoubt(op capiimport.MigrationOperation) (lines []string) {
	switch op.Action {
	case capiimport.ActionFreeze:
		return []string{op.Object + " may be frozen (kept from scaling), if these were done: " + strings.ReplaceAll(op.Description, "\n", "; ")}
	case capiimport.ActionExclude:
		return []string{"the Nodes of " + op.Object + " may be out of the load balancers"}
	case capiimport.ActionTaint, capiimport.ActionCordon:
		for _, node := range now.nodes(op) {
			lines = append(lines, fmt.Sprintf("Node/%s may be %sed", node.Name, op.Action))
		}
	}
	return lines
}
