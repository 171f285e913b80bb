package adopter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/capiimport/internal/tagging"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/secret"
)

// Renew holds a stored plan against one that was made just now, and returns it ready for
// [Adopter.Apply]: with today's allowances, today's sizes of autoscaled pools, and any
// credential that its JSON left out. Another cluster, other options or other manifests
// give a [*daytwo.PlanChangedError].
func Renew(stored, fresh capiimport.AdoptionPlan) (capiimport.AdoptionPlan, error) {
	if err := cmp.Or(stored.Err(), fresh.Err(),
		tagging.SameCluster(stored.Import, fresh.Import.ID, fresh.Import.UID),
		apply.Same("the Cluster", stored.Namespace+"/"+stored.Name, fresh.Namespace+"/"+fresh.Name),
		apply.Same("the deletion guard", stored.Options.Guard, fresh.Options.Guard),
		apply.Same("the last stage", strings.ToLower(stored.Options.Until), strings.ToLower(fresh.Options.Until)),
	); err != nil {
		return capiimport.AdoptionPlan{}, err
	}
	if slices.ContainsFunc(fresh.Operations, startsStage) {
		if err := sameManifests(stored.Import, fresh.Import); err != nil {
			return capiimport.AdoptionPlan{}, err
		}
	}
	stored.Import.Stages, stored.Options.Allow = fresh.Import.Stages, fresh.Options.Allow
	return stored, nil
}

func sameManifests(stored, fresh capiimport.Import) error {
	redacted := slices.ContainsFunc(stored.Stages, func(s capiimport.Stage) bool { return s.Redacted != "" })
	was, errWas := manifestEffects(stored, redacted)
	is, errIs := manifestEffects(fresh, redacted)
	binding := apply.Bind(was)
	return cmp.Or(errWas, errIs, binding.Check(daytwo.Plan{}, is), binding.Accounted(is, func(apply.Effect) bool { return false }))
}

func manifestEffects(imported capiimport.Import, redacted bool) (effects []apply.Effect, err error) {
	for _, stage := range imported.Stages {
		if redacted {
			stage.Manifests = cmp.Or(stage.Redacted, stage.Manifests)
		}
		objects, err := decode(stage.Manifests)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			for path, value := range fingerprint.Fields(object) {
				if strings.HasSuffix(path, ".configuration") { // an addon's, which may hold any secret
					value = secret.Digest(imported.ID, value)
				}
				effects = append(effects, apply.Effect{Action: daytwo.Action(stage.Name), Object: nameOf(object), Field: path, To: value})
			}
		}
	}
	return effects, nil
}
