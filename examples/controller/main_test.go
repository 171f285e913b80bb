package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/daytwo/daytwo/initnode/guard"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"controller": main}) }

func TestRefusesToRunIdleOrOnBadRules(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{"--own-nodes --rules rbac.yaml main.go": "main.go follows no flag of its own",
		"": "choose at least one", "--own-nodes --rules rbac.yaml": "NodeRules", "--own-nodes --owner=": "--owner is empty"} {
		out, err := exec.Command("controller", strings.Fields(args)...).CombinedOutput()
		testkit.Contains(t, fmt.Sprint(err, string(out)), "exit status 1", want)
	}
}

// rbac.yaml is for a controller that runs outside the cluster.
func TestRBACFileHoldsEveryMode(t *testing.T) {
	all := []string{"# The rights of every mode, generated from deploy/*/rbac.yaml. The kustomization grants only those in use.\n"}
	for _, mode := range []string{"base", "own-nodes", "workload-nodes", "init-nodes", "move-init-nodes"} {
		all = append(all, string(testkit.File(t, "deploy/"+mode+"/rbac.yaml").Data))
	}
	testkit.Golden(t, "rbac.yaml", strings.Join(all, "---\n"))
}

func TestEditCountsOnlyOnceItIsWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	writeRules(t, path, "gold")
	files, err := readRules([]string{path})
	testkit.NoError(t, err)
	defer metrics.Registry.Unregister(files.broken)
	for _, step := range [][2]string{{"half", "gold"}, {"whole", "gold"}, {"whole", "whole"}} {
		writeRules(t, path, step[0])
		files.follow(t.Context())
		testkit.Equal(t, files.good.Load().Rules[0].Labels["tier"], step[1])
	}
	for _, lose := range []func() error{func() error { return os.Truncate(path, 0) }, func() error { return os.Remove(path) }} {
		testkit.NoError(t, lose())
		files.follow(t.Context())
		files.follow(t.Context())
		testkit.Equal(t, len(files.good.Load().Rules), 1)
	}
}

func writeRules(t *testing.T, path, tier string) {
	testkit.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "{apiVersion: daytwo/v1, kind: NodeRules, rules: [{name: a, labels: {tier: %s}}]}", tier), 0o600))
}

// deployed is a server with the kustomization, and what a pod of its Deployment would be given.
type deployed struct {
	*kubetest.Server
	kubeconfig, rules string
	addresses         []string
}

func (d *deployed) kubectl(t *testing.T, command string) string {
	cmd := exec.Command(kubetest.Binary(t, "kubectl"), append(strings.Fields(command)[1:], "--warnings-as-errors")...)
	cmd.Dir, cmd.Env = "../..", []string{"KUBECONFIG=" + d.Kubeconfig, "HOME=" + filepath.Dir(d.rules)}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (d *deployed) pod(t *testing.T) corev1.PodSpec {
	var deployment appsv1.Deployment
	testkit.NoError(t, d.Client.Get(t.Context(), ours, &deployment))
	testkit.Equal(t, *deployment.Spec.Replicas, 2)
	return deployment.Spec.Template.Spec
}

var ours = client.ObjectKey{Namespace: "daytwo-system", Name: "daytwo-controller"}

type replica struct {
	*exec.Cmd
	probes, metrics, log string
}

// start runs the Deployment's arguments. The rules' volume is a folder here, and the ports are free ones.
func (d *deployed) start(t *testing.T) replica {
	r := replica{probes: d.addresses[0], metrics: d.addresses[1], log: filepath.Join(t.TempDir(), "log")}
	d.addresses = d.addresses[2:]
	container := d.pod(t).Containers[0]
	args := strings.Fields(strings.ReplaceAll(strings.Join(container.Args, " "), container.VolumeMounts[0].MountPath, filepath.Dir(d.rules)))
	r.Cmd = exec.CommandContext(t.Context(), "controller",
		append(args, "--kubeconfig", d.kubeconfig, "--health-probe-bind-address", r.probes, "--metrics-bind-address", r.metrics)...)
	log, err := os.Create(r.log)
	testkit.NoError(t, err)
	defer log.Close()
	r.Stderr = log
	testkit.NoError(t, r.Start())
	t.Cleanup(func() { _ = r.Wait() }) // killed by the context
	return r
}

func (r replica) logged(t *testing.T) string { return string(testkit.File(t, r.log).Data) }

func await(t *testing.T, want string, get func() string) {
	t.Helper()
	kubetest.Eventually(t, func() error {
		if got := get(); !strings.Contains(got, want) {
			return fmt.Errorf("%q is not in: %s", want, got)
		}
		return nil
	})
}

func (r replica) awaitPage(t *testing.T, url, want string) {
	t.Helper()
	kubetest.Eventually(t, func() error {
		if err := serves(url, want); err != nil {
			return fmt.Errorf("%w\n%s", err, r.logged(t))
		}
		return nil
	})
}

func TestDeploys(t *testing.T) {
	t.Parallel()
	d := &deployed{
		Server: kubetest.Start(t, kubetest.Options{CRDs: initnodetest.CRDs()}), addresses: freeAddresses(t, 8),
		rules: filepath.Join(t.TempDir(), "rules.yaml"), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"),
	}
	d.kubectl(t, "kubectl apply -k examples/controller")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ours.Namespace, Name: "replica"}, Spec: d.pod(t)}
	testkit.NoError(t, d.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	testkit.Contains(t, fmt.Sprint(d.Client.Create(t.Context(), pod, client.DryRunAll)), `violates PodSecurity "restricted`)

	kubeconfig, err := clientcmd.LoadFromFile(d.Kubeconfig)
	testkit.NoError(t, err)
	for name := range kubeconfig.AuthInfos {
		kubeconfig.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: d.kubectl(t, "kubectl -n daytwo-system create token "+pod.Spec.ServiceAccountName)}
	}
	var mounted corev1.ConfigMap
	testkit.NoError(t, d.Client.Get(t.Context(), client.ObjectKey{Namespace: ours.Namespace, Name: pod.Spec.Volumes[0].ConfigMap.Name}, &mounted))
	testkit.NoError(t, errors.Join(clientcmd.WriteToFile(*kubeconfig, d.kubeconfig), os.WriteFile(d.rules, []byte(mounted.Data["rules.yaml"]), 0o600)))
	t.Run("as it is", d.keepsAndHandsOver)
	t.Run("with the guard", d.guards)
	t.Run("no planted secret comes out", d.keepsSecrets)
	d.kubectl(t, "kubectl apply -f examples/controller/rbac.yaml")
}

