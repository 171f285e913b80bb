package nodeprops_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

const tier, gpuRole = "node-restriction.kubernetes.io/tier", "node-role.kubernetes.io/gpu"

func (w *world) allow(code daytwo.Code, object string) *world {
	w.options.Allow = []daytwo.Allowance{{Code: code, Object: object}}
	return w
}

// proved gives the Node an annotation of ownership as only we can.
func (w *world) proved(text string) {
	w.node().Annotations[nodeprops.OwnershipAnnotation] = text
	w.node().Labels[nodeprops.ProofLabel] = fmt.Sprintf("%.20x", sha256.Sum256([]byte(text)))
}

func TestForgedNotesChangeNothingThatAKubeletMayNot(t *testing.T) {
	keys := list("taint quarantine:NoSchedule", "taint ours:NoSchedule", "label "+tier, "label "+gpuRole, "label "+nodeprops.ProofLabel)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(of ...string) string { return rapid.SampledFrom(of).Draw(t, "pick") }
		w := bare(t).taint("quarantine=true:NoSchedule").rules(`[{name: a, taints: [{key: ours, value: "true", effect: NoSchedule}]},
  {name: b, selector: {matchLabels: {` + tier + `: mine}}, labels: {granted: b}}]`)
		w.node().Labels[tier], w.node().Labels[gpuRole], w.options.SkipBlocked = "true", "true", true
		if rapid.Bool().Draw(t, "written before") {
			w.sync()
		}
		for range 3 {
			var entries []string
			for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom(keys), rapid.ID).Draw(t, "keys") {
				entries = append(entries, fmt.Sprintf(`%q:{"source":%q,"value":"true"%s}`, key, pick("rule a", "rule x", "kubeadm"),
					pick("", `,"replaced":true,"previous":"mine"`, `,"owner":"other"`, `,"once":true`, `,"unproven":false`)))
			}
			w.node().Annotations[nodeprops.OwnershipAnnotation] = pick(`{"version":1,"keys":{`+strings.Join(entries, ",")+`}}`, "", "junk", `{"version":2}`)
			w.node().Annotations[pick("cluster.x-k8s.io/taints-from-machine", "nfd.node.kubernetes.io/taints")] = "ours:NoSchedule"
			w.sync()
			w.expect(list(tier+"=true", gpuRole+"=true"), list("ours=true:NoSchedule", "quarantine=true:NoSchedule"))
		}
	})
}

func TestErasedNoteDoesNotLetAKubeletKeepALabel(t *testing.T) {
	w := bare(t).rules(`[{name: a, labels: {` + tier + `: gold}, taints: [{key: boot, effect: NoSchedule, once: true}]}]`)
	w.sync()
	clear(w.node().Annotations)
	testkit.Equal(t, codes(w.sync()), "OwnershipTampered")
	testkit.Equal(t, codes(w.rules("[]").sync()), "")
	w.expect(nil, nil)
	testkit.Equal(t, w.node().Labels, nodetest.Bare("n").Labels)
}

func TestForgedNoteDoesNotSpareANodeItsOnceTaint(t *testing.T) {
	for _, more := range list("", `,"owner":"other"`, `,"found":true`, `,"replaced":true,"previous":"a"`) {
		for _, registered := range [][]string{nil, {"boot=mine:NoSchedule"}} {
			w := bare(t).taint(registered...).rules(`[{name: a, taints: [{key: boot, effect: NoSchedule, once: true}]}]`)
			w.node().Annotations[nodeprops.OwnershipAnnotation] = `{"version":1,"keys":{"taint boot:NoSchedule":{"source":"rule a","once":true` + more + `}}}`
			testkit.Equal(t, codes(w.sync()), "OwnershipUnproven")
			w.options.Inherited = []types.UID{"another"}
			testkit.Equal(t, codes(w.sync()), "OwnershipTampered")
			w.expect(nil, list("boot:NoSchedule"))
		}
	}
}

