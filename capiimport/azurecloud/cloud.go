package azurecloud

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/input"
)

const (
	// aksAPIVersion is newer than the SDK's and ASO's, since AKS hides a setting from
	// older versions: LocalDNS came with 2025-09-01, and autoscale profiles with this one.
	aksAPIVersion     = "2026-05-01"
	networkAPIVersion = "2025-03-01"
)

// Cloud is a way in to Azure Resource Manager.
type Cloud struct {
	// Credential is required.
	Credential azcore.TokenCredential
	// Options chooses the Azure cloud, the transport and the SDK's retries. The
	// API version is this package's own.
	Options  arm.ClientOptions
	Progress daytwo.Progress
	// PollInterval is the least time between two looks at an operation, and is
	// 10 seconds by default. A longer Retry-After is honoured.
	PollInterval time.Duration
}

// Format keeps the credential out of logs.
func (Cloud) Format(out fmt.State, _ rune) { fmt.Fprint(out, "Azure Resource Manager") }

func (c Cloud) interval() time.Duration { return cmp.Or(c.PollInterval, 10*time.Second) }

func (c Cloud) options(apiVersion string) *arm.ClientOptions {
	options := c.Options
	options.APIVersion = apiVersion
	options.DisableRPRegistration = true // or else a read could register a provider
	return &options
}

func (c Cloud) parse(id string) (*arm.ResourceID, error) {
	parsed, err := arm.ParseResourceID(id)
	if err != nil || parsed.ResourceGroupName == "" ||
		!strings.EqualFold(parsed.ResourceType.String(), "Microsoft.ContainerService/managedClusters") {
		return nil, input.Errorf("%q is not the ID of an AKS cluster, which looks like "+
			"/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.ContainerService/managedClusters/NAME", id)
	}
	if c.Credential == nil {
		return nil, input.Errorf("no Azure credential is set")
	}
	return parsed, nil
}

// Predictor returns the function with which an adoption predicts and verifies.
// It lets an operation that is under way end first.
func (c Cloud) Predictor(plan capz.ImportPlan) capiimport.Predictor {
	step := daytwo.Step{Action: capiimport.ActionWait, Object: clusterObject(capz.Resource{ID: plan.ID})}
	return func(ctx context.Context, manifests daytwo.File) (capiimport.Prediction, error) {
		var snapshot capz.Snapshot
		err := c.converge(ctx, step, func(ctx context.Context) (_ write, err error) {
			if snapshot, err = c.Observe(ctx, plan.ID); err != nil {
				return nil, err
			}
			return nil, idle(append(snapshot.Pools, snapshot.Cluster)...)
		})
		if err != nil {
			return capiimport.Prediction{}, err
		}
		return capz.Predict(snapshot, []daytwo.File{manifests}, capz.PredictOptions{Allow: plan.Options.Allow})
	}
}

func clusterObject(cluster capz.Resource) string {
	return daytwo.ObjectName("ManagedCluster", "", cluster.Name())
}
