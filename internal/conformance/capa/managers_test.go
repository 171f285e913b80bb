package capa_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // CAPA still reads this version
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinepool"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

const identity = `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterControllerIdentity
metadata: {name: default}
spec: {allowedNamespaces: {}}
`

// runManagers makes a management cluster of the API server, and returns a client
// that knows Cluster API's kinds. The controllers' log is shown if the test fails.
func (w *world) runManagers(t *testing.T) client.Client {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.NoError(t, err)
	t.Cleanup(func() {
		if testkit.NoError(t, log.Close()); t.Failed() {
			t.Logf("the controllers' log:\n%s", testkit.File(t, log.Name()).Data)
		}
	})
	kinds := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, clusterv1beta1.AddToScheme, clusterv1.AddToScheme, apiextensionsv1.AddToScheme)
	testkit.NoError(t, builder.AddToScheme(kinds))
	c, err := client.New(w.kube.Config, client.Options{Scheme: kinds})
	testkit.NoError(t, err)
	labelContract(t, c)
	kubetest.Create(t, c, kubetest.Objects(t, daytwo.File{Data: []byte(identity)})...)

	core, provider := w.installWebhooks(t, "capi", coreConfig(t)), w.installWebhooks(t, "capa", capaConfig(t))
	w.kube.RunControllers(t, "garbagecollector")
	w.runCAPA(t, provider, log)
	w.runCore(t, core, kinds, log)
	for _, hooks := range []*envtest.WebhookInstallOptions{core, provider} {
		kubetest.Eventually(t, func() error {
			connection, err := net.Dial("tcp", net.JoinHostPort(hooks.LocalServingHost, fmt.Sprint(hooks.LocalServingPort)))
			if err != nil {
				return err
			}
			return connection.Close()
		})
	}
	return c
}

// labelContract does what CAPA's kustomization does. Cluster API reads the label.
func labelContract(t *testing.T, c client.Client) {
	crds := &metav1.PartialObjectMetadataList{}
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	testkit.NoError(t, c.List(t.Context(), crds))
	label := client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"labels":{"cluster.x-k8s.io/v1beta1":"v1beta1_v1beta2"}}}`))
	for _, crd := range crds.Items {
		if strings.HasPrefix(crd.Name, "awsmanaged") {
			testkit.NoError(t, c.Patch(t.Context(), &crd, label))
		}
	}
}

func (w *world) installWebhooks(t *testing.T, name, dir string) *envtest.WebhookInstallOptions {
	hooks := &envtest.WebhookInstallOptions{Paths: []string{filepath.Join(dir, "webhook/manifests.yaml")}, LocalServingHost: "127.0.0.1"}
	testkit.NoError(t, hooks.PrepWithoutInstalling())
	t.Cleanup(func() { testkit.NoError(t, hooks.Cleanup()) })
	mutating, validating := hooks.MutatingWebhooks[0], hooks.ValidatingWebhooks[0]
	mutating.Name, validating.Name = name, name // both projects use the same
	for i := range mutating.Webhooks {
		mutating.Webhooks[i].TimeoutSeconds = new(int32(30))
	}
	for i := range validating.Webhooks {
		validating.Webhooks[i].TimeoutSeconds = new(int32(30))
	}
	testkit.NoError(t, errors.Join(w.kube.Client.Create(t.Context(), mutating), w.kube.Client.Create(t.Context(), validating)))
	return hooks
}

func (w *world) runCAPA(t *testing.T, hooks *envtest.WebhookInstallOptions, log *os.File) {
	manager := exec.CommandContext(t.Context(), w.reconciler, "-kubeconfig", w.kube.Kubeconfig,
		"-webhook-port", fmt.Sprint(hooks.LocalServingPort), "-webhook-certs", hooks.LocalServingCertDir)
	manager.Env, manager.Stderr = append(w.aws.Env(), "HOME="+t.TempDir()), log
	testkit.NoError(t, manager.Start())
	t.Cleanup(func() { _ = manager.Wait() }) // killed by the context
}

// runCore runs the controllers and webhooks of the kinds that an adoption creates,
// with the caches that Cluster API's own program gives them.
func (w *world) runCore(t *testing.T, hooks *envtest.WebhookInstallOptions, kinds *runtime.Scheme, log *os.File) {
	const name = "cluster-api"
	mgr, err := ctrl.NewManager(w.kube.Config, ctrl.Options{
		Scheme: kinds, Metrics: metricsserver.Options{BindAddress: "0"},
		Logger:     funcr.New(func(_, line string) { fmt.Fprintln(log, line) }, funcr.Options{LogTimestamp: true}),
		Controller: config.Controller{CacheSyncTimeout: 10 * time.Minute, SkipNameValidation: new(true)},
		Cache:      setup.ManagerCacheOptions(kinds, name, "", 10*time.Minute), Client: setup.ManagerClientOptions(),
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir,
		}),
	})
	testkit.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	c, reader := mgr.GetClient(), mgr.GetAPIReader()
	clusters, err := clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient: reader, Cache: setup.ClusterCacheCacheOptions(), Client: setup.ClusterCacheClientOptions(name, 20, 30),
	}, controller.Options{})
	testkit.NoError(t, err)
	t.Cleanup(clusters.(interface{ Shutdown() }).Shutdown) // its watches would keep the servers from stopping
	testkit.NoError(t, errors.Join(
		index.AddDefaultIndexes(ctx, mgr),
		(&cluster.Reconciler{
			Client: c, APIReader: reader, ClusterCache: clusters, RemoteConnectionGracePeriod: time.Minute,
		}).SetupWithManager(ctx, mgr, controller.Options{}),
		(&machinepool.Reconciler{Client: c, APIReader: reader, ClusterCache: clusters}).SetupWithManager(ctx, mgr, controller.Options{}),
		(&admission.Cluster{Client: c, ClusterCacheReader: clusters}).SetupWebhookWithManager(mgr),
		(&admission.MachinePool{}).SetupWebhookWithManager(mgr),
	))
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	t.Cleanup(func() { stop(); testkit.NoError(t, <-done) })
}
