package adopter_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	eks "github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

var background = context.Background()

func (w *world) planAdoption(o capiimport.AdoptionOptions) capiimport.AdoptionPlan {
	snapshot, err := w.plain().Observe(background, w.namespace)
	testkit.NoError(w.t, err)
	imported := sample.Import(w.namespace)
	imported.UID = w.cloudUID
	plan, err := capiimport.PlanAdoption(snapshot, imported, o)
	testkit.NoError(w.t, err)
	return testkit.ViaJSON(w.t, plan)
}

func (w *world) planRelease() capiimport.ReleasePlan {
	snapshot, err := w.plain().Observe(background, w.namespace)
	testkit.NoError(w.t, err)
	plan, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: "prod"})
	testkit.NoError(w.t, err)
	return testkit.ViaJSON(w.t, plan)
}

func (w *world) addMember(kind metav1.TypeMeta, name string) {
	object := w.object(kind)
	object.SetName(name)
	object.SetLabels(map[string]string{"cluster.x-k8s.io/cluster-name": "prod"})
	testkit.NoError(w.t, w.admin.Create(background, object))
}

func (m *memory) recreate(kind string) {
	for _, object := range m.objects {
		if object.GetKind() == kind {
			object.SetUID(object.GetUID() + "-namesake")
		}
	}
}

// cutAt returns an adopter whose context ends as it sends that write.
func (w *world) cutAt(write int) (context.Context, adopter.Adopter) {
	ctx, cancel := context.WithCancel(background)
	return ctx, w.adopter(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if stores(faults.Request{Method: r.Method, URI: r.URL.RequestURI()}) {
				if write--; write == 0 {
					cancel()
				}
			}
			return next.RoundTrip(r)
		})
	}, nil)
}

// change is something that happens between a plan and its apply. Says is in the error, if it stops that.
type change struct {
	says string
	do   func(*world, *memory)
}

// checkBinding tries each change alone, and then several at once. Prepare returns the apply of a plan.
func checkBinding(t *testing.T, changes map[string]change, final string, prepare func(*world) func(adopter.Adopter) error) {
	try := func(t testkit.T, names ...string) {
		w, m := inMemory(t)
		apply, recorder := prepare(w), &faults.Recorder{IsWrite: stores}
		var says []string
		for _, name := range names {
			changes[name].do(w, m)
			says = append(says, changes[name].says)
		}
		err := apply(w.adopter(recorder.Wrap, nil))
		if strings.Join(says, "") != "" {
			_ = testkit.ErrorAs[*daytwo.PlanChangedError](t, testkit.ErrorAs[*daytwo.ApplyError](t, err))
			if len(says) == 1 {
				testkit.Contains(t, err.Error(), says[0])
			}
		} else {
			testkit.NoError(t, err)
			testkit.Equal(t, w.state(), final)
			recorder = &faults.Recorder{IsWrite: stores}
			testkit.NoError(t, apply(w.adopter(recorder.Wrap, nil)))
		}
		testkit.Equal(t, recorder.Writes(), nil)
	}
	names := slices.Sorted(maps.Keys(changes))
	for _, name := range names {
		t.Run(name, func(t *testing.T) { try(t, name) })
	}
	rapid.Check(t, func(t *rapid.T) {
		try(t, rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 3, rapid.ID).Draw(t, "changes")...)
	})
}

func patchTo(kind metav1.TypeMeta, patch string) func(*world, *memory) {
	return func(w *world, _ *memory) { w.patch(w.object(kind), patch) }
}

var elsewhere = change{"another management cluster", func(_ *world, m *memory) { m.uid = "other" }}

func TestAnAdoptionBinds(t *testing.T) {
	t.Parallel()
	checkBinding(t, map[string]change{
		"a label":            {"", patchTo(sample.Cluster, `{"metadata":{"labels":{"a":"b"}}}`)},
		"another field":      {"", patchTo(sample.ControlPlane, `{"spec":{"other":1}}`)},
		"status":             {"", patchTo(sample.Infrastructure, `{"status":{"ready":true}}`)},
		"a hotfix":           {"AWSManagedControlPlane/team/prod spec.mode", patchTo(sample.ControlPlane, `{"spec":{"mode":"hotfix"}}`)},
		"a namesake":         {"Cluster/team/prod was deleted and created again", func(_ *world, m *memory) { m.recreate("Cluster") }},
		"a cloud's namesake": {"cloud/prod was deleted and created again", func(w *world, _ *memory) { w.cloudUID = "second" }},
		"another hub":        elsewhere,
		"a hotfix in the cloud": {"It goes from 2 to 1.", func(w *world, _ *memory) {
			w.predicted = []capiimport.Change{{Effect: capiimport.EffectMutate, Object: "Addon/coredns", Description: "It goes from 2 to 1."}}
		}},
	}, adopted, func(w *world) func(adopter.Adopter) error {
		w.cloudUID = "first"
		testkit.NoError(w.t, w.plain().Apply(background, w.planAdoption(unguarded("observe"))))
		plan := w.planAdoption(unguarded(""))
		return func(a adopter.Adopter) error { return a.Apply(background, plan) }
	})
}

