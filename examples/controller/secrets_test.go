package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/initnode/guard"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

// The program overwrites secrets on one Node, is refused another and an init node's move, and then gets broken rules.
func (d *deployed) keepsSecrets(t *testing.T) {
	planted.Check(t, 1, func(t *planted.Trial) {
		for _, name := range []string{"written", "refused"} {
			testkit.NoError(t, d.Client.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		}
		cluster := initnodetest.Small("planted", "c")
		cluster.Labels = map[string]string{guard.OptInLabel: "true"}
		initnodetest.Create(t, d.Client, cluster)
		t.Annotate(d.Client, "", "v1 Node")
		t.Annotate(d.Client, "planted", "v1 Secret", "cluster.x-k8s.io/v1beta1 Machine", "provisioning.cattle.io/v1 Cluster")
		rules, path := t.NodeRules().Data, filepath.Join(t.TempDir(), "rules.yaml")
		testkit.NoError(t, os.WriteFile(path, rules, 0o600))

		r := replica{log: filepath.Join(t.TempDir(), "log"), Cmd: exec.CommandContext(t.Context(), "controller", append(strings.Fields(
			"--own-nodes --move-init-nodes --to-kind Amazonec2Machine --leader-elect=false --health-probe-bind-address 0 --metrics-bind-address 0 --rules"), path)...)}
		log, err := os.Create(r.log)
		testkit.NoError(t, err)
		defer log.Close()
		r.Env, r.Stdout, r.Stderr = []string{t.Kubeconfig(d.Config, "/nodes/refused", "cattle.io", "/machines", "/secrets")}, log, log
		testkit.NoError(t, r.Start())
		t.Cleanup(func() { _ = r.Wait() }) // killed by the context
		var events eventsv1.EventList
		for _, want := range []string{"Node/written Normal", "Node/refused Warning", "Cluster/c Warning"} {
			await(t.T, want, func() (all string) {
				testkit.NoError(t, d.Client.List(t.Context(), &events))
				for _, e := range events.Items {
					all += fmt.Sprintf("%s/%s %s %s\n", e.Regarding.Kind, e.Regarding.Name, e.Type, e.Note)
				}
				return all + r.logged(t.T)
			})
		}
		testkit.NoError(t, os.WriteFile(path, append(rules[:bytes.LastIndex(rules, []byte(planted.Canary))+len(planted.Canary)], "\n\t: ]"...), 0o600))
		for _, want := range []string{"is refused", "last good ones stay in force"} {
			await(t.T, want, func() string { return r.logged(t.T) })
		}
		t.Output.WriteString(r.logged(t.T) + testkit.JSON(t, events))
	})
}
