package acceptance

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// outsideModule returns a module of somebody else's with these files. It has our requirements, and
// takes us from this folder, so it needs no network and reuses what is compiled.
func outsideModule(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	ours, err := filepath.Abs(root)
	testkit.NoError(t, err)
	for _, name := range []string{"go.mod", "go.sum"} {
		write(t, filepath.Join(dir, name), string(testkit.File(t, filepath.Join(root, name)).Data))
	}
	for name, text := range files {
		write(t, filepath.Join(dir, name), text)
	}
	run(t, dir, "go", "mod", "edit", "-module=example.com/outside", "-require="+module+"@v0.0.0", "-replace="+module+"="+ours)
	return dir
}

// Each file is copied alone, so it can use neither internal packages nor the helpers of other tests.
func TestEveryExampleCanBeCopied(t *testing.T) {
	copies := map[string]string{}
	for name, text := range tree(t) {
		if strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "internal/") && strings.Contains(text, "\nfunc Example") {
			copies[path.Join("copy-"+strings.NewReplacer("/", "-", ".", "-").Replace(name), "example_test.go")] = text
		}
	}
	for _, pkg := range []string{"initnode", "nodeprops", "cloudprovider", "capiimport", "rancherapi"} {
		testkit.Contains(t, copies["copy-"+pkg+"-example_test-go/example_test.go"], "\nfunc Example")
	}
	run(t, outsideModule(t, copies), "go", "list", "-export", "-test", "./...")
}

var listing = regexp.MustCompile("(?s)\\]\\(\\.\\./examples/embedding/([^)]+)\\):\n\n```\\w+\n(.*?)```")

// pageFiles returns the files that docs/embedding.md prints. The linter sees their twins.
func pageFiles(t *testing.T) map[string]string {
	files, shown, stored := tree(t), map[string]string{}, map[string]string{}
	for _, match := range listing.FindAllStringSubmatch(files["docs/embedding.md"], -1) {
		shown[match[1]] = match[2]
	}
	for name, text := range files {
		if name, ok := strings.CutPrefix(name, "examples/embedding/"); ok {
			stored[name] = text
		}
	}
	testkit.Equal(t, shown, stored)
	return shown
}

func TestTheEmbeddingPageRunsFromOutside(t *testing.T) {
	files := pageFiles(t)
	dir := outsideModule(t, files)
	run(t, dir, "go", "list", "-export", "./...")
	t.Run("the test against ranchertest", func(t *testing.T) {
		testkit.Contains(t, run(t, dir, "go", "test", "-vet=off", "-v", "./scale"), "--- PASS: TestScale")
	})
	t.Run("on a real API server", func(t *testing.T) {
		api := kubetest.Start(t, kubetest.Options{CRDs: initnodetest.CRDs()})
		run(t, dir, "go", "build", "-ldflags=-s -w", "-o", dir+"/bin/", "./reconciler", "./webhook")
		t.Run("the reconciler", func(t *testing.T) { tryReconciler(t, api, dir+"/bin/reconciler") })
		t.Run("the webhook", func(t *testing.T) { tryWebhook(t, api, dir+"/bin/webhook", files["webhook/webhook.yaml"]) })
	})
}

// start runs a program until the test ends, and shows its log if the test fails.
func start(t *testing.T, kubeconfig string, command ...string) {
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+kubeconfig), &log, &log
	testkit.NoError(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // killed by the context
			t.Log(log.String())
		}
	})
}

func tryReconciler(t *testing.T, api *kubetest.Server, program string) {
	// These rights would leave an informer for Pods or ConfigMaps hanging.
	rights := kubetest.Objects(t, testkit.File(t, root+"/examples/controller/deploy/own-nodes/rbac.yaml"))
	kubetest.Create(t, api.Client, rights...)
	var binding rbacv1.ClusterRoleBinding
	testkit.NoError(t, api.Client.Get(t.Context(), client.ObjectKey{Name: "daytwo-own-nodes"}, &binding))
	account := binding.Subjects[0]
	start(t, api.AddUser(t, "system:serviceaccount:"+account.Namespace+":"+account.Name).Kubeconfig, program)

	has := func(name, want string) error {
		var node corev1.Node
		err := api.Client.Get(t.Context(), client.ObjectKey{Name: name}, &node)
		found := []string{node.Labels["example.com/pool"]}
		for _, taint := range node.Spec.Taints {
			if strings.HasPrefix(taint.Key, "example.com/") {
				found = append(found, taint.ToString())
			}
		}
		if got := strings.Join(found, " "); err == nil && got != want {
			err = fmt.Errorf("%s has %q, want %q", name, got, want)
		}
		return err
	}
	gpu := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gpu-1"}}
	testkit.NoError(t, api.Client.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "web-1"}}))
	for range 2 { // the second time, the Node has registered again
		testkit.NoError(t, client.IgnoreNotFound(api.Client.Delete(t.Context(), gpu)))
		testkit.NoError(t, api.Client.Create(t.Context(), gpu.DeepCopy()))
		kubetest.Eventually(t, func() error { return has("gpu-1", "gpu example.com/gpu:NoSchedule") })
	}
	testkit.NoError(t, has("web-1", ""))
}

