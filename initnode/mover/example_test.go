package mover_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
)

// The kubeconfig is that of Rancher's management cluster.
func ExampleMover_Apply() {
	ctx := context.Background()
	c, err := client.New(config.GetConfigOrDie(), client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m := mover.Mover{Client: c, Progress: func(e daytwo.Event) { fmt.Println(e) }}

	cluster, err := m.Observe(ctx, types.NamespacedName{Namespace: "fleet-default", Name: "prod"})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := initnode.PlanMove(cluster, initnode.MoveOptions{To: initnode.Preference{Pool: "ec2"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := m.Apply(ctx, plan); err != nil {
		log.Fatal(err)
	}
}
