package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func TestTheGuideToClustersFromGit(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```(?:sh|yaml)\n(.*?)```").FindAllStringSubmatch(string(testkit.File(t, "../../docs/clusters-from-git.md").Data), -1)
	testkit.Equal(t, len(blocks), 3)
	var pipeline struct {
		Env  map[string]string
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	testkit.NoError(t, yaml.Unmarshal([]byte(blocks[2][1]), &pipeline))

	fake, dir := &ranchertest.Server{}, t.TempDir()
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		fake.ServeHTTP(w, r)
	}))
	defer server.Close()
	shell := func(status int, script string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "RANCHER_URL="+server.URL, "RANCHER_TOKEN_KEY="+ranchertest.AdminToken, "RANCHER_CA_CERTS=",
			"FLEET="+pipeline.Env["FLEET"], "GITHUB_STEP_SUMMARY=summary.md")
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Fatalf("%s: %s, want %d\n%s", script, cmd.ProcessState, status, out)
		}
		return string(out)
	}
	job := func(status int, name string) string {
		t.Helper()
		var script []string
		for _, step := range pipeline.Jobs[name].Steps {
			if strings.HasPrefix(step.Run, "rancherapi ") {
				script = append(script, step.Run)
			}
		}
		return shell(status, strings.Join(script, "\n"))
	}
	edit := func(name, old, now string) {
		path := filepath.Join(dir, "clusters", name+".yaml")
		testkit.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(testkit.File(t, path).Data), old, now, 1)), 0o600))
	}
	names := []string{"edge", "lab", "shop"}
	for _, name := range names {
		var cluster map[string]any
		testkit.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: provisioning.cattle.io/v1, kind: Cluster,
  metadata: {namespace: fleet-default, name: `+name+`, annotations: {made-by: terraform}},
  spec: {kubernetesVersion: v1.30.5+rke2r1, rkeConfig: {}}}`), &cluster))
		fake.Put(cluster)
		testkit.NoError(t, fake.RegisterNode(types.NamespacedName{Name: name}, rancherapi.NodeOptions{Etcd: true, ControlPlane: true, Worker: true}))
	}

	testkit.Equal(t, blocks[0][1], `rancherapi list
rancherapi export --all --dir clusters
rancherapi apply -f clusters --exit-code
`)
	testkit.Contains(t, shell(0, blocks[0][1]), "yes    1/1", "clusters/shop.yaml", "3 unchanged")
	testkit.Equal(t, writes.Load(), 0)

	// The first pull request adds the labels.
	for _, name := range names {
		edit(name, "metadata:\n", "metadata:\n  "+strings.ReplaceAll(strings.TrimSpace(blocks[1][1]), "\n", "\n  ")+"\n")
	}
	shell(0, ": > accepted.txt")
	job(0, "plan")
	job(3, "drift")
	job(0, "apply")
	job(0, "drift")

	// The second upgrades two clusters and removes the third.
	edit("edge", "v1.30.5", "v1.31.1")
	edit("lab", "v1.30.5", "v1.31.1")
	shell(0, "rm clusters/shop.yaml")
	job(2, "plan")
	shell(0, "echo DeletesCluster=fleet-default/shop > accepted.txt")
	job(0, "plan")
	testkit.Contains(t, shell(0, "cat summary.md"), "2 to update, 1 to delete", "| `fleet-default/lab` | update | 1 | restart | 2 |")
	edit("lab", "v1.31.1", "v1.30.5")
	testkit.Contains(t, job(1, "apply"), "the plan has changed")
	edit("lab", "v1.30.5", "v1.31.1")
	job(0, "apply")
	testkit.Equal(t, []int{len(fake.Objects("Cluster")), len(fake.Objects("ETCDSnapshot"))}, []int{2, 2})
	job(0, "drift")

	fake.SetStuck(types.NamespacedName{Name: "lab"}, "etcd")
	fake.Put(fake.Objects("Cluster")[1])
	testkit.Contains(t, job(2, "drift"), "Unhealthy  Cluster/fleet-default/lab")
}
