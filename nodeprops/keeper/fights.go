package keeper

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/nodeprops"
)

const (
	// freeWrites is how often one change is made at once. A writer without a lock undoes ours now and then.
	freeWrites               = 3
	firstPause, longestPause = 10 * time.Second, 10 * time.Minute
)

// fights counts how often each change was made lately. One that has to be made again was undone.
type fights map[nodeChange]repeats

type nodeChange struct {
	uid    types.UID
	change nodeprops.Change
}

type repeats struct {
	writes int
	last   time.Time
}

func (r repeats) pause() time.Duration {
	if r.writes < freeWrites {
		return 0
	}
	return min(firstPause<<min(r.writes-freeWrites, 10), longestPause)
}

// count notes the changes of the Nodes that were written.
func (f fights) count(nodes []nodeprops.NodePlan, written sets.Set[string], now time.Time) {
	for _, node := range nodes {
		if !written.Has(daytwo.ObjectName("Node", "", node.Name)) {
			continue
		}
		changes := node.Changes
		if len(changes) == 0 {
			changes = []nodeprops.Change{{Kind: nodeprops.Annotation, Key: nodeprops.OwnershipAnnotation}}
		}
		for _, c := range changes {
			key := nodeChange{node.UID, nodeprops.Change{Node: node.Name, Kind: c.Kind, Key: c.Key, Effect: c.Effect, Value: c.Value, Remove: c.Remove}}
			f[key] = repeats{f[key].writes + 1, now}
		}
	}
}

// paused returns the changes not to make now, and the time until the first may be tried again.
// It forgets those that have lasted.
func (f fights) paused(now time.Time) (changes []nodeprops.Change, nextTry time.Duration) {
	for key, r := range f {
		if left := r.last.Add(r.pause()).Sub(now); left > 0 && r.pause() > 0 {
			if changes = append(changes, key.change); nextTry == 0 || left < nextTry {
				nextTry = left
			}
		} else if -left > r.pause()+time.Minute {
			delete(f, key)
		}
	}
	return changes, nextTry
}
