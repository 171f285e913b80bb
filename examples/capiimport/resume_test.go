package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// killer runs the program behind proxies that count its writes, and can kill it at one.
type killer struct {
	t   *testing.T
	env []string

	mu             sync.Mutex
	process        *os.Process
	writes, killAt int
}

// proxy kills the program when the chosen write has landed, and before its reply is sent.
func (k *killer) proxy(target string, transport http.RoundTripper, isWrite func(faults.Request) bool) string {
	address, err := url.Parse(target)
	testkit.NoError(k.t, err)
	recorder, proxy := &faults.Recorder{IsWrite: isWrite}, httputil.NewSingleHostReverseProxy(address)
	proxy.Transport, proxy.ErrorHandler = recorder.Wrap(transport), func(http.ResponseWriter, *http.Request, error) {}
	seen := 0
	proxy.ModifyResponse = func(*http.Response) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		for ; seen < len(recorder.Writes()); seen++ {
			if k.writes++; k.writes == k.killAt {
				return k.process.Kill()
			}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	k.t.Cleanup(server.Close)
	return server.URL
}

// run requires the exit status, which is -1 for a kill, and returns the output and the number of writes.
func (k *killer) run(status, killAt int, args ...string) (output string, writes int) {
	k.t.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(k.t.Context(), "capiimport", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{"HOME=" + k.t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}, k.env...), &out, &out
	k.mu.Lock()
	err := cmd.Start()
	k.process, k.writes, k.killAt = cmd.Process, 0, killAt
	k.mu.Unlock()
	testkit.NoError(k.t, err)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		k.t.Fatalf("%v: got %v, want the status %d:\n%s", args, err, status, &out)
	}
	if status < 0 {
		testkit.Equal(k.t, cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGKILL)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return out.String(), k.writes
}

// resumes saves a plan, is refused with another argument, is killed, and finishes with the same file.
func (k *killer) resumes(killAt int, other []string, afterKill func(), args ...string) {
	k.t.Helper()
	file := filepath.Join(k.t.TempDir(), "plan.json")
	with := func(more ...string) []string { return append(args[:len(args):len(args)], more...) }
	k.run(0, 0, with("--save-plan", file)...)
	out, writes := k.run(1, 0, append(with("--plan", file, "--apply"), other...)...)
	testkit.Contains(k.t, out, "the plan has changed")
	testkit.Equal(k.t, writes, 0)
	k.run(-1, killAt, with("--plan", file, "--apply")...)
	afterKill()
	k.run(0, 0, with("--plan", file, "--apply")...)
	out, writes = k.run(0, 0, with("--plan", file, "--apply", "-o", "json")...)
	testkit.Contains(k.t, out, `"steps": []`)
	testkit.Equal(k.t, writes, 0)
}

func killedEKSRunsResume(t *testing.T, server *kubetest.Server) {
	k := &killer{t: t}
	aws := awstest.Endpoint(k.proxy(string(awstest.Fake(t, sample.Cluster("prod")).Endpoint), http.DefaultTransport, awstest.IsWrite))
	transport, err := rest.TransportFor(server.Config)
	testkit.NoError(t, err)
	hub := filepath.Join(t.TempDir(), "hub")
	testkit.NoError(t, os.WriteFile(hub, []byte(`current-context: hub
contexts: [{name: hub, context: {cluster: hub}}]
clusters: [{name: hub, cluster: {server: "`+k.proxy(server.Config.Host, transport, nil)+`"}}]`), 0o600))
	k.env = append(aws.Env(), "AWS_REGION="+sample.Region)

	k.resumes(2, []string{"--leave-node-group", "web"}, func() {}, "eks", "--name", "prod")
	adopt := []string{"adopt", "--name", "prod", "--namespace", "kube-public", "--management-kubeconfig", hub, "--poll-interval", "20ms", "--guard=false"}
	out, _ := k.run(2, 0, adopt...)
	testkit.Contains(t, out, "no Kubernetes access was given")
	k.resumes(2, []string{"--leave-node-group", "web"}, func() {}, append(adopt, "--allow", "InputUnknown")...)
	k.resumes(7, []string{"--cluster", "kube-public/other"}, func() {},
		"release", "--cluster", "kube-public/prod", "--management-kubeconfig", hub, "--poll-interval", "20ms")
}

func TestAKilledAKSRunResumes(t *testing.T) {
	t.Parallel()
	k, azure := &killer{t: t}, azuretest.Start(t, aksFixtures+"shop.json", aksFixtures+"network.json")
	k.env = []string{"FAKE_ARM=" + k.proxy(azure.URL, http.DefaultTransport, nil)}
	k.resumes(1, []string{"--api", "aso"}, func() { azure.Settle() }, "aks", "--id", azure.ClusterID, "--api", "legacy")
}
