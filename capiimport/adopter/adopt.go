package adopter

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/progress"
)

// A misspelt field that the server dropped could cost the cluster.
var strict = client.FieldValidation(metav1.FieldValidationStrict)

// adoption is one run of Apply.
type adoption struct {
	Adopter
	plan    capiimport.AdoptionPlan
	stages  [][]*unstructured.Unstructured
	cluster *unstructured.Unstructured
	// What the last prediction saw: the objects, and the cloud's settings.
	judged   []*unstructured.Unstructured
	settings map[string]string
}

// Apply carries an adoption out. If the stored objects would change the cloud,
// it returns a [*daytwo.BlockedError] before the provider sees them; likewise if
// the cloud has changed after a stage. Back out with a release, never by
// deleting the objects.
func (a Adopter) Apply(ctx context.Context, plan capiimport.AdoptionPlan) error {
	if err := plan.Err(); err != nil || plan.Empty() {
		return err
	}
	if a.Predict == nil {
		return input.Errorf("an adoption needs Adopter.Predict")
	}
	snapshot, err := a.Observe(ctx, plan.Namespace)
	if err != nil {
		return err
	}
	run := adoption{Adopter: a}
	if run.plan, err = capiimport.PlanAdoption(snapshot, plan.Import, plan.Options); err != nil {
		return err
	}
	if err := progress.Within(run.plan.Plan, plan.Plan); err != nil {
		return err
	}
	for _, stage := range plan.Import.Stages {
		objects, err := decode(stage.Manifests)
		if err != nil {
			return err
		}
		run.stages = append(run.stages, objects)
	}
	run.cluster = run.stages[0][slices.IndexFunc(run.stages[0], isCluster)]
	for _, step := range run.plan.Steps {
		if err := progress.Do(a.Progress, step, func() error { return run.take(ctx, step) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *adoption) take(ctx context.Context, step daytwo.Step) error {
	stage := slices.IndexFunc(r.plan.Import.Stages, func(s capiimport.Stage) bool {
		return daytwo.ObjectName("Stage", "", s.Name) == step.Object
	})
	switch step.Action {
	case capiimport.ActionGuard:
		return r.guard(ctx, step)
	case capiimport.ActionCreate:
		object := named(r.stages[0], step.Object).DeepCopy()
		if isCluster(object) {
			r.record(object, record.Adoption{})
		}
		return r.Client.Create(ctx, object, strict)
	case capiimport.ActionPredict:
		return r.predict(ctx, stage)
	case capiimport.ActionUnpause:
		return r.unpause(ctx)
	case capiimport.ActionUpdate:
		_, err := r.advance(ctx, stage)
		return err
	case capiimport.ActionWait:
		return r.await(ctx, step, r.plan.Import.Stages[stage].Await)
	default:
		return r.verify(ctx, stage)
	}
}

// predict judges the objects as the server holds them, or would after the
// stage's update: with its defaults, its webhooks' and anybody's edits.
func (r *adoption) predict(ctx context.Context, stage int) (err error) {
	if r.judged, err = r.preview(ctx, stage); err != nil {
		return err
	}
	prediction, err := r.judge(ctx, r.judged)
	if err != nil {
		return err
	}
	r.settings = prediction.Settings
	return prediction.Err()
}

// unpause records the baseline in the same write, and only if nothing was edited
// since it was judged.
func (r *adoption) unpause(ctx context.Context) error {
	now, err := r.preview(ctx, 0)
	if err != nil {
		return err
	}
	for _, object := range now {
		judged := named(r.judged, nameOf(object))
		if judged == nil || object.GetUID() != judged.GetUID() || object.GetGeneration() != judged.GetGeneration() {
			return fmt.Errorf("%w: %s was edited after its prediction", daytwo.ErrPlanChanged, nameOf(object))
		}
	}
	_, err = r.edit(ctx, r.cluster, func(cluster *unstructured.Unstructured) error {
		r.record(cluster, record.Adoption{Unpaused: true, Baseline: r.settings})
		return unstructured.SetNestedField(cluster.Object, false, "spec", "paused")
	})
	return err
}

func (r *adoption) verify(ctx context.Context, stage int) error {
	prediction, err := r.judge(ctx, r.stages[stage])
	if err != nil {
		return err
	}
	_, err = r.edit(ctx, r.cluster, func(cluster *unstructured.Unstructured) error {
		recorded, err := record.Read[record.Adoption](cluster.GetAnnotations(), record.AdoptionKey)
		if err != nil || recorded == nil {
			return fmt.Errorf("%w: the annotation %s was changed", daytwo.ErrPlanChanged, record.AdoptionKey)
		}
		drift := judge.Drift(recorded.Baseline, prediction.Settings, r.plan.Options.Allow)
		recorded.Verified, recorded.Baseline = stage+1, prediction.Settings
		if recorded.Verified == len(r.stages) {
			recorded.Baseline = nil
		}
		r.record(cluster, *recorded)
		return drift.Err()
	})
	return err
}

func (r *adoption) record(cluster *unstructured.Unstructured, progress record.Adoption) {
	progress.Version, progress.ID = record.Version, r.plan.Import.ID
	annotate(cluster, map[string]string{record.AdoptionKey: record.Text(progress)})
}

func (r *adoption) judge(ctx context.Context, objects []*unstructured.Unstructured) (capiimport.Prediction, error) {
	var specs []*unstructured.Unstructured
	for _, object := range objects {
		spec := object.DeepCopy()
		spec.SetManagedFields(nil)
		delete(spec.Object, "status")
		specs = append(specs, spec)
	}
	data, err := json.Marshal(specs)
	if err != nil {
		return capiimport.Prediction{}, err
	}
	return r.Predict(ctx, daytwo.File{Name: "the management cluster's objects", Data: data})
}

func decode(manifests string) ([]*unstructured.Unstructured, error) {
	found, err := input.Manifests(daytwo.File{Name: "the manifests", Data: []byte(manifests)})
	objects := make([]*unstructured.Unstructured, len(found))
	for i, object := range found {
		objects[i] = &unstructured.Unstructured{}
		if err := object.Decode(objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, err
}

func nameOf(o *unstructured.Unstructured) string {
	return daytwo.ObjectName(o.GetKind(), o.GetNamespace(), o.GetName())
}

// named returns nil if no object has the name.
func named(objects []*unstructured.Unstructured, name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return nameOf(o) == name }); i >= 0 {
		return objects[i]
	}
	return nil
}

func isCluster(o *unstructured.Unstructured) bool {
	return o.GroupVersionKind().GroupKind() == clusterKind
}
