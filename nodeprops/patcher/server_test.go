package patcher_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

// TestServerAndItsFaults shares one server, which gains Cluster API's kinds and then controllers.
func TestServerAndItsFaults(t *testing.T) {
	t.Parallel()
	flags := restricted()
	flags["feature-gates"] = "MutatingAdmissionPolicy=true"
	flags["runtime-config"] = "admissionregistration.k8s.io/v1beta1=true"
	server := kubetest.Start(t, kubetest.Options{Flags: flags})
	for name, test := range map[string]func(*testing.T, *kubetest.Server){
		"a Node that its kubelet registers again is restored": restoresReRegistered,
		"a kubelet cannot claim the control plane":            refusesImpostor,
		"a kubelet cannot borrow our rights":                  lendsNoRights,
		"a reset host waits for its new kube-apiserver":       waitsForTheNewAPIServer,
		"a full ConfigMap gets room, and is emptied in time":  makesRoomForRecords,
		"a manager's client starts no informer":               startsNoInformer,
		"a taint added between read and write survives":       keepsRacingTaint,
		"a Node deleted between read and write stays deleted": neverRecreates,
		"two writers keep each other's fifty taints":          racesWithoutLoss,
		"the admission policy taints a Node as it registers":  policyTaintsAtRegistration,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
	_, err := envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{Paths: nodetest.CRDs(t), MaxTime: 2 * time.Minute})
	testkit.NoError(t, err)
	t.Run("with Cluster API", func(t *testing.T) { withClusterAPI(t, server) })
	t.Run("sweep", func(t *testing.T) {
		sweep(t, true, func(*testing.T) (client.Client, func(faults.Wrap) client.Client) {
			return server.Client, func(wrap faults.Wrap) client.Client { return through(t, server.Config, wrap) }
		})
	})
	t.Run("the plan names the pods that are then evicted", func(t *testing.T) { namesEvictedPods(t, server) })
}

func restoresReRegistered(t *testing.T, server *kubetest.Server) {
	reset(t, server.Client, nodetest.Marked("cp-1"), nodetest.Bare("worker-1"))
	recorder := &faults.Recorder{}
	p := patcher.Patcher{Client: server.Through(t, recorder.Wrap)}
	testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{}))
	testkit.NoError(t, server.Client.Delete(t.Context(), nodetest.Bare("cp-1")))
	testkit.NoError(t, kubelet(t, server, "cp-1").Create(t.Context(), nodetest.Bare("cp-1")))

	plan := planFor(t, p, nodeprops.SyncOptions{})
	testkit.Equal(t, len(recorder.Writes()), 1) // planning wrote nothing
	testkit.NoError(t, p.Apply(t.Context(), plan))
	node := getNode(t, server.Client, "cp-1")
	testkit.Equal(t, nodetest.Labels(node), []string{nodetest.ControlPlane, nodetest.Exclude})
	testkit.Equal(t, nodetest.Taints(node), []string{nodetest.ControlPlaneTaint, nodetest.NotReadyTaint})

	testkit.NoError(t, p.Apply(t.Context(), plan))
	testkit.Equal(t, planFor(t, p, nodeprops.SyncOptions{}).Steps, []daytwo.Step{})
	testkit.Equal(t, planFor(t, p, nodeprops.SyncOptions{}).Findings, []daytwo.Finding{})
	const manager = "?fieldManager=daytwo-nodeprops"
	testkit.Equal(t, recorder.Writes(), []string{
		"POST /api/v1/namespaces/kube-system/configmaps" + manager,
		"PATCH /api/v1/nodes/cp-1" + manager,
		"PATCH /api/v1/namespaces/kube-system/configmaps/daytwo-node-records" + manager,
	})
}

func refusesImpostor(t *testing.T, server *kubetest.Server) {
	reset(t, server.Client, nodetest.Marked("cp-1"))
	p := patcher.Patcher{Client: server.Client}
	testkit.NoError(t, run(t.Context(), p, nodeprops.SyncOptions{}))
	stored := records()
	testkit.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
	testkit.NoError(t, server.Client.Delete(t.Context(), nodetest.Bare("cp-1")))

	worker := kubelet(t, server, "worker-1")
	testkit.Equal(t, apierrors.ReasonForError(worker.Create(t.Context(), nodetest.Marked("worker-1"))), metav1.StatusReasonForbidden)
	claimant := nodetest.Marked("worker-1") // with all that a kubelet may write
	delete(claimant.Labels, nodetest.ControlPlane)
	claimant.Spec.ProviderID = nodetest.Bare("cp-1").Spec.ProviderID
	claimant.Annotations[nodeprops.RecordAnnotation] = stored.Data["cp-1"]
	claimant.Annotations[nodeprops.OwnershipAnnotation] = `{"version":1,"restored":true}`
	testkit.NoError(t, worker.Create(t.Context(), claimant))
	testkit.Equal(t, apierrors.ReasonForError(worker.Update(t.Context(), stored)), metav1.StatusReasonForbidden)

	plan := planFor(t, p, nodeprops.SyncOptions{})
	testkit.Equal(t, plan.Judgements[0].Verdict, nodeprops.Unknown)
	testkit.Equal(t, plan.Nodes, []nodeprops.NodePlan{})
	testkit.Lacks(t, fmt.Sprint(plan.Records), "worker-1")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// interrupted returns a patcher whose first patch comes just after meddle, and
// the statuses that its patches got.
func interrupted(t *testing.T, server *kubetest.Server, meddle func()) (patcher.Patcher, *[]int) {
	var once sync.Once
	var statuses []int
	return patcher.Patcher{Client: server.Through(t, func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodPatch {
				return next.RoundTrip(r)
			}
			once.Do(meddle)
			response, err := next.RoundTrip(r)
			if err == nil {
				statuses = append(statuses, response.StatusCode)
			}
			return response, err
		})
	})}, &statuses
}

