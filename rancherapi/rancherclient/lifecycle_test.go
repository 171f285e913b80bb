package rancherclient_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func TestWaitDistrustsConditionsFromBeforeTheWrite(t *testing.T) {
	t.Parallel()
	// An owner reads the control plane only on the newer server.
	for version, standard := range map[string]bool{"v2.15.0": true, ranchertest.Rancher28: true, ranchertest.Recorded: false} {
		for _, change := range []func(*rancherapi.ClusterSpec){
			func(s *rancherapi.ClusterSpec) {
				s.RKEConfig.ChartValues["rke2-cilium"] = tree.Map{"global": tree.Map{"a": "b"}}
			},
			func(s *rancherapi.ClusterSpec) { s.KubernetesVersion = "v1.31.1+rke2r1" },
			func(s *rancherapi.ClusterSpec) { s.RKEConfig.MachineGlobalConfig["debug"] = true },
		} {
			r, d := newRig(t, version), sample(t, "amazonec2")
			if standard {
				r = r.standardUser()
			}
			r.apply(d)
			r.fake.SetLag(20)
			change(&d.Clusters[0].Spec)
			plan := r.apply(d)
			live, err := r.Cluster(r.ctx, shop)
			testkit.NoError(t, err)
			testkit.Equal(t, live.Status.Ready && live.Status.Conditions.Get("Updated").Status == "True", true)

			testkit.NoError(t, r.Wait(r.ctx, plan))
			plane := r.stored("RKEControlPlane")
			for _, added := range tree.Diff(tree.Get[tree.Map](plane, "status", "appliedSpec"), plane["spec"].(tree.Map)) {
				testkit.Equal(t, added[min(2, len(added)):].String(), "global.cattle.clusterId")
			}
			testkit.Equal(t, tree.Get[int64](plane, "metadata", "generation"), 2)
		}
	}
}

// after runs a function once the fake has been asked so many times.
func (r *rig) after(requests int, then func()) *rancherclient.Client {
	return connect(r.t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if requests--; requests == 0 {
			then()
		}
		r.fake.ServeHTTP(w, request)
	}), r.token, r.recorder.Wrap)
}

func TestWaitRidesOutARestartAndSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	plan := r.apply(sample(t, "custom-rke2"))
	r.fake.Inject(ranchertest.Fault{Status: http.StatusBadGateway, Times: 12})
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	stopped := testkit.ErrorAs[*daytwo.WaitError](t, r.after(30, cancel).Wait(ctx, plan))
	testkit.Equal(t, stopped.Pending, []string{"at least one control plane, etcd, and worker node to be registered"})

	testkit.NoError(t, r.fake.RegisterNode(edge, allRoles))
	testkit.NoError(t, r.Wait(r.ctx, plan))
}

func TestAnOldServerGivesTheCommandThoughNoKubeconfigAndLeaksNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Rancher26).standardUser()
	r.fake.SetLag(4) // the token shows before its commands do
	r.apply(sample(t, "custom-rke2"))
	registration, err := r.Registration(r.ctx, edge)
	testkit.NoError(t, err)
	command, err := registration.Command(allRoles)
	testkit.NoError(t, err)
	testkit.Equal(t, strings.HasPrefix(command, "curl -fL") && strings.HasSuffix(command, " --etcd --controlplane --worker"), true)

	for range 3 {
		_, err = r.Kubeconfig(r.ctx, edge, rancherclient.KubeconfigOptions{})
		testkit.ErrorIs(t, err, rancherclient.ErrNotAvailable)
	}
	testkit.Equal(t, r.names("Token"), nil)

	// The agent connects some time before the cluster can hold tokens.
	join := func() { testkit.NoError(t, r.fake.RegisterNode(edge, allRoles)) }
	_, err = r.after(10, join).Kubeconfig(r.ctx, edge, rancherclient.KubeconfigOptions{Wait: true})
	testkit.NoError(t, err)
	testkit.Equal(t, len(r.names("Token")), 1)
}

