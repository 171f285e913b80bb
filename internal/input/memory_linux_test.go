package input_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/internal/testkit"
)

// BenchmarkMemory runs the programs beside kubectl on Lists of 40 MiB, and of a tenth of that.
// Linux counts this process's own peak into a child's, so the Lists are written item by item.
func BenchmarkMemory(b *testing.B) {
	dir := b.TempDir()
	build := exec.CommandContext(b.Context(), "go", "build", "-o", dir, "./nodeprops", "./cloudprovider", "./initnode", "./doctor")
	build.Dir = "../../examples"
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	nowhere := httptest.NewServer(http.NotFoundHandler())
	defer nowhere.Close()
	for _, dump := range []struct {
		name     string
		items    func(int) []string
		commands []string
	}{
		{"nodes", workloadItems, []string{"nodeprops sync", "cloudprovider check", "doctor"}},
		{"machines", managementItems, []string{"initnode status"}},
	} {
		for _, format := range []string{"yaml", "json"} {
			b.Run(dump.name+"/"+format, func(b *testing.B) {
				small, large := filepath.Join(dir, "small"), filepath.Join(dir, "large")
				growth := writeList(b, large, format, 40<<20, dump.items) / writeList(b, small, format, 4<<20, dump.items)
				kubectlMiB, _ := usage(b, "kubectl", "label", "--local", "--kubeconfig", os.DevNull, "--server", nowhere.URL, "-o", "name", "-f", large, "a=b")
				for _, command := range dump.commands {
					words := strings.Fields(command)
					b.Run(words[0], func(b *testing.B) {
						program, args := filepath.Join(dir, words[0]), words[1:]
						smallMiB, smallSeconds := usage(b, program, append(args, "-f", small)...)
						var peakMiB, seconds float64
						for b.Loop() {
							peakMiB, seconds = usage(b, program, append(args, "-f", large)...)
						}
						b.ReportMetric(peakMiB, "peak-MiB")
						b.ReportMetric(peakMiB/kubectlMiB, "of-kubectl")
						b.ReportMetric(seconds, "cpu-s")
						b.ReportMetric(peakMiB/smallMiB/growth, "of-linear-memory")
						b.ReportMetric(seconds/smallSeconds/growth, "of-linear-cpu")
					})
				}
			})
		}
	}
}

// usage runs a program, which must succeed, and returns its peak resident memory and its CPU time.
func usage(b *testing.B, program string, args ...string) (peakMiB, seconds float64) {
	cmd := exec.CommandContext(b.Context(), program, args...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, &complaint)
	}
	state := cmd.ProcessState
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024, (state.UserTime() + state.SystemTime()).Seconds()
}

// writeList lays a List out as kubectl get does, and returns its size.
func writeList(t testing.TB, path, format string, size int, items func(int) []string) float64 {
	file, err := os.Create(path)
	testkit.NoError(t, err)
	defer file.Close()
	head, between, tail := "apiVersion: v1\nitems:\n", "", "kind: List\n"
	if format == "json" {
		head, between, tail = "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ", ",\n        ", "\n    ],\n    \"kind\": \"List\"\n}\n"
	}
	// Every group of items is the first with another number, which spares encoding it.
	const first = 1_000_000
	var parts []string
	for _, item := range items(first) {
		var value any
		testkit.NoError(t, yaml.Unmarshal([]byte(item), &value))
		text, err := yaml.Marshal([]any{value})
		if format == "json" {
			text, err = json.MarshalIndent(value, "        ", "    ")
		}
		testkit.NoError(t, err)
		parts = append(parts, string(text))
	}
	group, out, written := strings.Join(parts, between), bufio.NewWriter(file), 0
	for i := first; written < size; i, head = i+1, between {
		n, _ := out.WriteString(head + strings.ReplaceAll(group, fmt.Sprint(first), fmt.Sprint(i))) // Flush gives the error
		written += n
	}
	_, _ = out.WriteString(tail)
	testkit.NoError(t, out.Flush())
	return float64(written)
}

func conditions(status string, types ...string) (list string) {
	for _, name := range types {
		list += fmt.Sprintf(`{type: %s, status: %q, reason: Kubelet%[1]s, message: the kubelet has reported on %[1]s,
  lastTransitionTime: "2026-01-02T03:04:05Z", lastHeartbeatTime: "2026-01-02T03:04:05Z"}, `, name, status)
	}
	return list
}

