package patcher_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

// lendsNoRights runs each forgery against a single run, which cannot know that the first release is gone.
func lendsNoRights(t *testing.T, server *kubetest.Server) {
	c, own, p := server.Client, kubelet(t, server, "w1"), patcher.Patcher{Client: server.Client}
	for _, f := range nodetest.Forgeries() {
		t.Run(f.Name, func(t *testing.T) {
			reset(t, c)
			f.Play(t, c, own, "w1", func(rules []nodeprops.Rule) {
				testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{SkipBlocked: true, Rules: &nodeprops.Rules{Rules: rules}}))
			})
			o := nodeprops.SyncOptions{Rules: &nodeprops.Rules{Rules: f.Rules(t, "w1")}}
			plan := planFor(t, p, o)
			testkit.Contains(t, plan.String(), string(f.Finding))
			if f.Finding == nodeprops.CodeOwnershipUnproven && f.Undecided == "" {
				testkit.ErrorIs(t, p.Apply(t.Context(), plan), daytwo.ErrBlocked)
			}
			o.SkipBlocked = true
			testkit.NoError(t, run(t.Context(), p, o))
			want := f.Want
			if f.Undecided != "" {
				want = f.Undecided
			}
			testkit.Equal(t, nodetest.Protected(getNode(t, c, "w1")), want)
		})
	}
	for _, patch := range []string{`{"spec":{"taints":null}}`, `{"metadata":{"labels":{"` + nodeprops.ProofLabel + `":"forged"}}}`,
		`{"metadata":{"labels":{"` + nodeprops.ProofLabel + `-0a1b2c3d":"forged"}}}`} {
		err := own.Patch(t.Context(), nodetest.Bare("w1"), client.RawPatch(types.MergePatchType, []byte(patch)))
		testkit.Equal(t, apierrors.ReasonForError(err), metav1.StatusReasonForbidden)
	}
}

func waitsForTheNewAPIServer(t *testing.T, server *kubetest.Server) {
	c, own, p, node := server.Client, kubelet(t, server, "cp-1"), patcher.Patcher{Client: server.Client}, nodetest.Marked("cp-1")
	var pod *corev1.Pod
	publish := func() {
		kubetest.Eventually(t, func() error { // admission learns of the Node a moment later
			pod = nodetest.APIServer(node)
			return own.Create(t.Context(), pod)
		})
	}
	ready := func() {
		pod.Status = nodetest.APIServer(node).Status
		testkit.NoError(t, own.Status().Update(t.Context(), pod))
	}
	collect := func() { testkit.NoError(t, c.Delete(t.Context(), pod, client.GracePeriodSeconds(0))) }
	await := func(servers, unready int) { // pods are read from the server's cache
		kubetest.Eventually(t, func() error {
			s, err := p.Observe(t.Context(), nodeprops.SyncOptions{})
			if err == nil && (len(s.APIServers) != servers || len(s.UnreadyAPIServers) != unready) {
				err = fmt.Errorf("kube-apiserver pods: %v, of which not ready: %v", s.APIServers, s.UnreadyAPIServers)
			}
			return err
		})
	}
	verdict := func() nodeprops.Verdict {
		plan, err := p.Sync(t.Context(), nodeprops.SyncOptions{Now: time.Now().Add(time.Hour)})
		testkit.NoError(t, err)
		return plan.Judgements[0].Verdict
	}
	reset(t, c, node)
	publish()
	ready()
	await(1, 0)
	testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{}))
	testkit.NoError(t, c.Delete(t.Context(), node))
	node = nodetest.Bare("cp-1")
	testkit.NoError(t, own.Create(t.Context(), node))
	testkit.Equal(t, verdict(), nodeprops.Unknown)
	collect()
	publish()
	testkit.Equal(t, verdict(), nodeprops.Unknown)
	testkit.Equal(t, nodetest.Labels(getNode(t, c, "cp-1")), nil)
	ready()
	await(1, 0)
	testkit.Equal(t, verdict(), nodeprops.ReRegistered)
	testkit.Equal(t, nodetest.Labels(getNode(t, c, "cp-1")), []string{nodetest.ControlPlane, nodetest.Exclude})
	collect()
	await(0, 0)
}

