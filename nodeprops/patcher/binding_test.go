package patcher_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

// counted applies a plan, and returns its writes.
func counted(t testkit.T, c client.Client, plan nodeprops.SyncPlan) ([]string, error) {
	recorder := &faults.Recorder{}
	err := patcher.Patcher{Client: through(t, served(c), recorder.Wrap), Concurrency: 1}.Hurried().Apply(context.Background(), plan)
	return recorder.Writes(), err
}

func merge(t testkit.T, c client.Client, object client.Object, patch string) {
	testkit.NoError(t, c.Patch(context.Background(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func recreate(t testkit.T, c client.Client, object client.Object) {
	ctx := context.Background()
	testkit.NoError(t, errors.Join(c.Get(ctx, client.ObjectKeyFromObject(object), object), c.Delete(ctx, object)))
	object.SetUID("")
	object.SetResourceVersion("")
	testkit.NoError(t, c.Create(ctx, object))
}

func TestPlanBinds(t *testing.T) {
	type change = func(*testing.T, client.Client)
	node := func(name, patch string) change {
		return func(t *testing.T, c client.Client) { merge(t, c, nodetest.Bare(name), patch) }
	}
	machine := func(name, annotations string) change {
		return func(t *testing.T, c client.Client) {
			merge(t, c, nodetest.Machine(t, "prod", name), `{"metadata":{"annotations":`+annotations+`}}`)
		}
	}
	for name, c := range map[string]struct {
		change     change
		difference string
	}{
		"nothing":           {func(*testing.T, client.Client) {}, ""},
		"another label":     {node("cp-1", `{"metadata":{"labels":{"other":"1"}}}`), ""},
		"a part is done":    {node("cp-1", `{"spec":{"taints":[{"key":"ours","effect":"NoSchedule"}]}}`), ""},
		"an annotation":     {node("cp-2", `{"metadata":{"annotations":{"a":"b"}}}`), ""},
		"a hotfix":          {node("cp-3", `{"spec":{"taints":[{"key":"ours","value":"hotfix","effect":"NoSchedule"}]}}`), `"hotfix" -> ""`},
		"another rule fits": {node("cp-3", `{"metadata":{"labels":{"pool":"gpu"}}}`), `label gpu ((none) -> "yes") was not in the plan`},
		"a namesake Node":   {func(t *testing.T, c client.Client) { recreate(t, c, nodetest.Bare("cp-3")) }, "Node/cp-3 was deleted and created again"},
		"a namesake Machine": {
			func(t *testing.T, c client.Client) { recreate(t, c, nodetest.Machine(t, "prod", "cp-3")) }, "Machine/default/cp-3 was deleted and created again"},
		"a confirmed Node is gone": {
			func(t *testing.T, c client.Client) { testkit.NoError(t, c.Delete(t.Context(), nodetest.Bare("cp-2"))) }, "restore Node/cp-2 is not done"},
		"a paused Machine": {machine("cp-1", `{"cluster.x-k8s.io/paused":""}`), `taint ours:NoSchedule ((none) -> "") is not done`},
		"an exemption":     {machine("cp-3", `{"cluster.x-k8s.io/skip-remediation":""}`), "remediate Machine/default/cp-3 is not done"},
		"another record":   {machine("cp-2", `{"daytwo.io/node-record":"{\"version\":1,\"nodeUID\":\"x\"}"}`), "the record of cp-2"},
		"no Machines":      {func(t *testing.T, c client.Client) { resetMachines(t, c) }, "now there are none"},
	} {
		t.Run(name, func(t *testing.T) {
			store := newFake(t)
			options := troubled(t, store, true)
			options.Rules = decodeRules(t, `[{name: taints, taints: [{key: ours, effect: NoSchedule}]},
  {name: gpu, selector: {matchLabels: {pool: gpu}}, labels: {gpu: "yes"}}]`)
			plan := planFor(t, patcher.Patcher{Client: store}, options)
			c.change(t, store)
			writes, err := counted(t, store, plan)
			if c.difference == "" {
				testkit.NoError(t, err)
				testkit.Equal(t, planFor(t, patcher.Patcher{Client: store}, options).Steps, []daytwo.Step{})
				writes, err = counted(t, store, plan)
				testkit.NoError(t, err)
			} else {
				testkit.Contains(t, strings.Join(testkit.ErrorAs[*daytwo.PlanChangedError](t, err).Differences, "\n"), c.difference)
			}
			testkit.Equal(t, writes, nil)
		})
	}
}

func decodeRules(t testkit.T, list string) *nodeprops.Rules {
	rules, err := nodeprops.DecodeRules(daytwo.File{Data: []byte("apiVersion: daytwo/v1\nkind: NodeRules\nrules: " + list)})
	testkit.NoError(t, err)
	return rules
}

func TestSavedTimeIsNotTakenForThePresent(t *testing.T) {
	node, machine := nodetest.Bare("n"), nodetest.Machine(t, "prod", "n")
	then := time.Now().Add(-time.Hour)
	node.UID, node.CreationTimestamp.Time = "n", then
	c := newFake(t, node, machine)
	plan := planFor(t, patcher.Patcher{Client: c}, nodeprops.SyncOptions{Now: then})
	testkit.Equal(t, plan.Judgements[0].Verdict, nodeprops.StillJoining)
	_, err := counted(t, c, plan)
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "joining")
}

func TestTaintThatAnAgentHasRemovedCountsAsDone(t *testing.T) {
	c := newFake(t, nodetest.Bare("n"))
	plan := planFor(t, patcher.Patcher{Client: c}, nodeprops.SyncOptions{Rules: decodeRules(t, `[{name: a, taints: [{key: boot, effect: NoSchedule, once: true}]}]`)})
	testkit.NoError(t, patcher.Patcher{Client: c}.Apply(t.Context(), plan))
	merge(t, c, nodetest.Bare("n"), `{"spec":{"taints":null}}`)
	writes, err := counted(t, c, plan)
	testkit.NoError(t, err)
	testkit.Equal(t, writes, nil)
}

func TestPauseThatCannotBeReadStopsAnApply(t *testing.T) {
	store := newFake(t)
	plan := planFor(t, patcher.Patcher{Client: store}, troubled(t, store, true))
	writes, err := counted(t, interceptor.NewClient(store, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if list.GetObjectKind().GroupVersionKind().Kind == "ClusterList" {
				return apierrors.NewForbidden(corev1.Resource("clusters"), "", errors.New("no such right"))
			}
			return c.List(ctx, list, options...)
		},
	}), plan)
	testkit.ErrorIs(t, err, daytwo.ErrBlocked, "InputUnknown", "no such right")
	testkit.Equal(t, writes, nil)
}

// properties lists the labels and taints of every Node, and its UID.
func properties(t testkit.T, c client.Client) map[string]string {
	var nodes corev1.NodeList
	testkit.NoError(t, c.List(context.Background(), &nodes))
	all := map[string]string{}
	for _, node := range nodes.Items {
		for key, value := range node.Labels {
			if !strings.HasPrefix(key, nodeprops.ProofLabel) {
				all[fmt.Sprint(node.UID, " label ", key)] = "=" + value
			}
		}
		for _, taint := range node.Spec.Taints {
			all[fmt.Sprint(node.UID, " taint ", taint.Key)] = "=" + taint.Value
		}
	}
	return all
}

func TestOnlyApprovedChangesAreMade(t *testing.T) {
	names, keys, values := rapid.SampledFrom([]string{"m", "n", "late"}), rapid.SampledFrom([]string{"a", "b"}), rapid.SampledFrom([]string{"", "1"})
	var runs, applied, stopped int
	rapid.Check(t, func(t *rapid.T) {
		runs++
		c := newFake(t, nodetest.Bare("m"), nodetest.Bare("n"))
		p, ctx := patcher.Patcher{Client: c}, context.Background()
		plan := func() nodeprops.SyncPlan {
			o := nodeprops.SyncOptions{Allow: []daytwo.Allowance{{Code: nodeprops.CodeKubeletSelector}}, Rules: decodeRules(t, fmt.Sprintf(`[{name: all, labels: {%s: %q}},
  {name: some, selector: {matchLabels: {b: "1"}}, taints: [{key: %s, value: %q, effect: NoSchedule}]}]`,
				keys.Draw(t, "label"), values.Draw(t, "value"), keys.Draw(t, "taint"), values.Draw(t, "value")))}
			snapshot, err := p.Observe(ctx, o)
			testkit.NoError(t, err)
			plan, err := nodeprops.PlanSync(snapshot, o)
			testkit.NoError(t, err)
			return testkit.ViaJSON(t, plan)
		}
		disturb := func() {
			for range rapid.IntRange(0, 3).Draw(t, "changes") {
				node := nodetest.Bare(names.Draw(t, "node"))
				testkit.NoError(t, client.IgnoreAlreadyExists(c.Create(ctx, node.DeepCopy())))
				key, value := keys.Draw(t, "key"), values.Draw(t, "value")
				switch rapid.IntRange(0, 5).Draw(t, "kind") {
				case 0:
					merge(t, c, node, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, key, value))
				case 1:
					merge(t, c, node, fmt.Sprintf(`{"spec":{"taints":[{"key":%q,"value":%q,"effect":"NoSchedule"}]}}`, key, value))
				case 2:
					merge(t, c, node, fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, key))
				case 3:
					recreate(t, c, node)
				case 4:
					testkit.NoError(t, c.Delete(ctx, node))
				case 5:
					testkit.NoError(t, p.Apply(ctx, plan()))
				}
			}
		}
		disturb()
		approved, reviewed := plan(), properties(t, c)
		disturb()
		before := properties(t, c)
		writes, err := counted(t, c, approved)
		if err != nil {
			stopped++
			testkit.ErrorIs(t, err, daytwo.ErrPlanChanged)
			testkit.Equal(t, writes, nil)
			return
		}
		applied += min(len(writes), 1)
		want := maps.Clone(before)
		for _, node := range approved.Nodes {
			for _, change := range node.Changes {
				key := fmt.Sprint(node.UID, " ", change.Kind, " ", change.Key)
				if want[key] = "=" + change.Value; change.Remove {
					delete(want, key)
				}
				if !slices.Contains([]string{reviewed[key], want[key]}, before[key]) {
					t.Fatalf("%s was overwritten: it was %q in review, and then %q", key, reviewed[key], before[key])
				}
			}
		}
		testkit.Equal(t, properties(t, c), want)
	})
	if min(applied, stopped) <= runs/20 {
		t.Errorf("too few were judged: %d plans were applied and %d stopped", applied, stopped)
	}
}

