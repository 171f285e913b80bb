package nodeprops_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

func TestOldRecordNeedsAnAPIServerFromAfterTheRegistration(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		want   nodeprops.Verdict
	}{
		"it is back":              {func(*corev1.Pod) {}, nodeprops.ReRegistered},
		"not collected yet":       {func(p *corev1.Pod) { p.OwnerReferences[0].UID = "first" }, nodeprops.Unknown},
		"older, and has no owner": {func(p *corev1.Pod) { p.OwnerReferences, p.CreationTimestamp = nil, metav1.NewTime(born) }, nodeprops.Unknown},
		"the new join has failed": {func(p *corev1.Pod) { p.Status.Conditions[0].Status = "False" }, nodeprops.Unknown},
		"being deleted":           {func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(born)) }, nodeprops.Unknown},
		"only others have one":    {func(p *corev1.Pod) { p.Spec.NodeName = "other" }, nodeprops.Unknown},
	} {
		for _, seenWithPod := range [][]string{nil, {"n"}} {
			t.Run(fmt.Sprint(name, seenWithPod), func(t *testing.T) {
				w := marked(t)
				w.APIServers = seenWithPod
				w.sync()
				pod := nodetest.APIServer(w.reRegister().node())
				c.change(pod)
				read, err := nodeprops.NewSnapshot(w.node(), pod)
				testkit.NoError(t, err)
				read.Records, w.options.Now = w.Records, w.options.Now.Add(5*time.Minute)
				w.Snapshot = read
				testkit.Equal(t, w.sync().Judgements[0].Verdict, c.want)
				testkit.Equal(t, len(nodetest.Labels(w.node())) > 0, c.want == nodeprops.ReRegistered)
			})
		}
	}
}

func TestPodsThatWereNotGivenAreNoEvidence(t *testing.T) {
	w := marked(t)
	w.APIServers = list("n")
	w.sync()
	w.APIServers = nil
	testkit.Equal(t, codes(w.reRegister().sync()), "JoinUnproven")
}

func TestOldRecordDoesNotVouchForANewMachineOnTheSameHost(t *testing.T) {
	w := marked(t)
	w.APIServers = list("n")
	w.sync()
	w.reRegister().withMachine("{}").APIServers = []string{}
	testkit.Equal(t, codes(w.sync()), "StillJoining")
	w.expect(nil, list(tainted, notReady))
}

func TestConfirmingANodeWithoutAnAPIServerIsARisk(t *testing.T) {
	w := bare(t).confirm()
	w.APIServers = list("other")
	testkit.ErrorIs(t, w.plan().Err(), daytwo.ErrBlocked, "may be a worker")
	w.allow(nodeprops.CodeJoinUnproven, "n").sync()
	w.expect(list(controlPlane, exclude), list(tainted))
}

func TestRecordOutlivesItsNodeByThirtyDays(t *testing.T) {
	const day = 24 * time.Hour
	w := marked(t)
	w.sync()
	node := w.Nodes
	after := func(d time.Duration) string {
		w.options.Now = w.options.Now.Add(d)
		return w.sync().String()
	}
	w.Nodes = nil
	testkit.Contains(t, after(0), "these Nodes are gone: n")
	testkit.Lacks(t, after(29*day), "record ")
	w.Nodes = node
	testkit.Equal(t, codes(w.reRegister().sync()), "ReRegistered")

	// A worker on another machine takes the name.
	w.reRegister().node().Spec.ProviderID = "test://another"
	testkit.Equal(t, codes(w.sync()), "")
	testkit.Lacks(t, after(29*day), "drop")
	testkit.Contains(t, after(day), "drop the records of these former Nodes: n")
	testkit.Equal(t, w.Records.Data, map[string]string{})
}

func TestFullConfigMap(t *testing.T) {
	w := marked(t)
	w.Records.Data = nodetest.FullRecords()
	testkit.Equal(t, len(w.sync().Steps), 3)
	testkit.Contains(t, w.Records.Data["n"], `"marked":true`)
	testkit.Between(t, len(fmt.Sprint(w.Records.Data)), 400<<10, 600<<10)

	w.Records.Data = map[string]string{"foreign": strings.Repeat("x", corev1.MaxSecretSize)}
	testkit.ErrorIs(t, w.plan().Err(), daytwo.ErrBlocked, "RecordNotStored")
	testkit.Equal(t, w.plan().Steps, []daytwo.Step{})
}

func TestRunThatCannotRecordIsNoSuccess(t *testing.T) {
	w := marked(t)
	w.Records, w.Unread = nil, map[nodeprops.Input]string{nodeprops.InputRecords: "no such right"}
	testkit.ErrorIs(t, w.plan().Err(), daytwo.ErrBlocked, "no such right")
}

func TestRulesInManyDocumentsDecodeInLinearWork(t *testing.T) {
	allocations := func(count int) float64 {
		var file daytwo.File
		for i := range count {
			file.Data = fmt.Appendf(file.Data, "---\n{apiVersion: daytwo/v1, kind: NodeRules, rules: [{name: r%d, nodeNames: [a*]}]}\n", i)
		}
		return testing.AllocsPerRun(1, func() {
			_, err := nodeprops.DecodeRules(file)
			testkit.NoError(t, err)
		})
	}
	testkit.Between(t, allocations(400)/allocations(100), 3, 5)
	_, err := nodeprops.DecodeRules(rulesFile("[{name: a}]"), rulesFile("[{name: a}]"))
	wantInvalid(t, err, "two rules")
}