func makesRoomForRecords(t *testing.T, server *kubetest.Server) {
	full, p := records(), patcher.Patcher{Client: server.Client}
	full.Data = nodetest.FullRecords()
	reset(t, server.Client, full, nodetest.Marked("cp-1"))
	testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{}))
	testkit.Equal(t, planFor(t, p, nodeprops.SyncOptions{}).Steps, []daytwo.Step{})
	testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{Now: time.Now().AddDate(0, 0, 31)}))
	left := records()
	testkit.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(left), left))
	testkit.Equal(t, len(left.Data), 1)
	testkit.Contains(t, left.Data["cp-1"], `"marked":true`)
}

// startsNoInformer uses a client as a manager builds it. Its cache is never started, so a read through it would fail.
func startsNoInformer(t *testing.T, server *kubetest.Server) {
	informers, err := cache.New(server.Config, cache.Options{})
	testkit.NoError(t, err)
	caching, err := client.New(server.Config, client.Options{Cache: &client.CacheOptions{Reader: informers}})
	testkit.NoError(t, err)
	for _, c := range []client.Client{caching, client.WithFieldOwner(caching, "wrapped")} {
		reset(t, server.Client, nodetest.Marked("cp-1"))
		options := tainting("NoExecute", "drain")
		options.Allow = []daytwo.Allowance{{Code: nodeprops.CodeEvictingTaint}}
		plan, err := patcher.Patcher{Client: c}.Sync(t.Context(), options)
		testkit.NoError(t, err)
		testkit.Equal(t, plan.Unchecked, []daytwo.Unchecked{})
		testkit.Equal(t, len(plan.Steps), 2)
	}
}

// Each Node's status changes under a different number of patches, so they are restored, and recorded, one by one.
func TestRestoresManyNodesWhoseStatusKeepsChanging(t *testing.T) {
	store, conflicts := newFake(t), map[string]int{}
	for i := range 7 {
		conflicts[fmt.Sprint("cp-", i)] = i
		testkit.NoError(t, store.Create(t.Context(), nodetest.Marked(fmt.Sprint("cp-", i))))
	}
	testkit.NoError(t, run(t.Context(), patcher.Patcher{Client: store}, nodeprops.SyncOptions{}))
	for name := range conflicts {
		testkit.NoError(t, store.Delete(t.Context(), nodetest.Bare(name)))
		testkit.NoError(t, store.Create(t.Context(), nodetest.Bare(name)))
	}
	p := patcher.Patcher{Concurrency: 1, Client: interceptor.NewClient(store, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			if conflicts[o.GetName()]--; conflicts[o.GetName()] >= 0 {
				testkit.NoError(t, c.Status().Update(ctx, getNode(t, c, o.GetName())))
			}
			return c.Patch(ctx, o, patch, options...)
		},
	})}
	testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{}))
	testkit.Equal(t, planFor(t, p, nodeprops.SyncOptions{}).Steps, []daytwo.Step{})
}

func TestSyncReportsAForgeryThatComesBetweenItsReadAndItsWrite(t *testing.T) {
	store, forged := newFake(t, nodetest.Bare("n")), false
	plan, err := patcher.Patcher{Client: interceptor.NewClient(store, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			if !forged {
				merge(t, c, nodetest.Bare("n"), `{"metadata":{"annotations":{"daytwo.io/owned":"junk"}}}`)
			}
			forged = true
			return c.Patch(ctx, o, patch, options...)
		},
	})}.Sync(t.Context(), tainting("NoSchedule", "ours"))
	testkit.NoError(t, err)
	testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Warning), []daytwo.Code{nodeprops.CodeOwnershipTampered})
}

func TestSyncReadsTheClock(t *testing.T) {
	plan, err := patcher.Patcher{Client: newFake(t, nodetest.Bare("n"), nodetest.Machine(t, "prod", "n"))}.Sync(t.Context(), nodeprops.SyncOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Judgements[0].Verdict, nodeprops.StillJoining)
}

func TestNoClientIsAnError(t *testing.T) {
	_, err := patcher.Patcher{}.Sync(t.Context(), nodeprops.SyncOptions{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "no Client")
}
