package rancherclient_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const (
	always       = 1 << 30
	machinesPath = "cluster.x-k8s.io.machines"
	cause        = "the cache is broken"
)

func (r *rig) breakReads(path string, status, times int) {
	r.fake.Inject(ranchertest.Fault{Method: http.MethodGet, Path: path, Status: status, Times: times, Body: cause})
}

func resized(t testkit.T, config int) rancherapi.Declaration {
	d := sample(t, "amazonec2")
	d.MachineConfigs[config].Fields["rootSize"] = "100"
	return d
}

func TestAFailedReadBlocksJustTheChangesWhoseChecksNeedIt(t *testing.T) {
	t.Parallel()
	for path, change := range map[string]func(*rancherapi.Declaration){
		machinesPath:     func(d *rancherapi.Declaration) { d.MachineConfigs[0].Fields["rootSize"] = "100" },
		"-release/":      func(d *rancherapi.Declaration) { global(*d)["debug"] = true },
		"server-version": func(d *rancherapi.Declaration) { d.Clusters[0].Spec.RKEConfig.Networking.StackPreference = "ipv4" },
		"cloudcredentials": func(d *rancherapi.Declaration) {
			d.Clusters[0].Pools()[1].CloudCredentialSecretName = "cattle-global-data:cc-other"
		},
	} {
		for _, status := range []int{403, 404, 500} {
			r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
			withShop(r)
			d.Credentials, d.Clusters[0].Spec.CloudCredentialSecretName = nil, r.names("CloudCredential")[0]
			r.breakReads(path, status, always)
			d.Clusters[0].Labels = map[string]string{"a": "b"}
			r.apply(d)

			change(&d)
			r = r.as(r.token)
			plan := r.plan(d, rancherapi.CodeReplacesMachines)
			testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), []daytwo.Code{rancherapi.CodeInputUnknown})
			testkit.Contains(t, testkit.JSON(t, plan.Unchecked), cause)
			testkit.ErrorIs(t, r.Apply(r.ctx, plan), daytwo.ErrBlocked, cause)
			testkit.Equal(t, r.recorder.Writes(), nil)
			r.apply(d, rancherapi.CodeReplacesMachines, rancherapi.CodeInputUnknown)
		}
	}
}

func TestAReadThatFailsOnlyDuringTheApplyStillGuardsEtcd(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	withShop(r)
	r = r.as(r.token)
	plan := r.plan(resized(t, 0), rancherapi.CodeReplacesMachines)
	testkit.Contains(t, plan.String(), "etcd quorum and member health")
	r.edit("Machine", func(m tree.Map) { m["status"] = tree.Map{"phase": "Failed"} })
	testkit.ErrorIs(t, r.Apply(r.ctx, plan), daytwo.ErrBlocked, "EndangersEtcd")
	r.breakReads(machinesPath, 500, always)
	testkit.ErrorIs(t, r.Apply(r.ctx, plan), daytwo.ErrBlocked, "InputUnknown", cause)
	testkit.Equal(t, r.recorder.Writes(), nil)
}

func TestAFailedReadBlocksOperationsAndDeletions(t *testing.T) {
	t.Parallel()
	for path, o := range map[string]rancherapi.OperationOptions{
		"rkecontrolplanes": {Action: rancherapi.ActionSnapshot},
		"etcdsnapshots":    {Action: rancherapi.ActionRestore, Snapshot: "shop-on-demand-1"},
		"server-version":   {Action: rancherapi.ActionRotateCertificates},
		"-release/":        {Action: rancherapi.ActionRotateEncryptionKeys},
	} {
		r := newRig(t, ranchertest.Recorded)
		withShop(r)
		testkit.NoError(t, r.ApplyOperation(r.ctx, r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "first"})))
		o.ID = "second"
		testkit.NoError(t, r.planOperation(o).Err())
		r.breakReads(path, 500, always)
		testkit.ErrorIs(t, r.planOperation(o).Err(), daytwo.ErrBlocked, cause)
	}
	r := newRig(t, ranchertest.Recorded)
	r.apply(sample(t, "custom-rke2"))
	testkit.NoError(t, r.fake.RegisterNode(edge, rancherapi.NodeOptions{Etcd: true}))
	r.breakReads(machinesPath, 500, always)
	testkit.ErrorIs(t, r.planDelete(edge).Err(), daytwo.ErrBlocked, cause)
}

