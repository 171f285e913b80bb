package keeper

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

// A manager's client serves typed lists from its cache, which may hold only some Nodes.
func TestNodeThatTheCallersCacheLacksIsStillInherited(t *testing.T) {
	honest := nodetest.Bare("n")
	honest.UID, honest.Annotations[nodeprops.OwnershipAnnotation] = "honest", `{"version":1}`
	c := fake.NewClientBuilder().WithObjects(honest).WithInterceptorFuncs(interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, typed := list.(*corev1.NodeList); typed {
				return nil
			}
			return c.List(ctx, list, options...)
		},
	}).Build()
	inherited, err := new(clusterState).inherit(t.Context(), c)
	testkit.NoError(t, err)
	testkit.Equal(t, inherited, []types.UID{"honest"})
}
