package azurecloud_test

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	aksfake "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	resourcesfake "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3/fake"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/azurecloud"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
)

// sdkFakes holds a cluster behind the SDK's own fake servers, which check the
// paths, the parameters and the bodies of its clients' calls.
type sdkFakes struct {
	cluster aks.ManagedCluster
	pools   []*aks.AgentPool
	network armresources.GenericResource
	deletes int

	clusterServer, poolServer, networkServer, groupServer, tagServer policy.Transporter
}

func (f *sdkFakes) Do(r *http.Request) (*http.Response, error) {
	switch path := strings.ToLower(r.URL.Path); {
	case strings.Contains(path, "/tags/default"):
		return f.tagServer.Do(r)
	case strings.Contains(path, "/agentpools"):
		return f.poolServer.Do(r)
	case strings.Contains(path, "/managedclusters/"):
		return f.clusterServer.Do(r)
	case strings.Contains(path, "/virtualnetworks/"):
		return f.networkServer.Do(r)
	}
	return f.groupServer.Do(r)
}

func newSDKFakes(t *testing.T) *sdkFakes {
	f := &sdkFakes{}
	testkit.NoError(t, json.Unmarshal(testkit.File(t, "../capz/testdata/shop.json").Data, &f.cluster))
	testkit.NoError(t, json.Unmarshal(testkit.File(t, "../capz/testdata/network.json").Data, &[1]any{&f.network}))
	for _, profile := range f.cluster.Properties.AgentPoolProfiles {
		pool := &aks.AgentPool{ID: new(*f.cluster.ID + "/agentPools/" + *profile.Name)}
		testkit.NoError(t, json.Unmarshal([]byte(testkit.JSON(t, profile)), &pool.Properties))
		f.pools = append(f.pools, pool)
	}
	f.clusterServer = aksfake.NewManagedClustersServerTransport(&aksfake.ManagedClustersServer{
		Get: func(context.Context, string, string, *aks.ManagedClustersClientGetOptions) (
			r azfake.Responder[aks.ManagedClustersClientGetResponse], _ azfake.ErrorResponder,
		) {
			r.SetResponse(http.StatusOK, aks.ManagedClustersClientGetResponse{ManagedCluster: f.cluster}, nil)
			return
		},
	})
	f.poolServer = aksfake.NewAgentPoolsServerTransport(&aksfake.AgentPoolsServer{NewListPager: f.listPools, BeginDelete: f.deletePool})
	f.networkServer = resourcesfake.NewServerTransport(&resourcesfake.Server{
		GetByID: func(context.Context, string, string, *armresources.ClientGetByIDOptions) (
			r azfake.Responder[armresources.ClientGetByIDResponse], _ azfake.ErrorResponder,
		) {
			r.SetResponse(http.StatusOK, armresources.ClientGetByIDResponse{GenericResource: f.network}, nil)
			return
		},
	})
	f.groupServer = resourcesfake.NewResourceGroupsServerTransport(&resourcesfake.ResourceGroupsServer{
		Get: func(context.Context, string, *armresources.ResourceGroupsClientGetOptions) (
			_ azfake.Responder[armresources.ResourceGroupsClientGetResponse], e azfake.ErrorResponder,
		) {
			e.SetResponseError(http.StatusForbidden, "AuthorizationFailed")
			return
		},
	})
	f.tagServer = resourcesfake.NewTagsServerTransport(&resourcesfake.TagsServer{BeginUpdateAtScope: f.mergeTags})
	return f
}

func (f *sdkFakes) listPools(string, string, *aks.AgentPoolsClientListOptions) (r azfake.PagerResponder[aks.AgentPoolsClientListResponse]) {
	for _, pool := range f.pools {
		r.AddPage(http.StatusOK, aks.AgentPoolsClientListResponse{AgentPoolListResult: aks.AgentPoolListResult{Value: []*aks.AgentPool{pool}}}, nil)
	}
	return r
}

func (f *sdkFakes) deletePool(_ context.Context, _, _, name string, o *aks.AgentPoolsClientBeginDeleteOptions) (
	r azfake.PollerResponder[aks.AgentPoolsClientDeleteResponse], e azfake.ErrorResponder,
) {
	f.deletes++
	switch {
	case f.deletes == 1:
		e.SetResponseError(http.StatusConflict, "OperationNotAllowed")
	case f.deletes == 2:
		e.SetResponseError(http.StatusTooManyRequests, "Throttled")
	case f.deletes == 3:
		f.pools[1].Properties.ETag = new("second")
		e.SetResponseError(http.StatusPreconditionFailed, "PreconditionFailed")
	case name != "work" || *o.IfMatch != "second" || o.IgnorePodDisruptionBudget != nil:
		e.SetResponseError(http.StatusBadRequest, "InvalidParameter")
	default:
		f.pools, f.cluster.Properties.AgentPoolProfiles = f.pools[:1], f.cluster.Properties.AgentPoolProfiles[:1]
		r.AddNonTerminalResponse(http.StatusAccepted, nil)
		r.AddNonTerminalResponse(http.StatusAccepted, nil)
		r.SetTerminalResponse(http.StatusNoContent, aks.AgentPoolsClientDeleteResponse{}, nil)
	}
	return r, e
}

func (f *sdkFakes) mergeTags(_ context.Context, _ string, patch armresources.TagsPatchResource, _ *armresources.TagsClientBeginUpdateAtScopeOptions) (
	r azfake.PollerResponder[armresources.TagsClientUpdateAtScopeResponse], e azfake.ErrorResponder,
) {
	maps.Copy(f.cluster.Tags, patch.Properties.Tags)
	r.AddNonTerminalResponse(http.StatusAccepted, nil)
	r.SetTerminalResponse(http.StatusOK, armresources.TagsClientUpdateAtScopeResponse{}, nil)
	return r, e
}

func TestAgainstTheSDKsFakeServers(t *testing.T) {
	fakes := newSDKFakes(t)
	c := azurecloud.Cloud{Credential: &azfake.TokenCredential{}, PollInterval: time.Millisecond}
	c.Options.Transport, c.Options.Retry.MaxRetries = fakes, -1

	snapshot, err := c.Observe(t.Context(), *fakes.cluster.ID)
	testkit.NoError(t, err)
	unreadGroup := []daytwo.Allowance{{Code: capz.CodeInputUnknown, Object: "shop-rg"}}
	planned, err := capz.PlanImport(snapshot, capz.ImportOptions{API: capz.Legacy, Allow: unreadGroup})
	testkit.NoError(t, err)
	testkit.Equal(t, planned.Has(capz.CodeInputUnknown), true)
	testkit.Contains(t, planned.Manifests(), "cidrBlock: 10.1.0.0/20")
	testkit.NoError(t, c.Apply(t.Context(), planned))
	testkit.Equal(t, len(fakes.cluster.Tags), 4)

	frozen := fakes.pools[1].Properties
	frozen.ETag, frozen.EnableAutoScaling, frozen.NodeTaints = new("first"), new(false), []*string{new(taint)}
	frozen.Tags = map[string]*string{"daytwo.io_migration": new(`{"version":1}`)}
	testkit.NoError(t, c.Pools(*fakes.cluster.ID).Remove(t.Context(), "work", fiveMachines))
	testkit.Equal(t, []int{fakes.deletes, len(fakes.pools)}, []int{4, 1})
}
