package capz_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
)

func savedCluster() capz.Snapshot {
	file, err := daytwo.ReadFile("testdata/shop.json")
	if err != nil {
		log.Fatal(err)
	}
	snapshot, err := capz.DecodeSnapshot(file)
	if err != nil {
		log.Fatal(err)
	}
	return snapshot
}

func ExamplePlanImport() {
	plan, err := capz.PlanImport(savedCluster(), capz.ImportOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, stage := range plan.Stages {
		fmt.Printf("%s: %s\n", stage.Name, stage.Description)
	}
	// Output:
	// observe: ASO reads the cluster and its pools, and writes nothing
	// manage: ASO manages the cluster and its pools, but never the resource group
}

func ExamplePredict() {
	snapshot := savedCluster()
	plan, err := capz.PlanImport(snapshot, capz.ImportOptions{})
	if err != nil {
		log.Fatal(err)
	}
	edited := strings.Replace(plan.Stages[1].Manifests, "networkPlugin: kubenet", "networkPlugin: azure", 1)

	manifests := []daytwo.File{{Name: "cluster.yaml", Data: []byte(edited)}}
	prediction, err := capz.Predict(snapshot, manifests, capz.PredictOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range prediction.Changes {
		fmt.Println(change.Effect, change.Description)
	}
	// Output:
	// rejected networkProfile.networkPlugin would go from "kubenet" to "azure". AKS refuses that change.
}

func ExamplePlanPools() {
	plan, err := capz.PlanPools(savedCluster(), capz.PoolsOptions{Replace: []capiimport.Replacement{{Old: "work"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Steps[0].Object, plan.Steps[0].Description)
	// Output:
	// Pool/work2 5 User nodes of Standard_D4ds_v5, in place of work
}
