package rancherclient_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

type job func(context.Context, *rancherclient.Client) error

// sweep runs a job as an administrator and as a standard user.
func sweep(t *testing.T, prepare func(*rig), run job) {
	t.Run("administrator", func(t *testing.T) { sweepAs(t, false, prepare, run) })
	t.Run("standard", func(t *testing.T) { sweepAs(t, true, prepare, run) })
}

// Making a kubeconfig is not swept: if the reply is lost, so is the token in it.
func sweepAs(t *testing.T, standard bool, prepare func(*rig), run job) {
	faults.Sweep(t, func(t *testing.T) faults.World[tree.Map] {
		r := newRig(t, ranchertest.Recorded)
		if standard {
			r = r.standardUser()
		}
		prepare(r)
		return faults.World[tree.Map]{
			Run:   func(ctx context.Context, wrap faults.Wrap) error { return run(ctx, connect(t, r.fake, r.token, wrap)) },
			State: r.state, Meddle: r.meddle,
		}
	})
}

// meddle labels the object of a write, or describes a credential.
func (r *rig) meddle(write faults.Request) func() error {
	for _, kind := range []string{"Cluster", "Amazonec2Config", "CloudCredential"} {
		for i, object := range r.fake.Objects(kind) {
			if !strings.HasSuffix(write.URI, "/"+r.names(kind)[i]) {
				continue
			}
			place := []string{"metadata", "labels", "other"}
			if kind == "CloudCredential" {
				place = []string{"description"}
				write := faults.Request{Method: http.MethodPut, URI: write.URI, Body: `{"description":"writer","amazonec2credentialConfig":{}}`}
				if object["s3credentialConfig"] != nil {
					write.Body = strings.Replace(write.Body, "amazonec2", "s3", 1)
				}
				r.send(write, ranchertest.AdminToken)
			} else {
				setMeta(object, "labels", "other", "writer")
				r.fake.Put(object)
			}
			return func() error {
				if now := r.fake.Objects(kind); write.Method != http.MethodDelete && tree.Get[string](now[i], place...) != "writer" {
					return fmt.Errorf("%s has lost %s", write.URI, place)
				}
				return nil
			}
		}
	}
	return nil
}

func setMeta(object tree.Map, part, key, value string) {
	values := tree.Map{key: value}
	for old, kept := range tree.Get[tree.Map](object, "metadata", part) {
		values[old] = cmp.Or(values[old], kept)
	}
	object["metadata"].(tree.Map)[part] = values
}

func (r *rig) state() tree.Map {
	r.fake.Settle()
	state := tree.Map{"machines": r.names("Machine"), "snapshots": r.names("ETCDSnapshot"), "tokens": r.names("Token")}
	for _, kind := range []string{"Cluster", "Amazonec2Config", "LinodeConfig", "CloudCredential"} {
		objects := r.fake.Objects(kind)
		for _, object := range objects {
			annotations := tree.Get[tree.Map](object, "metadata", "annotations")
			delete(annotations, "daytwo.io/replacing") // it lists Machines only if they could be read
			object["metadata"] = annotations
			delete(object, "description")
			delete(object, "status")
			delete(tree.Get[tree.Map](object, "spec"), "cloudCredentialSecretName")
		}
		state[kind] = objects
	}
	return state
}

func applying(d rancherapi.Declaration) job {
	return func(ctx context.Context, client *rancherclient.Client) error {
		s, err := client.Observe(ctx, d)
		if err != nil {
			return err
		}
		accepted := allow(rancherapi.CodeReplacesMachines, rancherapi.CodeDriverInactive)
		plan, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{Allow: accepted})
		if err == nil {
			err = client.Apply(ctx, plan)
		}
		if err == nil && len(plan.Doomed) > 0 {
			err = client.Wait(ctx, plan)
		}
		return err
	}
}

// shopWrites holds the writes with which the sample was first applied, and the ID of its credential in them.
var shopWrites struct {
	sync.Once
	writes     []faults.Request
	credential string
}

