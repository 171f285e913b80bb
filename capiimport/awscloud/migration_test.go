package awscloud_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/providerid"
	objects "github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

// fleet is a fake AWS and an in-process cluster with a Node and a pod for each
// instance. It notes any instance that goes while its pod is still there.
type fleet struct {
	aws       *awstest.Server
	kube      *fake.Clientset
	undrained atomic.Bool
}

func nodeOf(member capa.Member) corev1.Node {
	node := objects.Node(member.ID)
	node.Spec.ProviderID = providerid.AWS(member.Zone, member.ID)
	return node
}

func newFleet(t testing.TB, state capa.Snapshot) *fleet {
	f := &fleet{aws: awstest.Fake(t, state), kube: fake.NewSimpleClientset(new(objects.Node("new")))}
	for _, group := range state.AutoScalingGroups {
		for _, member := range group.Members {
			testkit.NoError(t, errors.Join(
				f.kube.Tracker().Add(new(nodeOf(member))), f.kube.Tracker().Add(new(objects.Pod(member.ID, member.ID, "10m")))))
		}
	}
	f.kube.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		eviction := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction)
		return true, nil, f.kube.Tracker().Delete(action.GetResource(), eviction.Namespace, eviction.Name)
	})
	return f
}

// watch checks after every call to AWS that each pod still has its instance.
func (f *fleet) watch(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		reply, err := next.RoundTrip(r)
		if r.Method == http.MethodGet {
			return reply, err
		}
		pods, _ := f.kube.CoreV1().Pods("").List(context.Background(), metav1.ListOptions{})
		f.aws.Edit(func(s *capa.Snapshot) {
			for _, pod := range pods.Items {
				if !slices.ContainsFunc(s.Instances, func(i capa.Instance) bool { return i.ID == pod.Spec.NodeName }) {
					f.undrained.Store(true)
				}
			}
		})
		return reply, err
	})
}

func migratorOf(cloud awscloud.Cloud, kube kubernetes.Interface) migrator.Migrator {
	return migrator.Migrator{
		Client: kube, Pools: cloud.Pools("prod"), Progress: cloud.Progress,
		Concurrency: 2, PollInterval: time.Millisecond, ScanWait: time.Microsecond,
	}
}

func planMigration(t testkit.T, m migrator.Migrator, o capiimport.MigrationOptions, pools ...string) capiimport.MigrationPlan {
	t.Helper()
	snapshot, err := m.Observe(context.Background(), pools...)
	testkit.NoError(t, err)
	plan, err := capiimport.PlanMigration(snapshot, o)
	testkit.NoError(t, err)
	return testkit.ViaJSON(t, plan)
}

func (f *fleet) migrator(wrap faults.Wrap) migrator.Migrator {
	cloud := cloudAt(f.aws.Endpoint, func(http.RoundTripper) http.RoundTripper { return wrap(f.watch(f.aws)) })
	cloud.Config.RetryMaxAttempts = 1 // so that a fault reaches our code
	return migratorOf(cloud, f.kube)
}

// separateRoles is the sample cluster, in which either pool can go without the other.
func separateRoles() capa.Snapshot {
	state := sample.Cluster("prod")
	state.Instances[0].RoleARN, state.Instances[1].RoleARN = sample.IAM+"role/batch", sample.IAM+"role/batch"
	return state
}

type outcome struct {
	NodeGroups []capa.NodeGroup
	Groups     []capa.AutoScalingGroup
	Nodes      []string
}

func (f *fleet) state(t testkit.T) (o outcome) {
	testkit.Equal(t, f.undrained.Load(), false)
	f.aws.Edit(func(s *capa.Snapshot) { o.NodeGroups, o.Groups = s.NodeGroups, s.AutoScalingGroups })
	nodes, err := f.kube.CoreV1().Nodes().List(context.Background(), metav1.ListOptions{})
	testkit.NoError(t, err)
	for _, node := range nodes.Items {
		o.Nodes = append(o.Nodes, fmt.Sprint(node.Name, node.Spec.Unschedulable, node.Spec.Taints, node.Annotations))
	}
	slices.Sort(o.Nodes)
	return testkit.ViaJSON(t, o)
}

func calm(next http.RoundTripper) http.RoundTripper { return next }

func TestFaultsWhileMigrating(t *testing.T) {
	t.Parallel()
	for _, pool := range []string{"batch", "web"} {
		for name, abort := range map[string]bool{"migration": false, "abort": true} {
			t.Run(pool+"/"+name, func(t *testing.T) {
				t.Parallel()
				faults.Sweep(t, func(t *testing.T) faults.World[outcome] { return migrationWorld(t, pool, abort) })
			})
		}
	}
}

