// Package poolchange holds the settings that a migration overwrites on a pool against
// those that it set out to overwrite.
package poolchange

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/apply"
)

// Object names a pool as a plan's steps do.
func Object(pool string) string { return daytwo.ObjectName("Pool", "", pool) }

// Effects returns the changes of a pool, for a binding.
func Effects(pool string, changes []capiimport.PoolChange) (effects []apply.Effect) {
	for _, c := range changes {
		effects = append(effects, apply.Effect{Action: c.Action, Object: Object(pool), Field: c.Setting, From: c.From, To: c.To})
	}
	return effects
}

func due(pool capiimport.Pool, action daytwo.Action) []capiimport.PoolChange {
	return slices.DeleteFunc(slices.Clone(pool.Changes), func(c capiimport.PoolChange) bool { return c.Action != action })
}

// State says how the settings stand that the action still has to change.
func State(pool capiimport.Pool, action daytwo.Action) string {
	var parts []string
	for _, c := range due(pool, action) {
		parts = append(parts, fmt.Sprintf("its %s is %s", c.Setting, cmp.Or(c.From, "not set")))
	}
	return strings.Join(parts, ", ")
}

// Guard is for a call that reads its pool more than once. The zero value is ready.
type Guard struct {
	uid   string
	first *apply.Binding
}

// Check passes the first reading, and a later one that overwrites nothing else.
func (g *Guard) Check(pool capiimport.Pool, action daytwo.Action) error {
	effects := Effects(pool.Name, due(pool, action))
	if g.first == nil {
		g.uid, g.first = pool.UID, new(apply.Bind(effects))
	}
	if err := SameUID(pool.Name, g.uid, pool.UID); err != nil {
		return err
	}
	return g.first.Check(daytwo.Plan{}, effects)
}

// SameUID refuses a pool that has taken the name of another.
func SameUID(pool, was, is string) error {
	if was == is {
		return nil
	}
	return apply.Changed("%s was deleted and created again, or is another cluster's: it was %s, and is %s",
		Object(pool), cmp.Or(was, "absent"), cmp.Or(is, "of unknown identity"))
}
