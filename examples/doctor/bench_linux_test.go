package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// BenchmarkDoctor runs the program on 100 workload clusters (20 with -short) of 20 Nodes, with 50 ms
// added to each request. Five never answer, and get 5 s each. The baseline reads one cluster at a time.
// One API server stands for them all, behind an address for each, so that no connection is shared.
func BenchmarkDoctor(b *testing.B) {
	const nodes, dead = 20, 5
	clusters := 100
	if testing.Short() {
		clusters = 20
	}
	workload := kubetest.Start(b, kubetest.Options{Flags: noTaints})
	management := kubetest.Start(b, kubetest.Options{Flags: noTaints, CRDs: initnodetest.CRDs()})
	addHealthyNodes(b, workload.Client)
	create(b, management.Client, `{apiVersion: v1, kind: Node, metadata: {name: manager-1, annotations: {k3s.io/node-args: '["server"]'}},
  status: {nodeInfo: {kubeletVersion: v1.30.5+k3s1}}}`)
	for i := 1; i < nodes; i++ {
		create(b, workload.Client, fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: agent-%d, annotations: {rke2.io/node-args: '["agent"]'}},
  spec: {providerID: "rke2://agent-%[1]d"}, status: {nodeInfo: {kubeletVersion: v1.30.5+rke2r1}}}`, i))
	}
	never := map[string]bool{}
	slow := wire{delay: 50 * time.Millisecond}
	for i := range clusters {
		name, server := fmt.Sprintf("c%03d", i), serve(b, slow.to(b, workload.User))
		if (i+1)%(clusters/dead) == 0 { // the last one too, which is the worst place for it
			server, never["fleet-default/"+name] = silent(b), true
		}
		initnodetest.Create(b, management.Client, initnodetest.Small("fleet-default", name))
		storeKubeconfig(b, management.Client, "fleet-default", name, kubeconfig(b, server, clientcmdapi.AuthInfo{Token: name}))
	}
	managed := kubeconfigFile(b, serve(b, slow.to(b, management.User)))

	late := 0
	doctor := func(args ...string) (seconds, peakMiB float64) {
		cmd := exec.CommandContext(b.Context(), "doctor", append(args, "--kubeconfig", managed, "--cluster-timeout", "5s", "-o", "json")...)
		start := time.Now()
		out, _ := cmd.Output() // it exits 1
		seconds = time.Since(start).Seconds()
		var report checkup.Report
		testkit.NoError(b, json.Unmarshal(out, &report))
		testkit.Equal(b, len(report.Clusters), clusters+1)
		for _, c := range report.Clusters {
			switch why := failures(report, c.Name); {
			case (c.Result == checkup.Unchecked) == never[c.Name]:
			case strings.Contains(why, context.DeadlineExceeded.Error()): // a busy machine can need more than 5 s
				late++
			default:
				b.Fatalf("%s is %s\n%s", c.Name, c.Result, why)
			}
		}
		return seconds, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	}
	var ours, peak float64
	for b.Loop() {
		ours, peak = doctor()
	}
	b.ReportMetric(float64(slow.reads.Load())/float64(b.N), "requests")
	sequence, _ := doctor("--concurrency", "1")
	testkit.Equal(b, slow.writes.Load(), 0)
	b.ReportMetric(float64(late), "timed-out") // unless this is 0, the times are too low
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(sequence, "sequence-s")
	b.ReportMetric(ours/sequence, "of-sequence")
}
