package nodeprops_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

func wantInvalid(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, daytwo.ErrInvalidInput) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want invalid input with %q", err, text)
	}
}

func TestBadRules(t *testing.T) {
	for list, want := range map[string]string{
		``:                                       "rules.yaml:1 has no rules",
		`[{labels: {a: b}}]`:                     "rule 1 has no name",
		`[{name: a}, {name: a}]`:                 "two rules",
		`[{name: a, lables: {a: b}}]`:            "lables",
		`[{name: a, labels: {a: yes}}]`:          "quotes",
		`[{name: a, labels: {a: 1.30}}]`:         "lose digits",
		`[{name: a, labels: {a: b c}}]`:          `value "b c"`,
		`[{name: a, taints: [{key: a}]}]`:        "effect",
		`[{name: a, nodeNames: []}]`:             "nodeNames is empty",
		`[{name: a, nodeNames: ["cp-[!1]"]}]`:    "not a Node name or glob",
		`[{name: a, nodeNames: ["cp-[3-1]"]}]`:   "not a Node name or glob",
		`[{name: a, omitDefaults: [exclude]}]`:   "omitDefaults",
		`[{name: a, selector: {pool: gpu}}]`:     "pool",
		`[{name: a, nodeNames: }]`:               "nodeNames is empty",
		`[{name: a, machineSelector: }]`:         "machineSelector is empty",
		`[{name: a, selector: {matchLabels: }}]`: "selector is empty",
		`[{name: a, taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: noschedule}]}]`: "twice",
	} {
		_, err := nodeprops.DecodeRules(rulesFile(list))
		wantInvalid(t, err, want)
	}
}

func TestDumpNeedsNodes(t *testing.T) {
	_, err := nodeprops.DecodeSnapshot(daytwo.File{Name: "pods.yaml", Data: []byte("{apiVersion: v1, kind: Pod, metadata: {name: p}}")})
	wantInvalid(t, err, "no Node in pods.yaml\nmake the dump with: kubectl get nodes")
}

func TestDumpOfV1beta1KeepsNoSecret(t *testing.T) {
	s, err := nodeprops.DecodeSnapshot(testkit.File(t, "testdata/v1beta1.yaml"))
	testkit.NoError(t, err)
	testkit.Equal(t, strings.Contains(testkit.JSON(t, s), "SECRET"), false)
	testkit.Equal(t, testkit.JSON(t, testkit.ViaJSON(t, s).Machines[0].Registration.Taints), "[]")
	testkit.Equal(t, s.Machines[0].Registration.KubeletArgs, map[string][]string{"node-labels": {"pool=a"}})
	testkit.Equal(t, s.Machines[0].NodeUID, "earlier")
	testkit.Equal(t, s.Paused, list("default/prod"))
	testkit.Equal(t, s.APIServers, list("n"))
	testkit.Equal(t, s.Pods, map[string][]nodeprops.Pod{"n": {{Namespace: "shop", Name: "web"}}})
}

func TestADumpOfOneNamespaceIsNotAllPods(t *testing.T) {
	const (
		node   = "{apiVersion: v1, kind: Node, metadata: {name: a}}\n"
		system = "---\n{apiVersion: v1, kind: Pod, metadata: {namespace: kube-system, name: kube-apiserver-a}, spec: {nodeName: a, tolerations: [{operator: Exists}]}}\n"
		shop   = "---\n{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web}, spec: {nodeName: a}}\n"
	)
	rules := &nodeprops.Rules{Rules: []nodeprops.Rule{{Name: "drain", Taints: []nodeprops.RuleTaint{{Key: "drain", Effect: corev1.TaintEffectNoExecute}}}}}
	for pods, want := range map[string]struct {
		apiServers []string
		says       string
	}{
		system:        {list("a"), "The Node's pods are unknown"},
		shop:          {nil, "shop/web. It may evict more"},
		system + shop: {list("a"), "budgets: shop/web.\n"},
	} {
		s, err := nodeprops.DecodeSnapshot(daytwo.File{Name: "dump.yaml", Data: []byte(node + pods)})
		testkit.NoError(t, err)
		testkit.Equal(t, s.APIServers, want.apiServers)
		plan, err := nodeprops.PlanSync(s, nodeprops.SyncOptions{Rules: rules})
		testkit.NoError(t, err)
		testkit.Contains(t, plan.String(), want.says)
	}
}

