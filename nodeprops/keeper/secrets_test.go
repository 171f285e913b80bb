package keeper_test

import (
	"fmt"
	"testing"

	eventsv1 "k8s.io/api/events/v1"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/planted"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

// Rules overwrite secrets on some Nodes, and two of them disagree about another.
func keepsSecretsOutOfEvents(t *testing.T, server *kubetest.Server) {
	planted.Check(t, 1, func(t *planted.Trial) {
		const nodes = 8
		rules := &nodeprops.Rules{}
		ask := func(node string, annotations map[string]string) {
			rules.Rules = append(rules.Rules, nodeprops.Rule{Name: fmt.Sprint("r", len(rules.Rules)), NodeNames: []string{node}, Annotations: annotations})
		}
		values := func() map[string]string {
			return map[string]string{"a.io/setting": t.Text(), "a.io/token": t.Secret(), "a.io/beside": planted.Ordinary}
		}
		for i := range nodes {
			node := nodetest.Bare(fmt.Sprint("planted-", i))
			node.Annotations = values()
			delete(node.Annotations, "a.io/beside")
			testkit.NoError(t, server.Client.Create(t.Context(), node))
			ask(node.Name, values())
		}
		testkit.NoError(t, server.Client.Create(t.Context(), nodetest.Bare("disputed")))
		ask("disputed", values())
		ask("disputed", values())
		startKeeper(t.T, server, keeper.Reconciler{Options: nodeprops.SyncOptions{Rules: rules}}, false)
		for i := range nodes {
			awaitEvent(t.T, server.Client, fmt.Sprint("Node/planted-", i, " Updated"))
		}
		awaitEvent(t.T, server.Client, "Node/disputed "+string(nodeprops.CodeContradiction))
		var events eventsv1.EventList
		testkit.NoError(t, server.Client.List(t.Context(), &events))
		t.Output.WriteString(testkit.JSON(t, events))
	})
}
