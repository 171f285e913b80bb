package patcher_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

// mapper knows the kinds that the patcher reads, which saves discovery.
func mapper() meta.RESTMapper {
	capi, bootstrap := schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta2"},
		schema.GroupVersion{Group: "bootstrap.cluster.x-k8s.io", Version: "v1beta2"}
	m := meta.NewDefaultRESTMapper([]schema.GroupVersion{corev1.SchemeGroupVersion, capi, bootstrap})
	m.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	for _, kind := range []schema.GroupVersionKind{
		corev1.SchemeGroupVersion.WithKind("Pod"), corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		capi.WithKind("Machine"), capi.WithKind("Cluster"), bootstrap.WithKind("KubeadmConfig"),
	} {
		m.Add(kind, meta.RESTScopeNamespace)
	}
	return m
}

// newFake returns a cluster with Cluster API's kinds, whose objects get a UID and a birth date.
func newFake(t testkit.T, objects ...client.Object) client.WithWatch {
	kinds := runtime.NewScheme()
	testkit.NoError(t, corev1.AddToScheme(kinds))
	for _, resource := range []string{"machines", "clusters", "kubeadmconfigs"} {
		kind, err := mapper().KindFor(schema.GroupVersionResource{Resource: resource})
		testkit.NoError(t, err)
		kinds.AddKnownTypeWithName(kind, &unstructured.Unstructured{})
		kinds.AddKnownTypeWithName(kind.GroupVersion().WithKind(kind.Kind+"List"), &unstructured.UnstructuredList{})
	}
	c := fake.NewClientBuilder().WithScheme(kinds).WithRESTMapper(mapper()).
		WithObjectTracker(clienttesting.NewObjectTracker(kinds, serializer.NewCodecFactory(kinds).UniversalDecoder())).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }).
		WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
				if o.GetUID() == "" {
					o.SetUID(uuid.NewUUID())
					o.SetCreationTimestamp(metav1.Now())
				}
				return c.Create(ctx, o, options...)
			},
		}).Build()
	for _, object := range objects {
		testkit.NoError(t, c.Create(context.Background(), object))
	}
	return c
}

func through(t testkit.T, config *rest.Config, wrap faults.Wrap) client.Client {
	config = rest.CopyConfig(config)
	config.Wrap(wrap)
	c, err := client.New(config, client.Options{Mapper: mapper()})
	testkit.NoError(t, err)
	return c
}

// served puts a fake behind the API server's paths, so that a real client can reach it.
func served(c client.Client) *rest.Config {
	config := &rest.Config{Host: "http://127.0.0.1", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}
	config.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		recorder.Header().Set("Content-Type", runtime.ContentTypeJSON)
		reply, err := serve(c, r)
		if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
			refusal.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
			recorder.WriteHeader(int(refusal.ErrStatus.Code))
			reply, err = &refusal.ErrStatus, nil
		}
		err = errors.Join(r.Context().Err(), err, json.NewEncoder(recorder).Encode(reply))
		if err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	})
	return config
}

func serve(c client.Client, r *http.Request) (runtime.Object, error) {
	object, err := objectAt(r.URL.Path)
	if err != nil {
		return nil, err
	}
	if r.Method == http.MethodGet && object.GetName() == "" {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(object.GroupVersionKind().GroupVersion().WithKind(object.GetKind() + "List"))
		return list, c.List(r.Context(), list, client.InNamespace(object.GetNamespace()))
	} else if r.Method == http.MethodGet {
		return object, c.Get(r.Context(), client.ObjectKeyFromObject(object), object)
	}
	body, err := io.ReadAll(r.Body)
	if r.Method == http.MethodPost {
		return object, errors.Join(err, object.UnmarshalJSON(body), c.Create(r.Context(), object))
	}
	return object, errors.Join(err, c.Patch(r.Context(), object, client.RawPatch(types.MergePatchType, body)))
}

// objectAt returns an object with the kind, the namespace and any name that a path gives.
func objectAt(path string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	_, tail, _ := strings.Cut(strings.Replace(path, "/v1beta2/", "/v1/", 1), "/v1/")
	parts := append(strings.Split(tail, "/"), "")
	if parts[0] == "namespaces" {
		object.SetNamespace(parts[1])
		parts = parts[2:]
	}
	kind, err := mapper().KindFor(schema.GroupVersionResource{Resource: parts[0]})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	object.SetGroupVersionKind(kind)
	object.SetName(parts[1])
	return object, nil
}
