package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/cli"
)

// eksSource is the EKS cluster that the flags name.
type eksSource struct {
	app          *cli.App
	common       *commonFlags
	name, region string
	options      capa.ImportOptions
}

func newEKSSource(app *cli.App, cmd *cobra.Command, common *commonFlags) *eksSource {
	s := &eksSource{app: app, common: common}
	cmd.Flags().StringVar(&s.name, "name", "", "name of the EKS cluster")
	cmd.Flags().StringVar(&s.region, "region", "", "AWS region (default: the AWS SDK's own setting)")
	return s
}

func (s *eksSource) chosen() bool { return s.name != "" }

func (s *eksSource) importFlags(cmd *cobra.Command) {
	flags, controller := cmd.Flags(), &s.options.Controller
	flags.StringVar(&controller.Version, "capa-version", "", "release of CAPA, from v2.0.2 on (default: the newest known)")
	flags.StringVar(&controller.Principal, "capa-principal", "", "`ARN` that CAPA runs as, to check its access to the cluster")
	flags.BoolVar(&controller.EnableIAM, "capa-enable-iam", false, "CAPA's feature gate EKSEnableIAM is on")
	flags.BoolVar(&controller.NoNetworkTags, "capa-no-network-tags", false, "CAPA's feature gate TagUnmanagedNetworkResources is off")
	flags.StringVar(&s.options.RoleIdentity, "capa-role-identity", "", "`NAME` of the AWSClusterRoleIdentity that CAPA is to use")
	flags.StringArrayVar(&s.options.Migrate, "leave-node-group", nil, "keep the node group `NAME` out of the manifests (repeatable)")
}

func (s *eksSource) importOptions() capa.ImportOptions {
	o := s.options
	o.Name, o.Namespace, o.CAPIVersion, o.Allow = s.common.clusterName, s.common.namespace, s.common.capiVersion, s.app.Allow
	return o
}

func (s *eksSource) cloud(ctx context.Context) (awscloud.Cloud, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(s.region), config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			o.TokenProvider = askForMFACode
		}
	}))
	if _, needsMFA := errors.AsType[config.AssumeRoleTokenProviderNotSetError](err); needsMFA {
		return awscloud.Cloud{}, errors.New("the AWS profile has mfa_serial, and there is no terminal on which to ask for the code; " +
			`export its credentials first: eval "$(aws configure export-credentials --format env)"`)
	}
	if err != nil {
		return awscloud.Cloud{}, fmt.Errorf("AWS settings: %w", err)
	}
	if settings.Region == "" {
		return awscloud.Cloud{}, errors.New("no AWS region is configured: give --region or set AWS_REGION")
	}
	return awscloud.Cloud{Config: settings, Progress: cli.Progress}, nil
}

// askForMFACode prompts on standard error, where the SDK's own prompt would spoil -o json.
func askForMFACode() (code string, err error) {
	fmt.Fprint(os.Stderr, "MFA code for AWS: ")
	_, err = fmt.Scanln(&code)
	return code, err
}

// connect gives the cloud the cluster's Kubernetes API, if that is at hand.
func (s *eksSource) connect(ctx context.Context, cloud *awscloud.Cloud) (err error) {
	if s.common.workload.Given() || s.isCurrentContext(ctx, cloud.Config) {
		cloud.Client, err = s.common.workload.Client()
	}
	return err
}

// isCurrentContext guards against a context that nobody chose for this run: it is
// as likely to be the management cluster's.
func (s *eksSource) isCurrentContext(ctx context.Context, settings aws.Config) bool {
	kube, err := s.common.workload.Config()
	if err != nil {
		return false
	}
	out, err := eks.NewFromConfig(settings).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &s.name})
	if err != nil || out.Cluster == nil {
		return false // discovery reports it
	}
	if strings.EqualFold(strings.TrimSuffix(kube.Host, "/"), strings.TrimSuffix(aws.ToString(out.Cluster.Endpoint), "/")) {
		return true
	}
	cli.Notef("The current context is not used, since its server is not the endpoint of %s. Name one with --context.", s.name)
	return false
}

func (s *eksSource) planImport(ctx context.Context) (capiimport.Import, capiimport.Predictor, error) {
	cloud, err := s.cloud(ctx)
	if err == nil {
		err = s.connect(ctx, &cloud)
	}
	if err != nil {
		return capiimport.Import{}, nil, err
	}
	snapshot, err := cloud.Observe(ctx, s.name)
	if err != nil {
		return capiimport.Import{}, nil, err
	}
	plan, err := capa.PlanImport(snapshot, s.importOptions())
	return plan.Import, cloud.Predictor(plan), err
}

func (s *eksSource) pools(ctx context.Context) (migrator.Pools, error) {
	cloud, err := s.cloud(ctx)
	return cloud.Pools(s.name), err
}