func TestNodeThatJoinsAfterTheUpgradeCannotPassForOneOfTheFirstRelease(t *testing.T) {
	w := bare(t).rules(`[{name: a, taints: [{key: boot, effect: NoSchedule, once: true}]}]`)
	w.sync()
	for i := range 2 { // the second time, no Node from before the upgrade is left
		late := nodetest.Bare(fmt.Sprint("late-", i))
		late.CreationTimestamp.Time = born.AddDate(0, 0, i+1)
		late.Annotations[nodeprops.OwnershipAnnotation] = `{"version":1,"keys":{"taint boot:NoSchedule":{"source":"rule a","once":true}}}`
		w.Nodes = append(w.Nodes, *late)
		testkit.Equal(t, codes(w.sync()), "OwnershipTampered")
		w.Nodes = w.Nodes[1:]
		w.expect(nil, list("boot:NoSchedule"))
	}
}

// Whatever a kubelet does to the annotation between runs, its Node ends as an honest one does.
func TestTamperingChangesNoProtectedLabelAndNoOnceTaint(t *testing.T) {
	parts := list(
		`{name: grant, labels: {`+tier+`: gold}}`,
		`{name: role, selector: {matchLabels: {pool: a}}, nodeNames: ["n"], labels: {`+gpuRole+`: ""}}`,
		`{name: chained, selector: {matchLabels: {`+tier+`: gold}}, labels: {node-role.kubernetes.io/chained: ""}}`,
		`{name: boot, taints: [{key: boot, effect: NoSchedule, once: true}]}`)
	rapid.Check(t, func(t *rapid.T) {
		honest, forger := bare(t), bare(t)
		byHand, notes := rapid.Bool().Draw(t, "labelled by hand"), list("", "junk", `{"version":2}`, `{"version":1}`,
			`{"version":1,"keys":{"label `+tier+`":{"source":"rule grant","value":"gold"},"taint boot:NoSchedule":{"source":"rule boot","once":true}}}`)
		if rapid.Bool().Draw(t, "has a value to overwrite") {
			honest.node().Labels[gpuRole], forger.node().Labels[gpuRole] = "earlier", "earlier"
			honest.allow(nodeprops.CodeKubeletSelector, "")
			forger.allow(nodeprops.CodeKubeletSelector, "")
		}
		for range 5 {
			chosen := rapid.SliceOfDistinct(rapid.SampledFrom(parts), rapid.ID).Draw(t, "rules")
			pool, note := rapid.SampledFrom(list("a", "b")).Draw(t, "pool"), rapid.SampledFrom(notes).Draw(t, "note")
			if forger.node().Annotations[nodeprops.OwnershipAnnotation] = note; note == "" {
				clear(forger.node().Annotations)
			}
			for _, w := range []*world{honest, forger} {
				w.options.SkipBlocked, w.options.Inherited, w.node().Labels["pool"] = true, []types.UID{}, pool
				if byHand {
					w.node().Labels[tier] = "gold"
				}
				w.taint().rules("[" + strings.Join(chosen, ",") + "]").sync() // the agent has removed the taint
			}
			forger.expect(nodetest.Labels(honest.node()), nodetest.Taints(honest.node()))
			notes = append(notes, forger.node().Annotations[nodeprops.OwnershipAnnotation])
		}
	})
}

func TestErasedNoteLeavesEachOwnerItsLabels(t *testing.T) {
	w := bare(t).rules(`[{name: a, labels: {` + tier + `: gold}}]`)
	w.sync()
	clear(w.node().Annotations)
	w.rules("[]").options.Owner = "another"
	w.sync()
	w.expect(list(tier+"=gold"), nil)
	w.options.Owner = ""
	w.sync()
	testkit.Equal(t, w.node().Labels, nodetest.Bare("n").Labels)
}

