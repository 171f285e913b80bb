package adopter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/finding"
)

// sameManagement comes first: on another management cluster every step would look undone, or done.
func sameManagement(approved types.UID, s capiimport.ManagementSnapshot) error {
	if approved == "" || approved == s.UID {
		return nil
	}
	return apply.Changed("the plan is for another management cluster: the UID of the CRD of Clusters was %s, and is %s",
		approved, cmp.Or(s.UID, "unknown"))
}

// present has the name of every object and guard. A guard's value says whether it is in force.
func present(s capiimport.ManagementSnapshot) map[string]bool {
	names := map[string]bool{}
	for name, enforced := range s.Guards {
		names[daytwo.ObjectName(policyKind.Kind, "", name)] = enforced
	}
	for _, o := range s.Objects {
		names[daytwo.ObjectName(o.Kind, s.Namespace, o.Name)] = true
	}
	return names
}

func effectOf(step daytwo.Step) apply.Effect {
	return apply.Effect{Action: step.Action, Object: step.Object, Disruption: step.Disruption}
}

// adoptionEffects starts from the steps, which are all that the first release's plans have.
func adoptionEffects(plan capiimport.AdoptionPlan) (effects []apply.Effect) {
	for _, step := range plan.Steps {
		effects = append(effects, effectOf(step))
	}
	for _, operation := range plan.Operations {
		effects = append(effects, overwriteEffects(operation.Step, operation.Overwrites)...)
	}
	return effects
}

func overwriteEffects(step daytwo.Step, overwrites map[string]string) (effects []apply.Effect) {
	for field, digest := range overwrites {
		e := effectOf(step)
		e.Field, e.From, e.To = field, "a stored value with the digest "+digest, "the manifests' value"
		effects = append(effects, e)
	}
	return effects
}

func bindAdoption(approved, fresh capiimport.AdoptionPlan, s capiimport.ManagementSnapshot) error {
	if err := sameManagement(approved.Management, s); err != nil {
		return err
	}
	was, is := adoptionEffects(approved), adoptionEffects(fresh)
	for name, uid := range approved.UIDs {
		was = append(was, apply.Effect{Action: "adopt", Object: name, UID: string(uid)})
		is = append(is, apply.Effect{Action: "adopt", Object: name, UID: string(fresh.UIDs[name])})
	}
	binding := apply.Bind(was)
	if err := binding.Check(fresh.Plan, is); err != nil {
		return err
	}
	done, started := present(s), map[string]bool{}
	note := func(pool string, progress record.Adoption) {
		for i, stage := range fresh.Import.Stages {
			name := daytwo.ObjectName("Stage", pool, stage.Name)
			done[name], started[name] = i < progress.Verified, progress.Unpaused
		}
	}
	note("", recorded(clusterIn(s, fresh.Name), fresh))
	for _, pool := range fresh.Import.Pools {
		note(pool.Name, recorded(coreObject(s, "MachinePool", pool.Object), fresh))
	}
	return binding.Accounted(is, func(e apply.Effect) bool {
		starts := e.Action == capiimport.ActionPredict || e.Action == capiimport.ActionUnpause
		return done[e.Object] || e.Field != "" || starts && started[e.Object]
	})
}

func changeEffects(changes []capiimport.Change) (effects []apply.Effect) {
	for _, c := range changes {
		effects = append(effects, apply.Effect{Action: "predicted " + daytwo.Action(c.Effect) + " of", Object: c.Object, Field: c.Description})
	}
	return effects
}

func clusterIn(s capiimport.ManagementSnapshot, name string) capiimport.ManagementObject {
	return coreObject(s, clusterKind.Kind, name)
}

func coreObject(s capiimport.ManagementSnapshot, kind, name string) capiimport.ManagementObject {
	for _, o := range s.Objects {
		if o.GroupVersionKind().Group == clusterKind.Group && o.Kind == kind && o.Name == name {
			return o
		}
	}
	return capiimport.ManagementObject{}
}

// recorded returns the record on an object, or a zero one unless it is this adoption's.
func recorded(holder capiimport.ManagementObject, plan capiimport.AdoptionPlan) record.Adoption {
	progress, _ := record.Read[record.Adoption](holder.Annotations, record.AdoptionKey) // the planner reports a bad one
	if progress == nil || !strings.EqualFold(progress.ID, plan.Import.ID) {
		return record.Adoption{}
	}
	return *progress
}

func releaseEffects(plan capiimport.ReleasePlan) (effects []apply.Effect) {
	releases := map[string]daytwo.Step{}
	for _, step := range plan.Steps {
		if step.Action == capiimport.ActionRelease {
			releases[step.Object] = step
		} else {
			effects = append(effects, effectOf(step))
		}
	}
	for _, o := range plan.Objects {
		if step, shown := releases[daytwo.ObjectName(o.Kind, plan.Namespace, o.Name)]; shown {
			e := effectOf(step)
			e.UID = string(o.UID)
			effects = append(effects, e)
		}
	}
	return effects
}

// bindRelease takes in the objects that the approved Cluster has gained, if releasing them
// is no worse than what was approved. Once the run has begun that includes namesakes,
// since a paused CAPZ creates again what has just been released.
func bindRelease(approved, fresh capiimport.ReleasePlan, s capiimport.ManagementSnapshot, begun bool) error {
	if err := sameManagement(approved.Management, s); err != nil {
		return err
	}
	if s.Guards == nil && slices.ContainsFunc(approved.Steps, func(s daytwo.Step) bool { return s.Action == capiimport.ActionUnguard }) {
		return fmt.Errorf("the deletion guard can no longer be read: %s", s.NoGuards)
	}
	was, is := releaseEffects(approved), releaseEffects(fresh)
	allowed, listed, worst := slices.Clone(was), map[string]bool{}, daytwo.NoDisruption
	for _, e := range was {
		if listed[e.Object] = true; finding.Exceeds(e.Disruption, worst) {
			worst = e.Disruption
		}
	}
	inScope := approved.Scope != "" && (fresh.Scope == approved.Scope || begun && fresh.Scope == "")
	for _, e := range is {
		if e.Disruption = worst; inScope && e.Action == capiimport.ActionRelease && (begun || !listed[e.Object]) {
			allowed = append(allowed, e)
		}
	}
	if err := apply.Bind(allowed).Check(fresh.Plan, is); err != nil {
		return err
	}
	left := present(s)
	return apply.Bind(was).Accounted(is, func(e apply.Effect) bool {
		_, found := left[e.Object]
		return e.Action == capiimport.ActionPause || !found
	})
}
