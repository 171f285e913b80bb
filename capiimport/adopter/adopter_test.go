package adopter_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

var kinds = []metav1.TypeMeta{sample.Cluster, sample.ControlPlane, sample.Infrastructure, sample.Operated}

// unguarded keeps a test quick: a server takes a second to enforce a policy.
func unguarded(until string) capiimport.AdoptionOptions {
	return capiimport.AdoptionOptions{Until: until, Allow: []daytwo.Allowance{{Code: capiimport.CodeUnguarded}}}
}

func start(t *testing.T, options kubetest.Options) *kubetest.Server {
	for _, kind := range kinds {
		options.CRDs = append(options.CRDs, kubetest.LooseCRD(kind.APIVersion, kind.Kind))
	}
	return kubetest.Start(t, options)
}

// world is a namespace, a cloud, and stand-ins for the controllers between them.
// They take a pass after each of our writes, so they win every race.
type world struct {
	t         testkit.T
	admin     client.Client
	through   func(faults.Wrap) client.Client
	namespace string
	settings  map[string]string
	predicted []capiimport.Change
	destroyed bool
	cloudUID  string
	judged    []string
}

func newWorld(t *testing.T, server *kubetest.Server) *world {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}
	testkit.NoError(t, server.Client.Create(t.Context(), namespace))
	return worldOn(t, namespace.Name, server.Config, server.Client.RESTMapper())
}

func worldOn(t testkit.T, namespace string, config *rest.Config, mapper meta.RESTMapper) *world {
	w := &world{t: t, namespace: namespace, settings: map[string]string{"version": "1.33"}, through: func(wrap faults.Wrap) client.Client {
		wrapped := rest.CopyConfig(config)
		wrapped.Wrap(wrap)
		c, err := client.New(wrapped, client.Options{Mapper: mapper})
		testkit.NoError(t, err)
		return c
	}}
	w.admin = w.through(nil)
	return w
}

func (w *world) object(kind metav1.TypeMeta) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind.GroupVersionKind())
	object.SetNamespace(w.namespace)
	object.SetName("prod")
	return object
}

func (w *world) get(kind metav1.TypeMeta) *unstructured.Unstructured {
	object := w.object(kind)
	err := w.admin.Get(context.Background(), client.ObjectKeyFromObject(object), object)
	if testkit.NoError(w.t, client.IgnoreNotFound(err)); err != nil {
		return nil
	}
	return object
}

// finalize does what every controller does first, and reports a deletion.
func (w *world) finalize(object *unstructured.Unstructured) (deleting bool) {
	if object != nil && object.GetDeletionTimestamp() == nil && len(object.GetFinalizers()) == 0 {
		object.SetFinalizers([]string{"example.com/cloud"})
		testkit.NoError(w.t, w.admin.Update(context.Background(), object))
	}
	return object != nil && object.GetDeletionTimestamp() != nil
}

func (w *world) reconcile() {
	cluster, controlPlane, operated := w.get(sample.Cluster), w.get(sample.ControlPlane), w.get(sample.Operated)
	// Cluster API and the service operator add their finalizers even while paused.
	w.finalize(cluster)
	if w.finalize(operated) && operated.GetAnnotations()["serviceoperator.azure.com/reconcile-policy"] != "skip" {
		w.destroyed = true
	}
	if cluster == nil || controlPlane == nil {
		return
	}
	_, held := controlPlane.GetAnnotations()["cluster.x-k8s.io/paused"]
	if paused, _, _ := unstructured.NestedBool(cluster.Object, "spec", "paused"); paused || held {
		return
	}
	w.destroyed = w.finalize(controlPlane) || w.destroyed
	if operated == nil {
		operated = w.object(sample.Operated)
		operated.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(controlPlane, controlPlane.GroupVersionKind())})
		testkit.NoError(w.t, w.admin.Create(context.Background(), operated))
	}
	status := fmt.Sprintf(`{"status":{"observedGeneration":%d,"conditions":[{"type":"Ready","status":"True"}]}}`, controlPlane.GetGeneration())
	testkit.NoError(w.t, w.admin.Status().Patch(context.Background(), controlPlane, client.RawPatch(client.Merge.Type(), []byte(status))))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (w *world) adopter(wrap faults.Wrap, report daytwo.Progress) adopter.Adopter {
	c := w.through(func(next http.RoundTripper) http.RoundTripper {
		return wrap(roundTripper(func(r *http.Request) (*http.Response, error) {
			if stores(faults.Request{Method: r.Method, URI: r.URL.RequestURI()}) {
				defer w.reconcile()
			}
			return next.RoundTrip(r)
		}))
	})
	predictor := func(_ context.Context, manifests daytwo.File) (capiimport.Prediction, error) {
		w.judged = append(w.judged, string(manifests.Data))
		prediction := judge.New(w.predicted, nil, finding.Coverage{}, nil)
		prediction.ID, prediction.UID, prediction.Settings = "cloud/prod", w.cloudUID, w.settings
		return prediction, nil
	}
	return adopter.Adopter{Client: c, Predict: predictor, PollInterval: time.Millisecond, Progress: report}
}

