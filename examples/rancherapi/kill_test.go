package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func TestARunThatIsKilledAtAWriteResumesWithTheSameFile(t *testing.T) {
	t.Parallel()
	fake, victims := &ranchertest.Server{}, make(chan *os.Process, 1)
	var writes, fatal atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || writes.Add(1) != fatal.Load() {
			fake.ServeHTTP(w, r)
			return
		}
		fake.ServeHTTP(httptest.NewRecorder(), r) // it lands, and the program never hears of it
		if err := (<-victims).Kill(); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	plan := filepath.Join(t.TempDir(), "plan.json")
	program := func(args string, more ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "rancherapi", append(strings.Fields(args), more...)...)
		cmd.Env = append(os.Environ(), "RANCHER_URL="+server.URL, "RANCHER_TOKEN_KEY="+ranchertest.AdminToken, "RANCHER_CA_CERTS=",
			"AWS_ACCESS_KEY_ID=dummy-id", "AWS_SECRET_ACCESS_KEY=dummy-secret")
		return cmd
	}
	succeeds := func(cmd *exec.Cmd) {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	for _, job := range []struct {
		args             string
		writes, clusters int
	}{
		{"apply -f samples/amazonec2.yaml", 4, 1},
		{"snapshot --cluster shop --id nightly", 1, 1},
		{"delete --cluster shop --allow DeletesMachines", 1, 0},
	} {
		writes.Store(0)
		succeeds(program(job.args, "--save-plan", plan))
		for write := range job.writes {
			fatal.Store(int32(write + 1))
			cmd := program(job.args, "--plan", plan, "--apply")
			testkit.NoError(t, cmd.Start())
			victims <- cmd.Process
			testkit.Contains(t, testkit.ErrorAs[*exec.ExitError](t, cmd.Wait()).Error(), "killed")
		}
		succeeds(program(job.args, "--plan", plan, "--apply"))
		testkit.Equal(t, []int{int(writes.Load()), len(fake.Objects("Cluster"))}, []int{job.writes, job.clusters})
	}
}