func keepsRacingTaint(t *testing.T, server *kubetest.Server) {
	reset(t, server.Client, nodetest.Bare("n"))
	p, statuses := interrupted(t, server, func() {
		node := getNode(t, server.Client, "n")
		node.Spec.Taints = []corev1.Taint{{Key: "theirs", Effect: "NoSchedule"}} // and not-ready goes
		testkit.NoError(t, server.Client.Update(t.Context(), node))
	})
	testkit.NoError(t, run(t.Context(), p, tainting("NoSchedule", "ours")))
	testkit.Equal(t, *statuses, []int{http.StatusConflict, http.StatusOK})
	testkit.Equal(t, nodetest.Taints(getNode(t, server.Client, "n")), []string{"ours:NoSchedule", "theirs:NoSchedule"})
}

func neverRecreates(t *testing.T, server *kubetest.Server) {
	reset(t, server.Client, nodetest.Bare("n"))
	p, statuses := interrupted(t, server, func() { testkit.NoError(t, server.Client.Delete(t.Context(), nodetest.Bare("n"))) })
	testkit.ErrorIs(t, run(t.Context(), p, tainting("NoSchedule", "ours")), daytwo.ErrPlanChanged, "Node/n")
	testkit.Equal(t, *statuses, []int{http.StatusNotFound})
	testkit.Equal(t, apierrors.ReasonForError(server.Client.Get(t.Context(), client.ObjectKey{Name: "n"}, &corev1.Node{})), metav1.StatusReasonNotFound)
}

func racesWithoutLoss(t *testing.T, server *kubetest.Server) {
	reset(t, server.Client, nodetest.Bare("n"))
	var writers errgroup.Group
	for _, owner := range []string{"a", "b"} {
		writers.Go(func() error {
			var keys []string
			for i := range 50 {
				keys = append(keys, fmt.Sprint(owner, i))
				options := tainting("NoSchedule", keys...)
				options.Owner = owner
				if _, err := (patcher.Patcher{Client: server.Client}).Sync(t.Context(), options); err != nil {
					return err
				}
			}
			return nil
		})
	}
	testkit.NoError(t, writers.Wait())
	testkit.Equal(t, len(nodetest.Taints(getNode(t, server.Client, "n"))), 100+1) // and not-ready
}

func namesEvictedPods(t *testing.T, server *kubetest.Server) {
	resetMachines(t, server.Client)
	// The eviction controller finds a Node's pods by an index that the other one adds.
	server.RunControllers(t, "taint-eviction-controller", "node-lifecycle-controller")
	pod := func(name, node string, tolerations ...corev1.Toleration) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
			Spec: corev1.PodSpec{
				NodeName: node, Tolerations: tolerations, Containers: []corev1.Container{{Name: "c", Image: "none"}},
			},
		}
	}
	reset(t, server.Client, nodetest.Bare("n"), nodetest.Bare("other"), pod("plain", "n"), pod("elsewhere", "other"),
		pod("tolerant", "n", corev1.Toleration{Key: "drain", Operator: "Exists"}),
		pod("other-value", "n", corev1.Toleration{Key: "drain", Value: "later"}),
		pod("brief", "n", corev1.Toleration{Key: "drain", Effect: "NoExecute", TolerationSeconds: new(int64(1))}))
	p, options := patcher.Patcher{Client: server.Client}, tainting("NoExecute", "drain")
	options.Rules.Rules[0].NodeNames = []string{"n"}
	plan := planFor(t, p, options)
	_, named, _ := strings.Cut(plan.Findings[0].Message, ": ")
	testkit.Equal(t, named, "default/brief (after 1 s), default/other-value, default/plain.")
	testkit.ErrorIs(t, p.Apply(t.Context(), plan), daytwo.ErrBlocked)

	options.Allow = []daytwo.Allowance{{Code: nodeprops.CodeEvictingTaint, Object: "n"}}
	testkit.NoError(t, run(t.Context(), p, options))
	kubetest.Eventually(t, func() error {
		var pods corev1.PodList
		testkit.NoError(t, server.Client.List(t.Context(), &pods))
		var left []string
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp == nil {
				left = append(left, pod.Name)
			}
		}
		if fmt.Sprint(left) != "[elsewhere tolerant]" {
			return fmt.Errorf("pods left: %v", left)
		}
		return nil
	})
}
