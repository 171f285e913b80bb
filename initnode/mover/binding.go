package mover

import (
	"cmp"
	"errors"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/apply"
)

// course is what the plans of a move, a repair and a retirement have in common.
type course struct {
	daytwo.Plan
	uid string
	// from and to are the init node before and after. A retirement has neither.
	from, to, toUID string
	operations      []initnode.Operation
	pending         []string
}

func moveCourse(p initnode.MovePlan) course {
	return course{p.Plan, p.UID, p.From, p.To, p.ToUID, p.Operations, p.Pending}
}

func repairCourse(p initnode.RepairPlan) course {
	return course{p.Plan, p.UID, p.From, p.To, p.ToUID, p.Operations, p.Pending}
}

func retireCourse(p initnode.RetirePlan) course {
	return course{Plan: p.Plan, uid: p.UID, operations: p.Operations, pending: p.Pending}
}

func (c course) does(action daytwo.Action) bool {
	return slices.ContainsFunc(c.Steps, func(s daytwo.Step) bool { return s.Action == action })
}

// waits reports whether the next step is Rancher's.
func (c course) waits() bool {
	return !c.Empty() && (c.Steps[0].Action == initnode.ActionWait || c.Steps[0].Action == initnode.ActionRestart)
}

// bind returns nil if the plan that was just made from s is the approved one, or
// what is left of it.
func (j *job) bind(s initnode.Snapshot, fresh course) error {
	approved, effects := j.effects(j.approved), j.effects(fresh)
	if j.approved.operations == nil && !j.approved.Empty() {
		approved, effects = j.withoutValues(s, effects)
	}
	binding := apply.Bind(approved)
	if err := binding.Check(fresh.Plan, effects); err != nil {
		return err
	}
	var moved error
	// Under the pin, the init node passes from one machine through none to the other.
	expected := fresh.from == j.approved.from || fresh.from == j.approved.to || fresh.from == ""
	if fresh.to != j.approved.to {
		moved = apply.Changed("the init node of %s would be %s, not %s", j.object(), fresh.to, j.approved.to)
	} else if !expected && fresh.does(initnode.ActionPin) {
		moved = apply.Changed("the init node of %s was %s, and is now %s", j.object(), cmp.Or(j.approved.from, "unknown"), fresh.from)
	}
	return errors.Join(moved, binding.Accounted(effects, func(e apply.Effect) bool { return reached(s, e) }))
}

// identity is the action of the effects that only tell an object from a namesake.
const identity daytwo.Action = "use"

// effects lists what a plan shows, other than its waits, which change nothing.
func (j *job) effects(c course) []apply.Effect {
	all := []apply.Effect{{Action: identity, Object: j.object(), UID: c.uid}}
	if c.to == j.approved.to && c.to != "" {
		all = append(all, apply.Effect{Action: identity, Object: j.machineObject(c.to), UID: c.toUID})
	}
	for _, o := range c.operations {
		if o.Action != initnode.ActionWait && slices.Contains(c.Steps, o.Step) {
			all = append(all, apply.Effect{Action: o.Action, Object: o.Object, UID: o.UID, From: o.From, To: o.To, Disruption: o.Disruption})
		}
	}
	return all
}

// withoutValues returns the approved and the fresh effects for a stored plan that has
// only steps. Its target implies every value but that of another machine's pin.
func (j *job) withoutValues(s initnode.Snapshot, effects []apply.Effect) (approved, fresh []apply.Effect) {
	const otherPin = "which removes another pin"
	pinning := func(action daytwo.Action) bool { return action == initnode.ActionPin || action == initnode.ActionUnpin }
	approved = j.effects(j.approved)
	for _, step := range j.approved.Steps {
		e := apply.Effect{Action: step.Action, Object: step.Object, Disruption: step.Disruption}
		if approved = append(approved, e); pinning(e.Action) {
			e.Field, e.Unproven = otherPin, "the saved plan does not say which machine was pinned when it was made"
			approved = append(approved, e)
		}
	}
	target, _ := machineNamed(s, j.approved.to)
	for _, e := range effects {
		if pinning(e.Action) && e.From != "" && e.From != cmp.Or(target.Secret.MachineID, target.ID) {
			e.Field = otherPin
		}
		e.From, e.To = "", ""
		fresh = append(fresh, e)
	}
	return approved, fresh
}

// reached reports whether an effect that a fresh plan no longer has is done. The pin,
// the labels and the restarts only serve the target, which that plan still reaches.
func reached(s initnode.Snapshot, e apply.Effect) bool {
	return !slices.ContainsFunc(s.Machines, func(m initnode.Machine) bool {
		switch e.Action {
		case initnode.ActionDelete:
			return e.Object == daytwo.ObjectName("Machine", s.Namespace, m.Name) && !m.Deleting
		case initnode.ActionRelease:
			return e.Object == daytwo.ObjectName("Secret", s.Namespace, m.Secret.Name) && m.Secret.Found && m.Secret.JoinURL == ""
		default:
			return false
		}
	})
}

func (j *job) machineObject(name string) string {
	return daytwo.ObjectName("Machine", j.cluster.Namespace, name)
}
