package initnodetest

import (
	"context"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/uuid"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// kinds returns the custom kinds that a cluster consists of.
func kinds() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{
		{Group: "provisioning.cattle.io", Version: "v1", Kind: "Cluster"},
		{Group: "rke.cattle.io", Version: "v1", Kind: "RKEControlPlane"},
		{Group: "cluster.x-k8s.io", Version: "v1beta1", Kind: "Cluster"},
		{Group: "cluster.x-k8s.io", Version: "v1beta1", Kind: "Machine"},
	}
}

// CRDs returns schemaless definitions of the kinds, with Cluster API v1beta1.
func CRDs() []*apiextensionsv1.CustomResourceDefinition {
	var all []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range kinds() {
		all = append(all, kubetest.LooseCRD(kind.ToAPIVersionAndKind()))
	}
	return all
}

// Fake returns an in-process client that knows the same kinds as [CRDs].
func Fake() client.WithWatch {
	scheme, builder := runtime.NewScheme(), fake.NewClientBuilder()
	all := append(kinds(), corev1.SchemeGroupVersion.WithKind("Secret"))
	var versions []schema.GroupVersion
	for _, kind := range all {
		if !slices.Contains(versions, kind.GroupVersion()) {
			versions = append(versions, kind.GroupVersion())
		}
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for _, kind := range all {
		mapper.Add(kind, meta.RESTScopeNamespace)
		o := Cluster{}.object(kind.GroupVersion().String(), kind.Kind, "", nil, nil)
		scheme.AddKnownTypeWithName(kind, &object{})
		scheme.AddKnownTypeWithName(kind.GroupVersion().WithKind(kind.Kind+"List"), &unstructured.UnstructuredList{})
		if kind.Kind == "Machine" || kind.Kind == "RKEControlPlane" {
			builder.WithStatusSubresource(o)
		}
	}
	// The default tracker keeps managed fields, which is slow.
	tracker := clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())
	return builder.WithScheme(scheme).WithRESTMapper(mapper).WithObjectTracker(tracker).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			o.SetUID(uuid.NewUUID())
			return c.Create(ctx, o, opts...)
		},
		Get: reads{tracker}.get, List: reads{tracker}.list,
	}).Build()
}

// reads serves the fake's objects without its trips through JSON, which would take
// most of a test's time. It also lists metadata, which the fake does for typed kinds only.
type reads struct{ clienttesting.ObjectTracker }

func (r reads) get(_ context.Context, _ client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	resource, _ := meta.UnsafeGuessKindToResource(into.GetObjectKind().GroupVersionKind())
	stored, err := r.Get(resource, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	return fill(into, stored.(*object))
}

// list ignores field selectors: every secret here is a plan secret.
func (r reads) list(_ context.Context, _ client.WithWatch, into client.ObjectList, opts ...client.ListOption) error {
	options, listKind := new(client.ListOptions).ApplyOptions(opts), into.GetObjectKind().GroupVersionKind()
	kind := listKind.GroupVersion().WithKind(strings.TrimSuffix(listKind.Kind, "List"))
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	stored, err := r.List(resource, kind, options.Namespace)
	if err != nil {
		return err
	}
	all := stored.(*unstructured.UnstructuredList)
	all.SetGroupVersionKind(listKind)
	all.Items = slices.DeleteFunc(all.Items, func(o object) bool {
		return options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(o.GetLabels()))
	})
	return fill(into, all)
}

func fill[U any, P interface {
	*U
	runtime.Unstructured
}](into runtime.Object, from P) error {
	if same, ok := into.(P); ok {
		*same = *from
		return nil
	}
	reflect.ValueOf(into).Elem().SetZero()
	return runtime.DefaultUnstructuredConverter.FromUnstructured(from.UnstructuredContent(), into)
}
