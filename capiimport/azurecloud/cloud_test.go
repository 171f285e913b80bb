package azurecloud_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/azurecloud"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

type object = azuretest.Object

var legacy = capz.ImportOptions{API: capz.Legacy}

func start(t *testing.T) *azuretest.Server {
	return azuretest.Start(t, "../capz/testdata/shop.json", "../capz/testdata/network.json")
}

// connect turns the SDK's own retries off, so that ours are what is tested.
func connect(server *azuretest.Server, wrap faults.Wrap) azurecloud.Cloud {
	c := azurecloud.Cloud{Credential: &azfake.TokenCredential{}, PollInterval: time.Millisecond}
	c.Options.InsecureAllowCredentialWithHTTP, c.Options.Retry.MaxRetries = true, -1
	c.Options.Cloud.Services = map[cloud.ServiceName]cloud.ServiceConfiguration{
		cloud.ResourceManager: {Endpoint: server.URL, Audience: server.URL},
	}
	if wrap != nil {
		c.Options.Transport = &http.Client{Transport: wrap(http.DefaultTransport)}
	}
	return c
}

func plan(ctx context.Context, c azurecloud.Cloud, id string) (capz.ImportPlan, error) {
	snapshot, err := c.Observe(ctx, id)
	if err != nil {
		return capz.ImportPlan{}, err
	}
	return capz.PlanImport(snapshot, legacy)
}

// once calls a function for the first request with the method.
func once(server *azuretest.Server, method string, answer func(http.ResponseWriter) bool) {
	var done atomic.Bool
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return r.Method == method && !done.Swap(true) && answer(w)
	})
}

func TestObserveReadsEveryPageAndWritesNothing(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	for i := range 3 {
		server.SetPool(fmt.Sprint("more", i), object{"mode": "User", "type": "VirtualMachines", "gatewayProfile": object{"publicIPPrefixSize": 30}})
	}
	server.SetPool("work", object{"count": 9})
	snapshot, err := connect(server, recorder.Wrap).Observe(t.Context(), server.ClusterID)
	testkit.NoError(t, err)
	testkit.Equal(t, []int{len(snapshot.Pools), len(snapshot.Networks), len(snapshot.Groups)}, []int{5, 1, 1})
	testkit.Equal(t, snapshot.Pools[0].Body["gatewayProfile"], any(object{"publicIPPrefixSize": 30.0}))
	testkit.Equal(t, snapshot.Pools[4].Body["count"], any(9.0))
	testkit.Equal(t, recorder.Writes(), nil)
	testkit.Equal(t, recorder.Requests()[0].URI, server.ClusterID+"/agentPools?api-version=2026-05-01")
}

func TestLiveAndSavedClustersGiveTheSamePlan(t *testing.T) {
	server := start(t)
	live, err := plan(t.Context(), connect(server, nil), server.ClusterID)
	testkit.NoError(t, err)
	snapshot, err := capz.DecodeSnapshot(testkit.File(t, "../capz/testdata/shop.json"), testkit.File(t, "../capz/testdata/network.json"))
	testkit.NoError(t, err)
	saved, err := capz.PlanImport(snapshot, legacy)
	testkit.NoError(t, err)
	testkit.Equal(t, live, saved)
}

func TestADeniedNetworkIsUnknownButDeniedPoolsAreAnError(t *testing.T) {
	server := start(t)
	deny := func(part string) {
		server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, part) {
				azuretest.Refuse(w, http.StatusForbidden, "AuthorizationFailed")
			}
			return strings.Contains(r.URL.Path, part)
		})
	}
	deny("/virtualNetworks/")
	planned, err := plan(t.Context(), connect(server, nil), server.ClusterID)
	testkit.NoError(t, err)
	testkit.ErrorIs(t, planned.Err(), daytwo.ErrBlocked, "InputUnknown on VirtualNetwork/shop-net", "HTTP 403 AuthorizationFailed")
	testkit.Contains(t, fmt.Sprint(planned.Unchecked), "AuthorizationFailed")
	snapshot, err := connect(server, nil).Observe(t.Context(), server.ClusterID)
	testkit.NoError(t, err)
	aso, err := capz.PlanImport(snapshot, capz.ImportOptions{})
	testkit.NoError(t, errors.Join(err, aso.Err())) // that API does not depend on it
	deny("/agentPools")
	if _, err := plan(t.Context(), connect(server, nil), server.ClusterID); !strings.Contains(fmt.Sprint(err), "AuthorizationFailed") {
		t.Fatal(err)
	}
}

