package initnode_test

import (
	"testing"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestANameFromADumpStaysTextInACommand(t *testing.T) {
	c := build(mixed)
	c.pin("a")
	c.Name, c.Paused = "a$(b)'c", true
	plan, err := diagnose(c.Snapshot, initnode.DiagnoseOptions{})
	testkit.NoError(t, err)
	testkit.Contains(t, plan.String(), `: initnode repair --cluster 'ns/a$(b)'\''c'`+"\n",
		`: kubectl -n ns label clusters.provisioning.cattle.io 'a$(b)'\''c' rke.cattle.io/init-node-machine-id-`+"\n",
		`: kubectl -n ns patch clusters.cluster.x-k8s.io 'a$(b)'\''c' --type merge -p '{"spec":{"paused":false}}'`+"\n")
}