func tryWebhook(t *testing.T, api *kubetest.Server, program, manifest string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	testkit.NoError(t, err)
	certs := t.TempDir()
	write(t, certs+"/tls.crt", string(certificate))
	write(t, certs+"/tls.key", string(key))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.NoError(t, err)
	testkit.NoError(t, free.Close())

	var configuration admissionv1.ValidatingWebhookConfiguration
	testkit.NoError(t, yaml.UnmarshalStrict([]byte(manifest), &configuration))
	hook := &configuration.Webhooks[0]
	hook.ClientConfig = admissionv1.WebhookClientConfig{URL: new("https://" + free.Addr().String() + *hook.ClientConfig.Service.Path), CABundle: certificate}
	start(t, "", program, "-host", "127.0.0.1", "-port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port), "-certs", certs)
	testkit.NoError(t, api.Client.Create(t.Context(), &configuration))

	cluster := kubetest.Objects(t, daytwo.File{Name: "shop", Data: []byte(`
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata: {namespace: default, name: shop, finalizers: [example.com/hold]}
spec:
  kubernetesVersion: v1.30.5+rke2r1
  cloudCredentialSecretName: cattle-global-data:cc-g9xrz
  rkeConfig:
    machinePools:
    - {name: main, quantity: 3, etcdRole: true, controlPlaneRole: true, workerRole: true, machineConfigRef: {kind: Amazonec2Config, name: a}}`)})[0]
	kubetest.Create(t, api.Client, cluster)
	edit := func(operations string, options ...client.PatchOption) error {
		return api.Client.Patch(t.Context(), cluster, client.RawPatch(types.JSONPatchType, []byte("["+operations+"]")), options...)
	}
	set := func(path, value string) string { return `{"op":"add","path":"` + path + `","value":` + value + `}` }
	refused := func(operations, why string) error {
		if err := edit(operations, client.DryRunAll); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), why) {
			return fmt.Errorf("%s gave %v, want a refusal with %q", operations, err, why) //nolint:errorlint // it may be nil
		}
		return nil
	}
	kubetest.Eventually(t, func() error {
		return refused(set("/spec/rkeConfig/machineGlobalConfig", `{"cni":"cilium"}`), "breaks a running cluster's network")
	})
	testkit.NoError(t, refused(set("/spec/rkeConfig/etcdSnapshotRestore", `{"name":"old","generation":1}`), "old"))
	replace := func(config string) string {
		return set("/spec/rkeConfig/machinePools/0/machineConfigRef/name", `"`+config+`"`)
	}
	testkit.NoError(t, refused(replace("b"), "ReplacesMachines"))
	testkit.NoError(t, edit(replace("b")+","+set("/metadata/annotations", `{"example.com/allow":"ReplacesMachines"}`)))
	testkit.NoError(t, refused(replace("c"), "ReplacesMachines"))
	testkit.NoError(t, edit(set("/spec/rkeConfig/machinePools/-",
		`{"name":"more","quantity":2,"workerRole":true,"machineConfigRef":{"kind":"Amazonec2Config","name":"new"}}`)))
	testkit.NoError(t, api.Client.Delete(t.Context(), cluster))
	testkit.NoError(t, edit(`{"op":"remove","path":"/metadata/finalizers"}`))
}

func TestTheEmbeddingPageStatesTheVersionsThatAnImportBrings(t *testing.T) {
	page := string(testkit.File(t, root+"/docs/embedding.md").Data)
	stated := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\S+)` \\| (v?\\d\\S*) \\|").FindAllStringSubmatch(page, -1) {
		stated[row[1]] = row[2]
	}
	required := func(file string) map[string]string {
		versions := map[string]string{}
		line := regexp.MustCompile(`(?m)^\s*(go|k8s\.io/(?:api|apimachinery|client-go)|sigs\.k8s\.io/(?:controller-runtime|cluster-api(?:/api)?)) (\S+)`)
		for _, match := range line.FindAllStringSubmatch(string(testkit.File(t, file).Data), -1) {
			versions[match[1]] = match[2]
		}
		return versions
	}
	testkit.Equal(t, stated, required(root+"/go.mod"))
	// The page gives Cluster API as the reason for all the others.
	theirs := required(strings.TrimSpace(run(t, root, "go", "list", "-m", "-f", "{{.GoMod}}", "sigs.k8s.io/cluster-api")))
	for name, version := range stated {
		if !strings.Contains(name, "cluster-api") {
			testkit.Equal(t, theirs[name], version)
		}
	}
}