func TestBadIDsAndBlockedPlansSendNothing(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	c := connect(server, recorder.Wrap)
	for _, id := range []string{"", "shop", server.ClusterID + "/agentPools/work", "/subscriptions/1/resourceGroups/g"} {
		if _, err := c.Observe(t.Context(), id); !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Errorf("%q: got %v", id, err)
		}
	}
	var blocked capz.ImportPlan
	blocked.Findings = []daytwo.Finding{{Severity: daytwo.Blocker}}
	testkit.ErrorIs(t, c.Apply(t.Context(), blocked), daytwo.ErrBlocked)
	testkit.Equal(t, recorder.Requests(), nil)
}

func TestApplyMergesWithTagsSetMeanwhile(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	c := connect(server, recorder.Wrap)
	planned, err := plan(t.Context(), c, server.ClusterID)
	testkit.NoError(t, err)
	once(server, http.MethodPatch, func(http.ResponseWriter) bool { server.SetTag("late", "yes"); return false })
	for range 2 {
		testkit.NoError(t, c.Apply(t.Context(), testkit.ViaJSON(t, planned)))
	}
	tags, _ := server.Settle()
	testkit.Equal(t, tags, object{
		"department": "retail", "late": "yes", "Name": "shop",
		"sigs.k8s.io_cluster-api-provider-azure_cluster_shop": "owned", "sigs.k8s.io_cluster-api-provider-azure_role": "common",
	})
	testkit.Equal(t, len(recorder.Writes()), 1)
}

func TestApplyStopsIfTheTagsNoLongerFit(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	c := connect(server, recorder.Wrap)
	planned, err := plan(t.Context(), c, server.ClusterID)
	testkit.NoError(t, err)
	for i := range 47 {
		server.SetTag(fmt.Sprint("tag", i), "x")
	}
	testkit.ErrorIs(t, c.Apply(t.Context(), planned), daytwo.ErrBlocked)
	testkit.Equal(t, recorder.Writes(), nil)
}

func TestInspectorSeesTheLiveCluster(t *testing.T) {
	server := start(t)
	c := connect(server, nil)
	planned, err := plan(t.Context(), c, server.ClusterID)
	testkit.NoError(t, err)
	changes := func() int {
		prediction, err := c.Predictor(planned)(t.Context(), daytwo.File{Name: "manifests", Data: []byte(planned.Manifests())})
		testkit.NoError(t, err)
		return len(prediction.Changes)
	}
	testkit.Equal(t, changes(), 3)
	testkit.NoError(t, c.Apply(t.Context(), planned))
	testkit.Equal(t, changes(), 0)
}

func TestFaultsWhileTagging(t *testing.T) {
	faults.Sweep(t, func(t *testing.T) faults.World[object] {
		server := start(t)
		return faults.World[object]{
			Run: func(ctx context.Context, wrap faults.Wrap) error {
				server.Settle() // a plan is blocked while AKS still works on the last run's tags
				c := connect(server, wrap)
				planned, err := plan(ctx, c, server.ClusterID)
				if err != nil {
					return err
				}
				return c.Apply(ctx, planned)
			},
			State: func() object { tags, _ := server.Settle(); delete(tags, "theirs"); return tags },
			Meddle: func(faults.Request) func() error {
				server.SetTag("theirs", "yes")
				return func() error {
					if tags, _ := server.Settle(); tags["theirs"] == nil {
						return errors.New("their tag is gone")
					}
					return nil
				}
			},
		}
	})
}

func TestDenyingAnyReadStopsAPrediction(t *testing.T) {
	server := start(t)
	cloud, paths := connect(server, nil), map[string]bool{}
	planned, err := plan(t.Context(), cloud, server.ClusterID)
	testkit.NoError(t, errors.Join(err, cloud.Apply(t.Context(), planned)))
	predict := func() error {
		prediction, err := cloud.Predictor(planned)(t.Context(), daytwo.File{Name: "manifests", Data: []byte(planned.Manifests())})
		return errors.Join(err, prediction.Err())
	}
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { paths[r.URL.Path] = true; return false })
	testkit.NoError(t, predict())
	testkit.Between(t, len(paths), 4, 9)
	for path := range paths {
		server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == path {
				azuretest.Refuse(w, http.StatusForbidden, "AuthorizationFailed")
			}
			return r.URL.Path == path
		})
		testkit.Contains(t, fmt.Sprint(predict()), "AuthorizationFailed")
	}
}
