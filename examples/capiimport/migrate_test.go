package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func TestAKilledMigrationResumesFromItsSavedPlan(t *testing.T) {
	t.Parallel()
	server, aws := kubetest.Start(t, kubetest.Options{}), awstest.Fake(t, sample.Cluster("prod"))
	for name, id := range map[string]string{"new": "", "old-a": "aws:///us-east-2a/i-batch-0", "old-b": "aws:///us-east-2b/i-batch-1"} {
		testkit.NoError(t, server.Client.Create(t.Context(), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: id},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}))
	}
	var (
		running      = make(chan *os.Process, 1)
		terminations atomic.Int32
		home         = t.TempDir()
		file         = filepath.Join(home, "plan.json")
	)
	aws.Refuse = func(call awstest.Call) string {
		if call.Action == "autoscaling:TerminateInstanceInAutoScalingGroup" && terminations.Add(1) == 1 {
			_ = (<-running).Kill() // and the write lands
		}
		return ""
	}
	migrate := func(want int, args ...string) string {
		t.Helper()
		var output strings.Builder
		cmd := exec.CommandContext(t.Context(), "capiimport",
			append(strings.Fields("migrate --name prod --pool batch --scan-wait 1ms --poll-interval 10ms"), args...)...)
		cmd.Env = append(aws.Env(), "AWS_REGION="+sample.Region, "KUBECONFIG="+server.Kubeconfig, "HOME="+home)
		cmd.Stdout, cmd.Stderr = &output, &output
		testkit.NoError(t, cmd.Start())
		if want < 0 {
			running <- cmd.Process
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != want {
			t.Fatalf("%v: %v, want the status %d\n%s", args, err, want, &output)
		}
		return output.String()
	}

	testkit.Contains(t, migrate(0, "--save-plan", file), "Scope: the Nodes of batch", "Checked: ")
	for flag, says := range map[string]string{
		"--until=drain": "--until", "--abort": "--abort", "--pool=other": "--pool", "--to=!gpu": "--to", "--allow=LocalData": "--allow", "--region=us-west-1": "us-west-1",
	} {
		testkit.Contains(t, migrate(1, "--plan", file, "--apply", flag), "the plan has changed: ", says)
	}
	testkit.Equal(t, len(awstest.Writes(aws.Calls())), 0)

	migrate(-1, "--plan", file, "--apply")
	migrate(0, "--plan", file, "--apply")
	var nodes corev1.NodeList
	testkit.NoError(t, server.Client.List(t.Context(), &nodes))
	testkit.Equal(t, len(nodes.Items), 1)
	aws.Edit(func(s *capa.Snapshot) { testkit.Equal(t, s.AutoScalingGroups[0].Size, capa.Size{}) })

	aws.Calls()
	migrate(0, "--plan", file, "--apply")
	testkit.Equal(t, len(awstest.Writes(aws.Calls())), 0)
}
