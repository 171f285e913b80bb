package inspector_test

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

const sample = "../../examples/tour/samples/cloudprovider.yaml"

func diagnose(t *testing.T, c client.Reader) cloudprovider.Diagnosis {
	t.Helper()
	snapshot, err := inspector.Inspector{Client: c}.Observe(t.Context())
	testkit.NoError(t, err)
	diagnosis, err := cloudprovider.Diagnose(testkit.ViaJSON(t, snapshot), cloudprovider.CheckOptions{})
	testkit.NoError(t, err)
	return diagnosis
}

var conflict = []daytwo.Code{cloudprovider.CodeDriverMissing, cloudprovider.CodeGateSkew, cloudprovider.CodeVolumeUnschedulable}

func TestObserveOnAFake(t *testing.T) {
	builder := fake.NewClientBuilder()
	for _, object := range kubetest.Objects(t, testkit.File(t, sample)) {
		builder.WithObjects(object)
	}
	c := builder.Build()
	testkit.Equal(t, testkit.Codes(diagnose(t, c).Plan, daytwo.Blocker), conflict)

	failing := func(cause error) inspector.Inspector {
		return inspector.Inspector{Client: interceptor.NewClient(c, interceptor.Funcs{
			List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
				if _, volumes := list.(*corev1.PersistentVolumeList); volumes {
					return cause
				}
				return c.List(ctx, list, options...)
			},
		})}
	}
	// A failed read is not the same as having no volumes.
	broken := errors.New("connection reset")
	_, err := failing(broken).Observe(t.Context())
	testkit.ErrorIs(t, err, broken)

	snapshot, err := failing(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no such right"))).Observe(t.Context())
	testkit.NoError(t, err)
	testkit.Equal(t, snapshot.Volumes, nil)
	testkit.Equal(t, snapshot.Claims, []corev1.PersistentVolumeClaim{})
	plan, err := cloudprovider.PlanMigration(testkit.ViaJSON(t, snapshot), cloudprovider.MigrationOptions{UpgradeTo: "1.25"})
	testkit.NoError(t, err)
	testkit.ErrorIs(t, plan.Err(), daytwo.ErrBlocked, "InputUnknown", "no such right")
}

func TestObserveReadsAKubeadmCluster(t *testing.T) {
	dump, builder := testkit.File(t, "../testdata/manifests/kubeadm-dump.yaml"), fake.NewClientBuilder()
	for _, object := range kubetest.Objects(t, dump) {
		builder.WithObjects(object)
	}
	live, err := inspector.Inspector{Client: builder.Build()}.Observe(t.Context())
	testkit.NoError(t, err)
	saved, err := cloudprovider.DecodeSnapshot(dump)
	testkit.NoError(t, err)
	testkit.Equal(t, []int{len(live.Pods), len(live.ConfigMaps)}, []int{1, 2})
	testkit.Equal(t, live.Pods, saved.Pods)
	testkit.Equal(t, live.ConfigMaps, saved.ConfigMaps)
}

func TestObserveKeepsNoSecret(t *testing.T) {
	var node corev1.Node
	node.Name, node.Status.NodeInfo.KubeletVersion = "a", "v1.30.1+rke2r1"
	node.Annotations = map[string]string{"rke2.io/node-args": `["server","--kube-apiserver-arg","oidc-secret=hunter2"]`}
	snapshot, err := inspector.Inspector{Client: fake.NewClientBuilder().WithObjects(&node).Build()}.Observe(t.Context())
	testkit.NoError(t, err)
	testkit.Contains(t, testkit.JSON(t, snapshot), "oidc-secret")
	testkit.Lacks(t, testkit.JSON(t, snapshot), "hunter2")
}