func TestFullAnnotationsKeepNoTaintOff(t *testing.T) {
	w := bare(t).rules(`[{name: a, annotations: {a: b}, taints: [{key: ours, effect: NoSchedule}]}]`)
	w.node().Annotations["x"] = strings.Repeat("x", 256<<10-1)
	testkit.Equal(t, codes(w.sync()), "InvalidNode")
	w.expect(nil, list("ours:NoSchedule"))
	testkit.Equal(t, len(w.node().Annotations), 1)
}

func TestSelectorThatAKubeletCanSatisfyGrantsNothingByDefault(t *testing.T) {
	const pool, grant = `selector: {matchLabels: {pool: gpu}}, `, `labels: {` + gpuRole + `: ""}`
	for rule, want := range map[string]string{
		pool + grant:                                                                     "KubeletSelector",
		pool + `labels: {` + tier + `: a}`:                                               "KubeletSelector",
		pool + `labels: {example.k8s.io/a: b}`:                                           "KubeletSelector",
		pool + `nodeNames: ["*"], ` + grant:                                              "KubeletSelector",
		pool + `taints: [{key: hand, value: mine, effect: NoSchedule}]`:                  "KubeletSelector",
		`selector: {matchLabels: {kubernetes.io/hostname: "n"}}, ` + grant:               "KubeletSelector",
		`selector: {matchExpressions: [{key: other, operator: DoesNotExist}]}, ` + grant: "KubeletSelector",
		`selector: {matchLabels: {pool: gpu}, matchExpressions: [{key: ` + tier + `, operator: DoesNotExist}]}, ` + grant: "KubeletSelector",

		pool + `nodeNames: ["n*"], ` + grant: "",
		pool + `labels: {plain: a, node.kubernetes.io/a: b}, taints: [{key: a, effect: NoSchedule}]`:    "",
		`selector: {matchLabels: {pool: gpu, node-restriction.kubernetes.io/zone: a}}, ` + grant:        "",
		`selector: {matchExpressions: [{key: ` + controlPlane + `, operator: DoesNotExist}]}, ` + grant: "",
	} {
		t.Run(rule, func(t *testing.T) {
			w := bare(t).taint("hand:NoSchedule").rules(`[{name: a, ` + rule + `}]`)
			w.node().Labels["pool"], w.node().Labels["node-restriction.kubernetes.io/zone"] = "gpu", "a"
			testkit.Equal(t, codes(w.plan()), want)
			w.options.SkipBlocked = true
			testkit.Equal(t, w.plan().Empty(), want != "")
			for _, object := range list("n", "Rule/a") {
				testkit.Equal(t, len(w.allow(nodeprops.CodeKubeletSelector, object).plan().Nodes), 1)
			}
			w.sync()
			w.options.Allow = nil
			testkit.Equal(t, codes(w.sync()), "") // what is granted stays, and is quiet
		})
	}
}

func TestKubeletCannotShedATaintByDroppingALabel(t *testing.T) {
	start := func() *world {
		w := bare(t).rules(`[{name: a, selector: {matchLabels: {pool: gpu}}, taints: [{key: ours, effect: NoSchedule}]}]`)
		w.node().Labels["pool"] = "gpu"
		w.sync()
		return w
	}
	w := start()
	delete(w.node().Labels, "pool")
	testkit.ErrorIs(t, w.plan().Err(), daytwo.ErrBlocked, "KubeletSelector")
	w.allow(nodeprops.CodeKubeletSelector, "n").sync()
	w.expect(nil, nil)

	for _, edited := range list("[]", `[{name: a, selector: {matchLabels: {pool: other}}, taints: [{key: ours, effect: NoSchedule}]}]`,
		`[{name: a, nodeNames: [other], selector: {matchLabels: {pool: gpu}}, taints: [{key: ours, effect: NoSchedule}]}]`) {
		w = start().rules(edited)
		w.sync()
		w.expect(list("pool=gpu"), nil)
	}
}

