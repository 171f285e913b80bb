package main

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		t.Runs(map[string]daytwo.File{"dump.yaml": t.Nodes(), "rules.json": t.NodeRules()}, "dump.yaml",
			"nodeprops sync -f dump.yaml --rules rules.json --save-plan plan.json")
	})
}

func keepsSecretsWhenLive(t *testing.T, server *kubetest.Server) {
	planted.Check(t, 2, func(t *planted.Trial) {
		node := kubetest.Objects(t, daytwo.File{Name: "node", Data: []byte("{apiVersion: v1, kind: Node, metadata: {name: planted}}")})[0]
		testkit.NoError(t, server.Client.Create(t.Context(), node))
		t.Annotate(server.Client, "", "v1 Node")
		t.Runs(map[string]daytwo.File{"rules.json": t.NodeRules()}, "",
			"!"+t.Kubeconfig(server.Config, "/nodes")+" nodeprops sync --rules rules.json --save-plan plan.json --apply",
			t.Kubeconfig(server.Config)+" nodeprops sync --rules rules.json --plan plan.json --apply")
		testkit.NoError(t, server.Client.Delete(t.Context(), node))
	})
}
