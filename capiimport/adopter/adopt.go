package adopter

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/capiimport/internal/tagging"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/codec"
	"github.com/daytwo/daytwo/internal/input"
)

// A misspelt field that the server dropped could cost the cluster.
var strict = client.FieldValidation(metav1.FieldValidationStrict)

// adoption is one run of Apply.
type adoption struct {
	Adopter
	ledger *apply.Ledger
	// plan is what is left of the approved one. Its UIDs gains those of what is created.
	plan     capiimport.AdoptionPlan
	snapshot capiimport.ManagementSnapshot
	standing standing
	// pool is the late pool that the present step is about, if any.
	pool   capiimport.ImportedPool
	stages [][]*unstructured.Unstructured
	// What the last prediction saw: the objects, and the cloud's settings.
	judged   []*unstructured.Unstructured
	settings map[string]string
}

// Apply carries out what is left of an adoption, and nothing that the plan did not show.
// If the stored objects would change the cloud, it stops with a [*daytwo.BlockedError]
// before the provider sees them; likewise if the cloud has changed after a stage. Every
// error is a [*daytwo.ApplyError]. Back out with a release, never by deleting the objects.
func (a Adopter) Apply(ctx context.Context, plan capiimport.AdoptionPlan) error {
	r := &adoption{Adopter: a, ledger: apply.NewLedger(apply.Service{}, a.Progress, plan.Steps)}
	err := r.prepare(ctx, plan)
	for i := 0; err == nil && i < len(r.plan.Operations); i++ {
		err = r.ledger.Do(r.plan.Operations[i].Step, func() error { return r.take(ctx, r.plan.Operations[i]) })
	}
	return r.ledger.Close(err, r.aftermath())
}

// prepare plans again, and compares that and the cloud with the approved plan. It writes nothing.
func (r *adoption) prepare(ctx context.Context, approved capiimport.AdoptionPlan) error {
	if err := approved.Err(); err != nil {
		return err
	}
	if r.Predict == nil && !approved.Empty() {
		return input.Errorf("an adoption needs Adopter.Predict")
	}
	snapshot, err := r.Observe(ctx, approved.Namespace)
	if err != nil {
		return err
	}
	// The first release set a guard only when asked, and its plans bind by what they show.
	if r.snapshot = snapshot; approved.Operations == nil {
		approved.Options.Allow = append(slices.Clip(approved.Options.Allow), daytwo.Allowance{Code: capiimport.CodeUnguarded})
	}
	if r.plan, err = capiimport.PlanAdoption(snapshot, approved.Import, approved.Options); err != nil {
		return err
	}
	r.standing = standingOf(snapshot, r.plan)
	if err := bindAdoption(approved, r.plan, snapshot); err != nil {
		return err
	}
	r.ledger.Remaining(r.plan.Steps)
	for _, stage := range approved.Import.Stages {
		objects, err := decode(stage.Manifests)
		if err != nil {
			return err
		}
		r.stages = append(r.stages, objects)
	}
	return r.checkCloud(ctx)
}

// checkCloud stops an adoption whose manifests would undo what was done to the cloud since
// they were reviewed, even if changes of that kind are allowed.
func (r *adoption) checkCloud(ctx context.Context) error {
	for _, operation := range slices.Backward(r.plan.Operations) {
		if !startsStage(operation) {
			continue
		}
		prediction, err := r.judge(ctx, r.stages[r.stageOf(operation)])
		if err != nil {
			return err
		}
		return apply.Bind(changeEffects(r.plan.Import.Predicted)).Check(prediction.Plan, changeEffects(prediction.Changes))
	}
	return nil
}

func startsStage(o capiimport.ManagementOperation) bool {
	return o.Action == capiimport.ActionUnpause || o.Action == capiimport.ActionUpdate
}

func (r *adoption) stageOf(o capiimport.ManagementOperation) int {
	return slices.IndexFunc(r.plan.Import.Stages, func(s capiimport.Stage) bool { return s.Name == o.Stage })
}