func TestOnlyTwoFailuresOfTheKubeconfigActionMeanNotYet(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status        int
		code, message string
		notYet        bool
	}{
		{503, "ClusterUnavailable", "cluster not found", true},
		{500, "ServerError", "the server could not find the requested resource (post clusterauthtokens.meta.k8s.io)", true},
		{500, "ServerError", "etcd is full", false},
	} {
		r := newRig(t, ranchertest.Rancher26)
		r.apply(sample(t, "amazonec2"))
		r.fake.Inject(ranchertest.Fault{Path: "generateKubeconfig", Lands: true, Times: 9, Status: test.status,
			Body: fmt.Sprintf(`{"type":"error","status":%d,"code":%q,"message":%q}`, test.status, test.code, test.message)})
		_, err := r.Kubeconfig(r.ctx, shop, rancherclient.KubeconfigOptions{Wait: true})
		testkit.Equal(t, status(err), test.status)
		testkit.Equal(t, errors.Is(err, rancherclient.ErrNotAvailable), test.notYet)
		testkit.Equal(t, len(r.names("Token")), 1)
	}
}

func TestAKubeconfigHasATTLWhereTheServerTakesOneAndIsRevocable(t *testing.T) {
	t.Parallel()
	for version, ttl := range map[string]time.Duration{ranchertest.Rancher28: 0, ranchertest.Recorded: time.Hour} {
		r := newRig(t, version).standardUser()
		r.apply(sample(t, "custom-rke2"))
		kubeconfig, err := r.Kubeconfig(r.ctx, edge, rancherclient.KubeconfigOptions{TTL: time.Hour})
		if ttl == 0 {
			testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "takes no TTL")
			testkit.Equal(t, r.names("Token"), nil)
			kubeconfig, err = r.Kubeconfig(r.ctx, edge, rancherclient.KubeconfigOptions{})
		}
		testkit.NoError(t, err)
		testkit.Equal(t, kubeconfig.TTL, ttl)
		testkit.Contains(t, string(kubeconfig.Data), r.names("Token")[0]+":")
		testkit.Equal(t, strings.Contains(fmt.Sprintf("%+v %s", kubeconfig, testkit.JSON(t, kubeconfig)), "not-a-secret"), false)
		testkit.NoError(t, r.RevokeKubeconfig(r.ctx, kubeconfig.ID))
		testkit.Equal(t, r.names("Token"), nil)
		testkit.Equal(t, status(r.RevokeKubeconfig(r.ctx, kubeconfig.ID)), http.StatusNotFound)
		testkit.ErrorIs(t, r.RevokeKubeconfig(r.ctx, "tokens/"), daytwo.ErrInvalidInput)
	}
}

func TestAKubeconfigWaitsForTheRightsOfANewClustersCreator(t *testing.T) {
	t.Parallel()
	for _, version := range profiles {
		r := newRig(t, version).standardUser()
		r.fake.SetLag(8)
		testkit.NoError(t, r.Apply(r.ctx, r.plan(sample(t, "custom-k3s"))))
		_, err := r.Kubeconfig(r.ctx, types.NamespacedName{Name: "lab"}, rancherclient.KubeconfigOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, len(r.names("Token")), 1)
	}
}

func TestARefusedKubeconfigIsNotReplacedByOneWithoutTheTTL(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded).standardUser()
	r.apply(sample(t, "custom-rke2"))
	r.fake.Inject(ranchertest.Fault{Method: http.MethodGet, Path: "/v3/clusters/", Status: http.StatusForbidden, Times: always, Header: ranchers})
	r.fake.Inject(ranchertest.Fault{Path: "/kubeconfigs", Status: http.StatusForbidden, Header: ranchers,
		Body: `{"reason":"Forbidden","message":"kubeconfigs.ext.cattle.io is forbidden: user u is not allowed to access cluster c"}`})
	_, err := r.Kubeconfig(r.ctx, edge, rancherclient.KubeconfigOptions{TTL: time.Hour})
	testkit.Equal(t, status(err), http.StatusForbidden)
	testkit.Equal(t, r.names("Token"), nil)
}

