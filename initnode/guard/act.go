package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/finding"
)

// intent is what the guard would do to a cluster if told to act.
type intent struct {
	daytwo.Plan
	from, to string
	// advance is nil if the cluster is to be left alone.
	advance func(context.Context, mover.Mover) (pending []string, err error)
}

// possible is false for a blocked plan too, which is reported and is no failure.
func (i intent) possible() bool { return i.advance != nil && !i.Empty() && i.Err() == nil }

// restarts reports whether one of our own writes sets restarts off.
func (i intent) restarts() bool {
	return slices.ContainsFunc(i.Steps, func(s daytwo.Step) bool {
		return s.Action != initnode.ActionRestart && finding.Exceeds(s.Disruption, daytwo.NoDisruption)
	})
}

// moving reports whether the cluster has the guard's own pin.
func (c *cluster) moving() bool { return c.Move.Owner == name && c.Pin == c.Move.Pin }

// pinBroken reports whether the pin is wrong beyond doubt. One on an etcd machine
// that is merely not ready may come right.
func (c *cluster) pinBroken() bool {
	matches := slices.DeleteFunc(slices.Clone(c.Machines), func(m initnode.Machine) bool {
		return m.Secret.MachineID != c.Pin
	})
	return c.Pin != "" && (len(matches) != 1 || matches[0].Deleting || !matches[0].Secret.Etcd)
}

func (c *cluster) lastMove() (record rke.Record, readable bool) {
	text, recorded := c.object.Annotations[rke.CooldownAnnotation]
	record, readable = rke.ReadRecord(text)
	return record, readable || !recorded
}

func (g *guard) decide(c *cluster) (intent, error) {
	repair, err := initnode.PlanRepair(c.Snapshot, initnode.RepairOptions{
		Prefer: g.Prefer, KeepMachines: true, RancherVersion: g.RancherVersion, Owner: name, Allow: g.Allow,
	})
	if err != nil {
		return intent{}, err
	}
	// A repair also finishes a recorded move, whatever is preferred by now.
	if c.moving() || c.pinBroken() && c.optedIn {
		return intent{repair.Plan, repair.From, repair.To, func(ctx context.Context, m mover.Mover) ([]string, error) {
			return m.AdvanceRepair(ctx, repair)
		}}, nil
	}
	move, err := initnode.PlanMove(c.Snapshot, initnode.MoveOptions{
		To: g.Prefer, RancherVersion: g.RancherVersion, Owner: name, Allow: g.Allow,
	})
	next := intent{move.Plan, move.From, move.To, func(ctx context.Context, m mover.Mover) ([]string, error) {
		return m.Advance(ctx, move)
	}}
	// Without restarts there is only tidying to do, perhaps in the middle of someone
	// else's move. So tidy only after our own.
	last, _ := c.lastMove()
	someoneElses := c.Pin != "" || c.Move.Target != "" && c.Move.Owner != name || !next.restarts() && last.Target != move.To
	if someoneElses || !c.optedIn && next.restarts() {
		next.advance = nil
	}
	return next, err
}

// result says why nothing was done, and when to look again.
type result struct {
	note  note
	again time.Duration
}

func deferred(next intent, until string, again time.Duration) result {
	return result{note{"MoveDeferred", "The move of the init node to " + next.to + " waits for " + until + "."}, again}
}

func (g *guard) act(ctx context.Context, c *cluster, next intent) (result, error) {
	if g.Act && next.advance != nil && next.restarts() && c.PauseError != "" && next.Err() != nil {
		return result{}, next.Err() // a failed read is tried again, unlike a finding about the cluster
	}
	if !next.possible() {
		return result{}, nil
	}
	if !g.Act {
		if next.restarts() {
			return result{note: note{"MoveDue", "The init node should move to " + next.to + ". The guard is not set to act, so move it with initnode move."}}, nil
		}
		return result{}, nil
	}
	last, readable := c.lastMove()
	cooling := time.Until(last.Time.Add(g.Cooldown))
	switch starts := next.restarts() && !c.moving(); {
	case starts && !readable:
		return result{note: note{string(initnode.CodeUnreadableRecord),
			"The annotation " + rke.CooldownAnnotation + " is in an unknown format, so the guard starts no move. Remove the annotation, or update the guard."}}, nil
	case starts && cooling > 0:
		until := last.Time.Add(g.Cooldown).UTC().Format(time.RFC3339)
		return deferred(next, "the cooldown to end at "+until, cooling), nil
	case starts:
		return g.start(ctx, c, next)
	case c.moving() && readable && (cooling <= 0 || last.Target != c.Move.Target):
		// The run that pinned was cut off before it noted the time.
		if err := g.stamp(ctx, c, c.Move.Target); err != nil {
			return result{}, err
		}
	}
	return g.advance(ctx, c, next)
}

// start begins a move if the cap allows it.
func (g *guard) start(ctx context.Context, c *cluster, next intent) (result, error) {
	g.starting.Lock()
	defer g.starting.Unlock()
	pinned := &metav1.PartialObjectMetadataList{}
	pinned.SetGroupVersionKind(c.object.GroupVersionKind().GroupVersion().WithKind("ClusterList"))
	if err := g.client.List(ctx, pinned, client.InNamespace(g.Namespace), client.HasLabels{rke.PinLabel}); err != nil {
		return result{}, fmt.Errorf("counting the moves under way: %w", err)
	}
	moves := slices.DeleteFunc(pinned.Items, func(other metav1.PartialObjectMetadata) bool {
		return other.Annotations[rke.MoveAnnotation] == "" || other.Namespace == c.Namespace && other.Name == c.Name
	})
	if len(moves) >= g.MaxMoves {
		return deferred(next, "moves in other clusters to finish", g.PollInterval), nil
	}
	started, err := g.advance(ctx, c, next)
	if err != nil {
		return result{}, err
	}
	return started, g.stamp(ctx, c, next.to)
}

func (g *guard) advance(ctx context.Context, c *cluster, next intent) (result, error) {
	pending, err := next.advance(ctx, mover.Mover{
		Client: g.client, Progress: func(e daytwo.Event) { g.reporter.wrote(c, e) },
	})
	if err != nil || len(pending) == 0 {
		return result{}, err
	}
	return result{again: g.PollInterval}, nil
}

// stamp starts the cooldown. It is kept on the Cluster to survive a restart.
func (g *guard) stamp(ctx context.Context, c *cluster, target string) error {
	stamped := c.object.DeepCopy()
	record := rke.Record{Target: target, Time: time.Now().UTC()}
	metav1.SetMetaDataAnnotation(&stamped.ObjectMeta, rke.CooldownAnnotation, record.String())
	if err := g.client.Patch(ctx, stamped, client.MergeFrom(c.object)); err != nil {
		return fmt.Errorf("recording the cooldown: %w", err)
	}
	return nil
}