func TestKubeletCannotBorrowAnotherMachine(t *testing.T) {
	w := bare(t).withMachine("{}").rules(`[{name: a, machineSelector: {matchLabels: {pool: a}}, labels: {` + tier + `: a}}]`)
	w.machine().Labels, w.machine().NodeName = map[string]string{"pool": "a"}, "deleted"
	testkit.Contains(t, codes(w.sync()), "ProviderIDMismatch")
	w.expect(nil, nil)
}

// The first release wrote this fleet, under two owners. An agent has then removed a start-up taint.
func TestFleetOfTheFirstReleaseUpgrades(t *testing.T) {
	snapshot, err := nodeprops.DecodeSnapshot(testkit.File(t, "testdata/v1/fleet.cluster.json"))
	testkit.NoError(t, err)
	w := &world{t: t, Snapshot: snapshot}
	all := func() (texts []string) {
		for _, node := range w.Nodes {
			texts = append(texts, strings.Join(slices.Concat(list(node.Name), nodetest.Labels(&node), nodetest.Taints(&node)), " "))
		}
		return texts
	}
	before := all()
	testkit.Equal(t, w.sync().Steps, []daytwo.Step{})
	testkit.ErrorIs(t, w.rules("[]").plan().Err(), daytwo.ErrBlocked, "OwnershipUnproven")

	use := func(owner, file string) {
		w.options.Rules, err = nodeprops.DecodeRules(testkit.File(t, "testdata/v1/"+file))
		testkit.NoError(t, err)
		w.options.Owner, w.options.MaxNodes = owner, 1
	}
	for _, owner := range list("another with the same taint", "") {
		use(owner, "fleet.rules.yaml")
		testkit.NoError(t, w.plan().Err())
		testkit.Contains(t, w.plan().String(), "Node/gpu-2", "lacks the taint boot:NoSchedule")
	}
	for range 2 { // it asks until it is answered
		testkit.Equal(t, codes(w.sync()), "OwnershipUnproven")
		testkit.Equal(t, all(), before)
	}
	w.allow(nodeprops.CodeOwnershipUnproven, "gpu-2").sync()
	w.options.Allow = nil
	testkit.Equal(t, codes(w.sync()), "")
	use("team", "fleet.team.rules.yaml")
	testkit.Equal(t, codes(w.sync()), "")
	testkit.Equal(t, all(), before)

	w.options.MaxNodes = 0
	testkit.Equal(t, codes(w.rules("[]").sync()), "")
	w.options.Owner = ""
	testkit.ErrorIs(t, w.plan().Err(), daytwo.ErrBlocked, `get back the value "old"`) // which no rule could confirm
	w.allow(nodeprops.CodeOwnershipUnproven, "gpu-2").sync()
	testkit.Equal(t, all()[1:], list("gpu-1 pool=gpu", "gpu-2 pool=gpu tier=old dedicated=old:NoSchedule", "web-1", "web-2"))
}

func TestOmittedDefaultStaysOffWithoutTheRules(t *testing.T) {
	w := marked(t).withMachine("{}").taint().rules(`[{name: open, omitDefaults: [` + controlPlane + `]}]`)
	w.sync()
	w.options.Rules = nil
	testkit.Equal(t, w.sync().Steps, []daytwo.Step{})
	w.rules("[]").options.Owner = "another"
	testkit.Equal(t, w.sync().Steps, []daytwo.Step{})
	w.options.Owner = ""
	w.sync()
	w.expect(list(controlPlane, exclude), list(tainted))
}

func TestContestedChangesAreLeftOutUnlessThereIsMore(t *testing.T) {
	w := bare(t).rules(`[{name: a, labels: {a: b}}]`)
	w.options.Contested = w.plan().Nodes[0].Changes
	testkit.Equal(t, codes(w.sync()), "Contested")
	w.expect(nil, nil)
	w.rules(`[{name: a, labels: {a: b}, taints: [{key: urgent, effect: NoSchedule}]}]`).sync()
	w.expect(list("a=b"), list("urgent:NoSchedule"))
}
