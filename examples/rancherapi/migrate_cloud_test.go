package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/cloudtest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/planted"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

// migration is a fake Rancher with one custom cluster, whose API server is real and whose nodes are simulated.
type migration struct {
	*testing.T
	fake       *ranchertest.Server
	url, dir   string
	token      string
	writes     atomic.Int64
	downstream *kubetest.Server
	world      cloudtest.World
}

func newMigration(t *testing.T, downstream *kubetest.Server, cloud string) *migration {
	return newMigrationOf(t, downstream, cloud, testkit.File(t, "testdata/migrate/"+cloud+".yaml"))
}

// newMigrationOf has a standard user create the cluster, and so own it.
func newMigrationOf(t *testing.T, downstream *kubetest.Server, cloud string, declaration daytwo.File) *migration {
	text, list := rancherapi.KeyType{Type: "string"}, rancherapi.KeyType{Type: "array"}
	m := &migration{T: t, dir: t.TempDir(), downstream: downstream, world: cloudtest.World{Cloud: cloudtest.Clouds[cloud]}}
	m.fake = &ranchertest.Server{Releases: cloudtest.Releases(rancherapi.Release{
		AgentArgs: map[string]rancherapi.KeyType{"cloud-provider-name": text, "cloud-provider-config": text, "kubelet-arg": list},
		ServerArgs: map[string]rancherapi.KeyType{"cni": list, "disable-cloud-controller": {Type: "boolean"},
			"kube-apiserver-arg": list, "kube-controller-manager-arg": list, "kube-scheduler-arg": list},
	})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			m.writes.Add(1)
		}
		m.fake.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.url, m.token = server.URL, m.fake.AddUser("u-owner")
	m.save("shop.yaml", declaration.Data)
	m.run(0, "rancherapi apply -f shop.yaml --apply")
	shop := types.NamespacedName{Name: "shop"}
	for i, name := range cloudtest.Nodes {
		testkit.NoError(t, m.fake.RegisterNode(shop, rancherapi.NodeOptions{Name: name, Etcd: i == 0, ControlPlane: i == 0, Worker: i > 0}))
	}
	address, err := url.Parse(downstream.Config.Host)
	testkit.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport, err = rest.TransportFor(downstream.Config)
	testkit.NoError(t, err)
	testkit.NoError(t, m.fake.SetDownstream(shop, proxy))
	m.world.Cluster = m.stored()
	m.show(m.world.Snapshot())
	return m
}

func (m *migration) save(name string, data []byte) {
	testkit.NoError(m, os.WriteFile(filepath.Join(m.dir, name), data, 0o640))
}

func (m *migration) file(name string) string {
	return string(testkit.File(m, filepath.Join(m.dir, name)).Data)
}

func (m *migration) stored() (c rancherapi.Cluster) {
	testkit.NoError(m, json.Unmarshal([]byte(testkit.JSON(m, m.fake.Objects("Cluster")[0])), &c))
	return c
}

