package main

import (
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/azurecloud"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/cli"
)

// connectAzure signs in as the Azure SDK does: from the environment, a managed
// identity or az login. Tests replace it.
var connectAzure = func() (azurecloud.Cloud, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	return azurecloud.Cloud{Credential: credential, Progress: cli.Progress}, err
}

type aksSource struct {
	app     *cli.App
	common  *commonFlags
	id      string
	options capz.ImportOptions
}

func newAKSSource(app *cli.App, cmd *cobra.Command, common *commonFlags) *aksSource {
	s := &aksSource{app: app, common: common}
	cmd.Flags().StringVar(&s.id, "id", "", "Azure resource ID of the AKS cluster, as az aks show --query id prints it")
	return s
}

func (s *aksSource) chosen() bool { return s.id != "" }

func (s *aksSource) importFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&s.options.API), "api", "aso", "CAPZ's API for AKS: aso (AzureASOManagedControlPlane) or legacy (AzureManagedControlPlane)")
	flags.StringVar(&s.options.Credentials, "azure-credentials", "",
		"name of Azure Service Operator's Secret (default aso-credential) or of the legacy AzureClusterIdentity (default cluster-identity)")
	flags.StringArrayVar(&s.options.Migrate, "leave-pool", nil, "keep the AKS pool `NAME` out of the manifests, such as one that you will migrate (repeatable)")
}

func (s *aksSource) importOptions() capz.ImportOptions {
	options := s.options
	options.Name, options.Namespace, options.CAPIVersion = s.common.clusterName, s.common.namespace, s.common.capiVersion
	options.Allow = s.app.Allow
	return options
}

func (s *aksSource) observe(ctx context.Context) (azurecloud.Cloud, capz.Snapshot, error) {
	if !s.chosen() {
		return azurecloud.Cloud{}, capz.Snapshot{}, errors.New("name the cluster with --id, or give its JSON with -f")
	}
	cloud, err := connectAzure()
	if err != nil {
		return cloud, capz.Snapshot{}, err
	}
	snapshot, err := cloud.Observe(ctx, s.id)
	return cloud, snapshot, err
}

func (s *aksSource) planImport(ctx context.Context) (capiimport.Import, capiimport.Predictor, error) {
	cloud, snapshot, err := s.observe(ctx)
	if err != nil {
		return capiimport.Import{}, nil, err
	}
	plan, err := capz.PlanImport(snapshot, s.importOptions())
	return plan.Import, cloud.Predictor(plan), err
}

func (s *aksSource) pools(context.Context) (migrator.Pools, error) {
	cloud, err := connectAzure()
	return cloud.Pools(s.id), err
}
