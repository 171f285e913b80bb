package rancherclient_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

var (
	shop     = types.NamespacedName{Name: "shop"}
	edge     = types.NamespacedName{Name: "edge"}
	allRoles = rancherapi.NodeOptions{Etcd: true, ControlPlane: true, Worker: true}
	profiles = []string{ranchertest.Rancher26, ranchertest.Rancher28, ranchertest.Recorded}
	// ranchers makes an injected reply Rancher's own.
	ranchers = http.Header{"X-Api-Cattle-Auth": {"true"}}
)

const awsSecret = "aws-secret-value"

// direct answers without a socket.
type direct struct{ http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	request = request.Clone(request.Context())
	if request.Body == nil {
		request.Body = http.NoBody
	}
	d.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func connect(t testkit.T, handler http.Handler, token string, wrap faults.Wrap) *rancherclient.Client {
	client, err := rancherclient.New(rancherclient.Options{URL: "http://127.0.0.1", Token: token, PollInterval: time.Millisecond,
		WrapTransport: func(http.RoundTripper) http.RoundTripper { return wrap(direct{handler}) }})
	testkit.NoError(t, err)
	return client
}

// rig is a fake Rancher and a client whose requests are recorded.
type rig struct {
	*rancherclient.Client
	t        testkit.T
	ctx      context.Context
	fake     *ranchertest.Server
	token    string
	recorder *faults.Recorder
}

type testOrProperty interface {
	testkit.T
	Context() context.Context
	Cleanup(func())
}

func newRig(t testOrProperty, version string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute) // ends a hung test
	t.Cleanup(cancel)
	return (&rig{t: t, ctx: ctx, fake: &ranchertest.Server{Version: version}}).as(ranchertest.AdminToken)
}

func (r *rig) as(token string) *rig {
	other := &rig{t: r.t, ctx: r.ctx, fake: r.fake, token: token, recorder: &faults.Recorder{}}
	other.Client = connect(r.t, r.fake, token, other.recorder.Wrap)
	return other
}

func (r *rig) standardUser() *rig { return r.as(r.fake.AddUser("u-standard")) }

func sample(t testkit.T, name string) rancherapi.Declaration {
	d, err := rancherapi.DecodeDeclaration(testkit.File(t, "../../examples/rancherapi/samples/"+name+".yaml"))
	testkit.NoError(t, err)
	return d.WithEnv(func(name string) string {
		return map[string]string{"AWS_ACCESS_KEY_ID": "aws-key-id", "AWS_SECRET_ACCESS_KEY": awsSecret}[name]
	})
}

func allow(codes ...daytwo.Code) (allowed []daytwo.Allowance) {
	for _, code := range codes {
		allowed = append(allowed, daytwo.Allowance{Code: code})
	}
	return allowed
}

// deleting accepts that the clusters are pruned, which takes their names.
func deleting(clusters ...rancherapi.Cluster) (allowed []daytwo.Allowance) {
	for _, c := range clusters {
		allowed = append(allowed, daytwo.Allowance{Code: rancherapi.CodeDeletesCluster, Object: c.Key().String()})
	}
	return allowed
}

func (r *rig) plan(d rancherapi.Declaration, accepted ...daytwo.Code) rancherapi.ApplyPlan {
	r.t.Helper()
	s, err := r.Observe(r.ctx, d)
	testkit.NoError(r.t, err)
	allowed := allow(accepted...)
	if slices.Contains(accepted, rancherapi.CodeDeletesCluster) {
		allowed = append(allowed, deleting(s.Clusters...)...)
	}
	plan, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{Allow: allowed})
	testkit.NoError(r.t, err)
	return plan
}

// write applies a declaration that only sets the scene.
func (r *rig) write(d rancherapi.Declaration, accepted ...daytwo.Code) {
	r.t.Helper()
	testkit.NoError(r.t, r.Apply(r.ctx, r.plan(d, accepted...)))
}

// apply also requires that nothing is left to do afterwards.
func (r *rig) apply(d rancherapi.Declaration, accepted ...daytwo.Code) rancherapi.ApplyPlan {
	r.t.Helper()
	plan := r.plan(d, accepted...)
	testkit.NoError(r.t, r.Apply(r.ctx, plan))
	again := r.plan(d)
	testkit.Equal(r.t, again.Changes, []rancherapi.Change{})
	testkit.Equal(r.t, again.Steps, []daytwo.Step{})
	testkit.NoError(r.t, again.Err())
	return plan
}

func (r *rig) observe(key types.NamespacedName) rancherapi.Snapshot {
	r.t.Helper()
	s, err := r.ObserveCluster(r.ctx, key)
	testkit.NoError(r.t, err)
	return s
}

// stored returns the first object of a kind.
func (r *rig) stored(kind string) tree.Map { return r.fake.Objects(kind)[0] }

func (r *rig) edit(kind string, change func(tree.Map)) {
	object := r.stored(kind)
	change(object)
	r.fake.Put(object)
}

func (r *rig) names(kind string) (names []string) {
	for _, object := range r.fake.Objects(kind) {
		names = append(names, tree.Get[string](object, "metadata", "name"))
	}
	return names
}

func rke(cluster tree.Map) tree.Map { return tree.Get[tree.Map](cluster, "spec", "rkeConfig") }

// stored returns the plan as its JSON gives it back.
func stored(t testkit.T, plan rancherapi.ApplyPlan) rancherapi.ApplyPlan {
	return testkit.ViaJSON(t, plan, cmpopts.IgnoreFields(plan, "Declaration", "Desired"))
}

func status(err error) int {
	if e, ok := errors.AsType[*rancherclient.Error](err); ok {
		return e.Status
	}
	return 0
}