func (d *deployed) keepsAndHandsOver(t *testing.T) {
	const role = "node-role.kubernetes.io/control-plane"
	register := func(labels map[string]string) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "cp-1", Labels: labels}, Spec: corev1.NodeSpec{ProviderID: "test://cp-1"}}
		testkit.NoError(t, errors.Join(client.IgnoreNotFound(d.Client.Delete(t.Context(), node)), d.Client.Create(t.Context(), node)))
		await(t, string(node.UID), func() string {
			var records corev1.ConfigMap
			err := d.Client.Get(t.Context(), client.ObjectKey{Namespace: nodeprops.RecordNamespace, Name: nodeprops.RecordConfigMap}, &records)
			return fmt.Sprint(records.Data, err)
		})
	}
	labels := func() string {
		var node corev1.Node
		testkit.NoError(t, d.Client.Get(t.Context(), client.ObjectKey{Name: "cp-1"}, &node))
		return fmt.Sprint(node.Labels)
	}
	leader := d.start(t)
	register(map[string]string{role: ""})
	second := d.start(t)
	for _, r := range []replica{leader, second} {
		r.awaitPage(t, r.probes+"/readyz", "200 ok")
	}
	register(nil)
	testkit.Contains(t, labels(), role)

	writeRules(t, d.rules, "gold")
	await(t, "tier:gold", labels)
	await(t, "Read the edited rules", func() string { return second.logged(t) })
	writeRules(t, d.rules, "not valid")
	leader.awaitPage(t, leader.metrics+"/metrics", "daytwo_controller_rules_broken 1")
	await(t, "last good ones stay in force", func() string { return leader.logged(t) })

	testkit.NoError(t, leader.Process.Kill())
	register(nil)
	testkit.Contains(t, labels(), role, "tier:gold")

	d.kubectl(t, "kubectl delete clusterrole daytwo-own-nodes")
	writeRules(t, d.rules, "gold")
	third := d.start(t)
	for _, r := range []replica{second, third} {
		await(t, "missing rights: list nodes, watch nodes, patch nodes", func() string { return r.logged(t) })
		r.awaitPage(t, r.probes+"/readyz", "[-]rights failed")
	}
	third.awaitPage(t, third.probes+"/readyz", "[-]daytwo-nodeprops-of-daytwo-controller failed")
	third.awaitPage(t, third.probes+"/healthz", "200 ok")

	testkit.NoError(t, errors.Join(third.Process.Signal(os.Interrupt), third.Wait(), second.Process.Signal(os.Interrupt), second.Wait()))
	var lease coordinationv1.Lease
	testkit.NoError(t, d.Client.Get(t.Context(), ours, &lease))
	testkit.Equal(t, *lease.Spec.HolderIdentity, "")
}

func (d *deployed) guards(t *testing.T) {
	dir := t.TempDir()
	testkit.NoError(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("deploy")))
	kustomization := strings.NewReplacer("- deploy/own-nodes", "", "# - deploy/init", "- deploy/init", "# - deploy/move", "- deploy/move").
		Replace(string(testkit.File(t, "kustomization.yaml").Data))
	testkit.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
	writeRules(t, filepath.Join(dir, "rules.yaml"), "gold")
	d.kubectl(t, "kubectl apply -k "+dir)
	initnodetest.Create(t, d.Client, initnodetest.Small("default", "prod"))
	d.kubectl(t, "kubectl label clusters.provisioning.cattle.io prod "+guard.OptInLabel+"=true")
	r := d.start(t)
	r.awaitPage(t, r.probes+"/readyz", "200 ok")
	r.awaitPage(t, r.metrics+"/metrics", "daytwo_initnode_")
	testkit.Lacks(t, r.logged(t), "forbidden")
}

// freeAddresses keeps below the ports that systems hand out by themselves, which
// another test's server or connection could get before the controller listens.
func freeAddresses(t *testing.T, count int) (addresses []string) {
	for port := 20000 + os.Getpid()%1000*10; len(addresses) < count; port++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if !errors.Is(err, syscall.EADDRINUSE) {
			testkit.NoError(t, err)
			testkit.NoError(t, listener.Close())
			addresses = append(addresses, listener.Addr().String())
		}
	}
	return addresses
}

func serves(url, want string) error {
	response, err := http.Get("http://" + url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(fmt.Sprint(response.StatusCode, " ", string(body)), want) {
		return errors.Join(err, fmt.Errorf("%s lacks %s", url, want))
	}
	return nil
}
