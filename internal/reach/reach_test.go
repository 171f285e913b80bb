package reach_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/daytwo/daytwo/internal/reach"
	"github.com/daytwo/daytwo/internal/testkit"
)

func kubeconfig(cluster, user string) []byte {
	return []byte("{current-context: a, contexts: [{name: a, context: {cluster: c, user: u}}], " +
		"clusters: [{name: c, cluster: {" + cluster + "}}], users: [{name: u, user: {" + user + "}}]}")
}

func TestAKubeconfigGivesOnlyWhatStandsInIt(t *testing.T) {
	const server = `server: "https://127.0.0.1:6443"`
	config, err := reach.FromKubeconfig(kubeconfig(server+", certificate-authority-data: Y2E=, tls-server-name: api",
		"client-certificate-data: Y2VydA==, client-key-data: a2V5, token: abc, as: viewer"))
	testkit.NoError(t, err)
	testkit.Equal(t,
		[]string{config.Host, string(config.CAData), config.ServerName, string(config.CertData), string(config.KeyData), config.BearerToken, config.Impersonate.UserName},
		[]string{"https://127.0.0.1:6443", "ca", "api", "cert", "key", "abc", "viewer"})

	for _, c := range []struct{ cluster, user, says string }{
		{server, "exec: {command: hunter2}", "never run"},
		{server, "auth-provider: {name: oidc}", "never run"},
		{server, "tokenFile: hunter2", "never read"},
		{server, "client-key: hunter2", "never read"},
		{server, "client-certificate: hunter2", "never read"},
		{server + ", certificate-authority: hunter2", "", "never read"},
		{`server: "http://127.0.0.1"`, "token: hunter2", "https"},
		{`server: "https://me:hunter2@127.0.0.1"`, "", "https"},
		{server, "token: [hunter2", "no valid kubeconfig"},
	} {
		_, err := reach.FromKubeconfig(kubeconfig(c.cluster, c.user))
		if err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s; %s: got %v, want an error that says %q and quotes nothing", c.cluster, c.user, err, c.says)
		}
	}
}

func TestThroughRancher(t *testing.T) {
	for _, c := range [][3]string{
		{"https://rancher/k8s/clusters/local", "c-m-1", "https://rancher/k8s/clusters/c-m-1"},
		{"https://rancher/k8s/clusters/local/", "c-m-1", "https://rancher/k8s/clusters/c-m-1"},
		{"https://rancher/k8s/clusters/local", "../../v3", ""},
		{"https://rancher/k8s/clusters/local", "", ""},
		{"https://127.0.0.1:6443", "c-m-1", ""},
	} {
		var host string
		if config := reach.ThroughRancher(&rest.Config{Host: c[0]}, c[1]); config != nil {
			host = config.Host
		}
		testkit.Equal(t, host, c[2])
	}
}

func TestNoWriteIsSent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got a %s", r.Method) }))
	defer server.Close()
	c, err := reach.HTTPClient(t.Context(), &rest.Config{Host: server.URL})
	testkit.NoError(t, err)
	_, err = c.Post(server.URL, "", nil) //nolint:bodyclose // there is no reply
	testkit.Contains(t, err.Error(), "only reads")
}
