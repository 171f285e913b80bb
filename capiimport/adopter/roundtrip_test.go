package adopter_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func TestAdoptAndReleaseInMemory(t *testing.T) {
	var done []string
	ctx := t.Context()
	imported, predict := importThatChangesNothing("team")
	a := adopter.Adopter{Client: managementCluster(), Predict: predict, PollInterval: time.Millisecond}
	a.Progress = func(e daytwo.Event) {
		if e.Phase == daytwo.Done {
			done = append(done, string(e.Action)+" "+e.Object)
		}
	}

	snapshot, err := a.Observe(ctx, "team")
	testkit.NoError(t, err)
	adoption, err := capiimport.PlanAdoption(snapshot, imported, capiimport.AdoptionOptions{})
	testkit.NoError(t, err)
	testkit.NoError(t, a.Apply(ctx, adoption))

	// The way back, which leaves the cloud as it is.
	snapshot, err = a.Observe(ctx, "team")
	testkit.NoError(t, err)
	release, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: "prod"})
	testkit.NoError(t, err)
	testkit.NoError(t, a.ApplyRelease(ctx, release))
	testkit.Equal(t, done, []string{
		"guard ValidatingAdmissionPolicy/prod.team.deletion.daytwo.io",
		"create Cluster/team/prod",
		"create AWSManagedControlPlane/team/prod",
		"create AWSManagedCluster/team/prod",
		"predict Stage/manage",
		"unpause Stage/manage",
		"wait Stage/manage",
		"verify Stage/manage",
		"pause Cluster/team/prod",
		"unguard ValidatingAdmissionPolicy/prod.team.deletion.daytwo.io",
		"release AWSManagedCluster/team/prod",
		"release AWSManagedControlPlane/team/prod",
		"release Cluster/team/prod",
	})
}

func importThatChangesNothing(namespace string) (capiimport.Import, capiimport.Predictor) {
	imported := sample.Import(namespace)
	imported.Stages = imported.Stages[1:]
	imported.Stages[0].Await = nil // no provider runs
	return imported, func(context.Context, daytwo.File) (capiimport.Prediction, error) {
		return capiimport.Prediction{}, nil
	}
}

// managementCluster is in memory, and serves the kinds of the import.
func managementCluster() client.Client {
	scheme := runtime.NewScheme()
	check(clientgoscheme.AddToScheme(scheme))
	check(apiextensionsv1.AddToScheme(scheme))
	builder := fake.NewClientBuilder().WithScheme(scheme)
	var versions []schema.GroupVersion
	for _, kind := range kinds {
		versions = append(versions, kind.GroupVersionKind().GroupVersion())
		builder.WithObjects(kubetest.LooseCRD(kind.APIVersion, kind.Kind))
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for _, kind := range kinds {
		mapper.Add(kind.GroupVersionKind(), meta.RESTScopeNamespace)
	}
	return builder.WithRESTMapper(mapper).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			if _, probe := object.(*corev1.ConfigMap); probe { // as a server with the guard in force answers
				return &apierrors.StatusError{ErrStatus: metav1.Status{Reason: metav1.StatusReasonInvalid, Message: object.GetName() + "' denied request"}}
			}
			object.SetUID(types.UID(object.GetObjectKind().GroupVersionKind().Kind)) // the fake gives none
			return c.Create(ctx, object, options...)
		},
	}).Build()
}
