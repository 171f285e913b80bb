package adopter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
				return nil, fmt.Errorf("%s/%s has found %s, not %s: give Azure Service Operator credentials for the cluster's subscription", want.Kind, want.Name, id, want.ID)
			}
			if err == nil {
				err = meets(object, want)
			}
			if err == nil {
				continue
			}
			for _, why := range append([]string{err.Error()}, failures(object)...) { // the provider may not have created it yet
				if text := fmt.Sprintf("%s/%s: %s", want.Kind, want.Name, why); !slices.Contains(pending, text) {
					pending = append(pending, text)
				}
			}
		}
		return pending, nil
	})
}

// condition has what Cluster API's v1beta1 and Azure Service Operator add to Kubernetes' own.
type condition struct {
	metav1.Condition `json:",inline"`
	Severity         string `json:"severity"`
}

func (c condition) String() string {
	return fmt.Sprintf("%s is %s: %s", c.Type, c.Status, strings.TrimSpace(c.Reason+" "+c.Message))
}

type withStatus struct {
	Status struct {
		ObservedGeneration int64       `json:"observedGeneration"`
		Conditions         []condition `json:"conditions"`
	} `json:"status"`
}

// failures returns the errors that the provider reports. They can be in any condition:
// CAPA puts its failure to reach the cluster's Kubernetes API in SecondaryCidrsReady.
func failures(object *unstructured.Unstructured) (texts []string) {
	var body withStatus
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &body) // meets reports it
	for _, c := range body.Status.Conditions {
		if c.Status == metav1.ConditionFalse && c.Severity == "Error" {
			texts = append(texts, c.String())
		}
	}
	return texts
}

// meets returns an error that says what the object still lacks.
func meets(object *unstructured.Unstructured, want capiimport.Expectation) error {
	var body withStatus
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &body); err != nil {
		return err
	}
	observed := []int64{body.Status.ObservedGeneration}
	if want.Condition != "" {
		i := slices.IndexFunc(body.Status.Conditions, func(c condition) bool { return c.Type == want.Condition })
		if i < 0 {
			return fmt.Errorf("no %s condition yet", want.Condition)
		}
		found := body.Status.Conditions[i]
		if found.Status != metav1.ConditionTrue {
			return errors.New(found.String())
		}
		observed = append(observed, found.ObservedGeneration)
	}
	for _, generation := range observed {
		if generation != 0 && generation < object.GetGeneration() {
			return fmt.Errorf("its controller has not seen the latest spec yet (observedGeneration is %d, and generation %d)", generation, object.GetGeneration())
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
