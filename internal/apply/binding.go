package apply

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/secret"
)

// Effect is one thing that a plan does to one object. Adapters derive effects from
// a plan's typed operations, in the same way for the approved plan and a fresh one.
type Effect struct {
	Action daytwo.Action
	Object string
	// UID tells the object from a namesake. It is empty where a plan holds none.
	UID string
	// Field tells apart the effects of one action on one object.
	Field string
	// From and To are printed, so a secret is given as its digest. Empty is absent.
	From, To   string
	Disruption daytwo.Disruption
	// Unproven says why a stored plan holds too little to tell what was reviewed.
	Unproven string
}

func (e Effect) name() string {
	if e.Field == "" {
		return fmt.Sprintf("%s %s", e.Action, e.Object)
	}
	return fmt.Sprintf("%s %s, %s", e.Action, e.Object, e.Field)
}

func (e Effect) values() string { return cmp.Or(e.From, "(none)") + " -> " + cmp.Or(e.To, "(none)") }

// String names the effect and its values.
func (e Effect) String() string {
	if e.From == "" && e.To == "" {
		return e.name()
	}
	return e.name() + " (" + e.values() + ")"
}

// differs says how a fresh effect goes beyond e, or nothing.
func (e Effect) differs(fresh Effect) string {
	switch {
	case e.Unproven != "":
		return fmt.Sprintf("%s: %s, so make and review a new plan", e.name(), e.Unproven)
	case e.UID != "" && e.UID != fresh.UID:
		return fmt.Sprintf("%s was deleted and created again: its UID was %s, and is %s", e.Object, e.UID, cmp.Or(fresh.UID, "unknown"))
	case e.From != fresh.From || e.To != fresh.To:
		return fmt.Sprintf("%s: the plan showed %s, and it would now be %s", e.name(), e.values(), fresh.values())
	case finding.Exceeds(fresh.Disruption, e.Disruption):
		return fmt.Sprintf("%s: the plan showed the disruption %q, and it would now be %q", e.name(), e.Disruption, fresh.Disruption)
	}
	return ""
}

type effectKey struct {
	action        daytwo.Action
	object, field string
}

func (e Effect) key() effectKey { return effectKey{e.Action, e.Object, e.Field} }

// Binding is what an approved plan allows.
type Binding struct {
	effects []Effect
	byKey   map[effectKey][]Effect
}

// Bind takes the effects of the approved plan.
func Bind(approved []Effect) Binding {
	b := Binding{effects: approved, byKey: make(map[effectKey][]Effect, len(approved))}
	for _, e := range approved {
		b.byKey[e.key()] = append(b.byKey[e.key()], e)
	}
	return b
}

// Check passes a fresh plan that does what was approved, or part of it. Otherwise
// the error is a [*daytwo.PlanChangedError], a [*daytwo.BlockedError], or both.
func (b Binding) Check(fresh daytwo.Plan, effects []Effect) error {
	var differences []string
	for _, e := range effects {
		switch shown := b.byKey[e.key()]; {
		case len(shown) == 0:
			differences = append(differences, e.String()+" was not in the plan")
		case !slices.ContainsFunc(shown, func(approved Effect) bool { return approved.differs(e) == "" }):
			differences = append(differences, shown[0].differs(e))
		}
	}
	return errors.Join(Differences(differences), fresh.Err())
}

// Accounted is the other half of [Binding.Check]. An approved effect can drop out
// of a fresh plan because it is done, but also because the input has changed or the
// object is gone, and that is no success. Reached says whether the live system shows it.
func (b Binding) Accounted(effects []Effect, reached func(Effect) bool) error {
	planned := make(map[effectKey]bool, len(effects))
	for _, e := range effects {
		planned[e.key()] = true
	}
	var differences []string
	for _, e := range b.effects {
		if !planned[e.key()] && !reached(e) {
			differences = append(differences, e.String()+" is not done, and would no longer be done")
		}
	}
	return Differences(differences)
}

// Changed returns a [*daytwo.PlanChangedError] with one difference.
func Changed(format string, args ...any) error {
	return Differences([]string{fmt.Sprintf(format, args...)})
}

// Same holds an input that a stored plan records, and that is no secret, against
// the one that is given now.
func Same[V any](what string, approved, now V) error {
	was, errWas := json.Marshal(approved)
	is, errIs := json.Marshal(now)
	if err := cmp.Or(errWas, errIs); err != nil || slices.Equal(was, is) {
		return err
	}
	// Cut short, a secret could no longer be recognised.
	return Changed("%s: the plan was made with %.300s, and now it is %.300s", what, secret.Text(string(was)), secret.Text(string(is)))
}

// Differences returns a [*daytwo.PlanChangedError] with them, or nil if there are none.
func Differences(differences []string) error {
	if len(differences) == 0 {
		return nil
	}
	for i, difference := range differences {
		differences[i] = secret.Text(difference)
	}
	slices.Sort(differences)
	return &daytwo.PlanChangedError{Differences: slices.Compact(differences)}
}
