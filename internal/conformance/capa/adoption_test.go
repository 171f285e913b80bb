package capa_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// managed is an EKS cluster beside a management cluster whose controllers run.
type managed struct {
	*world
	management client.Client
	namespace  string
	nodes      int
}

// The steps follow each other on one cluster, and the count of writes is never reset
// unread, so a write that comes late fails the next step.
func TestAdoptAndRelease(t *testing.T) {
	r := newRig(t)
	m := &managed{world: r.world(t, sample.Cluster("prod")), namespace: r.namespace(t)}
	m.management = m.runManagers(t)
	m.addNodes(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"tagging writes the plan's tags alone", m.tags},
		{"adoption writes nothing", m.adoptsQuietly},
		{"release writes nothing", m.releasesQuietly},
		{"release of an adoption that CAPA cannot finish writes nothing", m.backsOut},
		{"a released cluster is adopted again, and its pool later", m.addsAPool},
		{"deleting the Cluster instead is seen to destroy", m.destroys},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (m *managed) addNodes(t *testing.T) {
	for _, group := range m.observe(t, "prod").AutoScalingGroups {
		for _, member := range group.Members {
			if group.Name == "eks-web" {
				m.nodes++
				testkit.NoError(t, m.management.Create(t.Context(), &corev1.Node{
					ObjectMeta: metav1.ObjectMeta{Name: member.ID},
					Spec:       corev1.NodeSpec{ProviderID: "aws:///" + member.Zone + "/" + member.ID},
					Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
				}))
			}
		}
	}
	testkit.Equal(t, m.nodes, 2)
}

func (m *managed) plan(t *testing.T, leftOut ...string) capa.ImportPlan {
	plan, err := capa.PlanImport(m.observe(t, "prod"), capa.ImportOptions{
		Namespace: m.namespace, Migrate: leftOut, Allow: []daytwo.Allowance{{Code: capa.CodeTagOverwrite}},
	})
	testkit.NoError(t, err)
	return plan
}

func (m *managed) tags(t *testing.T) {
	plan := m.plan(t)
	testkit.NoError(t, m.cloud.Apply(t.Context(), plan))
	writes := awstest.Writes(m.aws.Calls())
	for _, write := range writes {
		text, _ := url.QueryUnescape(write.URI + " " + write.Body)
		planned := func(tag capiimport.Tag) bool {
			return strings.Contains(text, tag.Resource) && strings.Contains(text, tag.Key)
		}
		if !strings.Contains(write.Action, "Tag") || !slices.ContainsFunc(plan.Tags, planned) {
			t.Errorf("not in the plan: %s %s", write.Action, text)
		}
	}
	testkit.Between(t, len(writes), 1, len(plan.Steps))
	t.Logf("%d writes for %d tags", len(writes), len(plan.Tags))
}

func (m *managed) adopter(t *testing.T) adopter.Adopter {
	return adopter.Adopter{Client: m.kube.Client, PollInterval: time.Second, Progress: func(e daytwo.Event) { t.Log(e) }}
}

// bounded ends a hung test, and measures nothing.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func (m *managed) adopt(ctx context.Context, t *testing.T, a adopter.Adopter, leftOut ...string) error {
	imported := m.plan(t, leftOut...)
	a.Predict = m.cloud.Predictor(imported)
	snapshot, err := a.Observe(ctx, m.namespace)
	testkit.NoError(t, err)
	plan, err := capiimport.PlanAdoption(snapshot, imported.Import, capiimport.AdoptionOptions{})
	testkit.NoError(t, err)
	return a.Apply(ctx, plan)
}

func (m *managed) wroteNothing(t *testing.T) {
	t.Helper()
	calls := m.aws.Calls()
	if writes := awstest.Writes(calls); len(writes) > 0 {
		t.Fatalf("AWS was written to: %v", writes)
	}
	t.Logf("%d reads and no write", len(calls))
}

