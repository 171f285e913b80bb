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
	"github.com/daytwo/daytwo/internal/apply"
)

// releasing is one run of ApplyRelease.
type releasing struct {
	Adopter
	ledger *apply.Ledger
	limit  apply.Limit
	// plan is what is left of the approved one.
	plan capiimport.ReleasePlan
	// noGuards says why guards could not be read, if so.
	noGuards string
}

// ApplyRelease carries out what is left of a release, within the plan's scope. It observes
// again after the pause and after the objects of each API group, so that it also finds what a
// controller created just before it was paused. Every error is a [*daytwo.ApplyError].
func (a Adopter) ApplyRelease(ctx context.Context, plan capiimport.ReleasePlan) error {
	r := &releasing{Adopter: a, ledger: apply.NewLedger(apply.Service{}, a.Progress, plan.Steps)}
	err := r.run(ctx, plan)
	return r.ledger.Close(err, r.aftermath())
}

func (r *releasing) run(ctx context.Context, approved capiimport.ReleasePlan) error {
	if err := approved.Err(); err != nil {
		return err
	}
	for begun := false; ; begun = true {
		snapshot, err := r.Observe(ctx, approved.Namespace)
		if err != nil {
			return err
		}
		r.noGuards = snapshot.NoGuards
		if r.plan, err = capiimport.PlanRelease(snapshot, approved.Options); err != nil {
			return err
		}
		if err := bindRelease(approved, r.plan, snapshot, begun); err != nil || r.plan.Empty() {
			return err
		}
		r.ledger.Remaining(r.plan.Steps)
		first := r.plan.Operations[0]
		for _, operation := range r.plan.Operations {
			if operation.Action != first.Action || operation.Target.APIVersion != first.Target.APIVersion {
				break
			}
			if err := r.take(ctx, operation); err != nil {
				return err
			}
		}
	}
}

func (r *releasing) take(ctx context.Context, operation capiimport.ManagementOperation) error {
	state, do := "it is there again", func() error { return r.release(ctx, operation.Step, identify(r.plan.Namespace, operation.Target)) }
	switch operation.Action {
	case capiimport.ActionPause:
		ids := r.unpausedObjects()
		var names []string
		for _, id := range ids {
			names = append(names, nameOf(id))
		}
		state, do = "not paused: "+strings.Join(names, ", "), func() error { return r.pause(ctx, operation.Step, ids) }
	case capiimport.ActionUnguard:
		do = func() error { return r.unguard(ctx, operation.Target.Name) }
	}
	if err := r.limit.Write(operation.Step, state); err != nil {
		return err
	}
	return r.ledger.Do(operation.Step, do)
}

// unpausedObjects starts with the Cluster, whose controllers would undo the pause of the others.
func (r *releasing) unpausedObjects() (ids []*unstructured.Unstructured) {
	for _, member := range slices.Backward(r.plan.Objects) {
		if id := identify(r.plan.Namespace, member); !record.Held(member.APIVersion, member.Annotations) || isCluster(id) && !member.Paused {
			ids = append(ids, id)
		}
	}
	return ids
}

func (a Adopter) pause(ctx context.Context, step daytwo.Step, ids []*unstructured.Unstructured) error {
	for _, id := range ids {
		if _, err := a.edit(ctx, id, hold); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("%s: %w", nameOf(id), err)
		}
	}
	return apply.Sleep(ctx, step, a.interval(), "the controllers to finish the reconciles that they had begun")
}

func hold(object *unstructured.Unstructured) error {
	if annotate(object, record.Hold(object.GetAPIVersion())); isCluster(object) {
		return unstructured.SetNestedField(object.Object, true, "spec", "paused")
	}
	return nil
}

// release deletes an object at a resourceVersion that has no finalizers, so that
// no controller ever sees it deleting. Cluster API and Azure Service Operator
// put theirs back even while paused, so theirs are removed after the request. A provider's
// are removed before it: CAPA's Fargate controller ignores the pause, and would delete the real profile.
func (r *releasing) release(ctx context.Context, step daytwo.Step, id *unstructured.Unstructured) error {
	provider, stripped := strings.HasSuffix(id.GroupVersionKind().Group, "."+clusterKind.Group), false
	return r.waiter().Wait(ctx, step, func(ctx context.Context) ([]string, error) {
		object, err := r.reread(ctx, id)
		if err == nil && (provider || !stripped || !record.Held(id.GetAPIVersion(), object.GetAnnotations())) {
			stripped = true
			object, err = r.edit(ctx, id, strip)
		}
		if err == nil {
			unchanged := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
			err = r.Client.Delete(ctx, object, unchanged)
		}
		if err == nil && len(object.GetFinalizers()) > 0 {
			_, err = r.edit(ctx, id, strip)
		}
		switch {
		case apierrors.IsConflict(err):
			return []string{"its controller to stop updating it"}, r.limit.Conflict(step, "")
		case refusedByGuard(err) && r.noGuards != "":
			return nil, fmt.Errorf("%w; the guard cannot be removed: %s", err, r.noGuards)
		case refusedByGuard(err):
			return []string{"the API server to stop enforcing the deleted admission policy, which normally takes seconds"}, nil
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
	id.SetUID(o.UID)
	return id
}
