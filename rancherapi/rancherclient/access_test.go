package rancherclient_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func TestAKubeconfigReachesAllOfRancherOnlyIfItSaysSo(t *testing.T) {
	t.Parallel()
	for version, tokens := range map[string]int{ranchertest.Rancher28: 1, "v2.14.4": 2, "v2.15.0": 1} {
		r := newRig(t, version)
		r.write(sample(t, "custom-rke2"))
		r.write(sample(t, "custom-k3s"))
		for name, endpoint := range map[string]bool{"edge": true, "lab": false} {
			kubeconfig, err := r.Kubeconfig(r.ctx, types.NamespacedName{Name: name}, rancherclient.KubeconfigOptions{})
			testkit.NoError(t, err)
			config, err := clientcmd.Load(kubeconfig.Data)
			testkit.NoError(t, errors.Join(err, clientcmd.Validate(*config)))
			testkit.Equal(t, slices.Collect(maps.Keys(config.Contexts)), []string{name})
			testkit.Equal(t, len(config.AuthInfos), 1)
			_, err = r.as(config.AuthInfos[config.Contexts[name].AuthInfo].Token).Cluster(r.ctx, edge)
			if testkit.Equal(t, []bool{kubeconfig.Unscoped, err == nil}, []bool{!endpoint, !endpoint}); endpoint {
				testkit.Equal(t, len(r.names("Token")), tokens)
			}
			testkit.NoError(t, r.RevokeKubeconfig(r.ctx, kubeconfig.ID))
			testkit.Equal(t, r.names("Token"), nil)
		}
	}
}

func TestKubernetesChecksWorkOnRanchersErrorsAndNotOnAProxys(t *testing.T) {
	t.Parallel()
	kind := func(err error) string {
		for name, is := range map[string]func(error) bool{"not found": apierrors.IsNotFound, "forbidden": apierrors.IsForbidden,
			"unauthorized": apierrors.IsUnauthorized, "exists": apierrors.IsAlreadyExists, "conflict": apierrors.IsConflict} {
			if is(err) {
				return name
			}
		}
		return "none"
	}
	r := newRig(t, ranchertest.Recorded)
	read := func(r *rig) error { _, err := r.Cluster(r.ctx, edge); return err }
	stranger := r.standardUser()
	testkit.Equal(t, []string{kind(read(r)), kind(read(stranger)), kind(read(r.as("a:b"))), kind(r.RevokeKubeconfig(r.ctx, "tokens/a"))},
		[]string{"not found", "forbidden", "unauthorized", "not found"})
	r.write(sample(t, "custom-rke2"))
	testkit.Equal(t, kind(stranger.Apply(r.ctx, stranger.plan(sample(t, "custom-rke2")))), "exists")
	testkit.Equal(t, kind(stranger.ApplyDelete(r.ctx, stranger.planDelete(edge))), "forbidden")
	for want, fault := range map[string]ranchertest.Fault{
		"forbidden": {Status: 403, Body: `{"type":"error","status":403,"code":"PermissionDenied"}`},
		"none":      {Status: 404, Body: "default backend - 404"},
	} {
		r.fake.Inject(fault)
		testkit.Equal(t, kind(read(r)), want)
	}
}

// beforeCredentials runs a function once, just before the first request that matches.
func (r *rig) beforeCredentials(method string, then func()) *rancherclient.Client {
	once := sync.OnceFunc(then)
	return connect(r.t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == method && request.URL.Path == "/v3/cloudcredentials" {
			once()
		}
		r.fake.ServeHTTP(w, request)
	}), r.token, r.recorder.Wrap)
}

func TestTwoAppliesAtOnceEndWithOneCredential(t *testing.T) {
	t.Parallel()
	const path = "/v3/cloudcredentials"
	one := func(t *testing.T, r *rig, errs ...error) {
		testkit.NoError(t, errors.Join(errs...))
		testkit.Equal(t, r.names("CloudCredential"), []string{tree.Get[string](r.stored("Cluster"), "spec", "cloudCredentialSecretName")})
	}
	t.Run("the other is done first", func(t *testing.T) {
		r := newRig(t, ranchertest.Recorded).standardUser()
		one(t, r, r.beforeCredentials(http.MethodPost, func() { withShop(r) }).Apply(r.ctx, r.plan(sample(t, "amazonec2"))))
	})
	t.Run("both have looked before either writes", func(t *testing.T) {
		r := newRig(t, ranchertest.Recorded)
		var looked, done sync.WaitGroup
		looked.Add(2)
		errs := make([]error, 2)
		for i := range errs {
			plan, client := r.plan(sample(t, "amazonec2")), r.as(r.token).beforeCredentials(http.MethodPost, func() { looked.Done(); looked.Wait() })
			done.Go(func() { errs[i] = client.Apply(r.ctx, plan) })
		}
		done.Wait()
		one(t, r, errs...)
	})
	t.Run("the other has a later ID and does not yield", func(t *testing.T) {
		r := newRig(t, ranchertest.Recorded)
		plan, rival := r.plan(sample(t, "amazonec2")), r.as(r.token)
		once := sync.OnceFunc(func() { // it lists before ours is stored
			r.fake.Inject(ranchertest.Fault{Method: http.MethodGet, Path: path, Times: 3, Status: http.StatusOK, Body: `{"type":"collection"}`})
			testkit.NoError(t, rival.Apply(r.ctx, plan))
		})
		one(t, r, connect(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if r.fake.ServeHTTP(w, request); request.Method == http.MethodPost {
				once()
			}
		}), r.token, r.recorder.Wrap).Apply(r.ctx, plan))
	})
	t.Run("the other has other secrets", func(t *testing.T) {
		r, theirs := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
		theirs.Credentials[0].Secrets["secretKey"] = "theirs"
		err := r.beforeCredentials(http.MethodPost, func() { r.write(theirs) }).Apply(r.ctx, r.plan(sample(t, "amazonec2")))
		testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "CloudCredential/shop-aws")
		one(t, r)
	})
}

func TestNoWayOfPrintingShowsAToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.write(sample(t, "custom-rke2"))
	registration, err := r.Registration(r.ctx, edge)
	testkit.NoError(t, err)
	kubeconfig, err := r.Kubeconfig(r.ctx, edge, rancherclient.KubeconfigOptions{})
	testkit.NoError(t, err)
	options := rancherclient.Options{URL: "https://me:not-a-secret@rancher.example.com", Token: r.token}
	for _, value := range []any{options, &options, r.Client, *r.Client, registration, &registration, kubeconfig, r.RESTConfig("local"),
		struct{ Held []rancherclient.Options }{[]rancherclient.Options{options}}} {
		testkit.Lacks(t, fmt.Sprintf("%v %+[1]v %#[1]v %[1]s %[1]q", value), "not-a-secret", "join-", "0x6e, 0x6f, 0x74")
	}
}
