package azurecloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capz"
)

// Observe reads a cluster by its ARM ID, with its pools, virtual networks and
// resource groups. A network or group that Azure does not show us is left out,
// with the reason in the snapshot's Errors.
func (c Cloud) Observe(ctx context.Context, id string) (capz.Snapshot, error) {
	cluster, err := c.parse(id)
	if err != nil {
		return capz.Snapshot{}, err
	}
	files, err := c.readCluster(ctx, cluster)
	if err != nil {
		return capz.Snapshot{}, err
	}
	snapshot, err := capz.DecodeSnapshot(files...)
	if err != nil {
		return capz.Snapshot{}, err
	}
	failures := map[string]string{}
	for _, resource := range surroundings(cluster, snapshot.Pools) {
		file, err := c.readSurrounding(ctx, resource)
		switch status := statusOf(err); {
		case status == http.StatusForbidden || status == http.StatusUnauthorized || status == http.StatusNotFound:
			failures[strings.ToLower(resource.String())] = brief(err)
		case err != nil:
			return capz.Snapshot{}, err
		default:
			files = append(files, file)
		}
	}
	if snapshot, err = capz.DecodeSnapshot(files...); err == nil && len(failures) > 0 {
		snapshot.Errors = failures
	}
	return snapshot, err
}

// brief words a refusal in one line, where the SDK prints the whole reply.
func brief(err error) string {
	refusal, _ := errors.AsType[*azcore.ResponseError](err)
	var body struct{ Error struct{ Message string } }
	_ = runtime.UnmarshalAsJSON(refusal.RawResponse, &body) // a gateway's reply has no message
	return strings.TrimRight(fmt.Sprintf("HTTP %d %s: %s", refusal.StatusCode, refusal.ErrorCode, body.Error.Message), ": ")
}

// readCluster returns the cluster's JSON and then each page of its pools.
func (c Cloud) readCluster(ctx context.Context, id *arm.ResourceID) ([]daytwo.File, error) {
	factory, err := armcontainerservice.NewClientFactory(id.SubscriptionID, c.Credential, c.options(aksAPIVersion))
	if err != nil {
		return nil, err
	}
	files := make([]daytwo.File, 1)
	for pager := factory.NewAgentPoolsClient().NewListPager(id.ResourceGroupName, id.Name, nil); pager.More(); {
		page, err := capture(ctx, id.String()+"/agentPools", pager.NextPage)
		if err == nil { // the decoder refuses a page that points to more, but we read them all
			page.Data, err = jsonpatch.MergePatch(page.Data, []byte(`{"nextLink":null}`))
		}
		if err != nil {
			return nil, err
		}
		files = append(files, page)
	}
	// The cluster is read last, or its copy would bring back a pool deleted in between.
	files[0], err = capture(ctx, id.String(), func(ctx context.Context) (any, error) {
		return factory.NewManagedClustersClient().Get(ctx, id.ResourceGroupName, id.Name, nil)
	})
	return files, err
}

func (c Cloud) readSurrounding(ctx context.Context, id *arm.ResourceID) (daytwo.File, error) {
	groups, err := armresources.NewResourceGroupsClient(id.SubscriptionID, c.Credential, c.options(""))
	resources, otherErr := armresources.NewClient(id.SubscriptionID, c.Credential, c.options(""))
	if err := errors.Join(err, otherErr); err != nil {
		return daytwo.File{}, err
	}
	return capture(ctx, id.String(), func(ctx context.Context) (any, error) {
		if strings.EqualFold(id.ResourceType.String(), arm.ResourceGroupResourceType.String()) {
			return groups.Get(ctx, id.Name, nil)
		}
		return resources.GetByID(ctx, strings.TrimPrefix(id.String(), "/"), networkAPIVersion, nil)
	})
}

// surroundings lists the cluster's group, and each network with its group.
func surroundings(cluster *arm.ResourceID, pools []capz.Resource) []*arm.ResourceID {
	all := []*arm.ResourceID{cluster.Parent}
	for _, pool := range pools {
		id, _ := pool.Body["vnetSubnetID"].(string)
		if subnet, err := arm.ParseResourceID(id); err == nil && strings.EqualFold(subnet.ResourceType.Type, "virtualNetworks/subnets") {
			all = append(all, subnet.Parent, subnet.Parent.Parent)
		}
	}
	order := func(a, b *arm.ResourceID) int {
		return strings.Compare(strings.ToLower(a.String()), strings.ToLower(b.String()))
	}
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b *arm.ResourceID) bool { return order(a, b) == 0 })
}

// capture makes a call of the SDK and returns the reply as it came.
func capture[T any](ctx context.Context, name string, call func(context.Context) (T, error)) (daytwo.File, error) {
	var reply *http.Response
	if _, err := call(policy.WithCaptureResponse(ctx, &reply)); err != nil {
		return daytwo.File{}, fmt.Errorf("reading %s: %w", name, withStatus(err))
	}
	data, err := runtime.Payload(reply)
	return daytwo.File{Name: name, Data: data}, err
}
