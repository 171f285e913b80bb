package adopter_test

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
)

var (
	managementClient client.Client
	// These come from capa.PlanImport and awscloud.Cloud.Predictor, or from their Azure twins.
	eksImport capiimport.Import
	predictor capiimport.Predictor
)

func ExampleAdopter() {
	ctx := context.Background()
	a := adopter.Adopter{Client: managementClient, Predict: predictor}

	snapshot, err := a.Observe(ctx, "team")
	check(err)
	adoption, err := capiimport.PlanAdoption(snapshot, eksImport, capiimport.AdoptionOptions{})
	check(err)
	check(a.Apply(ctx, adoption))
}

// The way back, which leaves the cloud as it is.
func ExampleAdopter_ApplyRelease() {
	ctx := context.Background()
	a := adopter.Adopter{Client: managementClient}

	snapshot, err := a.Observe(ctx, "team")
	check(err)
	release, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: "prod"})
	check(err)
	check(a.ApplyRelease(ctx, release))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
