package initnode_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

// withoutSecrets leaves what a cluster's owner can read.
func withoutSecrets(c *cluster) {
	for i, m := range c.Machines {
		labels := map[string]string{"rke.cattle.io/machine-id": m.ID}
		for role, has := range map[string]bool{"etcd": m.Secret.Etcd, "control-plane": m.Secret.ControlPlane, "worker": m.Secret.Worker} {
			if has {
				labels["rke.cattle.io/"+role+"-role"] = "true"
			}
		}
		c.Machines[i] = initnode.Machine{Name: m.Name, Labels: labels}
	}
}

func TestTurnover(t *testing.T) {
	type turnover = initnode.Turnover
	list, known := strings.Fields, func(*cluster) {}
	for name, test := range map[string]struct {
		machines, going string
		edit            func(*cluster)
		want            turnover
	}{
		"a pool of servers is replaced": {"p:ec q:ec r:ec v:w w:w", "p q r", withoutSecrets, turnover{
			Elections: 3, Certain: true, Elected: list("p q"), Servers: list(""), Workers: list("v w"), WorkerRestarts: 3,
		}},
		"a pool of workers is replaced": {"p:ec v:w w:w", "v w", withoutSecrets, turnover{}},
		"one server that may be the init node": {mixed, "q", withoutSecrets, turnover{
			Elections: 1, Elected: list("a"), Servers: list("a b p r"), Workers: list("w"), WorkerRestarts: 1,
		}},
		"one that is known not to be": {mixed, "q", known, turnover{}},
		"the next name goes too": {mixed, "a b", known, turnover{
			Elections: 2, Certain: true, Elected: list("b p"), Servers: list("p q r"), Workers: list("w"), WorkerRestarts: 2,
		}},
		"control plane machines alone": {"a:e p:c q:c w:w", "p q", withoutSecrets, turnover{Workers: list("w"), WorkerRestarts: 2}},
		"etcd machines alone": {"a:e p:c w:w", "a", withoutSecrets, turnover{
			Elections: 1, Certain: true, Servers: list("p"),
		}},
		"the pinned one": {"a:ecw b:ecw", "b", func(c *cluster) { c.pin("b"); withoutSecrets(c) }, turnover{Pinned: "b"}},
		"beside a pin":   {"a:ecw b:ecw", "a", func(c *cluster) { c.pin("b"); withoutSecrets(c) }, turnover{}},
	} {
		t.Run(name, func(t *testing.T) {
			c := build(test.machines)
			test.edit(c)
			testkit.Equal(t, testkit.JSON(t, initnode.PredictTurnover(c.Snapshot, list(test.going)...)), testkit.JSON(t, test.want))
		})
	}
}

func TestNoOrderOfDeletionExceedsTheTurnover(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		servers := strings.Fields("a b p q r")
		order := rapid.Permutation(servers).Draw(t, "order")[:rapid.IntRange(1, 4).Draw(t, "going")]
		c, blind, leader := build(mixed), build(mixed), rapid.SampledFrom(servers).Draw(t, "init node")
		c.lead(leader)
		withoutSecrets(blind)
		known, elections := initnode.PredictTurnover(c.Snapshot, order...), 0
		for _, name := range order {
			next, err := initnode.Predict(c.Snapshot, initnode.PredictOptions{Delete: []string{name}})
			testkit.NoError(t, err)
			if next.InitNode != leader {
				leader, elections = next.InitNode, elections+1
			}
			c.Machines = slices.DeleteFunc(c.Machines, func(m initnode.Machine) bool { return m.Name == name })
			c.lead(leader)
		}
		testkit.Equal(t, known.Certain, elections > 0)
		testkit.Between(t, known.Elections, elections, initnode.PredictTurnover(blind.Snapshot, order...).Elections)
	})
}
