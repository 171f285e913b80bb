package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// resumesAfterSIGKILL kills the program when its second patch of five has landed.
func resumesAfterSIGKILL(t *testing.T, server *kubetest.Server) {
	for i := range 5 {
		node := &corev1.Node{}
		node.Name = fmt.Sprint("worker-", i)
		testkit.NoError(t, server.Client.Create(t.Context(), node))
	}
	defer func() { testkit.NoError(t, server.Client.DeleteAllOf(t.Context(), &corev1.Node{})) }()
	dir := t.TempDir()
	write := func(name, text string) {
		testkit.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("rules.yaml", "{apiVersion: daytwo/v1, kind: NodeRules, rules: [{name: a, labels: {tier: gold}}]}")
	program := func(kubeconfig string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "nodeprops", append([]string{"sync", "--rules", "rules.yaml", "--kubeconfig", kubeconfig}, args...)...)
		cmd.Dir = dir
		return cmd
	}
	labelled := func() int {
		var nodes corev1.NodeList
		testkit.NoError(t, server.Client.List(t.Context(), &nodes, client.HasLabels{"tier"}))
		return len(nodes.Items)
	}
	testkit.NoError(t, program(server.Kubeconfig, "--save-plan", "plan.json").Run())

	address, err := url.Parse(server.Config.Host)
	testkit.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(address)
	forward.Transport, err = rest.TransportFor(server.Config)
	testkit.NoError(t, err)
	var mu sync.Mutex
	victim, patches := program("proxy.yaml", "--plan", "plan.json", "--apply"), 0
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if patches < 2 {
			forward.ServeHTTP(w, r)
		}
		if r.Method == http.MethodPatch {
			if patches++; patches == 2 {
				_ = victim.Process.Kill() // Wait shows whether it worked
			}
		}
	}))
	defer proxy.Close()
	write("proxy.yaml", fmt.Sprintf(`{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}`, proxy.URL))
	mu.Lock()
	err = victim.Start()
	mu.Unlock()
	testkit.NoError(t, err)
	testkit.Contains(t, fmt.Sprint(victim.Wait()), "killed")
	testkit.Equal(t, labelled(), 2)

	testkit.NoError(t, program(server.Kubeconfig, "--plan", "plan.json", "--apply").Run())
	testkit.Equal(t, labelled(), 5)
}
