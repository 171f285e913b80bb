package mover_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

var errCut = errors.New("the run was cut off")

// world is a cluster to which things happen, between runs of ours that are cut
// off before or after any write. The stand-in judges what we do.
type world struct {
	*initnodetest.Rancher
	store  client.WithWatch
	joined int
	// promised means that we pinned without accepting the loss of quorum, and that
	// nothing has happened to the cluster since.
	promised bool
	count    map[string]int
}

func TestRunsThatAreCutOffInAChangingCluster(t *testing.T) {
	t.Parallel()
	count := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		cluster := initnodetest.Small("ns", "c")
		cluster.Machines = append(cluster.Machines, initnodetest.Machine{Name: "q", Roles: "ec", Pool: "ec2"},
			initnodetest.Machine{Name: "w", Roles: "w"})[:rapid.IntRange(2, 5).Draw(t, "machines")]
		w := &world{store: initnodetest.Fake(), count: count}
		w.Rancher = initnodetest.Create(t, w.store, cluster)
		t.Repeat(map[string]func(*rapid.T){
			"happen": w.happen, "settle": w.settle, "move": w.move, "move again": w.move, "repair": w.repair,
			"": func(t *rapid.T) {
				if w.LostQuorum() && w.promised {
					t.Fatalf("a move lost quorum, and that was not accepted")
				}
			},
		})
	})
	t.Log(count)
	for _, what := range []string{"pins", "deletions", "cuts", "finished"} {
		if count[what] == 0 {
			t.Errorf("no %s were judged: too many plans were blocked or empty", what)
		}
	}
}

func (w *world) pick(t *rapid.T) string {
	names := strings.Fields(w.Summary(t).Machines)
	if len(names) == 0 {
		t.Skip()
	}
	return rapid.SampledFrom(names).Draw(t, "machine")
}

func (w *world) happen(t *rapid.T) {
	name := w.pick(t)
	switch rapid.SampledFrom([]string{"join", "die", "delete", "pin", "mark"}).Draw(t, "what") {
	case "join":
		w.joined++
		w.Join(t, initnodetest.Machine{
			Name: fmt.Sprint("n", w.joined), Roles: rapid.SampledFrom([]string{"ecw", "e", "c", "w"}).Draw(t, "roles"),
			Pool: rapid.SampledFrom([]string{"", "ec2"}).Draw(t, "pool"),
		})
	case "die":
		w.Kill(t, name)
	case "delete":
		w.Delete(t, name)
	case "pin":
		w.Pin(t, name)
	case "mark":
		w.LabelSecret(t, name, "init-node", "true")
	}
	w.promised = false
}

// settle also holds the model against the stand-in.
func (w *world) settle(t *rapid.T) {
	s := observe(t, mover.Mover{Client: w.store}, w.Rancher)
	prediction, err := initnode.Predict(s, initnode.PredictOptions{})
	testkit.NoError(t, err)
	marked := w.Settle(t).Marked
	if !slices.ContainsFunc(s.Machines, func(m initnode.Machine) bool { return m.Deleting }) {
		testkit.Equal(t, strings.ReplaceAll(strings.Join(prediction.Marked, " "), "c-", ""), marked)
	}
}

func (w *world) move(t *rapid.T) {
	options := initnode.MoveOptions{Allow: w.allow(t)}
	if rapid.Bool().Draw(t, "named") {
		options.To.Machine = "c-" + w.pick(t)
	}
	plan := planMove(t, mover.Mover{Client: w.store}, w.Rancher, options)
	w.run(t, plan.Plan, plan.To, func(ctx context.Context, m mover.Mover) error { return m.Apply(ctx, plan) })
}

func (w *world) repair(t *rapid.T) {
	plan, err := initnode.PlanRepair(observe(t, mover.Mover{Client: w.store}, w.Rancher),
		initnode.RepairOptions{Allow: append(w.allow(t), deletion...)})
	testkit.NoError(t, err)
	w.run(t, plan.Plan, plan.To, func(ctx context.Context, m mover.Mover) error { return m.ApplyRepair(ctx, plan) })
}

func (w *world) allow(t *rapid.T) []daytwo.Allowance {
	all := []daytwo.Allowance{{Code: initnode.CodeNotReady}, {Code: initnode.CodeForeignPin}, {Code: initnode.CodeMoveUnderWay}}
	if rapid.Bool().Draw(t, "accept the loss of quorum") {
		all = append(all, daytwo.Allowance{Code: initnode.CodeQuorumLoss})
	}
	return all
}

// run applies a plan until it ends, is cut off, or waits on a Rancher that is stuck.
func (w *world) run(t *rapid.T, plan daytwo.Plan, to string, apply func(context.Context, mover.Mover) error) {
	if plan.Err() != nil || plan.Empty() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cut, idle := rapid.IntRange(0, 16).Draw(t, "cut"), 0 // even cuts come before a write, odd ones after
	write := func(do func() error) error {
		if cut, idle = cut-2, 0; cut == -2 {
			return errCut
		}
		if err := do(); err != nil || cut != -1 {
			return err
		}
		return errCut
	}
	err := apply(ctx, mover.Mover{PollInterval: time.Microsecond, Client: interceptor.NewClient(w.store, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			if o.GetObjectKind().GroupVersionKind().Group == "provisioning.cattle.io" {
				stepped, err := w.Step(ctx)
				testkit.NoError(t, err)
				if idle++; stepped {
					idle = 0
				} else if idle > 2 {
					cancel()
				}
			}
			return c.Get(ctx, key, o)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			return write(func() error { w.checkPatch(t, p, plan); return c.Patch(ctx, o, p) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return write(func() error {
				etcd := slices.ContainsFunc(plan.Steps, func(s daytwo.Step) bool {
					return strings.HasSuffix(s.Object, "/"+o.GetName()) && strings.Contains(s.Description, "etcd member")
				})
				err := c.Delete(ctx, o, opts...)
				if w.count["deletions"]++; etcd && !w.KeepsQuorum(t) {
					t.Fatalf("deleting %s cost quorum", o.GetName())
				}
				return err
			})
		},
	})})
	if errors.Is(err, errCut) {
		w.count["cuts"]++
	} else if err == nil {
		w.count["finished"]++
		got := w.Summary(t)
		testkit.Equal(t, []string{"c-" + got.Marked, got.Pin}, []string{to, ""})
		testkit.Equal(t, got.Leftovers, nil)
	}
}

func (w *world) checkPatch(t *rapid.T, patch client.Patch, plan daytwo.Plan) {
	var body struct {
		Metadata struct{ Labels map[string]string }
	}
	data, _ := patch.Data(nil)
	testkit.NoError(t, json.Unmarshal(data, &body))
	if pin := body.Metadata.Labels["rke.cattle.io/init-node-machine-id"]; pin != "" {
		if w.count["pins"]++; !w.Sound(t, pin) {
			t.Fatalf("an unfit machine was pinned:\n%s", plan)
		}
		w.LostQuorum() // what came before is not our doing
		w.promised = !plan.Has(initnode.CodeQuorumLoss) && len(restarted(plan)) > 0
	}
}