// workloadItems is a Node of RKE2 that has pulled 20 images, and two of its pods.
func workloadItems(n int) []string {
	var images strings.Builder
	for i := range 20 {
		fmt.Fprintf(&images, `{names: ["example.com/shop/app-%d@sha256:%x", "example.com/shop/app-%[1]d:v1.2.3"], sizeBytes: 123456789}, `, i, sha256.Sum256([]byte{byte(i)}))
	}
	const resources = `{cpu: "8", ephemeral-storage: 81106868Ki, hugepages-1Gi: "0", hugepages-2Mi: "0", memory: 32386544Ki, pods: "110"}`
	items := []string{fmt.Sprintf(`{apiVersion: v1, kind: Node,
metadata: {name: node-%[1]d, uid: 0b5e6a52-7c1d-4f0e-9a3b-00000%[1]d, resourceVersion: "%[1]d", creationTimestamp: "2026-01-02T03:04:05Z",
  labels: {kubernetes.io/arch: amd64, kubernetes.io/os: linux, kubernetes.io/hostname: node-%[1]d, node.kubernetes.io/instance-type: rke2},
  annotations: {rke2.io/node-args: '["agent"]', rke2.io/hostname: node-%[1]d, node.alpha.kubernetes.io/ttl: "0"}},
spec: {podCIDR: 10.42.0.0/24, podCIDRs: [10.42.0.0/24], providerID: "rke2://node-%[1]d"},
status: {addresses: [{type: InternalIP, address: 10.0.0.1}, {type: Hostname, address: node-%[1]d}], allocatable: %[2]s, capacity: %[2]s,
  conditions: [%[3]s], daemonEndpoints: {kubeletEndpoint: {Port: 10250}}, images: [%[4]s],
  nodeInfo: {architecture: amd64, containerRuntimeVersion: "containerd://1.7.21", kernelVersion: 6.8.0-45-generic, kubeletVersion: v1.30.5+rke2r1,
    machineID: ec2a5f0c9d1b4e7a8c3f6b2d0%[1]d, operatingSystem: linux, osImage: Ubuntu 24.04.1 LTS}}}`,
		n, resources, conditions("False", "MemoryPressure", "DiskPressure", "PIDPressure")+conditions("True", "Ready"), images.String())}
	for i := range 2 {
		items = append(items, fmt.Sprintf(`{apiVersion: v1, kind: Pod,
metadata: {namespace: shop, name: web-%[1]d-%[2]d, creationTimestamp: "2026-01-02T03:04:05Z", labels: {app: web, pod-template-hash: 7d9f8b6c5d}},
spec: {nodeName: node-%[1]d, restartPolicy: Always, dnsPolicy: ClusterFirst, securityContext: {}, serviceAccountName: default,
  containers: [{name: web, image: "example.com/shop/app-1:v1.2.3", command: [sh, -c, "exec web --port ${PORT}"], env: [{name: PORT, value: "8080"}],
    ports: [{containerPort: 8080, protocol: TCP}], resources: {requests: {cpu: 100m, memory: 128Mi}}}],
  tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300},
    {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]},
status: {phase: Running, podIP: 10.42.0.7, qosClass: Burstable, conditions: [%[3]s]}}`, n, i, conditions("True", "Initialized", "Ready", "PodScheduled")))
	}
	return items
}

// managementItems is a Rancher cluster of three servers, with 4 KiB in each plan secret.
func managementItems(n int) []string {
	items := []string{
		fmt.Sprintf(`{apiVersion: provisioning.cattle.io/v1, kind: Cluster, metadata: {namespace: fleet-default, name: c%d},
spec: {kubernetesVersion: v1.30.5+rke2r1, rkeConfig: {}}}`, n),
		fmt.Sprintf(`{apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, metadata: {namespace: fleet-default, name: c%d},
status: {conditions: [%s]}}`, n, conditions("True", "Ready", "Provisioned", "Reconciled")),
	}
	plan := "e30g" + strings.Repeat("ICAg", 512) // {} and spaces
	for i := range 3 {
		items = append(items, fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine,
metadata: {namespace: fleet-default, name: c%[1]d-%[2]d, labels: {cluster.x-k8s.io/cluster-name: c%[1]d, rke.cattle.io/machine-id: id-%[1]d-%[2]d}},
spec: {bootstrap: {configRef: {kind: RKEBootstrap, name: c%[1]d-%[2]d}}, infrastructureRef: {kind: CustomMachine, name: c%[1]d-%[2]d}},
status: {nodeRef: {name: node-%[2]d}, conditions: [%[3]s]}}`, n, i, conditions("True", "Ready", "BootstrapReady", "InfrastructureReady", "NodeHealthy", "PlanApplied")),
			fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: rke.cattle.io/machine-plan, metadata: {namespace: fleet-default, name: c%[1]d-%[2]d-machine-plan,
  labels: {rke.cattle.io/etcd-role: "true", rke.cattle.io/control-plane-role: "true", rke.cattle.io/worker-role: "true",
    rke.cattle.io/init-node: "%[3]t", rke.cattle.io/machine-id: id-%[1]d-%[2]d},
  annotations: {rke.cattle.io/join-url: "https://10.0.0.%[2]d:9345", rke.cattle.io/joined-to: %[4]q}},
data: {plan: %[5]s, appliedPlan: %[5]s, probe-statuses: eyJrdWJlbGV0Ijp7ImhlYWx0aHkiOnRydWV9fQ==}}`, n, i, i == 0, []string{"", "https://10.0.0.0:9345"}[min(i, 1)], plan))
	}
	return items
}
