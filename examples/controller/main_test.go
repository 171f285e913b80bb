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
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/initnode/guard"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"controller": main}) }

func TestRefusesToRunIdleOrOnBadRules(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{"": "choose at least one", "--own-nodes --rules rbac.yaml": "NodeRules"} {
		out, err := exec.Command("controller", strings.Fields(args)...).CombinedOutput()
		testkit.Contains(t, fmt.Sprint(err, string(out)), "exit status 1", want)
	}
}

func TestRunsWithOnlyItsManifest(t *testing.T) {
	t.Parallel()
	server := kubetest.Start(t, kubetest.Options{CRDs: initnodetest.CRDs()})
	install := strings.Fields("kubectl apply -f examples/controller/rbac.yaml")
	kubectl := exec.Command(kubetest.Binary(t, install[0]), install[1:]...)
	kubectl.Dir, kubectl.Env = "../..", []string{"KUBECONFIG=" + server.Kubeconfig, "HOME=" + t.TempDir()}
	testkit.NoError(t, kubectl.Run())
	initnodetest.Create(t, server.Client, initnodetest.Small("default", "prod"))
	testkit.NoError(t, exec.Command(kubectl.Path, "--kubeconfig", server.Kubeconfig, "--cache-dir", t.TempDir(),
		"label", "clusters.provisioning.cattle.io", "prod", guard.OptInLabel+"=true").Run())
	node := &corev1.Node{}
	node.Name = "worker-1"
	testkit.NoError(t, server.Client.Create(t.Context(), node))
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	testkit.NoError(t, os.WriteFile(rules, []byte("{apiVersion: daytwo/v1, kind: NodeRules, rules: [{name: a, labels: {tier: gold}}]}"), 0o600))

	user := server.AddUser(t, "system:serviceaccount:daytwo-system:daytwo-controller")
	awaitManifest(t, user.Client)
	addresses := freeAddresses(t, 2)
	probes, metrics := addresses[0], addresses[1]
	var log strings.Builder
	controller := exec.CommandContext(t.Context(), "controller", "--own-nodes", "--init-nodes", "--rules", rules,
		"--kubeconfig", user.Kubeconfig, "--health-probe-bind-address", probes, "--metrics-bind-address", metrics)
	controller.Stderr = &log
	testkit.NoError(t, controller.Start())
	kubetest.Eventually(t, func() error {
		return errors.Join(serves(probes+"/healthz", "ok"), serves(probes+"/readyz", "ok"),
			serves(metrics+"/metrics", `daytwo_nodeprops_writes_total{action="update"`), serves(metrics+"/metrics", "daytwo_initnode_"))
	})
	testkit.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(node), node))
	testkit.Equal(t, node.Labels["tier"], "gold")

	leading := func() bool {
		var lease coordinationv1.Lease
		testkit.NoError(t, server.Client.Get(t.Context(), client.ObjectKey{Namespace: "daytwo-system", Name: "daytwo-controller"}, &lease))
		return *lease.Spec.HolderIdentity != ""
	}
	testkit.Equal(t, leading(), true)
	testkit.NoError(t, errors.Join(controller.Process.Signal(os.Interrupt), controller.Wait()))
	testkit.Equal(t, leading(), false)
	if strings.Contains(log.String(), "forbidden") {
		t.Errorf("the manifest lacks a right:\n%s", &log)
	}
}

// awaitManifest waits for the last Role and the last ClusterRole to count. The
// authorizer learns of each kind in order.
func awaitManifest(t *testing.T, c client.Client) {
	records := client.ObjectKey{Namespace: nodeprops.RecordNamespace, Name: nodeprops.RecordConfigMap}
	clusters := &unstructured.UnstructuredList{}
	clusters.SetGroupVersionKind(schema.FromAPIVersionAndKind("provisioning.cattle.io/v1", "ClusterList"))
	kubetest.Eventually(t, func() error {
		return errors.Join(client.IgnoreNotFound(c.Get(t.Context(), records, &corev1.ConfigMap{})), c.List(t.Context(), clusters))
	})
}

// freeAddresses keeps below the ports that systems hand out by themselves, which
// another test's server or connection could get before the controller listens.
func freeAddresses(t *testing.T, count int) (addresses []string) {
	for port := 20000 + os.Getpid()%5000*2; len(addresses) < count; port++ {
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
	if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(body), want) {
		return errors.Join(err, fmt.Errorf("%s lacks %s", url, want))
	}
	return nil
}
