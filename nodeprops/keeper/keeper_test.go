package keeper_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

const tainted, notReady = nodetest.ControlPlaneTaint, nodetest.NotReadyTaint

var recordsKey = client.ObjectKey{Namespace: nodeprops.RecordNamespace, Name: nodeprops.RecordConfigMap}

func storedRecord(t testing.TB, c client.Client, node string) string {
	var records corev1.ConfigMap
	testkit.NoError(t, client.IgnoreNotFound(c.Get(t.Context(), recordsKey, &records)))
	return records.Data[node]
}

func TestKeeps(t *testing.T) {
	server := startServer(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *kubetest.Server)
	}{
		{"its own cluster", keepsItsOwnCluster}, {"beside other keepers", backsOffFromAFight},
		{"secrets out of Events", keepsSecretsOutOfEvents}, {"its rights from kubelets", lendsNoRights},
		{"while a pass is stuck", repairsDuringAPass}, {"workload clusters", keepsWorkloadClusters},
	} {
		testkit.NoError(t, server.Client.DeleteAllOf(t.Context(), &corev1.Node{}))
		records := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: recordsKey.Namespace, Name: recordsKey.Name}}
		testkit.NoError(t, client.IgnoreNotFound(server.Client.Delete(t.Context(), records)))
		t.Run(c.name, func(t *testing.T) { c.test(t, server) })
	}
}

func backsOffFromAFight(t *testing.T, server *kubetest.Server) {
	c, team := server.Client, &nodeprops.Rules{Rules: []nodeprops.Rule{{Name: "team", Labels: map[string]string{"team": "a"}}}}
	register(t, server, nodetest.Bare("fought"))
	started := time.Now()
	run := startKeeper(t, server, keeper.Reconciler{Options: nodeprops.SyncOptions{Rules: labelling("gold")}}, false,
		keeper.Reconciler{Name: "rival", Options: nodeprops.SyncOptions{Rules: labelling("silver")}},
		keeper.Reconciler{Options: nodeprops.SyncOptions{Rules: team, Owner: "team"}})
	awaitEvent(t, c, "Node/fought Contested")
	await(t, "true", func() string {
		return fmt.Sprint(run.metric(t, "daytwo_nodeprops_findings", "", "Contested", "warning") > 0)
	})
	await(t, "team=a", func() string { return fmt.Sprint(nodetest.Labels(getNode(t, c, "fought"))) })
	time.Sleep(500 * time.Millisecond)
	// Each rival has three writes at once, and then less than one in ten seconds. A reply that comes late may cost more.
	testkit.Between(t, run.metric(t, "daytwo_nodeprops_writes_total", "update", "", "done"), 6, 10+time.Since(started).Seconds()/5)
}

func repairsDuringAPass(t *testing.T, server *kubetest.Server) {
	c, node := server.Client, nodetest.Marked("cp-2")
	testkit.NoError(t, c.Create(t.Context(), node))
	var stall atomic.Bool
	changed, stalled := make(chan struct{}, 1), make(chan struct{})
	startKeeper(t, server, keeper.Reconciler{RulesChanged: changed, Rules: func(ctx context.Context, _ client.ObjectKey) (*nodeprops.Rules, error) {
		if stall.CompareAndSwap(true, false) {
			close(stalled)
			<-ctx.Done()
		}
		return labelling("gold"), nil
	}}, false)
	await(t, string(node.UID), func() string { return storedRecord(t, c, "cp-2") })
	stall.Store(true)
	changed <- struct{}{}
	<-stalled
	node = nodetest.Bare("cp-2")
	register(t, server, node)
	await(t, string(node.UID), func() string { return storedRecord(t, c, "cp-2") })
	testkit.Equal(t, nodetest.Labels(getNode(t, c, "cp-2")), []string{nodetest.ControlPlane, nodetest.Exclude, "tier=gold"})
}

