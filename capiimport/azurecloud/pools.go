package azurecloud

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/capiimport/internal/poolchange"
)

// Pools is the agent pools of one cluster, as package migrator needs them.
type Pools struct {
	cloud Cloud
	id    string
}

// Format keeps the credential out of logs.
func (p Pools) Format(out fmt.State, _ rune) { fmt.Fprint(out, "the pools of ", p.id) }

// Pools returns the agent pools of the cluster with an ARM ID.
func (c Cloud) Pools(id string) Pools { return Pools{c, id} }

// Observe describes the pools that are migrated together.
func (p Pools) Observe(ctx context.Context, names ...string) ([]capiimport.Pool, error) {
	_, snapshot, err := p.read(ctx)
	if err != nil {
		return nil, service.Own(err)
	}
	described, err := capz.DescribePools(snapshot, names...)
	pools := make([]capiimport.Pool, len(described))
	for i, old := range described {
		pools[i] = old.Pool
	}
	return pools, err
}

// Freeze records a pool's sizes in a tag, turns its autoscaling off and taints
// it, in one write.
func (p Pools) Freeze(ctx context.Context, name string) error {
	return p.change(ctx, capiimport.ActionFreeze, name, func(pool livePool) (write, error) {
		return pool.put(pool.FreezePatch), pool.refusal()
	})
}

// Restore undoes Freeze, in one write.
func (p Pools) Restore(ctx context.Context, name string) error {
	return p.change(ctx, capiimport.ActionRestore, name, func(pool livePool) (write, error) {
		return pool.put(pool.RestorePatch), nil
	})
}

// Remove deletes a frozen pool. AKS does not name a pool's machines here, so
// drained is only counted: while the pool has more, nothing is deleted.
func (p Pools) Remove(ctx context.Context, name string, drained []string) error {
	return p.change(ctx, capiimport.ActionRemove, name, func(pool livePool) (write, error) {
		if err := pool.refusal(); err != nil || pool.FreezePatch != nil || pool.Size > len(drained) {
			return nil, err
		}
		return pool.delete, nil
	})
}

func (p Pools) read(ctx context.Context) ([]daytwo.File, capz.Snapshot, error) {
	id, err := p.cloud.parse(p.id)
	if err != nil {
		return nil, capz.Snapshot{}, err
	}
	files, err := p.cloud.readCluster(ctx, id)
	if err != nil {
		return nil, capz.Snapshot{}, err
	}
	snapshot, err := capz.DecodeSnapshot(files...)
	return files, snapshot, err
}

// change decides on a write each time that it has read the pool at rest.
func (p Pools) change(ctx context.Context, action daytwo.Action, name string, decide func(livePool) (write, error)) error {
	step := daytwo.Step{Action: action, Object: daytwo.ObjectName("Pool", "", name)}
	var guard poolchange.Guard
	return service.Own(p.cloud.convergeFrom(ctx, step, func(ctx context.Context) (write, string, error) {
		pool, err := p.atRest(ctx, name)
		if err != nil || pool.Gone {
			return nil, "", err
		}
		pool.step = step
		change, err := decide(pool)
		if err == nil && change != nil {
			err = guard.Check(pool.Pool, action)
		}
		return change, poolchange.State(pool.Pool, action), err
	}))
}

// atRest reads a pool, unless an operation is under way on it or its cluster.
func (p Pools) atRest(ctx context.Context, name string) (livePool, error) {
	files, snapshot, err := p.read(ctx)
	if err != nil {
		return livePool{}, err
	}
	described, err := capz.DescribePools(snapshot, name)
	if err != nil {
		return livePool{}, err
	}
	pool := livePool{OldPool: described[0], cloud: p.cloud}
	i := slices.IndexFunc(snapshot.Pools, func(r capz.Resource) bool { return strings.EqualFold(r.Name(), name) })
	if i < 0 {
		return pool, nil
	}
	if err = idle(snapshot.Cluster, snapshot.Pools[i]); err == nil {
		err = pool.find(snapshot.Pools[i].ID, files[1:])
	}
	return pool, err
}

// livePool is a pool with the JSON from which it was judged.
type livePool struct {
	capz.OldPool
	cloud Cloud
	step  daytwo.Step
	id    *arm.ResourceID
	raw   json.RawMessage
	etag  string
}

func (p *livePool) find(id string, pages []daytwo.File) error {
	for _, file := range pages {
		var page struct{ Value []json.RawMessage }
		if err := json.Unmarshal(file.Data, &page); err != nil {
			return fmt.Errorf("reading %s: %w", file.Name, err)
		}
		for _, raw := range page.Value {
			var head struct {
				ID         string
				Properties struct{ ETag string }
			}
			if json.Unmarshal(raw, &head) == nil && strings.EqualFold(head.ID, id) {
				var err error
				p.id, err = arm.ParseResourceID(id)
				p.raw, p.etag = raw, head.Properties.ETag
				return err
			}
		}
	}
	return fmt.Errorf("%w: the cluster lists the pool %s, but the list of pools does not", errBusy, p.Name)
}

// refusal holds what no allowance can accept. The migrator judges the risks.
func (p livePool) refusal() error {
	findings := slices.DeleteFunc(slices.Clone(p.Findings), func(f daytwo.Finding) bool { return f.Risk })
	return daytwo.Plan{Findings: findings}.Err()
}

// put returns the write that sends the pool's own JSON back, patched.
func (p livePool) put(patch json.RawMessage) write {
	if patch == nil {
		return nil
	}
	return func(ctx context.Context) error {
		body, err := jsonpatch.MergePatch(p.raw, fmt.Appendf(nil, `{"properties":%s}`, patch))
		if err != nil {
			return err
		}
		client, err := arm.NewClient("daytwo", "v0.0.0", p.cloud.Credential, p.cloud.options(""))
		if err != nil {
			return err
		}
		path := (&url.URL{Path: p.id.String(), RawQuery: "api-version=" + aksAPIVersion}).String()
		request, err := runtime.NewRequest(ctx, http.MethodPut, strings.TrimSuffix(client.Endpoint(), "/")+path)
		if err != nil {
			return err
		}
		if p.etag != "" {
			request.Raw().Header.Set("If-Match", p.etag)
		}
		if err := request.SetBody(streaming.NopCloser(bytes.NewReader(body)), "application/json"); err != nil {
			return err
		}
		reply, err := client.Pipeline().Do(request) //nolint:bodyclose // the SDK has read and closed it
		if err != nil {
			return err
		}
		if !runtime.HasStatusCode(reply, http.StatusOK, http.StatusCreated) {
			return runtime.NewResponseError(reply)
		}
		poller, err := runtime.NewPoller[json.RawMessage](reply, client.Pipeline(), nil)
		if err != nil {
			return err
		}
		return finish(ctx, p.cloud, p.step, poller)
	}
}

// delete leaves IgnorePodDisruptionBudget unset, so AKS's own drain respects budgets.
func (p livePool) delete(ctx context.Context) error {
	client, err := armcontainerservice.NewAgentPoolsClient(p.id.SubscriptionID, p.cloud.Credential, p.cloud.options(""))
	if err != nil {
		return err
	}
	var options armcontainerservice.AgentPoolsClientBeginDeleteOptions
	if p.etag != "" {
		options.IfMatch = &p.etag
	}
	poller, err := client.BeginDelete(ctx, p.id.ResourceGroupName, p.id.Parent.Name, p.id.Name, &options)
	if err != nil {
		return err
	}
	return finish(ctx, p.cloud, p.step, poller)
}
