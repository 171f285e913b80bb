package adopter

import (
	"context"
	"errors"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/record"
)

var (
	policyKind  = admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy")
	bindingKind = admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding")
	guardKinds  = []schema.GroupVersionKind{bindingKind, policyKind}
)

func (a Adopter) observeGuards(ctx context.Context) (map[string]bool, error) {
	guards, enforcedParts := map[string]bool{}, map[string]int{}
	for _, kind := range guardKinds {
		parts, err := a.listMetadata(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if metav1.HasAnnotation(part.ObjectMeta, record.EnforcedKey) {
				enforcedParts[part.Name]++
			}
			if strings.HasSuffix(part.Name, ".daytwo.io") {
				guards[part.Name] = enforcedParts[part.Name] == len(guardKinds)
			}
		}
	}
	return guards, nil
}

// enforcementTime is far longer than an API server takes to compile a policy.
const enforcementTime = 2 * time.Minute

var errNotEnforced = errors.New("the API server has not enforced the policy after two minutes, so its ValidatingAdmissionPolicy plugin seems to be off")

// guard turns a guard that cannot be had into the risk of going without. Reading does
// not show the rights to create one, so this is where their lack comes out.
func (r *adoption) guard(ctx context.Context, step daytwo.Step) error {
	err := r.installGuard(ctx, step)
	if !apierrors.IsForbidden(err) && !errors.Is(err, errNotEnforced) {
		return err
	}
	without := r.snapshot
	without.NoGuards = err.Error()
	plan, planErr := capiimport.PlanAdoption(without, r.plan.Import, r.plan.Options)
	return errors.Join(err, planErr, plan.Err())
}

// installGuard creates the policy and its binding, and notes on both when they work.
func (r *adoption) installGuard(ctx context.Context, step daytwo.Step) error {
	manifests, err := capiimport.DeletionGuard(daytwo.File{Name: "the manifests", Data: []byte(r.plan.Import.Manifests())})
	if err != nil {
		return err
	}
	objects, err := decode(manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := r.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	if err := r.awaitEnforcement(ctx, step, objects[0].GetName()); err != nil {
		return err
	}
	for _, object := range objects {
		if _, err := r.edit(ctx, object, noteEnforced); err != nil {
			return err
		}
	}
	return nil
}

func noteEnforced(part *unstructured.Unstructured) error {
	annotate(part, map[string]string{record.EnforcedKey: record.Enforced})
	return nil
}

// awaitEnforcement gives the API server the moment that it needs to take a policy
// up. It never does if its admission plugin is off.
func (r *adoption) awaitEnforcement(ctx context.Context, step daytwo.Step, guard string) error {
	deadline := time.Now().Add(enforcementTime)
	return r.waiter().Wait(ctx, step, func(ctx context.Context) ([]string, error) {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.plan.Namespace, Name: guard}}
		switch err := r.Client.Create(ctx, probe, client.DryRunAll); {
		case err == nil && time.Now().After(deadline):
			return nil, errNotEnforced
		case err == nil:
			return []string{"the API server to enforce the policy, which normally takes seconds"}, nil
		case refusedByGuard(err):
			return nil, nil
		default:
			return nil, err
		}
	})
}

func (a Adopter) unguard(ctx context.Context, name string) error {
	for _, kind := range guardKinds {
		guard := &unstructured.Unstructured{}
		guard.SetGroupVersionKind(kind)
		guard.SetName(name)
		if err := a.Client.Delete(ctx, guard); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func refusedByGuard(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), ".daytwo.io' denied request")
}