// patient is for a guard, which the server takes up to a second to notice.
func (w *world) patient(wrap faults.Wrap, report daytwo.Progress) adopter.Adopter {
	a := w.adopter(wrap, report)
	a.PollInterval = 50 * time.Millisecond
	return a
}

func (w *world) plain() adopter.Adopter { return w.adopter(new(faults.Recorder).Wrap, nil) }

func (w *world) adopt(ctx context.Context, a adopter.Adopter, o capiimport.AdoptionOptions) error {
	snapshot, err := a.Observe(ctx, w.namespace)
	if err != nil {
		return err
	}
	plan, err := capiimport.PlanAdoption(snapshot, sample.Import(w.namespace), o)
	if err != nil {
		return err
	}
	return a.Apply(ctx, testkit.ViaJSON(w.t, plan))
}

func (w *world) release(ctx context.Context, a adopter.Adopter) error {
	snapshot, err := a.Observe(ctx, w.namespace)
	if err != nil {
		return err
	}
	plan, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: "prod"})
	if err != nil {
		return err
	}
	return a.ApplyRelease(ctx, testkit.ViaJSON(w.t, plan))
}

func (w *world) state() string {
	snapshot, err := adopter.Adopter{Client: w.admin}.Observe(context.Background(), w.namespace)
	testkit.NoError(w.t, err)
	enforced, guarded := snapshot.Guards["prod."+w.namespace+".deletion.daytwo.io"]
	lines := []string{fmt.Sprintf("destroyed=%t guarded=%t enforced=%t", w.destroyed, guarded, enforced)}
	for _, o := range snapshot.Objects {
		mode, _, _ := unstructured.NestedString(w.get(o.TypeMeta).Object, "spec", "mode")
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%s paused=%t %s%s", o.Kind, o.Paused, mode, o.Annotations["daytwo.io/adoption"]), " "))
	}
	return strings.Join(lines, "\n")
}

const (
	released = "destroyed=false guarded=false enforced=false"
	adopted  = released + `
AWSManagedCluster paused=false
AWSManagedControlPlane paused=false manage
Cluster paused=false {"version":1,"id":"cloud/prod","unpaused":true,"verified":2}
ManagedCluster paused=false`
)

func wantBlocked(t *testing.T, err error, code daytwo.Code) {
	t.Helper()
	if blocked, ok := errors.AsType[*daytwo.BlockedError](err); !ok || blocked.Findings[0].Code != code {
		t.Fatalf("got %v, want a refusal with %s", err, code)
	}
}

func after(action daytwo.Action, do func()) daytwo.Progress {
	return func(e daytwo.Event) {
		if e.Phase == daytwo.Done && e.Action == action {
			do()
		}
	}
}

func onWaiting(do func()) daytwo.Progress {
	return func(e daytwo.Event) {
		if e.Phase == daytwo.Waiting {
			do()
		}
	}
}

