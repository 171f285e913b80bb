package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/planted"
	"github.com/daytwo/daytwo/internal/testkit/script"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const token = "plain" + planted.Canary

// userWith returns a user with these of the roles in rbac.yaml.
func userWith(t *testing.T, server *kubetest.Server, name string, roles ...string) kubetest.User {
	for _, role := range roles {
		create(t, server.Client, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s-%s},
  roleRef: {kind: ClusterRole, name: %[2]s}, subjects: [{kind: User, name: %[1]s}]}`, name, role))
	}
	return server.AddUser(t, name)
}

func capiCluster(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {namespace: %s, name: %s}}`, namespace, name)
}

func machineOf(namespace, cluster string) string {
	return fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine,
  metadata: {namespace: %s, name: %s-1, labels: {cluster.x-k8s.io/cluster-name: %[2]s}}, spec: {clusterName: %[2]s, providerID: "rke2://server-1"}}`,
		namespace, cluster)
}

func rancherCluster(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "provisioning.cattle.io/v1", "kind": "Cluster", "metadata": map[string]any{"namespace": "fleet-default", "name": name},
	}}
}

// rancherWith returns the URL of a fake Rancher with one running cluster.
func rancherWith(t *testing.T, name string) string {
	fake, key := &ranchertest.Server{}, types.NamespacedName{Namespace: "fleet-default", Name: name}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	cluster := rancherCluster(name).Object
	cluster["spec"] = map[string]any{"kubernetesVersion": "v1.30.5+rke2r1", "rkeConfig": map[string]any{}}
	fake.Put(cluster)
	fake.Settle()
	testkit.NoError(t, fake.RegisterNode(key, rancherapi.NodeOptions{Etcd: true, ControlPlane: true, Worker: true}))
	fake.Settle()
	return server.URL
}

func results(report checkup.Report) map[string]checkup.Result {
	all := map[string]checkup.Result{}
	for _, c := range report.Clusters {
		all[c.Name] = c.Result
	}
	return all
}

func failures(report checkup.Report, cluster string) (text string) {
	for _, g := range report.Gaps {
		if g.Failed && g.Cluster == cluster {
			text += g.What + ": " + g.Why + "\n"
		}
	}
	return text
}

func TestLive(t *testing.T) {
	t.Parallel()
	kubectl := kubetest.Binary(t, "kubectl")
	workload := kubetest.Start(t, kubetest.Options{Flags: noTaints})
	management := kubetest.Start(t, kubetest.Options{Flags: noTaints,
		CRDs: append(initnodetest.CRDs(), kubetest.LooseCRD("controlplane.cluster.x-k8s.io/v1beta1", "KubeadmControlPlane"))})
	roles := string(testkit.File(t, "rbac.yaml").Data) + `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: nodes}, rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]}`
	create(t, workload.Client, roles)
	create(t, management.Client, roles)
	addHealthyNodes(t, workload.Client)
	create(t, management.Client, strings.ReplaceAll(string(testkit.File(t, "testdata/workload.yaml").Data), "server-1", "manager-1"))
	bin, path := programs(t, kubectl)

	var counted wire
	healthy := counted.to(t, userWith(t, workload, "reader", "daytwo-doctor"))
	manager := counted.to(t, userWith(t, management, "reader", "daytwo-doctor", "daytwo-doctor-management"))
	good, managed := serve(t, healthy), kubeconfigFile(t, serve(t, manager))
	withToken := func(server string) []byte { return kubeconfig(t, server, clientcmdapi.AuthInfo{Token: token}) }
	ran, local := filepath.Join(t.TempDir(), "ran"), filepath.Join(t.TempDir(), "token")
	testkit.NoError(t, os.WriteFile(local, []byte(token), 0o600))
	var redirected atomic.Bool
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirected.Store(true) }))

	unreadable := map[string]struct {
		kubeconfig []byte
		why        string
	}{
		"no-secret": {nil, "not found"},
		"garbage":   {[]byte("token: [" + token), "no valid kubeconfig"},
		"down":      {withToken(down(t)), "in the Secret lost/down-kubeconfig"},
		"forbidden": {withToken(serve(t, counted.to(t, userWith(t, workload, "nobody")))), "nodes is forbidden"},
		"half":      {withToken(serve(t, counted.to(t, userWith(t, workload, "half", "nodes")))), "persistentvolumes is forbidden"},
		"redirects": {withToken(serve(t, http.RedirectHandler(elsewhere, http.StatusFound))), "in the Secret"},
		"echoes": {withToken(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/pods") || strings.HasSuffix(r.URL.Path, "/csinodes") {
				http.Error(w, "who is "+token, http.StatusForbidden)
				return
			}
			healthy.ServeHTTP(w, r)
		}))), "who is (hidden)"},
		"plugin": {kubeconfig(t, good, clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			Command: "touch", Args: []string{ran}, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}}), "never run"},
		"local-file": {kubeconfig(t, good, clientcmdapi.AuthInfo{TokenFile: local}), "never read"},
	}
	for _, namespace := range []string{"lost", "shop", "own"} {
		create(t, management.Client, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	}
	for name, c := range unreadable {
		if create(t, management.Client, capiCluster("lost", name)); c.kubeconfig != nil {
			storeKubeconfig(t, management.Client, "lost", name, c.kubeconfig)
		}
	}
	create(t, management.Client, string(testkit.File(t, "testdata/fleet.yaml").Data))
	for _, name := range []string{"old", "new"} {
		create(t, management.Client, machineOf("shop", name))
		storeKubeconfig(t, management.Client, "shop", name, withToken(good))
	}
	initnodetest.Create(t, management.Client, initnodetest.Small("fleet-default", "prod"))
	storeKubeconfig(t, management.Client, "fleet-default", "prod", withToken(good))
	initnodetest.Create(t, management.Client, initnodetest.Mixed("fleet-default", "dead")).Kill(t, "a")
	storeKubeconfig(t, management.Client, "fleet-default", "dead", withToken(good))
	// The settings of prod call for a CSI driver, and only the running cluster shows whether one is needed and there.
	testkit.NoError(t, management.Client.Patch(t.Context(), rancherCluster("prod"), client.RawPatch(types.MergePatchType,
		[]byte(`{"spec":{"kubernetesVersion":"v1.25.9+rke2r1","rkeConfig":{"machineGlobalConfig":{"cloud-provider-name":"aws"}}}}`))))
	create(t, management.Client, `{apiVersion: provisioning.cattle.io/v1, kind: Cluster,
  metadata: {namespace: fleet-default, name: imported}, status: {clusterName: c-m-abc}}`)
	storeKubeconfig(t, management.Client, "fleet-default", "imported", withToken(down(t)))

	t.Run("a fleet", func(t *testing.T) {
		status, report, output := run(t, "doctor", "--kubeconfig", managed)
		want := map[string]checkup.Result{
			"this cluster": checkup.Healthy, "shop/old": checkup.Healthy, "shop/new": checkup.Healthy,
			"fleet-default/prod": checkup.Warned, "fleet-default/dead": checkup.Blocked, "fleet-default/imported": checkup.Unchecked,
		}
		for name, c := range unreadable {
			want["lost/"+name] = checkup.Unchecked
			testkit.Contains(t, failures(report, "lost/"+name), c.why)
		}
		testkit.Equal(t, results(report), want)
		testkit.Equal(t, status, 2)
		driver := slices.IndexFunc(report.Findings, func(f checkup.Finding) bool { return f.Code == cloudprovider.CodeDriverRequired })
		testkit.Between(t, driver, 0, len(report.Findings))
		testkit.Equal(t, report.Findings[driver].Severity, daytwo.Info)
		status, _, lost := run(t, "doctor", "--kubeconfig", managed, "-n", "lost")
		testkit.Equal(t, status, 1)
		testkit.Contains(t, lost, "9 of 9 clusters could not be checked")
		testkit.Contains(t, output, "works only from inside Rancher's")
		testkit.Lacks(t, output, planted.Canary)
		_, err := os.Stat(ran)
		testkit.ErrorIs(t, err, os.ErrNotExist)
		testkit.Equal(t, redirected.Load(), false)
	})
	t.Run("the commands in the report run", func(t *testing.T) {
		status, report, _ := run(t, "doctor", "--kubeconfig", managed, "--upgrade-to", "1.32")
		testkit.Equal(t, status, 2)
		old := report.Clusters[slices.IndexFunc(report.Clusters, func(c *checkup.Cluster) bool { return c.Name == "shop/old" })]
		testkit.Equal(t, old.Result, checkup.Blocked) // by its templates
		dir, rancher := t.TempDir(), rancherWith(t, "prod")
		prod := report.Clusters[slices.IndexFunc(report.Clusters, func(c *checkup.Cluster) bool { return c.Name == "fleet-default/prod" })]
		commands := []string{old.Kubeconfig, prod.Kubeconfig, "grep -q token: fleet-default_prod.kubeconfig",
			"cp shop_old.kubeconfig fleet-default_prod.kubeconfig", "cp shop_old.kubeconfig fleet-default_dead.kubeconfig"} // the fake Rancher's leads to no Nodes
		for _, f := range report.Findings {
			if !strings.HasPrefix(f.Cluster, "lost/") && f.Cluster != "shop/new" && !slices.Contains(commands, f.Command) {
				commands = append(commands, f.Command)
			}
		}
		testkit.Contains(t, strings.Join(commands, "\n"), "initnode move", "initnode repair", "kubectl edit", "rancherapi kubeconfig", "nodeprops sync --kubeconfig fleet", "cloudprovider check", "doctor --cluster")
		for _, command := range commands {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + path, "HOME=" + dir, "KUBE_EDITOR=true", "RANCHER_URL=" + rancher, "RANCHER_TOKEN_KEY=" + ranchertest.AdminToken}
			if out, err := cmd.CombinedOutput(); err != nil && cmd.ProcessState.ExitCode() != 2 {
				t.Errorf("%s: %v\n%s", command, err, out)
			}
		}
	})
	t.Run("through Rancher", func(t *testing.T) {
		rancher := http.NewServeMux()
		rancher.Handle("/k8s/clusters/local/", http.StripPrefix("/k8s/clusters/local", manager))
		rancher.Handle("/k8s/clusters/c-m-abc/", http.StripPrefix("/k8s/clusters/c-m-abc", healthy))
		status, report, _ := run(t, "doctor", "--kubeconfig", kubeconfigFile(t, serve(t, rancher)+"/k8s/clusters/local"), "--cluster", "fleet-default/imported")
		testkit.Equal(t, results(report), map[string]checkup.Result{"fleet-default/imported": checkup.Healthy})
		testkit.Equal(t, status, 0)
	})
	t.Run("no right to see the workload clusters", func(t *testing.T) {
		status, report, _ := run(t, "doctor", "--kubeconfig", userWith(t, management, "local", "daytwo-doctor").Kubeconfig)
		testkit.Equal(t, results(report), map[string]checkup.Result{"this cluster": checkup.Unchecked})
		testkit.Contains(t, failures(report, "this cluster"), "its workload clusters", "forbidden")
		testkit.Equal(t, status, 1)
	})
	t.Run("no planted secret comes out", func(t *testing.T) {
		planted.Check(t, 1, func(t *planted.Trial) {
			t.Annotate(management.Client, "fleet-default", "v1 Secret", "cluster.x-k8s.io/v1beta1 Machine", "provisioning.cattle.io/v1 Cluster")
			plane := rancherCluster("dead")
			plane.SetGroupVersionKind(schema.FromAPIVersionAndKind("rke.cattle.io/v1", "RKEControlPlane"))
			testkit.NoError(t, management.Client.Status().Patch(t.Context(), plane, client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
				`{"status":{"conditions":[{"type":"Ready","status":"False","reason":"Error","message":%s}]}}`, testkit.JSON(t, t.Refusal())))))
			t.Runs(nil, "", t.Kubeconfig(management.Config)+" doctor --verbose --cluster fleet-default/dead")
		})
	})
	t.Run("the manual", func(t *testing.T) {
		script.Run(t, "testdata/manual", "KUBECONFIG="+kubeconfigFile(t, good), "MANAGEMENT="+managed, "PATH="+path)
	})
	t.Run("the same findings as each program", func(t *testing.T) { sameFindings(t, bin) })
	t.Run("a management cluster that manages itself has one line", func(t *testing.T) {
		create(t, management.Client, capiCluster("own", "self")+"\n---\n"+strings.ReplaceAll(machineOf("own", "self"), "server-1", "manager-1"))
		storeKubeconfig(t, management.Client, "own", "self", withToken(serve(t, manager)))
		_, report, _ := run(t, "doctor", "--kubeconfig", managed)
		testkit.Equal(t, [2]checkup.Result{results(report)["own/self"], results(report)["this cluster"]}, [2]checkup.Result{checkup.Healthy, ""})
	})
	testkit.Between(t, counted.reads.Load(), 100, 10_000)
	testkit.Equal(t, counted.writes.Load(), 0)
}

func TestAClusterThatNeverAnswers(t *testing.T) {
	t.Parallel()
	status, report, output := run(t, "doctor", "--kubeconfig", kubeconfigFile(t, silent(t)), "--cluster-timeout", "200ms")
	testkit.Equal(t, results(report), map[string]checkup.Result{"this cluster": checkup.Unchecked})
	testkit.Contains(t, output, "nothing could be checked", "no answer within 200ms")
	testkit.Equal(t, status, 1)
}
