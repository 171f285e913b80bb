package nodeprops_test

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

func TestDefaultsByVersion(t *testing.T) {
	const masterTaint = master + ":NoSchedule"
	for version, want := range map[string][2][]string{
		"v1.19.16": {{master}, {masterTaint}},
		"v1.20.3":  {{controlPlane, master}, {masterTaint}},
		"v1.21.0":  {{controlPlane, master, exclude}, {masterTaint}},
		"v1.23.6":  {{controlPlane, master, exclude}, {masterTaint}},
		"v1.24.3":  {{controlPlane, exclude}, {tainted, masterTaint}},
		"v1.25.0":  {{controlPlane, exclude}, {tainted}},
		"v1.36.9":  {{controlPlane, exclude}, {tainted}},
		"v1.37.0":  {{controlPlane, exclude}, {tainted}},
	} {
		t.Run(version, func(t *testing.T) {
			w := bare(t).version(version).confirm()
			testkit.Equal(t, w.sync().Has("NewerVersion"), version == "v1.37.0")
			w.expect(want[0], want[1])
		})
	}
}

func TestRegistrationTaints(t *testing.T) {
	for registration, want := range map[string][]string{
		"{}":             {tainted},
		"{taints: null}": {tainted},
		"{taints: []}":   nil,
		"{taints: [{key: dedicated, value: infra, effect: NoSchedule}]}": {"dedicated=infra:NoSchedule"},
	} {
		t.Run(registration, func(t *testing.T) {
			w := marked(t).withMachine(registration).taint(want...)
			testkit.Equal(t, len(w.sync().Nodes), 0)
			w.reRegister().sync()
			w.expect(list(controlPlane, exclude), append(want, notReady))
		})
	}
}

func TestStartUpTaintsAreNotPutBack(t *testing.T) {
	const registration = `{taints: [{key: node.cilium.io/agent-not-ready, effect: NoExecute}, {key: own-agent, effect: NoSchedule}]}`
	w := marked(t).withMachine(registration).taint()
	testkit.Equal(t, len(w.sync().Skipped), 2)
	w.reRegister().sync()
	w.expect(list(controlPlane, exclude), list(notReady))

	worker := bare(t).withMachine(registration)
	worker.machine().Labels = nil
	testkit.Equal(t, worker.sync().Empty(), true)
}

func TestLoadBalancerExclusionStaysOff(t *testing.T) {
	removed := marked(t).withMachine("{}")
	removed.sync()
	delete(removed.node().Labels, exclude)
	testkit.Equal(t, codes(removed.sync()), "DefaultMissing")
	removed.reRegister().sync()
	removed.expect(list(controlPlane), list(tainted, notReady))

	omitted := marked(t).rules(`[{name: metallb, omitDefaults: [` + exclude + `]}]`)
	omitted.sync()
	omitted.expect(list(controlPlane, exclude), list(tainted)) // kubeadm's own is not ours to remove
	omitted.reRegister().sync()
	omitted.expect(list(controlPlane), list(tainted, notReady))
}

func TestLoadBalancerExclusionKeepsItsValue(t *testing.T) {
	w := marked(t)
	w.node().Labels[exclude] = "false"
	w.sync()
	w.reRegister().sync()
	w.expect(list(controlPlane, exclude+"=false"), list(tainted, notReady))
}

func TestUntaintedControlPlaneStaysSchedulable(t *testing.T) {
	w := marked(t).taint()
	testkit.Equal(t, codes(w.sync()), "DefaultMissing")
	w.reRegister().sync()
	w.expect(list(controlPlane, exclude), list(notReady))
	w.confirm().sync()
	w.expect(list(controlPlane, exclude), list(tainted, notReady))
}

func TestErasedTaintReturnsUnlessOmitted(t *testing.T) {
	w := marked(t)
	w.sync()
	w.taint().sync()
	w.expect(list(controlPlane, exclude), list(tainted))
	w.rules(`[{name: open, omitDefaults: [` + controlPlane + `]}]`).sync()
	w.options.Rules = nil
	w.sync()
	w.expect(list(controlPlane, exclude), nil)
}

func TestTaintThatWeRestoredGoesWithAnUpgrade(t *testing.T) {
	w := bare(t).version("v1.24.3").withMachine("{}").confirm()
	w.sync()
	w.version("v1.25.3").sync()
	w.expect(list(controlPlane, exclude), list(tainted))
}

func TestCRISocketIsNeverGuessed(t *testing.T) {
	w := marked(t).version("v1.33.4")
	w.node().Annotations[criSocket] = "unix:///seen.sock"
	w.sync()
	w.reRegister().sync()
	testkit.Equal(t, w.node().Annotations[criSocket], "unix:///seen.sock")

	for version, want := range map[string]string{"v1.33.4": "unix:///c.sock", "v1.34.0": ""} {
		w = bare(t).version(version).withMachine(`{criSocket: "unix:///c.sock"}`).confirm()
		w.sync()
		testkit.Equal(t, w.node().Annotations[criSocket], want)
	}
	testkit.Contains(t, codes(bare(t).version("v1.33.4").confirm().sync()), "CRISocketUnknown")
}

func TestLabelThatAnUpgradeRemovedStaysOff(t *testing.T) {
	testkit.Equal(t, len(marked(t).version("v1.23.6").taint(master+":NoSchedule").sync().Nodes), 0)
}

func TestUntaintedControlPlaneIsAWarningOnlyBesideWorkers(t *testing.T) {
	w := marked(t).taint()
	testkit.Equal(t, w.plan().Findings[0].Severity, daytwo.Info)
	w.Nodes = append(w.Nodes, *nodetest.Bare("worker"))
	testkit.Equal(t, w.plan().Findings[0].Severity, daytwo.Warning)
}
