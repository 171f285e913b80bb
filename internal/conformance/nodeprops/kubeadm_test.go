// Package conformance compares nodeprops with kubeadm and Cluster API themselves.
package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
)

// kubeadms has a release for each row of the table of marks, and its configuration's version.
var kubeadms = [][2]string{
	{"1.18.8", "v1beta2"}, {"1.20.3", "v1beta2"}, {"1.23.6", "v1beta3"},
	{"1.24.3", "v1beta3"}, {"1.25.3", "v1beta3"}, {"1.34.3", "v1beta4"},
}

// kubeadm returns the path of that release, which it installs if need be.
func kubeadm(t *testing.T, version string) string {
	prefix, err := filepath.Abs("../../../.tools/kubeadm-" + version)
	testkit.NoError(t, err)
	path := filepath.Join(prefix, "bin", "kubeadm")
	if _, err := os.Stat(path); err != nil {
		out, err := exec.CommandContext(t.Context(), "micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "kubernetes-node="+version).CombinedOutput()
		if err != nil {
			t.Fatalf("installing kubeadm %s with micromamba: %v\n%s", version, err, out)
		}
	}
	return path
}

func TestMarksAreKubeadms(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{})
	for i, release := range kubeadms {
		for j, c := range []struct {
			name, yaml string
			taints     []corev1.Taint
		}{
			{"absent", "", nil},
			{"empty", "taints: []", []corev1.Taint{}},
			{"listed", "taints: [{key: dedicated, value: infra, effect: NoSchedule}]",
				[]corev1.Taint{{Key: "dedicated", Value: "infra", Effect: "NoSchedule"}}},
		} {
			t.Run(release[0]+"/"+c.name, func(t *testing.T) {
				node := bareNode(fmt.Sprintf("cp-%d-%d", i, j), "v"+release[0])
				testkit.NoError(t, server.Client.Create(t.Context(), node))
				plan, err := nodeprops.PlanSync(nodeprops.Snapshot{Nodes: []corev1.Node{*node}, Machines: []nodeprops.Machine{{
					Namespace: "default", Name: node.Name, ClusterName: "c", ProviderID: node.Spec.ProviderID,
					Labels:       map[string]string{"cluster.x-k8s.io/control-plane": ""},
					Registration: &nodeprops.Registration{Taints: c.taints},
				}}}, nodeprops.SyncOptions{Confirm: []string{node.Name}})
				testkit.NoError(t, err)

				mark(t, server, release, node.Name, c.yaml)
				marked := &corev1.Node{}
				testkit.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(node), marked))
				delete(plan.Nodes[0].Labels, nodeprops.ProofLabel)
				delete(plan.Nodes[0].Labels, nodeprops.ProofLabel+".since")
				testkit.Equal(t, plan.Nodes[0].Labels, marked.Labels)
				testkit.Equal(t, taintTexts(plan.Nodes[0].Taints), taintTexts(marked.Spec.Taints))
			})
		}
	}
}

// mark runs only the phase that marks a Node. The version is given, so that
// kubeadm talks to nothing but the test's server.
func mark(t *testing.T, server *kubetest.Server, release [2]string, node, taints string) {
	dir := t.TempDir()
	config := fmt.Sprintf(`apiVersion: kubeadm.k8s.io/%[1]s
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration:
  name: %[3]s
  criSocket: unix://%[5]s/unused.sock
  %[4]s
---
apiVersion: kubeadm.k8s.io/%[1]s
kind: ClusterConfiguration
kubernetesVersion: v%[2]s
`, release[1], release[0], node, taints, dir)
	testkit.NoError(t, os.WriteFile(filepath.Join(dir, "kubeadm.yaml"), []byte(config), 0o600))
	// This phase has no --kubeconfig, but --rootfs moves /etc/kubernetes.
	testkit.NoError(t, os.MkdirAll(filepath.Join(dir, "etc/kubernetes"), 0o700))
	testkit.NoError(t, os.WriteFile(filepath.Join(dir, "etc/kubernetes/admin.conf"), testkit.File(t, server.Kubeconfig).Data, 0o600))
	command := []string{kubeadm(t, release[0]), "init", "phase", "mark-control-plane", "--config", "/kubeadm.yaml", "--rootfs", dir}
	if os.Geteuid() != 0 {
		command = append([]string{"unshare", "--map-root-user"}, command...) // --rootfs is a chroot
	}
	out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("kubeadm: %v\n%s", err, out)
	}
}

func bareNode(name, version string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Spec:       corev1.NodeSpec{ProviderID: "test://" + name},
		Status:     corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: version}},
	}
}

func taintTexts(taints []corev1.Taint) (texts []string) {
	for _, taint := range taints {
		texts = append(texts, taint.ToString())
	}
	slices.Sort(texts)
	return texts
}
