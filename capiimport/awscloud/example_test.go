package awscloud_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
)

func prepare(ctx context.Context, config aws.Config) (manifests string, err error) {
	cloud := awscloud.Cloud{Config: config}
	snapshot, err := cloud.Observe(ctx, "prod")
	if err != nil {
		return "", err
	}
	plan, err := capa.PlanImport(snapshot, capa.ImportOptions{Namespace: "fleet"})
	if err != nil {
		return "", err
	}
	return plan.Manifests(), cloud.Apply(ctx, plan) // sets the tags, unless the plan is blocked
}

func Example() {
	ctx := context.Background()
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		log.Fatal(err)
	}
	manifests, err := prepare(ctx, settings)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(manifests)
}
