package adopter

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
)

func (r *adoption) await(ctx context.Context, step daytwo.Step, expectations []capiimport.Expectation) error {
	return r.waiter().Wait(ctx, step, func(ctx context.Context) (pending []string, err error) {
		for _, want := range expectations {
			object, err := r.get(ctx, want.APIVersion, want.Kind, r.plan.Namespace, want.Name)
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
			if id, _, _ := unstructured.NestedString(object.Object, "status", "id"); want.ID != "" && id != "" && !strings.EqualFold(id, want.ID) {
				return nil, fmt.Errorf("%s/%s has found %s, not %s: give it credentials for the right subscription", want.Kind, want.Name, id, want.ID)
			}
			if err == nil {
				err = meets(object, want)
			}
			if err != nil { // the provider may not have created it yet
				pending = append(pending, fmt.Sprintf("%s/%s: %v", want.Kind, want.Name, err))
			}
		}
		return pending, nil
	})
}

// meets returns an error that says what the object still lacks.
func meets(object *unstructured.Unstructured, want capiimport.Expectation) error {
	var body struct {
		Status struct {
			ObservedGeneration int64              `json:"observedGeneration"`
			Conditions         []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &body); err != nil {
		return err
	}
	observed := []int64{body.Status.ObservedGeneration}
	if want.Condition != "" {
		condition := meta.FindStatusCondition(body.Status.Conditions, want.Condition)
		if condition == nil {
			return fmt.Errorf("no %s condition yet", want.Condition)
		}
		if condition.Status != metav1.ConditionTrue {
			return fmt.Errorf("%s is %s: %s", want.Condition, condition.Status, strings.TrimSpace(condition.Reason+" "+condition.Message))
		}
		observed = append(observed, condition.ObservedGeneration)
	}
	for _, generation := range observed {
		if generation != 0 && generation < object.GetGeneration() {
			return fmt.Errorf("its status is of generation %d, not %d", generation, object.GetGeneration())
		}
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, want.Field...)
	if value == nil {
		value = ""
	}
	if len(want.Field) > 0 && fmt.Sprint(value) != want.Value {
		return fmt.Errorf("%s is not %s yet", strings.Join(want.Field, "."), cmp.Or(want.Value, "gone"))
	}
	if _, found, _ := unstructured.NestedFieldNoCopy(object.Object, want.Present...); !found {
		return fmt.Errorf("%s is not set yet", strings.Join(want.Present, "."))
	}
	return nil
}
