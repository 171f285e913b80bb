package nodeprops_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

func TestOnlyWhatWeSetIsRemoved(t *testing.T) {
	w := bare(t).rules(`[{name: a, labels: {ours: a, same: a, replaced: a, edited: a}, annotations: {note: a},
  taints: [{key: ours, effect: NoSchedule}]}]`).taint("hand:NoSchedule")
	w.node().Labels = with(w.node().Labels, map[string]string{"hand": "h", "same": "a", "replaced": "h"})
	w.sync()
	w.expect(list("edited=a", "hand=h", "ours=a", "replaced=a", "same=a"), list("hand:NoSchedule", "ours:NoSchedule"))
	w.node().Labels["edited"] = "h"

	w.options.Rules = nil
	testkit.Equal(t, w.sync().Empty(), true)
	w.rules("[]").options.Owner = "another"
	testkit.Equal(t, w.sync().Empty(), true)
	w.options.Owner = ""
	w.sync()
	w.expect(list("edited=h", "hand=h", "replaced=h", "same=a"), list("hand:NoSchedule"))
	testkit.Equal(t, w.node().Annotations, map[string]string{})
}

func TestKeysOfOthersAreLeftToThem(t *testing.T) {
	for _, rule := range []string{
		`labels: {node-role.kubernetes.io/worker: "true"}`, // the Machine has it empty
		`labels: {synced-by-flag: x}`,
		`labels: {` + controlPlane + `: ""}`,
		`labels: {topology.kubernetes.io/zone: x}`,
		`annotations: {etcd.rke2.cattle.io/remove: "true"}`,
		`annotations: {cluster.x-k8s.io/taints-from-machine: ""}`,
		`taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]`,
		`taints: [{key: startup-taint.cluster-autoscaler.kubernetes.io/x, effect: NoSchedule}]`,
		`taints: [{key: node.cilium.io/agent-not-ready, effect: NoExecute}]`,
	} {
		t.Run(rule, func(t *testing.T) {
			w := bare(t).withMachine("{}").rules(`[{name: a, ` + rule + `}]`)
			w.machine().Labels = map[string]string{"node-role.kubernetes.io/worker": ""}
			w.node().Annotations["cluster.x-k8s.io/labels-from-machine"] = "other,synced-by-flag"
			plan := w.sync()
			testkit.Equal(t, codes(plan), "OwnedByOther")
			testkit.Equal(t, plan.Empty(), true)
			testkit.Equal(t, plan.Skipped[0].Source, "rule a")
		})
	}
}

func TestContradictionsAreReported(t *testing.T) {
	w := bare(t).rules(`[{name: a, labels: {k: a, fine: a}}, {name: b, labels: {k: b, fine: a}}]`)
	testkit.Equal(t, testkit.Codes(w.plan().Plan, daytwo.Blocker), []daytwo.Code{"Contradiction"})
	w.options.SkipBlocked = true
	w.sync()
	w.expect(list("fine=a"), nil)

	w.options.Owner = "second"
	testkit.Equal(t, codes(w.rules(`[{name: c, labels: {fine: c}}]`).sync()), "OwnedByOther")

	w = marked(t).withMachine(`{kubeletExtraArgs: [{name: node-labels, value: "x=1,k=kubelet"}]}`).rules(`[{name: a, labels: {k: a}}]`)
	testkit.Equal(t, codes(w.sync()), "Overridden")
	testkit.Equal(t, w.node().Labels["k"], "a")
}

func TestTaintSetOnceMayBeRemoved(t *testing.T) {
	for _, atFirst := range [][]string{nil, {"boot:NoSchedule"}} {
		w := bare(t).taint(atFirst...).rules(`[{name: a, taints: [{key: boot, effect: NoSchedule, once: true}]}]`)
		w.sync()
		w.expect(nil, list("boot:NoSchedule"))
		testkit.Equal(t, w.taint().sync().Empty(), true)
		w.reRegister().sync()
		w.expect(nil, list("boot:NoSchedule", notReady))
	}
}

func TestRulesDoNotChain(t *testing.T) {
	w := bare(t).rules(`[{name: a, selector: {matchLabels: {pool: a}}, labels: {pool: b, set: a}},
  {name: b, selector: {matchLabels: {set: a}}, labels: {chained: b}}]`)
	w.node().Labels["pool"] = "a"
	testkit.Equal(t, codes(w.sync()), "RuleUnused")
	w.expect(list("pool=b", "set=a"), nil)
}

func TestUnseenMachinesUndoNothing(t *testing.T) {
	w := bare(t).withMachine("{}").rules(`[{name: a, machineSelector: {matchLabels: {pool: a}}, labels: {k: a}}]`)
	w.machine().Labels = map[string]string{"pool": "a"}
	w.sync()
	w.Machines = nil
	testkit.Equal(t, codes(w.sync()), "InputUnknown")
	w.expect(list("k=a"), nil)
}

