package nodeprops_test

import (
	"testing"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
)

func TestReRegisteredNodeIsRestored(t *testing.T) {
	for _, w := range []*world{marked(t), marked(t).withMachine("{}")} {
		w.version("v1.33.4").sync()
		testkit.Equal(t, w.reRegister().sync().Judgements[0].Verdict, nodeprops.ReRegistered)
		w.expect(list(controlPlane, exclude), list(tainted, notReady))
	}
}

func failedJoin(t *testing.T) *world {
	w := bare(t).version("v1.33.4").withMachine("{}")
	w.node().Annotations[criSocket] = "unix:///cri.sock"
	return w
}

func TestFailedJoinIsRemediatedOnlyOnRequest(t *testing.T) {
	w := failedJoin(t)
	plan := w.sync()
	testkit.Equal(t, codes(plan), "JoinNeverFinished")
	testkit.Equal(t, plan.Empty(), true)
	w.options.Remediate = true
	plan = w.sync()
	testkit.Equal(t, plan.Remediate, list("default/n"))
	testkit.Equal(t, plan.Steps[0].Disruption, daytwo.Replacement)
	w.expect(nil, nil)

	plan = w.confirm().plan()
	testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), []daytwo.Code{"ConfirmationRefused"})
	testkit.Equal(t, len(plan.Nodes), 0)
}

func TestAnyDoubtSparesTheMachine(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world)
		want   string
	}{
		"the join is running": {func(w *world) { w.options.Now = born.Add(time.Minute) }, "StillJoining"},
		"no clock":            {func(w *world) { w.options.Now = time.Time{} }, "JoinUnproven"},
		"no sign of kubeadm":  {func(w *world) { clear(w.node().Annotations) }, "JoinUnproven"},
		"an old Machine":      {func(w *world) { w.machine().Created = born.AddDate(0, -1, 0) }, "JoinUnproven"},
		"an earlier Node":     {func(w *world) { w.machine().NodeUID = "earlier" }, "JoinUnproven"},
		"healthy etcd":        {func(w *world) { w.machine().EtcdHealthy = true }, "JoinUnproven"},
		"kubeadm's label":     {func(w *world) { w.node().Labels[exclude] = "" }, "JoinUnproven"},
		"no provider ID":      {func(w *world) { w.node().Spec.ProviderID, w.options.Cluster = "", "default/prod" }, "JoinUnproven"},
		"a label from the Machine": {
			func(w *world) { w.machine().Labels[controlPlane], w.node().Labels[controlPlane] = "", "" }, "JoinUnproven"},
		"a newer record": {
			func(w *world) { w.machine().Annotations[nodeprops.RecordAnnotation] = `{"version":2}` }, "JoinUnproven UnreadableRecord"},
		"an exemption": {
			func(w *world) { w.machine().Annotations["cluster.x-k8s.io/skip-remediation"] = "" }, "JoinNeverFinished NotRemediated"},
		"no owner":         {func(w *world) { w.machine().Controlled = false }, "JoinNeverFinished NotRemediated"},
		"a paused Machine": {func(w *world) { w.machine().Annotations["cluster.x-k8s.io/paused"] = "" }, "Paused"},
		"a paused Cluster": {func(w *world) { w.Paused = list("default/prod") }, "Paused"},
		"deletion":         {func(w *world) { w.machine().Deleting = true }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := failedJoin(t)
			w.options.Remediate = true
			c.change(w)
			plan := w.plan()
			testkit.Equal(t, codes(plan), c.want)
			testkit.Equal(t, len(plan.Remediate)+len(plan.Nodes), 0)
		})
	}
}

func TestWatchedJoinThatEndsWellIsRecorded(t *testing.T) {
	w := bare(t).withMachine("{}")
	w.options.Now = born.Add(time.Minute)
	w.sync()
	w.options.Now = born.Add(time.Hour)
	testkit.Equal(t, codes(w.plan()), "JoinNeverFinished")
	w.node().Labels[controlPlane] = ""
	w.sync()
	testkit.Equal(t, codes(w.reRegister().sync()), "DefaultMissing ReRegistered")
}

func TestIdentity(t *testing.T) {
	type ids struct{ provider, system, machine string }
	for name, c := range map[string]struct {
		was, now ids
		want     nodeprops.Verdict
	}{
		"same provider ID":          {ids{"p", "", ""}, ids{"p", "", ""}, nodeprops.ReRegistered},
		"reused name":               {ids{"p", "", ""}, ids{"q", "", ""}, ""},
		"a clone on other hardware": {ids{"", "s", "m"}, ids{"", "t", "m"}, ""},
		"another provider":          {ids{"p", "s", ""}, ids{"q", "s", ""}, nodeprops.Unknown},
		"reinstalled host":          {ids{"p", "s", "m"}, ids{"p", "s", "other"}, nodeprops.Unknown},
		"no provider":               {ids{"", "S", "m"}, ids{"", "s", "m"}, nodeprops.ReRegistered},
		"only a machine ID":         {ids{"", "", "m"}, ids{"", "", "m"}, nodeprops.ReRegistered},
		"only a name":               {ids{}, ids{}, nodeprops.Unknown},
		"late provider ID":          {ids{"p", "s", "m"}, ids{"", "s", "m"}, nodeprops.ReRegistered},
		"late, and perhaps a copy":  {ids{"p", "", "m"}, ids{"", "", "m"}, nodeprops.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			w := marked(t)
			set := func(id ids) {
				info := &w.node().Status.NodeInfo
				w.node().Spec.ProviderID, info.SystemUUID, info.MachineID = id.provider, id.system, id.machine
			}
			set(c.was)
			w.sync()
			w.reRegister()
			set(c.now)
			plan := w.sync()
			testkit.Equal(t, append(plan.Judgements, nodeprops.Judgement{})[0].Verdict, c.want)
			testkit.Equal(t, len(plan.Nodes) == 1, c.want == nodeprops.ReRegistered)
		})
	}
}

