package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/rest"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"initnode": main}) }

func TestOffline(t *testing.T) { script.Run(t, "testdata") }

func TestLive(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{CRDs: initnodetest.CRDs()})
	user := initnodetest.User(t, server, "", "read", "audit", "move", "delete")
	create := func(cluster initnodetest.Cluster, env string) *initnodetest.Rancher {
		cluster.Labels = map[string]string{"env": env}
		return initnodetest.Create(t, server.Client, cluster)
	}
	// Rancher does all that it can right after each write, so no command has to wait.
	scripts := func(t *testing.T, dir string, ranchers ...*initnodetest.Rancher) {
		kubeconfig := proxy(t, user, func(object string) {
			for _, r := range ranchers {
				if strings.HasPrefix(object, r.Name) {
					r.Settle(t)
				}
			}
		})
		script.Run(t, dir, "KUBECONFIG="+kubeconfig,
			"PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(kubetest.Binary(t, "kubectl")))
	}
	t.Run("manual", func(t *testing.T) { // first, as it counts all the clusters
		shop, dev2 := create(initnodetest.Mixed("fleet-default", "shop"), "prod"), create(initnodetest.Small("fleet-default", "dev2"), "dev")
		shop.Kill(t, "a")
		dev2.Pause(t, true)
		scripts(t, "testdata/live", shop, dev2,
			create(initnodetest.Mixed("fleet-default", "prod"), "prod"), create(initnodetest.Small("fleet-default", "dev1"), "dev"))
	})
	t.Run("saved plans", func(t *testing.T) {
		dead := create(initnodetest.Mixed("ns", "dead"), "dead")
		dead.Kill(t, "b")
		scripts(t, "testdata/saved", dead, create(initnodetest.Mixed("ns", "c"), "c"),
			create(initnodetest.Small("ns", "f1"), "f1"), create(initnodetest.Small("ns", "f2"), "f2"))
	})
	t.Run("no planted secret comes out", func(t *testing.T) { keepsSecretsWhenLive(t, server, user) })
	t.Run("Ctrl-C", func(t *testing.T) { interruptAndResume(t, user, create(initnodetest.Small("cut", "c"), "")) })
	t.Run("SIGKILL", func(t *testing.T) { killAndResume(t, user, create(initnodetest.Small("killed", "c"), "")) })
}

// proxy returns a kubeconfig under which each write is followed by a call, with the
// object's name, before its reply is passed on.
func proxy(t *testing.T, user kubetest.User, written func(object string)) string {
	address, err := url.Parse(user.Config.Host)
	testkit.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(address)
	forward.Transport, err = rest.TransportFor(user.Config)
	testkit.NoError(t, err)
	forward.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method != http.MethodGet {
			written(path.Base(response.Request.URL.Path))
		}
		return nil
	}
	server := httptest.NewServer(forward)
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	testkit.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, "{apiVersion: v1, kind: Config, current-context: c, "+
		"contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL), 0o600))
	return kubeconfig
}

func moveCommand(t *testing.T, kubeconfig string, r *initnodetest.Rancher, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "initnode",
		append([]string{"move", "--kubeconfig", kubeconfig, "--cluster", r.Key().String(), "--poll-interval", "50ms"}, args...)...)
}

// interruptAndResume presses Ctrl-C once a move waits for a Rancher that stands still.
func interruptAndResume(t *testing.T, user kubetest.User, r *initnodetest.Rancher) {
	first := moveCommand(t, user.Kubeconfig, r, "--apply")
	stderr, err := first.StderrPipe()
	testkit.NoError(t, err)
	testkit.NoError(t, first.Start())
	var said strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); said.WriteString(lines.Text() + "\n") {
		if strings.Contains(lines.Text(), "still to restart") && !strings.Contains(said.String(), "still to restart") {
			testkit.NoError(t, first.Process.Signal(os.Interrupt))
		}
	}
	_ = first.Wait() // the exit status is checked
	testkit.Equal(t, first.ProcessState.ExitCode(), 1)
	testkit.Contains(t, said.String(), "while waiting for: ", "left behind:\n  Cluster/cut/c: the label", "to resume: ", "to undo: ")

	r.Run(t)
	second, err := moveCommand(t, user.Kubeconfig, r, "--apply").CombinedOutput()
	testkit.Contains(t, string(second), "continues an unfinished move to c-p", "unpin Cluster/cut/c")
	testkit.NoError(t, err)
}

// killAndResume kills each run at its first write, until one has none left to make.
func killAndResume(t *testing.T, user kubetest.User, r *initnodetest.Rancher) {
	file, running := filepath.Join(t.TempDir(), "plan.json"), make(chan *os.Process, 1)
	kubeconfig := proxy(t, user, func(string) { _ = (<-running).Kill() }) // the exit status is checked
	testkit.NoError(t, moveCommand(t, kubeconfig, r, "--save-plan", file).Run())
	var ends []string
	for range 6 {
		run := moveCommand(t, kubeconfig, r, "--plan", file, "--apply")
		testkit.NoError(t, run.Start())
		running <- run.Process
		ends = append(ends, fmt.Sprint(run.Wait()))
		if r.Settle(t); len(running) > 0 {
			break
		}
	}
	const killed = "signal: killed"
	testkit.Equal(t, ends, []string{killed, killed, killed, killed, killed, "<nil>"})
	testkit.Equal(t, r.Summary(t), initnodetest.Summary{Machines: "a b p", Marked: "p"})
	testkit.Equal(t, r.Restarts(), []string{"c-p", "c-a", "c-b"})
}
