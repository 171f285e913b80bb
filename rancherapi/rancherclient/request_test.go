package rancherclient_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func TestBadOptionsAreRefused(t *testing.T) {
	t.Parallel()
	for _, o := range []rancherclient.Options{
		{URL: "rancher.example.com", Token: "a:b"},
		{URL: "http://rancher.example.com", Token: "a:b"},
		{URL: "https://me:hunter2@rancher.example.com", Token: "a:b"},
		{URL: "https://rancher.example.com"},
		{URL: "https://rancher.example.com", Token: "a:b\nX-Other: hunter2"},
		{URL: "https://rancher.example.com", Token: "a:b", CACerts: []byte("not PEM")},
		{URL: "https://rancher.example.com", Token: "a:b", CACerts: []byte("PEM"), Insecure: true},
	} {
		_, err := rancherclient.New(o)
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
		testkit.Lacks(t, err.Error(), "hunter2")
	}
}

func TestCertificatesAreVerifiedAndTheRESTConfigReachesACluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.apply(sample(t, "amazonec2"))
	server := httptest.NewUnstartedServer(r.fake)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	o := rancherclient.Options{URL: server.URL + "/v3/", Token: r.token + "\n"}
	client, err := rancherclient.New(o)
	testkit.NoError(t, err)
	_, err = client.Cluster(r.ctx, shop)
	_ = testkit.ErrorAs[*tls.CertificateVerificationError](t, err)

	o.CACerts = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	client, err = rancherclient.New(o)
	testkit.NoError(t, err)
	cluster, err := client.Cluster(r.ctx, shop)
	testkit.NoError(t, err)
	version, err := discovery.NewDiscoveryClientForConfigOrDie(client.RESTConfig(cluster.Status.ClusterName)).ServerVersion()
	testkit.NoError(t, err)
	testkit.Equal(t, version.GitVersion, "v1.30.5+rke2r1")
	testkit.Equal(t, r.names("Token"), nil)
}

func TestTheTokenGoesToNoOtherHost(t *testing.T) {
	t.Parallel()
	var visits atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer other.Close()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	r.apply(d)
	server := httptest.NewServer(r.fake)
	defer server.Close()
	client, err := rancherclient.New(rancherclient.Options{URL: server.URL, Token: r.token})
	testkit.NoError(t, err)

	r.fake.Inject(ranchertest.Fault{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {other.URL + "/version"}}, Times: 2})
	_, err = client.Cluster(r.ctx, shop)
	testkit.Equal(t, status(err), http.StatusTemporaryRedirect)
	_, err = discovery.NewDiscoveryClientForConfigOrDie(client.RESTConfig("local")).ServerVersion()
	testkit.Contains(t, fmt.Sprint(err), "refusing to send the token")

	r.fake.Inject(ranchertest.Fault{Path: "cloudcredentials", Status: http.StatusOK,
		Body: `{"type":"collection","data":[],"pagination":{"next":"` + other.URL + `/v3/cloudcredentials?marker=a"}}`})
	s, err := client.Observe(r.ctx, d)
	testkit.NoError(t, err)
	testkit.Equal(t, len(s.Credentials), 1)
	testkit.Equal(t, visits.Load(), 0)
}

func TestEveryPageIsReadAndALoopIsAnError(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded).standardUser(), fleet(t, 3)
	r.apply(d)
	onePerPage := func(parameter, token string) *rig {
		paged := *r
		paged.Client = connect(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			query := request.URL.Query()
			query.Set(parameter, "1")
			request.URL.RawQuery = query.Encode()
			r.fake.ServeHTTP(w, request)
		}), token, r.recorder.Wrap)
		return &paged
	}
	testkit.Equal(t, onePerPage("limit", ranchertest.AdminToken).plan(d).Empty(), true)
	_, err := onePerPage("pagesize", r.token).Observe(r.ctx, d)
	testkit.Contains(t, fmt.Sprint(err), "leads in a circle")
}

func TestEveryErrorBodyGivesOneType(t *testing.T) {
	t.Parallel()
	for body, want := range map[string][3]string{
		`{"kind":"Status","status":"Failure","reason":"Conflict","code":409,"message":"m"}`:            {"Conflict", "m"},
		`{"type":"error","status":409,"code":"Conflict","message":"m","fieldName":"f","type":"error"}`: {"Conflict", "m", "f"},
		`{"type":"error","status":"401","message":"m"}`:                                                {"", "m"},
		`{"Code":{"Code":"NotFound","Status":404},"Message":"m","Cause":null,"FieldName":""}`:          {"NotFound", "m"},
		`{"reason":"InternalError","message":"failed calling webhook (\"{\\\"password\\\":1}\")"}`: {"InternalError",
			"failed calling webhook"},
		"not authorized\n": {"", "not authorized"},
		"":                 {},
	} {
		r := newRig(t, ranchertest.Recorded)
		r.fake.Inject(ranchertest.Fault{Status: http.StatusTeapot, Body: body})
		_, err := r.Cluster(r.ctx, shop)
		e := testkit.ErrorAs[*rancherclient.Error](t, err)
		testkit.Equal(t, [3]string{e.Code, e.Message, e.Field}, want)
	}
}