func (m *managed) adoptsQuietly(t *testing.T) {
	testkit.NoError(t, m.adopt(bounded(t), t, m.adopter(t)))
	// Only then have both projects' controllers been through the whole cluster.
	kubetest.Eventually(t, func() error {
		pool := &clusterv1.MachinePool{}
		testkit.NoError(t, m.management.Get(t.Context(), client.ObjectKey{Namespace: m.namespace, Name: "prod-web"}, pool))
		if pool.Status.GetTypedPhase() != clusterv1.MachinePoolPhaseRunning || len(pool.Status.NodeRefs) != m.nodes {
			return fmt.Errorf("the MachinePool has not found its Nodes: %+v", pool.Status)
		}
		return nil
	})
	m.wroteNothing(t)
}

func (m *managed) addsAPool(t *testing.T) {
	testkit.NoError(t, m.adopt(bounded(t), t, m.adopter(t), "web"))
	var pools clusterv1.MachinePoolList
	testkit.NoError(t, m.management.List(t.Context(), &pools))
	testkit.Equal(t, len(pools.Items), 0)
	m.adoptsQuietly(t)
}

func (m *managed) releasesQuietly(t *testing.T) {
	a := m.adopter(t)
	snapshot, err := a.Observe(t.Context(), m.namespace)
	testkit.NoError(t, err)
	plan, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: "prod"})
	testkit.NoError(t, err)
	testkit.Equal(t, len(plan.Objects), 5)
	testkit.NoError(t, a.ApplyRelease(bounded(t), plan))

	snapshot, err = a.Observe(t.Context(), m.namespace)
	testkit.NoError(t, err)
	testkit.Equal(t, len(snapshot.Objects)+len(snapshot.Guards), 0)
	kubetest.Eventually(t, func() error {
		var secrets corev1.SecretList
		testkit.NoError(t, m.management.List(t.Context(), &secrets, client.InNamespace(m.namespace)))
		if len(secrets.Items) > 0 {
			return fmt.Errorf("the Secret %s is left", secrets.Items[0].Name)
		}
		return nil
	})
	m.wroteNothing(t)
	// Cluster API deletes the Nodes of a MachinePool that it sees deleted.
	var nodes corev1.NodeList
	testkit.NoError(t, m.management.List(t.Context(), &nodes))
	testkit.Equal(t, len(nodes.Items), m.nodes)
}

// backsOut releases while CAPA retries a pass that fails, with its finalizer set.
// The adoption is given up once it has named CAPA's reason.
func (m *managed) backsOut(t *testing.T) {
	workload := *sample.Cluster("prod").Workload
	ctx, giveUp := context.WithCancel(bounded(t))
	defer giveUp()
	a := m.adopter(t)
	a.Progress = func(e daytwo.Event) {
		switch t.Log(e); {
		case e.Action == capiimport.ActionUnpause && workload.AWSNode != nil:
			workload.AWSNode = nil
			m.setWorkload(t, workload)
		case strings.Contains(e.Message, "aws-node CNI daemonset missing"):
			giveUp()
		}
	}
	testkit.ErrorIs(t, m.adopt(ctx, t, a), context.Canceled)
	m.releasesQuietly(t)
	m.setWorkload(t, *sample.Cluster("prod").Workload)
}

// destroys shows that the other steps can fail: these controllers do write, and are counted.
func (m *managed) destroys(t *testing.T) {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: m.namespace, Name: "prod"}}
	testkit.Contains(t, fmt.Sprint(m.management.Delete(t.Context(), cluster)), "daytwo.io' denied request")
	testkit.NoError(t, m.management.DeleteAllOf(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{}))
	kubetest.Eventually(t, func() error { return m.management.Delete(t.Context(), cluster) })
	var writes []awstest.Call
	kubetest.Eventually(t, func() error {
		if writes = append(writes, awstest.Writes(m.aws.Calls())...); len(writes) == 0 {
			return errors.New("no write yet")
		}
		return nil
	})
	take(t, writes, "DeleteNodegroup", "web")
}
