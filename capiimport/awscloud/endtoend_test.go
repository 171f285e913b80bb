package awscloud_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	objects "github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func addNode(t *testing.T, c client.Client, node corev1.Node) {
	node.ResourceVersion = ""
	testkit.NoError(t, c.Create(t.Context(), &node))
	node.Spec.Taints = nil // the server's not-ready
	testkit.NoError(t, c.Update(t.Context(), &node))
}

func addPod(t *testing.T, c client.Client, name, node string) {
	pod := objects.Pod(name, node, "10m")
	status := pod.Status
	testkit.NoError(t, c.Create(t.Context(), &pod))
	pod.Status.Phase, pod.Status.Conditions = status.Phase, status.Conditions
	testkit.NoError(t, c.Status().Update(t.Context(), &pod))
}

// addBudget lets one of the four pods go at a time.
func addBudget(t *testing.T, c client.Client) {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(3)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
		},
	}
	testkit.NoError(t, c.Create(t.Context(), budget))
	kubetest.Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(budget), budget); err != nil || budget.Status.DisruptionsAllowed != 1 {
			return fmt.Errorf("the budget is not computed: %w", err)
		}
		return nil
	})
}

func TestEndToEndOnMotoAndARealAPIServer(t *testing.T) {
	t.Parallel()
	moto, kube := awstest.StartMoto(t), kubetest.Start(t, kubetest.Options{Controllers: []string{"disruption"}})
	state, _ := moto.Seed(t, named())
	cloud := cloudAt(moto.Front(t, state).Endpoint, nil)
	cloud.Client, cloud.Workload = kube.Client, nil
	kubetest.Create(t, kube.Client, kubetest.Objects(t, testkit.File(t, "../capa/testdata/kube-system.yaml"))...)

	// Discover, tag and generate.
	snapshot := observe(t, cloud)
	testkit.Equal(t, snapshot.Errors, nil)
	plan, err := capa.PlanImport(snapshot, capa.ImportOptions{Migrate: []string{"web"}, Allow: []daytwo.Allowance{overwrites}})
	testkit.NoError(t, err)
	testkit.NoError(t, cloud.Apply(t.Context(), plan))
	prediction, err := cloud.Predictor(plan)(t.Context(), daytwo.File{Name: "manifests", Data: []byte(plan.Manifests())})
	testkit.NoError(t, err)
	testkit.NoError(t, prediction.Err())
	pools, err := capa.PlanPools(snapshot, capa.PoolsOptions{Replace: []capiimport.Replacement{{Old: "batch"}, {Old: "web"}}})
	testkit.NoError(t, err)
	testkit.Equal(t, strings.Count(pools.Manifests, "\nkind: AWSManagedMachinePool\n"), 2)

	// Migrate. The test plays the ReplicaSet, but only once the budget has held a pod back.
	addNode(t, kube.Client, objects.Node("new"))
	for _, group := range snapshot.AutoScalingGroups {
		for _, member := range group.Members {
			addNode(t, kube.Client, nodeOf(member))
			addPod(t, kube.Client, member.ID, member.ID)
		}
	}
	addBudget(t, kube.Client)
	held := 0
	var mu sync.Mutex
	config := rest.CopyConfig(kube.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if !strings.HasSuffix(r.URL.Path, "/eviction") {
				return next.RoundTrip(r)
			}
			mu.Lock()
			defer mu.Unlock()
			reply, err := next.RoundTrip(r)
			var pods corev1.PodList
			if err := kube.Client.List(t.Context(), &pods); err != nil || len(pods.Items) < 3 {
				t.Errorf("%d pods are left: %v", len(pods.Items), err)
			}
			if err == nil && reply.StatusCode == http.StatusTooManyRequests && len(pods.Items) == 3 {
				held++
				addPod(t, kube.Client, fmt.Sprint("moved-", held), "new")
			}
			return reply, err
		})
	})
	clientset, err := kubernetes.NewForConfig(config)
	testkit.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	// Until the replacement exists, the budget looks as if it could never allow an eviction.
	options := capiimport.MigrationOptions{Allow: []daytwo.Allowance{{Code: capiimport.CodeBudgetForbids}}}
	m := migratorOf(cloud, clientset)
	testkit.NoError(t, m.Apply(ctx, planMigration(t, m, options, "batch", "web")))
	testkit.Equal(t, held, 3)

	after := observe(t, cloud)
	var nodes corev1.NodeList
	testkit.NoError(t, kube.Client.List(t.Context(), &nodes))
	testkit.Equal(t, []int{len(nodes.Items), len(after.NodeGroups), len(after.AutoScalingGroups), len(after.Instances)}, []int{1, 0, 1, 0})
	testkit.Equal(t, after.AutoScalingGroups[0].Size, capa.Size{})
}

// Each statement of the policy must hold exactly the calls that its job makes.
func TestTheIAMPolicyIsTheLeast(t *testing.T) {
	state := named()
	state.IdentityProviders = []capa.IdentityProvider{{Name: "sso"}}
	state.AutoScalingGroups[0].Launch.Version = "" // a launch configuration
	state.NodeGroups[0].LaunchTemplate, state.NodeGroups[0].LaunchTemplateVersion = "batch", "1"
	server := awstest.Fake(t, state)
	cloud, made, discovery := cloudAt(server.Endpoint, nil), map[string][]string{}, sets.New[string]()
	note := func(job string) {
		calls := sets.New[string]()
		for _, call := range server.Calls() {
			calls.Insert(call.Action)
		}
		if made[job] = sets.List(calls.Difference(discovery)); job == "Discover" {
			discovery = calls
		}
	}
	plan := planImport(t, observe(t, cloud), overwrites)
	note("Discover")
	testkit.NoError(t, cloud.Apply(t.Context(), plan))
	note("Tag")
	for _, name := range []string{"batch", "web"} {
		pools := cloud.Pools("prod")
		testkit.NoError(t, pools.Freeze(t.Context(), name))
		testkit.NoError(t, pools.Restore(t.Context(), name))
		testkit.NoError(t, pools.Remove(t.Context(), name, poolOf(t, pools, name).ProviderIDs))
	}
	note("Migrate")

	var policy struct {
		Statement []struct {
			Sid    string
			Action []string
		}
	}
	testkit.NoError(t, json.Unmarshal(testkit.File(t, "../../docs/capiimport-iam.json").Data, &policy))
	allowed := map[string][]string{}
	for _, statement := range policy.Statement {
		allowed[statement.Sid] = statement.Action
	}
	testkit.Equal(t, allowed, made)
}