// run requires an exit status, unless it is negative, and returns the standard output.
func (m *migration) run(status int, line string) string {
	m.Helper()
	words, before := strings.Fields(line), m.writes.Load()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(m.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = m.dir, &stdout, &stderr
	cmd.Env = append(os.Environ(), "RANCHER_URL="+m.url, "RANCHER_TOKEN_KEY="+m.token, "RANCHER_CA_CERTS=")
	_ = cmd.Run() // the status says more
	if got := cmd.ProcessState.ExitCode(); got != status && (status >= 0 || got == 1) {
		m.Fatalf("%s: exit status %d, want %d\n%s%s", line, got, status, &stdout, &stderr)
	}
	if words[1] == "migrate-cloud" {
		testkit.Equal(m, m.writes.Load(), before)
		testkit.Lacks(m, stdout.String()+stderr.String(), "not-for-output", m.token)
	}
	return stdout.String()
}

// show makes the API server hold just these objects.
func (m *migration) show(s cloudprovider.Snapshot) {
	c := m.downstream.Client
	for _, kind := range []client.Object{&corev1.Node{}, &corev1.PersistentVolume{}, &storagev1.StorageClass{}, &storagev1.CSINode{}} {
		testkit.NoError(m, c.DeleteAllOf(m.Context(), kind))
	}
	for _, kind := range []client.Object{&appsv1.DaemonSet{}, &appsv1.Deployment{}} {
		testkit.NoError(m, c.DeleteAllOf(m.Context(), kind, client.InNamespace("kube-system")))
	}
	for _, object := range slices.Concat(objects(s.Nodes), objects(s.Volumes), objects(s.StorageClasses), objects(s.CSINodes),
		objects(s.DaemonSets), objects(s.Deployments)) {
		testkit.NoError(m, c.Create(m.Context(), object.DeepCopyObject().(client.Object)))
		if object.GetNamespace() != "" {
			testkit.NoError(m, c.Status().Update(m.Context(), object))
		}
	}
}

func objects[T any](items []T) (all []client.Object) {
	for i := range items {
		all = append(all, any(&items[i]).(client.Object))
	}
	return all
}

// apply applies the file, accepting nothing, and leaves the nodes as they were.
func (m *migration) apply() {
	m.Helper()
	m.run(0, "rancherapi apply -f shop.yaml --apply")
	earlier := m.world
	m.world.Cluster = m.stored()
	testkit.Equal(m, m.world.Harm(earlier), nil)
}

// finish takes turns until no stage is left, and returns what was asked for and done.
func (m *migration) finish(flags string) string {
	var story strings.Builder
	for range 50 {
		var plan rancherapi.CloudMigrationPlan
		before := m.file("shop.yaml")
		output := m.run(-1, "rancherapi migrate-cloud --cluster shop --upgrade-to 1.31 -f shop.yaml --in-place -o json "+flags)
		testkit.NoError(m, json.Unmarshal([]byte(output), &plan))
		if plan.Err() == nil && plan.Empty() {
			return story.String()
		} else if plan.Err() == nil {
			fmt.Fprintf(&story, "%s %s: %s\n", plan.Steps[0].Action, plan.Steps[0].Object, plan.Steps[0].Description)
			m.apply()
			m.show(m.world.Snapshot())
			continue
		}
		testkit.Equal(m, m.file("shop.yaml"), before)
		switch f := plan.Findings[0]; f.Code {
		case cloudprovider.CodeUnconfirmed:
			flags += " --allow Unconfirmed=" + f.Object
		case cloudprovider.CodeManualInstall:
			m.world.DriverByHand = true
			m.show(m.world.Snapshot())
		default:
			m.Fatal(story.String(), plan)
		}
		fmt.Fprintf(&story, "  asks: %s %s\n", plan.Findings[0].Code, plan.Findings[0].Object)
	}
	m.Fatal("it does not end:\n", story.String())
	return ""
}

// refusesInOneEdit holds the finished file, but for its version, against the cluster as it first was.
func (m *migration) refusesInOneEdit(finished string) {
	m.save("at-once.yaml", []byte(finished))
	testkit.Contains(m, m.run(2, "rancherapi apply -f at-once.yaml --apply"), "VersionJump", "MigrationNeeded")
	m.save("at-once.yaml", []byte(strings.Replace(finished, "v1.31.9+rke2r1", m.stored().Spec.KubernetesVersion, 1)))
	testkit.Contains(m, m.run(2, "rancherapi apply -f at-once.yaml --apply"), "MigrationNeeded")
}

func plantedMigration(t *planted.Trial, downstream *kubetest.Server, version string, kubeletFlags ...any) {
	t.Working = true
	file := t.File("examples/rancherapi/testdata/migrate/aws.yaml", func(o map[string]any) {
		if spec, isCluster := o["spec"].(map[string]any); isCluster {
			config := spec["rkeConfig"].(map[string]any)
			spec["kubernetesVersion"], spec["agentEnvVars"] = version, t.Env()
			config["chartValues"] = map[string]any{"mine": t.Values("")}
			config["additionalManifest"] = "kind: ConfigMap\ndata: {a: " + t.Secret() + "}\n"
			config["machineSelectorConfig"] = []any{map[string]any{"config": map[string]any{
				"kubelet-arg": append(kubeletFlags, "feature-gates=CSIMigrationAWS=false", t.Flag()),
			}}}
		}
	})
	m := newMigrationOf(t.T, downstream, "aws", file)
	t.Annotate(downstream.Client, "", "v1 Node", "v1 PersistentVolume")
	command := "RANCHER_URL=" + m.url + " RANCHER_TOKEN_KEY=" + m.token + " rancherapi migrate-cloud --cluster shop --upgrade-to 1.31 --allow Unconfirmed"
	edit := command + " -f shop.yaml --in-place"
	t.Runs(map[string]daytwo.File{"shop.yaml": file}, "shop.yaml", edit, edit, command)
}

func TestMigrateCloud(t *testing.T) {
	t.Parallel()
	downstream := kubetest.Start(t, kubetest.Options{Flags: map[string]string{
		"disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition", // no controller undoes their work
	}})
	for cloud, flags := range map[string]string{"aws": "", "vsphere": "--vcenter vc.example.com --datacenter dc1"} {
		t.Run(cloud, func(t *testing.T) {
			m := newMigration(t, downstream, cloud)
			testkit.Golden(t, "testdata/migrate/"+cloud+".txt", m.finish(flags))
			testkit.Golden(t, "testdata/migrate/"+cloud+"-finished.yaml", m.file("shop.yaml"))
			testkit.Equal(t, m.stored().Spec.KubernetesVersion, "v1.31.9+rke2r1")
			testkit.Equal(t, len(m.fake.Objects("Token")), 0)
			newMigration(t, downstream, cloud).refusesInOneEdit(m.file("shop.yaml"))
		})
	}
	t.Run("secrets", func(t *testing.T) {
		planted.Check(t, 2, func(t *planted.Trial) {
			// The first stage on 1.23 removes two flags, one with a secret. On 1.24 it adds to the manifests.
			plantedMigration(t, downstream, "v1.23.17+rke2r1", "docker-endpoint=https://me:"+t.Secret()+"@docker", "cni-bin-dir=/"+planted.Ordinary)
			plantedMigration(t, downstream, "v1.24.17+rke2r1")
			testkit.Contains(t, t.Output.String(), "aws-ebs-csi-driver")
		})
	})
	t.Run("evidence", func(t *testing.T) {
		const (
			preview = "rancherapi migrate-cloud --cluster shop --upgrade-to 1.31"
			edit    = "rancherapi migrate-cloud --cluster shop --upgrade-to 1.31 -f shop.yaml --in-place"
			confirm = "rancherapi migrate-cloud --cluster shop --upgrade-to 1.31 -f shop.yaml --in-place --allow Unconfirmed=ebs.csi.aws.com"
		)
		m := newMigration(t, downstream, "aws")
		first := m.file("shop.yaml")
		testkit.Golden(t, "testdata/migrate/first-stage.txt", m.run(0, preview))
		m.run(3, preview+" -f shop.yaml --exit-code --write next.yaml")
		m.run(1, preview+" -f shop.yaml --write shop.yaml")
		m.run(1, preview+" --in-place")
		owner := m.token
		m.token = m.fake.AddUser("u-stranger")
		m.run(1, edit)
		m.token = ranchertest.AdminToken
		m.run(0, preview)
		m.token = owner
		m.run(2, edit+" --fail-on warning")
		testkit.Equal(t, m.file("shop.yaml"), first)

		testkit.NoError(t, os.Symlink("shop.yaml", filepath.Join(m.dir, "link.yaml")))
		m.run(0, preview+" -f link.yaml --in-place")
		testkit.Equal(t, m.file("shop.yaml"), m.file("next.yaml"))
		info, err := os.Stat(filepath.Join(m.dir, "shop.yaml"))
		testkit.NoError(t, err)
		testkit.Equal(t, info.Mode().Perm(), 0o640)
		testkit.Contains(t, m.run(2, edit), "StageUnfinished", "differs from the live cluster in kubernetesVersion")

		m.fake.SetLag(1000)
		m.apply()
		testkit.Contains(t, m.run(2, edit), "Rancher is waiting for")
		m.fake.Settle()
		m.fake.SetLag(0)
		m.run(0, "rancherapi apply -f shop.yaml --apply --wait")
		testkit.Contains(t, m.run(2, edit), "does not run the declared version, 1.24.17")

		m.show(m.world.Snapshot())
		testkit.Contains(t, m.run(2, edit), "Unconfirmed", "AmazonEBSCSIDriverPolicyV2")
		testkit.Contains(t, m.run(0, confirm), "+ kind: HelmChart", "Way back: Yes")
		m.apply()
		installed := m.file("shop.yaml")
		testkit.Contains(t, m.run(2, edit+" --allow DriverMissing"), "not registered on any node", "logs job/helm-install-aws-ebs-csi-driver")
		partly := m.world.Snapshot()
		partly.CSINodes[2].Spec.Drivers = nil
		m.show(partly)
		testkit.Contains(t, m.run(2, edit), "not registered on worker-2")

		m.show(m.world.Snapshot())
		m.fake.Inject(ranchertest.Fault{Path: "/csinodes", Status: http.StatusForbidden})
		var plan daytwo.Plan
		testkit.NoError(t, json.Unmarshal([]byte(m.run(2, edit+" -o json")), &plan))
		testkit.Equal(t, testkit.Codes(plan, daytwo.Blocker), []daytwo.Code{cloudprovider.CodeInputUnknown})
		m.fake.Inject(ranchertest.Fault{Path: "/deployments", Status: http.StatusBadGateway})
		m.run(1, edit)
		testkit.Equal(t, m.file("shop.yaml"), installed)
		testkit.Contains(t, m.run(0, edit), "turn CSIMigrationAWS on")
		m.apply()
		testkit.Contains(t, m.run(2, edit), "Node/server-1", "last started with other feature gates")
	})
}