func TestAReleaseBinds(t *testing.T) {
	t.Parallel()
	checkBinding(t, map[string]change{
		"a label":             {"", patchTo(sample.Cluster, `{"metadata":{"labels":{"a":"b"}}}`)},
		"a latecomer":         {"", func(w *world, _ *memory) { w.addMember(sample.Infrastructure, "late") }},
		"a namesake":          {"Cluster/team/prod was deleted and created again", func(_ *world, m *memory) { m.recreate("Cluster") }},
		"a member's namesake": {"AWSManagedCluster/team/prod was deleted", func(_ *world, m *memory) { m.recreate("AWSManagedCluster") }},
		"another hub":         elsewhere,
		"a member has left": {
			"release AWSManagedCluster/team/prod is not done",
			patchTo(sample.Infrastructure, `{"metadata":{"labels":{"cluster.x-k8s.io/cluster-name":"other"}}}`),
		},
	}, released, func(w *world) func(adopter.Adopter) error {
		testkit.NoError(w.t, w.adopt(background, w.plain(), unguarded("")))
		plan := w.planRelease()
		testkit.Contains(w.t, plan.String(), "Scope: the objects of Cluster/team/prod", "Checked: ")
		return func(a adopter.Adopter) error { return a.ApplyRelease(background, plan) }
	})
}

func TestAnEditIsReplacedOnlyOnceItWasShown(t *testing.T) {
	w, _ := inMemory(t)
	edit := after(capiimport.ActionVerify, func() { w.patch(w.object(sample.ControlPlane), `{"spec":{"mode":"hotfix"}}`) })
	err := w.adopter(new(faults.Recorder).Wrap, edit).Apply(background, w.planAdoption(unguarded("")))
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "spec.mode")
	testkit.Contains(t, w.state(), "hotfix")
	plan := w.planAdoption(unguarded(""))
	testkit.Contains(t, plan.String(), "replaces AWSManagedControlPlane/team/prod spec.mode")
	testkit.NoError(t, w.plain().Apply(background, plan))
	testkit.Equal(t, w.state(), adopted)
}

func TestAPlanThatAsksForLessIsNotTheOneApproved(t *testing.T) {
	w, m := inMemory(t)
	plan := w.planAdoption(unguarded(""))
	plan.Options.Until = "observe"
	testkit.ErrorIs(t, w.plain().Apply(background, plan), daytwo.ErrPlanChanged, "update Stage/manage is not done")
	testkit.Equal(t, len(m.objects), 0)
}

func TestAFailedRunSaysWhatItLeftAndTheSamePlanResumes(t *testing.T) {
	for write, says := range map[int]string{1: "may have been created", 2: "is paused", 4: "may be unpaused", 6: "is unpaused and"} {
		w, _ := inMemory(t)
		plan := w.planAdoption(unguarded(""))
		ctx, a := w.cutAt(write)
		run := testkit.ErrorAs[*daytwo.ApplyError](t, a.Apply(ctx, plan))
		testkit.Contains(t, run.Error(), "left behind:\n  Cluster/team/prod "+says, "capiimport release --cluster team/prod --apply")
		testkit.Equal(t, slices.Concat(run.Done, run.InDoubt, run.Left), plan.Steps)
		testkit.NoError(t, w.plain().Apply(background, plan))
		testkit.Equal(t, w.state(), adopted)

		release := w.planRelease()
		ctx, a = w.cutAt(2 * write)
		run = testkit.ErrorAs[*daytwo.ApplyError](t, a.ApplyRelease(ctx, release))
		testkit.Contains(t, fmt.Sprint(run.LeftBehind), "Cluster/team/prod", "paused")
		testkit.Equal(t, slices.Concat(run.Done, run.InDoubt, run.Left), release.Steps)
		testkit.NoError(t, w.plain().ApplyRelease(background, release))
		testkit.Equal(t, w.state(), released)
	}
}

func TestAReleaseDoesNotFightWhatUnpausesTheCluster(t *testing.T) {
	w, _ := inMemory(t)
	testkit.NoError(t, w.adopt(background, w.plain(), unguarded("")))
	sync := after(capiimport.ActionPause, func() { w.patch(w.object(sample.Cluster), `{"spec":{"paused":false}}`) })
	err := w.release(t.Context(), w.adopter(new(faults.Recorder).Wrap, sync))
	testkit.Contains(t, fmt.Sprint(err), "does not last (not paused: Cluster/team/prod)")
}

func firstRelease[V any](t *testing.T, name string) (value V) {
	decoder := json.NewDecoder(bytes.NewReader(testkit.File(t, "testdata/v1/"+name+".json").Data))
	decoder.DisallowUnknownFields()
	testkit.NoError(t, decoder.Decode(&value))
	return value
}

