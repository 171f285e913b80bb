// Package rancherclient observes and applies the plans of package rancherapi on
// a Rancher server, as an administrator or as a standard user.
//
// Observing only reads, and only [Client.Kubeconfig] makes a token. The Apply
// methods return once Rancher has stored a change, or a rollout is over;
// [Client.Wait] and [Client.WaitOperation] follow a change to the nodes.
package rancherclient

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
)

// Options say how to reach a Rancher. Only URL and Token are required.
type Options struct {
	// URL is like https://rancher.example.com. Plain HTTP is for loopback only.
	URL string
	// Token is an API key with no cluster scope: "NAME:SECRET".
	Token string
	// CACerts is PEM to trust instead of the system's roots.
	CACerts []byte
	// Insecure turns certificate verification off.
	Insecure bool
	// WrapTransport sees every request, as in [rest.Config].
	WrapTransport func(http.RoundTripper) http.RoundTripper
	Progress      daytwo.Progress
	// PollInterval paces waits and retries. The default is 2 seconds.
	PollInterval time.Duration
	// MaxReplySize is in bytes. The default is 256 MiB.
	MaxReplySize int64
}

// Format keeps the token out of logs.
func (o Options) Format(out fmt.State, _ rune) {
	fmt.Fprint(out, "Rancher at ", secret.URL(o.URL), " with the token ", secret.Hidden)
}

// Client talks to one Rancher. Goroutines can share it.
type Client struct {
	options Options
	base    *url.URL
	http    *http.Client
}

// New checks the options and returns a client. It makes no request.
func New(o Options) (*Client, error) {
	o.Token = strings.TrimSpace(o.Token)
	base, err := url.Parse(strings.TrimSpace(o.URL))
	switch {
	// The URL is not quoted, in case it holds a password.
	case err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, input.Errorf("write Rancher's URL like https://rancher.example.com")
	case base.Scheme != "https" && (base.Scheme != "http" || !isLoopback(base.Hostname())):
		return nil, input.Errorf("the URL of %s must begin with https://, or the token would travel in clear", base.Host)
	case o.Token == "" || strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' }):
		return nil, input.Errorf("give a Rancher API token, as NAME:SECRET on one line")
	case o.Insecure && len(o.CACerts) > 0:
		return nil, input.Errorf("give a CA or turn verification off, not both")
	case o.PollInterval < 0 || o.MaxReplySize < 0:
		return nil, input.Errorf("PollInterval and MaxReplySize cannot be negative")
	}
	// Rancher's page for API keys shows the URL with /v3.
	base.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/v3"), "/v1")
	o.PollInterval, o.MaxReplySize = cmp.Or(o.PollInterval, 2*time.Second), cmp.Or(o.MaxReplySize, 256<<20)
	o.Progress = apply.Serial(o.Progress)
	c := &Client{options: o, base: base}
	transport, err := rest.TransportFor(c.RESTConfig("local"))
	if err != nil {
		return nil, input.Errorf("the CA certificates: %w", err)
	}
	// No route that we use redirects, and following one would turn a POST into a GET.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.http = &http.Client{Transport: transport, CheckRedirect: stay, Timeout: 2 * time.Minute}
	return c, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Format keeps the token out of logs.
func (c Client) Format(out fmt.State, _ rune) { fmt.Fprint(out, "Rancher at ", c.base) }

// RESTConfig returns a way in to a cluster through Rancher, with the client's own
// token. The ID is "local" for the management cluster, or a cluster's
// Status.ClusterName.
func (c *Client) RESTConfig(clusterID string) *rest.Config {
	config := &rest.Config{
		Host:            c.base.String() + "/k8s/clusters/" + url.PathEscape(clusterID),
		BearerToken:     c.options.Token,
		UserAgent:       "daytwo",
		TLSClientConfig: rest.TLSClientConfig{CAData: c.options.CACerts, Insecure: c.options.Insecure},
		WrapTransport:   c.options.WrapTransport,
	}
	// client-go follows redirects, and adds the token to whatever it sends.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return oneOrigin{c.base, next} })
	return config
}

type oneOrigin struct {
	base *url.URL
	next http.RoundTripper
}

func (o oneOrigin) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != o.base.Scheme || request.URL.Host != o.base.Host {
		return nil, fmt.Errorf("refusing to send the token of %s to %s://%s", o.base, request.URL.Scheme, request.URL.Host)
	}
	return o.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the transport, to close its connections.
func (o oneOrigin) WrappedRoundTripper() http.RoundTripper { return o.next }