func migrationWorld(t *testing.T, pool string, abort bool) faults.World[outcome] {
	f := newFleet(t, separateRoles())
	if abort {
		testkit.NoError(t, f.migrator(calm).Pools.Freeze(t.Context(), pool))
	}
	plan := planMigration(t, f.migrator(calm), capiimport.MigrationOptions{Abort: abort}, pool)
	return faults.World[outcome]{
		IsWrite: awstest.IsWrite,
		Slow:    !abort, // some 160 runs, of 50 calls each
		Run:     func(ctx context.Context, wrap faults.Wrap) error { return f.migrator(wrap).Apply(ctx, plan) },
		State: func() outcome {
			o := f.state(t)
			for i := range o.Groups {
				g := &o.Groups[i]
				delete(g.Tags, "meddled")
				g.SuspendedProcesses = append([]string{}, slices.DeleteFunc(g.SuspendedProcesses, func(p string) bool { return p == "HealthCheck" })...)
			}
			return o
		},
		Meddle: func(faults.Request) func() error {
			f.aws.Edit(func(s *capa.Snapshot) {
				for i := range s.AutoScalingGroups {
					g := &s.AutoScalingGroups[i]
					g.Tags["meddled"], g.SuspendedProcesses = "yes", append(g.SuspendedProcesses, "HealthCheck")
				}
			})
			return func() error {
				for _, g := range f.state(t).Groups {
					if g.Tags["meddled"] != "yes" || !slices.Contains(g.SuspendedProcesses, "HealthCheck") {
						return fmt.Errorf("%s has the tags %v, and has suspended %v", g.Name, g.Tags, g.SuspendedProcesses)
					}
				}
				return nil
			}
		},
	}
}

// cutAt cancels the run at its nth write to AWS, before or after that lands.
func cutAt(n int, lands bool, cancel context.CancelFunc) faults.Wrap {
	recorder, cut := &faults.Recorder{IsWrite: awstest.IsWrite}, new(atomic.Bool)
	return func(next http.RoundTripper) http.RoundTripper {
		return recorder.Wrap(roundTripper(func(r *http.Request) (*http.Response, error) {
			if len(recorder.Writes()) < n || cut.Swap(true) {
				return next.RoundTrip(r)
			}
			defer cancel()
			if lands && r.Context().Err() == nil {
				if reply, err := next.RoundTrip(r); err == nil {
					_ = reply.Body.Close()
				}
			}
			return nil, context.Canceled
		}))
	}
}

func TestAMigrationCutAtAnyWriteEndsTheSameAndTerminatesNoUndrainedNode(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		state := sample.Cluster("prod")
		for i := range state.AutoScalingGroups {
			group, size := &state.AutoScalingGroups[i], rapid.Int32Range(0, 2).Draw(r, "size")
			group.Members = group.Members[:size]
			group.Size = capa.Size{Min: rapid.Int32Range(0, size).Draw(r, "min"), Max: rapid.Int32Range(max(size, 1), 4).Draw(r, "max"), Desired: size}
		}
		state.NodeGroups[0].Size = state.AutoScalingGroups[1].Size
		pools := rapid.Permutation([]string{"batch", "web"}).Draw(r, "pools")

		f := newFleet(t, state)
		plan := planMigration(r, f.migrator(calm), capiimport.MigrationOptions{}, pools...)
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 11), 1, 2).Draw(r, "cuts") {
			ctx, cancel := context.WithCancel(t.Context())
			if err := f.migrator(cutAt(n, rapid.Bool().Draw(r, "lands"), cancel)).Apply(ctx, plan); ctx.Err() == nil {
				testkit.NoError(r, err)
			}
			cancel()
		}
		testkit.NoError(r, f.migrator(calm).Apply(t.Context(), plan))

		got, was := f.state(r), state.AutoScalingGroups[0].Size
		testkit.Equal(r, []int{len(got.NodeGroups), len(got.Groups), len(got.Groups[0].Members), len(got.Nodes)}, []int{0, 1, 0, 1})
		testkit.Equal(r, got.Groups[0].Size, capa.Size{})
		testkit.Equal(r, got.Groups[0].Tags["daytwo.io/migration"], fmt.Sprintf(
			"v1 min=%d max=%d desired=%d resume=+AZRebalance+AlarmNotification+InstanceRefresh+Launch+ReplaceUnhealthy+ScheduledActions",
			was.Min, was.Max, was.Desired))
	})
}