func TestRecordDoesNotVouchForADemotedNode(t *testing.T) {
	w := marked(t)
	w.sync()
	delete(w.node().Labels, controlPlane)
	testkit.Equal(t, codes(w.sync()), "JoinUnproven")
	w.reRegister().node().Annotations[criSocket] = "unix:///joined-again.sock"
	testkit.Equal(t, codes(w.sync()), "JoinUnproven")
}

func TestFirstTimeUserIsAskedToCheckTheHost(t *testing.T) {
	w := bare(t)
	testkit.Equal(t, codes(w.sync()), "")
	w.APIServers = list("n")
	plan := w.sync()
	testkit.Equal(t, codes(plan), "JoinUnproven")
	testkit.Contains(t, plan.Findings[0].Fix, "kube-apiserver.yaml")
	testkit.Equal(t, codes(w.confirm().sync()), "Inferred Confirmed")
	w.options.Confirm = nil
	testkit.Equal(t, codes(w.reRegister().sync()), "ReRegistered")
}

func TestWorkerCannotBeConfirmed(t *testing.T) {
	w := bare(t).withMachine("{}").confirm()
	w.machine().Labels = nil
	testkit.Equal(t, codes(w.plan()), "ConfirmationRefused")
}

func TestProviderIDsMatchExactly(t *testing.T) {
	w := marked(t).withMachine("{}")
	w.node().Spec.ProviderID, w.machine().ProviderID = "azure:///resourceGroups/prod/vm", "azure:///resourceGroups/PROD/vm"
	plan := w.sync()
	testkit.Equal(t, codes(plan), "ProviderIDMismatch")
	testkit.Contains(t, plan.Findings[0].Message, "Machine/default/n")
	testkit.Equal(t, plan.Empty(), true)
}

func TestSecondNodeWithTheProviderIDGetsNothing(t *testing.T) {
	w := marked(t).withMachine("{}")
	w.sync()
	twin := w.reRegister().node().DeepCopy()
	twin.Name, twin.UID = "twin", "twin"
	w.Nodes = append(w.Nodes, *twin)
	plan := w.sync()
	testkit.Equal(t, codes(plan), "DuplicateProviderID DuplicateProviderID ReRegistered")
	testkit.Equal(t, len(plan.Nodes), 1)
}

func TestClusterIsNamedWhenProviderIDsRecur(t *testing.T) {
	w := marked(t).withMachine("{}")
	other := *w.machine()
	other.Name, other.ClusterName = "other", "test"
	w.Machines = append(w.Machines, other)
	_, err := nodeprops.PlanSync(w.Snapshot, w.options)
	testkit.Contains(t, err.Error(), "default/prod and of default/test")
	w.options.Cluster = "default/test"
	testkit.Equal(t, w.plan().Records[0].Machine, "default/other")
}

func TestNewerRecordsAreNeverOverwritten(t *testing.T) {
	w := marked(t).rules(`[{name: a, labels: {a: b}}]`)
	w.Records.Data = map[string]string{"n": `{"version":2,"marked":"maybe"}`}
	testkit.Equal(t, len(w.plan().Records), 0)
	w.proved(`{"version":2}`)
	testkit.Equal(t, codes(w.plan()), "UnreadableRecord RuleUnused")
	testkit.Equal(t, w.plan().Empty(), true)
}

func TestResetHostThatJoinsAsAWorkerIsNotMarked(t *testing.T) {
	returned := func() *world {
		w := marked(t)
		w.APIServers = list("n")
		w.sync()
		w.APIServers = []string{}
		testkit.Equal(t, codes(w.reRegister().sync()), "StillJoining")
		w.expect(nil, list(tainted, notReady))
		return w
	}
	server := returned()
	server.APIServers = list("n")
	testkit.Equal(t, codes(server.sync()), "ReRegistered")
	server.expect(list(controlPlane, exclude), list(tainted, notReady))

	worker := returned()
	worker.options.Now = worker.options.Now.Add(5 * time.Minute)
	testkit.Equal(t, codes(worker.sync()), "JoinUnproven")
	worker.expect(nil, list(notReady))
}

func TestSecondNodeOfAWatchedJoinIsNotAFailedJoin(t *testing.T) {
	w := bare(t).withMachine("{}")
	w.options.Now, w.options.Remediate = born.Add(time.Minute), true
	w.sync()
	w.reRegister().sync() // it may have been marked in between
	w.options.Now = born.Add(time.Hour)
	testkit.Equal(t, codes(w.plan()), "JoinUnproven")
}

func TestNamingTheWrongClusterIsReported(t *testing.T) {
	w := marked(t).withMachine("{}")
	w.machine().ProviderID, w.machine().NodeName = "test://elsewhere", "elsewhere"
	for _, w.options.Cluster = range list("default/prod", "default/misspelt") {
		testkit.Equal(t, codes(w.plan()), "InputUnknown")
	}

	pooled := bare(t)
	pooled.options.Cluster = "default/prod"
	pooled.node().Annotations = map[string]string{"cluster.x-k8s.io/cluster-namespace": "default", "cluster.x-k8s.io/cluster-name": "prod"}
	testkit.Equal(t, codes(pooled.plan()), "")
}