func TestRegistrationWaitsOutAnUnfilledCommand(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.apply(sample(t, "custom-rke2"))
	for _, command := range []string{"", "curl | sh -s - --token {token}"} {
		r.fake.Inject(ranchertest.Fault{Path: "registrationtokens", Status: 200,
			Body: `{"type":"collection","data":[{"name":"default-token","token":"early","nodeCommand":"` + command + `"}]}`})
	}
	registration, err := r.Registration(r.ctx, edge)
	testkit.NoError(t, err)
	testkit.Contains(t, registration.Linux, "--token join-c-m-")
}

func (r *rig) planDelete(key types.NamespacedName, accepted ...daytwo.Code) rancherapi.DeletePlan {
	r.t.Helper()
	plan, err := rancherapi.PlanDelete(r.observe(key), key, rancherapi.DeleteOptions{Allow: allow(accepted...)})
	testkit.NoError(r.t, err)
	return testkit.ViaJSON(r.t, plan)
}

func TestDeleteWaitsUntilAllIsGoneThoughTheClusterIsDead(t *testing.T) {
	t.Parallel()
	for _, version := range profiles {
		for _, standard := range []bool{false, true} {
			r := newRig(t, version)
			if standard {
				r = r.standardUser()
			}
			r.apply(sample(t, "amazonec2"))
			r.fake.Inject(ranchertest.Fault{Path: "/k8s/clusters/c-m-", Times: 99, Status: http.StatusServiceUnavailable})
			testkit.ErrorIs(t, r.ApplyDelete(r.ctx, r.planDelete(shop)), daytwo.ErrBlocked)
			r.fake.SetLag(7) // a standard user gets 403 long before the cluster is gone
			testkit.NoError(t, r.ApplyDelete(r.ctx, r.planDelete(shop, rancherapi.CodeDeletesMachines)))
			testkit.Equal(t, [][]string{r.names("Cluster"), r.names("Amazonec2Config"), r.names("Machine"), r.names("Token")}, make([][]string, 4))
			testkit.Equal(t, len(r.names("CloudCredential")), 1)
			testkit.NoError(t, r.ApplyDelete(r.ctx, r.planDelete(shop)))
		}
	}
}

func TestForbiddenIsNeverTakenForGone(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "custom-rke2")
	r.apply(d)
	stranger := r.standardUser()
	testkit.Equal(t, status(stranger.ApplyDelete(r.ctx, stranger.planDelete(edge))), http.StatusForbidden)
	testkit.Equal(t, status(stranger.Apply(r.ctx, stranger.plan(d))), http.StatusConflict)
	testkit.Equal(t, r.names("Cluster"), []string{"edge"})
}

func TestAUserWhoMayNotListUsersCanStillConfirmADeletion(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded).standardUser()
	r.apply(sample(t, "custom-rke2"))
	r.fake.Inject(ranchertest.Fault{Path: "/v3/users", Times: 99, Status: http.StatusOK, Body: `{"type":"collection","data":[]}`})
	testkit.NoError(t, r.ApplyDelete(r.ctx, r.planDelete(edge)))
	testkit.Equal(t, r.names("Cluster"), nil)
}

func TestANotFoundFromAnIngressIsNeverTakenForGone(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.fake.Inject(ranchertest.Fault{Status: http.StatusNotFound, Body: "default backend - 404"})
	_, err := r.ObserveCluster(r.ctx, edge)
	testkit.Equal(t, status(err), http.StatusNotFound)
}

