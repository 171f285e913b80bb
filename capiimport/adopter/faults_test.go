package adopter_test

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// meddle labels the object of a write, or the Cluster if that object is still to be created.
func (w *world) meddle(write faults.Request) func() error {
	target, _ := url.Parse(write.URI)
	object, resource := w.object(sample.Cluster), path.Base(path.Dir(target.Path))
	for _, kind := range append(kinds[:4:4], sample.MachinePool, sample.ProviderPool) {
		if resource == strings.ToLower(kind.Kind)+"s" {
			object = w.object(kind)
		}
	}
	if kind, guards := map[string]string{
		"validatingadmissionpolicies": "ValidatingAdmissionPolicy", "validatingadmissionpolicybindings": "ValidatingAdmissionPolicyBinding",
	}[resource]; guards {
		object = w.object(metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind})
		object.SetName(path.Base(target.Path))
	}
	err := w.admin.Patch(context.Background(), object, client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"labels":{"theirs":"yes"}}}`)))
	if testkit.NoError(w.t, client.IgnoreNotFound(err)); err != nil {
		return nil
	}
	return func() error {
		object.SetLabels(nil)
		if err = w.admin.Get(context.Background(), client.ObjectKeyFromObject(object), object); err == nil && len(object.GetLabels()) == 0 {
			return fmt.Errorf("the label of %s is gone", object.GetKind())
		}
		return client.IgnoreNotFound(err)
	}
}

func (w *world) swept(slow bool, run func(context.Context, faults.Wrap) error) faults.World[string] {
	return faults.World[string]{State: w.state, IsWrite: stores, Meddle: w.meddle, Slow: slow, Run: run}
}

func sweepBothJobs(t *testing.T, slow bool, newWorld func(*testing.T) *world) {
	t.Run("adoption", func(t *testing.T) {
		t.Parallel()
		faults.Sweep(t, func(t *testing.T) faults.World[string] {
			w := newWorld(t)
			return w.swept(slow, func(ctx context.Context, wrap faults.Wrap) error {
				return w.adopt(ctx, w.adopter(wrap, nil), unguarded(""))
			})
		})
	})
	t.Run("release", func(t *testing.T) {
		t.Parallel()
		faults.Sweep(t, func(t *testing.T) faults.World[string] {
			w := newWorld(t)
			testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("")))
			return w.swept(slow, func(ctx context.Context, wrap faults.Wrap) error { return w.release(ctx, w.adopter(wrap, nil)) })
		})
	})
}

func TestFaultsInMemory(t *testing.T) {
	t.Parallel()
	sweepBothJobs(t, false, func(t *testing.T) *world { w, _ := inMemory(t); return w })
}

func TestFaultsOnARealServer(t *testing.T) {
	t.Parallel()
	server := start(t, kubetest.Options{})
	sweepBothJobs(t, true, func(t *testing.T) *world { return newWorld(t, server) })
	// Apart, since each run waits for the server to take the policy up.
	t.Run("guard", func(t *testing.T) {
		t.Parallel()
		faults.Sweep(t, func(t *testing.T) faults.World[string] {
			w := newWorld(t, server)
			testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("")))
			// The server recompiles every policy whenever one is added.
			testkit.NoError(t, server.Client.DeleteAllOf(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{}))
			testkit.NoError(t, server.Client.DeleteAllOf(t.Context(), &admissionv1.ValidatingAdmissionPolicy{}))
			return w.swept(true, func(ctx context.Context, wrap faults.Wrap) error {
				return w.adopt(ctx, w.patient(wrap, nil), capiimport.AdoptionOptions{})
			})
		})
	})
}
