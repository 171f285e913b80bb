package initnode_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
)

func prod() initnode.Snapshot {
	dump, err := daytwo.ReadFile("../examples/tour/samples/initnode.yaml")
	if err != nil {
		log.Fatal(err)
	}
	prod := types.NamespacedName{Namespace: "fleet-default", Name: "prod"}
	cluster, err := initnode.DecodeSnapshot(prod, dump)
	if err != nil {
		log.Fatal(err)
	}
	return cluster
}

func ExamplePlanMove() {
	plan, err := initnode.PlanMove(prod(), initnode.MoveOptions{
		To:             initnode.Preference{Kind: "Amazonec2Machine"},
		RancherVersion: "v2.12.3",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan)
	// Output:
	// STEP  ACTION   DISRUPTION  WHAT
	// 1     label    none        Secret/fleet-default/ec2-1-machine-plan: add the machine ID, so that a pin can select it
	// 2     pin      restart     Cluster/fleet-default/prod: pin the init node to ec2-1
	// 3     restart  restart     Machine/fleet-default/ec2-1: becomes the init node
	// 4     restart  restart     Machine/fleet-default/custom-1: joins the new init node
	// 5     restart  restart     Machine/fleet-default/custom-2: joins the new init node
	// 6     wait     none        Cluster/fleet-default/prod: until every server has restarted and is healthy
	// 7     unpin    none        Cluster/fleet-default/prod: remove the pin; nothing restarts
	// 8     unlabel  none        Secret/fleet-default/ec2-1-machine-plan: remove the machine ID that was added
	//
	// Checked: drains; etcd quorum; init node and pin; pause; probes; server health; snapshots, restores and rotations.
}

func ExamplePredict() {
	cluster := prod()
	prediction, err := initnode.Predict(cluster, initnode.PredictOptions{Delete: []string{"custom-1"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prediction.InitNode, prediction.Has(initnode.CodeQuorumLoss))
	// Output: custom-2 true
}

func ExampleRank() {
	candidates, err := initnode.Rank(prod(), initnode.Preference{Pool: "ec2"})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range candidates {
		fmt.Printf("%s: %s\n", c.Machine, c.Reason)
	}
	// Output:
	// ec2-1: preferred, healthy, managed by Rancher
	// custom-2: not preferred, healthy, not managed by Rancher
}