func TestDeleteSparesANamesakeAndAClusterThatGainedNodes(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "custom-rke2")
	r.apply(d)
	old := r.planDelete(edge)
	testkit.NoError(t, r.ApplyDelete(r.ctx, old))
	r.apply(d)
	testkit.ErrorIs(t, r.ApplyDelete(r.ctx, old), daytwo.ErrPlanChanged)
	empty := r.planDelete(edge)
	testkit.NoError(t, r.fake.RegisterNode(edge, allRoles))
	testkit.ErrorIs(t, r.ApplyDelete(r.ctx, empty), daytwo.ErrBlocked)
}

func (r *rig) planOperation(o rancherapi.OperationOptions) rancherapi.OperationPlan {
	r.t.Helper()
	o.Allow = allow(rancherapi.CodeRestoresEtcd)
	plan, err := rancherapi.PlanOperation(r.observe(shop), shop, o)
	testkit.NoError(r.t, err)
	return testkit.ViaJSON(r.t, plan, cmpopts.IgnoreFields(plan, "Desired"))
}

func TestEachOperationRunsOnceForItsID(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	r.apply(d)
	r.fake.SetLag(5)
	var plans []rancherapi.OperationPlan
	for _, o := range []rancherapi.OperationOptions{
		{Action: rancherapi.ActionSnapshot, ID: "a"},
		{Action: rancherapi.ActionRestore, ID: "b", Snapshot: "shop-on-demand-1"},
		{Action: rancherapi.ActionRestore, ID: "c", Snapshot: "shop-on-demand-1", RestoreConfig: "ALL"},
		{Action: rancherapi.ActionRotateCertificates, ID: "d", Services: []string{"kubelet"}},
		{Action: rancherapi.ActionRotateEncryptionKeys, ID: "e"},
	} {
		plan := r.planOperation(o)
		testkit.ErrorIs(t, r.WaitOperation(r.ctx, plan), daytwo.ErrInvalidInput)
		testkit.NoError(t, r.ApplyOperation(r.ctx, plan))
		testkit.NoError(t, r.WaitOperation(r.ctx, plan))
		testkit.Equal(t, r.observe(shop).ControlPlanes[0].Operations[o.Action].Generation, plan.Generation)
		testkit.Equal(t, r.planOperation(o).Empty(), true)
		plans = append(plans, plan)
	}
	// Neither an apply in between nor a stale plan brings one back.
	d.Clusters[0].Labels = map[string]string{"a": "b"}
	r.apply(d)
	r = r.as(ranchertest.AdminToken)
	for _, plan := range plans {
		testkit.NoError(t, r.ApplyOperation(r.ctx, plan))
	}
	testkit.Equal(t, r.recorder.Writes(), nil)
	testkit.Equal[any](t, rke(r.stored("Cluster"))["etcdSnapshotRestore"],
		tree.Map{"generation": int64(2), "name": "shop-on-demand-1", "restoreRKEConfig": "all"})
}

func TestAServerTooOldForAnOperationIsNotAsked(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Rancher26)
	r.apply(sample(t, "amazonec2"))
	plan := r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionRotateCertificates, ID: "a"})
	testkit.ErrorIs(t, r.ApplyOperation(r.ctx, plan), daytwo.ErrBlocked)
}

func TestTwoCallersWithOneIDRequestOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.apply(sample(t, "amazonec2"))
	plan := r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "nightly"})
	testkit.NoError(t, r.interfering(func() { testkit.NoError(t, r.ApplyOperation(r.ctx, plan)) }).ApplyOperation(r.ctx, plan))
	testkit.Equal(t, r.names("ETCDSnapshot"), []string{"shop-on-demand-1"})
}

func TestAFailedOperationIsAnError(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.apply(sample(t, "amazonec2"))
	plan := r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "nightly"})
	testkit.NoError(t, r.ApplyOperation(r.ctx, plan))
	r.edit("RKEControlPlane", func(plane tree.Map) { tree.Get[tree.Map](plane, "status")["etcdSnapshotCreatePhase"] = "Failed" })
	testkit.Contains(t, fmt.Sprint(r.WaitOperation(r.ctx, plan)), `the snapshot "nightly" failed`)
}
