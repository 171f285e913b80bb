package conformance

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	featuretesting "k8s.io/component-base/featuregate/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

const cluster = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: default, name: prod}
spec:
  controlPlaneEndpoint: {host: 127.0.0.1, port: 6443}
status:
  initialization: {infrastructureProvisioned: true, controlPlaneInitialized: true}
  conditions:
  - {type: ControlPlaneInitialized, status: "True", reason: Initialized, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: TestMachine
metadata: {namespace: default, name: cp-1}
spec: {providerID: test://cp-1}
status:
  initialization: {provisioned: true}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  namespace: default
  name: cp-1
  labels:
    cluster.x-k8s.io/control-plane: ""
    node-role.kubernetes.io/worker: ""
    node.cluster.x-k8s.io/tier: gold
  annotations: {node.cluster.x-k8s.io/note: theirs}
spec:
  clusterName: prod
  bootstrap: {dataSecretName: unused}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: TestMachine, name: cp-1}
  taints:
  - {key: shared, value: theirs, effect: NoSchedule, propagation: Always}
  - {key: first, effect: NoSchedule, propagation: OnInitialization}
`

// The rule asks for three things that Cluster API sets otherwise, and two of its own.
const rules = `
apiVersion: daytwo/v1
kind: NodeRules
rules:
- name: all
  labels: {node-role.kubernetes.io/worker: "true", ours: "1"}
  annotations: {node.cluster.x-k8s.io/note: ours}
  taints:
  - {key: shared, value: ours, effect: NoSchedule}
  - {key: ours, effect: NoSchedule}
`

func TestSettlesBesideTheMachineController(t *testing.T) {
	featuretesting.SetFeatureGateDuringTest(t, feature.Gates, feature.MachineTaintPropagation, true)
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	testkit.NoError(t, err)
	infrastructure := kubetest.LooseCRD("infrastructure.cluster.x-k8s.io/v1beta2", "TestMachine")
	infrastructure.Labels = map[string]string{"cluster.x-k8s.io/v1beta2": "v1beta2"}
	server := kubetest.Start(t, kubetest.Options{
		CRDPaths: []string{filepath.Join(strings.TrimSpace(string(module)), "core/config/crd/bases")},
		CRDs:     []*apiextensionsv1.CustomResourceDefinition{infrastructure},
		Flags:    map[string]string{"authorization-mode": "Node,RBAC", "enable-admission-plugins": "NodeRestriction"},
	})
	secret := &corev1.Secret{Data: map[string][]byte{"value": testkit.File(t, server.Kubeconfig).Data}}
	secret.Namespace, secret.Name = "default", "prod-kubeconfig"
	testkit.NoError(t, server.Client.Create(t.Context(), secret))
	kubetest.Create(t, server.Client, kubetest.Objects(t, daytwo.File{Data: []byte(cluster)})...)
	kubelet := server.AddUser(t, "system:node:cp-1", "system:nodes").Client
	testkit.NoError(t, kubelet.Create(t.Context(), bareNode("cp-1", "v1.34.3")))
	mark(t, server, kubeadms[len(kubeadms)-1], "cp-1", "")
	c := startBoth(t, server)

	settle(t, c)
	testkit.NoError(t, c.Delete(t.Context(), bareNode("cp-1", "")))
	testkit.NoError(t, kubelet.Create(t.Context(), bareNode("cp-1", "v1.34.3")))
	settle(t, c)
}

func startBoth(t *testing.T, server *kubetest.Server) client.Client {
	kinds := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, clusterv1.AddToScheme, apiextensionsv1.AddToScheme)
	testkit.NoError(t, builder.AddToScheme(kinds))
	mgr, err := ctrl.NewManager(server.Config, ctrl.Options{Scheme: kinds, Metrics: metricsserver.Options{BindAddress: "0"}})
	testkit.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	testkit.NoError(t, index.AddDefaultIndexes(ctx, mgr))
	clusters, err := clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient: mgr.GetAPIReader(),
		Cache:        clustercache.CacheOptions{Indexes: []clustercache.CacheOptionsIndex{clustercache.NodeProviderIDIndex}},
		Client:       clustercache.ClientOptions{UserAgent: "conformance"},
	}, controller.Options{})
	testkit.NoError(t, err)
	t.Cleanup(clusters.(interface{ Shutdown() }).Shutdown) // its watches would keep the server from stopping
	testkit.NoError(t, (&machine.Reconciler{
		Client: mgr.GetClient(), APIReader: mgr.GetAPIReader(), ClusterCache: clusters, RemoteConditionsGracePeriod: 5 * time.Minute,
	}).SetupWithManager(ctx, mgr, controller.Options{}))
	decoded, err := nodeprops.DecodeRules(daytwo.File{Data: []byte(rules)})
	testkit.NoError(t, err)
	testkit.NoError(t, keeper.Reconciler{ClusterCache: clusters, Options: nodeprops.SyncOptions{Rules: decoded}}.SetupWithManager(mgr))
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	t.Cleanup(func() { stop(); testkit.NoError(t, <-done) })
	c, err := client.New(server.Config, client.Options{Scheme: kinds})
	testkit.NoError(t, err)
	return c
}

// settle waits for what both controllers should bring about, then wakes both
// and requires that neither writes the Node or the record again.
func settle(t *testing.T, c client.Client) {
	node, m := &corev1.Node{}, &clusterv1.Machine{}
	read := func() string {
		testkit.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: "cp-1"}, node))
		testkit.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "cp-1"}, m))
		return node.ResourceVersion + m.Annotations[nodeprops.RecordAnnotation]
	}
	kubetest.Eventually(t, func() error {
		read()
		delete(node.Labels, nodeprops.ProofLabel)
		delete(node.Labels, nodeprops.ProofLabel+".since")
		got := fmt.Sprintln(node.Labels, taintTexts(node.Spec.Taints), node.Annotations["node.cluster.x-k8s.io/note"],
			strings.Contains(m.Annotations[nodeprops.RecordAnnotation], string(node.UID)))
		const want = "map[kubernetes.io/hostname:cp-1 node-role.kubernetes.io/control-plane: node-role.kubernetes.io/worker: " +
			"node.cluster.x-k8s.io/tier:gold node.kubernetes.io/exclude-from-external-load-balancers: ours:1] " +
			"[first:NoSchedule node-role.kubernetes.io/control-plane:NoSchedule node.kubernetes.io/not-ready:NoSchedule " +
			"ours:NoSchedule shared=theirs:NoSchedule] theirs true\n"
		if got != want {
			return fmt.Errorf("got  %swant %s", got, want)
		}
		return nil
	})
	time.Sleep(2 * time.Second) // Cluster API reconciles a Machine at most once a second
	before := read()
	for i := range 3 {
		poke := fmt.Appendf(nil, `{"metadata":{"annotations":{"poke":"%s-%d"}}}`, node.UID, i)
		testkit.NoError(t, c.Patch(t.Context(), m, client.RawPatch("application/merge-patch+json", poke)))
		time.Sleep(1500 * time.Millisecond)
	}
	testkit.Equal(t, read(), before)
}