// withShop applies the sample. It repeats those writes where it can, since hundreds of worlds begin so.
func withShop(r *rig) {
	if len(r.names("CloudCredential")) > 0 {
		r.write(sample(r.t, "amazonec2"))
		return
	}
	shopWrites.Do(func() {
		first := (&rig{t: r.t, ctx: r.ctx, fake: &ranchertest.Server{}}).as(ranchertest.AdminToken)
		first.write(sample(r.t, "amazonec2"))
		shopWrites.credential = first.names("CloudCredential")[0]
		shopWrites.writes = slices.DeleteFunc(first.recorder.Requests(), func(q faults.Request) bool { return !q.Write })
	})
	for i, write := range shopWrites.writes {
		if i > 0 {
			write.Body = strings.ReplaceAll(write.Body, shopWrites.credential, r.names("CloudCredential")[0])
		}
		testkit.Equal(r.t, r.send(write, r.token), http.StatusCreated)
	}
}

func (r *rig) send(q faults.Request, token string) (status int) {
	request, reply := httptest.NewRequestWithContext(r.ctx, q.Method, q.URI, strings.NewReader(q.Body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	r.fake.ServeHTTP(reply, request)
	return reply.Code
}

func TestFaultsWhileCreating(t *testing.T) {
	t.Parallel()
	sweep(t, func(*rig) {}, applying(sample(t, "amazonec2")))
}

func TestFaultsWhileUpdating(t *testing.T) {
	t.Parallel()
	d := sample(t, "amazonec2")
	d.Credentials[0].Secrets["secretKey"] = "rotated"
	d.MachineConfigs[1].Fields["rootSize"] = "100"
	d.Clusters[0].Spec.KubernetesVersion = "v1.31.1+rke2r1"
	sweep(t, withShop, applying(d))
}

func TestFaultsWhileRestoring(t *testing.T) {
	t.Parallel()
	sweep(t, func(r *rig) {
		withShop(r)
		testkit.NoError(r.t, r.ApplyOperation(r.ctx,
			r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "before"})))
	}, func(ctx context.Context, client *rancherclient.Client) error {
		s, err := client.ObserveCluster(ctx, shop)
		if err != nil {
			return err
		}
		plan, err := rancherapi.PlanOperation(s, shop, rancherapi.OperationOptions{Action: rancherapi.ActionRestore,
			ID: "incident", Snapshot: "shop-on-demand-1", Allow: allow(rancherapi.CodeRestoresEtcd)})
		if err == nil {
			err = client.ApplyOperation(ctx, plan)
		}
		return err
	})
}

func TestFaultsWhileDeleting(t *testing.T) {
	t.Parallel()
	sweep(t, withShop, func(ctx context.Context, client *rancherclient.Client) error {
		s, err := client.ObserveCluster(ctx, shop)
		if err != nil {
			return err
		}
		plan, err := rancherapi.PlanDelete(s, shop, rancherapi.DeleteOptions{Allow: allow(rancherapi.CodeDeletesMachines)})
		if err == nil {
			err = client.ApplyDelete(ctx, plan)
		}
		return err
	})
}

func TestFaultsWhileActivatingADriver(t *testing.T) {
	t.Parallel()
	sweepAs(t, false, func(*rig) {}, applying(rancherapi.Declaration{
		Credentials:    []rancherapi.CloudCredential{rancherapi.NewCloudCredential("linode", rancherapi.LinodeCredential{Token: "linode-token"})},
		MachineConfigs: []rancherapi.MachineConfig{rancherapi.NewMachineConfig("small", rancherapi.LinodeConfig{Region: "eu-west"})},
	}))
}

func TestFaultsWhileDeletingACredential(t *testing.T) {
	t.Parallel()
	var id string
	sweepAs(t, false, func(r *rig) {
		r.apply(rancherapi.Declaration{Credentials: sample(r.t, "amazonec2").Credentials})
		id = r.names("CloudCredential")[0]
	}, func(ctx context.Context, client *rancherclient.Client) error { return client.DeleteCredential(ctx, id) })
}
