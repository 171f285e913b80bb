package capa_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
)

// savedCluster reads what EncodeSnapshot wrote. For a live cluster, awscloud has Observe.
func savedCluster() capa.Snapshot {
	file, err := daytwo.ReadFile("testdata/prod.json")
	if err != nil {
		log.Fatal(err)
	}
	snapshot, err := capa.DecodeSnapshot(file)
	if err != nil {
		log.Fatal(err)
	}
	return snapshot
}

func ExamplePlanImport() {
	snapshot := savedCluster()
	snapshot.Cluster.Tags["Name"] = "eksctl-prod-cluster/ControlPlane"

	plan, err := capa.PlanImport(snapshot, capa.ImportOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Err())
	fmt.Println(len(plan.Tags), "tags to set; adopt the node group:", plan.NodeGroups[0].Adopt)
	// Output:
	// the plan is blocked: TagOverwrite on EKSCluster/prod: The tag Name changes from "eksctl-prod-cluster/ControlPlane" to "prod".
	// 19 tags to set; adopt the node group: true
}

func ExamplePredict() {
	snapshot := savedCluster()
	plan, err := capa.PlanImport(snapshot, capa.ImportOptions{})
	if err != nil {
		log.Fatal(err)
	}
	edited := strings.NewReplacer("name: coredns", "name: dns", "audit: true", "audit: false").Replace(plan.Manifests())

	files := []daytwo.File{{Name: "prod.yaml", Data: []byte(edited)}}
	prediction, err := capa.Predict(snapshot.WithTags(plan.Tags), files, capa.PredictOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range prediction.Changes {
		fmt.Println(change.Effect, change.Object+":", change.Description)
	}
	// Output:
	// mutate EKSCluster/prod: CAPA switches control plane logs: audit off.
	// create Addon/dns: CAPA installs the addon at v1.12.1-eksbuild.2.
	// delete Addon/coredns: The addon is not in spec.addons, so CAPA deletes it with its pods.
}

func ExamplePlanPools() {
	plan, err := capa.PlanPools(savedCluster(), capa.PoolsOptions{Replace: []capiimport.Replacement{{Old: "web"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Steps[0].Object, plan.Steps[0].Description)
	// Output:
	// NodeGroup/web-capi 2 nodes (1 to 5) of m5.large on AL2023_x86_64_STANDARD, in place of web
}
