package initnodetest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// Create stores the cluster, and its namespace if need be, and returns its Rancher.
func Create(t testkit.T, c client.Client, cluster Cluster) *Rancher {
	t.Helper()
	namespace := Cluster{}.object("v1", "Namespace", cluster.Namespace, nil, nil)
	testkit.NoError(t, client.IgnoreAlreadyExists(c.Create(context.Background(), namespace)))
	kubetest.Create(t, c, cluster.Objects()...)
	return &Rancher{Client: c, Cluster: cluster}
}

// Paced returns a client under which a cluster's Rancher takes one step whenever
// its provisioning Cluster is about to be read.
func Paced(c client.WithWatch, ranchers ...*Rancher) client.WithWatch {
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
			for _, r := range ranchers {
				if o.GetObjectKind().GroupVersionKind() == kinds()[0] && key.Namespace == r.Namespace && key.Name == r.Name {
					if _, err := r.Step(context.WithoutCancel(ctx)); err != nil {
						return err
					}
				}
			}
			return c.Get(ctx, key, o, opts...)
		},
	})
}

// Run steps in the background until the test ends.
func (r *Rancher) Run(t testing.TB) {
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for t.Context().Err() == nil {
			stepped, err := r.Step(t.Context())
			if err != nil && t.Context().Err() == nil {
				t.Errorf("the stand-in for Rancher: %v", err)
				return
			}
			if !stepped {
				time.Sleep(200 * time.Millisecond)
			}
		}
	}()
}

// Settle steps until nothing changes, and sums up the result.
func (r *Rancher) Settle(t testkit.T) Summary {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx := context.Background()
	s, err := r.load(ctx)
	for range 1000 {
		testkit.NoError(t, err)
		var stepped bool
		// A step updates s too, so it is read again only if that cannot be trusted.
		if stepped, err = r.step(ctx, s); apierrors.IsConflict(err) || err == nil && slices.ContainsFunc(s.nodes, node.gone) {
			s, err = r.load(ctx)
		} else if !stepped && err == nil {
			return s.summary()
		}
	}
	t.Fatalf("%s does not settle", r.Name)
	return Summary{}
}

// Sound reports whether exactly one machine has the ID, and is a live and
// electable one with a join URL.
func (r *Rancher) Sound(t testkit.T, id string) bool {
	t.Helper()
	s, err := r.load(context.Background())
	testkit.NoError(t, err)
	matches := filter(s.nodes, func(n node) bool { return label(n.secret, idLabel) == id })
	return len(matches) == 1 && matches[0].electable() && matches[0].alive() && matches[0].url() != ""
}

// KeepsQuorum reports whether the live members that stay are a majority, once
// the live ones that are being deleted have left.
func (r *Rancher) KeepsQuorum(t testkit.T) bool {
	t.Helper()
	s, err := r.load(context.Background())
	testkit.NoError(t, err)
	members := filter(s.nodes, func(n node) bool { return n.has("etcd") && (!n.deleting() || !n.alive()) })
	return 2*len(filter(members, node.alive)) > len(members)
}

// Summary sums up the cluster as it is.
func (r *Rancher) Summary(t testkit.T) Summary {
	t.Helper()
	s, err := r.load(context.Background())
	testkit.NoError(t, err)
	return s.summary()
}

func (r *Rancher) machineObject(name string) *object {
	return r.object(r.capi(), "Machine", r.Name+"-"+name, nil, nil)
}

// Kill ends a machine's instance. Its Machine stays, and so do its last probes.
func (r *Rancher) Kill(t testkit.T, name string) {
	t.Helper()
	reason := "NodeNotFound"
	if r.ClusterAPI == "v1beta2" {
		reason = "NodeDeleted"
	}
	r.setHealth(t, name, "False", reason)
}

// Revive brings a machine's instance back.
func (r *Rancher) Revive(t testkit.T, name string) {
	t.Helper()
	r.setHealth(t, name, "True", "NodeHealthy")
}

func (r *Rancher) setHealth(t testkit.T, name, status, reason string) {
	t.Helper()
	machine := r.machineObject(name)
	testkit.NoError(t, r.Client.Get(context.Background(), client.ObjectKeyFromObject(machine), machine))
	setNodeHealthy(machine, status, reason)
	testkit.NoError(t, r.Client.Status().Update(context.Background(), machine))
}

// Delete deletes a Machine.
func (r *Rancher) Delete(t testkit.T, name string) {
	t.Helper()
	testkit.NoError(t, r.Client.Delete(context.Background(), r.machineObject(name)))
}

// Join registers a machine, which has no plan yet.
func (r *Rancher) Join(t testkit.T, m Machine) {
	t.Helper()
	machine, secret := r.machine(m)
	kubetest.Create(t, r.Client, secret, machine)
}

// Recreate replaces the provisioning Cluster, or else a Machine, with a copy that has
// another UID.
func (r *Rancher) Recreate(t testkit.T, machine string) {
	t.Helper()
	ctx, o := context.Background(), r.machineObject(machine)
	if machine == "" {
		o = r.object("provisioning.cattle.io/v1", "Cluster", r.Name, nil, nil)
	}
	testkit.NoError(t, r.Client.Get(ctx, client.ObjectKeyFromObject(o), o))
	namesake := o.DeepCopy()
	r.patch(t, o, `{"metadata":{"finalizers":null}}`)
	testkit.NoError(t, r.Client.Delete(ctx, o))
	kubetest.Create(t, r.Client, namesake)
}

// Pin pins a machine as a person would, whether it exists or not. No name unpins.
func (r *Rancher) Pin(t testkit.T, name string) {
	t.Helper()
	value := "null"
	if name != "" {
		value = fmt.Sprintf("%q", ID(r.Name+"-"+name))
	}
	r.patch(t, r.object("provisioning.cattle.io/v1", "Cluster", r.Name, nil, nil),
		`{"metadata":{"labels":{%q:%s}}}`, pinLabel, value)
}

// LabelSecret sets a label of a machine's plan secret, under rke.cattle.io/.
func (r *Rancher) LabelSecret(t testkit.T, name, key, value string) {
	t.Helper()
	r.patch(t, r.object("v1", "Secret", r.Name+"-"+name+"-machine-plan", nil, nil),
		`{"metadata":{"labels":{%q:%q}}}`, prefix+key, value)
}

// AnnotateSecret is [Rancher.LabelSecret] for an annotation.
func (r *Rancher) AnnotateSecret(t testkit.T, name, key, value string) {
	t.Helper()
	r.patch(t, r.object("v1", "Secret", r.Name+"-"+name+"-machine-plan", nil, nil),
		`{"metadata":{"annotations":{%q:%q}}}`, prefix+key, value)
}

// Pause pauses or unpauses the Cluster API Cluster.
func (r *Rancher) Pause(t testkit.T, paused bool) {
	t.Helper()
	r.patch(t, r.object(r.capi(), "Cluster", r.Name, nil, nil), `{"spec":{"paused":%t}}`, paused)
}

func (r *Rancher) patch(t testkit.T, o *object, format string, args ...any) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	testkit.NoError(t, r.Client.Patch(context.Background(), o, patch))
}
