package guard

import (
	"context"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	planted.Check(t, 6, func(t *planted.Trial) {
		r := newRig(t.T, Reconciler{})
		refused, failing := r.add("refused"), r.add("failing")
		plane := &unstructured.Unstructured{}
		plane.SetGroupVersionKind(rke.ControlPlane.WithVersion("v1"))
		testkit.NoError(t, r.store.Get(t.Context(), failing.Key(), plane))
		ready := map[string]any{"type": "Ready", "status": "False", "reason": "Error", "message": planted.Ordinary + " failed with " + t.Text()}
		testkit.NoError(t, unstructured.SetNestedSlice(plane.Object, []any{ready}, "status", "conditions"))
		testkit.NoError(t, r.store.Status().Update(t.Context(), plane))
		denial := errors.New("a webhook denies " + t.Text())
		r.store = interceptor.NewClient(r.store, interceptor.Funcs{
			Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
				return denial
			},
		})
		r.restart(Reconciler{Act: true})

		r.once(failing)
		_, err := r.try(refused)
		testkit.ErrorIs(t, err, denial)
		t.Output.WriteString(err.Error())
		for len(r.events.Events) > 0 {
			t.Output.WriteString("\n" + <-r.events.Events)
		}
		testkit.Contains(t, t.Output.String(), "Failed ")
	})
}