func keepsItsOwnCluster(t *testing.T, server *kubetest.Server) {
	c, node := server.Client, nodetest.Marked("cp-1")
	testkit.NoError(t, c.Create(t.Context(), node))
	run := startKeeper(t, server, keeper.Reconciler{Options: nodeprops.SyncOptions{Rules: &nodeprops.Rules{Rules: []nodeprops.Rule{{
		Name: "gpu", NodeNames: []string{"gpu-*"},
		Taints: []nodeprops.RuleTaint{{Key: "gpu", Effect: "NoSchedule"}, {Key: "gpu", Effect: "NoExecute"}},
	}}}}}, false)
	await(t, string(node.UID), func() string { return storedRecord(t, c, "cp-1") })

	// An evicting taint that is not accepted holds up nothing else.
	kubetest.Create(t, c, nodetest.Object(t, `{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: web},
  spec: {nodeName: gpu-1, containers: [{name: c, image: none}]}}`))
	register(t, server, nodetest.Bare("gpu-1"))
	awaitTaints(t, c, "gpu-1", "gpu:NoSchedule", notReady)
	awaitEvent(t, c, "Node/gpu-1 EvictingTaint")
	awaitEvent(t, c, "budgets: default/web")

	node = nodetest.Bare("cp-1")
	register(t, server, node)
	awaitTaints(t, c, "cp-1", tainted, notReady)
	testkit.Equal(t, nodetest.Labels(getNode(t, c, "cp-1")), []string{nodetest.ControlPlane, nodetest.Exclude})
	awaitEvent(t, c, "Node/cp-1 Restored")
	await(t, string(node.UID), func() string { return storedRecord(t, c, "cp-1") })
	await(t, "1", func() string {
		return fmt.Sprint(run.metric(t, "daytwo_nodeprops_writes_total", "restore", "", "done"))
	})
	testkit.Equal(t, run.metric(t, "daytwo_nodeprops_findings", "", "EvictingTaint", "warning"), 1)

	patch(t, c, node, `{"spec":{"taints":null}}`) // as a writer without a lock does
	awaitTaints(t, c, "cp-1", tainted)

	// Earlier work may spill into a round of heartbeats. Work that they cause would be in every one.
	kubetest.Eventually(t, func() error {
		requests := len(run.requests.Requests())
		for i := range 20 {
			heartbeat := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"True","message":"%d"}]}}`, i)
			testkit.NoError(t, c.Status().Patch(t.Context(), node, client.RawPatch("application/merge-patch+json", heartbeat)))
		}
		if time.Sleep(300 * time.Millisecond); len(run.requests.Requests()) > requests { // every pass reads the records
			return errors.New("the keeper is at work")
		}
		return nil
	})
	podLists := slices.DeleteFunc(run.requests.Requests(), func(r faults.Request) bool { return !strings.HasPrefix(r.URI, "/api/v1/pods") })
	testkit.Equal(t, len(podLists), 1)
}

func keepsWorkloadClusters(t *testing.T, workload *kubetest.Server) {
	management := startServer(t, nodetest.CRDs(t)...)
	m, w := management.Client, workload.Client
	cluster := nodetest.Object(t, `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {namespace: default, name: prod},
  spec: {paused: false}, status: {initialization: {infrastructureProvisioned: true}}}`)
	kubeconfig := &corev1.Secret{Data: map[string][]byte{"value": testkit.File(t, workload.Kubeconfig).Data}}
	kubeconfig.Namespace, kubeconfig.Name = "default", "prod-kubeconfig"
	testkit.NoError(t, m.Create(t.Context(), kubeconfig))
	kubetest.Create(t, m, cluster, nodetest.Machine(t, "prod", "cp-1"), nodetest.Machine(t, "prod", "cp-2"),
		nodetest.Config(t, "cp-1", "{taints: [{key: "+nodetest.ControlPlane+", effect: NoSchedule}]}"))
	node := nodetest.Marked("cp-1")
	testkit.NoError(t, w.Create(t.Context(), node))
	options := nodeprops.SyncOptions{Remediate: true, JoinTimeout: time.Nanosecond}
	run := startKeeper(t, management, keeper.Reconciler{Options: options}, true)
	annotations := func(name string) func() string {
		return func() string {
			machine := nodetest.Machine(t, "prod", name)
			testkit.NoError(t, m.Get(t.Context(), client.ObjectKeyFromObject(machine), machine))
			return fmt.Sprint(machine.GetAnnotations())
		}
	}
	await(t, string(node.UID), annotations("cp-1"))

	patch(t, m, cluster, `{"spec":{"paused":true}}`)
	awaitEvent(t, m, "Cluster/prod Paused")
	register(t, workload, nodetest.Bare("cp-1"))
	time.Sleep(300 * time.Millisecond)
	testkit.Equal(t, nodetest.Taints(getNode(t, w, "cp-1")), []string{notReady})
	patch(t, m, cluster, `{"spec":{"paused":false}}`)
	awaitTaints(t, w, "cp-1", tainted, notReady)
	awaitEvent(t, m, "Cluster/prod Restored")

	failed := nodetest.Bare("cp-2")
	failed.Annotations[nodetest.CRISocket] = "unix:///run/containerd/containerd.sock"
	register(t, workload, failed)
	await(t, kube.RemediateAnnotation, annotations("cp-2"))
	testkit.Equal(t, nodetest.Labels(getNode(t, w, "cp-2")), nil)
	testkit.Lacks(t, annotations("cp-1")(), kube.RemediateAnnotation)

	testkit.NoError(t, m.Delete(t.Context(), cluster))
	await(t, "true", func() string {
		return fmt.Sprint(run.metric(t, "daytwo_nodeprops_writes_total", "restore", "default/prod", "done") == 0)
	})
}

func TestRefusesBadOptions(t *testing.T) {
	for _, options := range []nodeprops.SyncOptions{
		{Confirm: []string{"cp-1"}}, {MaxNodes: -1}, {Allow: []daytwo.Allowance{{Code: nodeprops.CodeOwnershipUnproven}}},
		{Rules: &nodeprops.Rules{Rules: []nodeprops.Rule{{}}}},
	} {
		testkit.ErrorIs(t, keeper.Reconciler{Options: options}.SetupWithManager(nil), daytwo.ErrInvalidInput)
	}
}

// BenchmarkRepair times a Node from the start of its creation to its repair as a
// watcher sees it, among 1,000 Nodes. The baseline is the same for a bare patch
// that follows the creation at once.
func BenchmarkRepair(b *testing.B) { timeRepairs(b, 1000, func() string { return "a" }) }

// BenchmarkRepairUnderLoad does the same among 5,000 Nodes, or 500 with -short, while every
// pass writes a changed rule to all the others. The bare patch is under that load too.
func BenchmarkRepairUnderLoad(b *testing.B) {
	var passes atomic.Int64
	timeRepairs(b, map[bool]int{false: 5000, true: 500}[testing.Short()], func() string { return fmt.Sprint(passes.Add(1)) })
}

func timeRepairs(b *testing.B, count int, pool func() string) {
	server := startServer(b)
	c := server.Client
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range count - 1 {
		creating.Go(func() error { return c.Create(b.Context(), nodetest.Bare(fmt.Sprint("worker-", i))) })
	}
	node := nodetest.Marked("cp-1")
	testkit.NoError(b, errors.Join(creating.Wait(), c.Create(b.Context(), node)))
	run := startKeeper(b, server, keeper.Reconciler{Rules: func(context.Context, client.ObjectKey) (*nodeprops.Rules, error) {
		return &nodeprops.Rules{Rules: []nodeprops.Rule{
			{Name: "workers", NodeNames: []string{"worker-*"}, Labels: map[string]string{"pool": pool()}},
		}}, nil
	}}, false)
	updates := func() float64 { return run.metric(b, "daytwo_nodeprops_writes_total", "update", "", "done") }
	await(b, "true", func() string { return fmt.Sprint(updates() >= float64(count-1)) })
	kubelet := server.AddUser(b, "system:node:cp-1", "system:nodes").Client
	// A watch from the newest version can time out while the server's cache catches up with etcd.
	fromCache := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	changes, err := c.Watch(b.Context(), &corev1.NodeList{}, fromCache, client.MatchingFields{"metadata.name": "cp-1"})
	testkit.NoError(b, err)
	defer changes.Stop()
	var repairs, bare []time.Duration
	before, began := updates(), time.Now()
	for b.Loop() {
		for range 200 {
			await(b, string(node.UID), func() string { return storedRecord(b, c, "cp-1") })
			testkit.NoError(b, c.Delete(b.Context(), node))
			node = nodetest.Bare("cp-1")
			start := time.Now()
			testkit.NoError(b, kubelet.Create(b.Context(), node))
			created := time.Since(start)
			for change := range changes.ResultChan() {
				if seen, ok := change.Object.(*corev1.Node); !ok {
					b.Fatalf("the watch ended: %v", change.Object)
				} else if seen.UID == node.UID && len(nodetest.Labels(seen)) > 0 {
					break
				}
			}
			repairs = append(repairs, time.Since(start))
			start = time.Now()
			patch(b, c, nodetest.Bare("cp-1"), `{"spec":{"unschedulable":true}}`)
			bare = append(bare, created+time.Since(start))
		}
	}
	p99 := func(all []time.Duration) float64 { slices.Sort(all); return all[len(all)*99/100-1].Seconds() * 1000 }
	b.ReportMetric((updates()-before)/time.Since(began).Seconds(), "other-writes/s")
	b.ReportMetric(p99(repairs), "p99-ms")
	b.ReportMetric(p99(repairs)/p99(bare), "x-bare-patch")
}