func TestAdoption(t *testing.T) {
	t.Parallel()
	server := start(t, kubetest.Options{Controllers: []string{"garbagecollector"}})
	amongControllersAndOtherWriters(t, server)
	calm := new(faults.Recorder).Wrap
	none := unguarded("")

	t.Run("goes through each stage, then has nothing to write", func(t *testing.T) {
		w := newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("observe")))
		testkit.Contains(t, w.state(), "paused=false observe")
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), none))
		testkit.Equal(t, w.state(), adopted)
		recorder := &faults.Recorder{}
		testkit.NoError(t, w.adopt(t.Context(), w.adopter(recorder.Wrap, nil), none))
		testkit.Equal(t, recorder.Writes(), nil)
	})

	t.Run("stays paused when a change is predicted, and can be released", func(t *testing.T) {
		w := newWorld(t, server)
		a := w.adopter(calm, after(capiimport.ActionCreate, func() {
			w.predicted = []capiimport.Change{{Effect: capiimport.EffectDelete, Object: "Addon/coredns"}}
		}))
		wantBlocked(t, w.adopt(t.Context(), a, none), capiimport.CodePredictedDelete)
		testkit.Contains(t, w.state(), "\nCluster paused=true")
		testkit.NoError(t, w.release(t.Context(), w.plain()))
		testkit.Equal(t, w.state(), released)
	})

	t.Run("predicts a later stage before it stores it", func(t *testing.T) {
		w := newWorld(t, server)
		a := w.adopter(calm, after(capiimport.ActionVerify, func() { w.predicted = []capiimport.Change{{Effect: capiimport.EffectMutate}} }))
		wantBlocked(t, w.adopt(t.Context(), a, none), capiimport.CodePredictedMutate)
		testkit.Contains(t, w.judged[len(w.judged)-1], `"mode":"manage"`)
		testkit.Contains(t, w.state(), "paused=false observe")
	})

	t.Run("does not unpause what was edited after its prediction", func(t *testing.T) {
		w := newWorld(t, server)
		edit := client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"mode":"edited"}}`))
		a := w.adopter(calm, after(capiimport.ActionPredict, func() {
			testkit.NoError(t, server.Client.Patch(t.Context(), w.object(sample.ControlPlane), edit))
		}))
		testkit.ErrorIs(t, w.adopt(t.Context(), a, none), daytwo.ErrPlanChanged)
		testkit.Contains(t, w.state(), "\nCluster paused=true")
	})

	t.Run("reports a changed cloud, on a later run too, until it is accepted", func(t *testing.T) {
		w := newWorld(t, server)
		a := w.adopter(calm, after(capiimport.ActionUnpause, func() { w.settings = map[string]string{"version": "1.34"} }))
		wantBlocked(t, w.adopt(t.Context(), a, none), capiimport.CodeCloudChanged)
		wantBlocked(t, w.adopt(t.Context(), w.plain(), none), capiimport.CodeCloudChanged)
		allow := []daytwo.Allowance{{Code: capiimport.CodeCloudChanged, Object: "version"}}
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), capiimport.AdoptionOptions{Allow: append(allow, none.Allow...)}))
		testkit.Equal(t, w.state(), adopted)
	})

	t.Run("distrusts the Ready of an earlier stage", func(t *testing.T) {
		w := newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("observe")))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		a := w.plain()
		a.Client, a.Progress = server.Client, onWaiting(cancel) // no controller answers
		wait := testkit.ErrorAs[*daytwo.WaitError](t, w.adopt(ctx, a, none))
		testkit.Equal(t, wait.Pending, []string{"AWSManagedControlPlane/prod: its controller has not seen the latest spec yet (observedGeneration is 1, and generation 2)"})
	})

	t.Run("waits for one field to appear and another to go", func(t *testing.T) {
		w := newWorld(t, server)
		imported, waited := sample.Import(w.namespace), []string{}
		imported.Stages[0].Await[0].Present = []string{"metadata", "annotations", "sent"}
		imported.Stages[0].Await[0].Field = []string{"metadata", "annotations", "busy"}
		answers := []string{`{"sent":"1","busy":"1"}`, `{"busy":null}`}
		a := w.adopter(calm, func(e daytwo.Event) {
			if e.Phase == daytwo.Waiting {
				w.patch(w.object(sample.ControlPlane), `{"metadata":{"annotations":`+answers[len(waited)]+`}}`)
				waited = append(waited, strings.TrimPrefix(e.Message, "AWSManagedControlPlane/prod: metadata.annotations."))
			}
		})
		snapshot, err := a.Observe(t.Context(), w.namespace)
		testkit.NoError(t, err)
		plan, err := capiimport.PlanAdoption(snapshot, imported, none)
		testkit.NoError(t, errors.Join(err, a.Apply(t.Context(), plan)))
		testkit.Equal(t, waited, []string{"sent is not set yet", "busy is not gone yet"})
	})

	t.Run("the guard refuses every way to destroy the cluster until a release", func(t *testing.T) {
		w, neighbour := newWorld(t, server), newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.patient(calm, nil), capiimport.AdoptionOptions{}))
		testkit.NoError(t, neighbour.adopt(t.Context(), neighbour.plain(), none))
		refused := func(err error) error {
			if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "would destroy") {
				return fmt.Errorf("not refused by the guard: %w", err)
			}
			return nil
		}
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
		testkit.NoError(t, refused(server.Client.Delete(t.Context(), namespace, client.DryRunAll)))
		for _, kind := range kinds[:3] {
			testkit.NoError(t, refused(server.Client.Delete(t.Context(), kubetest.LooseCRD(kind.APIVersion, kind.Kind), client.DryRunAll)))
		}
		testkit.NoError(t, server.Client.Delete(t.Context(), kubetest.LooseCRD(sample.Operated.APIVersion, sample.Operated.Kind), client.DryRunAll))
		for _, kind := range kinds {
			testkit.NoError(t, refused(server.Client.Delete(t.Context(), w.object(kind))))
			testkit.NoError(t, refused(server.Client.DeleteAllOf(t.Context(), w.object(kind), client.InNamespace(w.namespace))))
			testkit.NoError(t, server.Client.Delete(t.Context(), neighbour.object(kind), client.DryRunAll))
		}
		testkit.NoError(t, w.release(t.Context(), w.patient(calm, nil)))
		testkit.Equal(t, w.state(), released)
		testkit.Equal(t, neighbour.state(), adopted)
	})

	t.Run("the guard is in force as soon as its step is done", func(t *testing.T) {
		w := newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), none))
		var err error
		a := w.patient(calm, after(capiimport.ActionGuard, func() { err = server.Client.Delete(t.Context(), w.object(sample.Cluster)) }))
		testkit.NoError(t, w.adopt(t.Context(), a, capiimport.AdoptionOptions{}))
		testkit.Equal(t, apierrors.ReasonForError(err), metav1.StatusReasonInvalid)
		testkit.Contains(t, w.state(), "enforced=true")
		testkit.NoError(t, server.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "other"}}))
	})

	t.Run("what the first release adopted without a guard gets one, and nothing else", func(t *testing.T) {
		w := newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("observe")))
		recorded := firstRelease[map[string]string](t, "annotations")["daytwo.io/adoption"]
		w.patch(w.object(sample.Cluster), fmt.Sprintf(`{"metadata":{"annotations":{"daytwo.io/adoption":%q}}}`, recorded))
		testkit.NoError(t, w.adopt(t.Context(), w.patient(calm, nil), capiimport.AdoptionOptions{}))
		testkit.Equal(t, w.state(), strings.Replace(adopted, "guarded=false enforced=false", "guarded=true enforced=true", 1))

		blind := w.patient(forbid(http.MethodGet), nil)
		testkit.Contains(t, fmt.Sprint(w.release(t.Context(), blind)), "the guard cannot be removed")
		testkit.NoError(t, w.release(t.Context(), w.patient(calm, nil)))
		testkit.Equal(t, w.state(), released)
	})

	t.Run("a plain deletion destroys the cluster, which the stand-in must show", func(t *testing.T) {
		w := newWorld(t, server)
		testkit.NoError(t, w.adopt(t.Context(), w.plain(), none))
		testkit.NoError(t, w.plain().Client.Delete(t.Context(), w.object(sample.ControlPlane)))
		testkit.Equal(t, w.destroyed, true)
	})
}

func TestAGuardThatIsNotEnforcedHoldsEveryRunUp(t *testing.T) {
	t.Parallel()
	off := map[string]string{"disable-admission-plugins": "ValidatingAdmissionPolicy"}
	w := newWorld(t, start(t, kubetest.Options{Flags: off}))
	holdsUp := func() {
		ctx, cancel := context.WithCancel(t.Context())
		err := w.adopt(ctx, w.adopter(new(faults.Recorder).Wrap, onWaiting(cancel)), capiimport.AdoptionOptions{})
		wait := testkit.ErrorAs[*daytwo.WaitError](t, err)
		testkit.Contains(t, err.Error(), "left behind:\n  ValidatingAdmissionPolicy/prod.")
		testkit.Equal(t, wait.Pending, []string{"the API server to enforce the policy, which normally takes seconds"})
	}
	holdsUp()
	testkit.Equal(t, w.state(), "destroyed=false guarded=true enforced=false")
	holdsUp()
	testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("")))
	holdsUp()
}

func stores(r faults.Request) bool {
	return r.Method != http.MethodGet && !strings.Contains(r.URI, "dryRun=All")
}

// forbid refuses one verb on the parts of a guard.
func forbid(method string) faults.Wrap {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != method || !strings.Contains(r.URL.Path, "/validatingadmissionpolic") {
				return next.RoundTrip(r)
			}
			return &http.Response{StatusCode: http.StatusForbidden, Request: r, Body: http.NoBody}, nil
		})
	}
}

func TestWithoutTheRightsToAGuardGoingOnIsARiskToAccept(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		w, m := inMemory(t)
		a := w.adopter(forbid(method), nil)
		wantBlocked(t, w.adopt(t.Context(), a, capiimport.AdoptionOptions{}), capiimport.CodeUnguarded)
		insisting := unguarded("")
		insisting.Guard = true
		wantBlocked(t, w.adopt(t.Context(), a, insisting), capiimport.CodeUnguarded)
		testkit.Equal(t, len(m.objects), 0)
		testkit.NoError(t, w.adopt(t.Context(), a, unguarded("")))
		testkit.Equal(t, w.state(), adopted)
		testkit.NoError(t, w.release(t.Context(), a))
		testkit.Equal(t, w.state(), released)
	}
}
