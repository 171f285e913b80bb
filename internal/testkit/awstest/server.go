// Package awstest stands in for AWS on loopback: moto, a front server for what
// moto lacks, and a fake that needs nothing installed.
package awstest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

// Endpoint is the URL of something that answers for AWS.
type Endpoint string

// Config returns a configuration with dummy credentials that retries without
// pausing. Its requests pass through wrap, if there is one.
func (e Endpoint) Config(wrap faults.Wrap) aws.Config {
	transport := http.RoundTripper(&http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Second})
	if wrap != nil {
		transport = wrap(transport)
	}
	return aws.Config{
		Region: sample.Region, BaseEndpoint: aws.String(string(e)), HTTPClient: &http.Client{Transport: transport},
		Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", ""),
		Retryer: func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
	}
}

// Env returns the variables that point another process here.
func (e Endpoint) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + string(e), "AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_SESSION_TOKEN=",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
	}
}

// Call is a request that a server saw.
type Call struct {
	// Action is as in IAM policies, such as "eks:DescribeCluster".
	Action    string
	URI, Body string
}

// Server serves one cluster. Set its fields while no request is in flight.
type Server struct {
	// AbandonHooks makes the first termination of each instance end in Terminating:Retained.
	AbandonHooks bool
	Endpoint
	// Refuse returns the error code to answer a call with, or "" to serve it.
	Refuse func(Call) string
	// Delay is added to each call.
	Delay time.Duration
	// PageSize limits the lists that the server answers itself.
	PageSize int
	// KubeURL and KubeCA are the cluster's Kubernetes endpoint and its PEM.
	KubeURL, KubeCA string

	mu       sync.Mutex
	state    capa.Snapshot
	calls    []Call
	updating bool
	eks      *http.ServeMux
	// backend answers EC2, Auto Scaling and IAM.
	backend http.Handler
	moto    Endpoint
}

// Fake starts a server that answers every call itself, from a copy of state.
func Fake(t testing.TB, state capa.Snapshot) *Server {
	s, stop := Serve(testkit.ViaJSON(t, state))
	t.Cleanup(stop)
	return s
}

// Serve is [Fake] for Examples. It changes state itself.
func Serve(state capa.Snapshot) (s *Server, stop func()) {
	s = &Server{state: state, PageSize: 100}
	s.eks, s.backend = s.eksHandler(), http.HandlerFunc(s.serveQuery)
	server := httptest.NewServer(s)
	s.Endpoint = Endpoint(server.URL)
	return s, server.Close
}

// Edit changes the state behind the client's back, or reads it.
func (s *Server) Edit(edit func(*capa.Snapshot)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.state)
}

// Calls returns the calls since it was last called.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// RoundTrip serves a request in process, which is quicker than through a socket.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if r = r.WithContext(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, r)
	return reply.Result(), nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := Call{Action(r.Method, r.URL.RequestURI(), string(body)), r.URL.RequestURI(), string(body)}
	time.Sleep(s.Delay)
	if s.Refuse != nil {
		if code := s.Refuse(call); code != "" {
			refuse(w, call.Action, http.StatusBadRequest, code)
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	if strings.HasPrefix(call.Action, "eks:") {
		s.eks.ServeHTTP(w, r)
	} else {
		s.backend.ServeHTTP(w, r)
	}
}

// refuse answers with an error in the protocol of the action's service.
func refuse(w http.ResponseWriter, action string, status int, code string) {
	w.Header().Set("X-Amzn-Errortype", code)
	w.WriteHeader(status)
	detail := "<Error><Code>" + code + "</Code><Message>refused</Message></Error>"
	switch service, _, _ := strings.Cut(action, ":"); service {
	case "eks":
		fmt.Fprint(w, `{"message": "refused"}`)
	case "ec2":
		fmt.Fprint(w, "<Response><Errors>", detail, "</Errors></Response>")
	default:
		fmt.Fprint(w, "<ErrorResponse>", detail, "</ErrorResponse>")
	}
}

var (
	queryServices = map[string]string{"2016-11-15": "ec2", "2011-01-01": "autoscaling", "2010-05-08": "iam", "2011-06-15": "sts"}
	reads         = regexp.MustCompile(`:(Describe|List|Get)`)
	eksActions    = (&Server{}).eksHandler()
)

// Action names a request as IAM policies do.
func Action(method, uri, body string) string {
	if form, _ := url.ParseQuery(body); uri == "/" {
		return queryServices[form.Get("Version")] + ":" + form.Get("Action")
	}
	target, _ := url.Parse(uri) // it is that of a request
	handler, _ := eksActions.Handler(&http.Request{Method: method, URL: target})
	if route, ok := handler.(eksRoute); ok {
		return "eks:" + route.action
	}
	return "eks:" + method + " " + uri
}

// Writes returns the calls that are not reads.
func Writes(calls []Call) []Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return reads.MatchString(c.Action) })
}

// IsWrite is for [faults.Recorder]. It understands Kubernetes' requests too.
func IsWrite(r faults.Request) bool {
	if strings.HasPrefix(r.URI, "/api") {
		return r.Method != http.MethodGet
	}
	return !reads.MatchString(Action(r.Method, r.URI, r.Body))
}

// page returns the items from a token on, and the next token.
func page[T any](items []T, token string, size int) (_ []T, next string) {
	start, _ := strconv.Atoi(token)
	if items = items[min(start, len(items)):]; len(items) <= size {
		return items, ""
	}
	return items[:size], strconv.Itoa(start + size)
}

func lookup[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}

func mapped[From, To any](items []From, to func(From) To) []To {
	out := []To{}
	for _, item := range items {
		out = append(out, to(item))
	}
	return out
}
