package initnode_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

const (
	snapshot     = "etcd snapshot"
	certificates = "certificate rotation"
	keys         = "encryption key rotation"
)

func (c *cluster) ask(operation string) { c.ControlPlane.Operations = []string{operation} }

// says makes Rancher wait with a message, as it has for that long.
func (c *cluster) says(message string, since time.Duration) {
	c.Time, c.ControlPlane.Ready, c.ControlPlane.Message, c.ControlPlane.Since = noon, false, message, noon.Add(-since)
}

func TestAFailedLookupNeverEndsAndAPinCuresIt(t *testing.T) {
	for fault, edit := range map[string]func(*cluster){
		"its infrastructure is not ready":    func(c *cluster) { c.m("a").InfrastructureReady = false },
		"its Machine has failed":             func(c *cluster) { c.m("a").Failed = true },
		"it is being deleted":                func(c *cluster) { c.m("a").Deleting = true },
		"it has no join URL":                 func(c *cluster) { c.m("a").Secret.JoinURL = "" },
		"no machine is labelled":             func(c *cluster) { c.m("a").Secret.Marked = false },
		"several machines are labelled":      func(c *cluster) { c.m("b").Secret.Marked = true },
		"does not match exactly one machine": func(c *cluster) { c.pin("typo") },
	} {
		for _, operation := range []string{snapshot, certificates, keys} {
			t.Run(operation+", "+fault, func(t *testing.T) {
				c := build(mixed)
				edit(c)
				c.ask(operation)
				c.says("init node not found", time.Minute)
				c.ControlPlane.Failing, c.Paused = true, operation != snapshot
				diagnosis, err := diagnose(c.Snapshot, initnode.DiagnoseOptions{})
				testkit.NoError(t, err)
				testkit.Equal(t, strings.TrimSuffix(verdict(diagnosis), " PinMatchesNone"), "ElectionBlocked")
				testkit.Contains(t, diagnosis.String(), fault)
				testkit.Lacks(t, diagnosis.String(), "Wait")

				move, err := planMove(c.Snapshot, initnode.MoveOptions{})
				testkit.NoError(t, err)
				testkit.Equal(t, verdict(move), "")
				testkit.Contains(t, outline(move), "label p, pin")
				repair, err := planRepair(c.Snapshot, initnode.RepairOptions{})
				testkit.NoError(t, err)
				testkit.Equal(t, verdict(repair), "")
			})
		}
	}
}

func TestDiagnoseTellsSoonFromNever(t *testing.T) {
	failing := func(c *cluster, name, probe string) {
		c.m(name).Secret.State, c.m(name).Secret.FailingProbes = initnode.PlanProbing, []string{probe}
	}
	scaledDown := func(since time.Duration, more func(*cluster)) func(*cluster) {
		return func(c *cluster) {
			c.lead("p")
			c.m("a").Deleting, c.m("a").Node.State, c.m("p").Node.State = true, initnode.NodeUnknown, initnode.NodeUnknown
			c.says("configuring bootstrap node(s) p: waiting for probes: calico, etcd", since)
			more(c)
		}
	}
	noEtcd := func(c *cluster) { failing(c, "p", "etcd") }
	const pair = "a:ec p:ec w:w"
	run(t, diagnose, map[string]scenario[initnode.DiagnoseOptions]{
		"a rotation with a fit init node": {edit: func(c *cluster) { c.ask(certificates) }, says: "Wait for it to finish: each step normally"},
		"one that is overdue": {
			edit: func(c *cluster) { c.ask(certificates); c.says("waiting", time.Hour) }, says: `"rotateCertificates":null`,
		},
		"a restore elects for itself": {edit: func(c *cluster) { c.ask("etcd restore"); c.m("a").Failed = true }, says: "OperationRunning"},
		"a rotation and a dead worker": {
			edit: func(c *cluster) { c.ask(certificates); c.kill("w"); c.Paused = true }, blockers: "OperationStalled", says: "clear spec.paused",
		},
		"a rotation and a worker that restarts": {edit: func(c *cluster) {
			c.ask(certificates)
			c.says("waiting", time.Minute)
			c.m("w").Node.State, c.m("w").Node.Since = initnode.NodeDown, noon.Add(-time.Minute)
		}},
		"a snapshot and a dead worker": {edit: func(c *cluster) { c.ask(snapshot); c.kill("w") }},
		"a snapshot and a dead member": {edit: func(c *cluster) { c.ask(snapshot); c.kill("b") }, blockers: "DeadServer OperationStalled"},
		"a pause with an election due": {
			edit: func(c *cluster) { c.Paused, c.m("a").Failed = true, true }, blockers: "Paused", says: "Mend Paused",
		},
		"a plan that has just failed": {
			edit: func(c *cluster) { c.m("b").Secret.State = initnode.PlanFailed }, says: "warning  RolloutStalled",
		},
		"one that keeps failing": {
			edit: func(c *cluster) {
				c.m("b").Secret.State = initnode.PlanFailed
				c.says("configuring etcd node(s) b", time.Hour)
			},
			blockers: "RolloutStalled", says: "rancher-system-agent",
		},
		"a version that Rancher does not know": {
			edit: func(c *cluster) { c.says("ns/c: KDM release data is empty for v9", time.Hour) }, blockers: "RolloutStalled",
		},
		"an agent that does not connect": {
			edit: func(c *cluster) {
				c.says("configuring bootstrap node(s) a: waiting for cluster agent to connect", time.Hour)
			},
			says: "no progress since 2026-01-01 11:00 UTC",
		},
		"a worker's drain that does not end": {
			edit: func(c *cluster) { c.says("draining worker node(s) w", time.Hour) }, says: "PodDisruptionBudget",
		},
		"a deletion behind a dead worker": {
			machines: mixed + " x:w", blockers: "DeadWorker", says: "Mend DeadWorker on Machine/ns/x",
			edit: func(c *cluster) {
				c.lead("p")
				c.kill("x")
				c.m("a").Deleting, c.m("x").Secret.State = true, initnode.PlanPending
			},
		},
		"the last member without quorum": {machines: pair, edit: scaledDown(time.Hour, noEtcd), blockers: "NoQuorum", says: "2 of 2 members"},
		"which may be restarting":        {machines: pair, edit: scaledDown(time.Minute, noEtcd), says: "warning  NoQuorum"},
		"on K3s": {machines: pair, blockers: "NoQuorum", edit: scaledDown(time.Hour, func(c *cluster) {
			c.m("p").Secret.JoinURL = "https://p:6443"
			failing(c, "p", "kube-apiserver")
		})},
		"from metadata": {machines: pair, blockers: "NoQuorum", edit: scaledDown(time.Hour, func(c *cluster) {
			c.m("p").Secret.State, c.m("p").Secret.MetadataOnly = initnode.PlanPending, true
		})},
		"another probe is not etcd's": {machines: pair, edit: scaledDown(time.Hour, func(c *cluster) { failing(c, "p", "calico") })},
		"a majority is left":          {edit: scaledDown(time.Hour, noEtcd)},
	})
}

