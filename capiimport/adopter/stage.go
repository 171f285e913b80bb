package adopter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
)

// preview returns all that the provider would act on in a stage. That includes
// the Cluster's objects that the manifests omit, such as an earlier run's pools.
func (r *adoption) preview(ctx context.Context, stage int) ([]*unstructured.Unstructured, error) {
	objects, err := r.advance(ctx, stage, client.DryRunAll)
	if err != nil {
		return nil, err
	}
	snapshot, err := r.Observe(ctx, r.plan.Namespace)
	if err != nil {
		return nil, err
	}
	members, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: r.plan.Name})
	if err != nil {
		return nil, err
	}
	for _, member := range members.Objects {
		name := daytwo.ObjectName(member.Kind, r.plan.Namespace, member.Name)
		if named(objects, name) != nil || !strings.HasSuffix(member.GroupVersionKind().Group, clusterKind.Group) {
			continue
		}
		object, err := r.get(ctx, member.APIVersion, member.Kind, r.plan.Namespace, member.Name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// advance applies what a stage changes from the one before it, and returns all
// its objects as they then are.
func (r *adoption) advance(ctx context.Context, stage int, options ...client.PatchOption) ([]*unstructured.Unstructured, error) {
	var results []*unstructured.Unstructured
	for _, before := range r.stages[max(stage-1, 0)] {
		if !r.concerns(before.GetKind(), before.GetName()) {
			continue
		}
		after := named(r.stages[stage], nameOf(before))
		if after == nil {
			return nil, input.Errorf("the stage %s lacks %s", r.plan.Import.Stages[stage].Name, nameOf(before))
		}
		change, err := client.MergeFrom(before).Data(after)
		if err != nil {
			return nil, err
		}
		var result *unstructured.Unstructured
		if string(change) == "{}" {
			result, err = r.reread(ctx, r.identified(before))
		} else {
			result, err = r.edit(ctx, r.identified(before), func(live *unstructured.Unstructured) error {
				return cmp.Or(r.checkOverwrites(stage, before, after, live), merge(live, change))
			}, append(options, strict)...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", nameOf(before), err)
		}
		results = append(results, result)
	}
	return results, nil
}

// checkOverwrites catches an edit that was made while an earlier stage ran.
func (r *adoption) checkOverwrites(stage int, before, after, live *unstructured.Unstructured) error {
	update := r.plan.Operations[slices.IndexFunc(r.plan.Operations, func(o capiimport.ManagementOperation) bool {
		return startsStage(o) && r.stageOf(o) == stage && o.Pool == r.pool.Name
	})]
	now := fingerprint.Overwritten(nameOf(live), fingerprint.Spec(before), fingerprint.Spec(after), fingerprint.Spec(live))
	return apply.Bind(overwriteEffects(update.Step, update.Overwrites)).Check(daytwo.Plan{}, overwriteEffects(update.Step, now))
}

// merge refuses to drop an embedded object. A merge patch replaces a whole list,
// and CAPZ deletes from Azure what leaves that one.
func merge(object *unstructured.Unstructured, patch []byte) error {
	before := embedded(object)
	data, err := object.MarshalJSON()
	if err == nil {
		data, err = jsonpatch.MergePatch(data, patch)
	}
	if err == nil {
		err = object.UnmarshalJSON(data)
	}
	if err != nil {
		return err
	}
	for _, reference := range before {
		if !slices.Contains(embedded(object), reference) {
			return apply.Changed("this stage would drop %s from spec.resources, and CAPZ would then delete it; "+
				"to keep it, finish the adoption by editing your own manifests", reference)
		}
	}
	return nil
}