func TestSnapshotOfObjectsInHand(t *testing.T) {
	machine := clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "m"}, Spec: clusterv1.MachineSpec{ProviderID: "test://a"}}
	s, err := nodeprops.NewSnapshot(&corev1.NodeList{Items: []corev1.Node{*nodetest.Marked("a")}}, &machine, &corev1.ConfigMapList{}, &corev1.PodList{},
		nodetest.Object(t, `{apiVersion: v1, kind: Node, metadata: {name: b}, spec: {taints: [{key: k, effect: NoSchedule}]}}`))
	testkit.NoError(t, err)
	testkit.Equal(t, fmt.Sprintln(s.Nodes[0].Name, nodetest.Taints(&s.Nodes[1]), s.Machines[0].ProviderID, s.Records.Name, s.Pods),
		"a [k:NoSchedule] test://a daytwo-node-records map[a:[] b:[]]\n")
	metadata := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: machine.ObjectMeta}
	for _, object := range []runtime.Object{nil, (*corev1.ConfigMap)(nil), metadata} {
		_, err = nodeprops.NewSnapshot(object)
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
	}
}

func TestInitOrJoinConfiguration(t *testing.T) {
	const init = `initConfiguration: {nodeRegistration: {criSocket: init}}, `
	for spec, want := range map[string]string{
		init + `joinConfiguration: {nodeRegistration: {criSocket: join}}`:                                          "init",
		init + `joinConfiguration: {controlPlane: {}, nodeRegistration: {criSocket: join}}`:                        "join",
		init + `joinConfiguration: {nodeRegistration: {criSocket: join, kubeletExtraArgs: [{name: v, value: a}]}}`: "join",
		`joinConfiguration: {nodeRegistration: {criSocket: join}}`:                                                 "join",
	} {
		s, err := nodeprops.NewSnapshot(nodetest.Machine(t, "prod", "n"), nodetest.Object(t,
			`{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfig, metadata: {namespace: default, name: "n"}, spec: {%s}}`, spec))
		testkit.NoError(t, err)
		testkit.Equal(t, s.Machines[0].Registration.CRISocket, want)
	}
}

func TestRecordedRKE2ClusterNeedsNoChange(t *testing.T) {
	s, err := nodeprops.DecodeSnapshot(testkit.File(t, testkit.Data(t, "cloudprovider/nodes-pv.yaml")))
	testkit.NoError(t, err)
	plan, err := nodeprops.PlanSync(s, nodeprops.SyncOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Steps, []daytwo.Step{})
}

func TestPolicyByVersion(t *testing.T) {
	for version, want := range map[string]string{
		"1.31": "PolicyUnavailable", "1.33": "/v1alpha1", "v1.35.1+k3s1": "/v1beta1", "1.36": `k8s.io/v1"`, "1.40": "NewerVersion",
	} {
		plan, err := nodeprops.PlanPolicy(nodeprops.PolicyOptions{Version: version, NodeNames: list("cp-*")})
		testkit.NoError(t, err)
		testkit.Contains(t, testkit.JSON(t, plan), want)
	}
	_, err := nodeprops.PlanPolicy(nodeprops.PolicyOptions{Version: "1.36", NodeNames: list(`a") || true || ("`)})
	wantInvalid(t, err, "not a Node name or glob")
}

func FuzzParseTaint(f *testing.F) {
	for _, seed := range list("a:NoSchedule", "a/b=c:noexecute", "a", "=:", "a=b=c:NoSchedule:") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		taint, err := nodeprops.ParseTaint(text)
		if err != nil {
			wantInvalid(t, err, "")
			return
		}
		again, err := nodeprops.ParseTaint(taint.ToString())
		testkit.NoError(t, err)
		testkit.Equal(t, again, taint)
	})
}

// A kubelet can write any annotation, and must not be able to make planning fail.
func FuzzNodeAnnotations(f *testing.F) {
	for _, seed := range list(`["--node-label","a=b,c","--node-taint"]`, "a:b,,=", `{"version":1,"keys":{"taint a:NoSchedule":{}}}`) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range list(nodeprops.OwnershipAnnotation, "rke2.io/node-args", "cluster.x-k8s.io/taints-from-machine") {
			w := bare(t).rules(`[{name: a, labels: {a: a}}]`)
			w.node().Annotations[name] = text
			for _, node := range w.plan().Nodes {
				wantValid(t, node)
			}
		}
	})
}

func TestConfigurationsOnAMachineAreNotKept(t *testing.T) {
	machine := nodetest.Machine(t, "prod", "n")
	machine.SetAnnotations(map[string]string{
		"kubectl.kubernetes.io/last-applied-configuration":            "SECRET",
		"controlplane.cluster.x-k8s.io/kubeadm-cluster-configuration": "SECRET",
	})
	s, err := nodeprops.NewSnapshot(machine)
	testkit.NoError(t, err)
	testkit.Equal(t, strings.Contains(testkit.JSON(t, s), "SECRET"), false)
}