func TestAWaitEndsOnlyOnceTheMachinesAreReplaced(t *testing.T) {
	t.Parallel()
	moved := func(t testkit.T) rancherapi.Declaration {
		d := resized(t, 1)
		d.MachineConfigs[1].Name, d.Clusters[0].Pools()[1].MachineConfigRef.Name = "bigger", "bigger"
		return d
	}
	for name, test := range map[string]struct {
		d           rancherapi.Declaration
		failedReads int
		resumed     bool
		lag         int
	}{
		"the plan saw no Machines":  {d: resized(t, 1), failedReads: 1, lag: 60},
		"nor did the apply":         {d: resized(t, 1), failedReads: 2, lag: 10},
		"a second run waits":        {d: resized(t, 1), resumed: true, lag: 60},
		"after a move, another run": {d: moved(t), resumed: true, lag: 60},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, ranchertest.Recorded)
			withShop(r)
			workers := r.names("Machine")[3:]
			r.fake.SetLag(test.lag)
			if test.failedReads > 0 {
				r.breakReads(machinesPath, 500, test.failedReads)
			}
			plan := r.plan(test.d, rancherapi.CodeReplacesMachines)
			if testkit.NoError(t, r.Apply(r.ctx, plan)); test.resumed {
				plan = r.plan(test.d)
			}
			testkit.NoError(t, r.Wait(r.ctx, plan))
			testkit.Equal(t, slices.DeleteFunc(r.names("Machine"), func(m string) bool { return !slices.Contains(workers, m) }), []string{})
		})
	}
}

func TestAChangeThatIsTakenBackInTimeLeavesNothingToWaitFor(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	withShop(r)
	old := r.names("Machine")
	r.fake.SetLag(100)
	r.apply(resized(t, 1), rancherapi.CodeReplacesMachines)
	r.apply(d, rancherapi.CodeReplacesMachines)
	testkit.NoError(t, r.Wait(r.ctx, r.plan(d)))
	testkit.Equal(t, r.names("Machine"), old)
}

func TestAProxysPageIsNeverTakenForRanchersWord(t *testing.T) {
	t.Parallel()
	pages := []ranchertest.Fault{{Status: 404, Body: "404 page not found\n"}, {Status: 404}, {Status: 403, Body: "<h1>Forbidden</h1>"},
		{Status: 403, Body: `{"message":"Forbidden"}`}, {Status: 200, Body: "<html>Sign in</html>"}, {Status: 200, Body: `{"login":"/sso"}`}, {Status: 200}}
	observe := func(r *rig) error { _, err := r.Observe(r.ctx, sample(t, "amazonec2")); return err }
	for path, job := range map[string]func(*rig) error{
		"/v3/cloudcredentials": observe, "clusters": observe, "amazonec2configs": observe,
		"/clusters/shop":       func(r *rig) error { _, err := r.ObserveCluster(r.ctx, shop); return err },
		"/v3/tokens":           func(r *rig) error { return r.RevokeKubeconfig(r.ctx, "tokens/a") },
		"/cattle-global-data:": func(r *rig) error { return r.DeleteCredential(r.ctx, "cattle-global-data:cc-other") },
		"/kubeconfigs": func(r *rig) error {
			_, err := r.Kubeconfig(r.ctx, shop, rancherclient.KubeconfigOptions{TTL: time.Hour})
			return err
		},
	} {
		r := newRig(t, ranchertest.Recorded)
		withShop(r)
		for _, page := range pages {
			page.Path = path
			r.fake.Inject(page)
			if err := job(r); err == nil {
				t.Errorf("%+v was no error", page)
			}
		}
		testkit.Equal(t, r.names("Token"), nil)
	}
}

func TestAWaitRidesOutAnIngressAndPausesAsLongAsItIsTold(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ranchertest.Recorded)
		plan := r.apply(sample(t, "amazonec2"))
		for _, path := range []string{"/clusters/shop", "rkecontrolplanes", machinesPath, "amazonec2configs"} {
			r.breakReads(path, http.StatusNotFound, 3)
		}
		testkit.NoError(t, r.Wait(r.ctx, plan))

		r.fake.Inject(ranchertest.Fault{Status: http.StatusTooManyRequests, Times: 2, Header: http.Header{"Retry-After": {"300"}}})
		start := time.Now()
		testkit.NoError(t, r.Wait(context.WithoutCancel(r.ctx), plan))
		testkit.Equal(t, time.Since(start), 600*time.Second+time.Millisecond) // and a second look

		r.breakReads(machinesPath, http.StatusForbidden, always)
		start = time.Now()
		testkit.Contains(t, testkit.ErrorAs[*daytwo.ApplyError](t, r.Wait(context.WithoutCancel(r.ctx), plan)).Error(), cause)
		testkit.Equal(t, time.Since(start), 0)
	})
}