func TestRetriesAreBoundedAndHonourRetryAfter(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		times, status, requests int
		retryAfter              string
		waited                  time.Duration
	}{
		"seconds":    {2, 404, 3, "7", 14 * time.Second},
		"a date":     {1, 404, 2, "Sat, 01 Jan 2000 00:00:30 GMT", 30 * time.Second},
		"for ever":   {99, 429, 5, "1", 4 * time.Second},
		"far beyond": {1, 429, 1, "99999999999999", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, start := newRig(t, ranchertest.Recorded), time.Now()
				r.fake.Inject(ranchertest.Fault{Status: 429, Times: test.times, Header: http.Header{"Retry-After": {test.retryAfter}}})
				_, err := r.Cluster(r.ctx, shop)
				testkit.Equal(t, []int{status(err), len(r.recorder.Requests())}, []int{test.status, test.requests})
				testkit.Equal(t, time.Since(start), test.waited)
			})
		})
	}
}

// The webhook writes a Secret for a pod security template, and then looks for it in a cache.
func TestAWriteThatAWebhookFailedOnIsRepeatedAndItsCauseIsKept(t *testing.T) {
	t.Parallel()
	const cause = `failed to get secret: secrets "edge-admission-configuration-psact" not found`
	review := fmt.Sprintf(`{"kind":"AdmissionReview","request":{"object":{"message":"quoted"}},`+
		`"response":{"allowed":false,"status":{"status":"Failure","message":%q}}}`, cause)
	fault := ranchertest.Fault{Method: http.MethodPost, Status: http.StatusInternalServerError, Times: 5,
		Body: testkit.JSON(t, map[string]string{"reason": "InternalError",
			"message": fmt.Sprintf(`failed calling webhook "w": an error on the server (%q) has prevented the request`, review)})}
	r, d := newRig(t, ranchertest.Recorded), sample(t, "custom-rke2")
	r.fake.Inject(fault)
	e := testkit.ErrorAs[*rancherclient.Error](t, r.Apply(r.ctx, r.plan(d)))
	testkit.Equal(t, e.Message, `failed calling webhook "w": an error on the server: `+cause)

	fault.Times = 1
	r.fake.Inject(fault)
	r.apply(d)
}

func TestCancellingEndsAPauseBetweenRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.fake.Inject(ranchertest.Fault{Status: 429, Header: http.Header{"Retry-After": {"100"}}})
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	_, err := r.after(1, cancel).Cluster(ctx, shop)
	testkit.ErrorIs(t, err, context.Canceled)
}

func TestACreationWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	server := httptest.NewServer(r.fake)
	defer server.Close()
	client, err := rancherclient.New(rancherclient.Options{URL: server.URL, Token: r.token})
	testkit.NoError(t, err)
	r.fake.Inject(ranchertest.Fault{Method: http.MethodPost, Lands: true})
	testkit.ErrorIs(t, client.Apply(r.ctx, r.plan(d)), io.EOF)
	r.apply(d)
	testkit.Equal(t, len(r.names("CloudCredential")), 1)
}

func TestRepliesThatAreHugeOrNotRanchersAreErrors(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		strings.Repeat(" ", 2000) + "{}": "larger than 1000 bytes",
		"<html>Log in</html>":            "not a reply of Rancher's API",
		"{}":                             "not a list",
	} {
		fake := &ranchertest.Server{}
		fake.Inject(ranchertest.Fault{Status: http.StatusOK, Body: body})
		client, err := rancherclient.New(rancherclient.Options{URL: "http://127.0.0.1", Token: "a:b", MaxReplySize: 1000,
			WrapTransport: func(http.RoundTripper) http.RoundTripper { return direct{fake} }})
		testkit.NoError(t, err)
		_, err = client.Observe(t.Context(), sample(t, "custom-k3s"))
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func FuzzErrorBody(f *testing.F) {
	f.Add(`{"Code":{"Code":7},"message":"token-admin:not-a-secret"}`)
	f.Add("404 page not found")
	f.Fuzz(func(t *testing.T, body string) {
		r := newRig(t, ranchertest.Recorded)
		r.fake.Inject(ranchertest.Fault{Status: http.StatusConflict, Body: body})
		_, err := r.Cluster(r.ctx, shop)
		e := testkit.ErrorAs[*rancherclient.Error](t, err)
		testkit.Equal(t, e.Status, http.StatusConflict)
		testkit.Lacks(t, e.Message, r.token)
	})
}