func TestWhatTheFirstReleaseStoredStillWorks(t *testing.T) {
	w, m := inMemory(t)
	annotations := firstRelease[map[string]string](t, "annotations")
	testkit.Equal(t, annotations[record.EnforcedKey], record.Enforced)
	testkit.NoError(t, w.adopt(background, w.plain(), unguarded("observe")))
	w.patch(w.object(sample.Cluster), fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, record.AdoptionKey, annotations[record.AdoptionKey]))

	adoption := firstRelease[capiimport.AdoptionPlan](t, "adoption-plan")
	w.patch(w.object(sample.ControlPlane), `{"spec":{"mode":"hotfix"}}`)
	testkit.ErrorIs(t, w.plain().Apply(background, adoption), daytwo.ErrPlanChanged, "spec.mode")
	w.patch(w.object(sample.ControlPlane), `{"spec":{"mode":"observe"}}`)
	testkit.NoError(t, w.plain().Apply(background, adoption))
	testkit.Equal(t, w.state(), adopted)

	// It states no scope, so it takes in no latecomer.
	release := firstRelease[capiimport.ReleasePlan](t, "release-plan")
	testkit.ErrorIs(t, w.plain().ApplyRelease(background, release), daytwo.ErrPlanChanged, "release ManagedCluster/team/prod was not in the plan")
	maps.DeleteFunc(m.objects, func(path string, _ *unstructured.Unstructured) bool { return strings.Contains(path, ".azure.com/") })
	testkit.NoError(t, w.plain().ApplyRelease(background, release))
	testkit.Equal(t, w.state(), released)
}

func TestRenewTakesTodaysSizesAndCredentialsAndNothingElse(t *testing.T) {
	type inputs struct {
		cloud    capa.Snapshot
		imported capa.ImportOptions
		adoption capiimport.AdoptionOptions
	}
	planWith := func(edit func(*inputs)) capiimport.AdoptionPlan {
		in := inputs{cloud: eks.Cluster("prod"), imported: capa.ImportOptions{Allow: []daytwo.Allowance{{Code: capa.CodeSecretInConfiguration}}}}
		in.cloud.Addons[0].Configuration = "password: hunter2"
		edit(&in)
		imported, err := capa.PlanImport(in.cloud, in.imported)
		testkit.NoError(t, err)
		imported, err = capa.PlanImport(in.cloud.WithTags(imported.Tags), in.imported)
		testkit.NoError(t, err)
		plan, err := capiimport.PlanAdoption(capiimport.ManagementSnapshot{Namespace: imported.Options.Namespace, Kinds: []metav1.TypeMeta{
			sample.Cluster, sample.ControlPlane, sample.Infrastructure,
			{APIVersion: sample.Cluster.APIVersion, Kind: "MachinePool"}, {APIVersion: sample.Infrastructure.APIVersion, Kind: "AWSManagedMachinePool"},
		}}, imported.Import, in.adoption)
		testkit.NoError(t, errors.Join(err, plan.Err()))
		return plan
	}
	text := testkit.JSON(t, planWith(func(*inputs) {}))
	testkit.Lacks(t, text, "hunter2")
	var stored capiimport.AdoptionPlan
	testkit.NoError(t, json.Unmarshal([]byte(text), &stored))
	w, _ := inMemory(t)
	testkit.ErrorIs(t, w.plain().Apply(background, stored), daytwo.ErrInvalidInput, "adopter.Renew")

	renewed, err := adopter.Renew(stored, planWith(func(in *inputs) { in.cloud.NodeGroups[0].Size.Desired = 4 }))
	testkit.NoError(t, err)
	testkit.Contains(t, renewed.Import.Manifests(), "hunter2", "replicas: 4")

	for says, edit := range map[string]func(*inputs){
		"spec.addons[0].configuration": func(in *inputs) { in.cloud.Addons[0].Configuration = "password: hunter3" },
		`(none) -> "v1.99.0"`:          func(in *inputs) { in.cloud.Addons[1].Version = "v1.99.0" },
		"MachinePool/default/":         func(in *inputs) { in.imported.Migrate = []string{"web"} },
		"spec.identityRef":             func(in *inputs) { in.imported.RoleIdentity = "other" },
		"fleet/prod":                   func(in *inputs) { in.imported.Namespace = "fleet" },
		"the deletion guard":           func(in *inputs) { in.adoption.Guard = true },
		"created again":                func(in *inputs) { in.cloud.Cluster.OIDCIssuer += "2" },
	} {
		_, err := adopter.Renew(stored, planWith(edit))
		testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, says)
		testkit.Lacks(t, err.Error(), "hunter")
	}
}

func TestANamesakeInAnotherSubscriptionIsNeverManaged(t *testing.T) {
	w, _ := inMemory(t)
	plan := w.planAdoption(unguarded(""))
	plan.Import.Stages[0].Await[0].ID = "/subscriptions/live/prod"
	found := func(id string) { w.patch(w.object(sample.ControlPlane), `{"status":{"id":"`+id+`"}}`) }
	a := w.adopter(new(faults.Recorder).Wrap, after(capiimport.ActionUnpause, func() { found("/subscriptions/test/prod") }))
	testkit.Contains(t, fmt.Sprint(a.Apply(background, plan)), "has found /subscriptions/test/prod")
	testkit.Contains(t, w.state(), "paused=false observe")
	found("/Subscriptions/live/prod")
	testkit.NoError(t, w.plain().Apply(background, plan))
}
