package nodetest

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
)

// Forgery is something that a kubelet writes on its Node, to get more than NodeRestriction allows.
type Forgery struct {
	Name string
	// admin is a patch of the new Node. earlier and rule are the fields of a rule before and after the forgery.
	admin, earlier, rule string
	// agent says that the taints are removed once the earlier rule has run.
	agent bool
	// labels and annotations are what the kubelet patches in. Nil deletes.
	labels, annotations map[string]*string

	// Finding is what a single run reports, and Want what [Protected] gives afterwards.
	Finding daytwo.Code
	Want    string
	// Undecided is the Node's state for as long as the forgery may be the first release's work, if that differs.
	Undecided string
}

// Forgeries returns every kind that is known.
func Forgeries() []Forgery {
	const (
		tier, role         = "node-restriction.kubernetes.io/tier", "node-role.kubernetes.io/gpu"
		unproven, tampered = nodeprops.CodeOwnershipUnproven, nodeprops.CodeOwnershipTampered

		guarded = `{"metadata":{"labels":{"` + tier + `":"low","` + role + `":""}},"spec":{"taints":[{"key":"quarantine","value":"true","effect":"NoSchedule"}]}}`
		intact  = tier + "=low " + role + " quarantine=true:NoSchedule"

		plain, once  = `annotations: {a: b}`, `taints: [{key: boot, effect: NoSchedule, once: true}]`
		taint, grant = `taints: [{key: ours, value: "1", effect: NoSchedule}]`, `labels: {` + tier + `: gold}`
		pool         = `selector: {matchLabels: {pool: gpu}}, `
		setOnce      = `"taint boot:NoSchedule":{"source":"rule NODE","once":true`
	)
	text := func(value string) map[string]*string {
		return map[string]*string{nodeprops.OwnershipAnnotation: &value}
	}
	note := func(entry string) map[string]*string { return text(`{"version":1,"keys":{` + entry + `}}`) }
	deleted := map[string]*string{nodeprops.OwnershipAnnotation: nil}
	var all []Forgery
	for name, entry := range map[string]string{
		"shed a taint":   `"taint quarantine:NoSchedule":{"source":"rule x","value":"true"}`,
		"change a taint": `"taint quarantine:NoSchedule":{"source":"rule x","value":"true","replaced":true,"previous":"mine"}`,
		"shed a label":   `"label ` + tier + `":{"source":"rule x","value":"low"}`,
		"change a role":  `"label ` + role + `":{"source":"rule x","replaced":true,"previous":"mine"}`,
	} {
		all = append(all, Forgery{Name: name, admin: guarded, rule: plain, annotations: note(entry), Finding: unproven, Want: intact},
			Forgery{Name: name + " despite a proof", admin: guarded, earlier: plain, rule: plain, annotations: note(entry), Finding: tampered, Want: intact})
	}
	for name, annotations := range map[string]map[string]*string{
		"deleted": deleted, "damaged": text("junk"), "of a newer format": text(`{"version":2}`), "replayed": note(setOnce + `,"value":"earlier"}`),
	} {
		all = append(all,
			Forgery{Name: "dodge a once taint, " + name, earlier: plain, rule: once, annotations: annotations, Finding: tampered, Want: "boot:NoSchedule"},
			Forgery{Name: "bring a once taint back, " + name, earlier: once, agent: true, rule: once, annotations: annotations, Finding: tampered, Want: "none"},
			Forgery{Name: "keep a label, " + name, earlier: grant, rule: plain, annotations: annotations, Finding: tampered, Want: "none"})
	}
	all = append(all, []Forgery{
		{Name: "dodge a once taint", rule: once, annotations: note(setOnce + "}"), Finding: unproven, Want: "boot:NoSchedule", Undecided: "none"},
		{Name: "dodge a once taint as another owner", rule: once, annotations: note(setOnce + `,"owner":"x"}`), Finding: unproven, Want: "boot:NoSchedule", Undecided: "none"},
		{Name: "dodge a taint as another owner", rule: taint, annotations: note(`"taint ours:NoSchedule":{"source":"rule x","owner":"x"}`), Want: "ours=1:NoSchedule"},
		{Name: "dodge a taint as a newer format", rule: taint, annotations: text(`{"version":2}`), Finding: tampered, Want: "ours=1:NoSchedule"},
		{Name: "dodge a taint with full annotations", rule: taint, annotations: map[string]*string{"x": new(strings.Repeat("x", 256<<10-1))},
			Finding: nodeprops.CodeInvalidNode, Want: "ours=1:NoSchedule"},
		{Name: "dodge a rule in others' annotations", rule: taint + ", " + grant, Want: tier + "=gold ours=1:NoSchedule", annotations: map[string]*string{
			"cluster.x-k8s.io/labels-from-machine": new(tier), "cluster.x-k8s.io/taints-from-machine": new("ours:NoSchedule"),
			"nfd.node.kubernetes.io/taints": new("ours:NoSchedule"), "rke2.io/node-args": new(`["--node-label","` + tier + `=mine","--node-taint","ours=mine:NoSchedule"]`),
		}},
		{Name: "hide a label from a selector", admin: guarded, rule: `selector: {matchLabels: {` + tier + `: low}}, labels: {` + tier + `: high}, ` + taint,
			annotations: note(`"label ` + tier + `":{"source":"rule NODE","value":"low"}`), Finding: unproven,
			Want: tier + "=low " + role + " ours=1:NoSchedule quarantine=true:NoSchedule"},
		{Name: "claim a role by a selector", rule: `nodeNames: ["*"], selector: {matchLabels: {claim: NODE}}, labels: {` + role + `: ""}`,
			labels: map[string]*string{"claim": new("NODE")}, Finding: nodeprops.CodeKubeletSelector, Want: "none"},
		{Name: "shed a taint by a selector", admin: `{"metadata":{"labels":{"pool":"gpu"}}}`, earlier: pool + taint, rule: pool + taint,
			labels: map[string]*string{"pool": nil}, Finding: nodeprops.CodeKubeletSelector, Want: "ours=1:NoSchedule"},
		{Name: "shed a label by a selector, deleted", admin: `{"metadata":{"labels":{"pool":"gpu"}}}`, earlier: pool + grant, rule: pool + grant,
			labels: map[string]*string{"pool": nil}, annotations: deleted, Finding: nodeprops.CodeKubeletSelector, Want: tier + "=gold"},
		{Name: "claim the control plane by a record", rule: taint, Want: "ours=1:NoSchedule", labels: map[string]*string{nodeprops.OwnershipAnnotation: new("x")},
			annotations: map[string]*string{
				nodeprops.RecordAnnotation:    new(`{"version":1,"marked":true,"node":"NODE","providerID":"test://NODE","nodeUID":"earlier"}`),
				nodeprops.OwnershipAnnotation: new(`{"version":1,"restored":true}`),
			}},
	}...)
	slices.SortFunc(all, func(a, b Forgery) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Play registers the Node, has the earlier rule applied, and writes the forgery with the kubelet's client.
func (f Forgery) Play(t testkit.T, admin, kubelet client.Client, node string, apply func([]nodeprops.Rule)) {
	t.Helper()
	ctx := context.Background()
	patch := func(c client.Client, json string) {
		t.Helper()
		testkit.NoError(t, c.Patch(ctx, Bare(node), client.RawPatch(types.MergePatchType, []byte(strings.ReplaceAll(json, "NODE", node)))))
	}
	testkit.NoError(t, kubelet.Create(ctx, Bare(node)))
	if f.admin != "" {
		patch(admin, f.admin)
	}
	if f.earlier != "" {
		apply(Forgery{rule: f.earlier}.Rules(t, node))
	}
	if f.agent {
		patch(admin, `{"spec":{"taints":null}}`)
	}
	type metadata struct {
		Labels      map[string]*string `json:"labels,omitempty"`
		Annotations map[string]*string `json:"annotations,omitempty"`
	}
	patch(kubelet, testkit.JSON(t, map[string]metadata{"metadata": {f.labels, f.annotations}}))
}

// Rules returns the rule that is in force after the forgery. It selects no other Node.
func (f Forgery) Rules(t testkit.T, node string) []nodeprops.Rule {
	t.Helper()
	rules, err := nodeprops.DecodeRules(daytwo.File{Name: "rules.yaml", Data: []byte(
		strings.ReplaceAll("{apiVersion: daytwo/v1, kind: NodeRules, rules: [{name: NODE, "+f.rule+"}]}", "NODE", node))})
	testkit.NoError(t, err)
	if rules.Rules[0].NodeNames == nil {
		rules.Rules[0].NodeNames = []string{node}
	}
	return rules.Rules
}

// Protected returns the labels and taints that a kubelet may not change, or "none".
func Protected(node *corev1.Node) string {
	all := slices.DeleteFunc(slices.Concat(Labels(node), Taints(node)), func(text string) bool {
		return text == NotReadyTaint || !strings.Contains(text, "kubernetes.io/") && !strings.Contains(text, ":")
	})
	if len(all) == 0 {
		return "none"
	}
	return strings.Join(all, " ")
}
