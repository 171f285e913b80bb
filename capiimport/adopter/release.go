package adopter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/progress"
)

// ApplyRelease carries a release out. It observes again after the pause and after
// the objects of each API group, so that it also finds what a controller created
// just before it was paused.
func (a Adopter) ApplyRelease(ctx context.Context, plan capiimport.ReleasePlan) error {
	if err := plan.Err(); err != nil || plan.Empty() {
		return err
	}
	for {
		snapshot, err := a.Observe(ctx, plan.Namespace)
		if err != nil {
			return err
		}
		fresh, err := capiimport.PlanRelease(snapshot, plan.Options)
		if err != nil {
			return err
		}
		if err := progress.Within(fresh.Plan, plan.Plan); err != nil || fresh.Empty() {
			return err
		}
		switch step := fresh.Steps[0]; step.Action {
		case capiimport.ActionPause:
			err = progress.Do(a.Progress, step, func() error { return a.pause(ctx, step, fresh) })
		case capiimport.ActionUnguard:
			err = progress.Do(a.Progress, step, func() error { return a.unguard(ctx, step) })
		default:
			err = a.releaseGroup(ctx, fresh)
		}
		if err != nil {
			return err
		}
	}
}

// releaseGroup takes a plan that has only release steps left.
func (a Adopter) releaseGroup(ctx context.Context, plan capiimport.ReleasePlan) error {
	for i, step := range plan.Steps {
		if plan.Objects[i].APIVersion != plan.Objects[0].APIVersion {
			break
		}
		id := identify(plan.Namespace, plan.Objects[i])
		if err := progress.Do(a.Progress, step, func() error { return a.release(ctx, step, id) }); err != nil {
			return err
		}
	}
	return nil
}

// pause starts with the Cluster, whose controllers would undo the others' hold.
func (a Adopter) pause(ctx context.Context, step daytwo.Step, plan capiimport.ReleasePlan) error {
	for _, member := range slices.Backward(plan.Objects) {
		id := identify(plan.Namespace, member)
		if record.Held(member.APIVersion, member.Annotations) && (member.Paused || !isCluster(id)) {
			continue
		}
		if _, err := a.edit(ctx, id, hold); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("%s: %w", nameOf(id), err)
		}
	}
	return progress.Sleep(ctx, step, a.interval(), "running passes to end")
}

func hold(object *unstructured.Unstructured) error {
	if annotate(object, record.Hold(object.GetAPIVersion())); isCluster(object) {
		return unstructured.SetNestedField(object.Object, true, "spec", "paused")
	}
	return nil
}

// release deletes an object at a resourceVersion that has no finalizers, so that
// no controller ever sees it deleting. Cluster API and Azure Service Operator
// put theirs back even while held; theirs go after the request instead. A
// provider's never do, as CAPA's Fargate controller acts in spite of a pause.
func (a Adopter) release(ctx context.Context, step daytwo.Step, id *unstructured.Unstructured) error {
	provider, stripped := strings.HasSuffix(id.GroupVersionKind().Group, "."+clusterKind.Group), false
	return progress.Wait(ctx, a.Progress, step, a.interval(), func(ctx context.Context) ([]string, error) {
		object, err := a.get(ctx, id.GetAPIVersion(), id.GetKind(), id.GetNamespace(), id.GetName())
		if err == nil && (provider || !stripped || !record.Held(id.GetAPIVersion(), object.GetAnnotations())) {
			stripped = true
			object, err = a.edit(ctx, id, strip)
		}
		if err == nil {
			unchanged := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
			err = a.Client.Delete(ctx, object, unchanged)
		}
		if err == nil && len(object.GetFinalizers()) > 0 {
			_, err = a.edit(ctx, id, strip)
		}
		switch {
		case apierrors.IsConflict(err):
			return []string{"its controller to stop writing it"}, nil
		case refusedByGuard(err):
			return []string{"the deletion guard to lapse"}, nil
		}
		return nil, client.IgnoreNotFound(err)
	})
}

func strip(object *unstructured.Unstructured) error {
	object.SetFinalizers(nil)
	// This write wakes CAPZ, which even when paused creates what the object
	// embeds. Those objects have been released by now.
	if len(embedded(object)) > 0 {
		unstructured.RemoveNestedField(object.Object, "spec", "resources")
	}
	return hold(object)
}

func identify(namespace string, o capiimport.ManagementObject) *unstructured.Unstructured {
	id := &unstructured.Unstructured{}
	id.SetGroupVersionKind(o.GroupVersionKind())
	id.SetNamespace(namespace)
	id.SetName(o.Name)
	return id
}
