package capiimport_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
)

func ExamplePlanMigration() {
	// The Pools of awscloud and azurecloud describe real ones.
	blue := capiimport.Pool{Name: "blue", ProviderIDs: []string{"aws:///eu-west-1a/i-old"},
		Remove: []daytwo.Step{{Description: "terminate its machines", Disruption: daytwo.Replacement}}}
	nodes := &corev1.NodeList{}
	for _, name := range []string{"old", "new"} {
		nodes.Items = append(nodes.Items, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: "aws:///eu-west-1a/i-" + name},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})
	}

	// An empty list says that there are none. Services are left out, and so are unknown.
	snapshot, err := capiimport.NewMigrationSnapshot([]capiimport.Pool{blue}, nodes,
		&corev1.PodList{}, &corev1.PersistentVolumeList{}, &policyv1.PodDisruptionBudgetList{})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range plan.Steps {
		fmt.Println(step.Action, step.Object)
	}
	fmt.Println("blocked by what is unknown:", plan.Has(capiimport.CodeInputUnknown))
	// Output:
	// taint Pool/blue
	// cordon Pool/blue
	// exclude Pool/blue
	// remove Pool/blue
	// delete-nodes Pool/blue
	// blocked by what is unknown: true
}