func TestOperationsThatDoAndDoNotBlockARepair(t *testing.T) {
	accept := initnode.RepairOptions{Allow: allow(initnode.CodeDeletesMachines)}
	run(t, planRepair, map[string]scenario[initnode.RepairOptions]{
		"one that starts once the cluster is ready": {
			edit: func(c *cluster) { c.kill("a"); c.ask(keys); c.ControlPlane.Deferred = []string{keys} }, options: accept, steps: "-",
		},
		"one that needs the dead server": {
			edit: func(c *cluster) { c.kill("a"); c.ask(snapshot) }, options: accept,
			blockers: "OperationStalled", steps: "-", says: `"etcdSnapshotCreate":null`,
		},
		"nothing to do but wait for a failed plan": {
			edit: func(c *cluster) {
				c.m("b").Secret.State = initnode.PlanFailed
				c.says("configuring etcd node(s) b", time.Hour)
			},
			blockers: "RolloutStalled", steps: "wait",
		},
	})
}

func TestRancherPassesSomeOperationsOver(t *testing.T) {
	const waiting = "conditions: [{type: Ready, status: Unknown}]"
	for patch, want := range map[string][]string{
		"{spec: {rotateEncryptionKeys: {generation: 1}}, status: {initialized: true, " + waiting + "}}":                                    {keys},
		"{spec: {rotateEncryptionKeys: {generation: 1}}}":                                                                                  nil,
		"{spec: {rotateEncryptionKeys: {generation: 1}}, status: {initialized: true, rotateEncryptionKeysPhase: Rotate, " + waiting + "}}": nil,
		"{spec: {rotateCertificates: {generation: 1}}, status: {initialized: false, " + waiting + "}}":                                     {certificates},
		"{spec: {rotateCertificates: {generation: 1}}, status: {initialization: {controlPlaneInitialized: true}, " + waiting + "}}":        nil,
		"{spec: {etcdSnapshotRestore: {name: s}}, status: {initialized: false, " + waiting + "}}":                                          nil,
	} {
		testkit.Equal(t, decode(t, controlPlane, patch).ControlPlane.Deferred, want)
	}
}

func TestADeletionSaysWhatHoldsIt(t *testing.T) {
	const rancher, other = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/rke-bootstrap-cleanup: x",
		"pre-drain.delete.hook.machine.cluster.x-k8s.io/backup: x"
	for _, test := range []struct{ hooks, conditions, want string }{
		{rancher, `{type: PreTerminateDeleteHookSucceeded, status: "False"}`, "etcd member has been removed"},
		{rancher, `{type: Deleting, status: "True", reason: WaitingForPreTerminateHook}`, "kubectl delete node"},
		{rancher, `{type: InfrastructureReady, status: "False", reason: CreateError}`, "etcd member"},
		{rancher, `{type: DrainingSucceeded, status: "False"}`, "PodDisruptionBudget"},
		{rancher, `{type: Deleting, status: "True", reason: WaitingForVolumeDetach}`, "volumeattachments"},
		{rancher + ", " + other, `{type: PreDrainDeleteHookSucceeded, status: "False"}`, "cluster.x-k8s.io/backup"},
		{"", `{type: InfrastructureReady, status: "False", reason: Deleting}`, "instance has not been removed"},
		{"", "", "does not show why"},
	} {
		s := decode(t, secondMachine, `{metadata: {deletionTimestamp: "2026-01-01T12:00:00Z", annotations: {`+test.hooks+
			`}}, status: {conditions: [`+test.conditions+`]}}`)
		for now, severity := range map[time.Time]daytwo.Severity{
			noon.Add(time.Minute): daytwo.Info, noon.Add(time.Hour): daytwo.Warning, {}: daytwo.Warning,
		} {
			plan, err := diagnose(s, initnode.DiagnoseOptions{Now: now})
			testkit.NoError(t, err)
			var got daytwo.Finding
			for _, f := range plan.Findings {
				if f.Code == initnode.CodeStillDeleting {
					got = f
				}
			}
			testkit.Equal(t, cmp.Or(got.Severity, "none"), severity)
			testkit.Contains(t, got.Message+got.Fix, test.want, "begun at 2026-01-01 12:00 UTC")
		}
	}
}
