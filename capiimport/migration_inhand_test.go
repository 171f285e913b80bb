package capiimport_test

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// A field that the constructor did not know would be taken for "there are none".
func TestObjectsInHandFillEveryFieldOfAMigration(t *testing.T) {
	var objects []runtime.Object
	for _, object := range kubetest.Objects(t, daytwo.File{Name: "all", Data: []byte(`
- {apiVersion: v1, kind: Node, metadata: {name: a}}
- {apiVersion: v1, kind: Pod, metadata: {name: a}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: a}}
- {apiVersion: v1, kind: Service, metadata: {name: a}}
- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: daytwo-migrations}, data: {workloads: "{}"}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: a}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: a}}
- apiVersion: egressgateway.kubernetes.azure.com/v1alpha1
  kind: StaticGatewayConfiguration
  metadata: {name: a}
  spec: {gatewayNodepoolName: out}`)}) {
		objects = append(objects, object)
	}
	pools := []capiimport.Pool{{Name: "out", Gateway: true}}
	s, err := capiimport.NewMigrationSnapshot(pools, objects...)
	testkit.NoError(t, err)
	for field, value := range reflect.ValueOf(s).Fields() {
		if value.IsZero() != (field.Name == "Unread") {
			t.Errorf("%s is %v", field.Name, value)
		}
	}
	testkit.Equal(t, s.StaticGatewayConfigurations, []capiimport.EgressGateway{{Name: "a", Pool: "out"}})

	s, err = capiimport.NewMigrationSnapshot(pools, objects[:len(objects)-1]...)
	testkit.NoError(t, err)
	testkit.Equal(t, s.Unread, map[string]string{"StaticGatewayConfigurations": "no list of them was given"})
}
