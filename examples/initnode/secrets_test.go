package main

import (
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		t.Runs(map[string]daytwo.File{"dump.yaml": t.InitNodes()}, "dump.yaml",
			"initnode status -f dump.yaml --save saved.json",
			"initnode move -f dump.yaml --all --save-plan move.json",
			"initnode repair -f saved.json --save-plan repair.json",
			"initnode predict -f dump.yaml --if-deleted custom-1")
	})
}

func keepsSecretsWhenLive(t *testing.T, server *kubetest.Server, user kubetest.User) {
	planted.Check(t, 1, func(t *planted.Trial) {
		r := initnodetest.Create(t, server.Client, initnodetest.Small("planted", "c"))
		t.Annotate(server.Client, "planted", "v1 Secret", "cluster.x-k8s.io/v1beta1 Machine", "provisioning.cattle.io/v1 Cluster", "rke.cattle.io/v1 RKEControlPlane")
		settling, err := clientcmd.BuildConfigFromFlags("", proxy(t.T, user, func(string) { r.Settle(t) }))
		testkit.NoError(t, err)
		live, refusing := t.Kubeconfig(settling)+" initnode ", "!"+t.Kubeconfig(settling, "/")+" initnode "
		t.Runs(nil, "",
			live+"status --cluster planted/c --save saved.json",
			refusing+"move --cluster planted/c --save-plan move.json --apply",
			live+"move --cluster planted/c --plan move.json --apply --poll-interval 10ms",
			live+"repair --cluster planted/c --apply",
			live+"retire --cluster planted/c --save-plan retire.json",
			refusing+"retire --cluster planted/c --plan retire.json --allow DeletesMachines --allow FewMembers --apply",
			live+"retire --cluster planted/c --plan retire.json --allow DeletesMachines --allow FewMembers --apply --poll-interval 10ms")
	})
}