func (r *adoption) take(ctx context.Context, operation capiimport.ManagementOperation) error {
	r.pool = poolOf(r.plan.Import, operation)
	switch stage := r.stageOf(operation); operation.Action {
	case capiimport.ActionGuard:
		return r.guard(ctx, operation.Step)
	case capiimport.ActionCreate:
		return r.create(ctx, named(r.stages[0], nameOf(identify(r.plan.Namespace, operation.Target))).DeepCopy())
	case capiimport.ActionPredict:
		return r.predict(ctx, stage)
	case capiimport.ActionUnpause:
		return r.unpause(ctx)
	case capiimport.ActionUpdate:
		_, err := r.advance(ctx, stage)
		return err
	case capiimport.ActionWait:
		return r.await(ctx, operation.Step, slices.DeleteFunc(slices.Clone(r.plan.Import.Stages[stage].Await), func(e capiimport.Expectation) bool {
			return !r.concerns(e.Kind, e.Name)
		}))
	default:
		return r.verify(ctx, stage)
	}
}

func (r *adoption) create(ctx context.Context, object *unstructured.Unstructured) error {
	if nameOf(object) == nameOf(r.holder()) {
		if r.record(object, record.Adoption{}); !isCluster(object) {
			annotate(object, map[string]string{record.PausedKey: "true"})
		}
	}
	err := r.Client.Create(ctx, object, strict)
	if r.plan.UIDs[nameOf(object)] = object.GetUID(); isCluster(object) && err == nil {
		r.standing = stillPaused
	}
	return err
}

// identified returns a manifest with the UID that its object had when the run first saw it.
func (r *adoption) identified(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	id := manifest.DeepCopy()
	id.SetUID(r.plan.UIDs[nameOf(id)])
	return id
}

// holder returns the object that is paused and has the record: the Cluster, or a late pool's MachinePool.
func (r *adoption) holder() *unstructured.Unstructured {
	return r.identified(r.stages[0][slices.IndexFunc(r.stages[0], func(o *unstructured.Unstructured) bool {
		return r.pool.Name == "" && isCluster(o) || o.GetKind() == "MachinePool" && o.GetName() == r.pool.Object
	})])
}

// concerns reports whether the present step is about an object.
func (r *adoption) concerns(kind, name string) bool {
	return r.pool.Name == "" || name == r.pool.Object && strings.HasSuffix(kind, "Pool")
}

func poolOf(imported capiimport.Import, operation capiimport.ManagementOperation) capiimport.ImportedPool {
	if i := slices.IndexFunc(imported.Pools, func(p capiimport.ImportedPool) bool { return p.Name == operation.Pool }); i >= 0 {
		return imported.Pools[i]
	}
	return capiimport.ImportedPool{}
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
			return apply.Changed("%s was edited after it was checked against the cloud, so it stays paused", nameOf(object))
		}
	}
	_, err = r.edit(ctx, r.holder(), func(holder *unstructured.Unstructured) error {
		if r.record(holder, record.Adoption{Unpaused: true, Baseline: r.settings}); !isCluster(holder) {
			unstructured.RemoveNestedField(holder.Object, "metadata", "annotations", record.PausedKey)
			return nil
		}
		r.standing = maybeUnpaused
		return unstructured.SetNestedField(holder.Object, false, "spec", "paused")
	})
	if err == nil && r.pool.Name == "" {
		r.standing = unpaused
	}
	return err
}

func (r *adoption) verify(ctx context.Context, stage int) error {
	prediction, err := r.judge(ctx, r.stages[stage])
	if err != nil {
		return err
	}
	_, err = r.edit(ctx, r.holder(), func(holder *unstructured.Unstructured) error {
		recorded, err := record.Read[record.Adoption](holder.GetAnnotations(), record.AdoptionKey)
		if err != nil || recorded == nil {
			return apply.Changed("the annotation %s of %s was changed", record.AdoptionKey, nameOf(holder))
		}
		drift := judge.Drift(judge.SealedLike(recorded.Baseline, prediction.Settings, prediction.UID), prediction.Settings, r.plan.Options.Allow)
		recorded.Verified, recorded.Baseline = stage+1, prediction.Settings
		if recorded.Verified == len(r.stages) {
			recorded.Baseline = nil
		}
		r.record(holder, *recorded)
		return drift.Err()
	})
	return err
}

func (r *adoption) record(holder *unstructured.Unstructured, progress record.Adoption) {
	progress.ID = r.plan.Import.ID
	annotate(holder, map[string]string{record.AdoptionKey: codec.Encode(progress)})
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
	prediction, err := r.Predict(ctx, daytwo.File{Name: "the management cluster's objects", Data: data})
	if err == nil && prediction.ID != "" {
		err = tagging.SameCluster(r.plan.Import, prediction.ID, prediction.UID)
	}
	return prediction, err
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
