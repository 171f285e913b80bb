package azurecloud

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/progress"
)

// aksAPIVersion is the one that ASO v2.18.0 sends, and newer than the SDK's.
const aksAPIVersion = "2025-08-01"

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

// Apply adds the plan's tags and waits until AKS has taken them in. It merges,
// so tags that others set meanwhile stay.
func (c Cloud) Apply(ctx context.Context, plan capz.ImportPlan) error {
	if err := plan.Err(); err != nil || plan.Empty() {
		return err
	}
	id, err := c.parse(plan.ID)
	if err != nil {
		return err
	}
	client, err := armresources.NewTagsClient(id.SubscriptionID, c.Credential, c.options(""))
	if err != nil {
		return err
	}
	step := plan.Steps[0]
	step.Description = fmt.Sprintf("add %d tags", len(plan.Tags))
	return progress.Do(c.Progress, step, func() error {
		return c.converge(ctx, step, func(ctx context.Context) (write, error) {
			tags, err := c.missingTags(ctx, plan)
			if err != nil || len(tags) == 0 {
				return nil, err
			}
			return func(ctx context.Context) error {
				// The SDK puts a slash of its own before the scope.
				poller, err := client.BeginUpdateAtScope(ctx, strings.TrimPrefix(plan.ID, "/"), armresources.TagsPatchResource{
					Operation: new(armresources.TagsPatchOperationMerge), Properties: &armresources.Tags{Tags: tags},
				}, nil)
				if err != nil {
					return err
				}
				return finish(ctx, c, step, poller)
			}, nil
		})
	})
}

func (c Cloud) missingTags(ctx context.Context, approved capz.ImportPlan) (map[string]*string, error) {
	snapshot, err := c.Observe(ctx, approved.ID)
	if err != nil {
		return nil, err
	}
	if err := idle(append(snapshot.Pools, snapshot.Cluster)...); err != nil {
		return nil, err
	}
	fresh, err := capz.PlanImport(snapshot, approved.Options)
	if err != nil {
		return nil, err
	}
	tags := map[string]*string{}
	for _, tag := range fresh.Tags {
		tags[tag.Key] = &tag.Value
	}
	return tags, progress.Within(fresh.Plan, approved.Plan)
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
