package azurecloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/capiimport/internal/tagging"
	"github.com/daytwo/daytwo/internal/apply"
)

// Apply adds what is left of the plan's tags, and no others, and waits until AKS has taken
// them in. It merges, so tags that others set meanwhile stay. Every error is a
// [*daytwo.ApplyError].
func (c Cloud) Apply(ctx context.Context, plan capz.ImportPlan) error {
	// One call sets them all.
	step := daytwo.Step{
		Action: capz.ActionTag, Object: clusterObject(capz.Resource{ID: plan.ID}),
		Description: fmt.Sprintf("add %d tags", len(plan.Tags)), Disruption: daytwo.NoDisruption,
	}
	ledger := apply.NewLedger(service, c.Progress, []daytwo.Step{step}[:min(len(plan.Tags), 1)])
	err := c.addTags(ctx, plan, step, ledger)
	var after apply.Aftermath
	if len(ledger.Begun(capz.ActionTag)) > 0 {
		after.Undo = "remove the plan's tags from the cluster"
	}
	return ledger.Close(err, after)
}

func (c Cloud) addTags(ctx context.Context, approved capz.ImportPlan, step daytwo.Step, ledger *apply.Ledger) error {
	if err := approved.Err(); err != nil {
		return err
	}
	id, err := c.parse(approved.ID)
	if err != nil {
		return err
	}
	client, err := armresources.NewTagsClient(id.SubscriptionID, c.Credential, c.options(""))
	if err != nil {
		return err
	}
	started := false
	err = c.converge(ctx, step, func(ctx context.Context) (write, error) {
		tags, err := c.missingTags(ctx, approved)
		if err != nil || len(tags) == 0 {
			return nil, err
		}
		return func(ctx context.Context) error {
			if !started {
				apply.Report(c.Progress, daytwo.Started, step, step.Description)
			}
			started = true
			// The SDK puts a slash of its own before the scope.
			poller, err := client.BeginUpdateAtScope(ctx, strings.TrimPrefix(approved.ID, "/"), armresources.TagsPatchResource{
				Operation: new(armresources.TagsPatchOperationMerge), Properties: &armresources.Tags{Tags: tags},
			}, nil)
			if err == nil {
				err = finish(ctx, c, step, poller)
			}
			ledger.Record(step, err)
			return err
		}, nil
	})
	if started && err == nil {
		apply.Report(c.Progress, daytwo.Done, step, "")
	} else if started {
		apply.Report(c.Progress, daytwo.Failed, step, "")
	}
	return err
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
	return tags, tagging.Check(approved.Import, fresh.Import, func(want capiimport.Tag) bool {
		return slices.ContainsFunc(fresh.Checklist, func(t capiimport.Tag) bool {
			return t.Satisfied() && strings.EqualFold(t.Key, want.Key) && t.Value == want.Value
		})
	})
}