func TestNoExecuteMustBeAccepted(t *testing.T) {
	w := bare(t).taint("k=old:NoExecute").rules(`[{name: a, taints: [{key: k, value: new, effect: noexecute}]}]`)
	added := metav1.NewTime(born)
	w.node().Spec.Taints[0].TimeAdded = &added
	w.Pods = map[string][]nodeprops.Pod{"n": {{Namespace: "shop", Name: "db"}}}
	plan := w.plan()
	testkit.Contains(t, plan.Err().Error(), "shop/db")
	testkit.Equal(t, plan.Steps[0].Disruption, daytwo.Eviction)
	w.options.Allow = []daytwo.Allowance{{Code: nodeprops.CodeEvictingTaint}}
	w.sync()
	w.expect(nil, list("k=new:NoExecute"))
	testkit.Equal(t, w.node().Spec.Taints[0].TimeAdded, &added)
}

func TestCapHoldsBackAllButRestorations(t *testing.T) {
	w := marked(t)
	w.sync()
	w.reRegister().rules(`[{name: a, labels: {k: a}}]`).options.MaxNodes = 2
	w.Nodes = append(w.Nodes, *nodetest.Bare("w1"), *nodetest.Bare("w2"))
	testkit.Equal(t, testkit.Codes(w.plan().Plan, daytwo.Blocker), []daytwo.Code{"TooManyNodes"})
	w.options.SkipBlocked = true
	testkit.Equal(t, len(w.plan().Nodes), 1)
	w.options.MaxNodes = 3
	testkit.Equal(t, len(w.plan().Nodes), 3)
}

func TestOversizedAnnotationsBlock(t *testing.T) {
	w := bare(t).rules(`[{name: a, annotations: {big: ` + strings.Repeat("x", 256<<10) + `}}]`)
	testkit.Equal(t, codes(w.plan()), "InvalidNode")
}

func TestForgedOwnershipCannotSetARestrictedLabel(t *testing.T) {
	const tier = "node-restriction.kubernetes.io/tier"
	w := bare(t).rules("[]")
	w.node().Labels[tier] = "low"
	w.node().Annotations[nodeprops.OwnershipAnnotation] =
		`{"version":1,"keys":{"label ` + tier + `":{"source":"rule a","value":"low","replaced":true,"previous":"high"}}}`
	w.sync()
	w.expect(list(tier+"=low"), nil)
}

func TestRKE2ServerIsNotKubeadms(t *testing.T) {
	w := bare(t).version("v1.30.5+rke2r1").rules(`[{name: a, labels: {zone: ours}}]`)
	w.node().Labels[controlPlane] = "true"
	w.node().Annotations["rke2.io/node-args"] = `["server","--node-label","zone=theirs"]`
	plan := w.sync()
	testkit.Equal(t, codes(plan), "OwnedByOther")
	testkit.Equal(t, plan.Empty(), true)
}

func TestRancherRoles(t *testing.T) {
	const etcd = "node-role.kubernetes.io/etcd"
	for name, want := range map[string][]string{
		"rke2 control-plane":             {tainted},
		"rke2 etcd":                      {etcd + ":NoExecute"},
		"rke2 control-plane etcd":        {tainted, etcd + ":NoExecute"},
		"k3s control-plane etcd":         {tainted},
		"rke2 control-plane etcd worker": nil,
	} {
		t.Run(name, func(t *testing.T) {
			words := strings.Fields(name)
			w := bare(t).version("v1.30.5+" + words[0]).withMachine("{}")
			w.options.Allow = []daytwo.Allowance{{Code: nodeprops.CodeEvictingTaint}}
			w.machine().BootstrapKind, w.machine().Registration = "RKEBootstrap", nil
			var labels []string
			for _, role := range words[1:] {
				w.machine().Labels["rke.cattle.io/"+role+"-role"] = "true"
				labels = append(labels, "node-role.kubernetes.io/"+role+"=true")
			}
			testkit.Equal(t, w.sync().Has(nodeprops.CodeRoleLabelMissing), true)
			w.confirm().sync()
			w.expect(labels, want)
		})
	}
}

func TestClaimOfAnUnknownSourceRemovesNothing(t *testing.T) {
	w := bare(t).taint("quarantine:NoSchedule")
	w.node().Annotations[nodeprops.OwnershipAnnotation] = `{"version":1,"keys":{"taint quarantine:NoSchedule":{"source":"other"}}}`
	testkit.Equal(t, w.sync().Empty(), true)
}
