package nodeprops_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
)

func TestFailedReadBlocksWhatDependsOnIt(t *testing.T) {
	const label = `[{name: a, labels: {a: b}}]`
	jobs := map[string]func() *world{
		"a rule":               func() *world { return bare(t).rules(label) },
		"a rule with Machines": func() *world { w := bare(t).withMachine("{}").rules(label); w.machine().Labels = nil; return w },
		"a confirmation":       func() *world { return bare(t).withMachine("{}").confirm() },
		"a remediation":        func() *world { w := failedJoin(t); w.options.Remediate = true; return w },
		"nothing to do":        func() *world { return bare(t) },
		"a host that came back": func() *world {
			w := marked(t)
			w.APIServers = list("n")
			w.sync()
			return w.reRegister()
		},
	}
	for input, blocks := range map[nodeprops.Input][]string{
		nodeprops.InputMachines:       {"a rule", "a rule with Machines", "a confirmation", "a remediation", "a host that came back"},
		nodeprops.InputClusters:       {"a rule with Machines", "a confirmation", "a remediation"},
		nodeprops.InputKubeadmConfigs: {"a confirmation"},
		nodeprops.InputRecords:        {"a remediation"},
		nodeprops.InputAPIServers:     {"a host that came back"},
		nodeprops.InputPods:           nil, // an evicting taint is a risk whatever the pods
	} {
		for job, start := range jobs {
			t.Run(string(input)+"/"+job, func(t *testing.T) {
				w := start()
				w.Unread = map[nodeprops.Input]string{input: "no such right"}
				plan := w.plan()
				testkit.Contains(t, plan.String(), "Not checked: "+string(input)+": no such right")
				if !slices.Contains(blocks, job) {
					testkit.NoError(t, plan.Err())
					return
				}
				testkit.ErrorIs(t, plan.Err(), daytwo.ErrBlocked, "InputUnknown", "no such right")
				w.options.SkipBlocked = true
				testkit.Equal(t, w.plan().Steps, []daytwo.Step{})
				w.options.Allow = []daytwo.Allowance{{Code: nodeprops.CodeInputUnknown}}
				testkit.Equal(t, w.plan().Steps, plan.Steps)
			})
		}
	}
}

func TestWhatADumpLacksIsListedAndDoesNotBlock(t *testing.T) {
	w := marked(t).withMachine("{}")
	w.machine().Registration = nil
	testkit.Contains(t, w.sync().String(), "Checked: Machines; Node labels", "Not checked: Clusters: ", "kubectl get kubeadmconfigs")
	w.withMachine("{}").Clusters = list("default/prod")
	testkit.Equal(t, w.plan().Unchecked, []daytwo.Unchecked{})
}

func TestSavedPlanKnowsItsOptions(t *testing.T) {
	start := func() *world {
		w := bare(t).withMachine("{}").confirm().rules(`[{name: a, labels: {a: b, c: d}}, {name: b}]`)
		w.options.Allow = []daytwo.Allowance{{Code: nodeprops.CodeEvictingTaint}}
		return w
	}
	plan, same := testkit.ViaJSON(t, start().plan()), start().rules(`[{name: b}, {name: a, labels: {c: d, a: b}}]`)
	same.options.Now, same.options.JoinTimeout = time.Now(), 15*time.Minute
	testkit.NoError(t, plan.MadeWith(same.options))
	for difference, change := range map[string]func(*world){
		"rule a":                  func(w *world) { w.rules(`[{name: a, labels: {a: b}}, {name: b}]`) },
		"rule b":                  func(w *world) { w.rules(`[{name: a, labels: {a: b, c: d}}]`) },
		"whether rules are given": func(w *world) { w.options.Rules = nil },
		"the owner":               func(w *world) { w.options.Owner = "x" },
		"the Cluster":             func(w *world) { w.options.Cluster = "default/test" },
		"the confirmed Nodes":     func(w *world) { w.options.Confirm = nil },
		"the accepted risks":      func(w *world) { w.options.Allow = nil },
		"remediation":             func(w *world) { w.options.Remediate = true },
		"the join timeout":        func(w *world) { w.options.JoinTimeout = time.Hour },
		"the most Nodes":          func(w *world) { w.options.MaxNodes = 1 },
		"skipping":                func(w *world) { w.options.SkipBlocked = true },
	} {
		w := start()
		change(w)
		testkit.ErrorIs(t, plan.MadeWith(w.options), daytwo.ErrPlanChanged, difference)
	}
}

func TestRulesOfTheFirstRelease(t *testing.T) {
	rules, err := nodeprops.DecodeRules(testkit.File(t, "testdata/v1/rules.yaml"))
	testkit.NoError(t, err)
	var plan nodeprops.SyncPlan
	testkit.NoError(t, json.Unmarshal(testkit.File(t, "testdata/v1/first.plan.json").Data, &plan))
	testkit.NoError(t, plan.MadeWith(nodeprops.SyncOptions{Rules: rules}))
}
