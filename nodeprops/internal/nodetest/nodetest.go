// Package nodetest builds the objects that the tests of nodeprops share.
package nodetest

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
)

// Keys that kubeadm sets, and taints as [Taints] writes them.
const (
	ControlPlane      = "node-role.kubernetes.io/control-plane"
	Master            = "node-role.kubernetes.io/master"
	Exclude           = "node.kubernetes.io/exclude-from-external-load-balancers"
	CRISocket         = "kubeadm.alpha.kubernetes.io/cri-socket"
	ControlPlaneTaint = ControlPlane + ":NoSchedule"
	NotReadyTaint     = "node.kubernetes.io/not-ready:NoSchedule"
)

// Bare returns a Node as its kubelet registers it.
func Bare(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{"kubernetes.io/hostname": name}, Annotations: map[string]string{},
		},
		Spec:   corev1.NodeSpec{ProviderID: "test://" + name},
		Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"}},
	}
}

// Marked returns a Node as kubeadm 1.34 leaves it.
func Marked(name string) *corev1.Node {
	node := Bare(name)
	node.Labels[ControlPlane], node.Labels[Exclude] = "", ""
	node.Spec.Taints = []corev1.Taint{{Key: ControlPlane, Effect: corev1.TaintEffectNoSchedule}}
	return node
}

// APIServer returns the mirror pod of a Node's kube-apiserver, Ready.
func APIServer(node *corev1.Node) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: "kube-apiserver-" + node.Name, Labels: map[string]string{"component": "kube-apiserver"},
			Annotations:     map[string]string{corev1.MirrorPodAnnotationKey: "hash"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "c", Image: "none"}}},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

// FullRecords returns records of former Nodes that leave a ConfigMap no room for another.
func FullRecords() map[string]string {
	const size = 256
	data := map[string]string{}
	for i := range corev1.MaxSecretSize / size {
		name := fmt.Sprint("old-", i)
		head := fmt.Sprintf(`{"version":1,"marked":true,"node":%q,"nodeUID":"`, name)
		data[name] = head + strings.Repeat("0", size-len(head)-2) + `"}`
	}
	return data
}

// Taints lists a Node's taints as sorted text.
func Taints(node *corev1.Node) []string {
	var taints []string
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	slices.Sort(taints)
	return taints
}

// Labels lists a Node's labels as sorted text, but for its hostname and our proofs.
func Labels(node *corev1.Node) []string {
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(node.Labels)) {
		if name != "kubernetes.io/hostname" && !strings.HasPrefix(name, nodeprops.ProofLabel) {
			labels = append(labels, strings.TrimSuffix(name+"="+node.Labels[name], "="))
		}
	}
	return labels
}

// Object decodes YAML, after formatting it.
func Object(t testkit.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	testkit.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), object))
	return object
}

// Machine returns the control-plane Machine of the Node of that name, in the
// namespace "default".
func Machine(t testkit.T, cluster, name string) *unstructured.Unstructured {
	t.Helper()
	return Object(t, `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  namespace: default
  name: %[2]q
  labels: {cluster.x-k8s.io/control-plane: "", cluster.x-k8s.io/cluster-name: %[1]s}
  ownerReferences:
  - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, name: %[1]s, uid: kcp, controller: true}
spec:
  clusterName: %[1]s
  providerID: test://%[2]s
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: %[2]q}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: TestMachine, name: %[2]q}
status:
  nodeRef: {name: %[2]q}
`, cluster, name)
}

// Config returns the KubeadmConfig of a joining control-plane Machine.
func Config(t testkit.T, name, nodeRegistration string) *unstructured.Unstructured {
	t.Helper()
	return Object(t, `
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {namespace: default, name: %q}
spec:
  joinConfiguration: {controlPlane: {}, nodeRegistration: %s}
`, name, nodeRegistration)
}

// CRDs returns the paths of Cluster API's own definitions of those kinds and Cluster.
func CRDs(t testkit.T) []string {
	t.Helper()
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	testkit.NoError(t, err)
	module := strings.TrimSpace(string(out))
	return []string{
		filepath.Join(module, "core/config/crd/bases/cluster.x-k8s.io_clusters.yaml"),
		filepath.Join(module, "core/config/crd/bases/cluster.x-k8s.io_machines.yaml"),
		filepath.Join(module, "bootstrap/kubeadm/config/crd/bases/bootstrap.cluster.x-k8s.io_kubeadmconfigs.yaml"),
	}
}
