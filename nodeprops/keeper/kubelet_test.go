package keeper_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

// lendsNoRights gives one keeper every forgery, each on a Node of its own, beside a Node of the first release.
func lendsNoRights(t *testing.T, server *kubetest.Server) {
	c, forgeries := server.Client, nodetest.Forgeries()
	honest := nodetest.Bare("honest")
	honest.Annotations[nodeprops.OwnershipAnnotation] = `{"version":1,"keys":{"taint boot:NoSchedule":{"source":"rule honest","once":true}}}`
	testkit.NoError(t, c.Create(t.Context(), honest))
	var mu sync.Mutex
	rules := []nodeprops.Rule{{Name: "honest", NodeNames: []string{"honest"}, Taints: []nodeprops.RuleTaint{{Key: "boot", Effect: "NoSchedule", Once: true}}}}
	changed := make(chan struct{}, 1)
	use := func(more ...nodeprops.Rule) {
		mu.Lock()
		for _, rule := range more {
			rules = append(slices.DeleteFunc(slices.Clone(rules), func(r nodeprops.Rule) bool { return r.Name == rule.Name }), rule)
		}
		mu.Unlock()
		changed <- struct{}{}
	}
	startKeeper(t, server, keeper.Reconciler{RulesChanged: changed, Rules: func(context.Context, client.ObjectKey) (*nodeprops.Rules, error) {
		mu.Lock()
		defer mu.Unlock()
		return &nodeprops.Rules{Rules: rules}, nil
	}}, false)
	awaitEvent(t, c, "Node/honest OwnershipUnproven")

	name := func(i int) string { return fmt.Sprint("w", i) }
	for i, f := range forgeries {
		f.Play(t, c, server.AddUser(t, "system:node:"+name(i), "system:nodes").Client, name(i), func(earlier []nodeprops.Rule) {
			use(earlier...)
			await(t, nodeprops.ProofLabel, func() string { return fmt.Sprint(getNode(t, c, name(i)).Labels) })
		})
		use(f.Rules(t, name(i))...)
	}
	// Two passes that each write this Node's label have seen all of the above.
	testkit.NoError(t, c.Create(t.Context(), nodetest.Bare("last")))
	for _, value := range []string{"1", "2"} {
		use(nodeprops.Rule{Name: "last", NodeNames: []string{"last"}, Labels: map[string]string{"pass": value}})
		await(t, "pass:"+value, func() string { return fmt.Sprint(getNode(t, c, "last").Labels) })
	}
	for i, f := range forgeries {
		t.Run(f.Name, func(t *testing.T) {
			testkit.Equal(t, nodetest.Protected(getNode(t, c, name(i))), f.Want)
			if f.Finding == nodeprops.CodeOwnershipUnproven { // the keeper knows that it came too late for the first release
				f.Finding = nodeprops.CodeOwnershipTampered
			}
			awaitEvent(t, c, "Node/"+name(i)+" "+string(f.Finding))
		})
	}
	testkit.Equal(t, nodetest.Protected(getNode(t, c, "honest")), "none")
}
