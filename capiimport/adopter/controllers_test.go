package adopter_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// afterWrites adds a controller that takes a pass after each of our writes.
func afterWrites(pass func()) faults.Wrap {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				defer pass()
			}
			return next.RoundTrip(r)
		})
	}
}

func (w *world) patch(object client.Object, patch string) {
	testkit.NoError(w.t, w.admin.Patch(context.Background(), object, client.RawPatch(client.Merge.Type(), []byte(patch))))
}

const embedded = `{"spec":{"resources":[{"kind":"ManagedCluster","metadata":{"name":"prod"}}]}}`

func amongControllersAndOtherWriters(t *testing.T, server *kubetest.Server) {
	none := unguarded("")

	// CAPZ v1.26.0, controllers/resource_reconciler.go: Pause applies what is
	// embedded without an owner, which disowns it, or creates it again.
	t.Run("release leaves nothing that a paused CAPZ applies", func(t *testing.T) {
		w, seen := newWorld(t, server), ""
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), none))
		w.patch(w.object(sample.ControlPlane), embedded)
		pausedPass := func() {
			owner := w.get(sample.ControlPlane)
			if owner == nil || owner.GetAnnotations()["cluster.x-k8s.io/paused"] == "" || owner.GetResourceVersion() == seen {
				return
			}
			seen = owner.GetResourceVersion()
			if resources, _, _ := unstructured.NestedSlice(owner.Object, "spec", "resources"); len(resources) > 0 {
				testkit.NoError(t, client.IgnoreAlreadyExists(server.Client.Create(t.Context(), w.object(sample.Operated))))
				w.patch(w.object(sample.Operated),
					`{"metadata":{"ownerReferences":null,"annotations":{"serviceoperator.azure.com/reconcile-policy":"skip"}}}`)
			}
		}
		testkit.NoError(t, w.release(t.Context(), w.adopter(afterWrites(pausedPass), nil)))
		testkit.Equal(t, w.state(), released)
	})

	// CAPA v2.13.0, exp/controllers/awsfargatepool_controller.go: Reconcile does
	// not look at either pause.
	t.Run("release never shows a deletion to a provider that ignores the pause", func(t *testing.T) {
		w, racesToWin := newWorld(t, server), 3
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), none))
		heedless := func() {
			object := w.get(sample.Infrastructure)
			if object != nil && (object.GetDeletionTimestamp() != nil || racesToWin > 0 && len(object.GetFinalizers()) == 0) {
				w.destroyed, racesToWin = w.finalize(object) || w.destroyed, racesToWin-1
			}
		}
		testkit.NoError(t, w.release(t.Context(), w.adopter(afterWrites(heedless), nil)))
		testkit.Equal(t, w.state(), released)
	})

	// CAPA v2.13.0, controlplane/eks/controllers: a pass that cannot reach the cluster's
	// Kubernetes API says so only in a condition that Ready leaves out.
	t.Run("a wait names the provider's error, whichever condition has it", func(t *testing.T) {
		w := newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("observe")))
		const failing = `{"status":{"conditions":[{"type":"Ready","status":"True"},
			{"type":"EKSControlPlaneCreating","status":"False","severity":"Info","reason":"created"},
			{"type":"SecondaryCidrsReady","status":"False","severity":"Error","reason":"Failed","message":"Unauthorized"}]}}`
		testkit.NoError(t, w.admin.Status().Patch(t.Context(), w.object(sample.ControlPlane), client.RawPatch(client.Merge.Type(), []byte(failing))))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		a := w.plain()
		a.Client, a.Progress = server.Client, onWaiting(cancel)
		testkit.Equal(t, testkit.ErrorAs[*daytwo.WaitError](t, w.adopt(ctx, a, none)).Pending, []string{
			"AWSManagedControlPlane/prod: its controller has not seen the latest spec yet (observedGeneration is 1, and generation 2)",
			"AWSManagedControlPlane/prod: SecondaryCidrsReady is False: Failed Unauthorized",
		})
	})

	t.Run("a stored object that the manifests omit is predicted too", func(t *testing.T) {
		w := newWorld(t, server)
		stray := w.object(sample.Infrastructure)
		stray.SetName("left-out")
		stray.SetLabels(map[string]string{"cluster.x-k8s.io/cluster-name": "prod"})
		testkit.NoError(t, server.Client.Create(t.Context(), stray))
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), none))
		testkit.Contains(t, w.judged[1], "left-out")
	})

	t.Run("a stage does not drop what somebody embedded, which CAPZ would delete", func(t *testing.T) {
		w := newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("observe")))
		w.patch(w.object(sample.ControlPlane), embedded)
		imported, a := sample.Import(w.namespace), w.plain()
		imported.Stages[1].Manifests = strings.Replace(imported.Stages[1].Manifests, "mode: manage", "resources: []", 1)
		snapshot, err := a.Observe(t.Context(), w.namespace)
		testkit.NoError(t, err)
		plan, err := capiimport.PlanAdoption(snapshot, imported, none)
		testkit.NoError(t, err)
		testkit.ErrorIs(t, a.Apply(t.Context(), plan), daytwo.ErrPlanChanged)
	})

	t.Run("a write that times out is not taken for done", func(t *testing.T) {
		w, verifying := newWorld(t, server), false
		a := w.adopter(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				if verifying && r.Method == http.MethodPatch {
					return nil, context.DeadlineExceeded
				}
				return next.RoundTrip(r)
			})
		}, after(capiimport.ActionWait, func() { verifying = true }))
		err := w.adopt(t.Context(), a, unguarded("observe"))
		testkit.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