// The first release made each plan from the cluster beside it. All but the first of those
// hold its annotations and records.
func TestPlansOfTheFirstRelease(t *testing.T) {
	for name, c := range map[string]struct{ patch, difference string }{
		"first":           {},
		"first/hotfix":    {`{"metadata":{"labels":{"tier":"hotfix"}}}`, `the plan showed "old" -> "gold"`},
		"restore":         {},
		"restore-machine": {},
		"release":         {"", "label tier: the plan, saved by an earlier release, does not record the value that this overwrites"},
		"remediate":       {"", "does not record the Machine's UID"},
	} {
		t.Run(name, func(t *testing.T) {
			file, _, _ := strings.Cut(name, "/")
			store := newFake(t)
			for _, object := range kubetest.Objects(t, testkit.File(t, "../testdata/v1/"+file+".cluster.json")) {
				unstructured.RemoveNestedField(object.Object, "metadata", "resourceVersion")
				testkit.NoError(t, store.Create(t.Context(), object))
			}
			var plan nodeprops.SyncPlan
			decoder := json.NewDecoder(bytes.NewReader(testkit.File(t, "../testdata/v1/"+file+".plan.json").Data))
			decoder.DisallowUnknownFields()
			testkit.NoError(t, decoder.Decode(&plan))
			// What the first release wrote on other Nodes is yet to get its proof.
			left := func() []daytwo.Step {
				return slices.DeleteFunc(planFor(t, patcher.Patcher{Client: store}, plan.Options).Steps, func(s daytwo.Step) bool {
					return strings.HasPrefix(s.Description, "patch only "+nodeprops.OwnershipAnnotation)
				})
			}
			// Only the steps on Nodes are still worded as they were.
			unworded := func(steps []daytwo.Step) []daytwo.Step {
				steps = slices.Clone(steps)
				for i, s := range steps {
					if !strings.HasPrefix(s.Object, "Node/") {
						steps[i].Description = ""
					}
				}
				return steps
			}
			testkit.Equal(t, unworded(left()), unworded(plan.Steps))
			if c.patch != "" {
				merge(t, store, nodetest.Bare("gpu-1"), c.patch)
			}
			writes, err := counted(t, store, plan)
			if c.difference != "" {
				testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, c.difference)
				testkit.Equal(t, writes, nil)
				return
			}
			testkit.NoError(t, err)
			testkit.Equal(t, left(), []daytwo.Step{})
		})
	}
}
